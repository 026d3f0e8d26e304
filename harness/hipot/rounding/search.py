"""Searches for values within rounding that meet some constraints, or proves that there are none.

Each printed number is an *unknown*, and a *box* gives each unknown an interval. A *term* is an
unknown or an operation on other terms, and a `Constraint` limits the difference of two of them. A
`Tape` lays the terms out in order, so that they can be computed many times: at a point, or over a
whole box by interval arithmetic.

`WitnessSearch` looks for a *witness*, which is a point of the box that meets every constraint. It
finds one by Newton steps, and checks it by plain evaluation. Failing that, it cuts the box into
smaller ones until interval arithmetic shows that some constraint is missed on each (branch and
prune). That is the *proof* that no witness exists.

`CheckTemplate` runs the same search on thousands of sets of numbers for one formula.
"""

import ast
import math
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, product
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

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
Gradient = dict[int, Interval]
"""For the slot of each unknown, an interval that holds the partial derivative by it."""
_Step = tuple[int, Operation, list[int]]
"""One operation on a tape: the slot of its result, what it does, and its arguments' slots."""
Weight = TypeVar("Weight", float, NDArray[np.float32])


class Tape:
    """Some terms with all that they are computed from, in an order in which they can be evaluated.

    Each term and constant has a numbered slot, and the unknowns have the first ones. `size`
    measures the work of one evaluation.
    """

    def __init__(self, roots: Sequence[Scalar]) -> None:
        """Lay out these terms and all that they depend on, each after its arguments."""
        terms = topological_order(roots)
        self.unknowns = [term for term in terms if isinstance(term, Unknown)]
        self._slots: dict[Scalar, int] = {term: n for n, term in enumerate(self.unknowns)}
        self._constants: list[float] = []
        self._steps: dict[int, _Step] = {}
        self._steps_to: dict[tuple[int, int], list[_Step]] = {}
        self.size = len(terms)
        for term in terms:
            if term.arguments:
                arguments = list(map(self.slot, term.arguments))
                slot = self.slot(term)
                self._steps[slot] = slot, term.operation, arguments
                self.size += len(arguments) // 3
        self.whole_number_slots = [
            slot for slot, operation, _ in self._steps.values() if operation in (FLOOR, SIGN)
        ]
        for root in roots:
            self.slot(root)

    def slot(self, scalar: Scalar) -> int:
        """Return the position at which evaluations hold this term or constant, adding it if new."""
        if scalar not in self._slots:
            self._slots[scalar] = len(self._slots)
            self._constants.append(0.0 if isinstance(scalar, RoundedTerm) else scalar)
        return self._slots[scalar]

    def values_at(self, point: Sequence[float]) -> list[float]:
        """Return the value in every slot when the unknowns take these values; NaN if undefined."""
        values = [*point, *self._constants]
        for slot, operation, arguments in self._steps.values():
            values[slot] = operation.at(*[values[n] for n in arguments])
        return values

    def intervals_over(
        self, box: Box, pinned: Mapping[int, float] | None = None
    ) -> tuple[list[Interval], bool]:
        """Return an interval for every slot, and whether all terms are defined on the whole box.

        `pinned` gives some slots a fixed value in place of their computed interval. Raises
        `OutsideDomain` if some term is defined nowhere on the box.
        """
        intervals, defined = [*box, *zip(self._constants, self._constants, strict=True)], True
        for slot, operation, arguments in self._steps.values():
            operands = [intervals[n] for n in arguments]
            if operation.domain:
                clipped = within_domain(operation, operands)
                operands, defined = clipped, defined and clipped == operands
            intervals[slot] = enclosure(operation, operands)
            if pinned and slot in pinned:
                intervals[slot] = pinned[slot], pinned[slot]
        return intervals, defined

    def steps_to(self, left: int, right: int) -> list[_Step]:
        """Return the operations on which the values in these two slots depend, the last first."""
        if (left, right) not in self._steps_to:
            reached, queue = {left, right}, [left, right]
            for slot in queue:
                new = set(self._steps[slot][2]) - reached if slot in self._steps else set()
                reached |= new
                queue += new
            order = sorted(reached, reverse=True)
            self._steps_to[left, right] = [self._steps[n] for n in order if n in self._steps]
        return self._steps_to[left, right]

    def backpropagate(
        self, values: Sequence[float], weights: dict[int, Weight]
    ) -> Iterator[tuple[int, Weight]]:
        """Yield each slot with the derivative by it of a weighted sum of slots, at one point.

        This is reverse-mode differentiation. `values` holds every slot's value at the point. The
        `weights` of the sum may be arrays, to differentiate many sums in one pass.
        """
        pending = dict(weights)
        arguments: list[int]
        for slot, operation, arguments in reversed(self._steps.values()):
            if (outer := pending.pop(slot, None)) is None:
                continue
            yield slot, outer
            inner = operation.derivatives(*[(values[n], values[n]) for n in (slot, *arguments)])
            for n, (slope, _) in zip(arguments, inner, strict=True):
                if math.isfinite(slope) and (n in self._steps or n < len(self.unknowns)):
                    pending[n] = pending[n] + outer * slope if n in pending else outer * slope
        yield from pending.items()

    def float_noise(self, left: int, right: int) -> float:
        """Estimate the floating-point error in two slots' difference, at the printed values."""
        values = self.values_at([unknown.value for unknown in self.unknowns])
        derivatives = self.backpropagate(values, {left: 1.0, right: -1.0})
        return 1e-14 * sum(abs(slope * values[n]) for n, slope in derivatives if n in self._steps)

    def gradient(self, left: int, right: int, intervals: Sequence[Interval]) -> Gradient:
        """Bound the partial derivatives of slot `left` minus slot `right`, by the chain rule.

        `intervals` holds the interval of every slot over the box for which the bounds are wanted.
        """
        derivatives: Gradient = {left: (1.0, 1.0), right: (-1.0, -1.0)} if left != right else {}
        for slot, operation, arguments in self.steps_to(left, right):
            if (outer := derivatives.pop(slot, None)) is None:
                continue
            inner = operation.derivatives(intervals[slot], *[intervals[n] for n in arguments])
            for argument, slope in zip(arguments, inner, strict=True):
                low, high = interval_product(outer, slope)
                if before := derivatives.get(argument):
                    low, high = low + before[0], high + before[1]
                derivatives[argument] = (low, high) if low <= high else ALL_REALS
        return {slot: slope for slot, slope in derivatives.items() if slot < len(self.unknowns)}


