"""HTML and JATS tables, which share their row and cell elements."""

import re
from collections.abc import Iterator
from typing import Any, TypeAlias

from lxml import etree, html

from hipot.printed.cells import Grid, PrintedCell, check_size, padded

Element: TypeAlias = Any
"""lxml ships no types."""

_BOLD = {"b", "strong", "bold"}
_UNDERLINED = {"u", "underline"}
_BLOCKS = {"br", "break", "p", "div", "li", "title", "label", "tr", "td", "th"}
_UNPRINTED = {"script", "style", "annotation", "annotation-xml", "del", "s", "strike"}
_BREAK = "\u2029"
_MAX_SPAN = 1000


def name_of(element: Element) -> str:
    """Its tag with no namespace; nothing for a comment or an entity."""
    tag: object = element.tag
    return re.split(r"[}:]", tag)[-1].lower() if isinstance(tag, str) else ""


def parse_html(text: str) -> Element:
    parser = html.HTMLParser(encoding="utf-8", no_network=True)
    root: Element = html.document_fromstring(f"{text} <p></p>".encode(), parser=parser)
    return root


def _pieces(element: Element, bold: bool, underlined: bool) -> Iterator[tuple[str, bool, bool]]:
    name, looks = name_of(element), f"{element.get('class')} {element.get('style')}"
    if name == "":  # An entity that a DTD would name, which is never fetched.
        yield _entity(element), bold, underlined
        return
    # A hidden block is only folded away, but a hidden span pads a number or sorts it.
    padding = name == "span" and re.search(r"display:\s*none", looks)
    if name in _UNPRINTED or padding or re.search(r"visibility:\s*hidden|ltx_phantom", looks):
        return
    bold |= name in _BOLD or element.get("mathvariant") == "bold"
    bold |= bool(re.search(r"bold|font-weight:\s*[6-9]00", looks))
    underlined |= name in _UNDERLINED or "underline" in looks
    children = [child for child in element if isinstance(child.tag, str)]
    if name == "alternatives":
        best = [child for child in children if name_of(child) == "math"] or children
        yield from _pieces(best[0], bold, underlined) if best else ()
        return
    raised = name == "sup" or (name == "xref" and element.get("ref-type") == "table-fn")
    yield "^" if raised else _BREAK if name in _BLOCKS else "", bold, underlined
    yield element.text or "", bold, underlined
    for child in element:
        yield "^" if name == "msup" and child in children[1:] else "", bold, underlined
        yield from _pieces(child, bold, underlined)
        yield child.tail or "", bold, underlined
    yield _BREAK if name in _BLOCKS else "", bold, underlined


def _entity(element: Element) -> str:
    from html import unescape

    return unescape(element.text or "") if isinstance(element, etree._Entity) else ""


def _joined(texts: Iterator[str]) -> str:
    text = re.sub("[\u200b\u2061-\u2064]", "", "".join(texts))
    return re.sub(r"\s*\^[\^\s]*", "^", " ".join(text.split())).rstrip("^")


def text_of(element: Element) -> str:
    return _joined(text for text, _, _ in _pieces(element, False, False))


def paragraphs_of(element: Element) -> list[str]:
    """All of its text, cut wherever a block starts or ends."""
    parts = "".join(text for text, _, _ in _pieces(element, False, False)).split(_BREAK)
    return list(filter(None, (_joined(iter([part])) for part in parts)))


def _cell(element: Element) -> PrintedCell:
    pieces = [piece for piece in _pieces(element, False, False) if piece[0]]
    printed = [piece for piece in pieces if piece[0].replace("^", "").strip()]
    lead = next((p for p in printed if re.search(r"\d", p[0])), printed[0] if printed else None)
    return PrintedCell(
        _joined(text for text, _, _ in pieces), *(lead[1:] if lead else (False, False))
    )


def _span(element: Element, attribute: str) -> int:
    given = element.get(attribute, "").strip()
    return min(max(int(given), 1), _MAX_SPAN) if given.isdecimal() and len(given) < 9 else 1


def grid_of(table: Element) -> Grid:
    groups = [table, *(child for child in table if name_of(child) in ("thead", "tbody", "tfoot"))]
    groups.sort(key=lambda group: {"thead": 0, "tfoot": 2}.get(name_of(group), 1))
    lines = [(group, row) for group in groups for row in group if name_of(row) == "tr"]
    rows: list[dict[int, PrintedCell]] = [{} for _ in lines]
    for number, (_, line) in enumerate(lines):
        column = 0
        for element in (child for child in line if name_of(child) in ("td", "th")):
            while column in rows[number]:
                column += 1
            cell, across = _cell(element), _span(element, "colspan")
            check_size(len(rows), column + across)
            for row in rows[number : number + _span(element, "rowspan")]:
                row.update(dict.fromkeys(range(column, column + across), cell))
    cells = padded(
        [row.get(c, PrintedCell()) for c in range(max(row, default=-1) + 1)] for row in rows
    )
    headed = sum(name_of(group) == "thead" for group, _ in lines)
    ruled = {n for n in range(1, len(lines)) if lines[n][0] is not lines[n - 1][0]}
    return Grid(cells, headed or None, frozenset(ruled))
