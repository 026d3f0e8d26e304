"""The kinds of file that a paper comes in. A new one is a reader and a line of `READERS`."""

import importlib
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from hipot.errors import InputError

if TYPE_CHECKING:
    from hipot.papers.document import Document

MAX_BYTES = 100_000_000
MAX_TEXT_BYTES = 20_000_000

READERS = {
    "pdf.reader:read_pdf": (".pdf",),
    "latex:read_latex": (".tex", ".ltx"),
    "latex:read_archive": (".gz", ".tgz", ".tar", ".zip"),
    "jats:read_jats": (".xml", ".nxml", ".jats"),
    "html:read_html": (".html", ".htm", ".xhtml"),
    "markdown:read_markdown": (".md", ".markdown", ".mmd"),
    "text:read_text": (".txt", ".text"),
}
"""Named as text, so that only the library that is needed gets loaded."""
_SIGNATURES = {b"%PDF-": "pdf.reader:read_pdf", b"\x1f\x8b": "latex:read_archive"}
"""arXiv's downloads have no suffix."""
_UNREAD = (".doc", ".docx", ".odt", ".rtf", ".epub", ".ps")
_ABOUT_THE_FOLDER = re.compile(r"(?i)\.|\d*(readme|licen[cs]e)\b")
_USES = rb"\\(?:includegraphics|input|include)\*?(?:\[[^]]*\])?\{([^{}]*)\}"


def _start(path: Path, size: int = MAX_TEXT_BYTES) -> bytes:
    """Nothing of what cannot be read. Its reader says why."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return b""
    with path.open("rb") as stream:
        return stream.read(size)


def _reader(path: Path) -> str | None:
    if path.is_dir():
        return "latex:read_latex" if any(path.glob("*.tex")) else None
    start = _start(path, 8)
    signed = (name for signature, name in _SIGNATURES.items() if start.startswith(signature))
    named = (name for name, suffixes in READERS.items() if path.suffix.lower() in suffixes)
    return next(signed, None) or next(named, None)


def _is_paper(path: Path) -> bool:
    return _reader(path) is not None or path.suffix.lower() in _UNREAD


def papers_at(name: str) -> list[Path]:
    """The papers that a file or folder stands for. A spec, or a folder with one, is none."""
    path = Path(name)
    if not os.path.isdir(path):  # noqa: PTH112  Unlike its twin, it takes an overlong name.
        return [path] if len(name) < 255 and _is_paper(path) else []
    if any(path.glob("*.spec.yaml")) or any(path.glob("*/*.spec.yaml")):
        return []
    sources = {file: _start(file) for file in path.glob("*.tex") if file.is_file()}
    mains = [file for file, text in sources.items() if rb"\begin{document}" in text]
    # What a paper's sources name is one of its parts or figures, and no paper.
    named = b" ".join(re.findall(_USES, b" ".join(sources.values()) if mains else b""))
    used = set(re.split(r"[\s/]", re.sub(r"\.\w+\b", "", named.decode(errors="replace"))))
    papers = [
        item
        for item in sorted(path.iterdir())
        if _is_paper(item)
        and not _ABOUT_THE_FOLDER.match(item.name)
        and (item in mains or not (item.stem in used or (mains and item in sources)))
    ]
    return [path] if papers == mains and len(mains) == 1 else papers


def read_paper(path: Path) -> "Document":
    """Every problem is an `InputError` that names the file."""
    try:
        size, reader = path.stat().st_size, _reader(path)
        if reader is None:
            raise InputError(
                "hipot reads PDF, LaTeX, JATS, HTML, Markdown and plain text. Save it as one."
            )
        limit = MAX_BYTES if reader in _SIGNATURES.values() else MAX_TEXT_BYTES
        if size > limit or (size == 0 and path.is_file()):
            raise InputError(
                f"it is past the limit of {limit:,} bytes." if size else "it is empty."
            )
        module, function = reader.split(":")
        document: Document = getattr(importlib.import_module(f"{__package__}.{module}"), function)(
            path
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    return document
