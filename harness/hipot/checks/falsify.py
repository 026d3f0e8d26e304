"""Searches for the smallest input on which a property does not hold.

A small domain of whole numbers or choices is tried in full. Any other is sampled by Hypothesis,
through `strategies`, which then *shrinks* a counterexample: it tries ever simpler inputs, and keeps
those that still fail.

Formulas are computed in floats. Where they miss, they are computed again to 400 digits, so that
rounding and overflow are not taken for a counterexample. Code is judged by what it returns.

The search is limited by counts of draws and of steps, so whether a property holds never depends on
the clock. Shrinking is limited by a count too. Its time limit only stops very slow code, and a
counterexample that it cuts short is not reported as the smallest.
"""

import ast
import itertools
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from pydantic import JsonValue

from hipot.checks.cases import PropertyCase
from hipot.formula.budget import MAX_STEPS, Budget, BudgetError, charged_to
from hipot.formula.evaluate import Names, chain, evaluate, with_let
from hipot.formula.numeric import NUMERIC
from hipot.formula.syntax import FormulaError, Value
from hipot.implementations import CALLABLE, KERNEL_LAYERS, Implementation
from hipot.reasons import Comparison, NotComputed, PropertyFault, UnequalShapes, UnmetComparison
from hipot.records import Record
from hipot.spec.equations import Property
from hipot.trials.trial import Arrays

MAX_PROPERTY_STEPS = 10 * MAX_STEPS
_MOST_ENUMERATED = 10_000
_DRAWS_PER_EXAMPLE = 10

# Hypothesis gives up after 500 smaller counterexamples or 300 s, and does not tell its caller.
# Stopping just before it would keeps a half-shrunk counterexample from passing as the smallest.
_MOST_SHRINKS = 499
_MOST_SHRINKING_SECONDS = 280.0
_COMPARISONS: dict[type[ast.cmpop], Comparison] = {
    ast.Eq: "==",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}


class ShrinkLimit(NamedTuple):
    """How much effort may go into making a counterexample simpler."""

    tries: int = 5000
    seconds: float = _MOST_SHRINKING_SECONDS
    """A backstop for code that is too slow for so many tries."""


FULL_SHRINKING = ShrinkLimit()
NO_SHRINKING = ShrinkLimit(tries=0)


class PropertySearch(Record):
    """The result of a search. If it has a `fault`, its `inputs` are a counterexample."""

    examples: int
    """How many inputs were tested, up to the first counterexample."""
    inputs: dict[str, JsonValue] = {}
    fault: PropertyFault | None = None
    smallest: bool = False
    """Whether shrinking ran to its end, so that no simpler counterexample was within reach."""

    @property
    def crashed(self) -> bool:
        """Whether the formulas could not be computed, as opposed to giving wrong values."""
        return isinstance(self.fault, NotComputed)

    @property
    def values(self) -> Names:
        """The counterexample's inputs as NumPy numbers and arrays, as formulas take them."""
        return {name: np.asarray(value)[()] for name, value in self.inputs.items()}


class PassedOver(Exception):
    """Leaves an input out of a search, as neither an example nor a counterexample."""


class _OutOfEffort(BaseException):
    """Ends a search from within. Hypothesis would take an `Exception` for a counterexample."""


def _excess(gap: Value, comparison: Comparison) -> Value:
    """Return by how much a comparison goes the wrong way, given its left side less its right."""
    if comparison == "==":
        return np.abs(gap)
    return gap if comparison in ("<", "<=") else -gap


def _is_met(test: Property, comparison: Comparison, excess: Value, largest: Value) -> bool:
    """Tell whether every excess is within the test's slack, of which `<` and `>` get none."""
    slack = test.absolute + test.relative * largest
    return bool(np.all(excess < 0 if comparison in ("<", ">") else excess <= slack))