FLOAT_ERROR = 1e-12
"""The relative difference that floating-point arithmetic may make between equal numbers."""
_NEWTON_STEPS = 12
_STEPS_PER_TERM = 3
_FEW_CONSTRAINTS = 20
_SWEEPS = 30
_OVERSHOOT = 1.5


@dataclass(frozen=True)
class Constraint:
    """The requirement that `left - right` lies from `low` to `high`.

    An equation has both limits at zero, and an inequality has one of them infinite.
    """

    left: Scalar
    right: Scalar
    low: float
    high: float
    tolerant: bool = True
    """Whether a miss within the claim's tolerance may count as `near`."""
    error: float = FLOAT_ERROR
    """The relative difference that arithmetic in floats may have made."""

    @property
    def terms(self) -> tuple[Scalar, Scalar]:
        """The left and the right side."""
        return self.left, self.right

    def excess(self, left: float, right: float) -> float:
        """Return how far the difference of these two values lies outside the allowed limits.

        It is positive above them, negative below, zero if they are met, and NaN for an undefined
        value.
        """
        gap = left - right
        if math.isinf(gap):  # Only the end of an interval is.
            return 0.0 if self.low <= gap <= self.high else gap
        excess = gap - min(max(gap, self.low), self.high)
        return 0.0 if abs(excess) <= self.error * max(abs(left), abs(right)) else excess

    def excludes(self, left: Interval, right: Interval) -> bool:
        """Tell whether the limits are missed by all values of the two sides in these intervals."""
        return self.excess(left[0], right[1]) > 0 or self.excess(left[1], right[0]) < 0


Sides = Sequence[tuple[Constraint, int, int]]
"""Constraints, each with the slots that its left and right side have on a tape."""


