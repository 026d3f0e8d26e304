"""What every series experiment checks unasked, and what it says when a check matters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from hipot.experiments.findings import Comparison, GuardFinding, LookAhead, SeriesCase
from hipot.experiments.guards import by_model, comparisons, given_away
from hipot.experiments.models import Model
from hipot.experiments.series.baselines import Forecaster
from hipot.experiments.series.pipeline import TRIALS, Query, Windows
from hipot.experiments.series.plan import Run
from hipot.experiments.series.settings import ProtocolSettings
from hipot.records import Score
from hipot.trials.trial import Runner, Trial

BASELINES = {
    "repeat-last-value": "repeating the last value",
    "least-squares": "least squares on the same windows",
}
LOOK_AHEAD = ("looks_ahead", "look_ahead_shift")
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


def _leaks(labels: Mapping[str, str], scores: Sequence[Score]) -> Iterator[LookAhead]:
    tests = [score for score in scores if score.metric == "looks_ahead" and score.model in labels]
    shift = max((s.value or 0 for s in scores if s.metric == "look_ahead_shift"), default=0)
    for value, guard in (1, "look-ahead"), (None, "look-ahead-open"):
        if flagged := [score for score in tests if score.value == value]:
            models = dict.fromkeys((labels[score.model], score.protocol) for score in flagged)
            yield LookAhead(guard, flagged, list(models), shift if value else None)


def findings(
    listed: Sequence[Model], scores: Sequence[Score], settings: ProtocolSettings
) -> Iterator[GuardFinding]:
    """Each guard speaks once, of the first case in which it matters."""
    labels = {model.name: model.label for model in listed}
    yield from _leaks(labels, scores)
    metric, several = settings.metrics.names[0], len(settings.data.columns) > 1
    cases = dict.fromkeys(
        SeriesCase(score.dataset, score.protocol, score.lookback, score.horizon)
        for score in scores
        if score.metric == metric and score.lookback
    )
    by_guard: dict[str, list[Comparison]] = {}
    for case in cases:
        in_case = [
            score
            for score in scores
            if (score.dataset, score.horizon) == (case.dataset, case.horizon)
            and score.lookback in (case.lookback, None)
        ]
        measured = by_model(in_case, metric, case.protocol, labels | BASELINES)
        exact = given_away(BASELINES, measured) if several else ()
        for finding in (*exact, *comparisons(listed, BASELINES, measured)):
            by_guard.setdefault(finding.guard, []).append(replace(finding, case=case))
    for affected in by_guard.values():
        yield replace(affected[0], cases_affected=len(affected), cases=len(cases))
