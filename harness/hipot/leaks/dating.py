"""Finds the rows of the data that an array of the script is a copy of, in any scale."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from oilpaper.arrays import FloatArray

SHORTEST = 8
_SOUGHT = 64


@dataclass(frozen=True, eq=False)
class Copy:
    rows: NDArray[np.intp]
    column: int

    @property
    def end(self) -> int:
        return int(self.rows[-1])


def _copies(values: FloatArray, source: FloatArray) -> bool:
    known = np.isfinite(source) & np.isfinite(values)
    x, y = source[known], values[known]
    if known.mean() < 0.5 or not (x.std() and y.std()):
        return False
    return bool(np.abs((x - x.mean()) / x.std() - (y - y.mean()) / y.std()).max() < 1e-3)


class Dater:
    """A script may have filled the gaps of a column, or dropped the rows that have any."""

    def __init__(self, data: FloatArray) -> None:
        self._data, self._known = data, dict[bytes, Copy | None]()
        everything, present = np.arange(len(data)), np.isfinite(data)
        self._sources: list[tuple[int, NDArray[np.intp], FloatArray]] = []
        for column in reversed(range(data.shape[1])):
            kept = everything, everything[present[:, column]], everything[present.all(axis=1)]
            for rows in {len(rows): rows for rows in kept if len(rows) >= SHORTEST}.values():
                filled = np.interp(rows, kept[1], data[kept[1], column])
                self._sources.append((column, rows, filled - filled.mean()))

    def find(self, values: FloatArray) -> Copy | None:
        key = values.tobytes()
        if key not in self._known:
            self._known[key] = self._search(values)
        return self._known[key]

    def _search(self, values: FloatArray) -> Copy | None:
        tail = values[-_SOUGHT:]
        if values.size < SHORTEST or not np.isfinite(tail).any():
            return None
        tail, window = np.nan_to_num(tail - np.nanmean(tail)), np.ones(tail.size)
        for column, rows, source in self._sources:
            if rows.size < values.size:
                continue
            source = source[values.size - tail.size :]
            squares = (
                np.correlate(source**2, window) - np.correlate(source, window) ** 2 / tail.size
            )
            likeness = np.correlate(source, tail) / np.sqrt(
                np.maximum(squares, 1e-12 * squares.max()) + 1e-300
            )
            for start in np.argsort(likeness, kind="stable")[:-4:-1]:
                found = rows[start : start + values.size]
                if _copies(values, self._data[found, column]):
                    return Copy(found, column)
        return None
