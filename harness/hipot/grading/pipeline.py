"""The way from specs to results. `grade` takes each spec through four stages:

1. `_audit` reads its data and grades the printed numbers, which need no trials.
2. `_start_trials` sets its property tests and experiments going, beside those of the other specs.
3. `_collect_scores` gathers what the experiments measured, and why any of them measured nothing.
4. `_give_verdicts` grades the remaining claims on those scores.

`_results` then joins the verdicts of all specs in the record that `results.json` holds.
"""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, as_completed, wait
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from hipot.checks import properties
from hipot.checks.cases import all_cases
from hipot.checks.scores import Scores
from hipot.errors import InputError, RunError, suggestion
from hipot.experiments.engine import check_spec
from hipot.grading.changes import changes_from_recorded, recorded_verdicts
from hipot.grading.description import describe_spec, hardware, library_versions
from hipot.grading.experiments import (
    ScoredExperiment,
    Stored,
    guard_findings,
    run_with_variants,
    study_of,
    why_skipped,
)
from hipot.grading.inputs import check_data, load_datasets, with_overrides
from hipot.grading.options import Options
from hipot.grading.verdicts import (
    grade_on_paper,
    grade_on_scores,
    is_needed,
    plan,
    selection_labels,
)
from hipot.reasons import CounterexampleReason, PlainReason, Reason
from hipot.records import DataSource, FigureData, Score
from hipot.report.wording import reason_text, with_detail
from hipot.results import Change, Graded, GradedFinding, Paper, Results, RunSetting
from hipot.spec.loader import bundled_specs, find_specs, load_spec
from hipot.spec.schema import Spec
from hipot.spec.scope import Scope
from hipot.trials.runner import CachingRunner, open_runner
from hipot.trials.trial import Trial, TrialRunner

T = TypeVar("T")


@dataclass(frozen=True)
class GradedRun:
    """The results, and the image of each figure by its path within a report."""

    results: Results
    images: dict[str, bytes]


def load_specs(names: str | Path | Iterable[str | Path] = ()) -> list[Spec]:
    """Load and check the specs with these ids, files or folders, or else all the bundled ones.

    A faulty spec, or two with one id, raises `InputError` with the file and line.
    """
    names = [names] if isinstance(names, str | Path) else names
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


def grade(specs: Sequence[Spec], options: Options | None = None) -> GradedRun:
    """Grade every claim of the specs, as `hipot run` does, and return the results and figures.

    `specs` come from `load_specs`. Without `options`, the profile is `quick`. Nothing is written
    but the trial cache: `write_report` saves the outcome.

    Bad input raises `InputError`. A trial that fails is listed in the `errors` of the results.
    """
    options = options or Options()
    specs = with_overrides(specs, options)
    check_data(specs, options)
    stored = Stored(options.scores) if options.scores else None
    setting = _run_setting(options, stored)
    options = replace(options, profile=setting.profile, seed=setting.seed)

    audits = [_audit(spec, options) for spec in specs]
    with open_runner(
        jobs=options.jobs,
        backend=options.backend,
        scheduler=options.scheduler,
        progress=options.progress,
    ) as runner:
        add_competitors = _fit_competitors(specs, options)
        started = [_start_trials(audit, options, runner, stored) for audit in audits]
        _wait_for(started, runner)
        graded = [
            _give_verdicts(trials, _collect_scores(trials, options), options) for trials in started
        ]
        figures = {name: plot for spec in graded for name, plot in spec.paper.all_figures.items()}
        images = _draw_figures(figures, runner)

    _check_selection(graded, options)
    results = _results(setting, graded, [str(failure) for failure in runner.failures])
    return GradedRun(add_competitors(results), (stored.images if stored else {}) | images)


def _run_setting(options: Options, stored: Stored | None) -> RunSetting:
    """Return the record of how a run is set up. Stored scores keep their own profile and seed."""
    if stored:
        setting = stored.setting
    else:
        setting = RunSetting(
            profile=options.profile,
            seed=options.seed,
            backend=options.backend,
            versions=library_versions(options.backend),
            hardware=hardware(),
        )
    asked = {"overrides": dict(options.overrides), "only": list(options.only)}
    return setting.model_copy(update=asked)


@dataclass(frozen=True)
class _Audit:
    """What is known of a spec before any trial has run."""

    spec: Spec
    scope: Scope
    sources: list[DataSource]
    """The data files that its formulas read."""
    claims: list[Graded]
    """The verdicts on its printed numbers and equations."""
    planned_scores: list[Score]
    """The scores that its experiments can give, without their values."""


