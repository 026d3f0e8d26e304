"""Reads a script or a notebook as pieces of Python, and finds what its source shows before it runs.

The source shows which libraries to load once for all runs, and which files the script has a line to
write. The second matters for caches: on a cache hit that line is skipped, so no run would show it.
Where a file's name is worked out as the script runs, every file that it could stand for counts.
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
from hipot.guest.rewriting import called_name
from hipot.parsing import parse
from hipot.word_lists import word_lists

_MOST_BYTES = 100_000_000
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
_COMMAND_MARKS = {
    "run_cell_magic": "%%",
    "run_line_magic": "%",
    "magic": "%",
    "system": "!",
    "getoutput": "!",
}
"""By the method of IPython's shell that runs a command, how a notebook writes that command."""
_WORDS = word_lists("leaks")
_PLACEHOLDER = re.compile(r"%[-\d.]*[a-z]|\{[^{}]*\}")
_QUOTED_PATH = re.compile(r"""['"]([~./][^'"{\n]*)""")
_ENVIRONMENT_SETTING = re.compile(
    r"""^\s*(?:os\.)?environ(?:\[|\.setdefault\()['"](\w+)['"][\]=, ]+['"](.*?)['"]""", re.MULTILINE
)


@dataclass(frozen=True)
class Script:
    """The Python source of a script or a notebook, as the pieces that are run in turn."""

    path: Path
    cells: dict[str, str]
    """The source by what follows the file's name: nothing, or `#3` for a notebook's third cell."""
    skipped_commands: Sequence[str] = ()
    """The shell commands, magics and cells in other languages that are never run, each whole."""

    @property
    def skipped_code(self) -> list[str]:
        """Those skipped commands that hold code or run a script, and so may hide a leak."""
        return list(filter(_WORDS["command_with_code"].find, self.skipped_commands))


def _exported_commands(source: str) -> Iterator[str]:
    """Yield the magics and shell commands that are left in a script exported from a notebook.

    Jupyter writes them as calls on `get_ipython()`, and Google Colab as comments.
    """
    if "IPython magic" in source:
        yield from re.findall(r"(?m)^# +(%%?[a-zA-Z].*)", source)
    if "get_ipython" not in source:
        return
    with (
        suppress(SyntaxError, ValueError, RecursionError),
        warnings.catch_warnings(action="ignore"),
    ):
        for node in ast.walk(parse(source)):
            match node:
                case ast.Call(
                    func=ast.Attribute(value=ast.Call(func=ast.Name("get_ipython")), attr=method)
                ) if method in _COMMAND_MARKS:
                    parts = (getattr(part, "value", ast.unparse(part)) for part in node.args)
                    separator = "\n" if method == "run_cell_magic" else " "
                    yield _COMMAND_MARKS[method] + separator.join(map(str, parts)).strip()


