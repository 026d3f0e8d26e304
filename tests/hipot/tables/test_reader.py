import datetime
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hipot.errors import InputError
from hipot.tables import (
    AMPERES,
    CELSIUS,
    PPM,
    SECONDS,
    Column,
    ReadOptions,
    cells,
    csv_text,
    read_cells,
    read_table,
)

COLUMNS = [
    Column("unit", ("transformer",), kind="text"),
    Column("date", kind="time"),
    Column("furan", ("2FAL",), units=PPM, laboratory=True),
    Column("hot_spot", units=CELSIUS),
]
HEAD = "Unit,Date,Furan (ppm),Hot spot (°C)\n"
BODY = "Süd 1,2024-01-31,1.125,98\nMühle,2024-02-01,<0.01,80.5\n"
PLAIN = HEAD + BODY


@pytest.fixture
def read(tmp_path):
    def run(content, declared=COLUMNS, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, declared, ReadOptions(**options))

    return run


def assert_plain(table):
    assert table.texts == {"unit": ["Süd 1", "Mühle"]}
    assert table.times["date"].astype("M8[D]").astype(str).tolist() == ["2024-01-31", "2024-02-01"]
    assert table.numbers["furan"].tolist() == [1.125, 0.01]
    assert table.below["furan"].tolist() == [False, True]
    assert table.numbers["hot_spot"] == pytest.approx([98, 80.5])
    assert table.units["furan"] in ("ppm", "ppb")


SAVED_AS = {
    "plain": PLAIN,
    "tabs": PLAIN.replace(",", "\t"),
    "semicolons": PLAIN.replace(",", ";"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + PLAIN.replace(",", ";"),
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows": PLAIN.encode("cp1252"),
    "old mac": PLAIN.replace("\n", "\r"),
    "title": "Oil tests, north\nDate,2024-03-01\n\n" + PLAIN,
    "empty rows": HEAD + ",,,\n" + BODY.replace("\n", "\n \n") + ",,,\n",
    "capitals": HEAD.upper().replace(",", " , ") + BODY,
    "synonyms": "Transformer,date,2-FAL [mg/kg],hot_spot_C\n" + BODY,
    "bare units": 'Unit,Date,"Furan, ppm",Hot spot in deg C\n' + BODY,
    "units row": "Unit,Date,Furan,Hot spot\n,,mg/kg,°C\n" + BODY,
    "merged header": "Unit,Date,Tests,\n,,Furan (ppm),Hot spot\n" + BODY,
    "total": PLAIN + "Total,,1.135,178.5\n",
    "repeated header": HEAD + BODY.replace("\nM", "\n" + HEAD + "M"),
    "other units": "Unit,Date,2FAL (µg/L),Hot spot (°F)\n"
    "Süd 1,2024-01-31,1125,208.4\nMühle,2024-02-01,< 10,176.9\n",
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_of_saving_gives_the_same_table(read, way):
    assert_plain(read(SAVED_AS[way]))


def test_a_code_page_is_mentioned_and_can_be_named(read):
    content, unit = "Unit,x\n\u042e\u0433,1\n".encode("cp1251"), COLUMNS[:1]
    assert "--encoding" in read(content, unit).notes[0]
    assert read(content, unit, encoding="windows-1251").texts == {"unit": ["\u042e\u0433"]}
    assert read(PLAIN).notes == read(b"Unit\nT1", unit).notes == []


def test_a_workbook_is_searched_for_its_table(workbook):
    rows = [
        ["Oil tests"],
        [],
        [None, *HEAD.strip().split(",")],
        [None, "Süd 1", datetime.datetime(2024, 1, 31), 1.125, 98],
        [None, "Mühle", "01.02.2024", "<0,01", "80,5"],
    ]
    table = read_table(workbook(notes=[["Read me"]], tests=rows), COLUMNS)
    assert_plain(table)
    assert table.rows.tolist() == [4, 5]


def test_a_second_sheet_that_fits_is_asked_about(workbook):
    path = workbook(north=[["x"], [1]], south=[["x"], [2]])
    with pytest.raises(InputError, match=r'so does sheet "south".*--sheet all'):
        read_table(path, [Column("x")])
    assert read_table(path, [Column("x")], ReadOptions(sheet="all")).numbers["x"].tolist() == [1, 2]
    assert read_table(path, [Column("x")], ReadOptions(sheet="South")).numbers["x"] == [2]
    with pytest.raises(InputError, match='Did you mean "south"'):
        read_table(path, [Column("x")], ReadOptions(sheet="suoth"))


def test_a_spreadsheet_error_is_not_an_empty_cell(workbook):
    with pytest.raises(InputError, match='row 3, column "x": "#DIV/0!" is not a number'):
        read_table(workbook(s=[["x"], [1], ["#DIV/0!"]]), [Column("x")])


def test_a_stray_far_cell_is_refused_before_it_fills_the_memory(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active["A1"], book.active["XFD1048576"] = "x", 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="limit"):
        read_table(tmp_path / "t.xlsx", [Column("x")])


@pytest.mark.parametrize(
    ("cell", "value", "below", "above"),
    [
        ("ND", 0, True, False),
        ("n.d.", 0, True, False),
        ("<LOD", 0, True, False),
        ("L1.5", 1.5, True, False),
        ("≤ 0,5", 0.5, True, False),
        (">100", 100, False, True),
        ("\u22122.5", -2.5, False, False),
        ("1\xa0234,5", 1234.5, False, False),
        ("1,234.5", 1234.5, False, False),
        ("1.234.567", 1234567, False, False),
        ("1,5E-03", 0.0015, False, False),
        ("n/a", math.nan, False, False),
    ],
)
def test_a_laboratorys_cell_gives_its_number_and_the_side_of_its_limit(
    read, cell, value, below, above
):
    table = read(f"transformer;x\nNorth 1;{cell}\nNorth 2;1\n", [Column("x", laboratory=True)])
    assert table.numbers["x"][0] == pytest.approx(value, nan_ok=True)
    assert (table.below["x"][0], table.above["x"][0]) == (below, above)


@pytest.mark.parametrize("cell", ["0,0,5", "inf", "1e999", "1_0", "<1", "ND", "12 34", "about 3"])
def test_a_bad_cell_is_named_by_row_and_column(read, cell):
    with pytest.raises(InputError) as error:
        read(f'Title\n\nid,Acidity\na,1\nb,"{cell}"\n', [Column("acidity")])
    assert str(error.value).endswith(f't.csv, row 5, column "Acidity": "{cell}" is not a number.')


@pytest.mark.parametrize("rows_above", [1, 1500], ids=["short file", "long file"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    ("cell", "value"), [("1 234", 1234), ("1\u202f234", 1234), ("1'234", 1234), ("1,23,456", None)]
)
def test_grouped_digits_are_read_whole_or_refused(read, cell, value, separator, rows_above):
    text = f"name{separator}x\n" + f"T1{separator}12\n" * rows_above + f'T2{separator}"{cell}"\n'
    if value is None:
        with pytest.raises(InputError, match=f'row {rows_above + 2}, column "x": "{cell}"'):
            read(text, [Column("x")])
    else:
        assert read(text, [Column("x")]).numbers["x"][-2:].tolist() == [12, value]


@pytest.mark.parametrize(("rows_above", "place"), [(1, "row 3"), (1500, "from row 2.*line 1501")])
def test_grouping_commas_without_quotes_are_refused(read, rows_above, place):
    with pytest.raises(InputError, match=place):
        read("name,x\n" + "T1,12\n" * rows_above + "T2,1,23,456\n", [Column("x")])


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)]
)
def test_an_ambiguous_number_is_settled_by_the_file_or_the_user(read, cell, point, comma):
    x = [Column("x")]
    with pytest.raises(InputError, match=r"could be 1\.234 or 1234.*--decimal"):
        read(f"x;y\n{cell};1\n", x)
    assert read(f"x;y\n{cell};1\n", x, decimal="point").numbers["x"] == [point]
    assert read(f"x;y\n{cell};0.5\n", [*x, Column("y")]).numbers["x"] == [point]
    assert read(f"x;y\n{cell};0,5\n", [*x, Column("y")]).numbers["x"] == [comma]
    with pytest.raises(InputError, match="--decimal"):
        read(f"x;report\n{cell};24.17\n", x)


