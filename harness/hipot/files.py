"""Where hipot keeps its data and its cache, and how it writes a file whole or not at all."""

import os
import shutil
import uuid
from pathlib import Path

from platformdirs import user_cache_path

from hipot.errors import InputError, RunError


def data_folder() -> Path:
    """Return the folder of downloaded data sets: `HIPOT_DATA`, or one in the user's cache."""
    return Path(os.environ.get("HIPOT_DATA") or user_cache_path("hipot") / "data")


def cache_folder() -> Path:
    """Return the folder that keeps finished trials: `HIPOT_CACHE`, or one in the user's cache."""
    return Path(os.environ.get("HIPOT_CACHE") or user_cache_path("hipot") / "trials")


def write_files(contents: dict[Path, bytes | str]) -> None:
    """Write several files, each to a temporary name, and put them in place once all are complete.

    Missing folders are made, a link is followed, and a replaced file keeps its mode. A failure is
    raised as a `RunError`.
    """
    staged: dict[Path, Path] = {}
    path = Path()
    try:
        for path, content in contents.items():
            target = Path(os.path.realpath(path))
            target.parent.mkdir(parents=True, exist_ok=True)
            temporary = staged[target] = target.with_name(f".{uuid.uuid4().hex}.tmp")
            with temporary.open("wb") as file:
                if target.exists():
                    shutil.copymode(target, temporary)
                file.write(content.encode() if isinstance(content, str) else content)
        for path, temporary in staged.items():
            temporary.replace(path)
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)


def check_writable(folder: Path) -> None:
    """Raise an `InputError` unless this folder can be written into, or can be made.

    Commands call this first, so that a bad output folder is refused before the work is done.
    """
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(f"Cannot write into {folder}: {existing} is not a writable folder.")
