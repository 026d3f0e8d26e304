"""`assess`, which takes a fleet's oil tests to DP, remaining life and an order of attention.

It judges each sample by itself, taking the worse of its kinds of evidence, and leaves the weighing
of each transformer's history to `transformers`.
"""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from hipot.errors import InputError
from hipot.life import ranges
from hipot.life.fleet import (
    ANFIS,
    INPUTS,
    MEASURED,
    DetailedFlag,
    Flag,
    Flagged,
    Fleet,
    decimal_years,
    worded,
)
from hipot.life.model import (
    FURAN_FACTOR,
    NEW_PAPER_DP,
    DpModel,
    Method,
    calibrated_for_fleet,
    train,
    why_untrainable,
)
from hipot.life.ranges import AgeingConditions, Conditions, Range, oil_flags
from hipot.life.transformers import (
    Timeline,
    Transformers,
    build_timeline,
    clean_new_oil,
    rank_transformers,
)
from oilpaper import ageing
from oilpaper.arrays import BoolArray, FloatArray, IntArray
from oilpaper.life.history import overrules
from oilpaper.life.screening import AGED_DP

HOT_SPOT_STEP_K = 10

_LOWEST_DP = 100  # With NEW_PAPER_DP, the span of real paper in Section 2.1 of Prasojo et al.


@dataclass(frozen=True)
class FleetAssessment:
    """A fleet's assessment: its ranked `transformers`, and what each sample shows by itself.

    The other arrays and lists have an entry for each sample, in the fleet's order.
    """

    fleet: Fleet
    transformers: Transformers
    as_of: date
    timeline: Timeline
    dp: Range
    dp_source: list[str | None]
    """`measured`, the name of a furan relation, or `anfis`."""
    conditions: Conditions
    percent_left: Range
    years: Range
    """From the sample's date until DP 200."""
    flagged: Flagged
    ageing: AgeingConditions
    model: DpModel | None
    furan_factor: float
    notes: tuple[str, ...]

    @cached_property
    def condition(self) -> list[str | None]:
        """Each sample's condition as text, or None where it has no estimate."""
        texts = np.array(self.conditions.worded(), dtype=object)
        texts[np.isnan(self.dp.value)] = None
        return list(texts)

    @cached_property
    def flags(self) -> list[tuple[str, ...]]:
        """Each sample's flags as text, such as `wet oil`."""
        return worded(self.flagged)

    @property
    def ranking(self) -> IntArray:
        """The index of the sample behind each ranked transformer's estimate, the worst first."""
        return self.transformers.sample[: self.transformers.ranked]

    def years_at(self, shift_kelvin: float) -> FloatArray:
        """Return each sample's years of life left if its hot spot were higher by so many kelvin."""
        return self.ageing.hotter(shift_kelvin).years_left(self.dp).value


