"""Runs the script once on one version of the data, and returns what was seen as a `ScriptRun`.

The script runs in another process, perhaps under another Python, in which `hipot.guest.running`
records it. This module is the other end of that exchange: it plans each run and reads its record.
"""

import filecmp
import hashlib
import json
import os
import pickle
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from hipot.errors import InputError, RunError
from hipot.guest.confinement import TEMPORARY
from hipot.guest.libraries import LinearStandIn
from hipot.guest.paths import FileLayout
from hipot.guest.recording import PackedTable, SourceLine
from hipot.guest.running import RunPlan, RunRecord
from hipot.guest.serve import CONFINEMENT
from hipot.leaks.project import ProjectCopy
from hipot.leaks.scripts import Script, may_write, survey_script
from hipot.leaks.verdicts import Confinement, Died, Raised, ScriptFailure, TimedOut, TrainingEffort
from hipot.spelling import DECIMAL_POINT, E_POWER, SIGN
from hipot.tables import read_cells
from hipot.trials.host import CallFailedError, Host
from hipot.word_lists import word_lists
from oilpaper.arrays import FloatArray

_CallFields = Mapping[str, Any]
"""The fields of a `hipot.guest.recording.RecordedCall` by name, with its tables packed."""

_STARTING_SECONDS = 120.0
_MOST_OUTPUT_BYTES = 200_000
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
        """The file and the line, without the variable's name."""
        return self.file, self.line


class FirstValue(NamedTuple):
    """The first array that a line of the script assigned."""

    calls_before: int
    """How many fits, forecasts and scores the script had made by then."""
    table: FloatArray


class ScriptChoice(NamedTuple):
    """The content of a variable in which the script keeps the best of several candidates."""

    place: SourceLine
    settings: str
    """Text that is the same in two runs if they chose the same."""


class CallKey(NamedTuple):
    """What pairs a call in one run with the same call in another."""

    kind: Literal["fit", "predict", "score"]
    stack: tuple[SourceLine, ...]
    """The script's lines that led to the call, the innermost first."""
    number: int
    """How many calls of this kind those lines had made before."""


@dataclass(frozen=True, eq=False)
class ModelCall:
    """A `fit` of `y` to `X`, a `predict` that gave `y` for `X`, or a `score` of `y` against `X`.

    A table has no columns where it could not be seen.
    """

    key: CallKey
    model: int
    """The model's number, in the order in which the run first used its models."""
    X: FloatArray
    y: FloatArray
    target: FloatArray
    """For a forecast, the true values that the library itself scored it against."""
    position: int
    """How many calls the script had made before."""
    validation: FloatArray | None = None
    """For a fit, the data by which it chose its epoch or its number of trees."""
    fitted_rows: int = 0
    """For a fit, how many rows it had. `X` may keep fewer, or repeat them for each epoch."""
    fit: CallKey | None = None
    """For a forecast, the model's latest fit."""
    estimator_class: str = ""
    """For a forecast by a scikit-learn estimator or by XGBoost, the name of its class."""
    is_subtraction: bool = False
    """Whether a score is a difference in the script's own code, and so may be of anything."""


@dataclass(frozen=True, eq=False)
class ScriptRun:
    """All that was seen of the script in one run."""

    failure: ScriptFailure | None = None
    printed: list[str] = field(default_factory=list)
    is_recorded: bool = False
    """Whether its process lived to report, as it does after an exception but not a timeout."""
    calls: dict[CallKey, ModelCall] = field(default_factory=dict)
    first_values: dict[VariableSite, FirstValue] = field(default_factory=dict)
    """In the order in which they were assigned."""
    latest_values: dict[VariableSite, FloatArray] = field(default_factory=dict)
    callers: dict[VariableSite, SourceLine] = field(default_factory=dict)
    """For a function's argument, the line that passed its first value."""
    choices: dict[str, ScriptChoice] = field(default_factory=dict)
    """By the name of a variable such as `best_model`, what it held in the end."""
    watched: FloatArray | None = None
    """The numbers in the variable or file that `--watch` names."""
    training: TrainingEffort = "full"
    """How much training took place. It is full if there was none to skip or to cut short."""
    read_files: frozenset[Path] = frozenset()
    """The user's files that the script read, apart from the data and its own code."""
    sought_files: frozenset[Path] = frozenset()
    """Those of which it asked whether they exist."""
    written_files: frozenset[Path] = frozenset()
    """Those that it read and changed, and the hidden ones that it made."""
    writable_files: frozenset[Path] = frozenset()
    """Those that it read and has a line to write, whether or not that line was reached."""

    @property
    def misses_a_file(self) -> bool:
        """Whether the script stopped because a file or a folder is not there."""
        if not isinstance(self.failure, Raised):
            return False
        error = f"{self.failure.error_type}: {self.failure.message}"
        return bool(word_lists("leaks")["missing_file"].find(error))

    def calls_of(self, kind: Literal["fit", "predict", "score"]) -> list[ModelCall]:
        """Return the script's fits, its forecasts or its scores, in the order of their making."""
        return [call for key, call in self.calls.items() if key.kind == kind]