def _holds_precisely(case: PropertyCase, inputs: Names) -> bool:
    """Tell whether a property holds at these inputs when it is computed to 400 digits.

    The answer is no where it cannot be so computed, as if it calls an implementation.
    """
    if case.implementations:
        return False
    from hipot.formula.precise import PRECISE  # It loads mpmath.

    test, subtract = case.test, PRECISE.operators[ast.Sub]
    try:
        names = with_let(chain(inputs, case.names({}, PRECISE)), test.let, PRECISE)
        if test.when and not np.all(evaluate(test.when, names, PRECISE)):
            raise PassedOver
        for left, operator, right in test.check.relations():
            a, b = (evaluate(side, names, PRECISE) for side in (left, right))
            comparison, largest = _COMPARISONS[type(operator)], max(np.abs(np.append(a, b)))
            if not _is_met(test, comparison, _excess(subtract(a, b), comparison), largest):
                return False
    except BudgetError:
        raise
    except (FormulaError, ArithmeticError):
        return False
    return True


def _compare(
    test: Property, left: ast.expr, operator: ast.cmpop, right: ast.expr, names: Names
) -> PropertyFault | None:
    """Return what is wrong with one comparison in floats, or None if it holds within the slack."""
    a, b = (evaluate(side, names, NUMERIC) for side in (left, right))
    try:
        a, b = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    except (TypeError, ValueError):
        raise FormulaError(f"{ast.unparse(left)} or {ast.unparse(right)} is not numeric") from None
    if a.shape != b.shape and 1 not in (a.size, b.size):
        shapes = a.shape, b.shape
        return UnequalShapes(left=ast.unparse(left), right=ast.unparse(right), shapes=shapes)
    a, b = (side.ravel() for side in np.broadcast_arrays(a, b))
    magnitudes = np.abs(np.concatenate([a, b]))
    comparison = _COMPARISONS[type(operator)]
    with np.errstate(invalid="ignore"):
        excess = _excess(a - b, comparison)
    if _is_met(test, comparison, excess, magnitudes[np.isfinite(magnitudes)].max(initial=0)):
        return None
    worst = int(np.nan_to_num(excess, nan=np.inf).argmax())
    is_left_literal, is_right_literal = (isinstance(side, ast.Constant) for side in (left, right))
    return UnmetComparison(
        left=ast.unparse(left),
        comparison=comparison,
        right=ast.unparse(right),
        values=(a[worst], b[worst]),
        literal="right" if is_right_literal else "left" if is_left_literal else None,
    )


def fault_at(case: PropertyCase, inputs: Names, names: Names) -> PropertyFault | None:
    """Return what is wrong at these inputs, or None if the property holds there.

    `names` has the property's constants and code, as `PropertyCase.names` gives them.

    Raises:
        PassedOver: The inputs do not meet the property's `when`.
    """
    test = case.test
    names = with_let(chain(inputs, names), test.let, NUMERIC)
    if test.when and not np.all(evaluate(test.when, names, NUMERIC)):
        raise PassedOver
    faults = (_compare(test, *relation, names) for relation in test.check.relations())
    fault = next(filter(None, faults), None)
    return None if isinstance(fault, UnmetComparison) and _holds_precisely(case, inputs) else fault


def _all_inputs(test: Property, most: int) -> list[Names]:
    """List every combination of inputs, the simplest first, if there are at most `most`.

    The list is empty if there are more, or if some input is neither a whole number nor a choice.
    """
    values: list[list[str] | range] = []
    count = 1
    for declared in test.inputs.values():
        if declared.choices and not declared.signal:
            values.append(declared.choices)
            count *= len(declared.choices)
        elif declared.range and declared.whole and not (declared.shape or declared.signal):
            first, last = math.ceil(declared.range[0]), math.floor(declared.range[1])
            values.append(range(first, last + 1))
            count *= last + 1 - first
        else:
            return []
    if not 0 < count <= most:
        return []
    ordered = (
        sorted(map(np.float64, row), key=abs) if isinstance(row, range) else row for row in values
    )
    return [dict(zip(test.inputs, row, strict=True)) for row in itertools.product(*ordered)]


