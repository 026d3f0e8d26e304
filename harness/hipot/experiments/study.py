"""`Study`, which is one experiment as it is to be run, and `Task`, which carries one out.

An experiment's settings come in layers, each replacing part of those before it: the spec's own, a
protocol's, those of a varied assumption, the quick profile's, and the caller's. A study merges
them, and knows where each was written. A task is the code for one kind of experiment.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any, ClassVar, NoReturn, TypeVar

import numpy as np

from hipot.data.files import DatasetFile, find_dataset_file
from hipot.errors import InputError
from hipot.experiments.guards import GuardFinding, with_guard_models
from hipot.experiments.metrics import METRICS
from hipot.experiments.models import Model, Row, models_named, models_of, printed_rows
from hipot.experiments.registry import Registry
from hipot.records import ExperimentOutput, Record, Score
from hipot.results import GradedFinding
from hipot.spec.document import Place, has_step
from hipot.spec.fields import Part
from hipot.spec.schema import Spec
from hipot.spec.scope import Scope, face_value
from hipot.spec.validation import validated
from hipot.trials.trial import TrialRunner
from oilpaper.arrays import FloatArray

R = TypeVar("R", bound=Record)
Overlay = tuple[tuple[str, ...], Mapping[str, object]]
"""Where in the experiment some settings are written, and those settings."""
_KEYS_THAT_NAME_ONE_THING = ("split", "source")


def merged_settings(base: Mapping[str, object], over: Mapping[str, object]) -> dict[str, object]:
    """Return the `base` settings with those of `over` laid on top.

    Nested mappings merge key by key, but a `split` or `source` of another name replaces the old
    one whole, as does any other value.
    """
    merged = dict(base)
    for key, new in over.items():
        old = base.get(key)
        merged[key] = new
        if isinstance(old, dict) and isinstance(new, dict):
            names_another = key in _KEYS_THAT_NAME_ONE_THING and new.keys().isdisjoint(old)
            if not names_another:
                merged[key] = merged_settings(old, new)
    return merged


def _depth(node: Any, path: Sequence[str | int]) -> int:
    """Count how many keys of a path, from its start, exist in some nested settings."""
    return 1 + _depth(node[path[0]], path[1:]) if path and has_step(node, path[0]) else 0


@dataclass(frozen=True)
class Study:
    """One experiment of a spec, under one profile and one value of each assumption."""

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
    replaced: Mapping[str, object] = field(default_factory=dict)
    """Settings that replace the spec's."""

    @property
    def task(self) -> str:
        """The kind of experiment: `series`, `regression` or `classification`."""
        return self.spec.experiments[self.name].task

    @property
    def shortened(self) -> bool:
        """Whether the quick profile replaces some of the experiment's settings to save time."""
        return self.quick and self.spec.experiments[self.name].quick not in ({}, "skip")

    def _layers(self, *overlays: Overlay) -> list[Overlay]:
        """List the layers of settings in force, each with where it is written. Later ones win."""
        experiment = self.spec.experiments[self.name]
        layers: list[Overlay] = [((), experiment.settings), *overlays]
        if self.varied in experiment.vary:
            layers.append((("vary", self.varied), experiment.vary[self.varied]))
        if self.quick and isinstance(experiment.quick, dict):
            layers.append((("quick",), experiment.quick))
        return [*layers, ((), self.replaced)]

    def place(self, *path: str | int, overlays: Sequence[Overlay] = ()) -> Place:
        """Return the file and line where the setting at `path` that is in force was written."""
        inside, _ = max(reversed(self._layers(*overlays)), key=lambda x: _depth(x[1], path))
        return self.spec.place("experiments", self.name, *inside, *path)

    def parse(self, settings: type[R], *overlays: Overlay) -> R:
        """Merge the experiment's layers of settings, and check them as a `settings` record.

        The `overlays` apply on top of the spec's own, and `vary` and `quick` on top of those.
        """
        written = reduce(merged_settings, (layer for _, layer in self._layers(*overlays)))
        return validated(settings, written, lambda path: self.place(*path, overlays=overlays))

    def refuse(self, cause: str, *path: str | int) -> NoReturn:
        """Raise an `InputError` about this experiment, which points to the setting at `path`."""
        raise InputError(f'{self.place(*path)}: experiment "{self.name}": {cause}')

    def models(self, names: Sequence[str], training: Row | None = None) -> list[Model]:
        """Return the spec's models of these names, unless the study is limited to `only` some.

        `training` holds the defaults of networks.
        """
        if self.only is not None:
            return list(self.only)
        return models_named(names, models_of(self.spec, training), self.place("models"))

    def rows(self, table: str, *path: str | int) -> list[Row]:
        """Return the rows of one of the spec's printed tables, named by the setting at `path`."""
        return printed_rows(self.spec, table, self.place(*path))

    def equation(self, name: str, *path: str | int) -> Callable[..., FloatArray]:
        """Return a spec's equation, as the paper intended it, as a function of keyword arrays.

        `path` leads to the setting that names the equation, for an error.
        """
        if name not in self.spec.equations:
            self.refuse(f'there is no equation "{name}".', *path)
        scope, inputs = Scope(self.spec), self.spec.equations[name].inputs

        def call(**given: FloatArray) -> FloatArray:
            """Evaluate the equation on its inputs, which are given by name."""
            names = scope.names(face_value)  # It reads every table, so not until needed.
            return np.asarray(names[f"{name}()"](*(given[key] for key in inputs)), dtype=float)

        return call

    def file(self, dataset: str) -> DatasetFile | None:
        """Find a data set's file: the user's `--data`, or else the declared one, or else None."""
        declared = self.spec.datasets.get(dataset)
        folder = self.spec.place("datasets", dataset, "file").file.parent
        declaration = declared.model_dump() if declared else {}
        return find_dataset_file(dataset, self.data.get(dataset), folder, **declaration)


