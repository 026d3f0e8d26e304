"""Compares a run on changed data with the base run: which rows moved, and whether only in scale.

A scaler that is fitted to all rows moves every value, but all along one straight line. Telling that
from other moves is what tells a leaking scaler from a graver leak.
"""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from hipot.leaks.datafile import Mask
from hipot.leaks.forecasts import ForecastSeries
from hipot.leaks.runs import ModelCall, ScriptRun
from oilpaper.arrays import FloatArray

_MOST_ROWS_FOR_A_LINE = 2000


def moved_rows(before: FloatArray, after: FloatArray | None, slack: float = 1.0) -> Mask:
    """Mark the rows in which two tables differ by over `slack` times single-precision rounding.

    All rows are marked if the second table is missing or has another shape.
    """
    if after is None or after.shape != before.shape:
        return np.ones(len(before), bool)
    if not before.size or before.tobytes() == after.tobytes():
        return np.zeros(len(before), bool)
    finite = np.where(np.isfinite(before), before, 0.0)
    size, spread = np.abs(finite).max(axis=0), finite.std(axis=0)
    rounding = np.minimum(1e-6 * size, np.where(spread, 1e-3 * spread, np.inf))
    with np.errstate(invalid="ignore"):
        is_near = np.abs(after - before) <= slack * rounding + 1e-12 * size.max()
    is_same = is_near | (before == after) | (np.isnan(before) & np.isnan(after))
    return np.asarray(~is_same.all(axis=1))


def moved_columns(before: FloatArray, after: FloatArray | None) -> Mask:
    """Mark the columns in which two tables differ, or return one False if they cannot be paired."""
    if after is None or after.shape != before.shape or not before.shape[1]:
        return np.array([False])
    pairs = zip(before.T, after.T, strict=True)
    return np.array([moved_rows(old[:, None], new[:, None]).any() for old, new in pairs])


def _robust_line(x: FloatArray, y: FloatArray) -> tuple[float, float]:
    """Return the slope and offset of the rising line that most points follow, ignoring the others.

    The answer is the identity if most values are unchanged, or if the line would not rise.
    """
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    if not x.size or (np.mean(x == y) > 0.5 and np.unique(x[x == y]).size != 1):
        return 1.0, 0.0
    is_step = np.diff(x) != 0
    if not is_step.any():
        return 1.0, float(np.median(y - x))
    offsets = y - np.median(np.diff(y)[is_step] / np.diff(x)[is_step]) * x
    deviations = np.abs(offsets - np.median(offsets))
    is_on_line = deviations <= 5 * np.median(deviations) + 1e-6 * np.abs(y).max()
    x, y = x[is_on_line], y[is_on_line]
    slope = float((x - x.mean()) @ (y - y.mean()) / x.var() / x.size) if np.ptp(x) else 0.0
    return (slope, float(y.mean() - slope * x.mean())) if slope > 0 else (1.0, 0.0)


