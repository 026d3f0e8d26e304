"""An assessment in words, with no more digits than the evidence carries.

An assessment as JSON values and as CSV rows.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from itertools import compress

import numpy as np

from hipot.life.assessment import HOT_SPOT_STEP_K, FleetAssessment
from hipot.life.fleet import Condition, DetailedFlag, Flag, Fleet, any_of_kind, by_row
from hipot.life.model import DpModel
from hipot.life.ranges import CONDITIONS_SOURCE, FAULT_GAS_PPM, Range
from hipot.life.transformers import LONGEST_YEARS, STALE_YEARS, Retest
from oilpaper import ageing
from oilpaper.arrays import BoolArray, FloatArray
from oilpaper.thermal import Paper

LABELS = {
    "paper": "Paper",
    "hot_spot": "Hot spot",
    "furan": "Furan",
    "columns": "Columns",
    "years": "Years",
    "ranges": "Ranges",
    "anfis": "ANFIS",
}
"""The label under which each entry of `understood` is printed."""
_NAMED = 10


def years_for(life: FleetAssessment) -> str:
    """The state of the paper for which the estimate of the years holds."""
    constant = life.ageing.arrhenius_constant
    return f"A = {constant:g}/h" if constant else "dry paper, unless the oil rules that out"


def headline(life: FleetAssessment) -> list[str]:
    """Say how many transformers in service are in each condition, and for how many that is old."""
    transformers = life.transformers
    counts = transformers.conditions.counts(transformers.in_service)
    found = ", ".join(f"{counts[name]:,} {name}" for name in Condition if counts[name])
    stale = int(np.sum(transformers.flagged[Flag.STALE] & transformers.in_service))
    sentences = [f"Paper when last tested: {found or 'none is in service'}."]
    if stale:
        sentences.append(f"For {stale:,} the evidence is over {STALE_YEARS:g} years old.")
    return sentences


def scope(life: FleetAssessment) -> str:
    """Say what the advice speaks of, and which of the file's columns it does not."""
    headers = ", ".join(f'"{header}"' for header in life.fleet.not_assessed)
    return (
        "The advice is on the paper, with a screen for water and five fault gases where they were "
        "tested. It is no all-clear for the oil."
        + (f" Not assessed: {headers}." if headers else "")
    )


def retest_lines(life: FleetAssessment) -> list[tuple[str, str]]:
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


def understood(life: FleetAssessment) -> dict[str, str]:
    """Say what the numbers rest on, under the keys that the JSON has."""
    fleet = life.fleet
    columns = ", ".join(f'{name} "{header}"' for name, header in fleet.headers.items())
    cases = "over the cases of moisture and oxygen that the oil leaves open"
    words = {
        "paper": _papers(fleet),
        "hot_spot": f"{hot_spots(fleet)}, a temperature and not a rise, held from now on",
        "furan": _furan(fleet),
        "columns": columns,
        "years": f"from {life.as_of} until DP {ageing.END_OF_LIFE_DP:g}, "
        + (f"for {years_for(life)}" if life.ageing.arrhenius_constant else cases)
        + f". At {HOT_SPOT_STEP_K} K more, the paper ages "
        f"{1 / _factor(life, HOT_SPOT_STEP_K):.1f} times as fast",
        "ranges": "over the published furan relations, and furan off by a factor of "
        f"{life.furan_factor:g}",
        "anfis": _validation(life.model) if life.model else "",
    }
    return {name: text for name, text in words.items() if text}


def _papers(fleet: Fleet) -> str:
    upgraded = int(fleet.upgraded.sum())
    counts: dict[Paper, int] = {"kraft": len(fleet) - upgraded, "upgraded": upgraded}
    return ", ".join(
        f"{paper} ({fleet.relation_for(paper).title()}) in {count:,} samples"
        for paper, count in counts.items()
        if count
    )


