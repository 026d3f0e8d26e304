"""Terms laid out in order, to be evaluated at points and over boxes, with their slopes.

Looks for one value of each unknown that meets all constraints, or proves that there is none.

A witness is a point, found by Newton steps and checked by plain evaluation. A proof covers the box
with smaller ones, on each of which interval arithmetic shows that some constraint is missed.

Lays a check out once, so that the search can try it on thousands of sets of rounded numbers.
"""

import ast
import math
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, product
from typing import Any

from hipot.formula.evaluate import evaluate
from hipot.formula.numeric import NUMERIC
from hipot.formula.operations import (
    ALL_REALS,
    FLOOR,
    INF,
    SIGN,
    Interval,
    Operation,
    interval_product,
    interval_reciprocal,
)
from hipot.formula.syntax import Formula
from hipot.formula.terms import (
    OutsideDomain,
    RoundedTerm,
    Scalar,
    Unknown,
    Workspace,
    enclosure,
    topological_order,
    tracing,
    within_domain,
)

Box = list[Interval]
"""An interval for each unknown."""
Slopes = dict[int, Interval]
"""By the unknown's position."""
_Step = tuple[int, Operation, list[int]]


class Tape:
    """Each term and constant has a slot. The unknowns have the first ones."""

    def __init__(self, roots: Sequence[Scalar]) -> None:
        terms = topological_order(roots)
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
            self._rest.append(0.0 if isinstance(scalar, RoundedTerm) else scalar)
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
                low, high = interval_product(outer, slope)
                if before := found.get(argument):
                    low, high = low + before[0], high + before[1]
                found[argument] = (low, high) if low <= high else (-float("inf"), float("inf"))
        return {slot: slope for slot, slope in found.items() if slot < len(self.unknowns)}


FLOAT_ERROR = 1e-12
_NEWTON_STEPS = 12
_STEPS_PER_TERM = 3
_FEW = 20
_SWEEPS = 30
_OVERSHOOT = 1.5


@dataclass(frozen=True)
class Constraint:
    """`left - right` lies from `low` to `high`."""

    left: Scalar
    right: Scalar
    low: float
    high: float
    tolerant: bool = True
    """Whether a miss within the tolerance is near."""
    error: float = FLOAT_ERROR
    """The relative difference that arithmetic in floats may have made."""

    def excess(self, left: float, right: float) -> float:
        """How far the difference lies above or, if negative, below; NaN if it has no value."""
        gap = left - right
        if math.isinf(gap):  # Only the end of an interval is.
            return 0.0 if self.low <= gap <= self.high else gap
        excess = gap - min(max(gap, self.low), self.high)
        return 0.0 if abs(excess) <= self.error * max(abs(left), abs(right)) else excess

    def excludes(self, left: Interval, right: Interval) -> bool:
        return self.excess(left[0], right[1]) > 0 or self.excess(left[1], right[0]) < 0


@dataclass(frozen=True)
class _Line:
    """A constraint's tangent at a point."""

    constraint: Constraint
    slots: tuple[int, int]
    left: float
    right: float
    slopes: Slopes

    def is_met(self, point: Sequence[float]) -> bool:
        """A difference of large numbers cannot come closer than their last bits allow."""
        noise = 1e-15 * sum(abs(slope * point[n]) for n, (slope, _) in self.slopes.items())
        size = max(abs(self.left), abs(self.right))
        excess = self.constraint.excess(self.left, self.right)
        return not excess or abs(excess) <= min(noise, 1e-8 * size)

    def wanted(self, start: Sequence[float], point: Sequence[float]) -> float:
        """By how much the difference must fall at `point`, to lie a little inside its limits."""
        one, slopes = self.constraint, self.slopes.items()
        moved = sum(s * (point[n] - start[n]) for n, (s, _) in slopes if abs(s) < INF)
        excess = one.excess(self.left + moved, self.right)
        return excess + math.copysign(min(abs(excess) / 20, (one.high - one.low) / 2), excess)


