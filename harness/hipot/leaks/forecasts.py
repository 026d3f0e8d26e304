"""Picks out the forecasts among all that a script did in its base run.

They are sorted into series: the forecasts that one model, or one line of a walk forward, gave for
one span of time. A series is also matched to the rows of the data that it may be forecasting, by
way of any array of the same length that is a copy of the data, such as `y_test`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from hipot.guest.recording import SHORTEST_SERIES, WIDEST_VARIABLE, SourceLine
from hipot.leaks.datafile import DataStretch, Mask, RowFinder
from hipot.leaks.runs import CallKey, ModelCall, ScriptRun, VariableSite
from hipot.word_lists import word_lists
from oilpaper.arrays import FloatArray

_CallTable = Literal["X", "y", "target"]
_Stack = tuple[SourceLine, ...]

_WORDS = word_lists("leaks")


def _may_hold_truth(variable: str) -> bool:
    """Return whether a variable may hold true values, as its name suggests no input or forecast."""
    return not _WORDS["input_or_forecast_variable"].find(variable)


def _is_named_as_truth(variable: str) -> bool:
    """Return whether a variable's name says that it holds true values, as `y_test` does."""
    return bool(_WORDS["truth_variable"].find(variable)) and _may_hold_truth(variable)


def _is_named_as_forecast(variable: str) -> bool:
    """Return whether a variable is named for forecasts, as `y_pred` is and `pred_error` is not."""
    is_derived = _WORDS["derived_from_forecast_variable"].find(variable)
    return bool(_WORDS["forecast_variable"].find(variable)) and not is_derived


def _stacked(base_calls: Sequence[ModelCall], run: ScriptRun, part: _CallTable) -> FloatArray:
    """Return one table of each of these calls as it was in another run, one below the other.

    The rows of a call are infinite if that run did not make it, or gave it another shape.
    """
    shapes = [getattr(call, part).shape for call in base_calls]
    stacked = np.zeros((sum(rows for rows, _ in shapes), max(width for _, width in shapes)))
    start = 0
    for call, (rows, width) in zip(base_calls, shapes, strict=True):
        table = getattr(run.calls.get(call.key), part, None)
        is_comparable = table is not None and table.shape == (rows, width)
        stacked[start : start + rows, :width] = table if is_comparable else np.inf
        start += rows
    return stacked


def _correlations(values: FloatArray, table: FloatArray) -> FloatArray:
    """Return Pearson's correlation of a series with each column of a table, or 0 if undefined."""
    centred, columns = values - values.mean(), table - table.mean(axis=0)
    with np.errstate(all="ignore"):
        correlations = centred @ columns / np.linalg.norm(centred) / np.linalg.norm(columns, axis=0)
    return np.asarray(np.nan_to_num(correlations))