class Analysis(Part):
    """Something that an experiment measures or draws besides the errors of its models."""

    version: ClassVar[int] = 1
    """Raise it whenever the result changes, which makes stored scores stale."""
    metrics: ClassVar[Sequence[str]] = ()
    """The names of the scores that it gives."""


@dataclass(frozen=True)
class Vocabulary:
    """What a task's settings may name, besides estimators and metrics."""

    sources: Mapping[str, type[Part]]
    splits: Mapping[str, type[Part]]
    steps: Mapping[str, type[Part]]
    analyses: Registry[Any]


class Task(ABC):
    """The code that carries out one kind of experiment, for one study.

    `schema` is the record of its settings, and `vocabulary` what those may name.
    """

    schema: ClassVar[type[Part]]
    vocabulary: ClassVar[Vocabulary]
    settings: Any

    def __init__(self, study: Study) -> None:
        """Check the study's settings. No data is read."""
        self.study = study
        self.settings = study.parse(self.schema)
        self.metrics = METRICS[study.task]

    @property
    def metric_names(self) -> Sequence[str]:
        """The names of all the metrics that the experiment measures."""
        return list(self.settings.metrics.names)

    @property
    @abstractmethod
    def datasets(self) -> Sequence[str]:
        """The names of the data sets that the experiment reads, as in `--data NAME=PATH`."""

    @property
    @abstractmethod
    def models(self) -> Sequence[Model]:
        """Every model that the experiment fits, with the baselines that the guards add."""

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
    def planned_scores(self) -> Iterable[Score]:
        """Yield every score that a run can give, with no value, seed or case. No data is read."""

    @abstractmethod
    def check(self) -> None:
        """Read the data, and raise any `InputError` that a run would, without training anything."""

    @abstractmethod
    def run(self, runner: TrialRunner) -> ExperimentOutput:
        """Carry out the experiment, and return its scores, data sources and figures.

        Whatever takes time, or needs a heavy library, goes to the runner as a `Trial`.
        """

    @abstractmethod
    def guard_findings(self, scores: Sequence[Score]) -> Iterable[GuardFinding]:
        """Yield what the baselines and leak checks show in these scores, which may be stored."""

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
