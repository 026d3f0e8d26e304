"""A page as seen from one side: its phrases, which of them are prose, and its captions."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from hipot.papers.document import Caption, caption_in
from hipot.papers.pdf.page import Rect, Word, bounding_rect, level_rules, upright_rules
from hipot.papers.table import WORDS
from hipot.printed.cells import is_numeric


@dataclass(eq=False, slots=True)
class Phrase(Rect):
    """Words that follow each other on one line."""

    words: list[Word]
    upright: bool = True
    prose: bool = False
    in_caption: bool = False
    """It is a line of a table's or a figure's caption."""

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def size(self) -> float:
        return max(word.size for word in self.words)

    @property
    def baseline(self) -> float:
        return max(self.words, key=lambda word: word.size).baseline if self.upright else self.y


@dataclass(eq=False, slots=True)
class PlacedCaption(Rect):
    """The caption of a table, where it stands."""

    caption: Caption
    size: float
    in_paragraph: bool
    """It may be only a sentence that happens to start a line with "Table 3."."""


@dataclass(frozen=True, eq=False)
class PageView:
    page: int
    turn: int
    edges: Rect
    phrases: Sequence[Phrase]
    rules: Sequence[Rect]
    uprights: Sequence[Rect]
    captions: Sequence[PlacedCaption]


WordOrPhrase = TypeVar("WordOrPhrase", Word, Phrase)


def lines_of(items: Iterable[WordOrPhrase]) -> list[list[WordOrPhrase]]:
    """Those that share a baseline, from the top down and each from the left."""
    lines: list[list[WordOrPhrase]] = []
    level = reach = 0.0
    for baseline, item in sorted(((i.baseline, i) for i in items), key=lambda pair: pair[0]):
        if not lines or baseline - level > min(reach, 0.3 * item.size):
            lines.append([])
            level, reach = baseline, 0.3 * item.size
        lines[-1].append(item)
    return [sorted(line, key=lambda item: item.left) for line in lines]


def _follows(before: Word, word: Word) -> bool:
    """Justified prose and the label of a caption have wider spaces than the usual."""
    gap = (word.left - before.right) / max(before.size, word.size)
    level = abs(word.baseline - before.baseline) < 0.45 * max(before.size, word.size)
    in_sentence = word.text[0].islower() and not is_numeric(before.text)
    return level and before.turn == word.turn and -1 < gap < (1.3 if in_sentence else 0.85)


def _phrases(words: Sequence[Word], turn: int) -> list[Phrase]:
    runs: list[list[Word]] = []
    for word in words:
        if not runs or not _follows(runs[-1][-1], word):
            runs.append([])
        runs[-1].append(word)
    return [
        Phrase(*bounding_rect(run).turned(turn - run[0].turn).edges, run, run[0].turn == turn)
        for run in runs
    ]


def without_line_numbers(words: Sequence[Word]) -> list[Word]:
    """Manuscripts count their lines in a margin, where nothing else stands."""
    kept = list(words)
    for turn in {word.turn for word in words}:
        own = [word for word in words if word.turn == turn]
        if not (others := [word for word in own if not word.text.isdigit()]):
            continue
        text = bounding_rect(others)
        for margin in (
            [word for word in own if word.right < text.left],
            [word for word in own if word.left > text.right],
        ):
            steps = [
                int(b.text) - int(a.text)
                for a, b in itertools.pairwise(margin)
                if a.text.isdecimal() and b.text.isdecimal() and len(a.text + b.text) < 12
            ]
            if steps.count(1) > max(3, 0.7 * len(steps)):
                counters = set(margin)
                kept = [word for word in kept if word not in counters]
    return kept


def _reads_as_prose(phrase: Phrase) -> bool:
    texts = [word.text for word in phrase.words]
    lower = sum(text[0].islower() for text in texts)
    return (
        len(texts) >= 5 and 2 * lower >= len(texts) and any(map(WORDS["little_word"].find, texts))
    )


def _next_line(phrase: Phrase, phrases: Sequence[Phrase], reach: float) -> list[Phrase]:
    """What stands directly under it, within `reach` ems; above it, if that is negative."""
    way, size = (1 if reach > 0 else -1), phrase.size
    near = [
        other
        for other in phrases
        if 0.6 * size < way * (other.bottom - phrase.bottom) < abs(reach) * size
        and other.shares_x(phrase) > 0
    ]
    return lines_of(near)[0 if way > 0 else -1] if near else []


def _ruled_between(a: Rect, b: Rect, rules: Sequence[Rect]) -> bool:
    low, high = sorted((a.y, b.y))
    narrower = min(a.width, b.width)
    return any(
        low < r.y < high and r.shares_x(a) > 0.9 * narrower and r.width > a.width / 2 for r in rules
    )


def _mark_prose(phrases: Sequence[Phrase], rules: Sequence[Rect]) -> None:
    """A paragraph's last line and its lines full of numbers are prose by their neighbours."""
    for phrase in phrases:
        phrase.prose = _reads_as_prose(phrase)
    doubtful = [phrase for phrase in phrases if not phrase.prose]
    for phrase in sorted(doubtful, key=lambda phrase: phrase.top):
        if len(phrase.words) > 1 or phrase.text.endswith("."):
            above = _next_line(phrase, [p for p in phrases if p.prose], -1.45)
            if len(above) == 1 and abs(above[0].left - phrase.left) < 1:
                alone = len(_next_line(above[0], phrases, 1.45)) == 1
                alike = abs(above[0].size - phrase.size) < 0.03 * phrase.size
                phrase.prose = alone and alike and not _ruled_between(above[0], phrase, rules)


