"""Rectangles on a page, with y running down."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(eq=False, slots=True)
class Rect:
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def edges(self) -> tuple[float, float, float, float]:
        return self.left, self.top, self.right, self.bottom

    def shares_x(self, other: "Rect") -> float:
        """The width that both cover; less than zero, the gap between them."""
        # Spelt out, since this is the reader's innermost loop and min() takes thrice as long.
        right = self.right if self.right < other.right else other.right
        return right - (self.left if self.left > other.left else other.left)

    def shares_y(self, other: "Rect") -> float:
        return min(self.bottom, other.bottom) - max(self.top, other.top)

    def meets(self, other: "Rect") -> bool:
        return self.shares_x(other) > 0 and self.shares_y(other) > 0

    def turned(self, quarters: int) -> "Rect":
        """As seen by a reader of text that is turned so many quarters anticlockwise."""
        left, top, right, bottom = self.edges
        for _ in range(quarters % 4):
            left, top, right, bottom = -bottom, left, -top, right
        return Rect(left, top, right, bottom)


def around(rects: Iterable[Rect]) -> Rect:
    lefts, tops, rights, bottoms = zip(*(rect.edges for rect in rects), strict=True)
    return Rect(min(lefts), min(tops), max(rights), max(bottoms))