def hot_spots(fleet: Fleet) -> str:
    """Return the span of the fleet's hot spots, such as `80 to 98 C`."""
    ends = dict.fromkeys(f"{end(fleet.hot_spot_celsius):.4g}" for end in (np.min, np.max))
    return f"{' to '.join(ends)} C"


def _furan(fleet: Fleet) -> str:
    if (scale := fleet.furan_scale) is None:
        return "none"
    if scale.detection_limit is None:
        return f"in {scale.unit}"
    limit = f"{scale.detection_limit:g} {scale.unit}"
    if fleet.simulated:
        return f"detected down to {limit}"
    origin = "as stated" if scale.is_limit_stated else "the lowest value in the file"
    return f"in {scale.unit}; ND and 0 mean below {limit}, {origin}"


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


def _factor(life: FleetAssessment, shift_kelvin: float) -> float:
    """By what the years are multiplied if the typical hot spot is higher by so much."""
    celsius = float(np.median(life.fleet.hot_spot_celsius))
    rate, shifted = ageing.scission_rate_per_hour([celsius, celsius + shift_kelvin], 1)
    return float(rate / shifted)


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


def notes(life: FleetAssessment) -> list[str]:
    fleet, transformers, model = life.fleet, life.transformers, life.model
    found = [*life.notes, scope(life)]
    if faulty := list(
        compress(transformers.units, any_of_kind(transformers.flagged, Flag.FAULT_GAS))
    ):
        found.append(
            "Gases hint at an active fault, which neither the DP nor the rank shows, in: "
            f"{_some(faulty)}."
        )
    if not any(name in fleet.tests for name in FAULT_GAS_PPM):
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
    value, low, high = (round(float(end[index]), -1) for end in dp)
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


def condition_text(life: FleetAssessment, index: int) -> str:
    """Old evidence is no word on today's paper, so it comes with its year."""
    each = life.transformers
    dated = each.flagged[Flag.STALE][index] and not each.conditions.is_unknown[index]
    return each.condition[index] + (f" in {int(each.evidence_year[index])}" if dated else "")


def ranking_table(life: FleetAssessment, top: int | None) -> tuple[list[str], list[list[str]]]:
    """A table of the transformers that most need attention, then of those with no rank."""
    each = life.transformers
    flags = by_row(each.flagged)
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
            _short(flags[index]),
        ]
        for index, source in enumerate(each.dp_source[:top])
    ]
    titles = ["Rank", "Unit", "DP", "From", "Condition", "Years left", "Furan, ppb/yr"]
    titles += ["Next", "To narrow the range", "Flags"]
    kept = [n for n in range(len(titles)) if any(row[n] for row in rows)]
    return [titles[n] for n in kept], [[row[n] for n in kept] for row in rows]


def _trend(ppm_per_year: float) -> str:
    return "" if math.isnan(ppm_per_year) else f"{float(f'{round(1000 * ppm_per_year):.2g}'):+.0f}"


def _short(flags: Sequence[Flag | DetailedFlag]) -> str:
    """Word a transformer's flags, with those of one kind together: `fault gas: ethane, methane`."""
    details: dict[Flag, list[str]] = {}
    for flag in flags:
        kind, detail = flag if isinstance(flag, DetailedFlag) else (flag, "")
        details.setdefault(kind, []).append(detail)
    return "; ".join(kind.format(", ".join(listed)) for kind, listed in details.items())


FORMAT = 1

Columns = dict[str, Sequence[object]]


def _rounded(values: FloatArray, digits: int) -> list[float | None]:
    return list(np.where(np.isnan(values), np.array(None), values.round(digits).astype(object)))


def _spread(name: str, values: Range, digits: int) -> Columns:
    ends = {name: values.value, f"{name}_low": values.low, f"{name}_high": values.high}
    return {name: _rounded(end, digits) for name, end in ends.items()}


def _dates(years: FloatArray) -> list[str | None]:
    days = np.floor((np.nan_to_num(years, nan=1970) - 1970) * 365.2425 + 1e-6).astype("M8[D]")
    return list(np.where(np.isnan(years), np.array(None), days.astype(str).astype(object)))


