"""The files that a script has a line to write, whether or not a run reaches that line.

On a cache hit the line is skipped, so the files are told from the source. Where a name is worked
out as the script runs, every file that it could stand for counts.

Reads a script or a notebook as pieces of Python, and finds the libraries that it imports.
"""

import ast
import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import decode_source
from pathlib import Path

from hipot.errors import InputError
from hipot.parsing import parse
from hipot.word_lists import word_lists

_SUFFIXES = {
    r"savetxt|to_csv": "csv|tsv|txt|dat",
    r"save(?!fig)\w*|open_memmap": "np[yz]|pth?|ckpt|keras|h5|mat",
    r"dump|to_pickle|Memory": "pkl|pickle|joblib|sav",
    r"tofile|memmap|write_bytes": "bin|dat|raw",
    r"to_hdf|File|HDFStore": "h5|hdf5?",
    r"to_(parquet|feather|excel|json)|write_\w+": "parquet|feather|xlsx|json",
    r"open": "pkl|pickle|np[yz]|bin",
    r"connect": "db|sqlite3?",
}
"""By the name of a function that writes, the usual suffixes of its files."""
_WORDS = word_lists("leaks")
_PLACEHOLDER = re.compile(r"%[-\d.]*[a-z]|\{[^{}]*\}")


@dataclass(frozen=True)
class Destination:
    """One operand of a call that writes a file."""

    expression: str
    """Its source, to be evaluated once the script has run; empty if that may not be harmless."""
    spelt: str = ""
    """A pattern for the end of the path, from the text in the operand; empty if it has none."""
    suffixes: str = ""
    """Those of the files that it may stand for, if it is the path and cannot be evaluated."""


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", getattr(call.func, "id", "")))


def _spelt(node: ast.expr) -> str:
    r"""A pattern for the paths that an expression may give, in which its variables match anything.

    >>> _spelt(ast.parse("folder / f'mode{n}.npy'", mode="eval").body)
    '.*/mode.*\\.npy'
    """
    match node:
        case ast.Constant(value=str(text)):
            return ".*".join(
                map(re.escape, _PLACEHOLDER.split(text.lstrip("~").removeprefix("./")))
            )
        case ast.JoinedStr(values=parts):
            return "".join(map(_spelt, parts))
        case ast.BinOp(op=ast.Mod(), left=text):
            return _spelt(text)
        case ast.BinOp(op=operator, left=left, right=right):
            return ("/" if isinstance(operator, ast.Div) else "").join(map(_spelt, (left, right)))
        case ast.Call(func=ast.Attribute(attr="format", value=text)):
            return _spelt(text)
        case ast.Call(args=parts) if parts and _called(node) in ("join", "Path", "str"):
            return "/".join(map(_spelt, parts))
    return ".*"


def destinations_in(nodes: Iterable[ast.AST], source: str) -> Iterator[Destination]:
    """Yield the operands of each call among the nodes that writes a file."""
    changes_a_database = bool(_WORDS["database_change"].find(source))
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        name, operands = _called(call), [*call.args, *(keyword.value for keyword in call.keywords)]
        suffixes = next(
            (ends for names, ends in _SUFFIXES.items() if re.fullmatch(names, name)), ""
        )
        modes = [str(node.value) for node in operands if isinstance(node, ast.Constant)]
        opens_to_write = any(re.fullmatch(r"([wax]|rb?\+)[bt+]*", mode) for mode in modes)
        if _WORDS["file_opener"].find(name) and not opens_to_write:
            continue
        if not suffixes or (name == "connect" and not changes_a_database):
            continue
        function = ast.unparse(call.func)
        # These write to a file that is already open, or to the path that they are called on.
        has_no_path = name.startswith("write_") or (name == "dump" and "." in function)
        path_comes_second = _WORDS["writer_whose_path_comes_second"].find(function)
        place = 1 if path_comes_second else -1 if has_no_path else 0
        for number, operand in enumerate([*operands, getattr(call.func, "value", call.func)]):
            inner = (node for node in ast.walk(operand) if isinstance(node, ast.Call))
            is_harmless = all(_WORDS["path_builder"].find(_called(node)) for node in inner)
            expression = ast.unparse(operand) if is_harmless else ""
            if number != place or number == len(operands):
                yield Destination(expression)
            elif re.search(r"\w", spelt := _spelt(operand)):
                yield Destination(expression, spelt=spelt)
            else:
                yield Destination(expression, suffixes=suffixes)


def may_write(
    file: Path, destinations: Collection[Destination], evaluated: Mapping[str, Path]
) -> bool:
    """Return whether a file may be one of the destinations, of which some were `evaluated`."""
    # A writer may add the suffix, or fill a folder.
    if {file, file.with_suffix(""), *file.parents}.intersection(evaluated.values()):
        return True
    for destination in destinations:
        if destination.expression in evaluated and ".*" not in destination.spelt:
            continue
        if destination.spelt:
            pattern = rf"(.*/)?{destination.spelt}(\.np[yz])?"
        else:
            pattern = rf".*\.({destination.suffixes})"
        if (destination.spelt or destination.suffixes) and re.fullmatch(pattern, file.as_posix()):
            return True
    return False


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
class ScriptSurvey:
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


def survey_script(script: Script, own_files: list[Path]) -> ScriptSurvey:
    """From the script, and from the project's modules that it imports."""
    found, sources = ScriptSurvey(), list(script.cells.values())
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
