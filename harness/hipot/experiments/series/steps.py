"""The steps that prepare a series for a model."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, StrictInt

from hipot.experiments.families.base import Array
from hipot.experiments.registry import Registry
from hipot.spec.fields import Part
from oilpaper.forecast import decomposed
from oilpaper.forecast.decomposed import FitOn

_TIME = -2
"""The axis of time, in what a scaler measures."""


class Step(Part):
    """A step is `fit_on` either `all` the series, the `train` span, or a window's `past`.

    A new step is a `Scaler` or a `Decompose`, registered in `STEPS`.
    """


STEPS: Registry[type[Step]] = Registry("step")


@dataclass(frozen=True)
class Scale:
    """What is taken from each value, and what it is then divided by."""

    centre: Array | float = 0.0
    spread: Array | float = 1.0

    def of_first(self, columns: int) -> "Scale":
        return Scale(*(np.atleast_1d(x)[..., :columns] for x in (self.centre, self.spread)))


class Scaler(Step):
    """It scales each column, and after a decomposition each component."""

    fit_on: FitOn = "train"

    def measure(self, values: Array, so_far: Scale) -> Scale:
        raise NotImplementedError


def _scale(centre: Array, spread: Array) -> Scale:
    # A constant column's deviation is rounding, not zero.
    return Scale(centre, np.where(spread > 1e-12 * np.abs(centre), spread, 1))


@STEPS.register("standardise")
class Standardise(Scaler):
    """To a mean of 0 and a standard deviation of 1."""

    def measure(self, values: Array, so_far: Scale) -> Scale:
        mean = values.mean(_TIME, np.float64, keepdims=True)
        return _scale(mean, values.std(_TIME, np.float64, keepdims=True))


@STEPS.register("min-max")
class MinMax(Scaler):
    """To the range from 0 to 1."""

    def measure(self, values: Array, so_far: Scale) -> Scale:
        return _scale(values.min(_TIME, keepdims=True), np.ptp(values, _TIME, keepdims=True))


@STEPS.register("subtract-last")
class SubtractLast(Scaler):
    """Each window ends at 0, so that a model forecasts the change."""

    fit_on: Literal["past"] = "past"

    def measure(self, values: Array, so_far: Scale) -> Scale:
        return Scale(values[..., -1:, :].copy(), so_far.spread)


class Decompose(Step):
    """Each component is forecast, and the forecasts are added up."""

    fit_on: FitOn = "train"
    window: int = Field(512, ge=16, le=65_536)
    """How much of the past a decomposition reads, where it reads only the past."""
    joint: bool = False
    """One model reads and forecasts all components, in place of one model for each."""

    def method(self) -> decomposed.Decomposition:
        raise NotImplementedError


@STEPS.register("emd")
class Emd(Decompose):
    """Empirical mode decomposition."""

    engine: Literal["numba", "pyemd"] = "numba"
    channels: int = Field(4, ge=2, le=32)
    """With `fit_on: past`, the number of components: the fastest modes, then all the rest."""

    def method(self) -> decomposed.Decomposition:
        return decomposed.Emd(self.engine, self.window, self.channels)


@STEPS.register("wavelet")
class Wavelet(Decompose):
    """A discrete wavelet's details and approximation."""

    wavelet: str = Field("db8", pattern=r"^(haar|db([1-9]|[12]\d|3[0-8])|sym([2-9]|1\d|20))$")
    levels: Annotated[StrictInt, Field(ge=1, le=12)] = 3

    @property
    def shortest(self) -> int:
        """The fewest samples that this many levels take."""
        taps = 2 * int(self.wavelet.lstrip("dbsymhar") or 1)
        return (taps - 1) << self.levels

    def method(self) -> decomposed.Decomposition:
        return decomposed.Wavelet(self.wavelet, self.levels, self.window)
