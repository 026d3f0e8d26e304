"""Reads a file of forecasts, as Python, R, MATLAB or a spreadsheet would write it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError
from hipot.tables import CELSIUS, Column, ReadOptions, Table, read_table
from hipot.tables.body import DATE
from hipot.tables.cells import read_sheets
from hipot.tables.numbers import MISSING, is_value
from hipot.tables.reader import HEAD_ROWS
from oilpaper.arrays import FloatArray, IntArray

_FORECASTS = ("prediction", "predictions", "predicted", "forecasts", "pred", "preds", "y_pred")
_TARGETS = ("OT", "oil temperature", "y")
"""The series' own names: its forecast if the file has no other, else the actual value."""
_COLUMNS = (
    Column("time", ("date", "datetime", "timestamp", "ds"), "time", required=False, complete=True),
    Column("known_until", ("origin", "cutoff"), "time", required=False),
    Column("forecast", (*_FORECASTS, "yhat", "point forecast"), required=False, units=CELSIUS),
    Column("actual", ("observed", "y_true", "true", "truth", *_TARGETS), "number", False, CELSIUS),
)
_COUNTERS = {"row", "index", "step", "id", "unnamed: 0"}

Times = NDArray[np.datetime64]


@dataclass(frozen=True)
class ForecastFile:
    """Columns by name: `forecast`, and if present `actual`, `time` and `known_until`."""

    source: str
    rows: IntArray
    numbers: Mapping[str, FloatArray]
    times: Mapping[str, Times]
    notes: Sequence[str] = ()

    def error(self, index: int | np.integer, reason: str) -> InputError:
        return InputError(f"{self.source}, row {self.rows[index]}: {reason}")


def read_forecasts(path: Path, options: ReadOptions) -> ForecastFile:
    titles = _titles_if_headless(path, options)
    table = read_table(path, _COLUMNS, options, titles=titles)
    guessed = {} if "forecast" in table else {"forecast": _only_candidate(table)}
    if not (table.times or "time" in options.columns) and (dated := table.unread("time")):
        # An index written with no name, or with an unusual one, must not go unchecked.
        guessed["time"] = next(iter(dated))
    if guessed:
        table = read_table(path, _COLUMNS, replace(options, columns={**options.columns, **guessed}))
    notes = [f'The {name} was read from the column "{title}".' for name, title in guessed.items()]
    return ForecastFile(table.source, table.rows, table.numbers, table.times, table.notes + notes)


def _titles_if_headless(path: Path, options: ReadOptions) -> list[str] | None:
    cells = read_sheets(path, options, HEAD_ROWS)[0]
    first = int(np.strings.startswith(cells.grid[:, 0], "#").argmin())
    *before, last = np.trim_zeros(cells.grid[first], "b").tolist()
    # pandas calls a column with no name 0.
    if last != "0" and (is_value(last) or last.lower() in MISSING - {""}):
        if not before or (len(before) == 1 and DATE.fullmatch(before[0])):
            return ["time"] * len(before) + ["forecast"]
        if not first and all(map(is_value, before)):
            raise InputError(
                f"{cells.source} has several numbers in a row and no header. Add one, such as "
                '"time,forecast". For a decimal comma, give --separator ";".'
            )
    return None


def _only_candidate(table: Table) -> str:
    others = [title for title in table.other_numbers() if title.lower() not in _COUNTERS]
    if not others and table.headers.get("actual", "").lower() in map(str.lower, _TARGETS):
        return table.headers["actual"]
    if len(others) != 1:
        raise InputError(table.missing(["forecast"]))
    return others[0]
