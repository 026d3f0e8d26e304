"""Works out what a saved array forecasts: the data set, the columns, the windows and the units.

An array has no times or names. If its true values were saved too, they are sought in each series by
correlation, which finds their rows and columns whatever their scaling. Without them, the array's
shape must match the test span, and its units are those in which it fits clearly best.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hipot.errors import InputError
from hipot.experiments.series.held_out import ColumnScaling, HeldOutSeries, usual_scalings
from hipot.predictions.array_files import ArrayFile, ArrayLayout, SavedArray, layouts
from hipot.predictions.submission import SCALES, Doubt, Submission, steps, windows_against_test
from oilpaper.arrays import FloatArray, IntArray

_FEWEST_VALUES = 16
"""Fewer true values could match somewhere by chance, given the freedom of a scale."""
_SLACK = 0.02
"""How far a true value may be off, in standard deviations: half precision and rounding pass."""
_SAME_SCALING = 2e-3
"""How far two scalings may differ, in standard deviations: n - 1 and single precision pass."""
_SAMPLED_WINDOWS = 200


@dataclass(frozen=True)
class ArrayPlacement:
    """Which values of a series a saved array forecasts, and in which units."""

    layout: ArrayLayout
    starts: range
    """The row of each window's first value."""
    channels: IntArray
    columns: IntArray
    """The column of the series that each of the array's `channels` holds."""
    scaling: ColumnScaling

    def unscaled(self, saved: SavedArray, windows: slice) -> FloatArray:
        """Return these windows of the forecasts or of the truth in the series' own units."""
        values: FloatArray = saved[windows][..., self.channels] * self.scaling.spread
        values += self.scaling.centre
        return values

    def errors(self, saved: SavedArray, values: FloatArray, windows: slice) -> FloatArray:
        """Return how far these windows lie from the series' `values`, in the series' units."""
        starts = self.starts[windows]
        actual = sliding_window_view(values[:, self.columns], self.layout.steps, axis=0)
        errors = self.unscaled(saved, windows)
        errors -= actual[starts.start : starts.stop : starts.step].swapaxes(1, 2)
        return errors


