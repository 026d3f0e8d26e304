"""The reader asks about what a header or a number leaves open, and asks it all at once."""

import re
import shlex

import pytest

from hipot.errors import InputError
from hipot.life import read_fleet
from hipot.tables import CELSIUS, Column, ReadOptions, read_table

KRAFT = {"paper": "kraft", "hot_spot_celsius": 80}


@pytest.fixture
def read(file):
    return lambda text, **options: read_fleet(file(text), options=ReadOptions(**options), **KRAFT)


def test_one_refusal_holds_every_question_and_its_answers_settle_the_file(hipot, file):
    path = file(
        "Unit,Yard,Date,2FAL,DP (factory),H2,Oil temp,Retired\n"
        "T1,Dock,01/02/2020,400,1100,1.250,150,no\n"
        "T1,Moor,03/04/2020,700,1050,40,160,no\n"
        "Coast,,03/04/2020,1100,,,,\n"
    )
    refusal = hipot("life", path).err
    answers = [
        '--ignore "DP (factory)"',
        '--where "Unit!=Coast"',
        "--date-order dmy",
        "--decimal point",
        "--unit sample_temperature=F",
        '--column "site=Yard"',
        "--paper kraft",
        "--hot-spot-celsius",
        "--furan-unit ppm",
    ]
    assert [answer for answer in answers if answer not in refusal] == []
    assert len(re.findall(r"^\d+\. ", refusal, re.M)) == len(answers)
    given = " ".join(answers).replace("celsius", "celsius 80").replace("ppm", "ppb")
    assert hipot("life", path, *shlex.split(given)).status == 0


def test_any_table_gets_its_questions_together(file):
    columns = [Column("time", kind="time"), Column("a"), Column("b"), Column("c")]
    with pytest.raises(InputError, match=r"(?s)4 points.*for: c.*--date-order.*--decimal.*\"x\""):
        read_table(file("time;a;b\n01/02/2024;1,234;x\n"), columns)


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("DP (factory)", "dp"),
        ("DP [1978]", "dp"),
        ("Starting DP", "dp"),
        ("Assumed degree of polymerisation", "dp"),
        ("Furan limit", "furan"),
        ("Water (alarm) (ppm)", "water"),
        ("Permitted hydrogen", "h2"),
        ("Saturation threshold", "saturation"),
        ("Colour (when new)", "color"),
    ],
)
def test_a_header_that_only_contains_a_name_is_a_question(read, header, name):
    text = f"Unit,2-FAL (ppb),{header}\nA,300,90\nB,50,95"
    with pytest.raises(InputError, match=re.escape(f'--column "{name}={header}"')):
        read(text)
    assert read(text, ignore=[header]).tests.keys() == {"furan"}
    assert read(text, columns={name: header}, units={"furan": "ppb"}).tests[name][0] in (90, 0.09)


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("Top oil temp (°C)", "sample_temperature"),
        ("DP (measured)", "dp"),
        ("DPv (ASTM D4243)", "dp"),
        ("DP (Chendong)", "dp"),
        ("Water saturation (%)", "saturation"),
        ("Water content (KF) mg/kg", "water"),
        ("Hydrogen (H2) µL/L", "h2"),
        ("BDV (2.5 mm gap) (kV)", "breakdown"),
        ("CO2/CO", "furan"),
        ("Tan delta", "furan"),
    ],
)
def test_an_ordinary_header_is_no_question(read, header, name):
    assert name in read(f"Unit,2-FAL (ppb),{header}\nA,300,90\nB,50,95").tests


