"""One way of running the script: its run on the data as it is, and on each change that is tried."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from hipot.leaks.datafile import DataFile
from hipot.leaks.dating import Dater
from hipot.leaks.responses import Response
from hipot.leaks.runs import Run, Runner
from hipot.leaks.streams import Stream
from hipot.leaks.verdicts import (
    Incomparable,
    Raised,
    ScriptFailure,
    ScriptStopped,
    TimedOut,
    TrainingEffort,
    Undecided,
)

MILDER = ("set just above its range", "drawn anew")
"""For a script that stops on a greater change, or drops the changed rows as outliers."""
_LAST_LINES = 12


@dataclass(frozen=True)
class Probe:
    """The data is changed from row `cut` on: in all measured columns, or `only` in one."""

    cut: int
    change: str = "raised"
    only: int | None = None


def stopped(run: Run, *, on_changed_data: bool = False) -> ScriptStopped:
    """Return a run that failed as the reason for an inconclusive verdict."""
    assert run.failure
    last_lines = [line[:300] for line in run.printed[-_LAST_LINES:]]
    return ScriptStopped(run.failure, run.misses_a_file, on_changed_data, last_lines)


def _is_same_failure(failure: ScriptFailure, other: ScriptFailure | None) -> bool:
    """Return whether two runs failed alike. An exception's message may quote the changed data."""
    if isinstance(failure, Raised) and isinstance(other, Raised):
        return (failure.error_type, failure.place) == (other.error_type, other.place)
    return failure == other


def _resized(base: Run, run: Run) -> bool:
    """A filter on values may drop changed rows, and with that move the split."""
    firsts = [call for key, call in base.calls.items() if key.kind != "score" and not key.number]
    differs = any(len(call.y) != len(run.calls.get(call.key, call).y) for call in firsts)
    return differs and base.chosen == run.chosen


class Bench:
    def __init__(self, runner: Runner, data: DataFile, training: TrainingEffort) -> None:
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

    def use(self, data: DataFile) -> None:
        self.data, self.dater = data, Dater(data.values)
        self._runs: dict[Probe, tuple[Probe, Run]] = {}

    @property
    def training(self) -> TrainingEffort:
        """What came of the training that was asked for."""
        return "skipped" if self.base.skipped else "short" if self.base.shortened else "full"

    def unchanged(self, hidden: Collection[Path] | None = None) -> Run:
        return self._runner.run(self.data.path.read_bytes(), self._training, hidden)

    def run(self, probe: Probe) -> Run:
        return self._made(probe)[1]

    def as_made(self, probe: Probe) -> Probe:
        return self._made(probe)[0]

    def response(self, stream: Stream, probe: Probe) -> Response:
        return Response(stream, self.run(probe), self.by_inputs_alone)

    def _made(self, probe: Probe) -> tuple[Probe, Run]:
        while probe not in self._runs:
            made = (
                probe
                if probe.change == MILDER[-1]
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
            elif made.change != MILDER[-1] and not isinstance(run.failure, TimedOut):
                self.milder = MILDER[bool(self.milder)]
            elif failed:
                raise Undecided(stopped(run, on_changed_data=True))
            else:
                raise Undecided(Incomparable.ROW_COUNT_CHANGES)
        return self._runs[probe]
