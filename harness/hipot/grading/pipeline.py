"""From specs to results."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, as_completed
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeVar

from hipot.checks import properties
from hipot.checks.cases import all_cases
from hipot.checks.scores import Scores
from hipot.errors import InputError, RunError, suggestion
from hipot.experiments.engine import check_spec
from hipot.grading import recorded
from hipot.grading.datasets import load_datasets
from hipot.grading.description import describe, hardware, versions
from hipot.grading.drawing import draw_all
from hipot.grading.experiments import (
    Finished,
    guard_findings,
    run_with_variants,
    study_of,
    why_skipped,
)
from hipot.grading.inputs import check_data, overridden
from hipot.grading.options import Options
from hipot.grading.reruns import grade_on_scores, is_needed, plan
from hipot.grading.stored import Stored
from hipot.grading.verdicts import grade_on_paper, labels
from hipot.records import Score
from hipot.results import Change, Found, Graded, Paper, Results, Setting
from hipot.spec.loader import bundled_specs, find_specs, load_spec
from hipot.spec.schema import Spec
from hipot.spec.scope import Scope
from hipot.trials.runner import open_runner
from hipot.trials.trial import Runner

T = TypeVar("T")
_CONTEST = "hipot.predictions.contest:Contest"
"""What runs other people's models plugs in from the layer above, and only when one is named."""


@dataclass(frozen=True)
class Run:
    """The results, and the image of each figure by its path within a report."""

    results: Results
    images: dict[str, bytes]


def load_specs(names: Iterable[str | Path] = ()) -> list[Spec]:
    """The specs of these ids, files and folders; with none, all the bundled ones."""
    files = [file for name in names for file in find_specs(name)] or bundled_specs().values()
    specs: dict[str, Spec] = {}
    for file in {file.resolve(): file for file in files}.values():
        spec = load_spec(file)
        check_spec(spec)
        if (first := specs.setdefault(spec.id.lower(), spec)) is not spec:
            raise InputError(
                f'{spec.place("id")}: the id "{spec.id}" is also at {first.place("id")}.'
            )
    return list(specs.values())


def _in_background(work: Callable[[], T]) -> Future[T]:
    """On a daemon thread, which unlike a pool's does not hold up Ctrl-C."""
    future: Future[T] = Future()

    def call() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return future


class _Grading:
    """One spec on its way through a run."""

    def __init__(self, spec: Spec, options: Options) -> None:
        self.spec, self.options = spec, options
        self.datasets = load_datasets(spec, options.data)
        self.scope = Scope(spec, self.datasets.tables)
        self.claims = grade_on_paper(self.scope, options, self.datasets.absent)
        self.offered = plan(self.scope)
        self.errors: list[str] = []
        self.skipped: dict[str, str] = {}
        self.experiments: dict[str, Future[Finished | None]] = {}
        self.properties: Future[list[Graded]]

    def _needs(self, experiment: str) -> bool:
        return is_needed(self.spec, self.options, experiment)

    def planned(self) -> list[str]:
        """The experiments that `--only` and the profile leave in."""
        names = filter(self._needs, self.spec.experiments)
        return [name for name in names if not why_skipped(self.spec, name, self.options.profile)]

    def _properties(self, runner: Runner) -> list[Graded]:
        spec, options = self.spec, self.options
        cases = [c for c in all_cases(spec) if options.selects(spec.id, c.id, c.test.where)]
        if options.profile == "audit":
            return properties.not_run(spec, cases)
        misprinted = [claim.id for claim in self.claims if claim.verdict == "misprint"]
        return list(properties.grade_properties(spec, cases, runner, misprinted, self.errors))

    def start(self, runner: Runner, stored: Stored | None) -> None:
        self.properties = _in_background(partial(self._properties, runner))
        for name in filter(self._needs, self.spec.experiments):
            if reason := why_skipped(self.spec, name, self.options.profile):
                self.skipped[name] = reason
            elif stored:
                recall = partial(stored.experiment, self.spec, name, self.options.data)
                self.experiments[name] = _in_background(recall)
            else:
                work = partial(run_with_variants, self.spec, name, runner, self.options)
                self.experiments[name] = _in_background(work)

    def _finished(self, name: str) -> Finished | None:
        try:
            if (finished := self.experiments[name].result()) is None:
                self.skipped[name] = "The stored scores lack this experiment."
            elif self.options.profile == "quick" and self.spec.experiments[name].quick:
                self.skipped[name] = "The quick profile leaves this out; the paper profile runs it."
            return finished
        except Exception as error:  # Our own fault: it must not cost the other results.
            self.errors.append(f"{self.spec.id}/{name}: {type(error).__name__}: {error}")
            self.skipped[name] = "Its experiment stopped on an error of the run."
            return None

    def finish(self) -> tuple[Paper, list[Graded], list[Found], list[Score]]:
        spec, options = self.spec, self.options
        finished = list(filter(None, map(self._finished, self.experiments)))
        scores = [score for one in finished for score in one.scores]
        rerun, findings, figures = grade_on_scores(
            self.scope, options, Scores(spec, scores, self.skipped, self.offered)
        )
        for one in finished:
            if options.selects(spec.id, one.run.name):
                findings += guard_findings(spec, one, options)
        ids = [*spec.equations, *(item.id for item in (*spec.properties, *spec.claims))]
        order = {name: index for index, name in enumerate(ids)}
        claims = sorted(
            self.claims + self.properties.result() + rerun, key=lambda c: order[c.claim]
        )
        sources = [*self.datasets.sources, *(s for one in finished for s in one.run.sources)]
        parts: dict[str, Any] = {
            "sources": list({source.name: source for source in sources}.values()),
            "experiments": [one.run for one in finished],
            "figures": figures,
        }
        paper = describe(spec, claims).model_copy(update=parts)
        # A pattern for one cell has graded its whole claim.
        statements = {claim.id: labels(claim) for claim in spec.claims}
        claims = [
            c
            for c in claims
            if options.selects(spec.id, c.id, c.where, *statements.get(c.claim, ()))
        ]
        return paper, claims, findings, scores


