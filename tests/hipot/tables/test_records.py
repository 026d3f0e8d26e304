"""What could change an answer is understood or asked about."""

import datetime

import numpy as np
import pytest

from hipot.errors import InputError, without_reading_options
from hipot.life import assess, read_fleet
from hipot.tables import ReadOptions
from hipot.tables.logs import read_logged
from hipot.tables.oil import furan_of, read_oil_tests


@pytest.fixture
def read(file):
    return lambda text, **options: read_oil_tests(file(text), ReadOptions(**options))


def furans(table):
    return list(zip(table.texts["unit"], table.numbers["furan"].round(9).tolist(), strict=True))


@pytest.mark.parametrize(
    ("text", "units"),
    [
        ("Station,Trafo,Furan\nA,T1,1\nB,T1,2\nB,T2,3\nb.,T1,4", ["A T1", "B T1", "T2", "B T1"]),
        ("Asset,S/N,Furan\nT1,77,1\nT1,78,2\nT2,79,3\nT2,,4", ["T1 (77)", "T1 (78)", "T2", "T2"]),
        ("Transformer,Unit,Furan\nDock,1,1\nDock,2,2", ["Dock (1)", "Dock (2)"]),
        ("ID,equipnum,Furan\n1,E1,1\n2,E1,2", ["E1", "E1"]),
        ("Site,Furan\nDock,1\nDock,2", ["Dock, row 2", "Dock, row 3"]),
        ("Unit,Furan,Tested by,Remarks\nA,1,Lab 1,wet\nA,2,Lab 2,dry", ["A", "A"]),
        ("Site,Unit,Furan\nA,T1,1\n,T2,2\nB,T1,3\n,T2,4", ["A T1", "A T2", "B T1", "B T2"]),
        ("Unit,Date,Furan\nA,2019,1\n,2020,2\nB,2019,3\n,2020,4", ["A", "A", "B", "B"]),
        ("Unit,Furan\nA,1\nditto,2\nB,3", ["A", "A", "B"]),
        ("S/N,Unit,Furan\n1,A,1\n2,A,2\n3,B,4", ["A", "A", "B"]),
        ("Serial,Unit,Date,Furan\n77,A,2015,1\n77,B,2020,2\n78,C,2020,4", ["B", "B", "C"]),
        ("Serial,Unit,Date,Furan\n77,A,2020-01-05,1\n77,B,2020-02-01,2", ["A", "B"]),
        ("Unit,Level,Furan\nA,low,1\nB,low,3\nC,above average,2", ["A", "B", "C"]),
        ("Unit,Furan,Hot spot\nC,1,90\nF,2,90", ["C", "F"]),
    ],
)
def test_a_name_takes_in_what_tells_transformers_apart(read, text, units):
    assert read(text).texts["unit"] == units


