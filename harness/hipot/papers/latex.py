"""Reads a paper's LaTeX source: one file, a folder of them, or an archive such as arXiv's.

This module gathers the files and pairs captions with tables. `hipot.printed.latex` expands the
macros and reads each `tabular`. TeX is never run.
"""

import gzip
import itertools
import posixpath
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from hipot.errors import InputError
from hipot.papers.document import Caption, Document, Passage, PrintedTable, decoded, doi_in
from hipot.papers.table import WORDS
from hipot.printed.latex import (
    MAX_CHARACTERS,
    TABULARS,
    calls,
    environments,
    expanded,
    grids_in,
    to_text,
    without_comments,
)

MAX_UNPACKED = 200_000_000
_MAX_INPUTS = 1000
_FLOATS = r"(?:sideways|wrap|long)?table\*?"
_INPUT = re.compile(r"\\(?:input|include|subfile)\b\s*(?:\{([^{}]*)\}|([\w./-]+))")

SourceReader = Callable[[str], str | None]
"""Gives the text of a file by its name within the paper's folder, or None if it is not there."""


def _with_inputs(name: str, source: SourceReader, remarks: list[str]) -> str:
    """Return the text of the main file, with the files that it inputs put in and comments removed.

    An input that is not in the paper's folder is left out, and a sentence is added to `remarks`.
    """
    count = size = 0

    def text_of(file: str, chain: tuple[str, ...]) -> str:
        """Return one file's text with its inputs put in. `chain` lists the files that led to it."""
        nonlocal count, size
        text = without_comments(source(file) or "")
        count, size = count + 1, size + len(text)
        if count > _MAX_INPUTS or size > MAX_CHARACTERS or len(chain) > 20:
            raise InputError(
                f"its inputs are past the limit of {_MAX_INPUTS:,} files, 20 levels or "
                f"{MAX_CHARACTERS:,} characters."
            )
        return _INPUT.sub(partial(included, chain=(*chain, file)), text)

    def included(match: re.Match[str], chain: tuple[str, ...]) -> str:
        r"""Return the text that one `\input` stands for, or nothing if it is absent or circular."""
        wanted = (match[1] or match[2] or "").strip()
        path = posixpath.normpath(posixpath.join(posixpath.dirname(name), wanted))
        for file in (f"{path}.tex", path):
            if file not in chain and source(file) is not None:
                return text_of(file, chain)
        remarks.append(f'The input "{wanted}" is not in its folder, and was not read.')
        return ""

    return text_of(name, ())


def _captioned_parts(body: str) -> list[tuple[str, str]]:
    """Cut the source of one float into parts, and return each caption with the part that it heads.

    A float may hold several captions. They all stand above their tables if the first one does.
    """
    for _, start, end in reversed(list(environments(body, r"subtable|subfigure"))):
        body = body[:start] + body[start:end].replace(r"\caption", r"\label") + body[end:]
    numbered = [c for c in calls(body, "caption", 1) if not body.startswith(r"\caption*", c[0])]
    offsets, captions = [call[0] for call in numbered], [call[1][0] for call in numbered]
    if len(captions) < 2 or body.startswith(r"\begin{longtable"):
        return [(caption, body) for caption in captions[:1]]
    first_table = next((start for _, start, _ in environments(body, TABULARS)), 0)
    cuts = [*offsets, len(body)] if offsets[0] < first_table else [0, *offsets]
    parts = [body[start:end] for start, end in itertools.pairwise(cuts)]
    return list(zip(captions, parts, strict=True))


def _tables(text: str) -> Iterator[PrintedTable]:
    """Yield the captioned tables in a LaTeX document's body, numbered in order from "Table 1"."""
    number = 0
    for _, start, end in environments(text, rf"{_FLOATS}|figure\*?|minipage"):
        body = re.sub(r"\\captionof\s*\{table\}", r"\\caption", text[start:end])
        if "figure" in body[:16] and body == text[start:end] and "{table}" not in body:
            continue
        for caption_source, part in _captioned_parts(body):
            if r"\ContinuedFloat" not in body:
                number += 1
            caption = Caption(f"Table {number}", to_text(caption_source))
            notes = to_text(part.rpartition(r"\end{tabular")[2].partition("}")[2][:2000])
            for grid in [*grids_in(part)] or (None,):
                yield PrintedTable(caption, grid, notes)


def _may_bear_on_results(paragraph: str) -> bool:
    """Say whether a LaTeX paragraph may report a test or qualify a result.

    Converting prose is slow, so the other paragraphs are dropped.
    """
    return bool(WORDS["latex_result"].find(paragraph) or WORDS["corrected"].find(paragraph))


