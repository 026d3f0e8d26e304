"""Reads papers in HTML, JATS and Markdown, which all mark their tables up as HTML does.

JATS is the XML of PubMed Central and many publishers, and says which caption is a table's. In HTML
the caption has to be sought near the table. Markdown is first rendered as HTML.
"""

import html
import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from lxml import etree

from hipot.errors import InputError
from hipot.papers.document import (
    Caption,
    Document,
    Passage,
    PrintedTable,
    caption_in,
    decoded,
    doi_in,
)
from hipot.printed.html import Element, grid_of, paragraphs_of, parse_html, tag_of, text_of
from hipot.printed.latex import to_text

_LONGEST_CAPTION = 1500


def _neighbours(table: Element, before: bool) -> list[Element]:
    """Return up to two elements with text just before or after an HTML table, nearest first.

    The search goes on outside any wrappers that hold only this table, and stops at another table.
    """
    neighbours: list[Element] = []
    for element in [table, *itertools.islice(table.iterancestors(), 4)]:
        if len(element.findall(".//table")) > 1:
            break
        for sibling in itertools.islice(element.itersiblings(etree.Element, preceding=before), 6):
            if tag_of(sibling) == "table" or sibling.find(".//table") is not None:
                return neighbours
            neighbours += [sibling] if text_of(sibling) else []
            if len(neighbours) == 2:
                return neighbours
    return neighbours


def _caption(table: Element, before: bool, used: set[Element]) -> Caption | None:
    """Find an HTML table's caption in its own markup, or else just before or after the table.

    Elements in `used` are other tables' captions. The one that is chosen is added to them.
    """
    attached = table.findall("caption") + table.findall("../figcaption")
    near = _neighbours(table, before)
    for index, element in enumerate([*attached, *near], -len(attached)):
        text = text_of(element)
        if element not in used and len(text) < _LONGEST_CAPTION and (caption := caption_in(text)):
            used.add(element)
            text_is_separate = index == 1 and before and not caption.text
            return Caption(caption.label, text_of(near[0])) if text_is_separate else caption
    return None


def _captions(tables: Sequence[Element]) -> list[Caption | None]:
    """Find each HTML table's caption, looking first on the side where the page has most of them."""

    def on_side(before: bool) -> tuple[list[Caption | None], set[Element]]:
        """Return the caption on one side of each table, and the elements that hold them."""
        used: set[Element] = set()
        return [_caption(table, before, used) for table in tables], used

    above, below = on_side(before=True), on_side(before=False)
    usually_above = sum(map(bool, above[0])) >= sum(map(bool, below[0]))
    captions, used = above if usually_above else below
    return [
        caption or _caption(table, not usually_above, used)
        for table, caption in zip(tables, captions, strict=True)
    ]


def _html_tables(root: Element) -> list[PrintedTable]:
    """Return the tables of a web page, leaving out those that only lay the page out.

    A table with no caption is kept if it has several rows, and either has header cells or stands
    on a page where no table has a caption.
    """
    tables = [table for table in root.iter("table") if table.find(".//table") is None]
    captions = _captions(tables)
    printed = []
    for number, (table, caption) in enumerate(zip(tables, captions, strict=True), 1):
        grid = grid_of(table)
        has_header = table.find(".//th") is not None
        if caption or (len(grid.rows) > 1 and (has_header or not any(captions))):
            following = map(text_of, _neighbours(table, before=False)[:1])
            notes = "".join(text for text in following if len(text) < 400)
            printed.append(
                PrintedTable(caption or Caption(f"Unnumbered table {number}"), grid, notes)
            )
    return printed


