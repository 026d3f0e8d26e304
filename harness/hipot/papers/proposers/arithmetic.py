"""Checks of a table's own arithmetic: totals and averages, improvements, and percentages.

A table seldom says which rows a total covers, which two results an improvement compares, or what a
percentage is of. So each check tries the likely readings, and keeps the one that most cells fit.

A *line* is a row or a column, for the checks that work the same way along both. The *base* of a
percentage is the size of the whole of which it is a share.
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
from hipot.papers.table import DERIVED, WORDS, StructuredTable, TableEntry
from hipot.printed.cells import WHOLE_NUMBER, is_whole
from hipot.word_lists import WordList


@dataclass(frozen=True, eq=False)
class _RowOrColumn:
    """One row or one column of a table's values."""

    path: tuple[str, ...]
    """Its labels or its headings."""
    entries: Sequence[TableEntry]
    measure: str
    """The name of its measure, such as "mae", if its own labels or headings give one."""


def _rows_then_columns(table: StructuredTable) -> Iterator[list[_RowOrColumn]]:
    """Yield the list of a table's rows, and then the list of its columns."""
    for axis, paths, lines in (
        ("rows", table.labels, table.rows),
        ("columns", table.headings[table.stub_width :], table.columns),
    ):
        yield [
            _RowOrColumn(
                tuple(filter(None, path)),
                entries,
                entries[0].measure_name if table.axis == axis else "",
            )
            for path, entries in zip(paths, lines, strict=True)
            if entries
        ]


_TOTAL, _AVERAGE = WORDS["total"], WORDS["average"]
_MOST_SUMMARY_LINES = 100
_SUM = NumberRule("total", "A total is the sum of its parts, as the others are.", "total == parts")
_MEAN = NumberRule(
    "average", "An average is the mean of its parts, as the others are.", "average == parts"
)


def _matching_level(line: _RowOrColumn, words: WordList) -> int | None:
    """Return the index of a row's or column's first label that has one of the words, if any."""
    return next((n for n, text in enumerate(line.path) if words.find(text)), None)


def _is_summary(line: _RowOrColumn) -> bool:
    """Say whether a row or column is labelled as a total or an average."""
    return any(_TOTAL.find(text) or _AVERAGE.find(text) for text in line.path)


def _part_sets(
    lines: Sequence[_RowOrColumn], index: int, level: int
) -> list[tuple[_RowOrColumn, ...]]:
    """List the sets of rows or columns that the total or average at `index` may cover.

    They are its own group, the run on either side of it, and all the others. `level` is the index
    of the label that calls it a total or an average.
    """
    summary = lines[index]
    same_measure = [
        n for n, line in enumerate(lines) if line.measure == summary.measure or not summary.measure
    ]
    plain = [
        n
        for n in same_measure
        if not _is_summary(lines[n])
        and not DERIVED.find(" ".join(lines[n].path))
        and any(entry.number for entry in lines[n].entries)
    ]
    summaries = [n for n in same_measure if _is_summary(lines[n])]
    previous_summary = max((n for n in summaries if n < index), default=-1)
    next_summary = min((n for n in summaries if n > index), default=len(lines))
    group = [n for n in plain if lines[n].path[:level] == summary.path[:level]]
    same_sublabels = [n for n in group if lines[n].path[level + 1 :] == summary.path[level + 1 :]]
    before = [n for n in plain if previous_summary < n < index]
    after = [n for n in plain if index < n < next_summary]
    options = [same_sublabels, group, before, before[1:], after, plain]
    part_sets = (tuple(lines[n] for n in option) for option in options if len(option) > 1)
    return list(dict.fromkeys(part_sets))


def _could_summarise(
    entry: TableEntry, parts: Sequence[TableEntry], function: Literal["sum", "mean"]
) -> bool:
    """Say whether a cell in a row of totals or averages is plausibly that of these parts.

    A row of totals may also hold means and maxima. A row of averages may hold sums, gains, and an
    F1 or RMSE that was computed from other averages.
    """
    values, (low, high) = [part.value for part in parts], rounding_interval(entry)
    if function == "sum":
        summed = (max(values) + sum(values)) / 2 <= high and low < 3 * sum(values)
        return summed and not WORDS["overlapping"].find(entry.label)
    inside = min(values) <= high and low <= max(values)
    scores = {named.measure.name for named in entry.table.named_measures if named}
    name = entry.measure_name
    from_averages = (name == "f1" and "recall" in scores) or (name == "rmse" and "mse" in scores)
    summed = low <= sum(values) <= high and not inside
    return not (summed or from_averages or DERIVED.find(entry.label))


