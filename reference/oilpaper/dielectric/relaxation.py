"""Extrapolates a polarization current, and bounds the conductivity that it tends to."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.arrays import FloatArray, positive, series
from oilpaper.dielectric.bins import spikes
from oilpaper.dielectric.equations import conductivity
from oilpaper.dielectric.inversion import (
    DRIFT_SHARES,
    ROUGHNESS_SHARES,
    Inversion,
    NoiseModel,
    Phase,
    Spectrum,
    WhitenedInversion,
)
from oilpaper.dielectric.temperature import Courses

MIN_SAMPLES = 8
HIDDEN_DRIFT = 0.02
"""Drift slower than the record looks like relaxation, so every range is widened by this share."""
LONGEST_TEST_S = 86_400.0

_EARLIEST_SHARE = 1 / 300
"""Earlier samples say nothing of the tail, and hold the instrument's switching transient."""
_RESAMPLES = 24
_SHOWN_DRIFT = 9.2
"""The deviance that a change of temperature must explain: chi-square's 99% point for two terms."""
_MOST_DRIFT = 0.05
_MOST_ROUGHNESS = 0.02
_SHORTEST_S, _LONGEST_S = 1e-3, 1e8
_MOST_SPAN = 1e6
_MOST_FALL = 1e12


class Estimate(NamedTuple):
    """A value and its interval. A `low` of zero means that only an upper bound is known."""

    value: float
    low: float
    high: float

    @property
    def precision(self) -> float:
        """Return the distance to the interval's farther end, as a share of the value."""
        reach = max(self.value - self.low, self.high - self.value)
        return reach / self.value if self.value > 0 else np.inf


class _FittedCurrent(NamedTuple):
    """One fit, in units of the last current."""

    spectrum: Spectrum
    amplitudes: FloatArray
    steady: float


