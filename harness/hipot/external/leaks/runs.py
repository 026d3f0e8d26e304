"""Runs the script on one version of the data, and reads what was seen."""

import os
import pickle
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from hipot.errors import InputError
from hipot.external.guest.tables import Packed, linear_stand_in
from hipot.external.host import Failure, Host
from hipot.external.leaks.project import Project
from hipot.external.leaks.scripts import Script, prologue
from hipot.tables import read_cells
from oilpaper.arrays import FloatArray

Training = Literal["skipped", "short", "full"]
Place = tuple[str, int]
Site = tuple[str, int, str]
"""A file, a line and the name of a variable."""
Key = tuple[str, tuple[Place, ...], int]
"""A call's kind, the lines that made it, and its number among their calls. It pairs two runs."""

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


@dataclass(frozen=True, eq=False)
class Call:
    """A `fit` of `y`, a `predict` that gave `y`, or a `score` of `y` against `X`."""

    key: Key
    model: int
    X: FloatArray
    y: FloatArray
    """A table has no columns where it could not be seen."""
    target: FloatArray
    """The true values that the library itself scored a forecast against."""
    validation: FloatArray | None = None
    """The data by which a fit chose its epoch or its number of trees."""
    rows: int = 0
    fit: Key | None = None
    """For a forecast, the model's latest fit."""
    position: int = 0
    family: str = ""
    """For a forecast by an estimator, its class."""
    by_hand: bool = False
    """A score that is a difference in the script's own code, and so may be of anything."""


@dataclass(frozen=True, eq=False)
class Run:
    failure: str = ""
    printed: list[str] = field(default_factory=list)
    calls: dict[Key, Call] = field(default_factory=dict)
    first: dict[Site, tuple[int, FloatArray]] = field(default_factory=dict)
    """Each variable's first value, in order, with the number of calls before it."""
    latest: dict[Site, FloatArray] = field(default_factory=dict)
    chosen: dict[str, tuple[Place, str]] = field(default_factory=dict)
    """The settings in variables with names such as `best`."""
    watched: FloatArray | None = None
    other_tables: list[str] = field(default_factory=list)
    skipped: bool = False
    shortened: bool = False
    origins: dict[Site, Place] = field(default_factory=dict)
    """For a function's argument, the line that gave its first value."""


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


def _calls(recorded: list[dict[str, Any]], skipped: bool) -> dict[Key, Call]:
    groups: list[list[dict[str, Any]]] = []
    training: dict[int, list[dict[str, Any]]] = {}
    for position, call in enumerate(recorded):
        batches = training.pop(call["model"], []) if call.get("batch") else []
        training.pop(call["model"], None)
        groups += [batches] * (not batches)
        batches.append(call | {"position": position})
        if call.get("batch"):
            training[call["model"]] = batches
    calls: dict[Key, Call] = {}
    counts: Counter[Any] = Counter()
    fits: dict[int | None, Call] = {}
    untrained = set()
    for call in map(_joined, groups):
        site = call["kind"], call["stack"]
        key = (*site, counts[site])
        counts[site] += 1
        rows = (call["X"] or call["y"] or (0,))[0]
        X, y = _table(call["X"], rows), _table(call["y"], rows)
        X = X if len(X) == len(y) else np.empty((len(y), 0))
        target = _table(call.get("target"), len(y))
        made = Call(key, call["model"], X, y, target, position=call["position"])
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


def _stood_in(calls: dict[Key, Call], untrained: set[Key]) -> dict[Key, Call]:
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
    number = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|nan")
    rows = [[float(cell) for cell in line if number.fullmatch(cell)] for line in lines]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    return np.array([row for row in rows if len(row) == width]) if width else None


@dataclass(frozen=True)
class Options:
    """How the script is run."""

    python: str | None = None
    arguments: Sequence[str] = ()
    watch: str | None = None
    """A variable, or a file that the script writes, with its forecasts."""
    timeout: float = 300
    train_fully: bool = False