def _html_document(markup: str) -> Document:
    """Read the tables, prose, title, authors and DOI from the text of a web page."""
    root = parse_html(markup)

    def meta(*names: str) -> list[str]:
        """Return the contents of the `<meta>` tags of the first of these names that has any."""
        tags = [(tag.get("name", "").lower(), tag.get("content", "")) for tag in root.iter("meta")]
        for name in names:
            if contents := [content for key, content in tags if key == name]:
                return contents
        return []

    tables = _html_tables(root)
    etree.strip_elements(root, "table", with_tail=False)
    titles = meta("citation_title", "dc.title") or [
        text_of(element) for tag in ("h1", "title") for element in root.iter(tag)
    ]
    passages = [Passage(text) for text in paragraphs_of(root)]
    labels_read = {table.caption.label for table in tables}
    captions = (caption_in(p.text) for p in passages if len(p.text) < _LONGEST_CAPTION)
    without_table = {
        caption.label: caption
        for caption in captions
        if caption and caption.text and caption.label not in labels_read
    }
    tables += [PrintedTable(caption, None) for caption in without_table.values()]
    return Document(
        titles[0] if titles else "",
        meta("citation_author", "dc.creator"),
        doi_in(" ".join(meta("citation_doi", "dc.identifier") + [p.text for p in passages[:5]])),
        tables,
        passages,
    )


def read_html(path: Path) -> Document:
    """Read a paper that was saved as a web page."""
    return _html_document(decoded(path.read_bytes()))


def _texts_at(element: Element, path: str) -> list[str]:
    """Return the text of each element that an ElementPath expression finds under `element`."""
    return [text_of(match) for match in element.iterfind(path)]


def _jats_tables(wrap: Element, number: int) -> list[PrintedTable]:
    """Return the tables of one JATS `<table-wrap>`, or one with no grid if it holds none.

    `number` is its place among the article's tables, and names it if it has no label.
    """
    label, caption_text = (
        " ".join(_texts_at(wrap, "{*}label")),
        " ".join(_texts_at(wrap, "{*}caption")),
    )
    parsed = (
        caption_in(f"{label} {caption_text}") or caption_in(label) or caption_in(f"Table {label}")
    )
    caption = Caption(parsed.label if parsed else f"Unnumbered table {number}", caption_text)
    notes = " ".join(_texts_at(wrap, "{*}table-wrap-foot"))
    grids = [grid_of(table) for table in wrap.iterfind(".//{*}table")]
    return [PrintedTable(caption, grid, notes) for grid in grids or (None,)]


def read_jats(path: Path) -> Document:
    """Read an article in JATS XML, fetching no DTD or entity. Other XML raises `InputError`."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
    try:
        root = etree.fromstring(path.read_bytes(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"it is not well-formed XML: {error.msg}.") from None
    meta = root.find(".//{*}article-meta")
    wraps = list(root.iterfind(".//{*}table-wrap"))
    if meta is None and not wraps:
        raise InputError(f"it is XML of <{tag_of(root)}>, and not a JATS article.")
    tables = [table for n, wrap in enumerate(wraps, 1) for table in _jats_tables(wrap, n)]
    etree.strip_elements(root, "{*}table-wrap", "{*}ref-list", with_tail=False)
    meta = root if meta is None else meta
    names = meta.iterfind(".//{*}contrib[@contrib-type='author']//{*}surname/..")
    return Document(
        "".join(_texts_at(meta, ".//{*}article-title")[:1]),
        [
            " ".join(_texts_at(name, "{*}given-names") + _texts_at(name, "{*}surname"))
            for name in names
        ],
        doi_in(" ".join(_texts_at(meta, "{*}article-id[@pub-id-type='doi']"))),
        tables,
        [Passage(text) for text in paragraphs_of(root)],
    )


def _math_as_text(math: re.Match[str]) -> str:
    r"""Return inline LaTeX mathematics as the text that it prints, escaped for Markdown.

    Converters from PDF write many numbers so. Bold is kept, as in `$\mathbf{0.31}$`.
    """
    text = html.escape(to_text(math[1])).replace("*", r"\*")
    return f"<b>{text}</b>" if re.match(r"\\(mathbf|textbf|bm)\b", math[1]) else text


def read_markdown(path: Path) -> Document:
    """Read a paper in Markdown, with its pipe tables, HTML tables and inline mathematics."""
    from markdown_it import MarkdownIt

    text = re.sub(r"\$(?=\S)([^$|\n]{1,200})(?<=\S)\$", _math_as_text, decoded(path.read_bytes()))
    # A caption on the line after a table would be taken for its last row.
    text = re.sub(r"(?m)(\|[ \t]*\r?\n)(?=[*_ ]*(Table|TABLE)\b[^|\n]*$)", "\\1\n", text)
    return _html_document(MarkdownIt("commonmark").enable("table").render(text))
