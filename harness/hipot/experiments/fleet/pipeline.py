"""The paper's own protocol: every grid on each split, the chosen one, and the units it assesses."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hipot.errors import InputError
from hipot.experiments.context import Context
from hipot.experiments.fleet import printed
from hipot.experiments.fleet.plan import Plan, Split
from hipot.records import Figure, Listing, Outcome, Panel, Score, Series
from hipot.trials.trial import Arrays
from oilpaper import metrics

Fits = Sequence[tuple[Split, Arrays]]

SCORING = (
    "Where furan is below detection, a prediction counts only up to the DP of that limit. "
    "Where no rule fires, the prediction is the middle of the training range, as in MATLAB."
)


def combinations(plan: Plan, fits: Fits) -> Outcome:
    """Training and test RMSE of every printed grid."""
    fleet = plan.fleet
    scores: list[Score] = []
    rows: list[list[str | int | float | None]] = []
    curves: dict[str, list[float]] = defaultdict(list)
    for number, (grid, row) in plan.combinations.items():
        index, model = plan.grids.index(grid), f"combination-{number}"
        errors = defaultdict(list)
        for split, fit in fits:
            train, test, _ = split.parts(fit["predicted"][index])
            for part, units, guess in (("train", split.train, train), ("test", split.test, test)):
                error = metrics.rmse(fleet.dp[units], fleet.confirmable(units, guess))
                errors[part].append(error)
                scores.append(fleet.score(part, model, "rmse", error, seed=split.repeat))
        figures = {
            "Training, printed": printed.number(row, "train"),
            "Training, re-run": float(np.median(errors["train"])),
            "Test, printed": printed.number(row, "test"),
            "Test, re-run": float(np.median(errors["test"])),
        }
        for label, value in figures.items():
            curves[label].append(value)
        rank, unknowns = np.median([fit["ranks"][index] for _, fit in fits], axis=0)
        rounded = (round(value, 1) for value in figures.values())
        rows.append([number, str(grid), int(unknowns), int(rank), *rounded])
    scores.append(fleet.score("test", "any", "lowest_median_rmse", min(curves["Test, re-run"])))
    caption = fleet.caption(f"RMSE of DP; re-runs are medians of {len(fits)} splits. {SCORING}")
    listing = Listing(
        title="Every combination of membership functions",
        caption=caption,
        evidence=fleet.source.evidence,
        columns=["No.", "Grid", "Parameters", "Rank", *curves],
        rows=rows,
    )
    panels = [
        Panel(
            title=part,
            x_label="Combination",
            y_label="RMSE of DP",
            series=[
                Series(kind="bar", label=who, x=list(plan.combinations), y=curves[f"{part}, {who}"])
                for who in ("printed", "re-run")
            ],
        )
        for part in ("Training", "Test")
    ]
    figure = Figure(
        id="combinations",
        title="Error of each combination",
        caption=caption,
        evidence=fleet.source.evidence,
        panels=panels,
    )
    return Outcome(scores=scores, listings=[listing], figures=[figure])


def final_model(plan: Plan, fits: Fits) -> Outcome:
    """All four criteria of the chosen grid, and how well its rules are determined."""
    fleet, index = plan.fleet, plan.grids.index(plan.final)
    scores: list[Score] = []
    panels = []
    for split, fit in fits:
        parts = zip(
            (("train", "Training", split.train), ("test", "Test", split.test)),
            split.parts(fit["predicted"][index]),
            split.parts(fit["uncovered"][index]),
            strict=False,
        )
        for (part, title, units), raw, uncovered in parts:
            actual, guess = fleet.dp[units], fleet.confirmable(units, raw)
            found = {
                "mae": metrics.mae(actual, guess),
                "rmse": metrics.rmse(actual, guess),
                "smape": metrics.smape(actual, guess),
                "accuracy": 100 - metrics.smape(actual, guess),
                "uncovered_percent": 100 * float(uncovered.mean()),
            }
            if part == "train":
                found["rank"], found["parameters"] = fit["ranks"][index].tolist()
            scores += [fleet.score(part, "final", *x, seed=split.repeat) for x in found.items()]
            if split is fits[0][0]:
                panels.append(_parity(title, actual.tolist(), guess.tolist()))
    figure = Figure(
        id="final-model",
        title=f"The chosen grid, {plan.final}, on the first split",
        caption=fleet.caption(SCORING),
        evidence=fleet.source.evidence,
        columns=2,
        shows_data=not fleet.simulated,
        panels=panels,
    )
    return Outcome(scores=scores, figures=[figure])


def _parity(title: str, actual: list[float], predicted: list[float]) -> Panel:
    ends = [min(actual), max(actual)]
    series = [
        Series(kind="points", label="Unit", x=actual, y=predicted),
        Series(label="No error", x=ends, y=ends),
    ]
    return Panel(title=title, x_label="DP from furan", y_label="Predicted DP", series=series)


def assessments(plan: Plan, fits: Fits, context: Context) -> Outcome:
    """DP, remaining life and years of the example units, by the chosen grid."""
    fleet, settings, index = plan.fleet, plan.settings, plan.grids.index(plan.final)
    names = [printed.key(row, "unit") for row in context.tables["units"]]
    if len(settings.arrhenius_constants) != len(names):
        raise InputError(f"arrhenius_constants needs one value for each of the {len(names)} units.")
    table = printed.rows(context, "table13", columns=["unit", "dp", "remaining", "years"])
    as_printed = {printed.key(row, "unit"): row for row in table}
    remaining, life = printed.equation(context, "remaining"), printed.equation(context, "life")
    estimates = np.array([split.parts(fit["predicted"][index])[2] for split, fit in fits]).T
    scores: list[Score] = []
    rows: list[list[str | int | float | None]] = []
    for name, values, constant in zip(names, estimates, settings.arrhenius_constants, strict=True):
        low, dp, high = np.quantile(values, [0.1, 0.5, 0.9]).tolist()
        found: dict[str, float | None] = {"dp": dp, "remaining": None, "years": None}
        if dp > 0:
            found["remaining"] = float(remaining(dp=dp))
            found["years"] = float(life(dp=dp, A=constant, HST=settings.hot_spot_rise))
        pairs = [
            cell
            for metric, value in found.items()
            for cell in (as_printed.get(name, {}).get(metric), value and round(value, 1))
        ]
        rows.append([name, *pairs, f"{low:.0f} to {high:.0f}"])
        found |= {"dp_low": low, "dp_high": high}
        scores += [fleet.score("assessment", "final", *x, case=name) for x in found.items()]
    listing = Listing(
        title="The example units, by the chosen grid",
        caption=fleet.caption(
            f"From the median DP of {len(fits)} splits. This exercises the method, and is no "
            "assessment of these transformers: the model was fitted to another fleet."
        ),
        evidence=fleet.source.evidence,
        columns=[
            "Unit",
            *(f"{x}{who}" for x in ("DP", "Life left (%)", "Years") for who in (", printed", "")),
            "DP in 80% of splits",
        ],
        rows=rows,
    )
    return Outcome(scores=scores, listings=[listing])