def _document(name: str, source: SourceReader) -> Document:
    """Read the tables, prose, title, authors and DOI of the LaTeX paper with this main file."""
    remarks: list[str] = []
    text = expanded(_with_inputs(name, source, remarks)).partition(r"\end{document}")[0]
    titles, authors, dois = (
        [call[1][0] for call in calls(text, command, 1)]
        for command in (r"\w*title(?<=[l\\]title)", "author", "doi")
    )
    body = text.rpartition(r"\begin{document}")[2]
    tables = list(_tables(body))
    if not tables:
        grids = enumerate(grids_in(body), 1)
        tables = [PrintedTable(Caption(f"Unnumbered table {n}"), grid) for n, grid in grids]
    for _, start, end in reversed(list(environments(body, rf"{_FLOATS}|{TABULARS}"))):
        body = body[:start] + body[end:]
    people = (re.split(r"\\\\", p)[0] for a in authors for p in re.split(r"(?i)\\and\b", a))
    names = (re.sub(r"\^\S*|\[\d\]", "", to_text(person)) for person in people)
    return Document(
        to_text(titles[0]) if titles else "",
        [n.strip() for line in names for n in re.split(r",| and ", line) if len(n.strip()) > 2],
        doi_in(" ".join(dois)),
        tables,
        [Passage(to_text(part)) for part in body.split("\n\n") if _may_bear_on_results(part)],
        remarks,
    )


def _main_file(texts: Mapping[str, str]) -> str:
    """Return the name of a paper's main .tex file, given the text of each file by its name.

    A whole document with a title is preferred. If not just one is left, `InputError` is raised.
    """
    documents = [
        name
        for name, text in texts.items()
        if re.search(r"(?m)^[^%\n]*\\begin\s*\{document\}", text)
    ]
    full_documents = [
        name
        for name in documents
        if not re.search(r"class.*\{(standalone|subfiles)\}", texts[name])
    ]
    candidates = (
        [name for name in full_documents if r"\title" in texts[name]]
        or full_documents
        or list(texts)
    )
    if len(candidates) != 1:
        which = f"several documents ({', '.join(candidates[:4])})" if candidates else "no .tex file"
        raise InputError(f"it holds {which}. Name the paper's main .tex file.")
    return candidates[0]


def _from_folder(folder: Path, name: str) -> str | None:
    """Return the text of a file in a folder, or None if it is absent or lies outside the folder."""
    file = (folder / name.replace("\0", "")[:250]).resolve()
    if not (file.is_relative_to(folder.resolve()) and file.is_file()):
        return None
    with file.open("rb") as stream:
        return decoded(stream.read(MAX_CHARACTERS + 1))


def read_latex(path: Path) -> Document:
    """Read a paper from its main .tex file, or from the folder that holds its .tex files."""
    if path.is_file():
        return _document(path.name, partial(_from_folder, path.parent))
    source = partial(_from_folder, path)
    texts = {file.name: source(file.name) or "" for file in sorted(path.glob("*.tex"))}
    return _document(_main_file(texts), source)


def _members(path: Path) -> Iterator[tuple[str, int, Callable[[], bytes]]]:
    """Yield the name, unpacked size and reading function of each file in a zip, tar or gzip."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as packed:
            for entry in packed.infolist():
                yield entry.filename, entry.file_size, partial(packed.read, entry)
    elif tarfile.is_tarfile(path):
        with tarfile.open(path) as tar:
            for member in tar:
                stream = tar.extractfile(member) if member.isfile() else None
                yield member.name, member.size + 512, stream.read if stream else bytes
    else:  # arXiv sends a paper of one file so.
        with gzip.open(path) as single:
            yield "main.tex", 0, partial(single.read, MAX_CHARACTERS + 1)


def read_archive(path: Path) -> Document:
    """Read a paper from an archive of its LaTeX sources, without unpacking it to the disk."""
    texts, unpacked = {}, 0
    try:
        for name, size, read in _members(path):
            if (unpacked := unpacked + size) > MAX_UNPACKED:
                raise InputError(f"it unpacks past the limit of {MAX_UNPACKED:,} bytes.")
            if name.endswith(".tex") and not posixpath.basename(name).startswith("._"):
                texts[posixpath.normpath(name)] = decoded(read())
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError):
        raise InputError("the archive is damaged, cut short or encrypted.") from None
    return _document(_main_file(texts), texts.get)
