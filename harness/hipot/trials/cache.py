"""The cache of finished trials: one `.npz` file for each, named by the trial's key.

The key is a hash of all that the outputs depend on: the settings, the arrays and the code. The code
is the syntax of the trial's module and of each of our modules that it imports, directly or not,
with the version of each library. Nothing is imported to find this out. Comments, docstrings,
annotations and layout do not count, and the key is the same on every supported Python.
"""

import ast
import hashlib
import io
import json
import sys
import threading
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import metadata, util
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import read_array, write_array
from numpy.typing import NDArray

from hipot.errors import RunError
from hipot.files import write_files
from hipot.parsing import parse
from hipot.trials.trial import Arrays, Trial

BACKENDS = {"numba": ("tensorflow",), "tensorflow": ("tensorflow",), "jax": ("jax", "jaxlib")}
"""The libraries behind Keras on each backend. They count only for trials on that backend.

On `numba`, Keras still runs users' Keras models and the layers that equations are set beside.
"""

# Experiments start together on threads, and would each read the same modules.
_READING = threading.Lock()
_OWN_PACKAGES = {"hipot", "oilpaper"}
# Nearly everything imports these, for names, messages and containers that cannot change a number.
_INERT = {"hipot", "hipot.errors", "hipot.records"}
_ONLY_FUNCTIONS_COUNT = {"hipot.trials.trial"}
_FOR_ANNOTATIONS = {"__future__", "typing", "collections.abc", "numpy.typing"}
_IGNORED_FIELDS = {"annotation", "returns", "type_comment", "type_ignores", "kind", "ctx"}
_DISTRIBUTIONS = {
    "PyEMD": ("EMD-signal",),
    "dateutil": ("python-dateutil",),
    "pywt": ("PyWavelets",),
    "ruamel": ("ruamel.yaml",),
    "skfuzzy": ("scikit-fuzzy",),
    "sklearn": ("scikit-learn",),
    "tensorflow": ("tensorflow", "tensorflow-cpu"),
    "xgboost": ("xgboost", "xgboost-cpu"),
}


@dataclass(frozen=True)
class ModuleDigest:
    """The hash of one module's syntax, and every name it imports that may be a module."""

    digest: str
    imports: frozenset[str]


