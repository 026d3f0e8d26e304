"""Gets the scores of a spec's experiments, by running them or from earlier results.

An experiment runs once under the spec's declared assumptions, and once more for each variant: an
alternative value of an assumption that the experiment lists under `vary`. The profile decides
whether it runs in full, shortened or not at all.

`Stored` recalls the scores of earlier results, so that `--scores` regrades them without training.

Stored scores are stale, and are refused, if anything that they were computed from has changed: the
experiment's settings and models, the version of a metric, or the data. The fingerprints of format 1
cannot be computed again, so there the stored settings and models are compared with the spec's.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hipot.checks.weighing import variant_name
from hipot.data.files import checksum
from hipot.errors import InputError
from hipot.experiments.engine import check_study, fingerprint_of, task_of, variants, versions_of
from hipot.experiments.study import Study
from hipot.grading.options import Options
from hipot.reasons import PlainReason, Reason
from hipot.records import ExperimentOutput, Score
from hipot.results import ExperimentRun, GradedFinding, Paper, Profile, RunSetting, read_results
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


_FORMAT_1_DEFAULTS: dict[str, dict[str, object]] = {
    "oil-temperature": {
        "protocols": ["as-published", "past-only", "causal"],
        "look_ahead": True, "cleaning": "none", "train_share": 0.8, "seeds": 1, "epochs": 100,
        "batch_size": 32, "lookback": 24, "horizon": 1, "rollout": 24, "window": 512,
        "causal_channels": 4, "stride": 1,
    },
    "fleet": {
        "study": "pipeline", "train_units": 76, "test_units": 32, "repeats": 20, "inner_folds": 3,
        "consequents": "constant", "epochs": 10, "furan_unit": "ppm",
        "detection_limit_ppm": "lowest", "hot_spot_rise": 68,
    },
    "polarization": {
        "curves": 1, "seeds": 1, "skipped_share": 0.2, "batch_size": 32, "voltage_v": 1000,
    },
    "survey": {"network_curves": 0},
    "model": {"optimizer": "adam", "loss": "mse"},
    "decomposition": {"engine": "numba", "wavelet": "db8", "levels": 3},
}  # fmt: skip
"""The defaults of each kind of experiment or block. A setting that has one may be left out."""
_WORDING = ("label", "where")


def _normalised(node: object, kind: str, values: Mapping[str, object]) -> object:
    """Return settings of format 1 in a form in which those that mean the same are equal.

    Each `$assumption` is filled in from `values`. Wording, empty settings, and those that have the
    default for their `kind` of experiment or block are left out.
    """
    if isinstance(node, list):
        return [_normalised(item, "", values) for item in node]
    if isinstance(node, str) and node.startswith("$"):
        return values.get(node[1:], node)
    if not isinstance(node, dict):
        return node
    defaults = _FORMAT_1_DEFAULTS.get(kind, {})
    filled = {
        key: _normalised(item, key, values) for key, item in node.items() if key not in _WORDING
    }
    return {
        key: value
        for key, value in filled.items()
        if value not in (None, [], {}, defaults.get(key))
    }


def _has_settings_of_format_1_run(
    spec: Spec, paper: Paper, run: ExperimentRun, profile: Profile
) -> bool:
    """Return whether a spec of format 1 still has the settings and models of a stored run."""
    written = spec.written_in_format_1
    if not (experiment := written.get("experiments", {}).get(run.name)):
        return False
    quick = experiment.get("quick") if profile == "quick" else None
    settings = experiment.get("settings", {}) | (quick if isinstance(quick, dict) else {})
    values = {name: assumption.value for name, assumption in spec.assumptions.items()}

    def comparable(settings: object, models: Mapping[str, object]) -> tuple[object, object]:
        """Return an experiment's settings and the models, without defaults and wording."""
        plain_models = {name: _normalised(model, "model", values) for name, model in models.items()}
        return _normalised(settings, experiment.get("kind", ""), values), plain_models

    in_the_spec = comparable(settings, written.get("models") or {})
    return in_the_spec == comparable(run.settings, paper.models)


