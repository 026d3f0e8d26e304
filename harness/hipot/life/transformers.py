"""One estimate for each transformer, from its whole history, and the order of attention."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hipot.life import flags as flagging
from hipot.life import ranges
from hipot.life.fleet import Fleet
from hipot.life.ranges import Ageing, Range
from hipot.life.timeline import Timeline
from oilpaper.arrays import BoolArray, FloatArray, IntArray
from oilpaper.life import history
from oilpaper.life.screening import AGED_DP

STALE_YEARS = 5.0
STALE, FURAN_RISING = "stale evidence", "furan rising"
_WATER_YEARS = 3.0
"""How long before the evidence of DP a test of water or oxygen still counts."""


@dataclass(frozen=True)
class Transformers:
    """One entry for each, worst first. Those with no estimate come last."""

    units: list[str]
    groups: IntArray
    """As in `Fleet.groups`."""
    sample: IntArray
    """The sample that the estimate rests on; where there is no estimate, any of its own."""
    dp: Range
    """As the evidence showed it."""
    dp_source: list[str | None]
    condition: list[str]
    evidence_year: FloatArray
    """Of the latest sample that bears the DP out; NaN if it has no date."""
    dp_as_of: Range
    """Aged from then to the as-of date."""
    years: Range
    """From the as-of date: by Prasojo et al., and in the fastest and the slowest open case."""
    ageing: Ageing
    furan_ppm_per_year: FloatArray
    flags: list[tuple[str, ...]]
    advice: list[str]

    @property
    def ranked(self) -> int:
        """How many have an estimate."""
        return int(np.count_nonzero(~np.isnan(self.dp.value)))


@dataclass(frozen=True)
class _Weighed:
    """What the history shows, for each transformer by its number or each sample by its place."""

    evidence: history.Evidence
    dp: Range
    source: NDArray[np.str_]
    side: IntArray
    trend: FloatArray
    wild: BoolArray


def _weigh(fleet: Fleet, line: Timeline, modelled: Range, furan_factor: float) -> _Weighed:
    order, samples = line.order, line.samples
    side = fleet.furan_side[order]
    wild = history.wild_results(samples, fleet.furan_dp[order]) & (side >= 0)
    ppm = np.where(wild, np.nan, fleet.furan_ppm[order])
    carried = history.carried_furan(samples, np.where(side < 0, np.nan, ppm))
    made, sides = np.full(len(fleet), np.nan), fleet.furan_side.copy()
    made[order], sides[order] = ppm + carried, np.where((side < 0) & (carried > 0), 0, side)
    furan = ranges.furan_dp(fleet, made, sides, furan_factor)
    guess = modelled.value[order]
    evidence = history.weigh(
        samples,
        measured_dp=fleet.test("dp")[order],
        furan_dp=furan.value[order],
        undetected=sides[order] < 0,
        model_dp=np.where(history.wild_results(samples, guess), np.nan, guess),
    )
    known, row = evidence.sample >= 0, np.r_[order, 0][evidence.sample]
    on_paper = samples.has(~np.isnan(fleet.test("dp")[order]))
    by_furan = ~np.isnan(made[row]) & ~on_paper
    dp = furan.map(lambda end: end[row]).where(by_furan, modelled.map(lambda end: end[row]))
    dp = ranges.measured_dp(evidence.dp).where(on_paper | ~known, dp)
    source = np.select(
        [~known, on_paper, by_furan], ["", "measured", fleet.relations[row]], "anfis"
    )
    trend = history.furan_trend(samples, np.where(side < 0, np.nan, made[order]))
    return _Weighed(evidence, dp, source, np.where(by_furan, -sides[row], 0), trend, wild)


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


def _flags(fleet: Fleet, line: Timeline, found: _Weighed, as_of: float) -> dict[str, BoolArray]:
    order, samples, evidence = line.order, line.samples, found.evidence
    undated, known = np.isnan(samples.year), evidence.sample >= 0
    flags = {"simulated": np.full(samples.units, fleet.simulated)}
    for name, (tested, shown) in flagging.oil_flags(fleet).items():
        # Each flag is from the latest sample that was tested for it. An undated one may be that.
        latest = samples.year == samples.highest(samples.year, tested[order])[samples.unit]
        flags[name] = samples.has(shown[order] & (latest | undated))
    furan = samples.highest(fleet.furan_ppm[order], ~found.wild)
    by_furan = samples.lowest(fleet.furan_dp[order], ~found.wild & (fleet.furan_side[order] >= 0))
    return flags | {
        # By a tenth a year, and by more than a laboratory's noise at low levels.
        FURAN_RISING: found.trend > np.maximum(0.1 * furan, 0.01),
        STALE: as_of - evidence.year > STALE_YEARS,
        "undated": known & np.isnan(evidence.year) & (fleet.dates is not None),
        "dated in the future": samples.has(samples.year > as_of),
        "oil changed": line.oil_changed,
        "furan has fallen": samples.has(evidence.treated) & (evidence.dp <= AGED_DP),
        "furan shows more ageing": (found.source == "measured")
        & (by_furan < np.minimum(evidence.dp - 2 * history.SCATTER_DP, AGED_DP)),
        "wild result set aside": samples.has(found.wild),
        "rewound": line.rewound,
        "furan below detection": found.side > 0,
        "furan above the laboratory's range": found.side < 0,
        "no estimate": ~known,
    }


def _advice(found: _Weighed, flags: dict[str, BoolArray]) -> NDArray[np.str_]:
    """The one next step."""
    gases = [shown for name, shown in flags.items() if name.startswith(flagging.FAULT_GAS)]
    dp, guessed = found.dp.value, np.isin(found.source, ("", "anfis"))
    steps = {
        "analyse the gases": np.any([np.zeros(dp.size, dtype=bool), *gases], axis=0),
        "test furan": (guessed & ~(found.dp.low > AGED_DP)) | ((found.side > 0) & (dp <= AGED_DP)),
        "plan to replace or rewind": dp <= flagging.CONDITION_EDGES[1],
        "test furan again": flags[STALE] | flags[FURAN_RISING],
        "look into drying": flags[flagging.WET_OIL],
        "test furan yearly": dp <= AGED_DP,
    }
    return np.select(list(steps.values()), list(steps), "routine tests")


def rank(
    fleet: Fleet,
    line: Timeline,
    modelled: Range,
    *,
    as_of_year: float,
    arrhenius_constant: float | None,
    furan_factor: float,
) -> tuple[Transformers, dict[str, BoolArray]]:
    """The transformers, and the flags that their histories give to the fleet's samples."""
    found = _weigh(fleet, line, modelled, furan_factor)
    evidence, dp = found.evidence, found.dp
    ageing = _ageing(fleet, line, found, arrhenius_constant)
    dp_as_of = ageing.aged(dp, np.fmax(as_of_year - evidence.year, 0))
    years, flags = ageing.years_left(dp_as_of), _flags(fleet, line, found, as_of_year)
    undecided = (found.source == "anfis") & ranges.spans_aged_and_good(dp)
    conditions = flagging.conditions(dp.value, found.side, undecided)

    groups = np.unique(fleet.groups[fleet.main_tank])
    groups = groups[np.lexsort([key[groups] for key in (dp.value, dp.low, years.low.round(1))])]
    first = np.unique(fleet.groups, return_index=True)[1]
    sample = np.where(evidence.sample >= 0, np.r_[line.order, 0][evidence.sample], first)[groups]

    def in_order(values: FloatArray) -> FloatArray:
        return values[groups]

    transformers = Transformers(
        [fleet.units[row] for row in sample.tolist()],
        groups,
        sample,
        dp.map(in_order),
        [source or None for source in found.source[groups].tolist()],
        [conditions[group] or flagging.UNKNOWN for group in groups.tolist()],
        evidence.year[groups],
        dp_as_of.map(in_order),
        years.map(in_order),
        ageing.of(groups),
        found.trend[groups],
        flagging.by_sample({name: shown[groups] for name, shown in flags.items()}),
        _advice(found, flags)[groups].tolist(),
    )
    of_samples = np.zeros((2, len(fleet)), dtype=bool)
    of_samples[:, line.order] = evidence.treated, found.wild
    return transformers, {
        "DP above an earlier sample's": of_samples[0],
        "wild result": of_samples[1],
    }
