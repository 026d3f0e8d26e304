"""Matches the rows of a file of forecasts to the samples of a test span, or says which do not."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hipot.errors import InputError
from hipot.predictions.forecast_file import ForecastFile
from hipot.predictions.splits import Split
from oilpaper.arrays import FloatArray, IntArray

_ROUNDING_CELSIUS = 0.0051
"""A value rounded to two decimals, or to single precision, is still that value."""
_ACTUAL_ROUNDING_CELSIUS = 0.051
_SHIFTS = (1, -1, 2, -2, 3, -3)


@dataclass(frozen=True)
class Aligned:
    """One forecast for each sample of the test span, in order."""

    split: Split
    values: FloatArray
    notes: list[str]


def steps(count: int) -> str:
    return f"{abs(count)} step{'s' * (abs(count) != 1)}"


def align(file: ForecastFile, splits: Sequence[Split]) -> Aligned:
    """On the one split that fits. If none does, the error is about the closest."""
    fitting, errors = [], []
    for split in sorted(splits, key=lambda split: _distance(file, split)):
        try:
            fitting.append(_align(file, split))
        except InputError as error:
            errors.append(error)
    if not fitting:
        raise errors[0]
    if len(fitting) > 1:
        names = " and ".join(aligned.split.name for aligned in fitting)
        raise InputError(f"{file.source} fits {names}. Choose with --dataset.")
    return fitting[0]


def _distance(file: ForecastFile, split: Split) -> tuple[float, float]:
    """By the step between times, then by the number of rows."""
    gaps = np.diff(np.unique(file.times.get("time", np.array([], "datetime64[ms]"))))
    by_step = abs(math.log(np.median(gaps / split.step))) if len(gaps) else 0
    sizes = split.test_rows, len(split.series)
    return by_step, min(abs(math.log(len(file.rows) / size)) for size in sizes)


def _align(file: ForecastFile, split: Split) -> Aligned:
    timed = "time" in file.times
    samples = _by_time(file, split) if timed else _by_order(file, split)
    order = np.argsort(samples)[-split.test_rows :]
    _check_actual(file, split, samples)
    _check_origins(file, split, samples, order)
    values = file.numbers["forecast"][order]
    if (bad := ~(np.abs(values) < 1e6)).any():
        first = order[bad.argmax()]
        what = "empty" if np.isnan(values[bad][0]) else f"{values[bad][0]:g}, which no oil reaches"
        raise file.error(first, f"the forecast for {split.time(samples[first])} is {what}.")
    _refuse_copy(file, split, values, order)
    notes = [] if timed else ["The file has no times, so its rows were taken in order."]
    if earlier := len(samples) - split.test_rows:
        notes.append(f"Rows before the test span were not scored: {earlier:,}.")
    return Aligned(split, values, notes)


def _by_order(file: ForecastFile, split: Split) -> IntArray:
    count, total = len(file.rows), len(split.series)
    if count in (split.test_rows, total):
        return np.arange(total - count, total)
    rule = (
        f"The file has no times, and {count:,} values from row {file.rows[0]} on, but {split}, "
        f"and the whole series has {total:,}. Give one value for each, or add a time column."
    )
    wanted = min(split.test_rows, total, key=lambda size: abs(size - count))
    if count > wanted:
        raise file.error(wanted, f"this is past the last sample. {rule}")
    if (blank := np.diff(file.rows) > 1).any():
        raise file.error(blank.argmax(), f"the next row is empty. {rule}")
    if wanted - count == split.task.settings.forecast.lookback[0]:
        rule += " The first test windows may reach back into the training span."
    raise file.error(-1, f"the forecasts end here, {wanted - count:,} short. {rule}")


def _by_time(file: ForecastFile, split: Split) -> IntArray:
    total = len(split.series)
    samples, between = np.divmod(file.times["time"] - split.times[0], split.step)
    if (off := between != np.timedelta64(0)).any():
        before = split.time(samples[off.argmax()])
        raise file.error(
            off.argmax(), f"its time lies between two samples, after that of {before}; {split}."
        )
    _, firsts, kind = np.unique(samples, return_index=True, return_inverse=True)
    if (repeated := firsts[kind] != np.arange(len(samples))).any():
        again = repeated.argmax()
        raise file.error(
            again,
            f"{split.time(samples[again])} is also in row {file.rows[firsts[kind[again]]]}. "
            "Give one forecast for each time, all at one horizon.",
        )
    shift = int(samples.max()) - total + 1
    if shift and len(samples) in (split.test_rows, total) and np.ptp(samples) == len(samples) - 1:
        raise file.error(
            samples.argmin(),
            f"the times begin at {split.time(samples.min())}, {steps(shift)} "
            f"{'late' if shift > 0 else 'early'}; {split}. A row's time is that of the value "
            "it forecasts.",
        )
    if (outside := (samples < 0) | (samples >= total)).any():
        time = split.time(samples[outside.argmax()])
        raise file.error(outside.argmax(), f"{time} is outside the series; {split}.")
    if (missing := np.setdiff1d(split.test_span, samples)).size:
        nearest = np.abs(samples - missing[0]).argmin()
        side = "after" if samples[nearest] < missing[0] else "before"
        raise file.error(
            nearest,
            f"the forecast for {split.time(missing[0])} is missing {side} this row "
            f"({missing.size:,} missing in all); {split}.",
        )
    return np.asarray(samples, dtype=np.int64)


def _moved(series: FloatArray, samples: IntArray, shift: int) -> FloatArray:
    """The series `shift` steps after each sample; NaN beyond its ends."""
    return np.pad(series, abs(shift), constant_values=np.nan)[samples + shift + abs(shift)]


def _check_actual(file: ForecastFile, split: Split, samples: IntArray) -> None:
    if (actual := file.numbers.get("actual")) is None:
        return

    def differs(shift: int) -> IntArray:
        gaps = np.abs(actual - _moved(split.series, samples, shift))
        return np.flatnonzero(gaps > _ACTUAL_ROUNDING_CELSIUS)

    if not (wrong := differs(0)).size:
        return
    source, sample = split.source, samples[wrong[0]]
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


def _check_origins(file: ForecastFile, split: Split, samples: IntArray, tested: IntArray) -> None:
    if (origins := file.times.get("known_until")) is None:
        return
    horizon = split.horizon
    ahead = (split.times[samples[tested]] - origins[tested]) / split.step
    if (wrong := np.abs(ahead - horizon) > 0).any():
        raise file.error(
            tested[wrong.argmax()],
            f"this forecast is {ahead[wrong][0]:g} steps ahead of what was known, but the horizon "
            f"is {horizon}. All rows need the same one, which --horizon sets.",
        )


def _refuse_copy(file: ForecastFile, split: Split, values: FloatArray, order: IntArray) -> None:
    """A copy of values that were already known is a fair forecast. One of later values is not."""
    series, horizon = split.series, split.horizon
    at = split.test_span

    def copies(shift: int) -> bool:
        return not (np.abs(values - _moved(series, at, shift)) > _ROUNDING_CELSIUS).any()

    if copies(-horizon):
        return
    for shift in filter(copies, sorted(range(1 - horizon, max(_SHIFTS) + 1), key=abs)):
        which = f" of {steps(shift)} {'later' if shift > 0 else 'earlier'}" if shift else ""
        raise file.error(
            order[0],
            f"from here on the forecasts equal the actual values{which}, which are not known "
            f"{steps(horizon)} ahead. Check the column, and that the rows are not shifted.",
        )
