"""Finds the part of a page that holds the table of each caption.

The search starts at the caption and walks down or up a lane, which is a vertical strip of the page,
until it meets prose, another caption or a wide gap. The lane is then widened to the table's width
and walked again. `direction` is 1 for a walk down the page and -1 for one up it. A table's frame is
the set of horizontal rules that run its whole width.
"""

import itertools
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from hipot.papers.pdf.page import Rect, bounding_rect
from hipot.papers.pdf.view import PageView, Phrase, PlacedCaption, lines_of
from hipot.printed.cells import is_numeric

Side = Literal["below", "above", "beside"]
RuleOrLine = Rect | list[Phrase]
"""What a walk meets: a horizontal rule, or a line of text as its phrases."""


@dataclass(frozen=True, eq=False)
class Region:
    """The part of a page that one table fills, with the phrases in it and the notes under it."""

    view: PageView
    edges: Rect
    phrases: Sequence[Phrase]
    side: Side
    """Where the table lies, as seen from its caption."""
    notes: str


def _extent(item: RuleOrLine) -> Rect:
    """Return the rectangle that a horizontal rule or a line of text fills."""
    return bounding_rect(item) if isinstance(item, list) else item


def _count_numbers(line: Sequence[Phrase]) -> int:
    """Count the words of a line that are numbers, leaving out those in running text."""
    return sum(is_numeric(word.text) for p in line if not p.prose for word in p.words)


def _is_row(line: Sequence[Phrase]) -> bool:
    """Say whether a line could be a table's row.

    It could if it has several phrases or several numbers, or is three or more words of no prose.
    """
    return (
        len(line) > 1 or _count_numbers(line) > 1 or (len(line[0].words) > 2 and not line[0].prose)
    )


def _items_ahead(view: PageView, lane: Rect, start: float, direction: int) -> list[RuleOrLine]:
    """Return the rules and lines of text in a strip of the page beyond y = `start`, nearest first.

    `direction` is 1 to look down the page, and -1 to look up it.
    """

    def ahead(item: Rect) -> bool:
        """Say whether something lies in the strip, and beyond the starting height."""
        return direction * (item.y - start) > 0 and item.overlap_x(lane) > 0

    phrases = [phrase for phrase in view.phrases if ahead(phrase)]
    items: list[RuleOrLine] = [
        *lines_of(p for p in phrases if p.upright),
        *filter(ahead, view.rules),
    ]
    items += [[phrase] for phrase in phrases if not phrase.upright]
    return sorted(items, key=lambda item: direction * _extent(item).y)


def _ends_table(line: Sequence[Phrase], lane: Rect, framed: bool, last: RuleOrLine | None) -> bool:
    """Say whether a line is a caption or running text, and so lies outside the table.

    Cells can hold sentences too. So prose that is narrower than the table's strip ends it only if
    no full-width rule has been met (`framed`), and the `last` item, if any, was prose as well.
    """
    prose = [phrase for phrase in line if phrase.prose]
    if any(p.in_caption for p in line) or sum(p.width for p in prose) > 0.8 * lane.width:
        return True
    if len(prose) < len(line) or framed:
        return False
    return last is None or (isinstance(last, list) and all(phrase.prose for phrase in last))


def _walk(
    view: PageView, lane: Rect, start: float, direction: int, size: float
) -> list[RuleOrLine]:
    """Collect rules and lines from y = `start` until one cannot belong to the same table.

    The walk keeps within the strip `lane`, and goes down the page if `direction` is 1 or up if it
    is -1. `size` is the caption's font size, by which gaps are judged.
    """
    taken: list[RuleOrLine] = []
    edge, framed, closed, caption_size = start, False, False, size
    for item in _items_ahead(view, lane, start, direction):
        extent = _extent(item)
        gap = extent.top - edge if direction > 0 else edge - extent.bottom
        long_rule = not isinstance(item, list) and item.width > 0.9 * lane.width
        # After a closing rule, another that does not double it opens the next table.
        widest_gap = (1.9 if isinstance(item, list) else 0.75) if closed else 2.6
        if gap > size * (widest_gap if taken else 4):
            break
        if isinstance(item, list):
            # Notes lie between a table and a caption under it.
            is_note = (
                direction < 0
                and not framed
                and item[0].size < 0.9 * caption_size
                and not item[0].in_caption
            )
            if not is_note and _ends_table(item, lane, framed, taken[-1] if taken else None):
                break
            size = max(0.7 * size, item[0].size)
        framed |= long_rule
        closed = long_rule and any(isinstance(earlier, list) for earlier in taken)
        taken.append(item)
        edge = max(edge, extent.bottom) if direction > 0 else min(edge, extent.top)
    return taken


