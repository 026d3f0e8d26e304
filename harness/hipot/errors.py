"""The ways in which a command can stop early, each shown as a message with no traceback.

A *question* is an `InputError` about something that a user's file leaves open, such as the order of
day and month. Readers `ask` it and read on, so that the user gets all the questions in one run.
"""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import IntEnum


class Status(IntEnum):
    """The exit status of a command."""

    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    UNDECIDED = 3


@dataclass(frozen=True)
class Remedy:
    """Two ways to settle one problem with a user's file, each in whole sentences."""

    option: str
    """The option to give, as in `Name the decimal mark: --decimal point or comma.`"""
    edit: str
    """The edit to the file that does the same, for a caller that has no such option."""


class InputError(ValueError):
    """Something that the user gave is wrong.

    `problem` names the file, the place and the cause. If an option would settle it, that advice
    is kept apart in `remedy`. The error's text is the problem, followed by the option.
    """

    def __init__(self, problem: str, remedy: Remedy | None = None) -> None:
        super().__init__(f"{problem} {remedy.option}" if remedy else problem)
        self.problem, self.remedy = problem, remedy

    def without_options(self) -> "InputError":
        """Return the same error with advice to edit the file, and not to give an option."""
        return InputError(f"{self.problem} {self.remedy.edit}") if self.remedy else self


class OpenQuestionsError(InputError):
    """Several things are wrong or in doubt, and they are listed so as to be settled at one go."""

    def __init__(self, questions: Sequence[InputError]) -> None:
        numbered = (f"{number}. {question}" for number, question in enumerate(questions, 1))
        super().__init__("\n".join([f"Please settle these {len(questions)} points.", *numbered]))
        self.questions = tuple(questions)

    def __reduce__(self) -> tuple[type, tuple[Sequence[InputError]]]:
        """Tell `pickle` and `copy` to rebuild the error from its questions, not its text."""
        return type(self), (self.questions,)

    def without_options(self) -> InputError:
        """Return the same list of questions, each advising an edit to the file and no option."""
        return OpenQuestionsError([question.without_options() for question in self.questions])


class RunError(RuntimeError):
    """The work could not be done, through no fault of the input. It is never a verdict."""


class UndecidedError(RuntimeError):
    """The work was done, and it settles nothing. It is neither a pass nor a failure."""


@contextmanager
def without_reading_options() -> Iterator[None]:
    """Make an `InputError` from this block advise an edit to the file, and not an option.

    A re-run reads users' files with no options, so its user could not follow the other advice.
    """
    try:
        yield
    except InputError as error:
        raise error.without_options() from None


_QUESTIONS: ContextVar[list[InputError]] = ContextVar("questions")


def ask(question: InputError) -> None:
    """Raise an error about the input, or keep it for later if inside `questions_together`.

    The caller goes on with its best reading, which serves only to find the other questions.
    """
    if (questions := _QUESTIONS.get(None)) is None:
        raise question from None
    questions.append(question)


@contextmanager
def questions_together() -> Iterator[None]:
    """Collect the input errors that a block asks or raises, and raise them as one at its end.

    A block inside another leaves its questions to the outer one.
    """
    if _QUESTIONS.get(None) is not None:
        yield
        return
    token = _QUESTIONS.set(questions := [])
    try:
        yield
    except InputError as error:
        questions.append(error)
    finally:
        _QUESTIONS.reset(token)
    different = list({str(question): question for question in questions}.values())
    if len(different) > 1:
        raise OpenQuestionsError(different)
    if different:
        raise different[0]


def closest(word: str, known: Iterable[str]) -> str | None:
    """Return the known name that an unknown one is probably a misspelling of, if there is one."""
    by_lower = {name.lower(): name for name in sorted(known)}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return by_lower[close[0]] if close else None


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence to append to a message about an unknown name: a guess, or the choices."""
    names = sorted(known)
    if (name := closest(word, names)) is not None:
        return f' Did you mean "{name}"?'
    return f" Known: {', '.join(names[:25])}." if names else ""
