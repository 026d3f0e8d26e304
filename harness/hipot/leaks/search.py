"""Searches for a change of the data that moves more forecasts than it may.

The search starts from the last row on which any forecast depends, which is called `last_row`
throughout. If the `k` rows up to it are changed, at most `k` forecasts may move. Where the truth of
the forecasts has been found in the data, the rule is exact: no forecast of the first changed row,
or of an earlier one, may move. Forecasts past the end of the data are exempt.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from hipot.guest.recording import SHORTEST_SERIES
from hipot.leaks.datafile import DataStretch, Mask, Rows
from hipot.leaks.forecasts import ForecastSeries
from hipot.leaks.reruns import DataChange, Reruns
from hipot.leaks.responses import ForecastResponse, TrainingChange, moved_columns
from hipot.leaks.verdicts import BlindSpot, Caveat, SameRowInputs

_MOST_GUESSES = 10
_WAYS_TO_CHANGE = ("raised", "mirrored and lowered", "drawn anew")
"""A choice among models goes one way on high values, another on low ones, a third on noise."""


@dataclass(frozen=True, eq=False)
class Violation:
    """Proof of a leak: a change of the data moved too many forecasts, or a choice among them."""

    change: DataChange
    response: ForecastResponse
    allowed: int
    """How many of the forecasts could rightly have moved."""
    is_after_gap: bool = False
    """Whether it shows only for a change that starts right after a gap in the data."""


@dataclass
class SearchFindings:
    """What the changes of the data have shown so far."""

    violations: list[Violation] = field(default_factory=list)
    tested: list[ForecastSeries] = field(default_factory=list)
    """The forecasts of rows within the data that the changes reached."""
    past_the_end: list[ForecastSeries] = field(default_factory=list)
    unexplained: list[ForecastSeries] = field(default_factory=list)
    """The forecasts whose moves fit neither a leak nor its absence."""
    last_rows: list[int] = field(default_factory=list)
    """The last row that reached a forecast, for each round of the search."""
    changes: set[DataChange] = field(default_factory=set)
    """The changes whose effects were judged."""
    inputs_moved: bool = False
    """Whether any change reached the inputs of a forecast, and not only the training."""
    caveats: list[Caveat] = field(default_factory=list)


def _stretches_in_variables(reruns: Reruns, fewest_rows: int) -> Iterator[DataStretch]:
    """Yield each stretch of the data, of at least this length, that a variable is a copy of."""
    for _, table in reruns.base.first_values.values():
        if len(table) >= fewest_rows and (stretch := reruns.row_finder.find(table[:, -1])):
            yield stretch


def _guesses_at_last_row(reruns: Reruns, all_series: Sequence[ForecastSeries]) -> list[int]:
    """Return rows that may be the last on which a forecast depends, the likeliest first.

    They lie around the ends of the true values, of the script's copies, and of the file.
    """
    guesses, data_rows = [], len(reruns.data)
    truths = [(truth, series) for series in all_series for truth in series.truths]
    for truth, series in sorted(truths, key=lambda pair: -pair[0].end):
        guesses += [truth.end + shift for shift in (0, -1, 1, -len(series) // 3)]
        if series.is_recursive:
            guesses += [int(truth.rows[0]), int(truth.rows[0]) - 1]
    ends = {stretch.end for stretch in _stretches_in_variables(reruns, data_rows // 100)}
    for end in sorted(ends)[-2:]:
        guesses += [end, end - 1, end + 1]
    return [*guesses, data_rows - 1, data_rows - 2]


def _find_last_row(reruns: Reruns, all_series: Sequence[ForecastSeries]) -> int:
    """Return the last row of the data on which any of the forecasts depends, or -1 if none does.

    It is found by bisection, in which good guesses spare most of the runs.
    """
    low, high, guesses = -1, len(reruns.data), _guesses_at_last_row(reruns, all_series)
    tries = 0
    while high - low > 1:
        cut = (low + high) // 2
        if tries < _MOST_GUESSES:
            cut = next((row for row in guesses if low < row < high), cut)
        tries += 1
        responses = [reruns.response(series, DataChange(cut)) for series in all_series]
        moved = [response for response in responses if response.moved_count]
        low, high = (cut, high) if moved else (low, cut)
        # As many rows follow the cut as forecasts moved, if there is one forecast for each.
        for response in moved:
            if response.moved_count < len(response.series):
                guesses[:0] = [cut + response.moved_count - 1, cut + response.moved_count]
                break
    return low


def _ends_of_gaps(is_missing: Mask) -> Rows:
    """Return the indices of the values that are present and directly follow a missing one."""
    return 1 + np.flatnonzero(is_missing[:-1] & ~is_missing[1:])


def _rows_after_gaps(reruns: Reruns, target_columns: set[int]) -> Iterator[Rows]:
    """Yield the rows that follow each sort of gap that a script may fill from later values.

    The sorts are the file's own gaps, zeros in a forecast column, and what the script blanks.
    """
    data = reruns.data
    yield data.rows_after_gaps()
    yield from (_ends_of_gaps(data.values[:, column] == 0) for column in target_columns)
    for _, table in reruns.base.first_values.values():
        for values in table.T:
            ends = _ends_of_gaps(np.isnan(values))
            # A lag or a rolling mean leaves blanks only at the start.
            leading_gaps = int(np.isnan(values[0]))
            if ends.size > leading_gaps and (stretch := reruns.row_finder.find(values)):
                rows = stretch.rows[ends]
                yield rows[~np.isnan(data.values[rows - 1, stretch.column])]


def _likeliest_truth(series: ForecastSeries, last_row: int) -> DataStretch | None:
    """Choose the rows that a series forecasts from among its candidates, or return None.

    Another span of equal length may be at hand, so the truth must end near the last row that the
    forecasts depend on, or start from there. Only what a score was given is taken on trust.
    """
    half, by_end = len(series) // 2, sorted(series.truths, key=lambda truth: truth.end)
    ending_near = [truth for truth in by_end if abs(truth.end - last_row) <= half]
    starting_near = [truth for truth in by_end if truth.end > last_row >= truth.rows[0] - 1 - half]
    scored = by_end if series.source == "score" else []
    return next(iter(ending_near[-1:] + starting_near + scored), None)


def _is_past_the_end(reruns: Reruns, response: ForecastResponse, last_row: int) -> bool:
    """Return whether a model forecasts times after all the data that the script uses.

    That is judged from its `response` to a change of the last row that it depends on.
    """
    series, truth = response.series, _likeliest_truth(response.series, last_row)
    # The window from which a recursion starts may be as long as its forecasts, and is no truth.
    if series.source != "model" or (truth and (truth.end > last_row or not series.is_recursive)):
        return False
    if (fit := response.base_fit) and response.training_change is TrainingChange.MOST_ROWS:
        # A decomposition hides which rows were fitted, but not how many.
        stretches = _stretches_in_variables(reruns, fit.fitted_rows)
        lengths = [len(stretch.rows) for stretch in stretches if stretch.end == last_row]
        rows_in_windows = fit.fitted_rows + fit.X.shape[1] + series.steps_ahead + 1
        return series.is_one_by_one and min(lengths, default=last_row + 1) <= rows_in_windows
    if series.is_one_by_one:
        return bool(response.inputs_moved_beyond_scale[0])
    was_fitted_to_change = response.training_change is TrainingChange.SOME_ROWS
    return was_fitted_to_change and bool(response.inputs_moved_beyond_scale.all())


def _may_be_past_the_end(response: ForecastResponse) -> bool:
    """Return whether a model was fitted to the changed rows, yet may forecast only later times.

    It may if its inputs are not measurements at all, such as dates, or if all of them moved.
    """
    is_from_model = response.series.source == "model"
    if not is_from_model or response.training_change is not TrainingChange.SOME_ROWS:
        return False
    moved_training_inputs, _ = response.moved_training_rows
    return not moved_training_inputs.any() or bool(response.inputs_moved_beyond_scale.all())


def _are_rivals(first: ForecastSeries, second: ForecastSeries) -> bool:
    """Return whether two series come from one model's epochs, or its settings fitted to one target.

    Components are no rivals. Nor are different methods, whose best a script may well name.
    """
    a, b = first.calls[0], second.calls[0]
    if (a.key.stack, a.estimator_class) != (b.key.stack, b.estimator_class):
        return False
    last_targets = {first.base.calls[call.fit].y[-5:].tobytes() for call in (a, b) if call.fit}
    return a.model == b.model or len(last_targets) == 1


class _SearchRound:
    """Tests the forecasts that depend on the data up to one last row, and adds to the findings."""

    def __init__(
        self,
        reruns: Reruns,
        all_series: Sequence[ForecastSeries],
        last_row: int,
        findings: SearchFindings,
    ) -> None:
        """Match each series of forecasts to the rows that it forecasts, ready to be tested."""
        self._reruns, self._last_row, self._findings = reruns, last_row, findings
        self.remaining = list(all_series)
        """The series that have not been set aside as past the end or as unexplained."""
        self.reached: list[ForecastSeries] = []
        """Those that a change of the last row moves, and that must obey the rule."""
        self.perhaps_past_the_end: list[ForecastSeries] = []
        """Those that are past the end, or else forecast rows that a shuffle held out."""
        self._truths = {
            series: truth for series in all_series if (truth := _likeliest_truth(series, last_row))
        }
        self._forecasts_per_row: dict[ForecastSeries, int] = {}
        """For a series that seems to have several forecasts for each row of the data, how many."""
        self._steps_known_ahead = 0
        """How far ahead the columns other than the target's are taken to be known."""
        self._target_column = 0

    def _responses(self, change: DataChange) -> list[ForecastResponse]:
        """Return how each series that is still under test moves with a change of the data."""
        return [self._reruns.response(series, change) for series in self.remaining]

    def classify_series(self) -> None:
        """Change the last row, and sort the forecasts into those to test and those past the end."""
        findings, last_row = self._findings, self._last_row
        steps = self._reruns.data.steps_spanned(last_row, last_row)
        for response in self._responses(DataChange(last_row)):
            series, has_truth = response.series, response.series in self._truths
            if not (response.moved_count and series.is_surely_forecast):
                continue
            if _is_past_the_end(self._reruns, response, last_row):
                self._set_aside(response)
            elif not has_truth and _may_be_past_the_end(response):
                self.perhaps_past_the_end.append(series)
            else:
                self.reached.append(series)
                # Each row may have a forecast for each of several steps, components or columns.
                if not has_truth and steps < response.moved_count <= len(series) // 8:
                    self._forecasts_per_row[series] = response.moved_count
        # A variable that is as long as such forecasts may hold them, or their sum.
        untested = [*findings.past_the_end, *findings.unexplained, *self.perhaps_past_the_end]
        lengths = set(map(len, untested))
        for series in list(self.remaining):
            if series.source == "variable" and len(series) in lengths:
                self.remaining.remove(series)
                self._forecasts_per_row.pop(series, None)
        self.reached = [series for series in self.reached if series in self.remaining]

    def _set_aside(self, response: ForecastResponse) -> None:
        """Stop testing a series that seems to lie past the end of the data, and note it as such.

        It is noted as unexplained if it walks over many inputs with a model that the change missed.
        """
        series = response.series
        self.remaining.remove(series)
        self._findings.inputs_moved = True
        walks = len(set(map(bytes, series.inputs))) >= SHORTEST_SERIES and not series.is_recursive
        if walks and response.training_change in (TrainingChange.NONE, TrainingChange.SCALE_ONLY):
            self._findings.unexplained.append(series)
        else:
            self._findings.past_the_end.append(series)

    def _output_depends_on_later_rows(self) -> bool:
        """Return whether what the script prints changes with rows later than its forecasts use.

        If so, it scores against those rows, and the truth that was found is not the real one.
        """
        reruns = self._reruns
        if self._last_row + 1 == len(reruns.data):
            return False
        steady_lines = set(reruns.base.printed) & set(reruns.repeat.printed)
        return not steady_lines <= set(reruns.run_with(DataChange(self._last_row + 1)).printed)

    def _allowed_moves(self, response: ForecastResponse, cut: int) -> int:
        """Return how many of some forecasts may rightly move if the data changes from `cut` on."""
        series, moved = response.series, response.moved_count
        changed_steps = 0
        if cut <= self._last_row:
            changed_steps = self._reruns.data.steps_spanned(cut, self._last_row)
        if truth := self._truths.get(series):
            later_forecasts = int((truth.rows > cut - self._steps_known_ahead).sum())
            if series.source == "score":
                return later_forecasts
            if later_forecasts < moved <= changed_steps:
                return changed_steps if self._output_depends_on_later_rows() else later_forecasts
            # A forecast made many steps ahead may not use the rows between, either.
            if len(series.calls) == 1 and moved < len(series):
                return min(later_forecasts, changed_steps)
            return later_forecasts
        if not series.is_surely_forecast:
            # Whichever argument of the score is the truth, the other may not move far more.
            other = ForecastResponse(replace(series, argument=series.other_argument), response.run)
            fewer, more = sorted([moved, other.moved_count])
            return fewer if fewer < 0.5 * len(series) and more > 0.9 * len(series) else len(series)
        per_row = self._forecasts_per_row.get(series)
        return min(2 * per_row * changed_steps if per_row else changed_steps, len(series) - 1)

    def _violations(self, change: DataChange) -> list[Violation]:
        """Make a change of the data, and return a violation for each series that moves too much."""
        change_made = self._reruns.as_made(change)
        self._findings.changes.add(change_made)
        violations = []
        for response in self._responses(change):
            self._findings.inputs_moved |= bool(response.moved_inputs.any())
            allowed = self._allowed_moves(response, change.cut)
            if response.series in self.perhaps_past_the_end and _may_be_past_the_end(response):
                continue
            if response.moved_count > allowed:
                violations.append(Violation(change_made, response, allowed))
        if violations and self._excuse_other_columns(change, violations):
            return []
        return violations

    def _excuse_other_columns(self, change: DataChange, violations: list[Violation]) -> bool:
        """Return whether the forecasts moved only by using other columns of the rows they forecast.

        Such loads or weather may be planned or known by then. If so, that is noted as a caveat, and
        allowed for from here on.
        """
        all_series = [violation.response.series for violation in violations]
        names = self._reruns.data.column_names
        columns = {self._truths[series].column for series in all_series if series in self._truths}
        steps_ahead = max(series.steps_ahead for series in all_series)
        is_tried = change.only_column is not None or self._steps_known_ahead
        if is_tried or len(names) == 1 or len(columns) != 1:
            return False
        for violation in violations:
            excess = violation.response.moved_count - violation.allowed
            if excess > steps_ahead or violation.response.moved_training.any():
                return False
        [self._target_column] = columns
        if self._violations(replace(change, only_column=self._target_column)):
            return False
        self._steps_known_ahead = steps_ahead
        self._findings.caveats.append(SameRowInputs(names[self._target_column]))
        return True

    def _row_in_forecast_span(self, share: float, share_without_truth: float) -> int:
        """Return the row that lies this share of the way through the forecast rows, from 0 to 1.

        Forecasts whose truth was not found go by the second share. Of several series, the latest
        row is taken.
        """
        rows = []
        for series in self.reached or self.perhaps_past_the_end:
            span = len(series) // self._forecasts_per_row.get(series, 1)
            whole = span if series.kept_rows is None else series.length_with_fitted
            is_more_than_test = whole > len(series) or span > (self._last_row + 1) // 2
            if series.source != "score" and is_more_than_test:
                span = min(span, whole // 10)
            truth = self._truths.get(series)
            share_left = 1 - (share if truth else share_without_truth)
            rows_left = max(1, int(share_left * (span - series.steps_ahead + 1)))
            rows.append(int(truth.rows[-rows_left]) if truth else self._last_row + 1 - rows_left)
        return max(0, *rows)

    def _violations_of_proportion(self, change: DataChange) -> list[Violation]:
        """Check that where one row moved several forecasts, many rows move as many times more.

        A series that fails has no such excuse, so the change of the last row is judged again, and
        its violations are returned.
        """
        changed_rows, any_failed = self._last_row + 1 - change.cut, False
        for series, per_row in list(self._forecasts_per_row.items()):
            expected = per_row * changed_rows
            if (
                changed_rows < 4
                or self._reruns.response(series, change).moved_count < 0.7 * expected
            ):
                del self._forecasts_per_row[series]
                any_failed = True
                if series.is_one_by_one:  # It may be a recursion that starts afresh now and then.
                    self._findings.unexplained.append(series)
                    self.remaining.remove(series)
        return self._violations(DataChange(self._last_row)) if any_failed else []

    def _violations_after_gaps(self) -> list[Violation]:
        """Return the signs of a leak that show only if the data changes from just after a gap.

        The first and the last gap of each sort among the forecast rows are tried.
        """
        first_row, cuts = self._row_in_forecast_span(0.03, 0.03), set()
        target_columns = {truth.column for truth in self._truths.values()}
        for rows in _rows_after_gaps(self._reruns, target_columns):
            in_span = rows[(rows >= first_row) & (rows <= self._last_row)].tolist()
            cuts |= {*in_span[:1], *in_span[-1:]}
        for cut in sorted(cuts):
            violations = self._violations(DataChange(cut))
            # If the gap is the cause, nothing shows one row later.
            if violations and not self._violations(DataChange(cut + 1)):
                return [replace(violation, is_after_gap=True) for violation in violations]
        return []

    def _violations_by_choice(self, change: DataChange) -> list[Violation]:
        """Return a violation if changing the test rows makes the script pick another model."""
        from_models = [series for series in self.reached if series.source == "model"]
        rivals = (pair[0] for pair in combinations(from_models, 2) if _are_rivals(*pair))
        if self._findings.past_the_end or (series := next(rivals, None)) is None:
            return []  # A choice for forecasts past the end may use any row.
        response = self._reruns.response(series, change)
        unsteady_choices = ForecastResponse(series, self._reruns.repeat).changed_choices
        if set(response.changed_choices) <= set(unsteady_choices):
            return []
        return [Violation(self._reruns.as_made(change), response, response.moved_count)]

    def _moved_targets(self, series: ForecastSeries, change: DataChange) -> list[Mask]:
        """For each table that may hold a series' true values, mark the columns that a change moves.

        Tables of five or fewer distinct values are class labels, and are left out.
        """
        before = series.possible_targets(series.base)
        after = series.possible_targets(self._reruns.run_with(change))
        return [
            moved_columns(old, new)
            for old, new in zip(before, after, strict=True)
            if old is not None and np.unique(old).size > 5
        ]

    def _violations_by_own_target(
        self, series: ForecastSeries, wide_change: DataChange
    ) -> list[Violation]:
        """Return a violation if the last forecast depends on the same row and column as its target.

        This serves a series whose true values are no copy of the data, such as differences.
        `wide_change` covers much of the test span, and shows which tables hold those values.
        """
        data, last_row = self._reruns.data, self._last_row
        targets = self._moved_targets(series, wide_change)
        if not any(map(np.any, targets)):
            if series in self.reached and self._truths.keys().isdisjoint(self.reached):
                self._findings.caveats.append(BlindSpot.TRUTH_NOT_FOUND)
            return []
        if last_row + 1 < len(data):
            moved_later = self._moved_targets(series, DataChange(last_row + 1))
            pairs = zip(targets, moved_later, strict=True)
            if any(target.any() and (later >= target).all() for target, later in pairs):
                return []
        if data.steps_spanned(last_row, last_row) > 1 or self._output_depends_on_later_rows():
            return []
        # Other columns of the same time may be known. The target's own column is not.
        for column in range(len(data.column_names)):
            change = DataChange(last_row, only_column=column)
            if (response := self._reruns.response(series, change)).moved_count:
                by_column = self._moved_targets(series, replace(wide_change, only_column=column))
                pairs = zip(targets, by_column, strict=True)
                if all(moved.any() for target, moved in pairs if target.any()):
                    return [Violation(self._reruns.as_made(change), response, 0)]
        return []

    def try_changes(self, ways_to_change: Sequence[str]) -> Iterator[list[Violation]]:
        """Change the data in one way after another, and yield the signs of a leak from each."""
        yield self._violations(DataChange(self._last_row))
        if not (self.reached or self.perhaps_past_the_end):
            return
        # The span's edge is spared, as splits are often rough. Without its truth, the span may
        # begin with rows that served for validation.
        cut = self._row_in_forecast_span(0.2, share_without_truth=0.7)
        yield self._violations_of_proportion(DataChange(cut))
        yield self._violations_after_gaps()
        for manner in ways_to_change:
            change = DataChange(cut, manner)
            yield self._violations(change) or self._violations_by_choice(change)
        for series in self.reached:
            lacks_truth = series.source != "variable" and series not in self._truths
            if lacks_truth and series in self.remaining:
                yield self._violations_by_own_target(series, DataChange(cut))
        if self._steps_known_ahead:
            self._steps_known_ahead = 0
            yield self._violations(DataChange(cut, only_column=self._target_column))


def search_for_leak(
    reruns: Reruns, all_series: Sequence[ForecastSeries], last_rows: Sequence[int] = ()
) -> SearchFindings:
    """Change the data in one way after another until a leak shows, and return all that was found.

    `last_rows` are those that an earlier search found, which spares this one the bisection.
    """
    findings, known_last_rows = SearchFindings(), iter(last_rows)
    ways_to_change = _WAYS_TO_CHANGE[:1] if reruns.base.training == "skipped" else _WAYS_TO_CHANGE
    # Forecasts past the end use later rows than the scored ones, which then need a round more.
    while not findings.tested:
        forecasts = [series for series in all_series if series.is_surely_forecast]
        if not forecasts:
            break
        last_row = next(known_last_rows, None) or _find_last_row(reruns, forecasts)
        if last_row < 0:
            break
        findings.last_rows.append(last_row)
        search = _SearchRound(reruns, all_series, last_row, findings)
        search.classify_series()
        findings.violations = next(filter(None, search.try_changes(ways_to_change)), [])
        findings.tested = [series for series in search.reached if series in search.remaining]
        findings.past_the_end += search.perhaps_past_the_end
        left = [series for series in search.remaining if series not in search.perhaps_past_the_end]
        if findings.violations or len(left) == len(all_series):
            break
        all_series = left
    return findings
