"""Works out from a printed table whether our re-run follows the paper's protocol.

A *protocol* is one set of assumptions about how the paper made its results. A miss can count
against the paper only if the protocol is *confirmed*: other rows match their re-runs more closely
than a wrong protocol would by chance. The classes build on each other:

    PrintedResult   a printed cell that a re-run should give
    Match           how close the re-run comes to it, under one protocol
    Rerun           the cell with its scores and its match under each alternative
    TableFit        the matches of a table under one protocol, and their p-value
    TableProtocol   the protocol under which a table is graded, and those that it rules out
    Protocols       the same for all tables of a spec, for orderings and findings to follow
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hipot.checks.cells import ClaimRow, claim_rows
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
"""The relative miss within which a trained model's re-run holds, unless the claim sets another."""
DECLARED_LEVEL = 0.05
"""The largest p-value at which a table confirms the protocol that the spec declares."""
SEARCHED_LEVEL = 0.01
"""When n protocols are tried, the best must reach a p-value of this over n (after Bonferroni)."""

_FAIL_LEVEL = 0.005
# A wrong protocol is taken to land anywhere within 20% of print, or within 5% where the table's
# own values lie that close together, as accuracies do.
_WIDEST_WINDOW, _NARROWEST_WINDOW = 0.4, 0.1
_SECOND_METRIC_WINDOW = 0.02
"""A wrong protocol that gets one metric right is taken to get the next within 1%."""
_FLOAT_ERROR = 1e-9


class RerunKey(NamedTuple):
    """What was run for one row of a table, whose cells are different metrics of that run."""

    dataset: str
    experiment: str
    model: str
    horizon: int | None
    lookback: int | None


