"""Scores saved arrays of forecasts on a spec's split, beside baselines on the same windows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hipot.errors import InputError
from hipot.experiments.models import built_in
from hipot.experiments.series.fitting import summarised
from hipot.experiments.series.guards import BASELINES
from hipot.experiments.series.metrics import Forecast
from hipot.experiments.series.pipeline import Query
from hipot.experiments.series.plan import Run
from hipot.grading.comparison import compare
from hipot.predictions.alignment import steps
from hipot.predictions.array_file import ArrayFile, read_arrays
from hipot.predictions.array_span import (
    channel_notes,
    dropping,
    in_its_units,
    place,
    unmatched_channels,
)
from hipot.predictions.locating import Placing
from hipot.predictions.scalings import scaling_of, usual_scales
from hipot.predictions.scorecard import OWN, Scorecard, printed_rows, too_good
from hipot.predictions.splits import Inline, Series, check_horizon, narrowed, series_tasks
from hipot.records import Score
from hipot.spec.schema import Spec
from hipot.tables import ReadOptions

_EXACT = 2e-3
"""Of the RMSE of the last value. Below it, forecasts are the true values but for rounding."""


@dataclass(frozen=True)
class Span:
    """The windows that are scored, by the row at which each starts."""

    starts: range
    declared: bool
    """They are the spec's own, but perhaps for a last batch."""
    remark: str = ""


def _span(file: ArrayFile, series: Series, placing: Placing) -> Span:
    layout, held, scoring = placing.layout, placing.starts, series.task.settings.metrics
    test = series.test_windows(layout.steps)
    wanted = scoring.scored(test)
    if wanted and held.step == 1 and wanted[0] in held and wanted[-1] in held:
        others = len(held) - len(wanted)
        remark = f"{others:,} of its windows lie outside those that the spec scores."
        return Span(wanted, True, remark * bool(others))
    if held == test[: len(held)] and (sizes := dropping(len(test), len(held), layout)):
        remark = (
            f"It lacks the last {len(test) - len(held):,} of the {len(test):,} test windows, as "
            f"when a last batch is dropped, at a batch size of {' or '.join(map(str, sizes))}."
        )
        return Span(held, True, remark)
    first, last = series.time(held[0]), series.time(held[-1] + layout.steps - 1)
    every = f", one every {steps(held.step)}," * (held.step > 1)
    spans = series.spans
    sentence = (
        f"{len(held):,} windows{every} run from {first} to {last}, but the spec tests on "
        f"{len(test):,} from {series.time(spans.validation)} to {series.time(spans.test - 1)}."
    )
    if held[0] < spans.train:
        raise InputError(f"{file.source} begins in the training span. Its {sentence}")
    return Span(held, False, f"The file's {sentence} No printed row is comparable.")


def _baselines(series: Series, placing: Placing, horizon: int) -> list[Run]:
    """The guards of any experiment, on the columns that the file has."""
    targets = [series.targets[column] for column in placing.columns]
    forecast = {"horizon": horizon, "way": "direct", "channels": "independent", "stride": 1}
    replaced = {
        "data": {"target": targets, "inputs": []},
        "prepare": ["standardise"],
        "forecast": forecast | {"lookback": series.task.settings.forecast.lookback[0]},
        "metrics": {
            "names": ["mse", "rmse", "mae"],
            "steps": "all" if placing.layout.steps > 1 else "last",
        },
    }
    task = narrowed(series.task, replaced, [built_in(name) for name in BASELINES])
    arms = {arm.model.name: arm for arm in reversed(task.arms)}
    curves = task.data[series.name].curves
    return [task.runs(arms[name], arms[name].model, curves, 1)[0] for name in BASELINES]


def _scores(series: Series, placing: Placing, starts: range, runs: Sequence[Run]) -> list[Score]:
    """Of the file, and then of the baselines."""
    first = runs[0]
    leads = np.arange(first.arm.horizon - placing.layout.steps, first.arm.horizon) + 1
    origins = (starts.start + 1 - int(leads[0]), starts.stop + 1 - int(leads[0]), starts.step)
    query = Query(origins=origins, leads=(int(leads[0]), int(leads[-1]) + 1, 1), summarised=True)
    answers = Inline().run([run.pipeline.trial([query], run.arrays, "") for run in runs])
    layout, skipped = placing.layout, placing.starts.index(starts[0])
    parts = layout.parts(skipped, skipped + len(starts))
    errors = [summarised(placing.errors(layout.forecasts, series.values, part) for part in parts)]
    errors += [{name: found[f"0.{name}"] for name in errors[0]} for found in answers if found]
    training = series.values[: series.spans.train, placing.columns]
    unit = usual_scales(training)[series.task.settings.metrics.scale].spread
    scaled = ({"squared": x["squared"] / unit**2, "absolute": x["absolute"] / unit} for x in errors)
    found = [Forecast(first.curve, np.arange(*origins), leads, each, {}) for each in scaled]
    return series.scores(runs, found)


