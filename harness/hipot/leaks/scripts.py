"""Reads a script or a notebook as pieces of Python, and finds the libraries that it imports."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import decode_source
from pathlib import Path

from hipot.errors import InputError
from hipot.leaks.destinations import Destination, destinations_in
from hipot.parsing import parse

MAX_BYTES = 100_000_000
_RUNS_ITS_BODY = ("time", "timeit", "capture", "prun")
_MAGIC = re.compile(r"(\s*)(\w+\s*=\s*)?([%!]\w*)(.*)|(\s*)(?:\?.*|.*\?|pip .*|ls\b.*)")


@dataclass(frozen=True)
class Script:
    path: Path
    cells: dict[str, str]
    """The source by what follows the file's name: nothing, or `#3` for a notebook's third cell."""
    notes: list[str] = field(default_factory=list)


def _statement(magic: str, rest: str) -> str:
    """What a line of IPython does to the program. Most of them do nothing to it."""
    text = rest.strip("\"'")
    name, _, value = text.replace("=", " ", 1).partition(" ")
    return {
        "%time": rest,
        "%cd": f"__import__('os').path.isdir({text!r}) and __import__('os').chdir({text!r})",
        "%env": f"__import__('os').environ.update({{{name!r}: {value!r}}})" if value else "None",
        "%run": f"globals().update(__import__('runpy').run_path({name!r}, None, '__main__'))",
        "%pylab": "from pylab import *",
    }.get(magic, "None")


def _parsed(source: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        tree: ast.Module = parse(source)
        return tree


def _without_magics(source: str, skipped: list[str]) -> str:
    """Only lines that Python refuses are taken for magics: a formula may go on with `%`."""
    lines = source.split("\n")
    for _ in lines:
        try:
            _parsed("\n".join(lines))
            break
        except SyntaxError as error:
            # A later line may be blamed first, if it is a command with a stray quote.
            at = min((error.lineno or 1), len(lines)) - 1
            if not (magic := _MAGIC.fullmatch(lines[at])):
                break
            indent, name, word, rest, other_indent = (part or "" for part in magic.groups())
            skipped += [lines[at].strip()] * word.startswith("!")
            lines[at] = indent + other_indent + name + _statement(word, rest.strip())
    return "\n".join(lines)


def _notebook(path: Path, text: str) -> Script:
    try:
        listed = [
            (cell["cell_type"], "".join(cell["source"])) for cell in json.loads(text)["cells"]
        ]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path} is not a Jupyter notebook of format 4.") from None
    cells, skipped = {}, []
    for number, (kind, source) in enumerate(listed, 1):
        magic = re.match(r"\s*%%(\w+).*", source)
        if kind == "code" and magic and magic[1] not in _RUNS_ITS_BODY:
            skipped.append(magic[0].strip())
        elif kind == "code":
            body = "\n" * magic[0].count("\n") + source[magic.end() :] if magic else source
            cells[f"#{number}"] = _without_magics(body, skipped)
    return Script(path, cells, [f"Not run: {'; '.join(skipped)}"] * bool(skipped))


def read_script(path: Path) -> Script:
    if path.suffix.lower() not in (".py", ".ipynb"):
        raise InputError(f"{path} is neither a .py script nor an .ipynb notebook.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} has more than {MAX_BYTES:,} bytes, which is the limit.")
        text = decode_source(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (SyntaxError, UnicodeError):
        raise InputError(f"{path} is not UTF-8 text, and declares no other encoding.") from None
    return _notebook(path, text) if path.suffix.lower() == ".ipynb" else Script(path, {"": text})


@dataclass
class Prologue:
    """What can be done once for all runs of a script, and what its source gives away."""

    environment: dict[str, str] = field(default_factory=dict)
    libraries: list[str] = field(default_factory=list)
    reloads: bool = False
    destinations: set[Destination] = field(default_factory=set)
    paths: set[str] = field(default_factory=set)
    """The strings in it that look like paths."""


def _imported(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module:
        yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def prologue(script: Script, own_files: list[Path]) -> Prologue:
    """From the script, and from the project's modules that it imports."""
    found, sources = Prologue(), list(script.cells.values())
    own = {part for file in own_files for part in (file.stem, file.parent.name)}
    unread = set(own_files) - {script.path}
    for source in sources:
        found.reloads |= bool(re.search(r"\bload_(weights|model)\b", source))
        # Libraries read such settings as they load.
        settings = (
            r"""^\s*(?:os\.)?environ(?:\[|\.setdefault\()['"](\w+)['"][\]=, ]+['"](.*?)['"]"""
        )
        found.environment |= dict(re.findall(settings, source, re.MULTILINE))
        found.paths.update(re.findall(r"""['"]([~./][^'"{\n]*)""", source))
        with suppress(SyntaxError, ValueError, RecursionError):
            nodes = list(ast.walk(_parsed(source)))
            found.destinations.update(destinations_in(nodes, source))
            for name in (name for node in nodes for name in _imported(node)):
                parts = name.split(".")
                for file in sorted(file for file in unread if file.stem in parts):
                    unread.remove(file)
                    sources.append(file.read_text("latin-1"))
                if parts[0] not in own and name not in found.libraries:
                    found.libraries.append(name)
    if "torch" in found.libraries:
        found.libraries.append(
            "torch._dynamo"
        )  # The first optimiser loads it, which takes seconds.
    return found
