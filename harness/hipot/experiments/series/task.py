"""The series task: every model under every protocol, beside the guards."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from hipot.experiments.findings import GuardFinding
from hipot.experiments.metrics import METRICS
from hipot.experiments.models import Model
from hipot.experiments.registry import Several
from hipot.experiments.series import guards
from hipot.experiments.series.analyses import ANALYSES, DatasetForecasts, SeriesAnalysis
from hipot.experiments.series.baselines import Forecaster
from hipot.experiments.series.metrics import Forecast
from hipot.experiments.series.plan import Arm, Run, forecasts
from hipot.experiments.series.settings import SPLITS, ProtocolSettings
from hipot.experiments.series.sources import SOURCES, Curve, Curves
from hipot.experiments.series.steps import STEPS, Decompose, Wavelet
from hipot.experiments.study import Study, Task, Vocabulary
from hipot.records import Figure, Outcome, Score
from hipot.spec.experiments import Json
from hipot.spec.fields import Slug, bad_key
from hipot.trials.trial import Runner, derive_seed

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


class Settings(ProtocolSettings):
    """Forecasts of a series."""

    protocols: dict[Slug, dict[str, Json]] = Field({"test": {}}, min_length=1, max_length=20)
    """Each replaces some of these settings, and names the scores that come of them."""
    analyses: Several[Annotated[SeriesAnalysis, ANALYSES]] = []

    @model_validator(mode="after")
    def _protocols_share_the_data(self) -> Self:
        for name, replaced in self.protocols.items():
            if fixed := replaced.keys() & {"data", "protocols", "analyses"}:
                raise bad_key("protocols", f'protocol "{name}" cannot replace {min(fixed)}.')
        return self

    def under(self, protocol: str, study: Study) -> "Settings":
        """Return the study's settings with the replacements that one of these protocols makes."""
        return study.parse(Settings, (("protocols", protocol), self.protocols[protocol]))


class SeriesTask(Task):
    schema = Settings
    vocabulary = Vocabulary(SOURCES, SPLITS, STEPS, ANALYSES)
    settings: Settings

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
            for model in self.with_guards(self.listed[protocol], guards.BASELINES):
                same = _ONLY_FOR_TRAINING if not model.trained else _NAMED_BY_A_SCORE
                shortened = settings.model_dump(exclude=same) != full.model_dump(exclude=same)
                for each in model.tried:
                    self._check_model(settings, each, chosen=bool(model.candidates))
                if shortened and study.varied:
                    continue  # It could decide nothing about an alternative.
                windowed = not isinstance(model.family, Forecaster)
                lookbacks: list[int | None] = [*settings.forecast.lookback] if windowed else [None]
                cases = product(self.datasets, lookbacks, settings.forecast.horizon)
                for dataset, lookback, horizon in cases:
                    yield Arm(dataset, protocol, settings, model, lookback, horizon, shortened)

    def _check_model(self, settings: Settings, model: Model, *, chosen: bool) -> None:
        family, forecast, data = model.family, settings.forecast, settings.data
        assert family is not None
        decompositions = [
            x for x in settings.steps_of(model, self.study.spec) if isinstance(x, Decompose)
        ]
        try:
            if "series" not in family.tasks:
                raise ValueError(f"it is for {' or '.join(family.tasks)}")
            if isinstance(family, Forecaster) and (chosen or model.prepare):
                raise ValueError("it reads the raw series, so it is neither prepared nor selected")
            if len(decompositions) > 1 or (decompositions and len(data.columns) > 1):
                raise ValueError("a pipeline has at most one decomposition, of a single column")
            for step in decompositions:
                least = max(*forecast.lookback, step.shortest if isinstance(step, Wavelet) else 0)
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
    def data(self) -> dict[str, Curves]:
        """The data sets that are here."""
        wanted = self.settings.data
        found = {n: wanted.source.load(self.study, n, wanted.columns) for n in self.datasets}
        return {name: curves for name, curves in found.items() if curves}

    def runs(self, arm: Arm, model: Model, curves: Sequence[Curve], seeds: int) -> list[Run]:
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
            runs.append(Run(arm, model, steps, curve, spans, repeat, seed))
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
            yield from (arm.score(name, horizon=None, lookback=None) for name in guards.LOOK_AHEAD)
            yield from [arm.score("chosen")] if arm.model.candidates else []
        for analysis, name in product(self.analyses, self.datasets):
            yield from analysis.offers(name, next(iter(self.protocols)))

    def _chosen(self, arms: Sequence[Arm], runner: Runner) -> Iterator[tuple[Arm, Model]]:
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

    def run(self, runner: Runner) -> Outcome:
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
                scores += guards.look_ahead(
                    [run for run in runs if run.arm.dataset == name], runner
                )
        figures: list[Figure] = []
        protocol, settings = next(iter(self.protocols.items()))
        for analysis, (name, data) in product(self.analyses, self.data.items()):
            on_data = [pair for pair in found if pair[0].arm.dataset == name]
            finished = DatasetForecasts(
                self.study, self.settings, protocol, settings, data, on_data
            )
            outcome = analysis.run(finished, runner)
            scores += outcome.scores
            figures += outcome.figures
        return Outcome(
            scores=scores, sources=[x.source for x in self.data.values()], figures=figures
        )

    def guard_findings(self, scores: Sequence[Score]) -> Iterable[GuardFinding]:
        listed = {model.name: model for models in self.listed.values() for model in models}
        return guards.findings(list(listed.values()), scores, self.settings)


def _loss(run: Run, forecast: Forecast | None) -> float:
    """It is summed over curves, which may differ in scale by orders of magnitude."""
    if forecast is None or not forecast.finite:
        return np.inf
    if run.arm.model.on == "validation":
        return float(np.log(max(float(forecast.facts["validation_error"]), 1e-300)))
    metric = METRICS["series"][run.arm.settings.metrics.names[0]]
    if (value := metric.measure(forecast)) is None:
        return np.inf
    return -value if metric.better == "higher" else float(np.log(max(value, 1e-300)))
