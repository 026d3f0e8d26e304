"""Scores from earlier results, to regrade and redraw without running anything."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from hipot.data.files import checksum
from hipot.errors import InputError
from hipot.experiments.study import Study
from hipot.grading import format_1_scores
from hipot.grading.experiments import Finished, fingerprint
from hipot.results import Paper, Setting, read_results
from hipot.spec.schema import Spec
from hipot.trials.fingerprint import read_source

_METRICS = ("oilpaper.metrics", *(f"hipot.experiments.{t}.metrics" for t in ("series", "table")))


def metrics_fingerprint() -> str:
    """Of our own metric code alone: a newer NumPy does not make a mean stale."""
    digests = "".join(source.digest for source in map(read_source, _METRICS) if source)
    return hashlib.sha256(digests.encode()).hexdigest()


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
        if results.run.metrics not in (metrics_fingerprint(), format_1_scores.METRICS):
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
        current = fingerprint(spec, name, profile)
        if run.scores_format == 1 and format_1_scores.still_belong(spec, paper, run, profile):
            finished = replace(finished, run=run.model_copy(update={"fingerprint": current}))
        if finished.run.fingerprint != current:
            raise InputError(
                f'{path} is stale: the settings or models of experiment "{name}" in {spec.id}, or '
                "the tables, equations or alternatives that it reads, have changed since. Run "
                "again without --scores, or repeat that run's --set."
            )
        for source in finished.run.sources:
            if source.name in data and checksum(data[source.name]) != source.sha256:
                raise InputError(f"{path} is stale: its scores are not from {data[source.name]}.")
            file = Study(spec, name).file(source.name) if source.name not in data else None
            if file and source.evidence != "simulated" and file.sha256 != source.sha256:
                raise InputError(
                    f"{path} is stale: its scores are not from {file.path}. Run again without "
                    "--scores, or repeat that run's --data."
                )
        return finished
