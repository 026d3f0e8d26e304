"""The kinds of file that a paper comes in, and the reader of each."""

import os
import re
from pathlib import Path
from typing import Literal

from hipot.errors import InputError
from hipot.papers.document import Document

MAX_BYTES = 100_000_000
MAX_TEXT_BYTES = 20_000_000

Format = Literal["pdf", "latex", "archive", "jats", "html", "markdown", "text"]
_SUFFIXES: dict[Format, tuple[str, ...]] = {
    "pdf": (".pdf",),
    "latex": (".tex", ".ltx"),
    "archive": (".gz", ".tgz", ".tar", ".zip"),
    "jats": (".xml", ".nxml", ".jats"),
    "html": (".html", ".htm", ".xhtml"),
    "markdown": (".md", ".markdown", ".mmd"),
    "text": (".txt", ".text"),
}
_SIGNATURES: dict[bytes, Format] = {b"%PDF-": "pdf", b"\x1f\x8b": "archive"}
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


def _format_of(path: Path) -> Format | None:
    if path.is_dir():
        return "latex" if any(path.glob("*.tex")) else None
    start = _start(path, 8)
    signed = (name for signature, name in _SIGNATURES.items() if start.startswith(signature))
    named = (name for name, suffixes in _SUFFIXES.items() if path.suffix.lower() in suffixes)
    return next(signed, None) or next(named, None)


def _is_paper(path: Path) -> bool:
    return _format_of(path) is not None or path.suffix.lower() in _UNREAD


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


def _read(path: Path, kind: Format) -> Document:
    """Call the format's reader, which is imported here so that only its own library is loaded."""
    match kind:
        case "pdf":
            from hipot.papers.pdf.reader import read_pdf as read
        case "latex":
            from hipot.papers.latex import read_latex as read
        case "archive":
            from hipot.papers.latex import read_archive as read
        case "jats":
            from hipot.papers.markup import read_jats as read
        case "html":
            from hipot.papers.markup import read_html as read
        case "markdown":
            from hipot.papers.markup import read_markdown as read
        case "text":
            from hipot.papers.text import read_text as read
    return read(path)


def read_paper(path: Path) -> Document:
    """Read a paper in any known format. Every problem is an `InputError` that names the file."""
    try:
        size, kind = path.stat().st_size, _format_of(path)
        if kind is None:
            raise InputError(
                "hipot reads PDF, LaTeX, JATS, HTML, Markdown and plain text. Save it as one."
            )
        limit = MAX_BYTES if kind in _SIGNATURES.values() else MAX_TEXT_BYTES
        if size > limit or (size == 0 and path.is_file()):
            raise InputError(
                f"it is past the limit of {limit:,} bytes." if size else "it is empty."
            )
        return _read(path, kind)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
