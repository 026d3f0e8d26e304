"""What is drawn on one page of a PDF: its words and its rules, each as a rectangle.

This is the only module that calls PDFium's low-level functions. A rule is a straight printed line,
such as the one under a table's header. PDFium's y runs up the page, so it is negated here.
"""

import ctypes
import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pypdfium2
import pypdfium2.raw as pdfium

from hipot.printed.cells import Box


@dataclass(eq=False, slots=True)
class Rect:
    """A rectangle on a page, in points. y runs down, so `top` is less than `bottom`."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        """Return the distance from the left edge to the right one."""
        return self.right - self.left

    @property
    def x(self) -> float:
        """Return the horizontal position of the centre."""
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        """Return the vertical position of the centre."""
        return (self.top + self.bottom) / 2

    @property
    def edges(self) -> tuple[float, float, float, float]:
        """Return the left, top, right and bottom edges, in the constructor's order."""
        return self.left, self.top, self.right, self.bottom

    def overlap_x(self, other: "Rect") -> float:
        """Return the width that both rectangles cover, or minus the gap between them."""
        # Spelt out, since this is the reader's innermost loop and min() takes thrice as long.
        right = self.right if self.right < other.right else other.right
        return right - (self.left if self.left > other.left else other.left)

    def overlap_y(self, other: "Rect") -> float:
        """Return the height that both rectangles cover, or minus the gap between them."""
        return min(self.bottom, other.bottom) - max(self.top, other.top)

    def overlaps(self, other: "Rect") -> bool:
        """Say whether the two rectangles have some area in common."""
        return self.overlap_x(other) > 0 and self.overlap_y(other) > 0

    def turned(self, quarters: int) -> "Rect":
        """Return this rectangle in the axes of text that runs at `quarters` turns anticlockwise."""
        left, top, right, bottom = self.edges
        for _ in range(quarters % 4):
            left, top, right, bottom = -bottom, left, -top, right
        return Rect(left, top, right, bottom)


def bounding_rect(rects: Iterable[Rect]) -> Rect:
    """Return the smallest rectangle that contains all of the given ones."""
    lefts, tops, rights, bottoms = zip(*(rect.edges for rect in rects), strict=True)
    return Rect(min(lefts), min(tops), max(rights), max(bottoms))


def rect_of(box: Box) -> Rect:
    """Return the rectangle of a cell's or a number's box, without its page and direction."""
    return Rect(box.left, box.top, box.right, box.bottom)


UNREADABLE = "\ufffd"
_BOLD = re.compile(
    r"(?i:bold|black|heavy|demi|-medi(?!um))|[.-]B[Id]?(\+\w+)?$|BX|CMB\d|CMMIB|SFB|[a-z]T[BZ]I?$"
)
_FIXED_PITCH = re.compile(r"(?i)courier|mono|cmtt|consol|MonL|sftt")
_ASCENT, _DESCENT = 0.72, 0.2
"""In ems. Fonts' own figures vary too much to tell lines apart by."""


@dataclass(eq=False, slots=True)
class Word(Rect):
    """A run of characters with no space, whose edges are in the axes of its own text.

    A superscript follows a caret, as in `10^-3`. `size` is the font size in points, and `turn` the
    direction of the text in quarter turns anticlockwise.
    """

    text: str
    size: float
    turn: int
    bold: bool
    fixed_pitch: bool
    hidden: bool
    """It is not painted, as with the text that OCR lays over a scan."""

    @property
    def baseline(self) -> float:
        """Return the y of the line on which the letters stand."""
        return self.bottom - _DESCENT * self.size


@dataclass(frozen=True, slots=True)
class _TextStyle:
    """The font, size and direction that all the characters of one PDF text object share."""

    font: str
    size: float
    turn: int | None
    """None for slanting text, such as a watermark."""
    bold: bool
    fixed_pitch: bool
    hidden: bool


