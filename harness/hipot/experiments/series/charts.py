"""Figures of forecasts on many curves. Each shows the first protocol, last lookback, first seed."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from hipot.experiments.guards import spread_marks
from hipot.experiments.models import models_of, named
from hipot.experiments.registry import Several
from hipot.experiments.series.diagnostics import BAND_90, relative_rmse
from hipot.experiments.series.metrics import Forecast
from hipot.experiments.series.plan import Arm, Run
from hipot.experiments.series.settings import ANALYSES, Analysis
from hipot.records import Outcome, Panel, Score, Series
from oilpaper.arrays import IntArray

if TYPE_CHECKING:
    from hipot.experiments.series.task import Finished, SeriesTask

_POINTS = 150


def _shown(finished: "Finished") -> list[tuple[Run, Forecast]]:
    first = finished.arm
    lookback, horizon = first.settings.forecast.lookback[-1], first.settings.forecast.horizon[-1]
    return [
        (run, forecast)
        for run, forecast in finished.forecasts
        if (run.arm.protocol, run.arm.horizon) == (first.protocol, horizon)
        and run.arm.lookback in (lookback, None)
        and not run.repeat
        and forecast.finite
        and "value" in forecast.outputs
    ]


def _drawn(finished: "Finished", name: str, title: str, panel: Panel, **more: bool) -> Outcome:
    title += f", at a lookback of {finished.arm.settings.forecast.lookback[-1]}"
    return Outcome(figures=[finished.figure(name, title, panel, **more)] if panel.series else [])


@ANALYSES.register("skill")
class Skill(Analysis):
    """Each model's error on each curve, against doing nothing."""

    def run(self, finished: "Finished") -> Outcome:
        ratios: dict[str, list[float]] = defaultdict(list)
        for run, forecast in _shown(finished):
            if run.arm.score("").trained and (ratio := relative_rmse(forecast)):
                ratios[run.arm.model.label].append(ratio)
        models = sorted(ratios, key=lambda label: float(np.median(ratios[label])))
        marks = spread_marks({label: ratios[label] for label in models}, "One curve")
        marks.append(Series(label="Holding the last reading", x=models, y=[1] * len(models)))
        y_label = "RMSE over that of holding the last reading"
        panel = Panel(y_label=y_label, log_y=True, series=marks if models else [])
        return _drawn(finished, "skill", "Which forecasts beat holding the last reading", panel)


@ANALYSES.register("typical")
class Typical(Analysis):
    """Forecasts of the curve on which the first of these models has its median error."""

    models: Several[str]
    x_label: str = ""
    y_label: str = ""
    times: float = 1
    """Turns the values into the unit of `y_label`."""

    def offers(self, task: "SeriesTask", arm: Arm) -> Iterable[Score]:
        named(self.models, models_of(task.study.spec), task.study.place("analyses"))
        return ()

    def run(self, finished: "Finished") -> Outcome:
        shown = [pair for pair in _shown(finished) if pair[0].arm.model.name in self.models]
        own = [pair for pair in shown if pair[0].arm.model.name == self.models[0]]
        if not own:
            return Outcome()
        lead, forecast = sorted(own, key=lambda pair: relative_rmse(pair[1]) or 0)[len(own) // 2]
        curve, label = lead.curve, lead.arm.model.label
        first = float(curve.extras.get("first_second", 0))
        ahead = forecast.origins[0] + forecast.leads - 1
        rows = np.linspace(max(0, 2 * ahead[0] - ahead[-1]), ahead[-1], _POINTS).astype(int)

        def mark(label: str, at: IntArray, *values: Iterable[float], **kind: str) -> Series:
            scaled = ([self.times * value for value in each] for each in values)
            heights = dict(zip(("y", "y_high"), scaled, strict=False))
            return Series.model_validate(
                {"label": label, "x": (first + at).tolist(), **heights, **kind}
            )

        marks = [mark("Readings", rows, curve.values[rows, 0], kind="points")]
        for run, found in (pair for pair in shown if pair[0].curve is curve):
            marks.append(mark(run.arm.model.label, ahead, found.predicted[0, :, 0]))
        if "spread" in forecast.outputs:
            mean, spread = (forecast.outputs[name][0, :, 0] for name in ("mean", "spread"))
            band = mean - BAND_90 * spread, mean + BAND_90 * spread
            marks.append(mark(f"{label}, 90% band of dropout", ahead, *band, kind="band"))
        panel = Panel(x_label=self.x_label, y_label=self.y_label, series=marks)
        title = f"The curve on which {label} has its median error"
        return _drawn(finished, "typical", title, panel, shows_data=curve.truth is None)


@ANALYSES.register("learning")
class Learning(Analysis):
    """The validation loss of each network on the first curve."""

    def run(self, finished: "Finished") -> Outcome:
        lines = []
        for run, forecast in _shown(finished):
            losses = forecast.facts.get("validation_loss", ())
            if run.curve is finished.data.curves[0] and len(losses):
                best, epochs = np.fmin.accumulate(losses), range(1, len(losses) + 1)
                lines.append(Series(label=run.arm.model.label, x=[*epochs], y=best.tolist()))
        y_label = "Lowest validation loss so far"
        panel = Panel(x_label="Epoch", y_label=y_label, log_y=True, series=lines)
        return _drawn(
            finished, "learning", "How soon the networks settle on the first curve", panel
        )
