"""The ways a command can stop early, each shown as a message with no traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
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


_QUESTIONS: ContextVar[list[str]] = ContextVar("questions")


def ask(question: InputError) -> None:
    """Raise a question about the input, or inside `questions_together` keep it for later.

    The caller goes on with its best reading, which serves only to find the other questions.
    """
    if (questions := _QUESTIONS.get(None)) is None:
        raise question from None
    questions.append(str(question))


@contextmanager
def questions_together() -> Iterator[None]:
    """End a block with one `InputError` that holds all that was asked or raised inside it.

    A block inside another leaves its questions to the outer one.
    """
    if _QUESTIONS.get(None) is not None:
        yield
        return
    token = _QUESTIONS.set(questions := [])
    try:
        yield
    except InputError as error:
        questions.append(str(error))
    finally:
        _QUESTIONS.reset(token)
    questions = list(dict.fromkeys(questions))
    if len(questions) > 1:
        numbered = (f"{number}. {text}" for number, text in enumerate(questions, 1))
        raise InputError("\n".join([f"Please settle these {len(questions)} points.", *numbered]))
    if questions:
        raise InputError(questions[0])


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about an unknown name."""
    names = sorted(known)
    by_lower = {name.lower(): name for name in names}
    if close := difflib.get_close_matches(word.lower(), by_lower, n=1):
        return f' Did you mean "{by_lower[close[0]]}"?'
    return f" Known: {', '.join(names[:25])}." if names else ""
