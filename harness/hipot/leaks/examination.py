"""Traces a breach to the first line of the script at which late rows reach earlier ones.

Takes a script to its verdict, with no more training than that needs.
"""

import linecache
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hipot.leaks.bench import MILDER_CHANGES, Bench, Caches, stopped
from hipot.leaks.datafile import SHORTEST_SERIES, ScriptData
from hipot.leaks.probing import Breach, ProbeFindings, search_for_breach
from hipot.leaks.runs import (
    ModelCall,
    ScriptOptions,
    ScriptRun,
    ScriptRunner,
    SourceLine,
    VariableSite,
)
from hipot.leaks.scripts import Script
from hipot.leaks.streams import (
    ForecastStream,
    Mask,
    StreamResponse,
    moved,
    moved_apart_from_scale,
    streams_of,
)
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
    Obstructed,
    OnlyPastTheEnd,
    TrainingEffort,
)
from hipot.word_lists import word_lists

Traced = tuple[LeakKind, SourceLine | None]

_WORDS = word_lists("leaks")


class _Culprit(NamedTuple):
    place: SourceLine
    strewn: bool
    """Few of its rows moved, and those are not its last."""
    site: VariableSite


def _culprit(breach: Breach, changed_rows: int, compare: Callable[..., Mask]) -> _Culprit | None:
    """The first variable that moved earlier than those of its length before it."""
    stream, after = breach.response.stream, breach.response.run.first
    until = stream.calls[-1].position if stream.calls else np.inf
    innocent: dict[int, int] = {}  # By length, the most rows from the end that rightly moved.
    for site, (position, table) in stream.base.first.items():
        if position > until or site == stream.site:
            break
        if (
            len(table) < 8
            or site not in after
            or not (mask := compare(table, after[site][1])).any()
        ):
            continue
        length, back = len(table), len(table) - int(mask.argmax())
        strewn = bool(mask.sum() < 0.5 * back or (mask.mean() < 0.5 and not mask[-1]))
        # Targets move one row before their inputs, and rightly.
        early = back > breach.allowed + 1
        if length in innocent:
            guilty = early and back > innocent[length]
        else:  # Windows are a few rows shorter than their series.
            alike = [rows for other, rows in innocent.items() if 0 < other - length < 0.1 * length]
            further = back > max(alike, default=changed_rows)
            guilty = strewn or bool(mask.all()) or (early and further)
        if guilty:
            return _Culprit(stream.base.origins.get(site, site.place), strewn, site)
        innocent[length] = max(back, innocent.get(length, 0))
    return None


def _holds_old_values(run: ScriptRun, site: VariableSite) -> bool:
    """A shuffle makes no new numbers. A seasonal mean or a wavelet that wraps round does."""
    earlier = [run.first[one][1].ravel() for one in takewhile(site.__ne__, run.first)]
    old = np.concatenate([[], *earlier]).astype(np.float32)
    return bool(np.isin(run.first[site][1].astype(np.float32), old).mean() > 0.9)


def _line(call: ModelCall) -> SourceLine | None:
    return call.key.stack[0] if call.key.stack else None


def _choice(breach: Breach) -> Traced | None:
    """The data that the model learnt from and was given is as it may be, and yet it differs."""
    response, stream = breach.response, breach.response.stream
    fit, other = response.fits or (None, None)
    picked = [stream.base.chosen[name][0] for name in response.choices]
    if response.steered.any() and fit and not response.learnt.any():
        return "test-choice", _line(fit)
    reshaped = bool(fit and other and fit.X.shape != other.X.shape)
    by_data = response.learnt.any() or response.inputs.sum() > breach.allowed
    if picked and (reshaped or not by_data):
        return "test-choice", picked[-1]
    fits = {call.fit for call in stream.base.calls.values() if call.fit}
    if stream.source == "model" and len(fits) > 1 and (not by_data or (fit and not other)):
        return "test-choice", _line(stream.calls[0])
    return None


