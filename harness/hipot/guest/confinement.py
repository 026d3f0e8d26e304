"""Has Linux keep a script and its children from changing any file but hipot's copies.

There are two mechanisms. With `namespaces`, the script sees the whole disk through overlays, which
keep each of its writes in the mirror (see `paths`) or in memory. Where the system forbids
namespaces, `landlock` refuses each write outside `scratch`, hipot's temporary folder. Both guard
against accidents, and leave the network open.

Three processes take part. The keeper outlives hipot just long enough to end all the others. Its
child, the server, imports the script's libraries once, and forks a process for each run.
"""

import ctypes
import os
import re
import select
import shutil
import signal
import stat
import struct
import sys
import tempfile
from contextlib import contextmanager, suppress
from typing import Callable, Iterator, List, Optional, Union

from .paths import is_inside, mirrored

TEMPORARY = "temporary"
"""The one folder in hipot's scratch folder that a script is meant to see: its `TMPDIR`."""
_OVERLAYS = "overlays"

# These constants are from the kernel's headers.
_CLONE_NEWNS, _CLONE_NEWIPC, _CLONE_NEWUSER, _CLONE_NEWPID = 1 << 17, 1 << 27, 1 << 28, 1 << 29
_MS_RDONLY, _MS_NOSUID_NODEV_NOEXEC, _MS_BIND, _MS_REC, _MS_PRIVATE = 1, 14, 4096, 16384, 1 << 18
_AT_FDCWD, _AT_RECURSIVE, _O_PATH = -100, 0x8000, 0o10000000
_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 22, 36, 38
_MOUNT_SETATTR, _LANDLOCK_CREATE, _LANDLOCK_ADD_RULE, _LANDLOCK_RESTRICT = 442, 444, 445, 446
_LANDLOCK_WRITE_FILE, _LANDLOCK_ALL_CHANGES = 0x2, 0x7FF2
_CAPABILITY_VERSION, _CAPABILITIES_OVER_FILES = 0x20080522, 0b11011
_METADATA_CALLS = {
    "x86_64": (*range(90, 95), 132, 188, 189, 190, 197, 198, 199, 235, 260, 261, 268, 280),
    "aarch64": (5, 6, 7, 14, 15, 16, 52, 53, 54, 55, 88),
}
"""The numbers of the `chmod`, `chown`, `utime`, `setxattr` and `removexattr` families."""
_NEWER_METADATA_CALLS = (452, 463, 466, 469)

_DEVICES = re.compile(r"null|zero|full|u?random|nvidia.*|dri|kfd|dxg")
"""The harmless devices and the graphics cards. A script gets no other, such as a disk."""
_SYSTEM_FOLDERS = ("/sys", "/boot", "/snap", "/var/lib", "/var/snap")
"""They hold many mounts and nobody's results, so they are shown whole, and read-only."""
_LARGEST_COPY_BYTES = 20_000_000

_mechanism: Optional[str] = None
_real_mounts = -1
"""A descriptor of the mount namespace in which the disk is as the user has it."""


