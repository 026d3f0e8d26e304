"""How a printed cell compares with its re-run, and whether a table's matches could be luck.

The one set of assumptions under which all the re-run cells of a printed table are graded.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hipot.checks.cells import ClaimRow, cells_of
from hipot.checks.scores import (
    Scores,
    Variant,
    Wanted,
    names_in_selectors,
    reduced,
    replaced_by,
    row_names,
    wanted_by,
)
from hipot.checks.significance import SAME_TEST
from hipot.checks.weighing import Label
from hipot.formula.evaluate import Names
from hipot.printed.numbers import Printed, parse_printed
from hipot.reasons import NumberReason, PlainReason, Reason
from hipot.records import Score
from hipot.spec.claims import RerunClaim
from hipot.spec.scope import Scope, as_text

TOLERANCE = 0.05
DECLARED_LEVEL = 0.05
"""The most luck that may confirm the protocol that a spec declares."""
SEARCHED_LEVEL = 0.01
"""The same for the best of many protocols, shared among all that were tried."""

_FAIL_LEVEL = 0.005
# A wrong protocol is taken to land anywhere within 20% of print, or within 5% where the table's
# own values lie that close together, as accuracies do.
_WIDEST, _NARROWEST = 0.4, 0.1
_GIVEN_ONE = 0.02
"""Where it gets one metric right, it is taken to get the next within 1%."""
_FLOAT_ERROR = 1e-9

RerunKey = tuple[object, ...]


@dataclass(frozen=True)
class Match:
    """A printed value beside the repeats of its re-run, none of them undefined."""

    printed: Printed
    scores: Sequence[Score]
    reduce: str = "mean"
    tolerance: float = TOLERANCE
    """A trained method holds within it, and no method fails within it."""
    perfect: float = 1
    """The highest that a score such as accuracy can be: 100 if it is printed in percent."""

    @cached_property
    def centre(self) -> float:
        return reduced(self.scores, self.reduce)

    @cached_property
    def runs(self) -> list[float]:
        """One value for each seed."""
        by_seed = defaultdict(list)
        for score in self.scores:
            by_seed[score.seed].append(score)
        return [reduced(own, self.reduce) for own in by_seed.values()]

    @cached_property
    def tame_runs(self) -> list[float]:
        """Without those that diverged, which would stretch the spread over any printed value."""
        median = float(np.median(self.runs))
        return [run for run in self.runs if abs(run - median) <= abs(median)] or [median]

    @property
    def spread(self) -> tuple[float, float]:
        return min(self.tame_runs), max(self.tame_runs)

    @property
    def row(self) -> RerunKey:
        """What was run. The cells of a row are different metrics of the same forecasts."""
        first = self.scores[0]
        return first.dataset, first.experiment, first.model, first.horizon, first.lookback

    @property
    def metric(self) -> str:
        return self.scores[0].metric

    @property
    def allowed(self) -> float:
        return self.tolerance if self.scores[0].trained else 0.0

    def size(self, value: float) -> float:
        """What a gap is a share of. From an accuracy of 95% to 99.9% is no small step."""
        highest = max(self.printed.value, self.centre)
        bounded = self.scores[0].better == "higher" and highest <= self.perfect
        return min(abs(value), self.perfect - value) if bounded else abs(value)

    @property
    def in_other_units(self) -> bool:
        """A share that is printed in percent, with no `times: 100` to say so."""
        higher = self.scores[0].better == "higher" and self.perfect == 1
        return higher and self.centre <= 1 < self.printed.low <= 100

    def _relative(self, gap: float) -> float:
        size = (self.size(self.printed.value) + self.size(self.centre)) / 2
        return gap / size if size else math.inf if gap else 0.0

    @property
    def miss(self) -> float:
        """How far the re-run lies outside the printed value's rounding, as a share of both."""
        gap = max(self.printed.low - self.centre, self.centre - self.printed.high, 0.0)
        return self._relative(gap)

    @cached_property
    def how(self) -> Reason | None:
        """Within what the two agree, or None if they do not."""
        printed, (low, high) = self.printed, self.spread
        if self.miss <= _FLOAT_ERROR:
            return PlainReason(kind="within-rounding")
        if abs(self.centre - printed.value) <= self.allowed * self.size(printed.value):
            whole = self.size(printed.value) == abs(printed.value)
            return NumberReason(
                kind="within-tolerance" if whole else "within-shortfall", numbers=(self.allowed,)
            )
        if low < high and low <= printed.high and printed.low <= high:
            return PlainReason(kind="within-spread")
        return None

    @property
    def cut_off(self) -> bool:
        """The printed digits are the re-run's, cut off and not rounded."""
        beyond = (self.centre - self.printed.value) * math.copysign(1, self.printed.value)
        return 0 <= beyond < self.printed.step

    @property
    def worse(self) -> bool | None:
        """Whether the re-run is on the worse side of print. None for a metric with no sides."""
        better = self.scores[0].better
        return better and (self.centre > self.printed.value) == (better == "lower")

    def surely_worse(self, doubt: float) -> bool:
        """Worse by the tolerance and `doubt` more, and by more than a lucky seed could make up."""
        if self.how or self.cut_off or not self.worse or self.miss <= self.tolerance + doubt:
            return False
        if abs(self.centre - self.printed.value) <= self.tolerance * abs(self.printed.value):
            return False
        sign = 1 if self.scores[0].better == "lower" else -1
        limit = max(sign * self.printed.low, sign * self.printed.high)
        limit += self.printed.spread.value if self.printed.spread else 0
        runs = sign * np.array(self.tame_runs)
        if min(sign * run for run in self.runs) <= limit:
            return False
        if self.scores[0].seed is None:
            return True
        if len(runs) < 2:
            return False
        from scipy.special import stdtrit

        # The paper's run is one more draw: it has to fall outside the prediction interval.
        reach = stdtrit(len(runs) - 1, 1 - _FAIL_LEVEL) * math.sqrt(1 + 1 / len(runs))
        return bool(runs.mean() - reach * runs.std(ddof=1) > limit)

    def chance(self, window: float) -> float:
        """That a value anywhere in a window of this relative width comes so close."""
        printed = self.printed
        width = max(2 * abs(self.centre - printed.value), printed.high - printed.low)
        return min(1.0, self._relative(width) / window) if self.how and width else 1.0

    def repeats(self, other: "Match") -> bool:
        """The two re-runs are so alike that a printed value near one is near the other."""
        gap, rounding = abs(self.centre - other.centre), self.printed.high - self.printed.low
        same = (self.row[0], self.metric) == (other.row[0], other.metric)
        return same and (gap <= rounding or self._relative(gap) <= max(self.allowed, other.allowed))

    @property
    def misfit(self) -> float:
        """Cauchy's loss, under which a few wrong cells do not outvote many exact ones."""
        rounding = min(1.0, self._relative(self.printed.high - self.printed.low))
        return math.log1p((2 * self.miss / max(rounding, self.allowed, _FLOAT_ERROR)) ** 2)


