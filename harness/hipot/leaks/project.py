"""A copy of the script's project, which is put back as it was before each run.

Each file that a run writes ends up in the copy, so the copy also tells what the run did.
"""

import filecmp
import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from hipot.errors import RunError
from hipot.guest.confinement import TEMPORARY, hide
from hipot.guest.paths import is_installed, twin

MAX_FILES, MAX_BYTES = 5_000, 500_000_000
_SOURCES = (".py", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg")
_LEVELS_UP = 3

Stamp = tuple[int, int, int]


def _files(folder: Path, scratch: Path) -> Iterator[Path]:
    """Without environments, caches and hidden folders."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if not (name.startswith(".") or name in ("__pycache__", "node_modules"))
            and Path(parent, name) != scratch
            and not any(
                os.path.exists(Path(parent, name, mark))  # noqa: PTH110  # It never raises.
                for mark in ("pyvenv.cfg", "conda-meta")
            )
        )
        yield from (Path(parent, name) for name in ("", *sorted(names)))


def _root(script: Path, data: Path, scratch: Path) -> tuple[Path, list[Path]]:
    """The repository, or else the folder that holds both files; where that is small enough."""
    folders = script.parents[: _LEVELS_UP + 1]
    repository = [folder for folder in folders if (folder / ".git").exists()][:1]
    common = [folder for folder in folders if data.is_relative_to(folder)][:1]
    for folder in sorted(repository + common, key=lambda folder: len(folder.parts)):
        if folder not in (Path.home(), folder.parent) and len(folder.parts) > 2:
            files = list(islice(_files(folder, scratch), MAX_FILES + 1))
            if len(files) <= MAX_FILES:
                return folder, files
    return script.parent, list(islice(_files(script.parent, scratch), MAX_FILES))


def _stamp(path: Path) -> Stamp:
    status = path.lstat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _is_shared(path: Path) -> bool:
    """Return whether an ordinary user may write to this, though it has another owner or group.

    A folder such as `/tmp`, in which each user has files of their own, does not count.
    """
    status = path.lstat()
    is_own = os.geteuid() == 0 or (status.st_uid, status.st_gid) == (os.geteuid(), os.getegid())
    return not (is_own or status.st_mode & stat.S_ISVTX) and os.access(path, os.W_OK)


class Project:
    """What the limits leave out is copied when the script needs it.

    With `overlaid`, the system shows the copy at the project's own path. Otherwise the script runs
    at the copy's path.
    """

    def __init__(self, script: Path, data: Path, scratch: Path, *, overlaid: bool) -> None:
        self.mirror, self.overlaid = scratch / "copy", overlaid
        self.root, listed = _root(script, data, scratch)
        self.files: list[Path] = []
        self._data, self._scratch, self._bytes = data, scratch, 0
        self._folders = {script.parent, data.parent}
        self._stamps: dict[Path, Stamp] = {}
        self._include(listed)

    def _include(self, paths: Iterable[Path]) -> None:
        sizes, known = {}, {self._data, *self.files}
        for path in paths:
            with suppress(OSError):
                if path.is_dir():
                    self._folders.add(path)
                elif path.is_file() and not (
                    path in known or (self.overlaid and path.is_symlink())
                ):
                    sizes[path] = path.stat().st_size
        for path in sorted(sizes, key=sizes.__getitem__):
            if self._bytes + sizes[path] <= MAX_BYTES and os.access(path, os.R_OK):
                self._bytes += sizes[path]
                self.files.append(path)

    def prepare(self, names: Iterable[str], working_folder: Path) -> None:
        """Copy the places that the script is likely to write to or read, given as it names them.

        An ordinary user's overlay cannot copy what has another owner or group, such as `/home` or a
        laboratory's shared folder, and would refuse each write below it.
        """
        places = set()
        for name in names if self.overlaid else ():
            with suppress(OSError, ValueError, RuntimeError):
                path = (working_folder / Path(name).expanduser()).resolve()
                places.add(next(place for place in (path, *path.parents) if place.exists()))
        for place in places:
            if not is_installed(str(place)) and place.parent != Path("/dev"):
                self._include([place])
                with suppress(OSError):
                    below = islice(_files(place, self._scratch), MAX_FILES)
                    self._include(filter(_is_shared, below if _is_shared(place) else ()))

    def follow(self, files: Iterable[Path]) -> None:
        """Make sure that from now on any write to these files ends up in the copy."""
        if self.overlaid:
            self._folders.update(file.parent for file in files)

    def twin(self, path: Path) -> Path:
        return Path(twin(str(self.mirror), str(path)))

    def as_seen(self, path: Path) -> Path:
        """Return the path at which the script finds the copy of this file."""
        return path if self.overlaid else self.twin(path)

    def original(self, path: str) -> str:
        return path.replace(str(self.mirror), "") if os.name == "posix" else path

    def is_new(self, path: Path) -> bool:
        """Whether the latest run wrote this file."""
        return path.is_file() and self._stamps.get(path) != _stamp(path)

    def was_changed(self, path: Path) -> bool:
        """Return whether the latest run left other bytes in its copy of this file of the user's."""
        filecmp.clear_cache()
        return self.is_new(self.twin(path)) and not filecmp.cmp(
            path, self.twin(path), shallow=False
        )

    def was_remade(self, path: Path) -> bool:
        """Return whether the latest run made this hidden file, and not just an empty database."""
        copy = self.twin(path)
        return self.is_new(copy) and (copy.stat().st_size > 0 or path.stat().st_size == 0)

    def read_copies(self) -> Iterator[Path]:
        """Yield the files whose copies were read, by any program, as their access times show."""
        for file in self.files:
            with suppress(OSError):
                status = (copy := self.twin(file)).lstat()
                if status.st_atime_ns and stat.S_ISREG(status.st_mode):
                    if not self.is_new(copy):
                        self._mark_unread(copy, status.st_mtime_ns)
                    yield file

    def _mark_unread(self, copy: Path, modified_ns: int) -> None:
        os.utime(copy, ns=(0, modified_ns))
        self._stamps[copy] = _stamp(copy)

    def relocated(self, text: str) -> str:
        """Absolute paths into the project lead into its copy, also for compiled code."""
        if len(self.root.parts) <= 2:
            return text
        for quote in "\"'":
            for end in ("/", quote):
                old, new = (path.as_posix() for path in (self.root, self.as_seen(self.root)))
                text = text.replace(quote + old + end, quote + new + end)
        return text

    def _clear(self, folder: Path) -> None:
        """Remove all that a run left below this folder, and follow no link in doing so."""
        folder.chmod(stat.S_IRWXU)
        for path in list(folder.iterdir()):
            if stat.S_ISDIR(path.lstat().st_mode):
                self._clear(path)
                with suppress(OSError):  # It holds copies that are still as they were.
                    path.rmdir()
            elif self._stamps.get(path) != _stamp(path):
                path.unlink()

    def reset(self, data: bytes, hidden: Collection[Path]) -> None:
        """Undo the latest run, and set up the next with this data and without the hidden files."""
        try:
            for folder in (self.mirror, self._scratch / TEMPORARY):
                folder.mkdir(exist_ok=True)
                self._clear(folder)
            for folder in self._folders:
                self.twin(folder).mkdir(parents=True, exist_ok=True)
            for file in self.files:
                if not (copy := self.twin(file)).exists():
                    self._copy(file, copy)
            for file in hidden:
                self.twin(file).parent.mkdir(parents=True, exist_ok=True)
                self.twin(file).unlink(missing_ok=True)
                if self.overlaid:
                    hide(str(self.twin(file)))
            self.twin(self._data).write_bytes(data)
        except OSError as error:
            raise RunError(f"Cannot copy {self.root} to {self.mirror}: {error}.") from error

    def _copy(self, file: Path, copy: Path) -> None:
        copy.parent.mkdir(parents=True, exist_ok=True)
        if file.suffix in _SOURCES:
            text = file.read_bytes().decode(errors="surrogateescape")
            copy.write_bytes(self.relocated(text).encode(errors="surrogateescape"))
        else:
            shutil.copyfile(file, copy)
        status = file.stat()
        copy.chmod(stat.S_IMODE(status.st_mode) & 0o777 | stat.S_IRUSR | stat.S_IWUSR)
        self._mark_unread(copy, status.st_mtime_ns)
