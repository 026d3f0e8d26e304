"""One estimate for each transformer, from its whole history, and the order of attention."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from hipot.life import ranges
from hipot.life.flags import CRITICAL_DP, POOR_DP, Conditions, gas_trends, oil_flags
from hipot.life.fleet import Fleet
from hipot.life.ranges import Ageing, Range
from hipot.life.terms import (
    ANFIS,
    MEASURED,
    Action,
    Flag,
    Flagged,
    FurtherTest,
    RetestReason,
    any_of_kind,
    worded,
)
from hipot.life.timeline import Timeline
from oilpaper.arrays import BoolArray, FloatArray, IntArray
from oilpaper.life import history
from oilpaper.life.screening import AGED_DP

_Term = TypeVar("_Term")

STALE_YEARS = 5.0
LONGEST_YEARS = 40
"""Beyond this something other than the paper ends a transformer's life."""
_WATER_YEARS = 3.0
"""How long before the evidence of DP a test of water or oxygen still counts."""


@dataclass(frozen=True)
class Retest:
    """Why a transformer's evidence will not do, and which test would."""

    reason: RetestReason
    test: FurtherTest


@dataclass(frozen=True)
class Transformers:
    """One entry for each, lowest DP first. Then come those with none, and those out of service."""

    units: list[str]
    groups: IntArray
    """As in `Fleet.groups`."""
    sample: IntArray
    """The sample that the estimate rests on; where there is no estimate, any of its own."""
    dp: Range
    """As the evidence showed it."""
    dp_source: list[str | None]
    conditions: Conditions
    evidence_year: FloatArray
    """Of the latest sample that bears the DP out; NaN if it has no date."""
    dp_as_of: Range
    """Aged from then to the as-of date."""
    years: Range
    """From the as-of date: the estimate, and the fastest and the slowest open case."""
    ageing: Ageing
    furan_ppm_per_year: FloatArray
    flagged: Flagged
    actions: dict[Action, BoolArray]
    in_service: BoolArray
    retest: list[Retest | None]
    narrowing: dict[FurtherTest, BoolArray]
    """For each test, the ranges that are too wide to act on, and that it would narrow."""

    @cached_property
    def condition(self) -> list[str]:
        return self.conditions.worded()

    @cached_property
    def flags(self) -> list[tuple[str, ...]]:
        return worded(self.flagged)

    @cached_property
    def advice(self) -> list[str]:
        """Every action that is called for, joined by semicolons."""
        return ["; ".join(actions) for actions in worded(self.actions)]

    @cached_property
    def narrow_by(self) -> list[tuple[str, ...]]:
        return worded(self.narrowing)

    @property
    def ranked(self) -> int:
        """How many are in service and have an estimate."""
        return int(np.count_nonzero(~np.isnan(self.dp.value) & self.in_service))


@dataclass(frozen=True)
class _Weighed:
    """What the history shows, for each transformer by its number or each sample by its place."""

    evidence: history.Evidence
    dp: Range
    source: NDArray[np.str_]
    side: IntArray
    trend: FloatArray
    wild: BoolArray
    undecided: BoolArray
    """The evidence, from ANFIS or a bound on furan, cannot tell aged paper from good."""
    furan_is_blind: BoolArray
    """The latest oil is new, treated or no mineral oil, so that clean furan would show nothing."""
    bound: IntArray
    """-1 or 1 where the furan that the DP rests on is above or below the laboratory's range."""


