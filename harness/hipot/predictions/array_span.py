"""Works out what a saved array forecasts: the data set, the columns, the windows and the units."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from hipot.errors import InputError
from hipot.experiments.guards import some
from hipot.predictions.alignment import steps
from hipot.predictions.array_file import ArrayFile
from hipot.predictions.layouts import Layout, layouts
from hipot.predictions.locating import FEWEST_VALUES, Placing, locate
from hipot.predictions.scalings import SCALES, misfits, rescaled, usual_scales
from hipot.predictions.splits import Series

_BATCHES = sorted({*(2**n for n in range(1, 11)), 10, 12, 20, 24, 48, 50, 96, 100, 200})
_CLEARLY = 3
"""How many times the MSE must grow, if forecasts are read in the wrong units."""


def dropping(whole: int, kept: int, layout: Layout) -> list[int]:
    """The usual batch sizes that keep just so many windows, when a part batch is dropped."""
    sizes = [layout.batch] if layout.batch else _BATCHES
    return [size for size in sizes if kept < whole and kept == whole - whole % size]


def _by_shape(series: Series, layout: Layout) -> Placing | None:
    windows, columns = series.test_windows(layout.steps), np.arange(len(series.targets))
    counted = len(windows) == layout.windows or dropping(len(windows), layout.windows, layout)
    if not counted or layout.channels != len(columns):
        return None
    ones = np.ones(len(columns))
    return Placing(layout, windows[: layout.windows], columns, columns, 0 * ones, ones)


def _merits(series: Series, placing: Placing) -> tuple[float, ...]:
    """Each is 1 at best, and the most telling comes first."""
    layout, settings = placing.layout, series.task.settings
    return (
        len({*placing.channels}) / layout.channels,
        len(placing.columns) == len(series.targets),
        placing.starts[0] == series.spans.validation,
        layout.steps in (1, *settings.forecast.horizon),
        layout.steps == 1 or settings.metrics.steps == "all",
    )


def place(
    file: ArrayFile, candidates: Sequence[Series], horizon: int | None
) -> tuple[Series, Placing]:
    """On the series and in the layout that account for most of the file."""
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
        raise InputError(_unplaced(file, candidates, possible[0]))
    series, placing = max(found, key=lambda pair: _merits(*pair))
    if file.truth is None and len(names := dict.fromkeys(each.name for each, _ in found)) > 1:
        raise InputError(f"{file.source} fits {' and '.join(names)}. Choose with --dataset.")
    if horizon and placing.layout.steps not in (1, horizon):
        held = steps(placing.layout.steps)
        raise InputError(f"{file.source} has windows of {held}, but --horizon is {horizon}.")
    return series, placing


def _unplaced(file: ArrayFile, candidates: Sequence[Series], layout: Layout) -> str:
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


def in_its_units(file: ArrayFile, series: Series, placing: Placing, scale: str | None) -> Placing:
    """With the scale of the forecasts, which need not be that of the true values."""
    values = series.values[:, placing.columns]
    scales = usual_scales(values[: series.spans.train])
    if scale:
        return rescaled(placing, scales[scale])
    misfit = misfits(placing, series.values, scales)
    best, *others = sorted(misfit, key=misfit.__getitem__)
    ask = f"Say which units they are in with --scale: {', '.join(SCALES)}."
    if file.truth is not None:
        own = replace(scales[best], centre=placing.centre, spread=placing.spread)
        if misfits(placing, series.values, {"own": own})["own"] > _CLEARLY * misfit[best]:
            raise InputError(
                f"{file.source} is not in the units of its true values: it fits far better if "
                f"{SCALES[best]}. {ask}"
            )
        return placing
    rivals = [misfit[name] / _CLEARLY for name in others]
    # A scaler fitted on every row differs little, so it need only fit no better.
    rivals += [1.1 * x for x in misfits(placing, series.values, usual_scales(values)).values()]
    if misfit[best] > min(rivals):
        raise InputError(
            f"{file.source} has no true values beside it, and its units cannot be told. "
            f"Give them with --truth FILE. {ask.replace('Say', 'Or say')}"
        )
    return rescaled(placing, scales[best])


def channel_notes(layout: Layout) -> Iterator[str]:
    shape = f"{layout.windows:,} windows, {steps(layout.steps)}, {layout.channels} channel"
    yield f"The array was read as {layout.axes}: {shape}{'s' * (layout.channels > 1)}."
    yield from filter(None, [layout.remark])


def unmatched_channels(series: Series, placing: Placing) -> Iterator[str]:
    if unused := sorted({*range(placing.layout.channels)} - {*placing.channels}):
        listed = some([str(channel) for channel in unused])
        yield f"Channels whose true values match no target are not scored: {listed} (from 0)."
    if absent := [name for n, name in enumerate(series.targets) if n not in placing.columns]:
        yield f"It has no forecasts of {', '.join(absent)}, so no printed row is comparable."