@pytest.mark.parametrize(
    ("text", "message", "answer"),
    [
        ("Unit,Yard,Furan\nT1,A,1\nT1,B,2", '"site=Yard"', {"columns": {"site": "Yard"}}),
        ("Unit,Yard,Furan\nT1,A,1\nT1,B,2", '--ignore "Yard"', {"ignore": ["yard"]}),
        ("Objekt,Furan\nT1,1\nT2,2", '"unit=Objekt"', {"columns": {"unit": "Objekt"}}),
        (
            "Unit,When,Furan\nA,2020-01-05,1\nA,2010-01-05,2",
            "date=When",
            {"columns": {"date": "When"}},
        ),
        ("Unit,Date,Furan\nA,18/04/21,1\nA,23/02/15,2", "dmy or ymd", {"date_order": "ymd"}),
        ("Unit,Furan,Furan\nA,1,3\nB,2,4", '"furan=#3"', {"columns": {"furan": "#2"}}),
        ("Unit,Furan,2FAL\nA,1,\nB,2,4", "could be furan", {"columns": {"furan": "Furan"}}),
        ("Unit\tFuran\tCO2\nA\t1\t3.100\nB\t2\t800", "--decimal", {"decimal": "comma"}),
        ("Unit,Jahr,Furan\nA,2020,1\nA,2011,2", "date=Jahr", {"columns": {"date": "Jahr"}}),
        (
            "Unit,Total furans\nA,1\nB,2",
            "furan=Total furans",
            {"columns": {"furan": "Total furans"}},
        ),
        ("Werk,Unit,Furan\n10,T1,1\n20,T1,2\n20,T2,3", "site=Werk", {"columns": {"site": "Werk"}}),
        ("ID,Unit,Furan\nK17,T1,1\nM22,T1,2", "site=ID", {"columns": {"site": "ID"}}),
        ("Unit,Furan,SAP no\n" + "".join(f"T1,{n},50{n}\n" for n in range(1, 9)), "SAP no", None),
        (
            "Unit,Date,Age,Lot,Flask no,Furan\nA,2019,5,7,31,1\nA,2020,6,8,95,2\nB,2020,6,8,40,2",
            None,
            {},
        ),
        ("Unit,Furan,MVA\nT1,1,7.5\nT1,2,40", "site=MVA", {"ignore": ["MVA"]}),
        ("Unit,Furan,Installed\nT1,1,1970-01-05\nT1,2,2001-03-04", "site=Installed", None),
        ("Unit,Furan,Z\nA,1,7\nA,2,7\nA,3,7\nA,4,9\nB,1,9", "site=Z", {"ignore": ["Z"]}),
        ("Seq,Unit,Furan,N2,Sample no\n1,A,1,60100,70\n2,A,2,58000,95", None, {}),
        (
            "Unit,Date,Furan\nA,2020-01-01,1\nB,2020-01-01,2\n,2021-01-01,3",
            "names no",
            {"where": ["Unit!="]},
        ),
        ("Dock\nUnit,Furan\nT1,1\nMoor,\nUnit,Furan\nT1,2", "under two headings", None),
        ("Unit,Furan,Furan 2025\nA,1,4\nB,2,4", "furan=Furan 2025", {"ignore": ["Furan 2025"]}),
        ("Unit,Furan,Furan score,5-Methyl furfural\nA,1,4,0\nB,2,4,0", None, {}),
        ("Unit,Furan,Sampling point\nA,1,Bottom\nA,2,OLTC", "tank=Sampling point", None),
        ("Unit,Furan,Tap changer\nA,1,OLTC\nB,2,DETC", None, {}),
        ("Unit,Furan,Insulation\nA,1,TUK\nB,2,kraft", "paper=Insulation", None),
        ("In deg F\nUnit,Furan,Hot spot\nA,1,150\nB,2,140", "°F", {"units": {"hot_spot": "F"}}),
        ("Unit,Furan,Hot spot\nA,1,176\nB,2,170", "°F", {"units": {"hot_spot": "F"}}),
        ('Unit,Furan,Note\nA,1,"leak\nB,2,valve 2"\nC,3,', "row 2.*takes in the rows", None),
        ('Unit,Furan,Note\nA,1,"leak, small\nsee job 2"\nB,2,', None, {}),
        ("Unit,Furan,Note\nA,1,720,\nB,260,", "row 2: 4 cells", None),
        ("Unit,Furan\nA,1\nB,2\nC,9\nFleet Street,1", "Unit!=Fleet Street", {"last_row": 5}),
        ("Unit,Furan\nA,1\nB,2\nLimit,5", "Unit!=Limit", {"where": ["Unit!=Limit"]}),
        ("Unit,Furan\nA,1\nMax,2", "--last-row 3", {"last_row": 3}),
        ("Unit,Furan\nA,1\nB,2\nTotal,7", '"Unit!=Total"', {"where": ["Unit!=Total"]}),
        ("Unit,Furan\nA,1\nB,2\nMoor,\nA,5", None, {}),
        ("Unit,Furan\nDock,\nT1,1\nMoor,\nT1,2", "under two headings", None),
        ("Unit,Furan\nT1,0.15\nT2,0.65\nT3,4\nFlotte,1.60", "may be a record or a summary", None),
    ],
)
def test_a_doubt_is_asked_about_and_an_option_settles_it(read, text, message, answer):
    if message:
        with pytest.raises(InputError, match=message):
            read(text)
    if answer is not None:
        assert read(text, **answer).numbers["furan"][:2].tolist() == [1, 2]


