"""The cooling laws that fit a log, and what each of them makes of a planned load.

Fans and pumps start as the load or the oil's temperature climbs. Across a log this hides how fast
the oil heats with load, which shows again once all of them are running. So the top-oil equation of
IEC 60076-7 is fitted together with up to three switches, each of which cuts the oil's rise. A log
seldom settles the loss ratio, the oil exponent or the switches, so every law that fits about as
well as the best is kept, and a forecast has to cover them all.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from oilpaper.arrays import BoolArray, FloatArray, IntArray
from oilpaper.filters import filled, first_order_lag, running_mean
from oilpaper.forecast.planned import Drivers, daily_waves, delayed
from oilpaper.thermal import top_oil_rise

_SHAPES = tuple(itertools.product((0.2, 0.5, 0.9, 1.4, 2.2, 3.3, 5.0, 9.0), (0.8, 0.9, 1.0)))
"""Loss ratios at the reference load, and oil exponents."""
_HALF_A_RATIO_STEP = 0.3
"""How far the logarithm of a loss ratio is refined either way: about halfway to the next one."""
_LAG_MINUTES = (40, 70, 110, 160, 230, 330)
_MOST_SWITCHES = 3
_LEAST_CUT = 0.08
"""A real stage cuts the rise by 20 to 40%. Smaller cuts could imitate any shape."""
_WORTH_A_SWITCH = 0.95
"""A switch is added if it leaves at most this share of the squared error."""
_WORTH_THE_LOAD = 0.8
"""The same share for the load itself, against a law in which it has no effect."""
_FITS_AS_WELL = 1.2
_WORTH_REFINING = 2.0
"""Both are multiples of the best law's squared error."""
_MOST_ROWS, _FEWEST_ROWS = 2000, 24
_FEWEST_ROWS_IN_A_STAGE = 4
_WEATHER_MINUTES = 360
_WEATHER_WITH_AMBIENT_K = (2.0, 0.3, 0.15, 0.3, 0.15)
_WEATHER_WITHOUT_AMBIENT_K = (2.0, 4.0, 1.0, 4.0, 1.0)
"""Usual sizes of what the air adds unseen: a constant, and waves of 24 and 12 hours."""
_RISE_WITHOUT_AMBIENT_K = 40.0
"""With no ambient the air is put this far below the oil, so that the shapes span every slope."""


class Switch(NamedTuple):
    """The rule by which one stage of cooling starts and stops."""

    follows: Literal["load", "oil"]
    starts: float
    stops: float
    """In °C, or in multiples of the reference load."""
    logged_stage: float = math.nan
    """Its value in the log's column of stages, if it has one."""


@dataclass(frozen=True)
class CoolingLaw:
    """A top-oil equation whose rise falls with each switch that is on."""

    loss_ratio: float
    oil_exponent: float
    last_exponent: float
    """The oil exponent once every switch is on, since forced cooling can raise it."""
    rise_k: float
    """Over the air, at the reference load."""
    lag_minutes: float
    """Both are for no switch on."""
    lag_falls: bool
    """Whether a switch cuts the lag as it cuts the rise. Published models have it both ways."""
    switches: tuple[Switch, ...]
    cuts: FloatArray
    """Each switch multiplies the rise by `exp(-cut)`."""


class _FittedLaw(NamedTuple):
    """A cooling law with its error on the log, and the state in which the log leaves it."""

    law: CoolingLaw
    squared_error: float
    weather: FloatArray
    """The weights of the constant and of the daily waves, as they stand at the end of the log."""
    running: BoolArray
    """Which switches are on at the end of the log."""


class _PossibleSwitches(NamedTuple):
    """Switches that may be in use, and the share of each row for which each would have been on."""

    switches: list[Switch]
    shares: FloatArray
    logged: int
    """So many of them, from the first, are the stages that were logged."""


