"""Keeps the runs of a script that are compared: the base run, and one for each change of data.

Runs can be compared only if the data is all that differs, and if the script really works from it.
A file that an earlier run left behind does not change with the data, so it can hide a leak. The
script is therefore tried without each file that it reads. A file that it then makes afresh is a
cache, and stays hidden from every run.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hipot.leaks.datafile import RowFinder, ScriptData
from hipot.leaks.forecasts import ForecastSeries
from hipot.leaks.responses import ForecastResponse
from hipot.leaks.runs import ScriptRun, ScriptRunner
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

_MILD_CHANGE, MILDEST_CHANGE = "set just above its range", "drawn anew"
"""For a script that stops on a greater change, or drops the changed rows as outliers."""
_SHOWN_LINES = 12
_MOST_CACHE_TRIALS = 30


@dataclass(frozen=True)
class DataChange:
    """A change of the data from row `cut` to the end, in all measured columns or only in one."""

    cut: int
    manner: str = "raised"
    """One of the changes that `oilpaper.lookahead.changed_future` makes."""
    only_column: int | None = None


def stop_reason(run: ScriptRun, *, on_changed_data: bool = False) -> ScriptStopped:
    """Return a run's failure, with its last printed lines, as the reason for `inconclusive`."""
    assert run.failure
    last_lines = [line[:300] for line in run.printed[-_SHOWN_LINES:]]
    return ScriptStopped(run.failure, run.misses_a_file, on_changed_data, last_lines)


def _is_same_failure(failure: ScriptFailure, other: ScriptFailure | None) -> bool:
    """Return whether two runs failed alike. An exception's message may quote the changed data."""
    if isinstance(failure, Raised) and isinstance(other, Raised):
        return (failure.error_type, failure.place) == (other.error_type, other.place)
    return failure == other


def _row_counts_differ(base: ScriptRun, run: ScriptRun) -> bool:
    """Return whether two runs fitted or forecast unequal numbers of rows, with the same choices.

    A filter on values may drop changed rows, and with that move the split.
    """
    first_calls = [
        call for key, call in base.calls.items() if key.kind != "score" and not key.number
    ]
    differ = any(len(call.y) != len(run.calls.get(call.key, call).y) for call in first_calls)
    return differ and base.choices == run.choices


class Reruns:
    """A script's runs on its data and on changed copies, each made once, with equal training."""

    def __init__(self, runner: ScriptRunner, data: ScriptData, training: TrainingEffort) -> None:
        """Make the base run: the script on its unchanged data, with this much training."""
        self._runner, self._training = runner, training
        self.set_data(data)
        self.milder_change: str | None = None
        """The change that stands in for all greater ones, once they have failed."""
        self.ignores_outputs = False
        """The training does not repeat exactly, so only what goes into it can be compared."""
        self.base = self._first_run()
        self.repeat = self.base
        """A second run on the unchanged data, once one has been made."""

    def _first_run(self) -> ScriptRun:
        """Run the script on the unchanged data, from another folder if it misses a file in its own.

        The runner stays with the first folder that works.
        """
        runner, run = self._runner, self.run_unchanged()
        if run.misses_a_file:
            first_folder = runner.working_folder
            for folder in runner.other_working_folders:
                runner.working_folder = folder
                if not (retry := self.run_unchanged()).misses_a_file:
                    return retry
            runner.working_folder = first_folder
        return run

    def set_data(self, data: ScriptData) -> None:
        """Take this reading of the data file for further changes, and forget the earlier runs."""
        self.data, self.row_finder = data, RowFinder(data.values)
        self._runs: dict[DataChange, tuple[DataChange, ScriptRun]] = {}

    def run_unchanged(self, hidden: Collection[Path] | None = None) -> ScriptRun:
        """Run the script afresh on the user's data, with these files hidden if any are given."""
        return self._runner.run(self.data.path.read_bytes(), self._training, hidden)

    def run_with(self, change: DataChange) -> ScriptRun:
        """Return the script's run on data with this change, running it only the first time."""
        return self._change_and_run(change)[1]

    def as_made(self, change: DataChange) -> DataChange:
        """Return the change of the data that was really made for this one, which may be milder."""
        return self._change_and_run(change)[0]

    def response(self, series: ForecastSeries, change: DataChange) -> ForecastResponse:
        """Return how a series of forecasts moves when this change is made to the data."""
        return ForecastResponse(series, self.run_with(change), self.ignores_outputs)

    def _change_and_run(self, wanted: DataChange) -> tuple[DataChange, ScriptRun]:
        """Run the script on changed data, with milder changes until it copes, and keep the result.

        Return the change that was made, and the run. Raise `Obstructed` if even the mildest stops
        the script or alters its number of rows.
        """
        while wanted not in self._runs:
            change = wanted
            if self.milder_change and wanted.manner != MILDEST_CHANGE:
                change = replace(wanted, manner=self.milder_change)
            if change in self._runs:
                return self._runs[change]
            data = self.data.changed_file(change.cut, change.manner, change.only_column)
            run = self._runner.run(data, self._training)
            # A script that stops on the data as it is may stop at the same line again.
            failed = run.failure and not _is_same_failure(run.failure, self.base.failure)
            if not (failed or _row_counts_differ(self.base, run)):
                self._runs[wanted] = self._runs[change] = change, run
            elif change.manner != MILDEST_CHANGE and not isinstance(run.failure, TimedOut):
                self.milder_change = MILDEST_CHANGE if self.milder_change else _MILD_CHANGE
            elif failed:
                raise Obstructed(stop_reason(run, on_changed_data=True))
            else:
                raise Obstructed(Incomparable.ROW_COUNT_CHANGES)
        return self._runs[wanted]


