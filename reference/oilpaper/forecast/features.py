"""What the forecaster knows at each sample: recent changes, the daily cycle and the loads."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from oilpaper.arrays import FloatArray, IntArray
from oilpaper.forecast.filters import Days, daily_departure, held, lagged, ratio, running_mean

Table = NDArray[np.float32]
_WAVES = 128


def _table(columns: Iterator[FloatArray]) -> Table:
    """Stack columns in single precision, one at a time, so that a million samples fit in memory."""
    return np.stack([np.nan_to_num(column).astype(np.float32) for column in columns], axis=1)


class Features:
    """The part of the inputs that every horizon shares.

    All are differences, so the unit and the offset of the series and of the loads do not matter,
    and all time scales are in hours or days, so neither does the sampling step.
    """

    def __init__(self, values: FloatArray, loads: FloatArray, days: Days) -> None:
        self.values, self.days = values, days
        self.hour = max(days.steps / 24, 1.0)
        self.level = held(values)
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
        self.shared = _table(self._columns(loads))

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

    def core(self, horizon: int) -> tuple[Table, FloatArray]:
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
        return _table(column for column, _ in weighted), np.array([w for _, w in weighted])

    def seasonal(self, horizon: int) -> Table:
        """Return how the series has lately changed over the same part of the day and week."""
        change, hour = self.change(horizon), round(self.hour)
        usual = {days: self.days.profile(change, days) for days in (1, 4, 16, 50)}
        weeks = Days(7 * self.days.steps, change.size + horizon)

        def columns() -> Iterator[FloatArray]:
            yield from (profile.ahead(horizon) for profile in usual.values())
            for days in (4, 16):
                yield lagged(usual[days].ahead(horizon), hour)
                yield usual[days].ahead(horizon + hour)
            yield weeks.usual(change - usual[16].ahead(0), 4, horizon)

        return _table(columns())

    def nonlinear(self, expected: FloatArray) -> Callable[[slice | IntArray], FloatArray]:
        """Random Fourier features (Rahimi and Recht, 2007), which let a regression bend.

        They are made for a block of samples at a time, since all at once would fill the memory.
        """
        unit = np.sqrt(self.mean(self.step**2, hours=720))
        moves = (self.step, lagged(self.step, 1), expected, self.pull[4] / 1.5, self.pull[24] / 3)
        state = _table(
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


class Examples:
    """The training examples for one horizon: each origin's inputs, and the change that followed."""

    def __init__(self, features: Features, horizon: int) -> None:
        self.features, self.horizon = features, horizon
        core, weights = features.core(horizon)
        self.expected: FloatArray = core @ weights
        """The change to expect with nothing learnt."""
        self.target = np.concatenate([features.change(horizon), np.full(horizon, np.nan)])[horizon:]
        self._tables = [core, features.shared, features.seasonal(horizon)]
        self._waves = features.nonlinear(self.expected) if horizon <= features.hour else None
        self.widths = [core.shape[1], sum(table.shape[1] for table in self._tables)]
        """How many of the inputs, from the first, each regression takes: few, many, and all."""
        self.widths += [self.widths[-1] + _WAVES] if self._waves else []

    def inputs(self, origins: slice | IntArray) -> FloatArray:
        """Return the inputs of the regressions at these origins, as [origins, inputs]."""
        waves = [self._waves(origins)] if self._waves else []
        return np.hstack([*(table[origins] for table in self._tables), *waves], dtype=np.float64)

    def settled(self, first: int, now: int) -> IntArray:
        """Return the origins from `first` on whose outcome is known at sample `now`."""
        return first + np.flatnonzero(
            ~np.isnan(self.target[first : max(now - self.horizon + 1, 0)])
        )
