"""A paper's table as its spec holds it: under a name, and with one result in each row."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from keyword import iskeyword

from hipot.papers.table import WORDS, Entry, StructuredTable
from hipot.printed.cells import TableLayout, is_whole
from hipot.printed.numbers import parse_printed
from hipot.printed.pasted import with_decimal_points
from hipot.printed.structure import Heading, RepeatedCell, column_name, unfold
from hipot.spec.fields import slug

_RESERVED = {"row", "pi", "min", "max", "sum", "mean", "count", "sqrt", "defined", "across"}


@dataclass(frozen=True, eq=False)
class DraftTable:
    """The entries of a printed table, in the rows and the named columns that formulas see."""

    name: str
    table: StructuredTable
    labels: Sequence[str]
    """The names of the columns that say what a row is."""
    values: Sequence[str]
    rows: Sequence[tuple[Sequence[str], Sequence[Entry | None]]]

    @cached_property
    def places(self) -> dict[Entry, tuple[int, str]]:
        """The first row of each entry, from 0, and the name of its column."""
        return {
            entry: (number, name)
            for number, (_, entries) in reversed(list(enumerate(self.rows)))
            for name, entry in zip(self.values, entries, strict=True)
            if entry
        }

    @cached_property
    def keyed(self) -> bool:
        """Whether the labels tell the rows apart. Otherwise their numbers do."""
        keys = {slug(", ".join(own)) for own, _ in self.rows if own and all(map(_is_plain, own))}
        return len(keys) == len(self.rows)

    def column(self, name: str) -> list[Entry | None]:
        index = self.values.index(name)
        return [entries[index] for _, entries in self.rows]

    def key(self, row: int) -> list[str]:
        return list(self.rows[row][0]) if self.keyed else [str(row + 1)]

    def cell(self, entry: Entry) -> str:
        """Return the expression by which a formula reads an entry."""
        row, column = self.places[entry]
        key = ", ".join(map(repr, self.key(row))) if self.keyed else row + 1
        return f"{self.name}[{key}].{column}{'' if entry.number else '_remark'}"

    def cells(self, entries: Sequence[Entry]) -> str:
        """Return the expression for several entries: a slice of a column, or else a list."""
        rows, columns = zip(*(self.places[entry] for entry in entries), strict=True)
        if len(set(columns)) == 1 < len(rows) and rows[1] > rows[0]:
            steps = range(rows[0], rows[-1] + 1, rows[1] - rows[0])
            if list(steps) == list(rows):
                step = f":{steps.step}" if steps.step > 1 else ""
                return f"{self.name}.{columns[0]}[{steps.start}:{steps.stop}{step}]"
        return f"[{', '.join(map(self.cell, entries))}]"

    @property
    def decimal_mark(self) -> str:
        return "comma" if self.table.decimal_comma else "point"

    def declarations(self) -> dict[str, object]:
        """Return the keys of the spec's table that hold whichever way its cells are given."""
        numbers = {name: [e for e in self.column(name) if e and e.number] for name in self.values}
        counts = [name for name, cells in numbers.items() if cells and all(e.exact for e in cells)]
        key = {"key": list(self.labels)} if self.keyed else {}
        return {"where": self.table.where, **key, "exact": ["row", *counts]}

    def as_rows(self, numeric: Collection[str]) -> dict[str, object]:
        """Return the keys that give a spec the cells themselves, each with its page and box."""
        columns = self._texts(numeric)
        boxes = [
            {
                name: entry.cell.box
                for name, entry in zip(self.values, entries, strict=True)
                if entry and entry.cell.box
            }
            for _, entries in self.rows
        ]
        return {
            "columns": list(columns),
            "rows": with_decimal_points(zip(*columns.values(), strict=True), self.decimal_mark),
            "layout": TableLayout(boxes=boxes),
        }

    def as_csv(self, numeric: Collection[str]) -> str:
        """Return the cells as the text of a CSV file, with their digits as printed."""
        columns = [[name, *map(_inert, cells)] for name, cells in self._texts(numeric).items()]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
        return text.getvalue()

    def _texts(self, numeric: Collection[str]) -> dict[str, list[str]]:
        """Bold, underline and remarks get columns of their own, so that numbers stay numbers.

        In the `numeric` columns, which formulas read, a word such as "OOM" is a remark too.
        """
        columns = {"row": [str(number) for number in range(1, len(self.rows) + 1)]}
        for index, name in enumerate(self.labels):
            columns[name] = [labels[index] for labels, _ in self.rows]
        extra: dict[str, list[str]] = {}
        for name in self.values:
            values, remarks, styles = zip(
                *(_fields(entry, name in numeric) for entry in self.column(name)), strict=True
            )
            columns[name] = list(values)
            extra |= {f"{name}_remark": list(remarks), f"{name}_style": list(styles)}
        return columns | {name: cells for name, cells in extra.items() if any(cells)}


def _inert(text: str) -> str:
    """A spreadsheet must not take a paper's words for a formula."""
    active = re.match(r"[=@]|[-+].*[A-Za-z]", text)
    number = active and (parse_printed(text) or parse_printed(text.replace(",", ".")))
    return f"'{text}" if active and not number else text


