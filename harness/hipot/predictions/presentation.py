"""A scorecard, and the competitors of a run, in plain text."""

import textwrap

from tabulate import tabulate

from hipot.predictions.alignment import steps
from hipot.predictions.scalings import SCALES
from hipot.predictions.scorecard import OWN, Scorecard, Task
from hipot.report.blocks import one_line
from hipot.report.digest import ON_WHAT
from hipot.results import Results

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


def _lines(*lines: str) -> str:
    return "\n".join(textwrap.fill(one_line(line), 100) for line in lines if line)


def heading(task: Task) -> str:
    what = f"{task.rows:,} forecasts, {steps(task.horizon)} ahead"
    if task.steps == "all":
        what = f"{task.rows:,} windows of {steps(task.horizon)}"
    columns = task.targets[0] if len(task.targets) == 1 else f"{len(task.targets)} columns"
    return _lines(
        f"{task.spec}, {task.dataset}: {task.source.description}",
        f"{what}, from {task.first} to {task.last}",
        f"Errors are of {columns}, {SCALES[task.scale]}.",
        _CAVEATS.get(task.evidence, ""),
    )


def _shown(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}" if 0.01 <= value < 1e6 else f"{value:.3g}"


def scorecard(card: Scorecard) -> str:
    values = {(score.model, score.metric): score.value for score in card.scores}
    tests = {(test.rival, test.metric): str(test) for test in card.comparisons}
    metrics = [metric for metric in _TITLES if (OWN, metric) in values]
    tested = list(dict.fromkeys(test.metric for test in card.comparisons))
    rows = [
        [
            "Your forecasts" if model == OWN else model.replace("-", " ").capitalize(),
            *(_shown(values[model, metric]) for metric in metrics),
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
        heading(card),
        tabulate(rows, columns, disable_numparse=True),
        _lines(*(f"Warning: {warning}" for warning in card.warnings)),
        _lines(_TEST if tested else "", *card.notes),
    ]
    return "\n\n".join(filter(None, blocks))


def _cell(cell: object) -> object:
    return one_line(cell) if isinstance(cell, str) else cell


def standings(results: Results) -> list[str]:
    """Each competitor's table, as in the report."""
    runs = (run for paper in results.specs for run in paper.experiments)
    return [
        _lines(f"{listing.title} ({ON_WHAT[listing.evidence]})", listing.caption)
        + "\n"
        + tabulate([map(_cell, row) for row in listing.rows], listing.columns, floatfmt=".4g")
        for run in runs
        if "competitor" in run.settings
        for listing in run.listings
    ]
