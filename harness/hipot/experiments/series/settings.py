"""The settings of a series experiment. Lengths are in rows."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, StrictInt, field_validator, model_validator

from hipot.data.splits import Spans, check_lengths, chronological_spans
from hipot.experiments.families.network import Training
from hipot.experiments.metrics import METRICS
from hipot.experiments.models import Model
from hipot.experiments.registry import OrItsNames, Registry, Several
from hipot.experiments.series.pipeline import Windows
from hipot.experiments.series.sources import SOURCES, Curve, Log, Source
from hipot.experiments.series.steps import STEPS, Decompose, Step
from hipot.spec.fields import Part, bad_key
from hipot.spec.schema import Spec
from oilpaper.forecast.decomposed import FitOn

MAX_HORIZON = 100_000


class Data(Part):
    from_: Several[str] = Field(alias="from", min_length=1, max_length=50)
    target: Several[str] = Field(["OT"], min_length=1)
    inputs: Several[str] = []
    """By default the targets."""
    source: Annotated[Source, SOURCES] = Log()

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.target, *self.inputs]))


class Split(Part):
    def spans(self, curve: Curve) -> Spans:
        """Raises a `ValueError` that says why the curve cannot be split so."""
        raise NotImplementedError


SPLITS: Registry[type[Split]] = Registry("split")


@SPLITS.register("chronological")
class Chronological(Split):
    """Training, validation if there are three parts, and the test. Later rows go unused."""

    parts: list[StrictInt | float | str] = Field(min_length=2, max_length=3)

    @field_validator("parts")
    @classmethod
    def _lengths(cls, parts: list[int | float | str]) -> list[int | float | str]:
        check_lengths(parts)
        return parts

    def spans(self, curve: Curve) -> Spans:
        return chronological_spans(self.parts, len(curve.values), curve.steps_per_day)


Length = Annotated[StrictInt, Field(ge=1, le=MAX_HORIZON)]


class Prepared(Part):
    prepare: Several[Annotated[Step, STEPS]] = []


class Forecasting(Part):
    lookback: Several[Annotated[StrictInt, Field(ge=1, le=10_000)]] = Field([24], min_length=1)
    horizon: Several[Length] = Field([1], min_length=1)
    way: Literal["one-step", "recursive", "direct"] = "recursive"
    channels: Literal["joint", "independent"] = "joint"
    stride: Length = 1
    """Only every so many steps of the horizon are forecast and scored, the last among them."""
    reach: Length = 1
    """Recursive forecasts go at least this far, so that shorter horizons need no new training."""
    dropout_passes: int = Field(0, ge=0, le=1000)
    dropout_seeds: int = Field(100, ge=1)
    """Only the first so many seeds get those passes."""


class Decomposing(Part):
    """What holds for each decomposition that does not say otherwise."""

    fit_on: FitOn = "train"
    window: int = Field(512, ge=16, le=65_536)
    channels: int = Field(4, ge=2, le=32)
    inputs_from: Literal["training", "past"] = "training"
    """With `past`, a model is fed decompositions of the past, whatever it was trained on."""

    def applied_to(self, step: Step) -> Step:
        if not isinstance(step, Decompose):
            return step
        unsaid = type(step).model_fields.keys() - step.model_fields_set
        return step.model_copy(update=self.model_dump(include=unsaid))


class Scoring(Part):
    names: Several[Annotated[str, METRICS["series"]]] = Field(["rmse", "mae"], min_length=1)
    steps: Literal["last", "all"] = "last"
    scale: Literal["raw", "standardised", "min-max"] = "raw"
    drop_last: Length | None = None
    """A batch size. The origins that do not fill a last batch are left out."""
    last_share: float = Field(1, gt=0, le=1)
    """Only this much of the test span is scored, at its end."""

    def scored(self, origins: range) -> range:
        """Those of the test span that count."""
        origins = origins[len(origins) - max(1, round(self.last_share * len(origins))) :]
        return origins[: len(origins) - len(origins) % (self.drop_last or 1)]


class ProtocolSettings(Prepared):
    """How a series is split, prepared, forecast and scored under one protocol."""

    data: Data
    split: Annotated[Split, SPLITS]
    decomposition: Decomposing = Decomposing()
    forecast: Forecasting = Forecasting()
    windows: Windows = Windows()
    training: Training = Training()
    seeds: int = Field(1, ge=1, le=100)
    tuning_curves: int = Field(1, ge=1)
    """A choice among candidates is made on the first so many curves, and then serves all."""
    models: Several[str] = Field([], max_length=200)
    metrics: Annotated[Scoring, OrItsNames] = Scoring()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        data, forecast = self.data, self.forecast
        own_past = set(data.inputs or data.target) == set(data.target)
        if not own_past and forecast.channels == "independent":
            raise bad_key("data", "with independent channels, the inputs are the targets.")
        if not own_past and forecast.way == "recursive" and max(forecast.horizon) > 1:
            raise bad_key("data", "a recursive forecast needs the inputs to be the targets.")
        if forecast.dropout_passes == 1:
            raise bad_key("forecast", "one dropout pass has no spread.")
        return self

    def steps_of(self, model: Model, spec: Spec) -> list[Step]:
        """Return the experiment's steps, and then the model's own."""
        steps = [*self.prepare, *model.own_steps(spec, Prepared).prepare]
        return [self.decomposition.applied_to(step) for step in steps]

    def leads(self, horizon: int) -> Sequence[int]:
        """The steps ahead that are scored."""
        stride = self.forecast.stride if self.metrics.steps == "all" else horizon
        return range((horizon - 1) % stride + 1, horizon + 1, stride)
