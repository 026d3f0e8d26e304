"""A spec's series and its test span, offered to forecasts that were made outside hipot.

This is all that the scoring of such forecasts knows of the engine. `held_out_series` finds the
series, a `HeldOutSeries` describes one, and its `HeldOutBaselines` score forecasts beside
their own.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hipot.data.logs import Spans, Times
from hipot.errors import InputError, suggestion
from hipot.experiments.estimators import RawSeriesFamily
from hipot.experiments.models import Model, built_in_model
from hipot.experiments.series.fitting import summarised
from hipot.experiments.series.pipeline import ForecastRequest, Scale
from hipot.experiments.series.plan import SCALERS, PlannedFit, ProtocolSettings, run_fits
from hipot.experiments.series.sources import Curve, LogSource
from hipot.experiments.series.task import BASELINES, SeriesTask
from hipot.experiments.study import Study, merged_settings
from hipot.records import DataSource, Score
from hipot.spec.schema import Spec
from hipot.trials.trial import InlineRunner
from oilpaper.arrays import FloatArray

SUBMITTED = "predictions"
"""The model name in the scores of the submitted forecasts."""
_EVERY_WINDOW = {"drop_last": None, "last_share": 1}


class ColumnScaling(NamedTuple):
    """A scaled value is `(value - centre) / spread`, with one of each for every column."""

    centre: FloatArray
    spread: FloatArray


def usual_scalings(training: FloatArray) -> dict[str, ColumnScaling]:
    """Return the raw, standardised and min-max scalings, fitted to these training rows."""
    scalings = {"raw": ColumnScaling(np.zeros(training.shape[1]), np.ones(training.shape[1]))}
    for name, scaler in SCALERS.items():
        scale = scaler.measure(training, Scale())
        scalings[name] = ColumnScaling(np.ravel(scale.centre), np.ravel(scale.spread))
    return scalings


def held_out_series(
    spec: Spec, dataset: str | None, data: Mapping[str, Path]
) -> list["HeldOutSeries"]:
    """Return each log of a spec, as each of its series experiments splits it.

    That is the `dataset` if one is named, or else those in the user's `data`, or else all that are
    here.
    """
    names = (name for name, experiment in spec.experiments.items() if experiment.task == "series")
    tasks = [SeriesTask(Study(spec, name, data=data)) for name in names]
    tasks = [task for task in tasks if isinstance(task.settings.data.source, LogSource)]
    if not (known := dict.fromkeys(name for task in tasks for name in task.datasets)):
        raise InputError(f"{spec.id} has no experiment that forecasts a single series.")
    spelt = {name.lower(): name for name in known}
    named = [spelt.get(dataset.lower(), dataset)] if dataset else []
    for option, given in (("--dataset", named), ("--data", data)):
        for name in (name for name in given if name not in known):
            raise InputError(
                f'{option}: {spec.id} has no series "{name}".{suggestion(name, known)}'
            )
    wanted = named or data or known
    narrowed = [
        (_with_settings(task, {"data": {"from": name}}), name)
        for task in tasks
        for name in task.datasets
        if name in wanted
    ]
    if not (here := [HeldOutSeries(task, name) for task, name in narrowed if name in task.data]):
        raise InputError(
            f"The data of {', '.join(wanted)} is not here. Run `hipot fetch`, or name your copy "
            "with --data NAME=PATH."
        )
    return here


def _with_settings(
    task: SeriesTask, replaced: Mapping[str, object], only: Sequence[Model] | None = None
) -> SeriesTask:
    """Return the experiment with these settings in place of its own, and perhaps these models."""
    study = task.study
    return SeriesTask(replace(study, only=only, replaced=merged_settings(study.replaced, replaced)))


class HeldOutSeries:
    """One log, as one experiment splits and scores it."""

    def __init__(self, task: SeriesTask, name: str) -> None:
        """Describe the task's data set of this name, with the settings that score it."""
        settings = task.settings
        self._task, self._curve = task, task.data[name].curves[0]
        self.name, self.experiment = name, task.study.name
        self.source: DataSource = task.data[name].source
        self.targets = list(dict.fromkeys(settings.data.target))
        self.values: FloatArray = self._curve.values[:, : len(self.targets)]
        """Rows by targets."""
        self.times: Times | None = self._curve.times
        self.lookback: int = settings.forecast.lookback[0]
        self.horizons: Sequence[int] = settings.forecast.horizon
        self.metrics: Sequence[str] = settings.metrics.names
        self.scale: str = settings.metrics.scale
        self.scored_steps: Literal["last", "all"] = settings.metrics.steps

    @cached_property
    def spans(self) -> Spans:
        """The rows at which the training, validation and test spans end."""
        try:
            return self._task.settings.split.spans(self._curve)
        except ValueError as error:
            self._task.study.refuse(f"{self.name}: {error}.", "split")

    def test_windows(self, length: int) -> range:
        """Return the first row of each window of this length that fits in the test span."""
        return range(self.spans.validation, self.spans.test - length + 1)

    def scored_windows(self, length: int) -> range:
        """Return the first row of each test window that the spec counts in its scores."""
        return self._task.settings.metrics.scored(self.test_windows(length))

    def leads(self, horizon: int) -> Sequence[int]:
        """Return the steps ahead that the spec scores at this horizon."""
        return self._task.settings.leads(horizon)

    def time(self, row: int | np.integer) -> str:
        """Say when the sample in this row was taken, or would have been."""
        if self.times is None:
            return f"sample {row + 1:,}"
        moment = self.times[0] + int(row) * (self.times[1] - self.times[0])
        return str(np.datetime_as_string(moment, "s")).replace("T", " ")

    def declared_baselines(self, horizon: int) -> "HeldOutBaselines":
        """Set up the experiment's own baselines, scored at the last step in the data's units."""
        names = ["rmse", "mae", "mape", "mape_nonzero", "rmse_abrupt"]
        replaced = {
            "forecast": {"horizon": horizon, "way": "direct"},
            "metrics": {"names": names, "steps": "last", "scale": "raw", **_EVERY_WINDOW},
        }
        models = [model for model in self._task.models if isinstance(model.family, RawSeriesFamily)]
        task = _with_settings(self._task, replaced, models or [built_in_model("repeat-last-value")])
        task.check()
        setups = {setup.model.name: setup for setup in task.setups}
        fits = [
            task.plan_fits(setup, setup.model, [self._curve], 1)[0] for setup in setups.values()
        ]
        return HeldOutBaselines(self, task.study.spec.id, fits, summarised=False)

    def guard_baselines(
        self, targets: Sequence[str], horizon: int, steps: Literal["last", "all"]
    ) -> "HeldOutBaselines":
        """Set up the last value and least squares on these columns, scored in the spec's scale."""
        forecast = {"horizon": horizon, "lookback": self.lookback, "stride": 1}
        scoring = {"names": ["mse", "rmse", "mae"], "steps": steps, "scale": self.scale}
        replaced = {
            "data": {"target": list(targets), "inputs": []},
            "prepare": ["standardise"],
            "forecast": {**forecast, "way": "direct", "channels": "independent"},
            "metrics": {**scoring, **_EVERY_WINDOW},
        }
        task = _with_settings(self._task, replaced, [built_in_model(name) for name in BASELINES])
        setups = {setup.model.name: setup for setup in reversed(task.setups)}
        curves = task.data[self.name].curves
        naive, *fitted = (
            task.plan_fits(setups[n], setups[n].model, curves, 1)[0] for n in BASELINES
        )
        for fault in naive.faults():
            raise InputError(f"The forecasts cannot be scored on {self.name}: {fault}.")
        fits = [naive, *(fit for fit in fitted if not any(fit.faults()))]
        return HeldOutBaselines(self, task.study.spec.id, fits, summarised=True)


