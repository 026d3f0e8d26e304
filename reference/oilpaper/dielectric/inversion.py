"""Explains a measured current as a steady part plus decays, by non-negative least squares.

The `Spectrum` lists the candidate terms, and a `Phase` is one record, of charging or discharging.
An `Inversion` sets the two against each other, bin by bin. Under one `NoiseModel` it becomes a
`WhitenedInversion`, which gives the best amplitudes and the extremes of the steady current.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from oilpaper.arrays import FloatArray
from oilpaper.dielectric.bins import Bins
from oilpaper.dielectric.temperature import Courses

# These three bound how much relaxation can hide beyond the end of a record, and so set the lower
# end of the conductivity interval. Without some such bound that end would always be zero.
SLOWEST_IN_RECORD_LENGTHS = 5.0
SLOWEST_AT_LEAST_S = 5000.0
FLATTEST_EXPONENT = 0.2


def _log_grid(low: float, high: float, per_decade: int) -> FloatArray:
    """Space values logarithmically from `low` to `high`, about so many to a decade."""
    return np.geomspace(low, high, 2 + int(per_decade * np.log10(high / low)))


@dataclass(frozen=True)
class Spectrum:
    """The decays that a current is taken to be a non-negative sum of.

    They are Debye branches, power laws, and knees sharper than any sum of those can make.
    """

    time_constants_s: FloatArray
    exponents: FloatArray
    knees_s: FloatArray
    reference_s: float
    courses: Courses

    @classmethod
    def spanning(cls, first_s: float, last_s: float, courses: Courses | None = None) -> Self:
        """Choose the decays that a record from `first_s` to `last_s` could show or hide."""
        slowest = max(SLOWEST_IN_RECORD_LENGTHS * last_s, SLOWEST_AT_LEAST_S)
        return cls(
            # On a coarser grid a sharp Debye branch is smeared, and conductivity comes out low.
            time_constants_s=_log_grid(first_s / 10, slowest, 40),
            exponents=np.linspace(FLATTEST_EXPONENT, 2, 19),
            knees_s=_log_grid(first_s, last_s, 6),
            reference_s=last_s,
            courses=courses or Courses.steady(),
        )

    def charging(self, time_s: FloatArray) -> FloatArray:
        """Evaluate every term of the polarization current, as [times, terms].

        The first terms are the steady current under each course of temperature.
        """
        gains, decays = self.courses.at(time_s), self._decays(time_s)
        return np.hstack(
            [gains, decays, *([decays * gains[:, :1]] if self._decays_follow_temperature else [])]
        )

    @property
    def _decays_follow_temperature(self) -> bool:
        """Tell whether each decay has a second term, scaled by a logged, changing temperature.

        Relaxation may follow the temperature as conduction does, in part, or not at all.
        """
        return self.courses.end_celsius is not None and not self.courses.is_steady

    def _decays(self, time_s: FloatArray) -> FloatArray:
        """Evaluate the Debye branches, power laws and knees, as [times, terms]."""
        time = time_s[:, None]
        return np.hstack(
            [
                np.exp(-time / self.time_constants_s),
                (time / self.reference_s) ** -self.exponents,
                1 / (1 + (time / self.knees_s) ** 2),
            ]
        )

    def discharging(self, time_s: FloatArray, charging_s: float) -> FloatArray:
        """Evaluate every term in the magnitude of the depolarization current, by superposition."""
        released = self._decays(time_s) - self._decays(time_s + charging_s)
        conduction = np.zeros((time_s.size, len(self.courses.gains)))
        return np.hstack(
            [conduction, released, *([released] if self._decays_follow_temperature else [])]
        )


DRIFT_SHARES = (0.0, *np.geomspace(3e-4, 0.1, 6).tolist())
ROUGHNESS_SHARES = (0.0, 5e-4, 2e-3, 8e-3, 3e-2)
_DRIFT_TIME_S = 2000.0
_MODEL_ERROR = 2e-5
"""What the finite grid of terms cannot follow, as a share of the current."""


@dataclass(frozen=True)
class Phase:
    """The record of charging or, with `charged_s`, of discharging, in a positive sense."""

    time_s: FloatArray
    current: FloatArray
    charged_s: float = 0.0

    @cached_property
    def bins(self) -> Bins:
        """Return the hundred or so bins of time over which this record is averaged."""
        return Bins.over(self.time_s)

    def terms(self, spectrum: Spectrum) -> FloatArray:
        """Evaluate each term of the spectrum at the nodes of this record's bins."""
        nodes = self.bins.node_time_s
        if self.charged_s:
            return spectrum.discharging(nodes, self.charged_s)
        return spectrum.charging(nodes)


