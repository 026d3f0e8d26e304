"""Tells whether scores stored in format 1 still belong to a spec, which is then of format 1 too.

Their fingerprint came from code that is gone, but the results hold the settings and the models.

Scores from earlier results, to regrade and redraw without running anything.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hipot.data.files import checksum
from hipot.errors import InputError
from hipot.experiments.engine import fingerprint_of, versions_of
from hipot.experiments.study import Study
from hipot.grading.experiments import ScoredExperiment
from hipot.results import ExperimentRun, Paper, Profile, RunSetting, read_results
from hipot.spec.schema import Spec

_DEFAULTS: dict[str, dict[str, Any]] = {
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
_WORDING = ("label", "where")


def _essence(node: Any, kind: str, values: Mapping[str, Any]) -> Any:
    """With each `$assumption` filled in, and without wording, defaults and empty settings."""
    if isinstance(node, list):
        return [_essence(item, "", values) for item in node]
    if isinstance(node, str) and node.startswith("$"):
        return values.get(node[1:], node)
    if not isinstance(node, dict):
        return node
    filled = {key: _essence(item, key, values) for key, item in node.items() if key not in _WORDING}
    defaults = _DEFAULTS.get(kind, {})
    return {key: v for key, v in filled.items() if v not in (None, [], {}, defaults.get(key))}


def still_belong(spec: Spec, paper: Paper, run: ExperimentRun, profile: Profile) -> bool:
    """Whether the spec has the settings and models that gave this run."""
    written = spec.written_in_format_1
    if not (experiment := written.get("experiments", {}).get(run.name)):
        return False
    quick = experiment.get("quick") if profile == "quick" else None
    settings = experiment.get("settings", {}) | (quick if isinstance(quick, dict) else {})
    values = {name: assumption.value for name, assumption in spec.assumptions.items()}

    def essence(settings: Any, models: Mapping[str, Any]) -> tuple[Any, Any]:
        each = {key: _essence(model, "model", values) for key, model in models.items()}
        return _essence(settings, experiment.get("kind", ""), values), each

    return essence(settings, written.get("models") or {}) == essence(run.settings, paper.models)


_HASHES_OF_VERSION_1 = (
    "3feb780de35094bb3fc06f6ad8138228c74b911c8ccaf44f1b036eeed483eff6",
    "9bce0c84818688f8a2b9fa29e3022f7ae254aa1e3cf0cad95645af5316fe30e7",
)
"""Formats 1 and 2 hold a hash of the metrics' code. With these, every metric was at version 1."""


class Stored:
    """Where several files hold the same experiment, the last one counts."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._found: dict[tuple[str, str], tuple[Path, Paper, ScoredExperiment]] = {}
        self.images: dict[str, bytes] = {}
        """Of the figures whose points are not stored."""
        settings = [self._add(path) for path in paths]
        self.setting: RunSetting = settings[0]
        for path, other in zip(paths, settings, strict=True):
            if (other.profile, other.seed) != (self.setting.profile, self.setting.seed):
                raise InputError(f"{path} and {paths[0]} differ in profile or seed.")

    def _add(self, path: Path) -> RunSetting:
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
                scores = [s for s in results.scores if (s.spec, s.experiment) == key]
                self._found[key] = path, paper, ScoredExperiment(run, scores)
            for name, figure in paper.all_figures.items():
                if not figure.panels and (folder / name).is_file():
                    self.images[name] = (folder / name).read_bytes()
        return results.run

    def experiment(
        self, spec: Spec, name: str, data: Mapping[str, Path] = {}
    ) -> ScoredExperiment | None:
        """`data` holds the files of `--data`."""
        if (spec.id, name) not in self._found:
            return None
        path, paper, finished = self._found[spec.id, name]
        run, profile = finished.run, self.setting.profile
        study = Study(spec, name, quick=profile == "quick")
        current = fingerprint_of(study)
        if run.scores_format == 1 and still_belong(spec, paper, run, profile):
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
