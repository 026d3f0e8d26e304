"""An assessment as users get it: sentences and a table for the terminal, CSV rows and JSON.

Text has no more digits than the evidence carries. CSV and JSON share their columns, which come once
for the samples and once for the transformers.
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
"""The label under which each entry of `settings_used` is printed."""
_NAMED = 10


def years_for(life: FleetAssessment) -> str:
    """Return a phrase for what the years left assume: dry paper, or a given Arrhenius constant."""
    constant = life.ageing.arrhenius_constant
    return f"A = {constant:g}/h" if constant else "dry paper, unless the oil rules that out"


def headline(life: FleetAssessment) -> list[str]:
    """Return sentences that count the transformers in service by condition, and the stale ones."""
    transformers = life.transformers
    counts = transformers.conditions.counts(transformers.in_service)
    listed = ", ".join(f"{counts[name]:,} {name}" for name in Condition if counts[name])
    stale = int(np.sum(transformers.flagged[Flag.STALE] & transformers.in_service))
    sentences = [f"Paper when last tested: {listed or 'none is in service'}."]
    if stale:
        sentences.append(f"For {stale:,} the evidence is over {STALE_YEARS:g} years old.")
    return sentences


def scope(life: FleetAssessment) -> str:
    """Return sentences on what the advice covers, and which of the file's columns it does not."""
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
        ("Retest", f"{retest.test} ({retest.reason}) for {_first_names(units)}.")
        for retest, units in due.items()
    ]
    if idle := transformers.units[int(transformers.in_service.sum()) :]:
        lines.append(("Unranked", f"{_first_names(idle)} (out of service)."))
    return lines


def settings_used(life: FleetAssessment) -> dict[str, str]:
    """Return what the assessment assumed or read, such as the hot spot, as text by topic."""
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
        f"{1 / _years_factor(life, HOT_SPOT_STEP_K):.1f} times as fast",
        "ranges": "over the published furan relations, and furan off by a factor of "
        f"{life.furan_factor:g}",
        "anfis": _validation(life.model) if life.model else "",
    }
    return {name: text for name, text in words.items() if text}


def _papers(fleet: Fleet) -> str:
    """Return a phrase that counts the samples of each kind of paper, with its furan relation."""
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
    """Return a phrase on the unit in which furan was read, and any detection limit used."""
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
    """Return sentences on what the ANFIS was trained on, and how it did in cross-validation."""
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


def _years_factor(life: FleetAssessment, shift_kelvin: float) -> float:
    """Return the factor on the years left if the fleet's median hot spot rose by so many kelvin."""
    celsius = float(np.median(life.fleet.hot_spot_celsius))
    rate, shifted = ageing.scission_rate_per_hour([celsius, celsius + shift_kelvin], 1)
    return float(rate / shifted)


def _first_names(names: Sequence[str]) -> str:
    """Join the first ten names with commas, and say how many more there are."""
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


def notes(life: FleetAssessment) -> list[str]:
    """Return all notes for the user, with warnings on what the assessment cannot show."""
    fleet, transformers, model = life.fleet, life.transformers, life.model
    sentences = [*life.notes, scope(life)]
    has_fault_gas = any_of_kind(transformers.flagged, Flag.FAULT_GAS)
    if faulty := list(compress(transformers.units, has_fault_gas)):
        sentences.append(
            "Gases hint at an active fault, which neither the DP nor the rank shows, in: "
            f"{_first_names(faulty)}."
        )
    if not any(name in fleet.tests for name in FAULT_GAS_PPM):
        sentences.append("The file has no fault gases, so no active fault was looked for.")
    if fleet.dates is None and not fleet.simulated:
        sentences.append(
            "The file has no dates, so every sample is taken as drawn on the as-of date."
        )
    if model and model.screen.highest_estimate is None:
        sentences.append(
            "ANFIS has not been checked on enough aged paper, so it calls no paper good. That "
            "takes training on a fleet with three or more transformers at DP 600 or less."
        )
    if model and model.validation.rmse >= model.validation.rmse_of_mean:
        sentences.append(
            "ANFIS does no better here than guessing the mean: go by its ranges alone."
        )
    if (typical := float(np.median(fleet.hot_spot_celsius))) < 80:
        sentences.append(
            f"If {typical:.4g} is a rise in K, add the ambient: at 30 C, the years are "
            f"{1 / _years_factor(life, 30):.0f} times fewer."
        )
    return sentences