def _audit(spec: Spec, options: Options) -> _Audit:
    """Read a spec's data files, grade its printed numbers and equations, and plan its scores."""
    datasets = load_datasets(spec, options.data)
    scope = Scope(spec, datasets.tables)
    claims = grade_on_paper(scope, options, datasets.absent)
    return _Audit(spec, scope, datasets.sources, claims, plan(scope))


def _selected_experiments(spec: Spec, options: Options) -> list[str]:
    """Name the experiments that `--only` leaves in, whether or not the profile runs them."""
    return [name for name in spec.experiments if is_needed(spec, options, name)]


def _fit_competitors(specs: Sequence[Spec], options: Options) -> Callable[[Results], Results]:
    """Fit the user's own models, and return the function that adds their scores to the results."""
    if not options.competitors:
        return lambda results: results
    from hipot.grading.competitors import fit_competitors

    studies = [
        study_of(spec, name, options)
        for spec in specs
        for name in _selected_experiments(spec, options)
        if not why_skipped(spec, name, options.profile)
    ]
    return fit_competitors(studies, options).added_to


@dataclass(frozen=True)
class _Trials:
    """The slow work on one spec, which goes on in the background."""

    audit: _Audit
    properties: Future[tuple[list[Graded], list[str]]]
    """The verdicts of the property tests, and the errors that the tests met."""
    experiments: Mapping[str, Future[ScoredExperiment | None]]
    """An experiment gives None if it was to be recalled from stored scores that lack it."""
    skipped: Mapping[str, Reason]
    """The reason why the profile leaves out an experiment, by the experiment's name."""


def _start_trials(
    audit: _Audit, options: Options, runner: TrialRunner, stored: Stored | None
) -> _Trials:
    """Start a spec's property tests and experiments in the background, and return at once.

    With `stored` scores, the experiments are recalled from those and not run.
    """
    spec = audit.spec
    property_tests = _in_background(partial(_test_properties, audit, options, runner))
    experiments: dict[str, Future[ScoredExperiment | None]] = {}
    skipped = {}
    for name in _selected_experiments(spec, options):
        if reason := why_skipped(spec, name, options.profile):
            skipped[name] = reason
        elif stored:
            experiments[name] = _in_background(partial(stored.experiment, spec, name, options.data))
        else:
            rerun = partial(run_with_variants, spec, name, runner, options)
            experiments[name] = _in_background(rerun)
    return _Trials(audit, property_tests, experiments, skipped)


def _test_properties(
    audit: _Audit, options: Options, runner: TrialRunner
) -> tuple[list[Graded], list[str]]:
    """Run a spec's property tests, and return their verdicts and a message for each that crashed.

    In the audit profile they are all listed as not run.
    """
    spec = audit.spec
    cases = [case for case in all_cases(spec) if options.selects(spec.id, case.id, case.test.where)]
    if options.profile == "audit":
        return properties.not_run(spec, cases), []
    misprinted = [claim.id for claim in audit.claims if claim.verdict == "misprint"]
    verdicts = properties.grade_properties(spec, cases, runner, misprinted)
    crashes = [
        f"{spec.id}/{verdict.id}: {reason_text(reason)}"
        for verdict in verdicts
        for reason in verdict.reasons
        if verdict.verdict == "not-run" and isinstance(reason, CounterexampleReason)
    ]
    return verdicts, crashes


def _in_background(work: Callable[[], T]) -> Future[T]:
    """Start the work on a daemon thread, which unlike a pool's thread does not hold up Ctrl-C."""
    future: Future[T] = Future()

    def call() -> None:
        """Do the work, and put its result or its exception into the future."""
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return future


def _wait_for(started: Sequence[_Trials], runner: CachingRunner) -> None:
    """Wait until the property tests and experiments of all specs have finished.

    Bad input is raised as soon as any of them meets it, rather than after hours of training.
    The other work is stopped first, so that no thread outlives the call.
    """
    futures: list[Future[Any]] = [trials.properties for trials in started]
    futures += [future for trials in started for future in trials.experiments.values()]
    for future in as_completed(futures):
        if isinstance(error := future.exception(), InputError | RunError):
            runner.close()
            wait(futures)
            raise error


@dataclass(frozen=True)
class _Measurements:
    """What came of the experiments of one spec."""

    experiments: list[ScoredExperiment]
    skipped: dict[str, Reason]
    """The reason why some or all scores of an experiment are missing, by its name."""
    errors: list[str]


