"""Shrinks sums over a long column to the few members that a check also reads elsewhere.

Without this, a claim such as `share == x / sum(t.x)` would search the whole column for each row.
Z-scores would take ten times as long on 500 rows, and pass a spec's budget on 1,000.

A witness for many constraints that each read most of the unknowns, as those of a recurrence do.

Taken one at a time, their slopes would cost the square of their number. Here one pass gives all.
Without it, a week of hourly top-oil temperatures with one slip passes a spec's budget.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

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
from hipot.rounding.search import Box, Constraint, Tape


def is_long_sum(term: RoundedTerm) -> bool:
    return len(term.arguments) > LONG and term.operation is SUM


@dataclass(frozen=True)
class _Summary:
    figures: Any
    """For each member: its value, the ends of rounding, and the ends with digits cut off."""
    totals: Any
    """Of the members up to each, since running sums share one summary."""
    readers: dict[RoundedTerm, list[int]] | None
    """For each unknown, the members that read it; None if they hold long sums themselves."""
    separate: bool
    """Each member is a printed number of its own."""

    def total(self, members: Members, *, without: Sequence[int]) -> list[float]:
        picked = members.mask
        whole = self.totals[len(members) - 1] if picked is None else picked @ self.figures
        return list((whole - self.figures[list(without)].sum(axis=0)).tolist())


def _members(term: RoundedTerm) -> Members:
    given = term.arguments
    return given if isinstance(given, Members) else Members(given, len(given))


def _summarise(arguments: Sequence[Scalar]) -> _Summary | None:
    tape = Tape(arguments)
    try:
        ends = tape.over([unknown.ends for unknown in tape.unknowns])[0]
        cut = tape.over([unknown.cut for unknown in tape.unknowns])[0]
    except OutsideDomain:
        return None
    members = [(float(m), *ends[tape.slot(m)], *cut[tape.slot(m)]) for m in arguments]
    if not all(abs(figure) < 1e200 for member in members for figure in member):
        return None
    figures, totals = np.array(members), np.cumsum(members, axis=0)
    readers: dict[RoundedTerm, list[int]] = defaultdict(list)
    for position, member in enumerate(arguments):
        inner = topological_order([member], stop=lambda one: len(one.arguments) > LONG)
        if len(inner) > LONG or any(len(one.arguments) > LONG for one in inner):
            return _Summary(figures, totals, None, separate=False)
        for one in inner:
            readers[one] += [position] if isinstance(one, Unknown) else []
    plain = all(not getattr(member, "arguments", ()) for member in arguments)
    return _Summary(figures, totals, readers, plain and all(len(r) < 2 for r in readers.values()))


@dataclass(frozen=True)
class ShortenedSums:
    """The rest of each sum is one unknown in `loose`, and is fixed as printed in `fixed`.

    So `loose` has a witness if the check has, and the check has one if `fixed` has.
    """

    loose: list[Constraint]
    fixed: list[Constraint] | None
    same: bool
    """Nothing was lost: `loose` has a witness only if the check has."""


def _rebuilt(
    constraints: Sequence[Constraint], terms: Sequence[RoundedTerm], new: dict[Scalar, Scalar]
) -> list[Constraint]:
    for term in terms:
        if term not in new and any(argument in new for argument in term.arguments):
            new[term] = combine(term.operation, *(new.get(a, a) for a in term.arguments))
    return [
        replace(one, left=new.get(one.left, one.left), right=new.get(one.right, one.right))
        for one in constraints
    ]


def shorten_sums(constraints: Sequence[Constraint], workspace: Workspace) -> ShortenedSums | None:
    """None if there is nothing to gain."""
    terms = topological_order(
        [side for one in constraints for side in (one.left, one.right)], is_long_sum
    )
    summaries: dict[RoundedTerm, _Summary] = {}
    for term in filter(is_long_sum, terms):
        members = _members(term).items
        if (summary := workspace.summary(_summarise, members, 15 * len(members))) is None:
            return None
        summaries[term] = summary
    if not summaries:
        return None
    local = [term for term in terms if isinstance(term, Unknown)]
    kept: dict[RoundedTerm, set[int]] = {term: set() for term in summaries}
    for unknown in local:  # It grows, by what the kept members read besides.
        for term, summary in summaries.items():
            readers = (summary.readers or {}).get(unknown, [])
            if len(readers) > LONG:
                return None
            positions = list(filter(_members(term).has, readers))
            if len(local) + len(positions) > LONG:
                return None
            kept[term].update(positions)
            inner = topological_order([_members(term).items[position] for position in positions])
            local += [one for one in inner if isinstance(one, Unknown) and one not in local]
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
        _rebuilt(constraints, terms, loose),
        _rebuilt(constraints, terms, fixed) if indexed else None,
        same=len(summaries) == 1 and all(summary.separate for summary in summaries.values()),
    )


_FEWEST_CONSTRAINTS = 12
_TANGLED = 20_000
_MAX_SLOPES = 12_000_000
_ROUNDS = 3
_ITERATIONS = 200
_INSIDE = 0.97
"""The search keeps to this share of each interval, which leaves room to close the last gap."""
_Sides = Sequence[tuple[Constraint, int, int]]


def shares_many_terms(sides: _Sides, tape: Tape) -> bool:
    """Whether going through each constraint's own terms would be much work, judging by three."""
    if len(sides) < _FEWEST_CONSTRAINTS:
        return False
    cones = (tape.cone(*sides[n][1:]) for n in (0, len(sides) // 2, -1))
    work = len(sides) * sum(len(step[2]) for cone in cones for step in cone) / 3
    return work > max(_TANGLED, 10 * tape.size)


def _slopes(sides: _Sides, tape: Tape, values: Sequence[float], radii: Any) -> Any:
    """A row for each unknown, in units of half its interval, and a column for each constraint."""
    seeds: dict[int, Any] = {}
    for column, (_, left, right) in enumerate(sides):
        for slot, sign in ((left, 1), (right, -1)):
            seeds.setdefault(slot, np.zeros(len(sides), np.float32))[column] += sign
    slopes = np.zeros((len(radii), len(sides)), np.float32)
    for slot, row in tape.carried_back(values, seeds):
        if slot < len(radii):
            slopes[slot] = row * radii[slot]
    slopes[abs(slopes) < 1e-12 * abs(slopes).max(axis=0)] = 0  # Subnormal floats are slow.
    return slopes


def _least_squares(slopes: Any, low: Any, high: Any, start: Any) -> Any:
    """The point of the box whose image is nearest these limits (Beck and Teboulle's FISTA)."""
    vector = np.ones(slopes.shape[1], np.float32)
    for _ in range(12):  # Power iteration, for the longest step that is safe.
        vector = (slopes @ (vector / np.linalg.norm(vector))) @ slopes
    step = 0.9 / np.linalg.norm(vector)
    point = ahead = start
    for n in range(_ITERATIONS):
        image = ahead @ slopes
        excess = image - image.clip(low, high)
        if abs(excess).max() < 1e-3:
            break
        last, point = point, (ahead - step * (slopes @ excess)).clip(-_INSIDE, _INSIDE)
        ahead = point + n / (n + 3) * (point - last)
    return point


def _closed(sides: _Sides, tape: Tape, box: Box, point: list[float]) -> bool:
    """Set each side that is a printed number by itself to what its other side gives."""
    values = tape.at(point)
    for one, left, right in sides:
        slot, sign = (left, 1) if left < len(box) else (right, -1)
        if slot < len(box):
            moved = point[slot] - sign * one.excess(values[left], values[right])
            point[slot] = min(max(moved, box[slot][0]), box[slot][1])
    values = tape.at(point)
    return not any(one.excess(values[left], values[right]) for one, left, right in sides)


def has_joint_witness(sides: _Sides, tape: Tape, box: Box) -> bool:
    """False says only that none was found."""
    ends = np.array(box).reshape(-1, 2)
    centres, radii = ends.mean(axis=1), (ends[:, 1] - ends[:, 0]) / 2
    if not 0 < len(box) * len(sides) <= _MAX_SLOPES or radii.max() > 1e30:
        return False
    limits = np.array([(one.low, one.high) for one, _, _ in sides]).T
    shares = np.zeros(len(box), np.float32)
    for _ in range(_ROUNDS):
        values = tape.at((centres + radii * shares).tolist())
        gaps = np.array([values[left] - values[right] for _, left, right in sides])
        with np.errstate(all="ignore"):
            slopes = _slopes(sides, tape, values, radii)
            sizes = np.linalg.norm(slopes, axis=0)
            sizes[sizes == 0] = 1
            slopes /= sizes
            low, high = ((limits - gaps) / sizes + shares @ slopes).astype(np.float32)
            shares = _least_squares(slopes, low, high, shares)
        if not np.isfinite(shares).all():
            return False
        if _closed(sides, tape, box, (centres + radii * shares).clip(*ends.T).tolist()):
            return True
    return False
