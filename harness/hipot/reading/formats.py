"""The kinds of file that a paper comes in. A new one is a reader and a line of `READERS`."""

import importlib
import os
from pathlib import Path
from typing import TYPE_CHECKING

from hipot.errors import InputError

if TYPE_CHECKING:
    from hipot.reading.document import Document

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
_ABOUT_THE_FOLDER = ("readme", "license", "licence")


def _reader(path: Path) -> str | None:
    if path.is_dir():
        return "latex:read_latex" if any(path.glob("*.tex")) else None
    if not (path.is_file() and os.access(path, os.R_OK)):
        return next((name for name, own in READERS.items() if path.suffix.lower() in own), None)
    with path.open("rb") as stream:
        start = stream.read(8)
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
    inside = [
        item
        for item in sorted(path.iterdir())
        if _is_paper(item)
        and not item.name.startswith(".")
        and item.stem.lower() not in _ABOUT_THE_FOLDER
    ]
    mains = [
        item
        for item in inside
        if item.suffix == ".tex" and item.is_file() and b"\\begin{document}" in item.read_bytes()
    ]
    parts = sum(item.suffix == ".tex" for item in inside) > len(mains)
    if len(mains) == 1 and (parts or any(path.glob("*.b[ib][bl]"))):
        return [path]  # One paper's sources. The PDFs among them are its figures.
    return [item for item in inside if item.suffix != ".tex" or item in mains or not mains]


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