def _strides(truth: SavedArray) -> Iterator[int]:
    """Yield the likely numbers of rows from one window of true values to the next.

    The first is the least shift at which neighbouring windows repeat each other's values, if there
    is one. The last is the window's length, for windows that lie end to end.
    """
    length, sample = truth.shape[1], np.arange(0, len(truth) - 1, 1 + len(truth) // 64)
    earlier, later = truth[sample, :, -1], truth[sample + 1, :, -1]
    for stride in range(1, length if len(sample) else 0):
        if np.allclose(earlier[:, stride:], later[:, :-stride], rtol=1e-4):
            yield stride
            break
    yield length


def _covered_stretch(truth: SavedArray, stride: int) -> FloatArray:
    """Join windows that start `stride` rows apart into one stretch of rows by channels."""
    heads = truth[:, :stride].reshape(-1, truth.shape[2])
    return np.concatenate([heads, truth[-1, stride:]], dtype=np.float64)


def _correlations(stretch: FloatArray, series: FloatArray) -> FloatArray:
    """Return Pearson's r of a stretch with the series, at each row where it could start."""
    count, size = len(stretch), 1 << len(series).bit_length()
    stretch, series = stretch - stretch.mean(), series - series.mean()
    spectrum = np.fft.rfft(series, size) * np.fft.rfft(stretch, size).conj()
    products = np.fft.irfft(spectrum, size)[: len(series) - count + 1]
    sums, squares = (np.concatenate([[0], np.cumsum(x)]) for x in (series, series**2))
    variation = squares[count:] - squares[:-count] - (sums[count:] - sums[:-count]) ** 2 / count
    floor = 1e-9 * squares[-1] + 1e-300  # A flat part of the series has rounding for a variation.
    scaled_products: FloatArray = products / np.sqrt(np.maximum(variation, floor))
    return scaled_products / (np.linalg.norm(stretch) or 1)


def _first_rows(stretch: FloatArray, values: FloatArray, expected: int) -> Iterator[int]:
    """Yield the rows of a series at which a stretch of true values correlates almost perfectly.

    The last channel is tried against every column, and the others against the last column. Of equal
    matches, the one nearest the row `expected` is taken.
    """
    pairs = [(-1, column) for column in range(values.shape[1])][::-1]
    pairs += [(channel, -1) for channel in range(stretch.shape[1] - 1)]
    for channel, column in pairs:
        correlations = _correlations(stretch[:, channel], values[:, column])
        if correlations.max() > 1 - _SLACK**2:
            # A series may repeat itself.
            best = np.flatnonzero(correlations >= correlations.max() - 1e-10)
            yield int(best[np.abs(best - expected).argmin()])


def _placement_at(
    layout: ArrayLayout, stretch: FloatArray, values: FloatArray, starts: range
) -> ArrayPlacement | None:
    """Match channels to the series' columns at these rows, or return None if the values differ.

    A channel matches a column if it gives it after a shift and a positive factor, in every window.
    """
    assert layout.truth is not None
    series_rows = values[starts[0] : starts[0] + len(stretch)]
    saved, real = stretch - stretch.mean(axis=0), series_rows - series_rows.mean(axis=0)
    norms = np.linalg.norm(saved, axis=0)
    projections = (saved / np.where(norms, norms, 1)).T @ real
    columns = np.flatnonzero(
        projections.max(axis=0) > (1 - _SLACK**2) * np.linalg.norm(real, axis=0)
    )
    channels = projections.argmax(axis=0)[columns]
    spread = projections[channels, columns] / norms[channels]
    centre = series_rows.mean(axis=0)[columns] - spread * stretch.mean(axis=0)[channels]
    if not len(columns):
        return None
    placement = ArrayPlacement(layout, starts, channels, columns, ColumnScaling(centre, spread))
    allowed = _SLACK * values[:, columns].std(axis=0)
    misses = (np.abs(placement.errors(layout.truth, values, part)) for part in layout.parts())
    return placement if all((miss <= allowed).all() for miss in misses) else None


def _locate(layout: ArrayLayout, values: FloatArray, expected: int) -> ArrayPlacement | None:
    """Find the rows, columns and scaling at which a series holds the saved true values, if any.

    If they occur more than once, the place nearest the row `expected` is taken.
    """
    assert layout.truth is not None
    for stride in _strides(layout.truth):
        if not _FEWEST_VALUES <= (layout.windows - 1) * stride + layout.steps <= len(values):
            continue
        stretch = _covered_stretch(layout.truth, stride)
        for first in _first_rows(stretch, values, expected):
            starts = range(first, first + layout.windows * stride, stride)
            if placement := _placement_at(layout, stretch, values, starts):
                return placement
    return None


class FittedScaler(NamedTuple):
    """One of the usual scalings, and the rows of the series on which it was fitted."""

    name: str
    rows: int | None
    """How many of the first rows it read, unless they are just the training span."""


def _scaler_of(
    placement: ArrayPlacement, values: FloatArray, training_rows: int
) -> FittedScaler | None:
    """Work out which usual scaler gave the saved values; None if none of them did."""
    forecast_columns = values[:, placement.columns]

    def gap(centre: FloatArray, spread: FloatArray) -> FloatArray:
        """Return the greatest distance from the file's scaling, along the last axis."""
        shifts = np.abs(centre - placement.scaling.centre) / forecast_columns.std(axis=0)
        gaps: FloatArray = (shifts + np.abs(spread / placement.scaling.spread - 1)).max(axis=-1)
        return gaps

    for name, scaling in usual_scalings(forecast_columns[:training_rows]).items():
        if gap(*scaling) <= _SAME_SCALING:
            return FittedScaler(name, None)
    counts = np.arange(1, len(forecast_columns) + 1)[:, None]
    means = np.cumsum(forecast_columns, axis=0) / counts
    deviations = np.sqrt(np.maximum(np.cumsum(forecast_columns**2, axis=0) / counts - means**2, 0))
    lowest = np.minimum.accumulate(forecast_columns)
    ranges = np.maximum.accumulate(forecast_columns) - lowest
    for name, gaps in (("standardised", gap(means, deviations)), ("min-max", gap(lowest, ranges))):
        if gaps.min() <= _SAME_SCALING:
            return FittedScaler(name, int(gaps.argmin()) + 1)
    return None


def _misfit(placement: ArrayPlacement, values: FloatArray, scaling: ColumnScaling) -> float:
    """Return the standardised MSE of a sample of the forecasts, if they had this scaling."""
    sample = slice(None, None, 1 + placement.layout.windows // _SAMPLED_WINDOWS)
    deviations = values[:, placement.columns].std(axis=0)
    errors = replace(placement, scaling=scaling).errors(placement.layout.forecasts, values, sample)
    return float(np.mean((errors / np.where(deviations, deviations, 1)) ** 2))


Coverage = Literal["scored-windows", "last-batch-dropped", "other-windows"]
"""Which windows a file holds: all that the spec scores, all but a last batch, or some others."""

_BATCHES = sorted({*(2**n for n in range(1, 11)), 10, 12, 20, 24, 48, 50, 96, 100, 200})
_CLEARLY = 3
"""How many times the MSE must grow, if forecasts are read in the wrong units."""
_EXACT = 2e-3
"""The share of the last value's RMSE below which forecasts are the true values, rounded."""


@dataclass(frozen=True, kw_only=True)
class ArraySubmission(Submission):
    """Windows of forecasts that NumPy saved, and what was worked out about them."""

    file: ArrayFile
    placement: ArrayPlacement
    coverage: Coverage
    scaler: FittedScaler | None
    same_steps: bool
    """The spec scores just these steps ahead."""
    confirmed: bool
    """The user named both the data set and the units."""

    def forecasts(self) -> Iterator[FloatArray]:
        """Yield the scored windows a few at a time, converted to the series' own units."""
        layout, skipped = self.placement.layout, self.placement.starts.index(self.starts[0])
        for windows in layout.parts(skipped, skipped + len(self.starts)):
            yield self.placement.unscaled(layout.forecasts, windows)

    def doubt(self, rmse: float, baseline_rmses: Sequence[float]) -> Doubt | None:
        """Warn of an RMSE over twice the last value's, and refuse a file that is plainly wrong.

        That is a copy of the true values, or a poor fit that was placed by its shape alone.
        """
        last_value_rmse = baseline_rmses[0]
        if rmse <= _EXACT * last_value_rmse:
            raise InputError(f"{self.source} holds the true values, and not forecasts of them.")
        if self.file.truth is None and rmse > 1.25 * last_value_rmse and not self.confirmed:
            raise InputError(
                f"{self.source} has no true values beside it, and fits the test span of "
                f"{self.series.name} much worse than the last value does. Give them with "
                "--truth FILE, or confirm what it holds with --dataset and --scale."
            )
        return "twice-the-last-value" if rmse > 2 * last_value_rmse else None


def read_array_forecasts(
    file: ArrayFile,
    candidates: Sequence[HeldOutSeries],
    *,
    horizon: int | None,
    scale: str | None,
    dataset_named: bool,
) -> ArraySubmission:
    """Place saved forecasts on one of the candidate series, and set up baselines to match.

    The file's true values say only what is where: errors are taken against the series itself.
    `horizon` and `scale` are the user's options, and `dataset_named` says that they chose the data.
    """
    series, placement = _place(file, candidates)
    length = placement.layout.steps
    if horizon and length not in (1, horizon):
        raise InputError(
            f"{file.source} has windows of {steps(length)}, but --horizon is {horizon}."
        )
    placement = _with_forecast_scaling(file, series, placement, scale)
    if length > 1:
        horizon = length
    elif not horizon:
        horizon = series.horizons[0] if series.scored_steps == "last" else 1

    starts, coverage = _windows_to_score(file, series, placement)
    if starts[0] + length - horizon < series.lookback:
        raise InputError(f"{series.name} begins too late for a horizon of {steps(horizon)}.")
    targets = [series.targets[column] for column in placement.columns]
    baselines = series.guard_baselines(targets, horizon, "all" if length > 1 else "last")
    same_steps = horizon in series.horizons and [*series.leads(horizon)] == [*baselines.leads]
    return ArraySubmission(
        source=file.source,
        baselines=baselines,
        starts=starts,
        tested_metrics=("mse" if "mse" in series.metrics else "rmse", "mae"),
        like_printed=same_steps and coverage != "other-windows" and targets == series.targets,
        file=file,
        placement=placement,
        coverage=coverage,
        scaler=_scaler_of(placement, series.values, series.spans.train),
        same_steps=same_steps,
        confirmed=bool(scale) and dataset_named,
    )


def batch_sizes(whole: int, kept: int, layout: ArrayLayout) -> list[int]:
    """List the batch sizes that leave `kept` of `whole` windows once a partial batch is dropped.

    Only the usual sizes are tried, or just the array's own if it was saved in batches.
    """
    sizes = [layout.batch] if layout.batch else _BATCHES
    return [size for size in sizes if kept < whole and kept == whole - whole % size]


def _placement_by_shape(series: HeldOutSeries, layout: ArrayLayout) -> ArrayPlacement | None:
    """Place forecasts that have no true values on the test span, if their shape is the span's.

    A dropped last batch is allowed for. The values are taken as unscaled.
    """
    windows, columns = series.test_windows(layout.steps), np.arange(len(series.targets))
    counted = len(windows) == layout.windows or batch_sizes(len(windows), layout.windows, layout)
    if not counted or layout.channels != len(columns):
        return None
    unscaled = ColumnScaling(np.zeros(len(columns)), np.ones(len(columns)))
    return ArrayPlacement(layout, windows[: layout.windows], columns, columns, unscaled)


def _merits(series: HeldOutSeries, placement: ArrayPlacement) -> tuple[float, ...]:
    """Rate how well a placement explains a file, as a tuple to sort by. Each part is 1 at best.

    In order: the share of channels used, all targets covered, a start at the test span, a horizon
    that the spec has, and steps that it scores.
    """
    layout = placement.layout
    return (
        len({*placement.channels}) / layout.channels,
        len(placement.columns) == len(series.targets),
        placement.starts[0] == series.spans.validation,
        layout.steps in (1, *series.horizons),
        layout.steps == 1 or series.scored_steps == "all",
    )


def _place(
    file: ArrayFile, candidates: Sequence[HeldOutSeries]
) -> tuple[HeldOutSeries, ArrayPlacement]:
    """Choose the series and the layout that account for most of the file."""
    placements, possible = [], layouts(file)
    for layout, series in product(possible, candidates):
        if file.truth is None:
            placement = _placement_by_shape(series, layout)
        else:
            placement = _locate(layout, series.values, series.spans.validation)
        if placement:
            placements.append((series, placement))
            if file.truth is not None and all(merit == 1 for merit in _merits(series, placement)):
                break
    if not placements:
        raise InputError(_why_unplaced(file, candidates, possible[0]))
    series, placement = max(placements, key=lambda pair: _merits(*pair))
    if (
        file.truth is None
        and len(names := dict.fromkeys(candidate.name for candidate, _ in placements)) > 1
    ):
        raise InputError(f"{file.source} fits {' and '.join(names)}. Choose with --dataset.")
    return series, placement


def _why_unplaced(file: ArrayFile, candidates: Sequence[HeldOutSeries], layout: ArrayLayout) -> str:
    """Return the error message for an array that matches none of the candidate series."""
    if file.truth is None:
        shapes = dict.fromkeys(
            f"({len(series.test_windows(layout.steps))}, {layout.steps}, {len(series.targets)}) "
            f"for {series.name}"
            for series in candidates
        )
        return (
            f"{file.source} has the shape {file.forecasts.shape}, but the test span gives "
            f"{' or '.join(shapes)}. With its true values, in --truth FILE, hipot finds the span."
        )
    if file.truth.size < _FEWEST_VALUES:
        return f"{file.truth_source} has too few values to be found in a series."
    evidence = {series.name: series.source.evidence for series in candidates}
    names = [
        f"{name} (simulated)" if kind == "simulated" else name for name, kind in evidence.items()
    ]
    return (
        f"{file.truth_source} does not hold windows of {' or '.join(names)}, in any scale. They "
        "may be of other or cleaned data (name it with --data NAME=PATH, or run `hipot fetch`), "
        "out of order, or each scaled by itself."
    )


def _with_forecast_scaling(
    file: ArrayFile, series: HeldOutSeries, placement: ArrayPlacement, scale: str | None
) -> ArrayPlacement:
    """Return the placement with the scaling that the forecasts are in, or raise if unclear.

    It is the `scale` that the user names, or else that of the true values, or else the usual one
    that fits clearly best.
    """
    values = series.values[:, placement.columns]
    scalings = usual_scalings(values[: series.spans.train])
    if scale:
        return replace(placement, scaling=scalings[scale])
    misfits = {
        name: _misfit(placement, series.values, scaling) for name, scaling in scalings.items()
    }
    best, *others = sorted(misfits, key=misfits.__getitem__)
    ask = f"which units they are in with --scale: {', '.join(scalings)}."
    if file.truth is not None:
        if _misfit(placement, series.values, placement.scaling) > _CLEARLY * misfits[best]:
            raise InputError(
                f"{file.source} is not in the units of its true values: it fits far better if "
                f"{SCALES[best]}. Say {ask}"
            )
        return placement
    rivals = [misfits[name] / _CLEARLY for name in others]
    # A scaler fitted on every row differs little, so it need only fit no better.
    on_every_row = usual_scalings(values).values()
    rivals += [1.1 * _misfit(placement, series.values, scaling) for scaling in on_every_row]
    if misfits[best] > min(rivals):
        raise InputError(
            f"{file.source} has no true values beside it, and its units cannot be told. "
            f"Give them with --truth FILE. Or say {ask}"
        )
    return replace(placement, scaling=scalings[best])


def _windows_to_score(
    file: ArrayFile, series: HeldOutSeries, placement: ArrayPlacement
) -> tuple[range, Coverage]:
    """Return the first row of each window to score: the spec's own if the file has them all."""
    layout, saved = placement.layout, placement.starts
    test, scored = series.test_windows(layout.steps), series.scored_windows(layout.steps)
    if scored and saved.step == 1 and scored[0] in saved and scored[-1] in saved:
        return scored, "scored-windows"
    if saved == test[: len(saved)] and batch_sizes(len(test), len(saved), layout):
        return saved, "last-batch-dropped"
    if saved[0] < series.spans.train:
        raise InputError(
            f"{file.source} begins in the training span. "
            f"Its {windows_against_test(series, saved, layout.steps)}."
        )
    return saved, "other-windows"