@dataclass(frozen=True)
class Match:
    """A printed value beside the scores of its re-run, none of which is undefined."""

    printed: Printed
    scores: Sequence[Score]
    reduce: str = "mean"
    tolerance: float = TOLERANCE
    """The relative miss within which a trained method holds, and no method fails."""
    perfect: float = 1
    """The highest that a score such as accuracy can be: 100 if it is printed in percent."""

    @cached_property
    def centre(self) -> float:
        """The re-run's result: the mean of its scores, or the statistic that the claim asks for."""
        return reduced(self.scores, self.reduce)

    @cached_property
    def runs(self) -> list[float]:
        """The re-run's result for each seed."""
        by_seed = defaultdict(list)
        for score in self.scores:
            by_seed[score.seed].append(score)
        return [reduced(scores, self.reduce) for scores in by_seed.values()]

    @cached_property
    def runs_without_outliers(self) -> list[float]:
        """The result for each seed, without those further from the median than zero is.

        A run that diverged would stretch the spread over any printed value.
        """
        median = float(np.median(self.runs))
        return [run for run in self.runs if abs(run - median) <= abs(median)] or [median]

    @property
    def spread(self) -> tuple[float, float]:
        """The lowest and the highest result over the seeds, outliers apart."""
        return min(self.runs_without_outliers), max(self.runs_without_outliers)

    @cached_property
    def row(self) -> RerunKey:
        """The data set, model and settings that were run, which the cells of a row share."""
        first = self.scores[0]
        return RerunKey(first.dataset, first.experiment, first.model, first.horizon, first.lookback)

    @property
    def metric(self) -> str:
        """The name of the metric that the cell reports."""
        return self.scores[0].metric

    @property
    def allowed_miss(self) -> float:
        """The relative miss that still holds: the tolerance, or 0 if there is nothing to train."""
        return self.tolerance if self.scores[0].trained else 0.0

    def scale_of(self, value: float) -> float:
        """Return the magnitude against which a gap from this value is measured.

        That is the value's own size, or its shortfall from a perfect score if that is less: from an
        accuracy of 95% to 99.9% is no small step.
        """
        highest = max(self.printed.value, self.centre)
        bounded = self.scores[0].better == "higher" and highest <= self.perfect
        return min(abs(value), self.perfect - value) if bounded else abs(value)

    @property
    def in_other_units(self) -> bool:
        """Whether the paper seems to print in percent a score that the re-run gives as a share."""
        higher = self.scores[0].better == "higher" and self.perfect == 1
        return higher and self.centre <= 1 < self.printed.low <= 100

    def _relative(self, gap: float) -> float:
        """Express a gap as a share of the mean scale of the printed value and the re-run."""
        scale = (self.scale_of(self.printed.value) + self.scale_of(self.centre)) / 2
        if not scale:
            return math.inf if gap else 0.0
        return gap / scale

    @property
    def miss(self) -> float:
        """The relative distance from the re-run to the nearest value that rounds as printed."""
        gap = max(self.printed.low - self.centre, self.centre - self.printed.high, 0.0)
        return self._relative(gap)

    @cached_property
    def agreement(self) -> Reason | None:
        """The way in which re-run and print agree: by rounding, tolerance or spread; else None."""
        printed, (low, high) = self.printed, self.spread
        if self.miss <= _FLOAT_ERROR:
            return PlainReason(kind="within-rounding")
        if abs(self.centre - printed.value) <= self.allowed_miss * self.scale_of(printed.value):
            whole = self.scale_of(printed.value) == abs(printed.value)
            return NumberReason(
                kind="within-tolerance" if whole else "within-shortfall",
                numbers=(self.allowed_miss,),
            )
        if low < high and low <= printed.high and printed.low <= high:
            return PlainReason(kind="within-spread")
        return None

    @property
    def cut_off(self) -> bool:
        """Whether the printed value is the re-run's with its last digits cut off, not rounded."""
        beyond = (self.centre - self.printed.value) * math.copysign(1, self.printed.value)
        return 0 <= beyond < self.printed.step

    @property
    def worse(self) -> bool | None:
        """Whether the re-run scores worse than print; None for a metric that has no better side."""
        better = self.scores[0].better
        return better and (self.centre > self.printed.value) == (better == "lower")

    def surely_worse(self, margin: float) -> bool:
        """Tell whether the re-run is worse than print by more than any noise could explain.

        The relative miss must exceed the tolerance plus `margin`, and every run must be worse than
        the printed value with its spread. Where seeds matter, print must also lie outside their
        one-sided 99.5% prediction interval.
        """
        if self.agreement or self.cut_off or not self.worse or self.miss <= self.tolerance + margin:
            return False
        if abs(self.centre - self.printed.value) <= self.tolerance * abs(self.printed.value):
            return False
        sign = 1 if self.scores[0].better == "lower" else -1
        limit = max(sign * self.printed.low, sign * self.printed.high)
        limit += self.printed.spread.value if self.printed.spread else 0
        runs = sign * np.array(self.runs_without_outliers)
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
        """Return the probability that a value drawn uniformly from a window matches this closely.

        `window` is its width relative to the value. A cell that does not match gives 1.
        """
        printed = self.printed
        width = max(2 * abs(self.centre - printed.value), printed.high - printed.low)
        return min(1.0, self._relative(width) / window) if self.agreement and width else 1.0

    def is_alike(self, other: "Match") -> bool:
        """Tell whether two re-runs are so close that a printed value near one is near the other."""
        gap, rounding = abs(self.centre - other.centre), self.printed.high - self.printed.low
        same = (self.row.dataset, self.metric) == (other.row.dataset, other.metric)
        allowed = max(self.allowed_miss, other.allowed_miss)
        return same and (gap <= rounding or self._relative(gap) <= allowed)

    @property
    def misfit(self) -> float:
        """The Cauchy loss of the miss, under which a few wrong cells do not outvote exact ones."""
        rounding = min(1.0, self._relative(self.printed.high - self.printed.low))
        return math.log1p((2 * self.miss / max(rounding, self.allowed_miss, _FLOAT_ERROR)) ** 2)


def _chance_of_row(cells: Sequence[Match], windows: Mapping[str, float]) -> float:
    """Return the probability that a wrong protocol matches all the cells of a row this closely.

    Metrics move together, so a second one adds only what it pins down beyond the first. `windows`
    has, for each metric, the relative width within which a wrong protocol lands.
    """
    chances = [cell.chance(windows[cell.metric]) for cell in cells]
    if (worst := max(chances)) == 1:
        return 1.0
    first = cells[chances.index(worst)].metric
    same = {first, SAME_TEST.get(first), *(a for a, b in SAME_TEST.items() if b == first)}
    further = (cell.chance(_SECOND_METRIC_WINDOW) for cell in cells if cell.metric not in same)
    return worst * min(further, default=1)


