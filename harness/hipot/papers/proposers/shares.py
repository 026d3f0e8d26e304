"""Counts against their percentages."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from hipot.papers.measures import WORDS
from hipot.papers.proposal import (
    Case,
    Proposal,
    Proposed,
    Question,
    Quoted,
    Rule,
    ends,
    is_shown,
    table_check,
    theorem,
)
from hipot.papers.table import Entry, Table
from hipot.printed.shapes import WHOLE_NUMBER, is_whole

SHARE = Rule("percent", "The percentage follows from its count.", "percent == 100 * part / whole")
_COUNT = f"({WHOLE_NUMBER})"
_PAIRED = re.compile(rf"{_COUNT}(?:\s*/\s*{_COUNT})?\s*\(\s*(\d+(?:\.\d+)?)\s*(%?)\s*\)(.*)")
_SIZE = re.compile(rf"(?i)\bn\s*=\s*{_COUNT}(?![\d.]\d)")


@dataclass(frozen=True)
class _Share:
    entry: Entry
    part: int
    percent: Entry | Quoted
    marked: bool = False
    """It has a footnote, which may give it a base of its own."""
    certain: bool = True
    """It cannot be a mean with its deviation."""

    def case(self, whole: int) -> Case:
        return {"percent": self.percent, "part": self.part, "whole": whole}

    def bases(self, most: int) -> range:
        """The sizes up to `most` of which its count is this percentage."""
        low, high = ends(self.percent)
        if high <= 0:
            return range(0)
        least = max(-int(-100 * self.part // high), self.part, 1)
        return range(least, min(int(100 * self.part / low) if low > 0 else most, most) + 1)


def whole_number(text: str) -> int:
    return int(text.replace(",", ""))


def readings(percent: Entry | Quoted, part: int, whole: int) -> list[Case]:
    """`30/70 (30%)` is a share of 70, or else one of two counts, as of men and women."""
    pairs = [(part, whole), (part, part + whole), (whole, part + whole), (whole - part, whole)]
    return [{"percent": percent, "part": a, "whole": b} for a, b in pairs]


def _is_certain(entry: Entry) -> bool:
    """Whether the labels say that what stands in its brackets is a percentage."""
    table = entry.table
    row = " ".join(table.labels[entry.row])
    around = " ".join([*table.headings[entry.column], table.caption, table.printed.notes])
    said = re.search(r"%(?! ?C)", around) and not WORDS["spread"].find(around)
    return bool(WORDS["count_and_percent"].find(row) or (said and not WORDS["measured"].find(row)))


def _shares(table: Table) -> tuple[dict[int, list[_Share]], list[Case]]:
    """By column, those that need a base; and those that print theirs, as `12/30 (40%)` does."""
    columns: dict[int, list[_Share]] = defaultdict(list)
    complete: list[Case] = []
    for entry in (entry for row in table.rows for entry in row):
        match = _PAIRED.fullmatch(entry.cell.text)
        row = " ".join(table.labels[entry.row])
        if not match or (not match[4] and WORDS["spread"].find(row)):
            continue
        share = _Share(
            entry,
            whole_number(match[1]),
            Quoted(match[3], within=entry),
            bool(match[5] or re.search(r"[\^*\u2020]", row)),
            bool(match[4]) or _is_certain(entry),
        )
        if not match[2]:
            columns[entry.column].append(share)
        elif 0 < share.part <= (whole := whole_number(match[2])):
            cases = readings(share.percent, share.part, whole)
            fits = SHARE.fitting(cases)
            complete += cases[:1] if fits[0] or (share.certain and not any(fits)) else []
    for counts, percents in itertools.pairwise(table.columns):
        heading, own = (" ".join(table.headings[c[0].column]) for c in (percents, counts))
        if WORDS["percent_column"].find(heading) and "%" not in own:
            columns[percents[0].column] = [
                _Share(percent, whole_number(count.cell.text), percent)
                for count, percent in zip(counts, percents, strict=True)
                if is_whole(count.cell.text) and percent.number
            ]
    return columns, complete


def _is_followed(cases: Sequence[Case], least: int) -> bool:
    """None of none and all of all fit too many bases to show anything."""
    telling = [case for case in cases if case["part"] not in (0, case["whole"])]
    return len(telling) >= least and is_shown(SHARE.fitting(telling), least)


def _base(table: Table, shares: Sequence[_Share]) -> int | None:
    """The stated or summed size that most of the column's percentages are of."""
    above = " ".join([*table.headings[shares[0].entry.column], table.caption])
    parts = [share.part for share in shares]
    options = [*map(whole_number, _SIZE.findall(above)), max(parts), sum(parts)]
    options += [sum(share.part for share in block) for block in _blocks(table, shares)]
    tried = {whole: [s.case(whole) for s in shares] for whole in dict.fromkeys(options) if whole}
    followed = [whole for whole, cases in tried.items() if _is_followed(cases, least=2)]
    return max(followed, key=lambda whole: sum(SHARE.fitting(tried[whole])), default=None)