@dataclass(frozen=True)
class HeldOutBaselines:
    """Simple methods on one series at one horizon, beside which forecasts are scored."""

    series: HeldOutSeries
    spec: str
    fits: Sequence[PlannedFit]
    summarised: bool
    """Only the mean errors of each window are kept, since the forecasts may not fit in memory."""

    @property
    def _settings(self) -> ProtocolSettings:
        """The settings that all the baselines are forecast and scored under."""
        return self.fits[0].setup.settings

    @property
    def horizon(self) -> int:
        """The furthest step ahead that is forecast."""
        return self.fits[0].setup.horizon

    @property
    def spans(self) -> Spans:
        """The rows at which the training, validation and test spans end."""
        return self.fits[0].spans

    @property
    def targets(self) -> list[str]:
        """The names of the columns that are forecast."""
        return self._settings.data.target

    @property
    def scale(self) -> str:
        """The scale in which errors are measured: `raw`, `standardised` or `min-max`."""
        return self._settings.metrics.scale

    @property
    def scored_steps(self) -> Literal["last", "all"]:
        """Whether only the `last` step of the horizon is scored, or `all` of them."""
        return self._settings.metrics.steps

    @property
    def leads(self) -> Sequence[int]:
        """The steps ahead that each window holds."""
        return self._settings.leads(self.horizon)

    def score(self, starts: range, submitted: Iterable[FloatArray]) -> list[Score]:
        """Score the submitted forecasts, and then each baseline on the same windows.

        `starts` has the row of each window's first value. The forecasts come in consecutive parts
        of [windows, steps, targets], in the data's own units.
        """
        first_lead = self.leads[0]
        request = ForecastRequest(
            origins=(starts.start + 1 - first_lead, starts.stop + 1 - first_lead, starts.step),
            leads=(first_lead, self.horizon + 1, 1),
            summarised=self.summarised,
        )
        fits = [replace(fit, given_request=request) for fit in self.fits]
        if self.summarised:
            outputs = summarised(self._errors(fits[0].curve, starts, submitted))
        else:
            outputs = {"value": np.concatenate(list(submitted))}
        # A file cannot show how it was made, so it has a protocol of its own.
        setup = replace(
            fits[0].setup, model=Model(SUBMITTED, SUBMITTED, None), protocol="submitted"
        )
        scores = list(replace(fits[0], setup=setup).scores(fits[0].scored_part(outputs, {})))
        for fit, forecast in zip(fits, run_fits(fits, InlineRunner()), strict=True):
            scores += fit.scores(forecast) if forecast else ()
        place = {"spec": self.spec, "experiment": self.series.experiment}
        return [score.model_copy(update=place) for score in scores]

    def _errors(
        self, curve: Curve, starts: range, submitted: Iterable[FloatArray]
    ) -> Iterator[FloatArray]:
        """Yield the submitted forecasts less the true readings, some windows at a time."""
        readings = curve.values[:, : len(self.targets)]
        windows = sliding_window_view(readings, len(self.leads), axis=0).swapaxes(1, 2)
        actual = windows[starts.start : starts.stop : starts.step]
        for part in submitted:
            yield part - actual[: len(part)]
            actual = actual[len(part) :]
