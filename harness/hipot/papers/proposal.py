"""Claims that are proposed for a paper, and the evidence that a rule needs before it may accuse.

The checker gives every verdict. What is worked out here only decides which claims are made.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from hipot.formula.evaluate import evaluate
from hipot.formula.numeric import NUMERIC
from hipot.formula.syntax import Formula
from hipot.papers.table import Entry
from hipot.printed.cells import Box
from hipot.printed.numbers import parse_printed


@dataclass(frozen=True)
class Quoted:
    """A number that is no cell of its own: one in the prose, or the percentage of `12 (40%)`."""

    text: str
    exact: bool = False
    within: Entry | None = None
    box: Box | None = None


@dataclass(frozen=True)
class Pooled:
    function: Literal["sum", "mean", "min", "max"]
    entries: Sequence[Entry]


Operand = Entry | Quoted | Pooled | int
Case = Mapping[str, Operand]
"""The operands of a rule by name. The first is the printed value that is under test."""


def ends(operand: Operand) -> tuple[float, float]:
    """The least and the most that it can stand for."""
    if isinstance(operand, int):
        return operand, operand
    if isinstance(operand, Pooled):
        low, high = getattr(np, operand.function)(list(map(ends, operand.entries)), axis=0)
        return low, high
    number = operand.number if isinstance(operand, Entry) else parse_printed(operand.text)
    if number is None:
        return np.nan, np.nan
    return (number.value, number.value) if operand.exact else (number.low, number.high)


@dataclass(frozen=True)
class Rule:
    id: str
    says: str
    check: str
    """A formula in the names of the operands, with the printed value on the left."""
    strict: bool = False
    """Nothing outside rounding is near enough."""

    @cached_property
    def formula(self) -> Formula:
        return Formula.parse(self.check)

    def fits(self, cases: Sequence[Case]) -> list[bool]:
        """Whether each case can meet it, going by the corners of its operands' rounding."""
        if not cases or "'" in self.check:  # Text is compared only where it differs.
            return [False] * len(cases)
        spans = {name: np.array([ends(case[name]) for case in cases]) for name in cases[0]}
        corners = np.array(list(itertools.product((0, 1), repeat=len(spans))))
        names = {name: span[:, corners[:, n]] for n, (name, span) in enumerate(spans.items())}
        met = np.ones(len(cases), bool)
        with np.errstate(all="ignore"):
            for left, op, right in self.formula.relations():
                gap = np.subtract(evaluate(left, names, NUMERIC), evaluate(right, names, NUMERIC))
                known, sign = np.isfinite(gap), type(op).__name__
                met &= (sign == "GtE") | np.any(~known | (gap <= 1e-12), axis=1)
                met &= (sign == "LtE") | np.any(~known | (gap >= -1e-12), axis=1)
        return list(map(bool, met))


@dataclass(frozen=True)
class Proposal:
    rule: Rule
    cases: Sequence[Case]
    page: int | None = None
    """Of a statement in the prose."""


@dataclass(frozen=True)
class Question:
    """What looks wrong and is not proved so. It becomes an `untestable` claim."""

    id: str
    says: str
    needs: str
    about: Entry | Quoted | None = None
    page: int | None = None


@dataclass(frozen=True)
class Observation:
    """What the numbers imply. It becomes a finding."""

    id: str
    title: str
    summary: str


Proposed = Proposal | Question | Observation


def subject(case: Case) -> Operand:
    return next(iter(case.values()))


def entry_of(operand: Operand) -> Entry | None:
    if isinstance(operand, Quoted):
        return operand.within
    return operand if isinstance(operand, Entry) else None


def _line(case: Case) -> Hashable:
    entry = entry_of(subject(case))
    return entry and (entry.row if entry.table.axis == "rows" else entry.column)


def theorem(
    rule: Rule, cases: Sequence[Case], line: Callable[[Case], Hashable] = _line
) -> Iterator[Proposed]:
    """It always applies, but where most of a column misses, the likelier fault is our reading."""
    lines: dict[Hashable, list[tuple[Case, bool]]] = defaultdict(list)
    fits = rule.fits(cases)
    for case, fit in zip(cases, fits, strict=True):
        lines[line(case) if 2 * sum(fits) >= len(fits) else None].append((case, fit))
    kept: list[tuple[Case, bool]] = []
    suspect: list[tuple[Case, bool]] = []
    for own in lines.values():
        misses = sum(not fit for _, fit in own)
        (suspect if misses > 1 and misses > 0.6 * len(own) else kept).extend(own)
    if kept:
        yield Proposal(rule, [case for case, _ in kept])
    if missed := [entry for case, fit in suspect if not fit and (entry := entry_of(subject(case)))]:
        yield Question(
            f"{rule.id}-unread",
            rule.says,
            f"a look at the table. {len(missed)} of {len(suspect)} values miss, from "
            f"{missed[0].label} on, so we may have misread its headings or its units",
            missed[0],
        )


def is_shown(fits: Sequence[bool], least: int = 3) -> bool:
    """Whether enough cases follow a convention for the others to be held to it."""
    misses = len(fits) - sum(fits)
    return bool(fits) and (not misses or sum(fits) >= max(least, least * misses))


def convention(options: Sequence[Proposal], least: int = 3) -> Proposal | None:
    """The reading that the table follows best, if it follows any.

    A case that misses it and meets another reading is left out, since it may follow that one.
    """
    tried = [(option, option.rule.fits(option.cases)) for option in options]
    shown = [pair for pair in tried if is_shown(pair[1], least) and sum(pair[1]) >= min(least, 2)]
    if not shown:
        return None
    best, fits = max(shown, key=lambda pair: (sum(pair[1]), -len(pair[1])))
    met = {subject(case) for option, own in tried for case in itertools.compress(option.cases, own)}
    pairs = zip(best.cases, fits, strict=True)
    return replace(best, cases=[case for case, fit in pairs if fit or subject(case) not in met])


def entries_in(case: Case) -> list[Entry]:
    pools = (o.entries if isinstance(o, Pooled) else [entry_of(o)] for o in case.values())
    return [entry for pool in pools for entry in pool if entry]
