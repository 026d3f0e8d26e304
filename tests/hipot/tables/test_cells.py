"""A cell is read as it shows in a spreadsheet, and every character of a text as it was written."""

from datetime import timedelta

import openpyxl
import pandas as pd
import pytest

from hipot.errors import InputError
from hipot.forecast import forecast, read_log
from hipot.tables import SECONDS, Column, ReadOptions, read_cells, read_table


def workbook(path, rows, number_format):
    """The format is that of the last column."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for row in book.active.iter_rows(min_row=2):
        row[-1].number_format = number_format
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (0.07, "0%", "7%"),
        (1.2345, "0.00%", "123.45%"),
        (1, "0.0\\ %;[Red]-0.0\\ %", "100%"),
        (62.5, '0.0"%"', "62.5%"),
        (41500, "#,##0.0,", "41.5"),
        (41500, "#,##0", "41500"),
        (0.01, '"<"0.00', "<0.01"),
        (140, '0.0" °F"', "140°F"),
        (0.5, "[<1]0.00;0", "0.5"),
        (timedelta(hours=49, seconds=7.25), "[h]:mm:ss.00", "49:00:07.25"),
        (timedelta(seconds=90), "[mm]:ss", "0:01:30"),
    ],
)
def test_a_formatted_number_is_read_as_it_shows(tmp_path, value, number_format, text):
    path = workbook(tmp_path / "a.xlsx", [["name", "x"], ["a", value]], number_format)
    assert read_cells(path).grid[1, 1] == text


def test_a_formula_that_was_never_calculated_is_no_blank(tmp_path):
    with pytest.raises(InputError, match="cell B3"):
        read_cells(workbook(tmp_path / "a.xlsx", [["n", "x"], [1, 2], [2, "=B2*2"]], "General"))


@pytest.mark.parametrize("number_format", ["[h]:mm:ss", "h:mm:ss"])
def test_a_duration_of_days_is_in_seconds(tmp_path, number_format):
    rows = [["n", "time"], [1, timedelta(hours=23)], [2, timedelta(hours=26, seconds=1)]]
    path = workbook(tmp_path / "a.xlsx", rows, number_format)
    assert read_table(path, [Column("time", units=SECONDS)]).numbers["time"].tolist() == [
        82_800,
        93_601,
    ]


@pytest.mark.parametrize("saved_as", ["xlsx", "csv"])
@pytest.mark.parametrize(("header", "loads"), [("Load (%)", None), ("Load", None), ("X", ["X"])])
def test_a_load_in_percent_gives_the_hot_spot(tmp_path, saved_as, header, loads):
    times = pd.date_range("2025-02-01", periods=100, freq="h")
    rows = [[time, 60 + n % 5, 1] for n, time in enumerate(times.to_pydatetime())]
    path = workbook(tmp_path / "a.xlsx", [["time", "oil", header], *rows], "0%")
    if saved_as == "csv":
        lines = (f"{time};{oil};100,0 %\n" for time, oil, _ in rows)
        (path := tmp_path / "a.csv").write_text(f"time;oil;{header}\n{''.join(lines)}")
    assert forecast(read_log(path, loads=loads)).ageing.highest_celsius == pytest.approx(64 + 35)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_accents_after_many_megabytes_are_kept(tmp_path, encoding):
    text = "name,x\n" + f"{'a' * 120},1\n" * 100_000 + "Väst,2\nVöst,3\n"
    (path := tmp_path / "long.csv").write_bytes(text.encode(encoding))
    columns = [Column("name", kind="text"), Column("x")]
    assert read_table(path, columns).texts["name"][-2:] == ["Väst", "Vöst"]
    if encoding == "cp1252":
        with pytest.raises(InputError, match="is not utf-8 text"):
            read_table(path, columns, ReadOptions(encoding="utf-8"))
