"""Cuts the evidence for a flag out of a PDF page: its rows under the header, or its sentence.

The accused value is outlined in red, and the cells that it was compared with in blue.
"""

import io
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

import pypdfium2
from PIL import Image, ImageDraw

from hipot.papers.pdf.page import Rect, bounding_rect, rect_of
from hipot.papers.proposal import Case, QuotedNumber, entries_in, tested_entry, tested_operand
from hipot.printed.cells import Box

_SCALE = 2.5
_MOST_PIXELS = 4000
_MARGIN = 4
_ACCUSED, _COMPARED = (204, 0, 0), (0, 92, 184)


def _strips(case: Case, box: Box, page: Rect) -> list[Rect]:
    """Return the horizontal strips of a page that show a case, from the top down.

    For a table they are its header and the rows that the case reads. For prose it is the lines
    around `box`, the place of the tested value.
    """
    if (entry := tested_entry(case)) is None:
        return [Rect(page.left, box.top - 26, page.right, box.bottom + 26)]
    table = entry.table

    def on_page(boxes: Sequence[Box | None]) -> list[Rect]:
        """Return the rectangles of those boxes that lie on the tested value's page."""
        return [rect_of(other) for other in boxes if other and other.page == box.page]

    header = on_page([cell.box for row in table.header for cell in row])
    whole = bounding_rect(header + on_page([cell.box for row in table.body for cell in row]))
    rows = on_page([operand.cell.box for operand in entries_in(case)])
    # A label of several rows is printed beside only some of them.
    labels = on_page([cell.box for cell in table.body[entry.row][: table.stub_width]])
    lines = on_page([row[entry.column].box for row in table.body])
    rows += [line for line in lines if any(line.overlap_y(label) > -1 for label in labels)]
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


class _RenderedPage:
    """An image of a PDF page, rotated so that text of direction `turn` is upright."""

    def __init__(self, page: pypdfium2.PdfPage, turn: int) -> None:
        """Render the page in grey, at a scale that keeps the image within the limit of pixels."""
        left, bottom, right, top = page.get_bbox()
        self.edges = Rect(left, -top, right, -bottom).turned(turn)
        self.scale = min(_SCALE, _MOST_PIXELS / max(right - left, top - bottom, 1))
        rotation = (90 * turn - page.get_rotation()) % 360
        self.image = page.render(self.scale, rotation, grayscale=True).to_pil()

    def pixels(self, rect: Rect, margin: float = 0) -> tuple[int, int, int, int]:
        """Convert a rectangle in points, grown by `margin`, to its edges in the image's pixels."""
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
        """Return a PNG of the strips of the page that show a case, with its cells outlined."""
        parts = []
        others = [
            entry.cell.box
            for entry in entries_in(case)
            if entry.cell.box and entry.cell.box.page == box.page
        ]
        for strip in _strips(case, box, self.edges):
            x, y, *_ = edges = self.pixels(strip)
            parts.append(self.image.crop(edges).convert("RGB"))
            for outlined, colour in (*((other, _COMPARED) for other in others), (box, _ACCUSED)):
                left, top, right, bottom = self.pixels(rect_of(outlined), 1.2)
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


def _tested_box(case: Case) -> Box | None:
    """Return where on a page a case's tested value is printed, or None if that is not known."""
    if entry := tested_entry(case):
        return entry.cell.box
    quoted = tested_operand(case)
    return quoted.box if isinstance(quoted, QuotedNumber) else None


def pictures(path: Path, cases: Mapping[str, Case]) -> dict[str, bytes]:
    """Return a PNG, by the same key, for each case whose tested value has a place in this PDF."""
    boxes = {name: box for name, case in cases.items() if (box := _tested_box(case))}
    drawn: dict[str, bytes] = {}
    with closing(pypdfium2.PdfDocument(path)) as pdf:
        for number, turn in {(box.page, box.turn) for box in boxes.values()}:
            page = _RenderedPage(pdf[number - 1], turn)
            on_page = (
                name for name, box in boxes.items() if (box.page, box.turn) == (number, turn)
            )
            drawn |= {name: page.picture(cases[name], boxes[name]) for name in on_page}
    return drawn
