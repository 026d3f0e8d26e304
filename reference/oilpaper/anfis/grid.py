"""Grid partitions: one rule for every combination of the inputs' terms.

Arrays here have the rows of the data on their last axis, which keeps every product contiguous.
"""

import math
from collections.abc import Sequence

import numpy as np

from oilpaper.arrays import FloatArray, IntArray

_BLOCK_ROWS = 2048
_TERM_NAMES = {
    1: ("any",),
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("very low", "low", "high", "very high"),
    5: ("very low", "low", "medium", "high", "very high"),
}


def term_names(count: int) -> tuple[str, ...]:
    """Words for `count` terms in rising order."""
    return _TERM_NAMES.get(count) or tuple(f"level {k + 1}" for k in range(count))


def combinations(counts: Sequence[int]) -> IntArray:
    """Rules by inputs: each rule's term, from 0. The last input varies fastest, as in MATLAB."""
    return np.column_stack(np.unravel_index(np.arange(math.prod(counts)), counts))


def outer(factors: Sequence[FloatArray]) -> FloatArray:
    """For each row of the data, the product of every combination of one entry per factor."""
    result = factors[-1]
    for factor in reversed(factors[:-1]):
        result = (factor[:, None] * result).reshape(len(factor) * len(result), -1)
    return result


def shares(memberships: FloatArray) -> FloatArray:
    """One input's memberships scaled to a sum of 1, or left at 0 where all are 0.

    On a grid, the normalised strengths are the `outer` product of these. Unlike the raw
    strengths, that product cannot underflow.
    """
    total = memberships.sum(axis=0)
    return np.asarray(memberships / np.where(total > 0, total, 1))


def fill_gaps(memberships: FloatArray, x: FloatArray, centres: FloatArray) -> None:
    """Give each `x` that belongs to no term wholly to the nearest one, in place."""
    (gaps,) = np.nonzero(~memberships.any(axis=0))
    memberships[np.abs(x[gaps] - centres[:, None]).argmin(axis=0), gaps] = 1


def chain_rule(
    by_log_membership: FloatArray, memberships: FloatArray, derivatives: Sequence[FloatArray]
) -> FloatArray:
    """A derivative by each parameter of a term, from that by the log of its membership."""
    by_membership = by_log_membership / np.where(memberships > 0, memberships, 1)
    return np.stack([by_membership * derivative for derivative in derivatives], axis=-2)


def blocks(rows: int) -> list[slice]:
    """Runs of rows short enough that an array of rules by rows stays small."""
    return [slice(first, first + _BLOCK_ROWS) for first in range(0, max(rows, 1), _BLOCK_ROWS)]
