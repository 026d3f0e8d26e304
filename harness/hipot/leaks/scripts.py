"""Reads a script or a notebook as pieces of Python, and finds the libraries that it imports."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import decode_source
from pathlib import Path

from hipot.errors import InputError
from hipot.leaks.destinations import Destination, destinations_in
from hipot.parsing import parse

MAX_BYTES = 100_000_000


@dataclass(frozen=True)
class Script:
    path: Path
    cells: dict[str, str]
    """The source by what follows the file's name: nothing, or `#3` for a notebook's third cell."""
    skipped_commands: Sequence[str] = ()
    """A notebook's shell commands and cells in other languages, which are never run."""


def _parsed(source: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        tree: ast.Module = parse(source)
        return tree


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
    if path.suffix.lower() == ".py":
        return Script(path, {"": text})
    from hipot.leaks.notebooks import python_cells  # It loads IPython.

    cells, skipped = python_cells(path, text)
    return Script(path, {f"#{number}": source for number, source in cells.items()}, skipped)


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
        # The first optimiser loads this, which takes seconds.
        found.libraries.append("torch._dynamo")
    return found