@dataclass(frozen=True)
class NoiseModel:
    """A model of the noise in a record.

    The floor is in the current's unit; the white noise and the drift are shares of the current.
    """

    floor: float
    share: float
    drift: float = 0.0
    roughness: float = 0.0
    """The share of error that no bin averages away: coarse digits, hum, a change of range."""

    @classmethod
    def of(cls, residual: FloatArray, level: FloatArray, freedom: float) -> Self:
        """Estimate the white noise by maximum likelihood from a fit's residuals.

        It uses their successive differences, which slow drift leaves alone.
        """
        thin = slice(None, None, 1 + residual.size // 20_000)
        squares, level = (np.diff(residual) ** 2 / 2)[thin], level[1:][thin]
        balances = np.geomspace(1e-2, 1e3, 21)
        shapes = balances[:, None] ** 2 + level**2
        variances = np.mean(squares / shapes, axis=1) / freedom + 1e-30
        best = np.argmin(np.log(variances) + np.log(shapes).mean(axis=1))
        share = float(np.sqrt(variances[best]))
        return cls(share * float(balances[best]), share)

    def covariance(self, phase: Phase, level: FloatArray) -> FloatArray:
        """Return the covariance of the bin means.

        Drift is a Matérn process that multiplies the current's `level`.
        """
        time = phase.bins.of_samples(phase.time_s)
        white = (self.floor**2 + (self.share * level) ** 2) / phase.bins.counts
        lag = np.abs(time[:, None] - time) * np.sqrt(3) / _DRIFT_TIME_S
        slow = self.drift**2 * np.outer(level, level) * (1 + lag) * np.exp(-lag)
        rough = (self.roughness * level) ** 2 + _MODEL_ERROR**2 * (1 + level**2)
        return np.asarray(slow + np.diag(white + rough))


def _nonnegative_fit(matrix: FloatArray, target: FloatArray) -> tuple[FloatArray, float]:
    """Solve non-negative least squares, and return the solution and its sum of squared errors."""
    from scipy.optimize import nnls

    lengths = np.linalg.norm(matrix, axis=0) + 1e-100
    solution, norm = nnls(matrix / lengths, target, maxiter=50 * matrix.shape[1])
    return solution / lengths, float(norm) ** 2


@dataclass(frozen=True)
class Inversion:
    """Binned currents, in units of the last one, and the terms that are to explain them."""

    phases: Sequence[Phase]
    spectrum: Spectrum

    @cached_property
    def _tables(self) -> list[FloatArray]:
        """Return for each record a row per bin: the mean of each term, then of the current."""
        return [
            np.column_stack([p.bins.of_nodes(p.terms(self.spectrum)), p.bins.of_samples(p.current)])
            for p in self.phases
        ]

    @cached_property
    def _first_fit(self) -> FloatArray:
        """Return the terms' amplitudes that minimise the relative error of the binned current.

        The noise is scaled by this smooth curve, because drift scaled by the readings themselves
        could pass for any of their errors.
        """
        rows = np.vstack(self._tables)
        rows /= np.hypot(1, rows[:, -1:])
        return _nonnegative_fit(rows[:, :-1], rows[:, -1])[0]

    def whiten(self, noise: NoiseModel) -> "WhitenedInversion":
        """Transform the problem so that, under this noise, its errors are independent and equal."""
        roots = [
            np.linalg.cholesky(noise.covariance(phase, table[:, :-1] @ self._first_fit))
            for phase, table in zip(self.phases, self._tables, strict=True)
        ]
        rows = np.vstack(list(map(np.linalg.solve, roots, self._tables)))
        log_volume = 2 * sum(float(np.log(np.diag(root)).sum()) for root in roots)
        return WhitenedInversion(rows[:, :-1], rows[:, -1], log_volume)

    def white_noise(self) -> NoiseModel:
        """Estimate the white noise from the scatter of the samples about the first fit."""
        first = self._first_fit
        fitted = [
            np.interp(np.log(p.time_s), np.log(p.bins.node_time_s), p.terms(self.spectrum) @ first)
            for p in self.phases
        ]
        level = np.concatenate(fitted)
        residual = np.concatenate([p.current for p in self.phases]) - level
        freedom = max(1 - np.count_nonzero(first) / level.size, 0.2)
        return NoiseModel.of(residual, level, freedom)


@dataclass(frozen=True)
class WhitenedInversion:
    """A problem whose errors are independent and of unit variance."""

    design: FloatArray
    target: FloatArray
    log_volume: float

    @cached_property
    def best(self) -> tuple[FloatArray, float]:
        """Return the non-negative amplitudes that fit best, and their chi-square."""
        return _nonnegative_fit(self.design, self.target)

    @property
    def dispersion(self) -> float:
        """Return the factor, at least 1, by which the misfit exceeds the assumed noise."""
        amplitudes, misfit = self.best
        return max(1.0, misfit / max(self.target.size - int(np.count_nonzero(amplitudes)), 1))

    @property
    def deviance(self) -> float:
        """Return -2 log likelihood of the best fit, by which noise models are weighed."""
        inflation = self.target.size * float(np.log(self.dispersion))
        return self.best[1] / self.dispersion + inflation + self.log_volume

    def resampled(self, random: np.random.Generator) -> FloatArray:
        """Add fresh noise to the record, and return the amplitudes that then fit best."""
        noise = np.sqrt(self.dispersion) * random.standard_normal(self.target.size)
        return _nonnegative_fit(self.design, self.target + noise)[0]

    def extremes(self, slack: float, gains: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Find the fits of least and greatest steady current within `slack` of the best chi-square.

        The steady current is the sum of the first amplitudes, each times one of `gains`.
        """
        from scipy.optimize import brentq

        count = gains.size
        # With several courses, a heavily weighted row holds their sum.
        firm = 1e3 * float(np.linalg.norm(self.design[:, 0]))
        holding = np.r_[firm * gains, np.zeros(self.design.shape[1] - count)]

        def pinned(steady: float) -> tuple[FloatArray, float]:
            """Return the best amplitudes at a fixed steady current, and their chi-square."""
            if count > 1:
                return _nonnegative_fit(
                    np.vstack([self.design, holding]), np.r_[self.target, firm * steady]
                )
            rest, misfit = _nonnegative_fit(
                self.design[:, 1:], self.target - steady * self.design[:, 0]
            )
            return np.append(steady, rest), misfit

        def excess(steady: float) -> float:
            """Return a number above 0 if this steady current fits worse than `slack` allows."""
            rise = max(pinned(steady)[1] - self.best[1], 0)
            return float(np.sqrt(rise) - np.sqrt(slack * self.dispersion))

        middle = float(self.best[0][:count] @ gains)
        low = 0.0 if excess(0) <= 0 else brentq(excess, 0, middle, xtol=1e-5)
        # No term is negative, so in the end a larger steady current overshoots every bin.
        ceilings = (middle + 4.0**power for power in range(20))
        ceiling = next((steady for steady in ceilings if excess(steady) > 0), None)
        if ceiling is None:
            raise ValueError("current is too erratic to set an upper bound on its steady part")
        return pinned(low)[0], pinned(brentq(excess, middle, ceiling, xtol=1e-5))[0]
