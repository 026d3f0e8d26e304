"""The `tables:` block of a spec, and the names by which a table's rows are known.

A row's *key* is what a formula writes in `table[key]`, and what a report shows. It is made of the
row's cells in the key columns, or is its number if those do not tell the rows apart.

A table's `columns` and `rows` are written out, or are filled in from its `text` or `csv`.
`hipot.printed.pasted` then finds the structure. This module hands it what the spec declares, and
keeps the line that each row came from, so that a later error can point at it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, InstanceOf, StrictBool, StrictInt, model_validator
from pydantic.json_schema import SkipJsonSchema

from hipot.errors import InputError, suggestion
from hipot.printed.cells import Box, TableLayout
from hipot.printed.numbers import plain_text
from hipot.printed.pasted import (
    Declarations,
    PastedTable,
    TableFault,
    TextLine,
    flat_table,
    header_and_body,
    long_table,
    pasted_lines,
    proven_decimal_mark,
    with_decimal_points,
)
from hipot.spec.document import (
    MAX_BYTES,
    MAX_VALUES,
    Lines,
    Place,
    PlacedList,
    PlacedMapping,
    plain,
)
from hipot.spec.fields import Cell, Name, Part, Texts, bad_key, slug
from hipot.tables import ReadOptions, read_cells

MAX_HEADER_ROWS = 5


class Table(Part):
    """A printed table, as `rows`, pasted `text` or a `csv`.

    Once loaded, a table with `groups` has one row for each printed row and group.
    """

    where: Texts = Field(min_length=1)
    columns: list[Name] = Field(min_length=1)
    exact: Texts = Field([], description="Columns of counts, which were not rounded.")
    rows: list[list[Cell]] = Field(min_length=1)
    text: str | None = Field(None, description="After `|`: cells between tabs, pipes or spaces.")
    csv: str | None = Field(None, description="A file beside the spec.")
    header: Annotated[StrictBool | StrictInt | None, BeforeValidator(plain)] = Field(
        None, description="Whether there is a header, or how many rows it has."
    )
    decimal: Literal["point", "comma"] | None = Field(None, description="Of `text` or `csv`.")
    key: Texts = Field([], description="The columns that name a row; by default the first.")
    groups: Texts = Field([], description="Names for the top header rows, which group columns.")
    unstack: Name | None = Field(None, description="A key column whose cells become columns.")
    layout: SkipJsonSchema[InstanceOf[TableLayout]] = Field(TableLayout(), exclude=True, repr=False)

    @model_validator(mode="after")
    def _key_columns_exist(self) -> Self:
        """Refuse a `key` that names a column which the table lacks."""
        for name in self.key:
            if name not in self.columns:
                raise bad_key(
                    "key", f'there is no column "{name}".{suggestion(name, self.columns)}'
                )
        return self

    @property
    def titles(self) -> Mapping[str, str]:
        """Each column's heading as printed, or else its name."""
        return {name: self.layout.titles.get(name) or name for name in self.columns}

    @cached_property
    def key_columns(self) -> list[str]:
        """The columns whose cells name a row: `key` or else the first, and then any groups."""
        return [*(self.key or self.columns[:1]), *self.groups]

    @cached_property
    def key_cells(self) -> list[list[str]]:
        """For each row, its cells in the key columns, without bold or other styles."""
        places = [self.columns.index(name) for name in dict.fromkeys(self.key_columns)]
        return [[plain_text(row[n] or "") for n in places if n < len(row)] for row in self.rows]

    @cached_property
    def named(self) -> bool:
        """Whether the key cells tell all rows apart. Without `groups`, so must their ids."""
        names = {", ".join(filter(None, cells)) for cells in self.key_cells if any(cells)}
        return len(names if self.groups else set(map(slug, names))) == len(self.rows)

    @cached_property
    def ids(self) -> dict[str, str]:
        """For each row's key, its part of a claim's id. A repeated one gets `--2`, `--3` and on."""
        ids: dict[str, str] = {}
        seen: Counter[str] = Counter()
        for key in self.keys:
            seen[name := slug(key)] += 1
            ids[key] = name if seen[name] == 1 else f"{name}--{seen[name]}"
        return ids

    @cached_property
    def keys(self) -> list[str]:
        """A name for each row: its key cells, or its number if those do not tell the rows apart."""
        if self.named:
            return [", ".join(filter(None, cells)) for cells in self.key_cells]
        numbers = [str(n) for n in range(1, len(self.rows) + 1)]
        if not self.groups:
            return numbers
        labels = [
            ", ".join([f"row {line + 1}", *cells[-len(self.groups) :]])
            for line, cells in zip(self.layout.lines, self.key_cells, strict=True)
        ]
        return labels if len(set(map(slug, labels))) == len(labels) else numbers

    @cached_property
    def positions(self) -> dict[str, int]:
        """For each row's key, the position of that row, from 0."""
        return {key: position for position, key in enumerate(self.keys)}

    def box(self, key: str, column: str) -> Box | None:
        """Return the page and the box of a cell, if the table was read from a PDF."""
        return self.layout.boxes[self.positions[key]].get(column) if self.layout.boxes else None


_DRAFTED_HEADER = re.compile(rb"row(,\w+)+\r?$")
"""The header of a CSV that hipot drafted. Commas part its cells, whatever else they hold."""


