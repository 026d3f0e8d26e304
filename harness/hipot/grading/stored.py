"""Scores from earlier results, to regrade and redraw without running anything."""

from collections.abc import Sequence
from pathlib import Path

from hipot.errors import InputError
from hipot.grading.experiments import Finished, fingerprint
from hipot.results import Setting, read_results
from hipot.spec.schema import Spec
from hipot.trials.fingerprint import code_of


def metrics_fingerprint() -> str:
    """Of our own metric code alone: a newer NumPy does not make a mean stale."""
    return code_of("oilpaper.metrics").modules["oilpaper.metrics"]


class Stored:
    """Where several files hold the same experiment, the last one counts."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._found: dict[tuple[str, str], tuple[Path, Finished]] = {}
        self.images: dict[str, bytes] = {}
        """Of the figures whose points are not stored."""
        settings = [self._add(path) for path in paths]
        self.setting: Setting = settings[0]
        for path, other in zip(paths, settings, strict=True):
            if (other.profile, other.seed) != (self.setting.profile, self.setting.seed):
                raise InputError(f"{path} and {paths[0]} differ in profile or seed.")

    def _add(self, path: Path) -> Setting:
        results = read_results(path)
        if results.run.metrics != metrics_fingerprint():
            raise InputError(
                f"{path} is stale: the metrics have changed since its scores were computed. "
                "Run again without --scores; cached trials are reused."
            )
        folder = path if path.is_dir() else path.parent
        for paper in results.specs:
            for run in paper.experiments:
                key = (paper.id, run.name)
                scores = [s for s in results.scores if (s.spec, s.experiment) == key]
                self._found[key] = path, Finished(run, scores)
            for name, figure in paper.all_figures.items():
                if not figure.panels and (folder / name).is_file():
                    self.images[name] = (folder / name).read_bytes()
        return results.run

    def experiment(self, spec: Spec, name: str) -> Finished | None:
        if (spec.id, name) not in self._found:
            return None
        path, finished = self._found[spec.id, name]
        if finished.run.fingerprint != fingerprint(spec, name, self.setting.profile):
            raise InputError(
                f'{path} is stale: the settings or models of experiment "{name}" in {spec.id} '
                "have changed since. Run again without --scores, or repeat that run's --set."
            )
        return finished
