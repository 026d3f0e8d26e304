"""Runs a user's script once: seeded, confined, with no display, and recorded.

The host first calls `preload`, which imports the script's libraries. Each call of `run` then forks
the process, runs the script in the child as a `RunPlan` says, and leaves a `RunRecord` in a file.
Both travel as dictionaries of their fields, as this package has another name in the host.
"""

import builtins
import importlib
import importlib.machinery
import os
import pickle
import random
import sys
import traceback
from contextlib import suppress
from types import ModuleType
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Tuple

from . import confinement, rewriting, seeding, serve
from .libraries import EstimatorWatcher, KerasWatcher, TorchWatcher
from .paths import (
    FileLayout,
    FileWatcher,
    RedirectingFileWatcher,
    late_bound_file_functions,
    update_pathlib,
)
from .recording import PackedTable, Recorder, ScriptObject, Site, SourceLine

_CAN_FORK = sys.platform == "linux"
"""Elsewhere, libraries do not survive a fork, and each run gets a new process."""
_FILE_READERS = {
    "pandas": ("read_csv", "read_table", "read_excel", "read_fwf"),
    "numpy": ("loadtxt", "genfromtxt", "load", "fromfile"),
}

_Patch = Tuple[str, Callable[[ModuleType], object]]
"""A module's name, and what to do with the module once it is loaded."""


class RunPlan(NamedTuple):
    """What one run of a script is to do. Its paths are those that the script sees."""

    script: str
    cells: List[Tuple[str, str]]
    """The pieces of source to run in turn, each after the file name that tracebacks give it."""
    arguments: List[str]
    working_folder: str
    training: str
    """How much the script may train: `skipped`, `short` or `full`."""
    reloads_weights: bool
    destinations: List[str]
    """Expressions of the script that may name files that it writes, to be evaluated at its end."""
    log_file: str
    """Takes all that the script prints."""
    record_file: str


class RunRecord(NamedTuple):
    """What was seen in one run of a script. `hipot.leaks.runs.ScriptRun` explains the fields."""

    failure: Optional[Tuple[str, str, str]]
    """The type, place and message of the exception that stopped the script."""
    calls: List[Dict[str, Any]]
    """The fields of each `RecordedCall`."""
    first_values: List[Tuple[Site, int, PackedTable]]
    latest_values: List[Tuple[Site, PackedTable]]
    callers: Dict[Site, SourceLine]
    choices: Dict[str, Tuple[SourceLine, str]]
    skipped_training: bool
    shortened_training: bool
    read_files: List[str]
    sought_files: List[str]
    destinations: Dict[str, str]
    """The path that each of the plan's destinations stood for, if it could be evaluated."""


class _DoesNothing:
    """Accepts any call and any attribute, in place of a notebook's shell or Google Colab."""

    def __getattr__(self, name: str) -> "_DoesNothing":
        """Return this same object for any attribute but Python's special ones."""
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *args: object, **kwargs: object) -> "_DoesNothing":
        return self


def _disable_plots(pyplot: ScriptObject) -> None:
    """Make Matplotlib show nothing, save blank pictures, and accept curves of the wrong length."""
    figure_class = sys.modules["matplotlib"].figure.Figure
    plot, savefig = pyplot.Axes.plot, figure_class.savefig

    def do_nothing(*args: object, **kwargs: object) -> None:
        pass

    def plot_or_skip(axes: object, *args: object, **kwargs: object) -> object:
        """Plot a curve, or an empty one if it is refused, as the losses of few epochs may be."""
        try:
            return plot(axes, *args, **kwargs)
        except ValueError:
            return plot(axes, [])

    def save_blank(fname: object, *args: object, **kwargs: object) -> None:
        """Save a tiny empty picture. Drawing is slow, but the script may go on to use the file."""
        with suppress(Exception):
            savefig(figure_class(figsize=(0.1, 0.1)), fname, format=kwargs.get("format"))

    pyplot.Axes.plot = plot_or_skip
    pyplot.savefig = save_blank
    figure_class.savefig = lambda figure, *args, **kwargs: save_blank(*args, **kwargs)
    pyplot.show = pyplot.pause = pyplot.tight_layout = figure_class.tight_layout = do_nothing


