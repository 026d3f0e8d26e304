"""Runs a spec's experiments under a profile, with the alternatives of their assumptions."""

from dataclasses import dataclass

from hipot.checks.weighing import variant_name
from hipot.experiments.engine import check_study, fingerprint_of, task_of, variants, versions_of
from hipot.experiments.study import Study
from hipot.grading.options import Options
from hipot.reasons import PlainReason, Reason
from hipot.records import ExperimentOutput, Score
from hipot.results import ExperimentRun, GradedFinding, Profile
from hipot.spec.schema import Spec
from hipot.trials.trial import TrialRunner


@dataclass(frozen=True)
class ScoredExperiment:
    run: ExperimentRun
    scores: list[Score]


def why_skipped(spec: Spec, name: str, profile: Profile) -> Reason | None:
    if profile == "audit":
        return PlainReason(kind="audit-skips-experiments")
    if profile == "quick" and spec.experiments[name].quick == "skip":
        return PlainReason(kind="paper-profile-only")
    return None


def study_of(spec: Spec, name: str, options: Options) -> Study:
    quick = options.profile == "quick"
    return Study(spec, name, quick=quick, seed=options.seed, data=options.data)


def data_names(spec: Spec) -> set[str]:
    """Every NAME that `--data NAME=PATH` may give for this spec."""
    tasks = (task_of(Study(spec, name)) for name in spec.experiments)
    return {*spec.datasets, *(name for task in tasks for name in task.datasets)}


def guard_findings(spec: Spec, finished: ScoredExperiment, options: Options) -> list[GradedFinding]:
    main = [score for score in finished.scores if score.variant is None]
    found = task_of(study_of(spec, finished.run.name, options)).findings(main)
    # A finding of the spec that has a guard's id says it in the spec's own words.
    return [each for each in found if each.id not in {finding.id for finding in spec.findings}]


def run_with_variants(
    spec: Spec, name: str, runner: TrialRunner, options: Options
) -> ScoredExperiment:
    check_study(study := study_of(spec, name, options))
    task = task_of(study)
    main = task.run(runner)
    outcomes: dict[str | None, ExperimentOutput] = {None: main}
    for assumption, value, varied in variants(study):
        outcomes[variant_name(assumption, value)] = task_of(varied).run(runner)
    return ScoredExperiment(
        ExperimentRun(
            name=name,
            fingerprint=fingerprint_of(study),
            versions=versions_of(study),
            settings=task.settings.model_dump(mode="json", by_alias=True, exclude_defaults=True),
            sources=list(main.sources),
            figures=list(main.figures),
        ),
        [
            score.model_copy(update={"spec": spec.id, "experiment": name, "variant": variant})
            for variant, outcome in outcomes.items()
            for score in outcome.scores
        ],
    )
