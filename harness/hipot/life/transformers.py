"""One estimate for each transformer from its whole history, and the order of attention.

`build_timeline` puts the samples that count in order of transformer and time, and places oil
changes and rewinds among them. `rank_transformers` then weighs each history. Paper does not
recover, while new or treated oil hides its ageing, so the lowest believable DP since the last
rewind stands. The *evidence* is the sample behind that DP. The flags, advice and retests follow
from it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from hipot.life import ranges
from hipot.life.fleet import (
    ANFIS,
    MEASURED,
    Action,
    Event,
    Flag,
    Flagged,
    Fleet,
    FurtherTest,
    LeftOut,
    RetestReason,
    any_of_kind,
    worded,
)
from hipot.life.ranges import (
    CRITICAL_DP,
    POOR_DP,
    AgeingConditions,
    Conditions,
    Range,
    gas_trends,
    oil_flags,
)
from oilpaper.arrays import BoolArray, FloatArray, IntArray
from oilpaper.life import history
from oilpaper.life.history import SampleOrder
from oilpaper.life.screening import AGED_DP

_UNDATED_YEAR = 5000.0
"""A year beyond every date, at which undated samples come, in the file's order."""
NEW_OIL_YEARS = 5.0
"""How long furan is given to come back from the paper into oil that was changed or treated."""


@dataclass(frozen=True)
class Timeline:
    """The samples that count, in order of transformer and time, and the work done between them."""

    order: IntArray
    """The samples' indices in the fleet."""
    samples: SampleOrder
    """The transformer, date and filling of oil of each sample in `order`."""
    left_out: dict[LeftOut, BoolArray]
    """Of the fleet's samples, by the reason."""
    rewound: BoolArray
    """This and the next three have an entry for each transformer."""
    oil_changed: BoolArray
    in_service: BoolArray
    unclear_status: BoolArray
    after_oil_change: BoolArray
    """For each of the fleet's samples."""
    in_new_oil: BoolArray
    """The change was within `NEW_OIL_YEARS` before the sample, or may have been."""


def build_timeline(fleet: Fleet, as_of_year: float) -> Timeline:
    """Order the samples by transformer and date, and place oil changes and rewinds among them.

    Samples from before a rewind or after `as_of_year` are left out, and work that is dated after
    that year is not yet done.
    """
    units = int(fleet.groups.max()) + 1
    sample_years = np.where(
        np.isnan(fleet.years), _UNDATED_YEAR + np.arange(len(fleet)) / len(fleet), fleet.years
    )
    by_time = np.lexsort([sample_years, fleet.groups])
    by_time = by_time[fleet.main_tank[by_time]]

    def dated(events: Sequence[Event]) -> tuple[IntArray, FloatArray]:
        """Return the transformer's number and the year of each piece of work that has been done."""
        rows = np.array([event.sample for event in events], dtype=np.int64)
        stated_years = np.array([event.year for event in events], dtype=float)
        # A yes that stays in every later row is one piece of work, done before the first of them.
        marked = np.isin(by_time, rows[np.isnan(stated_years)])
        repeated = by_time[1:][marked[1:] & marked[:-1] & (np.diff(fleet.groups[by_time]) == 0)]
        first = ~np.isin(rows, repeated)
        rows, years = (
            rows[first],
            np.where(np.isnan(stated_years), sample_years[rows], stated_years)[first],
        )
        done = ((years <= as_of_year) | (years >= _UNDATED_YEAR)) & fleet.main_tank[rows]
        return fleet.groups[rows[done]], years[done]

    rewind = np.full(units, -np.inf)
    np.maximum.at(rewind, *dated(fleet.service.rewinds))
    later = fleet.accepted & (fleet.years > as_of_year)
    # An undated rewind cannot be placed among dated samples, so those still count.
    rewound_at = np.where(
        (rewind >= _UNDATED_YEAR)[fleet.groups] & (sample_years < _UNDATED_YEAR),
        -np.inf,
        rewind[fleet.groups],
    )
    earlier = fleet.accepted & ~later & (sample_years < rewound_at)
    order = by_time[(fleet.accepted & ~later & ~earlier)[by_time]]

    unit, (changed_units, changed_years) = fleet.groups[order], dated(fleet.service.oil_changes)
    # Oil that went in with new paper has lost none of that paper's furan.
    rewound_in = rewind[changed_units]
    is_since_rewind = (changed_years > rewound_in) | (
        (rewound_in >= _UNDATED_YEAR) & (changed_years < _UNDATED_YEAR)
    )
    changed_units, changed_years = changed_units[is_since_rewind], changed_years[is_since_rewind]
    # Each transformer gets its own stretch of one axis of time, so that one search serves all.
    changes = np.unique(2 * _UNDATED_YEAR * changed_units + changed_years)
    drawn = 2 * _UNDATED_YEAR * unit + sample_years[order]
    passed = np.searchsorted(changes, drawn, side="right")
    changes_before = passed - np.searchsorted(changes, 2 * _UNDATED_YEAR * unit)
    is_recent = (drawn - np.r_[0, changes][passed] <= NEW_OIL_YEARS) | (
        sample_years[order] >= _UNDATED_YEAR
    )
    after_change, in_new_oil = np.zeros((2, len(fleet)), dtype=bool)
    after_change[order], in_new_oil[order] = changes_before > 0, (changes_before > 0) & is_recent
    return Timeline(
        order,
        SampleOrder(unit, units, fleet.years[order], changes_before),
        {**fleet.service.left_out, LeftOut.BEFORE_REWIND: earlier, LeftOut.AFTER_AS_OF: later},
        rewind > -np.inf,
        np.bincount(changed_units, minlength=units) > 0,
        *_service_status(fleet, fleet.main_tank & ~(fleet.years > as_of_year), as_of_year),
        after_change,
        in_new_oil,
    )