class TableFit:
    """How well the cells of one table match their re-runs, under one set of assumptions."""

    def __init__(self, matches: Iterable[Match]) -> None:
        """Group the matches of a table's cells by the row that they belong to."""
        self.matches = list(matches)
        self.rows: dict[RerunKey, list[Match]] = defaultdict(list)
        for match in self.matches:
            self.rows[match.row].append(match)

    @property
    def matched(self) -> int:
        """The number of cells that agree with their re-run."""
        return sum(match.agreement is not None for match in self.matches)

    @property
    def misfit(self) -> float:
        """The mean loss of the cells' misses, by which sets of assumptions are ranked."""
        return sum(match.misfit for match in self.matches) / max(len(self.matches), 1)

    def reproduces(self, row: RerunKey) -> bool:
        """Tell whether every cell of a row agrees with its re-run."""
        return all(match.agreement for match in self.rows[row])

    @cached_property
    def _chances(self) -> dict[RerunKey, float]:
        """For each row, the probability that a wrong protocol matches all its cells as closely."""
        printed = defaultdict(list)
        for match in self.matches:
            printed[match.metric].append(match.scale_of(match.printed.value))
        windows = {}
        for metric, values in printed.items():
            relative_range = np.ptp(values) / (np.mean(values) or 1)
            windows[metric] = float(np.clip(relative_range, _NARROWEST_WINDOW, _WIDEST_WINDOW))
        return {row: _chance_of_row(cells, windows) for row, cells in self.rows.items()}

    @cached_property
    def _representatives(self) -> dict[RerunKey, RerunKey]:
        """For each matching row, the first of the rows whose re-runs are nearly the same as its.

        Such rows would match by one and the same coincidence, so they count once.
        """
        leads = (cells[0] for row, cells in self.rows.items() if self._chances[row] < 1)
        in_order = sorted(leads, key=lambda match: (match.row.dataset, match.metric, match.centre))
        representatives, first = {}, None
        for match in in_order:
            first = first if first and first.is_alike(match) else match
            representatives[match.row] = first.row
        return representatives

    def p_value(self, rows: Iterable[RerunKey] | None = None, among: int = 0) -> float:
        """Return the probability that a wrong protocol matches as many of these rows, as closely.

        By default all rows count. If they were picked from more, `among` is how many those were.
        """
        groups = defaultdict(list)
        for row in self.rows if rows is None else rows:
            groups[self._representatives.get(row, row)].append(self._chances[row])
        chances = np.sort([min(1, len(group) * min(group)) for group in groups.values()])
        if not (chances < 1).any():
            return 1.0
        from scipy.special import betainc

        # Take the chance that k or more rows come as close as the k-th closest did, at the k that
        # makes it smallest, and allow for having tried every k.
        count, k = max(among, len(chances)), np.arange(1, len(chances) + 1)
        return min(1.0, count * float(betainc(k, count - k + 1, chances).min()))

    def margin(self, rows: Iterable[RerunKey]) -> float:
        """Return how far a correct cell may miss: three times the RMS miss of the rows that match.

        Only the given rows count. If none of them matches, the margin is infinite.
        """
        misses = [match.miss for row in rows if self.reproduces(row) for match in self.rows[row]]
        return 3 * math.sqrt(np.mean(np.square(misses))) if misses else math.inf


