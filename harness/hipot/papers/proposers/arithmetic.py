"""A table's rows or its columns, for checks that work the same way along both.

Rows and columns of totals and averages.

Rows and columns that print an improvement of one result over another.

Counts against their percentages.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from hipot.papers.proposal import (
    Case,
    NumberRule,
    PooledEntries,
    Proposal,
    Proposed,
    Question,
    QuotedNumber,
    best_convention,
    is_followed,
    propose_theorem,
    rounding_interval,
    table_check,
    without_explained_misses,
)
from hipot.papers.table import DERIVED, WORDS, Entry, StructuredTable
from hipot.printed.cells import WHOLE_NUMBER, is_whole
from hipot.word_lists import WordList


@dataclass(frozen=True, eq=False)
class RowOrColumn:
    path: tuple[str, ...]
    """Its labels or its headings."""
    entries: Sequence[Entry]
    measure: str
    """What it measures, if its own labels say so."""


def rows_then_columns(table: StructuredTable) -> Iterator[list[RowOrColumn]]:
    """The rows, and then the columns."""
    for axis, paths, lines in (
        ("rows", table.labels, table.rows),
        ("columns", table.headings[table.stub :], table.columns),
    ):
        yield [
            RowOrColumn(
                tuple(filter(None, path)),
                own,
                own[0].named.measure.name if table.axis == axis and own[0].named else "",
            )
            for path, own in zip(paths, lines, strict=True)
            if own
        ]


_TOTAL, _AVERAGE = WORDS["total"], WORDS["average"]
_MOST_SUMMARY_LINES = 100
_SUM = NumberRule("total", "A total is the sum of its parts, as the others are.", "total == parts")
_MEAN = NumberRule(
    "average", "An average is the mean of its parts, as the others are.", "average == parts"
)


def _level(line: RowOrColumn, pattern: WordList) -> int | None:
    return next((n for n, text in enumerate(line.path) if pattern.find(text)), None)


def _is_summary(line: RowOrColumn) -> bool:
    return any(_TOTAL.find(text) or _AVERAGE.find(text) for text in line.path)


def _part_sets(
    lines: Sequence[RowOrColumn], index: int, level: int
) -> list[tuple[RowOrColumn, ...]]:
    """What it may sum up: its group, the run on either side of it, or all the others."""
    own = lines[index]
    alike = [n for n, line in enumerate(lines) if line.measure == own.measure or not own.measure]
    plain = [
        n
        for n in alike
        if not _is_summary(lines[n])
        and not DERIVED.find(" ".join(lines[n].path))
        and any(entry.number for entry in lines[n].entries)
    ]
    last = max((n for n in alike if n < index and _is_summary(lines[n])), default=-1)
    following = min((n for n in alike if n > index and _is_summary(lines[n])), default=len(lines))
    group = [n for n in plain if lines[n].path[:level] == own.path[:level]]
    leaf = [n for n in group if lines[n].path[level + 1 :] == own.path[level + 1 :]]
    before = [n for n in plain if last < n < index]
    options = [leaf, group, before, before[1:], [n for n in plain if index < n < following], plain]
    return list(dict.fromkeys(tuple(lines[n] for n in o) for o in options if len(o) > 1))


def _could_be(entry: Entry, parts: Sequence[Entry], function: Literal["sum", "mean"]) -> bool:
    """A total row also holds means and maxima, and an average row sums and gains of averages."""
    values, (low, high) = [part.value for part in parts], rounding_interval(entry)
    if function == "sum":
        summed = (max(values) + sum(values)) / 2 <= high and low < 3 * sum(values)
        return summed and not WORDS["overlapping"].find(entry.label)
    inside = min(values) <= high and low <= max(values)
    scores = {named.measure.name for named in entry.table.naming if named}
    own = entry.named.measure.name if entry.named else ""
    from_averages = (own == "f1" and "recall" in scores) or (own == "rmse" and "mse" in scores)
    summed = low <= sum(values) <= high and not inside
    return not (summed or from_averages or DERIVED.find(entry.label))


def _is_weighted(entry: Entry, parts: Sequence[RowOrColumn], place: int) -> bool:
    """Whether it is the mean by some counts that the table gives, such as each class's size."""
    low, high = rounding_interval(entry)
    spans = np.array([rounding_interval(part.entries[place]) for part in parts])
    for counts in zip(*(part.entries for part in parts), strict=True):
        if all(is_whole(count.cell.text) and count.value for count in counts):
            least, most = np.average(spans, axis=0, weights=[count.value for count in counts])
            if least <= high and low <= most and counts[0] is not parts[0].entries[place]:
                return True
    return False