def _service_status(
    fleet: Fleet, usable_rows: BoolArray, as_of_year: float
) -> tuple[BoolArray, BoolArray]:
    """Return two masks of transformers: those in service, and those of them that are in doubt.

    One is out of service only if its latest usable rows all say so, and an undated row may be the
    latest. It is in doubt if its latest status is unclear, or any usable row says that it is out.
    """
    rows = SampleOrder(fleet.groups, int(fleet.groups.max()) + 1, fleet.years, fleet.groups * 0)
    latest = usable_rows & ~(fleet.years < rows.highest(fleet.years, usable_rows)[fleet.groups])
    is_out = np.broadcast_to(fleet.service.out_of_service_from <= as_of_year, len(fleet))
    in_service = rows.has(latest & ~is_out) | ~rows.has(latest)
    in_doubt = rows.has(usable_rows & is_out | latest & fleet.service.unclear_status)
    return in_service, in_service & in_doubt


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
    """The assessment of each transformer, in the order in which they need attention.

    The lowest DP comes first. After the ranked ones come those with no estimate, and then those
    that are out of service.
    """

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
    ageing: AgeingConditions
    furan_ppm_per_year: FloatArray
    flagged: Flagged
    actions: dict[Action, BoolArray]
    in_service: BoolArray
    retest: list[Retest | None]
    narrowing: dict[FurtherTest, BoolArray]
    """For each test, the ranges that are too wide to act on, and that it would narrow."""

    @cached_property
    def condition(self) -> list[str]:
        """Each transformer's condition as text, such as `poor` or `fair or worse`."""
        return self.conditions.worded()

    @cached_property
    def flags(self) -> list[tuple[str, ...]]:
        """Each transformer's flags as text, such as `furan rising`."""
        return worded(self.flagged)

    @cached_property
    def advice(self) -> list[str]:
        """The actions that each transformer calls for, as one text joined by semicolons."""
        return ["; ".join(actions) for actions in worded(self.actions)]

    @cached_property
    def narrow_by(self) -> list[tuple[str, ...]]:
        """For each transformer, the tests that would narrow a range that is too wide."""
        return worded(self.narrowing)

    @property
    def ranked(self) -> int:
        """The number of transformers with a rank: those in service that have an estimate of DP."""
        return int(np.count_nonzero(~np.isnan(self.dp.value) & self.in_service))


