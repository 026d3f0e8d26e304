"""Turns a model and a curve into a trial."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hipot.errors import InputError, suggestion
from hipot.experiments.polarization.curves import Curve
from hipot.experiments.polarization.settings import Settings
from hipot.spec.models import ModelSpec
from hipot.trials.trial import Trial
from oilpaper.arrays import FloatArray

MEASURED_PAST, OWN_OUTPUT, ALL_AT_ONCE = "measured-past", "own-output", "all-at-once"
WAYS = {
    MEASURED_PAST: "fed the measured past",
    OWN_OUTPUT: "fed its own output",
    ALL_AT_ONCE: "all steps at once",
}
PHYSICAL, HOLD_LAST = "physical", "hold-last"
BASELINES = {PHYSICAL: "Relaxation fit", HOLD_LAST: "Hold the last value"}

TASKS = "hipot.experiments.polarization"


@dataclass(frozen=True)
class Candidate:
    """A model at one lookback."""

    name: str
    model: ModelSpec
    lookback: int

    def trial(
        self,
        settings: Settings,
        record: FloatArray,
        ways: Mapping[str, int],
        *,
        seed: int,
        label: str,
        future: FloatArray | None = None,
    ) -> Trial:
        """`ways` gives the dropout passes for each way. Only `MEASURED_PAST` needs `future`."""
        direct = ALL_AT_ONCE in ways
        outputs = settings.horizon_s if direct else 1
        windows = settings.all_at_once_windows if direct else settings.windows
        task: dict[str, Any] = {
            "lookback": self.lookback,
            "outputs": outputs,
            "horizon": settings.horizon_s,
            "skipped_share": settings.skipped_share,
            "windows": windows,
            "ways": dict(ways),
        }
        arrays = {"record": record} if future is None else {"record": record, "future": future}
        label = f"{self.name}, lookback {self.lookback}, {label}"
        if self.model.estimator:
            task |= {"parameters": self.model.parameters, "seed": seed}
            return Trial(f"{TASKS}.boosting:forecast", label, task, arrays)
        # A short record gets more epochs, and so about as many updates as a long one.
        available = settings.available_windows(record.size, self.lookback, outputs)
        task["layers"] = self.model.layers
        task["training"] = {
            **self.model.model_dump(include={"optimizer", "learning_rate", "loss"}),
            "epochs": settings.epochs * max(1, round(windows / available)),
            "batch_size": settings.batch_size,
            "seed": seed,
        }
        cost = 2 + 3e-6 * settings.windows * settings.epochs * self.lookback
        return Trial(f"{TASKS}.learning:forecast", label, task, arrays, keras=True, cost=cost)


def model_named(name: str, models: Mapping[str, ModelSpec]) -> ModelSpec:
    if name not in models:
        raise InputError(f'The spec has no model "{name}".{suggestion(name, models)}')
    return models[name]


def relaxation_trial(curve: Curve) -> Trial:
    time, current = curve.samples
    arrays = {"time": time, "current": current, "future_time": curve.future_time_s}
    return Trial(
        f"{TASKS}.relaxation:forecast", f"relaxation fit, {curve.name}", {}, arrays, cost=0.1
    )
