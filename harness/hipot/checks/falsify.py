"""Searches for the smallest input on which a property does not hold."""

import ast
import math
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity, configuration, given, reject, seed, settings
from hypothesis.errors import Flaky, Unsatisfiable

from hipot.checks.cases import Case
from hipot.checks.strategies import inputs_of, range_ends, simpler_signals
from hipot.implementations import CALLABLE, Implementation
from hipot.records import Record
from hipot.spec.equations import Property
from hipot.spec.formula.evaluate import Names, chain, evaluate, with_functions, with_let
from hipot.spec.formula.numeric import NUMERIC
from hipot.spec.formula.syntax import FormulaError
from hipot.spec.scope import formula_value
from hipot.trials.trial import Arrays

_WANTED: dict[type, tuple[str, str]] = {
    ast.Eq: ("", ""),
    ast.Lt: ("below ", "above "),
    ast.LtE: ("at most ", "at least "),
    ast.Gt: ("above ", "below "),
    ast.GtE: ("at least ", "at most "),
}
"""What a comparison asks of its left side, and of its right."""


class Search(Record):
    """How a search ended. It found a counterexample if there is a `problem`."""

    examples: int
    inputs: dict[str, Any] = {}
    problem: str = ""
    crashed: bool = False
    """The formulas could not be computed, as opposed to giving the wrong values."""
    smallest: bool = False
    """Shrinking ran to its end."""

    @property
    def values(self) -> dict[str, Any]:
        """The inputs as formulas take them."""
        return {name: np.asarray(value)[()] for name, value in self.inputs.items()}


class PassedOver(Exception):
    """Raised by an implementation, to have the search leave out this input."""


class _Refuted(Exception):
    pass


class _OutOfTime(BaseException):
    """Not an `Exception`, which Hypothesis would take for one more failure to shrink."""


def names_for(case: Case, implementations: Mapping[str, Implementation]) -> Names:
    """Equations see only each other. Elsewhere an implementation hides an equation of its name."""
    constants = {name: formula_value(value) for name, value in case.constants.items()}
    paper = with_functions(constants, case.equations, NUMERIC)
    code = chain({f"{name}()": function for name, function in implementations.items()}, paper)
    own = {name: parts for name, parts in case.aliases.items() if name == "equation"}
    rest = {name: parts for name, parts in case.aliases.items() if name != "equation"}
    equation = {"equation()": with_functions(paper, own, NUMERIC)["equation()"]} if own else {}
    return with_functions(chain(equation, code), rest, NUMERIC)


def _violation(test: Property, left: ast.expr, op: ast.cmpop, right: ast.expr, names: Names) -> str:
    a, b = (evaluate(side, names, NUMERIC) for side in (left, right))
    try:
        a, b = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    except (TypeError, ValueError):
        raise FormulaError(f"{ast.unparse(left)} or {ast.unparse(right)} is not numeric") from None
    if a.shape != b.shape and 1 not in (a.size, b.size):
        return f"{ast.unparse(left)} has shape {a.shape}, but {ast.unparse(right)} has {b.shape}"
    a, b = (side.ravel() for side in np.broadcast_arrays(a, b))
    both = np.abs(np.concatenate([a, b]))
    slack = test.absolute + test.relative * both[np.isfinite(both)].max(initial=0)
    with np.errstate(invalid="ignore"):
        excess = a - b if isinstance(op, ast.Lt | ast.LtE) else b - a
        excess = np.abs(excess) if isinstance(op, ast.Eq) else excess
        met = excess < 0 if isinstance(op, ast.Lt | ast.Gt) else excess <= slack
    if met.all():
        return ""
    worst = int(np.nan_to_num(excess, nan=np.inf).argmax())
    first, second = (f"{ast.unparse(e)} is {v[worst]:.10g}" for e, v in ((left, a), (right, b)))
    if isinstance(right, ast.Constant):
        return f"{first}, not {_WANTED[type(op)][0]}{b[worst]:.10g}"
    if isinstance(left, ast.Constant):
        return f"{second}, not {_WANTED[type(op)][1]}{a[worst]:.10g}"
    return f"{first} where {second}"


