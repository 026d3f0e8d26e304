"""Carries out a series experiment: every model under every protocol, beside the guards.

`SeriesTask` lists the setups, makes each choice among candidates, runs the fits and collects the
scores. The guards of a series are two baselines and the look-ahead test, which changes the future
of a series and sees whether an earlier forecast moves.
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
from hipot.experiments.series.pipeline import (
    STEPS,
    TRIAL_MODULE,
    Decompose,
    ForecastRequest,
    WaveletStep,
    Windows,
)
from hipot.experiments.series.plan import SPLITS, ModelSetup, PlannedFit, ProtocolSettings, run_fits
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
_LOOK_AHEAD_TRAINING_ROWS, _LOOK_AHEAD_TEST_ROWS = 256, 64


def _look_ahead_trial(fit: PlannedFit) -> Trial:
    """Return the trial that tests a fit's pipeline for look-ahead, on a few rows and one epoch."""
    pipeline, family, arrays = fit.pipeline, fit.pipeline.family, dict(fit.arrays)
    step, stop = (
        pipeline.decompose,
        min(fit.spans.test, fit.spans.validation + _LOOK_AHEAD_TEST_ROWS),
    )
    width = (step.window if step else pipeline.lookback) + pipeline.leads[1] - 2
    start = max(0, fit.spans.validation - _LOOK_AHEAD_TRAINING_ROWS - width)
    if isinstance(family, RawSeriesFamily):
        start = 0 if fit.curve.extras else max(0, start - 60 * pipeline.steps_per_day)
    if family.keras:
        family = family.model_copy(update={"epochs": 1, "patience": None, "schedule": "constant"})
    brief = {"family": family, "windows": Windows(), "seed": 0}
    brief |= {"train_stop": fit.spans.validation - start, "validation_stop": None}
    request = ForecastRequest(
        origins=(0, 0, 1), leads=pipeline.leads, past_only=fit.request.past_only
    )
    arrays["values"] = fit.curve.values[start:stop]
    label = f"look-ahead test of {fit.model.name}, {fit.setup.protocol}"
    trial = pipeline.model_copy(update=brief).trial([request], arrays, label)
    return replace(trial, function=f"{TRIAL_MODULE}:probe")


def look_ahead(fits: Sequence[PlannedFit], runner: TrialRunner) -> Iterator[Score]:
    """Test each model under each protocol for look-ahead, and yield the resulting scores."""
    first = list(
        {(fit.setup.protocol, fit.setup.model.name): fit for fit in reversed(fits)}.values()
    )
    for fit, outputs in zip(first, runner.run(list(map(_look_ahead_trial, first))), strict=True):
        if outputs is None:
            continue
        leaks, shift = (float(outputs[metric]) for metric in LOOK_AHEAD)
        # The test starts from what the source gave, so it cannot clear what the source did.
        untested = not leaks and fit.setup.settings.data.source.reads_ahead
        about = {"horizon": None, "lookback": None, "shortened": False}
        for metric, value in zip(LOOK_AHEAD, (None if untested else leaks, shift), strict=True):
            yield fit.setup.score(metric, value, **about)


def _look_ahead_findings(
    labels: Mapping[str, str], scores: Sequence[Score]
) -> Iterator[LookAheadFinding]:
    """Yield one finding for the models that see the future, and one for those not cleared."""
    tests = [score for score in scores if score.metric == "looks_ahead" and score.model in labels]
    shift = max((s.value or 0 for s in scores if s.metric == "look_ahead_shift"), default=0)
    for value, guard in (1, "look-ahead"), (None, "look-ahead-open"):
        if flagged := [score for score in tests if score.value == value]:
            models = dict.fromkeys((labels[score.model], score.protocol) for score in flagged)
            yield LookAheadFinding(guard, flagged, list(models), shift if value else None)


def series_findings(
    listed: Sequence[Model], scores: Sequence[Score], settings: ProtocolSettings
) -> Iterator[GuardFinding]:
    """Yield the findings of the look-ahead test and of the comparisons with baselines.

    Each guard gives at most one, which shows the first case in which it matters.
    """
    labels = {model.name: model.label for model in listed}
    yield from _look_ahead_findings(labels, scores)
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


MAX_FITS = 100_000
_NAMED_BY_A_SCORE: dict[str, Any] = {
    **dict.fromkeys(("models", "analyses", "protocols"), True),
    "data": {"from_"},
    "forecast": {"lookback", "horizon", "reach"},
    "metrics": {"names"},
}
"""The settings that only choose which scores there are. Changing them shortens no score."""
_ONLY_FOR_TRAINING: dict[str, Any] = _NAMED_BY_A_SCORE | {
    **dict.fromkeys(("training", "seeds", "tuning_curves"), True),
    "windows": {"stride", "most", "validation"},
    "forecast": {"lookback", "horizon", "reach", "dropout_passes", "dropout_seeds"},
}
"""Those, and the settings whose change does not affect a baseline."""


