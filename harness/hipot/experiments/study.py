"""One experiment of a spec as a task sees it, and what a task must provide."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any, ClassVar, NoReturn, TypeVar

import numpy as np

from hipot.data.files import DatasetFile, find_file
from hipot.errors import InputError
from hipot.experiments.guards import GuardFinding, with_guard_models
from hipot.experiments.metrics import METRICS
from hipot.experiments.models import Model, Row, models_named, models_of, printed_rows
from hipot.experiments.registry import Registry
from hipot.records import ExperimentOutput, Record, Score
from hipot.results import GradedFinding
from hipot.spec.document import Place, has
from hipot.spec.fields import Part
from hipot.spec.schema import Spec
from hipot.spec.scope import Scope, face_value
from hipot.spec.validation import validated
from hipot.trials.trial import TrialRunner
from oilpaper.arrays import FloatArray

R = TypeVar("R", bound=Record)
Overlay = tuple[tuple[str, ...], Mapping[str, Any]]
"""Where in the experiment some settings are written, and those settings."""
_NAMING_ONE = ("split", "source")


def merged_settings(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge key by key, unless they name different things. All else is replaced."""
    result = dict(base)
    for key, new in over.items():
        old = base.get(key)
        both = isinstance(old, dict) and isinstance(new, dict)
        alike = both and (key not in _NAMING_ONE or not new.keys().isdisjoint(base[key]))
        result[key] = merged_settings(base[key], new) if alike else new
    return result


def _depth(node: Any, path: Sequence[str | int]) -> int:
    return 1 + _depth(node[path[0]], path[1:]) if path and has(node, path[0]) else 0


@dataclass(frozen=True)
class Study:
    """An experiment under one profile, and one value of each assumption."""

    spec: Spec
    name: str
    quick: bool = False
    varied: str | None = None
    """The assumption that has one of its alternatives, whose `vary` settings then apply."""
    seed: int = 0
    """The master seed."""
    data: Mapping[str, Path] = field(default_factory=dict)
    """The user's `--data NAME=PATH` files."""
    only: Sequence[Model] | None = None
    """Run just these models, with no guards, analyses or figures."""
    replaced: Mapping[str, Any] = field(default_factory=dict)
    """Settings that replace the spec's."""

    @property
    def task(self) -> str:
        return self.spec.experiments[self.name].task

    @property
    def shortened(self) -> bool:
        """The profile replaced settings to save time."""
        return self.quick and self.spec.experiments[self.name].quick not in ({}, "skip")

    def _layers(self, *overlays: Overlay) -> list[Overlay]:
        experiment = self.spec.experiments[self.name]
        layers: list[Overlay] = [((), experiment.settings), *overlays]
        if self.varied in experiment.vary:
            layers.append((("vary", self.varied), experiment.vary[self.varied]))
        if self.quick and isinstance(experiment.quick, dict):
            layers.append((("quick",), experiment.quick))
        return [*layers, ((), self.replaced)]

    def place(self, *path: str | int, overlays: Sequence[Overlay] = ()) -> Place:
        """Where the setting in force was written."""
        inside, _ = max(reversed(self._layers(*overlays)), key=lambda x: _depth(x[1], path))
        return self.spec.place("experiments", self.name, *inside, *path)

    def parse(self, settings: type[R], *overlays: Overlay) -> R:
        """The checked settings. `vary` and `quick` apply on top of the `overlays`."""
        written = reduce(merged_settings, (layer for _, layer in self._layers(*overlays)))
        return validated(settings, written, lambda path: self.place(*path, overlays=overlays))

    def refuse(self, cause: str, *path: str | int) -> NoReturn:
        raise InputError(f'{self.place(*path)}: experiment "{self.name}": {cause}')

    def models(self, names: Sequence[str], training: Row | None = None) -> list[Model]:
        """The models of these names, or else those of `only`."""
        if self.only is not None:
            return list(self.only)
        return models_named(names, models_of(self.spec, training), self.place("models"))

    def rows(self, table: str, *path: str | int) -> list[Row]:
        """A printed table, which the setting at `path` names."""
        return printed_rows(self.spec, table, self.place(*path))

    def equation(self, name: str, *path: str | int) -> Callable[..., FloatArray]:
        """An equation in its intended form, to be called with its inputs by keyword."""
        if name not in self.spec.equations:
            self.refuse(f'there is no equation "{name}".', *path)
        scope, inputs = Scope(self.spec), self.spec.equations[name].inputs

        def call(**given: FloatArray) -> FloatArray:
            function = scope.names(face_value)[
                f"{name}()"
            ]  # Reads every table, so not until needed.
            return np.asarray(function(*(given[key] for key in inputs)), dtype=float)

        return call

    def file(self, dataset: str) -> DatasetFile | None:
        """The user's file, or else the one that the spec declares; None if there is neither."""
        declared = self.spec.datasets.get(dataset)
        folder = self.spec.place("datasets", dataset, "file").file.parent
        how = declared.model_dump() if declared else {}
        return find_file(dataset, self.data.get(dataset), folder, **how)


