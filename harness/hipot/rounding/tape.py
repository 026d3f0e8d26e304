"""Terms laid out in order, to be evaluated at points and over boxes, with their slopes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hipot.formula.operations import FLOOR, SIGN, Interval, Operation, times
from hipot.formula.terms import Scalar, Term, Unknown, enclosure, in_order, within_domain

Box = list[Interval]
"""An interval for each unknown."""
Slopes = dict[int, Interval]
"""By the unknown's position."""
_Step = tuple[int, Operation, list[int]]


class Tape:
    """Each term and constant has a slot. The unknowns have the first ones."""

    def __init__(self, roots: Sequence[Scalar]) -> None:
        terms = in_order(roots)
        self.unknowns = [term for term in terms if isinstance(term, Unknown)]
        self._slots: dict[Scalar, int] = {term: n for n, term in enumerate(self.unknowns)}
        self._rest: list[float] = []
        self._steps: dict[int, _Step] = {}
        self._cones: dict[tuple[int, int], list[_Step]] = {}
        self.size = len(terms)
        for term in terms:
            if term.arguments:
                arguments = list(map(self.slot, term.arguments))
                slot = self.slot(term)
                self._steps[slot] = slot, term.operation, arguments
                self.size += len(arguments) // 3
        self.stairs = [slot for slot, step in self._steps.items() if step[1] in (FLOOR, SIGN)]
        """The slots that hold only whole numbers."""
        for root in roots:
            self.slot(root)

    def slot(self, scalar: Scalar) -> int:
        if scalar not in self._slots:
            self._slots[scalar] = len(self._slots)
            self._rest.append(0.0 if isinstance(scalar, Term) else scalar)
        return self._slots[scalar]

    def at(self, point: Sequence[float]) -> list[float]:
        """The value in each slot; NaN where there is none."""
        values = [*point, *self._rest]
        for slot, operation, arguments in self._steps.values():
            values[slot] = operation.at(*[values[n] for n in arguments])
        return values

    def over(
        self, box: Box, given_as: Mapping[int, float] | None = None
    ) -> tuple[list[Interval], bool]:
        """An interval for each slot, and whether every term is defined on the whole box.

        Raises `OutsideDomain` if some term is defined nowhere on it.
        """
        ends, defined = [*box, *zip(self._rest, self._rest, strict=True)], True
        for slot, operation, arguments in self._steps.values():
            given = [ends[n] for n in arguments]
            if operation.domain:
                clipped = within_domain(operation, given)
                given, defined = clipped, defined and clipped == given
            ends[slot] = enclosure(operation, given)
            if given_as and slot in given_as:
                ends[slot] = given_as[slot], given_as[slot]
        return ends, defined

    def cone(self, left: int, right: int) -> list[_Step]:
        """The steps that lead to two slots, last first."""
        if (left, right) not in self._cones:
            reached, queue = {left, right}, [left, right]
            for slot in queue:
                new = set(self._steps[slot][2]) - reached if slot in self._steps else set()
                reached |= new
                queue += new
            order = sorted(reached, reverse=True)
            self._cones[left, right] = [self._steps[n] for n in order if n in self._steps]
        return self._cones[left, right]

    def carried_back(
        self, values: Sequence[float], seeds: dict[int, Any]
    ) -> Iterator[tuple[int, Any]]:
        """At a point: each slot, and the derivative by it of the sum that `seeds` weighs.

        A weight may be an array, for many sums at once.
        """
        found = dict(seeds)
        for slot, operation, arguments in reversed(self._steps.values()):
            if (outer := found.pop(slot, None)) is None:
                continue
            yield slot, outer
            inner = operation.slopes(*[(values[n], values[n]) for n in (slot, *arguments)])
            for n, (slope, _) in zip(arguments, inner, strict=True):
                if math.isfinite(slope) and (n in self._steps or n < len(self.unknowns)):
                    found[n] = found[n] + outer * slope if n in found else outer * slope
        yield from found.items()

    def noise(self, left: int, right: int) -> float:
        """About how far arithmetic in floats may have moved `left - right`, as printed."""
        values = self.at([unknown.value for unknown in self.unknowns])
        slopes = self.carried_back(values, {left: 1.0, right: -1.0})
        return 1e-14 * sum(abs(slope * values[n]) for n, slope in slopes if n in self._steps)

    def slopes(self, left: int, right: int, ends: Sequence[Interval]) -> Slopes:
        """Intervals for the derivatives of `left - right`, by the chain rule from the top down."""
        found: Slopes = {left: (1.0, 1.0), right: (-1.0, -1.0)} if left != right else {}
        for slot, operation, arguments in self.cone(left, right):
            if (outer := found.pop(slot, None)) is None:
                continue
            inner = operation.slopes(ends[slot], *[ends[n] for n in arguments])
            for argument, slope in zip(arguments, inner, strict=True):
                low, high = times(outer, slope)
                if before := found.get(argument):
                    low, high = low + before[0], high + before[1]
                found[argument] = (low, high) if low <= high else (-float("inf"), float("inf"))
        return {slot: slope for slot, slope in found.items() if slot < len(self.unknowns)}
