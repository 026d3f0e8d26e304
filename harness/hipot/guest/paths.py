"""Notes the files that a script reads, and gives it the changed data wherever it looks for that.

hipot keeps its copies of the user's files in the mirror, a folder that is laid out like the whole
disk: the copy of `/a/b` is `MIRROR/a/b`. Under namespaces, the system lays the mirror over the
disk, and a `FileWatcher` is enough. Otherwise the script runs inside the mirror, and a
`RedirectingFileWatcher` sends Python's own writes there, so that a script which saves its results
elsewhere still runs.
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
from types import ModuleType
from typing import Any, Callable, Iterator, List, NamedTuple, Optional, Set, Tuple

_FileArgument = Any
"""What a script passes for a file: a path in any form, a descriptor, or an open file."""

_CHANGING_FUNCTIONS = ("mkdir", "remove", "unlink", "rmdir", "truncate", "chmod", "chdir")
_PATH_KEYWORDS = {"filepath_or_buffer", "io", "fname", "filename", "file"}
_LIBRARY_FOLDERS = {"site-packages", "dist-packages", "__pycache__"}
_SYSTEM_FOLDERS = (
    *("/proc", "/sys", "/etc", "/usr/share", "/usr/lib", "/usr/bin", "/bin"),
    os.path.join(sys.base_prefix, "share"),
    sysconfig.get_path("stdlib"),
    os.path.dirname(os.path.abspath(__file__)),
)


class FileLayout(NamedTuple):
    """Where the files of one run lie, and how the data file can be recognised."""

    scratch: str
    """hipot's temporary folder, which holds the mirror."""
    mirror: str
    project: str
    """The top folder of the user's project, at the path by which the script sees it."""
    hidden: List[str]
    """The user's files that the run must not find."""
    data: str
    """The run's version of the data, at the path by which the script sees it."""
    data_names: List[str]
    """The names of the user's data file, in lower case."""
    data_size: int
    data_digest: bytes
    """The SHA-256 of the data as the user has it."""


def is_inside(path: str, folder: str) -> bool:
    """Return whether an absolute path is the folder or lies below it, judging by the text alone."""
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def mirrored(mirror: str, path: str) -> str:
    """Return where an absolute path lies in a folder that mirrors the disk: `MIRROR/a/b`."""
    return os.path.join(mirror, os.path.splitdrive(path)[1].lstrip(os.sep))


def is_installed(path: str) -> bool:
    """Return whether a file belongs to the system or to a library, and not to the user."""
    in_library = not _LIBRARY_FOLDERS.isdisjoint(path.split(os.sep))
    return in_library or any(is_inside(path, folder) for folder in _SYSTEM_FOLDERS)


def _rename_or_copy(rename: Callable[..., None], src: str, dst: str, **kwargs: object) -> None:
    """Rename a file or folder, or copy and delete it if the system sees a move between disks.

    Overlays refuse to rename an old folder, or anything from one overlay to another.
    """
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


@contextmanager
def late_bound_file_functions() -> Iterator[None]:
    """Within the block, replace `open` and its kin with proxies that look them up when called.

    A library that loads meanwhile and keeps `open`, as joblib does, then gets each run's wrapper.
    """
    places = [(os, name) for name in (*_CHANGING_FUNCTIONS, "rename", "replace", "open")]
    originals = {place: getattr(*place) for place in [*places, (builtins, "open"), (io, "open")]}

    def call_current(place: Tuple[ModuleType, str], *args: object, **kwargs: object) -> object:
        """Call the function that a module has under a name, or its original during the block."""
        return originals.get(place, getattr(*place))(*args, **kwargs)

    for place in originals:
        setattr(*place, functools.partial(call_current, place))
    try:
        yield
    finally:
        for place in list(originals):
            setattr(*place, originals.pop(place))


def update_pathlib() -> None:
    """Give pathlib the wrapped file functions. Before Python 3.11 it keeps those it first found."""
    accessor = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)
    for name in list(vars(accessor)) if accessor else ():
        module = io if name == "open" and sys.version_info[:2] == (3, 10) else os
        if isinstance(getattr(module, name, None), functools.partial):
            setattr(accessor, name, getattr(module, name))


