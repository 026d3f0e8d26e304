"""One way of running the script: its run on the data as it is, and on each change that is tried.

Accounts for the files, other than the data, that a script reads.

A file that an earlier run left behind does not change with the data, so it can hide a leak. On a
cache hit the script does not write that file at all. So hipot tries the script without it: a file
that the script then makes afresh is a cache, and stays hidden from every run.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hipot.leaks.datafile import RowFinder, ScriptData
from hipot.leaks.runs import ScriptRun, ScriptRunner
from hipot.leaks.streams import ForecastStream, StreamResponse
from hipot.leaks.verdicts import (
    CachesHidden,
    Caveat,
    FilesUnchanged,
    Incomparable,
    Obstructed,
    PossibleCache,
    Raised,
    ScriptFailure,
    ScriptStopped,
    TimedOut,
    TrainingEffort,
)

MILDER_CHANGES = ("set just above its range", "drawn anew")
"""For a script that stops on a greater change, or drops the changed rows as outliers."""
_LAST_LINES = 12


@dataclass(frozen=True)
class Probe:
    """The data is changed from row `cut` on: in all measured columns, or `only` in one."""

    cut: int
    change: str = "raised"
    only: int | None = None


def stopped(run: ScriptRun, *, on_changed_data: bool = False) -> ScriptStopped:
    """Return a run that failed as the reason for an inconclusive verdict."""
    assert run.failure
    last_lines = [line[:300] for line in run.printed[-_LAST_LINES:]]
    return ScriptStopped(run.failure, run.misses_a_file, on_changed_data, last_lines)


def _is_same_failure(failure: ScriptFailure, other: ScriptFailure | None) -> bool:
    """Return whether two runs failed alike. An exception's message may quote the changed data."""
    if isinstance(failure, Raised) and isinstance(other, Raised):
        return (failure.error_type, failure.place) == (other.error_type, other.place)
    return failure == other


def _resized(base: ScriptRun, run: ScriptRun) -> bool:
    """A filter on values may drop changed rows, and with that move the split."""
    firsts = [call for key, call in base.calls.items() if key.kind != "score" and not key.number]
    differs = any(len(call.y) != len(run.calls.get(call.key, call).y) for call in firsts)
    return differs and base.chosen == run.chosen


class Bench:
    def __init__(self, runner: ScriptRunner, data: ScriptData, training: TrainingEffort) -> None:
        self._runner, self._training = runner, training
        self.use(data)
        self.milder = ""
        """The change that stands in for all greater ones, once they have failed."""
        self.base = self.unchanged()
        # A relative path may be meant from another folder than the script's own.
        for folder in runner.other_folders if self.base.misses_a_file else ():
            own, runner.folder = runner.folder, folder
            if not (run := self.unchanged()).misses_a_file:
                self.base = run
                break
            runner.folder = own
        self.repeat = self.base
        self.by_inputs_alone = False
        """The training does not repeat exactly, so only what goes into it can be compared."""

    def use(self, data: ScriptData) -> None:
        self.data, self.dater = data, RowFinder(data.values)
        self._runs: dict[Probe, tuple[Probe, ScriptRun]] = {}

    @property
    def training(self) -> TrainingEffort:
        """What came of the training that was asked for."""
        return "skipped" if self.base.skipped else "short" if self.base.shortened else "full"

    def unchanged(self, hidden: Collection[Path] | None = None) -> ScriptRun:
        return self._runner.run(self.data.path.read_bytes(), self._training, hidden)

    def run(self, probe: Probe) -> ScriptRun:
        return self._made(probe)[1]

    def as_made(self, probe: Probe) -> Probe:
        return self._made(probe)[0]

    def response(self, stream: ForecastStream, probe: Probe) -> StreamResponse:
        return StreamResponse(stream, self.run(probe), self.by_inputs_alone)

    def _made(self, probe: Probe) -> tuple[Probe, ScriptRun]:
        while probe not in self._runs:
            made = (
                probe
                if probe.change == MILDER_CHANGES[-1]
                else replace(probe, change=self.milder or probe.change)
            )
            if made in self._runs:
                return self._runs[made]
            run = self._runner.run(
                self.data.changed(made.cut, made.change, made.only), self._training
            )
            # A script that stops on the data as it is may stop at the same line again.
            failed = run.failure and not _is_same_failure(run.failure, self.base.failure)
            if not (failed or _resized(self.base, run)):
                self._runs[probe] = self._runs[made] = made, run
            elif made.change != MILDER_CHANGES[-1] and not isinstance(run.failure, TimedOut):
                self.milder = MILDER_CHANGES[bool(self.milder)]
            elif failed:
                raise Obstructed(stopped(run, on_changed_data=True))
            else:
                raise Obstructed(Incomparable.ROW_COUNT_CHANGES)
        return self._runs[probe]


_MOST_TRIALS = 30


class Caches:
    """What is known of the files that one script reads. The caches are the runner's `hidden`."""

    def __init__(self, runner: ScriptRunner) -> None:
        self._runner, self._trials = runner, 0
        self._tried: set[Path] = set()
        self._read: frozenset[Path] = frozenset()
        self._written: set[Path] = set()
        """The files that the script was seen to write when they were missing."""

    def hide(self, bench: Bench) -> None:
        """Find the caches, all at once or else by halves, and run the bench's base without them."""
        groups: list[list[Path]] = []
        # A checkpoint is made only by a run that trains, so each bench tries for itself.
        self._tried -= bench.base.written
        while True:
            base, self._read = bench.base, bench.base.read
            untried = [*sorted(base.read), *sorted(base.sought - base.read)]
            untried = [file for file in untried if file not in self._tried | self._runner.hidden]
            group = [file for file in groups.pop() if file in untried] if groups else untried
            if not untried or self._trials == _MOST_TRIALS:
                return
            if not group:
                continue
            self._trials += 1
            trial = bench.unchanged(self._runner.hidden | set(group))
            remade = trial.written.intersection(group)
            self._written |= remade
            if not trial.recorded:  # What a cache saves may take longer than the timeout.
                self._trials = _MOST_TRIALS
            elif remade and trial.failure in (None, base.failure):
                self._runner.hidden |= remade
                bench.base = bench.repeat = trial if remade == set(group) else bench.unchanged()
            elif len(group) > 1:
                groups += [group[len(group) // 2 :], group[: len(group) // 2]]
            else:
                self._tried.update(group)

    def vouch(self, bench: Bench, streams: Sequence[ForecastStream]) -> None:
        """Raise `Obstructed` if the forecasts may rest on a file that the script itself writes."""
        base, hidden = bench.base, self._runner.hidden

        def same_forecasts(run: ScriptRun) -> bool:
            return not any(StreamResponse(stream, run).outputs.any() for stream in streams)

        if untried := base.read - self._tried - hidden:
            raise Obstructed(PossibleCache("untried", untried))
        written = base.written | bench.repeat.written | base.writable | self._written
        if rewritten := (base.read - hidden) & written:
            # A script may add to its old results, and miss them only once it has forecast.
            trial = bench.unchanged(hidden | rewritten)
            if not (trial.failure and same_forecasts(trial)):
                raise Obstructed(PossibleCache("not-remade", rewritten))
        if hidden and not same_forecasts(bench.unchanged(frozenset())):
            raise Obstructed(PossibleCache("differs", hidden))

    def caveats(self) -> Iterator[Caveat]:
        """Yield which files were hidden, and which were read as they are."""
        if hidden := self._runner.hidden:
            yield CachesHidden(hidden)
        if unchanged := self._read - hidden:
            yield FilesUnchanged(unchanged)
