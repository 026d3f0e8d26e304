"""Plain text as a document. Cells are parted by tabs, pipes, aligned spaces or single spaces."""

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


def _words(line: str) -> list[str]:
    """A label, and then each of the numbers that end the line."""
    words = _WORD.findall(line)
    values = list(itertools.takewhile(lambda w: is_numeric(w) or is_blank(w), words[:0:-1]))
    return [" ".join(words[: len(words) - len(values)]), *reversed(values)]


def _is_row(line: str) -> bool:
    if len(line) > _LONGEST_ROW or (caption_in(line) and "\t" not in line.strip()):
        return False
    return bool(re.search(r"\t|\||\S {2,}\S", line) or _RULE.fullmatch(line) or _words(line)[2:])


def _by_single_spaces(lines: Sequence[str]) -> tuple[list[list[str]], str]:
    body = [_words(line) for line in lines[1:]]
    width, header = len(body[0]), _WORD.findall(lines[0])
    header = ["", *header] if len(header) == width - 1 else header
    even = all(len(row) == width for row in (header, *body))
    # In "Model 3 1.00 0.80" the 3 may end the label of a row that lacks a value.
    firsts = [row[1] for row in body if row[1:]]
    even &= not 0 < sum(map(is_whole, firsts)) < sum(bool(decimals(text)) for text in firsts)
    return [header, *body], "" if even else "Only single spaces part its cells, and unevenly."


def _grid(lines: Sequence[str]) -> tuple[Grid, str]:
    rows = [line for line in lines if line.strip() and not _RULE.fullmatch(line)]
    doubt = ""
    if (texts := cut_at_separator(rows, "\t|")) is None:
        if 2 * sum("  " in row.strip() for row in rows) > len(rows):
            return typed_grid([line.expandtabs() for line in lines], _RULE)
        texts, doubt = _by_single_spaces(rows)
    return Grid(
        padded([PrintedCell(" ".join(text.split())) for text in row] for row in texts)
    ), doubt


def _blocks(lines: Sequence[str]) -> Iterator[range]:
    """Runs of rows. A short line or one empty line among them does not end the table."""
    rows = [number for number, line in enumerate(lines) if line.strip() and _is_row(line)]
    runs: list[list[int]] = []
    for number in rows:
        between = lines[runs[-1][-1] + 1 : number] if runs else []
        joined = len(between) < 3 and all(len(t) < 60 and not caption_in(t) for t in between)
        afresh = any(not text.strip() for text in between) and not _words(lines[number])[1:]
        if not runs or not joined or (afresh and len(runs[-1]) > 2):
            runs.append([])
        runs[-1].append(number)
    for run in runs:
        start, above = run[0], lines[run[0] - 1].strip() if run[0] else ""
        spaced = not re.search(r"\t|\||\S {2,}\S", lines[run[-1]]) and _words(lines[start])[1:]
        indented = above and lines[start - 1].startswith(("  ", "\t")) and len(above) < 40
        start -= bool(above and (spaced or indented) and not caption_in(above))
        if sum(not _RULE.fullmatch(lines[n]) for n in {start, *run}) > 1:
            yield range(start, run[-1] + 1)


def _tables(lines: Sequence[str], blocks: Sequence[range]) -> Iterator[PrintedTable]:
    filled = [number for number, line in enumerate(lines) if line.strip()]
    rank = {number: index for index, number in enumerate(filled)}
    captions = {
        n: c for n in filled if len(lines[n]) < _LONGEST_ROW and (c := caption_in(lines[n]))
    }

    def above(block: range) -> int | None:
        near = filled[max(rank[block.start] - 3, 0) : rank[block.start]]
        return max((n for n in near if n in captions), default=None)

    def below(block: range) -> int | None:
        return next((n for n in filled[rank[block[-1]] + 1 :][:1] if n in captions), None)

    sides = sorted((above, below), key=lambda side: -sum(side(b) is not None for b in blocks))
    owners: dict[int, range] = {}
    for side, block in itertools.product(sides, blocks):
        if (number := side(block)) is not None and block not in owners.values():
            owners.setdefault(number, block)
    read = {captions[number].label for number in owners}
    for number, caption in captions.items():
        if own := owners.get(number):
            text = " ".join(" ".join([caption.text, *lines[number + 1 : own.start]]).split())
            grid, doubt = _grid([lines[n] for n in own])
            notes = " ".join(itertools.takewhile(str.strip, lines[own.stop : own.stop + 3]))
            yield PrintedTable(Caption(caption.label, text), grid, notes[:400], doubt=doubt)
        elif caption.label not in read and not caption.label[-1].islower():
            read.add(caption.label)
            yield PrintedTable(caption, None)


def read_text(path: Path) -> Document:
    text = decoded(path.read_bytes())
    lines = text.replace("\f", "\n").split("\n")
    blocks = list(_blocks(lines))
    in_table = {number for block in blocks for number in block}
    prose = "\n".join("" if number in in_table else line for number, line in enumerate(lines))
    return Document(
        title=next((line.strip()[:300] for line in lines if line.strip()), ""),
        doi=doi_in(text[:3000]),
        tables=list(_tables(lines, blocks)),
        passages=[Passage(" ".join(part.split())) for part in prose.split("\n\n")],
    )
