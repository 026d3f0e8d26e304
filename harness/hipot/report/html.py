"""Renders blocks as one HTML file that needs nothing else: no script, no font and no network.

Equations become MathML, images are embedded, and the filter by verdict works by CSS alone.
"""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from html import escape, unescape
from pathlib import Path
from xml.etree.ElementTree import Element

from hipot.report.blocks import (
    VERDICT_COLUMN,
    Block,
    FilteredClaims,
    FoldedBlock,
    HeadingBlock,
    Link,
    ListBlock,
    Math,
    Paragraph,
    Picture,
    TableBlock,
    one_line,
    with_distinct_headings,
)
from hipot.report.phrases import verdict_counts
from hipot.results import VERDICTS

_MATHML_TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mfrac", "msqrt", "mroot", "mstyle"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"),
}
_MATHML_ATTRIBUTES = {
    "display",
    "mathvariant",
    "stretchy",
    "fence",
    "form",
    "accent",
    "linethickness",
}


def _safe_mathml(element: Element) -> str:
    """Return a MathML element as text, with only the tags and attributes known to be safe.

    A spec's symbols are LaTeX, and the converter would pass on any tags, links and styles in them.
    """
    tag = element.tag if element.tag in _MATHML_TAGS else "mrow"
    kept = ((name, value) for name, value in element.items() if name in _MATHML_ATTRIBUTES)
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in kept)
    if tag == "mspace":
        attributes = ' width="0.2em"'
    inside = escape(unescape(element.text or "")) + "".join(map(_safe_mathml, element))
    return f"<{tag}{attributes}>{inside}</{tag}>"


@lru_cache(maxsize=256)  # An equation stands in up to three places.
def mathml(latex: str) -> str:
    """Return an equation in LaTeX as MathML, or as its escaped source if it cannot be converted."""
    from latex2mathml.converter import convert_to_element

    try:
        return _safe_mathml(convert_to_element(latex, display="block"))
    except Exception:  # The library's errors have no common base.
        return f"<code>{escape(latex)}</code>"


# Users' text is escaped. This is a second guard: the browser runs nothing and fetches nothing.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_FILTERS = "\n".join(
    f'.claims:has([value="{verdict}"]:checked) [data-verdicts]:not([data-verdicts~="{verdict}"])'
    " { display: none }"
    for verdict in VERDICTS
)
_LONGEST_UNBROKEN = 22


def _escaped(value: object) -> str:
    """Return a value as one line of text that is safe to put into HTML."""
    return escape(one_line(value))


def _paragraph(paragraph: Paragraph) -> str:
    """Return the inner HTML of a paragraph, with its lead in bold and its tail in italics."""
    lead = paragraph.lead and f"<strong>{_escaped(paragraph.lead)}</strong>"
    tail = paragraph.tail and f"<em>{_escaped(paragraph.tail)}</em>"
    return " ".join(filter(None, [lead, _escaped(paragraph.text), tail]))


def _badge(verdict: str, count: int | None = None) -> str:
    """Return the HTML of a coloured label that shows a verdict, and a count if there is one."""
    label = f"{verdict} {count}" if count else verdict
    return f'<span class="verdict {verdict}">{label}</span>'


def _cell(column: str, cell: str) -> str:
    """Return the HTML of a table's cell: a badge for a verdict, or text that may wrap if long."""
    if column == VERDICT_COLUMN and cell in VERDICTS:
        return f"<td>{_badge(cell)}</td>"
    opening = '<td class="prose">' if len(cell) > _LONGEST_UNBROKEN else "<td>"
    return f"{opening}{escape(cell)}</td>"


def _table(table: TableBlock) -> str:
    """Return the HTML of a table that scrolls sideways, or nothing if all its cells are empty."""
    columns, rows = table.as_text()
    marks = [f' data-verdicts="{verdict}"' for verdict in table.verdicts] or [""] * len(rows)
    head = "".join(f"<th>{_escaped(column)}</th>" for column in columns)
    body = "\n".join(
        f"<tr{mark}>{''.join(map(_cell, columns, row))}</tr>"
        for mark, row in zip(marks, rows, strict=True)
    )
    markup = f"<table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table>"
    return f'<div class="wide">{markup}</div>' if columns else ""


