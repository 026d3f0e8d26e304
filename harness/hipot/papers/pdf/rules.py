"""The straight lines of a page."""

import ctypes
import itertools
from collections.abc import Iterator, Sequence

import pypdfium2
import pypdfium2.raw as pdfium

from hipot.papers.pdf.geometry import Rect

_THICKEST = 3.2
_MAX_OBJECTS = 20_000
_MAX_SEGMENTS = 2_000
"""Past these, it is a plot."""


def _is_thin(rect: Rect) -> bool:
    return min(rect.width, rect.bottom - rect.top) <= _THICKEST


def _box(points: Sequence[tuple[float, float]]) -> Rect:
    xs, ys = zip(*points, strict=True)
    return Rect(min(xs), -max(ys), max(xs), -min(ys))


def _strokes(path: pdfium.FPDF_PAGEOBJECT, matrix: pypdfium2.PdfMatrix) -> Iterator[Rect]:
    """The sides of a stroked path, or the thin parts of a filled one."""
    fill, stroked = ctypes.c_int(), ctypes.c_int()
    pdfium.FPDFPath_GetDrawMode(path, fill, stroked)
    x, y = ctypes.c_float(), ctypes.c_float()
    parts: list[list[tuple[float, float]]] = []
    count = pdfium.FPDFPath_CountSegments(path)
    for index in range(count if count <= _MAX_SEGMENTS else 0):
        segment = pdfium.FPDFPath_GetPathSegment(path, index)
        kind = pdfium.FPDFPathSegment_GetType(segment)
        if kind == pdfium.FPDF_SEGMENT_BEZIERTO:
            return
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        if kind == pdfium.FPDF_SEGMENT_MOVETO or not parts:
            parts.append([])
        parts[-1].append(matrix.on_point(x.value, y.value))
    for points in parts:
        yield from map(_box, itertools.pairwise(points)) if stroked.value else [_box(points)]


def read_rules(page: pypdfium2.PdfPage) -> list[Rect]:
    """Thin paths, and the thin images that some programs draw in their place."""
    found: list[Rect] = []
    outer = [pypdfium2.PdfMatrix()]
    for item in itertools.islice(page.get_objects(max_depth=4), _MAX_OBJECTS):
        del outer[item.level + 1 :]
        if item.type == pdfium.FPDF_PAGEOBJ_FORM:
            outer.append(item.get_matrix().multiply(outer[-1]))
        elif item.type == pdfium.FPDF_PAGEOBJ_PATH:
            found += _strokes(item.raw, item.get_matrix().multiply(outer[-1]))
        elif item.type == pdfium.FPDF_PAGEOBJ_IMAGE:
            left, bottom, right, top = outer[-1].on_rect(*item.get_bounds())
            found.append(Rect(left, -top, right, -bottom))
    return list(filter(_is_thin, found))


def level_rules(rules: Sequence[Rect]) -> list[Rect]:
    """Those that run across, with the pieces of each joined and no thickness left."""
    across = sorted((r for r in rules if r.width > r.bottom - r.top), key=lambda rule: rule.y)
    levels: list[list[Rect]] = []
    for rule in across:
        if not levels or rule.y - levels[-1][0].y > 0.6:
            levels.append([])
        levels[-1].append(rule)
    joined: list[Rect] = []
    for level in levels:
        y = level[0].y
        for rule in sorted(level, key=lambda rule: rule.left):
            if joined and joined[-1].top == y and rule.left - joined[-1].right < 1.6:
                joined[-1].right = max(joined[-1].right, rule.right)
            else:
                joined.append(Rect(rule.left, y, rule.right, y))
    return [rule for rule in joined if rule.width > 4]


def upright_rules(rules: Sequence[Rect]) -> list[Rect]:
    return [rule.turned(-1) for rule in level_rules([rule.turned(1) for rule in rules])]
