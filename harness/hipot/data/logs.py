"""Evenly spaced logs, which the series task reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hipot.data.files import DataFile
from hipot.records import DataSource
from hipot.word_lists import word_lists
from oilpaper.arrays import FloatArray

Times = NDArray[np.datetime64]
OIL = "OT"


@dataclass(frozen=True)
class EvenLog:
    """Columns with no value missing. A file with no column of times has one row for each step."""

    source: DataSource
    columns: Mapping[str, FloatArray]
    times: Times | None

    @property
    def steps_per_day(self) -> float | None:
        if self.times is None or len(self.times) < 2:
            return None
        return float(np.timedelta64(1, "D") / (self.times[1] - self.times[0]))


def read_oil_log(file: DataFile) -> EvenLog:
    """A user's log of oil temperature, which becomes the column `OT`, with its loads."""
    from hipot.tables.logs import read_even_log

    times, oil, loads, notes = read_even_log(file.path)
    return EvenLog(file.source(len(oil), *notes), {OIL: oil, **loads}, times)


def read_columns(file: DataFile, names: Sequence[str]) -> EvenLog:
    """These columns of any table. If it has times, they must rise in even steps."""
    from hipot.tables import Column, read_table

    headers = tuple(word_lists("data")["time_headers"].words)
    time = Column("time", headers, kind="time", required=False, complete=True)
    numbers = [Column(name, complete=True) for name in names]
    table = read_table(file.path, [*numbers, time])
    if (times := table.times.get("time")) is not None and len(times) > 1:
        steps = np.diff(times) / np.timedelta64(1, "s")
        step = np.sort(steps)[(len(steps) - 1) // 2]
        table.refuse("time", np.r_[False, steps <= 0], "is not later than the row before.")
        table.refuse("time", np.r_[False, steps != step], f"breaks the even step of {step:g} s.")
    columns = {name: table.numbers[name] for name in names}
    return EvenLog(file.source(len(table), *table.notes), columns, times)


def each_second(time_s: FloatArray, current: FloatArray) -> FloatArray:
    """The readings interpolated to steps of one second that end on the last of them."""
    return np.interp(np.arange(time_s[-1], time_s[0] - 1e-9, -1)[::-1], time_s, current)
