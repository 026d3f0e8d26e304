"""The series that a spec holds out, as a task that someone else can take on."""

import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hipot.data.logs import Times
from hipot.errors import InputError, suggestion
from hipot.experiments.models import Model, built_in
from hipot.experiments.series.baselines import Forecaster
from hipot.experiments.series.plan import Run, forecasts
from hipot.experiments.series.sources import Log
from hipot.experiments.series.task import SeriesTask, scores_of
from hipot.experiments.study import Study, merged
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
class Split:
    """One log, cut as an experiment cuts it, up to the end of its test span."""

    task: SeriesTask
    baselines: Sequence[Run]
    source: DataSource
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
        return cls(task, runs, data.source, series, times[:stop], start, runs[0].arm.horizon)

    @property
    def name(self) -> str:
        return self.source.name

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

    def time(self, sample: int) -> str:
        """When this sample was taken, or would have been."""
        moment = self.times[0] + int(sample) * self.step
        return str(np.datetime_as_string(moment, "s")).replace("T", " ")

    def scores(self, name: str, values: FloatArray) -> list[Score]:
        """Of these forecasts of the test span, and then of the baselines."""
        first = self.baselines[0]
        # A file cannot show how it was made.
        own = replace(
            first, arm=replace(first.arm, model=Model(name, name, None), protocol="submitted")
        )
        found = [
            own.forecast({"value": values[:, None, None]}, {}),
            *forecasts(self.baselines, Inline()),
        ]
        place = {"spec": self.task.study.spec.id, "experiment": self.task.study.name}
        pairs = zip([own, *self.baselines], found, strict=True)
        return [s.model_copy(update=place) for run, f in pairs if f for s in scores_of(run, f)]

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