def _is_weighted_mean(entry: TableEntry, parts: Sequence[_RowOrColumn], place: int) -> bool:
    """Say whether a cell is the mean of its parts weighted by counts in the table, such as sizes.

    `place` is the cell's position along its row or column.
    """
    low, high = rounding_interval(entry)
    intervals = np.array([rounding_interval(part.entries[place]) for part in parts])
    for counts in zip(*(part.entries for part in parts), strict=True):
        if all(is_whole(count.cell.text) and count.value for count in counts):
            least, most = np.average(intervals, axis=0, weights=[count.value for count in counts])
            if least <= high and low <= most and counts[0] is not parts[0].entries[place]:
                return True
    return False


def _summary_cases(
    line: _RowOrColumn,
    parts: Sequence[_RowOrColumn],
    rule: NumberRule,
    function: Literal["sum", "mean"],
) -> list[Case]:
    """Pair each cell of a row or column of totals or averages with the sum or mean of its parts.

    A miss is left out if a part is blank, or if a weighted mean explains it.
    """
    cases: list[Case] = []
    for place, entry in enumerate(line.entries):
        numbers = [part.entries[place] for part in parts if part.entries[place].number]
        if entry.number and len(numbers) > 1 and _could_summarise(entry, numbers, function):
            case: Case = {rule.id: entry, "parts": PooledEntries(function, numbers)}
            # A blank may hide a part, so with one a miss shows nothing.
            complete = len(numbers) == len(parts)
            if rule.fits(case) or (
                complete and not (function == "mean" and _is_weighted_mean(entry, parts, place))
            ):
                cases.append(case)
    return cases


def _followed_summaries(table: StructuredTable) -> Iterator[Proposal]:
    """Yield, for each row or column of totals or averages, the choice of parts that it follows."""
    total = replace(_SUM, strict=bool(table.count_columns))
    for lines, (words, rule) in itertools.product(
        _rows_then_columns(table), ((_TOTAL, total), (_AVERAGE, _MEAN))
    ):
        function: Literal["sum", "mean"] = "sum" if rule is total else "mean"
        levels = [(index, _matching_level(line, words)) for index, line in enumerate(lines)]
        for index, level in [(i, n) for i, n in levels if n is not None][:_MOST_SUMMARY_LINES]:
            sets = _part_sets(lines, index, level)
            readings = (_summary_cases(lines[index], parts, rule, function) for parts in sets)
            options = [Proposal(rule, cases) for cases in readings if sum(rule.fitting(cases)) > 1]
            if best := best_convention(options, fits_per_miss=2):
                yield best


@table_check(precedence=80)
def propose_totals_and_averages(table: StructuredTable) -> Iterator[Proposed]:
    """Propose that each total is the sum of its parts, and each average their mean.

    A grand total that its row bears out is not blamed for a slip in its column.
    """
    followed = list(_followed_summaries(table))
    return (without_explained_misses(proposal, followed) for proposal in followed)


_GAIN_SAYS = "The improvement follows from the two results, as the others do."
_GAIN_RULES = (
    NumberRule("gain", _GAIN_SAYS, "gain == 100 * (a - b) / a"),
    NumberRule("gain", _GAIN_SAYS, "gain == 100 * (a - b) / b"),
    NumberRule("gain", _GAIN_SAYS, "gain == a - b"),
)
_MOST_GAIN_LINES = 16


def _gain_cases(gain: _RowOrColumn, a: _RowOrColumn, b: _RowOrColumn) -> list[Case]:
    """Pair each printed improvement with the two positive results beside it in `a` and `b`."""
    triples = zip(gain.entries, a.entries, b.entries, strict=True)
    return [
        {"gain": improvement, "a": first, "b": second}
        for improvement, first, second in triples
        if improvement.number and first.value > 0 and second.value > 0
    ]


def _is_gain(line: _RowOrColumn) -> bool:
    """Say whether a row or column is labelled as an improvement or a difference."""
    return bool(WORDS["gain"].find(" ".join(line.path)))


def _comparable_lines(lines: Sequence[_RowOrColumn], gain: _RowOrColumn) -> list[_RowOrColumn]:
    """Return the nearest rows or columns of results that a line of improvements may compare."""
    others = [line for line in lines if not _is_gain(line) and gain.measure in ("", line.measure)]
    others.sort(key=lambda line: abs(lines.index(line) - lines.index(gain)))
    return others[:_MOST_GAIN_LINES]


