"""The experiment's figures and its table."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from hipot.data.ett import ett_file
from hipot.experiments.oil_temperature.plan import Plan
from hipot.experiments.oil_temperature.scoring import Forecast
from hipot.records import Figure, Listing, Panel, Score, Series
from oilpaper.arrays import FloatArray, IntArray

_STRETCHES = 300
_FORECASTS_DRAWN = 96
BASELINES = {
    "repeat-last-value": "Repeat the last value",
    "same-time-yesterday": "Same time yesterday",
    "autoregression": "Linear autoregression",
    "oilpaper": "oilpaper's forecaster",
}


def _name(plan: Plan) -> str:
    title = ett_file(plan.settings.dataset).title
    return title if plan.log.source.evidence == "paper-data" else f"the stand-in for {title}"


def _label(plan: Plan, model: str) -> str:
    return plan.model(model).label if model in plan.settings.models else BASELINES[model]


def _line(plan: Plan, label: str, at: IntArray, values: FloatArray) -> Series:
    times = np.datetime_as_string(plan.log.times[at], "s").tolist()
    return Series(label=label, x=times, y=values.astype(np.float64).round(3).tolist())


def _extremes(values: FloatArray) -> IntArray:
    """The lowest and highest sample of each stretch. Plain thinning would alias the fast modes."""
    width = -(-len(values) // _STRETCHES)
    stretches = np.pad(values, (0, -len(values) % width), mode="edge").reshape(-1, width)
    firsts = width * np.arange(len(stretches))
    return np.unique([firsts + stretches.argmin(axis=1), firsts + stretches.argmax(axis=1)])


def decomposition(plan: Plan, components: FloatArray) -> Figure:
    """The series above its modes and residue."""
    names = ["Oil", *(f"IMF {number}" for number in range(1, len(components))), "Residue"]
    panels = []
    for name, values in zip(names, [plan.series, *components], strict=True):
        at = _extremes(values)
        panels.append(Panel(y_label=name, time_axis=True, series=[_line(plan, "", at, values[at])]))
    return Figure(
        id="decomposition",
        title=f"EMD of the whole of {_name(plan)}, in °C",
        evidence=plan.log.source.evidence,
        stacked=True,
        shows_data=True,
        panels=panels,
    )


def forecasts(plan: Plan, networks: Sequence[Forecast]) -> Figure:
    """The start of the test span, with a panel for each protocol."""
    first = [forecast for forecast in networks if forecast.seed == networks[0].seed]
    at = first[0].at[:_FORECASTS_DRAWN]
    panels = [
        Panel(
            title=protocol,
            y_label="Oil temperature (°C)",
            time_axis=True,
            series=[
                *(
                    _line(plan, _label(plan, each.model), at, each.values[: len(at)])
                    for each in first
                    if each.protocol == protocol
                ),
                _line(plan, "Actual", at, plan.series[at]).model_copy(update={"kind": "points"}),
            ],
        )
        for protocol in plan.settings.protocols
    ]
    return Figure(
        id="forecasts",
        title=f"Forecasts of {_name(plan)} against actual values",
        caption=f"The first {len(at)} forecasts of the test span, from one seed. {_reach(plan)}",
        evidence=plan.log.source.evidence,
        shows_data=True,
        panels=panels,
    )


def _reach(plan: Plan) -> str:
    settings = plan.settings
    text = f"Steps ahead: {settings.horizon}."
    if plan.context.shortened and settings.models:
        text += (
            f" The networks are shortened, to {settings.epochs} epochs on one sample in "
            f"{settings.stride}, so their errors are not those of the full protocol."
        )
    return text


def errors(plan: Plan, scores: Sequence[Score]) -> Listing:
    """One row for each model and protocol, as means over seeds."""
    found: defaultdict[tuple[str, str], defaultdict[str, list[float]]]
    found = defaultdict(lambda: defaultdict(list))
    for score in scores:
        if score.value is not None:
            found[score.model, score.protocol][score.metric].append(score.value)
    rows: dict[tuple[str, str], list[str | float | None]] = {}
    for (model, protocol), values in found.items():
        if not (rmse := values["rmse"]):
            continue
        plain = model in plan.settings.models and plan.model(model).decomposition is None
        shown = "any" if plain else protocol
        rows[model, shown] = [
            _label(plan, model),
            shown,
            round(fmean(rmse), 4),
            f"{min(rmse):.4f} to {max(rmse):.4f}" if len(rmse) > 1 else "",
            round(fmean(values["mae"]), 4),
            round(fmean(values["mape_nonzero"]), 2) if values["mape_nonzero"] else None,
            "".join("yes" if leaks else "no" for leaks in values["looks_ahead"]),
        ]
    order = [*plan.settings.models, *plan.settings.baselines]
    zeros = int(np.sum(plan.series[plan.start :] == 0))
    return Listing(
        title=f"Test errors on {_name(plan)}",
        caption=f"{_reach(plan)} MAPE leaves out the test span's {zeros} zeros.",
        evidence=plan.log.source.evidence,
        columns=["Model", "Protocol", "RMSE", "Over seeds", "MAE", "MAPE (%)", "Looks ahead"],
        rows=[rows[key] for key in sorted(rows, key=lambda key: order.index(key[0]))],
    )