def _trained_on_test(response: StreamResponse) -> Traced | None:
    if not (response.fits and response.fit_moved == "in some rows"):
        return None
    rows = np.logical_or(*response.training_rows)
    in_order = rows[rows.argmax() :].all()
    return "test-rows" if in_order else "shuffled-split", _line(response.fits[0])


def _from_a_fit(response: StreamResponse, culprit: _Culprit) -> Traced | None:
    """The variable holds what a model gave for rows that it had learnt, and those are scored."""
    base = response.stream.base
    position = base.first[culprit.site][0] - 1
    for call in base.calls.values():
        if call.position == position and call.fit and response.stream.source != "model":
            return _trained_on_test(
                StreamResponse(ForecastStream("model", base, [call]), response.run)
            )
    return None


def _without_culprit(breach: Breach) -> Traced:
    response, calls = breach.response, breach.response.stream.calls
    if breach.after_gap:
        return "filling", None
    if response.stream.site:
        return "decomposition", response.stream.site.place
    if trained := _trained_on_test(response):
        return trained
    if response.fits and response.learnt.sum() > breach.allowed >= response.inputs.sum():
        return "test-rows", _line(response.fits[0])  # A refit took in the row that it forecasts.
    slight = response.count - breach.allowed == 1
    return "target" if slight else "decomposition", _line(calls[0]) if calls else None


def trace_causes(
    breach: Breach, changed_rows: int, code: Callable[[SourceLine], str]
) -> list[Traced]:
    """The graver first: a script may both decompose and scale the whole series."""
    response = breach.response
    plain = _culprit(breach, changed_rows, moved)
    graver = _culprit(breach, changed_rows, moved_apart_from_scale)
    if not (graver and response.learnt.any()) and (choice := _choice(breach)):
        return [choice]
    scalers: list[Traced] = []
    if plain and not (graver and graver.place == plain.place):
        scalers = [("scaler", plain.place)]
    if response.fits and response.fit_moved == "in scale":
        scalers = scalers or [("scaler", _line(response.fits[0]))]
        # Later inputs of a recursion are forecasts, and have moved with the first.
        if response.own_inputs[: 1 if response.stream.recursive else None].sum() <= breach.allowed:
            return scalers
    if not graver:
        only_scaled = scalers and response.fit_moved == "not"
        return scalers if only_scaled else [_without_culprit(breach), *scalers]
    if trained := _from_a_fit(response, graver):
        return [trained, *scalers]
    kind: LeakKind = "decomposition"
    if breach.after_gap or _WORDS["filling_code"].find(code(graver.place)):
        kind = "filling"
    elif graver.strewn and response.fit_moved == "in some rows":
        named = _WORDS["shuffling_code"].find(code(graver.place))
        if named or _holds_old_values(response.stream.base, graver.site):
            kind = "shuffled-split"
    return [(kind, graver.place), *scalers]


def _latest_arrays(base: ScriptRun) -> list[str]:
    """Return the names of the variables that are likeliest to hold the script's forecasts."""
    names = [site.variable for site, table in base.latest.items() if len(table) >= SHORTEST_SERIES]
    return list(dict.fromkeys(reversed(names)))[:8]


def _streams(bench: Bench, watch: str | None) -> list[ForecastStream]:
    base = bench.base
    streams = streams_of(base, bench.dater, len(bench.data))
    if watch and not any(stream.source == "watched" for stream in streams):
        raise Obstructed(NothingWatched(watch, _latest_arrays(base)))
    if not any(stream.is_forecast for stream in streams):
        fitted = any(key.kind == "predict" for key in base.calls)
        raise Obstructed(NoForecasts(fitted, _latest_arrays(base)))
    return streams