def read_script(path: Path) -> Script:
    """Read a `.py` script or an `.ipynb` notebook as plain Python, or raise `InputError`."""
    if path.suffix.lower() not in (".py", ".ipynb"):
        raise InputError(f"{path} is neither a .py script nor an .ipynb notebook.")
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} has more than {_MOST_BYTES:,} bytes, which is the limit.")
        text = decode_source(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (SyntaxError, UnicodeError):
        raise InputError(f"{path} is not UTF-8 text, and declares no other encoding.") from None
    if path.suffix.lower() == ".py":
        return Script(path, {"": text}, list(_exported_commands(text)))
    from hipot.leaks.notebooks import python_cells  # It loads IPython.

    cells, skipped = python_cells(path, text)
    skipped += (command for source in cells.values() for command in _exported_commands(source))
    return Script(path, {f"#{number}": source for number, source in cells.items()}, skipped)


@dataclass(frozen=True)
class Destination:
    """An operand of a call that writes a file, and so perhaps the path of that file."""

    expression: str
    """Its source, to be evaluated once the script has run; empty if that may not be harmless."""
    path_pattern: str = ""
    """A pattern for the end of the path, from the text in the operand; empty if it has none."""
    suffixes: str = ""
    """Those of the files that it may stand for, if it is the path and cannot be evaluated."""


def _path_pattern(node: ast.expr) -> str:
    r"""Return a pattern for the paths that an expression may give. Its variables match anything.

    >>> _path_pattern(ast.parse("folder / f'mode{n}.npy'", mode="eval").body)
    '.*/mode.*\\.npy'
    """
    match node:
        case ast.Constant(value=str(text)):
            fixed_parts = _PLACEHOLDER.split(text.lstrip("~").removeprefix("./"))
            return ".*".join(map(re.escape, fixed_parts))
        case ast.JoinedStr(values=parts):
            return "".join(map(_path_pattern, parts))
        case ast.BinOp(op=ast.Mod(), left=text):
            return _path_pattern(text)
        case ast.BinOp(op=operator, left=left, right=right):
            separator = "/" if isinstance(operator, ast.Div) else ""
            return _path_pattern(left) + separator + _path_pattern(right)
        case ast.Call(func=ast.Attribute(attr="format", value=text)):
            return _path_pattern(text)
        case ast.Call(args=parts) if parts and called_name(node) in ("join", "Path", "str"):
            return "/".join(map(_path_pattern, parts))
    return ".*"


def _suffixes_written(call: ast.Call, changes_a_database: bool) -> str:
    """Return a pattern for the usual suffixes of the file that a call writes, if it writes any."""
    name = called_name(call)
    if name == "connect" and not changes_a_database:
        return ""
    if _WORDS["file_opener"].find(name):
        operands = [*call.args, *(keyword.value for keyword in call.keywords)]
        modes = [str(node.value) for node in operands if isinstance(node, ast.Constant)]
        if not any(re.fullmatch(r"([wax]|rb?\+)[bt+]*", mode) for mode in modes):
            return ""
    return next((ends for names, ends in _SUFFIXES.items() if re.fullmatch(names, name)), "")


def _position_of_path(call: ast.Call) -> int | None:
    """Return which argument of a call that writes a file is the file's path, if any is."""
    name, function = called_name(call), ast.unparse(call.func)
    if _WORDS["writer_whose_path_comes_second"].find(function):
        return 1
    # These write to a file that is already open, or to the path that they are called on.
    return None if name.startswith("write_") or (name == "dump" and "." in function) else 0


def _harmless_source(node: ast.expr) -> str:
    """Return an expression's source if it calls only path-building functions, else empty text."""
    calls = (inner for inner in ast.walk(node) if isinstance(inner, ast.Call))
    is_harmless = all(_WORDS["path_builder"].find(called_name(call)) for call in calls)
    return ast.unparse(node) if is_harmless else ""


def _destinations_in(nodes: Iterable[ast.AST], source: str) -> Iterator[Destination]:
    """Yield the arguments of each call among the nodes that writes a file, and its object."""
    changes_a_database = bool(_WORDS["database_change"].find(source))
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        if not (suffixes := _suffixes_written(call, changes_a_database)):
            continue
        yield Destination(_harmless_source(getattr(call.func, "value", call.func)))
        for position, operand in enumerate([*call.args, *(item.value for item in call.keywords)]):
            expression = _harmless_source(operand)
            if position != _position_of_path(call):
                yield Destination(expression)
            elif re.search(r"\w", pattern := _path_pattern(operand)):
                yield Destination(expression, path_pattern=pattern)
            else:
                yield Destination(expression, suffixes=suffixes)


def may_write(
    file: Path, destinations: Collection[Destination], evaluated: Mapping[str, Path]
) -> bool:
    """Return whether a file may be one of those that the script has a line to write.

    `evaluated` gives the paths that some of the destinations' expressions had when a run ended.
    """
    # A writer may add the suffix, or fill a folder.
    if {file, file.with_suffix(""), *file.parents}.intersection(evaluated.values()):
        return True
    for destination in destinations:
        if destination.expression in evaluated and ".*" not in destination.path_pattern:
            continue
        if destination.path_pattern:
            pattern = rf"(.*/)?{destination.path_pattern}(\.np[yz])?"
        elif destination.suffixes:
            pattern = rf".*\.({destination.suffixes})"
        else:
            continue
        if re.fullmatch(pattern, file.as_posix()):
            return True
    return False


@dataclass
class ScriptSurvey:
    """What a script's source shows without being run."""

    environment: dict[str, str] = field(default_factory=dict)
    """The environment variables that it sets, which libraries may read as they load."""
    libraries: list[str] = field(default_factory=list)
    reloads_weights: bool = False
    """Whether it loads a network's saved weights."""
    destinations: set[Destination] = field(default_factory=set)
    paths: set[str] = field(default_factory=set)
    """The strings in it that look like paths."""


def _imported_names(node: ast.AST) -> Iterator[str]:
    """Yield the dotted names that an import statement may load, and nothing for any other node."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module:
        yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def survey_script(script: Script, project_modules: list[Path]) -> ScriptSurvey:
    """Read a script and the project's modules that it imports, without running them.

    Returns the libraries that they import, the environment variables that they set, the paths that
    they name or write to, and whether they load a network's saved weights.
    """
    survey, sources = ScriptSurvey(), list(script.cells.values())
    project_names = {name for file in project_modules for name in (file.stem, file.parent.name)}
    unread = set(project_modules) - {script.path}
    for source in sources:  # It grows as imports are found.
        survey.reloads_weights |= bool(re.search(r"\bload_(weights|model)\b", source))
        survey.environment |= dict(_ENVIRONMENT_SETTING.findall(source))
        survey.paths.update(_QUOTED_PATH.findall(source))
        with suppress(SyntaxError, ValueError, RecursionError):
            with warnings.catch_warnings(action="ignore"):
                nodes = list(ast.walk(parse(source)))
            survey.destinations.update(_destinations_in(nodes, source))
            for name in (name for node in nodes for name in _imported_names(node)):
                parts = name.split(".")
                for file in sorted(file for file in unread if file.stem in parts):
                    unread.remove(file)
                    sources.append(file.read_text("latin-1"))
                if parts[0] not in project_names and name not in survey.libraries:
                    survey.libraries.append(name)
    if "torch" in survey.libraries:
        # The first optimiser loads this, which takes seconds.
        survey.libraries.append("torch._dynamo")
    return survey
