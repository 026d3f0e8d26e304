"""Searches for the smallest input on which a property does not hold."""

import ast
import math
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import count, islice
from typing import Any

import numpy as np

from hipot.checks.cases import Case
from hipot.checks.draws import Domain, Draw
from hipot.formula.budget import MAX_STEPS, Budget, BudgetError, charged_to
from hipot.formula.evaluate import Names, chain, evaluate, with_functions, with_let
from hipot.formula.numeric import NUMERIC
from hipot.formula.syntax import FormulaError
from hipot.implementations import CALLABLE, Implementation
from hipot.records import Record
from hipot.spec.equations import Property
from hipot.spec.scope import formula_value
from hipot.trials.trial import Arrays

MAX_PROPERTY_STEPS = 10 * MAX_STEPS
_MOST_ENUMERATED = 10_000
_DRAWS_PER_EXAMPLE = 10
_MOST_SHRINKS = 5000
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


class _Searcher:
    """Finds a counterexample, and then keeps the smallest so far."""

    def __init__(self, case: Case, names: Names) -> None:
        self.case, self.names, self.domain = case, names, Domain(case.test)
        self.examples, self.problem, self.crashed = 0, "", False
        self.draw, self.budget = self.domain.simplest(), Budget(MAX_PROPERTY_STEPS)

    def refuted_by(self, draw: Draw) -> bool | None:
        """None if the input is passed over. While shrinking, only the same kind of fault counts."""
        try:
            names = chain(self.domain.values(draw), self.names)
            with charged_to(self.budget):
                problem, crashed = violation(self.case.test, names), False
        except BudgetError:
            if self.problem:  # The counterexample that was found stands.
                return None
            raise
        except FormulaError as error:
            problem, crashed = str(error), True
        except PassedOver:
            return None
        if problem is None or (self.problem and problem and crashed != self.crashed):
            return None
        self.examples += not self.problem
        if problem or (self.examples == 1 and not self.problem):
            self.draw, self.problem, self.crashed = draw, problem, crashed
        return bool(problem)

    def search(self) -> None:
        wanted = self.case.test.examples
        # Formulas alone are mostly so quick that a small domain can be settled.
        every = self.domain.every(wanted if self.case.implementations else _MOST_ENUMERATED)
        for draw in every:
            if self.refuted_by(draw) or draw is every[-1]:
                return
            if self.budget.spent > MAX_STEPS:
                self.examples = 0
                break
        for draw in islice(self.domain.draws(), max(_DRAWS_PER_EXAMPLE * wanted, 1000)):
            if self.refuted_by(draw):
                return
            if self.examples == wanted:
                break
        any(map(self.refuted_by, self.domain.ends(self.draw)))

    def shrink(self, seconds: float) -> bool:
        """Whether it ran to its end."""
        deadline, tries, before = time.monotonic() + seconds, count(1), None
        plainer = (partial(self.domain.plainer, name=name) for name in self.domain.inputs)
        ways: list[Callable[[Draw], Iterator[Draw]]] = [self.domain.shorter, *plainer]
        while before is not self.draw:
            before = self.draw
            for simpler in ways:
                candidates = simpler(self.draw)
                while candidate := next(candidates, None):
                    spent = next(tries) > _MOST_SHRINKS or self.budget.spent > self.budget.limit
                    if spent or time.monotonic() >= deadline:
                        return False
                    if self.refuted_by(candidate):
                        candidates = simpler(candidate)
        return True


def falsify(
    case: Case,
    implementations: Mapping[str, Implementation] = CALLABLE,
    *,
    shrink_seconds: float = math.inf,
) -> Search:
    """The search is seeded. `shrink_seconds` limits only how small a counterexample gets."""
    searcher = _Searcher(case, names_for(case, implementations))
    searcher.search()
    if not searcher.examples:
        raise FormulaError("no drawn input meets `when`, so nothing was tested")
    if not searcher.problem:
        return Search(examples=searcher.examples)
    smallest = searcher.shrink(shrink_seconds)
    inputs = searcher.domain.values(searcher.draw)
    return Search(
        examples=searcher.examples,
        inputs={name: np.asarray(value).tolist() for name, value in inputs.items()},
        problem=searcher.problem,
        crashed=searcher.crashed,
        smallest=smallest,
    )


def task(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """`falsify` as a trial."""
    return {"search": np.array(falsify(Case.model_validate(settings)).model_dump_json())}