@dataclass(frozen=True, eq=False)
class ForecastSeries:
    """Forecasts of one span of time, known by where the script makes them, so in any of its runs.

    Their `source` is a `model`'s `predict`, an argument of a `score`, a `variable` that is named
    like forecasts, or the variable or file that the user has `watched`.
    """

    source: Literal["model", "score", "variable", "watched"]
    base: ScriptRun
    calls: Sequence[ModelCall] = ()
    argument: Literal["X", "y"] = "y"
    """Which table of the calls holds the forecasts."""
    site: VariableSite | None = None
    """Where a `variable` got its value."""
    columns: Sequence[int] = ()
    """Which columns of what was `watched` are forecasts."""
    kept_rows: Mask | None = None
    """Leaves out blanks, and what a model predicted for the very rows that it was fitted to."""
    truths: list[DataStretch] = field(default_factory=list)
    """The stretches of the data that it may be forecasting."""

    def _kept(self, table: FloatArray) -> FloatArray:
        """Return the rows of a table that belong to true forecasts, as opposed to fitted values."""
        return table if self.kept_rows is None else table[self.kept_rows]

    def forecasts_in(self, run: ScriptRun) -> FloatArray:
        """Return the values that these forecasts had in a run, or infinities if it lacks them."""
        if self.calls:
            return self.call_table(run, self.argument)
        before, after = (
            version.latest_values.get(self.site) if self.site else version.watched
            for version in (self.base, run)
        )
        assert before is not None
        table = after if after is not None and after.shape == before.shape else before + np.inf
        return self._kept(table if self.site else table[:, self.columns])

    def call_table(self, run: ScriptRun, part: _CallTable) -> FloatArray:
        """Return the `X`, `y` or `target` of the calls behind these forecasts, as a run had it.

        For forecasts that were taken from a variable or a file, the table has no columns.
        """
        if not self.calls:
            return np.empty((len(self), 0))
        return self._kept(_stacked(self.calls, run, part))

    @property
    def other_argument(self) -> Literal["X", "y"]:
        """For forecasts that were given to a score, the name of the table of their true values."""
        return "X" if self.argument == "y" else "y"

    @cached_property
    def forecasts(self) -> FloatArray:
        """The forecasts on the unchanged data, with a column for each step ahead or output."""
        return self.forecasts_in(self.base)

    @cached_property
    def inputs(self) -> FloatArray:
        """The model's inputs on the unchanged data, with a row for each forecast."""
        return self.call_table(self.base, "X")

    def __len__(self) -> int:
        """Return the number of forecasts, counting one for all steps from the same origin."""
        return len(self.forecasts)

    @property
    def steps_ahead(self) -> int:
        """How many values each forecast has, which is taken for its number of steps ahead."""
        return int(self.forecasts.shape[1])

    @property
    def length_with_fitted(self) -> int:
        """How many rows the script gave, counting fitted values and blanks as well as forecasts."""
        return len(self) if self.kept_rows is None else len(self.kept_rows)

    def possible_targets(self, run: ScriptRun) -> list[FloatArray | None]:
        """Return each table of a run that these forecasts may be scored against.

        The tables need not be copies of the data, and come in the same order for every run.
        """
        tables: list[FloatArray | None] = [self.call_table(run, "target")]
        for site, table in self.base.latest_values.items():
            if len(table) == len(self) and _is_named_as_truth(site.variable):
                tables.append(run.latest_values.get(site))
        for score in self.base.calls_of("score"):
            if len(score.y) == len(self):
                tables += [_stacked([score], run, "X"), _stacked([score], run, "y")]
        return tables

    @property
    def is_surely_forecast(self) -> bool:
        """Whether these are known to be forecasts, and not perhaps a score's true values.

        Either argument of a score may be the truth, until one of them is found in the data.
        """
        return self.source != "score" or bool(self.truths)

    @property
    def is_one_by_one(self) -> bool:
        """Whether a model made these forecasts in a separate call for each row."""
        return self.source == "model" and all(len(call.y) == 1 for call in self.calls)

    @cached_property
    def is_recursive(self) -> bool:
        """Whether each forecast is fed back, perhaps rescaled, as an input of the next."""
        earlier, later_inputs = self.forecasts[:-1, 0], self.inputs[1:]
        if not (self.is_one_by_one and later_inputs.size):
            return False
        is_fed_back = np.isclose(later_inputs, earlier[:, None], rtol=1e-5, atol=0).any(axis=1)
        if is_fed_back.mean() > 0.8:
            return True
        return bool(len(earlier) > 3 and _correlations(earlier, later_inputs).max() > 1 - 1e-8)


def _grouped_predictions(run: ScriptRun) -> Iterator[list[ModelCall]]:
    """Yield a run's calls of `predict` in groups, each of which forecasts one span of time.

    Calls from one line join if they are batches for one model, or steps of a walk forward.
    """
    by_model: dict[tuple[_Stack, int, CallKey | None], list[ModelCall]] = defaultdict(list)
    for call in run.calls_of("predict"):
        if call.y.size:
            by_model[call.key.stack, call.model, call.fit].append(call)
    walks: dict[_Stack, list[ModelCall]] = defaultdict(list)
    for (stack, _, _), calls in by_model.items():
        series = ForecastSeries("model", run, calls)
        if series.is_one_by_one and (len(calls) < SHORTEST_SERIES or series.is_recursive):
            walks[stack] += calls
        # A loop over the training, validation and test spans: few calls, and no size of a batch.
        elif len(calls) <= 3 and len(calls[0].y).bit_count() > 1:
            yield from ([call] for call in calls)
        else:
            yield calls
    yield from walks.values()


