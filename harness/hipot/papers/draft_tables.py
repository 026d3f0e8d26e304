"""A paper's table as its spec holds it: under a name, with named columns and a result in each row.

A wide table, with an MSE and an MAE column for each model, is unfolded into a long one with the
columns `model`, `mse` and `mae`, so that one claim can cover every row. Others stay as printed.
"""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from keyword import iskeyword

from hipot.papers.table import WORDS, StructuredTable, TableEntry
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
    structured: StructuredTable
    labels: Sequence[str]
    """The names of the columns that say what a row is."""
    values: Sequence[str]
    """The names of the other columns, which hold entries."""
    rows: Sequence[tuple[Sequence[str], Sequence[TableEntry | None]]]
    """Each row's labels and its entries, in the order of those names."""

    @cached_property
    def places(self) -> dict[TableEntry, tuple[int, str]]:
        """Map each entry to the first row, from 0, in which it stands, and its column's name."""
        return {
            entry: (number, name)
            for number, (_, entries) in reversed(list(enumerate(self.rows)))
            for name, entry in zip(self.values, entries, strict=True)
            if entry
        }

    @cached_property
    def keyed(self) -> bool:
        """Say whether the labels tell all rows apart, so that formulas can name rows by them."""
        keys = {
            slug(", ".join(labels))
            for labels, _ in self.rows
            if labels and all(map(_can_be_key, labels))
        }
        return len(keys) == len(self.rows)

    def column(self, name: str) -> list[TableEntry | None]:
        """Return the entries of the named column, with None where a row has none."""
        index = self.values.index(name)
        return [entries[index] for _, entries in self.rows]

    def key(self, row: int) -> list[str]:
        """Return what identifies a row in the spec: its labels, or else its number from 1."""
        return list(self.rows[row][0]) if self.keyed else [str(row + 1)]

    def cell(self, entry: TableEntry) -> str:
        """Return the expression by which a formula reads an entry: `table2['ETTh1', '96'].mae`."""
        row, column = self.places[entry]
        key = ", ".join(map(repr, self.key(row))) if self.keyed else row + 1
        return f"{self.name}[{key}].{column}{'' if entry.number else '_remark'}"

    def cells(self, entries: Sequence[TableEntry]) -> str:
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
        """Return "comma" or "point", whichever the table's numbers are printed with."""
        return "comma" if self.structured.decimal_comma else "point"

    def declarations(self) -> dict[str, object]:
        """Return the table's `where`, `key` and `exact` fields, for a spec in memory or on disk."""
        numbers = {name: [e for e in self.column(name) if e and e.number] for name in self.values}
        counts = [name for name, cells in numbers.items() if cells and all(e.exact for e in cells)]
        key = {"key": list(self.labels)} if self.keyed else {}
        return {"where": self.structured.where, **key, "exact": ["row", *counts]}

    def as_rows(self, numeric: Collection[str]) -> dict[str, object]:
        """Return the fields that give a spec in memory the cells, each with its page and box.

        `numeric` names the columns that claims read as numbers.
        """
        columns = self._column_texts(numeric)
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
        columns = [
            [name, *map(_safe_for_spreadsheets, cells)]
            for name, cells in self._column_texts(numeric).items()
        ]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
        return text.getvalue()

    def _column_texts(self, numeric: Collection[str]) -> dict[str, list[str]]:
        """Return the cells' text by column, with emphasis and remarks in columns of their own.

        So `mae` may gain `mae_style` and `mae_remark`, and its numbers stay numbers. In the
        `numeric` columns, which formulas read, a word such as "OOM" is a remark too.
        """
        columns = {"row": [str(number) for number in range(1, len(self.rows) + 1)]}
        for index, name in enumerate(self.labels):
            columns[name] = [labels[index] for labels, _ in self.rows]
        extra: dict[str, list[str]] = {}
        for name in self.values:
            values, remarks, styles = zip(
                *(_value_remark_and_style(entry, name in numeric) for entry in self.column(name)),
                strict=True,
            )
            columns[name] = list(values)
            extra |= {f"{name}_remark": list(remarks), f"{name}_style": list(styles)}
        return columns | {name: cells for name, cells in extra.items() if any(cells)}


