"""Names the kind of a proven leak, and traces it to a line of the script.

The line is that of the first variable in which late rows of the data reach earlier ones. Where no
variable shows that, the kind is told from how the models' data moved, and the line is a model's.
"""

import linecache
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hipot.guest.recording import SHORTEST_SERIES, SourceLine
from hipot.leaks.datafile import Mask
from hipot.leaks.forecasts import ForecastSeries
from hipot.leaks.responses import (
    ForecastResponse,
    TrainingChange,
    moved_rows,
    rows_moved_beyond_scale,
)
from hipot.leaks.runs import ModelCall, ScriptRun, ScriptRunner, VariableSite
from hipot.leaks.search import Violation
from hipot.leaks.verdicts import LeakCause, LeakKind
from hipot.word_lists import word_lists
from oilpaper.arrays import FloatArray

_KindAndLine = tuple[LeakKind, SourceLine | None]

_WORDS = word_lists("leaks")


class _LeakingVariable(NamedTuple):
    """A variable of the script in which changed rows of the data reached earlier ones."""

    site: VariableSite
    place: SourceLine
    """The line to blame. For a function's argument, it is the line that passed the value."""
    is_scattered: bool
    """Few of its rows moved, and those are not its last, as after a shuffle."""


def _first_leaking_variable(
    violation: Violation, changed_rows: int, compare: Callable[[FloatArray, FloatArray], Mask]
) -> _LeakingVariable | None:
    """Find the first variable in which rows moved that lie earlier than the change accounts for.

    Each is judged against the earlier variables of its length, which did not leak. The first of its
    length is judged against the number of `changed_rows`, and also leaks if all its rows or
    scattered ones moved. `compare` marks the rows that moved between two versions of a table.
    """
    series, changed_values = violation.response.series, violation.response.run.first_values
    last_call = series.calls[-1].position if series.calls else np.inf
    sound_reach: dict[int, int] = {}  # By length, the most rows from the end that rightly moved.
    for site, (calls_before, table) in series.base.first_values.items():
        if calls_before > last_call or site == series.site:
            break
        if len(table) < SHORTEST_SERIES or site not in changed_values:
            continue
        if not (moved := compare(table, changed_values[site].table)).any():
            continue
        length, reach = len(table), len(table) - int(moved.argmax())
        is_scattered = bool(moved.sum() < 0.5 * reach or (moved.mean() < 0.5 and not moved[-1]))
        # Targets move one row before their inputs, and rightly.
        is_early = reach > violation.allowed + 1
        if length in sound_reach:
            leaks = is_early and reach > sound_reach[length]
        else:  # Windows are a few rows shorter than their series.
            alike = [
                rows for other, rows in sound_reach.items() if 0 < other - length < 0.1 * length
            ]
            reaches_further = reach > max(alike, default=changed_rows)
            leaks = is_scattered or bool(moved.all()) or (is_early and reaches_further)
        if leaks:
            return _LeakingVariable(site, series.base.callers.get(site, site.place), is_scattered)
        sound_reach[length] = max(reach, sound_reach.get(length, 0))
    return None


def _holds_earlier_values(run: ScriptRun, site: VariableSite) -> bool:
    """Return whether nearly all of a variable's numbers had already stood in earlier variables.

    A shuffle makes no new numbers. A seasonal mean or a wavelet that wraps round does.
    """
    earlier_sites = takewhile(lambda other: other != site, run.first_values)
    tables = [run.first_values[other].table.ravel() for other in earlier_sites]
    earlier_values = np.concatenate([[], *tables]).astype(np.float32)
    values = run.first_values[site].table.astype(np.float32)
    return bool(np.isin(values, earlier_values).mean() > 0.9)


def _line_of(call: ModelCall) -> SourceLine | None:
    """Return the innermost line of the user's code that made a call of a model, if there is one."""
    return call.key.stack[0] if call.key.stack else None


def _as_choice_on_test(violation: Violation) -> _KindAndLine | None:
    """Blame a model, setting or epoch that was chosen on the test rows, or else return None.

    The sign is that the forecasts differ, though their training data and inputs give no reason to.
    """
    response, series = violation.response, violation.response.series
    fit, changed_fit = response.base_fit, response.changed_fit
    if fit and response.moved_validation.any() and not response.moved_training.any():
        return "test-choice", _line_of(fit)
    was_reshaped = bool(fit and changed_fit and fit.X.shape != changed_fit.X.shape)
    data_moved = response.moved_training.any() or response.moved_inputs.sum() > violation.allowed
    if response.changed_choices and (was_reshaped or not data_moved):
        return "test-choice", series.base.choices[response.changed_choices[-1]].place
    used_fits = {call.fit for call in series.base.calls.values() if call.fit}
    fit_is_gone = fit and not changed_fit
    if series.source == "model" and len(used_fits) > 1 and (fit_is_gone or not data_moved):
        return "test-choice", _line_of(series.calls[0])
    return None


