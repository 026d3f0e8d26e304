"""Takes a script to its verdict, with no more training than that needs."""

import linecache
import tempfile
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from hipot.leaks.bench import MILDER, Bench, Undecided, stopped
from hipot.leaks.caches import Caches, listed
from hipot.leaks.causes import Kind, causes
from hipot.leaks.datafile import DataFile
from hipot.leaks.dating import SHORTEST
from hipot.leaks.probing import Breach, Evidence, search
from hipot.leaks.responses import Response
from hipot.leaks.runs import Options, Place, Run, Runner, Training
from hipot.leaks.scripts import Script
from hipot.leaks.streams import Stream, streams_of
from hipot.leaks.verdicts import Cause, Verdict

_LAST_LINES = 12
_SETTINGS = (".yaml", ".yml", ".toml", ".ini", ".cfg")
_WATCH = "Name the variable or the output file that holds the scored forecasts: --watch NAME."
_UNSTEADY = (
    "Two seeded runs on the same data differ, which could hide a leak or fake one.",
    "Remove what takes a seed from the clock or the system, and run on the CPU.",
)
_LANDLOCK = (
    "This system forbids user namespaces, so compiled code and other programs cannot write outside "
    "the project. If that stopped the script, have it write inside, or give --unconfined."
)
_WITHIN_RANGE = (
    "The script stopped on values beyond the data's range, or dropped them. So a scaler by the "
    "minimum and maximum of all rows would not have shown."
)


def _how_to_watch(base: Run) -> str:
    names = [site[2] for site, table in base.latest.items() if len(table) >= SHORTEST]
    latest = ", ".join(list(dict.fromkeys(reversed(names)))[:8])
    return _WATCH + f" Its latest arrays are {latest}." * bool(names)


def _streams(bench: Bench, watch: str | None) -> list[Stream]:
    base = bench.base
    streams = streams_of(base, bench.dater, len(bench.data))
    if watch and not any(stream.source == "watched" for stream in streams):
        reason = f'The script left no numbers in a variable or new file "{watch}".'
        raise Undecided(reason, _how_to_watch(base))
    if not any(stream.is_forecast for stream in streams):
        fitted = any(key[0] == "predict" for key in base.calls)
        raise Undecided(
            "No forecasts were seen: with scikit-learn, XGBoost, Keras or PyTorch, the script "
            f"predicted {'only the rows that it had fitted' if fitted else 'nothing'}.",
            _how_to_watch(base),
        )
    return streams


