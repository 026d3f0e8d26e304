"""A model that learns from windows: cuts them, scales them, fits, and undoes all that.

The trials of the series task.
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
from hipot.experiments.series.pipeline import Pipeline, Query, Scale, Scaler
from hipot.trials.trial import Arrays, derive_seed
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.forecast.decomposed import Components
from oilpaper.lookahead import look_ahead
from oilpaper.windows import after, before, recursive_forecast

_DOUBLE_PRECISION_UP_TO = 20_000_000
_MOST_LEVELS = 2000


@dataclass(frozen=True)
class _Columns:
    """Columns, cut as `Components` cuts the components of one."""

    values: Array
    lookback: int

    def examples(self, ends: IntArray, leads: IntArray) -> tuple[Array, Array]:
        return self.windows(ends), after(self.values, ends, leads, axis=1)

    def windows(self, ends: IntArray, *, past_only: bool = False) -> Array:
        return before(self.values, ends, self.lookback, axis=1)


class FittedPipeline:
    """A fitted pipeline. Its arrays are [parts, rows, steps, columns].

    Columns or components that one model reads together form one part. Otherwise each is a part.
    """

    def __init__(self, pipeline: Pipeline, values: FloatArray) -> None:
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
            forecasts = self._combined(self._ask(validation[0], self.leads), validation[2])
            errors = forecasts - after(values[:, : pipeline.targets], held_out, self.leads)
            self.facts["validation_error"] = np.mean(errors**2)

    def _channels(self, rows: int) -> Components | _Columns:
        pipeline, step = self.pipeline, self.pipeline.decompose
        if step:
            known = pipeline.validation_stop or pipeline.train_stop
            series = self.values[:, 0]
            return Components(series, step.method(), step.fit_on, known, pipeline.lookback)
        size = rows * (pipeline.lookback + len(self.leads)) * self.values.shape[1]
        dtype = np.float64 if size <= _DOUBLE_PRECISION_UP_TO else np.float32
        return _Columns(self.values.T.astype(dtype, order="C"), pipeline.lookback)

    def _parts(self, by_channel: Array) -> Array:
        return np.moveaxis(by_channel, 0, -1)[None] if self.joint else by_channel[..., None]

    def _levels(self, fit_on: str) -> Array | None:
        """What a scaler measures, as one long window."""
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
        """The inputs, scaled in place since they may be large, and the scale of the targets."""
        X, scale = self._parts(windows), Scale()
        for step in self.scalers:
            levels = self.levels[step.fit_on]
            scale = step.measure(X if levels is None else levels, scale)
        X -= scale.centre
        X /= scale.spread
        return X[..., self.inputs], scale.of_first(self.targets or X.shape[-1])

    def _examples(self, ends: IntArray) -> tuple[Array, Array, Scale]:
        windows, following = self.channels.examples(ends, self.leads)
        (X, scale), y = self._scaled(windows), self._parts(following)[..., : self.targets]
        y -= scale.centre
        y /= scale.spread
        return X, y, scale

    def _fit(
        self, parts: slice, X: Array, y: Array, validation: tuple[Array, Array, Scale] | None
    ) -> FittedModel:
        def stacked(X: Array, y: Array) -> tuple[Array, Array]:
            return X[parts].reshape(-1, *X.shape[2:]), y[parts].reshape(-1, y[0, 0].size)

        examples = TrainingExamples(
            *stacked(X, y), stacked(*validation[:2]) if validation else None
        )
        return self.pipeline.family.fit(examples, derive_seed(self.pipeline.seed, parts.start))

    def _ask(self, X: Array, leads: IntArray, passes: int = 0) -> Array:
        """Scaled forecasts at these leads; with `passes`, along a first axis of random draws."""
        steps = None if np.array_equal(leads, self.leads) else int(leads[-1])

        def one(model: FittedModel, windows: Array) -> Array:
            if passes and model.sample:
                found = model.sample(windows, passes=passes, seed=self.pipeline.seed, steps=steps)
            elif steps is None:
                found = model.predict(windows)
            elif model.rollout:
                found = model.rollout(windows, steps)
            else:
                found = recursive_forecast(model.predict, windows, steps)
            found = found.reshape(*[passes] * bool(passes), len(windows), steps or len(leads), -1)
            return found[..., leads - 1, :] if steps else found

        return np.stack(list(map(one, self.models, X)), axis=-4, dtype=np.float64)

    def _combined(self, scaled: Array, scale: Scale) -> Array:
        """[rows, leads, targets] in the series' units, from the parts' forecasts."""
        parts = scale.centre + scale.spread * scaled
        columns = np.concatenate(np.moveaxis(parts, -4, 0), axis=-1)
        return columns.sum(axis=-1, keepdims=True) if self.pipeline.decompose else columns

    def forecast(self, query: Query, origins: IntArray) -> Arrays:
        X, scale = self._scaled(self.channels.windows(origins, past_only=query.past_only))
        leads = np.arange(*query.leads)
        found = {"value": self._combined(self._ask(X, leads), scale)}
        if query.passes and self.models[0].sample:
            drawn = self._combined(self._ask(X, leads, query.passes), scale)
            # Taken about one pass, so that equal passes give exactly zero.
            found |= {"mean": drawn.mean(axis=0), "spread": (drawn - drawn[0]).std(axis=0, ddof=1)}
        return found


Answer = Callable[[Query, IntArray], Arrays]
_VALUES_AT_ONCE = 2_000_000


def _fitted(pipeline: Pipeline, arrays: Arrays) -> tuple[Answer, Arrays]:
    family, extras = pipeline.family, dict(arrays)
    values = extras.pop("values")
    if not isinstance(family, RawSeriesFamily):
        learner = FittedPipeline(pipeline, values)
        return learner.forecast, learner.facts
    readings = RawSeries(
        values, pipeline.targets, pipeline.train_stop, pipeline.steps_per_day, extras
    )
    return lambda query, origins: family.forecast(readings, origins, np.arange(*query.leads)), {}


def summarised(parts: Iterable[FloatArray]) -> Arrays:
    """Each origin's mean errors by target, from parts of [origins, leads, targets]."""
    squared, absolute = [], []
    for errors in parts:
        squared.append(np.einsum("olt,olt->ot", errors, errors) / errors.shape[1])
        absolute.append(np.einsum("olt->ot", np.abs(errors)) / errors.shape[1])
    return {"squared": np.concatenate(squared), "absolute": np.concatenate(absolute)}


