"""Standard output and error as the commands use them: in any language, and with no escape codes.

Much of what a command prints comes from users' files, and must not be able to control the terminal.
"""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import TextIO, cast

import typer

# Control characters, and those that reverse the direction of text. They are spelt as JSON spells
# them, so that JSON output stays valid and means the same.
_UNSAFE = (*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_SPELT = {code: f"\\u{code:04x}" for code in _UNSAFE if chr(code) not in "\n\t"}


class _EscapingStream(io.TextIOBase):
    """A stream on which users' text cannot move the cursor, recolour or retitle a terminal."""

    def __init__(self, stream: TextIO) -> None:
        """Wrap the real stream, to which the escaped text is passed on."""
        self._stream = stream

    def write(self, text: object) -> int:
        """Write the text to the real stream, with each control character spelt out as an escape."""
        if not isinstance(text, str):
            raise TypeError("only text can be written")
        return self._stream.write(text.translate(_SPELT))

    def flush(self) -> None:
        """Flush the real stream, unless it has been closed."""
        if not self._stream.closed:
            self._stream.flush()

    def isatty(self) -> bool:
        """Return whether the real stream is a terminal."""
        return self._stream.isatty()

    def fileno(self) -> int:
        """Return the file descriptor of the real stream."""
        return self._stream.fileno()


@contextmanager
def safe_streams() -> Iterator[None]:
    """Make standard output and error escape control characters for the length of a block.

    Output to a file or pipe is also set to UTF-8, whatever the system's code page.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    out, err = (cast(TextIO, _EscapingStream(stream)) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(err):
        yield


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table with its cells as given: text is never read as markup or as a number."""
    from tabulate import tabulate

    cells = [
        ["".join(c if c.isprintable() else " " for c in str(cell)) for cell in row] for row in rows
    ]
    typer.echo(tabulate(cells, columns, disable_numparse=True))