def _unpacked(packed: PackedTable | None, rows: int = 0) -> FloatArray:
    """Rebuild an array from its shape and bytes. None gives `rows` rows with no columns."""
    return np.frombuffer(packed[2]).reshape(packed[:2]) if packed else np.empty((rows, 0))


def _as_one_call(batches: Sequence[_CallFields]) -> _CallFields:
    """Merge recorded batches into the last of them, stacking their inputs and their targets."""
    joined = dict(batches[-1])
    for name in ("X", "y"):
        tables: list[PackedTable] = [batch[name] for batch in batches]
        if all(table and table[1] == tables[0][1] for table in tables):
            heights, widths, contents = zip(*tables, strict=True)
            joined[name] = sum(heights), widths[0], b"".join(contents)
        else:
            joined[name] = None
    return joined


def _with_batches_joined(recorded: Sequence[_CallFields]) -> list[_CallFields]:
    """Number the recorded calls, and merge each model's unbroken series of batches into one fit."""
    groups: list[list[_CallFields]] = []
    open_groups: dict[int, list[_CallFields]] = {}
    for position, call in enumerate(recorded):
        group = open_groups.pop(call["model"], [])
        if not (group and call["is_batch"]):
            groups.append(group := [])
        group.append({**call, "position": position})
        if call["is_batch"]:
            open_groups[call["model"]] = group
    return list(map(_as_one_call, groups))


def _model_calls(record: RunRecord) -> dict[CallKey, ModelCall]:
    """Unpack the fits, forecasts and scores of a run, and link each forecast to its model's fit."""
    calls: dict[CallKey, ModelCall] = {}
    counts: Counter[tuple[str, tuple[SourceLine, ...]]] = Counter()
    fit_by_model: dict[int, CallKey] = {}
    latest_fit, skipped_fits = None, []
    for fields in _with_batches_joined(record.calls):
        site = fields["kind"], fields["stack"]
        key = CallKey(*site, counts[site])
        counts[site] += 1
        rows = (fields["X"] or fields["y"] or (0,))[0]
        X, y = _unpacked(fields["X"], rows), _unpacked(fields["y"], rows)
        call = ModelCall(
            key,
            fields["model"],
            X if len(X) == len(y) else np.empty((len(y), 0)),
            y,
            _unpacked(fields["target"], len(y)),
            fields["position"],
            validation=_unpacked(fields["validation"]) if fields["validation"] else None,
            is_subtraction=fields["is_subtraction"],
        )
        if key.kind == "fit":
            if fields["is_batch"]:
                rows = len(set(map(bytes, call.X)))
            call = replace(call, fitted_rows=fields["rows_before_thinning"] or rows)
            latest_fit = fit_by_model[call.model] = key
            if record.skipped_training and fields["is_batch"]:
                skipped_fits.append(call)
        # A model that was never fitted is a copy of the latest, or was loaded from its file.
        elif key.kind == "predict" and (fit := fit_by_model.get(call.model, latest_fit)):
            call = replace(call, fit=fit, estimator_class=fields["estimator_class"])
        calls[key] = call
    return calls | _stand_in_forecasts(calls.values(), skipped_fits)


def _stand_in_forecasts(
    calls: Iterable[ModelCall], skipped_fits: Iterable[ModelCall]
) -> dict[CallKey, ModelCall]:
    """Return the forecasts of untrained networks, with a linear model's outputs in place of theirs.

    What an untrained network returns says nothing of how far real forecasts would move.
    """
    stand_ins = {
        (fit.key, fit.X.shape[1]): LinearStandIn(fit.X, fit.y)
        for fit in skipped_fits
        if fit.X.size and fit.y.size
    }
    return {
        call.key: replace(call, y=stand_in.predict(call.X))
        for call in calls
        if call.fit and (stand_in := stand_ins.get((call.fit, call.X.shape[1])))
    }


def _numbers_in_file(path: Path) -> FloatArray | None:
    """Return the table of numbers in a `.npy`, text or Excel file, or None if it has none.

    Of text, only the lines that have the commonest count of numbers are kept.
    """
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
    """The options of `hipot leaks` that say how the script is run."""

    python: str | None = None
    arguments: Sequence[str] = ()
    watch: str | None = None
    """A variable, or a file that the script writes, with its forecasts."""
    timeout: float = 300
    """The longest that one run may take, in seconds."""
    train_fully: bool = False
    unconfined: bool = False


