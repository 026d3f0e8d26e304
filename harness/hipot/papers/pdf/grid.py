"""Cuts the region of a page that holds a table into rows and columns of cells.

1. The words of each line are regrouped into phrases, each the text of one cell on that line.
2. The body's phrases lay down the columns, each a rectangle of which only the sides matter.
3. Each heading is given the span of columns that it stands over, from the lowest line up.
4. Lines that carry on a cell are joined into rows, and a label of several rows is copied to each.

`GridReader` runs these steps. `stub_width` is how many columns at the left hold the labels.
"""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from hipot.papers.pdf.page import Rect, Word, bounding_rect
from hipot.papers.pdf.regions import Region
from hipot.papers.pdf.view import PageView, Phrase, lines_of, phrase_of
from hipot.papers.table import measure_named_in
from hipot.printed.cells import Box, Grid, PrintedCell, check_size, is_numeric, is_worded
from hipot.printed.structure import count_header_rows, label_spans

_OPERATORS = tuple("\u00b1\u00d7\u00b7=")
_STARTS_NUMBER = re.compile(r"[-+\u2212<>]?\.?\d")
_ENDS_NUMBER = re.compile(r"(\d|[%)\]*\u2020]|\d\^\w+)$")


def _same_cell(run: Sequence[Word], word: Word, vertical_rules: Sequence[Rect]) -> bool:
    """Say whether a word belongs to the same cell as the run of words just left of it.

    The gap that is allowed depends on the text: `0.5 ± 0.1` and `12 (40%)` hold together across
    gaps that would part two plain numbers. A vertical rule always parts them.
    """
    before = run[-1]
    gap = (word.left - before.right) / max(before.size, word.size)
    gap /= 2 if word.fixed_pitch else 1  # Its spaces are twice as wide.
    if gap > 1.5 or any(
        before.right - 1 < rule.x < word.left + 1 and rule.top < word.y < rule.bottom
        for rule in vertical_rules
    ):
        return False
    if before.text.endswith(_OPERATORS) or (word.text.startswith(_OPERATORS) and gap < 0.9):
        return "\u00b1" in before.text + word.text or gap < 0.4
    text = "".join(earlier.text for earlier in run)
    if text.count("(") + text.count("[") > text.count(")") + text.count("]"):
        return gap < 0.9
    if _STARTS_NUMBER.match(word.text) and _ENDS_NUMBER.search(before.text):
        thousands = before.text.isdigit() and re.match(r"\d{3}(?!\d)", word.text)
        return gap < 0.34 and (bool(thousands) or not (is_numeric(run[0].text) or "." in word.text))
    return gap < (0.62 if word.text[0] in "([" else 0.45)


def _cell_phrases(line: Sequence[Word], vertical_rules: Sequence[Rect]) -> list[Phrase]:
    """Group the words of one line of a table into phrases, one for each cell."""
    runs: list[list[Word]] = []
    for word in line:
        if not runs or not _same_cell(runs[-1], word, vertical_rules):
            runs.append([])
        runs[-1].append(word)
    return list(map(phrase_of, runs))


def _overlapped_columns(phrase: Rect, columns: Sequence[Rect]) -> list[int]:
    """Return the indices of the columns that a piece of text overlaps horizontally."""
    left, right = phrase.left, phrase.right
    return [n for n, column in enumerate(columns) if column.left < right and left < column.right]


def _nearest_column(phrase: Rect, columns: Sequence[Rect]) -> int:
    """Return the index of the column that a piece of text overlaps most, or lies closest to."""
    return max(range(len(columns)), key=lambda index: columns[index].overlap_x(phrase))


def _without_false_gaps(columns: list[Rect], lines: Sequence[Sequence[Phrase]]) -> list[Rect]:
    """Merge neighbouring columns if more lines run text across both than have a cell in each."""
    overlapped = [[_overlapped_columns(phrase, columns) for phrase in line] for line in lines]
    merged = columns[:1]
    for left, right in itertools.pairwise(range(len(columns))):
        across = sum(
            any(left in indices and right in indices for indices in line) for line in overlapped
        )
        apart = sum([left] in line and [right] in line for line in overlapped)
        if across > apart:
            merged[-1] = bounding_rect([merged[-1], columns[right]])
        else:
            merged.append(columns[right])
    return merged


