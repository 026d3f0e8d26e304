"""What is said of someone's forecasts: the record, its warnings and notes, and its plain text."""

import textwrap
from collections.abc import Iterator
from typing import Literal

import numpy as np
from tabulate import tabulate

from hipot.checks.significance import RivalComparison
from hipot.experiments.guards import join_first_few
from hipot.experiments.series.held_out import SUBMITTED
from hipot.predictions.array_forecasts import ArraySubmission, batch_sizes
from hipot.predictions.submission import SCALES, Doubt, steps, windows_against_test
from hipot.predictions.table_forecasts import TableSubmission
from hipot.records import DataSource, Evidence, Record, Score
from hipot.report.blocks import one_line

_TITLES = {"mse": "MSE", "rmse": "RMSE", "mae": "MAE", "mape_nonzero": "MAPE (%)"}
_CAVEATS = {
    "simulated": "SIMULATED DATA: scores on it say nothing about the paper's, so its printed rows "
    "are not shown. `hipot fetch` gets the real data, or name your copy with --data NAME=PATH.",
    "other-data": "This is not the paper's data, so its printed rows are not shown.",
}
_TEST = (
    '"Lower" means that your error is lower. The test is on consecutive blocks of the test span, '
    "which respects autocorrelation; a tie is p of 0.05 or more."
)


class ForecastTask(Record):
    """What is to be forecast: the data, the target columns, the horizon and the span of time."""

    format: Literal[1] = 1
    spec: str
    dataset: str
    evidence: Evidence
    source: DataSource
    targets: list[str]
    horizon: int
    steps: Literal["last", "all"] = "last"
    """Which of the horizon's steps are scored."""
    scale: str = "raw"
    """That of the errors, whatever the file's."""
    rows: int
    """How many forecasts of each step and target are scored."""
    first: str
    last: str


class PrintedRow(Record):
    """One model's errors as the paper prints them, in the table `where`."""

    where: str
    model: str
    errors: dict[str, str]
    """By metric, with their digits as printed."""


class Scorecard(ForecastTask):
    """A task with the scores of the forecasts and the baselines, and the tests between them.

    `printed` is empty unless the data is the paper's own.
    """

    scores: list[Score]
    comparisons: list[RivalComparison]
    printed: list[PrintedRow]
    warnings: list[str]
    notes: list[str]


def warnings_on(
    submission: TableSubmission | ArraySubmission, doubt: Doubt | None, gain: float
) -> Iterator[str]:
    """Yield each reason to distrust the scores. `gain` is the share cut from the best RMSE."""
    horizon = submission.baselines.horizon
    match doubt:
        case "too-good":
            yield (
                f"The RMSE is {gain:.0%} below the best baseline's. Forecasts that saw the future, "
                "or sit a row too early, score like this. `hipot grade forecast-pipeline` tests "
                "the code that made them."
            )
        case "worse-than-a-constant":
            yield (
                "The RMSE is above that of a constant, and twice any baseline's. Check that the "
                f"forecasts are of {submission.series.name}, in °C and not scaled."
            )
        case "a-row-late":
            yield (
                f"The forecasts follow the value {steps(horizon + 1)} before their time more "
                f"closely than the last one known, {steps(horizon)} before. They may sit a row too "
                "late, or be for a longer --horizon."
            )
        case "twice-the-last-value":
            yield "The RMSE is over twice that of the last value. Check the order and the units."
    if isinstance(submission, ArraySubmission):
        yield from _array_warnings(submission)


def _array_warnings(submission: ArraySubmission) -> Iterator[str]:
    """Yield each reason to distrust an array's scores, such as a scaler that read test rows."""
    series, placement, scaler = submission.series, submission.placement, submission.scaler
    length = placement.layout.steps
    if submission.file.truth is None:
        yield "With no true values, the span and the order of channels rest on the shape alone."
    if unused := sorted({*range(placement.layout.channels)} - {*placement.channels}):
        listed = join_first_few([str(channel) for channel in unused])
        yield f"Channels whose true values match no target are not scored: {listed} (from 0)."
    if absent := [name for name in series.targets if name not in submission.baselines.targets]:
        yield f"It has no forecasts of {', '.join(absent)}, so no printed row is comparable."
    if scaler and scaler.rows and scaler.rows > submission.starts[0] + length:
        yield f"The values are {_scaling_text(submission)}, so the scaler has read the test span."
    if submission.coverage == "other-windows":
        windows = windows_against_test(series, placement.starts, length)
        yield f"The file's {windows}. No printed row is comparable."


def _scaling_text(submission: ArraySubmission) -> str:
    """Describe how an array's values were scaled, such as "standardised on all 1,200 rows"."""
    if submission.scaler is None:
        return "shifted and scaled in a way of their own"
    name, rows = submission.scaler
    if rows is None:
        return SCALES[name]
    scaled = "min-max scaled" if name == "min-max" else name
    extent = "all" if rows == len(submission.series.values) else "the first"
    return f"{scaled} on {extent} {rows:,} rows"


def notes_on(submission: TableSubmission | ArraySubmission, *, printed: bool) -> Iterator[str]:
    """Yield what was assumed in reading the file. `printed` says if printed rows are shown."""
    if isinstance(submission, TableSubmission):
        return _table_notes(submission, printed=printed)
    return _array_notes(submission)


