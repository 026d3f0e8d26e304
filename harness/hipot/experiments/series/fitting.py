"""What a worker does for a series: it trains a `Pipeline`, and forecasts with it.

`FittedPipeline` cuts the series into windows, scales them, fits the estimator, and turns its
predictions back into the series' units. `forecast`, `probe` and `decompose_whole` are the functions
that trials call.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hipot.experiments.estimators import (
    Array,
    FittedModel,
    RawSeries,
    RawSeriesFamily,
    TrainingExamples,
)
from hipot.experiments.series.pipeline import ForecastRequest, Pipeline, Scale, Scaler
from hipot.trials.trial import Arrays, derive_seed
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.forecast.decomposed import Components
from oilpaper.lookahead import look_ahead
from oilpaper.windows import after, before, recursive_forecast

_DOUBLE_PRECISION_UP_TO = 20_000_000
_MOST_LEVELS = 2000


@dataclass(frozen=True)
class _Columns:
    """Cuts windows from plain columns, as `Components` does from a decomposition's components.

    `values` is [columns, rows].
    """

    values: Array
    lookback: int

    def examples(self, ends: IntArray, leads: IntArray) -> tuple[Array, Array]:
        """Return each column's windows before the rows `ends`, and its values at `leads`."""
        return self.windows(ends), after(self.values, ends, leads, axis=1)

    def windows(self, ends: IntArray, *, past_only: bool = False) -> Array:
        """Return each column's `lookback` rows before each of `ends`, as [columns, ends, steps]."""
        return before(self.values, ends, self.lookback, axis=1)


