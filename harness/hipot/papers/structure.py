"""Turns grids of printed cells into tables in which every value has its labels and headings.

It joins the parts of a table that is continued, splits one that holds several panels (blocks of
rows, each under a header of its own), and works out which rows are the header and which columns the
labels. `ruled` is always the set of rows that have a line above them.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hipot.papers.document import PrintedTable
from hipot.papers.table import WORDS, StructuredTable, measure_named_in
from hipot.printed.cells import Grid, PrintedCell, decimals, is_numeric, is_worded
from hipot.printed.structure import (
    count_header_rows,
    fill_inferred_labels,
    inferred_headings,
    is_section,
)

Rows = list[list[PrintedCell]]


def _texts(rows: Sequence[Sequence[PrintedCell]]) -> list[list[str]]:
    """Return the text of each cell, row by row."""
    return [[cell.text for cell in row] for row in rows]


def _without_empty_lines(grid: Grid) -> tuple[Rows, int, set[int]]:
    """Drop a grid's empty rows and columns, and infer its header if the source marks none.

    The results are the rows, how many of them are the header, and those that have a line above.
    """
    kept = [n for n, row in enumerate(grid.rows) if any(cell.text for cell in row)]
    ruled = {sum(n < rule for n in kept) for rule in grid.ruled}
    rows = [grid.rows[n] for n in kept]
    columns = [
        c
        for c in range(len(rows[0]) if rows else 0)
        if any(row[c].text and (c == 0 or row[c] is not row[c - 1]) for row in rows)
    ]
    cells = [[row[c] for c in columns] for row in rows]
    texts = _texts(cells)
    if not texts or grid.header_rows is None:
        return cells, count_header_rows(texts, ruled) if texts else 0, ruled
    header_count = sum(n < grid.header_rows for n in kept)
    # Markdown can mark only one row as a header.
    while (
        0 < header_count < len(texts) - 1
        and sum(map(_is_bare_measure, texts[header_count][1:])) > 1
    ):
        header_count += 1
    return cells, header_count, ruled


def _is_bare_measure(text: str) -> bool:
    """Say whether a cell is just the name of a measure, such as "MAE (kW)" but not "Test MAE"."""
    named = measure_named_in(text) if is_worded(text) else None
    return named is not None and not named.other_words


def _correct_headings(headings: list[tuple[str, ...]]) -> tuple[str, set[tuple[str, ...]]]:
    """Correct, in place, a group of columns headed "MSE MSE" where most groups have "MSE MAE".

    The results are a remark on that for the reader, and the headings as corrected. Both are empty
    if no group is misprinted.
    """
    lowest: dict[int, tuple[str, ...]] = {}  # Each group's lowest headings, by its first column.
    for _, run in itertools.groupby(range(len(headings)), lambda column: headings[column][:-1]):
        columns = list(run)
        if len(headings[columns[0]]) > 1:
            lowest[columns[0]] = tuple(headings[column][-1] for column in columns)
    usual, count = next(iter(Counter(lowest.values()).most_common(1)), ((), 0))
    if count < 2 or 2 * count <= len(lowest) or len(set(usual)) < len(usual):
        return "", set()
    misprinted = {
        start: texts
        for start, texts in lowest.items()
        if len(texts) == len(usual) and set(texts) < set(usual)
    }
    if not misprinted:
        return "", set()
    corrected = set()
    for start in misprinted:
        for column, text in enumerate(usual, start):
            headings[column] = (*headings[column][:-1], text)
            corrected.add(headings[column])
    printed = " and ".join(
        f'"{" ".join(texts)}" under {headings[start][-2]}' for start, texts in misprinted.items()
    )
    return f'Its header prints {printed}. We read "{" ".join(usual)}", as in the rest.', corrected


def _is_out_of_step(headings: Sequence[tuple[str, ...]]) -> bool:
    """Say whether the upper headings cut across the repeats of the measures under them.

    They do if, of RMSE, MAE, RMSE, MAE, one heading seems to stand over the middle two.
    """
    scored = [heading for heading in headings if heading and _is_bare_measure(heading[-1])]
    leaves = [heading[-1] for heading in scored]
    period = len(set(leaves))
    if period < 2 or leaves != leaves[:period] * (len(leaves) // period):
        return False
    starts = [n for n in range(1, len(scored)) if scored[n][:-1] != scored[n - 1][:-1]]
    runs = itertools.pairwise([0, *starts, len(scored)])
    return any(a % period and a // period != (b - 1) // period for a, b in runs)


def _count_label_columns(headings: Sequence[tuple[str, ...]], body: Rows) -> int:
    """Count the columns at the left that name the rows, such as a data set and a horizon."""
    for column, heading in enumerate(headings):
        texts = [row[column].text for row in body if row[column].text]
        if 2 * sum(map(is_worded, texts)) > len(texts):
            continue
        whole = not any(decimals(text) for text in texts if is_numeric(text))
        headed_as_key = (
            WORDS["key_column"].find(" ".join(heading)) or heading[-1:] == headings[0][-1:]
        )
        # Where the labels so far name groups of rows, whole numbers tell those rows apart.
        labels = {tuple(cell.text for cell in row[:column]) for row in body}
        tells_rows_apart = 0 < column < 3 and 1.5 * len(labels) <= len(body) >= 1.5 * len(
            set(texts)
        )
        is_measured = (
            heading and (measure := measure_named_in(heading[-1])) and measure.measure.name != "n"
        )
        if is_measured or not ((whole or column == 0) and (headed_as_key or tells_rows_apart)):
            return column
    return 1


def _with_sections(body: Rows, ruled: set[int]) -> tuple[Rows, set[int], bool]:
    """Turn rows that only give a title to the rows under them into a new first column of labels.

    The results are the new body, its rows that start a block, and whether anything was changed.
    """
    is_title = [
        is_section([cell.text for cell in row]) and any(is_worded(cell.text) for cell in row)
        for row in body
    ]
    if not any(a and not b for a, b in itertools.pairwise(is_title)) or len(body[0]) < 2:
        return body, ruled, False
    rows: Rows = []
    starts, section = set(), PrintedCell()
    for number, (row, titles_section) in enumerate(zip(body, is_title, strict=True)):
        if titles_section or number in ruled:
            starts.add(len(rows))
        if titles_section and is_title[number + 1 : number + 2] == [False]:
            section = next(cell for cell in row if cell.text)
        else:
            rows.append([section, *row])
    return rows, starts, True


def _structured(
    printed: PrintedTable, header: Rows, body: Rows, ruled: set[int]
) -> StructuredTable:
    """Build a table from its header and body, inferring its headings and its rows' labels.

    A doubt is recorded if signs beside its numbers are unreadable, or its headings do not line up.
    """
    headings = inferred_headings(header, len(body[0]))
    remark, corrected = _correct_headings(headings)
    doubt = printed.doubt
    body, ruled, sectioned = _with_sections([list(row) for row in body], ruled)
    if sectioned and not any(row[1].text for row in body):
        body = [[row[0], *row[2:]] for row in body]
    elif sectioned:
        headings.insert(0, ())
    stub_width = _count_label_columns(headings, body)
    fill_inferred_labels(body, stub_width, ruled)
    if any(
        "\ufffd" in c.text and re.search(r"\d\.\d", c.text)
        for row in body
        for c in row[stub_width:]
    ):
        doubt = doubt or "Some signs beside its numbers are in a font that cannot be read."
    if _is_out_of_step(headings[stub_width:]):
        doubt = doubt or "Its upper headings do not line up with the repeats of those under them."
    return StructuredTable(
        replace(printed, doubt=doubt),
        header,
        headings,
        body,
        stub_width,
        frozenset(ruled),
        remark,
        frozenset(corrected),
    )


def _is_header(row: Sequence[PrintedCell], body: Rows) -> bool:
    """Say whether a row has differing words, and no number, in the body's columns of numbers."""
    numeric = [
        c for c in range(1, len(row)) if 2 * sum(is_numeric(r[c].text) for r in body) >= len(body)
    ]
    texts = [row[c].text for c in numeric]
    return len({text for text in texts if is_worded(text)}) > 1 and not any(map(is_numeric, texts))