@dataclass(frozen=True)
class CodeFingerprint:
    """The hash of each of our modules that a trial can reach, and the version of each library."""

    modules: Mapping[str, str]
    libraries: Mapping[str, str]

    @property
    def digest(self) -> str:
        """One SHA-256 over all the modules' hashes and the libraries' versions."""
        text = json.dumps([self.modules, self.libraries], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()


def code_of(module_name: str, backend: str | None = None) -> CodeFingerprint:
    """Return the fingerprint of a module and all that it imports, as this process first read them.

    With a `backend`, the versions of Keras and of that backend's libraries are included.
    """
    with _READING:
        return _code_of(module_name, backend)


@cache
def _code_of(module_name: str, backend: str | None) -> CodeFingerprint:
    """Follow a module's imports, hashing each of our modules and noting each library's version."""
    our_packages = _OWN_PACKAGES | {module_name.partition(".")[0]}
    modules: dict[str, str] = {}
    libraries: set[str] = set()
    waiting, seen = [module_name], set(_INERT)
    while waiting:
        name = waiting.pop()
        if name in seen:
            continue
        seen.add(name)
        if (package := name.partition(".")[0]) not in our_packages:
            libraries.add(package)
        elif source := _first_read(name):
            modules[name] = source.digest
            waiting += source.imports
        if "." in name:
            waiting.append(name.rpartition(".")[0])
    libraries -= sys.stdlib_module_names.union(*BACKENDS.values())
    if backend:
        libraries.update(("keras", *BACKENDS[backend]))
    return CodeFingerprint(modules, {name: _version(name) for name in libraries})


def read_source(module_name: str) -> ModuleDigest | None:
    """Hash a module's syntax as it is on disk now, and list its imports.

    The result is None if there is no such file, or if the file holds no code.
    """
    path = _locate(module_name)
    if path is None:
        return None
    tree = parse(path.read_bytes(), filename=path)
    if module_name in _ONLY_FUNCTIONS_COUNT:
        tree.body = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    if not any(_affects_results(node, tree) for node in tree.body):
        return None
    statements: list[ast.Import | ast.ImportFrom] = []
    text = _canonical_text(tree, statements)
    package = module_name if path.stem == "__init__" else module_name.rpartition(".")[0]
    imports = frozenset(name for node in statements for name in _imported_names(node, package))
    return ModuleDigest(hashlib.sha256(text.encode()).hexdigest(), imports)


_first_read = cache(read_source)


def _locate(module_name: str) -> Path | None:
    """Return the source file of a module without importing it, or None if there is none."""
    top, *rest = module_name.split(".")
    spec = util.find_spec(top)
    if spec is None:
        return None
    if not spec.submodule_search_locations:
        return Path(spec.origin) if spec.origin and not rest else None
    base = Path(next(iter(spec.submodule_search_locations)), *rest)
    # Names are compared here because some file systems would find `trial.py` for class `Trial`.
    for path in (base / "__init__.py", base.with_suffix(".py")):
        if path.is_file() and {base.name, path.name} & {p.name for p in base.parent.iterdir()}:
            return path
    return None


def _canonical_text(node: object, imports: list[ast.Import | ast.ImportFrom]) -> str:
    """Return a syntax tree as text, without docstrings or annotations, alike on every Python.

    `ast.dump` differs between versions. The import statements met on the way are added to
    `imports`.
    """
    if not isinstance(node, ast.AST):
        return ascii(node)
    if isinstance(node, ast.Import | ast.ImportFrom):
        imports.append(node)
    parts = []
    for name, value in ast.iter_fields(node):
        if name in _IGNORED_FIELDS or value is None:
            continue
        if not isinstance(value, list):
            parts.append(f"{name}={_canonical_text(value, imports)}")
        elif items := [
            _canonical_text(item, imports) for item in value if _affects_results(item, node)
        ]:
            parts.append(f"{name}=[{','.join(items)}]")
    return f"{type(node).__name__}({','.join(parts)})"


def _affects_results(node: object, parent: ast.AST) -> bool:
    """Tell whether a syntax node can change a result, as docstrings and typing imports cannot."""
    match node:
        case ast.Expr(value=ast.Constant(value=str())):
            return False
        case ast.If(
            test=ast.Name(id="TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING"), orelse=[]
        ):
            return False
        case ast.ImportFrom(module=module, level=0):
            return module not in _FOR_ANNOTATIONS
        case ast.Constant(value=""):  # Python 3.12 alone pads some f-strings with these.
            return not isinstance(parent, ast.JoinedStr)
    return True


def _imported_names(node: ast.Import | ast.ImportFrom, package: str) -> Iterator[str]:
    """Yield the full dotted name of each thing that an import statement in `package` imports."""
    prefix = ""
    if isinstance(node, ast.ImportFrom):
        prefix = util.resolve_name("." * node.level + (node.module or ""), package) + "."
    return (prefix + alias.name for alias in node.names)


@cache
def _version(library: str) -> str:
    """Return the installed version of the library with this import name, or "absent"."""
    for name in _DISTRIBUTIONS.get(library, (library,)):
        try:
            return metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    if util.find_spec(library) is None:
        return "absent"
    # This reads every installed package's file list, so it comes last.
    names = metadata.packages_distributions().get(library, ())
    return " ".join(sorted({metadata.version(name) for name in names}))


FORMAT = 1


@dataclass(frozen=True)
class KeyedTrial:
    """A trial with its cache key, the code that went into the key, and the backend to run on."""

    trial: Trial
    key: str
    code: CodeFingerprint
    backend: str


def with_cache_keys(trials: Sequence[Trial], backend: str) -> Iterator[KeyedTrial]:
    """Yield each trial with its cache key: a hash of its function, settings, arrays and code.

    The backend enters only the keys of trials that train networks.
    """
    # Trials share their data, so each array is hashed once. Holding it keeps its id its own.
    known: dict[int, tuple[NDArray[Any], str]] = {}

    def digest(array: NDArray[Any]) -> str:
        """Return an array's hash, computed only the first time that the array is seen."""
        if id(array) not in known:
            known[id(array)] = array, _array_digest(np.asarray(array))
        return known[id(array)][1]

    for trial in trials:
        relevant_backend = backend if trial.keras else None
        code = code_of(trial.function.partition(":")[0], relevant_backend)
        # Inside a setting the order of keys is kept, since a function may go by it.
        settings = sorted(trial.settings.items())
        arrays = sorted((name, digest(array)) for name, array in trial.arrays.items())
        text = json.dumps([FORMAT, trial.function, settings, arrays, code.digest, relevant_backend])
        yield KeyedTrial(trial, hashlib.sha256(text.encode()).hexdigest(), code, backend)


def _array_digest(array: NDArray[Any]) -> str:
    """Return a text that identifies an array by its type, its shape and the hash of its bytes."""
    if array.dtype.hasobject:
        raise ValueError("a trial's arrays must hold numbers or strings, not objects")
    return f"{array.dtype.str}{array.shape}{hashlib.sha256(array.tobytes()).hexdigest()}"


def pack(arrays: Arrays) -> bytes:
    """Return the arrays as the bytes of an `.npz` archive without pickle.

    The archive's comment lists the arrays, so that a missing one is noticed.
    """
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = json.dumps({"format": FORMAT, "arrays": list(arrays)}).encode()
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                write_array(member, np.asarray(array), allow_pickle=False)
    return buffer.getvalue()


def unpack(entry: bytes) -> Arrays:
    """Return the named arrays in the bytes of a cache entry, after verifying each checksum."""
    with zipfile.ZipFile(io.BytesIO(entry)) as archive:
        return {
            name: read_array(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)
            for name in json.loads(archive.comment)["arrays"]
        }


@dataclass(frozen=True)
class Cache:
    """The folder of stored outputs. Entries appear whole or not at all, so runs can share it."""

    folder: Path

    def load(self, key: str) -> Arrays | None:
        """Return the outputs stored under a key, or None if the entry is missing or damaged."""
        try:
            return unpack(self._path(key).read_bytes())
        except Exception:  # Damage surfaces as a dozen types, and each has the same remedy.
            return None

    def store(self, key: str, entry: bytes) -> None:
        """Write a trial's packed outputs under its key, or raise a `RunError` if that fails."""
        try:
            write_files({self._path(key): entry})
        except RunError as error:
            raise RunError(
                f"{error} Make room, or point HIPOT_CACHE at another folder. "
                "The trials stored so far are kept."
            ) from error

    def _path(self, key: str) -> Path:
        """Return the file of a key's entry, in a subfolder named by the key's first two digits."""
        return self.folder / key[:2] / f"{key}.npz"
