"""Looks for one value of each unknown that meets all constraints, or proves that there is none.

A witness is a point, found by Newton steps and checked by plain evaluation. A proof covers the box
with smaller ones, on each of which interval arithmetic shows that some constraint is missed.
"""

import math
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, product

from hipot.formula.operations import INF, Interval, inverse, times
from hipot.formula.terms import OutsideDomain, Scalar
from hipot.rounding.tape import Box, Slopes, Tape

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


class Search:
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
        changes = [times(slopes[n], offsets[n]) for n in slopes]
        before = list(accumulate(changes, _plus, initial=(0.0, 0.0)))
        after = list(accumulate(reversed(changes), _plus, initial=(0.0, 0.0)))[::-1]
        self.work += 8 * len(slopes)
        if before[-1][0] > gap[1] or before[-1][1] < gap[0]:
            return None
        for index, (n, slope) in enumerate(slopes.items()):
            if slope[0] > 0 or slope[1] < 0:
                others = _plus(before[index], after[index + 1])
                low, high = times((gap[0] - others[1], gap[1] - others[0]), inverse(slope))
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
