"""Reads a table of forecasts, as Python, R, MATLAB or a spreadsheet would write it.

Its rows are matched to the samples of a test span, and an error names the first that does not fit.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hipot.data.logs import Times
from hipot.errors import InputError
from hipot.experiments.series.held_out import HeldOutBaselines, HeldOutSeries
from hipot.predictions.submission import Doubt, Submission, steps
from hipot.spelling import is_missing
from hipot.tables import CELSIUS, Column, ReadOptions, UserTable, read_table, write_csv
from hipot.tables.body import LOOKS_LIKE_DATE
from hipot.tables.cells import read_sheets
from hipot.tables.reader import HEAD_ROWS
from hipot.tables.values import is_value
from hipot.word_lists import word_lists
from oilpaper import metrics
from oilpaper.arrays import FloatArray, IntArray

_WORDS = word_lists("predictions")
_ACTUAL_HEADERS = (*_WORDS["actual-column"].words, *_WORDS["series-column"].words)
_COLUMNS = (
    Column("time", tuple(_WORDS["time-column"].words), "time", required=False, complete=True),
    Column("known_until", tuple(_WORDS["known-until-column"].words), "time", required=False),
    Column("forecast", tuple(_WORDS["forecast-column"].words), required=False, units=CELSIUS),
    Column("actual", _ACTUAL_HEADERS, required=False, units=CELSIUS),
)
_ROUNDING_CELSIUS = 0.0051
"""A value rounded to two decimals, or to single precision, is still that value."""
_ACTUAL_ROUNDING_CELSIUS = 0.051
_SHIFTS = (1, -1, 2, -2, 3, -3)


@dataclass(frozen=True)
class TimedSplit:
    """A series of one target, with its times, up to the end of its test span."""

    baselines: HeldOutBaselines
    name: str
    series: FloatArray
    times: Times
    horizon: int
    test: range
    """The samples of the test span."""

    @property
    def step(self) -> np.timedelta64:
        """Return the time from one sample of the series to the next."""
        step: np.timedelta64 = self.times[1] - self.times[0]
        return step

    def time(self, sample: int | np.integer) -> str:
        """Return the time of the sample with this index, as text for a message or a file."""
        return self.baselines.series.time(sample)

    def __str__(self) -> str:
        """Describe the test span by its length and its times, as a clause for an error message."""
        first, last = self.time(self.test[0]), self.time(self.test[-1])
        return f"the test span of {self.name} has {len(self.test):,} rows, from {first} to {last}"


def splits_of(
    spec: str, candidates: Sequence[HeldOutSeries], horizon: int | None
) -> list[TimedSplit]:
    """Return a test split for each data set that a table of forecasts could be for.

    Each comes from the first experiment that forecasts a single column of that data set. `spec` is
    the spec's id, for the error if there is none.
    """
    splits: dict[str, TimedSplit] = {}
    for series in candidates:
        if series.name in splits or len(series.targets) > 1:
            continue
        baselines = series.declared_baselines(horizon or series.horizons[0])
        if series.times is None:
            raise InputError(
                f'The series "{series.name}" has no times: save forecasts as .npy or .npz.'
            )
        _, start, stop = baselines.spans
        values, times = series.values[:stop, 0], series.times[:stop]
        splits[series.name] = TimedSplit(
            baselines, series.name, values, times, baselines.horizon, range(start, stop)
        )
    if not splits:
        raise InputError(f"{spec} forecasts several columns: save them as .npy or .npz.")
    return list(splits.values())


def write_rows_to_forecast(split: TimedSplit, path: Path) -> None:
    """Write a CSV template with a row for each time to forecast, and the forecast left empty.

    A simulated series exists nowhere else, so all its rows and values are written too.
    """
    simulated = split.baselines.series.source.evidence == "simulated"
    samples = range(len(split.series)) if simulated else split.test
    columns: dict[str, Sequence[object]] = {
        "time": [split.time(sample) for sample in samples],
        "known_until": [
            split.time(sample - split.horizon) if sample in split.test else None
            for sample in samples
        ],
        **({"actual": split.series.tolist()} if simulated else {}),
        "forecast": [None] * len(samples),
    }
    write_csv(path, list(columns), zip(*columns.values(), strict=True))


@dataclass(frozen=True)
class ForecastFile:
    """A table with the column `forecast`, and perhaps `actual`, `time` and `known_until`."""

    table: UserTable
    guessed_headers: Mapping[str, str]
    """The header that was taken for a column whose name is not among the known ones."""

    def error(self, index: int | np.integer, reason: str) -> InputError:
        """Return an `InputError` that names the file and the row of the forecast at `index`."""
        return InputError(f"{self.table.source}, row {self.table.rows[index]}: {reason}")


@dataclass(frozen=True, kw_only=True)
class TableSubmission(Submission):
    """One forecast for each sample of the test span."""

    file: ForecastFile
    split: TimedSplit
    values: FloatArray

    def forecasts(self) -> Iterator[FloatArray]:
        """Yield all the forecasts at once, as windows of one step and one target."""
        yield self.values[:, None, None]

    def doubt(self, rmse: float, baseline_rmses: Sequence[float]) -> Doubt | None:
        """Say if the forecasts are worse than a constant or seem a row late, or return None."""
        series, test, horizon = self.split.series, self.split.test, self.split.horizon
        if rmse > max(2 * max(baseline_rmses), float(series[test.start :].std())):
            return "worse-than-a-constant"
        from_last_known, from_one_earlier = (
            metrics.rmse(series[test.start - lag : test.stop - lag], self.values)
            for lag in (horizon, horizon + 1)
        )
        return "a-row-late" if from_one_earlier < 0.8 * min(rmse, from_last_known) else None


def read_table_forecasts(
    path: Path, options: ReadOptions, splits: Sequence[TimedSplit]
) -> TableSubmission:
    """Read a table of forecasts, and match its rows to the one test split that they fit.

    If they fit none, the `InputError` says what is wrong for the closest.
    """
    file = _read_file(path, options)
    fitting, errors = [], []
    for split in sorted(splits, key=lambda split: _distance(file, split)):
        try:
            fitting.append(_align(file, split))
        except InputError as error:
            errors.append(error)
    if not fitting:
        raise errors[0]
    if len(fitting) > 1:
        names = " and ".join(submission.series.name for submission in fitting)
        raise InputError(f"{file.table.source} fits {names}. Choose with --dataset.")
    return fitting[0]


def _read_file(path: Path, options: ReadOptions) -> ForecastFile:
    """Read a table of forecasts, guessing its forecast and time columns if it must."""
    titles = _titles_if_headless(path, options)
    table = read_table(path, _COLUMNS, options, titles=titles)
    guessed = {} if "forecast" in table else {"forecast": _guess_forecast_column(table)}
    if not (table.times or "time" in options.columns) and (dated := table.unread("time")):
        # An index written with no name, or with an unusual one, must not go unchecked.
        guessed["time"] = next(iter(dated))
    if guessed:
        table = read_table(path, _COLUMNS, replace(options, columns={**options.columns, **guessed}))
    return ForecastFile(table, guessed)


def _titles_if_headless(path: Path, options: ReadOptions) -> list[str] | None:
    """Return column names for a file that has no header row, or None if it has one.

    Such a file may hold only forecasts, or times and forecasts. Rows of several numbers are
    refused.
    """
    cells = read_sheets(path, options, HEAD_ROWS)[0]
    first = int(np.strings.startswith(cells.grid[:, 0], "#").argmin())
    *before, last = np.trim_zeros(cells.grid[first], "b").tolist()
    # pandas calls a column with no name 0.
    if last != "0" and (is_value(last) or (last and is_missing(last))):
        if not before or (len(before) == 1 and LOOKS_LIKE_DATE.fullmatch(before[0])):
            return ["time"] * len(before) + ["forecast"]
        if not first and all(map(is_value, before)):
            raise InputError(
                f"{cells.source} has several numbers in a row and no header. Add one, such as "
                '"time,forecast". For a decimal comma, give --separator ";".'
            )
    return None


def _guess_forecast_column(table: UserTable) -> str:
    """Return the header of the one column that can hold the forecasts, or raise `InputError`."""
    others = [title for title in table.other_numbers() if not _WORDS["counter-column"].find(title)]
    if not others and _WORDS["series-column"].find(table.headers.get("actual", "")):
        return table.headers["actual"]
    if len(others) != 1:
        raise table.missing(["forecast"])
    return others[0]


def _distance(file: ForecastFile, split: TimedSplit) -> tuple[float, float]:
    """Rate how badly a split suits a file, to sort by: in its time step, and then its length."""
    gaps = np.diff(np.unique(file.table.times.get("time", np.array([], "datetime64[ms]"))))
    by_step = abs(math.log(np.median(gaps / split.step))) if len(gaps) else 0
    sizes = len(split.test), len(split.series)
    return by_step, min(abs(math.log(len(file.table.rows) / size)) for size in sizes)


def _align(file: ForecastFile, split: TimedSplit) -> TableSubmission:
    """Match a file's rows to a test span's samples, raising at the first that does not fit."""
    samples = (
        _samples_by_time(file, split)
        if "time" in file.table.times
        else _samples_by_order(file, split)
    )
    order = np.argsort(samples)[-len(split.test) :]
    _check_actual(file, split, samples)
    _check_origins(file, split, samples, order)
    values = file.table.numbers["forecast"][order]
    if (invalid := ~(np.abs(values) < 1e6)).any():
        first = order[invalid.argmax()]
        fault = (
            "empty"
            if np.isnan(values[invalid][0])
            else f"{values[invalid][0]:g}, which no oil reaches"
        )
        raise file.error(first, f"the forecast for {split.time(samples[first])} is {fault}.")
    _refuse_copy(file, split, values, order)
    series = split.baselines.series
    return TableSubmission(
        source=file.table.source,
        baselines=split.baselines,
        starts=split.test,
        tested_metrics=("rmse", "mae"),
        like_printed=(series.scored_steps, series.scale) == ("last", "raw"),
        file=file,
        split=split,
        values=values,
    )


def _samples_by_order(file: ForecastFile, split: TimedSplit) -> IntArray:
    """Return the sample that each row forecasts, for a file with no times.

    The file must have a row for each sample of the test span, or of the whole series.
    """
    count, total = len(file.table.rows), len(split.series)
    if count in (len(split.test), total):
        return np.arange(total - count, total)
    advice = (
        f"The file has no times, and {count:,} values from row {file.table.rows[0]} on, but "
        f"{split}, and the whole series has {total:,}. Give one value for each, or add a time "
        "column."
    )
    wanted = min(len(split.test), total, key=lambda size: abs(size - count))
    if count > wanted:
        raise file.error(wanted, f"this is past the last sample. {advice}")
    if (blank := np.diff(file.table.rows) > 1).any():
        raise file.error(blank.argmax(), f"the next row is empty. {advice}")
    if wanted - count == split.baselines.series.lookback:
        advice += " The first test windows may reach back into the training span."
    raise file.error(-1, f"the forecasts end here, {wanted - count:,} short. {advice}")


def _samples_by_time(file: ForecastFile, split: TimedSplit) -> IntArray:
    """Return the sample that each row forecasts, going by the file's times.

    A time that is between samples, repeated, shifted, outside the series or missing is an error.
    """
    total = len(split.series)
    samples, between = np.divmod(file.table.times["time"] - split.times[0], split.step)
    if (off := between != np.timedelta64(0)).any():
        before = split.time(samples[off.argmax()])
        raise file.error(
            off.argmax(), f"its time lies between two samples, after that of {before}; {split}."
        )
    _, firsts, unique_index = np.unique(samples, return_index=True, return_inverse=True)
    if (repeated := firsts[unique_index] != np.arange(len(samples))).any():
        again = repeated.argmax()
        earlier_row = file.table.rows[firsts[unique_index[again]]]
        raise file.error(
            again,
            f"{split.time(samples[again])} is also in row {earlier_row}. "
            "Give one forecast for each time, all at one horizon.",
        )
    shift = int(samples.max()) - total + 1
    if shift and len(samples) in (len(split.test), total) and np.ptp(samples) == len(samples) - 1:
        raise file.error(
            samples.argmin(),
            f"the times begin at {split.time(samples.min())}, {steps(shift)} "
            f"{'late' if shift > 0 else 'early'}; {split}. A row's time is that of the value "
            "it forecasts.",
        )
    if (outside := (samples < 0) | (samples >= total)).any():
        time = split.time(samples[outside.argmax()])
        raise file.error(outside.argmax(), f"{time} is outside the series; {split}.")
    if (missing := np.setdiff1d(split.test, samples)).size:
        nearest = np.abs(samples - missing[0]).argmin()
        side = "after" if samples[nearest] < missing[0] else "before"
        raise file.error(
            nearest,
            f"the forecast for {split.time(missing[0])} is missing {side} this row "
            f"({missing.size:,} missing in all); {split}.",
        )
    return np.asarray(samples, dtype=np.int64)


def _shifted_values(series: FloatArray, samples: IntArray, shift: int) -> FloatArray:
    """Return the series' value `shift` steps after each sample, or NaN beyond its ends."""
    return np.pad(series, abs(shift), constant_values=np.nan)[samples + shift + abs(shift)]


