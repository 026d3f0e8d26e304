"""Runs a script once: seeded, with no display, and watched."""

import builtins
import importlib
import importlib.machinery
import os
import pickle
import random
import sys
import traceback
import types
from contextlib import suppress
from typing import Any, Callable, Dict, List, Optional, Tuple

from . import confinement, rewriting, seeding, serve
from .estimators import Estimators
from .formulas import Formulas
from .networks import Keras, Torch
from .paths import Detours, Paths, following_wrappers, update_pathlib
from .recording import Recorder

FORKS = sys.platform == "linux"
"""Elsewhere, libraries do not survive a fork, and each run gets a new process."""

_READERS = {
    "pandas": ("read_csv", "read_table", "read_excel", "read_fwf"),
    "numpy": ("loadtxt", "genfromtxt", "load", "fromfile"),
}


class _Idle:
    """Stands in for the parts of a notebook's surroundings that a script calls on."""

    def __getattr__(self, name: str) -> "_Idle":
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> "_Idle":
        return self


def _without_display(pyplot: Any) -> None:
    """Nobody sees the figures. A curve of losses may also no longer match its count of epochs."""
    matplotlib, plot = sys.modules["matplotlib"], pyplot.Axes.plot

    def nothing(*args: Any, **kwargs: Any) -> None:
        pass

    def tolerant(axes: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return plot(axes, *args, **kwargs)
        except ValueError:
            return plot(axes, [])

    pyplot.Axes.plot = tolerant
    canvas, savefig = matplotlib.figure.Figure, matplotlib.figure.Figure.savefig

    def save_blank(fname: Any, *args: Any, **kwargs: Any) -> None:
        """Drawing is slow, but the script may go on to move or open its picture."""
        with suppress(Exception):
            savefig(canvas(figsize=(0.1, 0.1)), fname, format=kwargs.get("format"))

    pyplot.savefig = save_blank
    canvas.savefig = lambda figure, *args, **kwargs: save_blank(*args, **kwargs)
    pyplot.show = pyplot.pause = pyplot.tight_layout = canvas.tight_layout = nothing


def _fixed_entropy(numpy: Any) -> None:
    """A generator that is made with no seed takes one from here."""
    for name in ("bit_generator", "_bit_generator"):
        with suppress(ImportError):
            module: Any = importlib.import_module("numpy.random." + name)
            module.randbits = random.Random(0).getrandbits


def _watchers(plan: Dict[str, Any], recorder: Recorder, paths: Paths) -> List[Any]:
    """Pairs of a module's name and what to do once it is loaded."""
    estimators, keras = Estimators(recorder), Keras(recorder, plan["reloads"])

    def readers(module: Any) -> None:
        for name in _READERS[module.__name__]:
            paths.wrap(module, name, paths.read)

    return [
        *((name, readers) for name in _READERS),
        ("h5py", paths.watch_h5py),
        ("sqlite3", paths.watch_sqlite),
        ("numpy", _fixed_entropy),
        ("sklearn.base", estimators.watch),
        ("sklearn.metrics", estimators.watch_metrics),
        ("xgboost", estimators.watch_xgboost),
        ("keras", keras.watch),
        ("tf_keras", keras.watch),
        ("tensorflow", lambda tensorflow: keras.watch(tensorflow.keras)),
        ("torch", Torch(recorder).watch),
        ("matplotlib", lambda matplotlib: setattr(matplotlib, "use", _Idle())),
        ("matplotlib.pyplot", _without_display),
        *((name, lambda _: seeding.seed_all()) for name in seeding.SEEDERS),
    ]


def _after_imports(paths: Paths, watchers: List[Any]) -> None:
    """Applies each watcher when an import in the script's own code has loaded its module."""
    importer: Callable[..., Any] = builtins.__import__

    def apply() -> None:
        for name, watcher in [pair for pair in watchers if sys.modules.get(pair[0])]:
            watchers.remove((name, watcher))
            with suppress(ImportError):  # TensorFlow can be installed without Keras.
                watcher(sys.modules[name])

    def importing(name: str, globals: Any = None, *args: Any, **kwargs: Any) -> Any:
        module = importer(name, globals, *args, **kwargs)
        if globals and paths.is_own_code(str(globals.get("__file__"))):
            apply()
        return module

    builtins.__import__ = importing
    apply()


def _surround(plan: Dict[str, Any], recorder: Recorder, formulas: Formulas, paths: Paths) -> None:
    """What the script finds around it."""
    loader: Any = importlib.machinery.SourceFileLoader
    compiler = loader.source_to_code

    def source_to_code(self: Any, data: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        if paths.is_own_code(os.path.abspath(path)):
            return rewriting.compiled(data, os.path.abspath(path))
        return compiler(self, data, path, *args, **kwargs)

    loader.source_to_code = source_to_code
    vars(builtins).update({rewriting.SAW: recorder.saw, rewriting.LOOP: recorder.loop})
    vars(builtins).update({rewriting.GIVEN: recorder.given, rewriting.ERROR: formulas.error})
    vars(builtins).update(display=print, get_ipython=_Idle(), input=lambda *prompt: "")
    sys.modules.setdefault("google.colab", _Idle())  # type: ignore[arg-type]
    sys.argv[:] = [plan["script"], *plan["arguments"]]
    sys.path.insert(0, os.path.dirname(plan["script"]))
    os.chdir(plan["folder"])


def _execute(plan: Dict[str, Any]) -> Optional[Tuple[str, str, str]]:
    """Run the script, and return the `error_parts` of the exception that stopped it, if one did."""
    main = types.ModuleType("__main__")
    main.__file__ = plan["script"]
    sys.modules["hipot_server"], sys.modules["__main__"] = sys.modules["__main__"], main
    try:
        for file, source in plan["cells"]:
            exec(rewriting.compiled(source, file), vars(main))
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code:
            return None
        print("".join(traceback.format_exception_only(type(error), error)), file=sys.stderr)
        return serve.error_parts(error)
    return None


def _watched_run(plan: Dict[str, Any]) -> None:
    with confinement.entering_run(plan["mirror"], plan["scratch"]), open(plan["log"], "wb") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
        record_file, process = open(plan["record"], "wb"), os.getpid()  # noqa: SIM115
    paths = Paths(plan) if confinement.mechanism() == "namespaces" else Detours(plan)
    recorder = Recorder(paths.is_own_code, plan["training"])
    formulas = Formulas(recorder)
    _surround(plan, recorder, formulas, paths)
    paths.install()
    update_pathlib()
    _after_imports(paths, _watchers(plan, recorder, paths))
    seeding.seed_all()
    failure = _execute(plan)
    if os.getpid() != process:  # The script forked, and this is its child.
        return
    with recorder.within():
        formulas.finish()
        record = dict(recorder.finished(), failure=failure)
        record.update(read=list(paths.read_files), sought=list(paths.sought_files))
        variables = {**recorder.variables(), **vars(sys.modules["__main__"])}
        record.update(destinations=paths.named_by(plan["destinations"], variables))
    # The process may end with no tidying up, and the script may have left a file open.
    for value in list(vars(sys.modules["__main__"]).values()):
        if type(value).__module__ == "_io":
            with suppress(Exception):
                value.flush()
    with record_file:
        pickle.dump(record, record_file, serve.PROTOCOL)


def warm(environment: Dict[str, str], modules: List[str]) -> bool:
    """Imports the script's libraries once for all runs, and says whether runs can share them."""
    os.environ.update(environment)
    for name in modules if FORKS else ():
        with following_wrappers(), suppress(Exception):  # The script will meet the fault itself.
            importlib.import_module(name)
    return FORKS


def run(plan: Dict[str, Any]) -> str:
    """Leaves its record in a file, unless its process ends early. Says how that ended."""
    if not FORKS:
        _watched_run(plan)
        return serve.ended(0)
    child = os.fork()
    if not child:
        try:
            _watched_run(plan)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    status = os.waitpid(child, 0)[1]
    confinement.end_descendants()
    code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
    return serve.ended(code)
