"""Where hipot keeps its data and its cache, and how it writes files without losing any.

A file is written whole or not at all. An output that a user asks for may replace only hipot's own
earlier output, unedited.

A page or picture is *signed*: it carries a digest of its content, which an edit breaks. CSV and
JSON have no room for one, so their digest is kept in the cache, as a *receipt*. A file with neither
a sound signature nor a receipt may hold a user's work, and is never replaced.
"""

import contextlib
import hashlib
import itertools
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Mapping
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


_MARK = b"Written by hipot: "
_COMMENTS = {
    ".md": b"\n<!-- %s -->\n",
    ".html": b"\n<!-- %s -->\n",
    ".svg": b"\n<!-- %s -->\n",
    ".pdf": b"%% %s\n",
}
_PNG_HEADER_BYTES = 33
_LARGEST_BYTES = 2**30


def _with_digest(suffix: str, content: bytes, digest: bytes) -> bytes:
    """Return a file's content with a digest embedded as a comment, in the form its type allows."""
    if suffix == ".png":
        chunk = b"tEXtComment\0" + _MARK + digest
        chunk = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
        return content[:_PNG_HEADER_BYTES] + chunk + content[_PNG_HEADER_BYTES:]
    return content + _COMMENTS[suffix] % (_MARK + digest)


def _signed(suffix: str, content: bytes) -> bytes:
    """Return a file's content with its own digest embedded, if its type has room for one."""
    if suffix != ".png" and suffix not in _COMMENTS:
        return content
    content = _unsigned(suffix, content)  # A picture from an earlier report is signed already.
    return _with_digest(suffix, content, hashlib.sha256(content).hexdigest()[:16].encode())


def _unsigned(suffix: str, content: bytes) -> bytes:
    """Return a file's content without the digest that hipot embedded in it, if it has one."""
    if not (digests := re.findall(_MARK + rb"([0-9a-f]{16})", content)):
        return content
    return content.replace(_with_digest(suffix, b"", digests[-1]), b"", 1)


def is_ours(path: Path, new: bytes = b"") -> bool:
    """Return whether a file can be replaced by `new`, or removed, without losing a user's work.

    It can if it is absent, empty, equal to `new`, or exactly as hipot once wrote it.
    """
    if not path.exists():
        return True
    if not path.is_file() or path.stat().st_size > _LARGEST_BYTES:
        return False
    try:
        suffix, old = path.suffix.lower(), path.read_bytes()
    except OSError:
        return False
    if old in (b"", new):
        return True
    if suffix == ".png" or suffix in _COMMENTS:
        # Git may have changed the line ends of a page.
        return any(_signed(suffix, text) == text for text in (old, old.replace(b"\r\n", b"\n")))
    # The file may have been moved or copied, so any receipt will do.
    receipts = itertools.chain([_receipt(path)], _receipt(path).parent.glob("*"))
    digest = content_digest(old)
    return any(_holds_digest(receipt, digest) for receipt in receipts)


def _holds_digest(receipt: Path, digest: bytes) -> bool:
    """Return whether a receipt file can be read and holds this digest."""
    try:
        return receipt.read_bytes() == digest
    except OSError:
        return False


def content_digest(content: bytes) -> bytes:
    """Return the SHA-256 of a text in hexadecimal, the same for Windows and Unix line ends."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest().encode()


def _receipt(path: Path) -> Path:
    """Return the path of the cache file that keeps the digest of what hipot wrote to this path."""
    return cache_folder() / "written" / content_digest(os.fsencode(path.resolve())).decode()


def not_ours(path: Path) -> InputError:
    """Return the error that refuses to overwrite a file which a user may have written or edited."""
    return InputError(
        f"{path} would be overwritten, and it is not known to be as hipot wrote it. Move it "
        "away, or write somewhere else."
    )


def write_outputs(
    contents: Mapping[Path, bytes | str], *, vouched: frozenset[Path] = frozenset()
) -> None:
    """Write all these files, or none if any would replace something that hipot did not write.

    Each gets a signature or a receipt, so that a later run may replace it. The `vouched` files are
    not checked, since the caller knows by other means that hipot wrote them.
    """
    files = {p: text.encode() if isinstance(text, str) else text for p, text in contents.items()}
    for path, content in files.items():
        if path not in vouched and not is_ours(path, content):
            raise not_ours(path)
    write_files({path: _signed(path.suffix.lower(), content) for path, content in files.items()})
    unsigned = (path for path in files if path.suffix.lower() not in (".png", *_COMMENTS))
    with contextlib.suppress(RunError):  # The files are written, with or without a cache.
        write_files({_receipt(path): content_digest(files[path]) for path in unsigned})