def _check_actual(file: ForecastFile, split: TimedSplit, samples: IntArray) -> None:
    """Raise `InputError` if a file's column of actual values differs from the series.

    The message says if the rows are only shifted by a few steps.
    """
    if (actual := file.table.numbers.get("actual")) is None:
        return

    def differs(shift: int) -> IntArray:
        """Return the rows whose actual value is not the series' value `shift` steps later."""
        gaps = np.abs(actual - _shifted_values(split.series, samples, shift))
        return np.flatnonzero(gaps > _ACTUAL_ROUNDING_CELSIUS)

    if not (wrong := differs(0)).size:
        return
    source, sample = split.baselines.series.source, samples[wrong[0]]
    if shift := next((shift for shift in _SHIFTS if not differs(shift).size), 0):
        side = "later" if shift > 0 else "earlier"
        cause = f"The rows are shifted: each holds the value of {steps(shift)} {side}."
    elif source.evidence == "simulated":
        cause = "This is a simulated stand-in; `hipot fetch` gets the real data."
    else:
        cause = f"Rows that differ: {wrong.size:,}. Is it another data set, or are they scaled?"
    raise file.error(
        wrong[0],
        f"the actual value is {actual[wrong[0]]:g}, but {split.name} has "
        f"{split.series[sample]:g} at {split.time(sample)}. {cause}",
    )