def _out_of_sample_rows(series: ForecastSeries) -> Mask | None:
    """Mark the rows that a model had not been fitted to, if it also predicted nearly all it had.

    Otherwise return None, as all its rows then count as forecasts.
    """
    fit_key = series.calls[0].fit
    fit = series.base.calls[fit_key] if fit_key else None
    if not (fit and fit.X.size and len(series) >= 0.5 * fit.fitted_rows):
        return None
    if series.inputs[: len(fit.X)].tobytes() == fit.X.tobytes():
        return np.arange(len(series)) >= len(fit.X)
    fitted_inputs = set(map(bytes, fit.X))
    is_new = np.array([bytes(row) not in fitted_inputs for row in series.inputs])
    # Inputs such as the hour of the day come round again, and are no sign of the same row.
    are_distinct = len(fitted_inputs) >= 0.5 * fit.fitted_rows
    return is_new if are_distinct and (~is_new).sum() >= 0.9 * len(fitted_inputs) else None


def _truth_in(table: FloatArray, steps_ahead: int, row_finder: RowFinder) -> DataStretch | None:
    """Return the stretch of the data that a table of true values copies, if it copies any.

    Of a table with a column for each step ahead, that is the earliest step's. Of any other, such as
    a frame with lagged columns, it is the latest column's.
    """
    stretches = [stretch for column in table.T[:8] if (stretch := row_finder.find(column))]
    holds_steps = steps_ahead > 1 and table.shape[1] <= steps_ahead
    pick = min if holds_steps else max
    return pick(stretches, key=lambda stretch: stretch.end, default=None)


def _with_truths(series: ForecastSeries, row_finder: RowFinder) -> ForecastSeries:
    """Return forecasts together with the stretches of the data that they may be forecasting.

    Those are found from the variables and scores that are as long, and are copies of the data.
    """
    base, truths = series.base, []
    tables = [table for site, table in base.latest_values.items() if _may_hold_truth(site.variable)]
    tables.append(series.call_table(base, "target"))
    for score in base.calls_of("score"):
        tables += [score.X, score.y]
    input_width = min(series.inputs.shape[1], WIDEST_VARIABLE)
    forecast_width = min(series.steps_ahead, WIDEST_VARIABLE)
    for table in tables:
        is_input = 1 < table.shape[1] == input_width != forecast_width
        if is_input or len(table) not in (series.length_with_fitted, len(series)):
            continue
        if truth := _truth_in(table, series.steps_ahead, row_finder):
            if len(table) != len(series):
                truth = replace(truth, rows=truth.rows[series.kept_rows])
            truths.append(truth)
    return replace(series, truths=truths)


def _from_models(run: ScriptRun, row_finder: RowFinder) -> Iterator[ForecastSeries]:
    """Yield the forecasts that a run's models gave, without their predictions of training rows."""
    for calls in _grouped_predictions(run):
        series = ForecastSeries("model", run, calls)
        series = replace(series, kept_rows=_out_of_sample_rows(series))
        if len(series):
            yield _with_truths(series, row_finder)


