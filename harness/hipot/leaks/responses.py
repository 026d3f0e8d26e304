"""How one stream of forecasts responded to a change of the data."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from hipot.leaks.moves import Mask, Rescaling, moved, moved_apart_from_scale
from hipot.leaks.runs import Call, Run
from hipot.leaks.streams import Stream
from oilpaper.arrays import FloatArray

How = Literal["not", "in scale", "in some rows", "throughout"]


@lru_cache(maxsize=256)
def _changed(fit: Call, other: Call | None) -> tuple[bool, bool]:
    """Whether its training data differs, and whether the data that steered it does."""
    if other is None:
        return True, False
    steered = fit.validation is not None and moved(fit.validation, other.validation).any()
    return bool(moved(fit.X, other.X).any() or moved(fit.y, other.y).any()), bool(steered)


@dataclass(frozen=True, eq=False)
class Response:
    """A forecast has moved if it, its inputs or what its model learnt from are different."""

    stream: Stream
    run: Run
    by_inputs_alone: bool = False
    """For a script whose training does not repeat exactly."""

    @cached_property
    def forecasts(self) -> FloatArray:
        return self.stream.table(self.run)

    @cached_property
    def outputs(self) -> Mask:
        return moved(self.stream.forecasts, self.forecasts) & (not self.by_inputs_alone)

    @cached_property
    def inputs(self) -> Mask:
        if self.stream.source != "model":
            return np.zeros(len(self.stream), bool)
        return moved(self.stream.inputs, self.stream.table(self.run, "X"))

    @cached_property
    def _fits(self) -> Mask:
        stream, fits = self.stream, self.stream.base.calls
        if stream.source != "model":
            return np.zeros((len(stream), 2), bool)
        changes = [
            _changed(fits[call.fit], self.run.calls.get(call.fit)) if call.fit else (False, False)
            for call in stream.calls
        ]
        by_row = np.repeat(changes, [len(call.y) for call in stream.calls], axis=0)
        return by_row if stream.kept is None else by_row[stream.kept]

    @property
    def learnt(self) -> Mask:
        return self._fits[:, 0]

    @property
    def steered(self) -> Mask:
        return self._fits[:, 1]

    @cached_property
    def count(self) -> int:
        return int((self.outputs | self.inputs | self.learnt | self.steered).sum())

    @cached_property
    def fits(self) -> tuple[Call, Call | None] | None:
        """The fit behind its first forecast, in the two runs."""
        key = self.stream.calls[0].fit if self.stream.calls else None
        return key and (self.stream.base.calls[key], self.run.calls.get(key))

    @cached_property
    def training_rows(self) -> tuple[Mask, Mask]:
        """The inputs and the targets of that fit that moved by more than their scale."""
        if not self.fits:
            return np.zeros(0, bool), np.zeros(0, bool)
        fit, other = self.fits
        X, y = (moved_apart_from_scale(getattr(fit, n), getattr(other, n, None)) for n in "Xy")
        return X, y

    @property
    def fit_moved(self) -> How:
        if not self.learnt[0]:
            return "not"
        share = float(np.logical_or(*self.training_rows).mean())
        return "in scale" if not share else "in some rows" if share < 0.5 else "throughout"

    def _rescaling(self, part: str) -> Rescaling:
        if not self.fits:
            return Rescaling(np.ones(1), np.zeros(1))
        return Rescaling.between(getattr(self.fits[0], part), getattr(self.fits[1], part, None))

    @cached_property
    def own_inputs(self) -> Mask:
        """The forecasts whose inputs moved by more than the scale of the training data."""
        after = self.stream.table(self.run, "X")
        return self.inputs & self._rescaling("X").moved(self.stream.inputs, after)

    @property
    def choices(self) -> list[str]:
        """The variables in which the script now holds another choice."""
        before = self.stream.base.chosen.items()
        return [name for name, one in before if self.run.chosen.get(name, one)[1] != one[1]]

    def shift(self, allowed: int) -> float | None:
        """The largest move beyond the `allowed` ones, in standard deviations of the target."""
        stream = self.stream
        if stream.source == "score":
            target = stream.table(stream.base, stream.other_argument)
            changed_target = stream.table(self.run, stream.other_argument)
            after = Rescaling.between(target, changed_target).undone(self.forecasts)
        else:
            target = self.fits[0].y if self.fits and self.fits[0].y.size else stream.forecasts
            rescaled = self.fit_moved in ("in scale", "in some rows")
            after = self._rescaling("y").undone(self.forecasts) if rescaled else self.forecasts
        assert after is not None
        moves = np.sort(np.abs(after - stream.forecasts).max(axis=1))[: len(stream) - allowed]
        moves, spread = moves[np.isfinite(moves)], float(np.nanstd(target, axis=0).max())
        return float(moves[-1]) / spread if moves.size and spread else None