def _columns_of(lines: Sequence[Sequence[Phrase]]) -> list[Rect]:
    """Infer a table's columns, from left to right, from where the phrases of its lines lie.

    The fullest lines lay the columns down, and the others widen them or add to them.
    """
    columns: list[Rect] = []
    for line in sorted(lines, key=lambda line: (-len(line), sum(phrase.width for phrase in line))):
        for phrase in line:
            overlapped = _overlapped_columns(phrase, columns)
            if not overlapped:
                columns.append(Rect(*phrase.edges))
            elif len(overlapped) == 1:
                columns[overlapped[0]] = bounding_rect([columns[overlapped[0]], phrase])
    return _without_false_gaps(sorted(columns, key=lambda column: column.left), lines)


def _split_by_column(phrase: Phrase, columns: Sequence[Rect]) -> list[Phrase]:
    """Split a phrase that runs over several columns into one part for each.

    It stays whole unless every part then overlaps just one column.
    """
    parts = [
        phrase_of(list(words))
        for _, words in itertools.groupby(phrase.words, lambda word: _nearest_column(word, columns))
    ]
    return (
        parts if all(len(_overlapped_columns(part, columns)) == 1 for part in parts) else [phrase]
    )


def _columns_under(phrase: Phrase, columns: Sequence[Rect]) -> range:
    """Return the columns that a heading clearly overlaps, or else the nearest one."""
    over = [
        i for i, c in enumerate(columns) if c.overlap_x(phrase) > 0.3 * min(c.width, phrase.width)
    ]
    over = over or [_nearest_column(phrase, columns)]
    return range(over[0], over[-1] + 1)


def _columns_between(left: float, right: float, columns: Sequence[Rect]) -> range | None:
    """Return the columns whose centres lie between two x positions, or None if none does."""
    inside = [index for index, column in enumerate(columns) if left < column.x < right]
    return range(inside[0], inside[-1] + 1) if inside else None


def _span_from_rules(
    phrase: Phrase, line: Sequence[Phrase], columns: Sequence[Rect], rules: Sequence[Rect]
) -> range | None:
    """Return the columns that a heading spans, if printed lines show it.

    They do if a short rule lies under the heading, or vertical rules beside it, and no other
    heading of its `line` stands within them.
    """
    rules_below = [
        (rule.left, rule.right)
        for rule in rules
        if 0 < rule.y - phrase.y < 1.8 * phrase.size
        and rule.left < phrase.x < rule.right
        and rule.left > columns[0].x
    ]
    sides = [rule.x for rule in rules if rule.top < phrase.y < rule.bottom]
    left = max((x for x in sides if x < phrase.x), default=columns[0].left)
    right = min((x for x in sides if x > phrase.x), default=columns[-1].right)
    for low, high in [*rules_below[:1], *([(left, right)] if sides else [])]:
        if not any(other is not phrase and low < other.x < high for other in line):
            return _columns_between(low, high, columns)
    return None


def _repeating_groups(headings_below: Sequence[str]) -> Iterator[list[range]]:
    """Yield each way to cut a row of headings into equal groups, as in MSE, MAE, MSE, MAE."""
    for start, first in enumerate(headings_below):
        starts = [i for i, text in enumerate(headings_below) if text == first and i >= start]
        sizes = {b - a for a, b in itertools.pairwise(starts)}
        if not first or len(sizes) != 1 or (size := sizes.pop()) < 2:
            continue
        groups = [range(i, i + size) for i in starts if i + size <= len(headings_below)]
        if len({tuple(headings_below[i] for i in group) for group in groups}) == 1:
            yield groups


def _split_by_group(
    phrase: Phrase, columns: Sequence[Rect], headings_below: Sequence[str]
) -> list[Phrase]:
    """Split headings that were read as one phrase, if each part is centred on a column group.

    The groups are the repeats among the headings below, such as MSE, MAE, MSE, MAE.
    """
    for groups in _repeating_groups(headings_below):
        spans = [bounding_rect(columns[i] for i in group) for group in groups]
        parts = _split_by_column(phrase, spans)
        if all(abs(p.x - spans[_nearest_column(p, spans)].x) < 0.6 * p.size for p in parts):
            return parts
    return [phrase]