def dp_text(dp: Range, index: int) -> str:
    """Return one DP and its range to the nearest ten, as `450 (320-610)`, `>800` or `-`."""
    value, low, high = (round(float(end[index]), -1) for end in dp)
    if math.isnan(value):
        return "-"
    return f">{value:.0f}" if math.isnan(high) else f"{value:.0f} ({low:.0f}-{high:.0f})"


def _years(years: float) -> str:
    """Return a number of years as a whole number, or as `<1` or `40+` at the extremes."""
    if years >= LONGEST_YEARS:
        return f"{LONGEST_YEARS}+"
    return "<1" if 0 < years < 1 else f"{years:.0f}"


def years_text(years: Range, index: int) -> str:
    """Return one entry's years left with their range, as `8 (2 to 15)`, or just one figure."""
    span = _span_text(years, index)
    value = span if span == "-" else _years(float(years.value[index]))
    return span if span in (value, "<1") else f"{value} ({span})"


def _span_text(years: Range, index: int) -> str:
    """Return the range of one entry's years left, as `2 to 15`, `12 or more`, or `-` for none."""
    low, high = float(years.low[index]), float(years.high[index])
    if math.isnan(low):
        return "-"
    if math.isnan(high):
        return f"{min(math.floor(low), LONGEST_YEARS)} or more"
    least, most = _years(math.floor(low)), _years(high)
    return most if most in (least, "<1") else f"{least} to {most}"


def condition_text(life: FleetAssessment, index: int) -> str:
    """Return a transformer's condition as text, with the year if the evidence is stale."""
    transformers = life.transformers
    dated = (
        transformers.flagged[Flag.STALE][index] and not transformers.conditions.is_unknown[index]
    )
    return transformers.condition[index] + (
        f" in {int(transformers.evidence_year[index])}" if dated else ""
    )


def ranking_table(life: FleetAssessment, top: int | None) -> tuple[list[str], list[list[str]]]:
    """Return the headers and rows of a table of the `top` transformers, less empty columns."""
    transformers = life.transformers
    flags = by_row(transformers.flagged)
    rows = [
        [
            str(index + 1) if index < transformers.ranked else "-",
            transformers.units[index],
            dp_text(transformers.dp, index),
            source or "-",
            condition_text(life, index),
            years_text(transformers.years, index),
            _trend(transformers.furan_ppm_per_year[index]),
            transformers.advice[index],
            ", ".join(transformers.narrow_by[index]),
            _flags_text(flags[index]),
        ]
        for index, source in enumerate(transformers.dp_source[:top])
    ]
    titles = ["Rank", "Unit", "DP", "From", "Condition", "Years left", "Furan, ppb/yr"]
    titles += ["Next", "To narrow the range", "Flags"]
    kept = [n for n in range(len(titles)) if any(row[n] for row in rows)]
    return [titles[n] for n in kept], [[row[n] for n in kept] for row in rows]


def _trend(ppm_per_year: float) -> str:
    """Return a trend of furan in ppb a year, with a sign and two significant digits, or blank."""
    if math.isnan(ppm_per_year):
        return ""
    ppb_per_year = float(f"{round(1000 * ppm_per_year):.2g}")
    return f"{ppb_per_year:+.0f}"


def _flags_text(flags: Sequence[Flag | DetailedFlag]) -> str:
    """Word a transformer's flags, with those of one kind together: `fault gas: ethane, methane`."""
    details: dict[Flag, list[str]] = {}
    for flag in flags:
        kind, detail = flag if isinstance(flag, DetailedFlag) else (flag, "")
        details.setdefault(kind, []).append(detail)
    return "; ".join(kind.format(", ".join(listed)) for kind, listed in details.items())


FORMAT = 1

Columns = dict[str, Sequence[object]]


def _rounded(values: FloatArray, digits: int) -> list[float | None]:
    """Return the values rounded to so many decimals, as a list with None in place of NaN."""
    return list(np.where(np.isnan(values), np.array(None), values.round(digits).astype(object)))


