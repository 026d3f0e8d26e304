"""Where a table's header ends."""

from collections.abc import Collection, Sequence

from hipot.papers.shapes import decimals, is_blank, is_numeric

_MOST_LINES = 8


def _holds_values(row: Sequence[str]) -> bool:
    filled = [text for text in row[1:] if text]
    figures = [text for text in filled if is_numeric(text) and text[0] not in "(["]
    return bool(figures) and (3 * len(figures) >= len(filled) or any(map(decimals, figures)))


def _numbers_head(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether its numbers are printed unlike those under them, as horizons over errors are."""
    unlike = like = 0
    for column, text in enumerate(row):
        own = [decimals(other[column]) for other in below if is_numeric(other[column])]
        if column and own and is_numeric(text):
            differs = 5 * own.count(decimals(text)) < len(own) and decimals(text) < max(own)
            unlike, like = unlike + differs, like + (not differs)
    return unlike > 2 * like


def is_section(row: Sequence[str]) -> bool:
    """A row that only names those under it."""
    return len({text for text in row if text}) == 1 and not any(map(is_numeric, row[1:]))


def count_header_rows(rows: Sequence[Sequence[str]], ruled: Collection[int]) -> int:
    """`ruled` are the rows with a line across the table above them."""
    rules = [row for row in sorted(ruled) if 0 < row < min(len(rows), _MOST_LINES)]
    first = next((n for n, row in enumerate(rows) if _holds_values(row)), None)
    if first is None or first >= _MOST_LINES:
        return rules[0] if rules else 1
    while first < len(rows) - 1:
        sparse = first > 0 and sum(map(bool, rows[first - 1])) < sum(map(bool, rows[first]))
        set_apart = first == 0 or not rows[first][0] or first + 1 in rules[:2] or sparse
        labelled = not any(map(decimals, rows[first])) and (first == 0 or rules[:1] == [first + 1])
        if _holds_values(rows[first]) and not (
            labelled or (set_apart and _numbers_head(rows[first], rows[first + 1 :]))
        ):
            break
        if not _holds_values(rows[first]) and not any(first < row for row in rules):
            break
        first += 1
    count = max((row for row in rules if row <= first), default=first)
    while count < first and not rows[count][0] and not all(map(is_blank, rows[count])):
        count += 1  # A rule may part the rows of a header too.
    while (
        count > 1 and is_section(rows[count - 1]) and (rows[count - 1][0] or count - 1 in rules[:1])
    ):
        count -= 1
    return count
