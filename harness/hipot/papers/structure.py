"""From printed grids to tables in which every value has its row's labels and its headings."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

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
    return [[cell.text for cell in row] for row in rows]


def _tidied(grid: Grid) -> tuple[Rows, int, set[int]]:
    """Its rows less those and the columns that are empty, how many are headers, and its rules."""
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
    count = sum(n < grid.header_rows for n in kept)
    # Markdown can mark only one row as a header.
    while 0 < count < len(texts) - 1 and sum(map(_names_score, texts[count][1:])) > 1:
        count += 1
    return cells, count, ruled


def _names_score(text: str) -> bool:
    named = measure_named_in(text) if is_worded(text) else None
    return named is not None and not named.rest


def _mended(headings: list[tuple[str, ...]]) -> tuple[str, set[tuple[str, ...]]]:
    """A group whose headings repeat, unlike all the others', is read as the others are.

    It gives a remark on that, and the headings of those groups as they are then read.
    """
    groups = [
        list(own) for _, own in itertools.groupby(range(len(headings)), lambda c: headings[c][:-1])
    ]
    leaves = {g[0]: tuple(headings[c][-1] for c in g) for g in groups if len(headings[g[0]]) > 1}
    usual, count = next(iter(Counter(leaves.values()).most_common(1)), ((), 0))
    if count < 2 or 2 * count <= len(leaves) or len(set(usual)) < len(usual):
        return "", set()
    odd = {s: own for s, own in leaves.items() if len(own) == len(usual) and set(own) < set(usual)}
    for start, (offset, leaf) in itertools.product(odd, enumerate(usual)):
        headings[start + offset] = (*headings[start + offset][:-1], leaf)
    printed = " and ".join(f'"{" ".join(own)}" under {headings[s][-2]}' for s, own in odd.items())
    remark = f'Its header prints {printed}. We read "{" ".join(usual)}", as in the rest.'
    return printed and remark, {headings[s + n] for s in odd for n in range(len(usual))}


def _is_out_of_step(headings: Sequence[tuple[str, ...]]) -> bool:
    """Whether, of RMSE, MAE, RMSE, MAE, one heading seems to stand over the middle two."""
    scored = [heading for heading in headings if heading and _names_score(heading[-1])]
    leaves = [heading[-1] for heading in scored]
    period = len(set(leaves))
    if period < 2 or leaves != leaves[:period] * (len(leaves) // period):
        return False
    starts = [n for n in range(1, len(scored)) if scored[n][:-1] != scored[n - 1][:-1]]
    runs = itertools.pairwise([0, *starts, len(scored)])
    return any(a % period and a // period != (b - 1) // period for a, b in runs)


def _stub_width(headings: Sequence[tuple[str, ...]], body: Rows) -> int:
    """The columns at the left that name the rows."""
    for column, heading in enumerate(headings):
        texts = [row[column].text for row in body if row[column].text]
        if 2 * sum(map(is_worded, texts)) > len(texts):
            continue
        whole = not any(decimals(text) for text in texts if is_numeric(text))
        keyed = WORDS["key_column"].find(" ".join(heading)) or heading[-1:] == headings[0][-1:]
        # Where the labels so far name groups of rows, whole numbers tell those rows apart.
        labels = {tuple(cell.text for cell in row[:column]) for row in body}
        repeats = 0 < column < 3 and 1.5 * len(labels) <= len(body) >= 1.5 * len(set(texts))
        named = heading and (found := measure_named_in(heading[-1])) and found.measure.name != "n"
        if named or not ((whole or column == 0) and (keyed or repeats)):
            return column
    return 1


def _with_sections(body: Rows, ruled: set[int]) -> tuple[Rows, set[int], bool]:
    """Rows that only name those under them become a first column."""
    names = [
        is_section([cell.text for cell in row]) and any(is_worded(cell.text) for cell in row)
        for row in body
    ]
    if not any(a and not b for a, b in itertools.pairwise(names)) or len(body[0]) < 2:
        return body, ruled, False
    rows: Rows = []
    starts, section = set(), PrintedCell()
    for number, (row, is_name) in enumerate(zip(body, names, strict=True)):
        if is_name or number in ruled:
            starts.add(len(rows))
        if is_name and names[number + 1 : number + 2] == [False]:
            section = next(cell for cell in row if cell.text)
        else:
            rows.append([section, *row])
    return rows, starts, True


def _table(printed: PrintedTable, header: Rows, body: Rows, ruled: set[int]) -> StructuredTable:
    headings = inferred_headings(header, len(body[0]))
    (remark, mended), doubt = _mended(headings), printed.doubt
    body, ruled, sectioned = _with_sections([list(row) for row in body], ruled)
    if sectioned and not any(row[1].text for row in body):
        body = [[row[0], *row[2:]] for row in body]
    elif sectioned:
        headings.insert(0, ())
    stub = _stub_width(headings, body)
    fill_inferred_labels(body, stub, ruled)
    if any("\ufffd" in c.text and re.search(r"\d\.\d", c.text) for row in body for c in row[stub:]):
        doubt = doubt or "Some signs beside its numbers are in a font that cannot be read."
    if _is_out_of_step(headings[stub:]):
        doubt = doubt or "Its upper headings do not line up with the repeats of those under them."
    return StructuredTable(
        replace(printed, doubt=doubt),
        header,
        headings,
        body,
        stub,
        frozenset(ruled),
        remark,
        frozenset(mended),
    )


def _is_header(row: Sequence[PrintedCell], body: Rows) -> bool:
    """Different words across the columns that hold numbers."""
    numeric = [
        c for c in range(1, len(row)) if 2 * sum(is_numeric(r[c].text) for r in body) >= len(body)
    ]
    texts = [row[c].text for c in numeric]
    return len({text for text in texts if is_worded(text)}) > 1 and not any(map(is_numeric, texts))


def _panels(header: Rows, body: Rows, ruled: set[int]) -> Iterator[tuple[Rows, Rows, set[int]]]:
    """A header that comes again is dropped, and another one starts a table of its own."""
    rows: Rows = []
    starts: set[int] = set()
    sample, scored = body[:60], any(_names_score(cell.text) for row in header for cell in row)
    for heads, run in itertools.groupby(enumerate(body), lambda pair: _is_header(pair[1], sample)):
        numbers, own = map(list, zip(*run, strict=True))
        alike = len(own) == len(header) and [c.text for c in own[-1]][1:] == _texts(header)[-1][1:]
        if heads and _texts(own) == _texts(header):
            starts.add(len(rows))
        elif heads and rows and numbers[-1] < len(body) - 1 and (scored or alike):
            yield header, rows, starts
            header, rows, starts = own, [], set()
        else:
            starts |= {len(rows) + n - numbers[0] for n in numbers if n in ruled}
            rows += own
    if rows:
        yield header, rows, starts


def _is_note(row: Sequence[PrintedCell]) -> bool:
    """One cell of words across the foot of the table."""
    spans = len(row) > 1 and row[0] is row[1]
    return spans and is_worded(row[0].text) and is_section([cell.text for cell in row])


def structure_tables(printed: Sequence[PrintedTable]) -> list[StructuredTable | PrintedTable]:
    """A table that is continued becomes one. What has no rows to read stays as it came."""
    parts: list[tuple[PrintedTable, Rows, Rows, set[int]]] = []
    for table in printed:
        rows, count, ruled = _tidied(table.grid) if table.grid else ([], 0, set())
        while len(rows) > count + 1 and _is_note(rows[-1]):
            table = replace(table, notes=f"{rows.pop()[0].text} {table.notes}")
        header, body = rows[:count], rows[count:]
        earlier = next(
            (p for p in reversed(parts) if p[0].caption.label == table.caption.label), None
        )
        if earlier and table.caption.continued:
            first, first_header, first_body, first_ruled = earlier
            bare = not header or any(decimals(c.text) for c in header[0]) or count == len(rows)
            same = _texts(header) == _texts(first_header)
            if rows and first_body and len(rows[0]) == len(first_body[0]) and (same or bare):
                first_ruled |= {n + len(first_body) - count * same for n in ruled if n > count}
                first_body += body if same else rows
                if table.doubt:
                    parts[parts.index(earlier)] = (replace(first, doubt=table.doubt), *earlier[1:])
                continue
            table = replace(table, caption=first.caption)
        parts.append((table, header, body, {n - count for n in ruled if n < len(rows)}))
    return [
        found
        for table, header, body, ruled in parts
        for found in [_table(table, *panel) for panel in _panels(header, body, ruled)] or (table,)
    ]
