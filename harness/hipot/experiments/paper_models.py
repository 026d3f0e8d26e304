"""A paper's models, to be trained on an engineer's own data.

This is the only way in for `hipot forecast`, `hipot pdc` and `hipot life`. They name a built-in
spec, and anything that they change they say in that spec's own settings (`docs/experiments.md`).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import JsonValue

from hipot.errors import InputError, RunError
from hipot.experiments.estimators import ModelFamily
from hipot.experiments.models import models_of
from hipot.experiments.series.fitting import FittedPipeline
from hipot.experiments.series.pipeline import ForecastRequest, Pipeline, outputs_of_request
from hipot.experiments.series.plan import pipeline_of
from hipot.experiments.series.task import SeriesSettings
from hipot.experiments.study import Study
from hipot.spec.loader import load_spec
from hipot.trials.runner import open_runner
from oilpaper.arrays import FloatArray


def paper_estimator(spec_id: str, model: str) -> ModelFamily:
    """Return one of a spec's models as an estimator with the paper's parameters."""
    (family,) = models_of(load_spec(spec_id))[model].families
    return family


@dataclass(frozen=True)
class PaperForecaster:
    """A paper's model of one series. It learns one step, and is fed its own forecasts."""

    name: str
    _candidates: Sequence[Pipeline]
    """One for each point of the model's grid. Their `train_stop` is set when they are trained."""

    @property
    def lookback(self) -> int:
        """The rows in each window."""
        return self._candidates[0].lookback

    @property
    def history(self) -> int:
        """The rows that the first window needs, which are more if it is decomposed."""
        return self._candidates[0].history

    @property
    def skipped_share(self) -> float:
        """The share at the start of a series that is not trained on."""
        return self._candidates[0].windows.skip

    def _trained_on(self, rows: int) -> list[Pipeline]:
        """Return the candidate pipelines, each set to train on the first so many rows."""
        return [pipeline.model_copy(update={"train_stop": rows}) for pipeline in self._candidates]

    def backtest(self, series: FloatArray, training_rows: int, steps: int) -> FloatArray:
        """Train on the first rows, and forecast from there and from each later row to the end.

        The result is [origins, steps], and is cached.
        """
        pipeline, *others = self._trained_on(training_rows)
        if others:
            raise InputError(f"{self.name} is chosen from a grid, which a backtest cannot do.")
        request = ForecastRequest(
            origins=(training_rows, len(series) + 1, 1), leads=(1, steps + 1, 1)
        )
        trial = pipeline.trial([request], {"values": series[:, None]}, self.name)
        with open_runner() as runner:
            (outputs,) = runner.run([trial])
        if outputs is None:
            raise RunError(f"{self.name} failed: {runner.failures[0].cause}")
        return outputs_of_request(outputs, 0)["value"][..., 0]

    def extrapolate(
        self, series: FloatArray, steps: int, dropout_passes: int
    ) -> tuple[FloatArray, FloatArray]:
        """Train on the whole series, and return the next steps with their deviation under dropout.

        The point of the model's grid that validates best is used.
        """
        best = min(
            (
                FittedPipeline(pipeline, series[:, None])
                for pipeline in self._trained_on(len(series))
            ),
            key=lambda learner: np.nan_to_num(learner.facts["validation_error"], nan=np.inf),
        )
        request = ForecastRequest(origins=(0, 0, 1), leads=(1, steps + 1, 1), passes=dropout_passes)
        outputs = best.forecast(request, np.array([len(series)]))
        return outputs["value"].ravel(), outputs.get("spread", np.zeros(steps)).ravel()


def paper_forecasters(
    spec_id: str, experiment: str, protocol: str, replaced: Mapping[str, JsonValue]
) -> dict[str, PaperForecaster]:
    """Return a spec's models by name, as this protocol trains them at its first lookback.

    `replaced` takes the place of some of the spec's settings, as in `{"training": {"epochs": 5}}`.
    """
    spec = load_spec(spec_id)
    study = Study(spec, experiment, replaced=replaced)
    settings = study.parse(SeriesSettings).under(protocol, study)
    forecasters = {}
    for name, model in models_of(spec, settings.training.model_dump()).items():
        pipelines = [
            pipeline_of(
                settings,
                candidate,
                settings.steps_of(candidate, spec),
                validates=bool(model.candidates),
                train_stop=0,
                lookback=settings.forecast.lookback[0],
            )
            for candidate in model.tried
        ]
        forecasters[name] = PaperForecaster(name, pipelines)
    return forecasters
