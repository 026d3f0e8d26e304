"""Evenly spaced series, as re-runs read them, and their split in time for training and test."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hipot.data.files import DatasetFile
from hipot.records import DataSource
from hipot.word_lists import word_lists
from oilpaper.arrays import FloatArray

Times = NDArray[np.datetime64]
OIL = "OT"


@dataclass(frozen=True)
class EvenLog:
    """A series in even steps of time, as columns with no value missing.

    `times` is None for a file with no column of times, which has one row for each step.
    """

    source: DataSource
    columns: Mapping[str, FloatArray]
    times: Times | None

    @property
    def steps_per_day(self) -> float | None:
        """The number of rows in 24 hours, or None if the log has fewer than two times."""
        if self.times is None or len(self.times) < 2:
            return None
        return float(np.timedelta64(1, "D") / (self.times[1] - self.times[0]))


def read_oil_log(file: DatasetFile) -> EvenLog:
    """Read a user's log of oil temperature for a re-run, with the oil as `OT` beside its loads."""
    from hipot.tables.logs import read_even_log

    times, oil, loads, notes = read_even_log(file.path)
    return EvenLog(file.source(len(oil), *notes), {OIL: oil, **loads}, times)


def read_columns(file: DatasetFile, names: Sequence[str]) -> EvenLog:
    """Read the named columns of any table as a series, refusing blanks and uneven steps of time."""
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
    """Return the current interpolated to steps of one second, which end at the last reading."""
    return np.interp(np.arange(time_s[-1], time_s[0] - 1e-9, -1)[::-1], time_s, current)


SpanLength = int | float | str
"""A number of rows, a share of them, days as in `30 days`, or `rest`."""
_DAYS = re.compile(r"(\d{1,6}) days?")


class Spans(NamedTuple):
    """The row at which each span ends. Training starts at row 0, and the test after validation."""

    train: int
    validation: int
    test: int


def check_lengths(parts: Sequence[SpanLength]) -> None:
    """Raise a `ValueError` unless each part of a split is rows, a share, days or one `rest`."""
    for part in parts:
        if isinstance(part, str):
            valid = part == "rest" or _DAYS.fullmatch(part) is not None
        else:
            valid = part > 0 and (isinstance(part, int) or part < 1)
        if not valid or parts.count("rest") > 1:
            raise ValueError(f'"{part}" is not rows, a share, days ("30 days") or the one "rest"')


def chronological_spans(
    parts: Sequence[SpanLength], rows: int, steps_per_day: float | None
) -> Spans:
    """Split a series into training, validation if there are three parts, and the test.

    Rows after the last part go unused. A `ValueError` says why the series cannot be split so.

    >>> chronological_spans(["2 days", 0.1, "rest"], rows=100, steps_per_day=24)
    Spans(train=48, validation=58, test=100)
    """

    def length(part: SpanLength) -> float:
        """Return the number of rows in one part of the split, counting `rest` as 0."""
        if not isinstance(part, str):
            return part if isinstance(part, int) else part * rows
        if part == "rest":
            return 0
        if not steps_per_day:
            raise ValueError("it has no column of times to count days by")
        return int(part.split()[0]) * steps_per_day

    given = sum(map(length, parts))
    if given == 100 < rows and all(isinstance(part, int) for part in parts):
        shares = [length(part) / 100 for part in parts]
        raise ValueError(f"the split takes 100 of its {rows:,} rows; shares are {shares}")
    lengths = [rows - given if part == "rest" else length(part) for part in parts]
    if round(given) + ("rest" in parts) > rows:
        raise ValueError(f"it has {rows:,} rows, and the split takes {round(given):,}")
    return Spans(*(round(sum(lengths[:count])) for count in (1, len(lengths) - 1, 3)))
