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
    """Name an input's terms in rising order, such as "low", "medium" and "high" for three."""
    return _TERM_NAMES.get(count) or tuple(f"level {k + 1}" for k in range(count))


def combinations(counts: Sequence[int]) -> IntArray:
    """List the term that each rule takes from each input, counted from 0, as [rules, inputs].

    The last input varies fastest, as in MATLAB.
    """
    return np.column_stack(np.unravel_index(np.arange(math.prod(counts)), counts))


def outer(factors: Sequence[FloatArray]) -> FloatArray:
    """Multiply every combination of one entry from each factor, for each row of the data."""
    result = factors[-1]
    for factor in reversed(factors[:-1]):
        result = (factor[:, None] * result).reshape(len(factor) * len(result), -1)
    return result


def shares(memberships: FloatArray) -> FloatArray:
    """Scale one input's memberships to a sum of 1, or leave them at 0 where all are 0.

    On a grid, the normalised strengths are the `outer` product of these. Unlike the raw strengths,
    that product cannot underflow.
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
    """Turn a derivative by the log of a term's membership into one by each of its parameters."""
    by_membership = by_log_membership / np.where(memberships > 0, memberships, 1)
    return np.stack([by_membership * derivative for derivative in derivatives], axis=-2)


def blocks(rows: int) -> list[slice]:
    """Cut the rows into slices so short that an array of rules by rows stays small."""
    return [slice(first, first + _BLOCK_ROWS) for first in range(0, max(rows, 1), _BLOCK_ROWS)]