def _spans_from_repeats(
    line: Sequence[Phrase], columns: Sequence[Rect], headings_below: Sequence[str]
) -> dict[Phrase, range]:
    """Give each heading the repeating group of columns under it, such as one MSE and MAE.

    The result is empty unless every group has exactly one heading over it.
    """
    for groups in _repeating_groups(headings_below):
        over = [
            [phrase for phrase in line if _nearest_column(phrase, columns) in group]
            for group in groups
        ]
        if {*map(len, over)} == {1}:
            return {headings[0]: group for headings, group in zip(over, groups, strict=True)}
    return {}


def _widest_free_span(
    phrase: Phrase, spans: dict[Phrase, range], headings_below: Sequence[str]
) -> range:
    """Return the widest run of columns that a heading could span without meeting another's.

    It grows only over columns that have a heading further down, and never into the first column.
    """
    taken = {column for other, span in spans.items() if other is not phrase for column in span}
    start, stop = spans[phrase].start, spans[phrase].stop
    while start > 1 and start - 1 not in taken and headings_below[start - 1]:
        start -= 1
    while stop < len(headings_below) and stop not in taken and headings_below[stop]:
        stop += 1
    return range(start, stop)


def _centred_span(
    phrase: Phrase, narrowest: range, widest: range, columns: Sequence[Rect]
) -> range | None:
    """Return the widest run of columns on which a heading is centred, or None if there is none.

    The run contains `narrowest` and lies within `widest`.
    """
    spans = [
        range(start, stop)
        for start in range(widest.start, narrowest.start + 1)
        for stop in range(narrowest.stop, widest.stop + 1)
    ]

    def offset(span: range) -> float:
        """Return the horizontal distance from the heading's centre to that of these columns."""
        return abs((columns[span.start].left + columns[span[-1]].right) / 2 - phrase.x)

    pitch = bounding_rect(columns[i] for i in widest).width / len(widest)
    close = [span for span in spans if offset(span) < max(0.22 * pitch, 0.5 * phrase.size)]
    return max(close, key=lambda span: (len(span), -offset(span)), default=None)


def _is_wrapped_heading(
    phrase: Phrase, columns: Sequence[Rect], headings_below: Sequence[str]
) -> bool:
    """Say whether a phrase is the first line of one column's heading, as of "Standard error"."""
    span = _columns_under(phrase, columns)
    column, text = columns[span.start], headings_below[span.start]
    in_line = min(abs(phrase.x - column.x), abs(phrase.left - column.left)) < 0.3 * phrase.size
    runs_on = text[:1] == "(" or (text[:2].islower() and headings_below.count(text) == 1)
    return len(span) == 1 and in_line and runs_on


def _heading_spans(
    line: Sequence[Phrase],
    columns: Sequence[Rect],
    headings_below: Sequence[str],
    rules: Sequence[Rect],
) -> dict[Phrase, range]:
    """Return the run of columns that each heading on one line of a header stands over.

    Rules decide first, then repeats among the headings below, then how the heading is aligned.
    `headings_below` has the next heading down in each column, and `rules` run either way.
    """
    spans = {phrase: _columns_under(phrase, columns) for phrase in line}
    group_headings = [
        heading
        for heading in line
        if any(headings_below[i] for i in spans[heading])
        and not _is_wrapped_heading(heading, columns, headings_below)
    ]
    known = _spans_from_repeats(group_headings, columns, headings_below)
    known |= {
        heading: span
        for heading in group_headings
        if (span := _span_from_rules(heading, line, columns, rules))
    }
    spans |= known
    undecided = [
        phrase for phrase in group_headings if phrase not in known and spans[phrase].start > 0
    ]
    centred_spans = {
        heading: _centred_span(
            heading, spans[heading], _widest_free_span(heading, spans, headings_below), columns
        )
        for heading in undecided
    }
    flush = all(
        abs(heading.left - columns[spans[heading].start].left) < 0.25 * heading.size
        for heading in undecided
    )
    off_centre = any(
        abs(heading.x - columns[spans[heading].start].x) > 0.3 * heading.size
        for heading in undecided
    )
    # From the ends inwards, since an end heading has only one way to be centred.
    for phrase in sorted(undecided, key=lambda phrase: len(centred_spans[phrase] or ())):
        free = _widest_free_span(phrase, spans, headings_below)
        if flush and off_centre:
            wider: range | None = range(spans[phrase].start, free.stop)
        else:
            wider = _centred_span(phrase, spans[phrase], free, columns)
        spans[phrase] = wider or spans[phrase]
    return spans


PhraseLine = list[Phrase]


