"""How much memory this process may still take, inside a container too."""

from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

# For control groups of version 2 and 1: the folder, the limit, the use, and the part of that use
# which is only a cache of files.
_LAYOUTS = (
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def _groups(root: Path) -> set[str]:
    """This process's control groups and all above them, since any of them may set a limit."""
    paths = [PurePosixPath("/")]
    with suppress(OSError):
        lines = (root / "proc/self/cgroup").read_text().splitlines()
        paths += [PurePosixPath(line.split(":", 2)[-1]) for line in lines]
    return {str(group).lstrip("/") for path in paths for group in (path, *path.parents)}


def available_bytes(root: Path = Path("/")) -> int:
    """The machine's free memory, or what its container has left if that is less."""
    room = [int(psutil.virtual_memory().available)]
    for group in _groups(root):
        for controller, limit, used, cached in _LAYOUTS:
            folder = root / "sys/fs/cgroup" / controller / group
            with suppress(OSError, ValueError):  # There is no such group, or its limit is "max".
                room.append(int((folder / limit).read_text()))
                room[-1] -= int((folder / used).read_text())
                words = (folder / "memory.stat").read_text().split()
                room[-1] += int(words[words.index(cached) + 1])
    return min(room)