def _weigh(fleet: Fleet, line: Timeline, modelled: Range, furan_factor: float) -> _Weighed:
    order, samples = line.order, line.samples
    side = fleet.furan_side[order]
    wild = history.wild_results(samples, fleet.furan_dp[order]) & (side >= 0)
    ppm = np.where(wild, np.nan, fleet.furan_ppm[order])
    carried = history.carried_furan(samples, np.where(side < 0, np.nan, ppm))
    made, sides = np.full(len(fleet), np.nan), fleet.furan_side.copy()
    made[order], sides[order] = ppm + carried, np.where((side < 0) & (carried > 0), 0, side)
    furan = ranges.furan_dp(fleet, made, sides, furan_factor)
    # Furan in new oil counts only where, with that of the oil before, it shows aged paper.
    renewed = clean_new_oil(fleet, line)[order]
    shows_nothing = renewed & ((furan.value[order] > AGED_DP) | (sides[order] < 0))
    # An estimate that could not tell aged paper from good calls for furan, which then settles it.
    place = np.arange(order.size, dtype=float)
    is_followed = place < samples.highest(place, ~np.isnan(ppm) & ~renewed)[samples.unit]
    is_settled = is_followed & ranges.spans_aged_and_good(modelled)[order]
    guess = np.where(is_settled, np.nan, modelled.value[order])
    evidence = history.weigh(
        samples,
        measured_dp=fleet.test("dp")[order],
        furan_dp=np.where(shows_nothing, np.nan, furan.value[order]),
        undetected=(sides[order] < 0) & ~shows_nothing,
        model_dp=np.where(history.wild_results(samples, guess), np.nan, guess),
        renewed=renewed,
    )
    known, row = evidence.sample >= 0, np.r_[order, 0][evidence.sample]
    by_furan = evidence.by_furan
    dp = furan.of(row).where(by_furan, modelled.of(row))
    dp = ranges.measured_dp(evidence.dp).where(evidence.on_paper | ~known, dp)
    source = np.select(
        [~known, evidence.on_paper, by_furan], ["", MEASURED, fleet.relations[row]], ANFIS
    )
    bound = np.where(by_furan, -sides[row], 0)
    # New oil holds only part of the furan, and nothing tells how much the old oil took away.
    is_partial = by_furan & line.in_new_oil[row] & (made[row] == fleet.furan_ppm[row])
    is_latest = np.diff(samples.unit, append=-1) != 0
    has_latest_furan = place == samples.highest(place, ~np.isnan(ppm))[samples.unit]
    is_washed_out = samples.has(has_latest_furan & evidence.treated) & (evidence.dp <= AGED_DP)
    is_washed_out |= evidence.modelled & samples.has(is_followed & (guess <= AGED_DP))
    return _Weighed(
        evidence,
        replace(dp, low=np.where(is_partial, 0, dp.low)),
        source,
        np.where(is_partial, -1, bound),
        history.furan_trend(samples, np.where(side < 0, np.nan, made[order])),
        wild,
        (evidence.modelled & ranges.spans_aged_and_good(dp) & ~(evidence.tested_dp <= AGED_DP))
        | ((bound < 0) & (dp.value > AGED_DP)),
        samples.has(is_latest & (line.in_new_oil | fleet.service.other_fluid)[order])
        | is_washed_out,
        bound,
    )


def clean_new_oil(fleet: Fleet, line: Timeline) -> BoolArray:
    """Return the samples whose furan shows no ageing, in oil too new to show it."""
    return line.in_new_oil & ((fleet.furan_dp > AGED_DP) | (fleet.furan_side < 0))


def _ageing(fleet: Fleet, line: Timeline, found: _Weighed, constant: float | None) -> Ageing:
    """The worst water and oxygen since shortly before the evidence, and the latest hot spot."""
    order, samples = line.order, line.samples
    recent = ~(samples.year < found.evidence.year[samples.unit] - _WATER_YEARS)
    treated = found.evidence.treated & (found.evidence.dp <= AGED_DP)[samples.unit]

    def worst(values: FloatArray) -> FloatArray:
        # Treated oil is dry and has no air, whatever the paper is like.
        tested = samples.has(recent & ~treated & ~np.isnan(values[order]))
        return np.where(tested, samples.highest(values[order], recent), np.nan)

    latest = np.unique(fleet.groups, return_index=True)[1]
    latest[samples.unit] = order
    water, oxygen = worst(ranges.likely_saturation(fleet)), worst(fleet.test("o2"))
    return Ageing(fleet.hot_spot_celsius[latest], fleet.upgraded[latest], water, oxygen, constant)


