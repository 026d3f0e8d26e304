"""Lets competitors join a run.

They are fitted before the paper's models, so that a mistake shows at once. Their scores are added
after the last verdict is made, as experiments of their own, which no claim can select.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from statistics import fmean

from hipot.competitors.comparison import BASELINE_LABELS, compare, in_words
from hipot.competitors.events import Entry, estimate_targets, event_for
from hipot.competitors.registry import Competitor, find_competitors
from hipot.errors import InputError
from hipot.experiments.engine import task_of
from hipot.experiments.kinds import data_name
from hipot.experiments.table.splits import KFold
from hipot.experiments.table.task import TableTask
from hipot.external.workers import OwnWorkers
from hipot.grading.experiments import (
    fingerprint,
    is_shortened,
    planned_settings,
    spec_context,
    study_of,
)
from hipot.grading.options import Options
from hipot.records import Listing, Score
from hipot.results import ExperimentRun, Paper, Results
from hipot.spec.schema import Spec

_OPEN_TO = (
    "Competitors join oil-temperature experiments and regressions with a holdout, in the quick "
    "and paper profiles; a Keras model joins only where the run trains networks on a series."
)


@dataclass(frozen=True)
class _Entered:
    spec: Spec
    experiment: str
    competitor: Competitor
    entry: Entry

    @property
    def name(self) -> str:
        """No spec can give an experiment such a name."""
        return f"{self.experiment}+{self.competitor.name}"


@dataclass
class Contest:
    """The competitors of one run, fitted to the `experiments` that it runs."""

    options: Options
    entered: list[_Entered] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def enter(self, experiments: Sequence[tuple[Spec, str]]) -> None:
        taken = {*BASELINE_LABELS, *(key.lower() for spec, _ in experiments for key in spec.models)}
        competitors = find_competitors(self.options.competitors, taken)
        # Experiments on one data set would only repeat each other.
        by_data: dict[tuple[str, str], tuple[Spec, str]] = {}
        for spec, name in experiments:
            if event_for(settings := planned_settings(spec, name, self.options.profile)):
                data = data_name(spec.experiments[name].kind, settings)
                by_data.setdefault((spec.id, data), (spec, name))
            elif task := self._regression(spec, name):
                by_data[spec.id, task.datasets[0]] = (spec, name)
        if not by_data:
            raise InputError(f"This run has nothing that a competitor can join. {_OPEN_TO}")
        backend, jobs = self.options.backend, self.options.jobs
        for competitor in competitors:
            with closing(OwnWorkers(backend, jobs, progress=self.options.progress)) as workers:
                entered = list(self._fit(competitor, workers, list(by_data.values())))
            if not (entered or workers.failures):
                raise InputError(f'Competitor "{competitor.name}" can join nothing. {_OPEN_TO}')
            self.entered += entered
            self.errors += [f"{label}: {cause}" for cause, label in workers.failures.items()]

    def _regression(self, spec: Spec, name: str) -> TableTask | None:
        if spec.experiments[name].task != "regression":
            return None
        task = task_of(study_of(spec, name, self.options))
        assert isinstance(task, TableTask)
        comparable = task.models and "rmse" in task.settings.metrics.names
        return task if comparable and not isinstance(task.settings.split, KFold) else None

    def _fit(
        self, competitor: Competitor, workers: OwnWorkers, experiments: Sequence[tuple[Spec, str]]
    ) -> Iterator[_Entered]:
        profile = self.options.profile
        if (examined := workers.run([competitor.trial("examine", "loading", {})])[0]) is None:
            cause = next(iter(workers.failures)).rstrip(".")
            raise InputError(f'Competitor "{competitor.name}" cannot be loaded: {cause}.')
        for spec, name in experiments:
            if task := self._regression(spec, name):
                if not examined["keras"] and (entry := estimate_targets(competitor, task, workers)):
                    yield _Entered(spec, name, competitor, entry)
                continue
            settings, full = (planned_settings(spec, name, each) for each in (profile, "paper"))
            shortened = is_shortened(spec, name, profile)
            context = spec_context(spec, workers, self.options, shortened=shortened)
            event = event_for(settings)
            assert event is not None
            if entry := event(competitor, bool(examined["keras"]), settings, full, context):
                yield _Entered(spec, name, competitor, entry)

    def join(self, results: Results) -> Results:
        """The results with each competitor's scores, and its table against the other models."""
        scores = list(results.scores)
        runs = defaultdict(list)
        for one in self.entered:
            place = {"spec": one.spec.id, "experiment": one.name}
            scores += [score.model_copy(update=place) for score in one.entry.scores]
            runs[one.spec.id].append(
                ExperimentRun(
                    name=one.name,
                    fingerprint=fingerprint(one.spec, one.experiment, self.options.profile),
                    settings={"competitor": one.competitor.origin},
                    sources=[one.entry.source],
                    listings=[self._listing(one, results)],
                )
            )
        papers = [
            paper.model_copy(update={"experiments": [*paper.experiments, *runs[paper.id]]})
            for paper in results.specs
        ]
        errors = [*results.errors, *self.errors]
        return results.model_copy(update={"specs": papers, "scores": scores, "errors": errors})

    def _listing(self, one: _Entered, results: Results) -> Listing:
        _check_same_data(one, next(paper for paper in results.specs if paper.id == one.spec.id))
        rivals: dict[tuple[str, str], list[Score]] = defaultdict(list)
        for score in results.scores:
            if (score.spec, score.experiment, score.variant) == (one.spec.id, one.experiment, None):
                network = one.spec.models.get(score.model)
                alike = network and network.decomposition is None
                if score.metric == "rmse" and score.protocol not in ("train", "unrepeated"):
                    rivals[score.model, "" if alike else score.protocol].append(score)
        for other in self.entered:
            if other is not one and (other.spec.id, other.experiment) == (
                one.spec.id,
                one.experiment,
            ):
                rivals[other.competitor.name, ""] = _rmse(other.entry.scores)
        name, source = one.competitor.name, one.entry.source
        rows = [row for key, scores in rivals.items() if (row := _row(one, *key, scores))]
        alone = fmean(score.value or 0 for score in _rmse(one.entry.scores))
        return Listing(
            title=f"Competitor {name} on {source.name}",
            caption=f"{one.competitor.origin} is no part of the paper, and changes no verdict. "
            f"{one.entry.caption}",
            evidence=source.evidence,
            columns=["Against", "Its RMSE", f"RMSE of {name}", f"{name} is", "Remark"],
            rows=rows or [["nothing in this run", "", alone, "", ""]],
        )


