"""Takes a script to its verdict, with no more training than that needs."""

import linecache
import tempfile
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from hipot.leaks.bench import MILDER, Bench, stopped
from hipot.leaks.caches import Caches
from hipot.leaks.causes import causes
from hipot.leaks.datafile import DataFile
from hipot.leaks.dating import SHORTEST
from hipot.leaks.probing import Breach, Evidence, search
from hipot.leaks.responses import Response
from hipot.leaks.runs import Options, Place, Run, Runner
from hipot.leaks.scripts import Script
from hipot.leaks.streams import Stream, streams_of
from hipot.leaks.verdicts import (
    BlindSpot,
    ChoiceMoved,
    CommandsSkipped,
    DataNotReached,
    Examination,
    ForecastsMoved,
    ForecastsStayed,
    Incomparable,
    InputsFromElsewhere,
    LeakCause,
    LeakKind,
    LeakVerdict,
    NoForecasts,
    NothingWatched,
    OnlyPastTheEnd,
    TrainingEffort,
    Undecided,
)
from hipot.word_lists import word_lists


def _latest_arrays(base: Run) -> list[str]:
    """Return the names of the variables that are likeliest to hold the script's forecasts."""
    names = [site.variable for site, table in base.latest.items() if len(table) >= SHORTEST]
    return list(dict.fromkeys(reversed(names)))[:8]


def _streams(bench: Bench, watch: str | None) -> list[Stream]:
    base = bench.base
    streams = streams_of(base, bench.dater, len(bench.data))
    if watch and not any(stream.source == "watched" for stream in streams):
        raise Undecided(NothingWatched(watch, _latest_arrays(base)))
    if not any(stream.is_forecast for stream in streams):
        fitted = any(key.kind == "predict" for key in base.calls)
        raise Undecided(NoForecasts(fitted, _latest_arrays(base)))
    return streams


