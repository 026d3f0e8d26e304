"""Our own causal forecaster of oil temperature, for one step or many, with intervals.

It predicts the change over the horizon from recent changes, the daily cycle and past loads, which
are its `Features`. Ridge regressions on few inputs and on many are refitted weekly and blended by
their recent errors. They shrink towards a repeat of the daily cycle, so a short log starts from a
sound forecast. It keeps learning as a backtest proceeds, from outcomes already known, just as it
would in service. There is nothing to tune.

An origin is the sample at which a forecast is made. `with_intervals` puts intervals around the
forecasts of this or any other method, calibrated on the method's own past errors.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oilpaper import arrays
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.filters import (
    Days,
    daily_departure,
    forward_filled,
    lagged,
    ratio,
    refit_spans,
    running_mean,
    steps_since_reading,
    steps_stuck,
)

_Inputs = NDArray[np.float32]
_WAVES = 128


def _stacked(columns: Iterator[FloatArray]) -> _Inputs:
    """Stack columns in single precision, one at a time, so that a million samples fit in memory."""
    return np.stack([np.nan_to_num(column).astype(np.float32) for column in columns], axis=1)


class Features:
    """What the forecaster knows at each sample: recent changes, the daily cycle and the loads.

    All are differences, so the unit and the offset of the series and of the loads do not matter,
    and all time scales are in hours or days, so neither does the sampling step.
    """

    def __init__(self, values: FloatArray, loads: FloatArray, days: Days) -> None:
        """Compute the running summaries of the series and the loads that every horizon shares."""
        self.values, self.days = values, days
        self.hour = max(days.steps / 24, 1.0)
        self.level = forward_filled(values)
        self.step = self.change(1)
        self.usual_step = lagged(days.usual(self.step, 16, ahead=1), 1)
        self.volatility = np.sqrt(
            self.mean(self.step**2, hours=24) + 0.1 * self.mean(self.step**2, hours=720)
        )
        # Above 0 when the daily cycle has lately been stronger than usual, as on a clear day.
        power = self.usual_step**2
        floor = 0.3 * self.mean(power, hours=72)
        self.strength = [
            ratio(self.mean(self.step * self.usual_step, hours), self.mean(power, hours) + floor)
            - 1
            for hours in (2, 6, 24)
        ]
        departure = daily_departure(values, days.steps)
        self.cycles = [days.profile(departure, memory) for memory in (1.5, 5, 20)]
        adjusted = values - (self.cycles[1].ahead(0) + self.cycles[2].ahead(0)) / 2
        # How far it is back to the recent level, with the daily cycle taken out.
        self.pull = {h: self.mean(adjusted, h) - adjusted for h in (1, 4, 24, 120)}
        self.spread = days.profile(self.mean(np.abs(self.pull[24]), hours=2), 20)
        self.angle = 2 * np.pi * days.slot[: values.size] / days.steps
        self.shared = _stacked(self._columns(loads))

    def mean(self, values: FloatArray, hours: float) -> FloatArray:
        """Return a running mean whose weights fall by a factor of e over so many hours."""
        return running_mean(values, hours * self.hour)

    def change(self, steps: int) -> FloatArray:
        """Return the change of the series over the last `steps`, missing if either end is."""
        return self.values - lagged(self.values, steps, fill=np.nan)

    def _columns(self, loads: FloatArray) -> Iterator[FloatArray]:
        """Yield the inputs that describe recent changes, surprises, volatility and loads."""
        yield from (lagged(self.step, steps) for steps in range(6))
        departures = {h: self.level - self.mean(self.values, h) for h in (1, 3, 8, 24, 72, 240)}
        yield from departures.values()
        surprise = self.step - self.usual_step
        yield from (surprise, lagged(surprise, 1))
        yield from (self.mean(surprise, hours) for hours in (1, 3, 8))
        # Small steps tend to continue and large ones do not; oil warms and cools at unlike rates.
        softened = self.volatility * np.tanh(ratio(self.step, self.volatility))
        yield from (lagged(softened, steps) for steps in range(3))
        yield from (np.abs(self.step), np.abs(lagged(self.step, 1)), np.abs(departures[3]))
        yield self.volatility
        for wave in (np.sin(self.angle), np.cos(self.angle)):
            yield from (wave * surprise, wave * departures[3], wave * departures[24])
        for load in loads.T:
            yield from self._load_columns(load)

    def _load_columns(self, load: FloatArray) -> Iterator[FloatArray]:
        """Yield the inputs that describe how one load has changed, and how unusual it is."""
        smooth, size = self.mean(load, hours=1), np.abs(load)
        usual = lagged(self.days.usual(smooth, 7, ahead=1), 1)
        unusual = np.where(self.days.day[: load.size] > 0, smooth - usual, np.nan)
        for column in (
            load - lagged(load, 1, fill=np.nan),
            size - self.mean(size, hours=3),  # Power heats the oil whichever way it flows.
            size - self.mean(size, hours=24),
            unusual,
        ):
            # Rounding in a steady load is no change. A geometric mean bounds wild readings
            # without being moved by them.
            change = np.where(np.abs(column) > 1e-9 * size, column, np.nan)
            bound = 10 * np.exp(self.mean(np.log(np.abs(change)), hours=720))
            yield (bounded := np.clip(change, -bound, bound))
        # An unusual load also makes the day's cycle stronger or weaker.
        yield bounded * self.days.usual(self.step, 16, ahead=1)

    def core(self, horizon: int) -> tuple[_Inputs, FloatArray]:
        """Return the few inputs that a short log can weigh, and their weights before any data.

        By those weights, the daily cycle repeats, and a departure from the recent level fades.
        """
        cycles = [cycle.ahead(horizon) - cycle.ahead(0) for cycle in self.cycles]
        faded = -np.expm1(-horizon / (24 * self.hour))
        # A departure shrinks towards a time of day at which departures are small, as at night.
        growth = ratio(self.spread.ahead(horizon), self.spread.ahead(0))
        growth = np.log(np.where(growth > 0, growth, 1)).clip(-1, 1)
        stronger = [cycles[2] * strength.clip(-2, 2) for strength in self.strength]
        weighted = [
            *zip(cycles, (0.15, 0.4, 0.4), strict=True),
            *zip(self.pull.values(), (-0.1, 0, 0.1 * faded, 0.35 * faded), strict=True),
            *zip(stronger, (0.05, 0.1, 0.1), strict=True),
            (self.pull[4] * growth, 0),
            (self.pull[24] * growth, -0.3),
        ]
        return _stacked(column for column, _ in weighted), np.array([w for _, w in weighted])

    def seasonal(self, horizon: int) -> _Inputs:
        """Return how the series has lately changed over the same part of the day and week."""
        change, hour = self.change(horizon), round(self.hour)
        usual = {days: self.days.profile(change, days) for days in (1, 4, 16, 50)}
        weeks = Days(7 * self.days.steps, change.size + horizon)

        def columns() -> Iterator[FloatArray]:
            """Yield the usual change at this time of day, an hour either side, and time of week."""
            yield from (profile.ahead(horizon) for profile in usual.values())
            for days in (4, 16):
                yield lagged(usual[days].ahead(horizon), hour)
                yield usual[days].ahead(horizon + hour)
            yield weeks.usual(change - usual[16].ahead(0), 4, horizon)

        return _stacked(columns())

    def nonlinear(self, expected: FloatArray) -> Callable[[slice | IntArray], FloatArray]:
        """Return a function that gives random Fourier features of the recent state at some samples.

        They let a linear regression bend (Rahimi and Recht, 2007). They are made for a block of
        samples at a time, since all at once would fill the memory.
        """
        unit = np.sqrt(self.mean(self.step**2, hours=720))
        moves = (self.step, lagged(self.step, 1), expected, self.pull[4] / 1.5, self.pull[24] / 3)
        state = _stacked(
            column.clip(-4, 4)
            for column in (
                *(ratio(move, unit) for move in (*moves, self.volatility - unit)),
                self.strength[1],
                1.5 * np.sin(self.angle),
                1.5 * np.cos(self.angle),
            )
        )
        random, shape = np.random.default_rng(0), (state.shape[1], _WAVES)
        rates = (0.7 * random.normal(size=shape) * (random.random(shape) < 0.35)).astype(np.float32)
        phases = random.uniform(0, 2 * np.pi, _WAVES).astype(np.float32)
        return lambda rows: np.cos(state[rows] @ rates + phases) * unit[rows, None]


class _HorizonExamples:
    """The training examples for one horizon: each origin's inputs, and the change that followed."""

    def __init__(self, features: Features, horizon: int) -> None:
        """Build the inputs for this horizon, and each origin's expected and actual change."""
        self.features, self.horizon = features, horizon
        core, weights = features.core(horizon)
        self.expected: FloatArray = core @ weights
        """The change to expect with nothing learnt."""
        self.target = np.concatenate([features.change(horizon), np.full(horizon, np.nan)])[horizon:]
        self._tables = [core, features.shared, features.seasonal(horizon)]
        self._waves = features.nonlinear(self.expected) if horizon <= features.hour else None
        self.widths = [core.shape[1], sum(table.shape[1] for table in self._tables)]
        """How many of the inputs, from the first, each regression takes: few, many, and all."""
        if self._waves:
            self.widths.append(self.widths[-1] + _WAVES)

    def inputs(self, origins: slice | IntArray) -> FloatArray:
        """Return the inputs of the regressions at these origins, as [origins, inputs]."""
        waves = [self._waves(origins)] if self._waves else []
        return np.hstack([*(table[origins] for table in self._tables), *waves], dtype=np.float64)

    def settled(self, first: int, now: int) -> IntArray:
        """Return the origins from `first` on whose outcome is known at sample `now`."""
        return first + np.flatnonzero(
            ~np.isnan(self.target[first : max(now - self.horizon + 1, 0)])
        )


