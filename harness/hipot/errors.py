"""The ways a command can stop early, each shown as a message with no traceback."""

import difflib
from collections.abc import Iterable
from enum import IntEnum


class Status(IntEnum):
    """The exit status of a command."""

    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    UNDECIDED = 3


class InputError(ValueError):
    """Something the user gave is wrong. The message names the file, the place and the cause."""


class RunError(RuntimeError):
    """The work could not be done, through no fault of the input. It is never a verdict."""


class UndecidedError(RuntimeError):
    """The work was done, and it settles nothing. It is neither a pass nor a failure."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about an unknown name."""
    names = sorted(known)
    by_lower = {name.lower(): name for name in names}
    if close := difflib.get_close_matches(word.lower(), by_lower, n=1):
        return f' Did you mean "{by_lower[close[0]]}"?'
    return f" Known: {', '.join(names[:25])}." if names else ""
