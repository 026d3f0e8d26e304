"""What a check proposes for a paper, and the evidence that it needs before it may accuse a cell.

A *rule* is a formula that printed numbers should meet, such as `mae <= rmse`, and a *case* gives
each of its names an *operand*, usually a cell. A case *fits* the rule if it can meet it within
rounding, and otherwise *misses* it. Fitting only decides which claims are made: the verdicts come
from grading them, as for any spec.

A *theorem* is a rule that always holds. A *convention* is one that a table may or may not follow,
as when its last row is the mean of the others, so most of its cases must fit before the rest are
held to it.

An *excuse* is something that the paper says, such as "averaged over five seeds", which may explain
a miss and so turns it into a question. A new one is a line of `_EXCUSES`, with its words in
`words.toml`.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

from hipot.formula.operations import Interval
from hipot.formula.syntax import Formula
from hipot.papers.document import Passage
from hipot.papers.table import DERIVED, WORDS, StructuredTable, TableEntry
from hipot.printed.cells import Box
from hipot.printed.numbers import parse_printed
from hipot.rounding.search import CheckTemplate


@dataclass(frozen=True)
class QuotedNumber:
    """A number that is no cell of its own: one in the prose, or the percentage of `12 (40%)`."""

    text: str
    within: TableEntry | None = None
    """The cell of which it is a part."""
    box: Box | None = None
    """Its place in the prose of a PDF."""


@dataclass(frozen=True)
class PooledEntries:
    """The sum or the mean of several cells, used as one operand of a rule."""

    function: Literal["sum", "mean"]
    entries: Sequence[TableEntry]


Operand = TableEntry | QuotedNumber | PooledEntries | int
Case = Mapping[str, Operand]
"""The operands of a rule by name. The first is the printed value that is under test."""


def rounding_interval(operand: Operand) -> Interval:
    """Return the least and the most that a printed value can stand for, given its rounding.

    `0.12` gives (0.115, 0.125). A count is exact, and a cell that is no number gives NaNs.
    """
    if isinstance(operand, int):
        return operand, operand
    if isinstance(operand, PooledEntries):
        lows, highs = zip(*map(rounding_interval, operand.entries), strict=True)
        divisor = len(lows) if operand.function == "mean" else 1
        return math.fsum(lows) / divisor, math.fsum(highs) / divisor
    number = operand.number if isinstance(operand, TableEntry) else parse_printed(operand.text)
    if number is None:
        return math.nan, math.nan
    is_count = isinstance(operand, TableEntry) and operand.exact
    return (number.value, number.value) if is_count else (number.low, number.high)


@lru_cache(maxsize=1024)
def _template(check: str, names: tuple[str, ...]) -> CheckTemplate:
    """Compile a formula over these names once, so that many cases can be tried against it."""
    return CheckTemplate(Formula.parse(check), names)


@dataclass(frozen=True)
class NumberRule:
    """A relation that a table's numbers should meet, with the sentence that states it."""

    id: str
    says: str
    check: str
    """A formula in the names of the operands, with the printed value on the left."""
    strict: bool = False
    """Any miss beyond rounding fails: the claim gets no tolerance within which it is `near`."""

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
        """Say, for each case in turn, whether it can meet the rule within rounding."""
        return list(map(self.fits, cases))

    def at_most(self) -> "NumberRule":
        """Return the weaker rule that the printed value is no more than the computed one."""
        return replace(self, check=self.check.replace("==", "<="))


@dataclass(frozen=True)
class Proposal:
    """A rule with the cases that are to be held to it. Each case gets a verdict."""

    rule: NumberRule
    cases: Sequence[Case]
    page: int | None = None
    """The page of a statement in the prose. A table's cells know their own."""


@dataclass(frozen=True)
class Question:
    """Something that looks wrong and is not proved so. It becomes an `untestable` claim.

    `says` is the claim, `needs` what would settle it, and `about` the number in question.
    """

    id: str
    says: str
    needs: str
    about: TableEntry | QuotedNumber | None = None
    page: int | None = None


@dataclass(frozen=True)
class Observation:
    """Something that the numbers imply, such as a sample size. It becomes a finding."""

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
        """Record the check with its precedence, and return it unchanged."""
        TABLE_CHECKS[check] = precedence
        return check

    return register


def prose_check(check: ProseCheck) -> ProseCheck:
    """Register a function that proposes claims for the prose of any paper."""
    PROSE_CHECKS.append(check)
    return check


def tested_operand(case: Case) -> Operand:
    """Return the printed value that a case puts to the test, which is its first operand."""
    return next(iter(case.values()))


def entry_of(operand: Operand) -> TableEntry | None:
    """Return the table cell that an operand is or is a part of, or None if there is none."""
    if isinstance(operand, QuotedNumber):
        return operand.within
    return operand if isinstance(operand, TableEntry) else None


def tested_entry(case: Case) -> TableEntry | None:
    """Return the table cell that holds the value under test, or None if no cell holds it."""
    return entry_of(tested_operand(case)) if case else None


