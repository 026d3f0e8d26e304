"""The settings of a series experiment. Lengths are in rows.

From settings to pipelines and queries, and from their outputs to forecasts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self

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
    MinMax,
    Pipeline,
    Query,
    Range,
    Scale,
    SeriesStep,
    Standardise,
    Windows,
    outputs_of_query,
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
    from_: OneOrMore[str] = Field(alias="from", min_length=1, max_length=50)
    target: OneOrMore[str] = Field(["OT"], min_length=1)
    inputs: OneOrMore[str] = []
    """By default the targets."""
    source: Annotated[SeriesSource, SOURCES] = LogSource()

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.target, *self.inputs]))


class SeriesSplit(Part):
    def spans(self, curve: Curve) -> Spans:
        """Raises a `ValueError` that says why the curve cannot be split so."""
        raise NotImplementedError


SPLITS: Registry[type[SeriesSplit]] = Registry("split")


@SPLITS.register("chronological")
class Chronological(SeriesSplit):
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


class SeriesSteps(Part):
    prepare: OneOrMore[Annotated[SeriesStep, STEPS]] = []


class ForecastSettings(Part):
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
        if not isinstance(step, Decompose):
            return step
        unsaid = type(step).model_fields.keys() - step.model_fields_set
        return step.model_copy(update=self.model_dump(include=unsaid))


class SeriesScoring(Part):
    names: OneOrMore[Annotated[str, METRICS["series"]]] = Field(["rmse", "mae"], min_length=1)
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
        """Return the experiment's steps, and then the model's own."""
        steps = [*self.prepare, *model.own_steps(spec, SeriesSteps).prepare]
        return [self.decomposition.applied_to(step) for step in steps]

    def leads(self, horizon: int) -> Sequence[int]:
        """The steps ahead that are scored."""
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
    return values[0], values[-1] + 1, values[1] - values[0] if len(values) > 1 else 1


@dataclass(frozen=True)
class Arm:
    """One model under one protocol, at one lookback and horizon."""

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
        """False for a method that has nothing to fit."""
        return any(family.fitted for family in self.model.families)

    def score(self, metric: str, value: Any = None, **fields: Any) -> Score:
        own = {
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
        return Score.model_validate(own | fields | {"metric": metric})


def pipeline_of(
    settings: ProtocolSettings,
    model: Model,
    steps: Sequence[SeriesStep],
    *,
    validates: bool = False,
    **more: Any,
) -> Pipeline:
    """The model as these settings train it. `more` gives its spans, lookback, leads and seed."""
    assert model.family is not None
    windows, columns = settings.windows, settings.data.columns
    if model.family.baseline and not validates:
        windows = Windows(skip=windows.skip)
    if not (validates or model.family.keras):
        windows, more["validation_stop"] = windows.model_copy(update={"validation": 0}), None
    return Pipeline(
        family=model.family,
        steps=[] if isinstance(model.family, RawSeriesFamily) else steps,
        windows=windows,
        targets=len(set(settings.data.target)),
        inputs=sorted({*map(columns.index, settings.data.inputs or settings.data.target)}),
        independent=settings.forecast.channels == "independent" and len(columns) > 1,
        **more,
    )


@dataclass(frozen=True)
class CurveRun:
    """One fit of an arm to one curve."""

    arm: Arm
    model: Model
    """The arm's own, or one of its candidates."""
    steps: Sequence[SeriesStep]
    curve: Curve
    spans: Spans
    repeat: int | None
    """None where nothing is random."""
    seed: int
    asked: Query | None = None
    """The windows to forecast, if they are not those of the test span."""

    @cached_property
    def pipeline(self) -> Pipeline:
        arm, spans, windowed = self.arm, self.spans, self.arm.lookback is not None
        direct = windowed and arm.settings.forecast.way == "direct"
        return pipeline_of(
            arm.settings,
            self.model,
            self.steps,
            validates=bool(arm.model.candidates),
            train_stop=spans.train,
            validation_stop=spans.validation if spans.validation > spans.train else None,
            lookback=arm.lookback or 1,
            leads=_range(arm.settings.leads(arm.horizon) if direct else [1]),
            steps_per_day=max(1, round(self.curve.steps_per_day or 1)),
            seed=0 if self.repeat is None else self.seed,
        )

    @property
    def origins(self) -> range:
        """Of all forecasts of the test span. Scored at one step, each of its rows is forecast."""
        if self.asked:
            return range(*self.asked.origins)
        leads = self.arm.settings.leads(self.arm.horizon)
        early = leads[0] - 1 if self.arm.settings.metrics.steps == "last" else 0
        return range(self.spans.validation - early, self.spans.test - leads[-1] + 1)

    @property
    def size(self) -> int:
        """How many values it forecasts."""
        leads = self.arm.settings.leads(self.arm.horizon)
        return len(self.origins) * len(leads) * self.pipeline.targets

    @cached_property
    def query(self) -> Query:
        """It leaves out what only the scoring decides, so that a change there trains nothing."""
        if self.asked:
            return self.asked
        settings, start, stop = self.arm.settings, self.spans.validation, self.spans.test
        forecast, origins, leads = settings.forecast, self.origins, settings.leads(self.arm.horizon)
        summarised = False
        if forecast.way == "one-step":
            rows = [origins[0] + lead - 1 for lead in leads] if len(origins) == 1 else None
            origins, leads = range(*_range(rows or range(start, stop))), [1]
        elif settings.metrics.steps == "all":
            plain = {*settings.metrics.names} <= SUMMARISED and self.curve.truth is None
            summarised = plain and self.size > _SUMMARISED_FROM
        elif forecast.way == "recursive" and self.arm.lookback is not None:
            reach = max(forecast.reach, *forecast.horizon)
            origins, leads = range(start - reach + 1, stop), range(1, reach + 1)
        drawn = self.pipeline.family.keras and (self.repeat or 0) < forecast.dropout_seeds
        return Query(
            origins=_range(origins),
            leads=_range(leads),
            past_only=settings.decomposition.inputs_from == "past"
            and bool(self.pipeline.decompose),
            passes=forecast.dropout_passes if drawn else 0,
            summarised=summarised,
        )

    @property
    def arrays(self) -> Arrays:
        return {"values": self.curve.values, **({} if self.arm.lookback else self.curve.extras)}

    def forecast(self, outputs: Arrays, facts: Arrays) -> CurveForecast:
        """The part of the query's outputs that is scored."""
        scoring, query = self.arm.settings.metrics, self.query
        origins = np.array(scoring.scored(self.origins), dtype=int)
        leads = np.array(self.arm.settings.leads(self.arm.horizon))
        asked, ahead = origins[:, None], leads
        if self.arm.settings.forecast.way == "one-step":
            asked, ahead = asked + leads - 1, np.ones_like(leads)
        rows = (asked - query.origins[0]) // query.origins[2]
        steps = (ahead - query.leads[0]) // query.leads[2]
        readings = self.curve.values[:, : self.pipeline.targets]
        if query.summarised:
            found = {name: values[rows] for name, values in outputs.items() if values.ndim == 2}
        else:
            found = {name: values[rows, steps] for name, values in outputs.items()}
            truth = readings if self.curve.truth is None else self.curve.truth
            found |= {"actual": after(truth, origins, leads), "last": readings[origins - 1, None]}
        if scoring.scale in SCALERS:
            scale = SCALERS[scoring.scale].measure(readings[: self.spans.train], Scale())
            for name, values in found.items():
                centre = 0 if name in _DIFFERENCES else scale.centre
                found[name] = (values - centre) / scale.spread ** _DIFFERENCES.get(name, 1)
        return CurveForecast(
            curve=self.curve, origins=origins, leads=leads, outputs=found, facts=facts
        )

    def scores(self, forecast: CurveForecast) -> Iterator[Score]:
        """Measure a forecast by each of the arm's metrics that its model has the outputs for."""
        blocks = list(forecast.blocks()) if forecast.finite and self.curve.name is None else []
        for name in self.arm.settings.metrics.names:
            metric = METRICS["series"][name]
            if not forecast.has(metric.needs):
                continue
            value = metric.measure(forecast) if forecast.finite else None
            parts = list(map(metric.measure, blocks)) if metric.blocks and value is not None else []
            yield self.arm.score(
                name,
                value,
                seed=self.repeat,
                case=self.curve.name,
                better=metric.better,
                blocks=() if None in parts else tuple(float(f"{part:.5g}") for part in parts),
            )

    def faults(self) -> Iterator[str]:
        """Why it cannot be run on its curve."""
        pipeline, family, scoring = self.pipeline, self.pipeline.family, self.arm.settings.metrics
        if round(scoring.last_share * len(self.origins)) < (scoring.drop_last or 1):
            rows = self.spans.test - self.spans.validation
            yield f"its {rows:,} test rows leave nothing to score at horizon {self.arm.horizon}"
            return
        step = pipeline.decompose
        history = max(pipeline.lookback, step.window if step else 0)
        if isinstance(family, RawSeriesFamily):
            history = family.history(pipeline.steps_per_day, self.arm.horizon)
        if isinstance(family, SameTimeYesterday) and self.curve.steps_per_day != history:
            yield "it needs times, in a step that divides a day"
        ends, held_out = pipeline.ends()
        if self.query.origins[0] < history or (self.arm.lookback and len(ends) < _FEWEST_WINDOWS):
            yield f"its {self.spans.train:,} training rows are too few for these lengths"
        needs = getattr(family, "needs_validation", False) or self.arm.model.candidates
        if needs and not len(held_out):
            yield "nothing is left to validate on: split in three, or set windows.validation"
        width = (pipeline.lookback + len(range(*pipeline.leads))) * len(
            self.arm.settings.data.columns
        )
        if self.arm.lookback and max(len(ends), len(self.origins)) * width > _MOST_VALUES:
            yield f"its windows hold over {_MOST_VALUES:,} values: raise windows.stride"
        queried = len(range(*self.query.origins)) * len(range(*self.query.leads)) * pipeline.targets
        if not self.query.summarised and max(self.size, queried) > _MOST_FORECASTS:
            yield f"over {_MOST_FORECASTS:,} forecasts can be scored only by mse, rmse and mae"