def _doubts(file: ArrayFile, series: Series, scores: Sequence[Score], told: bool) -> Iterator[str]:
    """`told` is whether the user named both the data set and the units."""
    error, *baselines = (s.value for s in scores if s.metric == "rmse")
    if error is None or None in baselines:
        raise InputError(f"{file.source} holds values too large to score.")
    last_value, best = baselines[0] or 0, min(each or 0 for each in baselines)
    if error <= _EXACT * last_value:
        raise InputError(f"{file.source} holds the true values, and not forecasts of them.")
    if doubt := too_good(error, best):
        yield doubt
    if file.truth is None and error > 1.25 * last_value and not told:
        raise InputError(
            f"{file.source} has no true values beside it, and fits the test span of {series.name} "
            "much worse than the last value does. Give them with --truth FILE, or confirm what "
            "it holds with --dataset and --scale."
        )
    if error > 2 * last_value:
        yield "The RMSE is over twice that of the last value. Check the order and the units."
    if file.truth is None:
        yield "With no true values, the span and the order of channels rest on the shape alone."


def score_arrays(
    spec: Spec,
    path: Path,
    *,
    truth: Path | None = None,
    scale: str | None = None,
    dataset: str | None = None,
    horizon: int | None = None,
    data: Mapping[str, Path] | None = None,
    reading: ReadOptions | None = None,
) -> Scorecard:
    """Errors against the data itself, in the spec's scale. True values only say what is where."""
    check_horizon(horizon)
    keys = reading.columns if reading else {}
    if reading and reading != ReadOptions(keys):
        raise InputError(f"{path} holds arrays. Of the options for tables, only --column applies.")
    file = read_arrays(path, truth, keys)
    candidates = [Series(*pair) for pair in series_tasks(spec, dataset, data or {})]
    series, placing = place(file, candidates, horizon)
    placing, layout = in_its_units(file, series, placing, scale), placing.layout
    settings, source = series.task.settings, series.source
    at_last = settings.metrics.steps == "last"
    assumed = settings.forecast.horizon[0] if at_last else 1
    horizon = layout.steps if layout.steps > 1 else horizon or assumed

    span = _span(file, series, placing)
    if span.starts[0] + layout.steps - horizon < settings.forecast.lookback[0]:
        raise InputError(f"{series.name} begins too late for a horizon of {steps(horizon)}.")
    naive, *fitted = _baselines(series, placing, horizon)
    for fault in naive.faults():
        raise InputError(f"{file.source} cannot be scored on {series.name}: {fault}.")
    runs = [naive, *(run for run in fitted if not any(run.faults()))]
    scores = _scores(series, placing, span.starts, runs)
    by_name = {(score.model, score.metric): [score] for score in scores}
    tested = ("mse" if "mse" in settings.metrics.names else "rmse", "mae")
    pairs = ((by_name[OWN, m], by_name[run.model.name, m]) for run in runs for m in tested)

    warnings = list(_doubts(file, series, scores, told=bool(scale and (dataset or data))))
    warnings += unmatched_channels(series, placing)
    words, read = scaling_of(placing, series.values, series.spans.train)
    notes = [f"The true values are in {file.truth_source}."] * (file.truth is not None)
    notes += [*channel_notes(layout), f"Its values are {words}."]
    if read > span.starts[0] + layout.steps:
        warnings.append(f"The values are {words}, so the scaler has read the test span.")
    if span.remark:
        (notes if span.declared else warnings).append(span.remark)
    if layout.steps == 1:
        notes.append(f"They are taken to be {steps(horizon)} ahead; --horizon says otherwise.")
    same_steps = list(settings.leads(horizon)) == list(range(1, horizon + 1))[-layout.steps :]
    same_task = same_steps and horizon in settings.forecast.horizon
    if not same_task:
        notes.append("The spec scores other steps, so no printed row is comparable.")
    whole = len(placing.columns) == len(series.targets) and source.evidence == "paper-data"
    scored = {"experiment": series.task.study.name, "dataset": series.name, "horizon": horizon}
    return Scorecard(
        spec=spec.id,
        dataset=series.name,
        evidence=source.evidence,
        source=source,
        targets=naive.arm.settings.data.target,
        horizon=horizon,
        steps=naive.arm.settings.metrics.steps,
        scale=settings.metrics.scale,
        rows=len(span.starts),
        first=series.time(span.starts[0]),
        last=series.time(span.starts[-1] + layout.steps - 1),
        scores=scores,
        comparisons=[found for pair in pairs if (found := compare(*pair))],
        printed=list(printed_rows(spec, scored)) if span.declared and same_task and whole else [],
        warnings=warnings,
        notes=notes,
    )