@table_check(precedence=90)
def propose_improvements(table: StructuredTable) -> Iterator[Proposed]:
    """Propose that each printed improvement follows from the two results that it compares."""
    for lines in _rows_then_columns(table):
        for gain in itertools.islice(filter(_is_gain, lines), _MOST_GAIN_LINES):
            pairs = itertools.permutations(_comparable_lines(lines, gain), 2)
            readings = [_gain_cases(gain, a, b) for a, b in pairs]
            options = [Proposal(rule, cases) for cases in readings for rule in _GAIN_RULES]
            if best := best_convention(options):
                yield best


SHARE = NumberRule(
    "percent", "The percentage follows from its count.", "percent == 100 * part / whole"
)
_PAIRED = re.compile(
    rf"(?P<part>{WHOLE_NUMBER})(?:\s*/\s*(?P<whole>{WHOLE_NUMBER}))?"
    r"\s*\(\s*(?P<percent>\d+(?:\.\d+)?)\s*(?P<sign>%?)\s*\)(?P<trailing>.*)"
)
_SIZE = re.compile(rf"(?i)\bn\s*=\s*({WHOLE_NUMBER})(?![\d.]\d)")


@dataclass(frozen=True)
class _CountWithPercent:
    """A count, `part`, and the percentage printed with it, as in `12 (40%)` or in two columns."""

    entry: TableEntry
    part: int
    percent: TableEntry | QuotedNumber
    has_footnote: bool = False
    """It has a footnote, which may give it a base of its own."""
    surely_a_count: bool = True
    """It cannot be a mean with its deviation."""

    def case(self, whole: int) -> Case:
        """Return the operands that test the percentage as the count's share of `whole`."""
        return {"percent": self.percent, "part": self.part, "whole": whole}

    def bases(self, most: int) -> range:
        """Return the group sizes, up to `most`, of which the count is the printed percentage."""
        low, high = rounding_interval(self.percent)
        if high <= 0:
            return range(0)
        least = max(-int(-100 * self.part // high), self.part, 1)
        return range(least, min(int(100 * self.part / low) if low > 0 else most, most) + 1)


def whole_number(text: str) -> int:
    """Read a count that may have commas between its thousands, such as "1,250"."""
    return int(text.replace(",", ""))


def share_readings(percent: TableEntry | QuotedNumber, part: int, whole: int) -> list[Case]:
    """List the ways to read a percentage printed with two counts, the plain `part / whole` first.

    In `30/70 (30%)` the two may also be separate groups, such as men and women. The percentage may
    then be either's share of their sum, or else it may be that of the remainder.
    """
    pairs = [(part, whole), (part, part + whole), (whole, part + whole), (whole - part, whole)]
    return [{"percent": percent, "part": a, "whole": b} for a, b in pairs]


def _brackets_hold_percentage(entry: TableEntry) -> bool:
    """Say whether a table's words show that a cell like `61 (12)` is a count and its percentage."""
    table = entry.table
    row = " ".join(table.labels[entry.row])
    around = " ".join([*table.headings[entry.column], table.caption, table.printed.notes])
    mentions_percent = re.search(r"%(?! ?C)", around) and not WORDS["spread"].find(around)
    return bool(
        WORDS["count_and_percent"].find(row)
        or (mentions_percent and not WORDS["measured"].find(row))
    )


def _counts_with_percents(
    table: StructuredTable,
) -> tuple[dict[int, list[_CountWithPercent]], list[Case]]:
    """Find the counts that a table prints with percentages.

    The first result has, by column, those whose base is not printed. The second has the cases of
    those that print it, as `12/30 (40%)` does.
    """
    columns: dict[int, list[_CountWithPercent]] = defaultdict(list)
    complete: list[Case] = []
    for entry in (entry for row in table.rows for entry in row):
        match = _PAIRED.fullmatch(entry.cell.text)
        row = " ".join(table.labels[entry.row])
        if not match or (not match["sign"] and WORDS["spread"].find(row)):
            continue
        share = _CountWithPercent(
            entry,
            whole_number(match["part"]),
            QuotedNumber(match["percent"], within=entry),
            has_footnote=bool(match["trailing"] or re.search(r"[\^*\u2020]", row)),
            surely_a_count=bool(match["sign"]) or _brackets_hold_percentage(entry),
        )
        if not match["whole"]:
            columns[entry.column].append(share)
        elif 0 < share.part <= (whole := whole_number(match["whole"])):
            cases = share_readings(share.percent, share.part, whole)
            fits = SHARE.fitting(cases)
            if fits[0] or (share.surely_a_count and not any(fits)):
                complete.append(cases[0])
    for counts, percents in itertools.pairwise(table.columns):
        percent_heading, count_heading = (
            " ".join(table.headings[column[0].column]) for column in (percents, counts)
        )
        if WORDS["percent_column"].find(percent_heading) and "%" not in count_heading:
            columns[percents[0].column] = [
                _CountWithPercent(percent, whole_number(count.cell.text), percent)
                for count, percent in zip(counts, percents, strict=True)
                if is_whole(count.cell.text) and percent.number
            ]
    return columns, complete


def _shows_its_base(cases: Sequence[Case], least: int) -> bool:
    """Say whether at least `least` percentages fit their base, and that many for each miss.

    Shares of 0% and 100% are not counted, since they fit too many bases to show anything.
    """
    telling = [case for case in cases if case["part"] not in (0, case["whole"])]
    return len(telling) >= least and is_followed(SHARE.fitting(telling), least)


def _base(table: StructuredTable, shares: Sequence[_CountWithPercent]) -> int | None:
    """Return the group size that most of a column's percentages are of, or None if none fits.

    It tries each "n = ..." in the heading or caption, the largest count, and sums of the counts.
    """
    above = " ".join([*table.headings[shares[0].entry.column], table.caption])
    parts = [share.part for share in shares]
    options = [*map(whole_number, _SIZE.findall(above)), max(parts), sum(parts)]
    options += [sum(share.part for share in block) for block in _blocks(table, shares)]
    tried = {whole: [s.case(whole) for s in shares] for whole in dict.fromkeys(options) if whole}
    followed = [whole for whole, cases in tried.items() if _shows_its_base(cases, least=2)]
    return max(followed, key=lambda whole: sum(SHARE.fitting(tried[whole])), default=None)


def _shares_of_row_totals(columns: Iterable[Sequence[_CountWithPercent]]) -> list[Case]:
    """Return cases that test each percentage as its count's share of all the counts in its row."""
    rows: dict[int, list[_CountWithPercent]] = defaultdict(list)
    for share in itertools.chain(*columns):
        if share.surely_a_count:
            rows[share.entry.row].append(share)
    sums = {
        row: sum(share.part for share in row_shares)
        for row, row_shares in rows.items()
        if len(row_shares) > 1
    }
    return [share.case(whole) for row, whole in sums.items() if whole for share in rows[row]]


def _blocks(
    table: StructuredTable, shares: Sequence[_CountWithPercent]
) -> list[list[_CountWithPercent]]:
    """Split a column's counts into runs of adjacent rows that share their outer labels."""

    def block_key(pair: tuple[int, _CountWithPercent]) -> tuple[object, ...]:
        """Return a key that is equal for adjacent rows with the same outer labels."""
        place, share = pair
        return share.entry.row - place, table.labels[share.entry.row][:-1]

    return [[s for _, s in block] for _, block in itertools.groupby(enumerate(shares), block_key)]


def _cases_or_questions(
    table: StructuredTable, shares: Sequence[_CountWithPercent], whole: int
) -> Iterator[Case | Question]:
    """Yield, for each percentage of a column, a case against the base `whole`, or else a question.

    A miss gives a question, and no case, if its row may have a smaller base, through missing values
    or a subgroup, or if the cell may be a mean with its deviation.
    """
    fits = dict(zip(shares, SHARE.fitting([share.case(whole) for share in shares]), strict=True))
    misses = [share for share in shares if not fits[share]]
    sums = {s: sum(t.part for t in block) for block in _blocks(table, shares) for s in block}
    for share in shares:
        bases = range(0) if fits[share] else share.bases(whole)
        others = [other.bases(whole) for other in misses if other is not share]
        shares_a_base = any(max(bases.start, o.start) < min(bases.stop, o.stop) for o in others)
        smaller_base_likely = bases and (
            2 * bases[-1] > whole
            or shares_a_base
            or bases[0] in sums.values()
            or any(bases[0] <= s.part <= bases[-1] for s in shares)
        )
        block_adds_up = sums[share] in (whole, 2 * whole) and not shares_a_base
        if (
            fits[share]
            or block_adds_up
            or (share.surely_a_count and not (smaller_base_likely or share.has_footnote))
        ):
            yield share.case(whole)
        elif not share.surely_a_count:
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
    columns, complete = _counts_with_percents(table)
    yield from propose_theorem(SHARE, complete)
    if _shows_its_base(by_row := _shares_of_row_totals(columns.values()), least=4):
        yield Proposal(SHARE, by_row)
        return
    for shares in filter(None, columns.values()):
        if whole := _base(table, shares):
            outcomes = list(_cases_or_questions(table, shares, whole))
            yield Proposal(SHARE, [case for case in outcomes if not isinstance(case, Question)])
            yield from (case for case in outcomes if isinstance(case, Question))
