"""Runs the script on one version of the data, and reads what was seen."""

import filecmp
import hashlib
import json
import os
import pickle
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from hipot.errors import InputError, RunError
from hipot.guest.confinement import TEMPORARY
from hipot.guest.serve import CONFINEMENT
from hipot.guest.tables import Packed, linear_stand_in
from hipot.leaks.project import Project
from hipot.leaks.scripts import Script, may_write, survey_script
from hipot.leaks.verdicts import Confinement, Died, Raised, ScriptFailure, TimedOut, TrainingEffort
from hipot.spelling import DECIMAL_POINT, E_POWER, SIGN
from hipot.tables import read_cells
from hipot.trials.host import CallFailedError, Host
from hipot.word_lists import word_lists
from oilpaper.arrays import FloatArray

SourceLine = tuple[str, int]
"""A file and a line."""

_STARTING_SECONDS = 120.0
_LAST_BYTES = 200_000
_ENVIRONMENT = {
    # One thread adds numbers in one order, so that a run repeats exactly.
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")},
    **{f"TF_NUM_{pool}OP_THREADS": "1" for pool in ("INTRA", "INTER")},
    "PYTHONHASHSEED": "0",
    "JOBLIB_MULTIPROCESSING": "0",  # Its workers would not be watched.
    "MPLBACKEND": "Agg",
    "PLOTLY_RENDERER": "json",
    "PYTHONIOENCODING": "utf-8",
    "TF_CPP_MIN_LOG_LEVEL": "2",
}


class VariableSite(NamedTuple):
    """A line of the script that gives a value to a variable."""

    file: str
    line: int
    variable: str

    @property
    def place(self) -> SourceLine:
        return self.file, self.line


class CallKey(NamedTuple):
    """What pairs a call in one run with the same call in another."""

    kind: Literal["fit", "predict", "score"]
    stack: tuple[SourceLine, ...]
    """The script's lines that led to the call, the innermost first."""
    number: int
    """How many calls of this kind those lines had made before."""


@dataclass(frozen=True, eq=False)
class ModelCall:
    """A `fit` of `y`, a `predict` that gave `y`, or a `score` of `y` against `X`."""

    key: CallKey
    model: int
    X: FloatArray
    y: FloatArray
    """A table has no columns where it could not be seen."""
    target: FloatArray
    """The true values that the library itself scored a forecast against."""
    validation: FloatArray | None = None
    """The data by which a fit chose its epoch or its number of trees."""
    rows: int = 0
    fit: CallKey | None = None
    """For a forecast, the model's latest fit."""
    position: int = 0
    family: str = ""
    """For a forecast by an estimator, its class."""
    by_hand: bool = False
    """A score that is a difference in the script's own code, and so may be of anything."""


@dataclass(frozen=True, eq=False)
class ScriptRun:
    failure: ScriptFailure | None = None
    printed: list[str] = field(default_factory=list)
    calls: dict[CallKey, ModelCall] = field(default_factory=dict)
    first: dict[VariableSite, tuple[int, FloatArray]] = field(default_factory=dict)
    """Each variable's first value, in order, with the number of calls before it."""
    latest: dict[VariableSite, FloatArray] = field(default_factory=dict)
    chosen: dict[str, tuple[SourceLine, str]] = field(default_factory=dict)
    """The settings in variables with names such as `best`."""
    watched: FloatArray | None = None
    skipped: bool = False
    shortened: bool = False
    origins: dict[VariableSite, SourceLine] = field(default_factory=dict)
    """For a function's argument, the line that gave its first value."""
    recorded: bool = False
    """Whether its process lived to report, as it does after an exception but not a timeout."""
    read: frozenset[Path] = frozenset()
    """The user's files that the script read, apart from the data and its own code."""
    sought: frozenset[Path] = frozenset()
    """Those of which it asked whether they exist."""
    written: frozenset[Path] = frozenset()
    """Those that it read and changed, and the hidden ones that it made."""
    writable: frozenset[Path] = frozenset()
    """Those that it read and has a line to write, whether or not that line was reached."""

    @property
    def misses_a_file(self) -> bool:
        """Whether the script stopped because a file or a folder is not there."""
        if not isinstance(self.failure, Raised):
            return False
        error = f"{self.failure.error_type}: {self.failure.message}"
        return bool(word_lists("leaks")["missing_file"].find(error))


