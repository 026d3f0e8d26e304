"""A witness for many constraints that each read most of the unknowns, as those of a recurrence do.

Taken one at a time, their slopes would cost the square of their number. Here one pass gives all.
Without it, a week of hourly top-oil temperatures with one slip passes a spec's budget.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hipot.rounding.search import Constraint
from hipot.rounding.tape import Box, Tape

_FEW = 12
_TANGLED = 20_000
_MAX_SLOPES = 12_000_000
_ROUNDS = 3
_ITERATIONS = 200
_INSIDE = 0.97
"""The search keeps to this share of each interval, which leaves room to close the last gap."""
_Sides = Sequence[tuple[Constraint, int, int]]


def is_tangled(sides: _Sides, tape: Tape) -> bool:
    """Whether going through each constraint's own terms would be much work, judging by three."""
    if len(sides) < _FEW:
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


def has_witness(sides: _Sides, tape: Tape, box: Box) -> bool:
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
