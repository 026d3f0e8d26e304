"""The look-ahead test, as the one property of a forecasting pipeline."""

from typing import Any

import numpy as np

from hipot.external.conformance.snippets import assignment, literal_calls, program
from hipot.external.conformance.subject import Misbehaved, Outcome, Subject
from hipot.external.host import Cause
from oilpaper.arrays import FloatArray
from oilpaper.lookahead import LookAhead, look_ahead

# Enough history for a window of 512 and a fit, and few forecasts, each of which may be slow.
_SAMPLES, _FORECASTS = 1100, 100
_SHORTER, _FEWER_FORECASTS = (16, 32, 64, 128, 256, 640), 8


def _series(samples: int) -> FloatArray:
    """Like hourly oil temperature: a daily cycle on a drifting level."""
    random = np.random.default_rng(0)
    drift = 0.2 * random.standard_normal(samples).cumsum()
    day = 4 * np.sin(2 * np.pi * np.arange(samples) / 24)
    return np.asarray(np.round(40 + day + drift + 0.3 * random.standard_normal(samples), 2))


def _outcome(subject: Subject, cause: Cause | None = None, **fields: Any) -> Outcome:
    return Outcome(
        id="no-look-ahead",
        says="A forecast stays the same when the value that it forecasts, or any later, changes.",
        passed=cause is None,
        cause=cause,
        examples=len(subject.calls),
        **fields,
    )


def _leak(subject: Subject, found: LookAhead, start: int) -> Outcome:
    tried = [call["series"] for call in subject.calls]
    series = next(one for one in tried if np.isnan(one).any() == ("gap" in found.change))
    cut = found.cut
    changed = next(
        one
        for one in tried
        if np.array_equal(one[:cut], series[:cut], equal_nan=True) and one[cut] != series[cut]
    )
    lines = [
        assignment("series", series),
        assignment("future", changed[cut:]),
        f"changed = np.concatenate([series[:{cut}], future])",
        f"# Both are forecasts of sample {found.position}, from the same past:",
        *(
            f"print(np.ravel(F({name}, {start}))[{found.position - start}])"
            for name in ("series", "changed")
        ),
    ]
    problem = (
        f"The forecast of series[{found.position}] moved by {found.shift:.4g} "
        f"when series[{cut}:] was {found.change}"
    )
    snippet = program(subject.code.target, lines)
    return _outcome(subject, "look-ahead", problem=problem, snippet=snippet)


def _tested(subject: Subject, samples: int, forecasts: int) -> Outcome:
    subject.calls.clear()
    start = samples - forecasts
    changes: list[Misbehaved] = []

    def pipeline(series: FloatArray, start: int) -> Any:
        try:
            return subject(np.round(series, 2), start)  # Two decimals keep the snippet short.
        except Misbehaved as error:
            # The test lets a pipeline refuse a gap, but filling one in place is no refusal.
            if error.cause == "changed-input":
                changes.append(error)
            raise

    try:
        found = look_ahead(pipeline, _series(samples), start)
        if changes:
            raise changes[0]
    except ValueError as error:
        cause = error.cause if isinstance(error, Misbehaved) else "wrong-form"
        lines = literal_calls(subject.calls[-1:], changed_input=cause == "changed-input")
        snippet = program(subject.code.target, lines)
        return _outcome(subject, cause, problem=str(error), snippet=snippet)
    if found.leaks:
        return _leak(subject, found, start)
    hidden = f"Runs on one input differ by up to {found.noise:.3g}; a smaller leak would not show."
    return _outcome(subject, note=hidden if found.noise else "")


def grade_pipeline(subject: Subject, *, shrink: bool) -> Outcome:
    """The verdict is that of the full series. Shorter ones only serve to show a failure."""
    outcome = _tested(subject, _SAMPLES, _FORECASTS)
    if outcome.passed or outcome.cause == "hang" or not shrink:
        return outcome
    for samples in _SHORTER:
        shorter = _tested(subject, samples, _FEWER_FORECASTS)
        if shorter.cause == "hang":
            return outcome
        # A series may be too short for the pipeline, which is then another crash.
        alike = outcome.cause != "crash" or shorter.problem == outcome.problem
        if shorter.cause == outcome.cause and alike:
            return shorter.model_copy(update={"smallest": True})
    return outcome.model_copy(update={"smallest": True})
