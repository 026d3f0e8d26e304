"""From oil tests to DP, remaining life and an order of attention."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hipot.errors import InputError
from hipot.life import flags as flagging
from hipot.life.fleet import INPUTS, Fleet
from hipot.life.model import NEW_PAPER_DP, DpModel, Method, estimate, shortage, train
from oilpaper import ageing
from oilpaper.arrays import BoolArray, FloatArray, IntArray

FURAN_FACTOR = 2.0
HOT_SPOT_STEP_K = 10

_LOWEST_DP = 100  # With NEW_PAPER_DP, the span of real paper in Section 2.1 of Prasojo et al.


@dataclass(frozen=True)
class Range:
    """An estimate for each sample. NaN is no estimate, or an open end."""

    value: FloatArray
    low: FloatArray
    high: FloatArray

    def through(self, rising: Callable[[FloatArray], FloatArray]) -> "Range":
        """The range of a function that rises with the DP, and is zero from its end of life down."""

        def apply(dp: FloatArray) -> FloatArray:
            result = rising(np.fmax(dp, ageing.END_OF_LIFE_DP))
            return np.where(np.isnan(dp), np.nan, np.where(dp > ageing.END_OF_LIFE_DP, result, 0))

        return Range(apply(self.value), apply(self.low), apply(self.high))


@dataclass(frozen=True)
class Assessment:
    """One entry per sample, in the fleet's order."""

    fleet: Fleet
    dp: Range
    dp_source: list[str | None]
    """`chendong`, `stebbins` or `anfis`."""
    condition: list[str | None]
    percent_left: Range
    years: Range
    """Until DP 200 at the hot spot, for dry paper unless `arrhenius_constant` was given."""
    flags: list[tuple[str, ...]]
    ranking: IntArray
    """Indices of each transformer's latest sample with an estimate, the fewest years first."""
    latest: BoolArray
    """Whether a sample is the last of its transformer."""
    model: DpModel | None
    arrhenius_constant: float | None
    furan_factor: float
    notes: tuple[str, ...]

    def years_at(self, shift_kelvin: float) -> FloatArray:
        """The years, were each hot spot higher by so much."""
        return _years(self.dp, self.fleet, self.arrhenius_constant, shift_kelvin).value


def assess(
    fleet: Fleet,
    *,
    model: DpModel | Method = "default",
    arrhenius_constant: float | None = None,
    furan_factor: float = FURAN_FACTOR,
) -> Assessment:
    """Estimate each sample's DP, from its furan if it has any, and the life that follows.

    Args:
        fleet: From `read_fleet`.
        model: For the samples without furan: a trained model, or which one to train on the rest.
        arrhenius_constant: Per hour, in place of those of dry kraft and upgraded paper.
        furan_factor: By how many times furan may differ between transformers of one DP.
    """
    if arrhenius_constant is not None and not 1e6 <= arrhenius_constant <= 1e11:
        raise InputError(
            f"--arrhenius-constant {arrhenius_constant:g} is not between 1e6 and 1e11 per hour. "
            f"That of dry kraft paper is {ageing.KRAFT_PER_HOUR:g}."
        )
    if not 1 <= furan_factor <= 100:
        raise InputError(f"--furan-factor {furan_factor:g} is not between 1 and 100.")
    lacking, complete = np.isnan(fleet.furan_dp), fleet.has_inputs
    fitted, notes = _model_for(fleet, model, lacking, complete)
    modelled = lacking & complete & (fitted is not None)
    dp, model_flags = _dp(fleet, fitted, modelled, furan_factor)
    known = ~np.isnan(dp.value)
    if not known.any():
        raise InputError(" ".join([f"No sample in {fleet.source} can be assessed.", *notes]))

    order = _in_time(fleet)
    latest = _last_of_each(fleet, order)
    current = np.flatnonzero(_last_of_each(fleet, order[known[order]]))
    years = _years(dp, fleet, arrhenius_constant)
    beyond = (fleet.furan_dp < _LOWEST_DP) | (fleet.furan_dp > NEW_PAPER_DP)
    flags = {
        "simulated": np.full(len(known), fleet.simulated),
        **flagging.oil_flags(fleet),
        **model_flags,
        "furan below detection": fleet.furan_side < 0,
        "furan above the laboratory's range": fleet.furan_side > 0,
        "furan beyond the relation's range": beyond & (fleet.furan_side == 0),
        "DP above an earlier sample's": _has_risen(fleet, dp, order),
        **{f"no {n}": lacking & np.isnan(x) for n, x in zip(INPUTS, fleet.inputs.T, strict=True)},
        "no estimate": ~known,
        "earlier sample": ~latest,
    }
    sources = np.select([~known, modelled, fleet.upgraded], ["", "anfis", "stebbins"], "chendong")
    return Assessment(
        fleet,
        dp,
        [source or None for source in sources.tolist()],
        flagging.conditions(dp.value, -fleet.furan_side),
        _percent_left(dp),
        years,
        flagging.by_sample(flags),
        current[np.lexsort([x[current] for x in (dp.value, years.value)])],
        latest,
        fitted,
        arrhenius_constant,
        furan_factor,
        (*fleet.notes, *notes),
    )


