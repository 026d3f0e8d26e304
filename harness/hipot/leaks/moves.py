"""Which rows of a table differ between two runs, and whether only by a change of scale."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from oilpaper.arrays import FloatArray

Mask = NDArray[np.bool_]


def _finite(table: FloatArray) -> FloatArray:
    return np.where(np.isfinite(table), table, 0.0)


def moved(before: FloatArray, after: FloatArray | None, slack: float = 1.0) -> Mask:
    """By more than single-precision rounding. A row that is gone has moved."""
    if after is None or after.shape != before.shape:
        return np.ones(len(before), bool)
    if not before.size or before.tobytes() == after.tobytes():
        return np.zeros(len(before), bool)
    known = _finite(before)
    size, spread = np.abs(known).max(axis=0), known.std(axis=0)
    rounding = np.minimum(1e-6 * size, np.where(spread, 1e-3 * spread, np.inf))
    with np.errstate(invalid="ignore"):
        near = np.abs(after - before) <= slack * rounding + 1e-12 * size.max()
    same = near | (before == after) | (np.isnan(before) & np.isnan(after))
    return np.asarray(~same.all(axis=1))


def moved_columns(before: FloatArray, after: FloatArray | None) -> Mask:
    same = after is not None and after.shape == before.shape
    pairs = zip(before.T, after.T, strict=True) if after is not None and same else ()
    return np.array([bool(moved(x[:, None], y[:, None]).any()) for x, y in pairs] or [False])


@dataclass(frozen=True)
class Rescaling:
    """For each column, `after = slope * before + offset`."""

    slope: FloatArray
    offset: FloatArray

    @classmethod
    def between(cls, before: FloatArray, after: FloatArray | None) -> "Rescaling":
        """The one that most rows follow, whatever happened to the others."""
        slope, offset = np.ones(before.shape[1]), np.zeros(before.shape[1])
        if after is not None and after.shape == before.shape:
            some = slice(None, None, len(before) // 2000 + 1)
            for at, (x, y) in enumerate(zip(before[some].T, after[some].T, strict=True)):
                slope[at], offset[at] = _line(x, y)
        return cls(slope, offset)

    def undone(self, after: FloatArray | None) -> FloatArray | None:
        if after is None or self.slope.size not in (1, after.shape[1]):
            return after
        return (after - self.offset) / self.slope

    def moved(self, before: FloatArray, after: FloatArray | None) -> Mask:
        """The rows that it does not account for."""
        return moved(before, self.undone(after), slack=30)


def _line(x: FloatArray, y: FloatArray) -> tuple[float, float]:
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    if np.mean(x == y if x.size else 1) > 0.5 and np.unique(x[x == y]).size != 1:
        return 1.0, 0.0
    apart = np.diff(x) != 0
    if not apart.any():
        return 1.0, float(np.median(y - x))
    left = y - np.median(np.diff(y)[apart] / np.diff(x)[apart]) * x
    near = np.abs(left - np.median(left))
    near = near <= 5 * np.median(near) + 1e-6 * np.abs(y).max()
    x, y = x[near], y[near]
    slope = float((x - x.mean()) @ (y - y.mean()) / x.var() / x.size) if np.ptp(x) else 0.0
    return (slope, float(y.mean() - slope * x.mean())) if slope > 0 else (1.0, 0.0)


def moved_apart_from_scale(before: FloatArray, after: FloatArray | None) -> Mask:
    plain = moved(before, after)
    return plain & Rescaling.between(before, after).moved(before, after) if plain.any() else plain
