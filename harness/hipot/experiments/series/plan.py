"""The settings of a series experiment, and how they become fits, trials and scores.

`ProtocolSettings` holds the settings under one protocol, with lengths in rows. A `ModelSetup` is
one model under those, and a `PlannedFit` is one training of it, on one curve with one seed.
`run_fits` sends fits to a runner, and each fit then scores its own forecast.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, StrictInt, field_validator, model_validator

from hipot.data.logs import Spans, check_lengths, chronological_spans
from hipot.experiments.estimators import RawSeriesFamily, SameTimeYesterday, Training
from hipot.experiments.metrics import METRICS
from hipot.experiments.models import Model
from hipot.experiments.registry import OneOrMore, OrItsNames, Registry
from hipot.experiments.series.metrics import SUMMARISED, CurveForecast
from hipot.experiments.series.pipeline import (
    STEPS,
    Decompose,
    ForecastRequest,
    MinMax,
    Pipeline,
    Range,
    Scale,
    SeriesStep,
    Standardise,
    Windows,
    outputs_of_request,
)
from hipot.experiments.series.sources import SOURCES, Curve, LogSource, SeriesSource
from hipot.records import Evidence, Score
from hipot.spec.fields import Part, bad_key
from hipot.spec.schema import Spec
from hipot.trials.trial import Arrays, TrialRunner
from oilpaper.forecast.decomposed import FitOn
from oilpaper.windows import after

MAX_HORIZON = 100_000


class SeriesData(Part):
    """The `data:` of a series experiment: its data sets, columns and source."""

    from_: OneOrMore[str] = Field(alias="from", min_length=1, max_length=50)
    target: OneOrMore[str] = Field(["OT"], min_length=1)
    inputs: OneOrMore[str] = []
    """By default the targets."""
    source: Annotated[SeriesSource, SOURCES] = LogSource()

    @property
    def columns(self) -> list[str]:
        """The names of the targets and then the other inputs, each once."""
        return list(dict.fromkeys([*self.target, *self.inputs]))


class SeriesSplit(Part):
    """A way to divide a curve into training, validation and test spans."""

    def spans(self, curve: Curve) -> Spans:
        """Return the rows at which the curve's three spans end, or raise a `ValueError`."""
        raise NotImplementedError


SPLITS: Registry[type[SeriesSplit]] = Registry("split")


@SPLITS.register("chronological")
class Chronological(SeriesSplit):
    """Training, validation if there are three parts, and the test. Later rows go unused."""

    parts: list[StrictInt | float | str] = Field(min_length=2, max_length=3)

    @field_validator("parts")
    @classmethod
    def _lengths(cls, parts: list[int | float | str]) -> list[int | float | str]:
        """Return the parts unchanged if they are valid lengths, such as `0.8` or `30 days`."""
        check_lengths(parts)
        return parts

    def spans(self, curve: Curve) -> Spans:
        """Return the rows at which the curve's training, validation and test spans end."""
        return chronological_spans(self.parts, len(curve.values), curve.steps_per_day)


Length = Annotated[StrictInt, Field(ge=1, le=MAX_HORIZON)]


class SeriesSteps(Part):
    """The `prepare:` list of a series experiment, or of one of its models."""

    prepare: OneOrMore[Annotated[SeriesStep, STEPS]] = []


class ForecastSettings(Part):
    """The `forecast:` of a series experiment: how far back it reads, and how far ahead it goes."""

    lookback: OneOrMore[Annotated[StrictInt, Field(ge=1, le=10_000)]] = Field([24], min_length=1)
    horizon: OneOrMore[Length] = Field([1], min_length=1)
    way: Literal["one-step", "recursive", "direct"] = "recursive"
    channels: Literal["joint", "independent"] = "joint"
    stride: Length = 1
    """Only every so many steps of the horizon are forecast and scored, the last among them."""
    reach: Length = 1
    """Recursive forecasts go at least this far, so that shorter horizons need no new training."""
    dropout_passes: int = Field(0, ge=0, le=1000)
    dropout_seeds: int = Field(100, ge=1)
    """Only the first so many seeds get those passes."""


