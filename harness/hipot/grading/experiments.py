"""Runs a spec's experiments under a profile, with the alternatives of their assumptions."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hipot.checks.printed import variant_name
from hipot.experiments.context import Context
from hipot.experiments.engine import check, studies, task_of, variants
from hipot.experiments.kinds import data_name, run_experiment
from hipot.experiments.study import Study
from hipot.grading.fingerprints import fingerprint_of
from hipot.grading.options import Options
from hipot.records import Outcome, Record, Score
from hipot.results import ExperimentRun, Found, Profile
from hipot.spec.loader import experiment_settings, with_assumptions
from hipot.spec.schema import Spec
from hipot.spec.scope import Scope, central
from hipot.trials.trial import Runner
from oilpaper.arrays import FloatArray


@dataclass(frozen=True)
class Finished:
    run: ExperimentRun
    scores: list[Score]


def why_skipped(spec: Spec, name: str, profile: Profile) -> str | None:
    if profile == "audit":
        return "The audit profile runs no experiment; the quick and paper profiles do."
    if profile == "quick" and spec.experiments[name].quick == "skip":
        return "Only the paper profile runs this experiment."
    return None


def _reduction(spec: Spec, name: str, profile: Profile) -> Mapping[str, Any]:
    quick = spec.experiments[name].quick
    return quick if profile == "quick" and isinstance(quick, dict) else {}


def is_shortened(spec: Spec, name: str, profile: Profile) -> bool:
    return bool(_reduction(spec, name, profile))


def study_of(spec: Spec, name: str, options: Options) -> Study:
    quick = options.profile == "quick"
    return Study(spec, name, quick=quick, seed=options.seed, data=options.data)


def data_names(spec: Spec) -> set[str]:
    """Every NAME that `--data NAME=PATH` may give for this spec."""
    names = {*spec.datasets, *(n for study in studies(spec) for n in task_of(study).datasets)}
    old = {name: e.kind for name, e in spec.experiments.items() if e.kind}
    return names | {data_name(kind, experiment_settings(spec, n)) for n, kind in old.items()}


def guard_findings(spec: Spec, finished: Finished, options: Options) -> list[Found]:
    if spec.experiments[finished.run.name].kind:
        return []
    main = [score for score in finished.scores if score.variant is None]
    found = task_of(study_of(spec, finished.run.name, options)).findings(main)
    # A finding of the spec that has a guard's id says it in the spec's own words.
    return [each for each in found if each.id not in {finding.id for finding in spec.findings}]


def planned_settings(spec: Spec, name: str, profile: Profile) -> Record:
    if spec.experiments[name].task:
        settings: Record = task_of(Study(spec, name, quick=profile == "quick")).settings
        return settings
    return experiment_settings(spec, name, _reduction(spec, name, profile))


def fingerprint(spec: Spec, name: str, profile: Profile) -> str:
    """Changes with the experiment's settings and with any model, but not with their wording."""
    if spec.experiments[name].task:
        return fingerprint_of(Study(spec, name, quick=profile == "quick"))
    models = {
        key: model.model_dump(mode="json", exclude={"label", "where"}, exclude_defaults=True)
        for key, model in spec.models.items()
    }
    settings = planned_settings(spec, name, profile).model_dump(mode="json", exclude_defaults=True)
    return hashlib.sha256(json.dumps([settings, models], sort_keys=True).encode()).hexdigest()


def spec_context(
    spec: Spec, runner: Runner, options: Options, *, shortened: bool = False
) -> Context:
    """What an experiment may see of a spec."""
    scope = Scope(spec)
    names = scope.names(central)

    def equation(name: str) -> Callable[..., FloatArray]:
        def call(**inputs: Any) -> FloatArray:
            arguments = (inputs[key] for key in spec.equations[name].inputs)
            return np.asarray(names[f"{name}()"](*arguments), dtype=float)

        return call

    def row(table: str, key: str) -> dict[str, Any]:
        return {n: None if v != v else v for n, v in scope.row(table, key, central).items()}

    return Context(
        runner=runner,
        seed=options.seed,
        shortened=shortened,
        data=options.data,
        models=spec.models,
        tables={
            name: [row(name, key) for key in table.keys] for name, table in spec.tables.items()
        },
        equations={name: equation(name) for name in spec.equations},
    )


def run_with_variants(spec: Spec, name: str, runner: Runner, options: Options) -> Finished:
    experiment, shortened = spec.experiments[name], is_shortened(spec, name, options.profile)

    def run(version: Spec, replaced: Mapping[str, Any]) -> Outcome:
        reduced = _reduction(version, name, options.profile)
        settings = experiment_settings(version, name, replaced, reduced)
        context = spec_context(version, runner, options, shortened=shortened)
        return run_experiment(experiment.kind, settings, context)

    outcomes: dict[str | None, Outcome]
    if experiment.task:
        study = study_of(spec, name, options)
        check(study, data=True)
        outcomes = {None: task_of(study).run(runner)}
        for assumption, value, varied in variants(study):
            outcomes[variant_name(assumption, value)] = task_of(varied).run(runner)
    else:
        outcomes = {None: run(spec, {})}
    for assumption in experiment.vary if experiment.kind else ():
        for value in spec.assumptions[assumption].alternatives:
            version = with_assumptions(spec, {assumption: value})
            replaced = version.experiments[name].vary[assumption]
            outcomes[variant_name(assumption, value)] = run(version, replaced)
    main = outcomes[None]
    return Finished(
        ExperimentRun(
            name=name,
            fingerprint=fingerprint(spec, name, options.profile),
            settings=planned_settings(spec, name, options.profile).model_dump(mode="json"),
            sources=list(main.sources),
            listings=list(main.listings),
            figures=list(main.figures),
        ),
        [
            score.model_copy(update={"spec": spec.id, "experiment": name, "variant": variant})
            for variant, outcome in outcomes.items()
            for score in outcome.scores
        ],
    )
