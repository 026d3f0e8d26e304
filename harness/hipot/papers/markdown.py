"""Markdown as a document, by way of the HTML that it stands for."""

import html
import re
from pathlib import Path

from hipot.papers.document import Document, decoded
from hipot.papers.html import document_of
from hipot.printed.html import parse_html
from hipot.printed.tex import to_text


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
