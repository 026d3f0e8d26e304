"""The `Document` that every reader makes of a paper, whatever the format of its file.

It holds the tables as printed, with no meaning given to their rows and columns yet, and the prose.
The readers also share the functions here that recognise a caption, a DOI and an encoding.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hipot.errors import InputError
from hipot.printed.cells import Box, Grid
from hipot.word_lists import word_lists

_DOI = re.compile(r"\b10\.\d{4,9}/[^\s\"<>{}]{1,200}")
_LABEL = re.compile(
    r"""(?P<kind>(?i:(?:supplementary|supplemental|appendix|extended\ data)\s+)?)
    (?:T\s?(?:able|ABLE|\s?A\ B\ L\ E)|Tab\.|TAB\.)\s*
    (?P<number>(?:[A-Z][.-]?)?\d{1,3}(?:[.-]\d{1,2}(?![\d]))?[a-z]?|[IVXL]{1,7}|[A-Z])(?!\w)
    (?P<stop>\s*[.:|\u2013\u2014-])?\s*(?P<rest>.*)""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True)
class Caption:
    """A table's caption, split into its label and the words that follow."""

    label: str
    """Such as "Table 2" or "Table IV"."""
    text: str = ""
    overleaf: bool = False
    """It is not printed again, but its table runs on to the next page."""

    @property
    def continued(self) -> bool:
        """Say whether this caption heads a later part of a table, as "Table 2 (cont.)" does."""
        return self.overleaf or bool(word_lists("papers")["continued"].find(self.text))

    @property
    def number(self) -> int:
        """Return 3 for "Table 3", and 0 for any other kind of label, such as "Table S1"."""
        match = re.fullmatch(r"Table (\d{1,3})", self.label)
        return int(match[1]) if match else 0


@dataclass(frozen=True)
class PrintedTable:
    """One table as a reader found it: its caption, its grid of cells and the notes under it."""

    caption: Caption
    grid: Grid | None
    """None where a caption has no table that can be read, as when the table is a picture."""
    notes: str = ""
    page: int | None = None
    doubt: str = ""
    """Why the grid may be wrong, as a sentence. A table with a doubt is shown and not graded."""


@dataclass(frozen=True)
class Passage:
    """A stretch of a paper's prose: a paragraph, or one page of a PDF."""

    text: str
    page: int | None = None
    locate: Callable[[int, int], Box] | None = None
    """Gives the place on the page of the characters between two offsets into `text`."""


@dataclass(frozen=True)
class Document:
    """All that was read from one paper's file."""

    title: str = ""
    authors: Sequence[str] = ()
    doi: str = ""
    tables: Sequence[PrintedTable] = ()
    passages: Sequence[Passage] = ()
    remarks: Sequence[str] = ()
    """What could not be read, other than tables."""


def caption_in(text: str) -> Caption | None:
    """Parse text that starts as a caption ("Table 2. Errors"), or return None ("Table 2 shows")."""
    match = _LABEL.match(text.strip())
    if match is None:
        return None
    caption = Caption(f"{match['kind'].title()}Table {match['number']}", match["rest"].strip())
    runs_on = re.match(r"[,;)]|\(?[a-z]{2}", caption.text) and not match["stop"]
    return None if runs_on and not caption.continued else caption


def doi_in(text: str) -> str:
    """Return the first DOI in the text, or an empty string if there is none."""
    match = _DOI.search(text)
    return match[0].rstrip(".,;)]") if match else ""


def decoded(content: bytes) -> str:
    """Decode a file in UTF-8, UTF-16 or Windows-1252, with Unix line ends and no byte-order mark.

    Anything else raises `InputError`.
    """
    from charset_normalizer import from_bytes

    encodings = ["utf_8", "utf_16", "cp1252"]
    best = from_bytes(content, steps=1, chunk_size=1, cp_isolation=encodings).best()
    if best is None:
        raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252.")
    return str(best).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