def _evidence(bench: Bench, watch: str | None, last_rows: Sequence[int] = ()) -> ProbeFindings:
    streams = _streams(bench, watch)
    bench.repeat = bench.unchanged()
    bench.by_inputs_alone = any(StreamResponse(stream, bench.repeat).count for stream in streams)
    if any(StreamResponse(stream, bench.repeat, by_inputs_alone=True).count for stream in streams):
        raise Obstructed(Incomparable.RUNS_DIFFER)
    evidence, data = search_for_breach(bench, streams, last_rows), bench.data
    # A seed from the clock can be the same twice in a row, and then pass for a leak.
    if evidence.breaches:
        again = bench.unchanged()
        if any(StreamResponse(stream, again, bench.by_inputs_alone).count for stream in streams):
            raise Obstructed(Incomparable.RUNS_DIFFER)
    # With no dates to tell, late rows that land at the head of the training data are early ones.
    if evidence.breaches and data.steps is None and data.order[0] < data.order[-1]:
        X, y = evidence.breaches[0].response.training_rows
        if X[:1].any() and not (X | y)[len(X) // 4 :].any():
            bench.use(data.reversed())
            return search_for_breach(bench, _streams(bench, watch))
    return evidence


def _clean(bench: Bench, evidence: ProbeFindings, caches: Caches) -> LeakVerdict:
    """Raises `Obstructed` unless that is earned."""
    tested, reached = evidence.tested, evidence.tested + evidence.past_the_end
    if bench.base.failure or bench.by_inputs_alone:
        raise Obstructed(Incomparable.RUNS_DIFFER)
    caches.vouch(bench, reached)
    if evidence.doubted and all(stream.source == "model" for stream in tested):
        raise Obstructed(Incomparable.ROWS_NOT_FOUND)
    other_files, settings = bench.base.read, word_lists("leaks")["settings_suffix"]
    if not reached:
        raise Obstructed(DataNotReached(other_files))
    tables = not all(settings.find(file.suffix) for file in other_files)
    if tables and not evidence.inputs_moved and any(one.source == "model" for one in reached):
        raise Obstructed(InputsFromElsewhere(other_files))
    if unchanged := bench.data.unchanged_number(min(probe.cut for probe in evidence.probes)):
        raise Obstructed(unchanged)
    reason: ForecastsStayed | OnlyPastTheEnd = OnlyPastTheEnd()
    if tested:
        first_row = int(bench.data.numbers[min(probe.cut for probe in evidence.probes)])
        reason = ForecastsStayed(len(evidence.probes), first_row, max(map(len, tested)))
    caveats = list(dict.fromkeys(evidence.caveats))
    if bench.milder == MILDER_CHANGES[-1]:
        caveats.append(BlindSpot.CHANGED_WITHIN_RANGE)
    return LeakVerdict(reason, training=bench.training, caveats=caveats)


def _cause(runner: ScriptRunner, kind: LeakKind, place: SourceLine | None) -> LeakCause:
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


def _leaks(runner: ScriptRunner, bench: Bench, found: list[Breach]) -> LeakVerdict:
    probe, response, allowed = found[0].probe, found[0].response, found[0].allowed
    rows = bench.data.reach(probe.cut, len(bench.data) - 1)
    traced = trace_causes(found[0], rows, lambda place: _cause(runner, "target", place).code)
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


def _verdict(runner: ScriptRunner, data: ScriptData, caches: Caches) -> LeakVerdict:
    """A leak may show with no training. To be clean, a script must run to its end with some."""

    def bench_for(data: ScriptData, training: TrainingEffort) -> Bench:
        bench = Bench(runner, data, training)
        caches.hide(bench)
        return bench

    watch, evidence, proven = runner.options.watch, ProbeFindings(), None
    bench = bench_for(data, "full" if runner.options.train_fully else "skipped")
    if bench.training == "skipped":
        with suppress(Obstructed):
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
    except Obstructed as undecided:
        obstacle = stopped(bench.base) if bench.base.failure else undecided.obstacle
        return proven or LeakVerdict(obstacle)


def examine(script: Script, data: ScriptData, options: ScriptOptions) -> Examination:
    """Run a script on its data and on changed copies of it, and say whether it looks ahead."""
    with (
        tempfile.TemporaryDirectory(prefix="hipot-", ignore_cleanup_errors=True) as scratch,
        closing(ScriptRunner(script, data.path, options, Path(scratch).resolve())) as runner,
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