def _safe_for_spreadsheets(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula, such as `=cmd()`."""
    like_formula = re.match(r"[=@]|[-+].*[A-Za-z]", text)
    number = like_formula and (parse_printed(text) or parse_printed(text.replace(",", ".")))
    return f"'{text}" if like_formula and not number else text


def _value_remark_and_style(entry: TableEntry | None, numeric: bool) -> tuple[str, str, str]:
    """Split a cell into its value, any remark, and its emphasis, such as "bold underlined".

    In a `numeric` column, all the text of a cell that is no number is its remark.
    """
    if entry is None:
        return "", "", ""
    emphases = {"bold": entry.cell.bold, "underlined": entry.cell.underlined}
    style = " ".join(name for name, is_set in emphases.items() if is_set)
    if numeric and not entry.number:
        return "", entry.cell.text, style
    return *entry.number_and_remark, style


def _can_be_key(label: str) -> bool:
    """Say whether a spec would read a row's label back as this very text, and not as a number.

    Nor may it look like a blank or like markup. Only such a label can identify its row.
    """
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


def _column_names(titles: Iterable[str]) -> list[str]:
    """Turn headings into distinct names that formulas can use, such as `error_pct` or `mae_2`."""
    names: list[str] = []
    for title in titles:
        stem = column_name(_spelt_out(title), "column")
        options = (stem, *(f"{stem}_{n}" for n in range(2, len(names) + 3)))
        names.append(next(name for name in options if name not in names))
    return names


def _title_from(texts: Sequence[str], default: str) -> str:
    """Title a column of labels "dataset" or "horizon" if its texts show that, or else `default`."""
    if any(map(WORDS["ett"].regex.fullmatch, texts)):
        return "dataset"
    mostly_whole = sum(map(is_whole, texts)) > len(texts) / 2
    return "horizon" if mostly_whole and {"96", "24"} & set(texts) else default


def _label_titles(table: StructuredTable) -> list[str]:
    """Return a title for each column of row labels, from its contents or else its heading.

    A heading that several of them share is not used, since it may name the columns beside it.
    """
    titles = []
    for column, heading in enumerate(table.headings[: table.stub_width]):
        texts = [labels[column] for labels in table.labels]
        unheaded = table.headings[: table.stub_width].count(heading) > 1 or not heading
        titles.append(_title_from(texts, "label" if unheaded else " ".join(heading)))
    return titles


def _level_titles(
    paths: Sequence[Heading], table: StructuredTable, taken: Sequence[str]
) -> list[str]:
    """Title each level of the headings that unfold into labels, such as "model" or "group".

    `paths` are the headings of each group of columns, and `taken` the titles of the rows' labels.
    """
    names_models = WORDS["models"].find
    by_model = any(map(names_models, table.corner)) and not any(map(names_models, taken))
    return [
        _title_from(texts, "model" if by_model and level == 0 else "group")
        for level, texts in enumerate(zip(*paths, strict=True))
    ]


def _unfolded(name: str, table: StructuredTable) -> DraftTable | None:
    """Unfold a wide table into one row for each printed row and group of columns, if it can be.

    If each measure has a row of its own, those rows are gathered and every column is a group. The
    result is None if the columns are not in groups, or two cells would land in one place.
    """
    measure_column, columns = table.measure_column, range(table.stub_width, len(table.headings))
    # Each group is known by its first column.
    if measure_column is None:
        named = dict.fromkeys(table.groups[c] for c in columns if table.named_measures[c])
        paths = {table.groups.index(group): group for group in named if group}
        if len(paths) < 2:
            return None
        groups_of = {c: [n for n in paths if paths[n] == table.groups[c]] for c in columns}
    else:
        paths, groups_of = {c: table.headings[c] for c in columns}, {c: [c] for c in columns}

    def title_at(row: int, column: int) -> str:
        """Return the title of the unfolded column in which a printed cell belongs."""
        named, heading = table.entries[row][column].named_measure, table.headings[column]
        if measure_column is not None:
            label = table.labels[row][measure_column]
            return named.measure.name if named and not named.other_words else label
        if groups_of[column]:
            return named.measure.name if named else heading[-1]
        return " ".join(heading)

    def without_measure(labels: Sequence[str]) -> tuple[str, ...]:
        """Return a row's labels without the one that names its measure, if it has one."""
        return tuple(label for column, label in enumerate(labels) if column != measure_column)

    labels = list(map(without_measure, table.labels))
    # A column in no group, such as a row's sample size, belongs to them all.
    groups = {column: groups_of[column] or list(paths) for column in columns}
    lines = range(len(labels)) if measure_column is None else labels
    try:
        long_rows = unfold(lines, groups, title_at)
    except RepeatedCell:
        return None
    depth = max(map(len, paths.values()))
    paths = {group: (*path, *[""] * (depth - len(path))) for group, path in paths.items()}
    titles = without_measure(_label_titles(table))
    values = list(dict.fromkeys(title for long_row in long_rows for title in long_row.origins))
    names = _column_names([*titles, *_level_titles(list(paths.values()), table, titles), *values])
    rows = []
    for long_row in long_rows:
        entries = {title: table.entries[r][c] for title, (r, c) in long_row.origins.items()}
        row_labels = (*labels[long_row.first_row], *paths[long_row.group])
        rows.append((row_labels, list(map(entries.get, values))))
    return DraftTable(name, table, names[: -len(values)], names[-len(values) :], rows)


def lay_out_table(name: str, table: StructuredTable) -> DraftTable:
    """Lay a table out for the spec: unfolded if its columns come in groups, or else as printed."""
    if table.columns and (unfolded := _unfolded(name, table)):
        return unfolded
    value_titles = map(" ".join, table.headings[table.stub_width :])
    names = _column_names([*_label_titles(table), *value_titles])
    rows = list(zip(table.labels, table.rows, strict=True))
    return DraftTable(name, table, names[: table.stub_width], names[table.stub_width :], rows)
