"""What every series experiment checks unasked, and what it says when a check matters."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hipot.experiments.guards import Measured, comparisons, given_away, some
from hipot.experiments.models import Model
from hipot.experiments.series.baselines import Forecaster
from hipot.experiments.series.pipeline import TRIALS, Query, Windows
from hipot.experiments.series.plan import Run
from hipot.experiments.series.settings import Settings
from hipot.experiments.study import Study
from hipot.records import Score
from hipot.results import Found
from hipot.trials.trial import Runner, Trial

BASELINES = {
    "repeat-last-value": "repeating the last value",
    "least-squares": "least squares on the same windows",
}
LOOK_AHEAD = ("looks_ahead", "look_ahead_shift")
_LEAKS = (
    'In our re-run "{name}", changing only the future moves earlier forecasts of {models}, by up '
    "to {shift:.3g} in the series' units."
)
_OPEN = (
    'In our re-run "{name}" it cannot clear {models}. Either seeded runs differ, or the data was '
    "cleaned or reordered with later values before the test began."
)
_SHIFTED = "Check that no input column holds later values of the target."
"""A column that was shifted before it reached the file is past the look-ahead test's sight."""
# The test trains a pipeline five times, and a leak shows at any size.
_TRAINING, _TEST = 256, 64


def _probe(run: Run) -> Trial:
    """The look-ahead test of a run's pipeline, after one epoch on a few rows."""
    pipeline, family, arrays = run.pipeline, run.pipeline.family, dict(run.arrays)
    step, stop = pipeline.decompose, min(run.spans.test, run.spans.validation + _TEST)
    width = (step.window if step else pipeline.lookback) + pipeline.leads[1] - 2
    start = max(0, run.spans.validation - _TRAINING - width)
    if isinstance(family, Forecaster):
        start = 0 if run.curve.extras else max(0, start - 60 * pipeline.steps_per_day)
    if family.keras:
        family = family.model_copy(update={"epochs": 1, "patience": None, "schedule": "constant"})
    brief = {"family": family, "windows": Windows(), "seed": 0}
    brief |= {"train_stop": run.spans.validation - start, "validation_stop": None}
    query = Query(origins=(0, 0, 1), leads=pipeline.leads, past_only=run.query.past_only)
    arrays["values"] = run.curve.values[start:stop]
    label = f"look-ahead test of {run.model.name}, {run.arm.protocol}"
    trial = pipeline.model_copy(update=brief).trial([query], arrays, label)
    return replace(trial, task=f"{TRIALS}:probe")


def look_ahead(runs: Sequence[Run], runner: Runner) -> Iterator[Score]:
    """One test for each model and protocol."""
    first = list({(run.arm.protocol, run.arm.model.name): run for run in reversed(runs)}.values())
    for run, found in zip(first, runner.run(list(map(_probe, first))), strict=True):
        if found is None:
            continue
        leaks, shift = (float(found[metric]) for metric in LOOK_AHEAD)
        # The test starts from what the source gave, so it cannot clear what the source did.
        untested = not leaks and run.arm.settings.data.source.reads_ahead
        about = {"horizon": None, "lookback": None, "shortened": False}
        for metric, value in zip(LOOK_AHEAD, (None if untested else leaks, shift), strict=True):
            yield run.arm.score(metric, value, **about)


def _leaks(study: Study, models: Sequence[Model], scores: Sequence[Score]) -> Iterator[Found]:
    labels = {model.name: model.label for model in models}
    tests = [score for score in scores if score.metric == "looks_ahead" and score.model in labels]
    shift = max((s.value or 0 for s in scores if s.metric == "look_ahead_shift"), default=0)
    for value, guard, title, text in (
        (1, "look-ahead", "Forecasts depend on later values", _LEAKS),
        (None, "look-ahead-open", "The look-ahead test is open", _OPEN),
    ):
        if found := [score for score in tests if score.value == value]:
            names = dict.fromkeys(f"{labels[s.model]} ({s.protocol})" for s in found)
            summary = text.format(name=study.name, models=some(list(names)), shift=shift)
            yield study.found(guard, title, summary, found)


def findings(
    study: Study, listed: Sequence[Model], scores: Sequence[Score], settings: Settings
) -> Iterator[Found]:
    """Each guard speaks once, of the first case in which it matters."""
    yield from _leaks(study, listed, scores)
    metric, several = settings.metrics.names[0], len(settings.data.columns) > 1
    cases = dict.fromkeys(
        (score.dataset, score.protocol, score.horizon, score.lookback)
        for score in scores
        if score.metric == metric and score.lookback
    )
    found: dict[str, list[Found]] = {}
    for dataset, protocol, horizon, lookback in cases:
        own = [s for s in scores if (s.dataset, s.horizon) == (dataset, horizon)]
        measured = Measured([s for s in own if s.lookback in (lookback, None)], metric, protocol)
        on = f"({dataset}, {protocol}, lookback {lookback}, horizon {horizon})"
        exact = given_away(study, BASELINES, measured, _SHIFTED, on) if several else ()
        for each in (*exact, *comparisons(study, listed, BASELINES, measured, on)):
            found.setdefault(each.id, []).append(each)
    for first, *others in found.values():
        more = f" It is so in {1 + len(others)} of {len(cases)} cases." * (len(cases) > 1)
        yield first.model_copy(update={"summary": first.summary + more})
