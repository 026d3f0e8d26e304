"""Notes the files that a script reads, and gives it the changed data wherever it looks for that.

hipot's copies mirror the disk: the file `/a/b` has its twin at `MIRROR/a/b`. Under namespaces, the
system lays the twins over the disk. Otherwise the script runs inside the mirror, and `Detours`
leads Python's own writes there, so that a script which saves its results elsewhere still runs.
"""

import builtins
import errno
import functools
import hashlib
import io
import os
import re
import shutil
import sys
import sysconfig
import threading
from contextlib import contextmanager, suppress
from typing import Any, Callable, Dict, Iterator, List, Set

_CHANGING = ("mkdir", "remove", "unlink", "rmdir", "truncate", "chmod", "chdir")
_PATH_KEYWORDS = {"filepath_or_buffer", "io", "fname", "filename", "file"}
_LIBRARY_FOLDERS = {"site-packages", "dist-packages", "__pycache__"}
_SYSTEM_FOLDERS = (
    *("/proc", "/sys", "/etc", "/usr/share", "/usr/lib", "/usr/bin", "/bin"),
    os.path.join(sys.base_prefix, "share"),
    sysconfig.get_path("stdlib"),
    os.path.dirname(os.path.abspath(__file__)),
)


def inside(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def twin(mirror: str, path: str) -> str:
    return os.path.join(mirror, os.path.splitdrive(path)[1].lstrip(os.sep))


def is_installed(path: str) -> bool:
    """Return whether a file belongs to the system or to a library, and not to the user."""
    in_library = not _LIBRARY_FOLDERS.isdisjoint(path.split(os.sep))
    return in_library or any(inside(path, folder) for folder in _SYSTEM_FOLDERS)


def _moving(rename: Callable[..., None]) -> Callable[..., None]:
    """Overlays refuse to rename an old folder, or anything from one overlay to another."""

    def move(src: Any, dst: Any, **kwargs: Any) -> None:
        try:
            rename(src, dst, **kwargs)
        except OSError as error:
            if error.errno != errno.EXDEV or kwargs:
                raise
            if os.path.isdir(src) and not os.path.islink(src):
                with suppress(FileNotFoundError):
                    os.rmdir(dst)
                shutil.copytree(src, dst, symlinks=True)
                shutil.rmtree(src)
            else:
                with suppress(FileNotFoundError):
                    os.unlink(dst)
                shutil.copy2(src, dst, follow_symlinks=False)
                os.unlink(src)

    return functools.partial(move)


@contextmanager
def following_wrappers() -> Iterator[None]:
    """Let a library that loads now, and keeps `open` as joblib does, reach each run's wrappers."""
    places = [(os, name) for name in (*_CHANGING, "rename", "replace", "open")]
    originals = {place: getattr(*place) for place in [*places, (builtins, "open"), (io, "open")]}

    def call(place: Any, *args: Any, **kwargs: Any) -> Any:
        return originals.get(place, getattr(*place))(*args, **kwargs)

    for place in originals:
        setattr(*place, functools.partial(call, place))
    try:
        yield
    finally:
        for place in list(originals):
            setattr(*place, originals.pop(place))


def update_pathlib() -> None:
    """Give pathlib the wrapped functions. Before Python 3.11 it keeps those that it first found."""
    accessor: Any = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)
    for name in list(vars(accessor)) if accessor else ():
        module = io if name == "open" and sys.version_info[:2] == (3, 10) else os
        if isinstance(getattr(module, name, None), functools.partial):
            setattr(accessor, name, getattr(module, name))


