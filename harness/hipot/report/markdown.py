"""Renders blocks as Markdown, in which whatever comes from a spec or a data file stays text."""

import re
from collections.abc import Iterable, Sequence

from hipot.report.blocks import (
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

_SPECIAL = re.compile(r"[\\`*\[\]|$~#]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
_LIST_MARK = re.compile(r"^(\d+(?=[.)](\s|$))|(?=[-+](\s|$)|[-=]+$|--))")


def escaped(value: object) -> str:
    """Return a value as one line of Markdown that renders as just that text, with no markup."""
    text = _SPECIAL.sub(r"\\\g<0>", one_line(value))
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _LIST_MARK.sub(r"\g<0>\\", text)


def _table(table: TableBlock) -> str:
    """Return a table in Markdown, or nothing if all its cells are empty."""

    def line(cells: Sequence[str]) -> str:
        """Return one row of a Markdown table, with its cells escaped."""
        return f"| {' | '.join(map(escaped, cells))} |"

    columns, rows = table.as_text()
    lines = [line(columns), "|---" * len(columns) + "|", *map(line, rows)]
    return "\n".join(lines) if columns else ""


def _paragraph(paragraph: Paragraph) -> str:
    """Return a paragraph in Markdown, with its lead in bold and its tail in italics."""
    parts = (("**", paragraph.lead), ("", paragraph.text), ("*", paragraph.tail))
    return " ".join(f"{mark}{escaped(words)}{mark}" for mark, words in parts if one_line(words))


def _block(block: Block) -> str:
    """Return any one block in Markdown, or nothing for a folded one."""
    match block:
        case HeadingBlock():
            return f"{'#' * block.level} {escaped(block.text)}"
        case Paragraph():
            return _paragraph(block)
        case ListBlock():
            marks = (f"{n}." if block.numbered else "-" for n in range(1, len(block.items) + 1))
            return "\n".join(f"{next(marks)} {_paragraph(item)}" for item in block.items)
        case Link():
            return f"[{escaped(block.text)}]({block.spec}.md)"
        case TableBlock():
            return _table(block)
        case FilteredClaims():
            return _table(block.overview)
        case Math():
            return f"```math\n{one_line(block.latex).replace('`', '')}\n```"
        case Picture():
            return f"![{escaped(block.description)}]({block.path})"
        case FoldedBlock():
            return ""


def page(blocks: Iterable[Block]) -> str:
    """Return the text of a Markdown file that shows these blocks."""
    return "\n\n".join(filter(None, map(_block, with_distinct_headings(blocks)))) + "\n"
