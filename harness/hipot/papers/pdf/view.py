"""A PDF page turned so that one direction of text is upright: its phrases, prose and captions.

A phrase is a run of words on one line with only ordinary spaces between them, so a line of prose is
one phrase and a table's row is several. A page with a sideways table is viewed twice.
"""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from hipot.papers.document import Caption, caption_in
from hipot.papers.pdf.page import Rect, Word, bounding_rect, horizontal_rules_in, vertical_rules_in
from hipot.papers.table import WORDS
from hipot.printed.cells import is_numeric


@dataclass(eq=False, slots=True)
class Phrase(Rect):
    """Words that follow each other on one line, with no gap as wide as that between columns.

    `upright` is false for text that runs in another direction than that of the page's view, and
    `prose` is true for a line of running text.
    """

    words: list[Word]
    upright: bool = True
    prose: bool = False
    in_caption: bool = False
    """It is a line of a table's or a figure's caption."""

    @property
    def text(self) -> str:
        """Return the words joined by single spaces."""
        return " ".join(word.text for word in self.words)

    @property
    def size(self) -> float:
        """Return the largest font size among the words, in points."""
        return max(word.size for word in self.words)

    @property
    def baseline(self) -> float:
        """Return the y on which the largest word stands, or the centre's y for sideways text."""
        return max(self.words, key=lambda word: word.size).baseline if self.upright else self.y


def phrase_of(words: Sequence[Word]) -> Phrase:
    """Return one phrase that holds these words, with the rectangle around them as its edges."""
    return Phrase(*bounding_rect(words).edges, list(words))


@dataclass(eq=False, slots=True)
class PlacedCaption(Rect):
    """A table's caption, with the rectangle that it fills on the page and its font size."""

    caption: Caption
    size: float
    in_paragraph: bool
    """It may be only a sentence that happens to start a line with "Table 3."."""


@dataclass(frozen=True, eq=False)
class PageView:
    """The contents of page number `page`, in axes in which text of direction `turn` is upright.

    `rules` are its horizontal lines, and `captions` those of its tables.
    """

    page: int
    turn: int
    edges: Rect
    phrases: Sequence[Phrase]
    rules: Sequence[Rect]
    vertical_rules: Sequence[Rect]
    captions: Sequence[PlacedCaption]


WordOrPhrase = TypeVar("WordOrPhrase", Word, Phrase)


def lines_of(items: Iterable[WordOrPhrase]) -> list[list[WordOrPhrase]]:
    """Group words or phrases by baseline into lines, from the top down and each from the left."""
    lines: list[list[WordOrPhrase]] = []
    line_baseline = tolerance = 0.0
    for baseline, item in sorted(((i.baseline, i) for i in items), key=lambda pair: pair[0]):
        if not lines or baseline - line_baseline > min(tolerance, 0.3 * item.size):
            lines.append([])
            line_baseline, tolerance = baseline, 0.3 * item.size
        lines[-1].append(item)
    return [sorted(line, key=lambda item: item.left) for line in lines]


def _continues_phrase(before: Word, word: Word) -> bool:
    """Say whether a word follows the one before on the same line, after an ordinary space.

    A wider space is allowed before a lower-case word, since justified prose stretches its spaces.
    """
    gap = (word.left - before.right) / max(before.size, word.size)
    same_line = abs(word.baseline - before.baseline) < 0.45 * max(before.size, word.size)
    in_sentence = word.text[0].islower() and not is_numeric(before.text)
    return same_line and before.turn == word.turn and -1 < gap < (1.3 if in_sentence else 0.85)


def _phrases(words: Sequence[Word], turn: int) -> list[Phrase]:
    """Group words, given in drawing order, into phrases placed in the axes of direction `turn`."""
    runs: list[list[Word]] = []
    for word in words:
        if not runs or not _continues_phrase(runs[-1][-1], word):
            runs.append([])
        runs[-1].append(word)
    return [
        Phrase(*bounding_rect(run).turned(turn - run[0].turn).edges, run, run[0].turn == turn)
        for run in runs
    ]


def without_line_numbers(words: Sequence[Word]) -> list[Word]:
    """Return the words without the consecutive line numbers in a manuscript's margins."""
    kept = list(words)
    for turn in {word.turn for word in words}:
        same_turn = [word for word in words if word.turn == turn]
        if not (others := [word for word in same_turn if not word.text.isdigit()]):
            continue
        text_block = bounding_rect(others)
        for margin in (
            [word for word in same_turn if word.right < text_block.left],
            [word for word in same_turn if word.left > text_block.right],
        ):
            steps = [
                int(b.text) - int(a.text)
                for a, b in itertools.pairwise(margin)
                if a.text.isdecimal() and b.text.isdecimal() and len(a.text + b.text) < 12
            ]
            if steps.count(1) > max(3, 0.7 * len(steps)):
                line_numbers = set(margin)
                kept = [word for word in kept if word not in line_numbers]
    return kept


def _reads_as_prose(phrase: Phrase) -> bool:
    """Say whether a phrase has five words or more, half in lower case, and one such as "the"."""
    texts = [word.text for word in phrase.words]
    lower_case = sum(text[0].islower() for text in texts)
    return (
        len(texts) >= 5
        and 2 * lower_case >= len(texts)
        and any(map(WORDS["little_word"].find, texts))
    )


