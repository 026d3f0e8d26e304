"""A copy of the script's project, which is put back as it was before each run.

The copy lies in the mirror, a folder that is laid out like the whole disk (see
`hipot.guest.paths`). Each file that a run writes ends up there, so the copy also tells what the run
read and wrote.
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
from hipot.guest.confinement import TEMPORARY, mark_deleted
from hipot.guest.paths import is_installed, mirrored

_MOST_FILES, _MOST_BYTES = 5_000, 500_000_000
_SOURCE_SUFFIXES = (".py", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg")
_LEVELS_UP = 3

_Stamp = tuple[int, int, int]


def _walk(folder: Path, scratch: Path) -> Iterator[Path]:
    """Yield a folder with the folders and files below it, less environments and hidden folders.

    Python's caches, `node_modules` and hipot's `scratch` folder are left out as well.
    """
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


def _project_root(script: Path, data: Path, scratch: Path) -> tuple[Path, list[Path]]:
    """Return the top folder of a script's project, with the paths in it.

    That is its repository or the nearest folder that holds the data too, the wider if it is small
    enough. Failing both, it is the script's own folder.
    """
    folders = script.parents[: _LEVELS_UP + 1]
    repository = [folder for folder in folders if (folder / ".git").exists()][:1]
    common = [folder for folder in folders if data.is_relative_to(folder)][:1]
    for folder in sorted(repository + common, key=lambda folder: len(folder.parts)):
        if folder not in (Path.home(), folder.parent) and len(folder.parts) > 2:
            files = list(islice(_walk(folder, scratch), _MOST_FILES + 1))
            if len(files) <= _MOST_FILES:
                return folder, files
    return script.parent, list(islice(_walk(script.parent, scratch), _MOST_FILES))


def _stamp(path: Path) -> _Stamp:
    """Return a file's size and its times of change, which differ after any write to it."""
    status = path.lstat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _is_shared(path: Path) -> bool:
    """Return whether an ordinary user may write to this, though it has another owner or group.

    A folder such as `/tmp`, in which each user has files of their own, does not count.
    """
    status = path.lstat()
    is_own = os.geteuid() == 0 or (status.st_uid, status.st_gid) == (os.geteuid(), os.getegid())
    return not (is_own or status.st_mode & stat.S_ISVTX) and os.access(path, os.W_OK)


