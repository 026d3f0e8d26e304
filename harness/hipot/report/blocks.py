"""A page as a list of blocks, which Markdown and HTML each render. All their text is plain text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from hipot.results import Verdict


@dataclass(frozen=True)
class HeadingBlock:
    level: int
    text: str
    spec: str = ""
    """The spec whose page starts here, for a `Link` to it."""


@dataclass(frozen=True)
class Paragraph:
    """`lead` comes first, in bold, and `tail` last, in italics."""

    text: str = ""
    lead: str = ""
    tail: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, [self.lead, self.text, self.tail]))


@dataclass(frozen=True)
class ListBlock:
    items: Sequence[Paragraph]
    numbered: bool = False


@dataclass(frozen=True)
class Link:
    text: str
    spec: str


@dataclass(frozen=True)
class TableBlock:
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    verdicts: Sequence[Verdict] = ()
    """Of each row, for a `Filtered` list to choose by."""

    def shown(self) -> tuple[list[str], list[list[str]]]:
        """As text, without the columns that are empty throughout."""
        cells = [["" if cell is None else one_line(cell) for cell in row] for row in self.rows]
        kept = [index for index in range(len(self.columns)) if any(row[index] for row in cells)]
        return [self.columns[i] for i in kept], [[row[i] for i in kept] for row in cells]


@dataclass(frozen=True)
class Math:
    latex: str


@dataclass(frozen=True)
class Picture:
    path: str
    """Within the report's folder."""
    description: str


@dataclass(frozen=True)
class FoldedBlock:
    """Working that opens on a click. Markdown has no room for it, and leaves it out."""

    summary: Paragraph
    blocks: Sequence["Block"]
    verdicts: Sequence[Verdict] = ()
    """One for each cell within."""


@dataclass(frozen=True)
class Filtered:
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
    | Filtered
)


def one_line(value: object) -> str:
    text = str(value)
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " for c in text)
    return " ".join(text.split())


def with_distinct_headings(blocks: Iterable[Block]) -> Iterator[Block]:
    """Headings come from users' specs too, so two can be equal whatever we choose for ours."""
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
