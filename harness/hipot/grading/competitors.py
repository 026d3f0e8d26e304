"""Lets the user's own models, the competitors, join a run's experiments beside the paper's.

Only the person who starts the run can name one, with `--competitor`; a spec cannot. Competitors are
fitted before the paper's models, so that a mistake shows at once. Their scores are added after the
last verdict is made, as experiments of their own, which no claim can select. Each gets a table that
tests it against its rivals: all other models that were scored on the same rows.
"""

import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import NamedTuple

import cloudpickle

from hipot.checks.significance import RivalComparison, compare
from hipot.errors import InputError, suggestion
from hipot.experiments.engine import task_of
from hipot.experiments.models import Model
from hipot.experiments.study import Study, Task
from hipot.grading import competitor_model
from hipot.grading.competitor_model import Competitor, KerasCompetitor
from hipot.grading.options import Options
from hipot.records import ExperimentOutput, Listing, Score
from hipot.results import ExperimentRun, Paper, Results
from hipot.trials.host import CodeLocation
from hipot.trials.trial import Trial
from hipot.trials.workers import UncachedRunner

ENTRY_POINTS = "hipot.competitors"
_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,39}", re.ASCII)
_NOT_THE_TEST = ("train", "unrepeated")
_OPEN_TO = (
    "Competitors join series and regression experiments, in the quick and paper profiles; "
    "a Keras model joins only a series, and not where the profile leaves out its networks."
)


def _registered_target(name: str) -> str:
    """Return the `module:attribute` that an installed package registers for a competitor's name.

    It is refused if no package registers that name, or if several do.
    """
    points = entry_points(group=ENTRY_POINTS)
    targets = sorted({f"{point.module}:{point.attr}" for point in points.select(name=name)})
    if len(targets) > 1:
        raise InputError(
            f'Several packages register "{name}". Choose, as in --competitor {name}={targets[0]}; '
            f"the other is {targets[1]}."
        )
    if not targets:
        raise InputError(
            f'No installed package registers a competitor "{name}".{suggestion(name, points.names)}'
            f" For your own, write --competitor {name}=MODULE:ATTRIBUTE."
        )
    return targets[0]


def _competitor(name: str, model: object) -> Competitor:
    """Return a user's model in a form that a worker can load: its code's location, or a pickle.

    `model` is an object, `module:attribute`, or None for the one that is registered as `name`.
    """
    target = _registered_target(name) if model is None else model
    if not isinstance(target, str):
        origin = getattr(model, "__name__", type(model).__name__)
        try:
            pickled = b64encode(cloudpickle.dumps(model)).decode()
        except Exception as error:  # An object's own hooks may raise anything.
            raise InputError(
                f'Competitor "{name}" cannot be sent to a worker ({error}). '
                "Give a function that makes it."
            ) from error
        return Competitor(origin=origin, folder=str(Path.cwd()), pickled=pickled)
    place = CodeLocation.parse(target)
    return Competitor(origin=str(place), folder=str((place.folder or Path()).resolve()))


def find_competitors(models: Mapping[str, object], taken: Collection[str]) -> dict[str, Competitor]:
    """Check the names of the user's models and locate their code, without importing any of it.

    `taken` holds the names, in lower case, of the models that the run already has.
    """
    for name in models:
        if not _NAME.fullmatch(name):
            raise InputError(
                f'"{name}" cannot name a competitor. Write NAME=MODULE:ATTRIBUTE, with a NAME of '
                "at most 40 letters, digits, dots, dashes and underscores."
            )
        if name.lower() in taken:
            raise InputError(f'This run already has a model "{name}". Rename the competitor.')
    return {name: _competitor(name, model) for name, model in models.items()}


@dataclass(frozen=True)
class _Entrant:
    """One competitor in one experiment, with what it scored there."""

    task: Task
    name: str
    origin: str
    outcome: ExperimentOutput

    @property
    def spec(self) -> str:
        """Return the id of the spec whose experiment the competitor joined."""
        return self.task.study.spec.id

    @property
    def experiment(self) -> str:
        """Return `experiment+competitor`, under which its scores are kept. No spec can use it."""
        return f"{self.task.study.name}+{self.name}"


