"""LaTeX as MathML, which browsers set with no script, font or network.

One HTML file that needs nothing else: no script, no font and no network.
"""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from html import escape, unescape
from pathlib import Path
from xml.etree.ElementTree import Element

from hipot.report.blocks import (
    Block,
    Filtered,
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
from hipot.results import VERDICTS, Verdict

_TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mfrac", "msqrt", "mroot", "mstyle"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"),
}
_ATTRIBUTES = {"display", "mathvariant", "stretchy", "fence", "form", "accent", "linethickness"}


def _markup(element: Element) -> str:
    """A spec's symbols are LaTeX, and the library would pass on their tags, links and styles."""
    tag = element.tag if element.tag in _TAGS else "mrow"
    kept = ((name, value) for name, value in element.items() if name in _ATTRIBUTES)
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in kept)
    if tag == "mspace":
        attributes = ' width="0.2em"'
    inside = escape(unescape(element.text or "")) + "".join(map(_markup, element))
    return f"<{tag}{attributes}>{inside}</{tag}>"


@lru_cache(maxsize=256)  # An equation stands in up to three places.
def mathml(latex: str) -> str:
    """What cannot be set is shown as its source."""
    from latex2mathml.converter import convert_to_element

    try:
        return _markup(convert_to_element(latex, display="block"))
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


def _text(value: object) -> str:
    return escape(one_line(value))


def _paragraph(paragraph: Paragraph) -> str:
    lead = paragraph.lead and f"<strong>{_text(paragraph.lead)}</strong>"
    tail = paragraph.tail and f"<em>{_text(paragraph.tail)}</em>"
    return " ".join(filter(None, [lead, _text(paragraph.text), tail]))


def _badge(verdict: str, count: int | None = None) -> str:
    return f'<span class="verdict {verdict}">{verdict}{f" {count}" if count else ""}</span>'


def _counted(verdicts: Iterable[Verdict]) -> dict[Verdict, int]:
    found = Counter(verdicts)
    return {verdict: found[verdict] for verdict in VERDICTS if found[verdict]}


def _cell(column: str, cell: str) -> str:
    if column == "Verdict" and cell in VERDICTS:
        return f"<td>{_badge(cell)}</td>"
    opening = '<td class="prose">' if len(cell) > _LONGEST_UNBROKEN else "<td>"
    return f"{opening}{escape(cell)}</td>"


def _table(table: TableBlock) -> str:
    columns, rows = table.shown()
    marks = [f' data-verdicts="{verdict}"' for verdict in table.verdicts] or [""] * len(rows)
    head = "".join(f"<th>{_text(column)}</th>" for column in columns)
    body = "\n".join(
        f"<tr{mark}>{''.join(map(_cell, columns, row))}</tr>"
        for mark, row in zip(marks, rows, strict=True)
    )
    table_ = f"<table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table>"
    return f'<div class="wide">{table_}</div>' if columns else ""


class _Page:
    def __init__(self, images: Mapping[str, bytes]) -> None:
        self.images, self.filters = images, 0

    def blocks(self, blocks: Iterable[Block]) -> str:
        return "\n".join(filter(None, map(self._block, blocks)))

    def _fold(self, fold: FoldedBlock) -> str:
        counted = _counted(fold.verdicts)
        several = len(fold.verdicts) > 1
        badges = " ".join(_badge(verdict, count * several) for verdict, count in counted.items())
        mark = f' data-verdicts="{" ".join(counted)}"' if counted else ""
        summary = f"<summary>{_paragraph(fold.summary)} {badges}</summary>"
        return f"<details{mark}>{summary}\n{self.blocks(fold.blocks)}</details>"

    def _filtered(self, claims: Sequence[FoldedBlock]) -> str:
        self.filters += 1
        counted = _counted(verdict for claim in claims for verdict in claim.verdicts)
        choices = "".join(
            f'<label><input type="radio" name="filter-{self.filters}" value="{name}"'
            f"{' checked' * (name == 'all')}>{_badge(name, count)}</label>"
            for name, count in [("all", sum(counted.values())), *counted.items()]
        )
        bar = f'<div class="filter" role="radiogroup" aria-label="Verdict">Show {choices}</div>'
        return f'<section class="claims">{bar}\n{self.blocks(claims)}</section>'

    def _picture(self, picture: Picture) -> str:
        source = f"data:image/png;base64,{b64encode(self.images[picture.path]).decode()}"
        return f'<div class="wide"><img alt="{_text(picture.description)}" src="{source}"></div>'

    def _block(self, block: Block) -> str:
        match block:
            case HeadingBlock(level=level):
                anchor = block.spec and f' class="paper" id="paper-{_text(block.spec)}"'
                return f"<h{level}{anchor}>{_text(block.text)}</h{level}>"
            case Paragraph():
                return str(block) and f"<p>{_paragraph(block)}</p>"
            case ListBlock():
                tag = "ol" if block.numbered else "ul"
                items = "\n".join(f"<li>{_paragraph(item)}</li>" for item in block.items)
                return items and f"<{tag}>{items}</{tag}>"
            case Link():
                return f'<p><a href="#paper-{_text(block.spec)}">{_text(block.text)}</a></p>'
            case TableBlock():
                return _table(block)
            case Math():
                return f'<div class="wide math">{mathml(block.latex)}</div>'
            case Picture():
                return self._picture(block)
            case FoldedBlock():
                return self._fold(block)
            case Filtered():
                return self._filtered(block.claims)


def page(title: str, blocks: Iterable[Block], images: Mapping[str, bytes]) -> str:
    style = Path(__file__).with_name("style.css").read_text("utf-8")
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{_text(title)}</title>
<style>
{style}{_FILTERS}
</style>
</head>
<body>
{_Page(images).blocks(with_distinct_headings(blocks))}
</body>
</html>
"""
