"""Leads a script's paths into the copy of its project, and to the changed data.

The copy mirrors the disk: the file `/a/b` has its twin at `MIRROR/a/b`. This guards against
accidents. Compiled code and other programs open files without asking Python.
"""

import builtins
import filecmp
import functools
import io
import os
import re
import shutil
import sys
import threading
from typing import Any, Callable, Dict, List

_TABLES = (".csv", ".tsv", ".txt", ".dat", ".xls", ".xlsx", ".npy", ".npz", ".mat", ".pkl", ".json")
_CHANGING = ("mkdir", "remove", "unlink", "rmdir", "truncate", "chmod", "utime", "chdir")


def inside(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def twin(mirror: str, path: str) -> str:
    return os.path.join(mirror, os.path.splitdrive(path)[1].lstrip(os.sep))


class Paths:
    def __init__(self, plan: Dict[str, Any]) -> None:
        self.mirror, self.protected = plan["mirror"], plan["protected"]
        self.data, self.data_twin = plan["data"], twin(plan["mirror"], plan["data"])
        self.names = {name.lower() for name in plan["data_names"]}
        self._size = os.path.getsize(self.data)
        self.other_tables: List[str] = []
        self._written: List[str] = []
        self._within = threading.local()

    def _is_data(self, given: str, path: str) -> bool:
        """A file with its bytes, or its name where the author kept it: another disk, an address."""
        if os.path.isfile(path):
            return os.path.getsize(path) == self._size and filecmp.cmp(path, self.data, False)
        return re.split(r"[\\/]", given)[-1].lower() in self.names

    def _provide(self, original: str, path: str) -> None:
        """Copies what was not copied beforehand, when it is first wanted."""
        if os.path.exists(path) or path in self._written:
            return
        if os.path.isdir(original):
            os.makedirs(path)
        elif os.path.isdir(os.path.dirname(original)):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            if os.path.isfile(original):
                shutil.copyfile(original, path)

    def _guarded(self, path: str) -> bool:
        """Hidden folders, caches and environments hold the libraries' own files."""
        if "__pycache__" in path:
            return False
        if any(inside(path, folder) for folder in (sys.prefix, os.path.dirname(self.mirror))):
            return False
        below = (path[len(folder) :] for folder in self.protected if inside(path, folder))
        return any(os.sep + "." not in os.sep + rest for rest in below)

    def _led(self, given: str, writing: bool) -> str:
        path = os.path.realpath(given)
        if not writing and path not in self._written and self._is_data(given, path):
            return self.data_twin
        if inside(path, self.mirror):
            self._provide(path[len(self.mirror) :], path)
        elif self._guarded(path) and (writing or os.path.exists(twin(self.mirror, path))):
            given = twin(self.mirror, path)
            self._provide(path, given)
            path = given
        if writing and path not in self._written:
            self._written.append(path)
        return given

    def lead(self, given: Any, writing: bool = False) -> Any:
        """The path to use in place of the given one."""
        if getattr(self._within, "now", False) or not isinstance(given, (str, os.PathLike)):
            return given
        self._within.now = True
        try:
            text = os.fsdecode(given)
            led = self._led(text, writing) if text else text
            return given if led == text else led
        finally:
            self._within.now = False

    def read(self, given: Any) -> Any:
        """The same, with a note of each other table that the script reads."""
        led = self.lead(given)
        if isinstance(led, (str, os.PathLike)) and not getattr(self._within, "now", False):
            path = os.path.abspath(led)
            known = path == self.data_twin or path in self._written or path in self.other_tables
            theirs = inside(path, self.mirror) or self._guarded(path)
            if path.lower().endswith(_TABLES) and theirs and not known:
                self.other_tables.append(path)
        return led

    def wrap(self, owner: Any, name: str, lead: Callable[[Any], Any], count: int = 1) -> None:
        """Leads the first `count` arguments of a function."""
        original = getattr(owner, name, None)
        if original is None:
            return

        def led(*args: Any, **kwargs: Any) -> Any:
            if any(key.endswith("dir_fd") and kwargs[key] is not None for key in kwargs):
                return original(*args, **kwargs)
            for key in kwargs.keys() & {"filepath_or_buffer", "io", "fname", "filename", "file"}:
                kwargs[key] = lead(kwargs[key])
            return original(*map(lead, args[:count]), *args[count:], **kwargs)

        # Unlike a function, a partial object does not bind when a class keeps it, as pathlib's do.
        setattr(owner, name, functools.update_wrapper(functools.partial(led), original))

    def install(self) -> None:
        changed = functools.partial(self.lead, writing=True)
        opened, descriptor = builtins.open, os.open

        def open_(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
            return opened(
                (changed if set(mode) & set("wax+") else self.read)(file), mode, *args, **kwargs
            )

        def os_open(path: Any, flags: int, *args: Any, **kwargs: Any) -> int:
            if kwargs.get("dir_fd") is None:
                path = self.lead(path, bool(flags & (os.O_WRONLY | os.O_RDWR)))
            return descriptor(path, flags, *args, **kwargs)

        builtins.open = io.open = functools.partial(open_)
        os.open = functools.partial(os_open)
        for name in _CHANGING:
            self.wrap(os, name, changed)
        for name in ("rename", "replace"):
            self.wrap(os, name, changed, 2)
        for name in ("stat", "listdir", "scandir"):
            self.wrap(os, name, self.lead)
        self.wrap(shutil, "rmtree", changed)
