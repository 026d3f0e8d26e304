"""Two shortcuts that keep checks on long tables within a spec's budget.

`shorten_sums` serves a claim such as `share == x / sum(t.x)`. It keeps the few members of a long
sum that the check also reads elsewhere, and lumps the rest into one unknown. Without it, each row
would search the whole column: z-scores would take ten times as long on 500 rows, and pass the
budget on 1,000.

`has_joint_witness` serves many constraints that each read most of the unknowns, as the rows of a
recurrence do. Their gradients, taken one at a time, would cost the square of their number, and here
one pass gives all. Without it, a week of hourly top-oil temperatures with one slip passes the
budget.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hipot.formula.arrays import LONG, Members
from hipot.formula.operations import SUM
from hipot.formula.terms import (
    OutsideDomain,
    RoundedTerm,
    Scalar,
    Unknown,
    Workspace,
    combine,
    topological_order,
)
from hipot.rounding.search import Box, Constraint, Sides, Tape, sides_of
from oilpaper.arrays import FloatArray

_Float32Array = NDArray[np.float32]


def is_long_sum(term: RoundedTerm) -> bool:
    """Tell whether a term adds up so many numbers that a search should not go through them all."""
    return len(term.arguments) > LONG and term.operation is SUM


@dataclass(frozen=True)
class _ColumnSummary:
    """What is computed once about the members of a column, for all the sums over it."""

    figures: FloatArray
    """A row for each member: its value, its limits by rounding, and those with digits cut off."""
    running_totals: FloatArray
    """The sums of those rows, up to and including each member."""
    readers: dict[RoundedTerm, list[int]] | None
    """For each unknown, the positions of the members that read it; None if one is too large."""
    independent: bool
    """Whether the members are plain numbers, of which none stands twice."""

    def total(self, members: Members, *, without: Sequence[int]) -> list[float]:
        """Sum the value and the four limits over a sum's members, leaving out some positions."""
        mask = members.mask
        whole = self.running_totals[len(members) - 1] if mask is None else mask @ self.figures
        return list((whole - self.figures[list(without)].sum(axis=0)).tolist())


def _members(term: RoundedTerm) -> Members:
    """Return the addends of a sum, as a selection from the column that they come from."""
    arguments = term.arguments
    return arguments if isinstance(arguments, Members) else Members(arguments, len(arguments))


def _summarise(column: Sequence[Scalar]) -> _ColumnSummary | None:
    """Tabulate the values and limits of a column's members; None if any is undefined or huge."""
    tape = Tape(column)
    try:
        rounded = tape.intervals_over([unknown.ends for unknown in tape.unknowns])[0]
        cut_off = tape.intervals_over([unknown.cut for unknown in tape.unknowns])[0]
    except OutsideDomain:
        return None
    rows = [
        (float(member), *rounded[tape.slot(member)], *cut_off[tape.slot(member)])
        for member in column
    ]
    if not all(abs(figure) < 1e200 for row in rows for figure in row):
        return None
    figures, totals = np.array(rows), np.cumsum(rows, axis=0)
    readers: dict[RoundedTerm, list[int]] = defaultdict(list)
    for position, member in enumerate(column):
        terms = topological_order([member], stop=lambda term: len(term.arguments) > LONG)
        if len(terms) > LONG or any(len(term.arguments) > LONG for term in terms):
            return _ColumnSummary(figures, totals, None, independent=False)
        for term in terms:
            if isinstance(term, Unknown):
                readers[term].append(position)
    plain = all(not getattr(member, "arguments", ()) for member in column)
    distinct = all(len(positions) < 2 for positions in readers.values())
    return _ColumnSummary(figures, totals, readers, independent=plain and distinct)


@dataclass(frozen=True)
class ShortenedSums:
    """Two cheaper forms of some constraints, in which most members of each long sum are lumped.

    In `loose` the lump is one unknown, so a proof for it is a proof for the check. In `fixed` the
    lump has its printed value, so a witness for it is a witness for the check.
    """

    loose: list[Constraint]
    fixed: list[Constraint] | None
    equivalent: bool
    """Whether nothing was lost, so that a witness for `loose` is also one for the check."""