class _Searcher:
    """Tries inputs on one property, within limits of effort, and keeps the last counterexample."""

    def __init__(self, case: PropertyCase, names: Names, shrinking: ShrinkLimit) -> None:
        """Start a search with a fresh budget. `names` has the property's constants and code."""
        self.case, self.names, self.shrinking = case, names, shrinking
        self.budget = Budget(MAX_PROPERTY_STEPS)
        self.examples = 0
        self.inputs: Names = {}
        self.fault: PropertyFault | None = None
        self._draws = self._shrinking_calls = self._shrinks = 0
        self._deadline = math.inf

    def refuted_by(self, inputs: Names) -> bool | None:
        """Test the property on these inputs, and keep them if they are a counterexample.

        Returns whether they are one, or None if they are passed over.
        """
        try:
            with charged_to(self.budget):
                fault = fault_at(self.case, inputs, self.names)
        except BudgetError:
            if self.fault:  # The counterexample that was found stands.
                raise _OutOfEffort from None
            raise
        except FormulaError as error:
            fault = NotComputed(error=str(error))
        except PassedOver:
            return None
        if not self.fault:
            self.examples += 1
        elif isinstance(fault, NotComputed) != isinstance(self.fault, NotComputed):
            return False  # Shrinking must not turn a wrong value into a crash, or the reverse.
        if fault:
            self.inputs, self.fault = inputs, fault
        return fault is not None

    def try_all(self, all_inputs: list[Names]) -> bool:
        """Try the inputs in turn until one fails. Return False if it is too costly to finish."""
        for inputs in all_inputs:
            if self.budget.spent > MAX_STEPS:
                self.examples = 0
                return False
            if self.refuted_by(inputs):
                break
        return True

    def sample(self) -> bool:
        """Search drawn inputs, and tell whether a counterexample was found and fully shrunk."""
        from hipot.checks.strategies import search_and_shrink

        with suppress(_OutOfEffort):
            return search_and_shrink(self.case.test, self._refuted_within_effort)
        # The first example is the simplest there is.
        return self.fault is not None and self._draws == 1

    def _refuted_within_effort(self, inputs: Names) -> bool | None:
        """Return what `refuted_by` says of one drawn input, while there is effort left.

        Raises `_OutOfEffort` once the draws, or the tries or time for shrinking, are used up.
        """
        if self.fault:
            self._shrinking_calls += 1
        else:
            self._draws += 1
        if (
            self._draws > max(_DRAWS_PER_EXAMPLE * self.case.test.examples, 1000)
            or self._shrinking_calls > self.shrinking.tries
            or self._shrinks > _MOST_SHRINKS
            or time.monotonic() >= self._deadline
        ):
            raise _OutOfEffort
        if refuted := self.refuted_by(inputs):
            self._shrinks += 1
            self._deadline = min(self._deadline, time.monotonic() + self.shrinking.seconds)
        return refuted


def falsify(
    case: PropertyCase,
    implementations: Mapping[str, Implementation] = CALLABLE,
    *,
    shrinking: ShrinkLimit = FULL_SHRINKING,
) -> PropertySearch:
    """Search for a counterexample to a property. Every process draws the same inputs.

    Args:
        case: The property.
        implementations: The code that its formulas call, by name.
        shrinking: Limits how small a counterexample gets, and never whether one is found.
    """
    searcher = _Searcher(case, case.names(implementations), shrinking)
    # Formulas alone are mostly so quick that a small domain can be settled.
    most = case.test.examples if case.implementations else _MOST_ENUMERATED
    all_inputs = _all_inputs(case.test, most)
    if all_inputs and searcher.try_all(all_inputs):
        smallest = searcher.fault is not None
    else:
        smallest = searcher.sample()
    if not searcher.examples:
        raise FormulaError("no drawn input meets `when`, so nothing was tested")
    return PropertySearch(
        examples=searcher.examples,
        inputs={name: np.asarray(value).tolist() for name, value in searcher.inputs.items()},
        fault=searcher.fault,
        smallest=smallest,
    )


def task(settings: Mapping[str, object], arrays: Arrays) -> Arrays:
    """Run `falsify` as a trial, on the case that the settings hold."""
    case = PropertyCase.model_validate(settings)
    search = falsify(case, CALLABLE | KERNEL_LAYERS if case.on_kernels else CALLABLE)
    return {"search": np.array(search.model_dump_json())}