def _caption_lines(first: Phrase, phrases: Sequence[Phrase], rules: Sequence[Rect]) -> list[Phrase]:
    lines = [first]
    # The label may be set apart from the words, and so may one sentence from the next.
    for phrase in phrases[phrases.index(first) + 1 :]:
        gap, level = phrase.left - lines[-1].right, abs(phrase.bottom - first.bottom) < 2
        if not (level and 0 < gap < 3 * first.size) or caption_in(phrase.text):
            break
        lines.append(phrase)
    last = Phrase(*bounding_rect(lines).edges, [word for line in lines for word in line.words])
    bare = len(last.words) <= 2
    while below := _next_line(last, phrases, 2.6 if bare else 1.55):
        line = Phrase(
            *bounding_rect(below).edges, [word for phrase in below for word in phrase.words]
        )
        gaps = [b.left - a.right for a, b in itertools.pairwise(below)]
        aligned = min(abs(line.left - p.left) for p in (last, *lines[:2])) < 1.5 * last.size
        centred = abs(line.x - last.x) < last.size
        figures = sum(is_numeric(word.text) for word in line.words) > 0.6 * len(line.words) > 2
        if (
            not (aligned or centred)
            or max(gaps, default=0) > 1.2 * last.size
            or figures
            or _ruled_between(last, line, rules)
            or (
                not bare
                and last.text.endswith(".")
                and not (aligned and line.width < last.width + 20)
            )
            or (caption_in(line.text) and bare)
        ):
            break
        lines += below
        last, bare = line, False
    return lines


def _captions(phrases: Sequence[Phrase], rules: Sequence[Rect]) -> list[PlacedCaption]:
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
    """The page, turned so that text of this `turn` is upright."""
    drawn = [rule.turned(turn) for rule in drawn]
    rules = level_rules(drawn)
    phrases = _phrases(without_line_numbers(words), turn)
    upright = [phrase for phrase in phrases if phrase.upright]
    _mark_prose(upright, rules)
    captions = _captions(upright, rules)
    return PageView(page, turn, edges.turned(turn), phrases, rules, upright_rules(drawn), captions)