class Paths:
    """For a script that sees the twins at the paths of the originals."""

    def __init__(self, plan: Dict[str, Any]) -> None:
        self.read_files: Set[str] = set()
        self.sought_files: Set[str] = set()
        """The files of which the script asked whether they exist. Compiled code may read them."""
        self._plan, self._code_folder = plan, plan["project"]
        self._written: Set[str] = set()
        self._within = threading.local()
        self.is_own_code = functools.lru_cache(maxsize=None)(self._is_own_code)

    def _is_own_code(self, path: str) -> bool:
        generated = inside(path, self._plan["scratch"]) and not inside(path, self._plan["mirror"])
        return inside(path, self._code_folder) and not (generated or is_installed(path))

    def _is_data(self, given: str, path: str) -> bool:
        """A file with its bytes, or its name where the author kept it: another disk, an address."""
        if not os.path.isfile(path):
            return re.split(r"[\\/]", given)[-1].lower() in self._plan["data_names"]
        if os.path.getsize(path) != self._plan["data_size"]:
            return False
        with open(path, "rb") as file:
            return bool(hashlib.sha256(file.read()).digest() == self._plan["data_digest"])

    def _detour(self, given: str, path: str, writing: bool) -> str:
        return given

    def _led(self, given: str, writing: bool, noted: Any) -> str:
        path = os.path.realpath(given)
        if not writing and path not in self._written and self._is_data(given, path):
            return str(self._plan["data"])
        led = self._detour(given, path, writing)
        if noted is not None and os.path.isfile(led) and not is_installed(path):
            noted.add(path)
        if writing:
            self._written.update((path, os.path.realpath(led)))
        return led

    def lead(self, given: Any, writing: bool = False, noted: Any = None) -> Any:
        """Return the path to use in place of the given one, and add a user's file to `noted`."""
        if getattr(self._within, "now", False) or not isinstance(given, (str, bytes, os.PathLike)):
            return given
        self._within.now = True
        try:
            text = os.fsdecode(given)
            led = self._led(text, writing, noted) if text else text
            return given if led == text else led
        finally:
            self._within.now = False

    def read(self, given: Any) -> Any:
        return self.lead(given, noted=self.read_files)

    def _opened(self, given: Any, mode: str) -> Any:
        reads = "w" not in mode and ("r" in mode or "+" in mode)
        return self.lead(given, bool(set(mode) & set("wax+")), self.read_files if reads else None)

    def wrap(self, owner: Any, name: str, lead: Callable[[Any], Any], count: int = 1) -> None:
        """Leads the first `count` arguments of a function."""
        original = getattr(owner, name, None)
        if original is None:
            return

        def led(*args: Any, **kwargs: Any) -> Any:
            if any(key.endswith("dir_fd") and kwargs[key] is not None for key in kwargs):
                return original(*args, **kwargs)
            for key in kwargs.keys() & _PATH_KEYWORDS:
                kwargs[key] = lead(kwargs[key])
            return original(*map(lead, args[:count]), *args[count:], **kwargs)

        # Unlike a function, a partial object does not bind when a class keeps it, as pathlib's do.
        wrapper = functools.update_wrapper(functools.partial(led), original)
        setattr(owner, name, wrapper)
        if original in os.supports_follow_symlinks:  # `shutil` looks here before it copies a link.
            os.supports_follow_symlinks.add(wrapper)

    def watch_h5py(self, h5py: Any) -> None:
        initialise = h5py.File.__init__

        def opening(file: Any, name: Any, mode: Any = "r", *args: Any, **kwargs: Any) -> None:
            name = self._opened(name, "r+" if mode in ("a", None) else mode)
            initialise(file, name, mode, *args, **kwargs)

        h5py.File.__init__ = opening

    def watch_sqlite(self, sqlite3: Any) -> None:
        def database(name: Any) -> Any:
            if isinstance(name, str) and name.startswith(("file:", ":memory:")):
                self.read(re.sub(r"^file:|\?.*", "", name))
                return name
            return self._opened(name, "r+")

        for module in (sqlite3, sqlite3.dbapi2):
            self.wrap(module, "connect", database)

    def install(self) -> None:
        opened, descriptor = builtins.open, os.open

        def open_(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
            return opened(self._opened(file, mode), mode, *args, **kwargs)

        def os_open(path: Any, flags: int, *args: Any, **kwargs: Any) -> int:
            if kwargs.get("dir_fd") is None:
                writes_only = flags & (os.O_WRONLY | os.O_TRUNC)
                path = self._opened(
                    path, "w" if writes_only else "r+" if flags & os.O_RDWR else "r"
                )
            return descriptor(path, flags, *args, **kwargs)

        builtins.open = io.open = functools.partial(open_)
        os.open = functools.partial(os_open)
        os.rename, os.replace = _moving(os.rename), _moving(os.replace)
        self.wrap(os, "stat", functools.partial(self.lead, noted=self.sought_files))

    def named_by(self, expressions: List[str], variables: Dict[str, Any]) -> Dict[str, str]:
        """Return the path that each expression of the script stands for, now that it has run."""
        paths = {}
        for expression in expressions:
            with suppress(Exception):  # It is no path, or its variables were never set.
                paths[expression] = os.path.realpath(os.fsdecode(eval(expression, variables)))
        return paths


class Detours(Paths):
    """For a script that runs inside the mirror. Other programs do not take these detours."""

    def __init__(self, plan: Dict[str, Any]) -> None:
        super().__init__(plan)
        self._mirror = self._code_folder = plan["mirror"]
        # A file that counts as written is never fetched from the disk again.
        self._written.update(twin(self._mirror, path) for path in plan["hidden"])

    def _provide(self, original: str, copy: str) -> None:
        """Copies what was not copied beforehand, when it is first wanted."""
        if os.path.exists(copy) or copy in self._written:
            return
        if os.path.isdir(original):
            os.makedirs(copy)
        elif os.path.isdir(os.path.dirname(original)):
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            if os.path.isfile(original):
                shutil.copyfile(original, copy)

    def _detour(self, given: str, path: str, writing: bool) -> str:
        if inside(path, self._mirror):
            self._provide(path[len(self._mirror) :], path)
            return given
        is_device = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
        if is_device or inside(path, self._plan["scratch"]) or is_installed(path):
            return given
        copy = twin(self._mirror, path)
        # The twin of a folder outside the project lacks most of its files.
        is_whole = os.path.isfile(copy) or (
            inside(copy, self._plan["project"]) and os.path.isdir(copy)
        )
        if not (writing or is_whole or copy in self._written):
            return given
        self._provide(path, copy)
        return copy

    def install(self) -> None:
        super().install()
        changed = functools.partial(self.lead, writing=True)

        def touched(path: Any) -> Any:
            """Under Landlock `utime` always succeeds, but `Path.touch` needs it to miss a file."""
            os.stat(changed(path))
            return changed(path)

        for name in _CHANGING:
            self.wrap(os, name, changed)
        for name in ("rename", "replace"):
            self.wrap(os, name, changed, 2)
        for name in ("listdir", "scandir"):
            self.wrap(os, name, self.lead)
        self.wrap(os, "utime", touched)
        self.wrap(shutil, "rmtree", changed)