def _seed_new_generators(numpy: ModuleType) -> None:
    """Make NumPy's generators that are created without a seed draw the same numbers in each run."""
    for name in ("bit_generator", "_bit_generator"):
        with suppress(ImportError):
            module: ScriptObject = importlib.import_module("numpy.random." + name)
            module.randbits = random.Random(0).getrandbits


def _library_patches(plan: RunPlan, recorder: Recorder, files: FileWatcher) -> List[_Patch]:
    """List what to change in each library that the script may load, to watch it and seed it."""
    estimators, keras = EstimatorWatcher(recorder), KerasWatcher(recorder, plan.reloads_weights)

    def watch_file_readers(library: ModuleType) -> None:
        """Wrap the file readers of pandas or NumPy, so that paths are noted and redirected."""
        for name in _FILE_READERS[library.__name__]:
            files.wrap(library, name, files.path_to_read)

    return [
        *((name, watch_file_readers) for name in _FILE_READERS),
        ("h5py", files.watch_h5py),
        ("sqlite3", files.watch_sqlite),
        ("numpy", _seed_new_generators),
        ("sklearn.base", estimators.watch_estimators),
        ("sklearn.metrics", estimators.watch_metrics),
        ("xgboost", estimators.watch_xgboost),
        ("keras", keras.watch),
        ("tf_keras", keras.watch),
        ("tensorflow", lambda tensorflow: keras.watch(tensorflow.keras)),
        ("torch", TorchWatcher(recorder).watch),
        ("matplotlib", lambda matplotlib: setattr(matplotlib, "use", _DoesNothing())),
        ("matplotlib.pyplot", _disable_plots),
        *((name, lambda _: seeding.seed_all()) for name in seeding.SEEDERS),
    ]


def _patch_on_import(patches: List[_Patch], files: FileWatcher) -> None:
    """Patch the libraries that are loaded, and each other one once the user's code imports it."""
    original_import: Callable[..., ModuleType] = builtins.__import__

    def patch_loaded() -> None:
        """Apply, once only, each waiting patch whose library has been loaded."""
        for name, patch in [pair for pair in patches if sys.modules.get(pair[0])]:
            patches.remove((name, patch))
            with suppress(ImportError):  # TensorFlow can be installed without Keras.
                patch(sys.modules[name])

    def import_and_patch(
        name: str, globals: ScriptObject = None, *args: object, **kwargs: object
    ) -> ModuleType:
        """Import a module and, if the user's code asked for it, patch newly loaded libraries."""
        module = original_import(name, globals, *args, **kwargs)
        if globals and files.is_user_code(str(globals.get("__file__"))):
            patch_loaded()
        return module

    builtins.__import__ = import_and_patch
    patch_loaded()


def _report_from_user_code(recorder: Recorder, files: FileWatcher) -> None:
    """Have the user's modules rewritten as they are imported, and connect them to the recorder."""
    loader: ScriptObject = importlib.machinery.SourceFileLoader
    compile_plainly = loader.source_to_code

    def source_to_code(
        self: object, data: bytes, path: str, *args: object, **kwargs: object
    ) -> object:
        """Compile a module, so that it reports its values if it is part of the user's project."""
        if files.is_user_code(os.path.abspath(path)):
            return rewriting.compile_reporting(data, os.path.abspath(path))
        return compile_plainly(self, data, path, *args, **kwargs)

    loader.source_to_code = source_to_code
    setattr(builtins, rewriting.NOTE_VALUE, recorder.note_value)
    setattr(builtins, rewriting.NOTE_ARGUMENT, recorder.note_argument)
    setattr(builtins, rewriting.LIMIT_EPOCHS, recorder.limit_epochs)
    setattr(builtins, rewriting.SUBTRACT, recorder.subtract)


def _imitate_launch(plan: RunPlan) -> None:
    """Set the arguments, import path, folder and notebook built-ins that the script expects."""
    vars(builtins).update(display=print, get_ipython=_DoesNothing(), input=lambda *prompt: "")
    sys.modules.setdefault("google.colab", _DoesNothing())  # type: ignore[arg-type]
    sys.argv[:] = [plan.script, *plan.arguments]
    sys.path.insert(0, os.path.dirname(plan.script))
    os.chdir(plan.working_folder)