class FittedPipeline:
    """A pipeline that has been trained on a series, and can forecast it.

    A *channel* is a column, or a component of the decomposed series. Channels that one model reads
    together form one *part*, and otherwise each is a part. Arrays are [parts, rows, steps,
    columns].
    """

    def __init__(self, pipeline: Pipeline, values: FloatArray) -> None:
        """Train the pipeline on `values`, rows by columns, and measure its validation error."""
        self.pipeline, step = pipeline, pipeline.decompose
        ends, held_out = pipeline.ends()
        self.leads = np.arange(*pipeline.leads)
        used = sorted({*range(pipeline.targets), *pipeline.inputs})
        self.values, self.joint = values[:, used], step.joint if step else not pipeline.independent
        self.targets = pipeline.targets if self.joint and not step else None
        hides_a_target = len(used) > len(pipeline.inputs)
        self.inputs = np.searchsorted(used, pipeline.inputs) if hides_a_target else slice(None)
        self.channels = self._channels(len(ends))
        self.scalers = [step for step in pipeline.steps if isinstance(step, Scaler)]
        self.levels = {step.fit_on: self._levels(step.fit_on) for step in self.scalers}

        X, y, _ = self._examples(ends)
        validation = self._examples(held_out) if len(held_out) else None
        if pipeline.independent:
            self.models = [self._fit(slice(None), X, y, validation)] * len(X)
        else:
            self.models = [self._fit(slice(n, n + 1), X, y, validation) for n in range(len(X))]
        self.facts: dict[str, Any] = dict(self.models[0].facts)
        if "settled" in self.facts:
            self.facts["settled"] = np.mean([model.facts["settled"] for model in self.models])
        if validation:
            forecasts = self._combined(
                self._predict_scaled(validation[0], self.leads), validation[2]
            )
            errors = forecasts - after(values[:, : pipeline.targets], held_out, self.leads)
            self.facts["validation_error"] = np.mean(errors**2)

    def _channels(self, rows: int) -> Components | _Columns:
        """Return what cuts the series into windows: by component if decomposed, else by column.

        `rows` is the number of training windows. Very many are kept in single precision.
        """
        pipeline, step = self.pipeline, self.pipeline.decompose
        if step:
            known = pipeline.validation_stop or pipeline.train_stop
            series = self.values[:, 0]
            return Components(series, step.method(), step.fit_on, known, pipeline.lookback)
        size = rows * (pipeline.lookback + len(self.leads)) * self.values.shape[1]
        dtype = np.float64 if size <= _DOUBLE_PRECISION_UP_TO else np.float32
        return _Columns(self.values.T.astype(dtype, order="C"), pipeline.lookback)

    def _parts(self, by_channel: Array) -> Array:
        """Rearrange [channels, rows, steps] as [parts, rows, steps, columns], a part to a model."""
        return np.moveaxis(by_channel, 0, -1)[None] if self.joint else by_channel[..., None]

    def _levels(self, fit_on: str) -> Array | None:
        """Return the values that a scaler is fitted on, as one long window.

        They are from the `train` span or from `all` the series. For `past` the result is None,
        since each window is then scaled by its own values.
        """
        pipeline, known = self.pipeline, self.pipeline.train_stop
        if fit_on == "past":
            return None
        start, stop = pipeline.train_start, len(self.values) if fit_on == "all" else known
        if (step := pipeline.decompose) is None:
            return self._parts(self.values.T[:, None, start:stop])
        # A component is known by the ends of windows, and an even spread of them will do.
        first = max(start, pipeline.lookback if step.fit_on == "all" else step.window)
        every = -((first - stop) // _MOST_LEVELS)
        if stop > known:
            windows = self.channels.windows(np.arange(first, stop, every))
        else:
            ends = np.arange(max(start, pipeline.history), stop, every)
            windows, _ = self.channels.examples(ends, np.array([1]))
        return self._parts(windows[:, None, :, -1])

    def _scaled(self, windows: Array) -> tuple[Array, Scale]:
        """Apply the scaling steps to windows, and return the inputs with the targets' scale.

        The windows are scaled in place, since they may be large.
        """
        X, scale = self._parts(windows), Scale()
        for step in self.scalers:
            levels = self.levels[step.fit_on]
            scale = step.measure(X if levels is None else levels, scale)
        X -= scale.centre
        X /= scale.spread
        return X[..., self.inputs], scale.of_first(self.targets or X.shape[-1])

    def _examples(self, ends: IntArray) -> tuple[Array, Array, Scale]:
        """Return the scaled inputs and targets of the windows that end at these rows, and the
        scale.
        """
        windows, following = self.channels.examples(ends, self.leads)
        (X, scale), y = self._scaled(windows), self._parts(following)[..., : self.targets]
        y -= scale.centre
        y /= scale.spread
        return X, y, scale

    def _fit(
        self, parts: slice, X: Array, y: Array, validation: tuple[Array, Array, Scale] | None
    ) -> FittedModel:
        """Train one estimator on the examples of these parts, pooled."""

        def stacked(X: Array, y: Array) -> tuple[Array, Array]:
            """Return the parts' inputs and targets, with their rows one after another."""
            return X[parts].reshape(-1, *X.shape[2:]), y[parts].reshape(-1, y[0, 0].size)

        examples = TrainingExamples(
            *stacked(X, y), stacked(*validation[:2]) if validation else None
        )
        return self.pipeline.family.fit(examples, derive_seed(self.pipeline.seed, parts.start))

    def _predict_scaled(self, X: Array, leads: IntArray, passes: int = 0) -> Array:
        """Return each part's forecasts at these leads, still scaled.

        Leads that the models did not learn are reached by feeding forecasts back in. With
        `passes` of dropout, the result has a first axis for them.
        """
        steps = None if np.array_equal(leads, self.leads) else int(leads[-1])
        passes_axis = (passes,) if passes else ()

        def predict_part(model: FittedModel, windows: Array) -> Array:
            """Return one model's forecasts from its windows, as [rows, leads, columns]."""
            if passes and model.sample:
                values = model.sample(windows, passes=passes, seed=self.pipeline.seed, steps=steps)
            elif steps is None:
                values = model.predict(windows)
            elif model.rollout:
                values = model.rollout(windows, steps)
            else:
                values = recursive_forecast(model.predict, windows, steps)
            values = values.reshape(*passes_axis, len(windows), steps or len(leads), -1)
            return values[..., leads - 1, :] if steps else values

        return np.stack(list(map(predict_part, self.models, X)), axis=-4, dtype=np.float64)

    def _combined(self, scaled: Array, scale: Scale) -> Array:
        """Undo the scaling of the parts' forecasts, and join them as [rows, leads, targets].

        The components of a decomposition are added up.
        """
        parts = scale.centre + scale.spread * scaled
        columns = np.concatenate(np.moveaxis(parts, -4, 0), axis=-1)
        return columns.sum(axis=-1, keepdims=True) if self.pipeline.decompose else columns

    def forecast(self, request: ForecastRequest, origins: IntArray) -> Arrays:
        """Forecast from these origins at the requested leads, in the series' units.

        `value` is [origins, leads, targets]. Passes of dropout add their `mean` and `spread`.
        """
        X, scale = self._scaled(self.channels.windows(origins, past_only=request.past_only))
        leads = np.arange(*request.leads)
        outputs = {"value": self._combined(self._predict_scaled(X, leads), scale)}
        if request.passes and self.models[0].sample:
            drawn = self._combined(self._predict_scaled(X, leads, request.passes), scale)
            # Taken about one pass, so that equal passes give exactly zero.
            outputs |= {
                "mean": drawn.mean(axis=0),
                "spread": (drawn - drawn[0]).std(axis=0, ddof=1),
            }
        return outputs


ForecastFunction = Callable[[ForecastRequest, IntArray], Arrays]
_VALUES_AT_ONCE = 2_000_000


def _fit_pipeline(pipeline: Pipeline, arrays: Arrays) -> tuple[ForecastFunction, Arrays]:
    """Train a pipeline on `arrays["values"]`, and return its forecast function and facts.

    A method that reads the raw series needs no training here, and has no facts.
    """
    family, extras = pipeline.family, dict(arrays)
    values = extras.pop("values")
    if not isinstance(family, RawSeriesFamily):
        fitted = FittedPipeline(pipeline, values)
        return fitted.forecast, fitted.facts
    readings = RawSeries(
        values, pipeline.targets, pipeline.train_stop, pipeline.steps_per_day, extras
    )
    return lambda request, origins: family.forecast(
        readings, origins, np.arange(*request.leads)
    ), {}


def summarised(parts: Iterable[FloatArray]) -> Arrays:
    """Return each origin's mean `squared` and `absolute` error, as [origins, targets].

    The errors come in consecutive parts, each of [origins, leads, targets].
    """
    squared, absolute = [], []
    for errors in parts:
        squared.append(np.einsum("olt,olt->ot", errors, errors) / errors.shape[1])
        absolute.append(np.einsum("olt->ot", np.abs(errors)) / errors.shape[1])
    return {"squared": np.concatenate(squared), "absolute": np.concatenate(absolute)}


def _summary(
    forecast_from: ForecastFunction, request: ForecastRequest, targets: FloatArray
) -> Arrays:
    """Return each requested origin's mean errors, forecasting a few at a time to save memory."""
    origins, leads = np.arange(*request.origins), np.arange(*request.leads)
    size = len(origins) * len(leads) * targets.shape[1]
    parts = np.array_split(origins, min(len(origins), -(-size // _VALUES_AT_ONCE)))
    return summarised(
        forecast_from(request, part)["value"] - after(targets, part, leads) for part in parts
    )


def forecast(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """Train a pipeline and answer its forecast requests. This is the trial of a series' fit.

    The result has the facts of the fit under their own names, and the outputs of request `n`
    under names such as `n.value`.
    """
    pipeline = Pipeline.model_validate(settings["pipeline"])
    forecast_from, facts = _fit_pipeline(pipeline, arrays)
    outputs = dict(facts)
    for number, request in enumerate(map(ForecastRequest.model_validate, settings["requests"])):
        if request.summarised:
            answer = _summary(forecast_from, request, arrays["values"][:, : pipeline.targets])
        else:
            answer = forecast_from(request, np.arange(*request.origins))
        for name, array in answer.items():
            is_by_origin = np.ndim(array) > 1
            outputs[f"{number}.{name}" if is_by_origin else name] = array
    return outputs


def probe(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """Test whether changing a series' future moves a pipeline's earlier forecasts, as a trial.

    The test covers all from the raw series through training. `looks_ahead` is 1, 0, or NaN if it
    cannot tell, and `look_ahead_shift` is the most that a forecast moved.
    """
    pipeline, values = Pipeline.model_validate(settings["pipeline"]), arrays["values"]
    request = ForecastRequest.model_validate(settings["requests"][0])
    sizes = values.std(axis=0) / (values[:, 0].std() or 1)

    def one_step(series: FloatArray, start: int) -> FloatArray:
        """Train afresh on an altered series, and forecast once from each row from `start` on."""
        # Every column changes where the first does, so that a leak through any of them shows.
        changed = values + np.outer(series - values[:, 0], [1, *sizes[1:]])
        forecast_from, _ = _fit_pipeline(pipeline, {**arrays, "values": changed})
        return forecast_from(request, np.arange(start, len(series)))["value"][:, 0, 0]

    # The series of a re-run have no gaps.
    result = look_ahead(one_step, values[:, 0], pipeline.train_stop, plant_gap=False)
    leaks = float(result.leaks) if result.leaks or result.conclusive else np.nan
    return {"looks_ahead": np.array(leaks), "look_ahead_shift": np.array(result.shift)}


def decompose_whole(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """Decompose a whole series by EMD, as a trial, and measure how proper its modes are.

    `components` has the residue last, and `measures` follows the metrics of the analysis `modes`.
    """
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