def grade(specs: Sequence[Spec], options: Options) -> Run:
    """Grade the specs. Nothing is written but the trial cache."""
    specs = overridden(specs, options)
    check_data(specs, options)
    stored = Stored(options.scores) if options.scores else None
    setting = stored.setting if stored else _setting(options)
    setting = setting.model_copy(
        update={"overrides": dict(options.overrides), "only": list(options.only)}
    )
    options = replace(options, profile=setting.profile, seed=setting.seed)
    gradings = [_Grading(spec, options) for spec in specs]
    with open_runner(
        jobs=options.jobs,
        backend=options.backend,
        scheduler=options.scheduler,
        progress=options.progress,
    ) as runner:
        with_competitors = _enter_competitors(gradings, options)
        for grading in gradings:
            grading.start(runner, stored)
        reruns = [future for g in gradings for future in g.experiments.values()]
        _stop_on_bad_input([*(g.properties for g in gradings), *reruns])
        papers, claims, findings, scores = zip(*(g.finish() for g in gradings), strict=True)
        images = draw_all({n: f for paper in papers for n, f in paper.all_figures.items()}, runner)
    if options.only and not any((*claims, *findings, *scores)):
        names = [item.id for spec in specs for item in spec.claims]
        raise InputError(
            f'--only "{options.only[0]}" matches no claim.{suggestion(options.only[0], names)}'
        )
    changes: list[Change] = []
    if not options.overrides:
        for spec, paper, own in zip(specs, papers, claims, strict=True):
            before = recorded.recorded_verdicts(spec, paper, options.profile)
            changes += recorded.changes(spec, before, own, whole=not options.only)
    errors = [f"{failure.label}: {failure.cause}" for failure in runner.failures]
    results = Results(
        run=setting,
        specs=list(papers),
        claims=[claim for own in claims for claim in own],
        findings=[finding for own in findings for finding in own],
        scores=[score for own in scores for score in own],
        errors=errors + [error for grading in gradings for error in grading.errors],
        changes=changes,
    )
    return Run(with_competitors(results), (stored.images if stored else {}) | images)


def _enter_competitors(
    gradings: Sequence[_Grading], options: Options
) -> Callable[[Results], Results]:
    if not options.competitors:
        return lambda results: results
    studies = [study_of(g.spec, name, options) for g in gradings for name in g.planned()]
    contest = resolve_name(_CONTEST)(
        options.competitors, studies, options.backend, options.jobs, options.progress
    )
    join: Callable[[Results], Results] = contest.join
    return join


def _stop_on_bad_input(futures: Sequence[Future[Any]]) -> None:
    """Wait for all, but refuse a bad data file at once rather than after hours of training."""
    for future in as_completed(futures):
        if isinstance(error := future.exception(), InputError | RunError):
            raise error


def _setting(options: Options) -> Setting:
    return Setting(
        profile=options.profile,
        seed=options.seed,
        backend=options.backend,
        versions=versions(options.backend),
        hardware=hardware(),
    )