def _evidence(bench: Bench, watch: str | None, last_rows: Sequence[int] = ()) -> Evidence:
    streams = _streams(bench, watch)
    bench.repeat = bench.unchanged()
    bench.by_inputs_alone = any(Response(stream, bench.repeat).count for stream in streams)
    if any(Response(stream, bench.repeat, by_inputs_alone=True).count for stream in streams):
        raise Undecided(*_UNSTEADY)
    evidence, data = search(bench, streams, last_rows), bench.data
    # A seed from the clock can be the same twice in a row, and then pass for a leak.
    if evidence.breaches:
        again = bench.unchanged()
        if any(Response(stream, again, bench.by_inputs_alone).count for stream in streams):
            raise Undecided(*_UNSTEADY)
    # With no dates to tell, late rows that land at the head of the training data are early ones.
    if evidence.breaches and data.steps is None and data.order[0] < data.order[-1]:
        X, y = evidence.breaches[0].response.training_rows
        if X[:1].any() and not (X | y)[len(X) // 4 :].any():
            bench.use(data.reversed())
            return search(bench, _streams(bench, watch))
    return evidence


def _clean(bench: Bench, evidence: Evidence, caches: Caches) -> Verdict:
    """Raises `Undecided` unless that is earned."""
    name, others = bench.data.path.name, listed(bench.base.read)
    tested, reached = evidence.tested, evidence.tested + evidence.past_the_end
    if bench.base.failure or bench.by_inputs_alone:
        raise Undecided(*_UNSTEADY)
    caches.vouch(bench, reached)
    if evidence.doubted and all(stream.source == "model" for stream in tested):
        raise Undecided("Its forecasts could not be matched to the rows of the data.", _WATCH)
    if not reached:
        raise Undecided(
            f"No change to {name} reached a forecast.",
            "Check that the script reads that file, and name the column with --column."
            + f" It read {others}." * bool(others),
        )
    tables = any(file.suffix.lower() not in _SETTINGS for file in bench.base.read)
    if tables and not evidence.inputs_moved and any(one.source == "model" for one in reached):
        raise Undecided(
            f"The forecasts' inputs do not come from {name}, and the script read {others}.",
            "Give the file with the test rows as --data, or remove files that it made earlier.",
        )
    reason = "The script only forecasts past the end of the data, for which it may use it all."
    if tested:
        first = bench.data.numbers[min(probe.cut for probe in evidence.probes)]
        reason = (
            f"The run repeats exactly. The data was changed in {len(evidence.probes)} ways, from "
            f"row {first:,} or a later one on. Of {max(map(len, tested)):,} forecasts, none moved "
            "that is made before the changed rows."
        )
    notes = [*dict.fromkeys(evidence.notes), *[_WITHIN_RANGE] * (bench.milder == MILDER[-1])]
    return Verdict(verdict="clean", reason=reason, notes=notes, training=bench.training)


def _cause(runner: Runner, kind: Kind, place: Place | None) -> Cause:
    if place is None:
        return Cause(kind=kind)
    file, _, cell = place[0].rpartition("#") if ".ipynb#" in place[0] else (place[0], "", "")
    path, script = Path(runner.project.original(file)), runner.script
    if path == script.path.resolve():
        path, lines = script.path, script.cells[cell and f"#{cell}"].split("\n")
    else:
        lines = linecache.getlines(str(path))
    code = "".join(lines[place[1] - 1 : place[1]]).strip()[:300]
    return Cause(kind=kind, file=str(path), cell=int(cell or 0) or None, line=place[1], code=code)


def _shift(bench: Bench, found: list[Breach]) -> float | None:
    """Of the scored forecasts if they were seen, as those of a component are on its own scale."""
    models = [one for one in found if one.response.stream.source == "model"]
    measured = [one for one in found if one not in models] or models
    if bench.training == "skipped":  # Only a stand-in's forecasts mean anything.
        measured = [one for one in models if one.response.fits and one.response.fits[0].y.size]
    shifts = (one.response.shift(one.allowed) for one in measured)
    return max((shift for shift in shifts if shift is not None), default=None)


def _leaks(runner: Runner, bench: Bench, found: list[Breach]) -> Verdict:
    probe, response, allowed = found[0].probe, found[0].response, found[0].allowed
    rows = bench.data.reach(probe.cut, len(bench.data) - 1)
    traced = causes(found[0], rows, lambda place: _cause(runner, "target", place).code)
    effect = f"reached {response.count:,} of {len(response.stream):,} forecasts"
    effect += f", where it may reach {allowed:,}"
    if response.count <= allowed:
        effect = f"changed `{response.choices[-1]}`, a choice among rival forecasts of those rows"
    # A few epochs may leave no room for a choice that the full training would make.
    unseen = traced[0][0] == "test-choice" and response.outputs.sum() <= allowed
    return Verdict(
        verdict="leaks",
        reason=f"The data was {probe.change} from row {bench.data.numbers[probe.cut]:,} on. "
        f"That {effect}.",
        causes=[_cause(runner, kind, place) for kind, place in traced],
        shift=None if unseen else _shift(bench, found),
        training=bench.training,
    )


def _verdict(runner: Runner, data: DataFile, caches: Caches) -> Verdict:
    """A leak may show with no training. To be clean, a script must run to its end with some."""

    def bench_for(data: DataFile, training: Training) -> Bench:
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
        why = stopped(bench.base) if bench.base.failure else undecided
    if runner.confinement == "landlock" and why.run and why.run.failure:
        why.advice += " " + _LANDLOCK
    lines = [line[:300] for line in why.run.printed[-_LAST_LINES:]] if why.run else []
    return proven or Verdict(
        verdict="inconclusive", reason=why.reason, advice=why.advice, last_lines=lines
    )


def examine(script: Script, data: DataFile, options: Options) -> Verdict:
    with (
        tempfile.TemporaryDirectory(prefix="hipot-", ignore_cleanup_errors=True) as scratch,
        closing(Runner(script, data.path, options, Path(scratch).resolve())) as runner,
    ):
        caches = Caches(runner)
        verdict = _verdict(runner, data, caches)
    about = {"script": str(script.path), "data": str(data.path), "columns": data.names}
    notes = [*verdict.notes, *caches.notes(), *script.notes]
    how = {"runs": runner.count, "confinement": runner.confinement, "notes": notes}
    return verdict.model_copy(update=about | how)
