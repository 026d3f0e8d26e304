"""A table whose structure is known: each value has its labels, its headings and its measure.

- A *label* names a row. The labels fill the first `stub_width` columns.
- A *heading* names a column. A column may have several, one above the other.
- An *entry* is one cell of the body, which knows its labels and headings.
- A *measure* is a quantity that a heading or a label can name, such as RMSE or a p-value.
- A *score* is a measure that has a better direction, as an error or an accuracy has.
- A *result* is the entries that belong together, such as one model's MSE and MAE on one data set.

A new measure is a line of `MEASURES`, with its spellings in `words.toml`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from hipot.papers.document import PrintedTable
from hipot.printed.cells import PrintedCell, decimals, is_numeric, is_whole
from hipot.printed.numbers import Printed, parse_printed
from hipot.word_lists import word_lists

WORDS = word_lists("papers")
Better = Literal["lower", "higher"]


@dataclass(frozen=True)
class Measure:
    """A quantity that tables report, such as RMSE.

    `name` is its key in a result and `title` its name in a sentence. `better` says which way a
    score improves, and is None for other quantities, such as a count or a p-value.
    """

    name: str
    title: str
    better: Better | None = None


MEASURES = (
    Measure("rmse", "RMSE", "lower"),
    Measure("mse", "MSE", "lower"),
    Measure("mae", "MAE", "lower"),
    Measure("smape", "sMAPE", "lower"),
    Measure("mape", "MAPE", "lower"),
    Measure("r2", "R²", "higher"),
    Measure("accuracy", "accuracy", "higher"),
    Measure("precision", "precision", "higher"),
    Measure("recall", "recall", "higher"),
    Measure("specificity", "specificity", "higher"),
    Measure("f1", "F1", "higher"),
    Measure("auc", "AUC", "higher"),
    Measure("p", "p"),
    Measure("r", "r"),
    Measure("t", "t"),
    Measure("f", "F"),
    Measure("z", "z"),
    Measure("chi2", "chi-square"),
    Measure("df1", "df1"),
    Measure("df2", "df2"),
    Measure("df", "df"),
    Measure("se", "the standard error"),
    Measure("estimate", "the estimate"),
    Measure("n", "n"),
    Measure("percent", "the percentage"),
    Measure("tp", "TP"),
    Measure("fp", "FP"),
    Measure("fn", "FN"),
    Measure("tn", "TN"),
)
MEASURE_BY_NAME = {measure.name: measure for measure in MEASURES}
_PATTERNS = [
    (
        measure,
        re.compile(rf"(?i)(?<![^\W_])(?:{WORDS[f'measure_{measure.name}'].pattern})(?![^\W_])"),
    )
    for measure in MEASURES
]
_BRACKETED = re.compile(r"\s*(\([^()]*\)|\[[^\[\]]*\]|(?<=\w)/(°?[a-zA-Z]{1,3}|%)$|(?<=\w) ?%$)")
_DECORATION = re.compile(r"[\u2191\u2193*\u2217\u2020\u2021]|\^[a-z](,[a-z])*$")
DERIVED = WORDS["derived"]
"""The words of a label whose values are derived from scores, such as gains, ranks or deviations."""


@dataclass(frozen=True)
class NamedMeasure:
    """A measure, as one heading names it."""

    measure: Measure
    other_words: str
    """The rest of the heading, such as "Test" of "Test MAE (kW)"."""
    bracketed: str
    """What stands in brackets: a unit, a scale or a qualifier."""


@lru_cache(maxsize=8192)
def measure_named_in(heading: str) -> NamedMeasure | None:
    """Return the measure that a heading such as "Test MAE (kW)" names, if it names just one."""
    text = _DECORATION.sub("", heading[:200]).strip()
    brackets = [match[1].strip("()[]/ ") for match in _BRACKETED.finditer(text)]
    words = _BRACKETED.sub("", text).strip() or " ".join(brackets)
    measures = []
    for measure, pattern in _PATTERNS:
        if pattern.search(words):
            measures.append(measure)
            words = pattern.sub(" ", words)
    if not measures:
        return _score_in_brackets(words, brackets)
    if len(measures) > 1:
        return None
    qualifiers = [
        bracket
        for bracket in brackets
        if not (named := measure_named_in(bracket)) or named.measure is not measures[0]
    ]
    return NamedMeasure(measures[0], " ".join(words.split()).strip(" -_,:"), " ".join(qualifiers))


def _score_in_brackets(words: str, brackets: Sequence[str]) -> NamedMeasure | None:
    """Return the score that a heading names only in brackets, as "Test error (RMSE)" does.

    The `words` outside them are kept unless they just spell the score out, since they may name its
    split, or make it another thing, as "CV" does.
    """
    for named in map(measure_named_in, brackets):
        if named and named.measure.better:
            initials = "".join(re.findall(r"\b\w", words)).upper()
            spelt_out = initials in brackets or WORDS["spelt_out_score"].find(words)
            return named if spelt_out else replace(named, other_words=words)
    return None


def scores_mentioned_in(text: str) -> set[Measure]:
    """Return the error and accuracy scores, such as MSE or F1, that a text names anywhere."""
    return {measure for measure, pattern in _PATTERNS if measure.better and pattern.search(text)}


_REMARK = re.compile(r"(?<=[\d%*])\s*([(\[].*|[\u2191\u2193\u0394\u2206].*)")


@dataclass(frozen=True, eq=False)
class TableEntry:
    """One cell of a table's body, by its row and column from 0, with what the table says of it."""

    table: "StructuredTable"
    row: int
    column: int

    @property
    def cell(self) -> PrintedCell:
        """Return the cell as printed, with its text, its emphasis and its place on the page."""
        return self.table.body[self.row][self.column]

    @cached_property
    def number_and_remark(self) -> tuple[str, str]:
        """Split the cell's text into its number and any remark after it: `0.20`, `(Δ = +0.01)`.

        A spread, as in `0.20 (0.01)`, is part of the number. Other text comes back whole.
        """
        text = self.cell.text
        if is_numeric(text) and not self.table.parse_number(text):
            remark = _REMARK.search(text)
            if remark and self.table.parse_number(text[: remark.start()]):
                return text[: remark.start()], remark[1]
        return text, ""

    @cached_property
    def number(self) -> Printed | None:
        """Return the cell's number with its rounding interval, or None if it holds no number."""
        return self.table.parse_number(self.number_and_remark[0])

    @property
    def value(self) -> float:
        """Return the cell's number at face value, or NaN if it holds no number."""
        return self.number.value if self.number else float("nan")

    @property
    def exact(self) -> bool:
        """Say whether the cell is in a column of counts, and so has not been rounded."""
        return self.column in self.table.count_columns

    @property
    def labels(self) -> tuple[str, ...]:
        """Return the labels of the cell's row, followed by the headings of its column."""
        return (*self.table.labels[self.row], *self.table.headings[self.column])

    @property
    def label(self) -> str:
        """Name the cell for a reader, such as "ETTh1, 96, DLinear, MAE", or else by its row."""
        return ", ".join(filter(None, self.labels)) or f"row {self.row + 1}"

    @property
    def named_measure(self) -> NamedMeasure | None:
        """Return the measure, such as MAE, that the cell's heading or row label names, if any."""
        return self.table.named_measures[self.measure_index]

    @property
    def measure_name(self) -> str:
        """Return the key of the cell's measure, such as "mae", or an empty string for none."""
        return self.named_measure.measure.name if self.named_measure else ""

    @property
    def measure_index(self) -> int:
        """Return the cell's column, or its row in a table that gives each measure a row."""
        return self.row if self.table.axis == "rows" else self.column

    @property
    def bracketed(self) -> str:
        """Return what stands in brackets after the cell's measure, such as "kW" of "MAE (kW)"."""
        return self.named_measure.bracketed if self.named_measure else ""


