"""Claims that are proposed for a paper, and the evidence that a rule needs before it may accuse.

The checker gives every verdict. What is worked out here only decides which claims are made.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from hipot.formula.operations import Interval
from hipot.formula.syntax import Formula
from hipot.papers.document import Passage
from hipot.papers.table import Entry, Table
from hipot.printed.cells import Box
from hipot.printed.numbers import parse_printed
from hipot.rounding.templates import CheckTemplate


@dataclass(frozen=True)
class Quoted:
    """A number that is no cell of its own: one in the prose, or the percentage of `12 (40%)`."""

    text: str
    exact: bool = False
    within: Entry | None = None
    box: Box | None = None


@dataclass(frozen=True)
class Pooled:
    function: Literal["sum", "mean"]
    entries: Sequence[Entry]


Operand = Entry | Quoted | Pooled | int
Case = Mapping[str, Operand]
"""The operands of a rule by name. The first is the printed value that is under test."""


def ends(operand: Operand) -> Interval:
    """The least and the most that it can stand for."""
    if isinstance(operand, int):
        return operand, operand
    if isinstance(operand, Pooled):
        lows, highs = zip(*map(ends, operand.entries), strict=True)
        divisor = len(lows) if operand.function == "mean" else 1
        return math.fsum(lows) / divisor, math.fsum(highs) / divisor
    number = operand.number if isinstance(operand, Entry) else parse_printed(operand.text)
    if number is None:
        return math.nan, math.nan
    return (number.value, number.value) if operand.exact else (number.low, number.high)


@lru_cache(maxsize=1024)
def _template(check: str, names: tuple[str, ...]) -> CheckTemplate:
    return CheckTemplate(Formula.parse(check), names)


@dataclass(frozen=True)
class Rule:
    """A relation that a table's numbers should meet, with the sentence that states it."""

    id: str
    says: str
    check: str
    """A formula in the names of the operands, with the printed value on the left."""
    strict: bool = False
    """Nothing outside rounding is near enough."""

    def fits(self, case: Case) -> bool:
        """Say whether the case can meet the rule, within the rounding of its operands.

        Both ends of each rounding count, so a miss by one unit of the last digit is no evidence
        against a rule. A cell that is no number fits nothing.
        """
        intervals = list(map(ends, case.values()))
        if any(math.isnan(low) for low, _ in intervals):
            return False
        return not _template(self.check, tuple(case)).is_refuted(intervals)

    def fitting(self, cases: Iterable[Case]) -> list[bool]:
        return list(map(self.fits, cases))

    def at_most(self) -> "Rule":
        """Return the weaker rule that the printed value is no more than the computed one."""
        return replace(self, check=self.check.replace("==", "<="))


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
TableCheck = Callable[[Table], Iterator[Proposed]]
ProseCheck = Callable[[Sequence[Passage]], Iterator[Proposed]]

TABLE_CHECKS: dict[TableCheck, int] = {}
"""Each check of a table, with its precedence."""
PROSE_CHECKS: list[ProseCheck] = []


def table_check(*, precedence: int) -> Callable[[TableCheck], TableCheck]:
    """Register a function that proposes claims for any table of any paper.

    A cell is accused only once, by the check of the lowest `precedence` that it misses.
    """

    def register(check: TableCheck) -> TableCheck:
        TABLE_CHECKS[check] = precedence
        return check

    return register


def prose_check(check: ProseCheck) -> ProseCheck:
    """Register a function that proposes claims for the prose of any paper."""
    PROSE_CHECKS.append(check)
    return check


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
    fits = rule.fitting(cases)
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
    tried = [(option, _fits_unless_hopeless(option, least)) for option in options]
    shown = [pair for pair in tried if is_shown(pair[1], least) and sum(pair[1]) >= min(least, 2)]
    if not shown:
        return None
    best, _ = max(shown, key=lambda pair: (sum(pair[1]), -len(pair[1])))
    return without_explained_misses(best, options)


def _fits_unless_hopeless(option: Proposal, least: int) -> list[bool]:
    """Say which cases fit, but stop, with none, once too many miss for the reading to be shown."""
    fits: list[bool] = []
    misses = 0
    for case in option.cases:
        fits.append(option.rule.fits(case))
        misses += not fits[-1]
        if len(option.cases) - misses < least * misses:
            return []
    return fits


def without_explained_misses(proposal: Proposal, readings: Sequence[Proposal]) -> Proposal:
    """Drop each case that misses its rule, if its printed value fits one of the other readings."""
    missed = {subject(case) for case in proposal.cases if not proposal.rule.fits(case)}
    explained = {
        subject(case)
        for reading in readings
        for case in reading.cases
        if subject(case) in missed and reading.rule.fits(case)
    }
    kept = [c for c in proposal.cases if subject(c) not in explained or proposal.rule.fits(c)]
    return replace(proposal, cases=kept)


def entries_in(case: Case) -> list[Entry]:
    pools = (o.entries if isinstance(o, Pooled) else [entry_of(o)] for o in case.values())
    return [entry for pool in pools for entry in pool if entry]