def _centre(ends: Interval) -> float:
    """Of a bound such as `>100`, a point near its one end."""
    low, high = ends
    if high - low < 1e200:
        return (low + high) / 2
    near = min(low, high, key=abs)
    return min(max(near + math.copysign(3 * abs(near) + 1, low + high), low), high)


def _plus(x: Interval, y: Interval) -> Interval:
    return x[0] + y[0], x[1] + y[1]


class WitnessSearch:
    def __init__(self, constraints: Sequence[Constraint], tape: Tape) -> None:
        self.tape = tape
        self.sides = [(one, tape.slot(one.left), tape.slot(one.right)) for one in constraints]
        self.work = 0.0
        self.undefined: OutsideDomain | None = None
        """Set where no values within rounding are in an operation's domain."""
        self._readers: Counter[int] = Counter()

    def _at(self, point: Sequence[float]) -> list[float]:
        self.work += self.tape.size
        return self.tape.at(point)

    def _over(
        self, box: Box, given_as: dict[int, float] | None = None
    ) -> tuple[list[Interval], bool]:
        self.work += _STEPS_PER_TERM * self.tape.size
        return self.tape.over(box, given_as)

    def _excluded(self, ends: Sequence[Interval]) -> bool:
        return any(one.excludes(ends[left], ends[right]) for one, left, right in self.sides)

    def _excluded_on_each_stair(self, box: Box, ends: Sequence[Interval]) -> bool:
        """An interval across a jump holds all between two whole numbers, however small the box."""
        jumping = [n for n in self.tape.stairs if 0 < ends[n][1] - ends[n][0] <= 2][:3]
        for levels in product(*(range(int(ends[n][0]), int(ends[n][1]) + 1) for n in jumping)):
            with suppress(OutsideDomain):
                given_as = dict(zip(jumping, map(float, levels), strict=True))
                if not (jumping and self._excluded(self._over(box, given_as)[0])):
                    return False
        return True

    def _slopes(self, left: int, right: int, ends: Sequence[Interval]) -> Slopes:
        self.work += 5 + 2 * _STEPS_PER_TERM * len(self.tape.cone(left, right))
        slopes = self.tape.slopes(left, right, ends)
        self.work += len(slopes)
        return slopes

    def _shared(self, unknown: int) -> bool:
        """Whether more than one constraint reads it."""
        if len(self.sides) > 1 and not self._readers:
            for _, left, right in self.sides:
                cone = self.tape.cone(left, right)
                self._readers.update({left, right, *(n for step in cone for n in step[2])})
                self.work += len(cone)
        return self._readers[unknown] > 1

    def _step(self, point: list[float], box: Box, slopes: Slopes, want: float, *sides: int) -> None:
        """Lower the difference by `want`, with the unknowns whose move disturbs least."""
        moves = {}
        for n, (slope, _) in slopes.items():
            if slope and math.isfinite(slope):
                way = box[n][slope * want < 0] - point[n]
                moves[n] = way, abs(way * slope)
        own = [n for n in moves if not self._shared(n)]
        shared = [n for n in moves if self._shared(n)]

        def room(movers: list[int]) -> float:
            return sum(moves[n][1] for n in movers)

        printed = [n for n in own if n in sides]
        first = printed if room(printed) >= abs(want) else own
        taken = min(room(first), abs(want))
        # Shared ones go too far on purpose, so that the others can then leave their limits.
        for movers, amount in ((first, taken), (shared, _OVERSHOOT * (abs(want) - taken))):
            for n in movers if amount and (whole := room(movers)) else ():
                # In this order, the room of a bound such as ">100" cannot swamp a small step.
                moved = point[n] + moves[n][0] / whole * min(amount, whole)
                point[n] = min(max(moved, box[n][0]), box[n][1])

    def witness(self, box: Box, start: Sequence[float]) -> bool:
        """Newton steps from `start`, one constraint after another, kept inside the box."""
        point, last, best, stalled = list(start), None, INF, 0
        for _ in range(_NEWTON_STEPS):
            values = self._at(point)
            excesses = [one.excess(values[left], values[right]) for one, left, right in self.sides]
            if not any(excesses):
                return True
            if any(map(math.isnan, excesses)):  # The step left the domain.
                if last is None:
                    return False
                point = [(a + b) / 2 for a, b in zip(point, last, strict=True)]
                continue
            worst = max(map(abs, excesses))
            best, stalled = min(best, worst), 0 if worst < 0.9 * best else stalled + 1
            last, ends = point, list(zip(values, values, strict=True))
            lines = [
                _Line(
                    one, (left, right), values[left], values[right], self._slopes(left, right, ends)
                )
                for one, left, right in self.sides
            ]
            if all(line.is_met(last) for line in lines):
                return True
            point = self._on_all(lines, last, box)
            if point == last or stalled > 1:
                return False
        return False

    def _on_all(self, lines: Sequence[_Line], start: list[float], box: Box) -> list[float]:
        """Step onto the tangent of each constraint in turn, until one point is on all."""
        point = list(start)
        for _ in range(_SWEEPS if len(lines) > 1 else 1):
            before = list(point)
            for line in lines:
                self.work += len(line.slopes)
                if want := line.wanted(start, point):
                    self.work += 2 * len(line.slopes)
                    self._step(point, box, line.slopes, want, *line.slots)
            if point == before:
                break
        return point

    def _extreme(self, box: Box, slopes: Slopes, upper: bool) -> Box:
        """The face of the box on which a difference is at its highest, or else its lowest."""
        face = list(box)
        for n, (low, high) in slopes.items():
            if low >= 0 or high <= 0:
                face[n] = (box[n][(low >= 0) == upper],) * 2
        return face

    def side_ends(self, box: Box, left: int, right: int, upper: bool) -> tuple[Interval, Interval]:
        """The intervals of two sides on the face of the box where their difference is extreme."""
        ends, defined = self._over(box)
        while defined:
            face = self._extreme(box, self._slopes(left, right, ends), upper)
            if face == box:
                break
            box, (ends, defined) = face, self._over(face)
        return ends[left], ends[right]

    def _narrowed(self, box: Box, centre: list[float], gap: Interval, slopes: Slopes) -> Box | None:
        """By the mean value theorem, where the difference can change by an amount within `gap`."""
        offsets = {n: (box[n][0] - centre[n], box[n][1] - centre[n]) for n in slopes}
        changes = [interval_product(slopes[n], offsets[n]) for n in slopes]
        before = list(accumulate(changes, _plus, initial=(0.0, 0.0)))
        after = list(accumulate(reversed(changes), _plus, initial=(0.0, 0.0)))[::-1]
        self.work += 8 * len(slopes)
        if before[-1][0] > gap[1] or before[-1][1] < gap[0]:
            return None
        for index, (n, slope) in enumerate(slopes.items()):
            if slope[0] > 0 or slope[1] < 0:
                others = _plus(before[index], after[index + 1])
                low, high = interval_product(
                    (gap[0] - others[1], gap[1] - others[0]), interval_reciprocal(slope)
                )
                pad = 1e-15 * abs(centre[n])
                box[n] = (
                    max(box[n][0], centre[n] + low - pad),
                    min(box[n][1], centre[n] + high + pad),
                )
                if box[n][0] > box[n][1]:
                    return None
        return box

    def _examine(self, box: Box) -> tuple[Box, list[float]] | None:
        """None if no witness is in the box; else what is left of it, and where to split that."""
        ends, defined = self._over(box)
        if self._excluded(ends) or self._excluded_on_each_stair(box, ends):
            return None
        doubt = [0.0] * len(box)
        if not defined:
            return box, doubt
        centre = list(map(_centre, box))
        values, narrow = self._at(centre), list(box)
        for one, left, right in self.sides:
            slopes, gap = self._slopes(left, right, ends), values[left] - values[right]
            if gap != gap:
                continue
            pad = one.error * max(abs(values[left]), abs(values[right]))
            pad += 1e-14 * sum(min(map(abs, s)) * abs(centre[n]) for n, s in slopes.items())
            wanted = one.low - gap - pad, one.high - gap + pad
            # Offsets are from the centre of the box as it was, which the slopes hold for.
            if (narrowed := self._narrowed(narrow, centre, wanted, slopes)) is None:
                return None
            narrow = narrowed
            if len(self.sides) < _FEW and (excess := one.excess(values[left], values[right])):
                # Is it still missed, on the same side, where the difference is most favourable?
                upper = excess < 0
                ends_left, ends_right = self.side_ends(
                    self._extreme(box, slopes, upper), left, right, upper
                )
                if (
                    one.excess(ends_left[upper], ends_right[not upper]) * math.copysign(1, excess)
                    > 0
                ):
                    return None
            self._weigh(doubt, box, slopes)
        return narrow, doubt

    def _weigh(self, doubt: list[float], box: Box, slopes: Slopes) -> None:
        """Splitting helps most where a slope is of unknown sign, or constraints pull apart."""
        effects = {
            n: max(-low, high) * (box[n][1] - box[n][0]) for n, (low, high) in slopes.items()
        }
        if 0 < (total := sum(effects.values())) < INF:
            for n, (low, high) in slopes.items():
                weight = 1 if low < 0 < high or self._shared(n) else 0.2
                doubt[n] += weight * effects[n] / total

    def _halves(self, box: Box, doubt: list[float], whole: Box) -> list[Box]:
        def share(n: int) -> float:
            return (box[n][1] - box[n][0]) / (whole[n][1] - whole[n][0] or INF)

        splittable = [n for n, (low, high) in enumerate(box) if low < _centre((low, high)) < high]
        if not splittable:
            return []
        n = max(splittable, key=lambda n: (doubt[n], share(n)))
        middle = _centre(box[n])
        return [
            [*box[:n], half, *box[n + 1 :]] for half in ((box[n][0], middle), (middle, box[n][1]))
        ]

    def solve(self, whole: Box, limit: float, start: Sequence[float] = ()) -> bool | None:
        """Whether the box holds a witness; None if that is not settled within `limit` steps.

        The search begins at the point `start`, or else at the printed values.
        """
        with suppress(OutsideDomain):
            if self._excluded(self._over(whole)[0]):
                return False
        if self.witness(whole, start or [unknown.value for unknown in self.tape.unknowns]):
            return True
        limit += self.work
        queue, settled = deque([whole]), True
        while queue:
            if self.work > limit:
                return None
            box = queue.popleft()
            try:
                left = self._examine(box)
            except OutsideDomain as error:
                self.undefined = error if box is whole else self.undefined
                continue
            if left is None:
                continue
            box, doubt = left
            if self.witness(box, list(map(_centre, box))):
                return True
            halves = self._halves(box, doubt, whole)
            settled = settled and bool(halves)
            queue += halves
        return False if settled else None


_SEARCH_STEPS = 2_000


class CheckTemplate:
    """Comparisons of arithmetic on single numbers, whose intervals are given later."""

    def __init__(self, check: Formula, names: Sequence[str]) -> None:
        unknowns = [Unknown(math.nan, ALL_REALS, ALL_REALS) for _ in names]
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
        self._sides = WitnessSearch(self._constraints, self._tape).sides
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
        if not defined or any(ALL_REALS in (left, right) for _, left, right in sides):
            return False
        if any(part.excludes(left, right) for part, left, right in sides):
            return True
        return (
            WitnessSearch(self._constraints, self._tape).solve(box, _SEARCH_STEPS, middle) is False
        )
