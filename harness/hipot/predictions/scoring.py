"""Scores a file of forecasts beside a spec's baselines and printed rows, or writes its template."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from hipot.checks.protocols import printed_results
from hipot.checks.scores import names_in_selectors
from hipot.checks.significance import compare
from hipot.errors import InputError
from hipot.experiments.series.held_out import SUBMITTED, HeldOutBaselines, held_out_series
from hipot.predictions.array_files import holds_arrays, read_arrays
from hipot.predictions.array_forecasts import ArraySubmission, read_array_forecasts
from hipot.predictions.scorecard import ForecastTask, PrintedRow, Scorecard, notes_on, warnings_on
from hipot.predictions.table_forecasts import (
    TableSubmission,
    read_table_forecasts,
    splits_of,
    write_rows_to_forecast,
)
from hipot.printed.numbers import parse_printed, plain_text
from hipot.spec.claims import RerunClaim, Selector
from hipot.spec.schema import Spec
from hipot.spec.scope import Scope
from hipot.tables import ReadOptions

MAX_HORIZON = 1024
_TOO_GOOD = 0.75
"""A suspicious share of the best baseline's RMSE. On ETT, causal methods lie within a tenth."""


@dataclass(frozen=True, kw_only=True)
class ScoringOptions:
    """What the user says of the forecasts. Whatever is left out is worked out from the file."""

    dataset: str | None = None
    horizon: int | None = None
    data: Mapping[str, Path] = field(default_factory=dict)
    """The user's own file for a data set, by the data set's name."""
    reading: ReadOptions = field(default_factory=ReadOptions)
    truth: Path | None = None
    """The true values of an array, if they are not saved beside it."""
    scale: str | None = None
    """The units of an array's forecasts."""

    def __post_init__(self) -> None:
        """Refuse a horizon outside the range that can be scored."""
        if self.horizon is not None and not 1 <= self.horizon <= MAX_HORIZON:
            raise InputError(f"--horizon is {self.horizon}, but must be from 1 to {MAX_HORIZON}.")


def write_template(spec: Spec, path: Path, options: ScoringOptions) -> ForecastTask:
    """Write a new CSV file with a row for each forecast that is wanted, and describe the task."""
    if path.suffix.lower() != ".csv" or path.exists():
        raise InputError(f"--template {path}: name a .csv file that does not exist yet.")
    candidates = held_out_series(spec, options.dataset, options.data)
    splits = splits_of(spec.id, candidates, options.horizon)
    if len(splits) > 1:
        names = ", ".join(split.name for split in splits)
        raise InputError(f"{spec.id} has several series. Choose with --dataset: {names}.")
    write_rows_to_forecast(splits[0], path)
    return _forecast_task(splits[0].baselines, splits[0].test)


def score_predictions(spec: Spec, path: Path, options: ScoringOptions) -> Scorecard:
    """Score a table or an array of forecasts, and test it against baselines on the same samples."""
    submission = _read_submission(spec, path, options)
    baselines, series = submission.baselines, submission.series
    scores = baselines.score(submission.starts, submission.forecasts())

    by_name = {(score.model, score.metric): score for score in scores}
    rivals = list(dict.fromkeys(score.model for score in scores if score.model != SUBMITTED))
    comparisons = [
        compare([by_name[SUBMITTED, metric]], [by_name[rival, metric]])
        for rival in rivals
        for metric in submission.tested_metrics
    ]

    if (rmse := by_name[SUBMITTED, "rmse"].value) is None:
        raise InputError(f"{submission.source} holds values too large to score.")
    baseline_rmses = [by_name[rival, "rmse"].value or 0 for rival in rivals]
    doubt, gain = submission.doubt(rmse, baseline_rmses), 0.0
    if rmse < _TOO_GOOD * min(baseline_rmses):
        doubt, gain = "too-good", 1 - rmse / min(baseline_rmses)

    printed = []
    if submission.like_printed and series.source.evidence == "paper-data":
        scored = {"experiment": series.experiment, "dataset": series.name}
        printed = list(_printed_rows(spec, {**scored, "horizon": baselines.horizon}))
    return Scorecard(
        **dict(_forecast_task(baselines, submission.starts)),
        scores=scores,
        comparisons=list(filter(None, comparisons)),
        printed=printed,
        warnings=list(warnings_on(submission, doubt, gain)),
        notes=list(notes_on(submission, printed=bool(printed))),
    )


def _read_submission(
    spec: Spec, path: Path, options: ScoringOptions
) -> TableSubmission | ArraySubmission:
    """Read a user's file of forecasts, as a table or as arrays, and place it on a spec's series."""
    reading = options.reading
    if not holds_arrays(path):
        candidates = held_out_series(spec, options.dataset, options.data)
        return read_table_forecasts(path, reading, splits_of(spec.id, candidates, options.horizon))
    if reading != ReadOptions(reading.columns):
        raise InputError(f"{path} holds arrays. Of the options for tables, only --column applies.")
    return read_array_forecasts(
        read_arrays(path, options.truth, reading.columns),
        held_out_series(spec, options.dataset, options.data),
        horizon=options.horizon,
        scale=options.scale,
        dataset_named=bool(options.dataset or options.data),
    )


def _forecast_task(baselines: HeldOutBaselines, starts: range) -> ForecastTask:
    """Describe the task of forecasting the windows that begin at the rows `starts`."""
    series = baselines.series
    return ForecastTask(
        spec=baselines.spec,
        dataset=series.name,
        evidence=series.source.evidence,
        source=series.source,
        targets=baselines.targets,
        horizon=baselines.horizon,
        steps=baselines.scored_steps,
        scale=baselines.scale,
        rows=len(starts),
        first=series.time(starts[0]),
        last=series.time(starts[-1] + len(baselines.leads) - 1),
    )


def _for_every_model(claim: RerunClaim) -> RerunClaim:
    """Return the claim without its `when` filter, if that only selects among the models.

    Such a filter leaves out the models that the spec does not re-run, whose rows are wanted here.
    """
    of_models = names_in_selectors([Selector(model=claim.scores.model)])
    if claim.when and {*claim.when.names} <= {*of_models}:
        return claim.model_copy(update={"when": None})
    return claim


def _printed_rows(spec: Spec, scored: Mapping[str, object]) -> Iterator[PrintedRow]:
    """Yield the paper's printed errors, model by model, for the task that was scored.

    `scored` gives that task's experiment, data set and horizon, as a re-run claim selects them.
    """
    scope, fields = Scope(spec), {name: str(value).casefold() for name, value in scored.items()}
    for claim in (claim for claim in spec.claims if isinstance(claim, RerunClaim)):
        rows: dict[tuple[str, str], dict[str, str]] = {}
        by_model = "{" in (claim.scores.model or "") or all(
            column.model for column in claim.columns.values()
        )
        for target in printed_results(scope, _for_every_model(claim)):
            wanted = target.wanted()
            matches = all(
                wanted.get(name, value).casefold() == value for name, value in fields.items()
            )
            if matches and "variant" not in wanted and parse_printed(target.text):
                model = wanted["model"] if by_model else target.row.key
                times = f" (times {float(wanted['times']):g})" if "times" in wanted else ""
                cells = rows.setdefault((target.row.key, model), {})
                cells[wanted.get("metric", target.column)] = plain_text(target.text) + times
        for (_, model), errors in rows.items():
            yield PrintedRow(where=claim.where, model=model, errors=errors)
