"""The table task: split the rows, fit every model to every fold, choose, and score."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, product
from typing import Annotated

import numpy as np
from pydantic import Field, StrictInt

from hipot.experiments.guards import DATA, GuardFinding, join_first_few
from hipot.experiments.models import Model
from hipot.experiments.registry import OneOrMore, OrItsNames
from hipot.experiments.study import Study, Task, Vocabulary
from hipot.experiments.table import scoring
from hipot.experiments.table.analyses import ANALYSES, TableAnalysis
from hipot.experiments.table.data import SOURCES, TableData, TableDataset
from hipot.experiments.table.fitting import STEPS, TableStep
from hipot.experiments.table.metrics import TableScoring
from hipot.experiments.table.scoring import (
    FitRequest,
    FittedFold,
    Scorer,
    run_requests,
    spread_figure,
)
from hipot.experiments.table.splits import SPLITS, KFold, TableFold, TableSplit
from hipot.records import ExperimentOutput, Score
from hipot.spec.fields import Part
from hipot.trials.trial import TrialRunner, derive_seed
from oilpaper.arrays import IntArray

MAX_FITS = 1_000_000


class TableSteps(Part):
    """The `prepare:` list of a table experiment, or of one of its models."""

    prepare: OneOrMore[Annotated[TableStep, STEPS]] = []


class TableSettings(TableSteps):
    """All the settings of a regression or a classification."""

    data: TableData
    split: Annotated[TableSplit, SPLITS]
    models: OneOrMore[str] = []
    metrics: Annotated[TableScoring, OrItsNames]
    seeds: Annotated[StrictInt, Field(ge=1, le=1000)] = 5
    """Repeats of whatever is random: the split, a model, or both."""
    validation_folds: Annotated[StrictInt, Field(ge=2, le=100)] = 5
    """Of the training rows, for a choice by validation."""
    analyses: OneOrMore[Annotated[TableAnalysis, ANALYSES]] = []


class TableTask(Task):
    """Carries out a regression or a classification on the rows of a table."""

    schema = TableSettings
    vocabulary = Vocabulary(SOURCES, SPLITS, STEPS, ANALYSES)
    settings: TableSettings

    def __init__(self, study: Study) -> None:
        """Check the settings, models and analyses, and list the pipelines. No data is read."""
        super().__init__(study)
        self.listed = study.models(self.settings.models)
        self.settings.data.source.check(study, self.settings.data)
        self._check_metrics()
        self.pipelines = {
            candidate.name: self._pipeline(candidate)
            for model in self.models
            for candidate in model.tried
        }
        folds = getattr(self.settings.split, "folds", 1) * (1 + self.settings.validation_folds)
        if self.settings.seeds * folds * len(self.pipelines) > MAX_FITS:
            study.refuse(f"seeds, folds and models make over {MAX_FITS:,} fits.", "seeds")
        if self.settings.analyses and study.task != "regression":
            study.refuse("the analyses are for regression.", "analyses")
        self.subjects = [
            (analysis, *subject)
            for analysis in (self.settings.analyses if study.only is None else ())
            for subject in analysis.subjects(study, self.settings.data.inputs).items()
        ]

    def _check_metrics(self) -> None:
        """Refuse an unknown metric, or a first metric that cannot rank models."""
        registry, names = self.metrics, self.settings.metrics.names
        for name in names:
            try:
                registry.known(name)
            except ValueError as error:
                self.study.refuse(str(error), "metrics")
        if registry[names[0]].better is None:
            self.study.refuse(f'"{names[0]}" ranks no models, so it cannot be first.', "metrics")

    def _pipeline(self, model: Model) -> Model:
        """Check a model, and return it with the experiment's steps before its own."""
        study, family = self.study, model.family
        assert family is not None
        if study.task not in family.tasks:
            study.refuse(f'"{model.name}" is for {" or ".join(family.tasks)}.', "models")
        try:
            family.check(len(self.settings.data.inputs), 1)
        except ValueError as error:
            study.refuse(f'model "{model.name}": {error}.', "models")
        steps = [*self.settings.prepare, *model.parse_steps(study.spec, TableSteps).prepare]
        return replace(model, prepare=[STEPS.dump(step) for step in steps])

    @property
    def datasets(self) -> Sequence[str]:
        """The name of the experiment's data set, and of any that the split tests on."""
        return [self.settings.data.from_, *self.settings.split.files]

    @cached_property
    def models(self) -> Sequence[Model]:
        """Every model that the experiment fits, with the baselines that the guards add."""
        return self.with_guards(self.listed, scoring.BASELINES[self.study.task])

    @cached_property
    def data(self) -> TableDataset:
        """The loaded rows. It refuses a constant target, or one with implausibly many classes."""
        wanted = self.settings.data
        data = TableDataset.of(
            [wanted.rows(self.study, name) for name in self.datasets], wanted.inputs
        )
        if not np.ptp(data.y):
            self.study.refuse(f'"{wanted.target}" is the same in every row.', "data", "target")
        if len(data.classes) > max(len(data.y) / 2, 10):
            cause = f'"{wanted.target}" has {len(data.classes):,} classes; is this a regression?'
            self.study.refuse(cause, "data", "target")
        return data

    def _draw(self, split: TableSplit, rows: IntArray, seed: int, key: str) -> list[TableFold]:
        """Split rows into folds, and refuse folds from which no model could learn.

        `key` names the setting that asks for the split. It enters the seed, and locates an error.
        """
        try:
            folds = split.draw(self.data, rows, derive_seed(self.study.seed, key, seed))
        except ValueError as error:
            self.study.refuse(f"{len(rows):,} rows cannot be split so: {error}", key)
        if any(not np.ptp(self.data.y[fold.train]) for fold in folds):
            self.study.refuse("a fold's training rows all have one target.", key)
        if all(scoring.untrained(self.data, fold).all() for fold in folds):
            trained, tested = (
                join_first_few([self.data.classes[n] for n in np.unique(self.data.y[rows])])
                for rows in folds[0]
            )
            cause = f"no class that is tested ({tested}) is among those trained on ({trained})."
            self.study.refuse(cause, key)
        return folds

    @cached_property
    def draws(self) -> list[list[TableFold]]:
        """The folds of each seed. If neither split nor model is random, there is only one seed."""
        split, rows = self.settings.split, np.arange(len(self.data.y))
        random = split.random or any(map(self._is_random, self.models))
        count = (self.settings.seeds if random else 1) if self.models else 0
        return [self._draw(split, rows, seed, "split") for seed in range(count)]

    def _is_random(self, model: Model) -> bool:
        """Tell whether the seed changes a model's fit, or the validation folds that choose it."""
        if model.candidates and model.on == "validation":
            return True
        return any(f.random and getattr(f, "random_state", None) is None for f in model.families)

    def _requests(self, fold: TableFold, seed: int) -> list[FitRequest]:
        """Return the fits that one fold needs: its own, and then those of its validation folds.

        The validation folds divide the training rows, and so never read a test target.
        """
        label, fit_seed = (
            f"{self.study.name}, seed {seed}",
            derive_seed(self.study.seed, "fit", seed),
        )
        requests = [
            FitRequest(
                [*self.pipelines.values()], fold.train, np.concatenate(fold), fit_seed, label
            )
        ]
        choices = [model for model in self.models if model.on == "validation"]
        if names := [candidate.name for model in choices for candidate in model.candidates]:
            stratified = getattr(self.settings.split, "stratified", False)
            inner = KFold(folds=self.settings.validation_folds, stratified=stratified)
            pipelines = [self.pipelines[name] for name in dict.fromkeys(names)]
            for inner_fold in self._draw(inner, fold.train, seed, "validation_folds"):
                requests.append(
                    FitRequest(pipelines, *inner_fold, fit_seed, f"{label}, validation")
                )
        return requests

    @cached_property
    def _plan(self) -> list[list[list[FitRequest]]]:
        """Every fit to be made, as a list of requests for each fold of each seed."""
        return [[self._requests(fold, n) for fold in folds] for n, folds in enumerate(self.draws)]

    @property
    def _every_request(self) -> list[FitRequest]:
        """The fits of all seeds and folds, as one flat list."""
        return [request for draw in self._plan for fold in draw for request in fold]

    @cached_property
    def scorer(self) -> Scorer:
        """What measures predictions by the experiment's metrics. Making it reads the data."""
        return Scorer(self.study, self.settings.metrics, self.data)

    def check(self) -> None:
        """Read the data, draw the folds and try each pipeline's steps, refusing what would fail."""
        _ = self.scorer  # It reads the data, and refuses a class that no row has.
        fewest = min((len(request.train) for request in self._every_request), default=0)
        for name, pipeline in self.pipelines.items():
            try:
                X = self.data.X
                for step in pipeline.prepare:
                    X = STEPS.parse(step).apply(X, self.draws[0][0].train)
                if (getattr(pipeline.family, "n_neighbors", 0) or 0) > fewest:
                    raise ValueError(f"n_neighbors is more than the {fewest} training rows")
            except ValueError as error:
                self.study.refuse(f'model "{name}": {error}.', "models")

    def planned_scores(self) -> Iterator[Score]:
        """Yield every score that a run can give, with no value: metrics, counts and analyses."""
        for model, name in product(self.models, self.settings.metrics.names):
            better = self.metrics[name].better
            for protocol in ("train", "test", scoring.UNREPEATED) if better else ("test",):
                yield self.score(protocol, model.name, name, better=better)
        for metric in scoring.COUNTS if self.models else ():
            yield self.score("test", DATA, metric)
        for analysis, subject, _ in self.subjects:
            yield from (self.score(analysis.protocol, subject, name) for name in analysis.metrics)

    def score(self, protocol: str, model: str, metric: str, **given: object) -> Score:
        """Return a score of this experiment with these further fields.

        Without a `value` it is only a planned score, for which no data is read.
        """
        evidence = self.data.evidence if "value" in given else "paper-data"
        fields = {"value": None, "evidence": evidence, "shortened": self.study.shortened} | given
        about = {"dataset": self.datasets[0], "protocol": protocol, "model": model}
        return Score.model_validate({**about, "metric": metric, **fields})

    def run(self, runner: TrialRunner) -> ExperimentOutput:
        """Fit every model on every fold, and return the scores, the row counts and the analyses."""
        if self.study.shortened and self.study.varied:
            # A shortened run decides nothing that an alternative could overturn.
            return ExperimentOutput()
        outputs = iter(run_requests(self._every_request, self.data, runner))
        counts = {}
        if self.models and self.study.only is None:
            counts = scoring.count_repeats(self.data, self.draws)
        protocols = ["train", "test"]
        if scoring.many_repeats(counts):
            protocols.append(scoring.UNREPEATED)
        scores: list[Score] = []
        for seed, (folds, plan) in enumerate(zip(self.draws, self._plan, strict=True)):
            fitted = [
                FittedFold.of(self.data, fold, requests, list(islice(outputs, len(requests))))
                for fold, requests in zip(folds, plan, strict=True)
            ]
            scores += self._model_scores(fitted, seed, protocols)
        scores += [self.score("test", DATA, name, value=n) for name, n in counts.items()]
        scores += [score for subject in self.subjects for score in self._analysis_scores(*subject)]
        figures = (
            [] if self.study.only else spread_figure(self.models, scores, self.scorer.first_metric)
        )
        return ExperimentOutput(scores=scores, sources=self.data.sources, figures=figures)

    def _model_scores(
        self, fitted: Sequence[FittedFold], seed: int, protocols: Sequence[str]
    ) -> Iterator[Score]:
        """Yield every model's scores on the folds of one seed.

        A model that no seed affects is scored only under the first.
        """
        # Seeds that test other rows measure the noise of the test rows. Otherwise blocks must.
        tested = sum(len(fitted_fold.fold.test) for fitted_fold in fitted)
        test_rows_vary = (
            len(self.draws) > 1 and self.settings.split.random and tested < len(self.data.y)
        )
        ratio = fitted[0].fold.overlap(len(self.data.y)) if test_rows_vary else 0
        for model in self.models:
            random = self.settings.split.random or self._is_random(model)
            if random or not seed:
                about = {"seed": seed if random else None, "test_over_train": ratio}
                measured = self.scorer.measure(model, fitted, protocols, blocks=not test_rows_vary)
                for protocol, metric, fields in measured:
                    yield self.score(protocol, model.name, metric, **about, **fields)

    def _analysis_scores(
        self, analysis: TableAnalysis, subject: str, columns: list[str]
    ) -> Iterator[Score]:
        """Yield an analysis's scores for one printed row, if the data defines them.

        The first also has blocks, from which a test of significance takes its noise.
        """
        data, calibrated = self.data, self.data.evidence == "simulated" and len(columns) == 1
        if calibrated or not data.columns.keys() >= {*columns}:
            return
        known = np.isfinite([data.columns[name] for name in columns]).all(axis=0)
        rows = np.flatnonzero(known & ~data.lower_bound)
        try:
            values = analysis.measure(data, rows, columns)
            left_out = [
                analysis.measure(data, rows[~part], columns)[0] for part in data.blocks(rows)
            ]
        except ValueError:  # Too few rows, or a constant column, define no statistic.
            return
        # Blocks with the jackknife's spread, since on a tenth of the rows it is another statistic.
        blocks = values[0] + (len(left_out) - 1) * (np.mean(left_out) - np.array(left_out))
        ranking_fields: dict[str, object] = {"better": "higher", "blocks": blocks.tolist()}
        for metric, value in zip(analysis.metrics, values, strict=True):
            yield self.score(analysis.protocol, subject, metric, value=value, **ranking_fields)
            ranking_fields = {}

    def guard_findings(self, scores: Sequence[Score]) -> Iterable[GuardFinding]:
        """Yield what the counts of leaking test rows and the baselines show in these scores."""
        metric = self.settings.metrics.names[0]
        return scoring.table_findings(self.study.task, self.listed, scores, metric)