@dataclass(frozen=True)
class PrintedResult:
    """One cell of a printed table, which a claim says that a re-run should give."""

    row: ClaimRow
    claim: RerunClaim
    column: str

    @property
    def text(self) -> str:
        """The cell as it is printed."""
        return str(self.row.cells(as_text)[self.column])

    @property
    def reduce(self) -> str:
        """The statistic over repeats, such as "mean": the column's own, or else the claim's."""
        selector = self.claim.columns[self.column]
        return (selector if "reduce" in selector.model_fields_set else self.claim.scores).reduce

    @property
    def named(self) -> list[str]:
        """The columns and assumptions that the cell's selectors name in braces."""
        return names_in_selectors([self.claim.scores, self.claim.columns[self.column]])

    def wanted(self, replaced: Names | None = None) -> Wanted:
        """Return the fields of the scores that re-run this cell, with some names `replaced`."""
        names = row_names(self.row, replaced)
        return wanted_by(names, self.claim.scores, self.claim.columns[self.column])

    def match(self, scores: Sequence[Score]) -> Match | None:
        """Set the cell beside these scores; None unless there are two numbers to compare."""
        printed = parse_printed(self.text)
        if printed is None or not scores or any(score.value is None for score in scores):
            return None
        tolerance = TOLERANCE if self.claim.tolerance is None else self.claim.tolerance
        perfect = self.claim.columns[self.column].times or self.claim.scores.times or 1
        return Match(printed, scores, self.reduce, tolerance, perfect)


def printed_results(scope: Scope, claim: RerunClaim) -> Iterator[PrintedResult]:
    """Yield each printed cell that a re-run claim covers, row by row."""
    for row in claim_rows(scope, claim):
        yield from (PrintedResult(row, claim, column) for column in claim.columns)


def _is_decisive(scores: Sequence[Score]) -> bool:
    """Tell whether all these scores come from a full run on the paper's own data."""
    return all(score.evidence == "paper-data" and not score.shortened for score in scores)


class Rerun:
    """A printed cell, with its scores under the declared assumptions and each alternative."""

    def __init__(self, target: PrintedResult, scores: Scores) -> None:
        """Look up the cell's scores under each set of assumptions, and compare them with print."""
        self.target, self.wanted = target, target.wanted()
        self.scores: dict[Label, list[Score]] = {None: scores.repeats(self.wanted, None)}
        self.reads = [*target.named, *scores.read_by(self.scores[None])]
        """The names on which the cell's selectors and runs depend."""
        variants = scores.variants(self.reads, target.claim.rests_on) if self.scores[None] else []
        self.variants = {variant.label: variant for variant in variants}
        for label, variant in self.variants.items():
            self.scores[label] = scores.repeats(target.wanted(replaced_by(variant)), variant)
        self.matches = {label: target.match(runs) for label, runs in self.scores.items()}

    def effective_label(self, label: Label) -> Label:
        """Return an alternative's label, or None (as declared) if it does not touch this cell."""
        return label if label in self.scores else None

    def decisive_match(self, label: Label) -> Match | None:
        """Return the cell's match under an alternative, if from a full run on the paper's data."""
        match = self.matches[self.effective_label(label)]
        return match if match and _is_decisive(match.scores) else None