class Analysis(Part):
    """Something that an experiment measures or draws besides the errors of its models."""

    version: ClassVar[int] = 1
    """Raise it whenever the result changes, which makes stored scores stale."""
    metrics: ClassVar[Sequence[str]] = ()
    """The names of the scores that it gives."""


@dataclass(frozen=True)
class Vocabulary:
    """What a task's settings may name, besides estimators and metrics."""

    sources: Registry[Any]
    splits: Registry[Any]
    steps: Registry[Any]
    analyses: Registry[Any]


class Task(ABC):
    """A kind of experiment. Making one checks its settings, and reads no data."""

    schema: ClassVar[type[Part]]
    vocabulary: ClassVar[Vocabulary]
    settings: Any

    def __init__(self, study: Study) -> None:
        self.study = study
        self.settings = study.parse(self.schema)
        self.metrics = METRICS[study.task]

    @property
    def metric_names(self) -> Sequence[str]:
        """All the metrics that it measures."""
        return list(self.settings.metrics.names)

    @property
    @abstractmethod
    def datasets(self) -> Sequence[str]:
        """The names by which `--data NAME=PATH` reaches it."""

    @property
    @abstractmethod
    def models(self) -> Sequence[Model]:
        """All that it fits, guards included."""

    def with_guards(self, listed: Sequence[Model], baselines: Iterable[str]) -> list[Model]:
        """Return the listed models and those of the guards, unless the study asks for only some."""
        return with_guard_models(listed, baselines) if self.study.only is None else list(listed)

    def versions(self) -> dict[str, int]:
        """Return the version of each metric and analysis in use, such as `{"metric rmse": 1}`."""
        versions = {f"metric {name}": self.metrics[name].version for name in self.metric_names}
        for analysis in self.settings.analyses:
            versions[f"analysis {self.vocabulary.analyses.name_of(analysis)}"] = analysis.version
        return versions

    @abstractmethod
    def offers(self) -> Iterable[Score]:
        """Every score that `run` can give, with no value, seed or case."""

    @abstractmethod
    def check(self) -> None:
        """Read the data, and refuse whatever `run` would."""

    @abstractmethod
    def run(self, runner: TrialRunner) -> ExperimentOutput:
        """Plan and collect. Whatever takes time, or needs a heavy library, is a `Trial`."""

    @abstractmethod
    def guard_findings(self, scores: Sequence[Score]) -> Iterable[GuardFinding]:
        """What its guards make of its scores, which may be stored ones."""

    def findings(self, scores: Sequence[Score]) -> Iterator[GradedFinding]:
        """Yield the guards' findings in words, as the results keep them."""
        for finding in self.guard_findings(scores):
            title, summary = finding.words(self.study.name)
            yield GradedFinding(
                spec=self.study.spec.id,
                id=f"{self.study.name}-{finding.guard}",
                title=title,
                summary=summary,
                evidence=finding.scores[0].evidence,
                shortened=any(score.shortened for score in finding.scores),
                headline=finding.headline,
            )