def _names(table: PlacedMapping, key: str) -> list[str]:
    """Read a key of a table's block that holds one name or a list of names, as a list."""
    given = table.get(key, [])
    names = given if isinstance(given, list) else [given]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f'{table.places[key]}: "{key}" takes a name or a list of names.')
    return names


def _declarations(table: PlacedMapping) -> Declarations:
    """Gather what a table's block says of its header, columns, key and groups."""
    groups, header = _names(table, "groups"), plain(table.get("header"))
    if header is None:
        header = len(groups) + 1 if "groups" in table else None
    elif not isinstance(header, int) or not 0 <= header <= MAX_HEADER_ROWS:
        raise InputError(
            f'{table.places["header"]}: "header" is true, false, or a number of rows up to '
            f"{MAX_HEADER_ROWS}."
        )
    return Declarations(
        header_rows=header,
        columns=_names(table, "columns") if "columns" in table else None,
        key=_names(table, "key"),
        groups=groups,
        unstack=next(iter(_names(table, "unstack")), None),
    )


def _written_lines(rows: object, place: Place) -> list[TextLine]:
    """Convert the `rows:` of a table's block to lines of text cells, with "" for a blank."""
    if not isinstance(rows, PlacedList) or not all(isinstance(row, list) for row in rows):
        raise InputError(f'{place}: "rows" is a list of lists of cells.')
    return [
        TextLine(row_place.line, ["" if cell is None else str(cell) for cell in row])
        for row, row_place in zip(rows, rows.places, strict=True)
    ]


def _text_lines(text: object, place: Place) -> list[TextLine]:
    """Cut the `text: |` of a table's block into lines of cells, refusing any other value."""
    if not isinstance(text, Lines):
        raise InputError(f'{place}: write "text: |", and the table on indented lines below it.')
    try:
        return pasted_lines(text, text.first.line)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _csv_lines(file: Path) -> tuple[list[TextLine], bool]:
    """Return a CSV's rows, and whether semicolons part them, as they do beside decimal commas."""
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file}: larger than the limit of {MAX_BYTES:,} bytes for a table.")
    with file.open("rb") as stream:
        drafted = _DRAFTED_HEADER.match(stream.readline())
    cells = read_cells(file, ReadOptions(separator="," if drafted else None))
    if cells.separator is None:
        raise InputError(
            f"{file}: a workbook stores 110.60 as 110.6, which loses the printed digits. "
            "Save the sheet as CSV, with its numbers shown as the paper prints them."
        )
    if cells.grid.size > MAX_VALUES:
        raise InputError(f"{file}: more than the limit of {MAX_VALUES:,} cells for a table.")
    return [
        TextLine(int(line), [" ".join(cell.split()) for cell in row[:width]])
        for line, row, width in zip(cells.rows, cells.grid.tolist(), cells.widths, strict=True)
    ], cells.separator == ";"


def _structured(
    table: PlacedMapping, file: Path | None, place: Place
) -> tuple[PastedTable, int | None]:
    """Parse a table's source into named columns and rows, unfolding any groups of columns.

    The second result is the line of the header that names the columns, or None if there is none.
    """
    declared = _declarations(table)
    if "rows" in table:
        lines, count = _written_lines(table["rows"], place), declared.header_rows or 0
        header, body, mark = lines[:count], lines[count:], "point"
    else:
        lines, semicolons = _csv_lines(file) if file else (_text_lines(table["text"], place), False)
        header, body = header_and_body(lines, declared)
        mark = table.get("decimal") or proven_decimal_mark(body, semicolons)
    if not body:
        raise InputError(f"{place}: the table has no row below its header.")
    rows = with_decimal_points(
        (line.cells for line in body), "comma" if mark == "comma" else "point"
    )
    if "groups" not in table and "unstack" not in table:
        named_at = header[0].number if header and declared.columns is None else None
        return flat_table(header, body, rows, declared), named_at
    if not 0 < len(declared.groups) <= len(header):
        place = table.places.get("groups") or table.places["unstack"]
        raise InputError(f'{place}: "groups" names from 1 to all of the rows of the header.')
    if declared.unstack in declared.key:
        table["key"] = [name for name in declared.key if name != declared.unstack]
    return long_table(header, body, rows, declared, MAX_VALUES), header[-1].number


def _items(values: Iterable[object], file: Path, line_numbers: Iterable[int]) -> PlacedList:
    """Build a document's list in which each value has its own line of the file as its place."""
    items = PlacedList()
    for value, number in zip(values, line_numbers, strict=True):
        items.add(value, Place(file, number))
    return items


def fill_table(table: PlacedMapping, file: Path | None) -> None:
    """Write `rows`, `layout` and any missing `columns` into a table's block, from its source.

    `file` is the table's CSV file, or None if the block itself holds the text or rows.
    """
    place = next(table.places[source] for source in ("csv", "text", "rows") if source in table)
    source = file or place.file
    try:
        pasted, named_at = _structured(table, file, place)
    except TableFault as fault:
        raise InputError(f"{Place(source, fault.number)}: {fault}") from None
    if named_at is not None:
        table["columns"] = _items(pasted.columns, source, [named_at] * len(pasted.columns))
        table.places.setdefault("columns", Place(source, named_at))
    table["rows"], table.places["rows"] = _items(pasted.rows, source, pasted.line_numbers), place
    table.add("layout", pasted.layout, place)