def sides_of(constraints: Sequence[Constraint]) -> list[Scalar]:
    """Return the left and the right term of every constraint, in one flat list."""
    return [side for constraint in constraints for side in constraint.terms]


@dataclass(frozen=True)
class _Tangent:
    """The linear approximation of a constraint at a point, where its sides have these values."""

    constraint: Constraint
    slots: tuple[int, int]
    left: float
    right: float
    gradient: Gradient

    def is_met(self, point: Sequence[float]) -> bool:
        """Tell whether the constraint is met at the point, up to floating-point error.

        A difference of large numbers cannot come closer to its limits than their last bits allow.
        """
        noise = 1e-15 * sum(abs(slope * point[n]) for n, (slope, _) in self.gradient.items())
        size = max(abs(self.left), abs(self.right))
        excess = self.constraint.excess(self.left, self.right)
        return not excess or abs(excess) <= min(noise, 1e-8 * size)

    def correction(self, start: Sequence[float], point: Sequence[float]) -> float:
        """Return by how much `left - right` must fall at `point` to lie just inside its limits.

        The difference is extrapolated from `start`, where the tangent was taken.
        """
        constraint, gradient = self.constraint, self.gradient.items()
        change = sum(
            slope * (point[n] - start[n]) for n, (slope, _) in gradient if abs(slope) < INF
        )
        excess = constraint.excess(self.left + change, self.right)
        margin = min(abs(excess) / 20, (constraint.high - constraint.low) / 2)
        return excess + math.copysign(margin, excess)


def _centre(interval: Interval) -> float:
    """Return the midpoint of an interval, or a point near the finite end of one such as `>100`."""
    low, high = interval
    if high - low < 1e200:
        return (low + high) / 2
    near = min(low, high, key=abs)
    return min(max(near + math.copysign(3 * abs(near) + 1, low + high), low), high)


def _interval_sum(x: Interval, y: Interval) -> Interval:
    """Add two intervals."""
    return x[0] + y[0], x[1] + y[1]


