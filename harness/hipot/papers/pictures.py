"""The evidence for a flag, cut from the page: its row under the header, with the cell marked."""

import io
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

import pypdfium2
from PIL import Image, ImageDraw

from hipot.papers.pdf.page import Rect, bounding_rect
from hipot.papers.proposal import Case, QuotedNumber, entries_in, entry_of, subject
from hipot.printed.cells import Box

_SCALE = 2.5
_MOST_PIXELS = 4000
_MARGIN = 4
_ACCUSED, _COMPARED = (204, 0, 0), (0, 92, 184)


def _rect(box: Box) -> Rect:
    return Rect(box.left, box.top, box.right, box.bottom)


def _strips(case: Case, box: Box, page: Rect) -> list[Rect]:
    """The header and the rows of the case; or else some lines of prose."""
    if (entry := entry_of(subject(case))) is None:
        return [Rect(page.left, box.top - 26, page.right, box.bottom + 26)]
    table = entry.table

    def on_page(boxes: Sequence[Box | None]) -> list[Rect]:
        return [_rect(own) for own in boxes if own and own.page == box.page]

    header = on_page([cell.box for row in table.header for cell in row])
    whole = bounding_rect(header + on_page([cell.box for row in table.body for cell in row]))
    rows = on_page([own.cell.box for own in entries_in(case)])
    # A label of several rows is printed beside only some of them.
    labels = on_page([cell.box for cell in table.body[entry.row][: table.stub]])
    lines = on_page([row[entry.column].box for row in table.body])
    rows += [line for line in lines if any(line.shares_y(label) > -1 for label in labels)]
    bands = [bounding_rect(header)] if header else []
    strips: list[Rect] = []
    for band in sorted([*bands, *rows, *labels], key=lambda band: band.top):
        if strips and band.top - strips[-1].bottom < 5 * _MARGIN:
            strips[-1].bottom = max(strips[-1].bottom, band.bottom + 1)
        else:
            strips.append(
                Rect(whole.left - _MARGIN, band.top - 2, whole.right + _MARGIN, band.bottom + 1)
            )
    return strips


class _Page:
    """A page drawn once, with one direction of text upright."""

    def __init__(self, page: pypdfium2.PdfPage, turn: int) -> None:
        left, bottom, right, top = page.get_bbox()
        self.edges = Rect(left, -top, right, -bottom).turned(turn)
        self.scale = min(_SCALE, _MOST_PIXELS / max(right - left, top - bottom, 1))
        rotation = (90 * turn - page.get_rotation()) % 360
        self.image = page.render(self.scale, rotation, grayscale=True).to_pil()

    def pixels(self, rect: Rect, margin: float = 0) -> tuple[int, int, int, int]:
        x, y = self.edges.left, self.edges.top
        edges = (
            rect.left - x - margin,
            rect.top - y - margin,
            rect.right - x + margin,
            rect.bottom - y + margin,
        )
        left, top, right, bottom = (round(edge * self.scale) for edge in edges)
        return left, top, right, bottom

    def picture(self, case: Case, box: Box) -> bytes:
        parts = []
        others = [
            e.cell.box for e in entries_in(case) if e.cell.box and e.cell.box.page == box.page
        ]
        for strip in _strips(case, box, self.edges):
            x, y, *_ = edges = self.pixels(strip)
            parts.append(self.image.crop(edges).convert("RGB"))
            for own, colour in (*((other, _COMPARED) for other in others), (box, _ACCUSED)):
                left, top, right, bottom = self.pixels(_rect(own), 1.2)
                ImageDraw.Draw(parts[-1]).rectangle(
                    (left - x, top - y, right - x, bottom - y), None, colour, 2
                )
        gap = 2 * _MARGIN
        picture = Image.new(
            "RGB", (parts[0].width, sum(p.height + gap for p in parts) - gap), "lightgrey"
        )
        for number, part in enumerate(parts):
            picture.paste(part, (0, sum(above.height + gap for above in parts[:number])))
        picture.save(stream := io.BytesIO(), "PNG", compress_level=3)
        return stream.getvalue()


def box_of(case: Case) -> Box | None:
    printed = subject(case) if case else None
    entry = entry_of(printed) if printed else None
    return entry.cell.box if entry else printed.box if isinstance(printed, QuotedNumber) else None


def pictures(path: Path, cases: Mapping[str, Case]) -> dict[str, bytes]:
    """A PNG for each of the cases that has a place on a page."""
    boxes = {name: box for name, case in cases.items() if (box := box_of(case))}
    drawn: dict[str, bytes] = {}
    with closing(pypdfium2.PdfDocument(path)) as pdf:
        for number, turn in {(box.page, box.turn) for box in boxes.values()}:
            page = _Page(pdf[number - 1], turn)
            own = (name for name, box in boxes.items() if (box.page, box.turn) == (number, turn))
            drawn |= {name: page.picture(cases[name], boxes[name]) for name in own}
    return drawn