class ScriptRunner:
    """Runs one script again and again, each time on a fresh copy of its project.

    The script's libraries load once, and each run starts from a fork of that process. `scratch` is
    an empty temporary folder.
    """

    def __init__(self, script: Script, data: Path, options: ScriptOptions, scratch: Path) -> None:
        """Start the script's interpreter under confinement, or raise `InputError` if it fails."""
        self.script, self.options, self._scratch = script, options, scratch
        self.run_count = 0
        self.hidden_files: frozenset[Path] = frozenset()
        """The user's files that a run does not find."""
        self._script_path, self._data_path = script.path.resolve(), data.resolve()
        self._data_names = [data.name.lower(), self._data_path.name.lower()]
        self._data_digest = hashlib.sha256(data.read_bytes()).digest()
        self._log_file, self._record_file = scratch / "log", scratch / "record"
        (scratch / TEMPORARY).mkdir()
        environment = _ENVIRONMENT | dict.fromkeys(("TMPDIR", "TEMP"), str(scratch / TEMPORARY))
        confinement = {"scratch": str(scratch), "confined": not options.unconfined}
        self._host = Host(environment | {CONFINEMENT: json.dumps(confinement)}, options.python)
        self._is_preloaded = False
        try:
            self._set_up()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """End the script's interpreter, and every process that it started."""
        self._host.close()

    def _set_up(self) -> None:
        """Refuse to go on if the script cannot be confined, and list the files to copy for it."""
        self.confinement: Confinement | None = self._call_guest("confinement:mechanism")
        if not (self.confinement or self.options.unconfined):
            raise InputError(
                f"This system cannot keep {self.script.path} from changing your files, as that "
                "takes Linux with user namespaces or Landlock. The script would run many times on "
                "altered data, and could overwrite real results. To accept that, give --unconfined."
            )
        self.project = project = ProjectCopy(
            self._script_path,
            self._data_path,
            self._scratch,
            is_overlaid=self.confinement == "namespaces",
        )
        modules = [file for file in project.files if file.suffix == ".py"]
        self._survey = survey_script(self.script, modules)
        here = [Path.cwd()] if Path.cwd().is_relative_to(project.root) else []
        folders = dict.fromkeys([self._script_path.parent, *here, project.root])
        self.working_folder, *self.other_working_folders = folders
        """Where the script starts, and where else it may expect to."""
        arguments = [argument.rpartition("=")[2] for argument in self.options.arguments]
        likely_paths = ["~", self.options.watch or ".", *arguments, *self._survey.paths]
        project.include_paths(likely_paths, self.working_folder)

    def _plan(self, training: TrainingEffort) -> RunPlan:
        """Return the instructions by which the other process is to run the script once."""
        project, script = self.project, str(self.project.as_seen(self._script_path))
        cells = self.script.cells.items()
        return RunPlan(
            script=script,
            cells=[(script + suffix, project.relocated(source)) for suffix, source in cells],
            arguments=list(self.options.arguments),
            working_folder=str(project.as_seen(self.working_folder)),
            training=training,
            reloads_weights=self._survey.reloads_weights,
            destinations=sorted({place.expression for place in self._survey.destinations} - {""}),
            log_file=str(self._log_file),
            record_file=str(self._record_file),
        )

    def _layout(self, hidden: Collection[Path]) -> FileLayout:
        """Return where a run finds the project and the data, and which files it must not find."""
        return FileLayout(
            scratch=str(self._scratch),
            mirror=str(self.project.mirror),
            project=str(self.project.as_seen(self.project.root)),
            hidden=list(map(str, hidden)),
            data=str(self.project.as_seen(self._data_path)),
            data_names=self._data_names,
            data_size=self._data_path.stat().st_size,
            data_digest=self._data_digest,
        )

    def _call_guest(self, function: str, *arguments: object) -> Any:
        """Call a `module:function` of `hipot.guest` in the script's interpreter, before any run.

        A failure raises `InputError`, as it means that the interpreter is unfit.
        """
        try:
            seconds = max(self.options.timeout, _STARTING_SECONDS)
            return self._host.call(f"hipot_guest.{function}", *arguments, seconds=seconds)
        except CallFailedError as failure:
            raise InputError(
                f"{self.options.python or 'Python'} {failure.text} before the script began. It "
                "must be Python 3.6 or later, in which the script's libraries load."
            ) from None

    def _preload(self) -> bool:
        """Load the script's libraries in its process, and return whether runs can share them."""
        if self._call_guest("confinement:mechanism") != self.confinement:
            raise RunError("The system no longer confines the script as it did at first.")
        environment = self._survey.environment
        if self.confinement == "landlock":  # Numba stops if it can write its cache nowhere.
            environment = environment | {"NUMBA_CACHE_DIR": str(self._scratch / TEMPORARY)}
        return bool(self._call_guest("running:preload", environment, self._survey.libraries))

    def _users_files(
        self, paths: Iterable[str | Path], generated: Collection[Path]
    ) -> frozenset[Path]:
        """Return the files on the user's disk that these paths of a run stand for.

        Copies of the data are left out, and so is code, unless the script has `generated` it.
        """
        return frozenset(
            file
            for file in {Path(self.project.without_mirror(str(path))) for path in paths}
            if (file.suffix not in (".py", ".ipynb") or file in generated)
            and not file.is_relative_to(self._scratch)
            and os.access(file, os.R_OK)
            and file.is_file()
            and not filecmp.cmp(file, self._data_path, shallow=False)
        )

    def _with_files(self, run: ScriptRun, record: RunRecord, hidden: Collection[Path]) -> ScriptRun:
        """Return the run with the user's files that it read, looked for, wrote or could write."""
        project = self.project
        destinations = {
            expression: path
            for expression, text in record.destinations.items()
            if (path := Path(project.without_mirror(text))) not in self._script_path.parents
        }
        generated = set(destinations.values()) - {self._script_path}
        opened: list[str | Path] = [*record.read_files, *project.files_accessed()]
        read = self._users_files(opened, generated).difference(hidden)
        project.catch_writes_to(read)
        return replace(
            run,
            read_files=read,
            sought_files=self._users_files(record.sought_files, generated),
            written_files=frozenset(
                [*filter(project.was_remade, hidden), *filter(project.was_changed, read)]
            ),
            writable_files=frozenset(
                file for file in read if may_write(file, self._survey.destinations, destinations)
            ),
        )

    def _printed_lines(self) -> list[str]:
        """Return the last lines that the latest run printed, less colours and progress updates."""
        with self._log_file.open("rb") as file:
            file.seek(max(0, self._log_file.stat().st_size - _MOST_OUTPUT_BYTES))
            text = self.project.without_mirror(file.read().decode(errors="replace"))
        lines = text.replace("\r\n", "\n").split("\n")
        as_last_shown = (line.rpartition("\r")[2].rstrip() for line in lines)
        return [re.sub(r"\x1b\[[\d;]*\w", "", line) for line in as_last_shown if line]

    def _watched_table(self, latest_values: Mapping[VariableSite, FloatArray]) -> FloatArray | None:
        """Return the numbers that `--watch` names: in a file that the run wrote, or a variable."""
        if not (name := self.options.watch):
            return None
        expected = self.project.copy_of((self.working_folder / name).resolve())
        for path in (expected, *self.project.mirror.rglob(expected.name)):
            if self.project.is_new(path):
                return _numbers_in_file(path)
        tables = [table for site, table in latest_values.items() if site.variable == name]
        return tables[-1] if tables else None

    def _read_record(self, hidden: Collection[Path]) -> ScriptRun:
        """Return what the latest run recorded, with its arrays unpacked."""
        record = RunRecord(**pickle.loads(self._record_file.read_bytes()))
        latest_values = {
            VariableSite(*site): _unpacked(table) for site, table in record.latest_values
        }
        training: TrainingEffort = "short" if record.shortened_training else "full"
        run = ScriptRun(
            failure=record.failure and Raised(*map(self.project.without_mirror, record.failure)),
            printed=self._printed_lines(),
            is_recorded=True,
            calls=_model_calls(record),
            first_values={
                VariableSite(*site): FirstValue(calls_before, _unpacked(table))
                for site, calls_before, table in record.first_values
            },
            latest_values=latest_values,
            callers={VariableSite(*site): place for site, place in record.callers.items()},
            choices={name: ScriptChoice(*choice) for name, choice in record.choices.items()},
            watched=self._watched_table(latest_values),
            training="skipped" if record.skipped_training else training,
        )
        return self._with_files(run, record, hidden)

    def run(
        self, data: bytes, training: TrainingEffort, hidden: Collection[Path] | None = None
    ) -> ScriptRun:
        """Run the script once with these bytes as its data file, and return what it did.

        If `hidden` is given, those files are hidden in place of the usual `hidden_files`.
        """
        self.run_count += 1
        hidden = self.hidden_files if hidden is None else hidden
        self.project.reset(data, hidden)
        self._log_file.write_bytes(b"")
        self._record_file.write_bytes(b"")
        if not (self._is_preloaded and self._host.running):
            self._is_preloaded = self._preload()
        arguments = self._plan(training)._asdict(), self._layout(hidden)._asdict()
        seconds = self.options.timeout
        failure: ScriptFailure | None
        try:
            ending = self._host.call("hipot_guest.running:run", *arguments, seconds=seconds)
            failure = None if self._record_file.stat().st_size else Died(ending)
        except CallFailedError as error:
            failure = TimedOut(seconds) if error.cause == "hang" else Died(error.text)
        if not self._is_preloaded:
            self._host.close()
        return ScriptRun(failure, self._printed_lines()) if failure else self._read_record(hidden)
