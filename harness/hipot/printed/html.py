"""Reads the text and the tables of HTML and of JATS, the XML of journals.

The two share their elements for rows and cells. Only what a reader would see is kept, and a
superscript is written after a caret, as in `10^-3`.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

from lxml import etree, html

from hipot.errors import InputError
from hipot.printed.cells import Grid, PrintedCell, check_size, padded

Element: TypeAlias = Any
"""An element of lxml's tree. lxml ships no types."""

_BOLD = {"b", "strong", "bold"}
_UNDERLINED = {"u", "underline"}
_BLOCKS = {"br", "break", "p", "div", "li", "title", "label", "tr", "td", "th"}
_UNPRINTED = {"script", "style", "annotation", "annotation-xml", "del", "s", "strike"}
_BREAK = "\u2029"
_MAX_SPAN = 1000


def tag_of(element: Element) -> str:
    """Return an element's tag in lower case with no namespace; "" for a comment or entity."""
    tag: object = element.tag
    return re.split(r"[}:]", tag)[-1].lower() if isinstance(tag, str) else ""


def parse_html(text: str) -> Element:
    """Parse HTML, however malformed or empty, into its root element. Nothing is fetched."""
    parser = html.HTMLParser(encoding="utf-8", no_network=True)
    try:
        return html.document_fromstring(f"{text} <p></p>".encode(), parser=parser)
    except etree.ParserError:  # The parser was left with no element at all.
        raise InputError(
            "all of it lies in a comment or a tag that is never closed. Save or copy it again."
        ) from None


class _StyledText(NamedTuple):
    """A stretch of an element's text that is printed in one style."""

    text: str
    bold: bool
    underlined: bool


def _is_hidden(name: str, looks: str) -> bool:
    """Tell from an element's tag, and its class and style, whether a reader never sees it."""
    # A hidden block is only folded away, but a hidden span pads a number or sorts it.
    padding = name == "span" and re.search(r"display:\s*none", looks)
    invisible = re.search(r"visibility:\s*hidden|ltx_phantom", looks)
    return bool(name in _UNPRINTED or padding or invisible)


def _pieces(
    element: Element, bold: bool = False, underlined: bool = False
) -> Iterator[_StyledText]:
    """Yield an element's visible text in order, each piece with the style that it has or inherits.

    A caret comes before a superscript, and `_BREAK` at both ends of a block.
    """
    name, looks = tag_of(element), f"{element.get('class')} {element.get('style')}"
    if name == "":  # An entity that a DTD would name, which is never fetched.
        yield _StyledText(_entity(element), bold, underlined)
        return
    if _is_hidden(name, looks):
        return
    bold |= name in _BOLD or element.get("mathvariant") == "bold"
    bold |= bool(re.search(r"bold|font-weight:\s*[6-9]00", looks))
    underlined |= name in _UNDERLINED or "underline" in looks
    children = [child for child in element if isinstance(child.tag, str)]
    if name == "alternatives":
        best = [child for child in children if tag_of(child) == "math"] or children
        yield from _pieces(best[0], bold, underlined) if best else ()
        return
    raised = name == "sup" or (name == "xref" and element.get("ref-type") == "table-fn")
    edge = _BREAK if name in _BLOCKS else ""
    yield _StyledText(("^" if raised else edge) + (element.text or ""), bold, underlined)
    for child in element:
        if name == "msup" and child in children[1:]:
            yield _StyledText("^", bold, underlined)
        yield from _pieces(child, bold, underlined)
        yield _StyledText(child.tail or "", bold, underlined)
    yield _StyledText(edge, bold, underlined)


def _entity(element: Element) -> str:
    """Return the character that an unresolved entity such as `&minus;` names; "" for a comment."""
    from html import unescape

    return unescape(element.text or "") if isinstance(element, etree._Entity) else ""


def _tidied(text: str) -> str:
    """Drop invisible characters and stray carets from text, and collapse its white space."""
    text = re.sub("[\u200b\u2061-\u2064]", "", text)
    return re.sub(r"\s*\^[\^\s]*", "^", " ".join(text.split())).rstrip("^")


def text_of(element: Element) -> str:
    """Return all the visible text of an element on one line, with a superscript after a caret."""
    return _tidied("".join(piece.text for piece in _pieces(element)))


def paragraphs_of(element: Element) -> list[str]:
    """Return the visible text of an element as paragraphs, cut wherever a block starts or ends."""
    parts = "".join(piece.text for piece in _pieces(element)).split(_BREAK)
    return list(filter(None, map(_tidied, parts)))


def _cell(element: Element) -> PrintedCell:
    """Read a table's cell, which takes the style of its first number or else of its first text."""
    pieces = list(_pieces(element))
    text = _tidied("".join(piece.text for piece in pieces))
    printed = [piece for piece in pieces if piece.text.replace("^", "").strip()]
    if not printed:
        return PrintedCell(text)
    lead = next((piece for piece in printed if re.search(r"\d", piece.text)), printed[0])
    return PrintedCell(text, lead.bold, lead.underlined)


def _span(element: Element, attribute: str) -> int:
    """Read a cell's `colspan` or `rowspan`, within a limit. A missing or malformed one is 1."""
    given = element.get(attribute, "").strip()
    return min(max(int(given), 1), _MAX_SPAN) if given.isdecimal() and len(given) < 9 else 1


def grid_of(table: Element) -> Grid:
    """Read a `<table>` element into a grid, with its head first and its foot last."""
    groups = [table, *(child for child in table if tag_of(child) in ("thead", "tbody", "tfoot"))]
    groups.sort(key=lambda group: {"thead": 0, "tfoot": 2}.get(tag_of(group), 1))
    lines = [(group, row) for group in groups for row in group if tag_of(row) == "tr"]
    rows: list[dict[int, PrintedCell]] = [{} for _ in lines]
    for number, (_, line) in enumerate(lines):
        column = 0
        for element in (child for child in line if tag_of(child) in ("td", "th")):
            while column in rows[number]:
                column += 1
            cell, across = _cell(element), _span(element, "colspan")
            check_size(len(rows), column + across)
            for row in rows[number : number + _span(element, "rowspan")]:
                row.update(dict.fromkeys(range(column, column + across), cell))
    cells = padded(
        [row.get(c, PrintedCell()) for c in range(max(row, default=-1) + 1)] for row in rows
    )
    headed = sum(tag_of(group) == "thead" for group, _ in lines)
    ruled = {n for n in range(1, len(lines)) if lines[n][0] is not lines[n - 1][0]}
    return Grid(cells, headed or None, frozenset(ruled))
