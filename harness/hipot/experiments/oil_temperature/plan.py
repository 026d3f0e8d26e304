"""Turns the settings into trials."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hipot.data.ett import OilSeries
from hipot.errors import InputError, suggestion
from hipot.experiments.context import Context
from hipot.experiments.oil_temperature.settings import Protocol, Settings
from hipot.spec.models import ModelSpec
from hipot.trials.trial import Arrays, Trial, derive_seed
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.networks.layers import flat, parse_layers

_TASKS = "hipot.experiments.oil_temperature"
_MOST_INPUT_VALUES = 50_000_000
_MOST_LAGS = 96
# The look-ahead test trains each pipeline five times, and a leak shows at any size.
_PROBE_TRAINING, _PROBE_TEST = 384, 128


def clean(series: FloatArray, steps_per_day: int) -> FloatArray:
    """Takes exact zeros and a reading stuck for over half a day as missing, and interpolates."""
    run = np.cumsum(np.diff(series, prepend=np.nan) != 0)
    stuck = np.bincount(run)[run] > max(2, steps_per_day / 2)
    kept = np.flatnonzero((series != 0) & ~stuck)
    if not kept.size:
        raise InputError("Cleaning leaves nothing: every reading is zero or stuck.")
    return np.asarray(np.interp(np.arange(len(series)), kept, series[kept]))


@dataclass(frozen=True)
class Pipeline:
    """A model with the data it is trained on. Protocols that share one share its networks."""

    model: str
    causal: bool


@dataclass(frozen=True)
class Plan:
    """One experiment on one log."""

    settings: Settings
    context: Context
    log: OilSeries

    def __post_init__(self) -> None:
        settings, rows = self.settings, len(self.log.oil_celsius)
        history = max(settings.window, 2 * self.log.steps_per_day) + 2 * self.steps
        needed = history + _PROBE_TRAINING
        if self.start < needed or rows - self.start < max(_PROBE_TEST, 2 * settings.stride):
            raise InputError(
                f"{self.log.source.description} has {self.start} rows for training and "
                f"{rows - self.start} for the test, but these settings need {needed} and "
                f"{max(_PROBE_TEST, 2 * settings.stride)}."
            )
        width = max(settings.lookback, self.steps)
        if settings.models and rows // settings.stride * width > _MOST_INPUT_VALUES:
            raise InputError(
                f"{rows} rows in windows of {width} are over the limit of {_MOST_INPUT_VALUES:,} "
                "values. Raise stride, or lower lookback and horizon."
            )

    @cached_property
    def series(self) -> FloatArray:
        """The oil temperature that every model reads and is scored against."""
        raw = self.log.oil_celsius
        return raw if self.settings.cleaning == "none" else clean(raw, self.log.steps_per_day)

    @property
    def start(self) -> int:
        """The first sample of the test span."""
        return round(self.settings.train_share * len(self.log.oil_celsius))

    @property
    def test_span(self) -> IntArray:
        """Every sample that is held out."""
        return np.arange(self.start, len(self.series))

    @property
    def steps(self) -> int:
        """The length of each rollout."""
        return max(self.settings.rollout, self.settings.horizon)

    @cached_property
    def ends(self) -> IntArray:
        """The first sample of each rollout. Some precede the test span, to reach into it."""
        return np.arange(self.start - self.steps + 1, len(self.series), self.settings.stride)

    def model(self, name: str) -> ModelSpec:
        """The spec's network of this name."""
        models = self.context.models
        if name not in models:
            raise InputError(f'The spec has no model "{name}".{suggestion(name, models)}')
        if not models[name].layers or parse_layers(models[name].layers)[-1].size not in (None, 1):
            raise InputError(f'Model "{name}" must be a network with one output to forecast here.')
        return models[name]

    def route(self, name: str, protocol: Protocol) -> tuple[Pipeline, Protocol]:
        """Who serves this protocol, on which inputs. With no decomposition all three are one."""
        if self.model(name).decomposition is None:
            return Pipeline(name, causal=False), "as-published"
        return Pipeline(name, causal=protocol == "causal"), protocol

    def examples(self, pipeline: Pipeline) -> Trial:
        """Decomposes the series for a pipeline. Models that decompose alike share this trial."""
        return Trial(
            f"{_TASKS}.examples:cut",
            f"{self.settings.dataset}: components for {pipeline.model}",
            self._cutting(pipeline),
            {"series": self.series, "ends": self.ends},
        )

    def networks(self, pipeline: Pipeline, examples: Arrays, repeat: int) -> list[Trial]:
        """One trial for each component."""
        settings, count = self.settings, len(examples["targets"])
        layers = flat(parse_layers(self.model(pipeline.model).layers))
        sweeps = sum(1 + layer.bidirectional for layer in layers if layer.kind in ("lstm", "gru"))
        passes = settings.epochs * examples["targets"].shape[1] + self.steps * len(self.ends)
        kind = "causal " if pipeline.causal else ""
        return [
            Trial(
                f"{_TASKS}.training:train",
                f"{settings.dataset}: {kind}{pipeline.model}, component {component + 1} of "
                f"{count}, seed {repeat}",
                {"steps": self.steps, "fit": self._fitting(pipeline, component, repeat)},
                {name: array[component] for name, array in examples.items()},
                keras=True,
                cost=0.2 + passes * (1e-6 + 5e-7 * settings.lookback * sweeps),
            )
            for component in range(count)
        ]

    def network_probe(self, name: str, protocol: Protocol) -> Trial:
        """The look-ahead test of a model: one epoch, on the last stretch of the log."""
        pipeline, inputs = self.route(name, protocol)
        start = self.settings.window + _PROBE_TRAINING
        settings = self._cutting(pipeline) | {"start": start, "stride": 1, "protocol": inputs}
        return Trial(
            f"{_TASKS}.leaks:probe",
            f"{self.settings.dataset}: look-ahead test of {name}, {protocol}",
            settings | {"steps": 1, "fit": self._fitting(pipeline, 0, 0) | {"epochs": 1}},
            {"series": self.series[-start - _PROBE_TEST :]},
            keras=True,
        )

    def baseline(self, name: str) -> Trial:
        """A baseline's forecasts of the whole test span."""
        return Trial(
            f"{_TASKS}.baselines:forecast",
            f"{self.settings.dataset}: {name}",
            self._baseline(name, self.start, self.settings.horizon),
            {"series": self.series, "loads": self.log.loads},
        )

    def baseline_probe(self, name: str) -> Trial:
        """The look-ahead test of a baseline, on a stretch long enough for all of its parts."""
        start = min(self.start, 60 * self.log.steps_per_day + _PROBE_TRAINING)
        last = slice(-start - _PROBE_TEST, None)
        return Trial(
            f"{_TASKS}.baselines:probe",
            f"{self.settings.dataset}: look-ahead test of {name}",
            self._baseline(name, start, 1),
            {"series": self.series[last], "loads": self.log.loads[last]},
        )

    def modes(self, name: str) -> Trial:
        """Measures the EMD that this model uses."""
        how = self.model(name).decomposition
        if how is None or how.method != "emd":
            raise InputError(f'examine names the model "{name}", which has no EMD.')
        label = f"{self.settings.dataset}: modes of {name}"
        return Trial(
            f"{_TASKS}.modes:examine", label, {"engine": how.engine}, {"series": self.series}
        )

    def _baseline(self, name: str, start: int, horizon: int) -> dict[str, Any]:
        day = self.log.steps_per_day
        return {
            "baseline": name,
            "start": start,
            "horizon": horizon,
            "steps_per_day": day,
            "lags": min(day, _MOST_LAGS),
        }

    def _cutting(self, pipeline: Pipeline) -> dict[str, Any]:
        how = self.model(pipeline.model).decomposition
        return {
            "decomposition": how and how.model_dump(),
            "causal": pipeline.causal,
            "start": self.start,
            "channels": self.settings.causal_channels,
            **self.settings.model_dump(include={"lookback", "window", "stride"}),
        }

    def _fitting(self, pipeline: Pipeline, component: int, repeat: int) -> dict[str, Any]:
        model = self.model(pipeline.model)
        return {
            **model.model_dump(include={"layers", "optimizer", "learning_rate", "loss"}),
            **self.settings.model_dump(include={"epochs", "batch_size"}),
            # No model name: rivals then start from the same weights and see the same batches.
            "seed": derive_seed(self.context.seed, self.settings.dataset, component, repeat),
        }