# For few, many and all inputs, in samples' worth of evidence that a weight is as expected.
_PENALTIES = ((5.0, 50.0), (5.0, 100.0), (10.0, 60.0, 400.0))
_MEMORY_HOURS = 180 * 24


def _ridge_predictions(examples: _HorizonExamples, first: int) -> list[FloatArray]:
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
    for block in refit_spans(horizon, size, features.days.steps):
        origins = examples.settled(learnt, block.start)
        learnt = max(block.start - horizon + 1, learnt)
        inputs = examples.inputs(origins) * weight[origins, None]
        fade = np.exp(-origins.size / (_MEMORY_HOURS * features.hour))
        gram = fade * gram + inputs.T @ inputs
        moment = fade * moment + (surprise[origins] * weight[origins]) @ inputs
        count = fade * count + origins.size
        if count and block.stop > first:
            weights = [_ridge_weights(gram, moment, count, *model) for model in models]
            predicted[block] = examples.inputs(block) @ np.vstack(weights).T
    return list(predicted.T + examples.expected)


def _ridge_weights(
    gram: FloatArray, moment: FloatArray, count: float, width: int, penalties: FloatArray
) -> FloatArray:
    """Return a row of ridge weights for each penalty, using only the first `width` inputs.

    `gram` and `moment` are the normal equations of `count` samples. The other weights are 0.
    """
    scale = ratio(np.ones(width), np.sqrt(np.diag(gram)[:width]))
    # A fit to barely more samples than weights is wild, whatever the series.
    shrinkage = penalties / count + (width / count) ** 3
    systems = np.tile(gram[:width, :width] * np.outer(scale, scale), (penalties.size, 1, 1))
    systems[:, np.arange(width), np.arange(width)] += shrinkage[:, None]
    weights = np.zeros((penalties.size, moment.size))
    weights[:, :width] = scale * np.linalg.solve(systems, moment[:width] * scale)
    return weights