_HASHES_OF_VERSION_1 = (
    "3feb780de35094bb3fc06f6ad8138228c74b911c8ccaf44f1b036eeed483eff6",
    "9bce0c84818688f8a2b9fa29e3022f7ae254aa1e3cf0cad95645af5316fe30e7",
)
"""Formats 1 and 2 hold a hash of the metrics' code. With these, every metric was at version 1."""


class Stored:
    """The experiments in the results files of `--scores`. Of two with one name, the last counts."""

    def __init__(self, paths: Sequence[Path]) -> None:
        """Read the files or report folders, and refuse them if they differ in profile or seed."""
        self._experiments: dict[tuple[str, str], tuple[Path, Paper, ScoredExperiment]] = {}
        self.images: dict[str, bytes] = {}
        """The images of those figures whose points are not stored, by their paths in a report."""
        settings = [self._add(path) for path in paths]
        self.setting: RunSetting = settings[0]
        for path, other in zip(paths, settings, strict=True):
            if (other.profile, other.seed) != (self.setting.profile, self.setting.seed):
                raise InputError(f"{path} and {paths[0]} differ in profile or seed.")

    def _add(self, path: Path) -> RunSetting:
        """Take in the experiments and images of one results file, and return its run's setting."""
        results = read_results(path)
        if results.run.metrics and results.run.metrics not in _HASHES_OF_VERSION_1:
            raise InputError(
                f"{path} is stale: the metrics have changed since its scores were computed. "
                "Run again without --scores; cached trials are reused."
            )
        folder = path if path.is_dir() else path.parent
        for paper in results.specs:
            for run in paper.experiments:
                key = (paper.id, run.name)
                scores = [
                    score for score in results.scores if (score.spec, score.experiment) == key
                ]
                self._experiments[key] = path, paper, ScoredExperiment(run, scores)
            for name, figure in paper.all_figures.items():
                if not figure.panels and (folder / name).is_file():
                    self.images[name] = (folder / name).read_bytes()
        return results.run

    def experiment(
        self, spec: Spec, name: str, data: Mapping[str, Path] = {}
    ) -> ScoredExperiment | None:
        """Return the stored run and scores of the named experiment, or None if no file has it.

        Scores that are stale raise `InputError`. `data` holds the files of `--data`.
        """
        if (spec.id, name) not in self._experiments:
            return None
        path, paper, finished = self._experiments[spec.id, name]
        run, profile = finished.run, self.setting.profile
        study = Study(spec, name, quick=profile == "quick")
        current = fingerprint_of(study)
        if run.scores_format == 1 and _has_settings_of_format_1_run(spec, paper, run, profile):
            finished = replace(finished, run=run.model_copy(update={"fingerprint": current}))
        if finished.run.fingerprint != current:
            raise InputError(
                f'{path} is stale: the settings or models of experiment "{name}" in {spec.id}, or '
                "the tables, equations or alternatives that it reads, have changed since. Run "
                "again without --scores, or repeat that run's --set."
            )
        for used, version in versions_of(study).items():
            if (stored := run.versions.get(used, 1)) != version:
                raise InputError(
                    f"{path} is stale: its scores are from version {stored} of the {used}, and "
                    f"this hipot has version {version}. Run again without --scores; cached trials "
                    "are reused."
                )
        for source in finished.run.sources:
            if source.name in data and checksum(data[source.name]) != source.sha256:
                raise InputError(f"{path} is stale: its scores are not from {data[source.name]}.")
            file = study.file(source.name) if source.name not in data else None
            if file and source.evidence != "simulated" and file.sha256 != source.sha256:
                raise InputError(
                    f"{path} is stale: its scores are not from {file.path}. Run again without "
                    "--scores, or repeat that run's --data."
                )
        return finished
