"""Reads a PDF file as a `Document`: its tables, its prose, its title and its authors.

Laying out a page is slow, so it is done only where the page's plain text shows a caption or a
statistic, and for the first page and those onto which a table may run.
"""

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
from hipot.papers.pdf.page import Rect, Word, bounding_rect, read_rules, read_words, rect_of
from hipot.papers.pdf.regions import Region, region_from, regions_of
from hipot.papers.pdf.view import PageView, PlacedCaption, lines_of, view_page, without_line_numbers
from hipot.printed.cells import Box, Grid

MAX_PAGES = 300
MAX_GLYPHS = 60_000
"""On one page. The densest pages of print have a quarter of this."""

_CAPTION = re.compile(r"T\s?(able|ABLE|\s?A B L E|ab\.|AB\.)\s*[\dA-Z](?!\d*\s+[a-z]{2})")
_STATISTIC = re.compile(r"(?i)\bp(.value)?\s*[<=>\u2264]|\d\s*\(\s*[\d.]+\s*%|%\s*\(\s*\d+\s*/")


class _PdfPages:
    """The pages of an open PDF, numbered from 1. Each is laid out on demand, and only once.

    `texts` has the plain text of every page, and `drawn` the edges, words and rules of those that
    have been laid out.
    """

    def __init__(self, pdf: pypdfium2.PdfDocument) -> None:
        """Read the plain text of every page, and lay none of them out yet."""
        self.pdf = pdf
        self.texts = [self._text(index) for index in range(len(pdf))]
        self.drawn: dict[int, tuple[Rect, list[Word], list[Rect]]] = {}
        self.views: dict[tuple[int, int], PageView] = {}

    def _text(self, index: int) -> str:
        """Return the plain text of the page at `index`, from 0, refusing one that is too dense."""
        with closing(self.pdf[index]) as page:
            text = page.get_textpage()
            if text.count_chars() > MAX_GLYPHS:
                raise InputError(
                    f"page {index + 1} is past the limit of {MAX_GLYPHS:,} characters."
                )
            return str(text.get_text_range())

    def matching(self, pattern: re.Pattern[str]) -> list[int]:
        """Return the numbers of the pages whose plain text contains a match of the pattern."""
        return [number for number, text in enumerate(self.texts, 1) if pattern.search(text)]

    def words(self, number: int) -> list[Word]:
        """Return the words that lie within a page's edges, reading the page on first use."""
        if number not in self.drawn:
            with closing(self.pdf[number - 1]) as page:
                left, bottom, right, top = page.get_bbox()
                text = page.get_textpage()
                edges = Rect(left, -top, right, -bottom)
                words = [
                    word for word in read_words(text.raw) if word.turned(-word.turn).overlaps(edges)
                ]
                self.drawn[number] = edges, words, read_rules(page)
        return self.drawn[number][1]

    def view(self, number: int, turn: int) -> PageView:
        """Return a page's phrases, rules and captions, turned so that text of `turn` is upright."""
        if (number, turn) not in self.views:
            self.words(number)
            self.views[number, turn] = view_page(number, *self.drawn[number], turn)
        return self.views[number, turn]

    def captioned(self) -> Iterator[PageView]:
        """Yield a view of each page that may have a table's caption, in each likely direction."""
        for number in self.matching(_CAPTION):
            starts = (w for w in self.words(number) if w.text[:3].lower() in ("tab", "t"))
            yield from (self.view(number, turn) for turn in sorted({w.turn for w in starts}))


def _regions_overleaf(
    pages: _PdfPages, view: PageView, last: Rect, taken: Sequence[Region]
) -> Iterator[Region]:
    """Yield the uncaptioned tables at the top of the next page, if `last` ends this page.

    `last` is a caption or a table. Regions that overlap those already `taken` are passed over.
    """
    height = view.edges.bottom - view.edges.top
    below = [p for p in view.phrases if p.y > last.bottom and p.overlap_x(last) > 0]
    ends_page = view.edges.bottom - last.bottom < 0.2 * height and len(lines_of(below)) < 3
    if not ends_page or view.page == len(pages.texts):
        return
    following = pages.view(view.page + 1, view.turn)
    for line in lines_of(following.phrases)[:3]:  # Its running head comes first.
        size = line[0].size
        region = region_from(
            following, bounding_rect([last, *line]), line[0].top - 1.2 * size, "below", size
        )
        if region and not any(
            r.view is following and r.edges.overlaps(region.edges) for r in taken
        ):
            yield region


def _parts(
    pages: _PdfPages, region: Region, taken: Sequence[Region]
) -> Iterator[tuple[Region, GridReader]]:
    """Yield a table's region with its grid, and then each continuation on the following pages.

    A continuation has about the same width, and the same number of columns.
    """
    reader = GridReader(region)
    yield region, reader
    while region.side != "above":
        for rest in _regions_overleaf(pages, region.view, region.edges, taken):
            if abs(rest.edges.width / region.edges.width - 1) >= 0.15:
                continue
            if len((rest_reader := GridReader(rest)).columns) == len(reader.columns):
                region = rest
                yield region, rest_reader
                break
        else:
            return


def _label_numbers(placed: PlacedCaption) -> list[int]:
    """Return the numbers in a caption's label, to sort by: [2, 1] for "Table 2.1"."""
    return list(map(int, re.findall(r"\d+", placed.caption.label)))