def _blend(examples: _HorizonExamples, rivals: list[FloatArray]) -> FloatArray:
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


_FEWEST_ERRORS = 10
_ADAPTATION = 0.15


def _interval_margins(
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
    for block in refit_spans(first, errors.size, steps_per_day):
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


_HELD_HOURS = 3
_WARM_UP_HOURS = 150 * 24
"""The blend and the intervals go by errors from about this far back."""


class Forecast(NamedTuple):
    """Forecasts with the ends of their intervals, which are NaN until ten errors are known."""

    value: FloatArray
    low: FloatArray
    high: FloatArray


def _with_gaps(values: ArrayLike, name: str) -> FloatArray:
    """Convert values to float64, allowing NaN for a gap and refusing infinities."""
    array = arrays.floats(values)
    arrays.finite(np.where(np.isnan(array), 0, array), name=name)
    return array


def _steps_per_day(times: ArrayLike, size: int) -> float:
    """Work out the sampling rate from times, which must rise in equal steps."""
    instants = np.asarray(times, dtype="datetime64[us]")
    if instants.shape != (size,):
        raise ValueError(f"times has shape {instants.shape}, but series has {size} values")
    steps = np.diff(instants) / np.timedelta64(1, "D")
    if (uneven := np.flatnonzero((steps != steps[0]) | (steps <= 0))).size:
        raise ValueError(
            f"times[{uneven[0] + 1}] is {instants[uneven[0] + 1]}, but times must rise in equal "
            "steps: put NaN in the series where a sample is missing"
        )
    return float(round(1 / steps[0], 9))


class Forecaster:
    """A series made ready for forecasts at any horizon up to its own length.

    Args:
        series: Evenly spaced values in any unit. NaN marks a gap; the first must not be one.
        times: When each value was taken, from which the sampling step is read.
        steps_per_day: The sampling rate, if `times` is not given. It need not be whole.
        loads: Samples by channels, in any units, NaN where missing. Only past loads are used.
    """

    def __init__(
        self,
        series: ArrayLike,
        *,
        times: ArrayLike | None = None,
        steps_per_day: float = 24,
        loads: ArrayLike | None = None,
    ) -> None:
        """Check the series and the loads, mask stuck values, and compute the features."""
        values = _with_gaps(series, "series")
        if values.ndim != 1 or values.size < 2 or np.isnan(values[0]):
            raise ValueError("series must be one-dimensional, and begin with two or more values")
        channels = np.empty((values.size, 0)) if loads is None else _with_gaps(loads, "loads")
        if channels.ndim not in {1, 2} or len(channels) != values.size:
            raise ValueError(
                f"loads has shape {channels.shape}, but series has {values.size} values"
            )
        if times is not None:
            steps_per_day = _steps_per_day(times, values.size)
        if not 0 < steps_per_day <= 1e7:
            raise ValueError(f"steps_per_day is {steps_per_day}, but must be above 0 and up to 1e7")
        self.values, self.steps_per_day = values, steps_per_day
        # Room for the longest horizon, and for the features that look at the hour after it.
        days = Days(self.steps_per_day, 2 * values.size + int(self.steps_per_day / 24) + 2)
        # A value held over a gap, or by a stuck sensor, teaches nothing about the oil.
        self._standing = steps_stuck(values)
        self._standing[self._standing <= _HELD_HOURS * max(steps_per_day / 24, 1)] = 0
        moving = np.where(self._standing > 0, np.nan, values)
        self._features = Features(moving, np.column_stack([channels]), days)

    def walk(self, first: int, horizon: int) -> FloatArray:
        """Forecast `horizon` steps ahead from every sample, with full accuracy from `first` on."""
        if not 1 <= horizon <= self.values.size:
            raise ValueError(f"horizon is {horizon}, but must be from 1 to {self.values.size}")
        examples = _HorizonExamples(self._features, horizon)
        warm_up = round(_WARM_UP_HOURS * self._features.hour)
        change = _blend(examples, _ridge_predictions(examples, first - warm_up))
        change[self._standing >= horizon] = 0  # What has stood still for so long may go on so.
        # Inputs far from any in the fit, as from a failed meter, must not give a wild forecast.
        largest = np.maximum.accumulate(np.nan_to_num(np.abs(self._features.change(horizon))))
        return self._features.level + np.clip(change, -1.5 * largest, 1.5 * largest)


def with_intervals(
    values: FloatArray,
    ahead: FloatArray,
    first: int,
    *,
    horizon: int,
    steps_per_day: float,
    level: float = 0.9,
) -> Forecast:
    """Put intervals around any method's forecasts `ahead[first:]`, from its own past errors.

    Args:
        values: The series, with NaN in gaps.
        ahead: The forecast made at each sample, of the value `horizon` steps later.
        first: The first origin to return.
        level: The share of outcomes that the intervals aim to hold.
    """
    outcomes = np.concatenate([values, np.full(horizon, np.nan)])[horizon:]
    errors = np.where(np.isnan(values), np.nan, outcomes - ahead)
    below, above = _interval_margins(
        errors, first, horizon=horizon, steps_per_day=steps_per_day, level=level
    )
    # A forecast made inside a gap really reaches from the last reading; widen as for a random walk.
    stale = np.sqrt(1 + steps_since_reading(values)[first:] / horizon)
    return Forecast(ahead[first:], ahead[first:] + stale * below, ahead[first:] + stale * above)


def backtest(
    series: ArrayLike,
    start: int,
    *,
    horizon: int = 1,
    times: ArrayLike | None = None,
    steps_per_day: float = 24,
    loads: ArrayLike | None = None,
    level: float = 0.9,
) -> Forecast:
    """Forecast `series[start:]` with intervals, each value from what was known `horizon` earlier.

    Args:
        series: Evenly spaced values in any unit, which the result keeps. NaN marks a gap.
        start: The index of the first value to forecast.
        horizon: How many steps earlier each forecast is made.
        times: When each value was taken, from which the sampling step is read.
        steps_per_day: The sampling rate, if `times` is not given.
        loads: Samples by channels, in any units. Only past loads are used.
        level: The share of outcomes that the intervals aim to hold.

    >>> oil = 50 + 5 * np.sin(np.arange(500) * np.pi / 12)
    >>> bool(np.abs(backtest(oil, 400, horizon=6).value - oil[400:]).max() < 0.1)
    True
    """
    model = Forecaster(series, times=times, steps_per_day=steps_per_day, loads=loads)
    if not horizon <= start <= model.values.size:
        raise ValueError(f"start is {start}, but must be from {horizon} to {model.values.size}")
    first = start - horizon
    result = with_intervals(
        model.values,
        model.walk(first, horizon),
        first,
        horizon=horizon,
        steps_per_day=model.steps_per_day,
        level=level,
    )
    return Forecast(*(part[:-horizon] for part in result))
