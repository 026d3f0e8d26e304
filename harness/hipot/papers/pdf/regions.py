"""Which part of a page is the table that a caption names."""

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
Step = Rect | list[Phrase]
"""A rule, or a line of phrases."""


@dataclass(frozen=True, eq=False)
class Region:
    view: PageView
    edges: Rect
    phrases: Sequence[Phrase]
    side: Side
    """Of its caption."""
    notes: str


def _extent(step: Step) -> Rect:
    return bounding_rect(step) if isinstance(step, list) else step


def _figures(line: Sequence[Phrase]) -> int:
    return sum(is_numeric(word.text) for p in line if not p.prose for word in p.words)


def _is_row(line: Sequence[Phrase]) -> bool:
    return len(line) > 1 or _figures(line) > 1 or (len(line[0].words) > 2 and not line[0].prose)


def _steps(view: PageView, lane: Rect, start: float, way: int) -> list[Step]:
    """All that lies in the lane past `start`, nearest first."""

    def ahead(item: Rect) -> bool:
        return way * (item.y - start) > 0 and item.shares_x(lane) > 0

    phrases = [phrase for phrase in view.phrases if ahead(phrase)]
    steps: list[Step] = [*lines_of(p for p in phrases if p.upright), *filter(ahead, view.rules)]
    steps += [[phrase] for phrase in phrases if not phrase.upright]
    return sorted(steps, key=lambda step: way * _extent(step).y)


def _ends_table(line: Sequence[Phrase], lane: Rect, framed: bool, last: Step | None) -> bool:
    """A caption or running text. Cells can hold sentences too, but narrower ones."""
    prose = [phrase for phrase in line if phrase.prose]
    if any(p.in_caption for p in line) or sum(p.width for p in prose) > 0.8 * lane.width:
        return True
    if len(prose) < len(line) or framed:
        return False
    return last is None or (isinstance(last, list) and all(phrase.prose for phrase in last))


def _walk(view: PageView, lane: Rect, start: float, way: int, size: float) -> list[Step]:
    """The steps from `start` to the first that cannot be a part of the same table."""
    taken: list[Step] = []
    edge, framed, closed, caption = start, False, False, size
    for step in _steps(view, lane, start, way):
        extent = _extent(step)
        gap = extent.top - edge if way > 0 else edge - extent.bottom
        long_rule = not isinstance(step, list) and step.width > 0.9 * lane.width
        # After a closing rule, another that does not double it opens the next table.
        widest = (1.9 if isinstance(step, list) else 0.75) if closed else 2.6
        if gap > size * (widest if taken else 4):
            break
        if isinstance(step, list):
            # Notes lie between a table and a caption under it.
            note = (
                way < 0 and not framed and step[0].size < 0.9 * caption and not step[0].in_caption
            )
            if not note and _ends_table(step, lane, framed, taken[-1] if taken else None):
                break
            size = max(0.7 * size, step[0].size)
        framed |= long_rule
        closed = long_rule and any(isinstance(earlier, list) for earlier in taken)
        taken.append(step)
        edge = max(edge, extent.bottom) if way > 0 else min(edge, extent.top)
    return taken


def _frame(steps: Sequence[Step]) -> list[int]:
    """The places of the rules that run the whole width of the table."""
    rules = [step for step in steps if not isinstance(step, list)]
    lines = [step for step in steps if isinstance(step, list) and _is_row(step)]
    if not rules or not lines:
        return []
    usual = statistics.median(bounding_rect(line).width for line in lines)
    first = next((rule for rule in rules if rule.width > 0.9 * usual), None)
    return [
        index
        for index, step in enumerate(steps)
        if first
        and not isinstance(step, list)
        and abs(step.left - first.left) + abs(step.right - first.right) < 0.12 * first.width
    ]


def _trimmed(steps: list[Step], way: int) -> tuple[list[Step], list[Step]]:
    """The table, and what lies between it and the end of the walk, or between it and a caption
    under it: its notes."""
    steps = steps[::way]
    frame = _frame(steps)

    def is_data(step: Step) -> bool:
        return isinstance(step, list) and len(step) > 1 and _figures(step) > 0

    def is_row(step: Step) -> bool:
        return isinstance(step, list) and _is_row(step) and not step[0].prose

    rows = [index for index, step in enumerate(steps) if is_row(step)]
    if not rows:
        return [], []
    last = max((i for i, step in enumerate(steps) if is_data(step)), default=rows[-1])
    sentences = [
        i for i, step in enumerate(steps[: rows[0]]) if isinstance(step, list) and step[0].prose
    ]
    first = max(sentences, default=-1) + 1
    if frame and any(map(is_row, steps[frame[0] : frame[-1]])):
        # Rows may follow the last rule, where nothing closes the table.
        widest = max(len(step) for step in steps[frame[0] : frame[-1]] if isinstance(step, list))
        after = steps[frame[-1] + 1 :]
        full = (is_data(s) and isinstance(s, list) and 2 * len(s) >= widest for s in after)
        last = frame[-1] + len(list(itertools.takewhile(bool, full)))
        if last > frame[-1] and sum(map(is_data, steps[: frame[-1]])) < 2:
            last = max(index for index, step in enumerate(steps) if is_data(step))
        data_first = any(map(is_data, steps[frame[0] : frame[1]])) if frame[1:] else True
        headed = data_first and frame[0] > 0 and len(frame) < 3 and is_row(steps[frame[0] - 1])
        first = first if headed else frame[0]
    return steps[first : last + 1], steps[last + 1 :]


