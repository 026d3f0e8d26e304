"""An assessment in words, with no more digits than the evidence carries."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from hipot.life import flags as flagging
from hipot.life.assessment import HOT_SPOT_STEP_K, Assessment
from hipot.life.model import DpModel
from hipot.life.ranges import Range
from hipot.life.transformers import LONGEST_YEARS, STALE, STALE_YEARS, Retest
from oilpaper import ageing

_NAMED = 10


def years_for(life: Assessment) -> str:
    """The state of the paper for which the estimate of the years holds."""
    constant = life.ageing.arrhenius_constant
    return f"A = {constant:g}/h" if constant else "dry paper, unless the oil rules that out"


def headline(life: Assessment) -> str:
    """How many transformers in service are in each condition, the worst first."""
    in_service = int(life.transformers.in_service.sum())
    counts = Counter(
        flagging.UNKNOWN if name.endswith("or better") else name.partition(" or ")[0]
        for name in life.transformers.condition[:in_service]
    )
    names = (*flagging.CONDITIONS[:-1], flagging.UNKNOWN, flagging.CONDITIONS[-1])
    found = ", ".join(f"{counts[name]:,} {name}" for name in names if counts[name])
    stale = sum(STALE in flags for flags in life.transformers.flags[:in_service])
    old = f" For {stale:,} the evidence is over {STALE_YEARS:g} years old." if stale else ""
    return f"Paper when last tested: {found or 'none is in service'}.{old}"


def scope(life: Assessment) -> str:
    """Say what the advice speaks of, and which of the file's columns it does not."""
    headers = ", ".join(f'"{header}"' for header in life.fleet.not_assessed)
    return (
        "The advice is on the paper, with a screen for water and five fault gases where they were "
        "tested. It is no all-clear for the oil."
        + (f" Not assessed: {headers}." if headers else "")
    )


def lists(life: Assessment) -> list[tuple[str, str]]:
    """Return labelled lines that name the transformers to retest, and those out of service."""
    transformers = life.transformers
    due: dict[Retest, list[str]] = {}
    for unit, retest in zip(transformers.units, transformers.retest, strict=True):
        if retest:
            due.setdefault(retest, []).append(unit)
    lines = [
        ("Retest", f"{retest.test} ({retest.reason}) for {_some(units)}.")
        for retest, units in due.items()
    ]
    if idle := transformers.units[int(transformers.in_service.sum()) :]:
        lines.append(("Unranked", f"{_some(idle)} (out of service)."))
    return lines


def understood(life: Assessment) -> dict[str, str]:
    """What the numbers rest on."""
    cases = "over the cases of moisture and oxygen that the oil leaves open"
    words = {
        **life.fleet.understood,
        "Years": f"from {life.as_of} until DP {ageing.END_OF_LIFE_DP:g}, "
        + (f"for {years_for(life)}" if life.ageing.arrhenius_constant else cases)
        + f". At {HOT_SPOT_STEP_K} K more, the paper ages "
        f"{1 / _factor(life, HOT_SPOT_STEP_K):.1f} times as fast",
        "Ranges": "over the published furan relations, and furan off by a factor of "
        f"{life.furan_factor:g}",
    }
    return words | ({"ANFIS": _validation(life.model)} if life.model else {})


def _validation(model: DpModel) -> str:
    check, simulated = model.validation, "simulated " if model.simulated else ""
    parts = [
        f"of {share.samples:,} {kind} samples {share.called_good:.0%} were called good and "
        f"{share.coverage:.0%} lay in their range"
        for kind, share in (("aged", check.aged), ("healthy", check.healthy))
        if share
    ]
    return (
        f"{model.method} model, trained on {model.trained_on:,} {simulated}transformers, for those "
        f"without furan. On transformers that it had not seen: RMSE {check.rmse:.0f} (guessing the "
        f"mean: {check.rmse_of_mean:.0f}){''.join(f'; {part}' for part in parts)}"
    )


def _factor(life: Assessment, shift_kelvin: float) -> float:
    """By what the years are multiplied if the typical hot spot is higher by so much."""
    celsius = float(np.median(life.fleet.hot_spot_celsius))
    rate, shifted = ageing.scission_rate_per_hour([celsius, celsius + shift_kelvin], 1)
    return float(rate / shifted)


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


