"""Lays a check out once, so that the search can try it on thousands of sets of rounded numbers."""

import ast
import math
from collections.abc import Sequence

from hipot.formula.evaluate import evaluate
from hipot.formula.numeric import NUMERIC
from hipot.formula.operations import ANY, Interval
from hipot.formula.syntax import Formula
from hipot.formula.terms import OutsideDomain, Unknown
from hipot.formula.trace import Workspace, tracing
from hipot.rounding.search import FLOAT_ERROR, Constraint, Search
from hipot.rounding.tape import Tape

_SEARCH_STEPS = 2_000


class CheckTemplate:
    """Comparisons of arithmetic on single numbers, whose intervals are given later."""

    def __init__(self, check: Formula, names: Sequence[str]) -> None:
        unknowns = [Unknown(math.nan, ANY, ANY) for _ in names]
        values = dict(zip(names, unknowns, strict=True))
        with tracing(Workspace()) as trace:
            self._constraints = [
                Constraint(
                    evaluate(left, values, NUMERIC),
                    evaluate(right, values, NUMERIC),
                    low=-math.inf if isinstance(sign, ast.Lt | ast.LtE) else -FLOAT_ERROR,
                    high=math.inf if isinstance(sign, ast.Gt | ast.GtE) else FLOAT_ERROR,
                )
                for left, sign, right in check.relations()
            ]
        if trace.conditions:
            raise ValueError(f'"{check.text}" holds a test, so its form depends on its numbers.')
        self._tape = Tape([side for part in self._constraints for side in (part.left, part.right)])
        self._sides = Search(self._constraints, self._tape).sides
        self._order = list(map(unknowns.index, self._tape.unknowns))

    def is_refuted(self, intervals: Sequence[Interval]) -> bool:
        """Say whether the search proves a miss for all values in these closed intervals.

        The intervals are in the order of the names. A check that has no value for some of those
        numbers, as where it divides by a printed zero, is not refuted.
        """
        box = [intervals[position] for position in self._order]
        middle = [(low + high) / 2 for low, high in box]
        values = self._tape.at(middle)
        misses = [part.excess(values[left], values[right]) for part, left, right in self._sides]
        if not any(misses) or not all(map(math.isfinite, misses)):
            return False
        try:
            ends, defined = self._tape.over(box)
        except OutsideDomain:
            return False
        sides = [(part, ends[left], ends[right]) for part, left, right in self._sides]
        if not defined or any(ANY in (left, right) for _, left, right in sides):
            return False
        if any(part.excludes(left, right) for part, left, right in sides):
            return True
        return Search(self._constraints, self._tape).solve(box, _SEARCH_STEPS, middle) is False