class CoolingLaws:
    """Every cooling law that fits a log, the best first.

    Args:
        oil_celsius: The log, on even steps, with NaN in gaps.
        drivers: The load, and any ambient and stage of cooling, over the log.
        delay_steps: How far the load of a row lies before its temperature, from `TopOilResponse`.

    Raises:
        ValueError: If too few steps have both a temperature and a load.

    >>> from oilpaper.thermal import iec_temperatures
    >>> load = np.r_[np.random.default_rng(0).uniform(0.3, 0.6, 500), np.full(12, 1.0)]
    >>> oil = iec_temperatures(load, 20, step_minutes=60).top_oil_celsius
    >>> drivers = Drivers(load, np.full(load.size, 20.0), step_minutes=60)
    >>> laws = CoolingLaws(oil[:500], drivers.over(slice(500)))
    >>> paths = laws.follow(drivers.over(slice(499, None)))
    >>> round(oil[-1]), bool(abs(paths[-1, 0] - oil[-1]) < 3)
    (65, True)
    """

    def __init__(self, oil_celsius: FloatArray, drivers: Drivers, delay_steps: float = 0) -> None:
        """Fit many laws roughly, refine the better ones, and keep those close to the best."""
        self._rows = rows = _HourlyLog(oil_celsius, drivers, delay_steps)
        # Both sets of candidates can give one law. It is the same only if its switches were on at
        # the same times, for each set times the logged stages in its own way.
        rough = {
            (law.loss_ratio, law.oil_exponent, law.switches, shares.tobytes()): (error, law, shares)
            for candidates in rows.candidates()
            for error, law, shares in rows.screen(candidates)
        }.values()
        least = min(error for error, _, _ in rough)
        fits = [
            rows.refine(variant, shares)
            for error, law, shares in rough
            if error <= _WORTH_REFINING * least + rows.resolution
            for variant in _variants(law)
        ]
        fits.sort(key=lambda fit: fit.squared_error)
        bound = _FITS_AS_WELL * fits[0].squared_error + rows.resolution
        self._fits = [fit for fit in fits if fit.squared_error <= bound]
        self.laws = [fit.law for fit in self._fits]
        self.shows_load = fits[0].squared_error < _WORTH_THE_LOAD * rows.error_without_load()
        """Whether the log shows beyond noise that load heats the oil."""
        logged = [not math.isnan(switch.logged_stage) for switch in self.laws[0].switches]
        self.shows_stages = bool(self.laws[0].cuts @ logged > _LEAST_CUT / 2)
        """Whether it shows that the logged stages cool the oil."""
        self.reference_load = rows.reference_load
        """A high load of the log, which one step in twenty exceeds."""
        self.stages = rows.stages
        """The logged stages that were in use for long enough to be fitted, from the lowest."""

    def follow(self, plan: Drivers) -> FloatArray:
        """Simulate the oil temperature in °C under a plan, as [steps, laws].

        The first step of `plan` is the log's last, and is not in the result. Each switch follows
        its rule, except where the plan gives the stage.
        """
        assert plan.load is not None
        rows, laws = self._rows, self.laws
        load = filled(plan.load) / self.reference_load
        steps = np.arange(load.size)
        weather = np.column_stack([fit.weather for fit in self._fits])
        air = rows.air(plan)[:, None] + rows.waves(rows.size - 1 + steps) @ weather
        shapes = [(law.loss_ratio, law.oil_exponent, law.last_exponent) for law in laws]
        losses, last_losses = (
            delayed(np.column_stack([top_oil_rise(load, s[0], s[n]) for s in shapes]), rows.delay)
            for n in (1, 2)
        )
        rise_k, lag_minutes, lag_falls = np.array(
            [(law.rise_k, law.lag_minutes, law.lag_falls) for law in laws]
        ).T
        switches = [law.switches for law in laws]
        cuts = _padded([law.cuts for law in laws], 0.0)
        by_oil = _padded([[s.follows == "oil" for s in group] for group in switches], 0.0) > 0
        starts = _padded([[s.starts for s in group] for group in switches], -math.inf)
        stops = _padded([[s.stops for s in group] for group in switches], -math.inf)
        # A switch that was not logged is taken to be off in any planned stage but the highest.
        highest = max(self.stages, default=math.inf)
        levels = _padded([[s.logged_stage for s in group] for group in switches], -math.inf)
        is_logged, levels = ~np.isnan(levels), np.where(np.isnan(levels), highest, levels)
        stage = np.full(load.size, np.nan) if plan.stage is None or not self.stages else plan.stage

        running = _padded([fit.running for fit in self._fits], 1.0) > 0
        oil, paths = np.full(len(laws), rows.last_celsius), np.empty((load.size - 1, len(laws)))
        parts = min(math.ceil(plan.step_minutes / 10), 12)
        for step, _ in itertools.product(steps[1:].tolist(), range(parts)):
            signal = np.where(by_oil, oil[:, None], load[step])
            running = (signal >= starts) | (running & (signal >= stops))
            if not math.isnan(stage[step]):
                running = (stage[step] >= levels) & (is_logged | running)
            share = np.exp(-(cuts * running).sum(axis=1))
            heat = np.where(running.all(axis=1), last_losses[step], losses[step])
            gain = -np.expm1(-plan.step_minutes / parts / (lag_minutes * share**lag_falls))
            oil = paths[step - 1] = oil + gain * (air[step] + rise_k * share * heat - oil)
        return paths


