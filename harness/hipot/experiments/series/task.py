"""What every series experiment checks unasked, and what it says when a check matters.

The series task: every model under every protocol, beside the guards.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from hipot.experiments.estimators import RawSeriesFamily
from hipot.experiments.guards import (
    ComparisonFinding,
    GuardFinding,
    LookAheadFinding,
    SeriesCase,
    by_model,
    comparisons,
    given_away,
)
from hipot.experiments.metrics import METRICS
from hipot.experiments.models import Model
from hipot.experiments.registry import OneOrMore
from hipot.experiments.series.analyses import ANALYSES, DatasetForecasts, SeriesAnalysis
from hipot.experiments.series.metrics import CurveForecast
from hipot.experiments.series.pipeline import STEPS, TRIALS, Decompose, Query, WaveletStep, Windows
from hipot.experiments.series.runs import SPLITS, Arm, CurveRun, ProtocolSettings, forecasts
from hipot.experiments.series.sources import SOURCES, Curve, SeriesDataset
from hipot.experiments.study import Study, Task, Vocabulary
from hipot.records import ExperimentOutput, FigureData, Score
from hipot.spec.experiments import Json
from hipot.spec.fields import Slug, bad_key
from hipot.trials.trial import Trial, TrialRunner, derive_seed

BASELINES = {
    "repeat-last-value": "repeating the last value",
    "least-squares": "least squares on the same windows",
}
LOOK_AHEAD = ("looks_ahead", "look_ahead_shift")
# The test trains a pipeline five times, and a leak shows at any size.
_TRAINING, _TEST = 256, 64


def _probe(run: CurveRun) -> Trial:
    """The look-ahead test of a run's pipeline, after one epoch on a few rows."""
    pipeline, family, arrays = run.pipeline, run.pipeline.family, dict(run.arrays)
    step, stop = pipeline.decompose, min(run.spans.test, run.spans.validation + _TEST)
    width = (step.window if step else pipeline.lookback) + pipeline.leads[1] - 2
    start = max(0, run.spans.validation - _TRAINING - width)
    if isinstance(family, RawSeriesFamily):
        start = 0 if run.curve.extras else max(0, start - 60 * pipeline.steps_per_day)
    if family.keras:
        family = family.model_copy(update={"epochs": 1, "patience": None, "schedule": "constant"})
    brief = {"family": family, "windows": Windows(), "seed": 0}
    brief |= {"train_stop": run.spans.validation - start, "validation_stop": None}
    query = Query(origins=(0, 0, 1), leads=pipeline.leads, past_only=run.query.past_only)
    arrays["values"] = run.curve.values[start:stop]
    label = f"look-ahead test of {run.model.name}, {run.arm.protocol}"
    trial = pipeline.model_copy(update=brief).trial([query], arrays, label)
    return replace(trial, task=f"{TRIALS}:probe")


def look_ahead(runs: Sequence[CurveRun], runner: TrialRunner) -> Iterator[Score]:
    """One test for each model and protocol."""
    first = list({(run.arm.protocol, run.arm.model.name): run for run in reversed(runs)}.values())
    for run, found in zip(first, runner.run(list(map(_probe, first))), strict=True):
        if found is None:
            continue
        leaks, shift = (float(found[metric]) for metric in LOOK_AHEAD)
        # The test starts from what the source gave, so it cannot clear what the source did.
        untested = not leaks and run.arm.settings.data.source.reads_ahead
        about = {"horizon": None, "lookback": None, "shortened": False}
        for metric, value in zip(LOOK_AHEAD, (None if untested else leaks, shift), strict=True):
            yield run.arm.score(metric, value, **about)


def _leaks(labels: Mapping[str, str], scores: Sequence[Score]) -> Iterator[LookAheadFinding]:
    tests = [score for score in scores if score.metric == "looks_ahead" and score.model in labels]
    shift = max((s.value or 0 for s in scores if s.metric == "look_ahead_shift"), default=0)
    for value, guard in (1, "look-ahead"), (None, "look-ahead-open"):
        if flagged := [score for score in tests if score.value == value]:
            models = dict.fromkeys((labels[score.model], score.protocol) for score in flagged)
            yield LookAheadFinding(guard, flagged, list(models), shift if value else None)


