"""A PDF as a document."""

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pypdfium2

from hipot.errors import InputError
from hipot.papers.document import Document, Passage, PrintedTable, doi_in
from hipot.papers.pdf.grid import GridReader
from hipot.papers.pdf.page import Rect, Word, bounding_rect, read_rules, read_words
from hipot.papers.pdf.regions import Region, region_from, regions_of
from hipot.papers.pdf.view import PageView, PlacedCaption, lines_of, view_page, without_line_numbers
from hipot.printed.cells import Box, Grid

MAX_PAGES = 300
MAX_GLYPHS = 60_000
"""On one page. The densest pages of print have a quarter of this."""

_CAPTION = re.compile(r"T\s?(able|ABLE|\s?A B L E|ab\.|AB\.)\s*[\dA-Z](?!\d*\s+[a-z]{2})")
_STATISTIC = re.compile(r"(?i)\bp(.value)?\s*[<=>\u2264]|\d\s*\(\s*[\d.]+\s*%|%\s*\(\s*\d+\s*/")


class _Pages:
    """Each page is laid out only if it is needed, and only once."""

    def __init__(self, pdf: pypdfium2.PdfDocument) -> None:
        self.pdf = pdf
        self.texts = [self._text(index) for index in range(len(pdf))]
        self.drawn: dict[int, tuple[Rect, list[Word], list[Rect]]] = {}
        self.views: dict[tuple[int, int], PageView] = {}

    def _text(self, index: int) -> str:
        with closing(self.pdf[index]) as page:
            text = page.get_textpage()
            if text.count_chars() > MAX_GLYPHS:
                raise InputError(
                    f"page {index + 1} is past the limit of {MAX_GLYPHS:,} characters."
                )
            return str(text.get_text_range())

    def matching(self, pattern: re.Pattern[str]) -> list[int]:
        return [number for number, text in enumerate(self.texts, 1) if pattern.search(text)]

    def words(self, number: int) -> list[Word]:
        if number not in self.drawn:
            with closing(self.pdf[number - 1]) as page:
                left, bottom, right, top = page.get_bbox()
                text = page.get_textpage()
                edges = Rect(left, -top, right, -bottom)
                words = [
                    word for word in read_words(text.raw) if word.turned(-word.turn).meets(edges)
                ]
                self.drawn[number] = edges, words, read_rules(page)
        return self.drawn[number][1]

    def view(self, number: int, turn: int) -> PageView:
        if (number, turn) not in self.views:
            self.words(number)
            self.views[number, turn] = view_page(number, *self.drawn[number], turn)
        return self.views[number, turn]

    def captioned(self) -> Iterator[PageView]:
        for number in self.matching(_CAPTION):
            starts = (w for w in self.words(number) if w.text[:3].lower() in ("tab", "t"))
            yield from (self.view(number, turn) for turn in sorted({w.turn for w in starts}))


def _overleaf(
    pages: _Pages, view: PageView, last: Rect, taken: Sequence[Region]
) -> Iterator[Region]:
    """Tables with no caption that open the next page, if nothing follows `last` on this one."""
    height = view.edges.bottom - view.edges.top
    below = [p for p in view.phrases if p.y > last.bottom and p.shares_x(last) > 0]
    ends_page = view.edges.bottom - last.bottom < 0.2 * height and len(lines_of(below)) < 3
    if not ends_page or view.page == len(pages.texts):
        return
    following = pages.view(view.page + 1, view.turn)
    for line in lines_of(following.phrases)[:3]:  # Its running head comes first.
        size = line[0].size
        rest = region_from(
            following, bounding_rect([last, *line]), line[0].top - 1.2 * size, "below", size
        )
        if rest and not any(r.view is following and r.edges.meets(rest.edges) for r in taken):
            yield rest


def _parts(
    pages: _Pages, region: Region, taken: Sequence[Region]
) -> Iterator[tuple[Region, GridReader]]:
    """A table, and the rest of it on the following pages."""
    part: tuple[Region, GridReader] | None = region, GridReader(region)
    while part:
        yield part
        region, found = part
        rests = _overleaf(pages, region.view, region.edges, taken) if region.side != "above" else ()
        aligned = (r for r in rests if abs(r.edges.width / region.edges.width - 1) < 0.15)
        read = ((rest, GridReader(rest)) for rest in aligned)
        part = next((own for own in read if len(own[1].columns) == len(found.columns)), None)


def _number(placed: PlacedCaption) -> list[int]:
    return list(map(int, re.findall(r"\d+", placed.caption.label)))


def _tables(pages: _Pages) -> Iterator[PrintedTable]:
    views = list(pages.captioned())
    regions = regions_of(views)
    taken = list(filter(None, regions.values()))
    for view, placed in [
        (own, placed) for own in views for placed in sorted(own.captions, key=_number)
    ]:
        caption, first = placed.caption, regions[placed]
        if first is None and placed.in_paragraph:
            continue
        if (first := first or next(_overleaf(pages, view, placed, taken), None)) is None:
            yield PrintedTable(caption, None, page=view.page)
        for region, found in _parts(pages, first, taken) if first else ():
            yield PrintedTable(caption, found.grid, region.notes, region.view.page, found.doubt)
            caption = replace(caption, overleaf=True)


