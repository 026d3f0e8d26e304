"""Chooses the changes to make to the data, and judges the forecasts that they move.

If the last `k` rows that reach a forecast are changed, at most `k` forecasts may move. Where the
values that are forecast can be found in the data, the rule is exact: no forecast of a changed row's
own time, or of an earlier one, may move.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from hipot.leaks.bench import Bench, Probe
from hipot.leaks.moves import Mask, moved_columns
from hipot.leaks.responses import Response
from hipot.leaks.span import gap_ends, is_past_the_end, last_row, may_be_past_the_end, truth_of
from hipot.leaks.streams import Stream
from hipot.leaks.verdicts import BlindSpot, Caveat, SameRowInputs

# A choice among rivals goes one way on high values, another on low ones and a third on noise.
_CHANGES = ("raised", "mirrored and lowered", "drawn anew")


@dataclass(frozen=True, eq=False)
class Breach:
    """More forecasts of a stream moved than may, or a choice among them did."""

    probe: Probe
    response: Response
    allowed: int
    after_gap: bool = False


@dataclass
class Evidence:
    """What the probes have shown so far."""

    breaches: list[Breach] = field(default_factory=list)
    tested: list[Stream] = field(default_factory=list)
    past_the_end: list[Stream] = field(default_factory=list)
    doubted: list[Stream] = field(default_factory=list)
    """They fit neither a leak nor its absence."""
    last_rows: list[int] = field(default_factory=list)
    probes: set[Probe] = field(default_factory=set)
    inputs_moved: bool = False
    caveats: list[Caveat] = field(default_factory=list)


def _are_rivals(one: Stream, other: Stream) -> bool:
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

    def __init__(self, bench: Bench, streams: list[Stream], last: int, evidence: Evidence) -> None:
        self.bench, self.streams, self.last, self.evidence = bench, streams, last, evidence
        self.truths = {stream: truth for stream in streams if (truth := truth_of(stream, last))}
        self.reached: list[Stream] = []
        self.suspects: list[Stream] = []
        """Past the end, or else of rows that a shuffle held out."""
        self._per_row: dict[Stream, int] = {}
        self._known_ahead, self._target = 0, 0

    def _responses(self, probe: Probe) -> list[Response]:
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

    def _allowed(self, response: Response, cut: int) -> int:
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
            counts = sorted([response.count, Response(other, response.run).count])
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
        changed = set(response.choices) - set(Response(stream, self.bench.repeat).choices)
        return [Breach(self.bench.as_made(probe), response, response.count)] if changed else []

    def _moved_targets(self, stream: Stream, probe: Probe) -> list[Mask]:
        """For each table of what may be its true values, the columns that moved. No labels."""
        before, after = stream.targets(stream.base), stream.targets(self.bench.run(probe))
        pairs = zip(before, after, strict=True)
        return [moved_columns(a, b) for a, b in pairs if a is not None and np.unique(a).size > 5]

    def _level_with_targets(self, stream: Stream, wide: Probe) -> list[Breach]:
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


def search(bench: Bench, streams: Sequence[Stream], last_rows: Sequence[int] = ()) -> Evidence:
    """It ends at the first probe with a breach. `last_rows` are those of an earlier search."""
    evidence, left, known = Evidence(), list(streams), iter(last_rows)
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