def series_findings(
    listed: Sequence[Model], scores: Sequence[Score], settings: ProtocolSettings
) -> Iterator[GuardFinding]:
    """Each guard speaks once, of the first case in which it matters."""
    labels = {model.name: model.label for model in listed}
    yield from _leaks(labels, scores)
    metric, several = settings.metrics.names[0], len(settings.data.columns) > 1
    cases = dict.fromkeys(
        SeriesCase(score.dataset, score.protocol, score.lookback, score.horizon)
        for score in scores
        if score.metric == metric and score.lookback
    )
    by_guard: dict[str, list[ComparisonFinding]] = {}
    for case in cases:
        in_case = [
            score
            for score in scores
            if (score.dataset, score.horizon) == (case.dataset, case.horizon)
            and score.lookback in (case.lookback, None)
        ]
        measured = by_model(in_case, metric, case.protocol, labels | BASELINES)
        exact = given_away(BASELINES, measured) if several else ()
        for finding in (*exact, *comparisons(listed, BASELINES, measured)):
            by_guard.setdefault(finding.guard, []).append(replace(finding, case=case))
    for affected in by_guard.values():
        yield replace(affected[0], cases_affected=len(affected), cases=len(cases))


MAX_RUNS = 100_000
_NAMED_BY_A_SCORE: dict[str, Any] = {
    **dict.fromkeys(("models", "analyses", "protocols"), True),
    "data": {"from_"},
    "forecast": {"lookback", "horizon", "reach"},
    "metrics": {"names"},
}
_ONLY_FOR_TRAINING: dict[str, Any] = _NAMED_BY_A_SCORE | {
    **dict.fromkeys(("training", "seeds", "tuning_curves"), True),
    "windows": {"stride", "most", "validation"},
    "forecast": {"lookback", "horizon", "reach", "dropout_passes", "dropout_seeds"},
}


class SeriesSettings(ProtocolSettings):
    """Forecasts of a series."""

    protocols: dict[Slug, dict[str, Json]] = Field({"test": {}}, min_length=1, max_length=20)
    """Each replaces some of these settings, and names the scores that come of them."""
    analyses: OneOrMore[Annotated[SeriesAnalysis, ANALYSES]] = []

    @model_validator(mode="after")
    def _protocols_share_the_data(self) -> Self:
        for name, replaced in self.protocols.items():
            if fixed := replaced.keys() & {"data", "protocols", "analyses"}:
                raise bad_key("protocols", f'protocol "{name}" cannot replace {min(fixed)}.')
        return self

    def under(self, protocol: str, study: Study) -> "SeriesSettings":
        """Return the study's settings with the replacements that one of these protocols makes."""
        return study.parse(SeriesSettings, (("protocols", protocol), self.protocols[protocol]))