Axis = Literal["rows", "columns"]
EntriesByMeasure = Mapping[str, TableEntry]
"""One result, such as a model's MSE and MAE on one data set, by the names of its measures."""


class _MeasureHeading(NamedTuple):
    """The measure of a column, and the level, from the top, of the heading that names it."""

    level: int
    named: NamedMeasure


@dataclass(frozen=True, eq=False)
class StructuredTable:
    """A printed table cut into header and body, with each row's labels and column's headings."""

    printed: PrintedTable
    header: Sequence[Sequence[PrintedCell]]
    headings: Sequence[tuple[str, ...]]
    """The headings of each column, from the top, such as ("DLinear", "MAE")."""
    body: Sequence[Sequence[PrintedCell]]
    stub_width: int
    """How many columns at the left name the rows."""
    ruled: frozenset[int]
    """The rows of the body that have a line above them."""
    remark: str = ""
    """A sentence for the reader on any misprinted headings that were corrected."""
    corrected_headings: frozenset[tuple[str, ...]] = frozenset()
    """Headings that are our reading of a misprint, on which no accusation may rest."""

    @property
    def where(self) -> str:
        """Return the table's label in the paper, such as "Table 2"."""
        return self.printed.caption.label

    @property
    def caption(self) -> str:
        """Return the words of the caption that follow its label."""
        return self.printed.caption.text

    @property
    def corner(self) -> list[str]:
        """Return the headings at the top left, over the columns that hold the rows' labels."""
        return [text for heading in self.headings[: self.stub_width] for text in heading]

    @cached_property
    def labels(self) -> list[tuple[str, ...]]:
        """Return the labels of each row of the body, such as ("ETTh1", "96")."""
        return [tuple(cell.text for cell in row[: self.stub_width]) for row in self.body]

    @cached_property
    def entries(self) -> list[list[TableEntry]]:
        """Return every cell of the body as an entry, row by row, with the labels included."""
        return [
            [TableEntry(self, r, c) for c in range(len(row))] for r, row in enumerate(self.body)
        ]

    @cached_property
    def rows(self) -> list[list[TableEntry]]:
        """Return the entries to the right of the labels, row by row."""
        return [row[self.stub_width :] for row in self.entries]

    @cached_property
    def columns(self) -> list[list[TableEntry]]:
        """Return the entries to the right of the labels, column by column."""
        return list(map(list, zip(*self.rows, strict=True)))

    def numbers(self) -> Iterator[TableEntry]:
        """Yield each entry to the right of the labels that holds a number, row by row."""
        return (entry for row in self.rows for entry in row if entry.number)

    @cached_property
    def decimal_comma(self) -> bool:
        """Say whether more of the body's cells have a decimal comma than a decimal point."""
        texts = [cell.text for row in self.body for cell in row]
        commas = sum(bool(re.match(r"\W?(0,\d|\d+,(\d{1,2}|\d{4,})(?![\d,]))", t)) for t in texts)
        return commas > sum(bool(re.match(r"\W?\d*\.\d", text)) for text in texts)

    def parse_number(self, text: str) -> Printed | None:
        """Read a cell's text as a number, by this table's decimal mark, or return None."""
        return parse_printed(re.sub(r"(?<=\d),(?=\d)", ".", text) if self.decimal_comma else text)

    @cached_property
    def count_columns(self) -> frozenset[int]:
        """Return the columns of whole numbers that their heading or the caption calls counts."""
        whole_columns = [
            column_entries[0].column
            for column_entries in self.columns
            if all(is_whole(e.cell.text) for e in column_entries if e.number)
        ]
        titles = {column: " ".join(self.headings[column]) for column in whole_columns}
        return frozenset(
            column
            for column, title in titles.items()
            if not WORDS["not_counted"].find(title.replace("(n)", ""))
            and (
                WORDS["counted"].find(f"{title} {self.caption}")
                or WORDS["always_counted"].find(title)
            )
        )

    @cached_property
    def _measure_headings(self) -> list[_MeasureHeading | None]:
        """Return, for each column of values, the lowest heading that names a measure, if any."""
        of_values = list(map(_lowest_measure, self.headings[self.stub_width :]))
        return [None] * self.stub_width + _with_precision_and_recall(of_values)

    @cached_property
    def measure_column(self) -> int | None:
        """Return the column of labels that names the scores, if each score has a row of its own.

        It is None in the usual table, in which the headings of the columns name them.
        """
        if any(heading and heading.named.measure.better for heading in self._measure_headings):
            return None
        for column in reversed(range(self.stub_width)):
            names = (measure_named_in(labels[column]) for labels in self.labels)
            scores = {named.measure for named in names if named and named.measure.better}
            title = " ".join([*self.headings[column], self.caption])
            if len(scores) > 1 and not WORDS["training_loss"].find(title):
                return column
        return None

    @property
    def axis(self) -> Axis:
        """Say whether each measure, such as MAE, has "columns" of its own or "rows" of its own."""
        return "columns" if self.measure_column is None else "rows"

    @cached_property
    def named_measures(self) -> list[NamedMeasure | None]:
        """Return the measure that each column names, or each row if `axis` is "rows"."""
        if (column := self.measure_column) is None:
            return [heading.named if heading else None for heading in self._measure_headings]
        return [measure_named_in(labels[column]) for labels in self.labels]

    @cached_property
    def groups(self) -> list[tuple[str, ...]]:
        """Return each column's headings without its measure, or each row's labels likewise.

        ("DLinear", "MSE") and ("DLinear", "MAE") are both in the group ("DLinear",). It is the
        rows that are grouped if `axis` is "rows".
        """
        if self.measure_column is not None:
            places = [(labels, self.measure_column) for labels in self.labels]
        else:
            places = [
                (path, heading.level if heading else len(path) - 1)
                for path, heading in zip(self.headings, self._measure_headings, strict=True)
            ]
        grouped = []
        for (path, level), named in zip(places, self.named_measures, strict=True):
            other_words = [named.other_words] if named and named.other_words else []
            grouped.append(((*path[:level], *other_words, *path[level + 1 :]), named))
        # "MAE (test)" and "MAE (train)" differ in their brackets, and so do their results.
        uses = Counter((group, named.measure) for group, named in grouped if named)
        ambiguous = {group for (group, _), count in uses.items() if count > 1}
        return [
            (*group, named.bracketed) if named and named.bracketed and group in ambiguous else group
            for group, named in grouped
        ]

    @cached_property
    def results(self) -> list[EntriesByMeasure]:
        """Gather the numbers that belong together, such as {"mse": ..., "mae": ...} of one model.

        Rows and columns of gains, ranks or wins are left out, and so is a result in which a measure
        stands twice.
        """
        gathered: dict[tuple[object, ...], list[tuple[str, TableEntry]]] = defaultdict(list)
        fractional = sum(bool(decimals(entry.cell.text)) for entry in self.numbers())
        for row in self.rows:
            texts = [entry.cell.text for entry in row if entry.number]
            # A row of whole numbers in a table of decimals counts something, such as wins.
            among_decimals = fractional > 2 * len(texts) > 2
            if among_decimals and self.axis == "columns" and all(map(is_whole, texts)):
                continue
            for entry in row:
                if entry.number and entry.named_measure and not self._is_derived(entry):
                    across = entry.column if self.axis == "rows" else entry.row
                    key = self.groups[entry.measure_index], across
                    gathered[key].append((entry.measure_name, entry))
        return [dict(pairs) for pairs in gathered.values() if len(dict(pairs)) == len(pairs)]

    def _is_derived(self, entry: TableEntry) -> bool:
        """Say whether a cell under a score's name holds something else, such as a rank."""
        if entry.named_measure is None or entry.named_measure.measure.better is None:
            return False
        across = self.headings[entry.column] if self.axis == "rows" else self.labels[entry.row]
        # A label that names other scores may be the header of a second panel, misread.
        if any(len(scores_mentioned_in(label)) > 1 for label in across):
            return True
        return any(map(_is_derived_label, (*across, *self.groups[entry.measure_index])))