def forecasts(runs: Sequence[CurveRun], runner: TrialRunner) -> list[CurveForecast | None]:
    """One for each run, or None if its trial failed. Runs that train alike share a trial."""
    shared: dict[tuple[Curve, str], tuple[CurveRun, list[Query]]] = {}
    keys = [(run.curve, run.pipeline.model_dump_json()) for run in runs]
    for key, run in zip(keys, runs, strict=True):
        _, queries = shared.setdefault(key, (run, []))
        if run.query not in queries:
            queries.append(run.query)
    trials = []
    for run, queries in shared.values():
        queries.sort(key=Query.model_dump_json)
        seed = "" if run.repeat is None else f", seed {run.repeat}"
        label = f"{run.model.name} on {run.curve.name or run.arm.dataset}, {run.arm.protocol}{seed}"
        trials.append(run.pipeline.trial(queries, run.arrays, label))
    results = dict(zip(shared, runner.run(trials), strict=True))

    def answer(run: CurveRun, key: tuple[Curve, str]) -> CurveForecast | None:
        if (result := results[key]) is None:
            return None
        outputs = outputs_of_query(result, shared[key][1].index(run.query))
        return run.forecast(outputs, {name: x for name, x in result.items() if "." not in name})

    return list(map(answer, runs, keys))
