"""The usual scalings of a series, and which of them a saved array is in."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hipot.experiments.series.plan import SCALERS
from hipot.experiments.series.steps import Scale
from hipot.predictions.locating import Placing
from oilpaper.arrays import FloatArray

SCALES = {
    "raw": "in the data's own units",
    "standardised": "standardised on the training span",
    "min-max": "min-max scaled on the training span",
}
_SAME = 2e-3
"""Of a deviation. It covers dividing by n - 1, and single precision."""
_SAMPLED_WINDOWS = 200


def usual_scales(training: FloatArray) -> dict[str, Scale]:
    ones = np.ones(training.shape[1])
    found = {"raw": Scale(0 * ones, ones)}
    found |= {name: scaler.measure(training, Scale()) for name, scaler in SCALERS.items()}
    return {name: Scale(np.ravel(x.centre), np.ravel(x.spread)) for name, x in found.items()}


def rescaled(placing: Placing, scale: Scale) -> Placing:
    return replace(placing, centre=np.asarray(scale.centre), spread=np.asarray(scale.spread))


def scaling_of(placing: Placing, values: FloatArray, train: int) -> tuple[str, int]:
    """In words, and how many of the first rows the scaler is known to have read."""
    own = values[:, placing.columns]

    def agree(centre: FloatArray | float, spread: FloatArray | float) -> FloatArray:
        """The greatest gap from the file's scale, along the last axis."""
        gaps = np.abs(centre - placing.centre) / own.std(axis=0)
        found: FloatArray = (gaps + np.abs(spread / placing.spread - 1)).max(axis=-1)
        return found

    for name, scale in usual_scales(own[:train]).items():
        if agree(scale.centre, scale.spread) <= _SAME:
            return SCALES[name], 0
    counts = np.arange(1, len(own) + 1)[:, None]
    means = np.cumsum(own, axis=0) / counts
    deviations = np.sqrt(np.maximum(np.cumsum(own**2, axis=0) / counts - means**2, 0))
    lowest, highest = np.minimum.accumulate(own), np.maximum.accumulate(own)
    for words, gaps in (
        ("standardised", agree(means, deviations)),
        ("min-max scaled", agree(lowest, highest - lowest)),
    ):
        if gaps.min() <= _SAME:
            rows = int(gaps.argmin()) + 1
            which = "all" if rows == len(own) else "the first"
            return f"{words} on {which} {rows:,} rows", rows
    return "shifted and scaled in a way of their own", 0


def misfits(placing: Placing, values: FloatArray, scales: Mapping[str, Scale]) -> dict[str, float]:
    """The standardised MSE of a sample of the forecasts, if they were in each of these scales."""
    sample = slice(None, None, 1 + placing.layout.windows // _SAMPLED_WINDOWS)
    deviations = values[:, placing.columns].std(axis=0)
    errors = {
        name: rescaled(placing, scale).errors(placing.layout.forecasts, values, sample)
        for name, scale in scales.items()
    }
    unit = np.where(deviations, deviations, 1)
    return {name: float(np.mean((each / unit) ** 2)) for name, each in errors.items()}
