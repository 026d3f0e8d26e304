"""Chooses the changes to make to the data, and judges the forecasts that they move.

If the last `k` rows that reach a forecast are changed, at most `k` forecasts may move. Where the
values that are forecast can be found in the data, the rule is exact: no forecast of a changed row's
own time, or of an earlier one, may move.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hipot.external.leaks.datafile import DataFile
from hipot.external.leaks.dating import Copy, Dater
from hipot.external.leaks.moves import Mask, moved_columns
from hipot.external.leaks.responses import Response
from hipot.external.leaks.runs import Run
from hipot.external.leaks.streams import Stream

GENTLE = "drawn anew"
_WIDE_CHANGES = ("raised", "mirrored and lowered", GENTLE)


class Undecided(Exception):
    """Why there is no verdict, and what the user can do about it."""

    def __init__(self, reason: str, advice: str, run: Run | None = None) -> None:
        super().__init__(reason)
        self.reason, self.advice, self.run = reason, advice, run


@dataclass(frozen=True)
class Probe:
    """The data is changed from row `cut` on: in all measured columns, or `only` in one."""

    cut: int
    change: str = "raised"
    only: int | None = None


@dataclass(frozen=True, eq=False)
class Breach:
    """More forecasts of a stream moved than may."""

    probe: Probe
    response: Response
    allowed: int
    after_gap: bool = False
    chosen: str = ""
    """The variable that shows a choice, where the forecasts themselves stayed."""


class Prober:
    """One series of probes. It ends with the breaches of the first probe that has any."""

    def __init__(
        self,
        data: DataFile,
        dater: Dater,
        streams: Sequence[Stream],
        run: Callable[[Probe], tuple[Probe, Run]],
        repeat: Run,
    ) -> None:
        self.data, self.streams, self._dater, self._run = data, list(streams), dater, run
        self._base, self._repeat = streams[0].base, repeat
        self.by_inputs_alone = any(Response(stream, repeat).count for stream in streams)
        self.last = -1
        """The last row that reaches a forecast."""
        self.past_the_end: list[Stream] = []
        self.probes: list[Probe] = []
        """Those that were judged."""
        self.notes: list[str] = []
        self.doubted: list[Stream] = []
        self.unmatched = False
        """The true values of some forecasts were not found."""
        self.inputs_moved = False
        self._truths: dict[Stream, Copy] = {}
        self._per_row: dict[Stream, int] = {}
        self._tested: list[Stream] = []
        self._known_ahead = 0

    def responses(self, probe: Probe) -> list[Response]:
        run = self._run(probe)[1]
        return [Response(stream, run, self.by_inputs_alone) for stream in self.streams]

    def _hints(self) -> list[int]:
        """The likely last rows, to spare most of a bisection."""
        hints = []
        for stream in sorted(
            self.streams, key=lambda one: -max([-1, *(c.end for c in one.truths)])
        ):
            for end in sorted({copy.end for copy in stream.truths}, reverse=True):
                steps = stream.forecasts.shape[1]
                hints += [end, end - 1, end + 1, end + steps, end - len(stream) // 3]
            hints += [
                copy.rows[0] - back for copy in stream.truths for back in (0, 1)
            ] * stream.recursive
        for end in sorted({copy.end for copy in self._long_copies(len(self.data) // 100)})[-2:]:
            hints += [end, end - 1, end + 1]
        return [*hints, len(self.data) - 1, len(self.data) - 2]

    def _long_copies(self, shortest: int) -> Iterator[Copy]:
        tables = [table for _, table in self._base.first.values() if len(table) >= shortest]
        columns = (column for table in tables for column in table.T[-1:])
        return filter(None, map(self._dater.find, columns))

    def _find_last_row(self) -> int:
        low, high, hints = -1, len(self.data), self._hints()
        for tries in range(2 * len(self.data)):
            if high - low <= 1:
                break
            guesses = (int(hint) for hint in hints if low < hint < high and tries < 10)
            cut = next(guesses, (low + high) // 2)
            moving = [
                one for one in self.responses(Probe(cut)) if one.count and self._is_sure(one.stream)
            ]
            low, high = (cut, high) if moving else (low, cut)
            partly = [one.count for one in moving if one.count < len(one.stream)]
            hints = [cut + count - back for count in partly[:1] for back in (1, 0)] + hints
        return low

    def _is_sure(self, stream: Stream) -> bool:
        """Of a score whose truth was not found in the data, either argument may be the truth."""
        return stream.source != "score" or bool(stream.truths)

    def _date(self, stream: Stream) -> None:
        """Another span of equal length may be at hand, so the truth must be near the last row."""
        near = [c for c in stream.truths if abs(c.end - self.last) <= len(stream) // 2]
        later = [c for c in stream.truths if c.end > self.last >= c.rows[0] - 1 - len(stream) // 2]
        if near or later or (stream.source == "score" and stream.truths):
            by_end = sorted(near or later or stream.truths, key=lambda copy: copy.end)
            self._truths[stream] = by_end[-1 if near else 0]

    def _scores_later_rows(self) -> bool:
        """If what it prints depends on later rows, the truth that was found is not the real one."""
        if self.last + 1 == len(self.data):
            return False
        steady = set(self._base.printed) & set(self._repeat.printed)
        return not steady <= set(self._run(Probe(self.last + 1))[1].printed)

    def _allowed(self, response: Response, cut: int) -> int:
        stream = response.stream
        counted = self.data.reach(cut, self.last) if cut <= self.last else 0
        if truth := self._truths.get(stream):
            dated = int((truth.rows > cut - self._known_ahead).sum())
            if dated < response.count <= counted and stream.source == "model":
                return counted if self._scores_later_rows() else dated
            # A forecast made many steps ahead may not use the rows between, either.
            in_part = len(stream.calls) == 1 and response.count < len(stream)
            return min(dated, counted) if in_part and stream.source == "model" else dated
        if not self._is_sure(stream):
            other = replace(stream, part="X" if stream.part == "y" else "y")
            fewer = min(response.count, Response(other, response.run).count)
            lopsided = response.count > 0.9 * len(stream) and fewer < 0.5 * len(stream)
            return fewer if lopsided else len(stream)
        per_row = self._per_row.get(stream, 1)
        return min(counted * (1 if per_row == 1 else 2 * per_row), len(stream) - 1)

    def _is_past_the_end(self, response: Response) -> bool:
        """Such forecasts may use all the data. They begin where the data ends."""
        stream, truth = response.stream, self._truths.get(response.stream)
        if stream.source != "model" or (truth and (truth.end > self.last or not stream.recursive)):
            return False
        if response.fit_moved == "throughout":
            fit, steps = response.fits[0], stream.forecasts.shape[1]  # type: ignore[index]
            used = [len(c.rows) for c in self._long_copies(fit.rows) if c.end == self.last]
            learnt = fit.rows + fit.X.shape[1] + steps + 1
            return stream.one_by_one and min(used, default=self.last + 1) <= learnt
        if stream.one_by_one:
            return bool(response.own_inputs[0])
        return response.fit_moved == "in some rows" and bool(response.own_inputs.all())

    def _may_be_past_the_end(self, response: Response) -> bool:
        """A model of the calendar, say, which was fitted to all rows. Its inputs never move."""
        stream = response.stream
        if stream.source != "model" or stream in self._truths:
            return False
        return response.fit_moved == "in some rows" and not response.training_rows[0].any()

    def _breaches(self, probe: Probe) -> list[Breach]:
        probe, found = self._run(probe)[0], []
        self.probes.append(probe)
        for response in self.responses(probe):
            self.inputs_moved |= bool(response.inputs.any())
            allowed = self._allowed(response, probe.cut)
            if response.count > allowed and not self._may_be_past_the_end(response):
                found.append(Breach(probe, response, allowed))
        return [] if found and self._other_columns_explain(probe, found) else found

    def _other_columns_explain(self, probe: Probe, found: list[Breach]) -> bool:
        """Loads or weather of the very time that is forecast may be known by then, or planned."""
        columns = {
            self._truths[b.response.stream].column
            for b in found
            if b.response.stream in self._truths
        }
        steps = max(breach.response.stream.forecasts.shape[1] for breach in found)
        slight = all(b.response.count - b.allowed <= steps for b in found)
        if probe.only is not None or len(self.data.names) == 1 or len(columns) != 1 or not slight:
            return False
        if self._known_ahead or any(breach.response.learnt.any() for breach in found):
            return False
        [target] = columns
        if self._breaches(replace(probe, only=target)):
            return False
        self._known_ahead, self._target = steps, target
        self.notes.append(
            f'Forecasts of "{self.data.names[target]}" use other columns at the time that they '
            "forecast. That is sound only if those are known in advance."
        )
        return True

    def _at_the_last_row(self) -> list[Breach]:
        """One changed row tells the streams apart, and shows most leaks."""
        for stream in self.streams:
            self._date(stream)
        moving = [one for one in self.responses(Probe(self.last)) if one.count]
        future = [one for one in moving if self._is_past_the_end(one)]
        for response in future:
            stream = response.stream
            self.streams.remove(stream)
            self.past_the_end.append(stream)
            self.inputs_moved = True
            distinct = len(set(map(bytes, stream.inputs))) >= 8
            if distinct and not stream.recursive and response.fit_moved in ("not", "in scale"):
                self.doubted.append(stream)
        for response in (one for one in moving if one not in future and self._is_sure(one.stream)):
            stream = response.stream
            self._tested.append(stream)
            # Each row may have a forecast for each of several steps, components or columns.
            several = self.data.reach(self.last, self.last) < response.count <= len(stream) // 8
            if several and stream not in self._truths:
                self._per_row[stream] = response.count
        return self._breaches(Probe(self.last))

    def _cut_at(self, share: float) -> int:
        """A row this far into the forecast span. Its edge is spared, as splits are often rough."""
        cuts = []
        for stream in self._tested:
            count, steps = len(stream) // self._per_row.get(stream, 1), stream.forecasts.shape[1]
            if stream.source != "score" and (
                count > (self.last + 1) // 2 or (stream.kept is not None and not stream.kept.all())
            ):  # It spans more than the test rows.
                count = min(count, (count if stream.kept is None else len(stream.kept)) // 10)
            late = max(1, int((1 - share) * (count - steps + 1)))
            truth = self._truths.get(stream)
            cuts.append(int(truth.rows[-late]) if truth else self.last + 1 - late)
        return max(0, *cuts)

    def _check_groups(self, probe: Probe) -> list[Breach]:
        """Where one row moved several forecasts, many rows must move many times as many."""
        found = []
        for response in self.responses(probe):
            stream, rows = response.stream, self.last + 1 - probe.cut
            if (per_row := self._per_row.get(stream)) and not (
                rows >= 4 and response.count >= 0.7 * per_row * rows
            ):
                del self._per_row[stream]
                if stream.one_by_one:
                    self.doubted.append(stream)
                    self.streams.remove(stream)
                else:
                    found = self._breaches(Probe(self.last))
        return found

    def _moved_targets(self, stream: Stream, probe: Probe) -> list[Mask]:
        """For each table of what may be its true values, the columns that moved. No labels."""
        pairs = zip(stream.targets(self._base), stream.targets(self._run(probe)[1]), strict=True)
        return [moved_columns(a, b) for a, b in pairs if a is not None and np.unique(a).size > 5]

    def _level_with_targets(self, wide: Probe) -> list[Breach]:
        """The true values of the last forecast must come from later rows than its inputs do."""
        found, beyond = [], self.last + 1 < len(self.data)
        for stream in (s for s in self._tested if s not in self._truths and s in self.streams):
            seen = self._moved_targets(stream, wide)
            if not any(map(np.any, seen)):
                self.unmatched = True
                continue
            later = self._moved_targets(stream, Probe(self.last + 1)) if beyond else []
            reaches = any(a.any() and (b >= a).all() for a, b in zip(seen, later, strict=False))
            if reaches or self.data.reach(self.last, self.last) > 1 or self._scores_later_rows():
                continue
            # Other columns of the same time may be known. The target's own column is not.
            for only in range(len(self.data.names)):
                probe = Probe(self.last, only=only)
                response = Response(stream, self._run(probe)[1], self.by_inputs_alone)
                own = (
                    self._moved_targets(stream, replace(wide, only=only)) if response.count else []
                )
                if own and all(b.any() for a, b in zip(seen, own, strict=True) if a.any()):
                    found.append(Breach(probe, response, 0))
                    break
        return found

    def _choices(self, probe: Probe) -> list[Breach]:
        """Several models forecast the test rows, and what the script calls best has changed."""
        probe, run = self._run(probe)
        moving = [
            one for one in self.responses(probe) if one.count and one.stream.source == "model"
        ]
        sites = [one.stream.calls[0].key[1] for one in moving]
        if self.past_the_end or len(set(sites)) == len(sites):
            return []
        steady = {n: v for n, v in self._base.chosen.items() if self._repeat.chosen.get(n) == v}
        changed = [name for name, one in steady.items() if run.chosen.get(name, one)[1] != one[1]]
        return [Breach(probe, moving[0], moving[0].count, chosen=name) for name in changed[:1]]

    def _across_the_span(self, changes: Sequence[str]) -> Iterator[list[Breach]]:
        cut = self._cut_at(0.2)
        if self._per_row:
            yield self._check_groups(Probe(cut))
        ends = self.data.gap_ends()
        ends = ends[(ends >= self._cut_at(0.03)) & (ends <= self.last)]
        for end in np.unique(ends[[-1, 0]] if ends.size else ends).tolist():
            # A breach there may also be of another kind, which a change without a gap shows.
            if found := self._breaches(Probe(end)):
                yield self._breaches(Probe(end + 1)) or [replace(b, after_gap=True) for b in found]
        for change in changes:
            probe = Probe(cut, change)
            yield self._breaches(probe) or self._choices(probe)
        yield self._level_with_targets(Probe(cut))
        if self._known_ahead:
            self._known_ahead = 0
            yield self._breaches(Probe(cut, only=self._target))

    def search(self, *, briefly: bool, last: Sequence[int] = ()) -> list[Breach]:
        """`last` gives the last rows if they are known: one for each round, as in `rounds`."""
        self.rounds: list[int] = []
        # Forecasts past the end use later rows than the scored ones, which then need a round more.
        while not self._tested and any(map(self._is_sure, self.streams)):
            known = last[len(self.rounds) :]
            self.last = known[0] if known else self._find_last_row()
            self.rounds.append(self.last)
            if self.last < 0:
                break
            before = len(self.streams)
            if found := self._at_the_last_row():
                return found
            if len(self.streams) == before and not self._tested:
                break
        changes = _WIDE_CHANGES[:1] if briefly else _WIDE_CHANGES
        return next(filter(None, self._across_the_span(changes)), []) if self._tested else []

    @property
    def tested(self) -> list[Stream]:
        return [stream for stream in self._tested if stream not in self.doubted]
