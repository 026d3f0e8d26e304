"""An assessment as JSON values and as CSV rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict

import numpy as np

from hipot.life.assessment import HOT_SPOT_STEP_K, Assessment
from hipot.life.flags import CONDITIONS_SOURCE
from hipot.life.ranges import Range
from hipot.life.words import notes, understood, years_for
from oilpaper.arrays import BoolArray, FloatArray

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


def sample_columns(life: Assessment) -> Columns:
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


def transformer_columns(life: Assessment) -> Columns:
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


def retests(life: Assessment) -> list[dict[str, object]]:
    """Return the transformers in service whose evidence is stale or missing, in order of rank."""
    transformers = life.transformers
    dates = _dates(transformers.evidence_year)
    return [
        {"unit": unit, "reason": retest.reason, "test": retest.test, "evidence_date": date}
        for unit, retest, date in zip(transformers.units, transformers.retest, dates, strict=True)
        if retest
    ]


def csv_table(
    life: Assessment, columns: Columns
) -> tuple[Sequence[str], Iterable[Sequence[object]]]:
    fields = dict(columns)
    for name in {"flags", "narrow_by"} & set(columns):
        fields[name] = ["; ".join(names) for names in columns[name]]  # type: ignore[arg-type]
    fields["years_for"] = [years_for(life)] * len(columns["unit"])
    fields["not_assessed"] = ["; ".join(life.fleet.not_assessed)] * len(columns["unit"])
    return list(fields), zip(*fields.values(), strict=True)


def _records(columns: Mapping[str, Sequence[object]]) -> list[dict[str, object]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def document(life: Assessment) -> dict[str, object]:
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