class WitnessSearch:
    """A search of a box for a point that meets all constraints, or for a proof that none does.

    `work` counts the steps of arithmetic so far, so that limits do not depend on the clock.
    """

    def __init__(self, constraints: Sequence[Constraint], tape: Tape) -> None:
        """Prepare a search for these constraints, whose terms must all be on the tape."""
        self.tape = tape
        self.sides = [
            (constraint, tape.slot(constraint.left), tape.slot(constraint.right))
            for constraint in constraints
        ]
        self.work = 0.0
        self.undefined: OutsideDomain | None = None
        """The error, if no values within rounding lie in the domain of some operation."""
        self._readers: Counter[int] = Counter()

    def _values_at(self, point: Sequence[float]) -> list[float]:
        """Evaluate every term at one point, and count the work."""
        self.work += self.tape.size
        return self.tape.values_at(point)

    def _intervals_over(
        self, box: Box, pinned: dict[int, float] | None = None
    ) -> tuple[list[Interval], bool]:
        """Bound every term over a box and tell whether all are defined on it, counting the work."""
        self.work += _STEPS_PER_TERM * self.tape.size
        return self.tape.intervals_over(box, pinned)

    def _misses_a_constraint(self, intervals: Sequence[Interval]) -> bool:
        """Tell whether these intervals of the terms prove that some constraint cannot be met."""
        return any(
            constraint.excludes(intervals[left], intervals[right])
            for constraint, left, right in self.sides
        )

    def _misses_at_each_whole_number(self, box: Box, intervals: Sequence[Interval]) -> bool:
        """Tell whether a constraint is missed for each whole value of the floor and sign terms.

        However small the box, the interval of a term that jumps within it holds every number
        between two whole ones. So up to three such terms are fixed at each of their values in turn.
        Without any, the answer is False.
        """
        slots = self.tape.whole_number_slots
        jumping = [n for n in slots if 0 < intervals[n][1] - intervals[n][0] <= 2][:3]
        if not jumping:
            return False
        levels = (range(int(intervals[n][0]), int(intervals[n][1]) + 1) for n in jumping)
        for combination in product(*levels):
            pinned = dict(zip(jumping, map(float, combination), strict=True))
            with suppress(OutsideDomain):
                if not self._misses_a_constraint(self._intervals_over(box, pinned)[0]):
                    return False
        return True

    def _gradient(self, left: int, right: int, intervals: Sequence[Interval]) -> Gradient:
        """Bound the partial derivatives of the difference of two slots, and count the work."""
        self.work += 5 + 2 * _STEPS_PER_TERM * len(self.tape.steps_to(left, right))
        gradient = self.tape.gradient(left, right, intervals)
        self.work += len(gradient)
        return gradient

    def _is_shared(self, unknown: int) -> bool:
        """Tell whether more than one constraint depends on the unknown in this slot."""
        if len(self.sides) > 1 and not self._readers:
            for _, left, right in self.sides:
                steps = self.tape.steps_to(left, right)
                self._readers.update({left, right, *(n for step in steps for n in step[2])})
                self.work += len(steps)
        return self._readers[unknown] > 1

    def _move(self, point: list[float], box: Box, tangent: _Tangent, correction: float) -> None:
        """Move `point` in place, within the box, to lower a constraint's difference by so much.

        The unknowns that disturb other constraints least move first: one that is a side by itself,
        then those that only this constraint reads, and last the shared ones.
        """
        distances, effects = {}, {}
        for n, (slope, _) in tangent.gradient.items():
            if slope and math.isfinite(slope):
                distances[n] = box[n][slope * correction < 0] - point[n]
                effects[n] = abs(distances[n] * slope)
        unshared = [n for n in effects if not self._is_shared(n)]
        shared = [n for n in effects if self._is_shared(n)]

        def room(movers: list[int]) -> float:
            """Return how far the difference falls if these unknowns go to the edge of the box."""
            return sum(effects[n] for n in movers)

        printed = [n for n in unshared if n in tangent.slots]
        first = printed if room(printed) >= abs(correction) else unshared
        taken = min(room(first), abs(correction))
        # Shared ones go too far on purpose, so that the others can then leave their limits.
        for movers, amount in ((first, taken), (shared, _OVERSHOOT * (abs(correction) - taken))):
            if not (amount and (available := room(movers))):
                continue
            for n in movers:
                # In this order, the room of a bound such as ">100" cannot swamp a small step.
                moved = point[n] + distances[n] / available * min(amount, available)
                point[n] = min(max(moved, box[n][0]), box[n][1])

    def _finds_witness(self, box: Box, start: Sequence[float]) -> bool:
        """Tell whether Newton steps from `start` reach a point of the box that meets everything."""
        point, last = list(start), None
        best, stalled = INF, 0  # The smallest miss so far, and the steps since it last fell much.
        for _ in range(_NEWTON_STEPS):
            values = self._values_at(point)
            excesses = [
                constraint.excess(values[left], values[right])
                for constraint, left, right in self.sides
            ]
            if not any(excesses):
                return True
            if any(map(math.isnan, excesses)):  # The step left the domain.
                if last is None:
                    return False
                point = [(a + b) / 2 for a, b in zip(point, last, strict=True)]
                continue
            worst = max(map(abs, excesses))
            stalled = 0 if worst < 0.9 * best else stalled + 1
            best = min(best, worst)
            last, intervals = point, list(zip(values, values, strict=True))
            tangents = [
                _Tangent(
                    constraint,
                    (left, right),
                    values[left],
                    values[right],
                    self._gradient(left, right, intervals),
                )
                for constraint, left, right in self.sides
            ]
            if all(tangent.is_met(last) for tangent in tangents):
                return True
            point = self._newton_step(tangents, last, box)
            if point == last or stalled > 1:
                return False
        return False

    def _newton_step(
        self, tangents: Sequence[_Tangent], start: list[float], box: Box
    ) -> list[float]:
        """Return a point that meets the linearised constraints, or as far as the sweeps came.

        Each sweep corrects the point for one constraint after another.
        """
        point = list(start)
        for _ in range(_SWEEPS if len(tangents) > 1 else 1):
            before = list(point)
            for tangent in tangents:
                self.work += len(tangent.gradient)
                if correction := tangent.correction(start, point):
                    self.work += 2 * len(tangent.gradient)
                    self._move(point, box, tangent, correction)
            if point == before:
                break
        return point

    def _extreme_face(self, box: Box, gradient: Gradient, upper: bool) -> Box:
        """Return the face of the box on which a difference is highest (`upper`), or else lowest.

        Each unknown in which the difference is monotonic is fixed at one end of its interval.
        """
        face = list(box)
        for n, (low, high) in gradient.items():
            if low >= 0 or high <= 0:
                face[n] = (box[n][(low >= 0) == upper],) * 2
        return face

    def extreme_intervals(
        self, box: Box, left: int, right: int, upper: bool
    ) -> tuple[Interval, Interval]:
        """Bound two slots on the face of the box where their difference is highest, or lowest."""
        intervals, defined = self._intervals_over(box)
        while defined:
            face = self._extreme_face(box, self._gradient(left, right, intervals), upper)
            if face == box:
                break
            box, (intervals, defined) = face, self._intervals_over(face)
        return intervals[left], intervals[right]

    def _narrowed(
        self, box: Box, centre: list[float], allowed: Interval, gradient: Gradient
    ) -> Box | None:
        """Shrink the box to where a difference can change from its centre by an `allowed` amount.

        This is an interval Newton step, by the mean value theorem. It changes the box in place and
        returns it, or returns None if nothing is left.
        """
        offsets = {n: (box[n][0] - centre[n], box[n][1] - centre[n]) for n in gradient}
        changes = [interval_product(gradient[n], offsets[n]) for n in gradient]
        before = list(accumulate(changes, _interval_sum, initial=(0.0, 0.0)))
        after = list(accumulate(reversed(changes), _interval_sum, initial=(0.0, 0.0)))[::-1]
        self.work += 8 * len(gradient)
        if before[-1][0] > allowed[1] or before[-1][1] < allowed[0]:
            return None
        for index, (n, slope) in enumerate(gradient.items()):
            if slope[0] > 0 or slope[1] < 0:
                others = _interval_sum(before[index], after[index + 1])
                low, high = interval_product(
                    (allowed[0] - others[1], allowed[1] - others[0]), interval_reciprocal(slope)
                )
                pad = 1e-15 * abs(centre[n])
                box[n] = (
                    max(box[n][0], centre[n] + low - pad),
                    min(box[n][1], centre[n] + high + pad),
                )
                if box[n][0] > box[n][1]:
                    return None
        return box

    def _prune(self, box: Box) -> tuple[Box, list[float]] | None:
        """Cut away the parts of a box that provably hold no witness; None if that is all of it.

        With the rest comes a priority for each unknown: how much a split along it should help.
        """
        intervals, defined = self._intervals_over(box)
        if self._misses_a_constraint(intervals):
            return None
        if self._misses_at_each_whole_number(box, intervals):
            return None
        priorities = [0.0] * len(box)
        if not defined:
            return box, priorities
        centre = list(map(_centre, box))
        values, remaining = self._values_at(centre), list(box)
        for constraint, left, right in self.sides:
            gradient, gap = self._gradient(left, right, intervals), values[left] - values[right]
            if math.isnan(gap):
                continue
            pad = constraint.error * max(abs(values[left]), abs(values[right]))
            pad += 1e-14 * sum(
                min(map(abs, slope)) * abs(centre[n]) for n, slope in gradient.items()
            )
            allowed = constraint.low - gap - pad, constraint.high - gap + pad
            # Offsets are from the centre of the box as it was, which the gradient holds for.
            if (narrowed := self._narrowed(remaining, centre, allowed, gradient)) is None:
                return None
            remaining = narrowed
            excess = constraint.excess(values[left], values[right])
            if excess and len(self.sides) < _FEW_CONSTRAINTS:
                # Is it still missed, on the same side, where the difference is most favourable?
                upper = excess < 0
                face = self._extreme_face(box, gradient, upper)
                left_ends, right_ends = self.extreme_intervals(face, left, right, upper)
                least_excess = constraint.excess(left_ends[upper], right_ends[not upper])
                if least_excess * math.copysign(1, excess) > 0:
                    return None
            self._add_priorities(priorities, box, gradient)
        return remaining, priorities

    def _add_priorities(self, priorities: list[float], box: Box, gradient: Gradient) -> None:
        """Raise each unknown's priority for a split by its share in one constraint's variation.

        A split helps most where the derivative is of unknown sign, or constraints pull apart.
        """
        effects = {
            n: max(-low, high) * (box[n][1] - box[n][0]) for n, (low, high) in gradient.items()
        }
        if 0 < (total := sum(effects.values())) < INF:
            for n, (low, high) in gradient.items():
                weight = 1 if low < 0 < high or self._is_shared(n) else 0.2
                priorities[n] += weight * effects[n] / total

    def _halves(self, box: Box, priorities: list[float], whole: Box) -> list[Box]:
        """Bisect the box along its unknown of highest priority; none if it is too small to split.

        Among equals, it takes the one that has kept the largest share of its width in `whole`.
        """

        def share(n: int) -> float:
            """Return the width of an unknown's interval, as a share of its width at the start."""
            return (box[n][1] - box[n][0]) / (whole[n][1] - whole[n][0] or INF)

        splittable = [n for n, (low, high) in enumerate(box) if low < _centre((low, high)) < high]
        if not splittable:
            return []
        n = max(splittable, key=lambda n: (priorities[n], share(n)))
        middle = _centre(box[n])
        return [
            [*box[:n], half, *box[n + 1 :]] for half in ((box[n][0], middle), (middle, box[n][1]))
        ]

    def solve(self, whole: Box, limit: float, start: Sequence[float] = ()) -> bool | None:
        """Tell whether some point of the box meets all constraints; None if that stays undecided.

        False is a proof. `limit` is the most work for the bisection. The search begins at the point
        `start`, or else at the printed values.
        """
        with suppress(OutsideDomain):
            if self._misses_a_constraint(self._intervals_over(whole)[0]):
                return False
        if self._finds_witness(whole, start or [unknown.value for unknown in self.tape.unknowns]):
            return True
        limit += self.work
        queue, settled = deque([whole]), True
        while queue:
            if self.work > limit:
                return None
            box = queue.popleft()
            try:
                pruned = self._prune(box)
            except OutsideDomain as error:
                self.undefined = error if box is whole else self.undefined
                continue
            if pruned is None:
                continue
            box, priorities = pruned
            if self._finds_witness(box, list(map(_centre, box))):
                return True
            halves = self._halves(box, priorities, whole)
            settled = settled and bool(halves)
            queue += halves
        return False if settled else None


