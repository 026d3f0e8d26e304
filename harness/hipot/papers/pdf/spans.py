"""Which columns each heading stands over."""

import itertools
from collections.abc import Iterator, Sequence

from hipot.papers.pdf.columns import chunk_of, covered, nearest
from hipot.papers.pdf.geometry import Rect, around
from hipot.papers.pdf.view import Phrase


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
        spans = [around(columns[i] for i in group) for group in groups]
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

    pitch = around(columns[i] for i in free).width / len(free)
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