def notes(life: Assessment) -> list[str]:
    fleet, each, model, found = (
        life.fleet,
        life.transformers,
        life.model,
        [*life.notes, scope(life)],
    )
    is_faulty = {
        flags: any(flag.startswith(flagging.FAULT_GAS) for flag in flags)
        for flags in set(each.flags)
    }
    faulty = [unit for unit, flags in zip(each.units, each.flags, strict=True) if is_faulty[flags]]
    if faulty:
        found.append(
            "Gases hint at an active fault, which neither the DP nor the rank shows, in: "
            f"{_some(faulty)}."
        )
    if not any(name in fleet.tests for name in flagging.FAULT_GAS_PPM):
        found.append("The file has no fault gases, so no active fault was looked for.")
    if fleet.dates is None and not fleet.simulated:
        found.append("The file has no dates, so every sample is taken as drawn on the as-of date.")
    if model and model.screen.highest_estimate is None:
        found.append(
            "ANFIS has not been checked on enough aged paper, so it calls no paper good. That "
            "takes training on a fleet with three or more transformers at DP 600 or less."
        )
    if model and model.validation.rmse >= model.validation.rmse_of_mean:
        found.append("ANFIS does no better here than guessing the mean: go by its ranges alone.")
    if (typical := float(np.median(fleet.hot_spot_celsius))) < 80:
        found.append(
            f"If {typical:.4g} is a rise in K, add the ambient: at 30 C, the years are "
            f"{1 / _factor(life, 30):.0f} times fewer."
        )
    return found


def dp_text(dp: Range, index: int) -> str:
    value, low, high = (round(float(end[index]), -1) for end in (dp.value, dp.low, dp.high))
    if math.isnan(value):
        return "-"
    return f">{value:.0f}" if math.isnan(high) else f"{value:.0f} ({low:.0f}-{high:.0f})"


def _years(years: float) -> str:
    if years >= LONGEST_YEARS:
        return f"{LONGEST_YEARS}+"
    return "<1" if 0 < years < 1 else f"{years:.0f}"


def years_text(years: Range, index: int) -> str:
    """Return the estimate with its range, such as `8 (2 to 15)`, or one figure if they are one."""
    span = _span_text(years, index)
    value = span if span == "-" else _years(float(years.value[index]))
    return span if span in (value, "<1") else f"{value} ({span})"


def _span_text(years: Range, index: int) -> str:
    low, high = float(years.low[index]), float(years.high[index])
    if math.isnan(low):
        return "-"
    if math.isnan(high):
        return f"{min(math.floor(low), LONGEST_YEARS)} or more"
    ends = _years(math.floor(low)), _years(high)
    return ends[0] if ends[0] == ends[1] else ends[1] if ends[1] == "<1" else " to ".join(ends)


def condition_text(life: Assessment, index: int) -> str:
    """Old evidence is no word on today's paper, so it comes with its year."""
    each = life.transformers
    dated = STALE in each.flags[index] and each.condition[index] != flagging.UNKNOWN
    return each.condition[index] + (f" in {int(each.evidence_year[index])}" if dated else "")


def ranked(life: Assessment, top: int | None) -> tuple[list[str], list[list[str]]]:
    """A table of the transformers that most need attention, then of those with no rank."""
    each = life.transformers
    rows = [
        [
            str(index + 1) if index < each.ranked else "-",
            each.units[index],
            dp_text(each.dp, index),
            source or "-",
            condition_text(life, index),
            years_text(each.years, index),
            _trend(each.furan_ppm_per_year[index]),
            each.advice[index],
            ", ".join(each.narrow_by[index]),
            _short(each.flags[index]),
        ]
        for index, source in enumerate(each.dp_source[:top])
    ]
    titles = ["Rank", "Unit", "DP", "From", "Condition", "Years left", "Furan, ppb/yr"]
    titles += ["Next", "To narrow the range", "Flags"]
    kept = [n for n in range(len(titles)) if any(row[n] for row in rows)]
    return [titles[n] for n in kept], [[row[n] for n in kept] for row in rows]


def _trend(ppm_per_year: float) -> str:
    return "" if math.isnan(ppm_per_year) else f"{float(f'{round(1000 * ppm_per_year):.2g}'):+.0f}"


def _short(flags: Sequence[str]) -> str:
    """`fault gas: ethylene, methane` for two flags of one kind."""
    kinds: dict[str, list[str]] = {}
    for kind, _, detail in (flag.partition(": ") for flag in flags):
        kinds.setdefault(kind, []).append(detail)
    return "; ".join(f"{kind}: {', '.join(its)}".rstrip(": ") for kind, its in kinds.items())
