"""Accounts for the files, other than the data, that a script reads.

A file that an earlier run left behind does not change with the data, so it can hide a leak. On a
cache hit the script does not write that file at all. So hipot tries the script without it: a file
that the script then makes afresh is a cache, and stays hidden from every run.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from hipot.leaks.bench import Bench
from hipot.leaks.responses import Response
from hipot.leaks.runs import Run, Runner
from hipot.leaks.streams import Stream
from hipot.leaks.verdicts import CachesHidden, Caveat, FilesUnchanged, PossibleCache, Undecided

_MOST_TRIALS = 30


class Caches:
    """What is known of the files that one script reads. The caches are the runner's `hidden`."""

    def __init__(self, runner: Runner) -> None:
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

    def vouch(self, bench: Bench, streams: Sequence[Stream]) -> None:
        """Raise `Undecided` if the forecasts may rest on a file that the script itself writes."""
        base, hidden = bench.base, self._runner.hidden

        def same_forecasts(run: Run) -> bool:
            return not any(Response(stream, run).outputs.any() for stream in streams)

        if untried := base.read - self._tried - hidden:
            raise Undecided(PossibleCache("untried", untried))
        written = base.written | bench.repeat.written | base.writable | self._written
        if rewritten := (base.read - hidden) & written:
            # A script may add to its old results, and miss them only once it has forecast.
            trial = bench.unchanged(hidden | rewritten)
            if not (trial.failure and same_forecasts(trial)):
                raise Undecided(PossibleCache("not-remade", rewritten))
        if hidden and not same_forecasts(bench.unchanged(frozenset())):
            raise Undecided(PossibleCache("differs", hidden))

    def caveats(self) -> Iterator[Caveat]:
        """Yield which files were hidden, and which were read as they are."""
        if hidden := self._runner.hidden:
            yield CachesHidden(hidden)
        if unchanged := self._read - hidden:
            yield FilesUnchanged(unchanged)
