"""Gets the scores of a spec's experiments.

An experiment runs once under the spec's declared assumptions, and once more for each variant: an
alternative value of an assumption that the experiment lists under `vary`. The profile decides
whether it runs in full, shortened or not at all.
"""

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
    """The record of an experiment that has run, with the scores of all its variants."""

    run: ExperimentRun
    scores: list[Score]


def why_skipped(spec: Spec, name: str, profile: Profile) -> Reason | None:
    """Return the reason why a profile leaves out the named experiment, or None if it runs it."""
    if profile == "audit":
        return PlainReason(kind="audit-skips-experiments")
    if profile == "quick" and spec.experiments[name].quick == "skip":
        return PlainReason(kind="paper-profile-only")
    return None


def study_of(spec: Spec, name: str, options: Options) -> Study:
    """Return the named experiment as this run sets it up: with its profile, seed and data."""
    quick = options.profile == "quick"
    return Study(spec, name, quick=quick, seed=options.seed, data=options.data)


def guard_findings(spec: Spec, finished: ScoredExperiment, options: Options) -> list[GradedFinding]:
    """Return what an experiment's built-in tests find in its scores, such as a baseline that wins.

    One is left out if the spec has a finding of the same id, which says it in the spec's words.
    """
    declared = [score for score in finished.scores if score.variant is None]
    findings = task_of(study_of(spec, finished.run.name, options)).findings(declared)
    in_the_spec = {finding.id for finding in spec.findings}
    return [finding for finding in findings if finding.id not in in_the_spec]


def run_with_variants(
    spec: Spec, name: str, runner: TrialRunner, options: Options
) -> ScoredExperiment:
    """Run an experiment under the declared assumptions, and under each alternative that it varies.

    Scores are kept from all these runs, but figures and data sources only from the first.
    """
    check_study(study := study_of(spec, name, options))
    task = task_of(study)
    declared = task.run(runner)
    outputs: dict[str | None, ExperimentOutput] = {None: declared}
    for assumption, value, varied in variants(study):
        outputs[variant_name(assumption, value)] = task_of(varied).run(runner)
    return ScoredExperiment(
        ExperimentRun(
            name=name,
            fingerprint=fingerprint_of(study),
            versions=versions_of(study),
            settings=task.settings.model_dump(mode="json", by_alias=True, exclude_defaults=True),
            sources=list(declared.sources),
            figures=list(declared.figures),
        ),
        [
            score.model_copy(update={"spec": spec.id, "experiment": name, "variant": variant})
            for variant, output in outputs.items()
            for score in output.scores
        ],
    )