def _range_columns(name: str, values: Range, digits: int) -> Columns:
    """Return a range as three rounded columns, named NAME, NAME_low and NAME_high."""
    ends = {name: values.value, f"{name}_low": values.low, f"{name}_high": values.high}
    return {name: _rounded(end, digits) for name, end in ends.items()}


def _dates(years: FloatArray) -> list[str | None]:
    """Convert years with a fraction to ISO dates such as `2024-07-01`, and NaN to None."""
    days = np.floor((np.nan_to_num(years, nan=1970) - 1970) * 365.2425 + 1e-6).astype("M8[D]")
    return list(np.where(np.isnan(years), np.array(None), days.astype(str).astype(object)))


def _paper_kinds(upgraded: BoolArray) -> list[str]:
    """Return `upgraded` or `kraft` for each entry."""
    return list(np.where(upgraded, "upgraded", "kraft").tolist())


def sample_columns(life: FleetAssessment) -> Columns:
    """Return the columns of the CSV and JSON output that has a row for each sample."""
    ranks = np.full(len(life.fleet), None)
    ranks[life.ranking] = range(1, len(life.ranking) + 1)
    return {
        "unit": life.fleet.units,
        "date": _dates(life.fleet.years),
        "rank": ranks.tolist(),
        **_range_columns("dp", life.dp, 2),
        "dp_source": life.dp_source,
        "condition": life.condition,
        **_range_columns("percent_left", life.percent_left, 2),
        **_range_columns("years", life.years, 3),
        f"years_{HOT_SPOT_STEP_K}k_hotter": _rounded(life.years_at(HOT_SPOT_STEP_K), 3),
        f"years_{HOT_SPOT_STEP_K}k_cooler": _rounded(life.years_at(-HOT_SPOT_STEP_K), 3),
        "paper": _paper_kinds(life.fleet.upgraded),
        "hot_spot_celsius": _rounded(life.fleet.hot_spot_celsius, 2),
        "flags": life.flags,
    }


def transformer_columns(life: FleetAssessment) -> Columns:
    """Return the columns of the CSV and JSON output that has a row for each transformer."""
    transformers = life.transformers
    return {
        "unit": transformers.units,
        "rank": [
            *range(1, transformers.ranked + 1),
            *[None] * (len(transformers.units) - transformers.ranked),
        ],
        **_range_columns("dp", transformers.dp, 0),
        "dp_source": transformers.dp_source,
        "condition": transformers.condition,
        "evidence_date": _dates(transformers.evidence_year),
        **_range_columns("dp_as_of", transformers.dp_as_of, -1),
        **_range_columns("years", transformers.years, 2),  # To the digits that the paper prints.
        "furan_ppb_per_year": _rounded(1000 * transformers.furan_ppm_per_year, 0),
        "paper": _paper_kinds(transformers.ageing.upgraded),
        "hot_spot_celsius": _rounded(transformers.ageing.hot_spot_celsius, 1),
        "advice": transformers.advice,
        "flags": transformers.flags,
        "in_service": transformers.in_service.tolist(),
        "narrow_by": transformers.narrow_by,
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
    """Return these columns as a CSV header and rows, with lists joined and the caveats added."""
    fields = dict(columns)
    for name in {"flags", "narrow_by"} & set(columns):
        fields[name] = ["; ".join(names) for names in columns[name]]  # type: ignore[arg-type]
    fields["years_for"] = [years_for(life)] * len(columns["unit"])
    fields["not_assessed"] = ["; ".join(life.fleet.not_assessed)] * len(columns["unit"])
    return list(fields), zip(*fields.values(), strict=True)


def _records(columns: Mapping[str, Sequence[object]]) -> list[dict[str, object]]:
    """Turn columns of values into a list of rows, each a dict by column name."""
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def document(life: FleetAssessment) -> dict[str, object]:
    """Return the whole assessment as the object that `hipot life --json` prints."""
    model = life.model
    return {
        "format": FORMAT,
        "simulated": life.fleet.simulated,
        "as_of": life.as_of.isoformat(),
        "understood": settings_used(life),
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