class CacheFinder:
    """Finds which of the files that a script reads are its caches, and hides them from it."""

    def __init__(self, runner: ScriptRunner) -> None:
        """Start with no file of the runner's script tried as a cache."""
        self._runner, self._trials = runner, 0
        self._not_caches: set[Path] = set()
        self._read_files: frozenset[Path] = frozenset()
        self._remade_files: set[Path] = set()
        """The files that the script was seen to write when they were missing."""

    def hide_caches(self, reruns: Reruns) -> None:
        """Hide each file that the script remakes when it is missing, and redo the base run without.

        The files that it reads are taken away all at once, and by halves if that does not work.
        """
        runner = self._runner
        halves: list[list[Path]] = []
        # A checkpoint is made only by a run that trains, so each effort of training tries it anew.
        self._not_caches -= reruns.base.written_files
        while True:
            base = reruns.base
            self._read_files = base.read_files
            files = [*sorted(base.read_files), *sorted(base.sought_files - base.read_files)]
            untried = [file for file in files if file not in self._not_caches | runner.hidden_files]
            group = [file for file in halves.pop() if file in untried] if halves else untried
            if not untried or self._trials == _MOST_CACHE_TRIALS:
                return
            if not group:
                continue
            self._trials += 1
            trial = reruns.run_unchanged(runner.hidden_files | set(group))
            remade = trial.written_files.intersection(group)
            self._remade_files |= remade
            if not trial.is_recorded:  # What a cache saves may take longer than the timeout.
                self._trials = _MOST_CACHE_TRIALS
            elif remade and trial.failure in (None, base.failure):
                runner.hidden_files |= remade
                new_base = trial if remade == set(group) else reruns.run_unchanged()
                reruns.base = reruns.repeat = new_base
            elif len(group) > 1:
                halves += [group[len(group) // 2 :], group[: len(group) // 2]]
            else:
                self._not_caches.update(group)

    def rule_out_stored_leak(self, reruns: Reruns, all_series: Sequence[ForecastSeries]) -> None:
        """Raise `Obstructed` if the forecasts may rest on a file that the script itself writes."""
        base, hidden = reruns.base, self._runner.hidden_files

        def has_same_forecasts(run: ScriptRun) -> bool:
            """Return whether a run gave every forecast the value that it has in the base run."""
            responses = (ForecastResponse(series, run) for series in all_series)
            return not any(response.moved_outputs.any() for response in responses)

        if untried := base.read_files - self._not_caches - hidden:
            raise Obstructed(PossibleCache("untried", untried))
        written = base.written_files | reruns.repeat.written_files | self._remade_files
        if rewritten := (base.read_files - hidden) & (written | base.writable_files):
            # A script may add to its old results, and miss them only once it has forecast.
            trial = reruns.run_unchanged(hidden | rewritten)
            if not (trial.failure and has_same_forecasts(trial)):
                raise Obstructed(PossibleCache("not-remade", rewritten))
        if hidden and not has_same_forecasts(reruns.run_unchanged(frozenset())):
            raise Obstructed(PossibleCache("differs", hidden))

    def caveats(self) -> Iterator[Caveat]:
        """Yield the notes that say which files were hidden, and which were read as they are."""
        if hidden := self._runner.hidden_files:
            yield CachesHidden(hidden)
        if unchanged := self._read_files - hidden:
            yield FilesUnchanged(unchanged)
