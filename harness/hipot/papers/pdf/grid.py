"""Gathers words into chunks, each the phrase of one cell on one line, and those into columns.

Which columns each heading stands over.

A region of a page as rows and columns of cells.
"""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from hipot.papers.pdf.page import Rect, Word, bounding_rect
from hipot.papers.pdf.regions import Region
from hipot.papers.pdf.view import PageView, Phrase, lines_of
from hipot.papers.table import measure_named_in
from hipot.printed.cells import Box, Grid, PrintedCell, check_size, is_numeric, is_worded
from hipot.printed.structure import count_header_rows, label_spans

_OPERATORS = tuple("\u00b1\u00d7\u00b7=")
_STARTS_NUMBER = re.compile(r"[-+\u2212<>]?\.?\d")
_ENDS_NUMBER = re.compile(r"(\d|[%)\]*\u2020]|\d\^\w+)$")


def chunk_of(words: Sequence[Word]) -> Phrase:
    return Phrase(*bounding_rect(words).edges, list(words))


def _same_cell(run: Sequence[Word], word: Word, uprights: Sequence[Rect]) -> bool:
    before = run[-1]
    gap = (word.left - before.right) / max(before.size, word.size)
    gap /= 2 if word.fixed_pitch else 1  # Its spaces are twice as wide.
    if gap > 1.5 or any(
        before.right - 1 < rule.x < word.left + 1 and rule.top < word.y < rule.bottom
        for rule in uprights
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


def chunks_of(line: Sequence[Word], uprights: Sequence[Rect]) -> list[Phrase]:
    runs: list[list[Word]] = []
    for word in line:
        if not runs or not _same_cell(runs[-1], word, uprights):
            runs.append([])
        runs[-1].append(word)
    return list(map(chunk_of, runs))


def covered(chunk: Rect, columns: Sequence[Rect]) -> list[int]:
    left, right = chunk.left, chunk.right
    return [n for n, column in enumerate(columns) if column.left < right and left < column.right]


def nearest(chunk: Rect, columns: Sequence[Rect]) -> int:
    return max(range(len(columns)), key=lambda index: columns[index].shares_x(chunk))


def _without_false_gaps(columns: list[Rect], lines: Sequence[Sequence[Phrase]]) -> list[Rect]:
    """Two columns are one if text runs across them as often as they hold a cell each."""
    places = [[covered(chunk, columns) for chunk in line] for line in lines]
    merged = columns[:1]
    for left, right in itertools.pairwise(range(len(columns))):
        across = sum(any(left in own and right in own for own in line) for line in places)
        apart = sum([left] in line and [right] in line for line in places)
        if across > apart:
            merged[-1] = bounding_rect([merged[-1], columns[right]])
        else:
            merged.append(columns[right])
    return merged


def columns_of(lines: Sequence[Sequence[Phrase]]) -> list[Rect]:
    """The fullest lines lay the columns down, and the others widen them or add to them."""
    columns: list[Rect] = []
    for line in sorted(lines, key=lambda line: (-len(line), sum(chunk.width for chunk in line))):
        for chunk in line:
            own = covered(chunk, columns)
            if not own:
                columns.append(Rect(*chunk.edges))
            elif len(own) == 1:
                columns[own[0]] = bounding_rect([columns[own[0]], chunk])
    return _without_false_gaps(sorted(columns, key=lambda column: column.left), lines)


def by_column(chunk: Phrase, columns: Sequence[Rect]) -> list[Phrase]:
    """Cells that are set so close that they read as one are parted again."""
    parts = [
        chunk_of(list(words))
        for _, words in itertools.groupby(chunk.words, lambda word: nearest(word, columns))
    ]
    return parts if all(len(covered(part, columns)) == 1 for part in parts) else [chunk]


def _own(chunk: Phrase, columns: Sequence[Rect]) -> range:
    """Those that it plainly stands over."""
    over = [i for i, c in enumerate(columns) if c.shares_x(chunk) > 0.3 * min(c.width, chunk.width)]
    over = over or [nearest(chunk, columns)]
    return range(over[0], over[-1] + 1)


def _within(left: float, right: float, columns: Sequence[Rect]) -> range | None:
    inside = [index for index, column in enumerate(columns) if left < column.x < right]
    return range(inside[0], inside[-1] + 1) if inside else None


def _by_rules(
    chunk: Phrase, line: Sequence[Phrase], columns: Sequence[Rect], rules: Sequence[Rect]
) -> range | None:
    """A short rule under it, or an upright one on either side, with no other heading inside."""
    under = [
        (rule.left, rule.right)
        for rule in rules
        if 0 < rule.y - chunk.y < 1.8 * chunk.size
        and rule.left < chunk.x < rule.right
        and rule.left > columns[0].x
    ]
    sides = [rule.x for rule in rules if rule.top < chunk.y < rule.bottom]
    left = max((x for x in sides if x < chunk.x), default=columns[0].left)
    right = min((x for x in sides if x > chunk.x), default=columns[-1].right)
    for low, high in [*under[:1], *([(left, right)] if sides else [])]:
        if not any(other is not chunk and low < other.x < high for other in line):
            return _within(low, high, columns)
    return None


def _repeats(under: Sequence[str]) -> Iterator[list[range]]:
    """MSE, MAE, MSE, MAE are two groups of columns."""
    for start, first in enumerate(under):
        starts = [i for i, text in enumerate(under) if text == first and i >= start]
        sizes = {b - a for a, b in itertools.pairwise(starts)}
        if not first or len(sizes) != 1 or (size := sizes.pop()) < 2:
            continue
        groups = [range(i, i + size) for i in starts if i + size <= len(under)]
        if len({tuple(under[i] for i in group) for group in groups}) == 1:
            yield groups


def by_group(chunk: Phrase, columns: Sequence[Rect], under: Sequence[str]) -> list[Phrase]:
    """Headings that read as one are parted again, if each is then the middle of its group."""
    for groups in _repeats(under):
        spans = [bounding_rect(columns[i] for i in group) for group in groups]
        parts = by_column(chunk, spans)
        if all(abs(p.x - spans[nearest(p, spans)].x) < 0.6 * p.size for p in parts):
            return parts
    return [chunk]


def _by_repeats(
    line: Sequence[Phrase], columns: Sequence[Rect], under: Sequence[str]
) -> dict[Phrase, range]:
    """Each group has one heading, however that is set."""
    for groups in _repeats(under):
        over = [[chunk for chunk in line if nearest(chunk, columns) in group] for group in groups]
        if {*map(len, over)} == {1}:
            return {own[0]: group for own, group in zip(over, groups, strict=True)}
    return {}


def _free(chunk: Phrase, spans: dict[Phrase, range], under: Sequence[str]) -> range:
    """How far it could reach, over columns that have a heading of their own further down."""
    taken = {column for other, span in spans.items() if other is not chunk for column in span}
    start, stop = spans[chunk].start, spans[chunk].stop
    while start > 1 and start - 1 not in taken and under[start - 1]:
        start -= 1
    while stop < len(under) and stop not in taken and under[stop]:
        stop += 1
    return range(start, stop)


def _centred(chunk: Phrase, own: range, free: range, columns: Sequence[Rect]) -> range | None:
    """The widest span of which it is the middle."""
    spans = [
        range(start, stop)
        for start in range(free.start, own.start + 1)
        for stop in range(own.stop, free.stop + 1)
    ]

    def miss(span: range) -> float:
        return abs((columns[span.start].left + columns[span[-1]].right) / 2 - chunk.x)

    pitch = bounding_rect(columns[i] for i in free).width / len(free)
    close = [span for span in spans if miss(span) < max(0.22 * pitch, 0.5 * chunk.size)]
    return max(close, key=lambda span: (len(span), -miss(span)), default=None)


def _wraps(chunk: Phrase, columns: Sequence[Rect], under: Sequence[str]) -> bool:
    """It is the first line of one column's heading, as "Standard" is over "error"."""
    own = _own(chunk, columns)
    column, text = columns[own.start], under[own.start]
    in_line = min(abs(chunk.x - column.x), abs(chunk.left - column.left)) < 0.3 * chunk.size
    runs_on = text[:1] == "(" or (text[:2].islower() and under.count(text) == 1)
    return len(own) == 1 and in_line and runs_on


def spans_of(
    line: Sequence[Phrase], columns: Sequence[Rect], under: Sequence[str], rules: Sequence[Rect]
) -> dict[Phrase, range]:
    """`under` is the next heading down in each column. `rules` run either way."""
    spans = {chunk: _own(chunk, columns) for chunk in line}
    heads = [c for c in line if any(under[i] for i in spans[c]) and not _wraps(c, columns, under)]
    known = _by_repeats(heads, columns, under)
    known |= {c: span for c in heads if (span := _by_rules(c, line, columns, rules))}
    spans |= known
    rest = [chunk for chunk in heads if chunk not in known and spans[chunk].start > 0]
    middles = {c: _centred(c, spans[c], _free(c, spans, under), columns) for c in rest}
    flush = all(abs(c.left - columns[spans[c].start].left) < 0.25 * c.size for c in rest)
    off_centre = any(abs(c.x - columns[spans[c].start].x) > 0.3 * c.size for c in rest)
    # From the ends inwards, since an end heading has only one way to be centred.
    for chunk in sorted(rest, key=lambda chunk: len(middles[chunk] or ())):
        free = _free(chunk, spans, under)
        if flush and off_centre:
            wider: range | None = range(spans[chunk].start, free.stop)
        else:
            wider = _centred(chunk, spans[chunk], free, columns)
        spans[chunk] = wider or spans[chunk]
    return spans


PhraseLine = list[Phrase]


@dataclass
class _Row:
    y: float
    cells: dict[int, list[Phrase]] = field(default_factory=dict)
    """By their first column."""

    def text(self, column: int) -> str:
        return " ".join(chunk.text for chunk in self.cells.get(column, ()))

    def take(self, other: "_Row") -> None:
        for column, chunks in other.cells.items():
            self.cells.setdefault(column, []).extend(chunks)


class GridReader:
    """The steps from a region's words to its `grid`, and any `doubt` that they leave."""

    def __init__(self, region: Region) -> None:
        view, edges = region.view, region.edges
        self.view, self.doubt = view, ""
        reach = Rect(edges.left - 2, edges.top - 2, edges.right + 2, edges.bottom + 3)
        self.rules = [rule for rule in view.rules if _inside(rule, reach)]
        self.uprights = [rule for rule in view.uprights if _inside(rule, reach)]
        words = [word for phrase in region.phrases if phrase.upright for word in phrase.words]
        lines = [chunks_of(line, self.uprights) for line in lines_of(words)]
        turned = [p for p in region.phrases if not p.upright]
        count = min(self._header_lines(lines), len(lines) - 1)
        head, body = lines[:count], lines[count:]
        border = (head[-1][0].bottom + body[0][0].top) / 2 if head else body[0][0].top
        if slanted := [chunk for chunk in turned if chunk.y < border]:
            head.append(sorted(slanted, key=lambda chunk: chunk.left))
        labels = [[chunk] for chunk in turned if chunk.y >= border]
        self.columns = self._columns(head, body, labels)
        check_size(len(lines), len(self.columns))
        rows, ruled = self._body(body, labels)
        header = self._header(head)
        self.grid = Grid([*header, *rows], len(header), frozenset(r + len(header) for r in ruled))
        if any(word.hidden for word in words):
            self.doubt = "Its text was recognised from a scan, so its digits may be wrong."

    def _header_lines(self, lines: Sequence[PhraseLine]) -> int:
        if len(lines) < 2:
            return 0
        width = bounding_rect(itertools.chain(*lines)).width
        long = [rule for rule in self.rules if rule.width > 0.9 * width]
        ruled = {bisect.bisect([line[0].y for line in lines], rule.y) for rule in long}
        columns = columns_of([line for line in lines if len(line) > 1] or lines)
        rows = [self._row(line, columns) for line in lines]
        return count_header_rows([list(map(r.text, range(len(columns)))) for r in rows], ruled)

    @staticmethod
    def _columns(
        head: Sequence[PhraseLine], body: Sequence[PhraseLine], labels: Sequence[PhraseLine]
    ) -> list[Rect]:
        lines = [list(line) for line in body if len(line) > 1] or list(map(list, body))
        for label in labels:
            min(lines, key=lambda line: abs(line[0].y - label[0].y)).extend(label)
        columns = columns_of(lines)
        # A label of several rows, or a heading over empty cells, may be all that a column has.
        for chunk in itertools.chain(*body):
            if not covered(chunk, columns) and chunk.x < columns[-1].left:
                bisect.insort(columns, Rect(*chunk.edges), key=lambda column: column.left)
        for line, chunk in [(own, chunk) for own in head for chunk in own]:
            own = covered(chunk, columns)
            beside = nearest(chunk, columns)
            if not own and any(covered(other, columns) == [beside] for other in line):
                bisect.insort(columns, Rect(*chunk.edges), key=lambda column: column.left)
        return columns

    @staticmethod
    def _row(line: PhraseLine, columns: Sequence[Rect]) -> _Row:
        row = _Row(line[0].y)
        for whole in line:
            parts = by_column(whole, columns) if whole.words[1:] else [whole]
            figures = all(is_numeric(part.text) for part in parts[1:])
            headings = len(line) == 1 and len(parts) > 2 and measure_named_in(parts[1].text)
            for chunk in parts if figures or headings else [whole]:
                own = covered(chunk, columns) or [nearest(chunk, columns)]
                row.cells.setdefault(own[0], []).append(chunk)
        return row

    def _cell(self, chunks: Sequence[Phrase]) -> PrintedCell:
        if not chunks:
            return PrintedCell()
        chunks = sorted(chunks, key=lambda chunk: (round(chunk.y / chunk.size * 2), chunk.left))
        words = [word for chunk in chunks for word in chunk.words]
        lead = next((word for word in words if is_numeric(word.text)), words[0])
        underlined = any(
            0 < rule.y - lead.baseline < 0.4 * lead.size
            and abs(rule.left - lead.left) < 0.3 * lead.size
            and lead.x < rule.right < chunks[0].right + 0.3 * lead.size
            for rule in self.rules
        )
        box = Box(self.view.page, self.view.turn, *bounding_rect(chunks).edges)
        text = " ".join(word.text for word in words)
        return PrintedCell(text, lead.bold, underlined, box if box.page else None)

    def _header(self, head: Sequence[PhraseLine]) -> list[list[PrintedCell]]:
        rows: list[list[PrintedCell]] = []
        under, columns = [""] * len(self.columns), list(self.columns)
        for line in reversed(head):
            parts: PhraseLine = []
            for chunk in line:
                leaf = not any(under[column] for column in covered(chunk, columns))
                if chunk.words[0].turn != self.view.turn:
                    parts.append(chunk)
                else:
                    parts += by_column(chunk, columns) if leaf else by_group(chunk, columns, under)
            spans = spans_of(parts, columns, under, [*self.rules, *self.uprights])
            row = [PrintedCell() for _ in columns]
            for span in dict.fromkeys(spans.values()):
                chunks = [chunk for chunk in parts if spans[chunk] == span]
                row[span.start : span.stop] = [self._cell(chunks)] * len(span)
                if len(span) == 1 and not under[span.start]:
                    columns[span.start] = bounding_rect([columns[span.start], *chunks])
            under = [cell.text or text for cell, text in zip(row, under, strict=True)]
            rows.insert(0, row)
        return rows

    def _ruled(self, rows: Sequence[_Row], column: Rect) -> set[int]:
        heights = [row.y for row in rows]
        crossing = [r for r in self.rules if r.left < column.x < r.right]
        return {bisect.bisect(heights, r.y) for r in crossing if r.width > column.width + 4}

    def _banded(self, lines: list[_Row], stub: int) -> list[_Row]:
        """Where a rule parts every row from the next, all that lies between two is one row."""
        ruled = sorted(self._ruled(lines, self.columns[0]) & self._ruled(lines, self.columns[-1]))
        cuts = itertools.pairwise(sorted({0, *ruled, len(lines)}))
        bands = [lines[start:stop] for start, stop in cuts]
        valued = [[line for line in band if max(line.cells) >= stub] for band in bands]
        if len(bands) < 3 or any(len(own) != 1 for own in valued):
            return lines
        for band, (row,) in zip(bands, valued, strict=True):
            for line in band:
                if line is not row:
                    row.take(line)
        return [row for (row,) in valued]

    def _joined(self, lines: Sequence[_Row]) -> list[_Row]:
        """Lines that only carry on the cells of the row above become a part of it."""
        rows: list[_Row] = []
        ruled = self._ruled(lines, self.columns[-1])
        for index, line in enumerate(lines):
            texts = [line.text(column) for column in line.cells]
            worded = all(map(is_worded, texts))
            spread = all(text[0] in "(\u00b1[" for text in texts)
            wrapped = worded and (
                texts[0][0].islower() or (len(texts) == 1 and 0 not in line.cells)
            )
            hanging = bool(rows) and all(rows[-1].text(c).endswith("\u00b1") for c in line.cells)
            fits = bool(rows) and set(line.cells) <= set(rows[-1].cells)
            size = next(iter(line.cells.values()))[0].size
            if (
                rows
                and line.y - rows[-1].y < 0.75 * size
                and not line.cells.keys() & rows[-1].cells
            ):
                rows[-1].take(line)
            elif (
                fits and index not in ruled and (spread or hanging or (wrapped and len(texts) < 3))
            ):
                rows[-1].take(line)
                rows[-1].y += (line.y - rows[-1].y) / 2 if spread or hanging else 0
            else:
                rows.append(line)
        return rows

    def _body(
        self, body: Sequence[PhraseLine], turned: Sequence[PhraseLine]
    ) -> tuple[list[list[PrintedCell]], set[int]]:
        lines = [self._row(line, self.columns) for line in body]
        size = body[0][0].size
        stub = _stub_width(lines, len(self.columns))
        lines = self._banded(lines, stub)
        full = [line for line in lines if max(line.cells) >= stub]
        valued = [line.y for line in full]

        def floats(line: _Row) -> bool:
            """It is set between two rows, as a label in the middle of its cell is."""
            index = bisect.bisect(valued, line.y)
            gaps = [abs(y - line.y) for y in valued[max(index - 1, 0) : index + 1]]
            between = (
                len(gaps) == 2
                and sum(gaps) < 1.25 * pitch
                and abs(gaps[0] - gaps[1]) < size / 2
                and not line.cells.keys() <= full[index - 1].cells.keys()
            )
            return max(line.cells) < stub and (min(gaps, default=size) < 0.85 * size or between)

        steps = sorted(b - a for a, b in itertools.pairwise(valued))
        pitch = steps[len(steps) // 2] if steps else 0
        loose = [*filter(floats, lines), *(self._row(line, self.columns) for line in turned)]
        rows = self._joined([line for line in lines if not floats(line)])
        cells = [
            [self._cell(row.cells.get(c, ())) for c in range(len(self.columns))] for row in rows
        ]
        for column in sorted({c for line in loose for c in line.cells}, reverse=True):
            chunks = [chunk for line in (*loose, *rows) for chunk in line.cells.get(column, ())]
            self._spread_labels(column, sorted(chunks, key=lambda chunk: chunk.y), rows, cells)
        for row, own in zip(rows, cells, strict=True):
            self._span_values(row, own, stub)
        return cells, self._ruled(rows, self.columns[0]) & self._ruled(rows, self.columns[-1])

    def _span_values(self, row: _Row, cells: list[PrintedCell], stub: int) -> None:
        for column, chunks in row.cells.items():
            own = covered(chunks[0], self.columns)
            for other in own[1:] if column >= stub or len(row.cells) > 1 else ():
                cells[other] = cells[other] if cells[other].text else cells[column]
            figures = [
                chunk for chunk in chunks if is_numeric(chunk.text) and chunk.text[0].isdigit()
            ]
            if column >= stub and len(figures) > 1 and figures[0].shares_y(figures[1]) > 0:
                self.doubt = f'"{row.text(column)}" fell into one cell, so its columns are unsure.'

    def _spread_labels(
        self,
        column: int,
        chunks: Sequence[Phrase],
        rows: Sequence[_Row],
        cells: list[list[PrintedCell]],
    ) -> None:
        """Give each label of a column to all the rows that it stands for."""
        heights, ruled = [row.y for row in rows], self._ruled(rows, self.columns[column])
        inner = [own[column + 1].text if column + 1 < len(own) else "" for own in cells]
        for labels in _labels(chunks, heights):
            places = [_place(bounding_rect(label).y, heights) for label in labels]
            if groups := label_spans(places, ruled, inner):
                for label, group in zip(labels, groups, strict=True):
                    cell = self._cell(label)
                    for index in group:
                        cells[index][column] = cell
                return
        for index, own in itertools.groupby(chunks, lambda c: round(_place(c.y, heights))):
            cells[index][column] = self._cell(list(own))


def typed_grid(lines: Sequence[str], rule: re.Pattern[str]) -> tuple[Grid, str]:
    """A table that is lined up with spaces is a page in a font of fixed pitch."""
    words, rules = [], []
    for number, line in enumerate(lines):
        for match in re.finditer(r"\S+", line):
            edges = 5.0 * match.start(), 12.0 * number, 5.0 * match.end(), 12.0 * number + 9
            if rule.fullmatch(line):
                rules.append(Rect(edges[0], edges[1] + 4, edges[2], edges[1] + 4))
            else:
                words.append(Word(*edges, match[0], 10, 0, False, True, False))
    phrases = [Phrase(*word.edges, [word]) for word in words]
    whole = bounding_rect([*words, *rules])
    found = GridReader(
        Region(PageView(0, 0, whole, phrases, rules, [], []), whole, phrases, "below", "")
    )
    return found.grid, found.doubt


def _inside(rule: Rect, edges: Rect) -> bool:
    return rule.shares_x(edges) >= 0 and rule.shares_y(edges) >= 0


def _stub_width(lines: Sequence[_Row], width: int) -> int:
    """How many columns at the left hold words, or else one."""
    for column in range(1, width):
        texts = [line.text(column) for line in lines if column in line.cells]
        if 2 * sum(map(is_numeric, texts)) > len(texts):
            return column
    return 1


def _place(y: float, heights: Sequence[float]) -> float:
    """A height as a row's number, with a fraction between rows."""
    after = min(max(bisect.bisect(heights, y), 1), len(heights) - 1)
    if len(heights) < 2 or heights[after] == heights[after - 1]:
        return 0
    share = (y - heights[after - 1]) / (heights[after] - heights[after - 1])
    return after - 1 + min(max(share, 0), 1)


def _labels(chunks: Sequence[Phrase], heights: Sequence[float]) -> list[list[list[Phrase]]]:
    """Two readings: each line is a label, or lines that nearly touch make one."""
    wrapped: list[list[Phrase]] = []
    for chunk in chunks:
        if not wrapped or chunk.shares_y(wrapped[-1][-1]) < -0.4 * chunk.size:
            wrapped.append([])
        wrapped[-1].append(chunk)
    on_rows = [min(abs(chunk.y - y) for y in heights) < 0.2 * chunk.size for chunk in chunks]
    by_row = [
        list(own) for _, own in itertools.groupby(chunks, lambda c: round(_place(c.y, heights)))
    ]
    return [by_row, *([wrapped] if not all(on_rows) else [])]
