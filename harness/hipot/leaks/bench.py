"""One way of running the script: its run on the data as it is, and on each change that is tried."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from hipot.leaks.datafile import DataFile
from hipot.leaks.dating import Dater
from hipot.leaks.responses import Response
from hipot.leaks.runs import Run, Runner, Training
from hipot.leaks.streams import Stream

MILDER = ("set just above its range", "drawn anew")
"""For a script that stops on a greater change, or drops the changed rows as outliers."""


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


def stopped(run: Run, *, on_change: bool = False) -> Undecided:
    advice = "Mend that, or run it in its own environment with --python EXE."
    if "--timeout" in run.failure:
        advice = "If it is only slow, raise --timeout."
    elif _misses_a_file(run):
        advice = "Give the data the file name that the script reads, and make the folders it needs."
    elif "SystemExit" in run.failure:
        advice = "If it needs options, put them last, after --."
    elif on_change:
        advice = "Name the column that is forecast with --column, so that no other is changed."
    who = "On changed data, the script" if on_change else "The script"
    return Undecided(f"{who} {run.failure.rstrip('.')}.", advice, run)


def _misses_a_file(run: Run) -> bool:
    signs = ("FileNotFoundError", "No such file", "non-existent", "does not exist")
    return any(sign in run.failure for sign in signs)


def _resized(base: Run, run: Run) -> bool:
    """A filter on values may drop changed rows, and with that move the split."""
    firsts = [call for key, call in base.calls.items() if key[0] != "score" and not key[2]]
    differs = any(len(call.y) != len(run.calls.get(call.key, call).y) for call in firsts)
    return differs and base.chosen == run.chosen


class Bench:
    def __init__(self, runner: Runner, data: DataFile, training: Training) -> None:
        self._runner, self._training = runner, training
        self.use(data)
        self.milder = ""
        """The change that stands in for all greater ones, once they have failed."""
        self.base = self.unchanged()
        # A relative path may be meant from another folder than the script's own.
        for folder in runner.other_folders if _misses_a_file(self.base) else ():
            own, runner.folder = runner.folder, folder
            if not _misses_a_file(run := self.unchanged()):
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
    def training(self) -> Training:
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
            failed = run.failure.partition(": ")[0] not in (
                "",
                self.base.failure.partition(": ")[0],
            )
            if not (failed or _resized(self.base, run)):
                self._runs[probe] = self._runs[made] = made, run
            elif made.change != MILDER[-1] and "--timeout" not in run.failure:
                self.milder = MILDER[bool(self.milder)]
            elif failed:
                raise stopped(run, on_change=True)
            else:
                raise Undecided(
                    "The script keeps another number of rows when late values change, so its "
                    "forecasts cannot be paired.",
                    "See whether it drops outliers by statistics of all rows, which is a leak.",
                )
        return self._runs[probe]