@pytest.mark.parametrize(
    "rest",
    [
        "Average of all sites,1.60\nStd. dev.,2.09\nMax,4\nCount,3",
        ",4.8",
        "Whole fleet,1.60\nSpread,2.09",
        "Summe,4.8\nPrinted on Monday",
    ],
)
def test_summaries_are_left_out_with_a_note(read, rest):
    table = read(f"Unit,Furan\nT1,0.15\nT2,0.65\nT3,4\n{rest}")
    assert table.texts["unit"] == ["T1", "T2", "T3"]
    assert len(table.notes) == len(rest.splitlines())


def test_subtotals_go_and_transformers_with_such_names_stay(read):
    table = read("Unit,Furan\nA,1\nB,2\nDock total,3\nMean Creek,5\nTotal Refinery,9")
    assert table.texts["unit"] == ["A", "B", "Mean Creek", "Total Refinery"]
    assert len(read("Unit,Date,Furan\nA,2020-01-01,1\nMax,2020-01-01,3\nMax,,3")) == 2


@pytest.mark.parametrize(
    "text",
    [
        "Name,Furan,Unit\nA,1000,ppb\nB,2,ppm",
        "Unit,Name,Furan\nppb,A,1000\nppb,B,2000",
        ",Furanic compounds [µg/L],\nUnit,5HMF,2FAL\nA,0,1000\nB,0,2000",
        ",Gases (ppm),\nUnit,CO,Furan (ppb)\nA,0,1000\nB,0,2000",
        "Unit;Furan (ppm)\nA;1,000\nB;2,000",
        "Unit,Furfural 2FAL (ng/mL)\nA,1000\nB,2000",
        "Unit,Test,Result,UoM\nA,2FAL,1000,ppb\nB,2FAL,2,ppm",
        "Unit,Furans (ppb),Furans (ppb)\nUnit,5HMF,2FAL\nA,0,1000\nB,0,2000",
        "Unit,furanppb\nA,1000\nB,2000",
        "Unit,Furan (ppm),Furan (ppm)\nA,1,1\nB,2,2",
        "Unit,Test,Result,UoM\nA,2FAL,1000,ppb\nA,CO,5,ppm\nB,2FAL,2000,ppb",
    ],
)
def test_the_unit_is_found_wherever_it_stands(read, text):
    assert furans(read(text)) == [("A", 1), ("B", 2)]


def test_rows_are_kept_by_their_cells(read):
    text = "Unit,Kind of,Furan\nA,XFMR,1\nB,LTC,2\nC,xfmr,3\nD,REACTOR,4"
    assert read(text, where=["Kind of=XFMR", "kindof=reactor", "unit!=C"]).texts["unit"] == [
        "A",
        "D",
    ]
    with pytest.raises(InputError, match=r'(?i)Did you mean "XFMR"'):
        read(text, where=["Kind of=XFRM"])


def test_sheets_are_joined_only_if_alike_and_with_no_transformer_in_common(workbook):
    head = ["Unit", "Furan (ppm)"]
    path = workbook(
        ["A9:A9"],
        ["Old"],
        Old=[head, ["Z", 9]],
        N=[head, ["A", 1]],
        S=[[*head, "CO"], ["B", 2, -1]],
    )
    with pytest.raises(InputError, match='sheet "S", row 2, column "CO"'):
        read_oil_tests(path)
    assert furans(read_oil_tests(path, ReadOptions(ignore=["CO"]))) == [("A", 1), ("B", 2)]
    assert furans(read_oil_tests(path, ReadOptions(sheet="old"))) == [("Z", 9)]
    for other in ([head, ["a", 2]], [["Unit", "Furan (ppb)"], ["B", 2]]):
        with pytest.raises(InputError, match="--sheet"):
            read_oil_tests(workbook(N=[head, ["A", 1]], S=other))


