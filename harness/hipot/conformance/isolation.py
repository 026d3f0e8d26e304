"""Calls the graded function in a process of its own, so that a crash or a hang is only a result.

Both sides of the call are here. `IsolatedCode` runs in hipot's process, and has a `Host` run
`hosted_signature` and `hosted_call` in the other. A call that goes wrong returns its
`CallFailedError` and does not raise it.
"""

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
    """A function to be graded, wherever it runs."""

    target: CodeLocation

    def signature(self) -> inspect.Signature | None:
        """Return the function's parameters, or None if they cannot be inspected."""

    def call(self, arguments: Sequence[object]) -> object:
        """Call the function, and return its result as plain numbers or else a `CallFailedError`."""


def signature_of(function: Callable[..., object]) -> inspect.Signature | None:
    """Return a function's signature in a form for another process; None if it has none.

    Annotations are dropped and default values become None, since that process may not be able to
    import them.
    """
    try:
        parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    except (TypeError, ValueError):
        return None
    empty = inspect.Parameter.empty
    bare = [
        parameter.replace(annotation=empty, default=empty if parameter.default is empty else None)
        for parameter in parameters
    ]
    return inspect.Signature(bare)


def _plain(value: Any) -> object:
    """Convert any library's containers, tensors and numbers to lists and float64 arrays.

    Raises `TypeError`, which names what was found, for anything that is not real numbers.
    """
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


def invoke(function: Callable[..., object], arguments: Sequence[Any]) -> object:
    """Call a function on copies of its arguments, and return its result as plain numbers.

    If it raises, returns something else or changes an array that it was given, the result is a
    `CallFailedError`.
    """
    copies = [value.copy() if isinstance(value, np.ndarray) else value for value in arguments]
    try:
        result = function(*copies)
        try:
            result = _plain(result)
        except TypeError as error:
            return CallFailedError("wrong-form", f"returned {error} in place of real numbers")
    except BaseException as error:
        return CallFailedError("crash", f"raised {describe(error)}")
    for number, (before, after) in enumerate(zip(arguments, copies, strict=True), 1):
        if isinstance(before, np.ndarray) and not np.array_equal(before, after, equal_nan=True):
            return CallFailedError("changed-input", f"changed the array given as argument {number}")
    return result


@cache
def _load_function(target: CodeLocation) -> Callable[..., object]:
    """Import the function to be graded, once. Raises `InputError` for a class or a non-callable."""
    loaded: object = target.load()
    if inspect.isclass(loaded):
        raise InputError(f"{target} is a class. Grade a small function that uses it.")
    if not callable(loaded):
        raise InputError(f"{target} is a {type(loaded).__name__}, which cannot be called.")
    return loaded


def hosted_signature(target: CodeLocation) -> inspect.Signature | None:
    """Import the graded function in this process, and return its signature."""
    return signature_of(_load_function(target))


def hosted_call(target: CodeLocation, arguments: Sequence[object]) -> object:
    """Call the graded function in this process, with all generators of random numbers seeded.

    If the call loads another library that has a generator, it is made again with that one seeded.
    """
    function, seeded = _load_function(target), seed_all()
    result = invoke(function, arguments)
    return result if seed_all() == seeded else invoke(function, arguments)


class IsolatedCode:
    """A function that runs in another process, with a time limit on each call."""

    def __init__(self, target: CodeLocation, timeout: float) -> None:
        """Set up a process for the target, in which one call may take `timeout` seconds."""
        self.target, self._timeout, self._host = target, timeout, Host()
        # Some call may have to compile first. All calls share this allowance.
        self._grace = min(5 * timeout, _MOST_GRACE_SECONDS)
        self._fatal: dict[bytes, CallFailedError] = {}
        self.close = self._host.close

    def signature(self) -> inspect.Signature | None:
        """Wait for the import and return the signature, or raise `InputError` if it fails."""
        seconds = max(self._timeout, _IMPORT_SECONDS)
        try:
            signature: inspect.Signature | None = self._host.call(
                f"{__name__}:hosted_signature", self.target, seconds=seconds
            )
        except CallFailedError as failure:
            raise InputError(f"Importing {self.target.module} {failure.text}.") from None
        return signature

    def call(self, arguments: Sequence[object]) -> object:
        """Call the function, and return its result as plain numbers or else a `CallFailedError`.

        After a hang or an exit the process starts again, and the same arguments are not retried.
        """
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
