"""The Electricity Transformer Temperature logs, and what stands in for them.

They are by Zhou et al. (Informer, AAAI 2021), under CC BY-ND 4.0.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hipot.data.files import DatasetFile, checksum
from hipot.data.logs import OIL, EvenLog, chronological_spans, read_oil_log
from hipot.errors import InputError, suggestion
from hipot.files import data_folder
from hipot.records import DataSource
from oilpaper.arrays import FloatArray
from oilpaper.forecast.naive import errors_of_repeats
from oilpaper.thermal import SimulatedLog, simulate_log

ORIGIN = (
    "https://raw.githubusercontent.com/zhouhaoyi/ETDataset/"
    "1d16c8f4f943005d613b5bc962e9eeb06058cf07/ETT-small/"
)
BENCHMARK_SPLIT = ("360 days", "120 days", "120 days")
"""Training, validation and the test in the long-horizon benchmark of Zhou et al."""
_QUARTER_HOURS = 69_680
_LOADS = ("HUFL", "HULL", "MUFL", "MULL", "LUFL", "LULL")
_START = np.datetime64("2016-07-01T00:00:00")


@dataclass(frozen=True)
class EttFile:
    """One of the four published ETT files: a station's log, hourly or quarter-hourly."""

    title: str
    station: int
    steps_per_day: int
    sha256: str

    @property
    def path(self) -> Path:
        """The place in the data folder where `hipot fetch` puts this file."""
        return data_folder() / "ett" / f"{self.title}.csv"


FILES = {
    file.title.lower(): file
    for file in (
        EttFile("ETTh1", 1, 24, "f18de3ad269cef59bb07b5438d79bb3042d3be49bdeecf01c1cd6d29695ee066"),
        EttFile("ETTm1", 1, 96, "6ce1759b1a18e3328421d5d75fadcb316c449fcd7cec32820c8dafda71986c9e"),
        EttFile("ETTh2", 2, 24, "a3dc2c597b9218c7ce1cd55eb77b283fd459a1d09d753063f944967dd6b9218b"),
        EttFile("ETTm2", 2, 96, "db973ca252c6410a30d0469b13d696cf919648d0f3fd588c60f03fdbdbadd1fd"),
    )
}


def ett_file(name: str) -> EttFile:
    """Return the published ETT file with a name such as `etth1`, or raise an `InputError`."""
    if name not in FILES:
        raise InputError(f'There is no data set "{name}".{suggestion(name, FILES)}')
    return FILES[name]


def published_path(name: str, data: Mapping[str, Path]) -> Path | None:
    """Return the path of an ETT log if it is byte for byte the published file, and else None.

    The file is the one that the user gave for this name in `data`, or else the fetched one.
    """
    file = ett_file(name)
    path = data.get(name, file.path)
    return path if path.is_file() and checksum(path) == file.sha256 else None


def load_log(name: str, data: Mapping[str, Path]) -> EvenLog | None:
    """Read an ETT log from the user's file in `data`, or else the fetched one. None if neither is.

    Only the published file counts as the paper's data. A damaged download is an `InputError`.
    """
    file = ett_file(name)
    if path := published_path(name, data):
        columns = dict(published_columns(path))
        description = f"{file.title}, as published by Zhou et al. (2021)"
        published = DatasetFile(name, path, file.sha256, "paper-data", description)
        times = columns.pop("date")
        return EvenLog(published.source(len(times)), columns, times)
    if path := data.get(name):
        description = f"{path.name}, in place of {file.title}"
        return read_oil_log(DatasetFile(name, path, checksum(path), "other-data", description))
    if file.path.exists():
        raise InputError(
            f"{file.path} is damaged: its checksum is not that of the published file. "
            f"`hipot fetch {name}` replaces it. To use it as it is, pass --data {name}=PATH."
        )
    return None


@cache
def published_columns(path: Path) -> dict[str, NDArray[Any]]:
    """Read a published ETT file, whose checksum has been verified, into its columns by header."""
    # The checksum vouches for the layout, so the general reader and pandas are not needed.
    layout = [("date", "datetime64[s]"), *((name, float) for name in (*_LOADS, OIL))]
    rows = np.loadtxt(path, dtype=layout, delimiter=",", skiprows=1)
    return {name: rows[name].copy() for name, _ in layout}


@dataclass(frozen=True)
class NaiveErrors:
    """One error of each of the two naive forecasts, in standardised units."""

    repeat_last_value: float
    same_time_yesterday: float


def naive_errors(
    name: str, *, univariate: bool, horizons: Sequence[int]
) -> dict[tuple[str, int], NaiveErrors]:
    """Score the naive forecasts of a published log as the long-horizon benchmark scores models.

    The keys are `("mse", horizon)` and `("mae", horizon)`, and there are none if the file has not
    been fetched. `univariate` scores the oil temperature alone. A series experiment gives the same
    errors, but holds every forecast and so takes far longer.
    """
    if (path := published_path(name, {})) is None:
        return {}
    return _naive_errors(path, FILES[name].steps_per_day, univariate, tuple(horizons))


@cache
def _naive_errors(
    path: Path, steps_per_day: int, univariate: bool, horizons: tuple[int, ...]
) -> dict[tuple[str, int], NaiveErrors]:
    """Compute the MSE and MAE of both naive forecasts over an ETT file's test span, by horizon."""
    values, test_start = _standardised(path, steps_per_day)
    values = values[:, -1:] if univariate else values
    steps = np.arange(max(horizons))
    last, yesterday = (
        errors_of_repeats(values, test_start, lags=lags, horizons=horizons)
        for lags in (steps + 1, steps_per_day * (steps // steps_per_day + 1))
    )
    return {
        (metric, horizon): NaiveErrors(float(last[metric][index]), float(yesterday[metric][index]))
        for metric in last
        for index, horizon in enumerate(horizons)
    }


@cache
def _standardised(path: Path, steps_per_day: int) -> tuple[FloatArray, int]:
    """Return an ETT file's columns as z-scores of the training span, and the test's first row.

    The oil temperature is the last column, and the rows stop at the end of the test span.
    """
    values = np.column_stack([published_columns(path)[name] for name in (*_LOADS, OIL)])
    spans = chronological_spans(BENCHMARK_SPLIT, len(values), steps_per_day)
    training = values[: spans.train]
    return (values[: spans.test] - training.mean(axis=0)) / training.std(axis=0), spans.validation


def stand_in(name: str) -> EvenLog:
    """Return a simulated log with the columns and length of the named ETT log."""
    file = FILES[name]
    log = _simulated_station(file.station)
    # As in the real files, the hourly log is every fourth row of the quarter-hourly one.
    kept = np.arange(0, _QUARTER_HOURS, 96 // file.steps_per_day)
    # Rounding keeps the checksum the same where the last bit of `exp` is not.
    oil, loads = log.oil_celsius[kept].round(2), log.loads[kept].round(4)
    source = DataSource(
        name=name,
        description=f"Simulated stand-in for {file.title} (IEC 60076-7 thermal model)",
        evidence="simulated",
        sha256=hashlib.sha256(oil.tobytes() + loads.tobytes()).hexdigest(),
        rows=len(kept),
    )
    times = _START + kept * np.timedelta64(15, "m")
    return EvenLog(source, {**dict(zip(_LOADS, loads.T, strict=True)), OIL: oil}, times)


@cache
def _simulated_station(station: int) -> SimulatedLog:
    """Simulate one station's quarter-hourly log, seeded by its number so that it never varies."""
    return simulate_log(_QUARTER_HOURS, step_minutes=15, seed=station)