def _is_derived_label(label: str) -> bool:
    """Say whether a label names a gain, rank or spread of scores, and not a model or data set.

    "Mean gain over the rest" does, and "Low-rank adapter with dropout" does not.
    """
    compares = DERIVED.regex.match(label) or WORDS["comparison"].find(label)
    return bool((compares or len(label.split()) < 4) and DERIVED.find(label))


def _lowest_measure(headings: Sequence[str]) -> _MeasureHeading | None:
    """Return the lowest of one column's headings that names a measure, or None if none does."""
    for level in reversed(range(len(headings))):
        if named := measure_named_in(headings[level]):
            return _MeasureHeading(level, named)
    return None


def _with_precision_and_recall(
    headings: Sequence[_MeasureHeading | None],
) -> list[_MeasureHeading | None]:
    """Reread columns headed P, R and F1 as precision, recall and F1, and not as statistics."""
    names = [heading.named.measure.name if heading else "" for heading in headings]
    reread = list(headings)
    for start in range(len(headings) - 2):
        if names[start : start + 3] in (["p", "r", "f1"], ["p", "r", "f"]):
            for column, name in enumerate(("precision", "recall", "f1"), start):
                if heading := headings[column]:
                    named = replace(heading.named, measure=MEASURE_BY_NAME[name])
                    reread[column] = _MeasureHeading(heading.level, named)
    return reread
