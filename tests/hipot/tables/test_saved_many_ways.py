"""One fleet, saved in many ways, gives the same records or a question, and never other records."""

import csv
import datetime
import os
import random

import pytest

from hipot.errors import InputError
from hipot.life import read_fleet

TRIALS = int(os.environ.get("HIPOT_TRIALS", 200))
HEADERS = {
    "site": ["Substation", "Site", "station name", "LOCATION", "substn", "Yard"],
    "unit": ["Transformer", "Unit", "equipnum", "Asset ID", "XfmrName", "Trafo Nr."],
    "date": ["Date", "sampledate", "Date of sampling", "Sampled on", "CollectionDate"],
    "furan": ["Furan", "2-FAL", "furfural", "2FAL result", "FuranContent"],
    "co2": ["CO2", "Carbon dioxide", "CO₂", "Dissolved CO2"],
    "hot_spot": ["Hot spot", "HotSpotTemp", "Winding hot spot"],
}
DATES = ["%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%b-%y", "%B %d, %Y", "%Y%m%d"]
EXTRAS = {
    "Report no": lambda draw, n: f"{24 + n / 100:.2f}",
    "Remarks": lambda draw, n: draw.choice(["", "dry, clear", "resample; urgent"]),
    "Sampled by": lambda draw, n: draw.choice(["Crew A", "Crew B"]),
    "Date received": lambda draw, n: f"2025-01-{n + 1:02}",
    "Rating (MVA)": lambda draw, n: 40,
    "Weight": lambda draw, n: draw.randrange(1000, 9000),
}


def made_up(draw):
    """Two sites that both have a T1, with up to three samples of each transformer."""
    return [
        {
            "site": site,
            "unit": unit,
            "date": datetime.date(year, draw.randint(1, 12), draw.randint(1, 28)),
            "furan": draw.randrange(20, 6000),
            "co2": draw.randrange(300, 15_000),
            "hot_spot": draw.randrange(60, 120, 5),
        }
        for site, unit in [("Harbour", "T1"), ("Harbour", "T2"), ("Moor", "T1"), ("Moor", "T7")]
        for year in draw.sample(range(2001, 2025), draw.randint(1, 3))
    ]


def laid_out(draw, samples):
    """The rows above the samples, the samples, and the rows below them."""
    in_ppb, in_fahrenheit = draw.random() < 0.5, draw.random() < 0.3
    units = {"furan": "ppb" if in_ppb else "mg/kg", "hot_spot": "°F" if in_fahrenheit else "°C"}
    order = draw.sample(samples, len(samples))
    order = draw.choice([order, sorted(order, key=lambda s: s["date"], reverse=True), samples])
    columns = {name: [sample[name] for sample in order] for name in HEADERS}
    columns["furan"] = [x if in_ppb else x / 1000 for x in columns["furan"]]
    columns["hot_spot"] = [x * 9 // 5 + 32 if in_fahrenheit else x for x in columns["hot_spot"]]
    for name in draw.sample(list(EXTRAS), draw.randint(0, 3)):
        columns[name] = [EXTRAS[name](draw, n) for n in range(len(order))]
    if draw.random() < 0.6:  # The only results that are sure to show the decimal mark.
        columns["Acidity"] = [draw.randrange(1, 30) / 100 for _ in order]
    names = draw.sample(list(columns), len(columns))
    weights = [5] * 5 + [1]  # The last spellings are rare, and some are not known.
    titles = {n: draw.choices(h, weights[: len(h)])[0] for n, h in HEADERS.items()}
    titles = [titles.get(name, name) for name in names]
    stated = [units.get(name, "") for name in names]
    top = {
        "brackets": [[f"{t} ({u})" if u else t for t, u in zip(titles, stated, strict=True)]],
        "row": [titles, stated],
        "group": [[f"Tests [{u}]" if u else "Sample" for u in stated], titles],
    }[draw.choice(["brackets", "brackets", "row", "group"])]
    above = draw.choice([[], [], [["Oil tests"], []], [["Exported", "2025-02-01"]]])
    below = []
    if draw.random() < 0.3:
        label, share = draw.choice([("Total", 1), ("Fleet average", len(order)), ("", len(order))])
        summary = {name: round(sum(columns[name]) / share, 4) for name in ("furan", "co2")}
        below = [[(summary | {"unit": label}).get(name, "") for name in names]]
    return above + top, [list(row) for row in zip(*map(columns.get, names), strict=True)], below


def as_text(draw, path, above, rows, below):
    separator, mark = draw.choice([(",", "."), (",", "."), (";", ","), ("\t", "."), ("\t", ",")])
    form, grouped = draw.choice(DATES), draw.random() < 0.2

    def spelt(cell):
        if isinstance(cell, datetime.date):
            return cell.strftime(form)
        if isinstance(cell, str):
            return cell
        text = f"{cell:,}" if grouped else str(cell)
        return text.translate(str.maketrans(".,", ",.")) if mark == "," else text

    with path.open("w", encoding=draw.choice(["utf-8", "utf-8-sig", "utf-16"]), newline="") as file:
        csv.writer(file, delimiter=separator).writerows(map(spelt, r) for r in above + rows + below)
    return path


def as_workbook(draw, workbook, above, rows, below):
    sheets = {"Read me": [["Oil tests of the fleet"]]} if draw.random() < 0.5 else {}
    sheets["Old"] = above + rows[:1]
    if draw.random() < 0.2:
        sheets |= {"Part 1": above + rows[:2], "Part 2": above + rows[2:]}
    else:
        sheets["Tests"] = above + rows + below
    return workbook(hidden=["Old"], **sheets)


def test_every_saving_gives_the_same_records_or_a_question(tmp_path, workbook):
    asked = []
    for seed in range(TRIALS):
        draw = random.Random(seed)
        samples = made_up(draw)
        parts = laid_out(draw, samples)
        if draw.random() < 0.25:
            path = as_workbook(draw, workbook, *parts)
        else:
            path = as_text(draw, tmp_path / "t.csv", *parts)
        try:
            fleet = read_fleet(path, paper="kraft")
        except InputError as error:
            asked.append(f"{seed}: {error}")
            continue
        found = zip(
            fleet.units,
            fleet.dates.astype("M8[D]").tolist(),
            (1000 * fleet.furan_ppm).round(6),
            fleet.tests["co2"],
            fleet.hot_spot_celsius.round(6),
            strict=True,
        )
        expected = [
            (f"{site} {unit}" if unit == "T1" else unit, *rest)
            for site, unit, *rest in map(dict.values, samples)
        ]
        assert sorted(found) == sorted(expected), seed
    print(f"{len(asked)} of {TRIALS} savings were asked about.")
    assert [question for question in asked if "--" not in question] == []
    assert len(asked) / TRIALS == pytest.approx(0, abs=0.1), "\n".join(asked)
