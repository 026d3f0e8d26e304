"""Reads a paper in plain text, such as one that was copied out of a PDF.

A table is a run of lines that look like rows, near a caption. Its cells may be parted by tabs,
pipes, aligned spaces or single spaces.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from hipot.papers.document import (
    Caption,
    Document,
    Passage,
    PrintedTable,
    caption_in,
    decoded,
    doi_in,
)
from hipot.papers.pdf.grid import typed_grid
from hipot.printed.cells import Grid, PrintedCell, decimals, is_blank, is_numeric, is_whole, padded
from hipot.printed.pasted import cut_at_separator

_RULE = re.compile(r"[\s|+:]*[-=_\u2500]{3}[-=_\u2500\s|+:]*")
_WORD = re.compile(r"\S+(?:\s*\u00b1\s*\S+|\s\([^()]*\))?")
_LONGEST_ROW = 2000


def _label_and_values(line: str) -> list[str]:
    """Split a line into its label and each number or blank mark that ends it.

    "Random forest 0.4 0.5" gives "Random forest", "0.4" and "0.5".
    """
    words = _WORD.findall(line)
    values = list(itertools.takewhile(lambda w: is_numeric(w) or is_blank(w), words[:0:-1]))
    return [" ".join(words[: len(words) - len(values)]), *reversed(values)]


def _is_row(line: str) -> bool:
    """Say whether a line could be in a table: it has separators, is a rule, or ends in numbers."""
    if len(line) > _LONGEST_ROW or (caption_in(line) and "\t" not in line.strip()):
        return False
    return bool(
        re.search(r"\t|\||\S {2,}\S", line) or _RULE.fullmatch(line) or _label_and_values(line)[2:]
    )


def _by_single_spaces(lines: Sequence[str]) -> tuple[list[list[str]], str]:
    """Split a table whose cells are parted only by single spaces into rows of text.

    The second result says why the split is unsure, and is empty if the rows come out even.
    """
    body = [_label_and_values(line) for line in lines[1:]]
    width, header = len(body[0]), _WORD.findall(lines[0])
    if len(header) == width - 1:
        header = ["", *header]
    even = all(len(row) == width for row in (header, *body))
    # In "Model 3 1.00 0.80" the 3 may end the label of a row that lacks a value.
    first_values = [row[1] for row in body if row[1:]]
    fractional = sum(bool(decimals(text)) for text in first_values)
    may_end_label = 0 < sum(map(is_whole, first_values)) < fractional
    if even and not may_end_label:
        return [header, *body], ""
    return [header, *body], "Only single spaces part its cells, and unevenly."


def _grid(lines: Sequence[str]) -> tuple[Grid, str]:
    """Cut the lines of a plain-text table into cells, and give any reason to doubt the result."""
    rows = [line for line in lines if line.strip() and not _RULE.fullmatch(line)]
    doubt = ""
    if (texts := cut_at_separator(rows, "\t|")) is None:
        if 2 * sum("  " in row.strip() for row in rows) > len(rows):
            return typed_grid([line.expandtabs() for line in lines], _RULE)
        texts, doubt = _by_single_spaces(rows)
    cells = padded([PrintedCell(" ".join(text.split())) for text in row] for row in texts)
    return Grid(cells), doubt


def _table_line_ranges(lines: Sequence[str]) -> Iterator[range]:
    """Yield the range of line numbers of each table in plain text, with its header line.

    Up to two short or empty lines among the rows do not end a table.
    """
    rows = [number for number, line in enumerate(lines) if line.strip() and _is_row(line)]
    runs: list[list[int]] = []
    for number in rows:
        between = lines[runs[-1][-1] + 1 : number] if runs else []
        joined = len(between) < 3 and all(len(t) < 60 and not caption_in(t) for t in between)
        afresh = (
            any(not text.strip() for text in between) and not _label_and_values(lines[number])[1:]
        )
        if not runs or not joined or (afresh and len(runs[-1]) > 2):
            runs.append([])
        runs[-1].append(number)
    for run in runs:
        start, above = run[0], lines[run[0] - 1].strip() if run[0] else ""
        spaced = (
            not re.search(r"\t|\||\S {2,}\S", lines[run[-1]])
            and _label_and_values(lines[start])[1:]
        )
        indented = above and lines[start - 1].startswith(("  ", "\t")) and len(above) < 40
        if above and (spaced or indented) and not caption_in(above):
            start -= 1
        if sum(not _RULE.fullmatch(lines[n]) for n in {start, *run}) > 1:
            yield range(start, run[-1] + 1)


def _tables(lines: Sequence[str], blocks: Sequence[range]) -> Iterator[PrintedTable]:
    """Pair each caption with the block of lines that is its table, and yield the tables.

    The side on which most blocks have a caption is tried first. A caption that is left over yields
    a table with no grid.
    """
    filled = [number for number, line in enumerate(lines) if line.strip()]
    rank = {number: index for index, number in enumerate(filled)}
    captions = {
        n: caption
        for n in filled
        if len(lines[n]) < _LONGEST_ROW and (caption := caption_in(lines[n]))
    }

    def above(block: range) -> int | None:
        """Return the line number of the nearest caption within three filled lines above a block."""
        near = filled[max(rank[block.start] - 3, 0) : rank[block.start]]
        return max((n for n in near if n in captions), default=None)

    def below(block: range) -> int | None:
        """Return the number of the first filled line under a block, if that line is a caption."""
        return next((n for n in filled[rank[block[-1]] + 1 :][:1] if n in captions), None)

    sides = sorted((above, below), key=lambda side: -sum(side(b) is not None for b in blocks))
    block_of_caption: dict[int, range] = {}
    for side, block in itertools.product(sides, blocks):
        if (number := side(block)) is not None and block not in block_of_caption.values():
            block_of_caption.setdefault(number, block)
    labels_read = {captions[number].label for number in block_of_caption}
    for number, caption in captions.items():
        if number in block_of_caption:
            block = block_of_caption[number]
            text = " ".join(" ".join([caption.text, *lines[number + 1 : block.start]]).split())
            grid, doubt = _grid([lines[n] for n in block])
            notes = " ".join(itertools.takewhile(str.strip, lines[block.stop : block.stop + 3]))
            yield PrintedTable(Caption(caption.label, text), grid, notes[:400], doubt=doubt)
        elif caption.label not in labels_read and not caption.label[-1].islower():
            labels_read.add(caption.label)
            yield PrintedTable(caption, None)


def read_text(path: Path) -> Document:
    """Read a paper in plain text, taking its first line for its title."""
    text = decoded(path.read_bytes())
    lines = text.replace("\f", "\n").split("\n")
    blocks = list(_table_line_ranges(lines))
    in_table = {number for block in blocks for number in block}
    prose = "\n".join("" if number in in_table else line for number, line in enumerate(lines))
    return Document(
        title=next((line.strip()[:300] for line in lines if line.strip()), ""),
        doi=doi_in(text[:3000]),
        tables=list(_tables(lines, blocks)),
        passages=[Passage(" ".join(part.split())) for part in prose.split("\n\n")],
    )
