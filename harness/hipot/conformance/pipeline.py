"""The look-ahead test, as the one property of a forecasting pipeline."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hipot.conformance.outcomes import PropertyOutcome
from hipot.conformance.snippets import leak_calls, literal_calls, program
from hipot.conformance.subject import Misbehaved, Subject
from hipot.errors import InputError
from hipot.reasons import NotComputed
from hipot.trials.host import Cause
from oilpaper.arrays import FloatArray
from oilpaper.lookahead import LookAhead, look_ahead

if TYPE_CHECKING:
    from hipot.tables import ReadOptions

# Enough history for a window of 512 and a fit, and few forecasts, each of which may be slow.
_SAMPLES, _FORECASTS = 1100, 100
_SHORTER, _FEWER_FORECASTS = (16, 32, 64, 128, 256, 640), 8


def _series(samples: int) -> FloatArray:
    """Like hourly oil temperature: a daily cycle on a drifting level."""
    random = np.random.default_rng(0)
    drift = 0.2 * random.standard_normal(samples).cumsum()
    day = 4 * np.sin(2 * np.pi * np.arange(samples) / 24)
    return np.asarray(np.round(40 + day + drift + 0.3 * random.standard_normal(samples), 2))


@dataclass(frozen=True)
class Problem:
    """What a pipeline is asked to forecast."""

    series: FloatArray | None = None
    """The user's own. Without it, one is simulated."""
    horizon: int = 1

    def last(self, samples: int) -> FloatArray:
        return _series(samples) if self.series is None else self.series[-samples:]


def read_series(path: Path, options: "ReadOptions") -> FloatArray:
    from hipot.tables import Column, read_table

    names = ("oil temperature", "top oil temperature", "OT", "value", "target", "y")
    series = read_table(path, [Column("series", names)], options).numbers["series"]
    known = np.flatnonzero(~np.isnan(series))
    if known.size < _SHORTER[0]:
        raise InputError(f"{path} has {known.size} values. The test needs {_SHORTER[0]} or more.")
    return series[known[0] : known[-1] + 1]


def _outcome(
    subject: Subject,
    fault: NotComputed | LookAhead | None = None,
    cause: Cause | None = None,
    snippet_lines: list[str] | None = None,
) -> PropertyOutcome:
    return PropertyOutcome(
        id="no-look-ahead",
        says="A forecast stays the same when the value that it forecasts, or any later, changes.",
        examples=len(subject.calls),
        fault=fault,
        cause=cause,
        snippet=program(subject.code.target, snippet_lines) if snippet_lines else "",
    )


def _tested(subject: Subject, problem: Problem, samples: int, forecasts: int) -> PropertyOutcome:
    subject.calls.clear()
    start = samples - forecasts - problem.horizon + 1
    changes: list[Misbehaved] = []

    def pipeline(series: FloatArray, start: int) -> Any:
        try:
            # Two decimals keep the snippet short.
            return subject(np.round(series, 2) if problem.series is None else series, start)
        except Misbehaved as error:
            # The test lets a pipeline refuse a gap, but filling one in place is no refusal.
            if error.cause == "changed-input":
                changes.append(error)
            raise

    try:
        found = look_ahead(pipeline, problem.last(samples), start, horizon=problem.horizon)
        if changes:
            raise changes[0]
    except ValueError as error:
        cause = error.cause if isinstance(error, Misbehaved) else "wrong-form"
        lines = literal_calls(subject.calls[-1:], changed_input=cause == "changed-input")
        return _outcome(subject, NotComputed(error=str(error)), cause, lines)
    if found.leaks:
        return _outcome(subject, found, "look-ahead", leak_calls(subject.calls, found, start))
    return _outcome(subject, None if found.conclusive else found)


def grade_pipeline(subject: Subject, problem: Problem, *, shrink: bool) -> PropertyOutcome:
    """The verdict is that of the full series. Shorter ones only serve to show a failure."""
    steps = problem.horizon - 1
    full = _SAMPLES + 3 * steps if problem.series is None else problem.series.size
    if full <= 2 * steps + _FEWER_FORECASTS:
        raise InputError(f"{full} values are too few for --horizon {problem.horizon}.")
    outcome = _tested(subject, problem, full, min(_FORECASTS, full // 4))
    if outcome.cause in (None, "hang") or not shrink:
        return outcome
    for samples in (size + steps for size in _SHORTER if size + steps < full):
        shorter = _tested(subject, problem, samples, _FEWER_FORECASTS)
        if shorter.cause == "hang":
            return outcome
        # A series may be too short for the pipeline, which is then another crash.
        alike = outcome.cause != "crash" or shorter.fault == outcome.fault
        if shorter.cause == outcome.cause and alike:
            return replace(shorter, smallest=True)
    return replace(outcome, smallest=True)