def _text_column(view: PageView, own: Rect) -> Rect:
    """The column of prose in which it stands."""
    prose = [p for p in view.phrases if p.prose and not p.in_caption and p.shares_x(own) > 0]
    near = sorted(prose, key=lambda phrase: abs(phrase.y - own.y))[:3]
    return bounding_rect([own, *near]) if near else view.edges


def _could_name(view: PageView, placed: PlacedCaption, phrase: Phrase) -> bool:
    """Whether a caption stands over or under it, with no paragraph between them."""
    low, high = sorted((placed.y, phrase.y))
    column = _text_column(view, placed)
    between = (p for p in view.phrases if low < p.y < high and p.shares_x(phrase) > 0)
    return column.shares_x(phrase) > 0 and not any(p.prose and not p.in_caption for p in between)


def _belongs(
    view: PageView, phrase: Phrase, table: Rect, levels: Sequence[float], home: Rect
) -> bool:
    """Whether what stands over and under a phrase beside the table is one more column of it."""
    column = [p for p in view.phrases if p.shares_x(phrase) > 0 and p.shares_y(table) > 0]
    level = [p for p in column if any(abs(p.baseline - y) < 1 for y in levels)]
    if any(p.in_caption or (p.prose and p.width > 150) for p in column):
        return False
    others = [h for h in view.captions if h.left > table.right or h.right < table.left]
    if phrase.shares_x(home) < 0:  # Across the gutter, it may be a part of something else.
        named = any(h.shares_x(home) < 0 and _could_name(view, h, phrase) for h in others)
        return not named and len(level) > 0.8 * len(column)
    if any(h.shares_x(phrase) > 0 and h.shares_y(table) > -5 * h.size for h in others):
        return False
    return 2 * len(level) >= len(column) or phrase.shares_x(table) > -6 * phrase.size


def _widened(view: PageView, steps: Sequence[Step], home: Rect) -> Rect:
    """Rules say how wide a table is. Without them, it takes in what lines up with its rows."""
    if frame := _frame(steps):
        ruled = bounding_rect(_extent(steps[index]) for index in frame)
        return Rect(ruled.left - 1, 0, ruled.right + 1, 0)
    extent = bounding_rect(map(_extent, steps))
    levels = [step[0].baseline for step in steps if isinstance(step, list)]
    band = [p for p in view.phrases if extent.top < p.y < extent.bottom]
    for way in (1, -1):
        outside = [p for p in band if way * (p.x - extent.x) > extent.width / 2]
        for phrase in sorted(outside, key=lambda p: -p.shares_x(extent)):
            if phrase.shares_x(extent) < 0 and not _belongs(view, phrase, extent, levels, home):
                break
            extent.left, extent.right = (
                min(extent.left, phrase.left),
                max(extent.right, phrase.right),
            )
    return Rect(extent.left, 0, extent.right, 0)


def region_from(view: PageView, lane: Rect, start: float, side: Side, size: float) -> Region | None:
    """The table that begins at `start`, somewhere across `lane`."""
    way = -1 if side == "above" else 1
    home = _text_column(view, Rect(lane.left, start, lane.right, start))
    steps: list[Step] = []
    for _ in range(4):
        if not (steps := _walk(view, lane, start, way, size)):
            return None
        wider = _widened(view, steps, home)
        if abs(wider.left - lane.left) + abs(wider.right - lane.right) < 1:
            break
        lane = wider
    table, rest = _trimmed(steps, way)
    lines = [step for step in table if isinstance(step, list)]
    if sum(_is_row(line) and line[0].upright for line in lines) < 2:
        return None
    edges = bounding_rect(map(_extent, table))
    under = [
        p
        for p in view.phrases
        if 0 < p.y - edges.bottom < 5 * size
        and p.shares_x(edges) > 0
        and not p.in_caption
        and (p.size < size or any(isinstance(step, list) and p in step for step in rest))
    ]
    notes = " ".join(phrase.text for line in lines_of(under) for phrase in line)
    return Region(view, edges, [phrase for line in lines for phrase in line], side, notes)


def _candidates(view: PageView, placed: PlacedCaption) -> list[Region]:
    size = placed.size
    starts: dict[Side, float] = {"below": placed.bottom - 0.4 * size}
    starts |= {} if placed.in_paragraph else {"above": placed.top}
    own = Rect(placed.left - size, 0, placed.right + size, 0)
    found = {side: region_from(view, own, start, side, size) for side, start in starts.items()}
    for rule in view.rules if not any(found.values()) else ():
        beside = abs(rule.y - placed.top) < 1.5 * size and -6 * size < rule.shares_x(placed) < 0
        if beside and (region := region_from(view, rule, rule.y - 1, "beside", size)):
            return [region]
    # A narrow table may be centred well away from a short caption.
    column = _text_column(view, placed)
    regions = (found[s] or region_from(view, column, starts[s], s, size) for s in starts)
    return list(filter(None, regions))


def regions_of(views: Sequence[PageView]) -> dict[PlacedCaption, Region | None]:
    """Each caption's table. One that lies between two takes what no other caption needs, or else
    the side on which this paper has its tables."""
    open_ = {h: _candidates(view, h) for view in views for h in view.captions}
    chosen: dict[PlacedCaption, Region | None] = {}
    sides: Counter[Side] = Counter()
    while open_:
        placed = min(open_, key=lambda h: (h.in_paragraph, len(open_[h])))
        best = chosen[placed] = max(
            open_.pop(placed),
            key=lambda region: (sides[region.side], region.edges.shares_y(placed)),
            default=None,
        )
        if best:
            sides[best.side] += 1
            for regions in open_.values():
                regions[:] = [
                    r for r in regions if r.view is not best.view or not r.edges.meets(best.edges)
                ]
    return {placed: chosen[placed] for view in views for placed in view.captions}