@dataclass(frozen=True)
class RelaxationFit:
    """A polarization current as a steady part plus decays.

    Currents keep the record's unit and sign.
    """

    level: float
    """The confidence of the intervals, such as 0.9."""
    spikes: int
    """How many readings were set aside."""
    drift_share: float
    """The size of the slow wander that explains the record best."""
    follows_model: bool
    """False when the record is no steady current plus decays, so that no figure can be trusted."""
    _problem: Inversion
    _noise: NoiseModel
    _unit: float
    _fits: tuple[_FittedCurrent, _FittedCurrent, _FittedCurrent]
    """The estimate, and the fits of least and greatest steady current."""
    used_depolarization: bool = False
    _alone: "RelaxationFit | None" = None
    """The fit without the depolarization current."""

    def _curves(self, time_s: ArrayLike) -> FloatArray:
        """Evaluate the estimate and the two extreme fits, as [3, times], over the last current."""
        time = positive(series(time_s, name="time_s"), name="time_s")
        parts = np.array_split(time, 1 + time.size // 5000)
        spectra = {id(fit.spectrum): fit.spectrum for fit in self._fits}
        terms = (
            {key: spectrum.charging(part) for key, spectrum in spectra.items()} for part in parts
        )
        return np.hstack([[t[id(f.spectrum)] @ f.amplitudes for f in self._fits] for t in terms])

    def current(self, time_s: ArrayLike) -> FloatArray:
        """Return the polarization current at `time_s` after the voltage step, free of noise."""
        return np.asarray(self._unit * self._curves(time_s)[0])

    def current_band(self, time_s: ArrayLike) -> tuple[FloatArray, FloatArray]:
        """Return the low and high currents that go with the ends of the conductivity interval."""
        curves = self._curves(time_s)
        ends = self._unit * curves.min(0) * (1 - HIDDEN_DRIFT)
        others = self._unit * curves.max(0) * (1 + HIDDEN_DRIFT)
        return np.minimum(ends, others), np.maximum(ends, others)

    @property
    def dc_current(self) -> Estimate:
        """Return the size of the steady current that the record tends to, with its interval."""
        return _widened(*(abs(self._unit) * fit.steady for fit in self._fits))

    def conductivity(self, capacitance_f: float, voltage_v: float) -> Estimate:
        """Return the conductivity in S/m with its interval, for a record in amperes.

        `capacitance_f` is the geometric capacitance, and `voltage_v` the test voltage.
        """
        return Estimate(*conductivity(self.dc_current, capacitance_f, voltage_v).tolist())

    def more_time_s(self, precision: float = 0.1) -> float | None:
        """Estimate how much longer to charge for a conductivity within this share either way.

        Zero means that the test can stop, and None that no time can be named. The answer assumes
        that the current goes on as forecast, so fit again when the time is up.
        """
        if not HIDDEN_DRIFT < precision < 1:
            raise ValueError(f"precision is {precision}, but must be between {HIDDEN_DRIFT} and 1")
        if not self.follows_model:
            return None
        if self.dc_current.precision <= precision:
            return 0.0
        if self._problem.spectrum.courses.is_unknown:
            return None  # More time would only bring more change of temperature.
        alone = self._alone.more_time_s(precision) if self._alone else None
        if alone is not None:
            return alone
        end = duration = float(self._problem.phases[0].time_s[-1])
        while (duration := 1.3 * duration) <= LONGEST_TEST_S:
            if self._expected_estimate(duration / end).precision <= precision:
                return duration - end
        return None

    def _expected_estimate(self, stretch: float) -> Estimate:
        """Predict the steady current's interval from a record `stretch` times as long."""
        recorded = self._problem.phases[0].time_s
        thinning = 1 + recorded.size // 1000
        time = stretch * recorded[::-thinning][::-1]
        # Even steps give more samples in a longer record; logarithmic steps give no more.
        early, late = (np.median(half) for half in np.array_split(np.diff(recorded), 2))
        gain = np.sqrt(thinning * (stretch if late < 1.5 * early else 1))
        noise = replace(self._noise, floor=self._noise.floor / gain, share=self._noise.share / gain)
        problem = Inversion([Phase(time, self._curves(time)[0])], Spectrum.spanning(*time[[0, -1]]))
        low, high = problem.whiten(noise).extremes(_slack(self.level), np.ones(1))
        return _widened(self._fits[0].steady, low[0], high[0])


def _widened(value: float, low: float, high: float) -> Estimate:
    """Make an estimate whose interval holds the value, and allows for hidden drift."""
    ends = min(low, value) * (1 - HIDDEN_DRIFT), max(high, value) * (1 + HIDDEN_DRIFT)
    return Estimate(float(value), *map(float, ends))


def _slack(level: float) -> float:
    """Return how far chi-square may exceed its minimum within an interval of this confidence."""
    # Chi-square with two degrees of freedom: one undercovers when many amplitudes rest at zero.
    return float(-2 * np.log1p(-level))


def _usable_record(
    time_s: ArrayLike, current: ArrayLike, name: str
) -> tuple[FloatArray, FloatArray, int]:
    """Check a record, and return its times and currents without spikes and the earliest samples.

    The third result counts the spikes. `name` goes before an argument's name in any error.
    """
    time = positive(series(time_s, name=f"{name}time_s"), name=f"{name}time_s")
    values = series(current, name=f"{name}current")
    if values.size != time.size:
        raise ValueError(f"{name}current has {values.size} samples for {time.size} times")
    if time.size < MIN_SAMPLES:
        raise ValueError(f"{name}current has {time.size} samples, but needs {MIN_SAMPLES}")
    if (backward := np.flatnonzero(np.diff(time) <= 0)).size:
        raise ValueError(f"{name}time_s[{backward[0] + 1}] is not later than the time before it")
    if not _SHORTEST_S <= time[-1] <= _LONGEST_S:
        raise ValueError(f"{name}time_s ends at {time[-1]:g}, but must end at 0.001 to 1e8 s")
    first = min(int(np.searchsorted(time, _EARLIEST_SHARE * time[-1])), time.size - MIN_SAMPLES)
    time, values = time[first:], values[first:]
    if time[0] < time[-1] / _MOST_SPAN:
        raise ValueError(f"{name}time_s has under {MIN_SAMPLES} samples in its last six decades")
    wild = spikes(values)
    return time[~wild], values[~wild], int(wild.sum())


def _scaled(current: FloatArray, unit: float) -> FloatArray:
    """Express a current as multiples of `unit`, and refuse one that spans too many decades."""
    if np.abs(current).max() > _MOST_FALL * abs(unit):
        raise ValueError(f"current spans more than a factor of {_MOST_FALL:g}")
    # Rounding to seven digits gives the solver the very same numbers for amperes and nanoamperes.
    return (current / unit).astype(np.float32).astype(np.float64)


def fit_relaxation(
    time_s: ArrayLike,
    current: ArrayLike,
    *,
    depolarization: tuple[ArrayLike, ArrayLike] | None = None,
    temperature: Courses | None = None,
    level: float = 0.9,
) -> RelaxationFit:
    """Fit a polarization current as a steady current plus a non-negative spectrum of decays.

    The result forecasts the current, bounds the conductivity and says how much longer to measure.
    The spectrum is regularised by its sign, by bounds on its slowest terms, and by averaging fits
    to resampled noise. The interval is a profile likelihood over all such spectra, under noise and
    drift, so it assumes no one form of response.

    Args:
        time_s: Counted from the voltage step, at any spacing.
        current: In any unit and either sign, which the result keeps.
        depolarization: Times from the short circuit, and currents in the same unit. The short
            circuit is at the last of `time_s`.
        temperature: Steady by default. If it was logged, the steady current is that at the end of
            charging. If it is unknown, the interval holds that at the start as well, and the
            estimate is that for a steady temperature unless the record shows a drift.
        level: The confidence of the intervals.

    >>> time = np.arange(1.0, 3001)
    >>> round(fit_relaxation(time, 5 + 20 * np.exp(-time / 100)).dc_current.value, 2)
    5.0
    """
    if not 0 < level < 1:
        raise ValueError(f"level is {level}, but must be between 0 and 1")
    time, values, left_out = _usable_record(time_s, current, "")
    edge = max(3, values.size // 20)
    unit = float(np.median(values[-edge:]))
    if np.sign(unit) * np.sign(np.median(values[:edge])) <= 0:
        raise ValueError("current ends at zero or changes sign, as no polarization current does")
    courses, charging = temperature or Courses.steady(), Phase(time, _scaled(values, unit))
    alone = _fit([charging], courses, level, unit, left_out)
    if depolarization is None:
        return alone
    after, back, more = _usable_record(*depolarization, "depolarization ")
    polarity, charged_s = 1 if back.sum() > 0 else -1, float(np.asarray(time_s)[-1])
    discharging = Phase(after, _scaled(back, polarity * abs(unit)), charged_s)
    return _narrower(alone, _fit([charging, discharging], courses, level, unit, left_out + more))


def _narrower(alone: RelaxationFit, both: RelaxationFit) -> RelaxationFit:
    """Keep what the fits with and without the depolarization current both allow.

    A depolarization current that contradicts the polarization current is left out.
    """
    (_, *separate), (estimate, *joint) = alone._fits, both._fits
    least = max(separate[0], joint[0], key=lambda fit: fit.steady)
    greatest = min(separate[1], joint[1], key=lambda fit: fit.steady)
    if not both.follows_model or least.steady > greatest.steady * (1 + HIDDEN_DRIFT):
        return alone
    estimate = sorted([least, estimate, greatest], key=lambda fit: fit.steady)[1]
    return replace(both, _fits=(estimate, least, greatest), used_depolarization=True, _alone=alone)


class _Solution(NamedTuple):
    """The amplitudes of the estimate, and of the two ends of its interval."""

    estimate: FloatArray
    least: FloatArray
    greatest: FloatArray


def _solution(candidates: list[WhitenedInversion], gains: FloatArray, level: float) -> _Solution:
    """Return the amplitudes of the estimate and of its interval's ends, over several noise models.

    The models are weighted by their likelihood. `gains` turn the first amplitudes into the steady
    current, and `level` is the interval's confidence.
    """
    deviances = np.array([candidate.deviance for candidate in candidates])
    weights = np.exp((deviances.min() - deviances) / 2)
    random = np.random.default_rng(0)
    drawn = random.choice(weights.size, _RESAMPLES, p=weights / weights.sum())
    averaged = np.mean([candidates[index].resampled(random) for index in drawn], axis=0)
    least, greatest = candidates[weights.argmax()].extremes(_slack(level), gains)
    # Noise can add slow terms but never remove them, so fits are biased towards a low steady
    # current. Going halfway to the upper end removes most of that bias on simulated curves.
    return _Solution((averaged + greatest) / 2, least, greatest)


def _unlogged_solution(
    candidates: list[WhitenedInversion], gains: FloatArray, level: float
) -> _Solution:
    """Return the amplitudes of the estimate and its interval's ends, at an unknown temperature.

    Every course of temperature widens the interval, but the estimate is for a steady one.

    Once the record rules a steady temperature out, the estimate moves to the best course as fast
    as the likelihood of the steady one falls. The first course must be the steady one.
    """
    changing = slice(1, gains.size)
    steady = [replace(c, design=np.delete(c.design, changing, axis=1)) for c in candidates]
    at_steady = np.insert(_solution(steady, gains[:1], level).estimate, 1, 0 * gains[changing])
    likeliest = min(candidates, key=lambda candidate: candidate.deviance)
    misfit = min(candidate.deviance for candidate in steady) - likeliest.deviance
    least, greatest = likeliest.extremes(_slack(level), gains)
    kept = np.exp(min(_SHOWN_DRIFT - misfit, 0) / 2)
    estimate = kept * at_steady + (1 - kept) * (likeliest.best[0] + greatest) / 2
    return _Solution(estimate, least, greatest)


def _fit(
    phases: list[Phase], courses: Courses, level: float, unit: float, left_out: int
) -> RelaxationFit:
    """Fit the records of one test under every noise model, and bound the steady current."""
    first, last = min(phase.time_s[0] for phase in phases), sum(p.time_s[-1] for p in phases)
    problem = Inversion(phases, spectrum := Spectrum.spanning(first, last, courses))

    white = problem.white_noise()
    noises = [replace(white, drift=d, roughness=r) for d in DRIFT_SHARES for r in ROUGHNESS_SHARES]
    candidates = [problem.whiten(noise) for noise in noises]
    likeliest, noise = min(zip(candidates, noises, strict=True), key=lambda pair: pair[0].deviance)

    def curve(amplitudes: FloatArray, gains: FloatArray) -> _FittedCurrent:
        """Return these amplitudes as a fitted current, with the steady part that they give."""
        # The solver leaves a trace where the sum of several courses is held at zero.
        steady = float(amplitudes[: gains.size] @ gains)
        return _FittedCurrent(spectrum, amplitudes, steady if steady > 1e-6 else 0.0)

    at_start, at_end = courses.gains[:, 0], courses.gains[:, -1]
    solve = _unlogged_solution if courses.is_unknown else _solution
    estimate, least, greatest = (curve(x, at_end) for x in solve(candidates, at_end, level))
    if courses.is_unknown:
        low, high = (curve(x, at_start).steady for x in likeliest.extremes(_slack(level), at_start))
        least = least._replace(steady=min(least.steady, low))
        greatest = greatest._replace(steady=max(greatest.steady, high))
    wander, roughness = np.sqrt(likeliest.dispersion) * np.array([noise.drift, noise.roughness])
    return RelaxationFit(
        level=level,
        spikes=left_out,
        drift_share=noise.drift,
        follows_model=bool(wander <= _MOST_DRIFT and roughness <= _MOST_ROUGHNESS),
        _problem=problem,
        _noise=noise,
        _unit=unit,
        _fits=(estimate, least, greatest),
    )