def test_commas_in_remarks_do_not_cast_doubt_on_the_point(read):
    assert read('x,remark\n1.234,"dry, clear"\n', [Column("x")]).numbers["x"] == [1.234]


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.sampled_from(".,")
)
def test_any_float_comes_back_exactly(tmp_path_factory, values, mark):
    path = tmp_path_factory.getbasetemp() / "floats.csv"
    path.write_text("x;y\n" + "".join(f"{v!r};0.5\n".replace(".", mark) for v in values))
    assert read_table(path, [Column("x")]).numbers["x"].tolist() == values


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31T14:30",
        "2024/1/31 14:30:00.000",
        "31/01/2024 14:30",
        "1/31/2024 2:30 PM",
        "31.01.24 14:30",
        "31-Jan-24 14:30",
        "Wed, January 31st, 2024 2:30 p.m.",
        "20240131T143000",
        "2024年1月31日 14:30",
        "45322.604167",
        "1706711400",
        "2024-01-31T14:30:00Z",
        "2024-01-31 20:00+05:30",
        "2024-01-31 09:30:00 -0500",
    ],
)
def test_spellings_of_one_time(read, cell):
    table = read(f"t;x\n{cell};1\n", [Column("t", kind="time")])
    assert table.times["t"][0] == np.datetime64("2024-01-31T14:30")


@pytest.mark.parametrize("cell", ["2023-02-29", "2024-01-31 25:00", "today", "17", "31 Foo 2024"])
def test_impossible_times_are_named(read, cell):
    with pytest.raises(InputError, match=f'row 3, column "t": "{cell}" is not a date'):
        read(f"t,x\n2024-01-01,1\n{cell},1\n", [Column("t", kind="time")])