def _table(packed: Packed | None, rows: int = 0) -> FloatArray:
    return np.frombuffer(packed[2]).reshape(packed[:2]) if packed else np.empty((rows, 0))


def _joined(batches: list[dict[str, Any]]) -> dict[str, Any]:
    """The batches of a hand-written loop, as one fit."""
    joined = dict(batches[-1])
    for name in ("X", "y"):
        tables = [batch[name] for batch in batches]
        if all(table and table[1] == tables[0][1] for table in tables):
            data = b"".join(table[2] for table in tables)
            joined[name] = sum(table[0] for table in tables), tables[0][1], data
        elif len(batches) > 1:
            joined[name] = None
    return joined


def _calls(recorded: list[dict[str, Any]], skipped: bool) -> dict[CallKey, ModelCall]:
    groups: list[list[dict[str, Any]]] = []
    training: dict[int, list[dict[str, Any]]] = {}
    for position, call in enumerate(recorded):
        batches = training.pop(call["model"], []) if call.get("batch") else []
        training.pop(call["model"], None)
        groups += [batches] * (not batches)
        batches.append(call | {"position": position})
        if call.get("batch"):
            training[call["model"]] = batches
    calls: dict[CallKey, ModelCall] = {}
    counts: Counter[tuple[str, tuple[SourceLine, ...]]] = Counter()
    fits: dict[int | None, ModelCall] = {}
    untrained = set()
    for call in map(_joined, groups):
        site = call["kind"], call["stack"]
        key = CallKey(*site, counts[site])
        counts[site] += 1
        rows = (call["X"] or call["y"] or (0,))[0]
        X, y = _table(call["X"], rows), _table(call["y"], rows)
        X = X if len(X) == len(y) else np.empty((len(y), 0))
        target = _table(call.get("target"), len(y))
        made = ModelCall(key, call["model"], X, y, target, position=call["position"])
        if call["kind"] == "fit":
            validation = _table(call["validation"]) if call.get("validation") else None
            rows = len(set(map(bytes, X))) if call.get("batch") else call.get("rows", rows)
            made = fits[made.model] = fits[None] = replace(made, validation=validation, rows=rows)
            untrained |= {key} if skipped and call.get("batch") else set()
        # A model that was never fitted is a copy of the latest, or was loaded from its file.
        elif call["kind"] == "predict" and (fit := fits.get(made.model, fits.get(None))):
            made = replace(made, fit=fit.key, family=call.get("family", ""))
        calls[key] = replace(made, by_hand=True) if call.get("by_hand") else made
    return calls | _stood_in(calls, untrained)


def _stood_in(calls: dict[CallKey, ModelCall], untrained: set[CallKey]) -> dict[CallKey, ModelCall]:
    """What an untrained network returns says nothing of how far forecasts would move."""
    fits = [calls[key] for key in untrained if calls[key].y.size and calls[key].X.size]
    models = {(fit.key, fit.X.shape[1]): linear_stand_in(fit.X, fit.y) for fit in fits}
    return {
        key: replace(call, y=models[call.fit, call.X.shape[1]](call.X))
        for key, call in calls.items()
        if call.fit and (call.fit, call.X.shape[1]) in models
    }


def _saved_numbers(path: Path) -> FloatArray | None:
    try:
        if path.suffix == ".npy":
            array = np.load(path, allow_pickle=False).squeeze()
            return np.asarray(array.reshape(len(array), -1), float)
        lines = [" ".join(row).split() for row in read_cells(path).grid.tolist()]
    except (OSError, ValueError, TypeError):
        return None
    number = re.compile(rf"{SIGN}?{DECIMAL_POINT.ungrouped}{E_POWER}?|nan")
    rows = [
        [float(DECIMAL_POINT.for_python(cell)) for cell in line if number.fullmatch(cell)]
        for line in lines
    ]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    return np.array([row for row in rows if len(row) == width]) if width else None