class SeriesTask(Task):
    schema = SeriesSettings
    vocabulary = Vocabulary(SOURCES, SPLITS, STEPS, ANALYSES)
    settings: SeriesSettings

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self.protocols = {
            name: self.settings.under(name, study) for name in self.settings.protocols
        }
        self.listed = {
            name: study.models(settings.models, settings.training.model_dump())
            for name, settings in self.protocols.items()
        }
        self.arms = list(self._arms())
        if len(self.arms) * self.settings.seeds > MAX_RUNS:
            study.refuse(f"models, protocols and seeds make over {MAX_RUNS:,} runs.", "seeds")
        self.analyses = self.settings.analyses if study.only is None else []
        for analysis in self.analyses:
            analysis.check(study, self.settings)

    def _arms(self) -> Iterator[Arm]:
        study = self.study
        for protocol, settings in self.protocols.items():
            full = settings
            if study.shortened:
                full = self.settings.under(protocol, replace(study, quick=False))
            for model in self.with_guards(self.listed[protocol], BASELINES):
                same = _ONLY_FOR_TRAINING if not model.trained else _NAMED_BY_A_SCORE
                shortened = settings.model_dump(exclude=same) != full.model_dump(exclude=same)
                for each in model.tried:
                    self._check_model(settings, each, chosen=bool(model.candidates))
                if shortened and study.varied:
                    continue  # It could decide nothing about an alternative.
                windowed = not isinstance(model.family, RawSeriesFamily)
                lookbacks: list[int | None] = [*settings.forecast.lookback] if windowed else [None]
                cases = product(self.datasets, lookbacks, settings.forecast.horizon)
                for dataset, lookback, horizon in cases:
                    yield Arm(dataset, protocol, settings, model, lookback, horizon, shortened)

    def _check_model(self, settings: SeriesSettings, model: Model, *, chosen: bool) -> None:
        family, forecast, data = model.family, settings.forecast, settings.data
        assert family is not None
        decompositions = [
            x for x in settings.steps_of(model, self.study.spec) if isinstance(x, Decompose)
        ]
        try:
            if "series" not in family.tasks:
                raise ValueError(f"it is for {' or '.join(family.tasks)}")
            if isinstance(family, RawSeriesFamily) and (chosen or model.prepare):
                raise ValueError("it reads the raw series, so it is neither prepared nor selected")
            if len(decompositions) > 1 or (decompositions and len(data.columns) > 1):
                raise ValueError("a pipeline has at most one decomposition, of a single column")
            for step in decompositions:
                least = max(
                    *forecast.lookback, step.shortest if isinstance(step, WaveletStep) else 0
                )
                if step.window < least:
                    raise ValueError(f"its window is {step.window}, but must be at least {least}")
            apart = forecast.channels == "independent"
            inputs, targets = (
                (1, 1) if apart else (len(data.inputs or data.target), len(data.target))
            )
            for horizon in forecast.horizon:
                leads = len(settings.leads(horizon)) if forecast.way == "direct" else 1
                # With joint components the width is known only once they are found.
                family.check(inputs, leads * targets * (1 + any(x.joint for x in decompositions)))
        except ValueError as error:
            self.study.refuse(f'model "{model.name}": {error}.', "models")

    @property
    def datasets(self) -> Sequence[str]:
        return list(dict.fromkeys(self.settings.data.from_))

    @property
    def models(self) -> Sequence[Model]:
        return list({arm.model.name: arm.model for arm in self.arms}.values())

    @cached_property
    def data(self) -> dict[str, SeriesDataset]:
        """The data sets that are here."""
        wanted = self.settings.data
        found = {n: wanted.source.load(self.study, n, wanted.columns) for n in self.datasets}
        return {name: curves for name, curves in found.items() if curves}

    def runs(self, arm: Arm, model: Model, curves: Sequence[Curve], seeds: int) -> list[CurveRun]:
        """Of the arm's model, or of one of its candidates."""
        steps, source = arm.settings.steps_of(model, self.study.spec), self.data[arm.dataset].source
        runs = []
        arm = replace(arm, evidence=source.evidence)
        repeats = range(seeds) if any(family.random for family in model.families) else [None]
        for curve, repeat in product(curves, repeats):
            try:
                spans = arm.settings.split.spans(curve)
            except ValueError as error:
                self.study.refuse(f"{source.description}: {error}.", "split")
            # No model's name: rivals then start from the same weights and see the same batches.
            seed = derive_seed(self.study.seed, arm.dataset, curve.name, repeat)
            runs.append(CurveRun(arm, model, steps, curve, spans, repeat, seed))
        return runs

    def check(self) -> None:
        for arm in self._arms_here:
            data = self.data[arm.dataset]
            for run in (run for x in arm.model.tried for run in self.runs(arm, x, data.curves, 1)):
                for fault in run.faults():
                    self.study.refuse(f'"{run.model.name}" on {data.source.description}: {fault}.')

    @property
    def _arms_here(self) -> list[Arm]:
        return [arm for arm in self.arms if arm.dataset in self.data]

    @property
    def metric_names(self) -> Sequence[str]:
        return [name for settings in self.protocols.values() for name in settings.metrics.names]

    def offers(self) -> Iterable[Score]:
        for arm in self.arms:
            for name in arm.settings.metrics.names:
                yield arm.score(name, better=self.metrics[name].better)
            yield from (arm.score(name, horizon=None, lookback=None) for name in LOOK_AHEAD)
            yield from [arm.score("chosen")] if arm.model.candidates else []
        for analysis, name in product(self.analyses, self.datasets):
            yield from analysis.offers(name, next(iter(self.protocols)))

    def _chosen(self, arms: Sequence[Arm], runner: TrialRunner) -> Iterator[tuple[Arm, Model]]:
        """Each arm with its model, or with its best candidate if any could be fitted."""
        tried = [
            (index, run)
            for index, arm in enumerate(arms)
            for model in arm.model.candidates
            for run in self.runs(
                arm, model, self.data[arm.dataset].curves[: arm.settings.tuning_curves], 1
            )
        ]
        losses: dict[tuple[int, str], float] = defaultdict(float)
        found = forecasts([run for _, run in tried], runner)
        for (index, run), forecast in zip(tried, found, strict=True):
            losses[index, run.model.name] += _loss(run, forecast)
        for index, arm in enumerate(arms):
            usable = [m for m in arm.model.candidates if losses[index, m.name] < np.inf]
            if usable or not arm.model.candidates:
                yield arm, min(usable, key=lambda m: losses[index, m.name], default=arm.model)

    def run(self, runner: TrialRunner) -> ExperimentOutput:
        chosen = list(self._chosen(self._arms_here, runner))
        runs = [
            run
            for arm, model in chosen
            for run in self.runs(arm, model, self.data[arm.dataset].curves, arm.settings.seeds)
        ]
        found = [(r, f) for r, f in zip(runs, forecasts(runs, runner), strict=True) if f]
        scores = [score for run, forecast in found for score in run.scores(forecast)]
        for arm, model in (pair for pair in chosen if pair[0].model.candidates):
            evidence = self.data[arm.dataset].source.evidence
            scores.append(
                arm.score("chosen", 1 + arm.model.candidates.index(model), evidence=evidence)
            )
        if self.study.only is None and not self.study.varied:
            for name in self.data:
                scores += look_ahead([run for run in runs if run.arm.dataset == name], runner)
        figures: list[FigureData] = []
        protocol, settings = next(iter(self.protocols.items()))
        for analysis, (name, data) in product(self.analyses, self.data.items()):
            on_data = [pair for pair in found if pair[0].arm.dataset == name]
            finished = DatasetForecasts(
                self.study, self.settings, protocol, settings, data, on_data
            )
            outcome = analysis.run(finished, runner)
            scores += outcome.scores
            figures += outcome.figures
        return ExperimentOutput(
            scores=scores, sources=[x.source for x in self.data.values()], figures=figures
        )

    def guard_findings(self, scores: Sequence[Score]) -> Iterable[GuardFinding]:
        listed = {model.name: model for models in self.listed.values() for model in models}
        return series_findings(list(listed.values()), scores, self.settings)


def _loss(run: CurveRun, forecast: CurveForecast | None) -> float:
    """It is summed over curves, which may differ in scale by orders of magnitude."""
    if forecast is None or not forecast.finite:
        return np.inf
    if run.arm.model.on == "validation":
        return float(np.log(max(float(forecast.facts["validation_error"]), 1e-300)))
    metric = METRICS["series"][run.arm.settings.metrics.names[0]]
    if (value := metric.measure(forecast)) is None:
        return np.inf
    return -value if metric.better == "higher" else float(np.log(max(value, 1e-300)))
