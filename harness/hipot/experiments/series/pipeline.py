"""What a worker is told to train on a series, and the steps that prepare the series for it.

A `Pipeline` describes one fit in full: its steps, its windows and its estimator. A
`ForecastRequest` says which forecasts are wanted of it. Together they are a trial's settings.

A step is a `Scaler`, which shifts and stretches the values, or a `Decompose`, which splits the
series into components. `fitting` applies and undoes those two kinds, and no other. A new step is a
class registered in `STEPS`, as `docs/architecture.md` shows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, StrictInt

from hipot.experiments.estimators import FAMILIES, Array, ModelFamily
from hipot.experiments.registry import Registry
from hipot.records import Record
from hipot.spec.fields import Part
from hipot.trials.trial import Arrays, Trial
from oilpaper.arrays import IntArray
from oilpaper.forecast import decomposed
from oilpaper.forecast.decomposed import FitOn

_TIME = -2
"""The axis of time, in what a scaler measures."""


class SeriesStep(Part):
    """One step of `prepare`: a `Scaler` or a `Decompose`, registered in `STEPS`.

    It is `fit_on` either `all` the series, the `train` span, or each window's `past`.
    """


STEPS: Registry[type[SeriesStep]] = Registry("step")


@dataclass(frozen=True)
class Scale:
    """An affine scaling: a scaled value is `(value - centre) / spread`."""

    centre: Array | float = 0.0
    spread: Array | float = 1.0

    def of_first(self, columns: int) -> "Scale":
        """Return the scaling of just the first so many columns, which are the targets."""
        return Scale(*(np.atleast_1d(x)[..., :columns] for x in (self.centre, self.spread)))


class Scaler(SeriesStep):
    """A step that shifts and stretches each column, and after a decomposition each component."""

    fit_on: FitOn = "train"

    def measure(self, values: Array, so_far: Scale) -> Scale:
        """Fit the scaling to unscaled `values`, which are [..., time, columns].

        The result keeps the axis of time, at length 1. It replaces `so_far`, the scaling of the
        earlier steps, so pass on whichever part of that should stay.
        """
        raise NotImplementedError


def _scale(centre: Array, spread: Array) -> Scale:
    """Return a scaling by this centre and spread, which leaves a constant column unstretched."""
    # A constant column's deviation is rounding, not zero.
    return Scale(centre, np.where(spread > 1e-12 * np.abs(centre), spread, 1))


@STEPS.register("standardise")
class Standardise(Scaler):
    """To a mean of 0 and a standard deviation of 1."""

    def measure(self, values: Array, so_far: Scale) -> Scale:
        """Return the scaling by each column's mean and standard deviation over time."""
        mean = values.mean(_TIME, np.float64, keepdims=True)
        return _scale(mean, values.std(_TIME, np.float64, keepdims=True))


@STEPS.register("min-max")
class MinMax(Scaler):
    """To the range from 0 to 1."""

    def measure(self, values: Array, so_far: Scale) -> Scale:
        """Return the scaling by each column's minimum and range over time."""
        return _scale(values.min(_TIME, keepdims=True), np.ptp(values, _TIME, keepdims=True))


@STEPS.register("subtract-last")
class SubtractLast(Scaler):
    """Each window ends at 0, so that a model forecasts the change."""

    fit_on: Literal["past"] = "past"

    def measure(self, values: Array, so_far: Scale) -> Scale:
        """Return the scaling that subtracts each window's last value, and keeps the spread."""
        return Scale(values[..., -1:, :].copy(), so_far.spread)


class Decompose(SeriesStep):
    """A step that splits a series into components, whose forecasts are then added up."""

    fit_on: FitOn = "train"
    window: int = Field(512, ge=16, le=65_536)
    """How much of the past a decomposition reads, where it reads only the past."""
    joint: bool = False
    """One model reads and forecasts all components, in place of one model for each."""

    def method(self) -> decomposed.Decomposer:
        """Return the decomposition from `oilpaper` that this step applies, with its options."""
        raise NotImplementedError


@STEPS.register("emd")
class EmdStep(Decompose):
    """Empirical mode decomposition."""

    engine: Literal["numba", "pyemd"] = "numba"
    channels: int = Field(4, ge=2, le=32)
    """With `fit_on: past`, the number of components: the fastest modes, then all the rest."""

    def method(self) -> decomposed.Decomposer:
        """Return the empirical mode decomposition with this step's engine, window and channels."""
        return decomposed.Emd(self.engine, self.window, self.channels)


