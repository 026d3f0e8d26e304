"""The relaxation fit on many simulated curves, and against the searched network on a few."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from hipot.experiments.context import Context
from hipot.experiments.polarization.curves import Draw, draws, simulated_curve
from hipot.experiments.polarization.planning import (
    HOLD_LAST,
    OWN_OUTPUT,
    PHYSICAL,
    TASKS,
    Candidate,
)
from hipot.experiments.polarization.settings import Settings, Survey
from hipot.records import Listing, Outcome, Score
from hipot.trials.trial import Arrays, Trial, derive_seed
from oilpaper.dielectric import FAMILIES
from oilpaper.metrics import rmse

_COLUMNS = {
    "curves": "Curves",
    "median_rmse": "Median RMSE (A)",
    "median_rmse_ratio": "Over that of holding",
    "interval_coverage": "Interval holds the truth",
    "median_low": "Median low / truth",
    "median_high": "Median high / truth",
    "within_ten_percent": "Interval within 10%",
}


def _summary(result: Arrays) -> dict[str, float]:
    low, high = result["low"], result["high"]
    values = (
        low.size,
        np.median(result["rmse"]),
        np.median(result["rmse"]) / np.median(result["hold_rmse"]),
        np.mean((low <= 1) & (high >= 1)),
        np.median(low),
        np.median(high),
        np.mean((low >= 0.9) & (high <= 1.1)),
    )
    return dict(zip(_COLUMNS, map(float, values), strict=True))


def _groups(curves: Sequence[Draw], result: Arrays) -> Iterator[tuple[str, dict[str, float]]]:
    masks = {"all": [True] * len(curves)}
    for family in FAMILIES:
        masks[family] = [draw.family == family for draw in curves]
        masks[f"{family}-drift"] = [draw.family == family and draw.drift for draw in curves]
    for name, mask in masks.items():
        if any(mask) and (name == "all" or not all(mask)):
            yield name, _summary({key: values[mask] for key, values in result.items()})


def _network_errors(
    settings: Settings, context: Context, rival: Candidate, curves: Sequence[Draw], measured_s: int
) -> dict[int, float]:
    """By the curve's index. A rollout that ran away is left out, in the network's favour."""
    made = [simulated_curve(i, d, measured_s, settings.horizon_s) for i, d in enumerate(curves)]
    trials = [
        rival.trial(
            settings,
            curve.record,
            {OWN_OUTPUT: 0},
            seed=derive_seed(context.seed, "survey", curve.name, measured_s),
            label=f"survey curve {curve.name} after {measured_s} s",
        )
        for curve in made
    ]
    return {
        index: rmse(made[index].truth, outputs[OWN_OUTPUT])
        for index, outputs in enumerate(context.runner.run(trials))
        if outputs is not None and np.isfinite(outputs[OWN_OUTPUT]).all()
    }


def _subset(errors: Mapping[int, float], result: Arrays, rival: str) -> dict[str, list[float]]:
    return {
        rival: list(errors.values()),
        PHYSICAL: result["rmse"][list(errors)].tolist(),
        HOLD_LAST: result["hold_rmse"][list(errors)].tolist(),
    }


def run_survey(settings: Settings, survey: Survey, context: Context, rival: Candidate) -> Outcome:
    """Scores have the data sets `survey-<n>s`, `survey-settled` and `subset-<n>s`."""
    curves = draws(context.seed, "survey", survey.curves)
    settled = [draw for draw in curves if draw.family == "debye" and not draw.drift]
    plans = [*((f"{s}s", s, curves) for s in survey.measured_s), ("settled", None, settled)]
    trials = [
        Trial(
            f"{TASKS}.relaxation:survey",
            f"relaxation fit, survey {name}",
            {"curves": list(map(list, group)), "measured_s": s, "horizon": settings.horizon_s},
            cost=0.05 * len(group),
        )
        for name, s, group in plans
    ]
    score = partial(
        Score,
        protocol=OWN_OUTPUT,
        horizon=settings.horizon_s,
        evidence="simulated",
        shortened=context.shortened,
    )
    scores: list[Score] = []
    rows: list[list[str | float]] = []
    duels: list[list[str | float]] = []
    for (name, seconds, group), result in zip(plans, context.runner.run(trials), strict=True):
        if result is None:
            continue
        for case, summary in _groups(group, result):
            rows.append(
                [f"{seconds} s" if seconds else "5 time constants", case, *summary.values()]
            )
            scores += [
                score(dataset=f"survey-{name}", model=PHYSICAL, case=case, metric=m, value=value)
                for m, value in summary.items()
            ]
        few = curves[: survey.network_curves]
        if seconds and (errors := _network_errors(settings, context, rival, few, seconds)):
            subset = _subset(errors, result, rival.name)
            duels.append([f"{seconds} s", len(errors), *np.median([*subset.values()], axis=1)])
            scores += [
                score(
                    dataset=f"subset-{name}", model=m, case=str(i + 1), metric="rmse", value=value
                )
                for m, values in subset.items()
                for i, value in zip(errors, values, strict=True)
            ]
    overall = Listing(
        title="The relaxation fit on many curves",
        caption="Half of the curves drift. The 90% interval is that of the conductivity. The last "
        "row has the drift-free Debye curves, measured for five of their slowest time constants.",
        evidence="simulated",
        columns=["Measured for", "Family", *_COLUMNS.values()],
        rows=rows,
    )
    against = Listing(
        title=f"The relaxation fit against {rival.model.label} fed its own output",
        caption="Median RMSE (A) on the first of those curves, with the best point of the grid.",
        evidence="simulated",
        columns=["Measured for", "Curves", rival.model.label, "Relaxation fit", "Hold last value"],
        rows=duels,
    )
    return Outcome(scores=scores, listings=[one for one in (overall, against) if one.rows])
