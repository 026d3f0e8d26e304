"""Takes a script to its verdict, with no more training than that needs."""

import linecache
import tempfile
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hipot.external.leaks.causes import causes
from hipot.external.leaks.datafile import DataFile
from hipot.external.leaks.dating import SHORTEST, Dater
from hipot.external.leaks.probing import GENTLE, Breach, Probe, Prober, Undecided
from hipot.external.leaks.responses import Response
from hipot.external.leaks.runs import Options, Place, Run, Runner, Training
from hipot.external.leaks.scripts import Script
from hipot.external.leaks.streams import streams_of
from hipot.external.leaks.verdicts import Cause, Verdict, size_of

_LAST_LINES = 12
_WATCH = "Name the variable or the output file that holds the scored forecasts: --watch NAME."
_UNMATCHED = (
    "The true values that it scores against were not found. So this shows that each forecast stops "
    "at some row, and not that this row is before the one that it forecasts."
)


def _stopped(run: Run, when: str = "") -> Undecided:
    advice = "Mend that, or run it in its own environment with --python EXE."
    if "--timeout" in run.failure:
        advice = "If it is only slow, raise --timeout."
    elif "FileNotFoundError" in run.failure or "No such file" in run.failure:
        advice = "Give the data the file name that the script reads, and make the folders it needs."
    elif "SystemExit" in run.failure:
        advice = "If it needs options, put them last, after --."
    elif when:
        advice = "Name the column that is forecast with --column, so that no other is changed."
    return Undecided(f"{when or 'The script'} {run.failure.rstrip('.')}.", advice, run)


def _resized(base: Run, run: Run) -> bool:
    """A filter on values may drop changed rows, and with that move the split."""
    firsts = [call for key, call in base.calls.items() if key[0] != "score" and not key[2]]
    others = (run.calls.get(call.key, call) for call in firsts)
    differs = any(len(one.y) != len(other.y) for one, other in zip(firsts, others, strict=True))
    return differs and base.chosen == run.chosen


