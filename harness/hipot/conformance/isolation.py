"""Calls the graded function on a `Host`. Both sides of the call are here."""

import inspect
import pickle
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Protocol

import numpy as np

from hipot.errors import InputError
from hipot.guest.seeding import seed_all
from hipot.guest.serve import describe
from hipot.trials.host import CallFailedError, CodeLocation, Host

_IMPORT_SECONDS = 120.0
_MOST_GRACE_SECONDS = 50.0


class CodeUnderTest(Protocol):
    """A function under test."""

    target: CodeLocation

    def signature(self) -> inspect.Signature | None: ...

    def call(self, arguments: Sequence[Any]) -> Any:
        """The result as plain numbers, or a `CallFailedError`."""


def signature_of(function: Callable[..., Any]) -> inspect.Signature | None:
    """Without annotations or default values, which the other process could not import."""
    try:
        parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    except (TypeError, ValueError):
        return None
    return inspect.Signature(
        [
            p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else None)
            for p in parameters
        ]
    )


def _plain(value: Any) -> Any:
    """Lists and float64 arrays, from the containers, tensors and numbers of any library."""
    if hasattr(value, "imfs") and hasattr(value, "residue"):
        value = value.imfs, value.residue
    if hasattr(value, "detach"):
        value = value.detach().cpu()
    if value is None or isinstance(value, str | bytes | Mapping):
        raise TypeError(f"{value!r:.40}")
    if isinstance(value, Iterable) and not hasattr(value, "__array__"):
        return [_plain(item) for item in value]
    if np.iscomplexobj(value):
        raise TypeError("complex values")
    try:
        return np.asarray(value).astype(np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"a {type(value).__name__}") from None


def invoke(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    """The result as plain numbers, or a `CallFailedError`."""
    given = [value.copy() if isinstance(value, np.ndarray) else value for value in arguments]
    try:
        result = function(*given)
        try:
            result = _plain(result)
        except TypeError as error:
            return CallFailedError("wrong-form", f"returned {error} in place of real numbers")
    except BaseException as error:
        return CallFailedError("crash", f"raised {describe(error)}")
    for number, (before, after) in enumerate(zip(arguments, given, strict=True), 1):
        if isinstance(before, np.ndarray) and not np.array_equal(before, after, equal_nan=True):
            return CallFailedError("changed-input", f"changed the array given as argument {number}")
    return result


@cache
def _function(target: CodeLocation) -> Any:
    found = target.load()
    if inspect.isclass(found):
        raise InputError(f"{target} is a class. Grade a small function that uses it.")
    if not callable(found):
        raise InputError(f"{target} is a {type(found).__name__}, which cannot be called.")
    return found


def hosted_signature(target: CodeLocation) -> inspect.Signature | None:
    return signature_of(_function(target))


def hosted_call(target: CodeLocation, arguments: Sequence[Any]) -> Any:
    """A call that loads another library of random numbers is made again, with that one seeded."""
    function, seeded = _function(target), seed_all()
    result = invoke(function, arguments)
    return result if seed_all() == seeded else invoke(function, arguments)


class IsolatedCode:
    """The `CodeUnderTest` of a target."""

    def __init__(self, target: CodeLocation, timeout: float) -> None:
        self.target, self._timeout, self._host = target, timeout, Host()
        # Some call may have to compile first. All calls share this allowance.
        self._grace = min(5 * timeout, _MOST_GRACE_SECONDS)
        self._fatal: dict[bytes, CallFailedError] = {}
        self.close = self._host.close

    def signature(self) -> inspect.Signature | None:
        """Waits for the import, and raises `InputError` if that fails."""
        seconds = max(self._timeout, _IMPORT_SECONDS)
        try:
            found = self._host.call(f"{__name__}:hosted_signature", self.target, seconds=seconds)
        except CallFailedError as failure:
            raise InputError(f"Importing {self.target.module} {failure.text}.") from None
        return found  # type: ignore[no-any-return]

    def call(self, arguments: Sequence[Any]) -> Any:
        # Several properties start from the same simplest input.
        if self._fatal and (failure := self._fatal.get(pickle.dumps(arguments))):
            return failure
        if not self._host.running:
            self.signature()
        began, seconds = time.monotonic(), self._timeout + self._grace
        try:
            return self._host.call(
                f"{__name__}:hosted_call", self.target, arguments, seconds=seconds
            )
        except CallFailedError as fatal:
            return self._fatal.setdefault(pickle.dumps(arguments), fatal)
        finally:
            overrun = max(time.monotonic() - began - self._timeout, 0)
            self._grace = max(self._grace - overrun, 0)