@dataclass(frozen=True)
class ScriptOptions:
    """How the script is run."""

    python: str | None = None
    arguments: Sequence[str] = ()
    watch: str | None = None
    """A variable, or a file that the script writes, with its forecasts."""
    timeout: float = 300
    train_fully: bool = False
    unconfined: bool = False


class ScriptRunner:
    """The script's libraries load once. Each run then starts from a fork of that process."""

    def __init__(self, script: Script, data: Path, options: ScriptOptions, scratch: Path) -> None:
        self.script, self.options, self.count = script, options, 0
        self._path, self._data_names, data = script.path.resolve(), [data.name], data.resolve()
        self._data, self._scratch = data, scratch
        self._data_digest = hashlib.sha256(data.read_bytes()).digest()
        self.hidden: frozenset[Path] = frozenset()
        """The user's files that a run does not find."""
        (scratch / TEMPORARY).mkdir()
        environment = _ENVIRONMENT | dict.fromkeys(("TMPDIR", "TEMP"), str(scratch / TEMPORARY))
        confinement = {"scratch": str(scratch), "confined": not options.unconfined}
        self._host = Host(environment | {CONFINEMENT: json.dumps(confinement)}, options.python)
        self._warm, self.close = False, self._host.close
        try:
            self._set_up()
        except BaseException:
            self.close()
            raise

    def _set_up(self) -> None:
        self.confinement: Confinement | None = self._before_script("confinement:mechanism")
        if not (self.confinement or self.options.unconfined):
            raise InputError(
                f"This system cannot keep {self.script.path} from changing your files, as that "
                "takes Linux with user namespaces or Landlock. The script would run many times on "
                "altered data, and could overwrite real results. To accept that, give --unconfined."
            )
        overlaid = self.confinement == "namespaces"
        self.project = Project(self._path, self._data, self._scratch, overlaid=overlaid)
        self._prologue = survey_script(
            self.script, [f for f in self.project.files if f.suffix == ".py"]
        )
        here = [folder for folder in (Path.cwd(),) if folder.is_relative_to(self.project.root)]
        self.folder, *self.other_folders = dict.fromkeys(
            [self._path.parent, *here, self.project.root]
        )
        """Where the script starts, and where else it may expect to."""
        arguments = [argument.rpartition("=")[2] for argument in self.options.arguments]
        self.project.prepare(
            ["~", self.options.watch or ".", *arguments, *self._prologue.paths], self.folder
        )

    def _plan(self, training: TrainingEffort, hidden: Collection[Path]) -> dict[str, Any]:
        project, script = self.project, str(self.project.as_seen(self._path))
        cells = self.script.cells.items()
        return {
            "script": script,
            "cells": [(script + suffix, project.relocated(source)) for suffix, source in cells],
            "arguments": list(self.options.arguments),
            "folder": str(project.as_seen(self.folder)),
            "mirror": str(project.mirror),
            "scratch": str(self._scratch),
            "project": str(project.as_seen(project.root)),
            "hidden": list(map(str, hidden)),
            "data": str(project.as_seen(self._data)),
            "data_names": [name.lower() for name in (*self._data_names, self._data.name)],
            "data_size": self._data.stat().st_size,
            "data_digest": self._data_digest,
            "destinations": sorted(
                {place.expression for place in self._prologue.destinations} - {""}
            ),
            "training": training,
            "reloads": self._prologue.reloads,
            **{name: str(self._scratch / name) for name in ("log", "record")},
        }

    def _before_script(self, function: str, *arguments: Any) -> Any:
        try:
            seconds = max(self.options.timeout, _STARTING_SECONDS)
            return self._host.call(f"hipot_guest.{function}", *arguments, seconds=seconds)
        except CallFailedError as failure:
            raise InputError(
                f"{self.options.python or 'Python'} {failure.text} before the script began. It "
                "must be Python 3.6 or later, in which the script's libraries load."
            ) from None

    def _start(self) -> bool:
        if self._before_script("confinement:mechanism") != self.confinement:
            raise RunError("The system no longer confines the script as it did at first.")
        environment = self._prologue.environment
        if self.confinement == "landlock":  # Numba stops if it can write its cache nowhere.
            environment = environment | {"NUMBA_CACHE_DIR": str(self._scratch / TEMPORARY)}
        return bool(self._before_script("running:warm", environment, self._prologue.libraries))

    def _users_files(
        self, paths: Iterable[str | Path], generated: Collection[Path]
    ) -> frozenset[Path]:
        """Keep the files on the user's disk, less the data and any code that is not `generated`."""
        return frozenset(
            file
            for file in {Path(self.project.original(str(path))) for path in paths}
            if (file.suffix not in (".py", ".ipynb") or file in generated)
            and not file.is_relative_to(self._scratch)
            and os.access(file, os.R_OK)
            and file.is_file()
            and not filecmp.cmp(file, self._data, shallow=False)
        )

    def _with_files(
        self, run: ScriptRun, seen: dict[str, Any], hidden: Collection[Path]
    ) -> ScriptRun:
        """Add what the script did with the user's files."""
        project = self.project
        named = {text: Path(project.original(path)) for text, path in seen["destinations"].items()}
        named = {text: path for text, path in named.items() if path not in self._path.parents}
        generated = set(named.values()) - {self._path}
        read = self._users_files([*seen["read"], *project.read_copies()], generated) - {*hidden}
        project.follow(read)
        writable = (file for file in read if may_write(file, self._prologue.destinations, named))
        return replace(
            run,
            recorded=True,
            read=read,
            sought=self._users_files(seen["sought"], generated),
            written=frozenset(
                [*filter(project.was_remade, hidden), *filter(project.was_changed, read)]
            ),
            writable=frozenset(writable),
        )

    def _printed(self, log: Path) -> list[str]:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - _LAST_BYTES))
            text = self.project.original(file.read().decode(errors="replace"))
        lines = (
            line.rpartition("\r")[2].rstrip() for line in text.replace("\r\n", "\n").split("\n")
        )
        return [re.sub(r"\x1b\[[\d;]*\w", "", line) for line in lines if line]

    def _watched(self, latest: dict[VariableSite, FloatArray]) -> FloatArray | None:
        if not (name := self.options.watch):
            return None
        named = [table for site, table in latest.items() if site.variable == name]
        path = self.project.twin((self.folder / name).resolve())
        written = [
            p for p in (path, *self.project.mirror.rglob(path.name)) if self.project.is_new(p)
        ]
        return _saved_numbers(written[0]) if written else named[-1] if named else None

    def run(
        self, data: bytes, training: TrainingEffort, hidden: Collection[Path] | None = None
    ) -> ScriptRun:
        """Run the script once. `hidden` takes the place of the files that are usually hidden."""
        self.count += 1
        hidden = self.hidden if hidden is None else hidden
        self.project.reset(data, hidden)
        log, record = self._scratch / "log", self._scratch / "record"
        log.write_bytes(b"")
        record.write_bytes(b"")
        self._warm = (self._warm and self._host.running) or self._start()
        plan, seconds = self._plan(training, hidden), self.options.timeout
        failure: ScriptFailure | None
        try:
            ending = self._host.call("hipot_guest.running:run", plan, seconds=seconds)
            failure = None if record.stat().st_size else Died(ending)
        except CallFailedError as error:
            failure = TimedOut(seconds) if error.cause == "hang" else Died(error.text)
        if not self._warm:
            self._host.close()
        if failure:
            return ScriptRun(failure, self._printed(log))
        seen = pickle.loads(record.read_bytes())
        latest = {VariableSite(*site): _table(table) for site, table in seen["latest"]}
        run = ScriptRun(
            Raised(*map(self.project.original, seen["failure"])) if seen["failure"] else None,
            self._printed(log),
            _calls(seen["calls"], seen["skipped"]),
            {VariableSite(*site): (before, _table(table)) for site, before, table in seen["first"]},
            latest,
            seen["chosen"],
            self._watched(latest),
            seen["skipped"],
            seen["shortened"],
            {VariableSite(*site): place for site, place in seen["origins"].items()},
        )
        return self._with_files(run, seen, hidden)
