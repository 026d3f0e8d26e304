"""Finds where a script's forecasts end in the data, and which of them lie past that end.

Chooses the changes to make to the data, and judges the forecasts that they move.

If the last `k` rows that reach a forecast are changed, at most `k` forecasts may move. Where the
values that are forecast can be found in the data, the rule is exact: no forecast of a changed row's
own time, or of an earlier one, may move.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, count

import numpy as np
from numpy.typing import NDArray

from hipot.leaks.bench import Bench, Probe
from hipot.leaks.datafile import DataStretch
from hipot.leaks.streams import ForecastStream, Mask, StreamResponse, moved_columns
from hipot.leaks.verdicts import BlindSpot, Caveat, SameRowInputs

_MOST_GUESSES = 10


def _long_copies(bench: Bench, shortest: int) -> Iterator[DataStretch]:
    """The stretches of the data that the script holds in variables."""
    tables = (table for _, table in bench.base.first.values() if len(table) >= shortest)
    return filter(None, (bench.dater.find(table[:, -1]) for table in tables))


def _guesses(bench: Bench, streams: Sequence[ForecastStream]) -> list[int]:
    guesses = []
    truths = [(copy, stream) for stream in streams for copy in stream.truths]
    for copy, stream in sorted(truths, key=lambda pair: -pair[0].end):
        guesses += [copy.end + shift for shift in (0, -1, 1, -len(stream) // 3)]
        guesses += [int(copy.rows[0]) - back for back in (0, 1)] * stream.recursive
    for end in sorted({copy.end for copy in _long_copies(bench, len(bench.data) // 100)})[-2:]:
        guesses += [end, end - 1, end + 1]
    return [*guesses, len(bench.data) - 1, len(bench.data) - 2]


def last_row(bench: Bench, streams: Sequence[ForecastStream]) -> int:
    """The last that reaches one of the forecasts, or -1. Guesses spare most of a bisection."""
    low, high, guesses = -1, len(bench.data), _guesses(bench, streams)
    for tries in count():
        if high - low <= 1:
            break
        likely = (row for row in guesses if low < row < high and tries < _MOST_GUESSES)
        cut = next(likely, (low + high) // 2)
        moving = [one for s in streams if (one := bench.response(s, Probe(cut))).count]
        low, high = (cut, high) if moving else (low, cut)
        # As many rows follow the cut as forecasts moved, if there is one forecast for each.
        partly = [one.count for one in moving if one.count < len(one.stream)]
        guesses = [cut + moved - back for moved in partly[:1] for back in (1, 0)] + guesses
    return low


def gap_ends(bench: Bench, targets: set[int]) -> Iterator[NDArray[np.intp]]:
    """The rows after each sort of gap: the file's, a target's zeros, and what the script blanks."""

    def after(missing: NDArray[np.bool_]) -> NDArray[np.intp]:
        return 1 + np.flatnonzero(missing[:-1] & ~missing[1:])

    yield bench.data.gap_ends()
    yield from (after(bench.data.values[:, column] == 0) for column in targets)
    for _, table in bench.base.first.values():
        for values in table.T:
            ends = after(np.isnan(values))
            # A lag or a rolling mean leaves blanks only at the start.
            if ends.size > np.isnan(values[0]) and (copy := bench.dater.find(values)):
                rows = copy.rows[ends]
                yield rows[~np.isnan(bench.data.values[rows - 1, copy.column])]


def truth_of(stream: ForecastStream, last: int) -> DataStretch | None:
    """Another span of equal length may be at hand, so the truth must be near the last row."""
    half, by_end = len(stream) // 2, sorted(stream.truths, key=lambda copy: copy.end)
    near = [copy for copy in by_end if abs(copy.end - last) <= half]
    from_one_origin = [copy for copy in by_end if copy.end > last >= copy.rows[0] - 1 - half]
    certain = by_end if stream.source == "score" else []
    return next(iter(near[-1:] + from_one_origin + certain), None)


def is_past_the_end(bench: Bench, response: StreamResponse, last: int) -> bool:
    """From the response to a change of the last row. Such forecasts may use all the data."""
    stream, truth = response.stream, truth_of(response.stream, last)
    # The window from which a recursion starts may be as long as its forecasts, and is no truth.
    if stream.source != "model" or (truth and (truth.end > last or not stream.recursive)):
        return False
    if response.fits and response.fit_moved == "throughout":
        # A decomposition hides which rows were fitted, but not how many.
        fit, steps = response.fits[0], stream.forecasts.shape[1]
        used = [len(copy.rows) for copy in _long_copies(bench, fit.rows) if copy.end == last]
        fitted = fit.rows + fit.X.shape[1] + steps + 1
        return stream.one_by_one and min(used, default=last + 1) <= fitted
    if stream.one_by_one:
        return bool(response.own_inputs[0])
    return response.fit_moved == "in some rows" and bool(response.own_inputs.all())


def may_be_past_the_end(response: StreamResponse) -> bool:
    """The model was fitted to the changed rows, and no input of these forecasts is earlier."""
    if response.stream.source != "model" or response.fit_moved != "in some rows":
        return False
    return not response.training_rows[0].any() or bool(response.own_inputs.all())


# A choice among rivals goes one way on high values, another on low ones and a third on noise.
_CHANGES = ("raised", "mirrored and lowered", "drawn anew")


@dataclass(frozen=True, eq=False)
class Breach:
    """More forecasts of a stream moved than may, or a choice among them did."""

    probe: Probe
    response: StreamResponse
    allowed: int
    after_gap: bool = False


@dataclass
class ProbeFindings:
    """What the probes have shown so far."""

    breaches: list[Breach] = field(default_factory=list)
    tested: list[ForecastStream] = field(default_factory=list)
    past_the_end: list[ForecastStream] = field(default_factory=list)
    doubted: list[ForecastStream] = field(default_factory=list)
    """They fit neither a leak nor its absence."""
    last_rows: list[int] = field(default_factory=list)
    probes: set[Probe] = field(default_factory=set)
    inputs_moved: bool = False
    caveats: list[Caveat] = field(default_factory=list)


def _are_rivals(one: ForecastStream, other: ForecastStream) -> bool:
    """Epochs of one model, or its settings that one line fitted to the same target.

    Not components, nor the different methods of a comparison, whose best a script may well name.
    """
    a, b = one.calls[0], other.calls[0]
    ends = {one.base.calls[call.fit].y[-5:].tobytes() for call in (a, b) if call.fit}
    return (a.key.stack, a.family) == (b.key.stack, b.family) and (
        a.model == b.model or len(ends) == 1
    )


class _Round:
    """Tests the streams that one last row reaches."""

    def __init__(
        self, bench: Bench, streams: list[ForecastStream], last: int, evidence: ProbeFindings
    ) -> None:
        self.bench, self.streams, self.last, self.evidence = bench, streams, last, evidence
        self.truths = {stream: truth for stream in streams if (truth := truth_of(stream, last))}
        self.reached: list[ForecastStream] = []
        self.suspects: list[ForecastStream] = []
        """Past the end, or else of rows that a shuffle held out."""
        self._per_row: dict[ForecastStream, int] = {}
        self._known_ahead, self._target = 0, 0

    def _responses(self, probe: Probe) -> list[StreamResponse]:
        return [self.bench.response(stream, probe) for stream in self.streams]

    def sort_streams(self) -> None:
        """By their response to a change of the last row alone."""
        evidence, step = self.evidence, self.bench.data.reach(self.last, self.last)
        for response in self._responses(Probe(self.last)):
            stream, dated = response.stream, response.stream in self.truths
            if not (response.count and stream.is_forecast):
                continue
            if is_past_the_end(self.bench, response, self.last):
                self.streams.remove(stream)
                evidence.inputs_moved = True
                walks = len(set(map(bytes, stream.inputs))) >= 8 and not stream.recursive
                unclear = walks and response.fit_moved in ("not", "in scale")
                (evidence.doubted if unclear else evidence.past_the_end).append(stream)
            elif not dated and may_be_past_the_end(response):
                self.suspects.append(stream)
            else:
                self.reached.append(stream)
                # Each row may have a forecast for each of several steps, components or columns.
                if not dated and step < response.count <= len(stream) // 8:
                    self._per_row[stream] = response.count
        # A variable that is as long as such forecasts may hold them, or their sum.
        unscored = [*evidence.past_the_end, *evidence.doubted, *self.suspects]
        lengths = {len(stream) for stream in unscored}
        for listed in (self.streams, self.reached):
            listed[:] = [s for s in listed if s.source != "variable" or len(s) not in lengths]
        self._per_row = {s: count for s, count in self._per_row.items() if s in self.streams}

    def _scores_later_rows(self) -> bool:
        """If what it prints depends on later rows, the truth that was found is not the real one."""
        bench = self.bench
        if self.last + 1 == len(bench.data):
            return False
        steady = set(bench.base.printed) & set(bench.repeat.printed)
        return not steady <= set(bench.run(Probe(self.last + 1)).printed)

    def _allowed(self, response: StreamResponse, cut: int) -> int:
        stream = response.stream
        counted = self.bench.data.reach(cut, self.last) if cut <= self.last else 0
        if truth := self.truths.get(stream):
            dated = int((truth.rows > cut - self._known_ahead).sum())
            if stream.source == "score":
                return dated
            if dated < response.count <= counted:
                return counted if self._scores_later_rows() else dated
            # A forecast made many steps ahead may not use the rows between, either.
            in_part = len(stream.calls) == 1 and response.count < len(stream)
            return min(dated, counted) if in_part else dated
        if not stream.is_forecast:
            other = replace(stream, argument=stream.other_argument)
            counts = sorted([response.count, StreamResponse(other, response.run).count])
            lopsided = counts[0] < 0.5 * len(stream) and counts[1] > 0.9 * len(stream)
            return counts[0] if lopsided else len(stream)
        per_row = self._per_row.get(stream)
        return min(2 * per_row * counted if per_row else counted, len(stream) - 1)

    def breaches(self, probe: Probe) -> list[Breach]:
        self.evidence.probes.add(made := self.bench.as_made(probe))
        found = []
        for response in self._responses(probe):
            self.evidence.inputs_moved |= bool(response.inputs.any())
            allowed = self._allowed(response, probe.cut)
            excused = response.stream in self.suspects and may_be_past_the_end(response)
            if response.count > allowed and not excused:
                found.append(Breach(made, response, allowed))
        return [] if found and self._other_columns_explain(probe, found) else found

    def _other_columns_explain(self, probe: Probe, found: list[Breach]) -> bool:
        """Loads or weather of the very time that is forecast may be known by then, or planned."""
        streams, names = [breach.response.stream for breach in found], self.bench.data.names
        columns = {self.truths[stream].column for stream in streams if stream in self.truths}
        steps = max(stream.forecasts.shape[1] for stream in streams)
        if probe.only is not None or self._known_ahead or len(names) == 1 or len(columns) != 1:
            return False
        if any(b.response.count - b.allowed > steps or b.response.learnt.any() for b in found):
            return False
        [self._target] = columns
        if self.breaches(replace(probe, only=self._target)):
            return False
        self._known_ahead = steps
        self.evidence.caveats.append(SameRowInputs(names[self._target]))
        return True

    def _cut_at(self, share: float, unsure: float) -> int:
        """A row this far into the forecast span. Its edge is spared, as splits are often rough."""
        cuts = []
        for stream in self.reached or self.suspects:
            count, steps = len(stream) // self._per_row.get(stream, 1), stream.forecasts.shape[1]
            whole = count if stream.kept is None else len(stream.kept)
            if stream.source != "score" and (whole > len(stream) or count > (self.last + 1) // 2):
                count = min(count, whole // 10)  # It spans more than the test rows.
            # Without its truth, the span may begin with rows that served for validation.
            truth = self.truths.get(stream)
            late = max(1, int((1 - (share if truth else unsure)) * (count - steps + 1)))
            cuts.append(int(truth.rows[-late]) if truth else self.last + 1 - late)
        return max(0, *cuts)

    def _in_proportion(self, probe: Probe) -> list[Breach]:
        """Where one row moved several forecasts, many rows must move many times as many."""
        rows, failed = self.last + 1 - probe.cut, False
        for stream, per_row in list(self._per_row.items()):
            if rows < 4 or self.bench.response(stream, probe).count < 0.7 * per_row * rows:
                del self._per_row[stream]
                failed = True
                if stream.one_by_one:  # It may be a recursion that starts afresh now and then.
                    self.evidence.doubted.append(stream)
                    self.streams.remove(stream)
        return self.breaches(Probe(self.last)) if failed else []

    def _after_gaps(self) -> Iterator[list[Breach]]:
        first, cuts = self._cut_at(0.03, 0.03), set()
        for ends in gap_ends(self.bench, {truth.column for truth in self.truths.values()}):
            within = ends[(ends >= first) & (ends <= self.last)].tolist()
            cuts |= {*within[:1], *within[-1:]}
        for end in sorted(cuts):
            # If the gap is the cause, nothing shows one row later.
            if (found := self.breaches(Probe(end))) and not self.breaches(Probe(end + 1)):
                yield [replace(breach, after_gap=True) for breach in found]

    def _choices(self, probe: Probe) -> list[Breach]:
        """Rivals forecast the test rows, and the one that the script picks has changed."""
        models = [stream for stream in self.reached if stream.source == "model"]
        rivals = (one for one, other in combinations(models, 2) if _are_rivals(one, other))
        if self.evidence.past_the_end or (stream := next(rivals, None)) is None:
            return []  # A choice for forecasts past the end may use any row.
        response = self.bench.response(stream, probe)
        changed = set(response.choices) - set(StreamResponse(stream, self.bench.repeat).choices)
        return [Breach(self.bench.as_made(probe), response, response.count)] if changed else []

    def _moved_targets(self, stream: ForecastStream, probe: Probe) -> list[Mask]:
        """For each table of what may be its true values, the columns that moved. No labels."""
        before, after = stream.targets(stream.base), stream.targets(self.bench.run(probe))
        pairs = zip(before, after, strict=True)
        return [moved_columns(a, b) for a, b in pairs if a is not None and np.unique(a).size > 5]

    def _level_with_targets(self, stream: ForecastStream, wide: Probe) -> list[Breach]:
        """The true values of the last forecast must come from later rows than its inputs do."""
        data, seen = self.bench.data, self._moved_targets(stream, wide)
        if not any(map(np.any, seen)):
            if stream in self.reached and self.truths.keys().isdisjoint(self.reached):
                self.evidence.caveats.append(BlindSpot.TRUTH_NOT_FOUND)
            return []
        later = (
            self._moved_targets(stream, Probe(self.last + 1)) if self.last + 1 < len(data) else []
        )
        reaches = any(a.any() and (b >= a).all() for a, b in zip(seen, later, strict=False))
        if reaches or data.reach(self.last, self.last) > 1 or self._scores_later_rows():
            return []
        # Other columns of the same time may be known. The target's own column is not.
        for only in range(len(data.names)):
            probe = Probe(self.last, only=only)
            if (response := self.bench.response(stream, probe)).count:
                own = self._moved_targets(stream, replace(wide, only=only))
                if all(b.any() for a, b in zip(seen, own, strict=True) if a.any()):
                    return [Breach(self.bench.as_made(probe), response, 0)]
        return []

    def tests(self, changes: Sequence[str]) -> Iterator[list[Breach]]:
        """The breaches of each, the likeliest first."""
        yield self.breaches(Probe(self.last))
        if not (self.reached or self.suspects):
            return
        cut = self._cut_at(0.2, 0.7)
        yield self._in_proportion(Probe(cut))
        yield from self._after_gaps()
        for change in changes:
            yield self.breaches(Probe(cut, change)) or self._choices(Probe(cut, change))
        for stream in self.reached:
            if stream.source != "variable" and stream in self.streams and stream not in self.truths:
                yield self._level_with_targets(stream, Probe(cut))
        if self._known_ahead:
            self._known_ahead = 0
            yield self.breaches(Probe(cut, only=self._target))


def search_for_breach(
    bench: Bench, streams: Sequence[ForecastStream], last_rows: Sequence[int] = ()
) -> ProbeFindings:
    """It ends at the first probe with a breach. `last_rows` are those of an earlier search."""
    evidence, left, known = ProbeFindings(), list(streams), iter(last_rows)
    changes = _CHANGES[:1] if bench.training == "skipped" else _CHANGES
    # Forecasts past the end use later rows than the scored ones, which then need a round more.
    while not evidence.tested and (forecasts := [one for one in left if one.is_forecast]):
        last, count = next(known, None) or last_row(bench, forecasts), len(left)
        if last < 0:
            break
        evidence.last_rows.append(last)
        current = _Round(bench, left, last, evidence)
        current.sort_streams()
        evidence.breaches = next(filter(None, current.tests(changes)), [])
        evidence.tested = [stream for stream in current.reached if stream in left]
        evidence.past_the_end += current.suspects
        left = [stream for stream in left if stream not in current.suspects]
        if evidence.breaches or len(left) == count:
            break
    return evidence
