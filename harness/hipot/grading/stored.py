"""Scores from earlier results, to regrade and redraw without running anything."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from hipot.data.files import checksum
from hipot.errors import InputError
from hipot.experiments.study import Study
from hipot.grading import format_1_scores
from hipot.grading.experiments import Finished
from hipot.grading.fingerprints import fingerprint_of, versions_of
from hipot.results import Paper, Setting, read_results
from hipot.spec.schema import Spec

_HASHES_OF_VERSION_1 = (
    "3feb780de35094bb3fc06f6ad8138228c74b911c8ccaf44f1b036eeed483eff6",
    "9bce0c84818688f8a2b9fa29e3022f7ae254aa1e3cf0cad95645af5316fe30e7",
)
"""Formats 1 and 2 hold a hash of the metrics' code. With these, every metric was at version 1."""


class Stored:
    """Where several files hold the same experiment, the last one counts."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._found: dict[tuple[str, str], tuple[Path, Paper, Finished]] = {}
        self.images: dict[str, bytes] = {}
        """Of the figures whose points are not stored."""
        settings = [self._add(path) for path in paths]
        self.setting: Setting = settings[0]
        for path, other in zip(paths, settings, strict=True):
            if (other.profile, other.seed) != (self.setting.profile, self.setting.seed):
                raise InputError(f"{path} and {paths[0]} differ in profile or seed.")

    def _add(self, path: Path) -> Setting:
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
                self._found[key] = path, paper, Finished(run, scores)
            for name, figure in paper.all_figures.items():
                if not figure.panels and (folder / name).is_file():
                    self.images[name] = (folder / name).read_bytes()
        return results.run

    def experiment(self, spec: Spec, name: str, data: Mapping[str, Path] = {}) -> Finished | None:
        """`data` holds the files of `--data`."""
        if (spec.id, name) not in self._found:
            return None
        path, paper, finished = self._found[spec.id, name]
        run, profile = finished.run, self.setting.profile
        study = Study(spec, name, quick=profile == "quick")
        current = fingerprint_of(study)
        if run.scores_format == 1 and format_1_scores.still_belong(spec, paper, run, profile):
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
