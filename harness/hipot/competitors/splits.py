"""The series that a spec holds out, as a task that someone else can take on."""

import pkgutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hipot.data.ett import load_series
from hipot.errors import InputError, RunError, suggestion
from hipot.experiments.context import Context
from hipot.experiments.oil_temperature.plan import Plan
from hipot.experiments.oil_temperature.settings import MAX_STEPS_AHEAD, Settings
from hipot.files import cache_folder
from hipot.grading.experiments import planned_settings
from hipot.spec.schema import Spec
from hipot.trials.cache import Cache, keyed, pack
from hipot.trials.trial import Arrays, Trial


class _Inline:
    """Runs trials here, through the cache. For a baseline, a worker costs more than the work."""

    def run(self, trials: Sequence[Trial]) -> list[Arrays | None]:
        cache = Cache(cache_folder())
        outputs: list[Arrays | None] = []
        for job in keyed(trials, backend=""):
            if (output := cache.load(job.key)) is None:
                output = self._compute(job.trial)
                with suppress(RunError):  # Without a cache it is only slower.
                    cache.store(job.key, pack(output))
            outputs.append(output)
        return outputs

    def _compute(self, trial: Trial) -> Arrays:
        from threadpoolctl import threadpool_limits

        task = pkgutil.resolve_name(trial.task)
        with threadpool_limits(1):  # As on a worker, whose results these stand in for.
            output: Arrays = task(trial.settings, trial.arrays)
        return output


@dataclass(frozen=True)
class Split:
    """One data set, cut as the spec's experiment of this name cuts it."""

    experiment: str
    plan: Plan

    @property
    def name(self) -> str:
        return self.plan.settings.dataset

    @property
    def step(self) -> np.timedelta64:
        step: np.timedelta64 = self.plan.log.times[1] - self.plan.log.times[0]
        return step

    @property
    def test_rows(self) -> int:
        return len(self.plan.series) - self.plan.start

    def time(self, sample: int) -> str:
        """When this sample was taken, or would have been."""
        moment = self.plan.log.times[0] + int(sample) * self.step
        return str(np.datetime_as_string(moment, "s")).replace("T", " ")

    def __str__(self) -> str:
        first, last = self.time(self.plan.start), self.time(len(self.plan.series) - 1)
        return f"the test span of {self.name} has {self.test_rows:,} rows, from {first} to {last}"


def series_splits(
    spec: Spec, dataset: str | None, horizon: int | None, data: Mapping[str, Path]
) -> list[Split]:
    """The data set that is named; else those given in `data`; else all of the spec's."""
    found: dict[str, tuple[str, Settings]] = {}
    for name in spec.experiments:
        if isinstance(settings := planned_settings(spec, name, "paper"), Settings):
            found.setdefault(settings.dataset, (name, settings))
    if not found:
        raise InputError(
            f"{spec.id} has no oil-temperature experiment, so it has no series to forecast."
        )
    named = [dataset.lower()] if dataset else []
    for option, names in (("--dataset", named), ("--data", data)):
        for name in (name for name in names if name not in found):
            raise InputError(
                f'{option}: {spec.id} has no series "{name}".{suggestion(name, found)}'
            )
    if horizon is not None and not 1 <= horizon <= MAX_STEPS_AHEAD:
        raise InputError(f"--horizon is {horizon}, but must be from 1 to {MAX_STEPS_AHEAD}.")
    context = Context(_Inline(), data=data)
    splits = []
    for name in named or data or found:
        experiment, settings = found[name]
        # No network is trained, so a short log need not have room for their decompositions.
        changes = {"models": [], "window": 0, "horizon": horizon or settings.horizon}
        plan = Plan(settings.model_copy(update=changes), context, load_series(name, context.data))
        splits.append(Split(experiment, plan))
    return splits