class DecompositionSettings(Part):
    """What holds for each decomposition that does not say otherwise."""

    fit_on: FitOn = "train"
    window: int = Field(512, ge=16, le=65_536)
    channels: int = Field(4, ge=2, le=32)
    inputs_from: Literal["training", "past"] = "training"
    """With `past`, a model is fed decompositions of the past, whatever it was trained on."""

    def applied_to(self, step: SeriesStep) -> SeriesStep:
        """Return a decomposition step with these settings wherever it gave none of its own.

        Any other step is returned as it is.
        """
        if not isinstance(step, Decompose):
            return step
        unset = type(step).model_fields.keys() - step.model_fields_set
        return step.model_copy(update=self.model_dump(include=unset))


class SeriesScoring(Part):
    """The `metrics:` of a series experiment: what is measured, on which rows, in which scale."""

    names: OneOrMore[Annotated[str, METRICS["series"]]] = Field(["rmse", "mae"], min_length=1)
    steps: Literal["last", "all"] = "last"
    scale: Literal["raw", "standardised", "min-max"] = "raw"
    drop_last: Length | None = None
    """A batch size. The origins that do not fill a last batch are left out."""
    last_share: float = Field(1, gt=0, le=1)
    """Only this much of the test span is scored, at its end."""

    def scored(self, origins: range) -> range:
        """Return the test span's origins that count, after `last_share` and `drop_last`."""
        origins = origins[len(origins) - max(1, round(self.last_share * len(origins))) :]
        return origins[: len(origins) - len(origins) % (self.drop_last or 1)]


class ProtocolSettings(SeriesSteps):
    """How a series is split, prepared, forecast and scored under one protocol."""

    data: SeriesData
    split: Annotated[SeriesSplit, SPLITS]
    decomposition: DecompositionSettings = DecompositionSettings()
    forecast: ForecastSettings = ForecastSettings()
    windows: Windows = Windows()
    training: Training = Training()
    seeds: int = Field(1, ge=1, le=100)
    tuning_curves: int = Field(1, ge=1)
    """A choice among candidates is made on the first so many curves, and then serves all."""
    models: OneOrMore[str] = Field([], max_length=200)
    metrics: Annotated[SeriesScoring, OrItsNames] = SeriesScoring()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        """Refuse settings that contradict each other, such as recursion with extra inputs."""
        data, forecast = self.data, self.forecast
        own_past = set(data.inputs or data.target) == set(data.target)
        if not own_past and forecast.channels == "independent":
            raise bad_key("data", "with independent channels, the inputs are the targets.")
        if not own_past and forecast.way == "recursive" and max(forecast.horizon) > 1:
            raise bad_key("data", "a recursive forecast needs the inputs to be the targets.")
        if forecast.dropout_passes == 1:
            raise bad_key("forecast", "one dropout pass has no spread.")
        return self

    def steps_of(self, model: Model, spec: Spec) -> list[SeriesStep]:
        """Return the steps that prepare a model's series: the experiment's, and then its own."""
        steps = [*self.prepare, *model.parse_steps(spec, SeriesSteps).prepare]
        return [self.decomposition.applied_to(step) for step in steps]

    def leads(self, horizon: int) -> Sequence[int]:
        """Return the steps ahead that are scored: just the horizon, or every `stride` up to it."""
        stride = self.forecast.stride if self.metrics.steps == "all" else horizon
        return range((horizon - 1) % stride + 1, horizon + 1, stride)


_FEWEST_WINDOWS = 10
_MOST_VALUES = 300_000_000
_MOST_FORECASTS = 20_000_000
_SUMMARISED_FROM = 100_000
SCALERS = {"standardised": Standardise(), "min-max": MinMax()}
_DIFFERENCES = {"spread": 1, "absolute": 1, "squared": 2}
"""Outputs that a change of scale does not shift, and the power of the unit that each is in."""