@dataclass(frozen=True)
class Contest:
    """The scores of a run's competitors, and the errors of the fits that failed."""

    entrants: Sequence[_Entrant]
    errors: Sequence[str]

    def added_to(self, results: Results) -> Results:
        """Return the results with each competitor's scores and its table against the others."""
        scores = list(results.scores)
        for entrant in self.entrants:
            place = {"spec": entrant.spec, "experiment": entrant.experiment}
            # A score that no protocol changes is given once.
            distinct = {
                score.model_copy(update={"protocol": ""}): score for score in entrant.outcome.scores
            }
            scores += [score.model_copy(update=place) for score in distinct.values()]
        papers = []
        for paper in results.specs:
            entrants = (entrant for entrant in self.entrants if entrant.spec == paper.id)
            runs = [
                *paper.experiments,
                *(self._experiment_run(entrant, paper, results) for entrant in entrants),
            ]
            papers.append(paper.model_copy(update={"experiments": runs}))
        errors = [*results.errors, *self.errors]
        return results.model_copy(update={"specs": papers, "scores": scores, "errors": errors})

    def _experiment_run(self, entrant: _Entrant, paper: Paper, results: Results) -> ExperimentRun:
        """Return the record of a competitor's run, with its tables against the other models.

        If the paper's models were scored on other data, as stored scores may be, it is refused.
        """
        joined = entrant.task.study.name
        sources = [
            source for run in paper.experiments if run.name == joined for source in run.sources
        ]
        for stored, fitted_on in zip(sources, entrant.outcome.sources, strict=False):
            if stored.sha256 != fitted_on.sha256:
                raise InputError(
                    f"The stored scores are on other data ({stored.description}) than competitor "
                    f'"{entrant.name}" ({fitted_on.description}). Repeat that run\'s --data.'
                )
        place = paper.id, joined, None
        rivals = [
            score
            for score in results.scores
            if (score.spec, score.experiment, score.variant) == place
        ]
        for other in self.entrants:
            if other.task is entrant.task and other is not entrant:
                rivals += other.outcome.scores
        return ExperimentRun(
            name=entrant.experiment,
            fingerprint="",
            settings={"competitor": entrant.origin},
            sources=list(entrant.outcome.sources),
            listings=list(_standings(entrant, rivals)),
        )


def fit_competitors(studies: Sequence[Study], options: Options) -> Contest:
    """Fit each competitor that the options name, in those of the experiments that it can join."""
    tasks = _joinable_tasks(studies)
    taken = {model.name.lower() for task in tasks for model in task.models}
    competitors = find_competitors(options.competitors, taken)
    if not tasks:
        raise InputError(f"This run has nothing that a competitor can join. {_OPEN_TO}")
    competitor_model.register_families()  # Here to write the trials, and in workers to read them.
    register = f"{competitor_model.__name__}:register_families"
    entrants, errors = [], []
    for name, competitor in competitors.items():
        runner = UncachedRunner(options.backend, register, options.jobs, progress=options.progress)
        with closing(runner):
            fitted = list(_fit_in_tasks(name, competitor, runner, tasks))
        if not (fitted or runner.failures):
            raise InputError(f'Competitor "{name}" can join nothing. {_OPEN_TO}')
        entrants += fitted
        errors += [f"competitor {failure}" for failure in runner.failures]
    return Contest(entrants, errors)


def _joinable_tasks(studies: Sequence[Study]) -> list[Task]:
    """Return the experiments that competitors join: those of a kind that they can be fitted in.

    Of several that predict the same from the same data, only the one with most models is kept.
    """
    tasks = [task_of(study) for study in studies if study.task in Competitor.tasks]
    largest: dict[tuple[str, str], Task] = {}
    for task in sorted(
        tasks, key=lambda task: -len({model.key or model.name for model in task.models})
    ):
        if task.models:
            largest.setdefault((task.study.spec.id, task.settings.data.model_dump_json()), task)
    return [task for task in tasks if task in largest.values()]


def _has_networks(task: Task) -> bool:
    """Return whether any model of an experiment is, or contains, a Keras network."""
    return any(family.keras for model in task.models for family in model.families)