def _table_notes(submission: TableSubmission, *, printed: bool) -> Iterator[str]:
    """Yield a sentence on each thing that was assumed or left out in scoring a table's rows."""
    table, split = submission.file.table, submission.split
    yield from table.notes
    for name, header in submission.file.guessed_headers.items():
        yield f'The {name} was read from the column "{header}".'
    if "time" not in table.times:
        yield "The file has no times, so its rows were taken in order."
    if earlier := len(table.rows) - len(split.test):
        yield f"Rows before the test span were not scored: {earlier:,}."
    if zeros := int(np.sum(split.series[split.test.start :] == 0)):
        yield f"Our MAPE leaves out the test span's zeros: {zeros}."
    assumed = submission.series.horizons[0]
    if printed and assumed != split.horizon:
        yield f"The spec takes the printed rows to be at horizon {assumed}, unlike these forecasts."
    elif printed:
        yield "Printed rows come without their forecasts, so no test against them is possible."


def _array_notes(submission: ArraySubmission) -> Iterator[str]:
    """Yield a sentence on each thing that was inferred about an array: axes, scale and windows."""
    layout = submission.placement.layout
    if submission.file.truth is not None:
        yield f"The true values are in {submission.file.truth_source}."
    axes = ("batches of " if layout.batch else "") + " by ".join(layout.axes)
    channels = "1 channel" if layout.channels == 1 else f"{layout.channels} channels"
    shape = f"{layout.windows:,} windows, {steps(layout.steps)}, {channels}"
    yield f"The array was read as {axes}: {shape}."
    if layout.last_channel_only:
        yield "One of the two arrays has a single channel, taken as the other's last."
    yield f"Its values are {_scaling_text(submission)}."
    if outside := layout.windows - len(submission.starts):
        yield f"{outside:,} of its windows lie outside those that the spec scores."
    if submission.coverage == "last-batch-dropped":
        whole = len(submission.series.test_windows(layout.steps))
        sizes = " or ".join(map(str, batch_sizes(whole, layout.windows, layout)))
        yield (
            f"It lacks the last {whole - layout.windows:,} of the {whole:,} test windows, as "
            f"when a last batch is dropped, at a batch size of {sizes}."
        )
    if layout.steps == 1:
        ahead = steps(submission.baselines.horizon)
        yield f"They are taken to be {ahead} ahead; --horizon says otherwise."
    if not submission.same_steps:
        yield "The spec scores other steps, so no printed row is comparable."


def _wrapped(*lines: str) -> str:
    """Wrap each text that is not empty to 100 columns, starting each on a new line."""
    return "\n".join(textwrap.fill(one_line(line), 100) for line in lines if line)


def task_text(task: ForecastTask) -> str:
    """Describe what is to be forecast, for the terminal: the data, span, horizon and units."""
    forecasts = f"{task.rows:,} forecasts, {steps(task.horizon)} ahead"
    if task.steps == "all":
        forecasts = f"{task.rows:,} windows of {steps(task.horizon)}"
    columns = task.targets[0] if len(task.targets) == 1 else f"{len(task.targets)} columns"
    return _wrapped(
        f"{task.spec}, {task.dataset}: {task.source.description}",
        f"{forecasts}, from {task.first} to {task.last}",
        f"Errors are of {columns}, {SCALES[task.scale]}.",
        _CAVEATS.get(task.evidence, ""),
    )


def _error_text(value: float | None) -> str:
    """Format an error to four decimals, or to three digits if it is very small or very large."""
    return "" if value is None else f"{value:.4f}" if 0.01 <= value < 1e6 else f"{value:.3g}"


def scorecard_text(card: Scorecard) -> str:
    """Lay out a scorecard for the terminal: the task, a table of errors, warnings and notes."""
    values = {(score.model, score.metric): score.value for score in card.scores}
    tests = {(test.rival, test.metric): str(test) for test in card.comparisons}
    metrics = [metric for metric in _TITLES if (SUBMITTED, metric) in values]
    tested = list(dict.fromkeys(test.metric for test in card.comparisons))
    rows = [
        [
            "Your forecasts" if model == SUBMITTED else model.replace("-", " ").capitalize(),
            *(_error_text(values[model, metric]) for metric in metrics),
            *(tests.get((model, metric), "") for metric in tested),
        ]
        for model in dict.fromkeys(score.model for score in card.scores)
    ]
    rows += [
        [
            one_line(f"{row.model} (printed, {row.where})"),
            *(
                one_line(row.errors.get(metric) or row.errors.get(metric.split("_")[0], ""))
                for metric in metrics
            ),
        ]
        for row in card.printed
    ]
    columns = ["Model", *map(_TITLES.__getitem__, metrics)]
    columns += [f"Your {_TITLES[metric]} is" for metric in tested]
    blocks = [
        task_text(card),
        tabulate(rows, columns, disable_numparse=True),
        _wrapped(*(f"Warning: {warning}" for warning in card.warnings)),
        _wrapped(_TEST if tested else "", *card.notes),
    ]
    return "\n\n".join(filter(None, blocks))