def _substituted(
    constraints: Sequence[Constraint],
    terms: Sequence[RoundedTerm],
    replacements: dict[Scalar, Scalar],
) -> list[Constraint]:
    """Return the constraints with some terms replaced, wherever they occur.

    `terms` lists all terms of the constraints, each after its arguments. The rebuilt ones are added
    to `replacements`.
    """
    for term in terms:
        if term not in replacements and any(
            argument in replacements for argument in term.arguments
        ):
            replacements[term] = combine(
                term.operation,
                *(replacements.get(argument, argument) for argument in term.arguments),
            )
    return [
        replace(
            constraint,
            left=replacements.get(constraint.left, constraint.left),
            right=replacements.get(constraint.right, constraint.right),
        )
        for constraint in constraints
    ]


def shorten_sums(constraints: Sequence[Constraint], workspace: Workspace) -> ShortenedSums | None:
    """Lump together the members of each long sum that the constraints read nowhere else.

    Returns None if there is no long sum, or if too many of its members would have to stay.
    """
    terms = topological_order(sides_of(constraints), is_long_sum)
    summaries: dict[RoundedTerm, _ColumnSummary] = {}
    for term in filter(is_long_sum, terms):
        members = _members(term).items
        if (summary := workspace.summary(_summarise, members, 15 * len(members))) is None:
            return None
        summaries[term] = summary
    if not summaries:
        return None
    read_singly = [term for term in terms if isinstance(term, Unknown)]
    kept: dict[RoundedTerm, set[int]] = {term: set() for term in summaries}
    for unknown in read_singly:  # The list grows by what the kept members also read.
        for term, summary in summaries.items():
            readers = (summary.readers or {}).get(unknown, [])
            if len(readers) > LONG:
                return None
            positions = list(filter(_members(term).has, readers))
            if len(read_singly) + len(positions) > LONG:
                return None
            kept[term].update(positions)
            inner = topological_order([_members(term).items[position] for position in positions])
            read_singly += [
                leaf for leaf in inner if isinstance(leaf, Unknown) and leaf not in read_singly
            ]
    loose: dict[Scalar, Scalar] = {}
    fixed: dict[Scalar, Scalar] = {}
    for term, summary in summaries.items():
        positions = sorted(kept[term])
        value, *ends = summary.total(_members(term), without=positions)
        members = [_members(term).items[position] for position in positions]
        rest = Unknown(value, (min(ends[0], value), max(ends[1], value)), (ends[2], ends[3]))
        loose[term], fixed[term] = combine(SUM, *members, rest), combine(SUM, *members, value)
    indexed = all(summary.readers is not None for summary in summaries.values())
    return ShortenedSums(
        _substituted(constraints, terms, loose),
        _substituted(constraints, terms, fixed) if indexed else None,
        equivalent=len(summaries) == 1
        and all(summary.independent for summary in summaries.values()),
    )


_FEWEST_CONSTRAINTS = 12
_LEAST_SEPARATE_WORK = 20_000
_MAX_DERIVATIVES = 12_000_000
_ROUNDS = 3
_ITERATIONS = 200
_INSIDE = 0.97
"""The search keeps to this share of each interval, which leaves room to close the last gap."""