def _along_rows(columns: Iterable[Sequence[_Share]]) -> list[Case]:
    """Each count as a part of the counts in its row."""
    rows: dict[int, list[_Share]] = defaultdict(list)
    for share in (own for column in columns for own in column if own.certain):
        rows[share.entry.row].append(share)
    sums = {row: sum(share.part for share in own) for row, own in rows.items() if len(own) > 1}
    return [share.case(whole) for row, whole in sums.items() if whole for share in rows[row]]


def _blocks(table: Table, shares: Sequence[_Share]) -> list[list[_Share]]:
    """Adjacent rows under one label."""

    def run(pair: tuple[int, _Share]) -> tuple[object, ...]:
        place, share = pair
        return share.entry.row - place, table.labels[share.entry.row][:-1]

    return [[s for _, s in block] for _, block in itertools.groupby(enumerate(shares), run)]


def _column(table: Table, shares: Sequence[_Share], whole: int) -> Iterator[Case | Question]:
    """A row may have missing values or be of a subgroup, and so have a smaller base."""
    fits = dict(zip(shares, SHARE.fitting([share.case(whole) for share in shares]), strict=True))
    misses = [share for share in shares if not fits[share]]
    sums = {s: sum(t.part for t in block) for block in _blocks(table, shares) for s in block}
    for share in shares:
        bases = range(0) if fits[share] else share.bases(whole)
        others = [other.bases(whole) for other in misses if other is not share]
        shared = any(max(bases.start, o.start) < min(bases.stop, o.stop) for o in others)
        likely = bases and (
            2 * bases[-1] > whole
            or shared
            or bases[0] in sums.values()
            or any(bases[0] <= s.part <= bases[-1] for s in shares)
        )
        settled = sums[share] in (whole, 2 * whole) and not shared
        if fits[share] or settled or (share.certain and not (likely or share.marked)):
            yield share.case(whole)
        elif not share.certain:
            if WORDS["measured"].find(" ".join(table.labels[share.entry.row])):
                continue
            needs = f"to know whether {share.entry.cell.text} at {share.entry.label} is a count"
            yield Question("percent", SHARE.says, f"{needs}, and not a mean", share.entry)
        else:
            other = f", such as {bases[-1]}" if bases else ""
            needs = (
                f"the base of {share.entry.cell.text} at {share.entry.label}, which is not {whole}"
            )
            yield Question(
                "percent-base", SHARE.says, f"{needs} but may be smaller{other}", share.entry
            )


@table_check(precedence=70)
def propose_percentages(table: Table) -> Iterator[Proposed]:
    """Propose that each percentage follows from its count and the size of its group."""
    columns, complete = _shares(table)
    yield from theorem(SHARE, complete)
    if _is_followed(along := _along_rows(columns.values()), least=4):
        yield Proposal(SHARE, along)
        return
    for shares in filter(None, columns.values()):
        if whole := _base(table, shares):
            found = list(_column(table, shares, whole))
            yield Proposal(SHARE, [case for case in found if not isinstance(case, Question)])
            yield from (case for case in found if isinstance(case, Question))
