"""The trials of the series task."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from hipot.experiments.series.baselines import Forecaster, Readings
from hipot.experiments.series.learning import Learner
from hipot.experiments.series.pipeline import Pipeline, Query
from hipot.trials.trial import Arrays
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.lookahead import look_ahead
from oilpaper.windows import after

Answer = Callable[[Query, IntArray], Arrays]
_VALUES_AT_ONCE = 2_000_000


def _fitted(pipeline: Pipeline, arrays: Arrays) -> tuple[Answer, Arrays]:
    family, extras = pipeline.family, dict(arrays)
    values = extras.pop("values")
    if not isinstance(family, Forecaster):
        learner = Learner(pipeline, values)
        return learner.forecast, learner.facts
    readings = Readings(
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