def shares_many_terms(sides: Sides, tape: Tape) -> bool:
    """Tell whether the constraints overlap so much that handling them singly would be slow.

    The work is estimated from the first, the middle and the last of them.
    """
    if len(sides) < _FEWEST_CONSTRAINTS:
        return False
    samples = (tape.steps_to(*sides[n][1:]) for n in (0, len(sides) // 2, -1))
    work = len(sides) * sum(len(step[2]) for steps in samples for step in steps) / 3
    return work > max(_LEAST_SEPARATE_WORK, 10 * tape.size)


def _jacobian(
    sides: Sides, tape: Tape, values: Sequence[float], radii: FloatArray
) -> _Float32Array:
    """Return the derivative of each constraint (column) by each unknown (row) at one point.

    `values` holds every slot's value at the point. An unknown is measured in its `radii`, which
    are half the widths of the intervals.
    """
    weights: dict[int, _Float32Array] = {}
    for column, (_, left, right) in enumerate(sides):
        for slot, sign in ((left, 1), (right, -1)):
            weights.setdefault(slot, np.zeros(len(sides), np.float32))[column] += sign
    jacobian = np.zeros((len(radii), len(sides)), np.float32)
    for slot, row in tape.backpropagate(values, weights):
        if slot < len(radii):
            jacobian[slot] = row * radii[slot]
    jacobian[abs(jacobian) < 1e-12 * abs(jacobian).max(axis=0)] = 0  # Subnormal floats are slow.
    return jacobian


def _least_squares(
    jacobian: _Float32Array, low: _Float32Array, high: _Float32Array, start: _Float32Array
) -> _Float32Array:
    """Find the point x, within -1 to 1, for which `x @ jacobian` comes nearest to these limits.

    The method is Beck and Teboulle's accelerated projected gradient descent (FISTA).
    """
    vector = np.ones(jacobian.shape[1], np.float32)
    for _ in range(12):  # Power iteration, for the longest step that is safe.
        vector = (jacobian @ (vector / np.linalg.norm(vector))) @ jacobian
    step = 0.9 / np.linalg.norm(vector)
    point = ahead = start
    for n in range(_ITERATIONS):
        image = ahead @ jacobian
        excess = image - image.clip(low, high)
        if abs(excess).max() < 1e-3:
            break
        last, point = point, (ahead - step * (jacobian @ excess)).clip(-_INSIDE, _INSIDE)
        ahead = point + n / (n + 3) * (point - last)
    return point


def _is_met_once_adjusted(sides: Sides, tape: Tape, box: Box, point: list[float]) -> bool:
    """Adjust a nearly right point in place, and tell whether it then meets all constraints.

    Where one side of a constraint is a printed number by itself, that number is moved to what the
    other side gives, as far as its rounding allows.
    """
    values = tape.values_at(point)
    for constraint, left, right in sides:
        slot, sign = (left, 1) if left < len(box) else (right, -1)
        if slot < len(box):
            moved = point[slot] - sign * constraint.excess(values[left], values[right])
            point[slot] = min(max(moved, box[slot][0]), box[slot][1])
    values = tape.values_at(point)
    return not any(
        constraint.excess(values[left], values[right]) for constraint, left, right in sides
    )


def has_joint_witness(sides: Sides, tape: Tape, box: Box) -> bool:
    """Tell whether Gauss-Newton steps find a point of the box that meets all the constraints.

    False is no proof: it says only that no such point was found.
    """
    ends = np.array(box).reshape(-1, 2)
    centres, radii = ends.mean(axis=1), (ends[:, 1] - ends[:, 0]) / 2
    if not 0 < len(box) * len(sides) <= _MAX_DERIVATIVES or radii.max() > 1e30:
        return False
    limits = np.array([(constraint.low, constraint.high) for constraint, _, _ in sides]).T
    offsets = np.zeros(len(box), np.float32)
    for _ in range(_ROUNDS):
        values = tape.values_at((centres + radii * offsets).tolist())
        gaps = np.array([values[left] - values[right] for _, left, right in sides])
        with np.errstate(all="ignore"):
            jacobian = _jacobian(sides, tape, values, radii)
            norms = np.linalg.norm(jacobian, axis=0)
            norms[norms == 0] = 1
            jacobian /= norms
            low, high = ((limits - gaps) / norms + offsets @ jacobian).astype(np.float32)
            offsets = _least_squares(jacobian, low, high, offsets)
        if not np.isfinite(offsets).all():
            return False
        if _is_met_once_adjusted(
            sides, tape, box, (centres + radii * offsets).clip(*ends.T).tolist()
        ):
            return True
    return False