def _passage(number: int, words: Sequence[Word], tables: Sequence[Grid]) -> Passage:
    """All of a page but its tables. Subscripts and superscripts stay apart from the digits."""
    boxes = [
        [c.box for row in g.rows for c in row if c.box and c.box.page == number] for g in tables
    ]
    inside = [
        bounding_rect(Rect(b.left, b.top, b.right, b.bottom) for b in own) for own in boxes if own
    ]
    words = [w for w in without_line_numbers(words) if not any(w.meets(t) for t in inside)]
    starts = [0, *itertools.accumulate(len(word.text) + 1 for word in words)]

    def locate(start: int, end: int) -> Box:
        own = [w for w, at in zip(words, starts, strict=False) if start - len(w.text) < at < end]
        level = [word for word in own if word.shares_y(own[-1]) > 0]
        return Box(number, own[-1].turn, *bounding_rect(level).edges)

    return Passage(" ".join(word.text for word in words), number, locate)


def _title(pages: _Pages, stated: str) -> str:
    """The file's own record, if the first page bears it out; or else its largest type."""

    def letters(text: str) -> str:
        return re.sub(r"\W", "", text).lower()

    if len(stated) > 10 and letters(stated) in letters(pages.texts[0]):
        return stated
    lines = [
        line
        for line in lines_of(w for w in pages.words(1) if w.turn == 0)
        if len(line) > 1 or len(line[0].text) > 3
    ]
    largest = max((line[0].size for line in lines), default=0)
    top = [line for line in lines if line[0].size > 0.97 * largest]
    own = [
        line for n, line in enumerate(top[:5]) if line[0].top - top[0][0].top <= 1.5 * n * largest
    ]
    return " ".join(word.text for line in own for word in line)


def _authors(pages: _Pages, title: str, stated: str) -> list[str]:
    """Those that the file records, or else the names that directly follow the title."""
    if not (stated and stated.split()[-1] in pages.texts[0] and re.search(r",|;| and ", stated)):
        lines = lines_of(p for p in pages.view(1, 0).phrases if p.upright)
        ends = [
            n
            for n, line in enumerate(lines)
            if len(line[0].text) > 3 and title.endswith(line[0].text)
        ]
        under = lines[ends[0] + 1 : ends[0] + 4] if ends else []
        alike = itertools.takewhile(lambda line: abs(line[0].size - under[0][0].size) < 0.1, under)
        named = itertools.takewhile(
            lambda line: "^" in "".join(p.text for p in line) or line is under[0], alike
        )
        stated = ", ".join(phrase.text for line in named for phrase in line)
    names = re.split(r"[,;&\u00b7\u2022]| and |\^\S*|[*\u2217\u2020\d]", stated)
    return [
        n.strip() for n in names if re.fullmatch(r"([^\W\d][\w.'\u2019-]* +){2,5}", f"{n.strip()} ")
    ]


def _document(pdf: pypdfium2.PdfDocument) -> Document:
    if len(pdf) > MAX_PAGES:
        raise InputError(
            f"{len(pdf):,} pages are past the limit of {MAX_PAGES}. Save the paper's pages alone."
        )
    pages = _Pages(pdf)
    bare = [str(number) for number, text in enumerate(pages.texts, 1) if len(text.strip()) < 20]
    if len(bare) == len(pdf):
        raise InputError("it is a scan, with no text to read. Use the publisher's PDF or HTML.")
    tables, stated = list(_tables(pages)), pdf.get_metadata_dict()
    grids = [table.grid for table in tables if table.grid]
    title = _title(pages, stated.get("Title", ""))
    return Document(
        title,
        _authors(pages, title, stated.get("Author", "")),
        doi_in(stated.get("Subject", "")) or doi_in(pages.texts[0]),
        tables,
        [
            _passage(n, pages.words(n), grids) if _STATISTIC.search(text) else Passage(text, n)
            for n, text in enumerate(pages.texts, 1)
        ],
        [f"These pages have no text, and were not read: {', '.join(bare)}."] if bare else [],
    )


def read_pdf(path: Path) -> Document:
    try:
        with closing(pypdfium2.PdfDocument(path)) as pdf:
            document = _document(pdf)
    except pypdfium2.PdfiumError as error:
        locked = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        if getattr(error, "err_code", None) in locked:
            raise InputError("it is encrypted. Save a copy that needs no password.") from None
        raise InputError("it is damaged, cut short or not a PDF. Download it again.") from None
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 2048, 0))
        whole = b"%%EOF" in file.read()
    cut = "The file is cut short, so parts of the paper may be missing."
    return document if whole else replace(document, remarks=[cut, *document.remarks])