_SEARCH_STEPS = 2_000


class CheckTemplate:
    """A check that is laid out once, to be tried quickly on many sets of rounded numbers.

    It may hold only comparisons of arithmetic on the single numbers that `names` lists.
    """

    def __init__(self, check: Formula, names: Sequence[str]) -> None:
        """Evaluate the check once with an unknown for each name, and keep its constraints."""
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
        self._tape = Tape(sides_of(self._constraints))
        self._sides = WitnessSearch(self._constraints, self._tape).sides
        self._order = list(map(unknowns.index, self._tape.unknowns))

    def is_refuted(self, intervals: Sequence[Interval]) -> bool:
        """Say whether the search proves a miss for all values in these closed intervals.

        The intervals are in the order of the names. A check that has no value for some of those
        numbers, as where it divides by a printed zero, is not refuted.
        """
        box = [intervals[position] for position in self._order]
        middle = [(low + high) / 2 for low, high in box]
        values = self._tape.values_at(middle)
        misses = [
            constraint.excess(values[left], values[right])
            for constraint, left, right in self._sides
        ]
        if not any(misses) or not all(map(math.isfinite, misses)):
            return False
        try:
            bounds, defined = self._tape.intervals_over(box)
        except OutsideDomain:
            return False
        sides = [
            (constraint, bounds[left], bounds[right]) for constraint, left, right in self._sides
        ]
        if not defined or any(ALL_REALS in (left, right) for _, left, right in sides):
            return False
        if any(constraint.excludes(left, right) for constraint, left, right in sides):
            return True
        search = WitnessSearch(self._constraints, self._tape)
        return search.solve(box, _SEARCH_STEPS, middle) is False