def _summary_cases(
    line: RowOrColumn,
    parts: Sequence[RowOrColumn],
    rule: NumberRule,
    function: Literal["sum", "mean"],
) -> list[Case]:
    cases: list[Case] = []
    for place, entry in enumerate(line.entries):
        numbers = [part.entries[place] for part in parts if part.entries[place].number]
        if entry.number and len(numbers) > 1 and _could_be(entry, numbers, function):
            case: Case = {rule.id: entry, "parts": PooledEntries(function, numbers)}
            # A blank may hide a part, so with one a miss shows nothing.
            if rule.fits(case) or (
                len(numbers) == len(parts)
                and not (function == "mean" and _is_weighted(entry, parts, place))
            ):
                cases.append(case)
    return cases


def _followed(table: StructuredTable) -> Iterator[Proposal]:
    total = replace(_SUM, strict=bool(table.counts))
    for lines, (pattern, rule) in itertools.product(
        rows_then_columns(table), ((_TOTAL, total), (_AVERAGE, _MEAN))
    ):
        function: Literal["sum", "mean"] = "sum" if rule is total else "mean"
        marked = [(index, _level(line, pattern)) for index, line in enumerate(lines)]
        for index, level in [(i, n) for i, n in marked if n is not None][:_MOST_SUMMARY_LINES]:
            sets = _part_sets(lines, index, level)
            readings = (_summary_cases(lines[index], parts, rule, function) for parts in sets)
            options = [Proposal(rule, cases) for cases in readings if sum(rule.fitting(cases)) > 1]
            if found := best_convention(options, least=2):
                yield found


@table_check(precedence=80)
def propose_totals_and_averages(table: StructuredTable) -> Iterator[Proposed]:
    """A grand total that its row bears out is not to blame for a slip in its column."""
    followed = list(_followed(table))
    return (without_explained_misses(proposal, followed) for proposal in followed)


_SAYS = "The improvement follows from the two results, as the others do."
_RULES = (
    NumberRule("gain", _SAYS, "gain == 100 * (a - b) / a"),
    NumberRule("gain", _SAYS, "gain == 100 * (a - b) / b"),
    NumberRule("gain", _SAYS, "gain == a - b"),
)
_MOST_GAIN_LINES = 16


def _gain_cases(gain: RowOrColumn, a: RowOrColumn, b: RowOrColumn) -> list[Case]:
    triples = zip(gain.entries, a.entries, b.entries, strict=True)
    return [
        {"gain": own, "a": x, "b": y}
        for own, x, y in triples
        if own.number and x.value > 0 < y.value
    ]


def _rivals(lines: Sequence[RowOrColumn], gain: RowOrColumn) -> list[RowOrColumn]:
    """The nearest lines of the same measure."""
    others = [
        line
        for line in lines
        if not WORDS["gain"].find(" ".join(line.path)) and gain.measure in ("", line.measure)
    ]
    return sorted(others, key=lambda line: abs(lines.index(line) - lines.index(gain)))[
        :_MOST_GAIN_LINES
    ]


@table_check(precedence=90)
def propose_improvements(table: StructuredTable) -> Iterator[Proposed]:
    """Propose that each improvement follows from the two results that its line compares."""
    for lines in rows_then_columns(table):
        for gain in [line for line in lines if WORDS["gain"].find(" ".join(line.path))][
            :_MOST_GAIN_LINES
        ]:
            pairs = [
                _gain_cases(gain, a, b) for a, b in itertools.permutations(_rivals(lines, gain), 2)
            ]
            options = [Proposal(rule, cases) for cases in pairs for rule in _RULES]
            if found := best_convention(options):
                yield found