def propose_theorem(rule: NumberRule, cases: Sequence[Case]) -> Iterator[Proposed]:
    """Propose a rule that always holds, such as MAE <= RMSE, for all of these cases.

    Where most of a column misses, or most of the table, we have more likely misread it than the
    authors have erred. Those cases give one question, and are not accused.
    """
    fits = rule.fitting(cases)
    mostly_fit = 2 * sum(fits) >= len(fits)
    columns: dict[int | None, list[tuple[Case, bool]]] = defaultdict(list)
    for case, fit in zip(cases, fits, strict=True):
        entry = tested_entry(case)
        columns[entry.measure_index if entry and mostly_fit else None].append((case, fit))
    kept: list[tuple[Case, bool]] = []
    suspect: list[tuple[Case, bool]] = []
    for column in columns.values():
        misses = sum(not fit for _, fit in column)
        if misses > 1 and misses > 0.6 * len(column):
            suspect += column
        else:
            kept += column
    if kept:
        yield Proposal(rule, [case for case, _ in kept])
    if missed := [entry for case, fit in suspect if not fit and (entry := tested_entry(case))]:
        yield Question(
            f"{rule.id}-unread",
            rule.says,
            f"a look at the table. {len(missed)} of {len(suspect)} values miss, from "
            f"{missed[0].label} on, so we may have misread its headings or its units",
            missed[0],
        )


def is_followed(fits: Sequence[bool], fits_per_miss: int = 3) -> bool:
    """Say whether enough cases fit a convention for the others to be held to it.

    They do if there is a case at all, and at least `fits_per_miss` fit for each one that misses.
    """
    misses = len(fits) - sum(fits)
    return bool(fits) and sum(fits) >= fits_per_miss * misses


def best_convention(options: Sequence[Proposal], fits_per_miss: int = 3) -> Proposal | None:
    """Choose, among rival readings of a table, the one that most cases fit, if any is followed.

    A reading is followed if `fits_per_miss` of its cases fit for each that misses. It needs two
    that fit, unless `fits_per_miss` is 1. A case that misses the chosen reading and fits another is
    left out, since it may follow that one.
    """
    tried = [(option, _fits_unless_hopeless(option, fits_per_miss)) for option in options]
    followed = [
        (option, fits)
        for option, fits in tried
        if is_followed(fits, fits_per_miss) and sum(fits) >= min(fits_per_miss, 2)
    ]
    if not followed:
        return None
    best, _ = max(followed, key=lambda pair: (sum(pair[1]), -len(pair[1])))
    return without_explained_misses(best, options)


def _fits_unless_hopeless(option: Proposal, fits_per_miss: int) -> list[bool]:
    """Say which cases fit, or return nothing once too many miss for the rule to be followed."""
    fits: list[bool] = []
    misses = 0
    for case in option.cases:
        fits.append(option.rule.fits(case))
        misses += not fits[-1]
        if len(option.cases) - misses < fits_per_miss * misses:
            return []
    return fits


def without_explained_misses(proposal: Proposal, readings: Sequence[Proposal]) -> Proposal:
    """Drop each case that misses its rule, if its printed value fits one of the other readings."""
    missed = {tested_operand(case) for case in proposal.cases if not proposal.rule.fits(case)}
    explained = {
        tested_operand(case)
        for reading in readings
        for case in reading.cases
        if tested_operand(case) in missed and reading.rule.fits(case)
    }
    kept = [
        c for c in proposal.cases if tested_operand(c) not in explained or proposal.rule.fits(c)
    ]
    return replace(proposal, cases=kept)


def entries_in(case: Case) -> list[TableEntry]:
    """List every table cell that a case reads, including those inside its sums and means."""
    pools = (
        operand.entries if isinstance(operand, PooledEntries) else [entry_of(operand)]
        for operand in case.values()
    )
    return [entry for pool in pools for entry in pool if entry]


_FOOTNOTE = re.compile(r"\^[a-z]\b|[\u2020\u2021\u00a7]")


@dataclass(frozen=True)
class _Excuse:
    """Something that a paper may say which would explain a miss of certain rules."""

    rule_ids: str
    """A pattern for the ids of the rules whose misses it can explain."""
    word_lists: tuple[str, ...]
    """The entries of `words.toml` by which a paper says it."""
    question: str
    """What a reader would then need to know, as it reads after "to know whether"."""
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
    """Finds words in a table's caption or notes, or in the `prose`, that may explain a miss."""

    table: StructuredTable
    prose: str

    @cached_property
    def _quotations(self) -> dict[_Excuse, str]:
        """Return the paper's own words for each excuse that it makes for this table.

        Words that only explain a column of gains, such as "Imp. is the improvement over the rest",
        excuse no other column.
        """
        table = self.table
        labels = {text for path in (*table.headings, *table.labels) for text in path}
        stems = {text[:3].lower() for text in labels if DERIVED.regex.match(text)}
        words = " | ".join([table.caption, table.printed.notes, *table.corner])
        quotations = {}
        for excuse in _EXCUSES:
            text = f"{words} {self.prose if excuse.in_prose else ''}"
            matches = (m for name in excuse.word_lists for m in WORDS[name].regex.finditer(text))
            for match in sorted(matches, key=re.Match.end):
                if not (DERIVED.find(match[0]) and any(stem in match[0].lower() for stem in stems)):
                    quotations[excuse] = match[0]
        return quotations

    def needed_to_accuse(self, rule: NumberRule, case: Case) -> str:
        """Say what must be known before a case that misses its rule is accused, or else nothing.

        The text is a question's `needs`. It is empty if neither the paper's words nor a footnote
        mark may explain the miss.
        """
        entry = tested_entry(case)
        if entry is None:
            return ""
        missed = f"{entry.cell.text} at {entry.label} misses"
        at_most = rule.at_most()
        for excuse, quotation in self._quotations.items():
            answers = re.fullmatch(excuse.rule_ids, rule.id)
            if answers and (not excuse.only_below or at_most.fits(case)):
                return (
                    f'to know whether {excuse.question}. {missed}, but the paper says "{quotation}"'
                )
        row_text = " ".join([entry.cell.text, *self.table.labels[entry.row]])
        if _CONVENTIONS.fullmatch(rule.id) and _FOOTNOTE.search(row_text):
            return f"a look at its footnote, which may explain why {missed}"
        return ""