def _paper_kinds(upgraded: BoolArray) -> list[str]:
    return list(np.where(upgraded, "upgraded", "kraft").tolist())


def sample_columns(life: FleetAssessment) -> Columns:
    ranks = np.full(len(life.fleet), None)
    ranks[life.ranking] = range(1, len(life.ranking) + 1)
    return {
        "unit": life.fleet.units,
        "date": _dates(life.fleet.years),
        "rank": ranks.tolist(),
        **_spread("dp", life.dp, 2),
        "dp_source": life.dp_source,
        "condition": life.condition,
        **_spread("percent_left", life.percent_left, 2),
        **_spread("years", life.years, 3),
        f"years_{HOT_SPOT_STEP_K}k_hotter": _rounded(life.years_at(HOT_SPOT_STEP_K), 3),
        f"years_{HOT_SPOT_STEP_K}k_cooler": _rounded(life.years_at(-HOT_SPOT_STEP_K), 3),
        "paper": _paper_kinds(life.fleet.upgraded),
        "hot_spot_celsius": _rounded(life.fleet.hot_spot_celsius, 2),
        "flags": life.flags,
    }


def transformer_columns(life: FleetAssessment) -> Columns:
    each = life.transformers
    return {
        "unit": each.units,
        "rank": [*range(1, each.ranked + 1), *[None] * (len(each.units) - each.ranked)],
        **_spread("dp", each.dp, 0),
        "dp_source": each.dp_source,
        "condition": each.condition,
        "evidence_date": _dates(each.evidence_year),
        **_spread("dp_as_of", each.dp_as_of, -1),
        **_spread("years", each.years, 2),  # To the digits that the paper prints.
        "furan_ppb_per_year": _rounded(1000 * each.furan_ppm_per_year, 0),
        "paper": _paper_kinds(each.ageing.upgraded),
        "hot_spot_celsius": _rounded(each.ageing.hot_spot_celsius, 1),
        "advice": each.advice,
        "flags": each.flags,
        "in_service": each.in_service.tolist(),
        "narrow_by": each.narrow_by,
    }


def retests(life: FleetAssessment) -> list[dict[str, object]]:
    """Return the transformers in service whose evidence is stale or missing, in order of rank."""
    transformers = life.transformers
    dates = _dates(transformers.evidence_year)
    return [
        {"unit": unit, "reason": retest.reason, "test": retest.test, "evidence_date": date}
        for unit, retest, date in zip(transformers.units, transformers.retest, dates, strict=True)
        if retest
    ]


def csv_table(
    life: FleetAssessment, columns: Columns
) -> tuple[Sequence[str], Iterable[Sequence[object]]]:
    fields = dict(columns)
    for name in {"flags", "narrow_by"} & set(columns):
        fields[name] = ["; ".join(names) for names in columns[name]]  # type: ignore[arg-type]
    fields["years_for"] = [years_for(life)] * len(columns["unit"])
    fields["not_assessed"] = ["; ".join(life.fleet.not_assessed)] * len(columns["unit"])
    return list(fields), zip(*fields.values(), strict=True)


def _records(columns: Mapping[str, Sequence[object]]) -> list[dict[str, object]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def document(life: FleetAssessment) -> dict[str, object]:
    model = life.model
    return {
        "format": FORMAT,
        "simulated": life.fleet.simulated,
        "as_of": life.as_of.isoformat(),
        "understood": understood(life),
        "years_for": years_for(life),
        "condition_thresholds": CONDITIONS_SOURCE,
        "model": model and {"method": model.method, "cross_validation": asdict(model.validation)},
        "left_out": {reason: int(rows.sum()) for reason, rows in life.timeline.left_out.items()},
        "notes": notes(life),
        "not_assessed": life.fleet.not_assessed,
        "retest": retests(life),
        "transformers": _records(transformer_columns(life)),
        "units": _records(sample_columns(life)),
    }