def _evidence(bench: Bench, watch: str | None, last_rows: Sequence[int] = ()) -> Evidence:
    streams = _streams(bench, watch)
    bench.repeat = bench.unchanged()
    bench.by_inputs_alone = any(Response(stream, bench.repeat).count for stream in streams)
    if any(Response(stream, bench.repeat, by_inputs_alone=True).count for stream in streams):
        raise Undecided(Incomparable.RUNS_DIFFER)
    evidence, data = search(bench, streams, last_rows), bench.data
    # A seed from the clock can be the same twice in a row, and then pass for a leak.
    if evidence.breaches:
        again = bench.unchanged()
        if any(Response(stream, again, bench.by_inputs_alone).count for stream in streams):
            raise Undecided(Incomparable.RUNS_DIFFER)
    # With no dates to tell, late rows that land at the head of the training data are early ones.
    if evidence.breaches and data.steps is None and data.order[0] < data.order[-1]:
        X, y = evidence.breaches[0].response.training_rows
        if X[:1].any() and not (X | y)[len(X) // 4 :].any():
            bench.use(data.reversed())
            return search(bench, _streams(bench, watch))
    return evidence


def _clean(bench: Bench, evidence: Evidence, caches: Caches) -> LeakVerdict:
    """Raises `Undecided` unless that is earned."""
    tested, reached = evidence.tested, evidence.tested + evidence.past_the_end
    if bench.base.failure or bench.by_inputs_alone:
        raise Undecided(Incomparable.RUNS_DIFFER)
    caches.vouch(bench, reached)
    if evidence.doubted and all(stream.source == "model" for stream in tested):
        raise Undecided(Incomparable.ROWS_NOT_FOUND)
    other_files, settings = bench.base.read, word_lists("leaks")["settings_suffix"]
    if not reached:
        raise Undecided(DataNotReached(other_files))
    tables = not all(settings.find(file.suffix) for file in other_files)
    if tables and not evidence.inputs_moved and any(one.source == "model" for one in reached):
        raise Undecided(InputsFromElsewhere(other_files))
    reason: ForecastsStayed | OnlyPastTheEnd = OnlyPastTheEnd()
    if tested:
        first_row = int(bench.data.numbers[min(probe.cut for probe in evidence.probes)])
        reason = ForecastsStayed(len(evidence.probes), first_row, max(map(len, tested)))
    caveats = list(dict.fromkeys(evidence.caveats))
    if bench.milder == MILDER[-1]:
        caveats.append(BlindSpot.CHANGED_WITHIN_RANGE)
    return LeakVerdict(reason, training=bench.training, caveats=caveats)


def _cause(runner: Runner, kind: LeakKind, place: Place | None) -> LeakCause:
    if place is None:
        return LeakCause(kind=kind)
    file, _, cell = place[0].rpartition("#") if ".ipynb#" in place[0] else (place[0], "", "")
    path, script = Path(runner.project.original(file)), runner.script
    if path == script.path.resolve():
        path, lines = script.path, script.cells[cell and f"#{cell}"].split("\n")
    elif runner.project.is_new(copy := runner.project.twin(path)):  # The script wrote this code.
        lines = copy.read_text("utf-8", "replace").split("\n")
    else:
        lines = linecache.getlines(str(path))
    code = "".join(lines[place[1] - 1 : place[1]]).strip()[:300]
    return LeakCause(
        kind=kind, file=str(path), cell=int(cell or 0) or None, line=place[1], code=code
    )


def _shift(bench: Bench, found: list[Breach]) -> float | None:
    """Of the scored forecasts if they were seen, as those of a component are on its own scale."""
    models = [one for one in found if one.response.stream.source == "model"]
    measured = [one for one in found if one not in models] or models
    if bench.training == "skipped":  # Only a stand-in's forecasts mean anything.
        measured = [one for one in models if one.response.fits and one.response.fits[0].y.size]
    shifts = (one.response.shift(one.allowed) for one in measured)
    return max((shift for shift in shifts if shift is not None), default=None)


def _leaks(runner: Runner, bench: Bench, found: list[Breach]) -> LeakVerdict:
    probe, response, allowed = found[0].probe, found[0].response, found[0].allowed
    rows = bench.data.reach(probe.cut, len(bench.data) - 1)
    traced = causes(found[0], rows, lambda place: _cause(runner, "target", place).code)
    first_row = int(bench.data.numbers[probe.cut])
    reason = (
        ForecastsMoved(probe.change, first_row, response.count, allowed, len(response.stream))
        if response.count > allowed
        else ChoiceMoved(probe.change, first_row, response.choices[-1])
    )
    # A few epochs may leave no room for a choice that the full training would make.
    unseen = traced[0][0] == "test-choice" and response.outputs.sum() <= allowed
    return LeakVerdict(
        reason,
        causes=[_cause(runner, kind, place) for kind, place in traced],
        shift=None if unseen else _shift(bench, found),
        training=bench.training,
    )


def _verdict(runner: Runner, data: DataFile, caches: Caches) -> LeakVerdict:
    """A leak may show with no training. To be clean, a script must run to its end with some."""

    def bench_for(data: DataFile, training: TrainingEffort) -> Bench:
        bench = Bench(runner, data, training)
        caches.hide(bench)
        return bench

    watch, evidence, proven = runner.options.watch, Evidence(), None
    bench = bench_for(data, "full" if runner.options.train_fully else "skipped")
    if bench.training == "skipped":
        with suppress(Undecided):
            evidence = _evidence(bench, watch)
            proven = _leaks(runner, bench, evidence.breaches) if evidence.breaches else None
        # A linear model is blind to a scaler, so only the real one tells how much that matters.
        if proven and proven.causes[0].kind != "scaler":
            return proven
        bench = bench_for(bench.data, "short")
    if bench.base.failure and bench.training == "short" and not proven:
        bench = bench_for(bench.data, "full")
    try:
        evidence = _evidence(bench, watch, evidence.last_rows)
        if evidence.breaches:
            return _leaks(runner, bench, evidence.breaches)
        return proven or _clean(bench, evidence, caches)
    except Undecided as undecided:
        obstacle = stopped(bench.base) if bench.base.failure else undecided.obstacle
        return proven or LeakVerdict(obstacle)


def examine(script: Script, data: DataFile, options: Options) -> Examination:
    """Run a script on its data and on changed copies of it, and say whether it looks ahead."""
    with (
        tempfile.TemporaryDirectory(prefix="hipot-", ignore_cleanup_errors=True) as scratch,
        closing(Runner(script, data.path, options, Path(scratch).resolve())) as runner,
    ):
        caches = Caches(runner)
        verdict = _verdict(runner, data, caches)
    caveats = [*verdict.caveats, *caches.caveats()]
    if script.skipped_commands:
        caveats.append(CommandsSkipped(script.skipped_commands))
    verdict = replace(verdict, caveats=caveats)
    return Examination(
        verdict, script.path, data.path, data.names, runner.count, runner.confinement
    )
