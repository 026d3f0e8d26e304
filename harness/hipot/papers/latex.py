"""LaTeX as a document: one file, a folder of them, or an archive such as arXiv's."""

import gzip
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

Source = Callable[[str], str | None]
"""The text of a file by its name within the paper's folder, if it is there."""


def _joined(name: str, source: Source, remarks: list[str]) -> str:
    """The main file with what it inputs. Nothing outside the paper's folder is read."""
    count = size = 0

    def text_of(file: str, chain: tuple[str, ...]) -> str:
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
        wanted = (match[1] or match[2] or "").strip()
        path = posixpath.normpath(posixpath.join(posixpath.dirname(name), wanted))
        for file in (f"{path}.tex", path):
            if file not in chain and source(file) is not None:
                return text_of(file, chain)
        remarks.append(f'The input "{wanted}" is not in its folder, and was not read.')
        return ""

    return text_of(name, ())


def _tables(text: str) -> Iterator[PrintedTable]:
    """A float may hold several captions, each with the tables on its side of it."""
    number = 0
    for _, start, end in environments(text, rf"{_FLOATS}|figure\*?|minipage"):
        body = text[start:end]
        body = re.sub(r"\\captionof\s*\{table\}", r"\\caption", body)
        if "figure" in body[:16] and body == text[start:end] and "{table}" not in body:
            continue
        for _, low, high in reversed(list(environments(body, r"subtable|subfigure"))):
            body = body[:low] + body[low:high].replace(r"\caption", r"\label") + body[high:]
        captions = [c for c in calls(body, "caption", 1) if not body.startswith(r"\caption*", c[0])]
        if body.startswith(r"\begin{longtable"):
            parts = [(captions[0][1][0], body)] if captions else []
        else:
            first = next((low for _, low, _ in environments(body, TABULARS)), 0)
            marks = [c[0] for c in captions]
            cuts = [*marks, len(body)] if marks and marks[0] < first else [0, *marks]
            cuts = [0, len(body)] if len(marks) == 1 else cuts
            parts = [
                (c[1][0], body[a:b]) for c, a, b in zip(captions, cuts, cuts[1:], strict=False)
            ]
        for said, part in parts:
            number += r"\ContinuedFloat" not in body
            caption = Caption(f"Table {number}", to_text(said))
            notes = to_text(part.rpartition(r"\end{tabular")[2].partition("}")[2][:2000])
            for grid in [*grids_in(part)] or (None,):
                yield PrintedTable(caption, grid, notes)


def _is_needed(paragraph: str) -> bool:
    """Converting prose is slow, so only what reports a test or qualifies a result is kept."""
    return bool(WORDS["latex_result"].find(paragraph) or WORDS["corrected"].find(paragraph))


def _document(name: str, source: Source) -> Document:
    remarks: list[str] = []
    text = expanded(_joined(name, source, remarks)).partition(r"\end{document}")[0]
    front = {
        key: [c[1][0] for c in calls(text, key, 1)]
        for key in (r"\w*title(?<=[l\\]title)", "author", "doi")
    }
    titles, authors, dois = front.values()
    body = text.rpartition(r"\begin{document}")[2]
    tables = list(_tables(body))
    bare = len(list(environments(body, TABULARS))) and not tables
    if bare:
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
        [Passage(to_text(part)) for part in body.split("\n\n") if _is_needed(part)],
        remarks,
    )


def _main(texts: Mapping[str, str]) -> str:
    starts = [
        n for n, text in texts.items() if re.search(r"(?m)^[^%\n]*\\begin\s*\{document\}", text)
    ]
    whole = [
        name for name in starts if not re.search(r"class.*\{(standalone|subfiles)\}", texts[name])
    ]
    titled = [name for name in whole if r"\title" in texts[name]] or whole or list(texts)
    if len(titled) != 1:
        which = f"several documents ({', '.join(titled[:4])})" if titled else "no .tex file"
        raise InputError(f"it holds {which}. Name the paper's main .tex file.")
    return titled[0]


def _from_folder(folder: Path, name: str) -> str | None:
    file = (folder / name.replace("\0", "")[:250]).resolve()
    if not (file.is_relative_to(folder.resolve()) and file.is_file()):
        return None
    with file.open("rb") as stream:
        return decoded(stream.read(MAX_CHARACTERS + 1))


def read_latex(path: Path) -> Document:
    """A .tex file, or a folder of them."""
    if path.is_file():
        return _document(path.name, partial(_from_folder, path.parent))
    source = partial(_from_folder, path)
    texts = {file.name: source(file.name) or "" for file in sorted(path.glob("*.tex"))}
    return _document(_main(texts), source)


def _members(path: Path) -> Iterator[tuple[str, int, Callable[[], bytes]]]:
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
    """It is read in memory, and nothing is unpacked to the disk."""
    texts, unpacked = {}, 0
    try:
        for name, size, read in _members(path):
            if (unpacked := unpacked + size) > MAX_UNPACKED:
                raise InputError(f"it unpacks past the limit of {MAX_UNPACKED:,} bytes.")
            if name.endswith(".tex") and not posixpath.basename(name).startswith("._"):
                texts[posixpath.normpath(name)] = decoded(read())
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError):
        raise InputError("the archive is damaged, cut short or encrypted.") from None
    return _document(_main(texts), texts.get)
