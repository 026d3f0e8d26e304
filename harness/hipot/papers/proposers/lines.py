"""A table's rows or its columns, for checks that work the same way along both."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hipot.papers.table import Entry, Table


@dataclass(frozen=True, eq=False)
class Line:
    path: tuple[str, ...]
    """Its labels or its headings."""
    entries: Sequence[Entry]
    measure: str
    """What it measures, if its own labels say so."""


def both_ways(table: Table) -> Iterator[list[Line]]:
    """The rows, and then the columns."""
    for axis, paths, lines in (
        ("rows", table.labels, table.rows),
        ("columns", table.headings[table.stub :], table.columns),
    ):
        yield [
            Line(
                tuple(filter(None, path)),
                own,
                own[0].named.measure.name if table.axis == axis and own[0].named else "",
            )
            for path, own in zip(paths, lines, strict=True)
            if own
        ]