def _padded(rows: Sequence[Sequence[float] | FloatArray | BoolArray], fill: float) -> FloatArray:
    """Stack rows of unequal length into one array, filling the short ones at the end."""
    width = max(map(len, rows))
    return np.array([[*row, *[fill] * (width - len(row))] for row in rows], dtype=float)


def _variants(law: CoolingLaw) -> list[CoolingLaw]:
    """List the ways in which a law's switches may act, which a linear fit cannot tell apart."""
    if not law.switches:
        return [law]
    return [
        replace(law, lag_falls=lag_falls, last_exponent=exponent)
        for lag_falls in (False, True)
        for exponent in sorted({law.oil_exponent, 1.0})
    ]


def _running(signal: FloatArray, switches: Sequence[Switch]) -> FloatArray:
    """Mark, as [steps, switches], 1 from when the signal starts a switch until it stops it."""
    started = signal[:, None] >= [switch.starts for switch in switches]
    decided = started | (signal[:, None] < [switch.stops for switch in switches])
    latest = np.maximum.accumulate(np.where(decided, np.arange(signal.size)[:, None], 0), axis=0)
    return np.take_along_axis(started, latest, axis=0).astype(np.float64)


class _HourlyLog:
    """The latest part of a log as rows of about an hour, and the fitting of laws to them.

    Weather that nobody logged lasts for hours, so errors are weighed by how fast they change.
    """

    def __init__(self, oil_celsius: FloatArray, drivers: Drivers, delay_steps: float) -> None:
        """Cut the log's latest steps into rows, or raise `ValueError` if too few have a load."""
        assert drivers.load is not None
        self.delay, self._step_minutes = delay_steps, drivers.step_minutes
        self.last_celsius = float(oil_celsius[-1])
        self._steps = max(min(round(60 / drivers.step_minutes), oil_celsius.size // 200), 1)
        self._minutes = self._steps * drivers.step_minutes
        self.size = min(oil_celsius.size // self._steps, _MOST_ROWS) * self._steps
        oil, drivers = oil_celsius[-self.size :], drivers.over(slice(-self.size, None))
        assert drivers.load is not None
        # With no load at all the transformer may be switched off, and then has no losses.
        usable = ~np.isnan(sum(drivers.known, oil)) & (drivers.load > 0)
        last_usable = (
            np.where(usable, np.arange(self.size), -1).reshape(-1, self._steps).max(axis=1)
        )
        self._known = last_usable >= 0
        if self._known.sum() < _FEWEST_ROWS:
            raise ValueError("too few samples have both a temperature and a load")
        self.reference_load = float(np.quantile(drivers.load[usable], 0.95))
        self._oil, self._load = filled(oil), filled(drivers.load) / self.reference_load
        self._stage = None if drivers.stage is None else filled(drivers.stage)
        self._unlogged_air = float(np.nanmean(oil)) - _RISE_WITHOUT_AMBIENT_K
        self._air = self._row_means(self.air(drivers))
        self._target = oil[last_usable]
        self._losses = cache(self._losses_of)
        self.stages: list[float] = []
        if self._stage is not None:
            values, counts = np.unique(self._stage[usable], return_counts=True)
            self.stages = values[counts >= _FEWEST_ROWS_IN_A_STAGE * self._steps].tolist()
        self.resolution = 0.03**2 * float(self._known.sum())
        """A squared error that is too small to tell laws apart, even in a log with no noise."""

        self._waves = self.waves(np.arange(self._steps - 1, self.size, self._steps))
        self._fast_waves = waves = self._fast_changes(self._waves)
        has_ambient = drivers.ambient_celsius is not None
        usual_k = np.array(_WEATHER_WITH_AMBIENT_K if has_ambient else _WEATHER_WITHOUT_AMBIENT_K)
        penalty = np.diag(0.01 * len(waves) / usual_k**2)
        self._to_weather = np.linalg.solve(waves.T @ waves + penalty, waves.T)

    def air(self, drivers: Drivers) -> FloatArray:
        """Return the ambient in °C at each step, or an assumed constant if none was logged."""
        if drivers.ambient_celsius is None:
            return np.full(drivers.known[0].size, self._unlogged_air)
        return filled(drivers.ambient_celsius)

    def waves(self, steps: IntArray) -> FloatArray:
        """Return a constant and the daily waves, at these steps from the start of the rows."""
        return np.column_stack([np.ones(steps.size), daily_waves(steps, self._step_minutes, 2)])

    def _row_means(self, values: FloatArray) -> FloatArray:
        """Average values that are given by step over each row of about an hour."""
        return np.asarray(values.reshape(-1, self._steps, *values.shape[1:]).mean(axis=1))

    def _losses_of(self, loss_ratio: float, exponent: float) -> FloatArray:
        """Return each row's steady oil rise for one shape of law, as a share of the reference."""
        return self._row_means(delayed(top_oil_rise(self._load, loss_ratio, exponent), self.delay))

    def _fast_changes(self, columns: FloatArray) -> FloatArray:
        """Return the known rows of each column less most of its running mean, which is weather."""
        columns = columns if self._known.all() else np.where(self._known[:, None], columns, np.nan)
        slow = running_mean(columns, max(_WEATHER_MINUTES / self._minutes, 4))
        # The first rows still depend on what happened before the log.
        return np.asarray((columns - 0.8 * slow)[self._known][min(12, self._known.sum() // 5) :])

    def _gram(self, columns: FloatArray) -> FloatArray:
        """Return the Gram matrix of the columns, less what weather can plausibly explain."""
        quick = self._fast_changes(columns)
        return np.asarray((quick - self._fast_waves @ (self._to_weather @ quick)).T @ quick)

    def candidates(self) -> list[_PossibleSwitches]:
        """List two sets of rules by which fans may start and stop: by the load, and by the oil.

        Each set begins with the stages of cooling that were logged.
        """
        loads = np.quantile(self._load, [*np.linspace(0.05, 0.9, 14), 0.93, 0.96, 0.98, 0.99])
        by_load = [Switch("load", x, x * back) for x in loads.tolist() for back in (1, 0.92)]
        cool, hot = np.quantile(self._oil, [0.15, 0.995])
        heats = np.linspace(cool, hot, 20).tolist()
        by_oil = [Switch("oil", x, x - back) for x in heats for back in (2, 5, 8, 11)]
        states = [_running(self._load, by_load), _running(self._oil, by_oil)]
        stage = np.zeros(self.size) if self._stage is None else self._stage
        logged = (stage[:, None] >= np.array(self.stages[1:])).astype(np.float64)
        rules = [
            _rule_of(level, state, [*by_load, *by_oil], np.hstack(states))
            for level, state in zip(self.stages[1:], logged.T, strict=True)
        ]
        # A thermostat acts at some time between two readings.
        return [
            _PossibleSwitches(
                [*rules, *switches],
                self._row_means(delayed(np.hstack([logged, state]), delay)),
                len(rules),
            )
            for switches, state, delay in zip(
                (by_load, by_oil), states, (self.delay, 0.5), strict=True
            )
        ]

    def screen(self, candidates: _PossibleSwitches) -> list[tuple[float, CoolingLaw, FloatArray]]:
        """Fit a cooling law roughly for each loss ratio and oil exponent, choosing its switches.

        Each result has the squared error, the law, and the share of each row that its switches were
        on.
        """
        shares, first = candidates.shares, len(_SHAPES)
        usual_losses = self._losses(2.2, 0.9)[:, None]
        losses = (self._losses(*shape) for shape in _SHAPES)
        heating = np.column_stack([*losses, -shares * usual_losses])
        rows_on = shares[self._known].sum(axis=0)
        in_use = (rows_on >= 2 * _FEWEST_ROWS_IN_A_STAGE) & (rows_on < 0.97 * self._known.sum())
        free = first + np.flatnonzero(in_use & (np.arange(rows_on.size) >= candidates.logged))
        logged = list(range(first, first + candidates.logged))
        best: dict[int, tuple[float, list[int], FloatArray, float]] = {}
        for lag in _LAG_MINUTES:
            gain = -math.expm1(-self._minutes / lag)
            rise = self._target - first_order_lag(self._air, gain)
            gram = self._gram(np.column_stack([first_order_lag(heating, gain), rise]))
            for shape in range(first):
                error, chosen, weights = _choose_switches(gram, [shape, *logged], free)
                if shape not in best or error < best[shape][0]:
                    best[shape] = error, chosen, weights, lag
        fits = []
        for shape, (error, chosen, weights, lag_minutes) in best.items():
            (ratio, exponent), used = _SHAPES[shape], [column - first for column in chosen[1:]]
            rise_k = max(float(weights[0]), 1.0)
            switches = tuple(candidates.switches[n] for n in used)
            cuts = (weights[1:] / rise_k).clip(0, 1)
            law = CoolingLaw(ratio, exponent, exponent, rise_k, lag_minutes, False, switches, cuts)
            fits.append((error, law, shares[:, used]))
        return fits

    def error_without_load(self) -> float:
        """Return the least squared error of any law in which the load has no effect."""
        errors = []
        for lag in _LAG_MINUTES:
            rise = self._target - first_order_lag(self._air, -math.expm1(-self._minutes / lag))
            gram = self._gram(np.column_stack([np.ones(rise.size), rise]))
            errors.append(gram[1, 1] - gram[0, 1] ** 2 / gram[0, 0])
        return float(min(errors))

    def refine(self, law: CoolingLaw, shares: FloatArray) -> _FittedLaw:
        """Fit a law's rise, lag, loss ratio and cuts, by Gauss-Newton steps in the logarithms."""
        all_on = shares.min(axis=1, initial=1)

        def losses_at(ratio: float) -> FloatArray:
            """Return each row's steady oil rise at this loss ratio, as a share of the reference."""
            first, last = (self._losses(ratio, x) for x in (law.oil_exponent, law.last_exponent))
            return np.asarray(first + all_on * (last - first))[:, None]

        losses = losses_at(law.loss_ratio)
        slope = (losses_at(law.loss_ratio * math.exp(0.01)) - losses) / 0.01

        def errors(trials: FloatArray) -> FloatArray:
            """Return the logged oil less the simulated oil, in K, for each column of parameters.

            A column has the logs of the rise and the lag, the change in log loss ratio, and the
            cuts.
            """
            share = np.exp(-shares @ trials[3:])
            lag = np.exp(trials[1]) * (share if law.lag_falls else np.ones_like(share))
            steady = self._air[:, None] + np.exp(trials[0]) * share * (losses + slope * trials[2])
            return np.asarray(
                self._target[:, None] - first_order_lag(steady, -np.expm1(-self._minutes / lag))
            )

        usual_cut = float(shares.mean(axis=0) @ law.cuts) if law.lag_falls else 0.0
        values = np.r_[math.log(law.rise_k), math.log(law.lag_minutes) + usual_cut, 0, law.cuts]
        least = [0 if switch.logged_stage > -math.inf else _LEAST_CUT for switch in law.switches]
        nudges = 1e-4 * np.eye(values.size, values.size + 1)
        for _ in range(3):
            columns = errors(values[:, None] + nudges)
            columns[:, :-1] = (columns[:, -1:] - columns[:, :-1]) / 1e-4
            gram = self._gram(columns)
            change = np.linalg.solve(gram[:-1, :-1] + 1e-3 * np.eye(values.size), gram[:-1, -1])
            values += change.clip(-0.3, 0.3)
            values[2] = values[2].clip(-_HALF_A_RATIO_STEP, _HALF_A_RATIO_STEP)
            values[3:] = np.maximum(values[3:], least)
        left = errors(values[:, None])
        weather = (self._to_weather @ self._fast_changes(left))[:, 0]
        last_day = max(round(1440 / self._minutes), 1)
        weather[0] += (left[:, 0] - self._waves @ weather)[self._known][-last_day:].mean()
        rise_k, lag_minutes = np.exp(values[:2]).tolist()
        ratio = law.loss_ratio * math.exp(values[2])
        law = replace(
            law, loss_ratio=ratio, rise_k=rise_k, lag_minutes=lag_minutes, cuts=values[3:]
        )
        return _FittedLaw(law, max(float(self._gram(left)[0, 0]), 0.0), weather, shares[-1] > 0.5)


def _rule_of(stage: float, logged: FloatArray, rules: list[Switch], states: FloatArray) -> Switch:
    """Find the rule by which a logged stage of cooling starts and stops.

    A stage that follows no rule, or did not start when it last should have, stays as it is.
    """
    misses = np.abs(states - logged[:, None]).sum(axis=0)
    best = int(misses.argmin())
    lately_due = np.flatnonzero(states[:, best])[-max(logged.size // 200, 3) :]
    if misses[best] <= 0.6 * logged.sum() and logged[lately_due].any():
        return rules[best]._replace(logged_stage=stage)
    return Switch("load", math.inf, -math.inf, stage)


def _choose_switches(
    gram: FloatArray, given: list[int], free: IntArray
) -> tuple[float, list[int], FloatArray]:
    """Choose by stepwise least squares which switches of cooling explain the oil's rise.

    Columns are added from `free` to those `given`, and the earlier ones are chosen again each time.
    The last column of `gram` is the one to explain. Returns the squared error, the columns and
    their weights.
    """

    def solved(columns: list[int], wanted: IntArray) -> FloatArray:
        """Return the least-squares weights of `columns` that explain each `wanted` column."""
        square = gram[columns][:, columns] + 1e-9 * np.eye(len(columns))
        return np.asarray(np.linalg.solve(square, gram[columns][:, wanted]), dtype=np.float64)

    def with_best(columns: list[int]) -> tuple[float, list[int]]:
        """Add the plausible switch that lowers the error most; return that error and the columns.

        The error is infinite if no switch is plausible.
        """
        solution = solved(columns, np.r_[free, -1])
        overlap, weights = solution[:, :-1], solution[:, -1]
        products = gram[columns][:, free]
        pull = gram[free, -1] - weights @ products
        cut = pull / (gram[free, free] - (products * overlap).sum(axis=0) + 1e-6)
        others = weights[:, None] - overlap * cut
        last_rise = others[0] - others[1:].sum(axis=0) - cut
        least_cut = np.vstack([others[len(given) :], cut]).min(axis=0)
        plausible = (least_cut > _LEAST_CUT * last_rise) & (last_rise > 0.25 * others[0])
        if not plausible.any():
            return math.inf, columns
        gains = np.where(plausible, pull * cut, -math.inf)
        left = gram[-1, -1] - weights @ gram[columns, -1] - gains.max()
        return float(left), [*columns, int(free[gains.argmax()])]

    chosen, last = given, np.array([-1])
    error = float(gram[-1, -1] - solved(chosen, last)[:, 0] @ gram[chosen, -1])
    while len(chosen) <= _MOST_SWITCHES:
        if (added := with_best(chosen))[0] >= _WORTH_A_SWITCH * error:
            break
        error, chosen = added
        for _ in chosen[len(given) : -1]:
            again = with_best([*given, *chosen[len(given) + 1 :]])
            error, chosen = again if again[0] <= 1.0001 * error else (error, chosen)
    return max(error, 0.0), chosen, solved(chosen, last)[:, 0]