class ProjectCopy:
    """The copy of a user's project on which a script runs, up to a limit on its files and bytes.

    If it `is_overlaid`, the system shows the copy at the project's own path. Otherwise the script
    runs at the copy's path. What the limits leave out is copied when the script needs it.
    """

    def __init__(self, script: Path, data: Path, scratch: Path, *, is_overlaid: bool) -> None:
        """Find the script's project and list its files. Nothing is copied until `reset`."""
        self.mirror, self.is_overlaid = scratch / "copy", is_overlaid
        self.root, listed = _project_root(script, data, scratch)
        self.files: list[Path] = []
        """The user's files that are copied before each run, apart from the data."""
        self._data, self._scratch, self._bytes = data, scratch, 0
        self._folders = {script.parent, data.parent}
        self._stamps: dict[Path, _Stamp] = {}
        self._include(listed)

    def _include(self, paths: Iterable[Path]) -> None:
        """Add files and folders to those that are copied, the smallest first, up to a limit."""
        sizes, known = {}, {self._data, *self.files}
        for path in paths:
            with suppress(OSError):
                if path.is_dir():
                    self._folders.add(path)
                elif path.is_file() and not (
                    path in known or (self.is_overlaid and path.is_symlink())
                ):
                    sizes[path] = path.stat().st_size
        for path in sorted(sizes, key=sizes.__getitem__):
            if self._bytes + sizes[path] <= _MOST_BYTES and os.access(path, os.R_OK):
                self._bytes += sizes[path]
                self.files.append(path)

    def include_paths(self, names: Iterable[str], working_folder: Path) -> None:
        """Add to the copy the places that the script may read or write, given as it names them.

        An ordinary user's overlay cannot copy what has another owner or group, such as `/home` or a
        laboratory's shared folder, and would refuse each write below it.
        """
        if not self.is_overlaid:
            return
        places = set()
        for name in names:
            with suppress(OSError, ValueError, RuntimeError):
                path = (working_folder / Path(name).expanduser()).resolve()
                places.add(next(place for place in (path, *path.parents) if place.exists()))
        for place in places:
            if not is_installed(str(place)) and place.parent != Path("/dev"):
                self._include([place])
                with suppress(OSError):
                    if _is_shared(place):
                        below = islice(_walk(place, self._scratch), _MOST_FILES)
                        self._include(filter(_is_shared, below))

    def catch_writes_to(self, files: Iterable[Path]) -> None:
        """Make sure that in later runs any write to these files ends up in the copy."""
        if self.is_overlaid:
            self._folders.update(file.parent for file in files)

    def copy_of(self, path: Path) -> Path:
        """Return the path at which hipot keeps its copy of a file of the user's."""
        return Path(mirrored(str(self.mirror), str(path)))

    def as_seen(self, path: Path) -> Path:
        """Return the path at which the script finds the copy of this file."""
        return path if self.is_overlaid else self.copy_of(path)

    def without_mirror(self, text: str) -> str:
        """Turn each path of a copy in some text back into the path of the user's own file."""
        return text.replace(str(self.mirror), "") if os.name == "posix" else text

    def is_new(self, path: Path) -> bool:
        """Return whether the latest run wrote the file at this path within the copy."""
        return path.is_file() and self._stamps.get(path) != _stamp(path)

    def was_changed(self, path: Path) -> bool:
        """Return whether the latest run left other bytes in its copy of this file of the user's."""
        filecmp.clear_cache()
        copy = self.copy_of(path)
        return self.is_new(copy) and not filecmp.cmp(path, copy, shallow=False)

    def was_remade(self, path: Path) -> bool:
        """Return whether the latest run made this hidden file, and not just an empty database."""
        copy = self.copy_of(path)
        return self.is_new(copy) and (copy.stat().st_size > 0 or path.stat().st_size == 0)

    def files_accessed(self) -> Iterator[Path]:
        """Yield the user's files whose copies any program has read, as their access times show."""
        for file in self.files:
            with suppress(OSError):
                status = (copy := self.copy_of(file)).lstat()
                if status.st_atime_ns and stat.S_ISREG(status.st_mode):
                    if not self.is_new(copy):
                        self._mark_unread(copy, status.st_mtime_ns)
                    yield file

    def _mark_unread(self, copy: Path, modified_ns: int) -> None:
        """Set a copy's access time to zero so that a read will show, and note it as unchanged."""
        os.utime(copy, ns=(0, modified_ns))
        self._stamps[copy] = _stamp(copy)

    def relocated(self, text: str) -> str:
        """Return source text whose quoted absolute paths into the project lead into its copy.

        So they do even when the script passes them to compiled code, which is not redirected.
        """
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
                self.copy_of(folder).mkdir(parents=True, exist_ok=True)
            for file in self.files:
                if not (copy := self.copy_of(file)).exists():
                    self._copy(file, copy)
            for file in hidden:
                self.copy_of(file).parent.mkdir(parents=True, exist_ok=True)
                self.copy_of(file).unlink(missing_ok=True)
                if self.is_overlaid:
                    mark_deleted(str(self.copy_of(file)))
            self.copy_of(self._data).write_bytes(data)
        except OSError as error:
            raise RunError(f"Cannot copy {self.root} to {self.mirror}: {error}.") from error

    def _copy(self, file: Path, copy: Path) -> None:
        """Copy a file with its mode and time, pointing the paths in source files at the copy."""
        copy.parent.mkdir(parents=True, exist_ok=True)
        if file.suffix in _SOURCE_SUFFIXES:
            text = file.read_bytes().decode(errors="surrogateescape")
            copy.write_bytes(self.relocated(text).encode(errors="surrogateescape"))
        else:
            shutil.copyfile(file, copy)
        status = file.stat()
        copy.chmod(stat.S_IMODE(status.st_mode) & 0o777 | stat.S_IRUSR | stat.S_IWUSR)
        self._mark_unread(copy, status.st_mtime_ns)