class FileWatcher:
    """Notes which of the user's files a script reads, and gives it the run's version of the data.

    Its wrappers are partial objects, which unlike functions do not bind when a class keeps them.
    """

    def __init__(self, layout: FileLayout) -> None:
        """Start with no files noted. Nothing is watched until `install` is called."""
        self.read_files: Set[str] = set()
        self.sought_files: Set[str] = set()
        """The files of which the script asked whether they exist. Compiled code may read them."""
        self._layout, self._code_folder = layout, layout.project
        self._written: Set[str] = set()
        self._thread = threading.local()
        self.is_user_code = functools.lru_cache(maxsize=None)(self._is_user_code)

    def _is_user_code(self, path: str) -> bool:
        """Return whether a source file is the user's own, and not a library's or temporary."""
        layout = self._layout
        is_temporary = is_inside(path, layout.scratch) and not is_inside(path, layout.mirror)
        return is_inside(path, self._code_folder) and not (is_temporary or is_installed(path))

    def _means_the_data(self, given: str, real_path: str) -> bool:
        """Return whether a path is a copy of the user's data file, or has its name and is missing.

        The author may have kept the data on another disk, or at an address on the web.
        """
        if not os.path.isfile(real_path):
            return re.split(r"[\\/]", given)[-1].lower() in self._layout.data_names
        if os.path.getsize(real_path) != self._layout.data_size:
            return False
        with open(real_path, "rb") as file:
            return hashlib.sha256(file.read()).digest() == self._layout.data_digest

    def _into_mirror(self, given: str, real_path: str, writing: bool) -> str:
        """Return the given path unchanged, as the system already lays the mirror over the disk."""
        return given

    def _redirect_text(self, given: str, writing: bool, note_in: Optional[Set[str]]) -> str:
        """Return the path of the run's data if that is meant, or else the file's place in this run.

        A file of the user's is added to `note_in`.
        """
        real_path = os.path.realpath(given)
        may_be_data = not writing and real_path not in self._written
        if may_be_data and self._means_the_data(given, real_path):
            return self._layout.data
        used_path = self._into_mirror(given, real_path, writing)
        if note_in is not None and os.path.isfile(used_path) and not is_installed(real_path):
            note_in.add(real_path)
        if writing:
            self._written.update((real_path, os.path.realpath(used_path)))
        return used_path

    def _redirect(
        self, given: _FileArgument, writing: bool = False, note_in: Optional[Set[str]] = None
    ) -> _FileArgument:
        """Return the path to use in place of the script's, and add a user's file to `note_in`.

        What is no path, such as an open file, is returned as it is.
        """
        # Redirecting calls wrapped functions itself, such as `os.stat`.
        is_nested = getattr(self._thread, "is_redirecting", False)
        if is_nested or not isinstance(given, (str, bytes, os.PathLike)):
            return given
        self._thread.is_redirecting = True
        try:
            text = os.fsdecode(given)
            used_path = self._redirect_text(text, writing, note_in) if text else text
            return given if used_path == text else used_path
        finally:
            self._thread.is_redirecting = False

    def path_to_read(self, given: _FileArgument) -> _FileArgument:
        """Note that the script reads a file, and return the path from which it is to be read."""
        return self._redirect(given, note_in=self.read_files)

    def _path_to_open(self, given: _FileArgument, mode: str) -> _FileArgument:
        """Return the path to open in place of the script's, and note a file that is read."""
        reads = "w" not in mode and ("r" in mode or "+" in mode)
        writes = not set(mode).isdisjoint("wax+")
        return self._redirect(given, writes, self.read_files if reads else None)

    def wrap(
        self,
        module: ModuleType,
        name: str,
        redirect: Callable[[_FileArgument], _FileArgument],
        path_count: int = 1,
    ) -> None:
        """Replace a module's function with one that passes its path arguments through `redirect`.

        Those are its first `path_count` arguments, and keywords such as `filename`.
        """
        original = getattr(module, name, None)
        if original is None:
            return

        def call_redirected(*args: object, **kwargs: object) -> object:
            """Call the function on redirected paths, unless they are relative to a descriptor."""
            if any(key.endswith("dir_fd") and kwargs[key] is not None for key in kwargs):
                return original(*args, **kwargs)
            for key in kwargs.keys() & _PATH_KEYWORDS:
                kwargs[key] = redirect(kwargs[key])
            return original(*map(redirect, args[:path_count]), *args[path_count:], **kwargs)

        wrapper = functools.update_wrapper(functools.partial(call_redirected), original)
        setattr(module, name, wrapper)
        if original in os.supports_follow_symlinks:  # `shutil` looks here before it copies a link.
            os.supports_follow_symlinks.add(wrapper)

    def watch_h5py(self, h5py: ModuleType) -> None:
        """Note and redirect the files that h5py opens, which it does in compiled code."""
        initialise = h5py.File.__init__

        def open_hdf5(
            file: object, name: object, mode: str = "r", *args: object, **kwargs: object
        ) -> None:
            """Initialise an `h5py.File` with its path redirected."""
            name = self._path_to_open(name, "r+" if mode in ("a", None) else mode)
            initialise(file, name, mode, *args, **kwargs)

        h5py.File.__init__ = open_hdf5

    def watch_sqlite(self, sqlite3: ModuleType) -> None:
        """Note and redirect the databases that SQLite opens, which it does in compiled code."""

        def database_to_open(name: _FileArgument) -> _FileArgument:
            """Return the path of the database to connect to. A URI is noted but not redirected."""
            if isinstance(name, str) and name.startswith(("file:", ":memory:")):
                self.path_to_read(re.sub(r"^file:|\?.*", "", name))
                return name
            return self._path_to_open(name, "r+")

        for module in (sqlite3, sqlite3.dbapi2):
            self.wrap(module, "connect", database_to_open)

    def install(self) -> None:
        """Wrap the functions by which Python opens, renames and looks for files."""
        builtin_open: Callable[..., Any] = builtins.open
        os_open: Callable[..., int] = os.open

        def open_file(file: object, mode: str = "r", *args: object, **kwargs: object) -> Any:
            """Open a file as the built-in `open` does, with its path noted and redirected."""
            return builtin_open(self._path_to_open(file, mode), mode, *args, **kwargs)

        def open_descriptor(path: object, flags: int, *args: object, **kwargs: object) -> int:
            """Open a file as `os.open` does, with its path noted and redirected."""
            if kwargs.get("dir_fd") is None:
                mode = "r+" if flags & os.O_RDWR else "r"
                writes_only = flags & (os.O_WRONLY | os.O_TRUNC)
                path = self._path_to_open(path, "w" if writes_only else mode)
            return os_open(path, flags, *args, **kwargs)

        builtins.open = io.open = functools.partial(open_file)
        os.open = functools.partial(open_descriptor)
        os.rename = functools.partial(_rename_or_copy, os.rename)
        os.replace = functools.partial(_rename_or_copy, os.replace)
        self.wrap(os, "stat", functools.partial(self._redirect, note_in=self.sought_files))