def _flags(
    fleet: Fleet, line: Timeline, found: _Weighed, no_evidence: BoolArray, as_of: float
) -> Flagged:
    order, samples, evidence = line.order, line.samples, found.evidence
    undated, known = np.isnan(samples.year), evidence.sample >= 0
    flags: Flagged = {Flag.SIMULATED: np.full(samples.units, fleet.simulated)}
    for flag, (tested, shown) in oil_flags(fleet).items():
        # Each flag is from the latest sample that was tested for it. An undated one may be that.
        latest = samples.year == samples.highest(samples.year, tested[order])[samples.unit]
        flags[flag] = samples.has(shown[order] & (latest | undated))
    furan = samples.highest(fleet.furan_ppm[order], ~found.wild)
    measured = samples.lowest(fleet.test("dp")[order], np.ones(order.size, dtype=bool))
    flags |= gas_trends(fleet, order, samples)
    return {
        **flags,
        # By a tenth a year, and by more than a laboratory's noise at low levels.
        Flag.FURAN_RISING: found.trend > np.maximum(0.1 * furan, 0.01),
        Flag.STALE: as_of - evidence.year > STALE_YEARS,
        Flag.UNDATED: known & np.isnan(evidence.year) & (fleet.dates is not None),
        Flag.DATED_IN_FUTURE: samples.has(samples.year > as_of),
        Flag.OIL_CHANGED: line.oil_changed,
        Flag.CLEAN_NEW_OIL: samples.has(
            no_evidence[order] & ~(samples.year <= evidence.year[samples.unit])
        ),
        Flag.OTHER_FLUID: samples.has(
            np.broadcast_to(fleet.service.other_fluid, len(fleet))[order]
        ),
        Flag.FURAN_FALLEN: samples.has(evidence.treated) & (evidence.dp <= AGED_DP),
        Flag.FURAN_SHOWS_MORE: evidence.by_furan & (evidence.dp < measured - history.SCATTER_DP),
        Flag.ANFIS_SHOWS_MORE: evidence.modelled & ~np.isnan(evidence.tested_dp),
        Flag.WILD_SET_ASIDE: samples.has(found.wild),
        Flag.REWOUND: line.rewound,
        Flag.FURAN_UNDETECTED: found.bound > 0,
        Flag.FURAN_OVER_RANGE: found.bound < 0,
        Flag.OUT_OF_SERVICE: ~line.in_service,
        Flag.STATUS_UNCLEAR: line.unclear_status,
        Flag.NO_ESTIMATE: ~known,
    }


def _retests(found: _Weighed, flags: Flagged) -> list[Retest | None]:
    """Return, for each transformer in service whose evidence is stale or missing, why."""
    unknown, is_stale = np.isnan(found.dp.value), flags[Flag.STALE]
    is_aged_bound = (found.bound != 0) & (found.dp.value <= AGED_DP)
    first_that_holds = {
        None: flags[Flag.OUT_OF_SERVICE],
        RetestReason.OTHER_FLUID: (unknown | is_stale) & flags[Flag.OTHER_FLUID],
        RetestReason.CLEAN_NEW_OIL: (unknown | is_stale) & flags[Flag.CLEAN_NEW_OIL],
        RetestReason.UNTESTED: unknown,
        RetestReason.STALE: is_stale,
        RetestReason.UNDATED: flags[Flag.UNDATED],
        RetestReason.INCONCLUSIVE: found.undecided | is_aged_bound,
    }
    retests = [
        [reason and Retest(reason, test) for test in (FurtherTest.FURAN, FurtherTest.PAPER_DP)]
        for reason in first_that_holds
    ]
    chosen = np.argmax(list(first_that_holds.values()), axis=0).tolist()
    return [
        retests[reason][is_blind]
        for reason, is_blind in zip(chosen, found.furan_is_blind.tolist(), strict=True)
    ]


def _narrowing_tests(
    found: _Weighed, years: Range, ageing: Ageing, is_stale: BoolArray
) -> dict[FurtherTest, BoolArray]:
    """Return the tests that would narrow each range that is too wide to act on.

    That is a range of DP from critical to fair, or of years that begins under 20 and spans over 10.
    """
    dp, rates = found.dp, ageing.rates()
    is_dp_wide = (dp.low <= CRITICAL_DP) & ~(dp.high <= POOR_DP)
    is_dp_wide |= found.undecided
    is_wide = (years.low < 20) & (np.fmin(years.high, LONGEST_YEARS) - years.low > 10)
    # The cases of moisture and oxygen are to blame where they differ more than twofold.
    by_cases = is_wide & (rates.low > 2 * rates.high)
    lacks_water, lacks_oxygen = np.isnan(ageing.saturation_percent), np.isnan(ageing.oxygen_ppm)
    by_dp = is_dp_wide | (is_wide & (~by_cases | is_stale))
    furan_helps = (found.evidence.modelled | (found.bound != 0) | is_stale) & ~found.furan_is_blind
    return {
        FurtherTest.FURAN: by_dp & furan_helps,
        FurtherTest.PAPER_DP: by_dp & ~furan_helps,
        FurtherTest.WATER: by_cases & lacks_water,
        FurtherTest.OXYGEN: by_cases & lacks_oxygen,
        FurtherTest.PAPER_MOISTURE: by_cases & ~lacks_water & ~lacks_oxygen,
    }