def test_day_and_month_are_never_guessed(read):
    t = [Column("t", kind="time")]
    with pytest.raises(InputError, match=r'"01/02/2024" leaves open.*--date-order dmy or mdy'):
        read("t\n01/01/2024\n01/02/2024\n", t)
    assert read("t\n01/02/2024\n", t, date_order="mdy").times["t"] == np.datetime64("2024-01-02")
    assert read("t\n1/2/2024\n13/2/2024\n", t).times["t"][0] == np.datetime64("2024-02-01")
    with pytest.raises(InputError, match="is not a date"):
        read("t\n13/01/2024\n01/13/2024\n", t)


def test_offsets_put_a_clock_change_in_order(read):
    t = [Column("t", kind="time")]
    table = read("t\n2024-10-27 02:30+02:00\n2024-10-27 02:30+01:00\n", t)
    assert np.diff(table.times["t"]) == np.timedelta64(1, "h")
    assert table.utc_offset_minutes == {"t": 60}
    with pytest.raises(InputError, match=r"row 3.*has no UTC offset"):
        read("t\n2024-10-27 02:30+02:00\n2024-10-27 03:30\n", t)


def test_date_and_time_columns_are_joined_and_the_loads_remain(read):
    columns = [Column("time", ("date",), kind="time"), Column("oil")]
    table = read("Time,Date,Oil,Load,State\n9:05,31.01.2024,50,0.8,on\n", columns)
    assert table.times["time"][0] == np.datetime64("2024-01-31T09:05")
    assert table.other_numbers() == {"Load": [0.8]}


@pytest.mark.parametrize("head", ["t/min,I/nA", "t_min,Current nA", "t,i\n[min],nA"])
def test_units_are_converted(read, head):
    columns = [Column("t", units=SECONDS), Column("current", ("i",), units=AMPERES)]
    table = read(f"{head}\n2,3\n", columns)
    assert table.numbers == {"t": [120], "current": [3e-9]}
    assert table.units == {"t": "min", "current": "nA"}


def test_cells_may_carry_their_own_units(read):
    current = [Column("i", units=AMPERES)]
    table = read("t;I\n1;1,2 nA\n2;850pA\n3;5E-4 µA\n4;\n", current)
    assert table.numbers["i"] * 1e9 == pytest.approx([1.2, 0.85, 0.5, math.nan], nan_ok=True)
    with pytest.raises(InputError, match='row 3, column "I": "850" has no unit'):
        read("t,I\n1,1.2 nA\n2,850\n", current)


def test_a_test_method_is_no_unit_and_a_column_can_be_left_out(read):
    columns = [Column("furan", units=PPM), Column("water", required=False, units=PPM)]
    content = "Furan (IEC 61198),Water (%)\n1,2\n"
    with pytest.raises(InputError, match="--column water=none"):
        read(content, columns)
    assert read(content, columns, columns={"water": "none"}).numbers == {"furan": [1]}


def test_any_header_can_be_mapped_and_keeps_its_unit(read):
    table = read("a,Stoff 7 (ppb)\nx,50\n", COLUMNS[2:3], columns={"furan": "stoff 7"})
    assert (table.numbers["furan"], table.headers["furan"]) == ([0.05], "Stoff 7 (ppb)")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        (HEAD, {}, "no rows below its header"),
        ("Unit,Furane\na,1\n", {}, 'no column for: date, furan, hot_spot.*"furan=Furane"'),
        (PLAIN.replace("ppm", "mol"), {}, '"mol" is not a known unit of furan'),
        (PLAIN, {"units": {"furan": "ppb"}}, "the file says ppm, but an option ppb"),
        (PLAIN, {"columns": {"furan": "FAL"}}, 'no column "FAL"'),
        (PLAIN, {"columns": {"furran": "FAL"}}, 'Did you mean "furan"'),
        (PLAIN, {"encoding": "ascii"}, "is not ascii text"),
        (HEAD.replace("\n", ",furan\n") + BODY.replace("\n", ",1\n"), {}, "could be furan"),
        (PLAIN.replace("80.5", "80,5"), {}, "row 3: 5 cells under a header of 4"),
        (PLAIN.replace("Süd", '"Süd'), {}, "row 2: a quote is never closed"),
        (b"PK\x03\x04 cut short", {}, "cannot be opened as a workbook"),
    ],
)
def test_refusals_name_their_cause(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_a_file_beyond_a_limit_of_size_is_refused(read, monkeypatch, limit):
    monkeypatch.setattr(cells, limit, 2)
    with pytest.raises(InputError, match=f"more than 2 {limit[4:].lower()}"):
        read(PLAIN)


def test_cells_keep_their_digits(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n\n110.60, 1e+10\n")
    found = read_cells(tmp_path / "t.csv")
    assert found.grid.tolist() == [["a", "b"], ["110.60", "1e+10"]]
    assert found.rows.tolist() == [1, 3]


def test_text_is_written_as_text():
    text = csv_text(["a", "b"], [["=SUM(A1)", -1.5], ["@x,y", math.nan], [None, "T-1"]])
    assert text == "a,b\r\n'=SUM(A1),-1.5\r\n\"'@x,y\",\r\n,T-1\r\n"