def _rmse(scores: Sequence[Score]) -> list[Score]:
    return [score for score in scores if score.metric == "rmse"]


def _check_same_data(one: _Entered, paper: Paper) -> None:
    """Stored scores may come from a machine with other data."""
    for run in paper.experiments:
        for source in run.sources if run.name == one.experiment else ():
            if source.sha256 != one.entry.source.sha256:
                raise InputError(
                    f"The stored scores are on other data ({source.description}) than competitor "
                    f'"{one.competitor.name}" ({one.entry.source.description}). '
                    "Repeat that run's --data."
                )


def _row(
    one: _Entered, model: str, protocol: str, scores: Sequence[Score]
) -> list[str | int | float | None]:
    network = one.spec.models.get(model)
    own = _rmse((network and one.entry.like_networks) or one.entry.scores)
    # A model with no decomposition repeats its scores under each protocol.
    rival = [score for score in scores if score.protocol == scores[0].protocol]
    if (found := compare(own, rival)) is None:
        return []
    label = network.label if network else BASELINE_LABELS.get(model, model)
    remarks = {
        "it sees the future": network and protocol == "as-published",
        "its training saw the future": network and protocol == "past-only",
        "shortened run": any(score.shortened for score in (*own, *rival)),
    }
    return [
        f"{label}, {protocol}" if network and protocol else label,
        float(f"{found.rival_value:.4g}"),
        float(f"{found.value:.4g}"),
        in_words(found),
        "; ".join(remark for remark, applies in remarks.items() if applies),
    ]
