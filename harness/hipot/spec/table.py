"""The `tables:` block of a spec, and the names by which a table's rows are known.

A row's *key* is what a formula writes in `table[key]`, and what a report shows. It is made of the
row's cells in the key columns, or is its number if those do not tell the rows apart.
"""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, InstanceOf, StrictBool, StrictInt, model_validator
from pydantic.json_schema import SkipJsonSchema

from hipot.errors import suggestion
from hipot.printed.cells import Box, TableLayout
from hipot.printed.numbers import plain_text
from hipot.spec.document import plain
from hipot.spec.fields import Cell, Name, Part, Texts, bad_key, slug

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