def _as_training_on_test(response: ForecastResponse) -> _KindAndLine | None:
    """Blame the fit if changed rows are among its training rows, or else return None.

    They are test rows if they come last there, and the sign of a shuffled split if they do not.
    """
    if not (response.base_fit and response.training_change is TrainingChange.SOME_ROWS):
        return None
    moved = np.logical_or(*response.moved_training_rows)
    come_last = moved[moved.argmax() :].all()
    return "test-rows" if come_last else "shuffled-split", _line_of(response.base_fit)


def _as_scoring_of_fitted_rows(
    response: ForecastResponse, variable: _LeakingVariable
) -> _KindAndLine | None:
    """Blame a fit if the leaking variable holds what its model gave for rows that it had learnt."""
    base = response.series.base
    position = base.first_values[variable.site].calls_before - 1
    for call in base.calls.values():
        if call.position == position and call.fit and response.series.source != "model":
            from_model = ForecastSeries("model", base, [call])
            return _as_training_on_test(ForecastResponse(from_model, response.run))
    return None


def _cause_without_variable(violation: Violation) -> _KindAndLine:
    """Judge the kind and line of a leak that no variable shows, from how the forecasts moved."""
    response, series, allowed = violation.response, violation.response.series, violation.allowed
    if violation.is_after_gap:
        return "filling", None
    if series.site:
        return "decomposition", series.site.place
    if cause := _as_training_on_test(response):
        return cause
    fit = response.base_fit
    if fit and response.moved_training.sum() > allowed >= response.moved_inputs.sum():
        return "test-rows", _line_of(fit)  # A refit took in the row that it forecasts.
    line = _line_of(series.calls[0]) if series.calls else None
    return "target" if response.moved_count == allowed + 1 else "decomposition", line


def _kind_at_variable(violation: Violation, variable: _LeakingVariable, code: str) -> LeakKind:
    """Tell whether a leaking line, whose text is `code`, fills gaps, shuffles rows or smooths."""
    response = violation.response
    if violation.is_after_gap or _WORDS["filling_code"].find(code):
        return "filling"
    if variable.is_scattered and response.training_change is TrainingChange.SOME_ROWS:
        base = response.series.base
        if _WORDS["shuffling_code"].find(code) or _holds_earlier_values(base, variable.site):
            return "shuffled-split"
    return "decomposition"


def _kinds_and_lines(
    violation: Violation, changed_rows: int, runner: ScriptRunner
) -> list[_KindAndLine]:
    """Return the kind and line of the leak behind a violation, then of any leaking scaler."""
    response = violation.response
    any_move = _first_leaking_variable(violation, changed_rows, moved_rows)
    beyond_scale = _first_leaking_variable(violation, changed_rows, rows_moved_beyond_scale)
    is_explained_by_data = beyond_scale and response.moved_training.any()
    if not is_explained_by_data and (choice := _as_choice_on_test(violation)):
        return [choice]
    scalers: list[_KindAndLine] = []
    if any_move and not (beyond_scale and beyond_scale.place == any_move.place):
        scalers = [("scaler", any_move.place)]
    if response.base_fit and response.training_change is TrainingChange.SCALE_ONLY:
        scalers = scalers or [("scaler", _line_of(response.base_fit))]
        moved_inputs = response.inputs_moved_beyond_scale
        if response.series.is_recursive:  # Its later inputs have moved with the first forecast.
            moved_inputs = moved_inputs[:1]
        if moved_inputs.sum() <= violation.allowed:
            return scalers
    if not beyond_scale:
        if scalers and response.training_change is TrainingChange.NONE:
            return scalers
        return [_cause_without_variable(violation), *scalers]
    if cause := _as_scoring_of_fitted_rows(response, beyond_scale):
        return [cause, *scalers]
    _, _, code = _locate(beyond_scale.place, runner)
    return [(_kind_at_variable(violation, beyond_scale, code), beyond_scale.place), *scalers]


def _locate(place: SourceLine, runner: ScriptRunner) -> tuple[Path, int | None, str]:
    """Return the user's file, the notebook's cell if any, and the code at a line that was run."""
    (file, line), cell = place, ""
    if ".ipynb#" in file:
        file, _, cell = file.rpartition("#")
    path, script, project = Path(runner.project.without_mirror(file)), runner.script, runner.project
    if path == script.path.resolve():
        path, lines = script.path, script.cells[f"#{cell}" if cell else ""].split("\n")
    elif project.is_new(copy := project.copy_of(path)):  # The script wrote this code.
        lines = copy.read_text("utf-8", "replace").split("\n")
    else:
        lines = linecache.getlines(str(path))
    return path, int(cell) if cell else None, "".join(lines[line - 1 : line]).strip()[:300]


def trace_causes(violation: Violation, changed_rows: int, runner: ScriptRunner) -> list[LeakCause]:
    """Return the kind of each leak behind a violation, with its line where that can be found.

    The graver comes first, since a script may both decompose and scale the whole series.
    `changed_rows` is how many time steps of the data were changed.
    """
    causes = []
    for kind, place in _kinds_and_lines(violation, changed_rows, runner):
        if place is None:
            causes.append(LeakCause(kind))
        else:
            path, cell, code = _locate(place, runner)
            causes.append(LeakCause(kind, str(path), cell, place[1], code))
    return causes
