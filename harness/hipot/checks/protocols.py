"""The one set of assumptions under which all the re-run cells of a printed table are graded."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from hipot.checks.cells import Cell, cells_of
from hipot.checks.matching import DECLARED_LEVEL, SEARCHED_LEVEL, TOLERANCE, Fit, Match, Row
from hipot.checks.scores import (
    Scores,
    Variant,
    Wanted,
    names_in,
    replaced_by,
    row_names,
    wanted_by,
)
from hipot.checks.weighing import Label
from hipot.formula.evaluate import Names
from hipot.printed.numbers import parse_printed
from hipot.records import Score
from hipot.spec.scope import Scope, as_text
from hipot.spec.score_claims import RerunClaim


@dataclass(frozen=True)
class Target:
    """A printed cell that a re-run should match."""

    cell: Cell
    claim: RerunClaim
    column: str

    @property
    def text(self) -> str:
        return str(self.cell.row(as_text)[self.column])

    @property
    def reduce(self) -> str:
        own = self.claim.columns[self.column]
        return (own if "reduce" in own.model_fields_set else self.claim.scores).reduce

    @property
    def named(self) -> list[str]:
        return names_in([self.claim.scores, self.claim.columns[self.column]])

    def wanted(self, replaced: Names | None = None) -> Wanted:
        names = row_names(self.cell, replaced)
        return wanted_by(names, self.claim.scores, self.claim.columns[self.column])

    def match(self, scores: Sequence[Score]) -> Match | None:
        """None unless there are two numbers to compare."""
        printed = parse_printed(self.text)
        if printed is None or not scores or any(score.value is None for score in scores):
            return None
        tolerance = TOLERANCE if self.claim.tolerance is None else self.claim.tolerance
        perfect = self.claim.columns[self.column].times or self.claim.scores.times or 1
        return Match(printed, scores, self.reduce, tolerance, perfect)


def targets_of(scope: Scope, claim: RerunClaim) -> Iterator[Target]:
    for cell in cells_of(scope, claim):
        yield from (Target(cell, claim, column) for column in claim.columns)


def decisive(scores: Sequence[Score]) -> bool:
    """They come from a full run on the paper's own data."""
    return all(score.evidence == "paper-data" and not score.shortened for score in scores)


class Rerun:
    """A printed cell, with its scores under the declared assumptions and each alternative."""

    def __init__(self, target: Target, scores: Scores) -> None:
        self.target, self.wanted = target, target.wanted()
        self.scores: dict[Label, list[Score]] = {None: scores.repeats(self.wanted, None)}
        self.reads = [*target.named, *scores.read_by(self.scores[None])]
        variants = scores.variants(self.reads, target.claim.rests_on) if self.scores[None] else []
        self.variants = {variant.label: variant for variant in variants}
        for label, variant in self.variants.items():
            self.scores[label] = scores.repeats(target.wanted(replaced_by(variant)), variant)
        self.matches = {label: target.match(found) for label, found in self.scores.items()}

    def own(self, label: Label) -> Label:
        """An alternative that has no bearing on this cell leaves it as declared."""
        return label if label in self.scores else None

    def decided(self, label: Label) -> Match | None:
        match = self.matches[self.own(label)]
        return match if match and decisive(match.scores) else None


class TableProtocol:
    """The declared assumptions, unless the table itself shows that one alternative is right."""

    def __init__(self, reruns: Iterable[Rerun]) -> None:
        self.reruns = [rerun for rerun in reruns if rerun.decided(None)]
        self.variants = {label: v for rerun in self.reruns for label, v in rerun.variants.items()}
        self.fits = {
            label: Fit(filter(None, (rerun.decided(label) for rerun in self.reruns)))
            for label in (None, *self.variants)
        }
        count = len(self.reruns)
        self._whole = whole = {n: fit for n, fit in self.fits.items() if len(fit.matches) == count}
        best, searched = min(whole, key=lambda n: whole[n].misfit), SEARCHED_LEVEL / len(whole)
        self.label: Label = None
        self.level = DECLARED_LEVEL
        self.ruled_out: set[Label] = set()
        """By this table, or by another that is graded under the same set."""
        if whole[best].matched > whole[None].matched and whole[best].luck() <= searched:
            self.label, self.level = best, searched

    @property
    def fit(self) -> Fit:
        return self.fits[self.label]

    def follow(self, label: str) -> None:
        """Take an alternative that another table confirms, unless this one fits it worse."""
        if (
            not self.label
            and label in self._whole
            and self._whole[label].matched >= self.fit.matched
        ):
            self.label = label

    def confirmed_by(self, rows: Collection[Row]) -> bool:
        """Methods with nothing to train have no other excuse, so half of them must match."""
        exact = [self.fit.reproduces(r) for r in rows if not self.fit.rows[r][0].scores[0].trained]
        return 2 * sum(exact) >= len(exact) and self.fit.luck(rows) <= self.level

    def other_rows(self, match: Match) -> list[Row]:
        """Of the same data set: another may well have had another protocol."""
        return [row for row in self.fit.rows if row[0] == match.row[0] and row != match.row]

    def speaks_against(self) -> set[Label]:
        """Alternatives that spoil rows which match too closely for luck."""
        ruled_out = set()
        for label in self.fits.keys() - {self.label}:
            pairs = ((r.decided(self.label), r.decided(label)) for r in self.reruns)
            moved = [(a, b) for a, b in pairs if a and b and a.centre != b.centre]
            spoilt = {ours.row for ours, its in moved if not its.how}
            if self.fit.luck(spoilt, among=len({ours.row for ours, _ in moved})) <= self.level:
                ruled_out.add(label)
        return ruled_out


@dataclass(frozen=True)
class Protocol:
    """What the printed tables show about how some scores were made."""

    variant: Variant | None = None
    confirmed: bool = False
    ruled_out: set[Label] = field(default_factory=set)


def _made_by(score: Score) -> tuple[str, str, str]:
    return score.experiment, score.dataset, score.protocol


class Protocols:
    """Those of all the tables of a spec. Orderings and findings on the same runs follow them."""

    def __init__(self, reruns: Iterable[Rerun]) -> None:
        by_table = defaultdict(list)
        for rerun in reruns:
            by_table[rerun.target.claim.for_each].append(rerun)
        self.tables: Mapping[str, TableProtocol] = {
            table: TableProtocol(own) for table, own in by_table.items()
        }
        # An assumption is one about the paper, so what one table shows of it serves the others.
        tables = self.tables.values()
        if len(shown := {table.label for table in tables if table.label}) == 1:
            for table in tables:
                table.follow(*shown)
        ruled_out: dict[Label, set[Label]] = defaultdict(set)
        for table in tables:
            ruled_out[table.label] |= table.speaks_against()
        for table in tables:
            table.ruled_out = ruled_out[table.label]

    def of(self, scores: Iterable[Score]) -> Protocol:
        """Nothing is confirmed unless all that these scores come from is, under one set."""
        confirming: list[TableProtocol] = []
        for source in {_made_by(score) for score in scores}:
            own = [table for table in self.tables.values() if self._confirms(table, source)]
            if not own:
                return Protocol()
            confirming += own
        if len({table.label for table in confirming}) != 1:
            return Protocol()
        first = confirming[0]
        ruled_out = {label for table in confirming for label in table.ruled_out}
        return Protocol(first.variants[first.label] if first.label else None, True, ruled_out)

    @staticmethod
    def _confirms(table: TableProtocol, source: tuple[str, str, str]) -> bool:
        rows = {match.row for match in table.fit.matches if _made_by(match.scores[0]) == source}
        return bool(rows) and table.confirmed_by(rows)
