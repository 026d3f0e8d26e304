"""Finds saved true values in a series: their rows, their columns and how they were scaled.

Works out what a saved array forecasts: the data set, the columns, the windows and the units.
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

FEWEST_VALUES = 16
"""Fewer could match somewhere by chance, given the freedom of a scale."""
_SLACK = 0.02
"""Of a column's deviation. It allows for half precision, and for values that were rounded."""
_SAME_SCALING = 2e-3
"""Of a column's deviation. It covers dividing by n - 1, and single precision."""
_SAMPLED_WINDOWS = 200


@dataclass(frozen=True)
class ArrayPlacement:
    """Which values of a series a saved array forecasts, and in which units."""

    layout: ArrayLayout
    starts: range
    """The row of each window's first value."""
    channels: IntArray
    columns: IntArray
    """Those that the `channels` hold."""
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
    """Those at which windows repeat each other's values; then windows that lie end to end."""
    steps, sample = truth.shape[1], np.arange(0, len(truth) - 1, 1 + len(truth) // 64)
    earlier, later = truth[sample, :, -1], truth[sample + 1, :, -1]
    for stride in range(1, steps if len(sample) else 0):
        if np.allclose(earlier[:, stride:], later[:, :-stride], rtol=1e-4):
            yield stride
            break
    yield steps


def _joined(truth: SavedArray, stride: int) -> FloatArray:
    """The stretch of the series that the windows cover, as rows by channels."""
    heads = truth[:, :stride].reshape(-1, truth.shape[2])
    return np.concatenate([heads, truth[-1, stride:]], dtype=np.float64)


def _correlations(stretch: FloatArray, series: FloatArray) -> FloatArray:
    """Of the stretch with the series, at each row where it could start."""
    count, size = len(stretch), 1 << len(series).bit_length()
    stretch, series = stretch - stretch.mean(), series - series.mean()
    spectrum = np.fft.rfft(series, size) * np.fft.rfft(stretch, size).conj()
    products = np.fft.irfft(spectrum, size)[: len(series) - count + 1]
    sums, squares = (np.concatenate([[0], np.cumsum(x)]) for x in (series, series**2))
    variation = squares[count:] - squares[:-count] - (sums[count:] - sums[:-count]) ** 2 / count
    floor = 1e-9 * squares[-1] + 1e-300  # A flat part of the series has rounding for a variation.
    found: FloatArray = products / np.sqrt(np.maximum(variation, floor))
    return found / (np.linalg.norm(stretch) or 1)


def _first_rows(stretch: FloatArray, values: FloatArray, expected: int) -> Iterator[int]:
    """Where it might start. The file's last channel, or else the last column, is in both."""
    pairs = [(-1, column) for column in range(values.shape[1])][::-1]
    pairs += [(channel, -1) for channel in range(stretch.shape[1] - 1)]
    for channel, column in pairs:
        found = _correlations(stretch[:, channel], values[:, column])
        if found.max() > 1 - _SLACK**2:
            # A series may repeat itself.
            best = np.flatnonzero(found >= found.max() - 1e-10)
            yield int(best[np.abs(best - expected).argmin()])


def _matched(
    layout: ArrayLayout, stretch: FloatArray, values: FloatArray, starts: range
) -> ArrayPlacement | None:
    """With each column that some channel gives, after a shift and a positive factor."""
    assert layout.truth is not None
    there = values[starts[0] : starts[0] + len(stretch)]
    saved, real = stretch - stretch.mean(axis=0), there - there.mean(axis=0)
    norms = np.linalg.norm(saved, axis=0)
    projections = (saved / np.where(norms, norms, 1)).T @ real
    columns = np.flatnonzero(
        projections.max(axis=0) > (1 - _SLACK**2) * np.linalg.norm(real, axis=0)
    )
    channels = projections.argmax(axis=0)[columns]
    spread = projections[channels, columns] / norms[channels]
    centre = there.mean(axis=0)[columns] - spread * stretch.mean(axis=0)[channels]
    if not len(columns):
        return None
    placing = ArrayPlacement(layout, starts, channels, columns, ColumnScaling(centre, spread))
    allowed = _SLACK * values[:, columns].std(axis=0)
    misses = (np.abs(placing.errors(layout.truth, values, part)) for part in layout.parts())
    return placing if all((miss <= allowed).all() for miss in misses) else None


def locate(layout: ArrayLayout, values: FloatArray, expected: int) -> ArrayPlacement | None:
    """Where all the true values lie among these columns. A tie goes to the row `expected`."""
    assert layout.truth is not None
    for stride in _strides(layout.truth):
        if not FEWEST_VALUES <= (layout.windows - 1) * stride + layout.steps <= len(values):
            continue
        stretch = _joined(layout.truth, stride)
        for first in _first_rows(stretch, values, expected):
            starts = range(first, first + layout.windows * stride, stride)
            if placing := _matched(layout, stretch, values, starts):
                return placing
    return None


class FittedScaler(NamedTuple):
    """One of the usual scalings, and the rows of the series on which it was fitted."""

    name: str
    rows: int | None
    """How many of the first rows it read, unless they are just the training span."""


def scaler_of(
    placing: ArrayPlacement, values: FloatArray, training_rows: int
) -> FittedScaler | None:
    """Work out which usual scaler gave the saved values; None if none of them did."""
    forecast_columns = values[:, placing.columns]

    def gap(centre: FloatArray, spread: FloatArray) -> FloatArray:
        """Return the greatest distance from the file's scaling, along the last axis."""
        shifts = np.abs(centre - placing.scaling.centre) / forecast_columns.std(axis=0)
        gaps: FloatArray = (shifts + np.abs(spread / placing.scaling.spread - 1)).max(axis=-1)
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


def misfit(placing: ArrayPlacement, values: FloatArray, scaling: ColumnScaling) -> float:
    """Return the standardised MSE of a sample of the forecasts, if they had this scaling."""
    sample = slice(None, None, 1 + placing.layout.windows // _SAMPLED_WINDOWS)
    deviations = values[:, placing.columns].std(axis=0)
    errors = replace(placing, scaling=scaling).errors(placing.layout.forecasts, values, sample)
    return float(np.mean((errors / np.where(deviations, deviations, 1)) ** 2))


Coverage = Literal["scored-windows", "last-batch-dropped", "other-windows"]
"""Which windows a file holds: all that the spec scores, all but a last batch, or some others."""

_BATCHES = sorted({*(2**n for n in range(1, 11)), 10, 12, 20, 24, 48, 50, 96, 100, 200})
_CLEARLY = 3
"""How many times the MSE must grow, if forecasts are read in the wrong units."""
_EXACT = 2e-3
"""Of the RMSE of the last value. Below it, forecasts are the true values but for rounding."""


@dataclass(frozen=True, kw_only=True)
class ArraySubmission(Submission):
    """Windows of forecasts that NumPy saved, and what was worked out about them."""

    file: ArrayFile
    placing: ArrayPlacement
    coverage: Coverage
    scaler: FittedScaler | None
    same_steps: bool
    """The spec scores just these steps ahead."""
    confirmed: bool
    """The user named both the data set and the units."""

    def forecasts(self) -> Iterator[FloatArray]:
        layout, skipped = self.placing.layout, self.placing.starts.index(self.starts[0])
        for windows in layout.parts(skipped, skipped + len(self.starts)):
            yield self.placing.unscaled(layout.forecasts, windows)

    def doubt(self, rmse: float, baseline_rmses: Sequence[float]) -> Doubt | None:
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
    """Place the file on a series. Its true values say only what is where, and are never scored."""
    series, placing = _place(file, candidates)
    length = placing.layout.steps
    if horizon and length not in (1, horizon):
        raise InputError(
            f"{file.source} has windows of {steps(length)}, but --horizon is {horizon}."
        )
    placing = _in_its_units(file, series, placing, scale)
    if length > 1:
        horizon = length
    elif not horizon:
        horizon = series.horizons[0] if series.scored_steps == "last" else 1

    starts, coverage = _windows_to_score(file, series, placing)
    if starts[0] + length - horizon < series.lookback:
        raise InputError(f"{series.name} begins too late for a horizon of {steps(horizon)}.")
    targets = [series.targets[column] for column in placing.columns]
    baselines = series.guard_baselines(targets, horizon, "all" if length > 1 else "last")
    same_steps = horizon in series.horizons and [*series.leads(horizon)] == [*baselines.leads]
    return ArraySubmission(
        source=file.source,
        baselines=baselines,
        starts=starts,
        tested_metrics=("mse" if "mse" in series.metrics else "rmse", "mae"),
        like_printed=same_steps and coverage != "other-windows" and targets == series.targets,
        file=file,
        placing=placing,
        coverage=coverage,
        scaler=scaler_of(placing, series.values, series.spans.train),
        same_steps=same_steps,
        confirmed=bool(scale) and dataset_named,
    )


def batch_sizes(whole: int, kept: int, layout: ArrayLayout) -> list[int]:
    """List the usual batch sizes that keep just so many windows when a part batch is dropped."""
    sizes = [layout.batch] if layout.batch else _BATCHES
    return [size for size in sizes if kept < whole and kept == whole - whole % size]


def _by_shape(series: HeldOutSeries, layout: ArrayLayout) -> ArrayPlacement | None:
    windows, columns = series.test_windows(layout.steps), np.arange(len(series.targets))
    counted = len(windows) == layout.windows or batch_sizes(len(windows), layout.windows, layout)
    if not counted or layout.channels != len(columns):
        return None
    unscaled = ColumnScaling(np.zeros(len(columns)), np.ones(len(columns)))
    return ArrayPlacement(layout, windows[: layout.windows], columns, columns, unscaled)


def _merits(series: HeldOutSeries, placing: ArrayPlacement) -> tuple[float, ...]:
    """Each is 1 at best, and the most telling comes first."""
    layout = placing.layout
    return (
        len({*placing.channels}) / layout.channels,
        len(placing.columns) == len(series.targets),
        placing.starts[0] == series.spans.validation,
        layout.steps in (1, *series.horizons),
        layout.steps == 1 or series.scored_steps == "all",
    )


def _place(
    file: ArrayFile, candidates: Sequence[HeldOutSeries]
) -> tuple[HeldOutSeries, ArrayPlacement]:
    """Choose the series and the layout that account for most of the file."""
    found, possible = [], layouts(file)
    for layout, series in product(possible, candidates):
        if file.truth is None:
            placing = _by_shape(series, layout)
        else:
            placing = locate(layout, series.values, series.spans.validation)
        if placing:
            found.append((series, placing))
            if file.truth is not None and all(x == 1 for x in _merits(series, placing)):
                break
    if not found:
        raise InputError(_why_unplaced(file, candidates, possible[0]))
    series, placing = max(found, key=lambda pair: _merits(*pair))
    if file.truth is None and len(names := dict.fromkeys(each.name for each, _ in found)) > 1:
        raise InputError(f"{file.source} fits {' and '.join(names)}. Choose with --dataset.")
    return series, placing


def _why_unplaced(file: ArrayFile, candidates: Sequence[HeldOutSeries], layout: ArrayLayout) -> str:
    if file.truth is None:
        shapes = dict.fromkeys(
            f"({len(x.test_windows(layout.steps))}, {layout.steps}, {len(x.targets)}) for {x.name}"
            for x in candidates
        )
        return (
            f"{file.source} has the shape {file.forecasts.shape}, but the test span gives "
            f"{' or '.join(shapes)}. With its true values, in --truth FILE, hipot finds the span."
        )
    if file.truth.size < FEWEST_VALUES:
        return f"{file.truth_source} has too few values to be found in a series."
    sources = {x.name: x.source for x in candidates}
    names = [n + " (simulated)" * (s.evidence == "simulated") for n, s in sources.items()]
    return (
        f"{file.truth_source} does not hold windows of {' or '.join(names)}, in any scale. They "
        "may be of other or cleaned data (name it with --data NAME=PATH, or run `hipot fetch`), "
        "out of order, or each scaled by itself."
    )


def _in_its_units(
    file: ArrayFile, series: HeldOutSeries, placing: ArrayPlacement, scale: str | None
) -> ArrayPlacement:
    """Settle the scaling of the forecasts, which need not be that of the true values."""
    values = series.values[:, placing.columns]
    scalings = usual_scalings(values[: series.spans.train])
    if scale:
        return replace(placing, scaling=scalings[scale])
    misfits = {name: misfit(placing, series.values, scaling) for name, scaling in scalings.items()}
    best, *others = sorted(misfits, key=misfits.__getitem__)
    ask = f"which units they are in with --scale: {', '.join(scalings)}."
    if file.truth is not None:
        if misfit(placing, series.values, placing.scaling) > _CLEARLY * misfits[best]:
            raise InputError(
                f"{file.source} is not in the units of its true values: it fits far better if "
                f"{SCALES[best]}. Say {ask}"
            )
        return placing
    rivals = [misfits[name] / _CLEARLY for name in others]
    # A scaler fitted on every row differs little, so it need only fit no better.
    on_every_row = usual_scalings(values).values()
    rivals += [1.1 * misfit(placing, series.values, scaling) for scaling in on_every_row]
    if misfits[best] > min(rivals):
        raise InputError(
            f"{file.source} has no true values beside it, and its units cannot be told. "
            f"Give them with --truth FILE. Or say {ask}"
        )
    return replace(placing, scaling=scalings[best])


def _windows_to_score(
    file: ArrayFile, series: HeldOutSeries, placing: ArrayPlacement
) -> tuple[range, Coverage]:
    """Return the first row of each window to score: the spec's own if the file has them all."""
    layout, held = placing.layout, placing.starts
    test, scored = series.test_windows(layout.steps), series.scored_windows(layout.steps)
    if scored and held.step == 1 and scored[0] in held and scored[-1] in held:
        return scored, "scored-windows"
    if held == test[: len(held)] and batch_sizes(len(test), len(held), layout):
        return held, "last-batch-dropped"
    if held[0] < series.spans.train:
        raise InputError(
            f"{file.source} begins in the training span. "
            f"Its {windows_against_test(series, held, layout.steps)}."
        )
    return held, "other-windows"
