"""How a printed cell compares with its re-run, and whether a table's matches could be luck."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hipot.checks.scores import reduced
from hipot.checks.significance import SAME_TEST
from hipot.printed.numbers import Printed
from hipot.reasons import NumberReason, PlainReason, Reason
from hipot.records import Score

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

Row = tuple[object, ...]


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
    def row(self) -> Row:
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


class Fit:
    """The cells of one table under one set of assumptions."""

    def __init__(self, matches: Iterable[Match]) -> None:
        self.matches = list(matches)
        self.rows: dict[Row, list[Match]] = defaultdict(list)
        for match in self.matches:
            self.rows[match.row].append(match)

    @property
    def matched(self) -> int:
        return sum(match.how is not None for match in self.matches)

    @property
    def misfit(self) -> float:
        return sum(match.misfit for match in self.matches) / max(len(self.matches), 1)

    def reproduces(self, row: Row) -> bool:
        return all(match.how for match in self.rows[row])

    @cached_property
    def _chances(self) -> dict[Row, float]:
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
    def _twins(self) -> dict[Row, Row]:
        """For each row, the first of those that match by one and the same coincidence."""
        leads = (own[0] for row, own in self.rows.items() if self._chances[row] < 1)
        twins, first = {}, None
        for match in sorted(leads, key=lambda m: (m.row[0], m.metric, m.centre)):
            first = first if first and first.repeats(match) else match
            twins[match.row] = first.row
        return twins

    def luck(self, rows: Iterable[Row] | None = None, among: int = 0) -> float:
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

    def doubt(self, rows: Iterable[Row]) -> float:
        """Three times the usual miss of those rows that match. A right cell can miss as much."""
        misses = [m.miss for row in rows if self.reproduces(row) for m in self.rows[row]]
        return 3 * math.sqrt(np.mean(np.square(misses))) if misses else math.inf
