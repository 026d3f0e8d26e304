"""A region of a page as rows and columns of cells."""

import bisect
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from hipot.papers.measures import named_in
from hipot.papers.pdf.columns import chunks_of, columns_of, covered, nearest
from hipot.papers.pdf.geometry import Rect, around
from hipot.papers.pdf.regions import Region
from hipot.papers.pdf.spans import by_column, by_group, spans_of
from hipot.papers.pdf.view import Phrase, View, lines_of
from hipot.papers.pdf.words import Word
from hipot.printed.cells import Box, Cell, Grid, check_size
from hipot.printed.shapes import is_numeric, is_worded
from hipot.printed.structure import count_header_rows, label_spans

Line = list[Phrase]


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


class Recovery:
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

    def _header_lines(self, lines: Sequence[Line]) -> int:
        if len(lines) < 2:
            return 0
        width = around(itertools.chain(*lines)).width
        long = [rule for rule in self.rules if rule.width > 0.9 * width]
        ruled = {bisect.bisect([line[0].y for line in lines], rule.y) for rule in long}
        columns = columns_of([line for line in lines if len(line) > 1] or lines)
        rows = [self._row(line, columns) for line in lines]
        return count_header_rows([list(map(r.text, range(len(columns)))) for r in rows], ruled)

    @staticmethod
    def _columns(head: Sequence[Line], body: Sequence[Line], labels: Sequence[Line]) -> list[Rect]:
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
    def _row(line: Line, columns: Sequence[Rect]) -> _Row:
        row = _Row(line[0].y)
        for whole in line:
            parts = by_column(whole, columns) if whole.words[1:] else [whole]
            figures = all(is_numeric(part.text) for part in parts[1:])
            headings = len(line) == 1 and len(parts) > 2 and named_in(parts[1].text)
            for chunk in parts if figures or headings else [whole]:
                own = covered(chunk, columns) or [nearest(chunk, columns)]
                row.cells.setdefault(own[0], []).append(chunk)
        return row

    def _cell(self, chunks: Sequence[Phrase]) -> Cell:
        if not chunks:
            return Cell()
        chunks = sorted(chunks, key=lambda chunk: (round(chunk.y / chunk.size * 2), chunk.left))
        words = [word for chunk in chunks for word in chunk.words]
        lead = next((word for word in words if is_numeric(word.text)), words[0])
        underlined = any(
            0 < rule.y - lead.baseline < 0.4 * lead.size
            and abs(rule.left - lead.left) < 0.3 * lead.size
            and lead.x < rule.right < chunks[0].right + 0.3 * lead.size
            for rule in self.rules
        )
        box = Box(self.view.page, self.view.turn, *around(chunks).edges)
        text = " ".join(word.text for word in words)
        return Cell(text, lead.bold, underlined, box if box.page else None)

    def _header(self, head: Sequence[Line]) -> list[list[Cell]]:
        rows: list[list[Cell]] = []
        under, columns = [""] * len(self.columns), list(self.columns)
        for line in reversed(head):
            parts: Line = []
            for chunk in line:
                leaf = not any(under[column] for column in covered(chunk, columns))
                if chunk.words[0].turn != self.view.turn:
                    parts.append(chunk)
                else:
                    parts += by_column(chunk, columns) if leaf else by_group(chunk, columns, under)
            spans = spans_of(parts, columns, under, [*self.rules, *self.uprights])
            row = [Cell() for _ in columns]
            for span in dict.fromkeys(spans.values()):
                chunks = [chunk for chunk in parts if spans[chunk] == span]
                row[span.start : span.stop] = [self._cell(chunks)] * len(span)
                if len(span) == 1 and not under[span.start]:
                    columns[span.start] = around([columns[span.start], *chunks])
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
        self, body: Sequence[Line], turned: Sequence[Line]
    ) -> tuple[list[list[Cell]], set[int]]:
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

    def _span_values(self, row: _Row, cells: list[Cell], stub: int) -> None:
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
        self, column: int, chunks: Sequence[Phrase], rows: Sequence[_Row], cells: list[list[Cell]]
    ) -> None:
        """Give each label of a column to all the rows that it stands for."""
        heights, ruled = [row.y for row in rows], self._ruled(rows, self.columns[column])
        inner = [own[column + 1].text if column + 1 < len(own) else "" for own in cells]
        for labels in _labels(chunks, heights):
            places = [_place(around(label).y, heights) for label in labels]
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
    whole = around([*words, *rules])
    found = Recovery(Region(View(0, 0, whole, phrases, rules, [], []), whole, phrases, "below", ""))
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
