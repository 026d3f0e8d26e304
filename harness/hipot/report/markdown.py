"""Markdown in which whatever comes from a spec or a data file stays text."""

import re
from collections.abc import Iterable, Sequence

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

_SPECIAL = re.compile(r"[\\`*\[\]|$~#]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
_LIST_MARK = re.compile(r"^(\d+(?=[.)](\s|$))|(?=[-+](\s|$)|[-=]+$|--))")


def text(value: object) -> str:
    """One line that renders as itself."""
    escaped = _SPECIAL.sub(r"\\\g<0>", one_line(value))
    escaped = escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _LIST_MARK.sub(r"\g<0>\\", escaped)


def _table(table: TableBlock) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(text, cells))} |"

    columns, rows = table.shown()
    lines = [line(columns), "|---" * len(columns) + "|", *map(line, rows)]
    return "\n".join(lines) if columns else ""


def _paragraph(paragraph: Paragraph) -> str:
    parts = (("**", paragraph.lead), ("", paragraph.text), ("*", paragraph.tail))
    return " ".join(f"{mark}{text(words)}{mark}" for mark, words in parts if one_line(words))


def _block(block: Block) -> str:
    match block:
        case HeadingBlock():
            return f"{'#' * block.level} {text(block.text)}"
        case Paragraph():
            return _paragraph(block)
        case ListBlock():
            marks = (f"{n}." if block.numbered else "-" for n in range(1, len(block.items) + 1))
            return "\n".join(f"{next(marks)} {_paragraph(item)}" for item in block.items)
        case Link():
            return f"[{text(block.text)}]({block.spec}.md)"
        case TableBlock():
            return _table(block)
        case Filtered():
            return _table(block.overview)
        case Math():
            return f"```math\n{one_line(block.latex).replace('`', '')}\n```"
        case Picture():
            return f"![{text(block.description)}]({block.path})"
        case FoldedBlock():
            return ""


def page(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(_block, with_distinct_headings(blocks)))) + "\n"
