"""A web page as a document."""

import itertools
from pathlib import Path

from lxml import etree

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
