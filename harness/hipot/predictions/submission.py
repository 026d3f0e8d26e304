"""Forecasts as each reader hands them to the scorer: placed on a series, with their baselines."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from hipot.experiments.series.held_out import HeldOutBaselines, HeldOutSeries
from oilpaper.arrays import FloatArray

Doubt = Literal["too-good", "worse-than-a-constant", "a-row-late", "twice-the-last-value"]
"""A sign of a fault that an honest forecast could show too, and so no ground to refuse it."""
SCALES = {
    "raw": "in the data's own units",
    "standardised": "standardised on the training span",
    "min-max": "min-max scaled on the training span",
}
"""Each of the usual scales by its name, as it reads after "the values are"."""


@dataclass(frozen=True, kw_only=True)
class Submission(ABC):
    """The forecasts of one file. A subclass adds what its reader found out on the way."""

    source: str
    """What to call the file in a message."""
    baselines: HeldOutBaselines
    starts: range
    """For each window that is scored, the row of the series that its first value forecasts."""
    tested_metrics: tuple[str, ...]
    """The metrics by which the forecasts are tested against each baseline."""
    like_printed: bool
    """The spec scores just these columns, windows and steps, so its printed rows compare."""

    @property
    def series(self) -> HeldOutSeries:
        """Return the series that is forecast, with its split into training and test spans."""
        return self.baselines.series

    @abstractmethod
    def forecasts(self) -> Iterator[FloatArray]:
        """Yield consecutive parts of [windows, steps, targets], in the data's own units."""

    @abstractmethod
    def doubt(self, rmse: float, baseline_rmses: Sequence[float]) -> Doubt | None:
        """Return any sign that the forecasts are faulty, given their RMSE and the baselines'.

        Each kind of file has its own faults. One that is certain raises `InputError`.
        """


def steps(count: int) -> str:
    """Return "1 step" or "3 steps", without the sign."""
    return "1 step" if abs(count) == 1 else f"{abs(count)} steps"


def windows_against_test(series: HeldOutSeries, starts: range, length: int) -> str:
    """Say where a file's windows lie, and where those of the test span do."""
    every = f", one every {steps(starts.step)}," if starts.step > 1 else ""
    first, last = series.time(starts[0]), series.time(starts[-1] + length - 1)
    test_first, test_last = series.time(series.spans.validation), series.time(series.spans.test - 1)
    return (
        f"{len(starts):,} windows{every} run from {first} to {last}, but the spec tests on "
        f"{len(series.test_windows(length)):,} from {test_first} to {test_last}"
    )