class _Renderer:
    """Turns the blocks of one page into HTML, with the images that they name by path."""

    def __init__(self, images: Mapping[str, bytes]) -> None:
        """Start a page that may show these images: PNG data by its path in the report."""
        self.images = images
        self.filter_count = 0
        """The filters so far. Each needs a name of its own for its radio buttons."""

    def blocks(self, blocks: Iterable[Block]) -> str:
        """Return the HTML of these blocks, one after another."""
        return "\n".join(filter(None, map(self._block, blocks)))

    def _fold(self, fold: FoldedBlock) -> str:
        """Return a `<details>` element that opens on a click, with badges for its verdicts."""
        counted = verdict_counts(fold.verdicts)
        several = len(fold.verdicts) > 1
        badges = " ".join(
            _badge(verdict, count if several else None) for verdict, count in counted.items()
        )
        mark = f' data-verdicts="{" ".join(counted)}"' if counted else ""
        summary = f"<summary>{_paragraph(fold.summary)} {badges}</summary>"
        return f"<details{mark}>{summary}\n{self.blocks(fold.blocks)}</details>"

    def _filtered(self, claims: Sequence[FoldedBlock]) -> str:
        """Return the HTML of folded claims, under radio buttons that show all or one verdict."""
        self.filter_count += 1
        counts = verdict_counts(verdict for claim in claims for verdict in claim.verdicts)
        choices = ""
        for name, count in [("all", sum(counts.values())), *counts.items()]:
            checked = " checked" if name == "all" else ""
            button = (
                f'<input type="radio" name="filter-{self.filter_count}" value="{name}"{checked}>'
            )
            choices += f"<label>{button}{_badge(name, count)}</label>"
        bar = f'<div class="filter" role="radiogroup" aria-label="Verdict">Show {choices}</div>'
        return f'<section class="claims">{bar}\n{self.blocks(claims)}</section>'

    def _picture(self, picture: Picture) -> str:
        """Return the HTML of a picture, with its PNG data embedded."""
        source = f"data:image/png;base64,{b64encode(self.images[picture.path]).decode()}"
        return f'<div class="wide"><img alt="{_escaped(picture.description)}" src="{source}"></div>'

    def _block(self, block: Block) -> str:
        """Return the HTML of any one block, or nothing if it is empty."""
        match block:
            case HeadingBlock(level=level):
                anchor = block.spec and f' class="paper" id="paper-{_escaped(block.spec)}"'
                return f"<h{level}{anchor}>{_escaped(block.text)}</h{level}>"
            case Paragraph():
                return str(block) and f"<p>{_paragraph(block)}</p>"
            case ListBlock():
                tag = "ol" if block.numbered else "ul"
                items = "\n".join(f"<li>{_paragraph(item)}</li>" for item in block.items)
                return items and f"<{tag}>{items}</{tag}>"
            case Link():
                return f'<p><a href="#paper-{_escaped(block.spec)}">{_escaped(block.text)}</a></p>'
            case TableBlock():
                return _table(block)
            case Math():
                return f'<div class="wide math">{mathml(block.latex)}</div>'
            case Picture():
                return self._picture(block)
            case FoldedBlock():
                return self._fold(block)
            case FilteredClaims():
                return self._filtered(block.claims)


def page(title: str, blocks: Iterable[Block], images: Mapping[str, bytes]) -> str:
    """Return a whole HTML document that shows these blocks, with its style and images embedded.

    `images` holds the PNG data of each picture, by its path.
    """
    style = Path(__file__).with_name("style.css").read_text("utf-8")
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{_escaped(title)}</title>
<style>
{style}{_FILTERS}
</style>
</head>
<body>
{_Renderer(images).blocks(with_distinct_headings(blocks))}
</body>
</html>
"""