def assess(
    fleet: Fleet,
    *,
    model: DpModel | Method = "default",
    as_of: date | None = None,
    arrhenius_constant: float | None = None,
    furan_factor: float = FURAN_FACTOR,
) -> FleetAssessment:
    """Estimate the DP and the life left of each sample, and of each transformer.

    Args:
        fleet: From `read_fleet`.
        model: For the samples without furan: a trained model, or which one to train on the rest.
        as_of: The day to age the transformers to; today by default. Later samples are left out.
        arrhenius_constant: Per hour, in place of all cases of moisture and oxygen.
        furan_factor: By how many times furan may differ between transformers of one DP.
    """
    if arrhenius_constant is not None and not 1e6 <= arrhenius_constant <= 1e11:
        raise InputError(
            f"--arrhenius-constant {arrhenius_constant:g} is not between 1e6 and 1e11 per hour. "
            f"That of dry kraft paper is {ageing.KRAFT_PER_HOUR:g}."
        )
    if not 1 <= furan_factor <= 100:
        raise InputError(f"--furan-factor {furan_factor:g} is not between 1 and 100.")
    day = as_of or date.today()
    end_of_day = float(decimal_years(np.datetime64(day, "D") + np.timedelta64(86_399, "s")))
    timeline = build_timeline(fleet, end_of_day)
    is_counted = np.isin(np.arange(len(fleet)), timeline.order)
    has_furan, other_fluid = ~np.isnan(fleet.furan_ppm), is_counted & fleet.service.other_fluid
    measured = np.where(is_counted, fleet.test("dp"), np.nan)
    lacking = is_counted & np.isnan(measured) & ~has_furan & ~other_fluid
    is_modelled = is_counted & ~has_furan & fleet.has_inputs
    fitted, notes = _model_for(fleet, model, lacking, is_modelled)
    is_modelled &= fitted is not None
    modelled, model_flags = ranges.modelled_dp(fleet, fitted, is_modelled, furan_factor)
    # Unlike furan, what ANFIS reads does not come back from the paper, however old the change is.
    no_evidence = clean_new_oil(fleet, timeline) | (
        timeline.after_oil_change & (modelled.value > AGED_DP)
    )
    modelled = modelled.map(lambda end: np.where(no_evidence, np.nan, end))
    furan = ranges.furan_dp(fleet, fleet.furan_ppm, fleet.furan_side, furan_factor)
    # The worse kind of evidence stands. Furan below detection contradicts no measured DP.
    is_worse = (furan.value < measured) & (fleet.furan_side >= 0)
    by_furan = is_counted & has_furan & ~no_evidence & (np.isnan(measured) | is_worse)
    by_model = ~np.isnan(modelled.value) & (
        np.isnan(measured) | overrules(modelled.value, measured)
    )
    dp = furan.where(by_furan, modelled.where(by_model, ranges.measured_dp(measured)))
    known, side = ~np.isnan(dp.value), np.where(by_furan, fleet.furan_side, 0)
    notes += _left_out(timeline)
    if not (known | no_evidence | other_fluid).any():
        raise InputError(" ".join([f"No sample in {fleet.source} can be assessed.", *notes]))

    transformers, history_flags = rank_transformers(
        fleet,
        timeline,
        modelled,
        no_evidence,
        as_of_year=end_of_day,
        arrhenius_constant=arrhenius_constant,
        furan_factor=furan_factor,
    )
    has_later_sample = np.zeros(len(fleet), dtype=bool)
    has_later_sample[timeline.order] = np.diff(timeline.samples.unit, append=-1) == 0
    is_beyond_relation = (fleet.furan_dp < _LOWEST_DP) | (fleet.furan_dp > NEW_PAPER_DP)
    flags: Flagged = {
        Flag.SIMULATED: np.full(len(fleet), fleet.simulated),
        **{DetailedFlag(Flag.LEFT_OUT, reason): rows for reason, rows in timeline.left_out.items()},
        **{flag: is_counted & shown for flag, (_, shown) in oil_flags(fleet).items()},
        **model_flags,
        Flag.FURAN_UNDETECTED: side < 0,
        Flag.FURAN_OVER_RANGE: side > 0,
        Flag.FURAN_BEYOND_RELATION: by_furan & is_beyond_relation & (side == 0),
        **history_flags,
        Flag.CLEAN_NEW_OIL: no_evidence,
        Flag.OTHER_FLUID: other_fluid,
        **{
            DetailedFlag(Flag.LACKS_INPUT, name): lacking & np.isnan(fleet.test(name))
            for name in INPUTS
        },
        Flag.NO_ESTIMATE: is_counted & ~known,
        Flag.EARLIER_SAMPLE: has_later_sample,
    }
    is_undecided = by_model & ranges.spans_aged_and_good(dp) | (side > 0) & (dp.value > AGED_DP)
    sources = np.select([~known, by_furan, by_model], ["", fleet.relations, ANFIS], MEASURED)
    water, oxygen = ranges.likely_saturation(fleet), fleet.test("o2")
    ageing_conditions = AgeingConditions(
        fleet.hot_spot_celsius, fleet.upgraded, water, oxygen, arrhenius_constant
    )
    return FleetAssessment(
        fleet,
        transformers,
        day,
        timeline,
        dp,
        [source or None for source in sources.tolist()],
        Conditions(dp.value, -side, is_undecided),
        ranges.percent_left(dp),
        ageing_conditions.years_left(dp),
        flags,
        ageing_conditions,
        fitted,
        furan_factor,
        (*fleet.notes, *notes),
    )


def _left_out(timeline: Timeline) -> list[str]:
    """Return a note that counts the samples left out for each reason, or no note if none was."""
    counts = [f"{reason}, {n:,}" for reason, rows in timeline.left_out.items() if (n := rows.sum())]
    return [f"Samples left out: {'; '.join(counts)}."] if counts else []


def _model_for(
    fleet: Fleet, model: DpModel | Method, lacking: BoolArray, complete: BoolArray
) -> tuple[DpModel | None, list[str]]:
    """Return the model for samples without furan, training one if need be, and notes on its gaps.

    The model is None if none is needed or none can be trained. Samples that are `lacking` have
    neither furan nor a DP, and `complete` ones have every input but no furan.
    """
    if isinstance(model, DpModel) and model.simulated and not fleet.simulated:
        raise InputError("The model was fitted to simulated data: it assesses no real transformer.")
    notes = []
    if stranded := int((lacking & ~complete).sum()):
        cause = fleet.lacks_inputs or "Each lacks one of CO, CO2, acidity, IFT and colour."
        notes.append(f"No number for {stranded:,} of the samples without furan. {cause}")
    if isinstance(model, DpModel):
        return calibrated_for_fleet(model, fleet), notes
    if not complete.any():
        return None, notes
    if obstacle := why_untrainable(fleet):
        if not (waiting := int((lacking & complete).sum())):
            return None, notes
        remedy = "A model saved from another fleet can serve: --model."
        return None, [
            *notes,
            f"No number for {waiting:,} of the samples without furan. {obstacle} {remedy}",
        ]
    return train(fleet, model), notes
