"""What a series experiment can measure and draw besides its models' errors."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from hipot.experiments.models import models_of, named
from hipot.experiments.series.plan import Arm
from hipot.experiments.series.settings import ANALYSES, Analysis
from hipot.experiments.series.sources import Curve
from hipot.experiments.series.steps import Emd
from hipot.records import Outcome, Panel, Score, Series
from hipot.trials.trial import Arrays, Trial
from oilpaper.arrays import FloatArray, IntArray

if TYPE_CHECKING:
    from hipot.experiments.series.task import Finished, SeriesTask

_STRETCHES = 300
_FORECASTS_DRAWN = 72
_OF_MODES = (
    *("imf_count", "worst_count_gap", "worst_envelope_mean"),
    *("residue_extrema", "residue_rise", "residue_change"),
)


def _line(curve: Curve, label: str, at: IntArray, values: FloatArray, **more: Any) -> Series:
    x = at.tolist() if curve.times is None else np.datetime_as_string(curve.times[at], "s").tolist()
    return Series(label=label, x=x, y=values.tolist(), **more)


@ANALYSES.register("test-span")
class TestSpan(Analysis):
    """Counts that decide whether a percentage error exists: `test_rows`, `test_zeros` and
    `test_negatives`, under the model name `data`.
    """

    def offers(self, task: "SeriesTask", arm: Arm) -> Iterable[Score]:
        return map(arm.score, ("test_rows", "test_zeros", "test_negatives"))

    def run(self, finished: "Finished") -> Outcome:
        arm, scores = finished.arm, []
        for curve in finished.data.curves:
            _, start, stop = arm.settings.split.spans(curve)
            rows = round(arm.settings.metrics.last_share * (stop - start))
            actual = curve.values[stop - rows : stop, 0]
            counts = rows, np.sum(actual == 0), np.sum(actual < 0)
            for offer, count in zip(self.offers(finished.task, arm), counts, strict=True):
                scores.append(arm.score(offer.metric, count, case=curve.name))
        return Outcome(scores=scores)


def examine(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """A trial: the `components` of the series, residue last, and the `measures` of them."""
    from oilpaper.emd import decompose
    from oilpaper.emd.diagnostics import count_extrema, count_zero_crossings, envelope_mean_error

    series = arrays["series"]
    imfs, residue = decompose(series, engine=settings["engine"])
    measures = [
        len(imfs),
        max((abs(count_extrema(imf) - count_zero_crossings(imf)) for imf in imfs), default=0),
        max(map(envelope_mean_error, imfs), default=0.0),
        count_extrema(residue, noise=1e-12 * np.abs(series).max()),
        np.max(residue - np.minimum.accumulate(residue)),
        residue[-1] - residue[0],
    ]
    components = np.vstack([imfs, residue]).astype(np.float32)
    return {"components": components, "measures": np.array(measures)}


def _extremes(values: FloatArray) -> IntArray:
    """The lowest and highest sample of each stretch. Plain thinning would alias the fast modes."""
    width = -(-len(values) // _STRETCHES)
    stretches = np.pad(values, (0, -len(values) % width), mode="edge").reshape(-1, width)
    firsts = width * np.arange(len(stretches))
    return np.unique([firsts + stretches.argmin(axis=1), firsts + stretches.argmax(axis=1)])


@ANALYSES.register("modes")
class Modes(Analysis):
    """How far a model's EMD of the whole series meets the conditions on its modes. It scores
    `imf_count`; `worst_count_gap`, between extrema and zero crossings; `worst_envelope_mean`, as a
    share of its mode's RMS; and `residue_extrema`, `residue_rise` and `residue_change`.
    """

    model: str | None
    """With null, nothing is measured."""

    def _step(self, task: "SeriesTask") -> Emd:
        study = task.study
        model, *_ = named([str(self.model)], models_of(study.spec), study.place("analyses"))
        steps = [step for step in task.steps(task.settings, model) if isinstance(step, Emd)]
        return steps[0] if steps else study.refuse(f'"{self.model}" has no EMD.', "analyses")

    def offers(self, task: "SeriesTask", arm: Arm) -> Iterable[Score]:
        wanted = _OF_MODES if self.model and self._step(task) else ()
        return [arm.score(name, model=self.model) for name in wanted]

    def run(self, finished: "Finished") -> Outcome:
        if self.model is None:
            return Outcome()
        arm, curve = finished.arm, finished.data.curves[0]
        settings, series = {"engine": self._step(finished.task).engine}, curve.values[:, 0]
        trial = Trial(
            f"{__name__}:examine", f"modes of {arm.dataset}", settings, {"series": series}
        )
        if (found := finished.runner.run([trial])[0]) is None:
            return Outcome()
        measures = zip(_OF_MODES, found["measures"], strict=True)
        scores = [arm.score(name, value, model=self.model) for name, value in measures]
        modes = (f"IMF {number}" for number in range(1, len(found["components"])))
        rows = zip(["Series", *modes, "Residue"], [series, *found["components"]], strict=True)
        panels = [
            Panel(
                y_label=name,
                time_axis=curve.times is not None,
                series=[_line(curve, "", _extremes(values), values[_extremes(values)])],
            )
            for name, values in rows
        ]
        title = f"The modes of the whole of {arm.dataset}"
        figure = finished.figure("modes", title, *panels, stacked=True, shows_data=True)
        return Outcome(scores=scores, figures=[figure])


@ANALYSES.register("draw")
class Draw(Analysis):
    """One model's first forecasts under each protocol, against the actual values."""

    model: str

    def offers(self, task: "SeriesTask", arm: Arm) -> Iterable[Score]:
        named([self.model], models_of(task.study.spec), task.study.place("analyses"))
        return ()

    def run(self, finished: "Finished") -> Outcome:
        lines: dict[str, Series] = {}
        for run, forecast in finished.forecasts:
            drawable = forecast.finite and "value" in forecast.outputs
            if run.arm.model.name == self.model and drawable and run.arm.protocol not in lines:
                # The whole of the first forecast, or else the one step of the first few.
                part = np.s_[:1] if len(forecast.leads) > 1 else np.s_[:_FORECASTS_DRAWN]
                at = (forecast.origins[part, None] + forecast.leads - 1).ravel()
                actual, value = (
                    x[part, :, 0].ravel() for x in (forecast.actual, forecast.predicted)
                )
                lines.setdefault("", _line(run.curve, "Actual", at, actual, kind="points"))
                lines[run.arm.protocol] = _line(run.curve, run.arm.protocol, at, value)
                label, timed = run.arm.model.label, run.curve.times is not None
        if not lines:
            return Outcome()
        arm = finished.arm
        title = f"{label} at the start of the test span of {arm.dataset}"
        panel = Panel(
            y_label=arm.settings.data.target[0], time_axis=timed, series=[*lines.values()]
        )
        return Outcome(figures=[finished.figure(self.model, title, panel, shows_data=True)])