def _frame(items: Sequence[RuleOrLine]) -> list[int]:
    """Return the indices of the horizontal rules that run the whole width of the table."""
    rules = [item for item in items if not isinstance(item, list)]
    lines = [item for item in items if isinstance(item, list) and _is_row(item)]
    if not rules or not lines:
        return []
    row_width = statistics.median(bounding_rect(line).width for line in lines)
    first = next((rule for rule in rules if rule.width > 0.9 * row_width), None)
    return [
        index
        for index, item in enumerate(items)
        if first
        and not isinstance(item, list)
        and abs(item.left - first.left) + abs(item.right - first.right) < 0.12 * first.width
    ]


def _table_and_notes(
    items: list[RuleOrLine], direction: int
) -> tuple[list[RuleOrLine], list[RuleOrLine]]:
    """Split the rules and lines found near a caption into the table and what lies under it.

    Both parts run from the top down. Prose above the table is dropped.
    """
    items = items[::direction]
    frame = _frame(items)

    def is_data(item: RuleOrLine) -> bool:
        """Say whether an item is a line of several cells, with a number among them."""
        return isinstance(item, list) and len(item) > 1 and _count_numbers(item) > 0

    def is_row(item: RuleOrLine) -> bool:
        """Say whether an item is a line that could be a table's row and does not start as prose."""
        return isinstance(item, list) and _is_row(item) and not item[0].prose

    rows = [index for index, item in enumerate(items) if is_row(item)]
    if not rows:
        return [], []
    last = max((i for i, item in enumerate(items) if is_data(item)), default=rows[-1])
    sentences = [
        i for i, item in enumerate(items[: rows[0]]) if isinstance(item, list) and item[0].prose
    ]
    first = max(sentences, default=-1) + 1
    if frame and any(map(is_row, items[frame[0] : frame[-1]])):
        # Rows may follow the last rule, where nothing closes the table.
        most_cells = max(
            len(item) for item in items[frame[0] : frame[-1]] if isinstance(item, list)
        )
        after = items[frame[-1] + 1 :]
        continues_table = (
            is_data(s) and isinstance(s, list) and 2 * len(s) >= most_cells for s in after
        )
        last = frame[-1] + len(list(itertools.takewhile(bool, continues_table)))
        if last > frame[-1] and sum(map(is_data, items[: frame[-1]])) < 2:
            last = max(index for index, item in enumerate(items) if is_data(item))
        data_first = any(map(is_data, items[frame[0] : frame[1]])) if frame[1:] else True
        header_above_frame = (
            data_first and frame[0] > 0 and len(frame) < 3 and is_row(items[frame[0] - 1])
        )
        first = first if header_above_frame else frame[0]
    return items[first : last + 1], items[last + 1 :]


def _text_column(view: PageView, rect: Rect) -> Rect:
    """Return the rectangle around `rect` and the three nearest lines of prose over or under it.

    Its width is that of the page's column of text. With no such prose, it is the whole page.
    """
    prose = [p for p in view.phrases if p.prose and not p.in_caption and p.overlap_x(rect) > 0]
    near = sorted(prose, key=lambda phrase: abs(phrase.y - rect.y))[:3]
    return bounding_rect([rect, *near]) if near else view.edges


def _could_be_caption_of(view: PageView, placed: PlacedCaption, phrase: Phrase) -> bool:
    """Say whether a phrase lies in a caption's column of text, with no prose between the two."""
    low, high = sorted((placed.y, phrase.y))
    column = _text_column(view, placed)
    between = (p for p in view.phrases if low < p.y < high and p.overlap_x(phrase) > 0)
    return column.overlap_x(phrase) > 0 and not any(p.prose and not p.in_caption for p in between)


def _is_further_column(
    view: PageView, phrase: Phrase, table: Rect, baselines: Sequence[float], text_column: Rect
) -> bool:
    """Say whether a phrase beside a table, with those over and under it, is one more column.

    `baselines` are those of the table's rows, and `text_column` is the column of the page in which
    its caption stands.
    """
    column = [p for p in view.phrases if p.overlap_x(phrase) > 0 and p.overlap_y(table) > 0]
    on_rows = [p for p in column if any(abs(p.baseline - y) < 1 for y in baselines)]
    if any(p.in_caption or (p.prose and p.width > 150) for p in column):
        return False
    other_captions = [
        caption
        for caption in view.captions
        if caption.left > table.right or caption.right < table.left
    ]
    if phrase.overlap_x(text_column) < 0:  # Across the gutter, it may be a part of something else.
        has_own_caption = any(
            caption.overlap_x(text_column) < 0 and _could_be_caption_of(view, caption, phrase)
            for caption in other_captions
        )
        return not has_own_caption and len(on_rows) > 0.8 * len(column)
    if any(
        caption.overlap_x(phrase) > 0 and caption.overlap_y(table) > -5 * caption.size
        for caption in other_captions
    ):
        return False
    return 2 * len(on_rows) >= len(column) or phrase.overlap_x(table) > -6 * phrase.size


