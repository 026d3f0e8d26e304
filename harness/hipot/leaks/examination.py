"""Takes a script from its first run to its verdict, with no more training than that needs.

The rules for each verdict are here. `leaks` needs a violation, in a script whose runs repeat.
`clean` needs a search that found none, and nothing that could have hidden one.
"""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from hipot.guest.recording import SHORTEST_SERIES
from hipot.leaks.causes import trace_causes
from hipot.leaks.datafile import ScriptData
from hipot.leaks.forecasts import ForecastSeries, find_forecasts
from hipot.leaks.reruns import MILDEST_CHANGE, CacheFinder, Reruns, stop_reason
from hipot.leaks.responses import ForecastResponse
from hipot.leaks.runs import ScriptOptions, ScriptRun, ScriptRunner
from hipot.leaks.scripts import Script
from hipot.leaks.search import SearchFindings, Violation, search_for_leak
from hipot.leaks.verdicts import (
    BlindSpot,
    ChoiceMoved,
    CodeSkipped,
    CommandsSkipped,
    DataNotReached,
    ForecastsMoved,
    ForecastsStayed,
    Incomparable,
    InputsFromElsewhere,
    LeakResult,
    LeakVerdict,
    NoForecasts,
    NothingWatched,
    Obstructed,
    OnlyPastTheEnd,
    Proof,
    TrainingEffort,
)
from hipot.word_lists import word_lists

_MOST_ARRAYS_NAMED = 8


def _latest_arrays(run: ScriptRun) -> list[str]:
    """Return the names of the last few arrays that a run assigned, which may hold its forecasts."""
    values = run.latest_values.items()
    names = [site.variable for site, table in values if len(table) >= SHORTEST_SERIES]
    return list(dict.fromkeys(reversed(names)))[:_MOST_ARRAYS_NAMED]


def _forecasts_to_test(reruns: Reruns, watch: str | None) -> list[ForecastSeries]:
    """Return the base run's forecasts, or raise `Obstructed` if it has none or none in `watch`."""
    base = reruns.base
    all_series = find_forecasts(base, reruns.row_finder, len(reruns.data))
    if watch and not any(series.source == "watched" for series in all_series):
        raise Obstructed(NothingWatched(watch, _latest_arrays(base)))
    if not any(series.is_surely_forecast for series in all_series):
        raise Obstructed(NoForecasts(bool(base.calls_of("predict")), _latest_arrays(base)))
    return all_series


def _any_moved(all_series: Iterable[ForecastSeries], run: ScriptRun, ignore_outputs: bool) -> bool:
    """Return whether any forecast, or the data behind it, differs in a run from the base run."""
    return any(ForecastResponse(series, run, ignore_outputs).moved_count for series in all_series)


