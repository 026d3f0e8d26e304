"""The Electricity Transformer Temperature logs, and what stands in for them.

They are by Zhou et al. (Informer, AAAI 2021), under CC BY-ND 4.0.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError, suggestion
from hipot.files import data_folder
from hipot.records import DataSource
from oilpaper.arrays import FloatArray
from oilpaper.thermal import SimulatedLog, simulate_log

ORIGIN = (
    "https://raw.githubusercontent.com/zhouhaoyi/ETDataset/"
    "1d16c8f4f943005d613b5bc962e9eeb06058cf07/ETT-small/"
)
_QUARTER_HOURS = 69_680
_LOADS = ("HUFL", "HULL", "MUFL", "MULL", "LUFL", "LULL")
_SECONDS_PER_DAY = 86_400
_START = np.datetime64("2016-07-01T00:00:00")


@dataclass(frozen=True)
class EttFile:
    """One published file."""

    title: str
    station: int
    steps_per_day: int
    sha256: str

    @property
    def path(self) -> Path:
        """Where `hipot fetch` puts it."""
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


@dataclass(frozen=True)
class OilSeries:
    """An evenly spaced log of oil temperature, with no value missing."""

    times: NDArray[np.datetime64]
    oil_celsius: FloatArray
    loads: FloatArray
    """Rows by load columns. A user's file may have none."""
    steps_per_day: int
    source: DataSource


def ett_file(name: str) -> EttFile:
    """The published file of this name."""
    if name not in FILES:
        raise InputError(f'There is no data set "{name}".{suggestion(name, FILES)}')
    return FILES[name]


def checksum(path: Path) -> str:
    """The SHA-256 of a file."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def published_path(name: str, data: Mapping[str, Path]) -> Path | None:
    """The user's file, else the fetched one, if it is byte for byte the published file."""
    file = ett_file(name)
    path = data.get(name, file.path)
    return path if path.is_file() and checksum(path) == file.sha256 else None


def load_series(name: str, data: Mapping[str, Path]) -> OilSeries:
    """The user's file, else the fetched one, else a simulated stand-in. `.source` says which."""
    file = ett_file(name)
    if path := published_path(name, data):
        return _read_published(name, path)
    if name in data:
        return _read_other(name, data[name])
    if file.path.exists():
        raise InputError(
            f"{file.path} is damaged: its checksum is not that of the published file. "
            f"`hipot fetch {name}` replaces it. To use it as it is, pass --data {name}=PATH."
        )
    return _stand_in(name)


@cache
def published_columns(path: Path) -> dict[str, NDArray[Any]]:
    """A file that `published_path` gave, by its headers."""
    # The checksum vouches for the layout, so the general reader and pandas are not needed.
    layout = [("date", "datetime64[s]"), *((name, float) for name in (*_LOADS, "OT"))]
    rows = np.loadtxt(path, dtype=layout, delimiter=",", skiprows=1)
    return {name: rows[name].copy() for name, _ in layout}


def _read_published(name: str, path: Path) -> OilSeries:
    file, columns = FILES[name], published_columns(path)
    source = DataSource(
        name=name,
        description=f"{file.title}, as published by Zhou et al. (2021)",
        evidence="paper-data",
        sha256=file.sha256,
        rows=len(columns["OT"]),
    )
    loads = np.column_stack([columns[load] for load in _LOADS])
    return OilSeries(columns["date"], columns["OT"], loads, file.steps_per_day, source)


def _read_other(name: str, path: Path) -> OilSeries:
    from hipot.tables import CELSIUS, Column, read_table

    oil_names = ("OT", "oil temperature", "top oil temperature", "top oil", "temperature")
    columns = [
        Column("time", ("date", "datetime", "timestamp"), kind="time", complete=True),
        Column("oil", oil_names, units=CELSIUS, complete=True),
    ]
    table = read_table(path, columns)
    times = table.times["time"]
    steps = np.diff(times, prepend=times[0]) / np.timedelta64(1, "s")
    if len(times) < 2:
        raise InputError(f"{table.source} has one row, which is too few to forecast from.")
    later = np.arange(len(times)) > 0
    table.refuse("time", later & (steps <= 0), "is not later than the row before.")
    step = np.sort(steps[1:])[len(steps) // 2 - 1]
    table.refuse(
        "time",
        later & (steps != step),
        f"breaks the even step of {step:g} s, which a re-run needs. `hipot forecast` takes gaps.",
    )
    if _SECONDS_PER_DAY % step:
        raise InputError(f"{table.source} has a step of {step:g} s, which does not divide a day.")
    others = table.other_numbers()
    loads = [values for values in others.values() if not np.isnan(values).any()]
    description = f"{path.name}, in place of {FILES[name].title}"
    if left_out := len(others) - len(loads):
        description += f", less {left_out} of its load columns, which have empty cells"
    source = DataSource(
        name=name,
        description=description,
        evidence="other-data",
        sha256=checksum(path),
        rows=len(times),
    )
    by_row = np.column_stack(loads) if loads else np.empty((len(times), 0))
    return OilSeries(times, table.numbers["oil"], by_row, int(_SECONDS_PER_DAY // step), source)


def _stand_in(name: str) -> OilSeries:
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
    return OilSeries(times, oil, loads, file.steps_per_day, source)


@cache
def _simulated_station(station: int) -> SimulatedLog:
    """A data set stays the same whatever the run's seed."""
    return simulate_log(_QUARTER_HOURS, step_minutes=15, seed=station)
