"""Claims that are proposed for a paper, and the evidence that a rule needs before it may accuse.

The checker gives every verdict. What is worked out here only decides which claims are made.

What the authors would answer to a flag. A miss that their own words may explain is a question.

A new excuse is a line of `_EXCUSES`, with its words in `words.toml`.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

from hipot.formula.operations import Interval
from hipot.formula.syntax import Formula
from hipot.papers.document import Passage
from hipot.papers.table import DERIVED, WORDS, Entry, StructuredTable
from hipot.printed.cells import Box
from hipot.printed.numbers import parse_printed
from hipot.rounding.search import CheckTemplate


@dataclass(frozen=True)
class QuotedNumber:
    """A number that is no cell of its own: one in the prose, or the percentage of `12 (40%)`."""

    text: str
    exact: bool = False
    within: Entry | None = None
    box: Box | None = None


@dataclass(frozen=True)
class PooledEntries:
    function: Literal["sum", "mean"]
    entries: Sequence[Entry]


Operand = Entry | QuotedNumber | PooledEntries | int
Case = Mapping[str, Operand]
"""The operands of a rule by name. The first is the printed value that is under test."""


def rounding_interval(operand: Operand) -> Interval:
    """The least and the most that it can stand for."""
    if isinstance(operand, int):
        return operand, operand
    if isinstance(operand, PooledEntries):
        lows, highs = zip(*map(rounding_interval, operand.entries), strict=True)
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
class NumberRule:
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
        intervals = list(map(rounding_interval, case.values()))
        if any(math.isnan(low) for low, _ in intervals):
            return False
        return not _template(self.check, tuple(case)).is_refuted(intervals)

    def fitting(self, cases: Iterable[Case]) -> list[bool]:
        return list(map(self.fits, cases))

    def at_most(self) -> "NumberRule":
        """Return the weaker rule that the printed value is no more than the computed one."""
        return replace(self, check=self.check.replace("==", "<="))


@dataclass(frozen=True)
class Proposal:
    rule: NumberRule
    cases: Sequence[Case]
    page: int | None = None
    """Of a statement in the prose."""


@dataclass(frozen=True)
class Question:
    """What looks wrong and is not proved so. It becomes an `untestable` claim."""

    id: str
    says: str
    needs: str
    about: Entry | QuotedNumber | None = None
    page: int | None = None


@dataclass(frozen=True)
class Observation:
    """What the numbers imply. It becomes a finding."""

    id: str
    title: str
    summary: str


Proposed = Proposal | Question | Observation
TableCheck = Callable[[StructuredTable], Iterator[Proposed]]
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
    if isinstance(operand, QuotedNumber):
        return operand.within
    return operand if isinstance(operand, Entry) else None


def _line(case: Case) -> Hashable:
    entry = entry_of(subject(case))
    return entry and (entry.row if entry.table.axis == "rows" else entry.column)


def propose_theorem(
    rule: NumberRule, cases: Sequence[Case], line: Callable[[Case], Hashable] = _line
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


def is_followed(fits: Sequence[bool], least: int = 3) -> bool:
    """Whether enough cases follow a convention for the others to be held to it."""
    misses = len(fits) - sum(fits)
    return bool(fits) and (not misses or sum(fits) >= max(least, least * misses))


def best_convention(options: Sequence[Proposal], least: int = 3) -> Proposal | None:
    """The reading that the table follows best, if it follows any.

    A case that misses it and meets another reading is left out, since it may follow that one.
    """
    tried = [(option, _fits_unless_hopeless(option, least)) for option in options]
    shown = [
        pair for pair in tried if is_followed(pair[1], least) and sum(pair[1]) >= min(least, 2)
    ]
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
    pools = (o.entries if isinstance(o, PooledEntries) else [entry_of(o)] for o in case.values())
    return [entry for pool in pools for entry in pool if entry]


_FOOTNOTE = re.compile(r"\^[a-z]\b|[\u2020\u2021\u00a7]")


@dataclass(frozen=True)
class _Excuse:
    rules: str
    """A pattern for the ids of those that it can answer."""
    word_lists: tuple[str, ...]
    """The entries of `words.toml` that give it."""
    would: str
    """What they would mean, as a question goes on after "to know whether"."""
    in_prose: bool = False
    """The words count anywhere in the paper, and not only at the table."""
    only_below: bool = False
    """It can only lower the printed value."""


_EXCUSES = (
    _Excuse(
        r"mae-.*|rmse-mse|f1.*|(?![pr]-).*-range",
        ("relative_scores",),
        "it holds the scores themselves",
    ),
    _Excuse(r"f1.*", ("other_f1",), "F1 is of this very precision and recall"),
    _Excuse(
        r"f1|rmse-mse",
        ("averaged_over_runs",),
        "this row is an average",
        in_prose=True,
        only_below=True,
    ),
    _Excuse(r".*-counts", ("over_classes",), "the score is that of one class"),
    _Excuse(r"average", ("other_average",), "it is the plain mean of what is shown"),
    _Excuse(r"total", ("other_total",), "its parts are all shown, and each once"),
    _Excuse(r"percent", ("other_percentage",), "it is the plain share of its count"),
    _Excuse(
        r"p-(t|f|z|r|chi2)",
        ("corrected", "other_test", "adjusted", "one_sided"),
        "this row had the plain test",
    ),
    _Excuse(r"repeat", ("meant_repeat",), "the two rows are of the same data and run"),
)
_CONVENTIONS = re.compile(r"rmse-mse|f1|average|total|gain|repeat|p-(t|f|z|r|chi2)")


@dataclass(frozen=True)
class Excuses:
    table: StructuredTable
    prose: str

    @cached_property
    def _said(self) -> dict[_Excuse, str]:
        """The words for each. Those that only explain a column of gains excuse no other column."""
        table = self.table
        labels = {text for path in (*table.headings, *table.labels) for text in path}
        stems = {text[:3].lower() for text in labels if DERIVED.regex.match(text)}
        words = " | ".join([table.caption, table.printed.notes, *table.corner])
        said = {}
        for excuse in _EXCUSES:
            text = f"{words} {self.prose if excuse.in_prose else ''}"
            matches = (m for name in excuse.word_lists for m in WORDS[name].regex.finditer(text))
            for match in sorted(matches, key=re.Match.end):
                if not (DERIVED.find(match[0]) and any(stem in match[0].lower() for stem in stems)):
                    said[excuse] = match[0]
        return said

    def of(self, rule: NumberRule, case: Case) -> str:
        """What a reader would need before accusing a case that misses its rule, if anything."""
        entry = entry_of(subject(case))
        if entry is None:
            return ""
        missed = f"{entry.cell.text} at {entry.label} misses"
        lower = rule.at_most()
        for excuse, said in self._said.items():
            answers = re.fullmatch(excuse.rules, rule.id)
            if answers and (not excuse.only_below or lower.fits(case)):
                return f'to know whether {excuse.would}. {missed}, but the paper says "{said}"'
        own = " ".join([entry.cell.text, *self.table.labels[entry.row]])
        if _CONVENTIONS.fullmatch(rule.id) and _FOOTNOTE.search(own):
            return f"a look at its footnote, which may explain why {missed}"
        return ""
