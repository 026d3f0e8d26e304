"""Fits the graded code to an interface, so that formulas can call it."""

import inspect
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hipot.conformance.interfaces import Arguments, Interface
from hipot.conformance.isolation import Code
from hipot.errors import InputError
from hipot.formula.syntax import FormulaError
from hipot.trials.host import Failure

Call = dict[str, Any]
"""Arguments by name, in the order in which they were passed."""


class Misbehaved(FormulaError):
    """A call gave no usable result."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(f"It {failure.text}")
        self.cause = failure.cause


def _takes(signature: inspect.Signature | None, count: int) -> bool:
    try:
        return not signature or bool(signature.bind(*range(count)))
    except TypeError:
        return False


def _separate_order(interface: Interface, signature: inspect.Signature) -> list[int] | None:
    """Which of `params` each separate argument is, if the code takes them so."""
    params, given = interface.params, list(signature.parameters.values())[1:]
    if not (params and len(given) >= len(params) and _takes(signature, 1 + len(params))):
        return None
    if _takes(signature, 2) and given[0].default is given[0].empty:
        return None  # The second argument is all of `params`, and the rest are options.
    if interface.kind in ("trimf", "trapmf"):
        return list(range(len(params)))
    # Libraries disagree on the order of centres and widths. The names must tell, or it is a guess.
    centres = [index for index, name in enumerate(params) if name.startswith("c")]
    others = [index for index in range(len(params)) if index not in centres]
    initials = {"s", "w", *(params[index][0] for index in others)}
    order = []
    for parameter in given[: len(params)]:
        initial = parameter.name[0].lower()
        left = centres if initial in "cm" else others if initial in initials else []
        if not left:
            return None
        order.append(left.pop(0))
    return order


def _in_single_precision(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_in_single_precision, value))
    with np.errstate(over="ignore"):
        return np.array_equal(value, np.float32(value), equal_nan=True)


@dataclass
class Subject:
    """Stands in for a registered implementation, and keeps the calls that it passed on."""

    interface: Interface
    code: Code
    calls: list[Call] = field(default_factory=list)
    single: bool = True
    """Every number returned so far fits a float32 exactly."""
    factor: float = 1

    def __post_init__(self) -> None:
        interface, signature = self.interface, self.code.signature()
        self._names = interface.parameters.split(", ")
        self._order = _separate_order(interface, signature) if signature else None
        if not (self._order or _takes(signature, len(self._names))):
            raise InputError(
                f"{self.code.target} takes {signature}, but {interface.name} calls "
                f"{interface.signature}, which returns {interface.returns}. "
                "Grade a small function that adapts it."
            )
        if interface.percent_or_fraction:
            half = self.code.call([np.array([2.0]), np.array([3.0])])
            self.factor = 100 if isinstance(half, np.ndarray) and np.allclose(half, 0.5) else 1

    def __call__(self, *given: Any) -> Any:
        arguments: Arguments = self.interface.prepare(given)
        call = dict(zip(self._names, arguments, strict=True))
        if self._order:
            params = call.pop("params")
            call |= {self.interface.params[index]: params[index] for index in self._order}
        self.calls.append(call)
        answer = self.code.call(list(call.values()))
        if isinstance(answer, Failure):
            raise Misbehaved(answer)
        try:
            result = self.interface.read(answer, arguments)
        except ValueError as error:
            raise Misbehaved(Failure("wrong-form", f"returned {error}")) from None
        self.single = self.single and _in_single_precision(result)
        return result if self.factor == 1 else self.factor * result