SHARE = NumberRule(
    "percent", "The percentage follows from its count.", "percent == 100 * part / whole"
)
_COUNT = f"({WHOLE_NUMBER})"
_PAIRED = re.compile(rf"{_COUNT}(?:\s*/\s*{_COUNT})?\s*\(\s*(\d+(?:\.\d+)?)\s*(%?)\s*\)(.*)")
_SIZE = re.compile(rf"(?i)\bn\s*=\s*{_COUNT}(?![\d.]\d)")


@dataclass(frozen=True)
class _Share:
    entry: Entry
    part: int
    percent: Entry | QuotedNumber
    marked: bool = False
    """It has a footnote, which may give it a base of its own."""
    certain: bool = True
    """It cannot be a mean with its deviation."""

    def case(self, whole: int) -> Case:
        return {"percent": self.percent, "part": self.part, "whole": whole}

    def bases(self, most: int) -> range:
        """The sizes up to `most` of which its count is this percentage."""
        low, high = rounding_interval(self.percent)
        if high <= 0:
            return range(0)
        least = max(-int(-100 * self.part // high), self.part, 1)
        return range(least, min(int(100 * self.part / low) if low > 0 else most, most) + 1)


def whole_number(text: str) -> int:
    return int(text.replace(",", ""))


def share_readings(percent: Entry | QuotedNumber, part: int, whole: int) -> list[Case]:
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


def _shares(table: StructuredTable) -> tuple[dict[int, list[_Share]], list[Case]]:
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
            QuotedNumber(match[3], within=entry),
            bool(match[5] or re.search(r"[\^*\u2020]", row)),
            bool(match[4]) or _is_certain(entry),
        )
        if not match[2]:
            columns[entry.column].append(share)
        elif 0 < share.part <= (whole := whole_number(match[2])):
            cases = share_readings(share.percent, share.part, whole)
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


def _shows_its_base(cases: Sequence[Case], least: int) -> bool:
    """None of none and all of all fit too many bases to show anything."""
    telling = [case for case in cases if case["part"] not in (0, case["whole"])]
    return len(telling) >= least and is_followed(SHARE.fitting(telling), least)


def _base(table: StructuredTable, shares: Sequence[_Share]) -> int | None:
    """The stated or summed size that most of the column's percentages are of."""
    above = " ".join([*table.headings[shares[0].entry.column], table.caption])
    parts = [share.part for share in shares]
    options = [*map(whole_number, _SIZE.findall(above)), max(parts), sum(parts)]
    options += [sum(share.part for share in block) for block in _blocks(table, shares)]
    tried = {whole: [s.case(whole) for s in shares] for whole in dict.fromkeys(options) if whole}
    followed = [whole for whole, cases in tried.items() if _shows_its_base(cases, least=2)]
    return max(followed, key=lambda whole: sum(SHARE.fitting(tried[whole])), default=None)


def _along_rows(columns: Iterable[Sequence[_Share]]) -> list[Case]:
    """Each count as a part of the counts in its row."""
    rows: dict[int, list[_Share]] = defaultdict(list)
    for share in (own for column in columns for own in column if own.certain):
        rows[share.entry.row].append(share)
    sums = {row: sum(share.part for share in own) for row, own in rows.items() if len(own) > 1}
    return [share.case(whole) for row, whole in sums.items() if whole for share in rows[row]]


def _blocks(table: StructuredTable, shares: Sequence[_Share]) -> list[list[_Share]]:
    """Adjacent rows under one label."""

    def run(pair: tuple[int, _Share]) -> tuple[object, ...]:
        place, share = pair
        return share.entry.row - place, table.labels[share.entry.row][:-1]

    return [[s for _, s in block] for _, block in itertools.groupby(enumerate(shares), run)]


def _column(
    table: StructuredTable, shares: Sequence[_Share], whole: int
) -> Iterator[Case | Question]:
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
def propose_percentages(table: StructuredTable) -> Iterator[Proposed]:
    """Propose that each percentage follows from its count and the size of its group."""
    columns, complete = _shares(table)
    yield from propose_theorem(SHARE, complete)
    if _shows_its_base(along := _along_rows(columns.values()), least=4):
        yield Proposal(SHARE, along)
        return
    for shares in filter(None, columns.values()):
        if whole := _base(table, shares):
            found = list(_column(table, shares, whole))
            yield Proposal(SHARE, [case for case in found if not isinstance(case, Question)])
            yield from (case for case in found if isinstance(case, Question))