def _model_for(
    fleet: Fleet, model: DpModel | Method, lacking: BoolArray, complete: BoolArray
) -> tuple[DpModel | None, list[str]]:
    """The model, if one is needed and can be had, and why any samples get no number."""
    if isinstance(model, DpModel) and model.simulated and not fleet.simulated:
        raise InputError("The model was fitted to simulated data: it assesses no real transformer.")
    notes = []
    if stranded := int((lacking & ~complete).sum()):
        cause = fleet.lacks_inputs or "Each lacks one of CO, CO2, acidity, IFT and colour."
        notes.append(f"No number for {stranded:,} of the samples without furan. {cause}")
    if isinstance(model, DpModel):
        return model, notes
    if not (waiting := int((lacking & complete).sum())):
        return None, notes
    if short := shortage(fleet):
        remedy = "A model saved from another fleet can serve: --model."
        return None, [
            *notes,
            f"No number for {waiting:,} of the samples without furan. {short} {remedy}",
        ]
    return train(fleet, model), notes


def _dp(
    fleet: Fleet, model: DpModel | None, modelled: BoolArray, furan_factor: float
) -> tuple[Range, dict[str, BoolArray]]:
    scatter = float(ageing.chendong_dp(1) - ageing.chendong_dp(furan_factor))
    centre, margin = fleet.furan_dp.copy(), np.full(len(modelled), scatter)
    outside = np.zeros(fleet.inputs.shape, dtype=bool)
    if model is not None and modelled.any():
        inputs = fleet.inputs[modelled]
        centre[modelled], own_margin = estimate(model.anfis, inputs)
        # The model learnt furan's DP, so furan's own scatter comes on top of its error.
        margin[modelled] = np.hypot(own_margin, scatter)
        outside[modelled] = model.anfis.outside_training_range(inputs)
    ceiling = np.where(modelled, NEW_PAPER_DP, math.inf)
    value = np.maximum(centre, 0)
    low = np.where(fleet.furan_side > 0, 0, np.maximum(value - margin, 0))
    high = np.where(fleet.furan_side < 0, np.nan, np.minimum(value + margin, ceiling))
    flags = {f"outside training range: {n}": x for n, x in zip(INPUTS, outside.T, strict=True)}
    return Range(value, low, high), flags | {"no rule fires": modelled & np.isnan(centre)}


def _percent_left(dp: Range) -> Range:
    open_ended = np.isnan(dp.high) & ~np.isnan(dp.value)
    closed = replace(dp, high=np.where(open_ended, NEW_PAPER_DP, dp.high))
    return closed.through(lambda dp: np.minimum(ageing.percent_remaining_life(dp), 100))


def _years(dp: Range, fleet: Fleet, constant: float | None, shift_kelvin: float = 0) -> Range:
    dry = np.where(fleet.upgraded, ageing.UPGRADED_PER_HOUR, ageing.KRAFT_PER_HOUR)
    hot_spot = fleet.hot_spot_celsius + shift_kelvin
    return dp.through(lambda dp: ageing.arrhenius_life_years(dp, hot_spot, constant or dry))


def _in_time(fleet: Fleet) -> IntArray:
    """Indices by transformer, then by date, then by furan.

    Paper does not recover, so a sample with no date is the latest if it has the most furan.
    """
    furan = np.nan_to_num(fleet.furan_ppm, nan=-1)
    dates = np.full(furan.size, "NaT", "datetime64[ms]") if fleet.dates is None else fleet.dates
    most = np.full(furan.size, -1.0)
    np.maximum.at(most, fleet.groups, furan)
    is_last = np.isnat(dates) & (furan == most[fleet.groups]) & (furan >= 0)
    return np.asarray(np.lexsort([furan, dates.view(np.int64), is_last, fleet.groups]))


def _last_of_each(fleet: Fleet, order: IntArray) -> BoolArray:
    last = np.zeros(len(fleet.units), dtype=bool)
    last[order[np.diff(fleet.groups[order], append=-1) != 0]] = True
    return last


def _has_risen(fleet: Fleet, dp: Range, order: IntArray) -> BoolArray:
    """Paper does not recover: a DP clearly above an earlier one means that the oil was treated."""
    # Lowering each transformer below all before it restarts the running minimum at its first.
    step = 1e6
    drop = step * fleet.groups[order]
    lowest = np.minimum.accumulate(np.fmin(dp.high[order], step / 2) - drop) + drop
    risen = np.zeros(len(order), dtype=bool)
    risen[order] = dp.low[order] > lowest + 1e-3
    return risen
