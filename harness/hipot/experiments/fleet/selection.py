"""What choosing a grid on the test set does to its score, measured by nested validation."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hipot.experiments.fleet.pipeline import SCORING
from hipot.experiments.fleet.plan import Plan, Split
from hipot.records import Figure, Listing, Outcome, Panel, Series
from hipot.trials.trial import Arrays, Runner
from oilpaper import metrics
from oilpaper.arrays import FloatArray

LABELS = {
    "picked-on-test": "Grid picked on the test set",
    "picked-by-validation": "Grid picked by inner validation",
    "final": "The printed choice of grid",
    "linear": "Linear regression",
    "forest": "Random forest",
    "regularised": "Regularised ANFIS",
}


def study(plan: Plan, runner: Runner) -> Outcome:
    """Test RMSE of each way to arrive at a model, on the same splits."""
    splits = plan.splits()
    trials = [
        trial
        for split in splits
        for trial in (
            plan.baselines_trial(split),
            plan.grids_trial(split),
            *map(plan.grids_trial, plan.inner_splits(split)),
        )
    ]
    outputs, each = runner.run(trials), 2 + plan.settings.inner_folds
    errors = defaultdict(list)
    scores = []
    for split in splits:
        own = [x for x in outputs[split.repeat * each :][:each] if x is not None]
        if len(own) == each:
            for model, error in _compare(plan, split, own[0], own[1], own[2:]).items():
                errors[model].append(error)
                scores.append(plan.fleet.score("test", model, "rmse", error, seed=split.repeat))
    if not scores:
        return Outcome()
    quartiles = {LABELS[model]: np.quantile(x, [0.25, 0.5, 0.75]) for model, x in errors.items()}
    caption = plan.fleet.caption(
        f"Test RMSE of DP over {len(errors['final'])} splits into {len(splits[0].train)} training "
        f"and {len(splits[0].test)} test units. Only the first has seen the test units. {SCORING}"
    )
    title, evidence = "Choosing a model with and without the test set", plan.fleet.source.evidence
    listing = Listing(
        title=title,
        caption=caption,
        evidence=evidence,
        columns=["Model", "Lower quartile", "Median", "Upper quartile"],
        rows=[[label, *values.round(1).tolist()] for label, values in quartiles.items()],
    )
    bars = Series(kind="bar", x=list(quartiles), y=[float(x[1]) for x in quartiles.values()])
    panel = Panel(y_label="Median test RMSE of DP", series=[bars])
    figure = Figure(id="selection", title=title, caption=caption, evidence=evidence, panels=[panel])
    return Outcome(scores=scores, listings=[listing], figures=[figure])


def _compare(
    plan: Plan, split: Split, baselines: Arrays, grids: Arrays, inner: Sequence[Arrays]
) -> dict[str, float]:
    on_test = _test_errors(plan, split, grids["predicted"])
    folds = zip(plan.inner_splits(split), inner, strict=True)
    validation = sum(len(f.test) * _test_errors(plan, f, x["predicted"]) ** 2 for f, x in folds)
    others = ("linear", "forest", "regularised")
    of_others = _test_errors(plan, split, np.array([baselines[name] for name in others]))
    return {
        "picked-on-test": float(on_test.min()),
        "picked-by-validation": float(on_test[np.argmin(validation)]),
        "final": float(on_test[plan.grids.index(plan.final)]),
        **dict(zip(others, of_others.tolist(), strict=True)),
    }


def _test_errors(plan: Plan, split: Split, predicted: FloatArray) -> FloatArray:
    guesses = plan.fleet.confirmable(split.test, split.parts(predicted)[1])
    return np.array([metrics.rmse(plan.fleet.dp[split.test], guess) for guess in guesses])
