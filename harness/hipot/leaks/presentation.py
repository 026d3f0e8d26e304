"""Puts the result of `hipot leaks` into words, for the terminal and for JSON.

All the sentences of a verdict are here, one for each type of reason or caveat in `verdicts`.
"""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from hipot.leaks.verdicts import (
    BlindSpot,
    CachesHidden,
    Caveat,
    ChoiceMoved,
    CodeSkipped,
    CommandsSkipped,
    DataNotReached,
    Died,
    FilesUnchanged,
    ForecastsMoved,
    ForecastsStayed,
    Incomparable,
    InputsFromElsewhere,
    LeakCause,
    LeakKind,
    LeakResult,
    LeakVerdict,
    NoForecasts,
    NothingWatched,
    NumberUnchanged,
    Obstacle,
    OnlyPastTheEnd,
    PossibleCache,
    Proof,
    Raised,
    SameRowInputs,
    ScriptFailure,
    ScriptStopped,
    TimedOut,
)

_MOST_FILES_NAMED = 8
_KINDS: dict[LeakKind, str] = {
    "decomposition": "A decomposition, smoother or statistic that takes in later values",
    "scaler": "A scaler fitted on the test rows too",
    "shuffled-split": "A shuffled split, which trains on rows later than those it forecasts",
    "filling": "Gaps filled from later values",
    "test-choice": "A model, setting or epoch chosen on the test rows",
    "test-rows": "Test rows among the training rows",
    "target": "An input that holds the value being forecast",
}
_TRAINING = {
    "skipped": "Training was skipped: the arrays given to fit and predict prove the leak.",
    "short": "Training was cut short, to a few epochs or trees.",
    "full": "",
}
_WATCH = "Name the variable or the output file that holds the scored forecasts: --watch NAME."
_LANDLOCK = (
    "This system forbids user namespaces, so compiled code and other programs cannot write outside "
    "the project. If that stopped the script, have it write inside, or give --unconfined."
)
_INCOMPARABLE = {
    Incomparable.RUNS_DIFFER: (
        "Two seeded runs on the same data differ, which could hide a leak or fake one.",
        "Remove what takes a seed from the clock or the system, and run on the CPU.",
    ),
    Incomparable.ROW_COUNT_CHANGES: (
        "The script keeps another number of rows when late values change, so its forecasts cannot "
        "be paired.",
        "See whether it drops outliers by statistics of all rows, which is a leak.",
    ),
    Incomparable.ROWS_NOT_FOUND: (
        "Its forecasts could not be matched to the rows of the data.",
        _WATCH,
    ),
}
_POSSIBLE_CACHE = {
    "untried": (
        "The script reads {files}. Whether it also writes that is not known, as a run without it "
        "did not end, or there were too many files to try.",
        "Move away the files that the script made earlier, or raise --timeout.",
    ),
    "not-remade": (
        "The script reads {files}, and has a line that may write there. A leak from an earlier run "
        "may be stored there, and a run without it did not make it again under that name.",
        "If that is a cache, move it away and have the script work from the data. If not, have the "
        "script write to other names, and spell them out.",
    ),
    "differs": (
        "The script reads {files}, which it also writes. Made afresh, that shows no leak, but "
        "gives other forecasts than your copy, in which a leak may be stored.",
        "Move your copy away, and run hipot again.",
    ),
}


def _command_list(commands: Sequence[str]) -> str:
    """Return the first line of each command, joined by semicolons."""
    return "; ".join(command.partition("\n")[0].strip() for command in commands)


def _file_list(files: Iterable[Path]) -> str:
    """List up to eight files for a message, by relative paths if below the working folder."""
    here = Path.cwd()
    names = sorted(
        str(file.relative_to(here) if file.is_relative_to(here) else file) for file in files
    )
    unnamed = len(names) - _MOST_FILES_NAMED
    return ", ".join(names[:_MOST_FILES_NAMED]) + (f" and {unnamed:,} more" if unnamed > 0 else "")


def _failure_phrase(failure: ScriptFailure) -> str:
    """Say how a run failed, in words that go on from "The script"."""
    match failure:
        case Raised(error_type, place, message):
            where = f" at {place}" if place else ""
            return f"raised {error_type}{where}" + (f": {message}" if message else "")
        case Died(account):
            return account
        case TimedOut(seconds):
            return f"gave no result in {seconds:.3g} s (see --timeout)"