def _seems_newest_first(data: ScriptData, violation: Violation) -> bool:
    """Return whether an undated file must run backwards in time, so that a violation is none.

    The sign is that its last rows landed at the head of the training data, and only there.
    """
    if data.times is not None or data.grid_rows[0] >= data.grid_rows[-1]:
        return False
    inputs, targets = violation.response.moved_training_rows
    return bool(inputs[:1].any() and not (inputs | targets)[len(inputs) // 4 :].any())


def _search(reruns: Reruns, watch: str | None, last_rows: Sequence[int] = ()) -> SearchFindings:
    """Search the script's forecasts for a leak, and raise `Obstructed` unless its runs repeat.

    `last_rows` are the last rows that reached a forecast in an earlier search.
    """
    all_series = _forecasts_to_test(reruns, watch)
    reruns.repeat = reruns.run_unchanged()
    reruns.ignores_outputs = _any_moved(all_series, reruns.repeat, ignore_outputs=False)
    if _any_moved(all_series, reruns.repeat, ignore_outputs=True):
        raise Obstructed(Incomparable.RUNS_DIFFER)
    findings = search_for_leak(reruns, all_series, last_rows)
    if not findings.violations:
        return findings
    # A seed from the clock can be the same twice in a row, and then pass for a leak.
    if _any_moved(all_series, reruns.run_unchanged(), reruns.ignores_outputs):
        raise Obstructed(Incomparable.RUNS_DIFFER)
    if _seems_newest_first(reruns.data, findings.violations[0]):
        reruns.set_data(reruns.data.reversed())
        return search_for_leak(reruns, _forecasts_to_test(reruns, watch))
    return findings


def _clean_verdict(reruns: Reruns, findings: SearchFindings, caches: CacheFinder) -> LeakVerdict:
    """Return `clean` after a search found no leak, or raise `Obstructed` if it could miss one."""
    tested, reached = findings.tested, findings.tested + findings.past_the_end
    if reruns.base.failure or reruns.ignores_outputs:
        raise Obstructed(Incomparable.RUNS_DIFFER)
    caches.rule_out_stored_leak(reruns, reached)
    if findings.unexplained and all(series.source == "model" for series in tested):
        raise Obstructed(Incomparable.ROWS_NOT_FOUND)
    other_files = reruns.base.read_files
    if not reached:
        raise Obstructed(DataNotReached(other_files))
    settings_suffix = word_lists("leaks")["settings_suffix"]
    reads_other_data = not all(settings_suffix.find(file.suffix) for file in other_files)
    has_models = any(series.source == "model" for series in reached)
    if reads_other_data and has_models and not findings.inputs_moved:
        raise Obstructed(InputsFromElsewhere(other_files))
    earliest_cut = min(change.cut for change in findings.changes)
    if unchanged := reruns.data.unchanged_number(earliest_cut):
        raise Obstructed(unchanged)
    reason: Proof = OnlyPastTheEnd()
    if tested:
        row_number = int(reruns.data.row_numbers[earliest_cut])
        reason = ForecastsStayed(len(findings.changes), row_number, max(map(len, tested)))
    caveats = list(dict.fromkeys(findings.caveats))
    if reruns.milder_change == MILDEST_CHANGE:
        caveats.append(BlindSpot.CHANGED_WITHIN_RANGE)
    return LeakVerdict(reason, training=reruns.base.training, caveats=caveats)


def _largest_shift(violations: Sequence[Violation], training: TrainingEffort) -> float | None:
    """Return the largest move of a forecast that had to stay, in standard deviations of its target.

    The final forecasts are measured if they were seen, as a component's have another scale.
    """
    from_models = [item for item in violations if item.response.series.source == "model"]
    measured = [item for item in violations if item not in from_models] or from_models
    if training == "skipped":  # Only the forecasts of a linear stand-in mean anything.
        measured = [item for item in from_models if (fit := item.response.base_fit) and fit.y.size]
    shifts = (violation.response.shift(violation.allowed) for violation in measured)
    return max((shift for shift in shifts if shift is not None), default=None)


def _leaks_verdict(
    runner: ScriptRunner, reruns: Reruns, violations: Sequence[Violation]
) -> LeakVerdict:
    """Return the verdict `leaks` for the violations of one change, with their causes and size."""
    data, training, first = reruns.data, reruns.base.training, violations[0]
    change, response, allowed = first.change, first.response, first.allowed
    causes = trace_causes(first, data.steps_spanned(change.cut, len(data) - 1), runner)
    row_number, moved = int(data.row_numbers[change.cut]), response.moved_count
    reason: Proof
    if moved > allowed:
        reason = ForecastsMoved(change.manner, row_number, moved, allowed, len(response.series))
    else:
        reason = ChoiceMoved(change.manner, row_number, response.changed_choices[-1])
    # A few epochs may leave no room for a choice that the full training would make.
    size_is_unseen = causes[0].kind == "test-choice" and response.moved_outputs.sum() <= allowed
    shift = None if size_is_unseen else _largest_shift(violations, training)
    return LeakVerdict(reason, causes, shift, training)


def _reach_verdict(runner: ScriptRunner, data: ScriptData, caches: CacheFinder) -> LeakVerdict:
    """Test the script with slow training skipped, then with a little, and return the verdict.

    A leak may show with no training. To be clean, a script must run to its end with some. It is
    trained in full if the user asks for that, or if it stops when its training is cut short.
    """

    def start_reruns(data: ScriptData, training: TrainingEffort) -> Reruns:
        """Make the script's base run under this effort of training, with its caches hidden."""
        reruns = Reruns(runner, data, training)
        caches.hide_caches(reruns)
        return reruns

    watch, findings, leak_without_training = runner.options.watch, SearchFindings(), None
    reruns = start_reruns(data, "full" if runner.options.train_fully else "skipped")
    if reruns.base.training == "skipped":
        with suppress(Obstructed):
            findings = _search(reruns, watch)
            if findings.violations:
                leak_without_training = _leaks_verdict(runner, reruns, findings.violations)
        # A linear model is blind to a scaler, so only the real one tells how much that matters.
        if leak_without_training and leak_without_training.causes[0].kind != "scaler":
            return leak_without_training
        reruns = start_reruns(reruns.data, "short")
    if reruns.base.failure and reruns.base.training == "short" and not leak_without_training:
        reruns = start_reruns(reruns.data, "full")
    try:
        findings = _search(reruns, watch, findings.last_rows)
        if findings.violations:
            return _leaks_verdict(runner, reruns, findings.violations)
        return leak_without_training or _clean_verdict(reruns, findings, caches)
    except Obstructed as obstructed:
        obstacle = stop_reason(reruns.base) if reruns.base.failure else obstructed.obstacle
        return leak_without_training or LeakVerdict(obstacle)


def examine(script: Script, data: ScriptData, options: ScriptOptions) -> LeakResult:
    """Run a script on its data and on changed copies of it, and return whether it looks ahead."""
    with (
        tempfile.TemporaryDirectory(prefix="hipot-", ignore_cleanup_errors=True) as scratch,
        closing(ScriptRunner(script, data.path, options, Path(scratch).resolve())) as runner,
    ):
        caches = CacheFinder(runner)
        verdict = _reach_verdict(runner, data, caches)
    saw_no_leak = verdict.word == "clean" or isinstance(
        verdict.reason, NoForecasts | NothingWatched
    )
    if saw_no_leak and script.skipped_code:
        verdict = LeakVerdict(CodeSkipped(script.skipped_code))
    caveats = [*verdict.caveats, *caches.caveats()]
    if script.skipped_commands:
        caveats.append(CommandsSkipped(script.skipped_commands))
    verdict = replace(verdict, caveats=caveats)
    return LeakResult(
        verdict, script.path, data.path, data.column_names, runner.run_count, runner.confinement
    )