def _panels(header: Rows, body: Rows, ruled: set[int]) -> Iterator[tuple[Rows, Rows, set[int]]]:
    """Split a table at each new header in its body, and yield each part's header, body and rules.

    A header that only repeats the current one is dropped.
    """
    rows: Rows = []
    panel_ruled: set[int] = set()
    sample, names_measures = (
        body[:60],
        any(_is_bare_measure(cell.text) for row in header for cell in row),
    )
    for is_header, run in itertools.groupby(
        enumerate(body), lambda pair: _is_header(pair[1], sample)
    ):
        numbers, run_rows = map(list, zip(*run, strict=True))
        same_headings = (
            len(run_rows) == len(header)
            and [c.text for c in run_rows[-1]][1:] == _texts(header)[-1][1:]
        )
        if is_header and _texts(run_rows) == _texts(header):
            panel_ruled.add(len(rows))
        elif (
            is_header and rows and numbers[-1] < len(body) - 1 and (names_measures or same_headings)
        ):
            yield header, rows, panel_ruled
            header, rows, panel_ruled = run_rows, [], set()
        else:
            panel_ruled |= {len(rows) + n - numbers[0] for n in numbers if n in ruled}
            rows += run_rows
    if rows:
        yield header, rows, panel_ruled


def _is_note(row: Sequence[PrintedCell]) -> bool:
    """Say whether a row is one cell of words that spans the table, as a note at its foot is."""
    spans = len(row) > 1 and row[0] is row[1]
    return spans and is_worded(row[0].text) and is_section([cell.text for cell in row])