def _range(values: Sequence[int]) -> Range:
    """Return the start, stop and step of the `range` that gives these evenly spaced numbers."""
    return values[0], values[-1] + 1, values[1] - values[0] if len(values) > 1 else 1


@dataclass(frozen=True)
class ModelSetup:
    """One model on one data set, under one protocol, at one lookback and horizon."""

    dataset: str
    protocol: str
    settings: ProtocolSettings
    model: Model
    lookback: int | None
    """None for a method that reads no windows."""
    horizon: int
    shortened: bool = False
    evidence: Evidence = "paper-data"

    @property
    def trained(self) -> bool:
        """Whether the model has anything to fit, as repeating the last value has not."""
        return any(family.fitted for family in self.model.families)

    def score(self, metric: str, value: float | None = None, **fields: object) -> Score:
        """Return a score of this model under these settings, with any `fields` replaced.

        A value that is not finite is stored as None.
        """
        identity = {
            "dataset": self.dataset,
            "protocol": self.protocol,
            "model": self.model.name,
            "lookback": self.lookback,
            "horizon": self.horizon,
            "shortened": self.shortened,
            "evidence": self.evidence,
            "trained": self.trained,
            "value": value if value is not None and np.isfinite(value) else None,
        }
        return Score.model_validate(identity | fields | {"metric": metric})


def pipeline_of(
    settings: ProtocolSettings,
    model: Model,
    steps: Sequence[SeriesStep],
    *,
    validates: bool = False,
    **fields: int | Range | None,
) -> Pipeline:
    """Return the pipeline that trains a model under these settings.

    `validates` says that it is a candidate in a choice, and so needs validation windows. `fields`
    gives the pipeline's spans, lookback, leads and seed.
    """
    assert model.family is not None
    windows, columns = settings.windows, settings.data.columns
    if model.family.baseline and not validates:
        windows = Windows(skip=windows.skip)
    if not (validates or model.family.keras):
        windows, fields["validation_stop"] = windows.model_copy(update={"validation": 0}), None
    return Pipeline(
        family=model.family,
        steps=[] if isinstance(model.family, RawSeriesFamily) else steps,
        windows=windows,
        targets=len(set(settings.data.target)),
        inputs=sorted({*map(columns.index, settings.data.inputs or settings.data.target)}),
        independent=settings.forecast.channels == "independent" and len(columns) > 1,
        **fields,
    )