def _style_of(
    text_page: pdfium.FPDF_TEXTPAGE, index: int, text_object: pdfium.FPDF_PAGEOBJECT
) -> _TextStyle:
    """Ask PDFium for the font, size, direction and weight of the character at `index`."""
    name, matrix = ctypes.create_string_buffer(256), pdfium.FS_MATRIX()
    pdfium.FPDFText_GetFontInfo(text_page, index, name, len(name), None)
    pdfium.FPDFText_GetMatrix(text_page, index, matrix)
    font = name.value.decode("latin-1")
    quarters = math.atan2(matrix.b, matrix.a) / (math.pi / 2)
    mode = pdfium.FPDFTextObj_GetTextRenderMode(text_object)
    return _TextStyle(
        font,
        abs(pdfium.FPDFText_GetFontSize(text_page, index)) * math.hypot(matrix.c, matrix.d),
        round(quarters) % 4 if abs(quarters - round(quarters)) < 0.05 else None,
        bool(_BOLD.search(font)) or mode == pdfium.FPDF_TEXTRENDERMODE_FILL_STROKE,
        bool(_FIXED_PITCH.search(font)),
        mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE,
    )


def _normalised(text: str) -> str:
    """Return the text with ligatures, mathematical alphabets and hyphens as plain characters.

    A character that cannot be printed becomes U+FFFD, so that it is not silently lost.
    """
    if text.isascii() and text.isprintable():
        return text
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = re.sub(
        "[\ufb00-\ufb06\U0001d400-\U0001d7ff]", lambda m: unicodedata.normalize("NFKC", m[0]), text
    )
    text = re.sub("[\u2010\u2011\u00ad]", "-", text)
    return "".join(c if c.isprintable() else UNREADABLE for c in text)


class _WordBuilder:
    """Gathers glyphs, in the order in which they are drawn, into `words`.

    `word` is the one being built. `font` and `raised` describe its last glyph, and `spaced` says
    that a space has followed that glyph.
    """

    def __init__(self) -> None:
        self.words: list[Word] = []
        self.word: Word | None = None
        self.font = ""
        self.raised = self.spaced = False

    def add(
        self, glyph: str, style: _TextStyle, left: float, right: float, baseline: float
    ) -> None:
        """Append a glyph to the current word if it is close enough, or else start a new word."""
        word, size = self.word, style.size
        if word is not None and word.turn == style.turn:
            rise, gap = word.baseline - baseline, left - word.right
            is_script = size < 0.9 * word.size and 0.1 < abs(rise) / word.size < 0.7
            on_baseline = abs(rise) < 0.2 * word.size and not self.spaced
            raised = is_script and rise > 0
            widest_gap = 0.4 if raised else 0.2 if word.text[-1].isupper() else 0.15
            if (is_script or on_baseline) and -1.1 < gap / word.size < widest_gap:
                if (
                    word.text.isdigit()
                    and glyph.isdigit()
                    and on_baseline
                    and style.font != self.font
                ):
                    word.text = UNREADABLE  # Some symbol fonts give a minus the code of a digit.
                word.text += f"^{glyph}" if raised and not self.raised else glyph
                word.right = max(word.right, right)
                if glyph.isdigit() and word.text[:-1].strip("+-\u2212(<.") == "":
                    word.bold = style.bold
                self.font, self.raised, self.spaced = style.font, raised, False
                return
        top, bottom = baseline - _ASCENT * size, baseline + _DESCENT * size
        looks = style.bold, style.fixed_pitch, style.hidden
        self.word = Word(left, top, right, bottom, glyph, size, style.turn or 0, *looks)
        self.words.append(self.word)
        self.font, self.raised, self.spaced = style.font, False, False


def read_words(text_page: pdfium.FPDF_TEXTPAGE) -> list[Word]:
    """Return the words of a page in drawing order, which for prose is reading order.

    Slanting text, such as a watermark, is left out.
    """
    builder, styles = _WordBuilder(), dict[bytes, _TextStyle]()
    box, x, y = pdfium.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    for index in range(pdfium.FPDFText_CountChars(text_page)):
        glyph = chr(min(pdfium.FPDFText_GetUnicode(text_page, index), 0x10FFFF))
        if glyph.isspace():
            # The spaces that PDFium guesses at split numbers that are set wide; the gap decides.
            overhangs = builder.word is not None and builder.word.text[-1] == "f"
            builder.spaced |= overhangs or not pdfium.FPDFText_IsGenerated(text_page, index)
            continue
        if glyph == "\x02" and pdfium.FPDFText_IsHyphen(text_page, index):
            glyph = "-"
        text_object = pdfium.FPDFText_GetTextObject(text_page, index)
        style = styles.get(key := bytes(text_object))
        if style is None:
            style = styles[key] = _style_of(text_page, index, text_object)
        if style.turn is None or style.size <= 0:
            continue
        pdfium.FPDFText_GetLooseCharBox(text_page, index, box)
        pdfium.FPDFText_GetCharOrigin(text_page, index, x, y)
        if style.turn == 0:
            builder.add(glyph, style, x.value, box.right, -y.value)
        else:
            origin = Rect(x.value, -y.value, x.value, -y.value).turned(style.turn)
            turned_box = Rect(box.left, -box.top, box.right, -box.bottom).turned(style.turn)
            builder.add(glyph, style, origin.left, turned_box.right, origin.top)
    for word in builder.words:
        word.text = _normalised(word.text)
    return builder.words


