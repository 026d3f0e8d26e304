"""Gathers words into chunks, each the phrase of one cell on one line, and those into columns."""

import itertools
import re
from collections.abc import Sequence

from hipot.papers.pdf.geometry import Rect, around
from hipot.papers.pdf.view import Phrase
from hipot.papers.pdf.words import Word
from hipot.printed.shapes import is_numeric

_OPERATORS = tuple("\u00b1\u00d7\u00b7=")
_STARTS_NUMBER = re.compile(r"[-+\u2212<>]?\.?\d")
_ENDS_NUMBER = re.compile(r"(\d|[%)\]*\u2020]|\d\^\w+)$")


def chunk_of(words: Sequence[Word]) -> Phrase:
    return Phrase(*around(words).edges, list(words))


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
            merged[-1] = around([merged[-1], columns[right]])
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
                columns[own[0]] = around([columns[own[0]], chunk])
    return _without_false_gaps(sorted(columns, key=lambda column: column.left), lines)