@dataclass(frozen=True)
class _HistoryFindings:
    """What each transformer's history shows, by its number. Only `wild` is by sample."""

    evidence: history.DpEstimates
    dp: Range
    source: NDArray[np.str_]
    """`measured`, the name of a furan relation, `anfis`, or empty where there is no DP."""
    side: IntArray
    """1 where the true DP lies above the estimate, -1 where it lies below, and otherwise 0."""
    trend: FloatArray
    """The rise of furan, in ppm a year."""
    wild: BoolArray
    """The samples, in the timeline's order, whose furan the later ones show to be an outlier."""
    undecided: BoolArray
    """The evidence, from ANFIS or a bound on furan, cannot tell aged paper from good."""
    furan_is_blind: BoolArray
    """The latest oil is new, treated or no mineral oil, so that clean furan would show nothing."""
    bound: IntArray
    """-1 or 1 where the furan that the DP rests on is above or below the laboratory's range."""


def _weigh_histories(
    fleet: Fleet, timeline: Timeline, modelled: Range, furan_factor: float
) -> _HistoryFindings:
    """Weigh each transformer's measured DP, furan and ANFIS estimates into one range of DP.

    Outliers are set aside, and furan that oil changes took away is added back. `modelled` is
    ANFIS's DP of each sample.
    """
    order, samples = timeline.order, timeline.samples
    side = fleet.furan_side[order]
    wild = history.wild_results(samples, fleet.furan_dp[order]) & (side >= 0)
    ppm = np.where(wild, np.nan, fleet.furan_ppm[order])
    carried = history.carried_furan(samples, np.where(side < 0, np.nan, ppm))
    total_ppm, sides = np.full(len(fleet), np.nan), fleet.furan_side.copy()
    total_ppm[order], sides[order] = ppm + carried, np.where((side < 0) & (carried > 0), 0, side)
    furan = ranges.furan_dp(fleet, total_ppm, sides, furan_factor)
    # Furan in new oil counts only where, with that of the oil before, it shows aged paper.
    renewed = clean_new_oil(fleet, timeline)[order]
    shows_nothing = renewed & ((furan.value[order] > AGED_DP) | (sides[order] < 0))
    # An estimate that could not tell aged paper from good calls for furan, which then settles it.
    place = np.arange(order.size, dtype=float)
    is_followed = place < samples.highest(place, ~np.isnan(ppm) & ~renewed)[samples.unit]
    is_settled = is_followed & ranges.spans_aged_and_good(modelled)[order]
    model_dp = np.where(is_settled, np.nan, modelled.value[order])
    evidence = history.estimate_dp(
        samples,
        measured_dp=fleet.test("dp")[order],
        furan_dp=np.where(shows_nothing, np.nan, furan.value[order]),
        undetected=(sides[order] < 0) & ~shows_nothing,
        model_dp=np.where(history.wild_results(samples, model_dp), np.nan, model_dp),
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
    is_partial = by_furan & timeline.in_new_oil[row] & (total_ppm[row] == fleet.furan_ppm[row])
    is_latest = np.diff(samples.unit, append=-1) != 0
    has_latest_furan = place == samples.highest(place, ~np.isnan(ppm))[samples.unit]
    is_washed_out = samples.has(has_latest_furan & evidence.treated) & (evidence.dp <= AGED_DP)
    is_washed_out |= evidence.modelled & samples.has(is_followed & (model_dp <= AGED_DP))
    model_is_unsure = evidence.modelled & ranges.spans_aged_and_good(dp)
    model_is_unsure &= ~(evidence.tested_dp <= AGED_DP)
    hides_furan = (timeline.in_new_oil | fleet.service.other_fluid)[order]
    return _HistoryFindings(
        evidence=evidence,
        dp=replace(dp, low=np.where(is_partial, 0, dp.low)),
        source=source,
        side=np.where(is_partial, -1, bound),
        trend=history.furan_trend(samples, np.where(side < 0, np.nan, total_ppm[order])),
        wild=wild,
        undecided=model_is_unsure | ((bound < 0) & (dp.value > AGED_DP)),
        furan_is_blind=samples.has(is_latest & hides_furan) | is_washed_out,
        bound=bound,
    )


def clean_new_oil(fleet: Fleet, timeline: Timeline) -> BoolArray:
    """Return the samples whose furan shows no ageing, in oil too new to show it."""
    return timeline.in_new_oil & ((fleet.furan_dp > AGED_DP) | (fleet.furan_side < 0))


def _ageing(
    fleet: Fleet, timeline: Timeline, findings: _HistoryFindings, constant: float | None
) -> AgeingConditions:
    """Return the conditions in which each transformer's paper is taken to age from here on.

    They are its latest hot spot and paper, and its worst water and oxygen since three years before
    the sample that its DP rests on.
    """
    order, samples = timeline.order, timeline.samples
    recent = ~(samples.year < findings.evidence.year[samples.unit] - _WATER_YEARS)
    treated = findings.evidence.treated & (findings.evidence.dp <= AGED_DP)[samples.unit]

    def worst(values: FloatArray) -> FloatArray:
        """Return each transformer's highest recent result, or NaN if only of treated oil."""
        # Treated oil is dry and has no air, whatever the paper is like.
        tested = samples.has(recent & ~treated & ~np.isnan(values[order]))
        return np.where(tested, samples.highest(values[order], recent), np.nan)

    latest = np.unique(fleet.groups, return_index=True)[1]
    latest[samples.unit] = order
    water, oxygen = worst(ranges.likely_saturation(fleet)), worst(fleet.test("o2"))
    return AgeingConditions(
        fleet.hot_spot_celsius[latest], fleet.upgraded[latest], water, oxygen, constant
    )


def _flags(
    fleet: Fleet,
    timeline: Timeline,
    findings: _HistoryFindings,
    no_evidence: BoolArray,
    as_of: float,
) -> Flagged:
    """Return for each flag, such as wet oil or stale evidence, the transformers that have it."""
    order, samples, evidence = timeline.order, timeline.samples, findings.evidence
    undated, known = np.isnan(samples.year), evidence.sample >= 0
    flags: Flagged = {Flag.SIMULATED: np.full(samples.units, fleet.simulated)}
    for flag, (tested, shown) in oil_flags(fleet).items():
        # Each flag is from the latest sample that was tested for it. An undated one may be that.
        latest = samples.year == samples.highest(samples.year, tested[order])[samples.unit]
        flags[flag] = samples.has(shown[order] & (latest | undated))
    furan = samples.highest(fleet.furan_ppm[order], ~findings.wild)
    measured = samples.lowest(fleet.test("dp")[order], np.ones(order.size, dtype=bool))
    flags |= gas_trends(fleet, order, samples)
    return {
        **flags,
        # By a tenth a year, and by more than a laboratory's noise at low levels.
        Flag.FURAN_RISING: findings.trend > np.maximum(0.1 * furan, 0.01),
        Flag.STALE: as_of - evidence.year > STALE_YEARS,
        Flag.UNDATED: known & np.isnan(evidence.year) & (fleet.dates is not None),
        Flag.OIL_CHANGED: timeline.oil_changed,
        Flag.CLEAN_NEW_OIL: samples.has(
            no_evidence[order] & ~(samples.year <= evidence.year[samples.unit])
        ),
        Flag.OTHER_FLUID: samples.has(
            np.broadcast_to(fleet.service.other_fluid, len(fleet))[order]
        ),
        Flag.FURAN_FALLEN: samples.has(evidence.treated) & (evidence.dp <= AGED_DP),
        Flag.FURAN_SHOWS_MORE: evidence.by_furan & (evidence.dp < measured - history.SCATTER_DP),
        Flag.ANFIS_SHOWS_MORE: evidence.modelled & ~np.isnan(evidence.tested_dp),
        Flag.WILD_SET_ASIDE: samples.has(findings.wild),
        Flag.REWOUND: timeline.rewound,
        Flag.FURAN_UNDETECTED: findings.bound > 0,
        Flag.FURAN_OVER_RANGE: findings.bound < 0,
        Flag.OUT_OF_SERVICE: ~timeline.in_service,
        Flag.STATUS_UNCLEAR: timeline.unclear_status,
        Flag.NO_ESTIMATE: ~known,
    }


def _retests(findings: _HistoryFindings, flags: Flagged) -> list[Retest | None]:
    """Return why and how each transformer should be retested, or None where it need not be.

    A retest is due in service if the evidence of DP is missing, stale, undated or inconclusive.
    """
    unknown, is_stale = np.isnan(findings.dp.value), flags[Flag.STALE]
    is_aged_bound = (findings.bound != 0) & (findings.dp.value <= AGED_DP)
    first_that_holds = {
        None: flags[Flag.OUT_OF_SERVICE],
        RetestReason.OTHER_FLUID: (unknown | is_stale) & flags[Flag.OTHER_FLUID],
        RetestReason.CLEAN_NEW_OIL: (unknown | is_stale) & flags[Flag.CLEAN_NEW_OIL],
        RetestReason.UNTESTED: unknown,
        RetestReason.STALE: is_stale,
        RetestReason.UNDATED: flags[Flag.UNDATED],
        RetestReason.INCONCLUSIVE: findings.undecided | is_aged_bound,
    }
    retests = [
        [reason and Retest(reason, test) for test in (FurtherTest.FURAN, FurtherTest.PAPER_DP)]
        for reason in first_that_holds
    ]
    chosen = np.argmax(list(first_that_holds.values()), axis=0).tolist()
    return [
        retests[reason][is_blind]
        for reason, is_blind in zip(chosen, findings.furan_is_blind.tolist(), strict=True)
    ]


def _narrowing_tests(
    findings: _HistoryFindings, years: Range, ageing: AgeingConditions, is_stale: BoolArray
) -> dict[FurtherTest, BoolArray]:
    """Return the tests that would narrow each range that is too wide to act on.

    That is a range of DP from critical to fair, or of years that begins under 20 and spans over 10.
    """
    dp, rates = findings.dp, ageing.rates()
    is_dp_wide = (dp.low <= CRITICAL_DP) & ~(dp.high <= POOR_DP)
    is_dp_wide |= findings.undecided
    is_wide = (years.low < 20) & (np.fmin(years.high, LONGEST_YEARS) - years.low > 10)
    # The cases of moisture and oxygen are to blame where they differ more than twofold.
    by_cases = is_wide & (rates.low > 2 * rates.high)
    lacks_water, lacks_oxygen = np.isnan(ageing.saturation_percent), np.isnan(ageing.oxygen_ppm)
    by_dp = is_dp_wide | (is_wide & (~by_cases | is_stale))
    furan_helps = (
        findings.evidence.modelled | (findings.bound != 0) | is_stale
    ) & ~findings.furan_is_blind
    return {
        FurtherTest.FURAN: by_dp & furan_helps,
        FurtherTest.PAPER_DP: by_dp & ~furan_helps,
        FurtherTest.WATER: by_cases & lacks_water,
        FurtherTest.OXYGEN: by_cases & lacks_oxygen,
        FurtherTest.PAPER_MOISTURE: by_cases & ~lacks_water & ~lacks_oxygen,
    }


def _actions(
    findings: _HistoryFindings, flags: Flagged, retests: list[Retest | None]
) -> dict[Action, BoolArray]:
    """Return, for each action, the transformers whose assessed results call for it."""
    is_due = np.array([retest is not None for retest in retests])
    # Furan that was not detected shows no ageing, however high the limit of detection.
    dp = np.where(findings.undecided | (findings.bound > 0), np.nan, findings.dp.value)
    is_used = ~flags[Flag.OUT_OF_SERVICE]
    needs_test = is_due | (findings.evidence.modelled & (dp <= AGED_DP) & is_used)
    is_watched = (dp <= AGED_DP) | flags[Flag.WILD_SET_ASIDE]
    actions = {
        Action.REPLACE: (dp <= CRITICAL_DP) & is_used,
        Action.ANALYSE_GASES: any_of_kind(flags, Flag.FAULT_GAS, Flag.GAS_RISING, Flag.GAS_FALLEN),
        Action.DRY: flags[Flag.WET_OIL],
        Action.TEST_FURAN_NOW: (needs_test & ~findings.furan_is_blind)
        | (flags[Flag.FURAN_RISING] & is_used),
        Action.MEASURE_DP: needs_test & findings.furan_is_blind,
        Action.TEST_FURAN_YEARLY: is_watched & is_used & ~flags[Flag.OTHER_FLUID],
        Action.JUDGE_FLUID: flags[Flag.OTHER_FLUID] & is_used,
        Action.TEST_BEFORE_RETURN: ~is_used,
    }
    return actions | {Action.ROUTINE: ~np.any(list(actions.values()), axis=0)}


def rank_transformers(
    fleet: Fleet,
    timeline: Timeline,
    modelled: Range,
    no_evidence: BoolArray,
    *,
    as_of_year: float,
    arrhenius_constant: float | None,
    furan_factor: float,
) -> tuple[Transformers, Flagged]:
    """Assess each transformer from all its samples, and put them in order of attention.

    Return them with the flags that their histories give to the fleet's samples. `modelled` is
    ANFIS's DP of each sample, and `no_evidence` marks the samples of clean, new oil.
    """
    findings = _weigh_histories(fleet, timeline, modelled, furan_factor)
    evidence, dp = findings.evidence, findings.dp
    ageing = _ageing(fleet, timeline, findings, arrhenius_constant)
    dp_as_of = ageing.aged(dp, np.fmax(as_of_year - evidence.year, 0))
    years, flags = (
        ageing.years_left(dp_as_of),
        _flags(fleet, timeline, findings, no_evidence, as_of_year),
    )
    retests = _retests(findings, flags)

    groups = np.unique(fleet.groups[fleet.main_tank])
    groups = groups[np.lexsort([key[groups] for key in (dp.low, dp.value, ~timeline.in_service)])]
    first = np.unique(fleet.groups, return_index=True)[1]
    sample = np.where(evidence.sample >= 0, np.r_[timeline.order, 0][evidence.sample], first)[
        groups
    ]

    def in_order(marked: dict[_Term, BoolArray]) -> dict[_Term, BoolArray]:
        """Return the same masks, reordered from the transformers' numbers to their ranks."""
        return {term: rows[groups] for term, rows in marked.items()}

    transformers = Transformers(
        units=[fleet.units[row] for row in sample.tolist()],
        groups=groups,
        sample=sample,
        dp=dp.of(groups),
        dp_source=[source or None for source in findings.source[groups].tolist()],
        conditions=Conditions(dp.value[groups], findings.side[groups], findings.undecided[groups]),
        evidence_year=evidence.year[groups],
        dp_as_of=dp_as_of.of(groups),
        years=years.of(groups),
        ageing=ageing.of(groups),
        furan_ppm_per_year=findings.trend[groups],
        flagged=in_order(flags),
        actions=in_order(_actions(findings, flags, retests)),
        in_service=timeline.in_service[groups],
        retest=[retests[group] for group in groups.tolist()],
        narrowing=in_order(_narrowing_tests(findings, years, ageing, flags[Flag.STALE])),
    )
    of_samples = np.zeros((2, len(fleet)), dtype=bool)
    of_samples[:, timeline.order] = evidence.treated, findings.wild
    return transformers, {
        Flag.DP_ABOVE_EARLIER: of_samples[0],
        Flag.WILD: of_samples[1],
    }
