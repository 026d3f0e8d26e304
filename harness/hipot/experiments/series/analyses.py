"""What a series experiment can measure and draw besides its models' errors."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from hipot.experiments.guards import DATA, spread_marks
from hipot.experiments.models import Model, models_named, models_of
from hipot.experiments.registry import OneOrMore, Registry
from hipot.experiments.series.metrics import BAND_90, CurveForecast, relative_rmse
from hipot.experiments.series.pipeline import TRIAL_MODULE, EmdStep
from hipot.experiments.series.plan import PlannedFit, ProtocolSettings
from hipot.experiments.series.sources import Curve, SeriesDataset
from hipot.experiments.study import Analysis, Study
from hipot.records import ExperimentOutput, FigureData, Panel, Score, Series
from hipot.trials.trial import Trial, TrialRunner
from oilpaper.arrays import FloatArray, IntArray

_STRETCHES = 300
_FORECASTS_DRAWN = 72
_POINTS = 150


@dataclass(frozen=True)
class DatasetForecasts:
    """All that an experiment forecast of one data set, which is what its analyses read."""

    study: Study
    base_settings: ProtocolSettings
    """The experiment's settings, before any protocol replaces some."""
    protocol: str
    """The first protocol. It names the scores of the analyses."""
    settings: ProtocolSettings
    """Those of the first protocol."""
    data: SeriesDataset
    forecasts: Sequence[tuple[PlannedFit, CurveForecast]]

    @property
    def dataset(self) -> str:
        """The name of the data set that was forecast."""
        return self.data.source.name

    def figure(self, name: str, title: str, *panels: Panel, **options: bool) -> FigureData:
        """Make a figure of these panels, with an id and a kind of evidence from the data set."""
        id_, evidence = f"{name}-{self.dataset}", self.data.source.evidence
        return FigureData(id=id_, title=title, evidence=evidence, panels=[*panels], **options)


class SeriesAnalysis(Analysis):
    """An analysis of a series, or of its forecasts."""

    @property
    def subject(self) -> str | None:
        """The name under which its scores are filed as their `model`; None if it gives none."""
        return DATA

    def check(self, study: Study, settings: ProtocolSettings) -> None:
        """Refuse options that do not suit the experiment."""

    def run(self, forecast_data: DatasetForecasts, runner: TrialRunner) -> ExperimentOutput:
        """Analyse one data set and its forecasts, and return the resulting scores and figures."""
        raise NotImplementedError

    def planned_scores(self, dataset: str, protocol: str) -> list[Score]:
        """Return a score with no value for each of the analysis's metrics."""
        if self.subject is None:
            return []
        about = {"dataset": dataset, "protocol": protocol, "model": self.subject}
        return [
            Score(**about, metric=metric, value=None, trained=False, evidence="paper-data")
            for metric in self.metrics
        ]

    def scores(
        self, forecast_data: DatasetForecasts, values: Iterable[float], case: str | None = None
    ) -> list[Score]:
        """Return a score for each of the analysis's metrics, from their `values` in order."""
        about = {"evidence": forecast_data.data.source.evidence, "case": case}
        planned = self.planned_scores(forecast_data.dataset, forecast_data.protocol)
        return [
            score.model_copy(update={**about, "value": float(x) if np.isfinite(x) else None})
            for score, x in zip(planned, values, strict=True)
        ]


ANALYSES: Registry[type[SeriesAnalysis]] = Registry("analysis")


def _models_named(study: Study, *names: str) -> list[Model]:
    """Return the spec's models that an analysis names, or refuse a name that is unknown."""
    return models_named(names, models_of(study.spec), study.place("analyses"))


def _line(
    curve: Curve,
    label: str,
    at: IntArray,
    values: FloatArray,
    kind: Literal["line", "points"] = "line",
) -> Series:
    """Return a chart's line through the values at rows `at`, against time if the curve has it."""
    x = at.tolist() if curve.times is None else np.datetime_as_string(curve.times[at], "s").tolist()
    return Series(label=label, x=x, y=values.tolist(), kind=kind)


