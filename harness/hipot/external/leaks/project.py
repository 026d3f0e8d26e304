"""A copy of the script's project, which is put back as it was before each run."""

import os
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from hipot.errors import RunError
from hipot.external.guest.paths import twin

MAX_FILES, MAX_BYTES = 5_000, 500_000_000
_LEVELS_UP = 3
_SOURCES = (".py", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg")


def _files(folder: Path) -> Iterator[Path]:
    """Without environments, caches and hidden folders."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if not (name.startswith(".") or name in ("__pycache__", "node_modules"))
            and not any(Path(parent, name, mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))
        )
        yield from (Path(parent, name) for name in ("", *sorted(names)))


def _root(script: Path, data: Path) -> tuple[Path, list[Path]]:
    """The repository, or else the folder that holds both files; where that is small enough."""
    folders = script.parents[: _LEVELS_UP + 1]
    repository = [folder for folder in folders if (folder / ".git").exists()][:1]
    common = [folder for folder in folders if data.is_relative_to(folder)][:1]
    for folder in sorted(repository + common, key=lambda folder: len(folder.parts)):
        if folder not in (Path.home(), folder.parent) and len(folder.parts) > 2:
            files = list(islice(_files(folder), MAX_FILES + 1))
            if len(files) <= MAX_FILES:
                return folder, files
    return script.parent, list(islice(_files(script.parent), MAX_FILES))


class Project:
    """What the limits leave out is copied when the script opens it."""

    def __init__(self, script: Path, data: Path, scratch: Path) -> None:
        self.mirror = scratch / "copy"
        self.root, listed = _root(script, data)
        self._folders = [path for path in listed if path.is_dir()] + [script.parent, data.parent]
        sizes = {path: path.stat().st_size for path in listed if path.is_file() and path != data}
        self.files, total = [], 0
        for path in sorted(sizes, key=sizes.__getitem__):
            if (total := total + sizes[path]) <= MAX_BYTES and os.access(path, os.R_OK):
                self.files.append(path)
        self._data = data
        self._stamps: dict[Path, tuple[int, int]] = {}

    def twin(self, path: Path) -> Path:
        return Path(twin(str(self.mirror), str(path)))

    def original(self, path: str) -> str:
        return path.replace(str(self.mirror), "") if os.name == "posix" else path

    def is_new(self, path: Path) -> bool:
        """Whether the latest run wrote this file."""
        return path.is_file() and self._stamps.get(path) != _stamp(path)

    def relocated(self, text: str) -> str:
        """Absolute paths into the project lead into its copy, also for compiled code."""
        if len(self.root.parts) <= 2:
            return text
        for quote in "\"'":
            for end in ("/", quote):
                old, new = (path.as_posix() for path in (self.root, self.twin(self.root)))
                text = text.replace(quote + old + end, quote + new + end)
        return text

    def reset(self, data: bytes) -> None:
        """A script may keep a decomposition in a file, which the next run must not find."""
        try:
            for path in sorted(self.mirror.rglob("*"), reverse=True):
                if path.is_dir() and not path.is_symlink():
                    if not any(path.iterdir()):
                        path.rmdir()
                elif self._stamps.get(path) != _stamp(path):
                    path.unlink()
            for folder in self._folders:
                self.twin(folder).mkdir(parents=True, exist_ok=True)
            for file in self.files:
                if not (copy := self.twin(file)).exists():
                    self._copy(file, copy)
                    self._stamps[copy] = _stamp(copy)
            self.twin(self._data).write_bytes(data)
        except OSError as error:
            raise RunError(f"Cannot copy {self.root} to {self.mirror}: {error}.") from error

    def _copy(self, file: Path, copy: Path) -> None:
        if file.suffix in _SOURCES:
            text = file.read_bytes().decode(errors="surrogateescape")
            copy.write_bytes(self.relocated(text).encode(errors="surrogateescape"))
        else:
            shutil.copyfile(file, copy)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.lstat()
    return status.st_size, status.st_mtime_ns
