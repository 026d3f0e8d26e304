"""A page as a list of blocks, such as headings and tables, which Markdown and HTML each render.

All text in a block is plain text. Much of it comes from specs and data files, so each renderer
escapes it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from hipot.results import Verdict

VERDICT_COLUMN = "Verdict"
"""The heading of a table's column of verdicts, which HTML shows as coloured badges."""


@dataclass(frozen=True)
class HeadingBlock:
    """A heading, of which level 1 is the highest."""

    level: int
    text: str
    spec: str = ""
    """The spec whose page starts here, for a `Link` to it."""


@dataclass(frozen=True)
class Paragraph:
    """A paragraph of text, after a `lead` in bold and before a `tail` in italics."""

    text: str = ""
    lead: str = ""
    tail: str = ""

    def __str__(self) -> str:
        """Return the lead, the text and the tail as one line of plain text."""
        return " ".join(filter(None, [self.lead, self.text, self.tail]))


@dataclass(frozen=True)
class ListBlock:
    """A list of paragraphs, with bullets or numbers."""

    items: Sequence[Paragraph]
    numbered: bool = False


@dataclass(frozen=True)
class Link:
    """A link to the page of one spec."""

    text: str
    spec: str


@dataclass(frozen=True)
class TableBlock:
    """A table with a heading for each column. A cell of None is empty."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    verdicts: Sequence[Verdict] = ()
    """The verdict of each row, if a reader may filter the rows by it."""

    def as_text(self) -> tuple[list[str], list[list[str]]]:
        """Return the headings and the rows as text, without columns that are empty throughout."""
        cells = [["" if cell is None else one_line(cell) for cell in row] for row in self.rows]
        kept = [index for index in range(len(self.columns)) if any(row[index] for row in cells)]
        return [self.columns[i] for i in kept], [[row[i] for i in kept] for row in cells]


@dataclass(frozen=True)
class Math:
    """An equation that is shown on a line of its own."""

    latex: str


@dataclass(frozen=True)
class Picture:
    """An image, with a description for readers who cannot see it."""

    path: str
    """The path of the image within the report's folder."""
    description: str


@dataclass(frozen=True)
class FoldedBlock:
    """Blocks that open on a click on their summary. Markdown cannot fold, and leaves them out."""

    summary: Paragraph
    blocks: Sequence["Block"]
    verdicts: Sequence[Verdict] = ()
    """The verdict of each cell within, to be counted beside the summary."""


@dataclass(frozen=True)
class FilteredClaims:
    """Claims that a reader can narrow to one verdict. Markdown shows `overview` instead."""

    claims: Sequence[FoldedBlock]
    overview: TableBlock


Block = (
    HeadingBlock
    | Paragraph
    | ListBlock
    | Link
    | TableBlock
    | Math
    | Picture
    | FoldedBlock
    | FilteredClaims
)


def one_line(value: object) -> str:
    """Return a value as text on one line, with single spaces for breaks and control characters."""
    text = str(value)
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " for c in text)
    return " ".join(text.split())


def with_distinct_headings(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the blocks, with a number such as "(2)" added to each heading that repeats another.

    Headings come from users' specs too, so two can be equal whatever we choose for ours.
    """
    seen: Counter[str] = Counter()
    for block in blocks:
        if not isinstance(block, HeadingBlock):
            yield block
            continue
        text = first = one_line(block.text)
        while seen[text.casefold()]:
            seen[first.casefold()] += 1
            text = f"{first} ({seen[first.casefold()]})"
        seen[text.casefold()] += 1
        yield replace(block, text=text)