def _chance_of_row(cells: Sequence[Match], windows: Mapping[str, float]) -> float:
    """Metrics move together, so a second one adds only what it pins down beyond the first."""
    chances = [cell.chance(windows[cell.metric]) for cell in cells]
    if (worst := max(chances)) == 1:
        return 1.0
    first = cells[chances.index(worst)].metric
    same = {first, SAME_TEST.get(first), *(a for a, b in SAME_TEST.items() if b == first)}
    return worst * min((c.chance(_GIVEN_ONE) for c in cells if c.metric not in same), default=1)


class TableFit:
    """The cells of one table under one set of assumptions."""

    def __init__(self, matches: Iterable[Match]) -> None:
        self.matches = list(matches)
        self.rows: dict[RerunKey, list[Match]] = defaultdict(list)
        for match in self.matches:
            self.rows[match.row].append(match)

    @property
    def matched(self) -> int:
        return sum(match.how is not None for match in self.matches)

    @property
    def misfit(self) -> float:
        return sum(match.misfit for match in self.matches) / max(len(self.matches), 1)

    def reproduces(self, row: RerunKey) -> bool:
        return all(match.how for match in self.rows[row])

    @cached_property
    def _chances(self) -> dict[RerunKey, float]:
        """Of each row, that a wrong protocol comes as close in all its cells."""
        printed = defaultdict(list)
        for match in self.matches:
            printed[match.metric].append(match.size(match.printed.value))
        windows = {
            metric: float(np.clip(np.ptp(values) / (np.mean(values) or 1), _NARROWEST, _WIDEST))
            for metric, values in printed.items()
        }
        return {row: _chance_of_row(own, windows) for row, own in self.rows.items()}

    @cached_property
    def _twins(self) -> dict[RerunKey, RerunKey]:
        """For each row, the first of those that match by one and the same coincidence."""
        leads = (own[0] for row, own in self.rows.items() if self._chances[row] < 1)
        twins, first = {}, None
        for match in sorted(leads, key=lambda m: (m.row[0], m.metric, m.centre)):
            first = first if first and first.repeats(match) else match
            twins[match.row] = first.row
        return twins

    def luck(self, rows: Iterable[RerunKey] | None = None, among: int = 0) -> float:
        """The chance that a wrong protocol reproduces as many of these rows, as closely.

        If the rows were picked from more, `among` is how many those were.
        """
        groups = defaultdict(list)
        for row in self.rows if rows is None else rows:
            groups[self._twins.get(row, row)].append(self._chances[row])
        chances = np.sort([min(1, len(own) * min(own)) for own in groups.values()])
        if not (chances < 1).any():
            return 1.0
        from scipy.special import betainc

        # That k or more rows come as close as the k-th closest did, at the most telling k.
        count, k = max(among, len(chances)), np.arange(1, len(chances) + 1)
        return min(1.0, count * float(betainc(k, count - k + 1, chances).min()))

    def doubt(self, rows: Iterable[RerunKey]) -> float:
        """Three times the usual miss of those rows that match. A right cell can miss as much."""
        misses = [m.miss for row in rows if self.reproduces(row) for m in self.rows[row]]
        return 3 * math.sqrt(np.mean(np.square(misses))) if misses else math.inf