@STEPS.register("wavelet")
class WaveletStep(Decompose):
    """A discrete wavelet's details and approximation."""

    wavelet: str = Field("db8", pattern=r"^(haar|db([1-9]|[12]\d|3[0-8])|sym([2-9]|1\d|20))$")
    levels: Annotated[StrictInt, Field(ge=1, le=12)] = 3

    @property
    def shortest(self) -> int:
        """The fewest samples that this wavelet can decompose into this many levels."""
        taps = 2 * int(self.wavelet.lstrip("dbsymhar") or 1)
        return (taps - 1) << self.levels

    def method(self) -> decomposed.Decomposer:
        """Return the wavelet decomposition with this step's wavelet, levels and window."""
        return decomposed.Wavelet(self.wavelet, self.levels, self.window)


Range = tuple[int, int, int]
"""The arguments of `range`."""
TRIAL_MODULE = "hipot.experiments.series.fitting"


class Windows(Part):
    """Which windows of the training span a model learns from."""

    skip: float = Field(0, ge=0, lt=1)
    """The share at the start that is left out, of scaling too."""
    stride: int = Field(1, ge=1, le=1000)
    most: int | None = Field(None, ge=10)
    """At most this many, spread evenly."""
    validation: float = Field(0, ge=0, le=0.5)
    """The share that validates, where the split has no validation span."""
    interleaved: bool = False
    """Those lie among the others and not after them, so that training reaches the span's end."""


class ForecastRequest(Record):
    """The origins and leads at which a trained pipeline is to forecast."""

    origins: Range
    """An origin is the first row that a forecast may not read."""
    leads: Range
    past_only: bool = False
    """Inputs come from decompositions of the past, however the training windows were made."""
    passes: int = 0
    """Of Monte Carlo dropout, which adds the outputs `mean` and `spread`."""
    summarised: bool = False
    """Give only each origin's mean `squared` and `absolute` error: the forecasts are too many."""


class Pipeline(Record):
    """All that decides one fit to a series: the steps, the windows, the estimator and the seed.

    Training uses the rows before `train_stop`, and validation those from there to
    `validation_stop`.
    """

    family: Annotated[ModelFamily, FAMILIES]
    steps: Sequence[Annotated[SeriesStep, STEPS]] = ()
    train_stop: int
    validation_stop: int | None = None
    windows: Windows = Windows()
    lookback: int = 1
    leads: Range = (1, 2, 1)
    """What the model learns to give. If that is one step, later ones are fed back in."""
    targets: int = 1
    """The first so many columns are forecast."""
    inputs: Sequence[int] = (0,)
    independent: bool = False
    """Each column is forecast from its own past, by one model for all."""
    steps_per_day: int = 1
    seed: int = 0

    @property
    def decompose(self) -> Decompose | None:
        """The step that decomposes the series, or None if there is none."""
        return next((step for step in self.steps if isinstance(step, Decompose)), None)

    @property
    def history(self) -> int:
        """The rows that a training window needs before its end."""
        step = self.decompose
        return step.window if step and step.fit_on == "past" else self.lookback

    @property
    def train_start(self) -> int:
        """The first row that is trained on, after the share at the start that is skipped."""
        return int(self.windows.skip * self.train_stop)

    def ends(self) -> tuple[IntArray, IntArray]:
        """Return the row that follows each training window, and each validation window."""
        windows, reach = self.windows, range(*self.leads)[-1]
        first = max(self.train_start + self.lookback, self.history)
        ends = np.arange(self.train_stop - reach, first - 1, -windows.stride)[::-1]
        if windows.most and len(ends) > windows.most:
            ends = ends[np.linspace(0, len(ends) - 1, windows.most).round().astype(int)]
        if self.validation_stop:
            return ends, np.arange(
                self.train_stop, self.validation_stop - reach + 1, windows.stride
            )
        order = np.arange(len(ends))
        if windows.interleaved and windows.validation:
            every = round(1 / windows.validation)
            held_out = order[::-1] % every == every // 2
        else:
            held_out = order >= len(ends) - round(windows.validation * len(ends))
        return ends[~held_out], ends[held_out]

    def trial(self, requests: Sequence[ForecastRequest], arrays: Arrays, label: str) -> Trial:
        """Return the trial that trains this pipeline and answers the requests.

        `arrays` holds the series' `values`, as rows by columns. Output `0.value` answers request 0.
        """
        asked = [request.model_dump(mode="json") for request in requests]
        settings = {"pipeline": self.model_dump(mode="json"), "requests": asked}
        cost = self.family.cost(len(self.ends()[0]), self.lookback) * (6 if self.decompose else 1)
        return Trial(f"{TRIAL_MODULE}:forecast", label, settings, arrays, self.family.keras, cost)


def outputs_of_request(outputs: Arrays, number: int) -> Arrays:
    """Return those outputs of a pipeline's trial that answer the request at this position."""
    prefix = f"{number}."
    return {name.removeprefix(prefix): x for name, x in outputs.items() if name.startswith(prefix)}