@dataclass(frozen=True)
class PlannedFit:
    """One training of a model on one curve with one seed, and the forecasts wanted of it."""

    setup: ModelSetup
    model: Model
    """The setup's own, or one of its candidates."""
    steps: Sequence[SeriesStep]
    curve: Curve
    spans: Spans
    repeat: int | None
    """Which of the experiment's seeds it has, from 0; None where nothing is random."""
    seed: int
    given_request: ForecastRequest | None = None
    """The windows to forecast, if they are not those of the test span."""

    @cached_property
    def pipeline(self) -> Pipeline:
        """The full description of what to train, as it is sent to a worker."""
        setup, spans, windowed = self.setup, self.spans, self.setup.lookback is not None
        direct = windowed and setup.settings.forecast.way == "direct"
        return pipeline_of(
            setup.settings,
            self.model,
            self.steps,
            validates=bool(setup.model.candidates),
            train_stop=spans.train,
            validation_stop=spans.validation if spans.validation > spans.train else None,
            lookback=setup.lookback or 1,
            leads=_range(setup.settings.leads(setup.horizon) if direct else [1]),
            steps_per_day=max(1, round(self.curve.steps_per_day or 1)),
            seed=0 if self.repeat is None else self.seed,
        )

    @property
    def origins(self) -> range:
        """The origin of every forecast of the test span, or those of the given request.

        If only the last step is scored, the first origins precede the span, so that each of its
        rows is forecast.
        """
        if self.given_request:
            return range(*self.given_request.origins)
        leads = self.setup.settings.leads(self.setup.horizon)
        early = leads[0] - 1 if self.setup.settings.metrics.steps == "last" else 0
        return range(self.spans.validation - early, self.spans.test - leads[-1] + 1)

    @property
    def size(self) -> int:
        """The number of values that it forecasts: origins times scored leads times targets."""
        leads = self.setup.settings.leads(self.setup.horizon)
        return len(self.origins) * len(leads) * self.pipeline.targets

    @cached_property
    def request(self) -> ForecastRequest:
        """The origins and leads at which the worker is to forecast.

        They may be more than are scored, so that a change to the scoring alone trains nothing.
        """
        if self.given_request:
            return self.given_request
        settings, start, stop = self.setup.settings, self.spans.validation, self.spans.test
        forecast, origins, leads = (
            settings.forecast,
            self.origins,
            settings.leads(self.setup.horizon),
        )
        summarised = False
        if forecast.way == "one-step":
            rows = [origins[0] + lead - 1 for lead in leads] if len(origins) == 1 else None
            origins, leads = range(*_range(rows or range(start, stop))), [1]
        elif settings.metrics.steps == "all":
            plain = {*settings.metrics.names} <= SUMMARISED and self.curve.truth is None
            summarised = plain and self.size > _SUMMARISED_FROM
        elif forecast.way == "recursive" and self.setup.lookback is not None:
            reach = max(forecast.reach, *forecast.horizon)
            origins, leads = range(start - reach + 1, stop), range(1, reach + 1)
        sampled = self.pipeline.family.keras and (self.repeat or 0) < forecast.dropout_seeds
        from_past = settings.decomposition.inputs_from == "past"
        return ForecastRequest(
            origins=_range(origins),
            leads=_range(leads),
            past_only=from_past and bool(self.pipeline.decompose),
            passes=forecast.dropout_passes if sampled else 0,
            summarised=summarised,
        )

    @property
    def arrays(self) -> Arrays:
        """The data for its trial: the curve's values, and its extras if it reads no windows."""
        return {"values": self.curve.values, **({} if self.setup.lookback else self.curve.extras)}

    def scored_part(self, outputs: Arrays, facts: Arrays) -> CurveForecast:
        """Pick the scored origins and leads from a trial's outputs, and set them beside the truth.

        The result is in the scale in which the experiment scores.
        """
        scoring, request = self.setup.settings.metrics, self.request
        origins = np.array(scoring.scored(self.origins), dtype=int)
        leads = np.array(self.setup.settings.leads(self.setup.horizon))
        asked, ahead = origins[:, None], leads
        if self.setup.settings.forecast.way == "one-step":
            asked, ahead = asked + leads - 1, np.ones_like(leads)
        rows = (asked - request.origins[0]) // request.origins[2]
        steps = (ahead - request.leads[0]) // request.leads[2]
        readings = self.curve.values[:, : self.pipeline.targets]
        if request.summarised:
            scored = {name: values[rows] for name, values in outputs.items() if values.ndim == 2}
        else:
            scored = {name: values[rows, steps] for name, values in outputs.items()}
            truth = readings if self.curve.truth is None else self.curve.truth
            scored |= {"actual": after(truth, origins, leads), "last": readings[origins - 1, None]}
        if scoring.scale in SCALERS:
            scale = SCALERS[scoring.scale].measure(readings[: self.spans.train], Scale())
            for name, values in scored.items():
                centre = 0 if name in _DIFFERENCES else scale.centre
                scored[name] = (values - centre) / scale.spread ** _DIFFERENCES.get(name, 1)
        return CurveForecast(
            curve=self.curve, origins=origins, leads=leads, outputs=scored, facts=facts
        )

    def scores(self, forecast: CurveForecast) -> Iterator[Score]:
        """Yield a forecast's score by each metric, skipping those whose inputs the model lacks."""
        blocks = list(forecast.blocks()) if forecast.finite and self.curve.name is None else []
        for name in self.setup.settings.metrics.names:
            metric = METRICS["series"][name]
            if not forecast.has(metric.needs):
                continue
            value = metric.measure(forecast) if forecast.finite else None
            parts = list(map(metric.measure, blocks)) if metric.blocks and value is not None else []
            yield self.setup.score(
                name,
                value,
                seed=self.repeat,
                case=self.curve.name,
                better=metric.better,
                blocks=() if None in parts else tuple(float(f"{part:.5g}") for part in parts),
            )

    def faults(self) -> Iterator[str]:
        """Yield each reason why this fit cannot be made on its curve, such as too few rows."""
        pipeline, family, scoring = self.pipeline, self.pipeline.family, self.setup.settings.metrics
        if round(scoring.last_share * len(self.origins)) < (scoring.drop_last or 1):
            rows = self.spans.test - self.spans.validation
            yield f"its {rows:,} test rows leave nothing to score at horizon {self.setup.horizon}"
            return
        step = pipeline.decompose
        history = max(pipeline.lookback, step.window if step else 0)
        if isinstance(family, RawSeriesFamily):
            history = family.history(pipeline.steps_per_day, self.setup.horizon)
        if isinstance(family, SameTimeYesterday) and self.curve.steps_per_day != history:
            yield "it needs times, in a step that divides a day"
        ends, held_out = pipeline.ends()
        if self.request.origins[0] < history or (
            self.setup.lookback and len(ends) < _FEWEST_WINDOWS
        ):
            yield f"its {self.spans.train:,} training rows are too few for these lengths"
        needs_validation = getattr(family, "needs_validation", False) or self.setup.model.candidates
        if needs_validation and not len(held_out):
            yield "nothing is left to validate on: split in three, or set windows.validation"
        columns = len(self.setup.settings.data.columns)
        width = (pipeline.lookback + len(range(*pipeline.leads))) * columns
        if self.setup.lookback and max(len(ends), len(self.origins)) * width > _MOST_VALUES:
            yield f"its windows hold over {_MOST_VALUES:,} values: raise windows.stride"
        requested = (
            len(range(*self.request.origins)) * len(range(*self.request.leads)) * pipeline.targets
        )
        if not self.request.summarised and max(self.size, requested) > _MOST_FORECASTS:
            yield f"over {_MOST_FORECASTS:,} forecasts can be scored only by mse, rmse and mae"


