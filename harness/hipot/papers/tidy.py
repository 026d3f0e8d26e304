"""A table with one result in each row, as its CSV has it."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from keyword import iskeyword

from hipot.papers.shapes import is_whole
from hipot.papers.table import Entry, Table
from hipot.printed.numbers import parse_printed
from hipot.spec.fields import slug

DATA_SET = re.compile(r"(?i)ETT[\s_-]*(?:small)?[\s_-]*([hm])[\s_]*([12])")
_MODELS = re.compile(r"(?i)(method|model)s?")
_RESERVED = {"row", "pi", "min", "max", "sum", "mean", "count", "sqrt", "defined", "across"}


@dataclass(frozen=True)
class Tidy:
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

    def to_csv(self, numeric: Collection[str] = ()) -> str:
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
        columns |= {name: own for name, own in extra.items() if any(own)}
        text = io.StringIO()
        rows = zip(*([name, *map(_inert, own)] for name, own in columns.items()), strict=True)
        csv.writer(text, lineterminator="\n").writerows(rows)
        return text.getvalue()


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
    styled = re.search(r"^[-=+@*_]|[\\<]|(?i:^(n/?a|nan|none|null|n\.?[ds]\.?)$)", label)
    worded = re.search(r"[^\W\d]", label) and not parse_printed(label.replace(",", "."))
    return bool(worded) and not styled and label.isprintable()


def _names(titles: Iterable[str]) -> list[str]:
    names: list[str] = []
    for title in titles:
        letters = unicodedata.normalize(
            "NFKD", title.replace("%", " pct ").replace("^", "")
        ).lower()
        stem = "_".join(re.findall(r"[a-z0-9]+", letters))[:40].strip("_") or "column"
        stem = f"col_{stem}" if stem[0].isdigit() or iskeyword(stem) or stem in _RESERVED else stem
        stem += "s" * stem.endswith(("_remark", "_style"))
        options = (stem, *(f"{stem}_{n}" for n in range(2, len(names) + 3)))
        names.append(next(name for name in options if name not in names))
    return names


def _title_from(texts: Sequence[str], usual: str) -> str:
    if any(map(DATA_SET.fullmatch, texts)):
        return "dataset"
    return (
        "horizon"
        if {"96", "24"} & set(texts) and sum(map(is_whole, texts)) > len(texts) / 2
        else usual
    )


def _label_titles(table: Table) -> list[str]:
    """The corner of a header may name the columns beside it, and not the labels under it."""
    titles = []
    for column, heading in enumerate(table.headings[: table.stub]):
        texts = [labels[column] for labels in table.labels]
        corner = table.headings[: table.stub].count(heading) > 1 or not heading
        titles.append(_title_from(texts, "label" if corner else " ".join(heading)))
    return titles


def _levels(
    paths: Sequence[tuple[str, ...]], table: Table, taken: Sequence[str]
) -> tuple[list[str], dict[tuple[str, ...], tuple[str, ...]]]:
    """Titles for the levels of some headings, and each heading filled up to that depth."""
    depth = max(map(len, paths))
    filled = {path: (*path, *[""] * (depth - len(path))) for path in paths}
    corner = [text for heading in table.headings[: table.stub] for text in heading]
    models = any(map(_MODELS.fullmatch, corner)) and not any(map(_MODELS.fullmatch, taken))
    titles = [
        _title_from(
            [path[level] for path in filled.values()], "model" if models and not level else "group"
        )
        for level in range(depth)
    ]
    return titles, filled


def _title(entry: Entry, plain: str) -> str:
    return entry.named.measure.name if entry.named else plain


def _long(table: Table) -> Tidy | None:
    """Each group of columns as rows of its own, or each column if the measures head the rows."""
    titles, by = _label_titles(table), table.measure_column
    cells: dict[tuple[object, ...], dict[str, Entry]] = defaultdict(dict)
    labels: dict[tuple[object, ...], tuple[str, ...]] = {}
    if by is None:
        paths = list(
            dict.fromkeys(
                g for g, named in zip(table.groups, table.naming, strict=True) if named and g
            )
        )
    else:
        paths, titles = list(table.headings[table.stub :]), titles[:by] + titles[by + 1 :]
    if len(paths) < 2 and by is None:
        return None
    more, filled = _levels(paths, table, titles)
    for entry in (entry for row in table.rows for entry in row):
        heading, own = table.headings[entry.column], table.labels[entry.row]
        if by is not None:
            rest = entry.named and entry.named.rest
            key = (*own[:by], *own[by + 1 :], entry.column)
            targets, title = (
                {key: (*own[:by], *own[by + 1 :], *filled[heading])},
                own[by] if rest else _title(entry, own[by]),
            )
        elif (group := table.groups[entry.column]) in filled:
            targets, title = (
                {(entry.row, group): (*own, *filled[group])},
                _title(entry, heading[-1]),
            )
        else:  # It belongs to the whole row.
            targets, title = {(entry.row, g): (*own, *filled[g]) for g in paths}, " ".join(heading)
        for target, said in targets.items():
            if cells[target].setdefault(title, entry) is not entry:
                return None
            labels[target] = said
    values = list(dict.fromkeys(title for own in cells.values() for title in own))
    names = _names([*titles, *more, *values])
    rows = [(labels[key], [own.get(title) for title in values]) for key, own in cells.items()]
    return Tidy(names[: -len(values)], names[-len(values) :], rows)


def tidy(table: Table) -> Tidy:
    if table.columns and (long := _long(table)):
        return long
    names = _names([*_label_titles(table), *(" ".join(h) for h in table.headings[table.stub :])])
    return Tidy(
        names[: table.stub], names[table.stub :], list(zip(table.labels, table.rows, strict=True))
    )
