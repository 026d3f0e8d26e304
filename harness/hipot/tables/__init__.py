"""The one reader of users' tables, and the writer of tables that go back to them.

A caller declares the columns that it wants, and gets their values in its own units:

    columns = [Column("time", units=SECONDS), Column("current", ("i",), units=AMPERES)]
    table = read_table("trace.csv", columns)
    table.numbers["current"]    # in amperes, whatever the header said

The reader does not guess. What a file leaves open becomes a question (see `hipot.errors`), which
the user answers with one of the `ReadOptions` or by an edit. What it leaves out becomes a note.

This is the path of the cell `1.234,5`, under the header `Strom [nA]` in a German export:

1. `cells.read_sheets` decodes the bytes, finds that semicolons separate the cells, and gives a grid
   of strings, `Cells`. A workbook's cells become strings too, as the spreadsheet shows them.
2. `header.find_header` finds the row that names most of the declared columns. "Strom" is one of
   the caller's synonyms for the current.
3. `body.read_body` puts the rows below that header into a `Body`, column by column. In a long file,
   pandas reads a column of plain numbers straight into floats.
4. `rows` leaves out what is no record: remarks, totals, and rows that `--where` excludes.
5. `header.stated_units` finds nA in the header, and `Body.decimal_mark` finds the decimal comma.
6. `values.parse_numbers` reads 1234.5, and `Unit.to_base` makes that 1.2345e-6 A.
7. `reader.read_table`, which runs these steps, stores it in `UserTable.numbers["current"]`.

`columns` holds what a caller declares, and `words.toml` the words by which headers and cells are
recognised. Three kinds of file are built on the reader: `oil` reads a laboratory's oil tests,
`logs` a log of oil temperature, and `traces` an insulation test, which `windings` first splits by
winding.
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