def violation(test: Property, names: Names) -> str | None:
    """What is wrong at one input: empty if nothing is, None if the input is passed over."""
    names = with_let(names, test.let, NUMERIC)
    if test.when and not np.all(evaluate(test.when, names, NUMERIC)):
        return None
    problems = (_violation(test, *relation, names) for relation in test.check.relations())
    return next(filter(None, problems), "")


@contextmanager
def _no_traces() -> Iterator[None]:
    """Hypothesis would leave a folder wherever it runs."""
    with tempfile.TemporaryDirectory() as scratch:
        configuration.set_hypothesis_home_dir(scratch)
        try:
            yield
        finally:
            configuration.set_hypothesis_home_dir(None)


class _Searcher:
    """Keeps the latest counterexample, which while shrinking is the smallest."""

    def __init__(self, test: Property, names: Names, shrink_seconds: float) -> None:
        self.test, self.names, self.shrink_seconds = test, names, shrink_seconds
        self.found, self.deadline = Search(examples=0), math.inf
        self.simplest: dict[str, Any] = {}

    def refuted_by(self, inputs: dict[str, Any]) -> bool | None:
        """None if the input is passed over."""
        if time.monotonic() >= self.deadline:
            raise _OutOfTime
        shown = {name: np.asarray(value).tolist() for name, value in inputs.items()}
        try:
            problem, crashed = violation(self.test, chain(inputs, self.names)), False
        except FormulaError as error:
            problem, crashed = str(error), True
        except PassedOver:
            return None
        if problem is None:
            return None
        examples = self.found.examples + (not self.found.problem)
        if problem:
            self.deadline = min(self.deadline, time.monotonic() + self.shrink_seconds)
            self.found = Search(examples=examples, inputs=shown, problem=problem, crashed=crashed)
        elif not self.found.problem:
            self.found = Search(examples=examples)
        return bool(problem)

    def draw_and_shrink(self) -> None:
        @seed(0)
        @settings(
            max_examples=self.test.examples,
            database=None,
            deadline=None,
            derandomize=False,
            phases=(Phase.generate, Phase.shrink),
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        @given(inputs_of(self.test))
        def attempt(inputs: dict[str, Any]) -> None:
            refuted = self.refuted_by(inputs)
            if refuted is None:
                reject()
            if refuted:
                raise _Refuted
            self.simplest = self.simplest or inputs

        with _no_traces(), suppress(_Refuted, Flaky):
            attempt()

    def try_range_ends(self) -> None:
        if not self.found.problem:
            any(map(self.refuted_by, range_ends(self.test, self.simplest)))

    def trim_signals(self) -> None:
        """Hypothesis shrinks the recipe of a signal, which leaves its samples to be shrunk here."""
        while self.found.problem and any(
            map(self.refuted_by, simpler_signals(self.test, self.found.values))
        ):
            pass


def falsify(
    case: Case,
    implementations: Mapping[str, Implementation] = CALLABLE,
    *,
    shrink_seconds: float = math.inf,
) -> Search:
    """The search is seeded. `shrink_seconds` limits only how small a counterexample gets."""
    searcher = _Searcher(case.test, names_for(case, implementations), shrink_seconds)
    try:
        searcher.draw_and_shrink()
        searcher.try_range_ends()
        searcher.trim_signals()
    except _OutOfTime:
        return searcher.found
    except Unsatisfiable:
        raise FormulaError("no drawn input meets `when`, so nothing was tested") from None
    return searcher.found.model_copy(update={"smallest": bool(searcher.found.problem)})


def task(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """`falsify` as a trial."""
    return {"search": np.array(falsify(Case.model_validate(settings)).model_dump_json())}