def _fit_in_tasks(
    name: str, competitor: Competitor, runner: UncachedRunner, tasks: Sequence[Task]
) -> Iterator[_Entrant]:
    """Fit and score one competitor in each of these experiments that it can join, and yield each.

    A Keras model joins only series experiments, and not one whose networks the profile leaves out.
    """
    trial = Trial(f"{competitor_model.__name__}:examine", name, competitor.model_dump())
    if (examined := runner.run([trial])[0]) is None:
        cause = runner.failures[0].cause.rstrip(".")
        raise InputError(f'Competitor "{name}" cannot be loaded: {cause}.')
    for task in tasks:
        study, family = task.study, competitor
        if examined["keras"]:
            in_full = task_of(replace(study, quick=False))
            networks_left_out = _has_networks(in_full) and not _has_networks(task)
            if networks_left_out or study.task not in KerasCompetitor.tasks:
                continue
            training = task.settings.training.model_dump(include={*KerasCompetitor.model_fields})
            family = KerasCompetitor(**competitor.model_dump(), **training)
        alone = task_of(replace(study, only=[Model(name, name, family)]))
        alone.check()
        if (outcome := alone.run(runner)).scores:
            yield _Entrant(task, name, competitor.origin, outcome)


def _standings(entrant: _Entrant, rivals: Sequence[Score]) -> Iterator[Listing]:
    """Yield a table for each data set that sets a competitor against every other model.

    They are compared in the first metric that the experiment scores.
    """
    name, metric = entrant.name, entrant.outcome.scores[0].metric
    tested = [
        score
        for score in entrant.outcome.scores
        if score.metric == metric and score.protocol not in _NOT_THE_TEST
    ]
    for dataset in dict.fromkeys(score.dataset for score in tested):
        scores = [score for score in tested if score.dataset == dataset]
        rows = list(_standing_rows(scores, rivals, entrant.task))
        yield Listing(
            title=f"Competitor {name} on {dataset}",
            caption=f"{entrant.origin} is no part of the paper, and changes no verdict. "
            "Each pair is scored on the same test rows.",
            evidence=scores[0].evidence,
            columns=["Against", f"Its {metric}", f"That of {name}", f"{name} is", "Remark"],
            rows=rows or [["nothing in this run", "", scores[0].value, "", ""]],
        )


class _Pairing(NamedTuple):
    """A competitor against one rival, at one horizon and lookback."""

    comparison: RivalComparison
    horizon: int | None
    lookback: int | None
    shortened: bool
    protocols: list[str]
    """All the protocols under which both have just these errors."""


def _pairings(scores: Sequence[Score], rivals: Sequence[Score]) -> list[_Pairing]:
    """Return a test of a competitor against each rival, at each horizon and lookback of both.

    Protocols under which the two have the same errors as under another are listed once, together.
    """
    by_rival: dict[tuple[str, str, int | None, int | None], list[Score]] = defaultdict(list)
    for score in rivals:
        if (score.dataset, score.metric) == (scores[0].dataset, scores[0].metric):
            by_rival[score.model, score.protocol, score.horizon, score.lookback].append(score)
    pairings: dict[tuple[object, ...], _Pairing] = {}
    for (model, protocol, horizon, lookback), rival_scores in by_rival.items():
        lookback = lookback or scores[0].lookback
        setting = protocol, horizon, lookback
        competitor_scores = [
            score for score in scores if (score.protocol, score.horizon, score.lookback) == setting
        ]
        if comparison := compare(competitor_scores, rival_scores):
            shortened = any(score.shortened for score in (*competitor_scores, *rival_scores))
            key = model, horizon, lookback, comparison.value, comparison.rival_value
            pairing = _Pairing(comparison, horizon, lookback, shortened, [])
            pairings.setdefault(key, pairing).protocols.append(protocol)
    return list(pairings.values())


def _standing_rows(
    scores: Sequence[Score], rivals: Sequence[Score], task: Task
) -> Iterator[list[str | float]]:
    """Yield a table's row for each rival: its name, both errors, the test's outcome and remarks."""
    labels = {model.name: model.label for model in task.models}
    leaking = {
        (score.model, score.protocol)
        for score in rivals
        if score.metric == "looks_ahead" and score.value
    }
    for comparison, horizon, lookback, shortened, protocols in _pairings(scores, rivals):
        against = [labels.get(comparison.rival, comparison.rival)]
        if len(protocols) == 1 and len({score.protocol for score in scores}) > 1:
            against.append(protocols[0])
        if len({score.horizon for score in scores}) > 1:
            against.append(f"horizon {horizon}")
        if len({score.lookback for score in scores}) > 1:
            against.append(f"lookback {lookback}")
        remarks = []
        if (comparison.rival, protocols[0]) in leaking:
            remarks.append("it sees the future")
        if shortened:
            remarks.append("shortened run")
        errors = comparison.rival_value, comparison.value
        yield [", ".join(against), *errors, str(comparison), ", ".join(remarks)]