def _fields(entry: Entry | None, numeric: bool) -> tuple[str, str, str]:
    if entry is None:
        return "", "", ""
    style = " ".join(["bold"] * entry.cell.bold + ["underlined"] * entry.cell.underlined)
    return ("", entry.cell.text, style) if numeric and not entry.number else (*entry.parts, style)


def _is_plain(label: str) -> bool:
    """Whether a spec reads it back as this very text."""
    if re.fullmatch(r"[1-9]\d{0,8}", label):
        return True
    styled = re.search(r"^[-=+@*_]|[\\<]", label) or WORDS["blank_like_label"].find(label)
    worded = re.search(r"[^\W\d]", label) and not parse_printed(label.replace(",", "."))
    return bool(worded) and not styled and label.isprintable()


def _spelt_out(title: str) -> str:
    """Reword a heading in ASCII, so that "Error (%)" and "Error" give different names."""
    letters = unicodedata.normalize("NFKD", title.replace("%", " pct ").replace("^", "")).lower()
    words = " ".join(re.findall(r"[a-z0-9]+", letters))[:40].strip()
    if iskeyword(words) or words in _RESERVED:
        return f"col {words}"
    return f"{words}s" if words.endswith((" remark", " style")) else words


def _names(titles: Iterable[str]) -> list[str]:
    names: list[str] = []
    for title in titles:
        stem = column_name(_spelt_out(title), "column")
        options = (stem, *(f"{stem}_{n}" for n in range(2, len(names) + 3)))
        names.append(next(name for name in options if name not in names))
    return names


def _title_from(texts: Sequence[str], usual: str) -> str:
    if any(map(WORDS["ett"].regex.fullmatch, texts)):
        return "dataset"
    return (
        "horizon"
        if {"96", "24"} & set(texts) and sum(map(is_whole, texts)) > len(texts) / 2
        else usual
    )


def _label_titles(table: StructuredTable) -> list[str]:
    """The corner of a header may name the columns beside it, and not the labels under it."""
    titles = []
    for column, heading in enumerate(table.headings[: table.stub]):
        texts = [labels[column] for labels in table.labels]
        corner = table.headings[: table.stub].count(heading) > 1 or not heading
        titles.append(_title_from(texts, "label" if corner else " ".join(heading)))
    return titles


def _level_titles(
    paths: Sequence[Heading], table: StructuredTable, taken: Sequence[str]
) -> list[str]:
    """Give a title to each level of the groups' headings, which are all of one depth."""
    models = any(map(WORDS["models"].find, table.corner)) and not any(
        map(WORDS["models"].find, taken)
    )
    return [
        _title_from(texts, "model" if models and level == 0 else "group")
        for level, texts in enumerate(zip(*paths, strict=True))
    ]


def _long(name: str, table: StructuredTable) -> DraftTable | None:
    """Unfold each group of columns, or each column if the measures head the rows, into rows."""
    by, columns = table.measure_column, range(table.stub, len(table.headings))
    # Each group is known by its first column.
    if by is None:
        named = dict.fromkeys(table.groups[c] for c in columns if table.naming[c])
        paths = {table.groups.index(group): group for group in named if group}
        if len(paths) < 2:
            return None
        own_group = {c: [n for n in paths if paths[n] == table.groups[c]] for c in columns}
    else:
        paths, own_group = {c: table.headings[c] for c in columns}, {c: [c] for c in columns}

    def title_at(row: int, column: int) -> str:
        named, heading = table.entries[row][column].named, table.headings[column]
        if by is not None:
            return named.measure.name if named and not named.rest else table.labels[row][by]
        if own_group[column]:
            return named.measure.name if named else heading[-1]
        return " ".join(heading)

    def without_measure(labels: Sequence[str]) -> tuple[str, ...]:
        return tuple(label for column, label in enumerate(labels) if column != by)

    labels = list(map(without_measure, table.labels))
    # A column in no group, such as a row's sample size, belongs to them all.
    groups = {column: own_group[column] or list(paths) for column in columns}
    try:
        long_rows = unfold(range(len(labels)) if by is None else labels, groups, title_at)
    except RepeatedCell:
        return None
    depth = max(map(len, paths.values()))
    paths = {group: (*path, *[""] * (depth - len(path))) for group, path in paths.items()}
    titles = without_measure(_label_titles(table))
    values = list(dict.fromkeys(title for long in long_rows for title in long.origins))
    names = _names([*titles, *_level_titles(list(paths.values()), table, titles), *values])
    rows = []
    for long in long_rows:
        entries = {title: table.entries[r][c] for title, (r, c) in long.origins.items()}
        rows.append(((*labels[long.first_row], *paths[long.group]), list(map(entries.get, values))))
    return DraftTable(name, table, names[: -len(values)], names[-len(values) :], rows)


def draft_table(name: str, table: StructuredTable) -> DraftTable:
    """Lay a table out for the spec: unfolded if its columns come in groups, or else as printed."""
    if table.columns and (long := _long(name, table)):
        return long
    names = _names([*_label_titles(table), *(" ".join(h) for h in table.headings[table.stub :])])
    rows = list(zip(table.labels, table.rows, strict=True))
    return DraftTable(name, table, names[: table.stub], names[table.stub :], rows)