def _tables(pages: _PdfPages) -> Iterator[PrintedTable]:
    """Yield each captioned table of a PDF, with one part for each page that it runs over.

    A caption whose table cannot be found yields a table with no grid.
    """
    views = list(pages.captioned())
    regions = regions_of(views)
    taken = list(filter(None, regions.values()))
    captions = [(view, c) for view in views for c in sorted(view.captions, key=_label_numbers)]
    for view, placed in captions:
        caption, first = placed.caption, regions[placed]
        if first is None and placed.in_paragraph:
            continue
        if (first := first or next(_regions_overleaf(pages, view, placed, taken), None)) is None:
            yield PrintedTable(caption, None, page=view.page)
        for region, reader in _parts(pages, first, taken) if first else ():
            yield PrintedTable(caption, reader.grid, region.notes, region.view.page, reader.doubt)
            caption = replace(caption, overleaf=True)


def _passage(number: int, words: Sequence[Word], tables: Sequence[Grid]) -> Passage:
    """Return the text of page `number` outside its tables, able to locate any part of itself."""
    table_areas = []
    for grid in tables:
        boxes = [cell.box for row in grid.rows for cell in row if cell.box]
        if rects := [rect_of(box) for box in boxes if box.page == number]:
            table_areas.append(bounding_rect(rects))
    words = [
        word for word in without_line_numbers(words) if not any(map(word.overlaps, table_areas))
    ]
    offsets = [0, *itertools.accumulate(len(word.text) + 1 for word in words)]

    def locate(start: int, end: int) -> Box:
        """Return the box of the words between two offsets, or of those on their last line."""
        placed = zip(words, offsets, strict=False)
        quoted = [word for word, offset in placed if start - len(word.text) < offset < end]
        last_line = [word for word in quoted if word.overlap_y(quoted[-1]) > 0]
        return Box(number, quoted[-1].turn, *bounding_rect(last_line).edges)

    return Passage(" ".join(word.text for word in words), number, locate)


def _title(pages: _PdfPages, stated: str) -> str:
    """Return the title in the metadata if page 1 prints it too, or else its largest text."""

    def letters(text: str) -> str:
        """Return the text in lower case, without its spaces and punctuation."""
        return re.sub(r"\W", "", text).lower()

    if len(stated) > 10 and letters(stated) in letters(pages.texts[0]):
        return stated
    lines = [
        line
        for line in lines_of(w for w in pages.words(1) if w.turn == 0)
        if len(line) > 1 or len(line[0].text) > 3
    ]
    largest = max((line[0].size for line in lines), default=0)
    in_largest = [line for line in lines if line[0].size > 0.97 * largest]
    title_lines = [
        line
        for n, line in enumerate(in_largest[:5])
        if line[0].top - in_largest[0][0].top <= 1.5 * n * largest
    ]
    return " ".join(word.text for line in title_lines for word in line)


def _authors(pages: _PdfPages, title: str, stated: str) -> list[str]:
    """Return the authors' names from the metadata (`stated`), or else from just under the title."""
    if not (stated and stated.split()[-1] in pages.texts[0] and re.search(r",|;| and ", stated)):
        lines = lines_of(p for p in pages.view(1, 0).phrases if p.upright)
        title_ends = [
            n
            for n, line in enumerate(lines)
            if len(line[0].text) > 3 and title.endswith(line[0].text)
        ]
        under = lines[title_ends[0] + 1 : title_ends[0] + 4] if title_ends else []
        same_size = itertools.takewhile(
            lambda line: abs(line[0].size - under[0][0].size) < 0.1, under
        )
        author_lines = itertools.takewhile(
            lambda line: "^" in "".join(p.text for p in line) or line is under[0], same_size
        )
        stated = ", ".join(phrase.text for line in author_lines for phrase in line)
    names = re.split(r"[,;&\u00b7\u2022]| and |\^\S*|[*\u2217\u2020\d]", stated)
    return [
        n.strip() for n in names if re.fullmatch(r"([^\W\d][\w.'\u2019-]* +){2,5}", f"{n.strip()} ")
    ]


def _document(pdf: pypdfium2.PdfDocument) -> Document:
    """Read the tables, prose, title, authors and DOI of an open PDF, refusing a scan."""
    if len(pdf) > MAX_PAGES:
        raise InputError(
            f"{len(pdf):,} pages are past the limit of {MAX_PAGES}. Save the paper's pages alone."
        )
    pages = _PdfPages(pdf)
    empty_pages = [
        str(number) for number, text in enumerate(pages.texts, 1) if len(text.strip()) < 20
    ]
    if len(empty_pages) == len(pdf):
        raise InputError("it is a scan, with no text to read. Use the publisher's PDF or HTML.")
    tables, metadata = list(_tables(pages)), pdf.get_metadata_dict()
    grids = [table.grid for table in tables if table.grid]
    title = _title(pages, metadata.get("Title", ""))
    return Document(
        title,
        _authors(pages, title, metadata.get("Author", "")),
        doi_in(metadata.get("Subject", "")) or doi_in(pages.texts[0]),
        tables,
        [
            _passage(n, pages.words(n), grids) if _STATISTIC.search(text) else Passage(text, n)
            for n, text in enumerate(pages.texts, 1)
        ],
        [f"These pages have no text, and were not read: {', '.join(empty_pages)}."]
        if empty_pages
        else [],
    )


def read_pdf(path: Path) -> Document:
    """Read a PDF file. One that is encrypted, damaged, too long or a scan raises `InputError`."""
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
        is_complete = b"%%EOF" in file.read()
    remark = "The file is cut short, so parts of the paper may be missing."
    return document if is_complete else replace(document, remarks=[remark, *document.remarks])