def _collect_scores(trials: _Trials, options: Options) -> _Measurements:
    """Gather a spec's finished experiments, and the reason for each whose scores are lacking."""
    spec = trials.audit.spec
    experiments, skipped, errors = [], dict(trials.skipped), []
    for name, future in trials.experiments.items():
        if error := future.exception():  # Our own fault: it must not cost the other results.
            errors.append(f"{spec.id}/{name}: {type(error).__name__}: {error}")
            skipped[name] = PlainReason(kind="run-error")
        elif (finished := future.result()) is None:
            skipped[name] = PlainReason(kind="not-stored")
        else:
            experiments.append(finished)
            if options.profile == "quick" and spec.experiments[name].quick:
                skipped[name] = PlainReason(kind="quick-leaves-out")
    return _Measurements(experiments, skipped, errors)


@dataclass(frozen=True)
class _GradedSpec:
    """One spec's part of the results."""

    spec: Spec
    paper: Paper
    claims: list[Graded]
    findings: list[GradedFinding]
    scores: list[Score]
    errors: list[str]


def _give_verdicts(trials: _Trials, measured: _Measurements, options: Options) -> _GradedSpec:
    """Grade a spec's remaining claims and its findings on the scores, and join all its verdicts."""
    audit, spec = trials.audit, trials.audit.spec
    scores = [score for experiment in measured.experiments for score in experiment.scores]
    rerun_claims, findings, figures = grade_on_scores(
        audit.scope, options, Scores(spec, scores, measured.skipped, audit.planned_scores)
    )
    for experiment in measured.experiments:
        if options.selects(spec.id, experiment.run.name):
            findings += guard_findings(spec, experiment, options)
    property_claims, property_errors = trials.properties.result()
    claims = _in_spec_order(spec, map(with_detail, audit.claims + property_claims + rerun_claims))

    runs = [experiment.run for experiment in measured.experiments]
    sources = [*audit.sources, *(source for run in runs for source in run.sources)]
    paper = describe_spec(spec, claims, sources, runs, figures)
    errors = property_errors + measured.errors
    return _GradedSpec(
        spec, paper, _selected_verdicts(spec, claims, options), findings, scores, errors
    )


def _in_spec_order(spec: Spec, claims: Iterable[Graded]) -> list[Graded]:
    """Sort verdicts as the spec lists their equations, then its properties, then its claims."""
    ids = [*spec.equations, *(statement.id for statement in (*spec.properties, *spec.claims))]
    position = {name: index for index, name in enumerate(ids)}
    return sorted(claims, key=lambda claim: position[claim.claim])


def _selected_verdicts(spec: Spec, claims: Iterable[Graded], options: Options) -> list[Graded]:
    """Keep the verdicts that `--only` names. A pattern for one cell has graded its whole claim."""
    labels_by_claim = {claim.id: selection_labels(claim) for claim in spec.claims}
    return [
        claim
        for claim in claims
        if options.selects(spec.id, claim.id, claim.where, *labels_by_claim.get(claim.claim, ()))
    ]


def _draw_figures(figures: Mapping[str, FigureData], runner: TrialRunner) -> dict[str, bytes]:
    """Return a PNG image of each figure that has its points, under the same key.

    Each is a trial, so that figures are drawn in parallel, and again only when they change.
    """
    drawable = {path: figure for path, figure in figures.items() if figure.panels}
    trials = [
        Trial("hipot.report.figures:drawing_trial", path, figure.model_dump(mode="json"), cost=0.5)
        for path, figure in drawable.items()
    ]
    outputs = zip(drawable, runner.run(trials), strict=True)
    return {path: output["png"].tobytes() for path, output in outputs if output}


def _check_selection(graded: Sequence[_GradedSpec], options: Options) -> None:
    """Refuse an `--only` that left nothing, since an empty report would pass for a clean one."""
    if options.only and not any(part.claims or part.findings or part.scores for part in graded):
        pattern = options.only[0]
        names = [claim.id for part in graded for claim in part.spec.claims]
        raise InputError(f'--only "{pattern}" matches no claim.{suggestion(pattern, names)}')


def _results(
    setting: RunSetting, graded: Sequence[_GradedSpec], trial_errors: list[str]
) -> Results:
    """Join the parts of all specs in one record, with the verdicts that are not as recorded."""
    changes: list[Change] = []
    if not setting.overrides:  # The recorded verdicts are for the spec's own assumptions.
        for part in graded:
            before = recorded_verdicts(part.spec, part.paper, setting.profile)
            changes += changes_from_recorded(
                part.spec.id, before, part.claims, whole=not setting.only
            )
    return Results(
        run=setting,
        specs=[part.paper for part in graded],
        claims=[claim for part in graded for claim in part.claims],
        findings=[finding for part in graded for finding in part.findings],
        scores=[score for part in graded for score in part.scores],
        errors=trial_errors + [error for part in graded for error in part.errors],
        changes=changes,
    )
