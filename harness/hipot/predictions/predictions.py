"""Scores a file of forecasts on a spec's split, and writes the template for one."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from hipot.errors import InputError
from hipot.experiments.series.plan import forecasts
from hipot.experiments.series.task import SeriesTask
from hipot.experiments.study import Study
from hipot.grading.comparison import compare
from hipot.predictions.alignment import Aligned, align, steps
from hipot.predictions.forecast_file import read_forecasts
from hipot.predictions.scorecard import OWN, Scorecard, Task, printed_rows, too_good
from hipot.predictions.splits import Inline, Split, series_splits
from hipot.spec.schema import Spec
from hipot.tables import ReadOptions, write_csv
from oilpaper.metrics import rmse

_TESTED = ("rmse", "mae")


def _task(spec: Spec, split: Split) -> Task:
    return Task(
        spec=spec.id,
        dataset=split.name,
        evidence=split.source.evidence,
        source=split.source,
        targets=split.task.settings.data.target,
        horizon=split.horizon,
        rows=split.test_rows,
        first=split.time(split.start),
        last=split.time(len(split.series) - 1),
    )


def write_template(
    spec: Spec,
    path: Path,
    *,
    dataset: str | None = None,
    horizon: int | None = None,
    data: Mapping[str, Path] | None = None,
) -> Task:
    """The times to forecast. A stand-in exists nowhere else, so its template holds the series."""
    if path.suffix.lower() != ".csv" or path.exists():
        raise InputError(f"--template {path}: name a .csv file that does not exist yet.")
    split, *others = series_splits(spec, dataset, horizon, data or {})
    if others:
        names = ", ".join(each.name for each in (split, *others))
        raise InputError(f"{spec.id} has several series. Choose with --dataset: {names}.")
    simulated = split.source.evidence == "simulated"
    samples = range(0 if simulated else split.start, len(split.series))
    columns: dict[str, Sequence[object]] = {
        "time": [split.time(sample) for sample in samples],
        "known_until": [
            split.time(sample - split.horizon) if sample >= split.start else None
            for sample in samples
        ],
        **({"actual": split.series.tolist()} if simulated else {}),
        "forecast": [None] * len(samples),
    }
    write_csv(path, list(columns), zip(*columns.values(), strict=True))
    return _task(spec, split)


def score_predictions(
    spec: Spec,
    path: Path,
    *,
    dataset: str | None = None,
    horizon: int | None = None,
    data: Mapping[str, Path] | None = None,
    reading: ReadOptions | None = None,
) -> Scorecard:
    """The file's errors beside those of the spec's baselines, on the same samples."""
    splits = series_splits(spec, dataset, horizon, data or {})
    file = read_forecasts(path, reading or ReadOptions())
    aligned = align(file, splits)
    split = aligned.split
    own = split.baselines[0].forecast({"value": aligned.values[:, None, None]}, {})
    found = split.scores(split.baselines, [own, *forecasts(split.baselines, Inline())])
    scores = {(score.model, score.metric): score for score in found}
    baselines = [run.model.name for run in split.baselines]
    pairs = (([scores[OWN, m]], [scores[name, m]]) for name in baselines for m in _TESTED)
    # Printed errors over all steps, or in other units, are not these.
    theirs = SeriesTask(Study(spec, split.task.study.name)).settings
    same = (theirs.metrics.steps, theirs.metrics.scale) == ("last", "raw")
    scored = {"experiment": split.task.study.name, "dataset": split.name, "horizon": split.horizon}
    comparable = same and split.source.evidence == "paper-data"
    printed = list(printed_rows(spec, scored)) if comparable else []
    return Scorecard(
        **dict(_task(spec, split)),
        scores=list(scores.values()),
        comparisons=[test for pair in pairs if (test := compare(*pair))],
        printed=printed,
        warnings=list(_doubts(aligned, [scores[x, "rmse"].value or 0 for x in baselines])),
        notes=[
            *file.notes,
            *aligned.notes,
            *_notes(split, theirs.forecast.horizon[0], bool(printed)),
        ],
    )


def _notes(split: Split, assumed: int, printed: bool) -> Iterator[str]:
    if zeros := int(np.sum(split.series[split.start :] == 0)):
        yield f"Our MAPE leaves out the test span's zeros: {zeros}."
    if printed and assumed != split.horizon:
        yield f"The spec takes the printed rows to be at horizon {assumed}, unlike these forecasts."
    elif printed:
        yield "Printed rows come without their forecasts, so no test against them is possible."


def _doubts(aligned: Aligned, baselines: Sequence[float]) -> Iterator[str]:
    """Signs of a fault that an honest forecast could show too, and so no ground to refuse it."""
    split, values = aligned.split, aligned.values
    horizon, total = split.horizon, len(split.series)
    error, *lagged = (
        rmse(split.series[split.start - lag : total - lag], values)
        for lag in (0, horizon, horizon + 1)
    )
    if doubt := too_good(error, min(baselines)):
        yield doubt
    elif error > max(2 * max(baselines), float(split.series[split.start :].std())):
        yield (
            "The RMSE is above that of a constant, and twice any baseline's. Check that the "
            f"forecasts are of {aligned.split.name}, in °C and not scaled."
        )
    elif lagged[1] < 0.8 * min(error, lagged[0]):
        yield (
            f"The forecasts follow the value {steps(horizon + 1)} before their time more closely "
            f"than the last one known, {steps(horizon)} before. They may sit a row too late, or "
            "be for a longer --horizon."
        )
