"""Tables that a spec gives as pasted text, a CSV file or laid-out rows."""

import textwrap

import pytest

from hipot.errors import InputError
from hipot.spec.loader import load_spec

COLUMNS = ["unit", "dp_anfis", "life"]
ROWS = [["T 1", "597.80", "-8.05"], ["T 2", None, "110.60"], ["T 3", "1012.5", "0.000"]]
CSV = "Unit,DP (ANFIS),Life (%)\nT 1,597.80,-8.05\nT 2,,110.60\nT 3,1012.5,0.000\n"


@pytest.fixture
def table(tmp_path):
    def load(*keys, text=None, csv=None):
        """The first line of `text` is line 8 of the spec, less one for each of `keys`."""
        lines = ["where: Table 1", *keys]
        if text is not None:
            lines.append("text: |2\n" + textwrap.indent(text, "  "))
        if csv is not None:
            (tmp_path / "t.csv").write_bytes(csv if isinstance(csv, bytes) else csv.encode())
            lines.append("csv: t.csv")
        body = textwrap.indent("\n".join(lines), "    ")
        file = tmp_path / "a.spec.yaml"
        file.write_bytes(f"format: 1\nid: a\ntitle: A\ntables:\n  t:\n{body}".encode())
        return load_spec(file).tables["t"]

    return load


PASTED = {
    "tabs": CSV.replace(",", "\t"),
    "commas": CSV,
    "semicolons": CSV.replace(",", ";").replace(".", ","),
    "markdown": """\
Table 1: life
| Unit | DP (ANFIS) | Life (%) |
|:-----|-----------:|:--------:|
| T 1  | 597.80     | -8.05    |
| T 2  |            | 110.60   |
| T 3  | 1,012.5    | 0.000    |
""",
    "bare pipes": CSV.replace(",", " | "),
    "aligned": """\
Table 1. The life of three units, as the model gives it

Unit   DP (ANFIS)   Life (%)
----------------------------
T 1        597.80      -8.05
T 2                   110.60
T 3       1 012.5      0.000
Note: made-up numbers
""",
    "ragged": CSV.replace(",,", ",-,").replace(",", "  "),
}


@pytest.mark.parametrize("style", PASTED)
def test_a_pasted_table_keeps_its_digits(table, style):
    loaded = table(text=PASTED[style])
    assert (loaded.columns, loaded.rows) == (COLUMNS, ROWS)


def test_single_spaces_as_a_pdf_gives_them(table):
    loaded = table(text="Model RMSE p\nLSTM 0.9810 <0.001\nBP 1.70 0.04*\n")
    assert loaded.rows == [["LSTM", "0.9810", "<0.001"], ["BP", "1.70", "0.04*"]]


SAVED = {
    "plain": CSV,
    "decimal commas": CSV.replace(",", ";").replace(".", ",").replace("1012", "1.012"),
    "titles": "Table 1,,\nExported,today\n,,\n" + CSV.replace("T 2", "\n,,\nT 2"),
    "margins": "".join(f",{line},\n" for line in CSV.splitlines()),
    "units": CSV.replace("T 1", ",-,%\nT 1"),
    "repeated header": CSV.replace("T 3", CSV.splitlines()[0] + "\nT 3"),
    "not available": CSV.replace(",,", ",n/a,"),
    "fenced": f"```csv\n{CSV}```\n",
    "windows": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "unicode text": CSV.replace(",", "\t").encode("utf-16"),
}


@pytest.mark.parametrize("style", SAVED)
def test_a_csv_keeps_its_digits(table, style):
    loaded = table(csv=SAVED[style])
    assert (loaded.columns, loaded.rows) == (COLUMNS, ROWS)


def test_headers_become_names(table):
    loaded = table(csv=",R\u00b2 adj.,2FAL,CO/CO\u2082,Class,Dur\u00e9e\na,1,2,3,4,5\n")
    assert loaded.columns == ["column1", "r2_adj", "col_2fal", "co_co2", "class_", "duree"]


@pytest.mark.parametrize("csv", [CSV, CSV.partition("\n")[2]], ids=["header", "none"])
def test_columns_replace_or_supply_the_header(table, csv):
    loaded = table("columns: [u, dp, years]", csv=csv)
    assert (loaded.columns, loaded.rows) == (["u", "dp", "years"], ROWS)


def test_a_short_first_row_is_not_taken_for_a_title(table):
    loaded = table("columns: [u, a, b]", "header: false", csv="T1,1.5,\nT2,2.5,3.5\nT3,1.0,2.0\n")
    assert loaded.rows[0] == ["T1", "1.5", None]


def test_a_line_of_whole_numbers_may_be_a_header_or_a_row(table):
    csv, columns = "Model,24,48\nLSTM,0.5,0.6\n", "columns: [model, day, days]"
    with pytest.raises(InputError, match=r't.csv:1: .*"header: true"'):
        table(columns, csv=csv)
    assert len(table(columns, "header: true", csv=csv).rows) == 1
    assert len(table(columns, "header: false", csv=csv).rows) == 2


def test_a_doubtful_comma_is_never_guessed(table):
    csv = "Unit;DP\nA;980\nB;1,250\n"
    with pytest.raises(InputError, match=r't.csv:3: "1,250" fits either decimal mark'):
        table(csv=csv)
    assert table("decimal: point", csv=csv).rows[1] == ["B", "1250"]
    assert table("decimal: comma", csv=csv).rows[1] == ["B", "1.250"]


def test_a_doubtful_point_between_semicolons_is_never_guessed(table):
    with pytest.raises(InputError, match=r't.csv:3: "1.250" fits either decimal mark'):
        table(csv="Unit;DP\nA;980\nB;1.250\n")