class Runner:
    """The script's libraries load once. Each run then starts from a fork of that process."""

    def __init__(self, script: Script, data: Path, options: Options, scratch: Path) -> None:
        self.script, self.options, self.count = script, options, 0
        self._path, self._data_names, data = script.path.resolve(), [data.name], data.resolve()
        self.project = Project(self._path, data, scratch)
        self._data, self._scratch = data, scratch
        self._prologue = prologue(script, [f for f in self.project.files if f.suffix == ".py"])
        (scratch / "temporary").mkdir()
        temporary = dict.fromkeys(("TMPDIR", "TEMP"), str(scratch / "temporary"))
        self._host, self._warm = Host(_ENVIRONMENT | temporary, options.python), False
        self.close = self._host.close
        here = [folder for folder in (Path.cwd(),) if folder.is_relative_to(self.project.root)]
        self.folder, *self.other_folders = dict.fromkeys(
            [self._path.parent, *here, self.project.root]
        )
        """Where the script starts, and where else it may expect to."""

    def _plan(self, training: Training) -> dict[str, Any]:
        project, script = self.project, str(self.project.twin(self._path))
        cells = self.script.cells.items()
        return {
            "script": script,
            "cells": [(script + suffix, project.relocated(source)) for suffix, source in cells],
            "arguments": list(self.options.arguments),
            "folder": str(project.twin(self.folder)),
            "mirror": str(project.mirror),
            "protected": [str(project.root), str(self._data.parent), os.getcwd()],  # noqa: PTH109
            "data": str(self._data),
            "data_names": [*self._data_names, self._data.name],
            "training": training,
            "reloads": self._prologue.reloads,
            **{name: str(self._scratch / name) for name in ("log", "record")},
        }

    def _start(self) -> bool:
        arguments = self._prologue.environment, self._prologue.libraries
        try:
            seconds = max(self.options.timeout, _STARTING_SECONDS)
            return bool(self._host.call("hipot_guest.running:warm", *arguments, seconds=seconds))
        except Failure as failure:
            raise InputError(
                f"{self.options.python or 'Python'} {failure.text} before the script began. It "
                "must be Python 3.6 or later, in which the script's libraries load."
            ) from None

    def _printed(self, log: Path) -> list[str]:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - _LAST_BYTES))
            text = self.project.original(file.read().decode(errors="replace"))
        lines = (
            line.rpartition("\r")[2].rstrip() for line in text.replace("\r\n", "\n").split("\n")
        )
        return [re.sub(r"\x1b\[[\d;]*\w", "", line) for line in lines if line]

    def _watched(self, latest: dict[Site, FloatArray]) -> FloatArray | None:
        if not (name := self.options.watch):
            return None
        named = [table for site, table in latest.items() if site[2] == name]
        path = self.project.twin((self.folder / name).resolve())
        written = [
            p for p in (path, *self.project.mirror.rglob(path.name)) if self.project.is_new(p)
        ]
        return _saved_numbers(written[0]) if written else named[-1] if named else None

    def run(self, data: bytes, training: Training) -> Run:
        self.count += 1
        self.project.reset(data)
        log, record = self._scratch / "log", self._scratch / "record"
        log.write_bytes(b"")
        record.unlink(missing_ok=True)
        self._warm = (self._warm and self._host.running) or self._start()
        try:
            plan, seconds = self._plan(training), self.options.timeout
            failure = self._host.call("hipot_guest.running:run", plan, seconds=seconds)
        except Failure as error:
            failure = error.text
        if not self._warm:
            self._host.close()
        if failure:
            return Run(failure, self._printed(log))
        seen = pickle.loads(record.read_bytes())
        latest = {site: _table(table) for site, table in seen["latest"]}
        return Run(
            self.project.original(seen["failure"] or ""),
            self._printed(log),
            _calls(seen["calls"], seen["skipped"]),
            {site: (before, _table(table)) for site, before, table in seen["first"]},
            latest,
            seen["chosen"],
            self._watched(latest),
            [Path(path).name for path in seen["other_tables"]],
            seen["skipped"],
            seen["shortened"],
            seen["origins"],
        )
