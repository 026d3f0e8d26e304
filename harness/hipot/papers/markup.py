"""A web page as a document.

JATS, the XML of PubMed Central and many publishers, as a document.

Markdown as a document, by way of the HTML that it stands for.
"""

import html
import itertools
import re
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
from hipot.printed.html import Element, grid_of, name_of, paragraphs_of, parse_html, text_of
from hipot.printed.latex import to_text

_LONGEST_CAPTION = 1500


def _near(table: Element, before: bool) -> list[Element]:
    """The two elements on one side of it, or of the wrappers that hold only it."""
    found: list[Element] = []
    for element in [table, *itertools.islice(table.iterancestors(), 4)]:
        if len(element.findall(".//table")) > 1:
            break
        for sibling in itertools.islice(element.itersiblings(etree.Element, preceding=before), 6):
            if name_of(sibling) == "table" or sibling.find(".//table") is not None:
                return found
            found += [sibling] if text_of(sibling) else []
            if len(found) == 2:
                return found
    return found


def _caption(table: Element, before: bool, used: set[Element]) -> Caption | None:
    own = table.findall("caption") + table.findall("../figcaption")
    near = _near(table, before)
    for index, element in enumerate([*own, *near], -len(own)):
        text = text_of(element)
        if element not in used and len(text) < _LONGEST_CAPTION and (caption := caption_in(text)):
            used.add(element)
            apart = index == 1 and before and not caption.text
            return Caption(caption.label, text_of(near[0])) if apart else caption
    return None


def tables_in(root: Element) -> list[PrintedTable]:
    """A table with no caption is a part of the page's layout, unless none has one."""
    tables = [table for table in root.iter("table") if table.find(".//table") is None]
    readings = []
    for first in (True, False):
        used: set[Element] = set()
        captions = [_caption(table, first, used) for table in tables]
        found = sum(map(bool, captions))
        rest = [c or _caption(t, not first, used) for t, c in zip(tables, captions, strict=True)]
        readings.append((found, first, rest))
    captions = max(readings, key=lambda reading: reading[:2])[2]
    printed = []
    for number, (table, caption) in enumerate(zip(tables, captions, strict=True), 1):
        grid = grid_of(table)
        if caption or (
            len(grid.rows) > 1 and (table.find(".//th") is not None or not any(captions))
        ):
            notes = [text for text in map(text_of, _near(table, False)[:1]) if len(text) < 400]
            caption = caption or Caption(f"Unnumbered table {number}")
            printed.append(PrintedTable(caption, grid, "".join(notes)))
    return printed


def document_of(root: Element) -> Document:
    def meta(*names: str) -> list[str]:
        tags = [(t.get("name", "").lower(), t.get("content", "")) for t in root.iter("meta")]
        return next(filter(None, ([v for key, v in tags if key == name] for name in names)), [])

    tables = tables_in(root)
    etree.strip_elements(root, "table", with_tail=False)
    titles = meta("citation_title", "dc.title") or [
        text_of(element) for tag in ("h1", "title") for element in root.iter(tag)
    ]
    passages = [Passage(text) for text in paragraphs_of(root)]
    read = {table.caption.label for table in tables}
    said = (caption_in(p.text) for p in passages if len(p.text) < _LONGEST_CAPTION)
    absent = {own.label: own for own in said if own and own.text and own.label not in read}
    tables += [PrintedTable(caption, None) for caption in absent.values()]
    return Document(
        titles[0] if titles else "",
        meta("citation_author", "dc.creator"),
        doi_in(" ".join(meta("citation_doi", "dc.identifier") + [p.text for p in passages[:5]])),
        tables,
        passages,
    )


def read_html(path: Path) -> Document:
    return document_of(parse_html(decoded(path.read_bytes())))


def _texts(element: Element, path: str) -> list[str]:
    return [text_of(found) for found in element.iterfind(path)]


def _tables(wrap: Element, number: int) -> list[PrintedTable]:
    label, said = " ".join(_texts(wrap, "{*}label")), " ".join(_texts(wrap, "{*}caption"))
    named = caption_in(f"{label} {said}") or caption_in(label) or caption_in(f"Table {label}")
    caption = Caption(named.label if named else f"Unnumbered table {number}", said)
    notes = " ".join(_texts(wrap, "{*}table-wrap-foot"))
    grids = [grid_of(table) for table in wrap.iterfind(".//{*}table")]
    return [PrintedTable(caption, grid, notes) for grid in grids or (None,)]


def read_jats(path: Path) -> Document:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
    try:
        root = etree.fromstring(path.read_bytes(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"it is not well-formed XML: {error.msg}.") from None
    meta = root.find(".//{*}article-meta")
    wraps = list(root.iterfind(".//{*}table-wrap"))
    if meta is None and not wraps:
        raise InputError(f"it is XML of <{name_of(root)}>, and not a JATS article.")
    tables = [table for n, wrap in enumerate(wraps, 1) for table in _tables(wrap, n)]
    etree.strip_elements(root, "{*}table-wrap", "{*}ref-list", with_tail=False)
    meta = root if meta is None else meta
    names = meta.iterfind(".//{*}contrib[@contrib-type='author']//{*}surname/..")
    return Document(
        "".join(_texts(meta, ".//{*}article-title")[:1]),
        [" ".join(_texts(name, "{*}given-names") + _texts(name, "{*}surname")) for name in names],
        doi_in(" ".join(_texts(meta, "{*}article-id[@pub-id-type='doi']"))),
        tables,
        [Passage(text) for text in paragraphs_of(root)],
    )


def _printed(math: re.Match[str]) -> str:
    """Converters from PDF write many numbers as mathematics."""
    text = html.escape(to_text(math[1])).replace("*", r"\*")
    return f"<b>{text}</b>" if re.match(r"\\(mathbf|textbf|bm)\b", math[1]) else text


def read_markdown(path: Path) -> Document:
    from markdown_it import MarkdownIt

    text = re.sub(r"\$(?=\S)([^$|\n]{1,200})(?<=\S)\$", _printed, decoded(path.read_bytes()))
    # A caption on the line after a table would be taken for its last row.
    text = re.sub(r"(?m)(\|[ \t]*\r?\n)(?=[*_ ]*(Table|TABLE)\b[^|\n]*$)", "\\1\n", text)
    return document_of(parse_html(MarkdownIt("commonmark").enable("table").render(text)))
