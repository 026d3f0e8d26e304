"""Tells which format a paper's file is in, and hands it to that format's reader.

A new format is a member of `Format`, its suffixes in `_SUFFIXES` and a case in `_read`.
"""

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
_UNSUPPORTED_SUFFIXES = (".doc", ".docx", ".odt", ".rtf", ".epub", ".ps")
_ABOUT_THE_FOLDER = re.compile(r"(?i)\.|\d*(readme|licen[cs]e)\b")
_LATEX_INCLUSION = rb"\\(?:includegraphics|input|include)\*?(?:\[[^]]*\])?\{([^{}]*)\}"


def _first_bytes(path: Path, size: int = MAX_TEXT_BYTES) -> bytes:
    """Return up to `size` bytes from the start of a file, or none if it is no readable file."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return b""
    with path.open("rb") as stream:
        return stream.read(size)


def _format_of(path: Path) -> Format | None:
    """Return a paper's format, by its first bytes or else its suffix, or None if it is unknown.

    A folder with .tex files is LaTeX.
    """
    if path.is_dir():
        return "latex" if any(path.glob("*.tex")) else None
    start = _first_bytes(path, 8)
    by_signature = (name for signature, name in _SIGNATURES.items() if start.startswith(signature))
    by_suffix = (name for name, suffixes in _SUFFIXES.items() if path.suffix.lower() in suffixes)
    return next(by_signature, None) or next(by_suffix, None)


def _is_paper(path: Path) -> bool:
    """Say whether a path looks like a paper, even one in a format that we refuse, such as Word."""
    return _format_of(path) is not None or path.suffix.lower() in _UNSUPPORTED_SUFFIXES


def papers_at(name: str) -> list[Path]:
    """List the papers that a command-line argument names: one file, or those in a folder.

    A folder with the sources of one LaTeX paper is itself that paper. The list is empty for a spec,
    and for a folder that holds one.
    """
    path = Path(name)
    if not os.path.isdir(path):  # noqa: PTH112  Unlike its twin, it takes an overlong name.
        return [path] if len(name) < 255 and _is_paper(path) else []
    if any(path.glob("*.spec.yaml")) or any(path.glob("*/*.spec.yaml")):
        return []
    sources = {file: _first_bytes(file) for file in path.glob("*.tex") if file.is_file()}
    mains = [file for file, text in sources.items() if rb"\begin{document}" in text]
    # What a paper's sources name is one of its parts or figures, and no paper.
    inclusions = b" ".join(
        re.findall(_LATEX_INCLUSION, b" ".join(sources.values()) if mains else b"")
    )
    included_stems = set(
        re.split(r"[\s/]", re.sub(r"\.\w+\b", "", inclusions.decode(errors="replace")))
    )
    papers = [
        item
        for item in sorted(path.iterdir())
        if _is_paper(item)
        and not _ABOUT_THE_FOLDER.match(item.name)
        and (item in mains or not (item.stem in included_stems or (mains and item in sources)))
    ]
    return [path] if papers == mains and len(mains) == 1 else papers


def _read(path: Path, kind: Format) -> Document:
    """Read a file with its format's reader, imported here so that no other library is loaded."""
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