def test_decimal_commas_convert_inside_limits_and_percentages(table):
    loaded = table(csv="Inputs;p;Share\n5,2,3;<0,001;12,50 %\n")
    assert loaded.rows == [["5,2,3", "<0.001", "12.50 %"]]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"csv": "\nUnit,DP\nA,1\nB,2,5\nC,3\n"}, r"t.csv:4: this row has 3 cells for 2 columns"),
        ({"csv": "Unit,DP,Life\nA,1,2\nB,2\nC,3,4\n"}, r"t.csv:3: this row has 2 cells"),
        ({"csv": "Unit;DP\nA;1.5\nB;2,5\n"}, r't.csv:3: "2,5" has a decimal comma among'),
        ({"csv": "Unit,DP,dp\nA,1,2\n"}, r't.csv:1: two headers give the name "dp"'),
        ({"csv": "Unit,DP\n"}, r"yaml:7: the table has no row"),
        ({"csv": ""}, r"t.csv is empty"),
        ({"text": "Unit DP\n\nA 1\nB 2 3\nC 4\n"}, r"yaml:11: this row has 3 cells.*two spaces"),
        ({"text": "a b\n" + "1 " * 6000}, r"yaml:7: past the limit"),
        ({"text": "a b\n1 2\n", "csv": CSV}, r'yaml:11: table "t" has both "text" and "csv"'),
    ],
)
def test_errors_name_the_file_and_line(table, given, message):
    with pytest.raises(InputError, match=message):
        table(**given)


def test_folded_text_is_refused(table):
    with pytest.raises(InputError, match=r'write "text: \|"'):
        table("text: >\n  a b\n  1 2")


def test_a_workbook_is_refused_for_losing_digits(table, tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Unit", "DP"])
    book.active.append(["A", 110.60])
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="loses the printed digits"):
        table(csv=(tmp_path / "book.xlsx").read_bytes())


@pytest.mark.parametrize("name", ["#2", "Source B", "Note", "*B", "**Our model**", "\u2020 B"])
def test_no_row_is_dropped_for_how_its_name_looks(table, name):
    loaded = table(text=f"Unit | x | Remark\nA | 1.2 | new\n{name} | 9.9 | |\n* at two sites\n")
    assert [row[1] for row in loaded.rows] == ["1.2", "9.9"]


def test_decimal_commas_convert_inside_marks_and_spreads(table):
    loaded = table(csv="Model;Error\nA;**0,41** \u00b1 0,03\n")
    assert loaded.rows == [["A", "**0.41** \u00b1 0.03"]]


WIDE = {
    "spanning": "Data,H,A,,B,\n,,MSE,MAE,MSE,MAE\nx,96,1.1,1.2,1.3,1.4\n,192,2.1,2.2,2.3,2.4\n",
    "repeated": ",,A,A,B,B\nData,H,MSE,MAE,MSE,MAE\nx,96,1.1,1.2,1.3,1.4\nx,192,2.1,2.2,2.3,2.4\n",
    "centred": ",,,A,,B\n,,MSE,MAE,MSE,MAE\nx,96,1.1,1.2,1.3,1.4\n,192,2.1,2.2,2.3,2.4\n",
    "spaces": "A B\nMSE MAE MSE MAE\nx 96 1.1 1.2 1.3 1.4\nx 192 2.1 2.2 2.3 2.4\n",
}


@pytest.mark.parametrize("style", WIDE)
def test_groups_of_columns_become_rows(table, style):
    loaded = table("header: 2", "groups: model", "key: [data, h]", text=WIDE[style])
    assert loaded.columns == ["data", "h", "model", "mse", "mae"]
    assert loaded.keys == ["x, 96, A", "x, 96, B", "x, 192, A", "x, 192, B"]
    assert loaded.rows[3] == ["x", "192", "B", "2.3", "2.4"]
    assert loaded.titles["mae"] == "MAE"


def test_two_header_rows_join_where_there_are_no_groups(table):
    loaded = table("header: 2", "key: [data, h]", csv=WIDE["spanning"])
    assert loaded.columns == ["data", "h", "a_mse", "a_mae", "b_mse", "b_mae"]
    assert loaded.keys == ["x, 96", "x, 192"]


def test_metrics_in_rows_become_columns(table):
    rows = "[[~, ~, x, ~], [~, ~, 96, 192], [A, MSE, 1.1, 2.1], [~, MAE, 1.2, 2.2]]"
    keys = ["header: 2", "groups: [data, h]", "key: [model, metric]", "unstack: metric"]
    loaded = table(*keys, f"rows: {rows}")
    assert loaded.columns == ["model", "data", "h", "mse", "mae"]
    assert loaded.rows == [["A", "x", "96", "1.1", "1.2"], ["A", "x", "192", "2.1", "2.2"]]


def test_a_group_with_one_heading_twice_is_refused(table):
    with pytest.raises(InputError, match=r't.csv:2: "A" has "MSE" twice'):
        table("groups: model", csv=",A,,B,\nk,MSE,MSE,MAE,MAE\nx,1.0,2.0,3.0,4.0\n")


def test_without_borders_an_outer_pipe_parts_off_a_blank(table):
    loaded = table(text="Unit | x | y\nA | 1.2 | 2.4\n | 1.3 | 2.6\nC | 1.4 |\n")
    assert loaded.rows == [["A", "1.2", "2.4"], [None, "1.3", "2.6"], ["C", "1.4", None]]


def test_pasted_html_that_is_all_a_comment_is_refused(table):
    with pytest.raises(InputError, match=r"a\.spec\.yaml:\d.*never closed"):
        table(text="<!-- <table><tr><td>1")