def run_fits(fits: Sequence[PlannedFit], runner: TrialRunner) -> list[CurveForecast | None]:
    """Train and forecast for each fit, and return its forecast, or None if its trial failed.

    Fits that train the same pipeline on the same curve share one trial.
    """
    shared: dict[tuple[Curve, str], tuple[PlannedFit, list[ForecastRequest]]] = {}
    keys = [(fit.curve, fit.pipeline.model_dump_json()) for fit in fits]
    for key, fit in zip(keys, fits, strict=True):
        _, requests = shared.setdefault(key, (fit, []))
        if fit.request not in requests:
            requests.append(fit.request)
    trials = []
    for fit, requests in shared.values():
        requests.sort(key=ForecastRequest.model_dump_json)
        seed = "" if fit.repeat is None else f", seed {fit.repeat}"
        data = fit.curve.name or fit.setup.dataset
        label = f"{fit.model.name} on {data}, {fit.setup.protocol}{seed}"
        trials.append(fit.pipeline.trial(requests, fit.arrays, label))
    results = dict(zip(shared, runner.run(trials), strict=True))

    def answer(fit: PlannedFit, key: tuple[Curve, str]) -> CurveForecast | None:
        """Return one fit's forecast from the outputs of the trial that it shares, if that ran."""
        if (result := results[key]) is None:
            return None
        outputs = outputs_of_request(result, shared[key][1].index(fit.request))
        return fit.scored_part(outputs, {name: x for name, x in result.items() if "." not in name})

    return list(map(answer, fits, keys))