def _advice_on_stop(stop: ScriptStopped) -> str:
    """Return a sentence that tells the user what to try when the script did not run to its end."""
    if isinstance(stop.failure, TimedOut):
        return "If it is only slow, raise --timeout."
    if stop.misses_a_file:
        return "Give the data the file name that the script reads, and make the folders it needs."
    if isinstance(stop.failure, Raised) and stop.failure.error_type == SystemExit.__name__:
        return "If it needs options, put them last, after --."
    if stop.on_changed_data:
        return "Name the column that is forecast with --column, so that no other is changed."
    return "Mend that, or run it in its own environment with --python EXE."


def _how_to_watch(arrays: Sequence[str]) -> str:
    """Return the advice to name the forecasts with `--watch`, and the arrays to choose from."""
    return f"{_WATCH} Its latest arrays are {', '.join(arrays)}." if arrays else _WATCH


def _proof_sentences(proof: Proof) -> str:
    """Return the sentences that say why a script was found to leak, or to be clean."""
    match proof:
        case ForecastsMoved(change, first_row, moved, allowed, forecasts):
            return (
                f"The data was {change} from row {first_row:,} on. That moved {moved:,} of "
                f"{forecasts:,} forecasts. With no leak, it could move {allowed:,} at most."
            )
        case ChoiceMoved(change, first_row, variable):
            return (
                f"The data was {change} from row {first_row:,} on. That changed `{variable}`, a "
                "choice among rival forecasts of those rows."
            )
        case ForecastsStayed(changes, first_row, forecasts):
            return (
                f"The run repeats exactly. The data was changed in {changes} ways, from row "
                f"{first_row:,} or a later one on. Of {forecasts:,} forecasts, none moved that is "
                "made before the changed rows."
            )
        case OnlyPastTheEnd():
            return (
                "The script only forecasts past the end of the data, for which it may use it all."
            )


def _obstacle_and_advice(obstacle: Obstacle, result: LeakResult) -> tuple[str, str]:
    """Return one text that says why the test is inconclusive, and one that says what to do."""
    data_name = result.data.name
    match obstacle:
        case ScriptStopped():
            subject = "On changed data, the script" if obstacle.on_changed_data else "The script"
            advice = _advice_on_stop(obstacle)
            if result.confinement == "landlock":
                advice += f" {_LANDLOCK}"
            return f"{subject} {_failure_phrase(obstacle.failure).rstrip('.')}.", advice
        case NothingWatched(name, arrays):
            return (
                f'The script left no numbers in a variable or new file "{name}".',
                _how_to_watch(arrays),
            )
        case NoForecasts(predicted_fitted_rows, arrays):
            predicted = "only the rows that it had fitted" if predicted_fitted_rows else "nothing"
            return (
                "No forecasts were seen: with scikit-learn, XGBoost, Keras or PyTorch, the script "
                f"predicted {predicted}.",
                _how_to_watch(arrays),
            )
        case DataNotReached(other_files):
            advice = "Check that the script reads that file, and name the column with --column."
            if other_files:
                advice += f" It read {_file_list(other_files)}."
            return f"No change to {data_name} reached a forecast.", advice
        case InputsFromElsewhere(other_files):
            return (
                f"The forecasts' inputs do not come from {data_name}, and the script read "
                f"{_file_list(other_files)}.",
                "Give the file with the test rows as --data, or remove files that it made earlier.",
            )
        case PossibleCache(doubt, files):
            template, advice = _POSSIBLE_CACHE[doubt]
            return template.format(files=_file_list(files)), advice
        case NumberUnchanged(column, row, text):
            return (
                f'{data_name}, row {row:,}, column "{column}": hipot cannot change "{text}", so a '
                "leak through such cells would not show.",
                "Store them as plain numbers, not as text and without units or grouped digits. If "
                "the script does not use that column, name those that it does with --column.",
            )
        case CodeSkipped(commands):
            return (
                f"hipot cannot run {_command_list(commands)}, so a leak there would not show.",
                "Write that code as plain Python. If the script was exported from a notebook, test "
                "the notebook itself.",
            )
        case Incomparable():
            return _INCOMPARABLE[obstacle]


