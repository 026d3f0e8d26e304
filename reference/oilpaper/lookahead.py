"""Does a forecasting pipeline see the future? Change the future, and watch earlier forecasts.

A pipeline is any `F(series, start)` that returns forecasts of `series[start:]`. If the series
changes from sample `cut` on, the forecasts that were made before that sample was known must stay
as they were. A leak that is found is certain; a pass covers the changes that were tried.
"""

import random
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from oilpaper import arrays
from oilpaper.arrays import FloatArray

Pipeline = Callable[[FloatArray, int], ArrayLike]

# Two runs say little about a random pipeline's spread, so a suspected leak is confirmed on this
# many runs of each input, which must lie apart by a multiple of the spread among like runs.
_CONFIRMING_RUNS = 4
_MARGIN = 2.0
_PLANTED_GAP = 3


@dataclass(frozen=True)
class LookAhead:
    """The outcome of the test, with the probe that moved an earlier forecast most."""

    leaks: bool
    shift: float
    """The largest move of a forecast that should have stayed, in the units of the series."""
    position: int
    """The index in the series of the sample whose forecast moved that much.

    For many steps from each origin, it is the first sample of those steps."""
    cut: int
    """The index of the first changed sample."""
    change: str
    """What was done to the series from `cut` on."""
    noise: float
    """The largest difference between seeded runs on the same input."""
    calls: int = 0
    conclusive: bool = True
    """False if no leak showed, but seeded runs differ and could hide one. That is no pass."""
    planted_gap: bool = False
    """The probe was made on a copy of the series in which the test had planted a gap."""


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed Python's and NumPy's global generators within the block, and restore them after it.

    A model with `random_state=None` draws from them.
    """
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002


def _by_origin(forecasts: FloatArray, wanted: int) -> FloatArray:
    """Check a pipeline's forecasts, and return them as [origins, steps].

    Origins whose steps would pass the end of the series may be absent.
    """
    table = forecasts[:, None] if forecasts.ndim == 1 else forecasts
    if table.ndim != 2 or not table.size or len(table) not in (wanted, wanted - table.shape[1] + 1):
        raise ValueError(
            f"pipeline returned shape {forecasts.shape}, but series[start:] has {wanted} values"
        )
    return table


def _spread(values: FloatArray) -> float:
    """Return the standard deviation, or another positive scale where that is zero."""
    return float(np.nanstd(values) or np.nanmax(np.abs(values)) or 1.0)


def changed_future(
    values: FloatArray, cut: int, change: str, rng: np.random.Generator
) -> FloatArray:
    """Return a copy of `values` that differs from index `cut` on in the named way. Gaps stay gaps.

    `raised`, `mirrored and lowered`, `made noisy` and `set just above its range` leave that range,
    which scalers notice. `drawn anew` keeps to usual values, and leaves outliers as they are.

    >>> changed_future(np.array([0.0, 2.0]), 1, "raised", np.random.default_rng(0))
    array([0., 6.])
    """
    future, spread = values[cut:], _spread(values)
    low, high = np.nanmin(values), np.nanmax(values)
    if change == "raised":
        future = high + spread + 1.5 * (future - low)
    elif change == "mirrored and lowered":
        # A positive series stays positive, as the pipeline may take its logarithm.
        depth = 1 + (future - low) / spread
        future = low / (1 + depth) if low > 0 else low - spread * depth
    elif change == "set just above its range":
        future = 0 * future + high + spread * rng.uniform(0.05, 0.3, future.size)
    elif change == "made noisy":
        future = future + spread * (0.5 + 3 * np.abs(rng.standard_normal(future.size)))
    else:
        lower, upper = np.nanpercentile(values, [10, 90])
        usual = np.abs(future - (lower + upper) / 2) <= 1.5 * (upper - lower)
        future = np.where(usual, rng.uniform(lower, upper, future.size), future)
    return np.concatenate([values[:cut], future])


class _PipelineUnderTest:
    """A pipeline on one series, with its runs on the unchanged values."""

    def __init__(
        self, pipeline: Pipeline, values: FloatArray, start: int, horizon: int, runs: int
    ) -> None:
        """Run the pipeline `runs` times on the unchanged series, as a baseline for the probes."""
        self.pipeline, self.values, self.start, self.calls = pipeline, values, start, 0
        self.horizon = horizon
        # Single-precision rounding is no leak.
        self.rounding = min(1e-6 * float(np.nanmax(np.abs(values))), 1e-3 * _spread(values))
        self.unchanged = [self.run(values) for _ in range(runs)]

    def run(self, values: FloatArray) -> FloatArray:
        """Run the pipeline on a copy of these values, and return its forecasts by origin."""
        self.calls += 1
        forecasts = np.array(self.pipeline(values.copy(), self.start), dtype=np.float64)
        return _by_origin(forecasts, values.size - self.start)

    def probe(self, cut: int, change: str, rng: np.random.Generator) -> LookAhead:
        """Change the series from `cut` on, and measure how far earlier forecasts move."""
        lead = self.horizon if self.unchanged[0].shape[1] == 1 else 1
        values, earlier = changed_future(self.values, cut, change, rng), cut - self.start + lead
        runs = [self.run(values)[:earlier]]
        while True:
            before = np.array(self.unchanged)[:, :earlier]
            noise = max(_largest_difference(self.unchanged), _largest_difference(runs))
            shifts = _distance(before[:, None], np.array(runs)[None]).min(axis=(0, 1)).max(axis=1)
            worst = int(shifts.argmax())
            leaks = bool(shifts[worst] > self.rounding + _MARGIN * noise)
            if not leaks or noise <= self.rounding or len(runs) == _CONFIRMING_RUNS:
                outcome = LookAhead(
                    leaks, float(shifts[worst]), self.start + worst, cut, change, noise
                )
                return replace(outcome, conclusive=leaks or noise <= self.rounding)
            runs.append(self.run(values)[:earlier])
            if len(self.unchanged) < _CONFIRMING_RUNS:
                self.unchanged.append(self.run(self.values))


def _distance(a: FloatArray, b: FloatArray) -> FloatArray:
    """Return how far each forecast moved.

    One that is missing from just one run moved infinitely.
    """
    lost_a, lost_b = ~np.isfinite(a), ~np.isfinite(b)
    gap = np.abs(np.where(lost_a, 0, a) - np.where(lost_b, 0, b))
    return np.where(lost_a == lost_b, gap, np.inf)


def _largest_difference(runs: list[FloatArray]) -> float:
    """Return the largest difference in any forecast between any two runs."""
    stacked = np.array(runs)
    return float(_distance(stacked[:, None], stacked[None]).max())


def _end_of_gap(values: FloatArray, start: int) -> int | None:
    """Find the first sample after the last gap, from which an interpolation would borrow."""
    missing = np.isnan(values)
    ends = np.flatnonzero(missing[start - 1 : -1] & ~missing[start:])
    return start + int(ends[-1]) if ends.size else None


def _planted_gap(
    subject: _PipelineUnderTest, runs: int, rng: np.random.Generator
) -> LookAhead | None:
    """Make a gap in the series and probe after it. Return None if the pipeline takes no gaps."""
    cut = subject.start + len(subject.unchanged[0]) // 2
    values = subject.values.copy()
    values[max(cut - _PLANTED_GAP, 1) : cut] = np.nan
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        gapped = _PipelineUnderTest(
            subject.pipeline, values, subject.start, subject.horizon, runs=0
        )
        try:
            gapped.unchanged = [gapped.run(values) for _ in range(runs)]
            if not np.isfinite(gapped.unchanged[0][: cut - subject.start + 1]).any():
                return None
            probe = gapped.probe(cut, "raised", rng)
            return replace(probe, change="raised after a planted gap", planted_gap=True)
        except Exception:  # However it refuses a gap, it has not filled it from the future.
            return None
        finally:
            subject.calls += gapped.calls


def look_ahead(
    pipeline: Pipeline,
    series: ArrayLike,
    start: int,
    *,
    horizon: int = 1,
    plant_gap: bool = True,
    seed: int = 0,
) -> LookAhead:
    """Test whether `pipeline(series, start)` uses values from the time it forecasts, or later.

    The pipeline runs twice on `series`, so that randomness is not taken for a leak, and once for
    each of three changes to the future. A random pipeline that seems to leak is run again, until
    that is beyond chance.

    Args:
        pipeline: Returns one forecast for each value of `series[start:]`, or an array of origins
            by steps, whose row `i` is made from `series[:start + i]`.
        series: In any unit. NaN marks a gap, and one more change then follows a gap.
        start: The index of the first sample to forecast.
        horizon: How many samples ahead a single forecast for each value is made.
        plant_gap: In a series with no gap, make one, at the cost of two more runs.
        seed: For the changes, and for Python's and NumPy's global generators before each run.

    >>> series = np.sin(np.arange(50.0))
    >>> look_ahead(lambda x, start: x[start - 1 : -1], series, 40).leaks
    False
    >>> look_ahead(lambda x, start: x[start - 1 : -1], series, 40, horizon=2).leaks
    True
    """
    values = np.array(series, dtype=np.float64)
    arrays.series(np.where(np.isnan(values), 0, values), name="series")
    if not 1 <= start < values.size:
        raise ValueError(f"start is {start}, but must be from 1 to {values.size - 1}")
    if np.isnan(values[start:]).all():
        raise ValueError("series has no value from start on")
    if horizon < 1:
        raise ValueError(f"horizon is {horizon}, but must be at least 1")
    rng = np.random.default_rng(seed)
    subject = _PipelineUnderTest(_seeded(seed)(pipeline), values, start, horizon, runs=2)
    if not np.isnan(values).any():
        arrays.finite(subject.unchanged[0].ravel(), name="the pipeline's forecasts")
    elif not np.isfinite(subject.unchanged[0]).any():
        raise ValueError("pipeline returned no finite forecast")

    # The first cut catches a fit that reaches past `start`. The later two are an odd distance
    # apart, so that work done in blocks cannot have a block's edge at both.
    span = len(subject.unchanged[0])
    middle = start + int(0.38 * span)
    late = min(middle + (int(0.47 * span) | 1), values.size - 1)
    probes = [
        subject.probe(start, "raised", rng),
        subject.probe(middle, "mirrored and lowered", rng),
        subject.probe(late, "made noisy", rng),
    ]
    if (cut := _end_of_gap(values, start)) is not None:
        probes.append(replace(subject.probe(cut, "raised", rng), change="raised after a gap"))
    elif plant_gap and (probe := _planted_gap(subject, 2 if probes[0].noise else 1, rng)):
        probes.append(probe)
    worst = max(probes, key=lambda probe: (probe.leaks, not probe.conclusive, probe.shift))
    return replace(worst, calls=subject.calls)