class SeriesSettings(ProtocolSettings):
    """All the settings of a series experiment, with its protocols and analyses."""

    protocols: dict[Slug, dict[str, Json]] = Field({"test": {}}, min_length=1, max_length=20)
    """Each replaces some of these settings, and names the scores that come of them."""
    analyses: OneOrMore[Annotated[SeriesAnalysis, ANALYSES]] = []

    @model_validator(mode="after")
    def _protocols_share_the_data(self) -> Self:
        """Refuse a protocol that replaces the data, the protocols or the analyses."""
        for name, replaced in self.protocols.items():
            if fixed := replaced.keys() & {"data", "protocols", "analyses"}:
                raise bad_key("protocols", f'protocol "{name}" cannot replace {min(fixed)}.')
        return self

    def under(self, protocol: str, study: Study) -> "SeriesSettings":
        """Return the study's settings with the replacements that one of these protocols makes."""
        return study.parse(SeriesSettings, (("protocols", protocol), self.protocols[protocol]))


class SeriesTask(Task):
    """Carries out an experiment that forecasts a series."""

    schema = SeriesSettings
    vocabulary = Vocabulary(SOURCES, SPLITS, STEPS, ANALYSES)
    settings: SeriesSettings

    def __init__(self, study: Study) -> None:
        """Check the settings under each protocol, and list the setups to run. No data is read."""
        super().__init__(study)
        self.protocols = {
            name: self.settings.under(name, study) for name in self.settings.protocols
        }
        self.listed = {
            name: study.models(settings.models, settings.training.model_dump())
            for name, settings in self.protocols.items()
        }
        self.setups = list(self._setups())
        if len(self.setups) * self.settings.seeds > MAX_FITS:
            study.refuse(f"models, protocols and seeds make over {MAX_FITS:,} runs.", "seeds")
        self.analyses = self.settings.analyses if study.only is None else []
        for analysis in self.analyses:
            analysis.check(study, self.settings)

    def _setups(self) -> Iterator[ModelSetup]:
        """Check each model, and yield it under each protocol, data set, lookback and horizon."""
        study = self.study
        for protocol, settings in self.protocols.items():
            full = settings
            if study.shortened:
                full = self.settings.under(protocol, replace(study, quick=False))
            for model in self.with_guards(self.listed[protocol], BASELINES):
                ignored = _ONLY_FOR_TRAINING if not model.trained else _NAMED_BY_A_SCORE
                shortened = settings.model_dump(exclude=ignored) != full.model_dump(exclude=ignored)
                for candidate in model.tried:
                    self._check_model(settings, candidate, chosen=bool(model.candidates))
                if shortened and study.varied:
                    continue  # It could decide nothing about an alternative.
                windowed = not isinstance(model.family, RawSeriesFamily)
                lookbacks: list[int | None] = [*settings.forecast.lookback] if windowed else [None]
                cases = product(self.datasets, lookbacks, settings.forecast.horizon)
                for dataset, lookback, horizon in cases:
                    yield ModelSetup(
                        dataset, protocol, settings, model, lookback, horizon, shortened
                    )

    def _check_model(self, settings: SeriesSettings, model: Model, *, chosen: bool) -> None:
        """Refuse a model that does not suit these settings. `chosen` marks a choice's candidate."""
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
        """The names of the data sets that the experiment forecasts."""
        return list(dict.fromkeys(self.settings.data.from_))

    @property
    def models(self) -> Sequence[Model]:
        """Every model that the experiment fits under any protocol, with the guards' baselines."""
        return list({setup.model.name: setup.model for setup in self.setups}.values())

    @cached_property
    def data(self) -> dict[str, SeriesDataset]:
        """The loaded data sets by name, without those whose files are not here."""
        source, columns = self.settings.data.source, self.settings.data.columns
        loaded = {name: source.load(self.study, name, columns) for name in self.datasets}
        return {name: dataset for name, dataset in loaded.items() if dataset}

    def plan_fits(
        self, setup: ModelSetup, model: Model, curves: Sequence[Curve], seeds: int
    ) -> list[PlannedFit]:
        """Plan a fit of the model on each curve, once for each seed if the model is random.

        The model is the setup's own, or one of its candidates.
        """
        steps, source = (
            setup.settings.steps_of(model, self.study.spec),
            self.data[setup.dataset].source,
        )
        fits = []
        setup = replace(setup, evidence=source.evidence)
        repeats = range(seeds) if any(family.random for family in model.families) else [None]
        for curve, repeat in product(curves, repeats):
            try:
                spans = setup.settings.split.spans(curve)
            except ValueError as error:
                self.study.refuse(f"{source.description}: {error}.", "split")
            # No model's name: rivals then start from the same weights and see the same batches.
            seed = derive_seed(self.study.seed, setup.dataset, curve.name, repeat)
            fits.append(PlannedFit(setup, model, steps, curve, spans, repeat, seed))
        return fits

    def check(self) -> None:
        """Read the data, and refuse any model that cannot be fitted or scored on it."""
        for setup in self._setups_with_data:
            data = self.data[setup.dataset]
            for model in setup.model.tried:
                for fit in self.plan_fits(setup, model, data.curves, 1):
                    for fault in fit.faults():
                        self.study.refuse(f'"{model.name}" on {data.source.description}: {fault}.')

    @property
    def _setups_with_data(self) -> list[ModelSetup]:
        """The setups whose data set could be loaded on this machine."""
        return [setup for setup in self.setups if setup.dataset in self.data]

    @property
    def metric_names(self) -> Sequence[str]:
        """The names of the metrics of every protocol."""
        return [name for settings in self.protocols.values() for name in settings.metrics.names]

    def planned_scores(self) -> Iterable[Score]:
        """Yield every score that a run can give, with no value: errors, leak tests and analyses."""
        for setup in self.setups:
            for name in setup.settings.metrics.names:
                yield setup.score(name, better=self.metrics[name].better)
            yield from (setup.score(name, horizon=None, lookback=None) for name in LOOK_AHEAD)
            if setup.model.candidates:
                yield setup.score("chosen")
        for analysis, name in product(self.analyses, self.datasets):
            yield from analysis.planned_scores(name, next(iter(self.protocols)))

    def _choose_models(self, runner: TrialRunner) -> Iterator[tuple[ModelSetup, Model]]:
        """Yield each setup with the model to score: its own, or the best of its candidates.

        Candidates are trained to find that out. A setup is left out if none of them could be.
        """
        setups, tried = self._setups_with_data, list[tuple[int, PlannedFit]]()
        for index, setup in enumerate(setups):
            curves = self.data[setup.dataset].curves[: setup.settings.tuning_curves]
            for model in setup.model.candidates:
                tried += [(index, fit) for fit in self.plan_fits(setup, model, curves, 1)]
        losses: dict[tuple[int, str], float] = defaultdict(float)
        forecasts = run_fits([fit for _, fit in tried], runner)
        for (index, fit), forecast in zip(tried, forecasts, strict=True):
            losses[index, fit.model.name] += _selection_loss(fit, forecast)
        for index, setup in enumerate(setups):
            candidates = setup.model.candidates
            if not candidates:
                yield setup, setup.model
            elif usable := [model for model in candidates if losses[index, model.name] < np.inf]:
                yield setup, min(usable, key=lambda model: losses[index, model.name])

    def run(self, runner: TrialRunner) -> ExperimentOutput:
        """Choose, train and score every model, test it for look-ahead, and run the analyses."""
        chosen = list(self._choose_models(runner))
        fits = [
            fit
            for setup, model in chosen
            for fit in self.plan_fits(
                setup, model, self.data[setup.dataset].curves, setup.settings.seeds
            )
        ]
        outcomes = zip(fits, run_fits(fits, runner), strict=True)
        forecasts = [(fit, forecast) for fit, forecast in outcomes if forecast]
        scores = [score for fit, forecast in forecasts for score in fit.scores(forecast)]
        for setup, model in (pair for pair in chosen if pair[0].model.candidates):
            evidence = self.data[setup.dataset].source.evidence
            scores.append(
                setup.score("chosen", 1 + setup.model.candidates.index(model), evidence=evidence)
            )
        if self.study.only is None and not self.study.varied:
            for name in self.data:
                scores += look_ahead([fit for fit in fits if fit.setup.dataset == name], runner)
        figures: list[FigureData] = []
        protocol, settings = next(iter(self.protocols.items()))
        for analysis, (name, data) in product(self.analyses, self.data.items()):
            on_data = [pair for pair in forecasts if pair[0].setup.dataset == name]
            forecast_data = DatasetForecasts(
                self.study, self.settings, protocol, settings, data, on_data
            )
            outcome = analysis.run(forecast_data, runner)
            scores += outcome.scores
            figures += outcome.figures
        return ExperimentOutput(
            scores=scores, sources=[x.source for x in self.data.values()], figures=figures
        )

    def guard_findings(self, scores: Sequence[Score]) -> Iterable[GuardFinding]:
        """Yield what the baselines and the look-ahead test show in these scores."""
        listed = {model.name: model for models in self.listed.values() for model in models}
        return series_findings(list(listed.values()), scores, self.settings)


def _selection_loss(fit: PlannedFit, forecast: CurveForecast | None) -> float:
    """Return how badly a candidate did on one curve, or infinity if it failed. Lower wins.

    An error enters as its logarithm, since it is summed over curves that may differ in scale by
    orders of magnitude.
    """
    if forecast is None or not forecast.finite:
        return np.inf
    if fit.setup.model.on == "validation":
        return float(np.log(max(float(forecast.facts["validation_error"]), 1e-300)))
    metric = METRICS["series"][fit.setup.settings.metrics.names[0]]
    if (value := metric.measure(forecast)) is None:
        return np.inf
    return -value if metric.better == "higher" else float(np.log(max(value, 1e-300)))