class RedirectingFileWatcher(FileWatcher):
    """Also sends Python's writes into the mirror, for a system that cannot lay it over the disk.

    The writes of other programs and of compiled code are not redirected.
    """

    def __init__(self, layout: FileLayout) -> None:
        """Take the mirror for the user's code, and keep the hidden files from being copied in."""
        super().__init__(layout)
        self._code_folder = layout.mirror
        # A file that counts as written is never fetched from the disk again.
        self._written.update(mirrored(layout.mirror, path) for path in layout.hidden)

    def _copy_if_missing(self, original: str, copy: str) -> None:
        """Copy a file into the mirror or make a folder there, unless the run has already had it."""
        if os.path.exists(copy) or copy in self._written:
            return
        if os.path.isdir(original):
            os.makedirs(copy)
        elif os.path.isdir(os.path.dirname(original)):
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            if os.path.isfile(original):
                shutil.copyfile(original, copy)

    def _into_mirror(self, given: str, real_path: str, writing: bool) -> str:
        """Return the path of a file's copy, made if need be, if the file is written or has one.

        Devices, libraries, and files that are only read and have no copy keep their given paths.
        """
        layout = self._layout
        if is_inside(real_path, layout.mirror):
            self._copy_if_missing(real_path[len(layout.mirror) :], real_path)
            return given
        is_device = os.path.exists(real_path) and not (
            os.path.isfile(real_path) or os.path.isdir(real_path)
        )
        if is_device or is_inside(real_path, layout.scratch) or is_installed(real_path):
            return given
        copy = mirrored(layout.mirror, real_path)
        # The copy of a folder outside the project lacks most of its files.
        is_whole = os.path.isfile(copy) or (is_inside(copy, layout.project) and os.path.isdir(copy))
        if not (writing or is_whole or copy in self._written):
            return given
        self._copy_if_missing(real_path, copy)
        return copy

    def install(self) -> None:
        """Wrap Python's functions that open, list or change files, to act on the copies."""
        super().install()
        path_to_change = functools.partial(self._redirect, writing=True)

        def path_to_touch(path: _FileArgument) -> _FileArgument:
            """Return the copy whose times are to be set, or raise an error if there is none.

            Under Landlock `utime` always succeeds, but `Path.touch` needs it to miss a file.
            """
            os.stat(path_to_change(path))
            return path_to_change(path)

        for name in _CHANGING_FUNCTIONS:
            self.wrap(os, name, path_to_change)
        for name in ("rename", "replace"):
            self.wrap(os, name, path_to_change, path_count=2)
        for name in ("listdir", "scandir"):
            self.wrap(os, name, self._redirect)
        self.wrap(os, "utime", path_to_touch)
        self.wrap(shutil, "rmtree", path_to_change)