class _Inquiry:
    def __init__(self, runner: Runner, data: DataFile) -> None:
        self.runner, self.data, self.dater = runner, data, Dater(data.values)
        self.training: Training = "full"
        self._unchanged = data.path.read_bytes()
        self._runs: dict[Probe, tuple[Probe, Run]] = {}
        self._gently = False

    def _base(self, training: Training) -> Run:
        self._runs, self._mode = {}, training
        run = self.runner.run(self._unchanged, training)
        # A relative path may be meant from another folder than the script's own.
        folders = self.runner.folders
        for _ in folders[1:]:
            if "No such file" in run.failure or ("Error" in run.failure and "exist" in run.failure):
                folders.append(folders.pop(0))
                run = self.runner.run(self._unchanged, training)
        self.training = "skipped" if run.skipped else "short" if run.shortened else "full"
        return run

    def _probe(self, base: Run, probe: Probe) -> tuple[Probe, Run]:
        """The run with a change, and the change as it was made."""
        if probe not in self._runs:
            made = replace(probe, change=GENTLE) if self._gently else probe
            run = self.runner.run(self.data.changed(made.cut, made.change, made.only), self._mode)
            stopped = run.failure and not (base.failure and run.calls)
            if (
                (stopped or _resized(base, run))
                and made.change != GENTLE
                and "--timeout" not in run.failure
            ):
                self._gently = True
                return self._probe(base, probe)
            if stopped:
                raise _stopped(run, "On changed data, the script")
            if _resized(base, run):
                raise Undecided(
                    "The script keeps another number of rows when late values change, so its "
                    "forecasts cannot be paired.",
                    "See whether it drops outliers by statistics of all rows, which is a leak.",
                )
            self._runs[probe] = self._runs[made] = made, run
        return self._runs[probe]

    def _prober(self, base: Run) -> Prober:
        streams = streams_of(base, self.dater, len(self.data))
        watch = self.runner.options.watch
        if watch and not any(stream.source == "watched" for stream in streams):
            raise Undecided(
                f'The script left no numbers in a variable or new file "{watch}".',
                self._names(base),
            )
        if not streams:
            fitted = any(key[0] == "predict" for key in base.calls)
            seen = "only the rows that it had fitted" if fitted else "nothing"
            libraries = "scikit-learn, XGBoost, Keras or PyTorch"
            raise Undecided(
                f"No forecasts were seen: the script predicted {seen} with {libraries}.",
                self._names(base),
            )
        repeat = self.runner.run(self._unchanged, self._mode)
        prober = Prober(self.data, self.dater, streams, partial(self._probe, base), repeat)
        unsteady = any(Response(stream, repeat, True).count for stream in streams)
        if unsteady or (prober.by_inputs_alone and all(s.source != "model" for s in streams)):
            raise self._unsteady()
        return prober

    def _names(self, base: Run) -> str:
        names = [site[2] for site, table in base.latest.items() if len(table) >= SHORTEST]
        listed = ", ".join(list(dict.fromkeys(reversed(names)))[:8])
        return _WATCH + f" Its latest arrays are {listed}." * bool(names)

    def _unsteady(self) -> Undecided:
        return Undecided(
            "Two seeded runs on the same data differ, which could hide a leak or fake one.",
            "Remove what takes a seed from the clock or the system, and run on the CPU.",
        )

    def _search(self, base: Run, rounds: Sequence[int]) -> tuple[Prober, list[Breach]]:
        prober = self._prober(base)
        found = prober.search(briefly=base.skipped, last=rounds)
        # With no dates to tell, late rows that land at the head of the training data are early.
        response = found[0].response if found else None
        if response and self.data.steps is None and self.data.order[0] < self.data.order[-1]:
            X, y = response.training_rows
            if X[:1].any() and not (X[len(X) // 4 :].any() or y[len(y) // 4 :].any()):
                self.data = self.data.reversed()
                self.dater, self._runs = Dater(self.data.values), {}
                return self._search(base, ())
        return prober, found

    def verdict(self) -> dict[str, Any]:
        """A leak may show with no training. To be clean, a script must run to its end with some."""
        rounds: list[int] = []
        proven = None
        base = self._base("full" if self.runner.options.train_fully else "skipped")
        if base.skipped:
            with suppress(Undecided):
                prober, found = self._search(base, ())
                proven = self._leak(found) if found else None
                rounds = [last for last in prober.rounds if last >= 0]
            # A linear model is blind to a scaler, so only the real one tells how much that matters.
            if proven and proven["causes"][0].kind != "scaler":
                return proven
            base = self._base("short")
        try:
            if base.failure and base.shortened:
                base = self._base("full")
            return self._decide(base, rounds)
        except Undecided as undecided:
            if proven:
                self.training = "skipped"
                return proven
            raise (_stopped(base) if base.failure else undecided) from None

    def _decide(self, base: Run, rounds: Sequence[int]) -> dict[str, Any]:
        prober, found = self._search(base, rounds)
        if found:
            return self._leak(found)
        tested = prober.tested
        if base.failure or prober.by_inputs_alone:
            raise self._unsteady()
        if not (tested or prober.past_the_end or prober.doubted):
            raise Undecided(
                f"No change to {self.data.path.name} reached a forecast.",
                "Check that the script reads that file, and name the column with --column."
                + f" It read {', '.join(base.other_tables)}." * bool(base.other_tables),
            )
        if (
            base.other_tables
            and not prober.inputs_moved
            and any(s.source == "model" for s in tested or prober.past_the_end)
        ):
            raise Undecided(
                f"The forecasts' inputs do not come from {self.data.path.name}, and the script "
                f"read {', '.join(base.other_tables)}.",
                "Give the file with the test rows as --data, or remove files that it made earlier.",
            )
        if prober.doubted and all(stream.source == "model" for stream in tested):
            raise Undecided("Its forecasts could not be matched to the rows of the data.", _WATCH)
        unmatched = prober.unmatched and all(stream.source == "model" for stream in tested)
        notes = prober.notes + [_UNMATCHED] * unmatched
        return {"verdict": "clean", "reason": self._why_clean(prober), "notes": notes}

    def _why_clean(self, prober: Prober) -> str:
        if not prober.tested:
            return (
                "The script only forecasts past the end of the data, for which it may use it all."
            )
        first = self.data.numbers[min(probe.cut for probe in prober.probes)]
        count = max(len(stream) for stream in prober.tested)
        return (
            f"The run repeats exactly. Of {count:,} forecasts, only those that follow the changed "
            f"rows moved, in {len(set(prober.probes))} changes from row {first:,} or later on."
        )

    def _cause(self, kind: Any, place: Place | None) -> Cause:
        if place is None:
            return Cause(kind=kind)
        file, _, cell = place[0].rpartition("#") if ".ipynb#" in place[0] else (place[0], "", "")
        path = Path(self.runner.project.original(file))
        script = self.runner.script
        is_script = path.name == script.path.name
        lines = (
            script.cells[f"#{cell}" if cell else ""].split("\n")
            if is_script
            else linecache.getlines(str(path))
        )
        code = "".join(lines[place[1] - 1 : place[1]]).strip()
        name = script.path if is_script else path
        return Cause(
            kind=kind, file=str(name), cell=int(cell) if cell else None, line=place[1], code=code
        )

    def _leak(self, found: list[Breach]) -> dict[str, Any]:
        """A model's stream tells the cause best. The scored forecasts tell the size."""
        breach = found[0]
        response, probe = breach.response, breach.probe
        scored = [one for one in found if one.response.stream.source != "model"]
        measured = scored if scored and self.training != "skipped" else found
        shifts = [one.response.shift(one.allowed) for one in measured if not one.chosen]
        shift = max((one for one in shifts if one is not None), default=None)
        rows = self.data.reach(probe.cut, len(self.data) - 1)
        traced = list(causes(breach, rows, lambda place: self._cause("target", place).code))
        if traced[0][0] == "test-choice" and not response.outputs.sum() > breach.allowed:
            shift = None
        changed = f"The data was {probe.change} from row {self.data.numbers[probe.cut]:,} on"
        reason = (
            f"{changed}. That changed `{breach.chosen}`, after rival forecasts of those rows."
            if breach.chosen
            else f"{changed}. That reached {response.count:,} of {len(response.stream):,} "
            f"forecasts, where it may reach {breach.allowed:,}."
        )
        return {
            "verdict": "leaks",
            "reason": reason,
            "causes": [self._cause(kind, place) for kind, place in traced],
            "shift": shift,
            "size": size_of(shift),
        }


def examine(script: Script, data: DataFile, options: Options) -> Verdict:
    with (
        tempfile.TemporaryDirectory(prefix="hipot-", ignore_cleanup_errors=True) as scratch,
        closing(Runner(script, data.path, options, Path(scratch).resolve())) as runner,
    ):
        inquiry = _Inquiry(runner, data)
        try:
            found = inquiry.verdict()
        except Undecided as why:
            lines = why.run.printed[-_LAST_LINES:] if why.run else []
            found = {"verdict": "inconclusive", "reason": why.reason, "advice": why.advice}
            found["last_lines"] = [line[:300] for line in lines]
    return Verdict(
        script=str(script.path),
        data=str(data.path),
        columns=data.names,
        training=inquiry.training,
        runs=runner.count,
        **found | {"notes": [*found.get("notes", []), *script.notes]},
    )
