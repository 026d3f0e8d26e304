"""A scorecard, and the competitors of a run, in plain text."""

import textwrap

from tabulate import tabulate

from hipot.external.competitors.alignment import steps
from hipot.external.competitors.comparison import in_words
from hipot.external.competitors.predictions import OWN, Scorecard, Task
from hipot.report.blocks import one_line
from hipot.report.digest import ON_WHAT
from hipot.results import Results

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
    return _lines(
        f"{task.spec}, {task.dataset}: {task.source.description}",
        f"{task.rows:,} forecasts, {steps(task.horizon)} ahead, from {task.first} to {task.last}",
        _CAVEATS.get(task.evidence, ""),
    )


def scorecard(card: Scorecard) -> str:
    values = {(score.model, score.metric): score.value for score in card.scores}
    tests = {(test.rival, test.metric): in_words(test) for test in card.comparisons}
    rows = [
        [
            "Your forecasts" if model == OWN else model.replace("-", " ").capitalize(),
            *(
                "" if (value := values[model, metric]) is None else f"{value:.4f}"
                for metric in ("rmse", "mae", "mape_nonzero")
            ),
            *(tests.get((model, metric), "") for metric in ("rmse", "mae")),
        ]
        for model in dict.fromkeys(score.model for score in card.scores)
    ]
    rows += [
        [
            one_line(f"{row.model} (printed, {row.where})"),
            *(one_line(row.errors.get(metric, "")) for metric in ("rmse", "mae", "mape")),
        ]
        for row in card.printed
    ]
    columns = ["Model", "RMSE", "MAE", "MAPE (%)", "Your RMSE is", "Your MAE is"]
    blocks = [
        heading(card),
        tabulate(rows, columns, disable_numparse=True),
        _lines(*(f"Warning: {warning}" for warning in card.warnings)),
        _lines(_TEST, *card.notes),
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
