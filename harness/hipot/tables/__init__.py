"""The one reader of users' tables, and the writer of tables that go back to them.

columns = [Column("time", units=SECONDS), Column("current", ("i",), units=AMPERES)]
table = read_table("trace.csv", columns)
table.numbers["current"]    # in amperes, whatever the header said
"""

from hipot.tables.cells import Cells, csv_text, read_cells, write_csv
from hipot.tables.columns import AMPERES, CELSIUS, PPM, SECONDS, Column, ReadOptions, Unit
from hipot.tables.reader import UserTable, read_table

__all__ = [
    "AMPERES",
    "CELSIUS",
    "PPM",
    "SECONDS",
    "Cells",
    "Column",
    "ReadOptions",
    "Unit",
    "UserTable",
    "csv_text",
    "read_cells",
    "read_table",
    "write_csv",
]