@dataclass(frozen=True)
class _Rescaling:
    """A change of each column's scale between two runs: `after = slope * before + offset`."""

    slope: FloatArray
    offset: FloatArray

    @classmethod
    def between(cls, before: FloatArray, after: FloatArray | None) -> "_Rescaling":
        """Fit the change of scale that most rows of a table follow, whatever the others did."""
        slope, offset = np.ones(before.shape[1]), np.zeros(before.shape[1])
        if after is not None and after.shape == before.shape:
            sample = slice(None, None, len(before) // _MOST_ROWS_FOR_A_LINE + 1)
            for column, (x, y) in enumerate(zip(before[sample].T, after[sample].T, strict=True)):
                slope[column], offset[column] = _robust_line(x, y)
        return cls(slope, offset)

    def undo(self, after: FloatArray) -> FloatArray:
        """Return a table in the scale that it had before, or as it is if its width does not fit."""
        if self.slope.size not in (1, after.shape[1]):
            return after
        return (after - self.offset) / self.slope

    def unexplained_rows(self, before: FloatArray, after: FloatArray | None) -> Mask:
        """Mark the rows in which two tables still differ once this change of scale is undone."""
        return moved_rows(before, None if after is None else self.undo(after), slack=30)


def rows_moved_beyond_scale(before: FloatArray, after: FloatArray | None) -> Mask:
    """Mark the rows in which two tables differ by more than a rescaling of each column explains."""
    moved = moved_rows(before, after)
    if not moved.any():
        return moved
    return moved & _Rescaling.between(before, after).unexplained_rows(before, after)


class TrainingChange(Enum):
    """How the data that a model was fitted to differs between two runs."""

    NONE = auto()
    SCALE_ONLY = auto()
    SOME_ROWS = auto()
    MOST_ROWS = auto()


@lru_cache(maxsize=256)
def _fit_differences(fit: ModelCall, other: ModelCall | None) -> tuple[bool, bool]:
    """Return whether a fit's training data differs in another run, and whether its validation does.

    If the other run lacks the fit, the training data counts as different.
    """
    if other is None:
        return True, False
    training = moved_rows(fit.X, other.X).any() or moved_rows(fit.y, other.y).any()
    validation = fit.validation is not None and moved_rows(fit.validation, other.validation).any()
    return bool(training), bool(validation)


@dataclass(frozen=True, eq=False)
class ForecastResponse:
    """How a series of forecasts in some run differs from the same series in the base run.

    A forecast counts as moved if its value, its inputs, or the data behind its model differ.
    """

    series: ForecastSeries
    run: ScriptRun
    ignores_outputs: bool = False
    """Compare only what goes into the models, for a script whose training does not repeat."""

    @cached_property
    def _forecasts(self) -> FloatArray:
        """The values of the forecasts in the run that is compared with the base run."""
        return self.series.forecasts_in(self.run)

    @cached_property
    def moved_outputs(self) -> Mask:
        """For each forecast, whether its value differs from the base run's."""
        if self.ignores_outputs:
            return np.zeros(len(self.series), bool)
        return moved_rows(self.series.forecasts, self._forecasts)

    @cached_property
    def moved_inputs(self) -> Mask:
        """For each forecast, whether its model was given other inputs than in the base run."""
        if self.series.source != "model":
            return np.zeros(len(self.series), bool)
        return moved_rows(self.series.inputs, self.series.call_table(self.run, "X"))

    @cached_property
    def _moved_fits(self) -> Mask:
        """For each forecast, two flags: whether its model's training and validation data differ."""
        series = self.series
        if series.source != "model":
            return np.zeros((len(series), 2), bool)
        by_call = [
            _fit_differences(series.base.calls[call.fit], self.run.calls.get(call.fit))
            if call.fit
            else (False, False)
            for call in series.calls
        ]
        by_row = np.repeat(by_call, [len(call.y) for call in series.calls], axis=0)
        return by_row if series.kept_rows is None else by_row[series.kept_rows]

    @property
    def moved_training(self) -> Mask:
        """For each forecast, whether its model was fitted to other data than in the base run."""
        return self._moved_fits[:, 0]

    @property
    def moved_validation(self) -> Mask:
        """For each forecast, whether the data that stopped its model's training early differs."""
        return self._moved_fits[:, 1]

    @cached_property
    def moved_count(self) -> int:
        """How many forecasts differ in value, in inputs, or in the data behind their model."""
        return int((self.moved_outputs | self.moved_inputs | self._moved_fits.any(axis=1)).sum())

    @cached_property
    def base_fit(self) -> ModelCall | None:
        """The fit behind the first forecast in the base run, if that was seen."""
        key = self.series.calls[0].fit if self.series.calls else None
        return self.series.base.calls[key] if key else None

    @property
    def changed_fit(self) -> ModelCall | None:
        """The fit behind the first forecast in the compared run, if that run made it."""
        return self.run.calls.get(self.base_fit.key) if self.base_fit else None

    @cached_property
    def moved_training_rows(self) -> tuple[Mask, Mask]:
        """Which training rows moved by more than a rescaling: for the inputs, and the targets."""
        if not self.base_fit:
            return np.zeros(0, bool), np.zeros(0, bool)
        changed = self.changed_fit
        return (
            rows_moved_beyond_scale(self.base_fit.X, changed.X if changed else None),
            rows_moved_beyond_scale(self.base_fit.y, changed.y if changed else None),
        )

    @property
    def training_change(self) -> TrainingChange:
        """How much of the training data behind the first forecast differs from the base run's."""
        if not self.moved_training[0]:
            return TrainingChange.NONE
        share = float(np.logical_or(*self.moved_training_rows).mean())
        if not share:
            return TrainingChange.SCALE_ONLY
        return TrainingChange.SOME_ROWS if share < 0.5 else TrainingChange.MOST_ROWS

    def _training_rescaling(self, part: Literal["X", "y"]) -> _Rescaling:
        """Return the change of scale of the first model's training inputs (`X`) or targets."""
        if not self.base_fit:
            return _Rescaling(np.ones(1), np.zeros(1))
        before, after = getattr(self.base_fit, part), getattr(self.changed_fit, part, None)
        return _Rescaling.between(before, after)

    @cached_property
    def inputs_moved_beyond_scale(self) -> Mask:
        """For each forecast, whether its inputs moved beyond the training data's rescaling."""
        before, after = self.series.inputs, self.series.call_table(self.run, "X")
        return self.moved_inputs & self._training_rescaling("X").unexplained_rows(before, after)

    @property
    def changed_choices(self) -> list[str]:
        """The names of variables, such as `best_model`, that hold another choice than at first."""
        return [
            name
            for name, choice in self.series.base.choices.items()
            if self.run.choices.get(name, choice).settings != choice.settings
        ]

    def shift(self, allowed: int) -> float | None:
        """Return the largest move of a forecast, in standard deviations of its target, or None.

        The `allowed` largest moves are left out, and a change of the target's scale is undone.
        """
        series, after = self.series, self._forecasts
        if series.source == "score":
            target = series.call_table(series.base, series.other_argument)
            changed_target = series.call_table(self.run, series.other_argument)
            after = _Rescaling.between(target, changed_target).undo(after)
        else:
            fit = self.base_fit
            target = fit.y if fit and fit.y.size else series.forecasts
            if self.training_change in (TrainingChange.SCALE_ONLY, TrainingChange.SOME_ROWS):
                after = self._training_rescaling("y").undo(after)
        moves = np.sort(np.abs(after - series.forecasts).max(axis=1))[: len(series) - allowed]
        moves, spread = moves[np.isfinite(moves)], float(np.nanstd(target, axis=0).max())
        return float(moves[-1]) / spread if moves.size and spread else None
