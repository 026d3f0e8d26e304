"""The steps that give a printed table its structure, whether it is in a paper or pasted in a spec.

The header is parted from the body, each heading is spread over its columns and each label over its
rows, the columns are named, and groups of columns are unfolded into rows. A spec declares what a
paper leaves to be inferred, so the first three steps each have a declared and an inferred form.
"""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from keyword import iskeyword
from typing import Generic, TypeVar

from hipot.printed.cells import Position, PrintedCell, decimals, is_blank, is_numeric
from hipot.printed.numbers import plain_text

Heading = tuple[str, ...]
"""What stands over one column, from the top."""
Group = TypeVar("Group", bound=Hashable)

_MOST_HEADER_ROWS = 8


def _holds_values(row: Sequence[str]) -> bool:
    """Tell whether a row is data: past its first cell, any decimals or at least 1 in 3 numbers."""
    filled = [text for text in row[1:] if text]
    figures = [text for text in filled if is_numeric(text) and text[0] not in "(["]
    return bool(figures) and (3 * len(figures) >= len(filled) or any(map(decimals, figures)))


def _has_numeric_headings(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Tell whether a row's numbers are headings, as horizons over errors are.

    They are if most have fewer decimals than the numbers under them.
    """
    unlike = like = 0
    for column, text in enumerate(row):
        under = [decimals(other[column]) for other in below if is_numeric(other[column])]
        if column and under and is_numeric(text):
            differs = 5 * under.count(decimals(text)) < len(under) and decimals(text) < max(under)
            unlike, like = unlike + differs, like + (not differs)
    return unlike > 2 * like


def is_section(row: Sequence[str]) -> bool:
    """Tell whether a row is a heading for the rows under it: one text, with no values beside it."""
    return len({text for text in row if text}) == 1 and not any(map(is_numeric, row[1:]))


def _first_data_row(rows: Sequence[Sequence[str]], first: int, rules: Sequence[int]) -> int:
    """Move down from `first`, the first row with numbers, past rows that are still headings.

    `rules` are the rows near the top that have a line above them, in order.
    """
    while first < len(rows) - 1:
        row = rows[first]
        if _holds_values(row):
            under_sparser_row = first > 0 and sum(map(bool, rows[first - 1])) < sum(map(bool, row))
            set_apart = first == 0 or not row[0] or first + 1 in rules[:2] or under_sparser_row
            tops_table = first == 0 or (bool(rules) and rules[0] == first + 1)
            is_heading = (tops_table and not any(map(decimals, row))) or (
                set_apart and _has_numeric_headings(row, rows[first + 1 :])
            )
        else:
            is_heading = any(first < rule for rule in rules)
        if not is_heading:
            break
        first += 1
    return first


def count_header_rows(rows: Sequence[Sequence[str]], ruled: Collection[int]) -> int:
    """Infer how many rows a table's header has. `ruled` are the rows with a line above them."""
    rules = [row for row in sorted(ruled) if 0 < row < min(len(rows), _MOST_HEADER_ROWS)]
    first = next((n for n, row in enumerate(rows) if _holds_values(row)), None)
    if first is None or first >= _MOST_HEADER_ROWS:
        return rules[0] if rules else 1
    first = _first_data_row(rows, first, rules)
    count = max((row for row in rules if row <= first), default=first)
    while count < first and not rows[count][0] and not all(map(is_blank, rows[count])):
        count += 1  # A rule may part the rows of a header too.
    while (
        count > 1 and is_section(rows[count - 1]) and (rows[count - 1][0] or count - 1 in rules[:1])
    ):
        count -= 1  # The heading of the first section belongs to the body.
    return count


def _between(starts: Collection[int], count: int) -> list[range]:
    """Cut the positions from 0 to `count` into consecutive ranges, with a new one at each start."""
    edges = sorted({0, count, *(start for start in starts if 0 < start < count)})
    return list(itertools.starmap(range, itertools.pairwise(edges)))


def _restarts(texts: Sequence[str]) -> Iterator[int]:
    """Yield each place at which a series such as 96, 192, 96, 192 begins again."""
    seen: set[str] = set()
    for row, text in enumerate(texts):
        if text in seen:
            yield row
            seen = set()
        seen |= {text} - {""}


def _around_centres(places: Sequence[float], count: int) -> list[int] | None:
    """Return the edges of consecutive spans that are centred on these places, from 0 to `count`.

    The result is None if no such spans fill that length exactly.
    """
    starts = [0]
    for place in places:
        end = 2 * place - starts[-1] + 1
        if abs(end - round(end)) > 0.45 or round(end) <= starts[-1]:
            return None
        starts.append(round(end))
    return starts if starts[-1] == count else None


def label_spans(
    places: Sequence[float], ruled: Collection[int], inner: Sequence[str]
) -> list[range] | None:
    """Infer the rows that each label stands for, or return None if nothing settles it.

    `places` are the labels' own rows, with 1.5 for one that is set between two. `ruled` are the
    rows under a rule, and `inner` is the next column of labels, for every row. Headings and their
    columns are treated in the same way.
    """
    count = len(inner)
    on_rows = all(abs(place - round(place)) < 0.2 for place in places)
    from_top = [round(place) for place in places] if on_rows and places[0] < 0.2 else None
    for starts in (ruled, list(_restarts(inner)), from_top, _around_centres(places, count)):
        spans = _between(starts or (), count)
        if len(spans) == len(places) and all(
            span.start - 0.5 < place < span.stop - 0.5
            for span, place in zip(spans, places, strict=True)
        ):
            return spans
    return None


def first_repeated(texts: Sequence[str]) -> int | None:
    """Return the place of the first text that comes again, as "MSE" does in a wide header."""
    counts = Counter(texts)
    return next((n for n, text in enumerate(texts) if text and counts[text] > 1), None)


def _spread_headings(header: Sequence[list[PrintedCell]]) -> None:
    """Copy each heading into the blanks beside it, in a source whose cells cannot span columns."""
    for row, lower in reversed(list(itertools.pairwise(header))):
        if any(a is b or a.box for a, b in itertools.pairwise(row)) or row[-1].box:
            continue
        texts = [cell.text for cell in lower]
        start = next((c for c in range(1, len(row)) if texts[c]), len(row))
        start = next((c for c in range(start, len(row)) if texts.count(texts[c]) > 1), start)
        places = [c for c in range(start, len(row)) if row[c].text]
        spans = label_spans([c - start for c in places], (), texts[start:]) if places else None
        for place, span in zip(places, spans or (), strict=False):
            for column in (start + c for c in span if texts[start + c]):
                row[column] = row[place]


def _heading_over(column: int, header: Sequence[list[PrintedCell]]) -> Heading:
    """Gather what stands over a column. A line that carries on the one above it is joined to it."""
    levels: list[str] = []
    above = 0
    for cell, width in {r[column]: r.count(r[column]) for r in header if r[column].text}.items():
        if levels and width == above and re.match(r"[(\[]|[a-z]{2}", cell.text):
            levels[-1] += f" {cell.text}"
        else:
            levels.append(cell.text)
        above = width
    return tuple(levels)


def inferred_headings(header: Sequence[list[PrintedCell]], width: int) -> list[Heading]:
    """Return each column's heading, leaving a blank as it is unless the layout shows a span.

    The header's cells are spread in place.
    """
    _spread_headings(header)
    return [_heading_over(column, header) for column in range(width)]


def declared_spans(cells: list[str], lower: Sequence[str]) -> list[str] | None:
    """Spread a row of headings over the row under it, taking every blank to continue a heading.

    The result is None if there are fewer headings than columns, and nothing shows where they go.
    """
    width = len(lower)
    # A heading that spans several columns below counts once among the repeats.
    below = [text if n == 0 or lower[n - 1] != text else "" for n, text in enumerate(lower)]
    first = first_repeated(below)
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
        return None
    spread = cells + [""] * (width - len(cells))
    for column in range(1, width):
        spread[column] = spread[column] or spread[column - 1]
    return spread


def fill_inferred_labels(
    body: Sequence[list[PrintedCell]], stub: int, ruled: Collection[int]
) -> None:
    """Copy each row label, in place, into the blank rows that the layout shows it to span.

    `stub` is the number of leading columns that hold labels. The last of them spans nothing.
    """
    for column in reversed(range(stub - 1)):
        places = [n for n, row in enumerate(body) if row[column].text]
        if not places or len(places) == len(body):
            continue
        spans = label_spans(places, ruled, [row[column + 1].text for row in body])
        for place, span in zip(places, spans or (), strict=False):
            for number in span:
                body[number][column] = body[place][column]


def fill_declared_labels(rows: Sequence[list[str | None]], columns: Sequence[int]) -> None:
    """Copy each label of these columns into the blanks under it."""
    for above, row in itertools.pairwise(rows):
        for column in columns:
            if column < min(len(row), len(above)) and not row[column]:
                row[column] = above[column]


def column_name(title: str, fallback: str) -> str:
    """Turn a heading into a name that formulas can use: `DP (ANFIS)` becomes `dp_anfis`."""
    letters = unicodedata.normalize("NFKD", plain_text(title)).lower()
    words = re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))
    name = "_".join(words) or fallback
    return f"{name}_" if iskeyword(name) else f"col_{name}" if name[0].isdigit() else name


