"""The series that a spec holds out, as a task that someone else can take on."""

import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hipot.data.logs import Times
from hipot.errors import InputError, suggestion
from hipot.experiments.models import Model, built_in
from hipot.experiments.series.baselines import Forecaster
from hipot.experiments.series.metrics import Forecast
from hipot.experiments.series.plan import Run
from hipot.experiments.series.settings import Spans
from hipot.experiments.series.sources import Curve, Log
from hipot.experiments.series.task import SeriesTask, scores_of
from hipot.experiments.study import Study, merged
from hipot.predictions.scorecard import OWN
from hipot.records import DataSource, Score
from hipot.spec.schema import Spec
from hipot.trials.trial import Arrays, Trial
from oilpaper.arrays import FloatArray, IntArray

MAX_HORIZON = 1024
_SCORING = {
    "names": ["rmse", "mae", "mape", "mape_nonzero", "rmse_abrupt"],
    **{"steps": "last", "scale": "raw", "drop_last": None, "last_share": 1},
}


class Inline:
    """For a baseline, a worker costs more than the work."""

    def run(self, trials: Sequence[Trial]) -> list[Arrays | None]:
        return [pkgutil.resolve_name(each.task)(each.settings, each.arrays) for each in trials]


@dataclass(frozen=True)
class Series:
    """One log of one experiment."""

    task: SeriesTask
    name: str

    @property
    def source(self) -> DataSource:
        return self.task.data[self.name].source

    @property
    def curve(self) -> Curve:
        return self.task.data[self.name].curves[0]

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(self.task.settings.data.target))

    @property
    def values(self) -> FloatArray:
        return self.curve.values[:, : len(self.targets)]

    @cached_property
    def spans(self) -> Spans:
        try:
            return self.task.settings.split.spans(self.curve)
        except ValueError as error:
            self.task.study.refuse(f"{self.name}: {error}.", "split")

    def test_windows(self, length: int) -> range:
        """The row at which each starts."""
        return range(self.spans.validation, self.spans.test - length + 1)

    def time(self, row: int) -> str:
        """When this sample was taken, or would have been."""
        if (times := self.curve.times) is None:
            return f"sample {row + 1:,}"
        moment = times[0] + int(row) * (times[1] - times[0])
        return str(np.datetime_as_string(moment, "s")).replace("T", " ")

    def scores(self, baselines: Sequence[Run], found: Sequence[Forecast | None]) -> list[Score]:
        """Of a file's forecast, which is first in `found`, and then of the baselines'."""
        # A file cannot show how it was made.
        arm = replace(baselines[0].arm, model=Model(OWN, OWN, None), protocol="submitted")
        pairs = zip([replace(baselines[0], arm=arm), *baselines], found, strict=True)
        place = {"spec": self.task.study.spec.id, "experiment": self.task.study.name}
        return [s.model_copy(update=place) for run, f in pairs if f for s in scores_of(run, f)]


@dataclass(frozen=True)
class Split(Series):
    """Its one target, with times, up to the end of its test span."""

    baselines: Sequence[Run]
    series: FloatArray
    times: Times
    start: int
    horizon: int

    @classmethod
    def of(cls, task: SeriesTask, name: str) -> "Split":
        data = task.data[name]
        if (times := data.curves[0].times) is None:
            raise InputError(f'The series "{name}" has no times: save forecasts as .npy or .npz.')
        arms = {arm.model.name: arm for arm in task.arms if arm.dataset == name}
        runs = [task.runs(arm, arm.model, data.curves, 1)[0] for arm in arms.values()]
        _, start, stop = runs[0].spans
        series = data.curves[0].values[:stop, 0]
        return cls(task, name, runs, series, times[:stop], start, runs[0].arm.horizon)

    @property
    def step(self) -> np.timedelta64:
        step: np.timedelta64 = self.times[1] - self.times[0]
        return step

    @property
    def test_span(self) -> IntArray:
        return np.arange(self.start, len(self.series))

    @property
    def test_rows(self) -> int:
        return len(self.series) - self.start

    def __str__(self) -> str:
        first, last = self.time(self.start), self.time(len(self.series) - 1)
        return f"the test span of {self.name} has {self.test_rows:,} rows, from {first} to {last}"


def series_tasks(
    spec: Spec, dataset: str | None, data: Mapping[str, Path]
) -> list[tuple[SeriesTask, str]]:
    """Each experiment with each log: the one named, else those in `data`, else all here."""
    names = (name for name, each in spec.experiments.items() if each.task == "series")
    tasks = (SeriesTask(Study(spec, name, data=data)) for name in names)
    found = [
        (t, name) for t in tasks if isinstance(t.settings.data.source, Log) for name in t.datasets
    ]
    if not (known := dict.fromkeys(name for _, name in found)):
        raise InputError(f"{spec.id} has no experiment that forecasts a single series.")
    spelt = {name.lower(): name for name in known}
    named = [spelt.get(dataset.lower(), dataset)] if dataset else []
    for option, given in (("--dataset", named), ("--data", data)):
        for name in (name for name in given if name not in known):
            raise InputError(
                f'{option}: {spec.id} has no series "{name}".{suggestion(name, known)}'
            )
    wanted = named or data or known
    found = [
        (narrowed(task, {"data": {"from": name}}), name) for task, name in found if name in wanted
    ]
    if not (here := [(task, name) for task, name in found if name in task.data]):
        raise InputError(
            f"The data of {', '.join(wanted)} is not here. Run `hipot fetch`, or name your copy "
            "with --data NAME=PATH."
        )
    return here


def narrowed(
    task: SeriesTask, replaced: Mapping[str, Any], only: Sequence[Model] | None = None
) -> SeriesTask:
    """With these settings in place of its own, and perhaps only these models."""
    study = task.study
    return SeriesTask(replace(study, only=only, replaced=merged(study.replaced, replaced)))


def check_horizon(horizon: int | None) -> None:
    if horizon is not None and not 1 <= horizon <= MAX_HORIZON:
        raise InputError(f"--horizon is {horizon}, but must be from 1 to {MAX_HORIZON}.")


def series_splits(
    spec: Spec, dataset: str | None, horizon: int | None, data: Mapping[str, Path]
) -> list[Split]:
    """For each log, the first experiment that forecasts one column of it."""
    check_horizon(horizon)
    splits: dict[str, Split] = {}
    for task, name in series_tasks(spec, dataset, data):
        if name in splits or len(task.settings.data.target) > 1:
            continue
        forecast = {"horizon": horizon or task.settings.forecast.horizon[0], "way": "direct"}
        baselines = [model for model in task.models if isinstance(model.family, Forecaster)]
        only = baselines or [built_in("repeat-last-value")]
        scored = narrowed(task, {"forecast": forecast, "metrics": _SCORING}, only)
        scored.check()
        splits[name] = Split.of(scored, name)
    if not splits:
        raise InputError(f"{spec.id} forecasts several columns: save them as .npy or .npz.")
    return list(splits.values())