def _widened(view: PageView, items: Sequence[RuleOrLine], text_column: Rect) -> Rect:
    """Return the strip of the page that is as wide as the table. Only its sides have meaning.

    Full-width rules give the width. Without them, the strip takes in what lines up with the rows.
    """
    if frame := _frame(items):
        ruled = bounding_rect(_extent(items[index]) for index in frame)
        return Rect(ruled.left - 1, 0, ruled.right + 1, 0)
    extent = bounding_rect(map(_extent, items))
    levels = [item[0].baseline for item in items if isinstance(item, list)]
    alongside = [p for p in view.phrases if extent.top < p.y < extent.bottom]
    for direction in (1, -1):
        outside = [p for p in alongside if direction * (p.x - extent.x) > extent.width / 2]
        for phrase in sorted(outside, key=lambda p: -p.overlap_x(extent)):
            if phrase.overlap_x(extent) < 0 and not _is_further_column(
                view, phrase, extent, levels, text_column
            ):
                break
            extent.left, extent.right = (
                min(extent.left, phrase.left),
                max(extent.right, phrase.right),
            )
    return Rect(extent.left, 0, extent.right, 0)


def region_from(view: PageView, lane: Rect, start: float, side: Side, size: float) -> Region | None:
    """Return the table that begins at y = `start` and overlaps the strip `lane`, if there is one.

    `side` says which way the table lies from there, and `size` is the caption's font size.
    """
    direction = -1 if side == "above" else 1
    text_column = _text_column(view, Rect(lane.left, start, lane.right, start))
    items: list[RuleOrLine] = []
    for _ in range(4):
        if not (items := _walk(view, lane, start, direction, size)):
            return None
        wider = _widened(view, items, text_column)
        if abs(wider.left - lane.left) + abs(wider.right - lane.right) < 1:
            break
        lane = wider
    table, below_table = _table_and_notes(items, direction)
    lines = [item for item in table if isinstance(item, list)]
    if sum(_is_row(line) and line[0].upright for line in lines) < 2:
        return None
    edges = bounding_rect(map(_extent, table))
    under = [
        p
        for p in view.phrases
        if 0 < p.y - edges.bottom < 5 * size
        and p.overlap_x(edges) > 0
        and not p.in_caption
        and (p.size < size or any(isinstance(item, list) and p in item for item in below_table))
    ]
    notes = " ".join(phrase.text for line in lines_of(under) for phrase in line)
    return Region(view, edges, [phrase for line in lines for phrase in line], side, notes)


def _candidates(view: PageView, placed: PlacedCaption) -> list[Region]:
    """Return the tables that could be a caption's: below it, above it, or else beside it."""
    size = placed.size
    starts: dict[Side, float] = {"below": placed.bottom - 0.4 * size}
    starts |= {} if placed.in_paragraph else {"above": placed.top}
    lane = Rect(placed.left - size, 0, placed.right + size, 0)
    by_side = {side: region_from(view, lane, start, side, size) for side, start in starts.items()}
    for rule in view.rules if not any(by_side.values()) else ():
        beside = abs(rule.y - placed.top) < 1.5 * size and -6 * size < rule.overlap_x(placed) < 0
        if beside and (region := region_from(view, rule, rule.y - 1, "beside", size)):
            return [region]
    # A narrow table may be centred well away from a short caption.
    column = _text_column(view, placed)
    regions = (by_side[s] or region_from(view, column, starts[s], s, size) for s in starts)
    return list(filter(None, regions))


def regions_of(views: Sequence[PageView]) -> dict[PlacedCaption, Region | None]:
    """Give each caption its table, or None, so that no two captions share a part of a page.

    Captions with the fewest candidates choose first. One that lies between two free tables takes
    the side on which the paper's other tables lie.
    """
    undecided = {caption: _candidates(view, caption) for view in views for caption in view.captions}
    chosen: dict[PlacedCaption, Region | None] = {}
    sides: Counter[Side] = Counter()
    while undecided:
        placed = min(undecided, key=lambda caption: (caption.in_paragraph, len(undecided[caption])))
        best = chosen[placed] = max(
            undecided.pop(placed),
            key=lambda region: (sides[region.side], region.edges.overlap_y(placed)),
            default=None,
        )
        if best:
            sides[best.side] += 1
            for regions in undecided.values():
                regions[:] = [
                    r
                    for r in regions
                    if r.view is not best.view or not r.edges.overlaps(best.edges)
                ]
    return {placed: chosen[placed] for view in views for placed in view.captions}