@dataclass
class _CutTable:
    """A printed table cut into its header and body, to which later pages may add rows."""

    printed: PrintedTable
    header: Rows
    body: Rows
    ruled: set[int]
    """The rows of the body that have a line above them."""

    def extend(self, later: "_CutTable") -> bool:
        """Append the rows of the table's next page if its columns match, and say if they did."""
        rows = later.header + later.body
        same_header = _texts(later.header) == _texts(self.header)
        # What was taken for the later page's header may be its first rows of values.
        headless = not (later.header and later.body) or any(
            decimals(cell.text) for cell in later.header[0]
        )
        same_width = rows and self.body and len(rows[0]) == len(self.body[0])
        if not (same_width and (same_header or headless)):
            return False
        offset = len(self.body) + (0 if same_header else len(later.header))
        self.ruled |= {offset + row for row in later.ruled if row > 0}
        self.body += later.body if same_header else rows
        if later.printed.doubt:
            self.printed = replace(self.printed, doubt=later.printed.doubt)
        return True


def _cut(table: PrintedTable) -> _CutTable:
    """Cut a table's grid into header and body, moving any notes in its last rows to its notes."""
    rows, header_count, ruled = _without_empty_lines(table.grid) if table.grid else ([], 0, set())
    while len(rows) > header_count + 1 and _is_note(rows[-1]):
        table = replace(table, notes=f"{rows.pop()[0].text} {table.notes}")
    body_ruled = {row - header_count for row in ruled}
    return _CutTable(table, rows[:header_count], rows[header_count:], body_ruled)


def structure_tables(printed: Sequence[PrintedTable]) -> list[StructuredTable | PrintedTable]:
    """Work out the header, the labels and the body of each of a paper's tables.

    The pages of a continued table become one table, and a table of several panels becomes several.
    One that has no rows to read is returned as a `PrintedTable`.
    """
    tables: list[_CutTable] = []
    latest: dict[str, _CutTable] = {}
    for table in map(_cut, printed):
        caption = table.printed.caption
        if caption.continued and (earlier := latest.get(caption.label)):
            if earlier.extend(table):
                continue
            table.printed = replace(table.printed, caption=earlier.printed.caption)
        table.ruled = {row for row in table.ruled if row < len(table.body)}
        tables.append(table)
        latest[caption.label] = table
    structured: list[StructuredTable | PrintedTable] = []
    for table in tables:
        panels = _panels(table.header, table.body, table.ruled)
        structured += [_structured(table.printed, *panel) for panel in panels] or [table.printed]
    return structured