def _check_origins(
    file: ForecastFile, split: TimedSplit, samples: IntArray, tested: IntArray
) -> None:
    """Raise `InputError` if a tested row's `known_until` is not one horizon before its time."""
    if (origins := file.table.times.get("known_until")) is None:
        return
    horizon = split.horizon
    ahead = (split.times[samples[tested]] - origins[tested]) / split.step
    if (wrong := np.abs(ahead - horizon) > 0).any():
        raise file.error(
            tested[wrong.argmax()],
            f"this forecast is {ahead[wrong][0]:g} steps ahead of what was known, but the horizon "
            f"is {horizon}. All rows need the same one, which --horizon sets.",
        )


def _refuse_copy(
    file: ForecastFile, split: TimedSplit, values: FloatArray, order: IntArray
) -> None:
    """Raise `InputError` if the forecasts copy actual values that could not yet be known.

    A copy of the last known value is a fair forecast, and passes.
    """
    series, horizon = split.series, split.horizon
    samples = np.asarray(split.test)

    def copies(shift: int) -> bool:
        """Say whether every forecast equals the series' value `shift` steps after its time."""
        return not (
            np.abs(values - _shifted_values(series, samples, shift)) > _ROUNDING_CELSIUS
        ).any()

    if copies(-horizon):
        return
    for shift in filter(copies, sorted(range(1 - horizon, max(_SHIFTS) + 1), key=abs)):
        offset = f" of {steps(shift)} {'later' if shift > 0 else 'earlier'}" if shift else ""
        raise file.error(
            order[0],
            f"from here on the forecasts equal the actual values{offset}, which are not known "
            f"{steps(horizon)} ahead. Check the column, and that the rows are not shifted.",
        )
