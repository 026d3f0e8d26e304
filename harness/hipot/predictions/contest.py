"""Lets competitors join a run.

They are fitted before the paper's models, so that a mistake shows at once. Their scores are added
after the last verdict is made, as experiments of their own, which no claim can select.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from hipot.errors import InputError
from hipot.experiments.engine import task_of
from hipot.experiments.models import Model
from hipot.experiments.study import Study, Task
from hipot.predictions import family
from hipot.predictions.comparison import standing
from hipot.predictions.family import Competitor, KerasCompetitor
from hipot.predictions.registry import find_competitors
from hipot.records import Outcome
from hipot.results import ExperimentRun, Paper, Results
from hipot.trials.trial import Arrays, Trial
from hipot.trials.workers import OwnWorkers

_OPEN_TO = (
    "Competitors join series and regression experiments, in the quick and paper profiles; "
    "a Keras model joins only a series, and not where the profile leaves out its networks."
)


@dataclass(frozen=True)
class _Hosted:
    """Runs the engine's trials for one competitor."""

    workers: OwnWorkers

    def run(self, trials: Sequence[Trial]) -> list[Arrays | None]:
        return self.workers.run(list(map(self._hosted, trials)))

    def _hosted(self, trial: Trial) -> Trial:
        settings = {"task": trial.task, "settings": trial.settings}
        label = f"competitor {trial.label}"
        return replace(trial, task=f"{family.__name__}:perform", settings=settings, label=label)


@dataclass(frozen=True)
class _Entry:
    task: Task
    name: str
    origin: str
    outcome: Outcome

    @property
    def experiment(self) -> str:
        """No spec can give an experiment such a name."""
        return f"{self.task.study.name}+{self.name}"


def _open_tasks(studies: Sequence[Study]) -> list[Task]:
    """Of those that predict the same thing from the same data, the one with the most rivals."""
    tasks = [task_of(study) for study in studies if study.task in Competitor.tasks]
    found: dict[tuple[str, str], Task] = {}
    for task in sorted(tasks, key=lambda task: -len({m.key or m.name for m in task.models})):
        if task.models:
            found.setdefault((task.study.spec.id, task.settings.data.model_dump_json()), task)
    return [task for task in tasks if task in found.values()]


def _has_networks(task: Task) -> bool:
    return any(each.keras for model in task.models for each in model.families)


class Contest:
    """The competitors of one run, fitted at once to the `studies` that it runs."""

    def __init__(
        self,
        models: Mapping[str, object],
        studies: Sequence[Study],
        backend: str,
        jobs: int | None,
        progress: bool,
    ) -> None:
        self.entries: list[_Entry] = []
        self.errors: list[str] = []
        tasks = _open_tasks(studies)
        taken = {model.name.lower() for task in tasks for model in task.models}
        competitors = find_competitors(models, taken)
        if not tasks:
            raise InputError(f"This run has nothing that a competitor can join. {_OPEN_TO}")
        for name, competitor in competitors.items():
            with closing(OwnWorkers(backend, jobs, progress=progress)) as workers:
                entries = list(self._fit(name, competitor, workers, tasks))
            if not (entries or workers.failures):
                raise InputError(f'Competitor "{name}" can join nothing. {_OPEN_TO}')
            self.entries += entries
            self.errors += [f"{label}: {cause}" for cause, label in workers.failures.items()]

    def _fit(
        self, name: str, competitor: Competitor, workers: OwnWorkers, tasks: Sequence[Task]
    ) -> Iterator[_Entry]:
        trial = Trial(f"{family.__name__}:examine", name, competitor.model_dump())
        if (examined := workers.run([trial])[0]) is None:
            cause = next(iter(workers.failures)).rstrip(".")
            raise InputError(f'Competitor "{name}" cannot be loaded: {cause}.')
        for task in tasks:
            study, own = task.study, competitor
            if examined["keras"]:
                left_out = _has_networks(task_of(replace(study, quick=False))) > _has_networks(task)
                if left_out or study.task not in KerasCompetitor.tasks:
                    continue
                how = task.settings.training.model_dump(include={*KerasCompetitor.model_fields})
                own = KerasCompetitor(**competitor.model_dump(), **how)
            alone = task_of(replace(study, only=[Model(name, name, own)]))
            alone.check()
            if (outcome := alone.run(_Hosted(workers))).scores:
                yield _Entry(task, name, competitor.origin, outcome)

    def join(self, results: Results) -> Results:
        """The results with each competitor's scores, and its table against the other models."""
        scores = list(results.scores)
        for entry in self.entries:
            place = {"spec": entry.task.study.spec.id, "experiment": entry.experiment}
            # What no protocol changes is given once.
            once = {s.model_copy(update={"protocol": ""}): s for s in entry.outcome.scores}
            scores += [score.model_copy(update=place) for score in once.values()]
        papers = []
        for paper in results.specs:
            own = [entry for entry in self.entries if entry.task.study.spec.id == paper.id]
            runs = [*paper.experiments, *(self._run(entry, paper, results) for entry in own)]
            papers.append(paper.model_copy(update={"experiments": runs}))
        errors = [*results.errors, *self.errors]
        return results.model_copy(update={"specs": papers, "scores": scores, "errors": errors})

    def _run(self, entry: _Entry, paper: Paper, results: Results) -> ExperimentRun:
        place = paper.id, entry.task.study.name, None
        stored = [s for run in paper.experiments if run.name == place[1] for s in run.sources]
        for theirs, own in zip(stored, entry.outcome.sources, strict=False):
            if theirs.sha256 != own.sha256:
                raise InputError(
                    f"The stored scores are on other data ({theirs.description}) than competitor "
                    f'"{entry.name}" ({own.description}). Repeat that run\'s --data.'
                )
        rivals = [s for s in results.scores if (s.spec, s.experiment, s.variant) == place]
        for other in self.entries:
            if other.task is entry.task and other is not entry:
                rivals += other.outcome.scores
        return ExperimentRun(
            name=entry.experiment,
            fingerprint="",
            settings={"competitor": entry.origin},
            sources=list(entry.outcome.sources),
            listings=list(standing(entry.origin, entry.outcome.scores, rivals, entry.task)),
        )
