"""Learners that walk forward: each prediction is fitted on outcomes known when it was made.

All return the predicted change for every origin.
"""

import numpy as np

from oilpaper.arrays import FloatArray
from oilpaper.forecast.features import Examples
from oilpaper.forecast.filters import blocks, lagged, ratio, running_mean

# For few, many and all inputs, in samples' worth of evidence that a weight is as expected.
_PENALTIES = ((5.0, 50.0), (5.0, 100.0), (10.0, 60.0, 400.0))
_MEMORY_HOURS = 180 * 24


def ridge(examples: Examples, first: int) -> list[FloatArray]:
    """Predict each origin's change by ridge regressions, from narrow to wide and light to heavy.

    Each prediction is fitted on outcomes that were known when it was made, the older counting less.
    The regressions shrink towards the expected change. That is also what they give before the
    origin `first`, and until there is something to fit.
    """
    features, horizon, size = examples.features, examples.horizon, examples.target.size
    surprise = examples.target - examples.expected
    # Calm days count for more than stormy ones, within bounds.
    typical = features.mean(features.volatility, hours=720)
    weight = np.sqrt(ratio(typical, np.maximum(features.volatility, 0.3 * typical)))
    # Forecasts that overlap share their errors, so each is less evidence.
    models = [
        (width, np.array(penalties) * horizon**0.75)
        for width, penalties in zip(examples.widths, _PENALTIES, strict=False)
    ]
    gram, moment = np.zeros((examples.widths[-1],) * 2), np.zeros(examples.widths[-1])
    predicted = np.zeros((size, sum(penalties.size for _, penalties in models)))
    count, learnt = 0.0, round(features.days.steps)  # The first day has no cycle to go by.
    for block in blocks(horizon, size, features.days.steps):
        origins = examples.settled(learnt, block.start)
        learnt = max(block.start - horizon + 1, learnt)
        inputs = examples.inputs(origins) * weight[origins, None]
        fade = np.exp(-origins.size / (_MEMORY_HOURS * features.hour))
        gram = fade * gram + inputs.T @ inputs
        moment = fade * moment + (surprise[origins] * weight[origins]) @ inputs
        count = fade * count + origins.size
        if count and block.stop > first:
            weights = [_solve(gram, moment, count, *model) for model in models]
            predicted[block] = examples.inputs(block) @ np.vstack(weights).T
    return list(predicted.T + examples.expected)


def _solve(
    gram: FloatArray, moment: FloatArray, count: float, width: int, penalties: FloatArray
) -> FloatArray:
    """Solve a ridge regression on the first `width` inputs for each penalty; other
    weights are 0.
    """
    scale = ratio(np.ones(width), np.sqrt(np.diag(gram)[:width]))
    # A fit to barely more samples than weights is wild, whatever the series.
    shrinkage = penalties / count + (width / count) ** 3
    systems = np.tile(gram[:width, :width] * np.outer(scale, scale), (penalties.size, 1, 1))
    systems[:, np.arange(width), np.arange(width)] += shrinkage[:, None]
    weights = np.zeros((penalties.size, moment.size))
    weights[:, :width] = scale * np.linalg.solve(systems, moment[:width] * scale)
    return weights


def blend(examples: Examples, rivals: list[FloatArray]) -> FloatArray:
    """Average rival predictions, weighing each by its recent errors.

    Close rivals share equally, and one with 10% more error counts a seventh as much.
    """
    horizon = examples.horizon
    memory = max(60 * 24 * examples.features.hour, 30 * horizon)
    # All rivals start out bad, which would make them look alike for the rest of a short series.
    maturity = np.minimum(np.arange(examples.target.size) / memory, 1) ** 6
    errors = [maturity * (examples.target - rival) ** 2 for rival in rivals]
    losses = np.array([lagged(running_mean(error, memory), horizon) for error in errors])
    best = losses.min(axis=0)
    shares = np.where(losses > best, best / np.maximum(losses, 1e-300), 1.0) ** 10
    return np.asarray((shares * rivals).sum(axis=0) / shares.sum(axis=0))
