"""Names columns from a header of one or more rows, and unfolds groups of columns into rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from keyword import iskeyword

from hipot.errors import InputError, suggestion
from hipot.printed.numbers import plain_text
from hipot.spec.document import MAX_VALUES, Place
from hipot.spec.table import Layout
from hipot.spec.table_grid import Line

Heading = tuple[str, ...]
"""What stands over one column, from the top."""
Row = list[str | None]


def column_name(title: str, number: int) -> str:
    """`DP (ANFIS)` becomes `dp_anfis`."""
    letters = unicodedata.normalize("NFKD", plain_text(title)).lower()
    words = re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))
    name = "_".join(words) or f"column{number}"
    return f"{name}_" if iskeyword(name) else f"col_{name}" if name[0].isdigit() else name


def title(heading: Heading) -> str:
    return " ".join(dict.fromkeys(filter(None, heading)))


def column_names(titles: Sequence[str], place: Place) -> list[str]:
    names = [column_name(text, number) for number, text in enumerate(titles, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f'{place}: two headers give the name "{repeated[0]}". Name every column in the '
            'table\'s "columns", or give a header of two rows "header: 2".'
        )
    return names


def _first_repeated(titles: Sequence[str]) -> int | None:
    counts = Counter(titles)
    return next((n for n, text in enumerate(titles) if text and counts[text] > 1), None)


def _spanning(line: Line, below: list[str]) -> list[str]:
    """Each heading over every column that it spans."""
    cells, width = [plain_text(cell) for cell in line.cells], len(below)
    first = _first_repeated(below)
    starts = [n for n, text in enumerate(below) if first is not None and text == below[first]]
    # Between spaces a blank leaves no cell, and a centred heading may stand over any of its
    # columns. With one heading for each repeat of the row below, their order places them.
    labels = [cell for cell in (cells[first:] if len(cells) == width else cells) if cell]
    spare = len(labels) - len(starts)
    if starts and (spare == 0 or (all(cells) and len(cells) < width and 0 < spare <= starts[0])):
        leading = cells[:first] if len(cells) == width else labels[:spare]
        if len(cells) == width or all(cells) or not any(cells[:first]):
            cells = leading + [""] * (width - len(leading))
            for start, label in zip(starts, labels[spare:], strict=True):
                cells[start] = label
    elif len(cells) < width and all(cells):
        raise InputError(
            f"{line.place}: these {len(cells)} headings do not show which of {width} columns they "
            "span. Put a | or a tab between cells, and leave those blank that continue a heading."
        )
    cells += [""] * (width - len(cells))
    for n in range(1, width):
        cells[n] = cells[n] or cells[n - 1]
    return cells


def headings(header: Sequence[Line], width: int) -> list[Heading]:
    for line in header:
        if line.extent > width:
            raise InputError(f"{line.place}: {line.extent} headings stand over {width} columns.")
    lowest = [plain_text(cell) for cell in header[-1].cells[:width]]
    padding = [""] * (width - len(lowest))
    rows = [padding + lowest if all(lowest) else lowest + padding]
    for line in reversed(header[:-1]):
        # A heading that spans several columns below counts once among the repeats.
        below = [text if rows[0][n - 1 : n] != [text] else "" for n, text in enumerate(rows[0])]
        rows.insert(0, _spanning(Line(line.place, line.cells[:width]), below))
    return list(zip(*rows, strict=True))


def repeat_down(rows: Sequence[Row], columns: Sequence[int]) -> None:
    """A label that spans several rows is printed in the first of them."""
    for above, row in pairwise(rows):
        for column in columns:
            if column < min(len(row), len(above)) and not row[column]:
                row[column] = above[column]


@dataclass(frozen=True)
class Wide:
    """A table whose columns, after the leading ones, come in groups."""

    place: Place
    headings: Sequence[Heading]
    leading: Sequence[str]
    groups: Sequence[str]
    unstack: str | None

    def _grouped(self) -> list[tuple[int, Heading, str]]:
        """Each grouped column's position, its group, and what it holds."""
        depth = len(self.groups)
        columns = list(enumerate(self.headings))[len(self.leading) :]
        return [(n, heading[:depth], title(heading[depth:]) or "value") for n, heading in columns]

    def unfold(self, body: Sequence[Row]) -> tuple[list[str], list[Row], Layout]:
        """The columns and rows of the same table with one row for each printed row and group."""
        if self.unstack and self.unstack not in self.leading:
            hint = suggestion(self.unstack, self.leading)
            raise InputError(f'{self.place}: no leading column "{self.unstack}" to unstack.{hint}')
        kept = {name: n for n, name in enumerate(self.leading) if name != self.unstack}
        titles = {name: title(self.headings[n]) for name, n in kept.items()}
        grouped = self._grouped()
        lines: dict[object, int] = {}
        found: dict[tuple[int, Heading], dict[str, tuple[int, int]]] = {}
        for number, row in enumerate(body):
            identity = tuple(row[n] for n in kept.values()) if self.unstack else number
            line = lines.setdefault(identity, len(lines))
            stacked = self.unstack and plain_text(row[self.leading.index(self.unstack)] or "")
            for column, group, holds in grouped:
                text = f"{stacked} {holds}".removesuffix(" value") if stacked else holds
                name = column_name(text, column + 1)
                origins = found.setdefault((line, group), {k: (number, n) for k, n in kept.items()})
                if name in origins or name in self.groups:
                    raise InputError(
                        f'{self.place}: "{title(group)}" has "{text}" twice in row {number + 1}. '
                        'Correct the header, or name the leading columns in "columns".'
                    )
                origins[name], titles[name] = (number, column), text
        measures = [name for name in titles if name not in kept]
        if len(found) * (len(titles) + len(self.groups)) > MAX_VALUES:
            raise InputError(f"{self.place}: past the limit of {MAX_VALUES:,} cells.")

        def cells(origins: dict[str, tuple[int, int]], names: Sequence[str]) -> Row:
            return [body[at[0]][at[1]] if (at := origins.get(name)) else None for name in names]

        rows = [
            [*cells(origins, list(kept)), *group, *cells(origins, measures)]
            for (_, group), origins in found.items()
        ]
        layout = Layout(titles, list(found.values()), [line for line, _ in found])
        return [*kept, *self.groups, *measures], rows, layout


def leading_count(headings: Sequence[Heading], depth: int, keys: int) -> int:
    """How many columns come before the groups: the key, and any before a heading that repeats."""
    lowest = [heading[-1] for heading in headings]
    first = _first_repeated(lowest) if len(headings[0]) > 1 else None
    if first is not None and depth < len(headings[0]):
        tops = [heading[:depth] for heading in headings]
        first = tops.index(tops[first]) if any(tops[first]) else first
    return max(keys, 1, first or 0)