def _is_made_of_model_outputs(values: FloatArray, run: ScriptRun) -> bool:
    """Return whether values are a weighted sum, in any scale, of what a run's models gave last."""
    outputs = (_stacked(calls, run, "y").ravel() for calls in _grouped_predictions(run))
    tails = [output[-values.size :] for output in outputs if output.size >= values.size]
    terms = np.column_stack([np.ones(values.size), *tails[-values.size // 2 :]])
    if not (np.isfinite(terms).all() and np.isfinite(values).all()):
        return False
    fitted = terms @ np.linalg.lstsq(terms, values.ravel())[0]
    return bool(np.abs(fitted - values.ravel()).max() < 1e-3 * values.std())


def _scores_of_test_rows(run: ScriptRun, data_rows: int) -> Iterator[ModelCall]:
    """Yield each distinct score of a run that has about as many rows as a test span would.

    A score of a model on its training rows, or of a smoother on all rows, is of no forecast.
    """
    fit_sizes = {fit.fitted_rows for fit in run.calls_of("fit")}
    predicted_rows = sum(len(call.y) for call in run.calls_of("predict"))
    used_rows = max(map(len, run.latest_values.values()), default=data_rows)
    most_rows = min(predicted_rows or used_rows, 0.6 * min(used_rows, data_rows))
    seen = set()
    for score in run.calls_of("score"):
        rows, contents = len(score.y), (score.X.tobytes(), score.y.tobytes(), score.is_subtraction)
        if score.X.shape != score.y.shape or contents in seen:
            continue
        seen.add(contents)
        is_in_sample = any(abs(rows - size) <= 0.05 * size for size in fit_sizes)
        if not is_in_sample and SHORTEST_SERIES <= rows <= most_rows:
            yield score


def _from_scores(run: ScriptRun, row_finder: RowFinder, data_rows: int) -> Iterator[ForecastSeries]:
    """Yield the forecasts that a run scored, with a library's metric or by its own subtraction."""
    for score in _scores_of_test_rows(run, data_rows):
        # Scripts pass the truth first or second. If both are copies, the other is a naive forecast.
        in_X, in_y = (_truth_in(table, table.shape[1], row_finder) for table in (score.X, score.y))
        if in_y and not (in_X and in_X.end >= in_y.end):
            series = ForecastSeries("score", run, [score], "X", truths=[in_y])
        else:
            series = ForecastSeries("score", run, [score], "y", truths=[in_X] if in_X else [])
        if not score.is_subtraction or (
            series.truths and _is_made_of_model_outputs(series.forecasts, run)
        ):
            yield series


def _with_latest_truth(scored: Iterable[ForecastSeries]) -> list[ForecastSeries]:
    """Of forecasts that were scored several times, keep only the score against the latest rows.

    Forecasts may also be compared with the values before them, which are not their truth.
    """
    by_end = sorted(scored, key=lambda series: series.truths[0].end if series.truths else -1)
    return list({series.forecasts.tobytes(): series for series in by_end}.values())


def _from_watched(run: ScriptRun, table: FloatArray, row_finder: RowFinder) -> ForecastSeries:
    """Return the forecasts in the table that `--watch` names, less any counter, truth or errors."""
    is_complete = np.asarray(np.isfinite(table).all(axis=1))
    values = table[is_complete]
    columns = [index for index, column in enumerate(values.T) if np.diff(column, 2).any()] or [0]
    copies = {index: stretch for index in columns if (stretch := row_finder.find(values[:, index]))}
    watched = ForecastSeries("watched", run, columns=columns, kept_rows=is_complete)
    if not copies or len(columns) == 1:
        return _with_truths(watched, row_finder)
    truth = max(copies, key=lambda index: copies[index].end)
    errors: dict[int, FloatArray] = {}
    for index in columns:
        sizes = np.abs(values[:, index])
        holds_errors = any(
            np.abs(sizes - error).max() <= 0.05 * error.max() for error in errors.values()
        )
        if index != truth and not holds_errors:
            errors[index] = np.abs(values[:, index] - values[:, truth])
    least_error = min(error.mean() for error in errors.values())
    forecast_columns = [index for index, error in errors.items() if error.mean() <= 2 * least_error]
    return replace(watched, columns=forecast_columns, truths=[copies[truth]])


def _from_variables(
    run: ScriptRun, from_models: Iterable[ForecastSeries], row_finder: RowFinder
) -> Iterator[ForecastSeries]:
    """Yield the variables that are named like forecasts, and have the shape of some model's.

    A script may go on to smooth, correct or add to what its models gave.
    """
    truths_by_shape = {
        series.forecasts.shape: series.truths
        for series in from_models
        if len(series) >= SHORTEST_SERIES
    }
    for site, table in run.latest_values.items():
        if (
            _is_named_as_forecast(site.variable)
            and table.shape in truths_by_shape
            and not row_finder.find(table[:, 0])
        ):
            yield ForecastSeries("variable", run, site=site, truths=truths_by_shape[table.shape])


def find_forecasts(run: ScriptRun, row_finder: RowFinder, data_rows: int) -> list[ForecastSeries]:
    """Return every series of forecasts in a run: from models, scores, variables and `--watch`."""
    from_models = list(_from_models(run, row_finder))
    all_series = [
        *from_models,
        *_with_latest_truth(_from_scores(run, row_finder, data_rows)),
        *_from_variables(run, from_models, row_finder),
    ]
    if run.watched is not None and np.isfinite(run.watched).all(axis=1).any():
        all_series.append(_from_watched(run, run.watched, row_finder))
    return all_series