_THICKEST = 3.2
_MAX_OBJECTS = 20_000
_MAX_SEGMENTS = 2_000
"""Past these, it is a plot."""


def _is_thin(rect: Rect) -> bool:
    """Say whether a shape is narrow enough, in either direction, to be a printed line."""
    return min(rect.width, rect.bottom - rect.top) <= _THICKEST


def _rect_around(points: Sequence[tuple[float, float]]) -> Rect:
    """Return the rectangle around points in PDF coordinates, with y flipped to run down."""
    xs, ys = zip(*points, strict=True)
    return Rect(min(xs), -max(ys), max(xs), -min(ys))


def _strokes(path: pdfium.FPDF_PAGEOBJECT, matrix: pypdfium2.PdfMatrix) -> Iterator[Rect]:
    """Yield a rectangle for each side of a stroked path, or for each part of a filled one.

    A path that has a curve or very many segments is a drawing, and yields nothing.
    """
    fill, stroked = ctypes.c_int(), ctypes.c_int()
    pdfium.FPDFPath_GetDrawMode(path, fill, stroked)
    x, y = ctypes.c_float(), ctypes.c_float()
    subpaths: list[list[tuple[float, float]]] = []
    count = pdfium.FPDFPath_CountSegments(path)
    for index in range(count if count <= _MAX_SEGMENTS else 0):
        segment = pdfium.FPDFPath_GetPathSegment(path, index)
        kind = pdfium.FPDFPathSegment_GetType(segment)
        if kind == pdfium.FPDF_SEGMENT_BEZIERTO:
            return
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        if kind == pdfium.FPDF_SEGMENT_MOVETO or not subpaths:
            subpaths.append([])
        subpaths[-1].append(matrix.on_point(x.value, y.value))
    for points in subpaths:
        yield from (
            map(_rect_around, itertools.pairwise(points))
            if stroked.value
            else [_rect_around(points)]
        )


def read_rules(page: pypdfium2.PdfPage) -> list[Rect]:
    """Return the straight lines on a page: thin paths, and thin images drawn in their place."""
    shapes: list[Rect] = []
    transforms = [pypdfium2.PdfMatrix()]
    for item in itertools.islice(page.get_objects(max_depth=4), _MAX_OBJECTS):
        del transforms[item.level + 1 :]
        if item.type == pdfium.FPDF_PAGEOBJ_FORM:
            transforms.append(item.get_matrix().multiply(transforms[-1]))
        elif item.type == pdfium.FPDF_PAGEOBJ_PATH:
            shapes += _strokes(item.raw, item.get_matrix().multiply(transforms[-1]))
        elif item.type == pdfium.FPDF_PAGEOBJ_IMAGE:
            left, bottom, right, top = transforms[-1].on_rect(*item.get_bounds())
            shapes.append(Rect(left, -top, right, -bottom))
    return list(filter(_is_thin, shapes))


def horizontal_rules_in(rules: Sequence[Rect]) -> list[Rect]:
    """Return the horizontal lines, with touching pieces joined and their thickness removed."""
    horizontal = sorted((r for r in rules if r.width > r.bottom - r.top), key=lambda rule: rule.y)
    levels: list[list[Rect]] = []
    for rule in horizontal:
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


def vertical_rules_in(rules: Sequence[Rect]) -> list[Rect]:
    """Return the vertical lines, with touching pieces joined and their thickness removed."""
    return [rule.turned(-1) for rule in horizontal_rules_in([rule.turned(1) for rule in rules])]