def _libc(function: str, *arguments: Union[int, str, bytes, None]) -> int:
    """Call a function of the C library, and raise `OSError` if it fails."""
    converted = (
        ctypes.c_long(value) if isinstance(value, int) else value and os.fsencode(value)
        for value in arguments
    )
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*converted)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def _drop_privileges() -> None:
    """Give up the Linux capabilities that could undo confinement. Root keeps access to files."""
    header = struct.pack("Ii", _CAPABILITY_VERSION, 0)
    with open("/proc/self/status") as status:
        permitted = int(status.read().partition("CapPrm:")[2].split()[0], 16)
    kept = permitted & _CAPABILITIES_OVER_FILES if os.geteuid() == 0 else 0
    _libc("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))
    _libc("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def _unshare() -> None:
    """Give this process a mount namespace of its own, and its children a new PID namespace."""
    user, group = os.geteuid(), os.getegid()
    try:
        _libc("unshare", _CLONE_NEWNS | _CLONE_NEWPID)
    except PermissionError:  # Only root can do without a user namespace.
        _libc("unshare", _CLONE_NEWUSER | _CLONE_NEWNS | _CLONE_NEWPID)
        maps = ("setgroups", "deny"), ("uid_map", f"{user} {user} 1")
        for name, text in (*maps, ("gid_map", f"{group} {group} 1")):
            with open("/proc/self/" + name, "w") as file:
                file.write(text)
    _libc("mount", None, "/", None, _MS_REC | _MS_PRIVATE, None)


def _new_folder(scratch: str) -> str:
    """Make an empty folder for an overlay's use in the scratch folder, and return its path."""
    os.makedirs(os.path.join(scratch, _OVERLAYS), exist_ok=True)
    return tempfile.mkdtemp(dir=os.path.join(scratch, _OVERLAYS))


def _mount_overlay(folder: str, upper: str, work: str, target: str) -> None:
    """Mount an overlay at `target` that shows `upper` on top of `folder`, and writes to `upper`.

    `work` is the empty folder that the kernel needs beside `upper`.
    """
    # Descriptors spare us the escaping of commas and colons in the names.
    layers = [os.open(path, _O_PATH) for path in (folder, upper, work)]
    try:
        options = "lowerdir={},upperdir={},workdir={},userxattr,volatile"
        paths = (f"/proc/self/fd/{layer}" for layer in layers)
        _libc("mount", "overlay", target, "overlay", 0, options.format(*paths))
    finally:
        for layer in layers:
            os.close(layer)


def _mount_read_only(path: str, target: str) -> None:
    """Show a file or folder at `target` by a read-only bind mount, with any mounts below it."""
    _libc("mount", path, target, None, _MS_BIND | _MS_REC, None)
    attributes = struct.pack("4Q", _MS_RDONLY, 0, 0, 0)
    _libc("syscall", _MOUNT_SETATTR, _AT_FDCWD, target, _AT_RECURSIVE, attributes, len(attributes))


def _mount_processes(folder: str) -> None:
    """Mount a read-only `/proc` of the current PID namespace at this folder."""
    _libc("mount", "proc", folder, "proc", _MS_RDONLY | _MS_NOSUID_NODEV_NOEXEC, None)


def _mount_points() -> List[str]:
    """Return the path of every mount that this process sees."""
    with open("/proc/self/mountinfo", "rb") as table:
        escaped = [line.split(b" ")[4] for line in table]
    return [os.fsdecode(path.decode("unicode_escape").encode("latin-1")) for path in escaped]


def mark_deleted(copy: str) -> None:
    """Make a whiteout at this path: the mark by which an overlay hides the file beneath it."""
    os.makedirs(os.path.dirname(copy), exist_ok=True)
    os.mknod(copy, stat.S_IFCHR, 0)


class _DiskView:
    """A picture of the whole disk, assembled at `root`, with the files in `mirror` on top.

    Writes go to `mirror` in the parts of the disk that have a copy there. The other parts, which a
    script seldom touches, keep theirs in memory, since that takes no time to clear away.
    """

    def __init__(self, mirror: str, scratch: str) -> None:
        """Mount an empty file system in memory, in which the view of the disk will be built."""
        self._mirror, self._scratch, self._mount_points = mirror, scratch, _mount_points()
        self._memory = _new_folder(scratch)
        _libc("mount", "tmpfs", self._memory, "tmpfs", 0, None)
        self.root = tempfile.mkdtemp(dir=self._memory)

    def show(self, path: str) -> None:
        """Add a file, link, device or folder of the disk to the view, so that no write reaches it.

        A small file is copied, and a large one is mounted read-only.
        """
        target = mirrored(self.root, path)
        if os.path.lexists(target) and not os.path.isdir(target):
            if stat.S_ISCHR(os.lstat(target).st_mode):
                os.unlink(target)  # Without an overlay, a file is hidden by leaving it out.
            return
        try:
            status = os.lstat(path)
        except OSError:  # The user cannot reach it either.
            return
        if stat.S_ISLNK(status.st_mode):
            os.symlink(os.readlink(path), target)
        elif stat.S_ISDIR(status.st_mode):
            self._show_folder(path, target)
        elif stat.S_ISREG(status.st_mode) or stat.S_ISCHR(status.st_mode):
            is_small = stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_COPY_BYTES
            with suppress(OSError):
                if is_small and os.access(path, os.R_OK | os.W_OK):
                    shutil.copy2(path, target)
                    return
            open(target, "w").close()
            _mount_read_only(path, target)

    def _show_folder(self, folder: str, target: str) -> None:
        """Mount a folder of the disk at `target`: under an overlay if it can be, or else read-only.

        A folder that has other mounts below it is shown entry by entry.
        """
        copy = mirrored(self._mirror, folder)
        has_copy = os.path.isdir(copy)
        os.makedirs(target, exist_ok=True)
        if folder == "/proc":
            return _mount_processes(target)
        holds_devices = os.path.dirname(folder) == "/dev" and folder != "/dev/shm"
        if holds_devices or (folder in _SYSTEM_FOLDERS and not has_copy):
            return _mount_read_only(folder, target)
        below = [path for path in self._mount_points if path != folder and is_inside(path, folder)]
        if not below and folder != "/dev":
            upper = copy if has_copy else tempfile.mkdtemp(dir=self._memory)
            work = _new_folder(self._scratch) if has_copy else tempfile.mkdtemp(dir=self._memory)
            try:
                return _mount_overlay(folder, upper, work, target)
            except OSError:  # Some file systems, such as FAT, cannot lie under an overlay.
                if not has_copy:
                    return _mount_read_only(folder, target)
        return self._show_entries(folder, target, below)

    def _show_entries(self, folder: str, target: str, mount_points: List[str]) -> None:
        """Add each entry of a folder to the view by itself, since an overlay cannot span mounts.

        Of `/dev`, only the harmless devices are added.
        """
        names = {os.path.relpath(path, folder).split("/")[0] for path in mount_points}
        copy = mirrored(self._mirror, folder)
        if os.path.isdir(copy):
            _, folders, files = next(os.walk(copy))
            names.update(folders, files)
            if files or folder != "/":
                _libc("mount", copy, target, None, _MS_BIND, None)
        with suppress(OSError):
            names.update(os.listdir(folder))
        for name in names:
            path = os.path.join(folder, name)
            is_device = folder == "/dev" and name != "shm" and not os.path.islink(path)
            if not is_device or _DEVICES.fullmatch(name):
                self.show(path)


def _enter_view(mirror: str, scratch: str) -> None:
    """Change this process's root to a view that shows the disk as usual, but changes none of it."""
    _libc("unshare", _CLONE_NEWNS | _CLONE_NEWIPC)
    for name in set(os.listdir(scratch)) - {TEMPORARY}:
        mark_deleted(mirrored(mirror, os.path.join(scratch, name)))
    view = _DiskView(mirror, scratch)
    view.show("/")
    os.chroot(view.root)
    os.chdir("/")


def _try_namespaces(scratch: str) -> None:
    """Enter new namespaces, and raise `OSError` unless they allow the mounts that confine a run."""

    def try_mounts() -> None:
        """Make one mount of each kind that a view of the disk needs."""
        folder, upper, work = (_new_folder(scratch) for _ in range(3))
        _mount_overlay(folder, upper, work, folder)
        _mount_read_only(folder, folder)
        _mount_processes(folder)

    _unshare()
    if not _succeeds_in_child(try_mounts):
        raise OSError("The namespaces allow no mounts.")


def _ignore_metadata_changes() -> None:
    """Install a seccomp filter by which changes of files' modes, owners and times do nothing.

    Landlock would let them through. The calls still report success.
    """
    calls = (*_METADATA_CALLS[os.uname().machine], *_NEWER_METADATA_CALLS)
    load_number, skip_unless_equal, give, succeed, allow = 0x20, 0x15, 0x06, 0x50000, 0x7FFF0000
    program = [(load_number, 0, 0, 0)]
    for number in calls:
        program += [(skip_unless_equal, 0, 1, number), (give, 0, 0, succeed)]
    program.append((give, 0, 0, allow))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    _libc("prctl", _PR_SET_SECCOMP, 2, struct.pack("HP", len(program), ctypes.addressof(code)))


def _enter_landlock(scratch: str) -> None:
    """Have Landlock refuse this process and its children all writes outside `scratch`.

    It raises `OSError` before Linux 6.2, whose Landlock would let `truncate` through.
    """
    rules = _libc("syscall", _LANDLOCK_CREATE, struct.pack("Q", _LANDLOCK_ALL_CHANGES), 8, 0)
    devices = ["/dev/" + name for name in os.listdir("/dev") if _DEVICES.fullmatch(name)]
    for path in (scratch, *devices):
        rights = _LANDLOCK_ALL_CHANGES if path == scratch else _LANDLOCK_WRITE_FILE
        descriptor = os.open(path, _O_PATH)
        _libc("syscall", _LANDLOCK_ADD_RULE, rules, 1, struct.pack("=Qi", rights, descriptor), 0)
        os.close(descriptor)
    _drop_privileges()
    _libc("syscall", _LANDLOCK_RESTRICT, rules, 0)
    os.close(rules)
    _ignore_metadata_changes()


def _succeeds_in_child(attempt: Callable[[], None]) -> bool:
    """Return whether a function runs without error, trying it in a fork so that nothing lasts."""
    child = os.fork()
    if not child:
        try:
            attempt()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def end_descendants() -> None:
    """Kill this process's children, and each orphan that it adopts, until none is left."""
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            for process in filter(str.isdigit, os.listdir("/proc")):
                with suppress(OSError, IndexError), open(f"/proc/{process}/stat", "rb") as file:
                    if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                        os.kill(int(process), signal.SIGKILL)


def _run_keeper(server: int) -> None:
    """Wait until hipot hangs up or the server process ends, then kill all descendants and exit."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    hang_up, has_ended, status = select.poll(), 0, 0
    hang_up.register(0, select.POLLHUP)
    while not (has_ended or hang_up.poll(100)):
        has_ended, status = os.waitpid(server, os.WNOHANG)
    end_descendants()
    os._exit(128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))


def start(scratch: str, confined: bool) -> None:
    """Confine all later code by the best mechanism that Linux offers, unless `confined` is false.

    The process forks: the parent stays behind as the keeper, and the call returns in the child.
    No thread may have been started yet. On other systems, nothing happens.
    """
    global _mechanism, _real_mounts
    if sys.platform != "linux":
        return
    if confined and _succeeds_in_child(lambda: _try_namespaces(scratch)):
        _mechanism = "namespaces"
        _unshare()
    elif confined and _succeeds_in_child(lambda: _enter_landlock(scratch)):
        _mechanism = "landlock"
    _libc("prctl", _PR_SET_CHILD_SUBREAPER, 1)
    server = os.fork()
    if server:
        _run_keeper(server)
    _libc("prctl", _PR_SET_PDEATHSIG, int(signal.SIGKILL))
    _libc("prctl", _PR_SET_CHILD_SUBREAPER, 1)
    # Libraries may write as they load, so the server is confined as well.
    if _mechanism == "namespaces":
        _real_mounts = os.open("/proc/self/ns/mnt", os.O_RDONLY)
        working_folder = os.getcwd()
        _enter_view(_new_folder(scratch), scratch)
        with suppress(OSError):
            os.chdir(working_folder)
    elif _mechanism == "landlock":
        _enter_landlock(scratch)


def mechanism() -> Optional[str]:
    """Return `namespaces` or `landlock`, or None if nothing confines this process."""
    return _mechanism


@contextmanager
def entering_run(mirror: str, scratch: str) -> Iterator[None]:
    """After the block, give a run's process a fresh view of the disk, if namespaces confine it.

    Within the block, it can open files in hipot's scratch folder, which the view will not show.
    """
    if _mechanism == "namespaces":
        _libc("setns", _real_mounts, _CLONE_NEWNS)
        os.close(_real_mounts)
    yield
    if _mechanism == "namespaces":
        _enter_view(mirror, scratch)
        _drop_privileges()