def test_a_sheets_name_tells_transformers_apart_and_no_sheet_goes_unmentioned(workbook):
    head = ["Unit", "Furan (ppm)"]
    path = workbook(Dock=[head, ["T1", 1]], Moor=[head, ["T1", 2]], Rest=[["T9", 4]])
    with pytest.raises(InputError, match="site=Sheet"):
        read_oil_tests(path, ReadOptions(sheet="all"))
    table = read_oil_tests(path, ReadOptions({"site": "Sheet"}, sheet="all"))
    assert furans(table) == [("Dock T1", 1), ("Moor T1", 2)]
    assert 'sheet "Rest" does not fit' in " ".join(table.notes)


def test_a_header_may_give_the_order_of_its_dates(read):
    table = read("Unit,Date (MM/DD/YYYY),Furan\nA,02/05/2024,1")
    assert table.times["date"][0] == np.datetime64("2024-02-05")


def test_a_logs_zone_half_of_the_day_and_quality_may_be_columns(file):
    text = "Date,Time,AM/PM,Top oil,Quality\n2024-07-01,01:00,AM,50,192\n2024-07-01,01:00,PM,9,0"
    (log,) = read_logged(file(text), ReadOptions(), None)
    assert log.times[1] == np.datetime64("2024-07-01T13:00")
    assert np.isnan(log.celsius["temperature"]).tolist() == [False, True]
    (log,) = read_logged(file("Time,TZ,Top oil\n2024-07-01 05:00,CEST,50"), ReadOptions(), None)
    assert (log.times[0], log.utc_offset_minutes) == (np.datetime64("2024-07-01T03:00"), 120)


def test_a_run_says_how_to_settle_a_question_in_the_file(file):
    with (
        pytest.raises(InputError, match=r"day\. Write the dates as 2024-01-31\.$"),
        without_reading_options(),
    ):
        read_oil_tests(file("Unit,Date,Furan\nA,02/05/2024,1"))


def test_merged_cells_are_filled(workbook):
    day = datetime.date(2020, 1, 1)
    rows = [["Oil tests"], ["Unit", "Date", "Results (ppb)"], [None, None, "CO", "Furan"]]
    rows += [["A", day, 5, 1000], [None, day, 5, 2000]]
    path = workbook(["A1:D1", "A2:A3", "B2:B3", "C2:D2", "A4:A5"], Tests=rows)
    assert furans(read_oil_tests(path)) == [("A", 1), ("A", 2)]


@pytest.mark.parametrize(
    "dates", [("2024-01-01", "2019-01-01"), ("", "2019-01-01"), ("2024-01-01", "")]
)
def test_no_order_of_rows_hides_the_worst_sample(file, dates):
    path = file("Unit,Date sampled,Furan (ppm)\nA,{},4.2\nA,{},0.1".format(*dates))
    assert assess(read_fleet(path, paper="kraft", hot_spot_celsius=98)).ranking.tolist() == [0]


def test_ppb_is_not_taken_for_ppm(read):
    with pytest.raises(InputError, match="Is the unit right"):
        furan_of(read("Furan\n12\n450\n80"))


def test_a_laboratorys_export(data_file):
    table = read_oil_tests(data_file("oil/utility-history.csv"))
    assert (len(table), len(set(table.texts["unit"]))) == (3209, 144)
    assert {"date", "furan", "acidity", "equipment_type", "tank"} <= set(table.headers)
    assert not np.isnat(table.times["date"]).any()