@dataclass(frozen=True)
class PrintedResult:
    """A printed cell that a re-run should match."""

    cell: ClaimRow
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
        return names_in_selectors([self.claim.scores, self.claim.columns[self.column]])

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


def targets_of(scope: Scope, claim: RerunClaim) -> Iterator[PrintedResult]:
    for cell in cells_of(scope, claim):
        yield from (PrintedResult(cell, claim, column) for column in claim.columns)


def decisive(scores: Sequence[Score]) -> bool:
    """They come from a full run on the paper's own data."""
    return all(score.evidence == "paper-data" and not score.shortened for score in scores)


class Rerun:
    """A printed cell, with its scores under the declared assumptions and each alternative."""

    def __init__(self, target: PrintedResult, scores: Scores) -> None:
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
            label: TableFit(filter(None, (rerun.decided(label) for rerun in self.reruns)))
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
    def fit(self) -> TableFit:
        return self.fits[self.label]

    def follow(self, label: str) -> None:
        """Take an alternative that another table confirms, unless this one fits it worse."""
        if (
            not self.label
            and label in self._whole
            and self._whole[label].matched >= self.fit.matched
        ):
            self.label = label

    def confirmed_by(self, rows: Collection[RerunKey]) -> bool:
        """Methods with nothing to train have no other excuse, so half of them must match."""
        exact = [self.fit.reproduces(r) for r in rows if not self.fit.rows[r][0].scores[0].trained]
        return 2 * sum(exact) >= len(exact) and self.fit.luck(rows) <= self.level

    def other_rows(self, match: Match) -> list[RerunKey]:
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
class ConfirmedProtocol:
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

    def of(self, scores: Iterable[Score]) -> ConfirmedProtocol:
        """Nothing is confirmed unless all that these scores come from is, under one set."""
        confirming: list[TableProtocol] = []
        for source in {_made_by(score) for score in scores}:
            own = [table for table in self.tables.values() if self._confirms(table, source)]
            if not own:
                return ConfirmedProtocol()
            confirming += own
        if len({table.label for table in confirming}) != 1:
            return ConfirmedProtocol()
        first = confirming[0]
        ruled_out = {label for table in confirming for label in table.ruled_out}
        return ConfirmedProtocol(
            first.variants[first.label] if first.label else None, True, ruled_out
        )

    @staticmethod
    def _confirms(table: TableProtocol, source: tuple[str, str, str]) -> bool:
        rows = {match.row for match in table.fit.matches if _made_by(match.scores[0]) == source}
        return bool(rows) and table.confirmed_by(rows)
