"""Rows and columns of totals and averages."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from hipot.papers.measures import DERIVED, WORDS
from hipot.papers.proposal import (
    Case,
    Pooled,
    Proposal,
    Proposed,
    Rule,
    convention,
    ends,
    table_check,
    without_explained_misses,
)
from hipot.papers.proposers.lines import Line, both_ways
from hipot.papers.table import Entry, Table
from hipot.printed.shapes import is_whole
from hipot.word_lists import WordList

_TOTAL, _AVERAGE = WORDS["total"], WORDS["average"]
_MOST_LINES = 100
_SUM = Rule("total", "A total is the sum of its parts, as the others are.", "total == parts")
_MEAN = Rule(
    "average", "An average is the mean of its parts, as the others are.", "average == parts"
)


def _level(line: Line, pattern: WordList) -> int | None:
    return next((n for n, text in enumerate(line.path) if pattern.find(text)), None)


def _is_summary(line: Line) -> bool:
    return any(_TOTAL.find(text) or _AVERAGE.find(text) for text in line.path)


def _part_sets(lines: Sequence[Line], index: int, level: int) -> list[tuple[Line, ...]]:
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
    values, (low, high) = [part.value for part in parts], ends(entry)
    if function == "sum":
        summed = (max(values) + sum(values)) / 2 <= high and low < 3 * sum(values)
        return summed and not WORDS["overlapping"].find(entry.label)
    inside = min(values) <= high and low <= max(values)
    scores = {named.measure.name for named in entry.table.naming if named}
    own = entry.named.measure.name if entry.named else ""
    from_averages = (own == "f1" and "recall" in scores) or (own == "rmse" and "mse" in scores)
    summed = low <= sum(values) <= high and not inside
    return not (summed or from_averages or DERIVED.find(entry.label))


def _is_weighted(entry: Entry, parts: Sequence[Line], place: int) -> bool:
    """Whether it is the mean by some counts that the table gives, such as each class's size."""
    low, high = ends(entry)
    spans = np.array([ends(part.entries[place]) for part in parts])
    for counts in zip(*(part.entries for part in parts), strict=True):
        if all(is_whole(count.cell.text) and count.value for count in counts):
            least, most = np.average(spans, axis=0, weights=[count.value for count in counts])
            if least <= high and low <= most and counts[0] is not parts[0].entries[place]:
                return True
    return False


def _cases(
    line: Line, parts: Sequence[Line], rule: Rule, function: Literal["sum", "mean"]
) -> list[Case]:
    cases: list[Case] = []
    for place, entry in enumerate(line.entries):
        numbers = [part.entries[place] for part in parts if part.entries[place].number]
        if entry.number and len(numbers) > 1 and _could_be(entry, numbers, function):
            case: Case = {rule.id: entry, "parts": Pooled(function, numbers)}
            # A blank may hide a part, so with one a miss shows nothing.
            if rule.fits(case) or (
                len(numbers) == len(parts)
                and not (function == "mean" and _is_weighted(entry, parts, place))
            ):
                cases.append(case)
    return cases


def _followed(table: Table) -> Iterator[Proposal]:
    total = replace(_SUM, strict=bool(table.counts))
    for lines, (pattern, rule) in itertools.product(
        both_ways(table), ((_TOTAL, total), (_AVERAGE, _MEAN))
    ):
        function: Literal["sum", "mean"] = "sum" if rule is total else "mean"
        marked = [(index, _level(line, pattern)) for index, line in enumerate(lines)]
        for index, level in [(i, n) for i, n in marked if n is not None][:_MOST_LINES]:
            sets = _part_sets(lines, index, level)
            readings = (_cases(lines[index], parts, rule, function) for parts in sets)
            options = [Proposal(rule, cases) for cases in readings if sum(rule.fitting(cases)) > 1]
            if found := convention(options, least=2):
                yield found


@table_check(precedence=80)
def propose_totals_and_averages(table: Table) -> Iterator[Proposed]:
    """A grand total that its row bears out is not to blame for a slip in its column."""
    followed = list(_followed(table))
    return (without_explained_misses(proposal, followed) for proposal in followed)
