"""Turns the cells of a Jupyter notebook into plain Python, with every line where it was.

IPython finds the magics and shell escapes, and writes each as a call on its shell. No such call is
ever made: the few magics that affect the program become Python, and all the others become `None`.
That happens in hipot's process, so the script's own interpreter needs no IPython.
"""

import ast
import json
import re
import warnings
from itertools import takewhile
from pathlib import Path

from IPython.core.inputtransformer2 import TransformerManager, cell_magic

from hipot.errors import InputError
from hipot.parsing import parse
from hipot.word_lists import word_lists

_WORDS = word_lists("leaks")
_SHELL = "get_ipython()."


def _method_and_arguments(call_on_shell: str) -> tuple[str, list[str]]:
    """Return the method and arguments of a call such as `get_ipython().system('ls')`."""
    call = parse(call_on_shell.strip(), mode="eval").body
    return call.func.attr, [ast.literal_eval(argument) for argument in call.args]


def _line_magic_as_python(magic: str, rest: str) -> str | None:
    """Return Python that does to the program what a line magic such as `%cd` would, if any does."""
    if _WORDS["magic_that_runs_python"].find(magic) and not rest.startswith("-"):
        return rest or None
    shared_names = "globals()" if rest.startswith("-i ") else "None"
    text = rest.removeprefix("-i ").strip("\"' ")
    name, _, value = text.replace("=", " ", 1).partition(" ")
    run = f"__import__('runpy').run_path({name!r}, {shared_names}, '__main__')"
    return {
        "cd": f"__import__('os').path.isdir({text!r}) and __import__('os').chdir({text!r})",
        "env": f"__import__('os').environ.update({{{name!r}: {value!r}}})" if value else None,
        "run": None if name.endswith(".ipynb") else f"globals().update({run})",
        "pylab": "from pylab import *",
    }.get(magic)


def _writefile_as_python(options: str, body: str) -> str:
    """Return the statement for `%%writefile`. It is confined like any other write of the script.

    Nothing is written if the folder is missing, as when a skipped shell command was to make it.
    """
    first, _, rest = options.strip().partition(" ")
    mode, name = ("a", rest) if first in ("-a", "--append") else ("w", options)
    path = name.strip().strip("\"'")
    return (
        f"with __import__('contextlib').suppress(OSError), "
        f"open({path!r}, {mode!r}, encoding='utf-8') as _hipot_file: _hipot_file.write({body!r})"
    )


def _without_shell(original: str, transformed: str, skipped: list[str]) -> str:
    """Return plain Python for a line that IPython has transformed into a call on its shell.

    A shell command, or a magic with code that cannot be run, becomes `None` and joins `skipped`.
    """
    pairs = zip(original, transformed, strict=False)
    common_start = list(takewhile(lambda pair: pair[0] == pair[1], pairs))
    start = transformed.rfind(_SHELL, 0, len(common_start) + len(_SHELL))
    if start < 0:  # IPython has only put brackets round a function's arguments.
        return transformed
    method, arguments = _method_and_arguments(transformed[start:])
    replacement = None
    if method == "run_line_magic":
        replacement = _line_magic_as_python(arguments[0], arguments[1].strip())
        if not replacement and _WORDS["command_with_code"].find(magic := f"%{' '.join(arguments)}"):
            skipped.append(magic)
    elif method in ("system", "getoutput"):
        skipped.append(f"!{' '.join(arguments[0].split())}")
    return f"{transformed[:start]}{replacement}\n"


def _bare_magic(lines: list[str]) -> int | None:
    """Return the index of a line such as `pip install it`, a magic without its percent sign.

    It must be alone in its cell, as IPython demands, or else be a line that Python refuses.
    """
    filled = [number for number, line in enumerate(lines) if line.strip()]
    suspect = filled[0] if len(filled) == 1 else None
    try:
        with warnings.catch_warnings(action="ignore"):
            parse("".join(lines))
    except SyntaxError as error:
        suspect = min(error.lineno or 1, len(lines)) - 1
    is_magic = suspect is not None and _WORDS["bare_magic"].find(lines[suspect].strip())
    return suspect if is_magic else None


def _without_line_magics(lines: list[str], skipped: list[str]) -> list[str]:
    """Return a cell's lines with each magic and shell command replaced by plain Python.

    The shell commands are added to `skipped`.
    """
    transformer, lines = TransformerManager(), list(lines)
    while True:
        changed, transformed = transformer.do_one_token_transform(lines)
        if changed:
            index = next(number for number, line in enumerate(transformed) if line != lines[number])
            # A command that went on after a backslash has become one line.
            padding = ["\n"] * (len(lines) - len(transformed))
            python = _without_shell(lines[index], transformed[index], skipped)
            lines[index : index + 1 + len(padding)] = [python, *padding]
        elif (bare := _bare_magic(lines)) is not None:
            command = lines[bare].lstrip()
            lines[bare] = f"{lines[bare].removesuffix(command)}%{command}"
        else:
            return lines


def _cell_as_python(source: str, skipped: list[str]) -> str:
    """Return a cell's Python, and add to `skipped` the commands in it that will not be run."""
    if not source.strip():
        return source
    lines = (source.removesuffix("\n") + "\n").splitlines(keepends=True)
    blank_lines = "".join(takewhile(str.isspace, lines))
    for clean_up in TransformerManager().cleanup_transforms:
        lines = clean_up(lines)
    if (call := cell_magic(lines)) == lines:
        return blank_lines + "".join(_without_line_magics(lines, skipped))
    _, (magic, options, body) = _method_and_arguments(call[0])
    if _WORDS["magic_that_runs_python"].find(magic):
        if re.search(r"[=(]", options):  # A statement may follow the options, as a setup.
            skipped.append(lines[0].strip())
        return blank_lines + _cell_as_python(f"\n{body}", skipped)
    if magic == "writefile":
        return blank_lines + _writefile_as_python(options, body)
    skipped.append("".join(lines).strip())
    return ""


def python_cells(path: Path, text: str) -> tuple[dict[int, str], list[str]]:
    """Return the Python of each code cell by its number, and the commands that are left out."""
    try:
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in json.loads(text)["cells"]]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path} is not a Jupyter notebook of format 4.") from None
    python: dict[int, str] = {}
    skipped: list[str] = []
    for number, (kind, source) in enumerate(cells, 1):
        if kind == "code":
            try:
                python[number] = _cell_as_python(source, skipped)
            except (SyntaxError, ValueError, RecursionError):
                # The run will meet the same fault, and report it with its place.
                python[number] = source
    return python, skipped
