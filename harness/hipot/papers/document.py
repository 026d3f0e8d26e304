"""What every reader makes of a paper."""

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
    label: str
    """Such as "Table 2" or "Table IV"."""
    text: str = ""
    overleaf: bool = False
    """It is not printed again, but its table runs on to the next page."""

    @property
    def continued(self) -> bool:
        return self.overleaf or bool(word_lists("papers")["continued"].find(self.text))

    @property
    def number(self) -> int:
        """The table's number in the main series of Arabic numerals, and 0 for any other table."""
        match = re.fullmatch(r"Table (\d{1,3})", self.label)
        return int(match[1]) if match else 0


@dataclass(frozen=True)
class PrintedTable:
    caption: Caption
    grid: Grid | None
    """None where a caption has no table that can be read, as when the table is a picture."""
    notes: str = ""
    page: int | None = None
    doubt: str = ""
    """Why the reader is unsure of it."""


@dataclass(frozen=True)
class Passage:
    """A stretch of prose."""

    text: str
    page: int | None = None
    locate: Callable[[int, int], Box] | None = None
    """Where the characters between two offsets are printed."""


@dataclass(frozen=True)
class Document:
    title: str = ""
    authors: Sequence[str] = ()
    doi: str = ""
    tables: Sequence[PrintedTable] = ()
    passages: Sequence[Passage] = ()
    remarks: Sequence[str] = ()
    """What could not be read, other than tables."""


def caption_in(text: str) -> Caption | None:
    """The caption that `text` starts, as "Table 2. Errors" does and "Table 2 shows" does not."""
    match = _LABEL.match(text.strip())
    if match is None:
        return None
    caption = Caption(f"{match['kind'].title()}Table {match['number']}", match["rest"].strip())
    runs_on = re.match(r"[,;)]|\(?[a-z]{2}", caption.text) and not match["stop"]
    return None if runs_on and not caption.continued else caption


def doi_in(text: str) -> str:
    match = _DOI.search(text)
    return match[0].rstrip(".,;)]") if match else ""


def decoded(content: bytes) -> str:
    from charset_normalizer import from_bytes

    known = ["utf_8", "utf_16", "cp1252"]
    best = from_bytes(content, steps=1, chunk_size=1, cp_isolation=known).best()
    if best is None:
        raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252.")
    return str(best).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