class TableProtocol:
    """The one set of assumptions under which all the re-run cells of a table are graded.

    It is the declared set, unless one alternative matches more cells, too closely for chance.
    """

    def __init__(self, reruns: Iterable[Rerun]) -> None:
        """Fit the table under each alternative, and choose the best if it is confirmed."""
        self.reruns = [rerun for rerun in reruns if rerun.decisive_match(None)]
        self.variants: dict[str, Variant] = {}
        for rerun in self.reruns:
            self.variants |= rerun.variants
        self.fits = {
            label: TableFit(filter(None, (rerun.decisive_match(label) for rerun in self.reruns)))
            for label in (None, *self.variants)
        }
        count = len(self.reruns)
        complete = {label: fit for label, fit in self.fits.items() if len(fit.matches) == count}
        self._complete_fits = complete
        self.label: Label = None
        """The alternative under which the table is graded, or None for the declared set."""
        self.level = DECLARED_LEVEL
        """The largest p-value that confirms it."""
        self.ruled_out: set[Label] = set()
        """The alternatives that this table rules out, or another that has the same `label`."""
        best = min(complete, key=lambda label: complete[label].misfit)
        level = SEARCHED_LEVEL / len(complete)
        if complete[best].matched > complete[None].matched and complete[best].p_value() <= level:
            self.label, self.level = best, level

    @property
    def fit(self) -> TableFit:
        """The table's matches under the set of assumptions that was chosen for it."""
        return self.fits[self.label]

    def follow(self, label: str) -> None:
        """Adopt an alternative that another table confirms, unless this one fits it worse.

        A table that has chosen an alternative of its own keeps that.
        """
        fit = self._complete_fits.get(label)
        if not self.label and fit and fit.matched >= self.fit.matched:
            self.label = label

    def confirmed_by(self, rows: Collection[RerunKey]) -> bool:
        """Tell whether these rows match their re-runs too closely for the protocol to be wrong.

        A method with nothing to train has no other excuse for a miss, so half of those must match.
        """
        untrained = [row for row in rows if not self.fit.rows[row][0].scores[0].trained]
        reproduced = sum(map(self.fit.reproduces, untrained))
        return 2 * reproduced >= len(untrained) and self.fit.p_value(rows) <= self.level

    def confirms(self, source: tuple[str, str, str]) -> bool:
        """Tell whether the table's rows from one experiment and data set confirm its protocol."""
        rows = {match.row for match in self.fit.matches if _source_of(match.scores[0]) == source}
        return bool(rows) and self.confirmed_by(rows)

    def other_rows(self, match: Match) -> list[RerunKey]:
        """List the table's other rows on a cell's data set; other data may have other protocols."""
        dataset = match.row.dataset
        return [row for row in self.fit.rows if row.dataset == dataset and row != match.row]

    def refuted_alternatives(self) -> set[Label]:
        """Return the alternatives that would spoil rows which match too closely for chance."""
        ruled_out = set()
        for label in self.fits.keys() - {self.label}:
            pairs = (
                (rerun.decisive_match(self.label), rerun.decisive_match(label))
                for rerun in self.reruns
            )
            moved = [(a, b) for a, b in pairs if a and b and a.centre != b.centre]
            spoilt = {chosen.row for chosen, other in moved if not other.agreement}
            if (
                self.fit.p_value(spoilt, among=len({chosen.row for chosen, _ in moved}))
                <= self.level
            ):
                ruled_out.add(label)
        return ruled_out


@dataclass(frozen=True)
class ConfirmedProtocol:
    """What the printed tables show about the protocol behind some scores."""

    variant: Variant | None = None
    """The alternative that they confirm, if it is not the declared set."""
    confirmed: bool = False
    ruled_out: set[Label] = field(default_factory=set)


def _source_of(score: Score) -> tuple[str, str, str]:
    """Return the experiment, data set and evaluation protocol that a score comes from."""
    return score.experiment, score.dataset, score.protocol


class Protocols:
    """The protocols of all the re-run tables of a spec, which claims on the same runs follow."""

    def __init__(self, reruns: Iterable[Rerun]) -> None:
        """Choose each table's protocol, and then share between tables what each one shows."""
        by_table = defaultdict(list)
        for rerun in reruns:
            by_table[rerun.target.claim.for_each].append(rerun)
        self.tables: Mapping[str, TableProtocol] = {
            table: TableProtocol(cells) for table, cells in by_table.items()
        }
        # An assumption is one about the paper, so what one table shows of it serves the others.
        tables = self.tables.values()
        if len(chosen := {table.label for table in tables if table.label}) == 1:
            for table in tables:
                table.follow(*chosen)
        ruled_out: dict[Label, set[Label]] = defaultdict(set)
        for table in tables:
            ruled_out[table.label] |= table.refuted_alternatives()
        for table in tables:
            table.ruled_out = ruled_out[table.label]

    def of(self, scores: Iterable[Score]) -> ConfirmedProtocol:
        """Return what the tables confirm about the runs behind these scores.

        Nothing is confirmed unless all of those runs are, and under one set of assumptions.
        """
        confirming: list[TableProtocol] = []
        for source in {_source_of(score) for score in scores}:
            tables = [table for table in self.tables.values() if table.confirms(source)]
            if not tables:
                return ConfirmedProtocol()
            confirming += tables
        if len({table.label for table in confirming}) != 1:
            return ConfirmedProtocol()
        first = confirming[0]
        ruled_out = {label for table in confirming for label in table.ruled_out}
        variant = first.variants[first.label] if first.label else None
        return ConfirmedProtocol(variant, confirmed=True, ruled_out=ruled_out)