def _actions(
    found: _Weighed, flags: Flagged, retests: list[Retest | None]
) -> dict[Action, BoolArray]:
    """Return, for each action, the transformers whose assessed results call for it."""
    is_due = np.array([retest is not None for retest in retests])
    # Furan that was not detected shows no ageing, however high the limit of detection.
    dp = np.where(found.undecided | (found.bound > 0), np.nan, found.dp.value)
    is_used = ~flags[Flag.OUT_OF_SERVICE]
    needs_test = is_due | (found.evidence.modelled & (dp <= AGED_DP) & is_used)
    is_watched = (dp <= AGED_DP) | flags[Flag.WILD_SET_ASIDE]
    actions = {
        Action.REPLACE: (dp <= CRITICAL_DP) & is_used,
        Action.ANALYSE_GASES: any_of_kind(flags, Flag.FAULT_GAS, Flag.GAS_RISING, Flag.GAS_FALLEN),
        Action.DRY: flags[Flag.WET_OIL],
        Action.TEST_FURAN_NOW: (needs_test & ~found.furan_is_blind)
        | (flags[Flag.FURAN_RISING] & is_used),
        Action.MEASURE_DP: needs_test & found.furan_is_blind,
        Action.TEST_FURAN_YEARLY: is_watched & is_used & ~flags[Flag.OTHER_FLUID],
        Action.JUDGE_FLUID: flags[Flag.OTHER_FLUID] & is_used,
        Action.TEST_BEFORE_RETURN: ~is_used,
    }
    return actions | {Action.ROUTINE: ~np.any(list(actions.values()), axis=0)}


def rank(
    fleet: Fleet,
    line: Timeline,
    modelled: Range,
    no_evidence: BoolArray,
    *,
    as_of_year: float,
    arrhenius_constant: float | None,
    furan_factor: float,
) -> tuple[Transformers, Flagged]:
    """Return the transformers, and the flags that their histories give to the fleet's samples.

    `modelled` is ANFIS's DP of each sample, and `no_evidence` marks those of clean, new oil.
    """
    found = _weigh(fleet, line, modelled, furan_factor)
    evidence, dp = found.evidence, found.dp
    ageing = _ageing(fleet, line, found, arrhenius_constant)
    dp_as_of = ageing.aged(dp, np.fmax(as_of_year - evidence.year, 0))
    years, flags = ageing.years_left(dp_as_of), _flags(fleet, line, found, no_evidence, as_of_year)
    retests = _retests(found, flags)

    groups = np.unique(fleet.groups[fleet.main_tank])
    groups = groups[np.lexsort([key[groups] for key in (dp.low, dp.value, ~line.in_service)])]
    first = np.unique(fleet.groups, return_index=True)[1]
    sample = np.where(evidence.sample >= 0, np.r_[line.order, 0][evidence.sample], first)[groups]

    def in_order(marked: dict[_Term, BoolArray]) -> dict[_Term, BoolArray]:
        return {term: rows[groups] for term, rows in marked.items()}

    transformers = Transformers(
        units=[fleet.units[row] for row in sample.tolist()],
        groups=groups,
        sample=sample,
        dp=dp.of(groups),
        dp_source=[source or None for source in found.source[groups].tolist()],
        conditions=Conditions(dp.value[groups], found.side[groups], found.undecided[groups]),
        evidence_year=evidence.year[groups],
        dp_as_of=dp_as_of.of(groups),
        years=years.of(groups),
        ageing=ageing.of(groups),
        furan_ppm_per_year=found.trend[groups],
        flagged=in_order(flags),
        actions=in_order(_actions(found, flags, retests)),
        in_service=line.in_service[groups],
        retest=[retests[group] for group in groups.tolist()],
        narrowing=in_order(_narrowing_tests(found, years, ageing, flags[Flag.STALE])),
    )
    of_samples = np.zeros((2, len(fleet)), dtype=bool)
    of_samples[:, line.order] = evidence.treated, found.wild
    return transformers, {
        Flag.DP_ABOVE_EARLIER: of_samples[0],
        Flag.WILD: of_samples[1],
    }