@dataclass
class _PhraseRow:
    """The phrases of one line or row of a table, sorted into columns, and its height `y`."""

    y: float
    cells: dict[int, list[Phrase]] = field(default_factory=dict)
    """The phrases of each cell, by the index of the first column that they overlap."""

    def text(self, column: int) -> str:
        """Return the text of this row's cell in a column, which is empty if it has none."""
        return " ".join(phrase.text for phrase in self.cells.get(column, ()))

    def absorb(self, other: "_PhraseRow") -> None:
        """Add the phrases of another line to this row's cells, column by column."""
        for column, phrases in other.cells.items():
            self.cells.setdefault(column, []).extend(phrases)


class GridReader:
    """Reads a region of a page into `grid` when it is constructed.

    `doubt` is a sentence on why the grid may be wrong, and is empty if there is no such reason.
    """

    def __init__(self, region: Region) -> None:
        """Find the region's header, columns and rows, and build its grid."""
        view, edges = region.view, region.edges
        self.view, self.doubt = view, ""
        reach = Rect(edges.left - 2, edges.top - 2, edges.right + 2, edges.bottom + 3)
        self.rules = [rule for rule in view.rules if _touches(rule, reach)]
        self.vertical_rules = [rule for rule in view.vertical_rules if _touches(rule, reach)]
        words = [word for phrase in region.phrases if phrase.upright for word in phrase.words]
        lines = [_cell_phrases(line, self.vertical_rules) for line in lines_of(words)]
        sideways = [p for p in region.phrases if not p.upright]
        header_lines = min(self._count_header_lines(lines), len(lines) - 1)
        head, body = lines[:header_lines], lines[header_lines:]
        border = (head[-1][0].bottom + body[0][0].top) / 2 if head else body[0][0].top
        if sideways_headings := [phrase for phrase in sideways if phrase.y < border]:
            head.append(sorted(sideways_headings, key=lambda phrase: phrase.left))
        sideways_labels = [[phrase] for phrase in sideways if phrase.y >= border]
        self.columns = self._find_columns(head, body, sideways_labels)
        check_size(len(lines), len(self.columns))
        rows, ruled = self._body_rows(body, sideways_labels)
        header = self._header_rows(head)
        self.grid = Grid([*header, *rows], len(header), frozenset(r + len(header) for r in ruled))
        if any(word.hidden for word in words):
            self.doubt = "Its text was recognised from a scan, so its digits may be wrong."

    def _count_header_lines(self, lines: Sequence[PhraseLine]) -> int:
        """Infer how many of the table's first lines of text are its header."""
        if len(lines) < 2:
            return 0
        width = bounding_rect(itertools.chain(*lines)).width
        long_rules = [rule for rule in self.rules if rule.width > 0.9 * width]
        ruled = {bisect.bisect([line[0].y for line in lines], rule.y) for rule in long_rules}
        columns = _columns_of([line for line in lines if len(line) > 1] or lines)
        rows = [self._sort_into_columns(line, columns) for line in lines]
        return count_header_rows([list(map(r.text, range(len(columns)))) for r in rows], ruled)

    @staticmethod
    def _find_columns(
        head: Sequence[PhraseLine],
        body: Sequence[PhraseLine],
        sideways_labels: Sequence[PhraseLine],
    ) -> list[Rect]:
        """Infer the columns from the body, adding any that hold only a label or a heading."""
        lines = [list(line) for line in body if len(line) > 1] or list(map(list, body))
        for label in sideways_labels:
            min(lines, key=lambda line: abs(line[0].y - label[0].y)).extend(label)
        columns = _columns_of(lines)
        # A label of several rows, or a heading over empty cells, may be all that a column has.
        for phrase in itertools.chain(*body):
            if not _overlapped_columns(phrase, columns) and phrase.x < columns[-1].left:
                bisect.insort(columns, Rect(*phrase.edges), key=lambda column: column.left)
        for line in head:
            for heading in line:
                nearest = _nearest_column(heading, columns)
                is_taken = any(_overlapped_columns(other, columns) == [nearest] for other in line)
                if is_taken and not _overlapped_columns(heading, columns):
                    bisect.insort(columns, Rect(*heading.edges), key=lambda column: column.left)
        return columns

    @staticmethod
    def _sort_into_columns(line: PhraseLine, columns: Sequence[Rect]) -> _PhraseRow:
        """Put each phrase of a line in its column, splitting numbers or headings set too close."""
        row = _PhraseRow(line[0].y)
        for whole in line:
            parts = _split_by_column(whole, columns) if whole.words[1:] else [whole]
            are_numbers = all(is_numeric(part.text) for part in parts[1:])
            are_headings = len(line) == 1 and len(parts) > 2 and measure_named_in(parts[1].text)
            for phrase in parts if are_numbers or are_headings else [whole]:
                overlapped = _overlapped_columns(phrase, columns)
                column = overlapped[0] if overlapped else _nearest_column(phrase, columns)
                row.cells.setdefault(column, []).append(phrase)
        return row

    def _cell(self, phrases: Sequence[Phrase]) -> PrintedCell:
        """Build one cell from its phrases, with its text, its place on the page and its emphasis.

        It is bold or underlined if its first number is, or its first word where it has no number.
        """
        if not phrases:
            return PrintedCell()
        phrases = sorted(
            phrases, key=lambda phrase: (round(phrase.y / phrase.size * 2), phrase.left)
        )
        words = [word for phrase in phrases for word in phrase.words]
        lead = next((word for word in words if is_numeric(word.text)), words[0])
        underlined = any(
            0 < rule.y - lead.baseline < 0.4 * lead.size
            and abs(rule.left - lead.left) < 0.3 * lead.size
            and lead.x < rule.right < phrases[0].right + 0.3 * lead.size
            for rule in self.rules
        )
        box = Box(self.view.page, self.view.turn, *bounding_rect(phrases).edges)
        text = " ".join(word.text for word in words)
        return PrintedCell(text, lead.bold, underlined, box if box.page else None)

    def _header_rows(self, head: Sequence[PhraseLine]) -> list[list[PrintedCell]]:
        """Build the header's rows of cells, repeating each heading in each column it spans."""
        rows: list[list[PrintedCell]] = []
        headings_below, columns = [""] * len(self.columns), list(self.columns)
        rules = [*self.rules, *self.vertical_rules]
        for line in reversed(head):
            parts: PhraseLine = []
            for phrase in line:
                if phrase.words[0].turn != self.view.turn:
                    parts.append(phrase)
                elif any(headings_below[column] for column in _overlapped_columns(phrase, columns)):
                    parts += _split_by_group(phrase, columns, headings_below)
                else:
                    parts += _split_by_column(phrase, columns)
            spans = _heading_spans(parts, columns, headings_below, rules)
            row = [PrintedCell() for _ in columns]
            for span in dict.fromkeys(spans.values()):
                phrases = [phrase for phrase in parts if spans[phrase] == span]
                row[span.start : span.stop] = [self._cell(phrases)] * len(span)
                if len(span) == 1 and not headings_below[span.start]:
                    columns[span.start] = bounding_rect([columns[span.start], *phrases])
            headings_below = [
                cell.text or text for cell, text in zip(row, headings_below, strict=True)
            ]
            rows.insert(0, row)
        return rows

    def _rows_under_rules(self, rows: Sequence[_PhraseRow], column: Rect) -> set[int]:
        """Return the indices of the rows that have a horizontal rule above them in this column."""
        heights = [row.y for row in rows]
        crossing = [r for r in self.rules if r.left < column.x < r.right]
        return {bisect.bisect(heights, r.y) for r in crossing if r.width > column.width + 4}

    def _rows_under_full_rules(self, rows: Sequence[_PhraseRow]) -> set[int]:
        """Return the indices of the rows with a rule above both their first and last cells."""
        first, last = self.columns[0], self.columns[-1]
        return self._rows_under_rules(rows, first) & self._rows_under_rules(rows, last)

    def _join_between_rules(self, lines: list[_PhraseRow], stub_width: int) -> list[_PhraseRow]:
        """Merge the lines between each pair of rules into one row, in a fully ruled table.

        The lines are returned as they are unless there are at least three such bands, each with
        just one line that has cells to the right of the labels.
        """
        ruled = self._rows_under_full_rules(lines)
        cuts = itertools.pairwise(sorted({0, *ruled, len(lines)}))
        bands = [lines[start:stop] for start, stop in cuts]
        valued = [[line for line in band if max(line.cells) >= stub_width] for band in bands]
        if len(bands) < 3 or any(len(value_lines) != 1 for value_lines in valued):
            return lines
        for band, (row,) in zip(bands, valued, strict=True):
            for line in band:
                if line is not row:
                    row.absorb(line)
        return [row for (row,) in valued]

    def _join_wrapped_lines(self, lines: Sequence[_PhraseRow]) -> list[_PhraseRow]:
        """Merge each line that only carries on the cells of the row above into that row.

        Such a line holds wrapped words, or spreads such as `(0.02)`, or is set slightly lower than
        the row and fills other columns.
        """
        rows: list[_PhraseRow] = []
        ruled = self._rows_under_rules(lines, self.columns[-1])
        for index, line in enumerate(lines):
            if not rows:
                rows.append(line)
                continue
            above, texts = rows[-1], [line.text(column) for column in line.cells]
            size = next(iter(line.cells.values()))[0].size
            fills_gaps = line.y - above.y < 0.75 * size and not line.cells.keys() & above.cells
            may_continue = line.cells.keys() <= above.cells.keys() and index not in ruled
            holds_spreads = all(text[0] in "(\u00b1[" for text in texts) or all(
                above.text(column).endswith("\u00b1") for column in line.cells
            )
            runs_on = texts[0][0].islower() or (len(texts) == 1 and 0 not in line.cells)
            is_wrapped = runs_on and len(texts) < 3 and all(map(is_worded, texts))
            if fills_gaps:
                above.absorb(line)
            elif may_continue and holds_spreads:
                above.absorb(line)
                above.y += (line.y - above.y) / 2
            elif may_continue and is_wrapped:
                above.absorb(line)
            else:
                rows.append(line)
        return rows

    def _body_rows(
        self, body: Sequence[PhraseLine], sideways_labels: Sequence[PhraseLine]
    ) -> tuple[list[list[PrintedCell]], set[int]]:
        """Build the body's rows of cells, and give the indices of those under a rule."""
        lines = [self._sort_into_columns(line, self.columns) for line in body]
        size = body[0][0].size
        stub_width = _count_label_columns(lines, len(self.columns))
        lines = self._join_between_rules(lines, stub_width)
        value_lines = [line for line in lines if max(line.cells) >= stub_width]
        value_heights = [line.y for line in value_lines]

        def is_floating_label(line: _PhraseRow) -> bool:
            """Say whether a line holds only labels that are set between two rows of values."""
            index = bisect.bisect(value_heights, line.y)
            gaps = [abs(y - line.y) for y in value_heights[max(index - 1, 0) : index + 1]]
            between = (
                len(gaps) == 2
                and sum(gaps) < 1.25 * pitch
                and abs(gaps[0] - gaps[1]) < size / 2
                and not line.cells.keys() <= value_lines[index - 1].cells.keys()
            )
            overlaps_a_row = min(gaps, default=size) < 0.85 * size
            return max(line.cells) < stub_width and (overlaps_a_row or between)

        spacings = sorted(b - a for a, b in itertools.pairwise(value_heights))
        pitch = spacings[len(spacings) // 2] if spacings else 0
        floating = [
            *filter(is_floating_label, lines),
            *(self._sort_into_columns(line, self.columns) for line in sideways_labels),
        ]
        rows = self._join_wrapped_lines([line for line in lines if not is_floating_label(line)])
        cells = [
            [self._cell(row.cells.get(c, ())) for c in range(len(self.columns))] for row in rows
        ]
        for column in sorted({c for line in floating for c in line.cells}, reverse=True):
            phrases = [
                phrase for line in (*floating, *rows) for phrase in line.cells.get(column, ())
            ]
            self._spread_labels(column, sorted(phrases, key=lambda phrase: phrase.y), rows, cells)
        for row, row_cells in zip(rows, cells, strict=True):
            self._spread_wide_cells(row, row_cells, stub_width)
        return cells, self._rows_under_full_rules(rows)

    def _spread_wide_cells(
        self, row: _PhraseRow, cells: list[PrintedCell], stub_width: int
    ) -> None:
        """Copy each cell that overlaps several columns into the empty ones among them.

        If two numbers side by side fell into one cell of values, record that as the `doubt`.
        """
        for column, phrases in row.cells.items():
            overlapped = _overlapped_columns(phrases[0], self.columns)
            for other in overlapped[1:] if column >= stub_width or len(row.cells) > 1 else ():
                cells[other] = cells[other] if cells[other].text else cells[column]
            numbers = [
                phrase for phrase in phrases if is_numeric(phrase.text) and phrase.text[0].isdigit()
            ]
            if column >= stub_width and len(numbers) > 1 and numbers[0].overlap_y(numbers[1]) > 0:
                self.doubt = f'"{row.text(column)}" fell into one cell, so its columns are unsure.'

    def _spread_labels(
        self,
        column: int,
        phrases: Sequence[Phrase],
        rows: Sequence[_PhraseRow],
        cells: list[list[PrintedCell]],
    ) -> None:
        """Write each label of a column into the cells of all the rows that it stands for."""
        heights, ruled = [row.y for row in rows], self._rows_under_rules(rows, self.columns[column])
        next_column = [row[column + 1].text if column + 1 < len(row) else "" for row in cells]
        for labels in _label_groupings(phrases, heights):
            places = [_row_position(bounding_rect(label).y, heights) for label in labels]
            if groups := label_spans(places, ruled, next_column):
                for label, group in zip(labels, groups, strict=True):
                    cell = self._cell(label)
                    for index in group:
                        cells[index][column] = cell
                return
        by_row = itertools.groupby(phrases, lambda phrase: round(_row_position(phrase.y, heights)))
        for index, label_phrases in by_row:
            cells[index][column] = self._cell(list(label_phrases))


def typed_grid(lines: Sequence[str], rule: re.Pattern[str]) -> tuple[Grid, str]:
    """Read a plain-text table that is lined up with spaces, as if it were printed on a page.

    Lines that match `rule`, such as `-----`, count as horizontal rules. The result is the grid, and
    a sentence on why it may be wrong, or an empty one.
    """
    words, rules = [], []
    for number, line in enumerate(lines):
        for match in re.finditer(r"\S+", line):
            edges = 5.0 * match.start(), 12.0 * number, 5.0 * match.end(), 12.0 * number + 9
            if rule.fullmatch(line):
                rules.append(Rect(edges[0], edges[1] + 4, edges[2], edges[1] + 4))
            else:
                words.append(
                    Word(
                        *edges,
                        match[0],
                        size=10,
                        turn=0,
                        bold=False,
                        fixed_pitch=True,
                        hidden=False,
                    )
                )
    phrases = [Phrase(*word.edges, [word]) for word in words]
    whole = bounding_rect([*words, *rules])
    view = PageView(0, 0, whole, phrases, rules, vertical_rules=[], captions=[])
    reader = GridReader(Region(view, whole, phrases, side="below", notes=""))
    return reader.grid, reader.doubt


def _touches(rule: Rect, edges: Rect) -> bool:
    """Say whether a rule lies in a rectangle, crosses it or touches its edge."""
    return rule.overlap_x(edges) >= 0 and rule.overlap_y(edges) >= 0


def _count_label_columns(lines: Sequence[_PhraseRow], width: int) -> int:
    """Count the columns before the first that holds mostly numbers. The count is at least one."""
    for column in range(1, width):
        texts = [line.text(column) for line in lines if column in line.cells]
        if 2 * sum(map(is_numeric, texts)) > len(texts):
            return column
    return 1


def _row_position(y: float, heights: Sequence[float]) -> float:
    """Convert a y position to a row index, such as 1.5 halfway between rows 1 and 2.

    `heights` are the y positions of the rows.
    """
    after = min(max(bisect.bisect(heights, y), 1), len(heights) - 1)
    if len(heights) < 2 or heights[after] == heights[after - 1]:
        return 0
    share = (y - heights[after - 1]) / (heights[after] - heights[after - 1])
    return after - 1 + min(max(share, 0), 1)


def _label_groupings(
    phrases: Sequence[Phrase], heights: Sequence[float]
) -> list[list[list[Phrase]]]:
    """List the ways to group a column's phrases into labels.

    The first has one label for each row. If some phrases lie between rows, a second joins the lines
    that nearly touch, as those of a wrapped label do.
    """
    wrapped: list[list[Phrase]] = []
    for phrase in phrases:
        if not wrapped or phrase.overlap_y(wrapped[-1][-1]) < -0.4 * phrase.size:
            wrapped.append([])
        wrapped[-1].append(phrase)
    on_rows = [min(abs(phrase.y - y) for y in heights) < 0.2 * phrase.size for phrase in phrases]
    by_row = [
        list(label)
        for _, label in itertools.groupby(phrases, lambda c: round(_row_position(c.y, heights)))
    ]
    return [by_row, *([wrapped] if not all(on_rows) else [])]