@ANALYSES.register("test-span")
class TestSpan(SeriesAnalysis):
    """Counts that decide whether a percentage error exists: `test_rows`, `test_zeros` and
    `test_negatives`, under the model name `data`.
    """

    metrics: ClassVar[Sequence[str]] = ("test_rows", "test_zeros", "test_negatives")

    def run(self, forecast_data: DatasetForecasts, runner: TrialRunner) -> ExperimentOutput:
        """Count the rows, zeros and negatives in the scored part of each curve's test span."""
        settings, scores = forecast_data.settings, []
        for curve in forecast_data.data.curves:
            _, start, stop = settings.split.spans(curve)
            rows = round(settings.metrics.last_share * (stop - start))
            actual = curve.values[stop - rows : stop, 0]
            counts = rows, np.sum(actual == 0), np.sum(actual < 0)
            scores += self.scores(forecast_data, map(float, counts), curve.name)
        return ExperimentOutput(scores=scores)


def _extremes(values: FloatArray) -> IntArray:
    """Return the rows of the lowest and highest value in each of 300 stretches, for drawing.

    Plain thinning would alias the fast modes.
    """
    width = -(-len(values) // _STRETCHES)
    stretches = np.pad(values, (0, -len(values) % width), mode="edge").reshape(-1, width)
    firsts = width * np.arange(len(stretches))
    return np.unique([firsts + stretches.argmin(axis=1), firsts + stretches.argmax(axis=1)])


@ANALYSES.register("modes")
class Modes(SeriesAnalysis):
    """How far a model's EMD of the whole series meets the conditions on its modes. It scores
    `imf_count`; `worst_count_gap`, between extrema and zero crossings; `worst_envelope_mean`, as a
    share of its mode's RMS; and `residue_extrema`, `residue_rise` and `residue_change`.
    """

    metrics: ClassVar[Sequence[str]] = (
        *("imf_count", "worst_count_gap", "worst_envelope_mean"),
        *("residue_extrema", "residue_rise", "residue_change"),
    )

    model: str | None
    """With null, nothing is measured."""

    @property
    def subject(self) -> str | None:
        """The model whose decomposition is measured, under whose name the scores are filed."""
        return self.model or None

    def _emd_step(self, study: Study, settings: ProtocolSettings) -> EmdStep:
        """Return the EMD step that prepares the model's series, or refuse a model with none."""
        model, *_ = _models_named(study, str(self.model))
        steps = [step for step in settings.steps_of(model, study.spec) if isinstance(step, EmdStep)]
        return steps[0] if steps else study.refuse(f'"{self.model}" has no EMD.', "analyses")

    def check(self, study: Study, settings: ProtocolSettings) -> None:
        """Refuse a model that does not exist or has no EMD step."""
        if self.model:
            self._emd_step(study, settings)

    def run(self, forecast_data: DatasetForecasts, runner: TrialRunner) -> ExperimentOutput:
        """Decompose the whole of the first curve, score how proper its modes are, and draw them."""
        if self.model is None:
            return ExperimentOutput()
        curve, label = forecast_data.data.curves[0], f"modes of {forecast_data.dataset}"
        engine, series = (
            self._emd_step(forecast_data.study, forecast_data.base_settings).engine,
            curve.values[:, 0],
        )
        trial = Trial(
            f"{TRIAL_MODULE}:decompose_whole", label, {"engine": engine}, {"series": series}
        )
        if (outputs := runner.run([trial])[0]) is None:
            return ExperimentOutput()
        scores = self.scores(forecast_data, outputs["measures"])
        modes = (f"IMF {number}" for number in range(1, len(outputs["components"])))
        rows = zip(["Series", *modes, "Residue"], [series, *outputs["components"]], strict=True)
        panels = [
            Panel(
                y_label=name,
                time_axis=curve.times is not None,
                series=[_line(curve, "", _extremes(values), values[_extremes(values)])],
            )
            for name, values in rows
        ]
        title = f"The modes of the whole of {forecast_data.dataset}"
        figure = forecast_data.figure("modes", title, *panels, stacked=True, shows_data=True)
        return ExperimentOutput(scores=scores, figures=[figure])


@ANALYSES.register("draw")
class DrawForecasts(SeriesAnalysis):
    """One model's first forecasts under each protocol, against the actual values."""

    model: str

    def check(self, study: Study, settings: ProtocolSettings) -> None:
        """Refuse the name of a model that does not exist."""
        _models_named(study, self.model)

    def run(self, forecast_data: DatasetForecasts, runner: TrialRunner) -> ExperimentOutput:
        """Draw the model's first forecasts of the test span under each protocol, with the truth."""
        lines: dict[str, Series] = {}
        for fit, forecast in forecast_data.forecasts:
            drawable = forecast.finite and "value" in forecast.outputs
            if fit.setup.model.name == self.model and drawable and fit.setup.protocol not in lines:
                # The whole of the first forecast, or else the one step of the first few.
                part = np.s_[:1] if len(forecast.leads) > 1 else np.s_[:_FORECASTS_DRAWN]
                at = (forecast.origins[part, None] + forecast.leads - 1).ravel()
                actual, value = (
                    x[part, :, 0].ravel() for x in (forecast.actual, forecast.predicted)
                )
                lines.setdefault("", _line(fit.curve, "Actual", at, actual, kind="points"))
                lines[fit.setup.protocol] = _line(fit.curve, fit.setup.protocol, at, value)
                label, timed = fit.setup.model.label, fit.curve.times is not None
        if not lines:
            return ExperimentOutput()
        title = f"{label} at the start of the test span of {forecast_data.dataset}"
        panel = Panel(
            y_label=forecast_data.settings.data.target[0], time_axis=timed, series=[*lines.values()]
        )
        return ExperimentOutput(
            figures=[forecast_data.figure(self.model, title, panel, shows_data=True)]
        )


def _forecasts_to_draw(forecast_data: DatasetForecasts) -> list[tuple[PlannedFit, CurveForecast]]:
    """Return the forecasts of the first protocol and seed, at the last lookback and horizon."""
    asked = forecast_data.settings.forecast
    lookback, horizon = asked.lookback[-1], asked.horizon[-1]
    return [
        (fit, forecast)
        for fit, forecast in forecast_data.forecasts
        if (fit.setup.protocol, fit.setup.horizon) == (forecast_data.protocol, horizon)
        and fit.setup.lookback in (lookback, None)
        and not fit.repeat
        and forecast.finite
        and "value" in forecast.outputs
    ]


def _with_figure(
    forecast_data: DatasetForecasts, name: str, title: str, panel: Panel, **options: bool
) -> ExperimentOutput:
    """Return an output with one figure of this panel, or with none if the panel is empty.

    The title gains the lookback that is shown.
    """
    title += f", at a lookback of {forecast_data.settings.forecast.lookback[-1]}"
    return ExperimentOutput(
        figures=[forecast_data.figure(name, title, panel, **options)] if panel.series else []
    )


@ANALYSES.register("skill")
class Skill(SeriesAnalysis):
    """Each model's error on each curve, against doing nothing."""

    def run(self, forecast_data: DatasetForecasts, runner: TrialRunner) -> ExperimentOutput:
        """Draw each fitted model's RMSE on each curve, over that of holding the last reading."""
        ratios: dict[str, list[float]] = defaultdict(list)
        for fit, forecast in _forecasts_to_draw(forecast_data):
            if fit.setup.trained and (ratio := relative_rmse(forecast)):
                ratios[fit.setup.model.label].append(ratio)
        models = sorted(ratios, key=lambda label: float(np.median(ratios[label])))
        marks = spread_marks({label: ratios[label] for label in models}, "One curve")
        marks.append(Series(label="Holding the last reading", x=models, y=[1] * len(models)))
        y_label = "RMSE over that of holding the last reading"
        panel = Panel(y_label=y_label, log_y=True, series=marks if models else [])
        return _with_figure(
            forecast_data, "skill", "Which forecasts beat holding the last reading", panel
        )


@ANALYSES.register("typical")
class Typical(SeriesAnalysis):
    """Forecasts of the curve on which the first of these models has its median error."""

    models: OneOrMore[str]
    x_label: str = ""
    y_label: str = ""
    times: float = 1
    """Turns the values into the unit of `y_label`."""

    def check(self, study: Study, settings: ProtocolSettings) -> None:
        """Refuse the name of any model that does not exist."""
        _models_named(study, *self.models)

    def run(self, forecast_data: DatasetForecasts, runner: TrialRunner) -> ExperimentOutput:
        """Draw the models' forecasts of the curve on which the first has its median error."""
        shown = [
            pair
            for pair in _forecasts_to_draw(forecast_data)
            if pair[0].setup.model.name in self.models
        ]
        of_first_model = [pair for pair in shown if pair[0].setup.model.name == self.models[0]]
        if not of_first_model:
            return ExperimentOutput()
        of_first_model.sort(key=lambda pair: relative_rmse(pair[1]) or 0)
        median_fit, forecast = of_first_model[len(of_first_model) // 2]
        curve, label = median_fit.curve, median_fit.setup.model.label
        first = float(curve.extras.get("first_second", 0))
        ahead = forecast.origins[0] + forecast.leads - 1
        rows = np.linspace(max(0, 2 * ahead[0] - ahead[-1]), ahead[-1], _POINTS).astype(int)

        def mark(label: str, at: IntArray, *values: Iterable[float], **kind: str) -> Series:
            """Return a line at the rows `at`, or a band if given two edges, in the axis's unit."""
            scaled = ([self.times * value for value in edge] for edge in values)
            heights = dict(zip(("y", "y_high"), scaled, strict=False))
            return Series.model_validate(
                {"label": label, "x": (first + at).tolist(), **heights, **kind}
            )

        marks = [mark("Readings", rows, curve.values[rows, 0], kind="points")]
        for fit, rival in (pair for pair in shown if pair[0].curve is curve):
            marks.append(mark(fit.setup.model.label, ahead, rival.predicted[0, :, 0]))
        if "spread" in forecast.outputs:
            mean, spread = (forecast.outputs[name][0, :, 0] for name in ("mean", "spread"))
            band = mean - BAND_90 * spread, mean + BAND_90 * spread
            marks.append(mark(f"{label}, 90% band of dropout", ahead, *band, kind="band"))
        panel = Panel(x_label=self.x_label, y_label=self.y_label, series=marks)
        title = f"The curve on which {label} has its median error"
        return _with_figure(forecast_data, "typical", title, panel, shows_data=curve.truth is None)


@ANALYSES.register("learning")
class Learning(SeriesAnalysis):
    """The validation loss of each network on the first curve."""

    def run(self, forecast_data: DatasetForecasts, runner: TrialRunner) -> ExperimentOutput:
        """Draw each network's lowest validation loss so far by epoch, on the first curve."""
        lines = []
        for fit, forecast in _forecasts_to_draw(forecast_data):
            losses = forecast.facts.get("validation_loss", ())
            if fit.curve is forecast_data.data.curves[0] and len(losses):
                best, epochs = np.fmin.accumulate(losses), range(1, len(losses) + 1)
                lines.append(Series(label=fit.setup.model.label, x=[*epochs], y=best.tolist()))
        y_label = "Lowest validation loss so far"
        panel = Panel(x_label="Epoch", y_label=y_label, log_y=True, series=lines)
        return _with_figure(
            forecast_data, "learning", "How soon the networks settle on the first curve", panel
        )