def _next_line(phrase: Phrase, phrases: Sequence[Phrase], reach: float) -> list[Phrase]:
    """Return the phrases of the nearest line under a phrase, within `reach` ems of it.

    A negative `reach` looks above the phrase instead.
    """
    direction, size = (1 if reach > 0 else -1), phrase.size
    near = [
        other
        for other in phrases
        if 0.6 * size < direction * (other.bottom - phrase.bottom) < abs(reach) * size
        and other.overlap_x(phrase) > 0
    ]
    return lines_of(near)[0 if direction > 0 else -1] if near else []


def _ruled_between(a: Rect, b: Rect, rules: Sequence[Rect]) -> bool:
    """Say whether a horizontal line separates two pieces of text, one of them above the other."""
    low, high = sorted((a.y, b.y))
    narrower = min(a.width, b.width)
    return any(
        low < r.y < high and r.overlap_x(a) > 0.9 * narrower and r.width > a.width / 2
        for r in rules
    )


def _mark_prose(phrases: Sequence[Phrase], rules: Sequence[Rect]) -> None:
    """Set `prose` on each phrase that is a line of running text.

    A line that does not read as prose, such as a paragraph's last, counts if it lies directly under
    prose, with the same left edge and font size.
    """
    for phrase in phrases:
        phrase.prose = _reads_as_prose(phrase)
    doubtful = [phrase for phrase in phrases if not phrase.prose]
    for phrase in sorted(doubtful, key=lambda phrase: phrase.top):
        if len(phrase.words) > 1 or phrase.text.endswith("."):
            above = _next_line(phrase, [p for p in phrases if p.prose], -1.45)
            if len(above) == 1 and abs(above[0].left - phrase.left) < 1:
                alone = len(_next_line(above[0], phrases, 1.45)) == 1
                same_size = abs(above[0].size - phrase.size) < 0.03 * phrase.size
                phrase.prose = alone and same_size and not _ruled_between(above[0], phrase, rules)


def _caption_lines(first: Phrase, phrases: Sequence[Phrase], rules: Sequence[Rect]) -> list[Phrase]:
    """Return the phrases that make up the caption that starts at `first`, in reading order."""
    caption = [first]
    # The label may be set apart from the words, and so may one sentence from the next.
    for phrase in phrases[phrases.index(first) + 1 :]:
        gap, same_line = phrase.left - caption[-1].right, abs(phrase.bottom - first.bottom) < 2
        if not (same_line and 0 < gap < 3 * first.size) or caption_in(phrase.text):
            break
        caption.append(phrase)
    last = _merged(caption)
    only_label = len(last.words) <= 2
    while below := _next_line(last, phrases, 2.6 if only_label else 1.55):
        line = _merged(below)
        gaps = [b.left - a.right for a, b in itertools.pairwise(below)]
        aligned = min(abs(line.left - p.left) for p in (last, *caption[:2])) < 1.5 * last.size
        centred = abs(line.x - last.x) < last.size
        numbers = sum(is_numeric(word.text) for word in line.words)
        is_row = max(gaps, default=0) > 1.2 * last.size or numbers > 0.6 * len(line.words) > 2
        if only_label:
            starts_afresh = caption_in(line.text) is not None
        else:
            same_paragraph = aligned and line.width < last.width + 20
            starts_afresh = last.text.endswith(".") and not same_paragraph
        if not (aligned or centred) or is_row or starts_afresh or _ruled_between(last, line, rules):
            break
        caption += below
        last, only_label = line, False
    return caption


def _merged(line: Sequence[Phrase]) -> Phrase:
    """Return the phrases of one line as a single phrase."""
    return Phrase(*bounding_rect(line).edges, [word for phrase in line for word in phrase.words])


def _find_captions(phrases: Sequence[Phrase], rules: Sequence[Rect]) -> list[PlacedCaption]:
    """Return the captions of a page's tables, and set `in_caption` on the lines of any caption.

    The lines of a figure's caption are marked too. Those that may be part of a paragraph are not.
    """
    captions = []
    for phrase in sorted(phrases, key=lambda phrase: phrase.top):
        if phrase.in_caption or not (
            caption_in(phrase.text) or WORDS["figure_caption"].find(phrase.text)
        ):
            continue
        above = _next_line(phrase, phrases, -1.4)
        in_paragraph = any(
            p.prose and abs(p.size - phrase.size) < 0.2 and not _ruled_between(p, phrase, rules)
            for p in above
        )
        lines = _caption_lines(phrase, phrases, rules)
        if caption := caption_in(" ".join(line.text for line in lines)):
            caption = replace(caption, text=re.sub(r"(?<=[a-z])- (?=[a-z])", "", caption.text))
            captions.append(
                PlacedCaption(*bounding_rect(lines).edges, caption, phrase.size, in_paragraph)
            )
        for line in lines:
            line.in_caption = not in_paragraph
    return captions


def view_page(
    page: int, edges: Rect, words: Sequence[Word], drawn: Sequence[Rect], turn: int
) -> PageView:
    """Find the phrases, prose and captions of a page, turned so that text of `turn` is upright.

    `edges` are the page's own, and `drawn` are the straight lines on it.
    """
    drawn = [rule.turned(turn) for rule in drawn]
    rules = horizontal_rules_in(drawn)
    phrases = _phrases(without_line_numbers(words), turn)
    upright = [phrase for phrase in phrases if phrase.upright]
    _mark_prose(upright, rules)
    captions = _find_captions(upright, rules)
    return PageView(
        page, turn, edges.turned(turn), phrases, rules, vertical_rules_in(drawn), captions
    )
