"""Standard output and error as the commands use them: any language, and no escape codes.

Options and printing that the commands share.
"""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Annotated, Any, TextIO, cast

import typer

from hipot.errors import InputError

# Control characters, and those that reverse the direction of text. They are spelt as JSON spells
# them, so that JSON output stays valid and means the same.
_UNSAFE = (*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_SPELT = {code: f"\\u{code:04x}" for code in _UNSAFE if chr(code) not in "\n\t"}


class _Inert(io.TextIOBase):
    """A stream on which users' text cannot move the cursor, recolour or retitle a terminal."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: Any) -> int:
        if not isinstance(text, str):
            raise TypeError("only text can be written")
        return self._stream.write(text.translate(_SPELT))

    def flush(self) -> None:
        if not self._stream.closed:
            self._stream.flush()

    def isatty(self) -> bool:
        return self._stream.isatty()

    def fileno(self) -> int:
        return self._stream.fileno()


@contextmanager
def safe_streams() -> Iterator[None]:
    """What is redirected is UTF-8, whatever the system's code page."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    out, err = (cast(TextIO, _Inert(stream)) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(err):
        yield


JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def pairs(items: Iterable[str] | None, option: str) -> dict[str, str]:
    """The values of a repeatable `NAME=VALUE` option."""
    result = {}
    for item in items or ():
        name, equals, value = item.partition("=")
        if not (name and equals and value):
            raise InputError(f'{option} takes NAME=VALUE, not "{item}".')
        result[name.strip()] = value.strip()
    return result


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print cells as given: text is never read as markup or as a number."""
    from tabulate import tabulate

    cells = [
        ["".join(c if c.isprintable() else " " for c in str(cell)) for cell in row] for row in rows
    ]
    typer.echo(tabulate(cells, columns, disable_numparse=True))