@pytest.mark.parametrize(
    ("header", "is_asked"),
    [
        ("Dock T1 top oil temp (°C)", False),
        ("Harbour.TX2.TopOilTemp_degC", False),
        ("Main tank top oil, 10 min avg", False),
        ("Rated top oil", True),
        ("Top oil (design) (°C)", True),
        ("Temp (air) (°C)", True),
    ],
)
def test_the_rule_for_headers_is_the_same_in_every_table(file, header, is_asked):
    path, oil = (
        file(f"n;{header}\n1;50"),
        Column("oil", (re.compile("topoil"), "temp"), units=CELSIUS),
    )
    if is_asked:
        with pytest.raises(InputError, match="--ignore"):
            read_table(path, [oil])
    options = ReadOptions({"oil": header} if is_asked else {})
    assert read_table(path, [oil], options).numbers["oil"] == [50]


@pytest.mark.parametrize("plain_rows", [3, 1500])
@pytest.mark.parametrize(("name", "other"), [("furan", "h2"), ("h2", "furan")])
def test_a_fraction_among_whole_numbers_may_be_thousands(read, plain_rows, name, other):
    rows = "".join(f"T{n},{40 + n % 7},60,0.05\n" for n in range(plain_rows))
    text = f"Unit,{name} (ppb),{other} (ppb),Acidity\n{rows}X9,2.350,60,0.05"
    with pytest.raises(InputError, match=r"could be 2\.35 or 2350"):
        read(text)
    assert read(text, decimal="comma").tests[name][-1] == pytest.approx(2.35)
    assert read(text, decimal="point").tests[name][-1] == pytest.approx(0.00235)


@pytest.mark.parametrize(
    ("unit", "cells", "likely"),
    [
        ("ppb", "0.6 2.5 0.04", "ppm"),
        ("ppb", "3.1 5.5", "ppm"),
        ("ppb", "<0.01 ND", "ppm"),
        ("ppb", "3 5 ND", None),
        ("ppb", "2.5 480 61", None),
        ("ppm", "12 25 9", "ppb"),
        ("ppm", "850 1400 30", "ppb"),
        ("ppm", "0.02 14 1", None),
    ],
)
def test_furan_that_looks_like_the_other_unit_is_a_question(read, unit, cells, likely):
    rows = "".join(f"T{n},{cell}\n" for n, cell in enumerate(cells.split()))
    text, first = f"Unit,Furan ({unit})\n{rows}", float(cells.split()[0].lstrip("<"))
    if likely:
        with pytest.raises(InputError, match=f"--unit furan={likely} or {unit}"):
            read(text)
    for answer in (unit, likely) if likely else (None,):
        ppm = read(text, units={"furan": answer} if answer else {}).furan_ppm[0]
        assert ppm == pytest.approx(first / (1000 if (answer or unit) == "ppb" else 1))


@pytest.mark.parametrize(
    ("rows", "subtotals"),
    [
        ("T1,40 T2,90 Hill,130 T3,55 Vale,55", ["Hill", "Vale"]),
        ("T1,40 T2,90 Hill,65 T3,50 T4,70 Vale,60", ["Hill", "Vale"]),  # Means.
        ("Hill,130 T1,40 T2,90 Vale,120 T3,50 T4,70", ["Hill", "Vale"]),  # Above their groups.
        ("T1,40 T2,90 Zone-1,130 T3,50 T4,70 Zone-2,120", ["Zone-1", "Zone-2"]),
        ("Ash,40 Elm,90 Hill,130 Oak,50 Yew,75", ["Hill"]),
        ("T1,40 T2,90 Hill,77 T3,50", []),
        ("T1,40 T1,90 T1,130 T2,55", []),
    ],
)
def test_a_subtotal_is_a_question_however_it_is_named(read, rows, subtotals):
    text = "Unit,Furan (ppb),Date\n" + "".join(f"{row},2024-01-15\n" for row in rows.split())
    conditions = [f"Unit!={name}" for name in subtotals]
    if subtotals:
        with pytest.raises(InputError) as refusal:
            read(text)
        assert re.findall(r'--where "(.*?)"', str(refusal.value)) == conditions
    assert len(read(text, where=conditions)) == len(rows.split()) - len(subtotals)
    assert len(read(text, last_row=9)) == len(rows.split())
