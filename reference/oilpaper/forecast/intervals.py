"""Prediction intervals for any forecast, calibrated on its own past errors."""

import numpy as np

from oilpaper.arrays import FloatArray
from oilpaper.forecast.filters import Days, blocks, lagged, ratio, running_mean

_FEWEST_ERRORS = 10
_ADAPTATION = 0.15


def margins(
    errors: FloatArray, first: int, *, horizon: int, steps_per_day: float, level: float
) -> tuple[FloatArray, FloatArray]:
    """Return what to add to the forecasts made from sample `first` on, for their low and high ends.

    `errors[t]` is the outcome minus the forecast made at `t`, or NaN, and is not read until `t +
    horizon`. Errors are divided by their recent size at that time of day, and the ends are
    quantiles of the last two months' quotients. As in adaptive conformal inference, the quantiles
    move out after too many misses and in after too few. Ends are NaN until ten errors are known.
    """
    if not 0 < level < 1:
        raise ValueError(f"level is {level}, but must be between 0 and 1")
    days = Days(steps_per_day, errors.size + horizon)
    day = max(days.steps, 24)
    size = lagged(np.abs(errors), horizon, fill=np.nan)
    scale = (
        0.3 * running_mean(size, max(day / 2, 3 * horizon))
        + 0.3 * running_mean(size, max(7 * day, 10 * horizon))
        + 0.4 * days.usual(size, 14, ahead=horizon)
    )
    scores = np.where(scale > 0, ratio(errors, scale), np.where(errors == 0, 0.0, np.nan))
    known = np.flatnonzero(~np.isnan(scores))
    window = int(max(60 * day, 30 * horizon))
    ends = np.full((2, errors.size), np.nan)
    tail, judged = (1 - level) / 2, 0
    for block in blocks(first, errors.size, steps_per_day):
        settled = int(np.searchsorted(known, block.start - horizon, side="right"))
        fresh, judged = known[judged:settled], settled
        fresh = fresh[~np.isnan(ends[0, fresh])]
        misses = np.sum((scores[fresh] < ends[0, fresh]) | (scores[fresh] > ends[1, fresh]))
        tail += (
            _ADAPTATION * ((1 - level) * fresh.size - misses) / max(fresh.size, 7 * horizon, 168)
        )
        tail = float(np.clip(tail, 0, min(1 - level, 0.5)))
        past = scores[known[max(settled - window, 0) : settled]]
        if past.size >= _FEWEST_ERRORS:
            # Few errors seldom include the worst, and those of overlapping forecasts are alike.
            share = max(tail - 0.5 * horizon / past.size, 0)
            low, high = np.quantile(past[:: past.size // 5000 + 1], [share, 1 - share])
            ends[:, block] = [[min(low, 0)], [max(high, 0)]]
    return (ends[0] * scale)[first:], (ends[1] * scale)[first:]