@dataclass(frozen=True)
class LongRow(Generic[Group]):
    """One row of an unfolded table: the cells of one group of columns in one printed line.

    `line` numbers that line from 0, and `first_row` is the first of the printed rows that make it.
    """

    line: int
    first_row: int
    group: Group
    origins: dict[str, Position]
    """Where the cell of each of its columns is printed."""


class RepeatedCell(Exception):
    """Two printed cells would fall on one place of the unfolded table."""

    def __init__(self, position: Position) -> None:
        self.position = position


def unfold(
    lines: Sequence[Hashable],
    groups: Mapping[int, Sequence[Group]],
    name_at: Callable[[int, int], str],
) -> list[LongRow[Group]]:
    """Turn a wide table into a long one, with a row for each line and each group of columns.

    Printed rows with equal items of `lines` make one line, as a model's MSE and MAE rows do.
    `groups` gives the groups to which each column of values belongs. `name_at` takes a printed row
    and column, and names the long table's column for that cell.
    """
    numbers: dict[Hashable, int] = {}
    rows: dict[tuple[int, Group], LongRow[Group]] = {}
    for row, identity in enumerate(lines):
        line = numbers.setdefault(identity, len(numbers))
        for column, owners in groups.items():
            name = name_at(row, column)
            for group in owners:
                origins = rows.setdefault((line, group), LongRow(line, row, group, {})).origins
                if name in origins:
                    raise RepeatedCell((row, column))
                origins[name] = row, column
    return list(rows.values())