def _execute(plan: RunPlan) -> Optional[Tuple[str, str, str]]:
    """Run the script as `__main__`, and return the type, place and message of any exception."""
    main = ModuleType("__main__")
    main.__file__ = plan.script
    sys.modules["hipot_server"], sys.modules["__main__"] = sys.modules["__main__"], main
    try:
        for file, source in plan.cells:
            exec(rewriting.compile_reporting(source, file), vars(main))
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code:
            return None
        print("".join(traceback.format_exception_only(type(error), error)), file=sys.stderr)
        return serve.error_parts(error)
    return None


def _run_and_record(plan: RunPlan, layout: FileLayout) -> None:
    """Run the script in this process, with its output in the log, and write the run's record."""
    with confinement.entering_run(layout.mirror, layout.scratch), open(plan.log_file, "wb") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
        record_file, process = open(plan.record_file, "wb"), os.getpid()  # noqa: SIM115
    is_overlaid = confinement.mechanism() == "namespaces"
    files = FileWatcher(layout) if is_overlaid else RedirectingFileWatcher(layout)
    recorder = Recorder(files.is_user_code, plan.training)
    _report_from_user_code(recorder, files)
    _imitate_launch(plan)
    files.install()
    update_pathlib()
    _patch_on_import(_library_patches(plan, recorder, files), files)
    seeding.seed_all()
    failure = _execute(plan)
    if os.getpid() != process:  # The script forked, and this is its child.
        return
    script_globals = vars(sys.modules["__main__"])
    with recorder.in_library():
        recorder.add_subtractions_as_scores()
        record = RunRecord(
            failure=failure,
            calls=[call.packed() for call in recorder.calls],
            first_values=recorder.first_values,
            latest_values=recorder.latest_tables(),
            callers=recorder.callers,
            choices=recorder.choices(),
            skipped_training=recorder.skipped_training,
            shortened_training=recorder.shortened_training,
            read_files=list(files.read_files),
            sought_files=list(files.sought_files),
            destinations=_paths_of(plan.destinations, {**recorder.variables(), **script_globals}),
        )
    # The process may end with no tidying up, and the script may have left a file open.
    for value in list(script_globals.values()):
        if type(value).__module__ == "_io":
            with suppress(Exception):
                value.flush()
    with record_file:
        pickle.dump(dict(record._asdict()), record_file, serve.PROTOCOL)


def _paths_of(expressions: List[str], variables: Dict[str, object]) -> Dict[str, str]:
    """Evaluate expressions of the script with its variables, and return those that give paths."""
    paths = {}
    for expression in expressions:
        with suppress(Exception):  # It is no path, or its variables were never set.
            paths[expression] = os.path.realpath(os.fsdecode(eval(expression, variables)))
    return paths


def preload(environment: Dict[str, str], libraries: List[str]) -> bool:
    """Set environment variables, and import the script's libraries once for all its runs.

    Return whether runs can share this process. Where they cannot, nothing is imported.
    """
    os.environ.update(environment)
    for name in libraries if _CAN_FORK else ():
        # The script will meet any fault itself.
        with late_bound_file_functions(), suppress(Exception):
            importlib.import_module(name)
    return _CAN_FORK


def run(plan_fields: Dict[str, Any], layout_fields: Dict[str, Any]) -> str:
    """Run the script once, in a fork where possible, and return in words how its process ended.

    The arguments are the fields of a `RunPlan` and of a `FileLayout`. The record is left in the
    plan's file, which stays empty if the process ends early.
    """
    plan, layout = RunPlan(**plan_fields), FileLayout(**layout_fields)
    if not _CAN_FORK:
        _run_and_record(plan, layout)
        return serve.ended(0)
    child = os.fork()
    if not child:
        try:
            _run_and_record(plan, layout)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    _, status = os.waitpid(child, 0)
    confinement.end_descendants()
    return serve.ended(-os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))