def _summary(answer: Answer, query: Query, targets: FloatArray) -> Arrays:
    origins, leads = np.arange(*query.origins), np.arange(*query.leads)
    size = len(origins) * len(leads) * targets.shape[1]
    parts = np.array_split(origins, min(len(origins), -(-size // _VALUES_AT_ONCE)))
    return summarised(answer(query, some)["value"] - after(targets, some, leads) for some in parts)


def forecast(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """The facts of the fit, and the outputs of query `n` under names that start with `n.`."""
    pipeline = Pipeline.model_validate(settings["pipeline"])
    answer, facts = _fitted(pipeline, arrays)
    outputs = dict(facts)
    for number, query in enumerate(map(Query.model_validate, settings["queries"])):
        if query.summarised:
            found = _summary(answer, query, arrays["values"][:, : pipeline.targets])
        else:
            found = answer(query, np.arange(*query.origins))
        outputs |= {f"{number}.{k}" if np.ndim(x) > 1 else k: x for k, x in found.items()}
    return outputs


def probe(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """The look-ahead test of a pipeline, from the raw series through training."""
    pipeline, values = Pipeline.model_validate(settings["pipeline"]), arrays["values"]
    query = Query.model_validate(settings["queries"][0])
    sizes = values.std(axis=0) / (values[:, 0].std() or 1)

    def one_step(series: FloatArray, start: int) -> FloatArray:
        # Every column changes where the first does, so that a leak through any of them shows.
        changed = values + np.outer(series - values[:, 0], [1, *sizes[1:]])
        answer, _ = _fitted(pipeline, {**arrays, "values": changed})
        return answer(query, np.arange(start, len(series)))["value"][:, 0, 0]

    # The series of a re-run have no gaps.
    result = look_ahead(one_step, values[:, 0], pipeline.train_stop, plant_gap=False)
    leaks = float(result.leaks) if result.leaks or result.conclusive else np.nan
    return {"looks_ahead": np.array(leaks), "look_ahead_shift": np.array(result.shift)}


def decompose_whole(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """Return the `components` of a series' EMD, residue last, and the `measures` of `modes`."""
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