def _reason_and_advice(result: LeakResult) -> tuple[str, str]:
    """Return why the verdict is what it is and, if it is inconclusive, what the user can do."""
    reason = result.verdict.reason
    if isinstance(reason, Proof):
        return _proof_sentences(reason), ""
    return _obstacle_and_advice(reason, result)


def _note(caveat: Caveat) -> str:
    """Return the sentence that tells the user of something that the verdict does not cover."""
    match caveat:
        case SameRowInputs(target):
            return (
                f'Forecasts of "{target}" use other columns at the time that they forecast. That '
                "is sound only if those are known in advance."
            )
        case CachesHidden(files):
            return f"Hidden from each run, as it may be a cache: {_file_list(files)}."
        case FilesUnchanged(files):
            return f"Read as they are, so a leak stored there would not show: {_file_list(files)}."
        case CommandsSkipped(commands):
            return f"Not run: {_command_list(commands)}"
        case BlindSpot.TRUTH_NOT_FOUND:
            return (
                "The true values that it scores against were not found. So each forecast is shown "
                "to stop at some row, but that row may be as late as the one it forecasts."
            )
        case BlindSpot.CHANGED_WITHIN_RANGE:
            return (
                "The script stopped on values beyond the data's range, or dropped them. So a "
                "scaler by the minimum and maximum of all rows would not have shown."
            )


def _last_lines(verdict: LeakVerdict) -> Sequence[str]:
    """Return the last lines that the script printed if it stopped early, and otherwise none."""
    return verdict.reason.last_lines if isinstance(verdict.reason, ScriptStopped) else ()


def document(result: LeakResult) -> dict[str, object]:
    """Return the result of a test for leaks as the fields that `--json` prints."""
    verdict = result.verdict
    reason, advice = _reason_and_advice(result)
    return {
        "format": 1,
        "script": str(result.script),
        "data": str(result.data),
        "columns": result.changed_columns,
        "verdict": verdict.word,
        "reason": reason,
        "advice": advice,
        "causes": [asdict(cause) for cause in verdict.causes],
        "shift": verdict.shift,
        "training": verdict.training,
        "runs": result.runs,
        "confinement": result.confinement,
        "notes": [_note(caveat) for caveat in verdict.caveats],
        "last_lines": _last_lines(verdict),
        "size": verdict.size,
    }


def _cause_block(cause: LeakCause) -> str:
    """Return a paragraph that names a kind of leak, and quotes its line of code if known."""
    if not cause.line:
        return f"{_KINDS[cause.kind]}."
    cell = f", cell {cause.cell}" if cause.cell else ""
    place = f"{cause.file}{cell}, line {cause.line}"
    return f"{_KINDS[cause.kind]}.\n{place}:\n    {cause.code}".rstrip()


def _shift_sentence(verdict: LeakVerdict) -> str:
    """Return the sentence that says how far a leak moved a forecast that had to stay."""
    sentence = (
        f"A forecast that had to stay moved by {verdict.shift:.2g} standard deviations of its "
        "target"
    )
    if verdict.training == "skipped":
        sentence += ", with a linear model in place of the script's"
    if verdict.size == "negligible":
        return f"{sentence}. That is too little to matter to a score."
    return f"{sentence}."


def _wrapped(text: str) -> str:
    """Break text into lines of at most 100 characters, never within a word or at a hyphen."""
    return textwrap.fill(text, 100, break_on_hyphens=False, break_long_words=False)


def as_text(result: LeakResult) -> str:
    """Return the result of a test for leaks as the paragraphs that the terminal shows."""
    verdict = result.verdict
    reason, advice = _reason_and_advice(result)
    size = f" ({verdict.size})" if verdict.size else ""
    blocks = [f"{result.script}: {verdict.word}{size}", _wrapped(reason)]
    blocks += map(_cause_block, verdict.causes)
    if verdict.shift is not None:
        blocks.append(_wrapped(_shift_sentence(verdict)))
    if last_lines := _last_lines(verdict):
        blocks.append("\n    ".join(["The script's last lines:", *last_lines]))
    how_it_ran = (
        f"Columns changed: {', '.join(result.changed_columns)}. Runs: {result.runs}. "
        f"{_TRAINING[verdict.training]}"
    )
    blocks += map(_wrapped, filter(None, [advice, *map(_note, verdict.caveats), how_it_ran]))
    return "\n\n".join(blocks)
