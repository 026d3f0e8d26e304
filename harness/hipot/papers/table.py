"""The quantities that a heading can name.

A new one is a line of `MEASURES`, with its spellings in `words.toml`.

A table whose structure is known, and what each of its values measures.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

from hipot.papers.document import PrintedTable
from hipot.printed.cells import PrintedCell, decimals, is_numeric, is_whole
from hipot.printed.numbers import Printed, parse_printed
from hipot.word_lists import word_lists

WORDS = word_lists("papers")
Better = Literal["lower", "higher"]


@dataclass(frozen=True)
class Measure:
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
BY_NAME = {measure.name: measure for measure in MEASURES}
_PATTERNS = [
    (
        measure,
        re.compile(rf"(?i)(?<![^\W_])(?:{WORDS[f'measure_{measure.name}'].pattern})(?![^\W_])"),
    )
    for measure in MEASURES
]
_ASIDE = re.compile(r"\s*(\([^()]*\)|\[[^\[\]]*\]|(?<=\w)/(°?[a-zA-Z]{1,3}|%)$|(?<=\w) ?%$)")
_DECORATION = re.compile(r"[\u2191\u2193*\u2217\u2020\u2021]|\^[a-z](,[a-z])*$")
DERIVED = WORDS["derived"]


@dataclass(frozen=True)
class NamedMeasure:
    """A measure, as one heading names it."""

    measure: Measure
    rest: str
    """The other words, such as "Test" of "Test MAE (kW)"."""
    aside: str
    """What stands in brackets: a unit, a scale or a qualifier."""


@lru_cache(maxsize=8192)
def measure_named_in(heading: str) -> NamedMeasure | None:
    """The one measure that a heading names, if it names just one."""
    text = _DECORATION.sub("", heading[:200]).strip()
    asides = [match[1].strip("()[]/ ") for match in _ASIDE.finditer(text)]
    bare = _ASIDE.sub("", text).strip() or " ".join(asides)
    found = []
    for measure, pattern in _PATTERNS:
        if pattern.search(bare):
            found.append(measure)
            bare = pattern.sub(" ", bare)
    if len(found) != 1:
        # What stands before "(RMSE)" may be its split, or make it another thing, as "CV" does.
        inner = [own for aside in asides if (own := measure_named_in(aside)) and own.measure.better]
        if found or not inner:
            return None
        initials = "".join(re.findall(r"\b\w", bare)).upper()
        spelt = initials in asides or WORDS["spelt_out_score"].find(bare)
        return inner[0] if spelt else replace(inner[0], rest=bare)
    asides = [a for a in asides if not (own := measure_named_in(a)) or own.measure is not found[0]]
    return NamedMeasure(found[0], " ".join(bare.split()).strip(" -_,:"), " ".join(asides))


def scores_mentioned_in(text: str) -> set[Measure]:
    """The scores that a caption speaks of."""
    return {measure for measure, pattern in _PATTERNS if measure.better and pattern.search(text)}


_REMARK = re.compile(r"(?<=[\d%*])\s*([(\[].*|[\u2191\u2193\u0394\u2206].*)")


@dataclass(frozen=True, eq=False)
class Entry:
    """One cell of a table's body."""

    table: "StructuredTable"
    row: int
    column: int

    @property
    def cell(self) -> PrintedCell:
        return self.table.body[self.row][self.column]

    @cached_property
    def parts(self) -> tuple[str, str]:
        """The number, and any remark after it that is no spread: `0.20` and `(Δ = +0.01)`."""
        text = self.cell.text
        remark = (
            _REMARK.search(text) if is_numeric(text) and not self.table.value_of(text) else None
        )
        if remark and self.table.value_of(text[: remark.start()]):
            return text[: remark.start()], remark[1]
        return text, ""

    @cached_property
    def number(self) -> Printed | None:
        return self.table.value_of(self.parts[0])

    @property
    def value(self) -> float:
        return self.number.value if self.number else float("nan")

    @property
    def exact(self) -> bool:
        return self.column in self.table.counts

    @property
    def labels(self) -> tuple[str, ...]:
        """Those of its row, and then its headings."""
        return (*self.table.labels[self.row], *self.table.headings[self.column])

    @property
    def label(self) -> str:
        return ", ".join(filter(None, self.labels)) or f"row {self.row + 1}"

    @property
    def named(self) -> NamedMeasure | None:
        return self.table.naming[self.row if self.table.axis == "rows" else self.column]


Axis = Literal["rows", "columns"]
ScoresByMeasure = Mapping[str, Entry]
"""The values that belong together, by their measure: one model's MSE and MAE on one data set."""


@dataclass(frozen=True, eq=False)
class StructuredTable:
    printed: PrintedTable
    header: Sequence[Sequence[PrintedCell]]
    headings: Sequence[tuple[str, ...]]
    """Of each column, from the top."""
    body: Sequence[Sequence[PrintedCell]]
    stub: int
    """How many columns at the left name the rows."""
    ruled: frozenset[int]
    remark: str = ""
    mended: frozenset[tuple[str, ...]] = frozenset()
    """Headings that are our reading of a misprint, on which no accusation may rest."""

    @property
    def where(self) -> str:
        return self.printed.caption.label

    @property
    def caption(self) -> str:
        return self.printed.caption.text

    @property
    def corner(self) -> list[str]:
        """The headings over the rows' labels."""
        return [text for heading in self.headings[: self.stub] for text in heading]

    @cached_property
    def labels(self) -> list[tuple[str, ...]]:
        return [tuple(cell.text for cell in row[: self.stub]) for row in self.body]

    @cached_property
    def entries(self) -> list[list[Entry]]:
        return [[Entry(self, r, c) for c in range(len(row))] for r, row in enumerate(self.body)]

    @cached_property
    def rows(self) -> list[list[Entry]]:
        """The entries to the right of the labels."""
        return [row[self.stub :] for row in self.entries]

    @cached_property
    def columns(self) -> list[list[Entry]]:
        return list(map(list, zip(*self.rows, strict=True)))

    def numbers(self) -> Iterator[Entry]:
        return (entry for row in self.rows for entry in row if entry.number)

    @cached_property
    def decimal_comma(self) -> bool:
        texts = [cell.text for row in self.body for cell in row]
        commas = sum(bool(re.match(r"\W?(0,\d|\d+,(\d{1,2}|\d{4,})(?![\d,]))", t)) for t in texts)
        return commas > sum(bool(re.match(r"\W?\d*\.\d", text)) for text in texts)

    def value_of(self, text: str) -> Printed | None:
        return parse_printed(re.sub(r"(?<=\d),(?=\d)", ".", text) if self.decimal_comma else text)

    @cached_property
    def counts(self) -> frozenset[int]:
        """The columns that were counted, and so not rounded."""
        whole = [
            own[0].column
            for own in self.columns
            if all(is_whole(e.cell.text) for e in own if e.number)
        ]
        titles = {column: " ".join(self.headings[column]) for column in whole}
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
    def _by_column(self) -> list[tuple[int, NamedMeasure] | None]:
        """The level of each column's headings that names a measure, and that measure."""
        found = [
            next(
                (
                    (n, named)
                    for n, text in reversed(list(enumerate(h)))
                    if (named := measure_named_in(text))
                ),
                None,
            )
            for h in self.headings
        ]
        found[: self.stub] = [None] * self.stub
        return _as_scores(found)

    @cached_property
    def measure_column(self) -> int | None:
        """The column of labels that names the measures, where they head rows and not columns."""
        if any(found and found[1].measure.better for found in self._by_column):
            return None
        for column in reversed(range(self.stub)):
            named = [found for labels in self.labels if (found := measure_named_in(labels[column]))]
            scores = {found.measure for found in named if found.measure.better}
            title = " ".join([*self.headings[column], self.caption])
            if len(scores) > 1 and not WORDS["training_loss"].find(title):
                return column
        return None

    @property
    def axis(self) -> Axis:
        return "columns" if self.measure_column is None else "rows"

    @cached_property
    def naming(self) -> list[NamedMeasure | None]:
        """For each row or each column, as `axis` says."""
        if (column := self.measure_column) is None:
            return [found and found[1] for found in self._by_column]
        return [measure_named_in(labels[column]) for labels in self.labels]

    @cached_property
    def groups(self) -> list[tuple[str, ...]]:
        """For each row or each column, as `axis` says: its labels less the name of the measure."""
        if (level := self.measure_column) is not None:
            places = [(labels, level) for labels in self.labels]
        else:
            places = [
                (h, f[0] if f else len(h) - 1)
                for h, f in zip(self.headings, self._by_column, strict=True)
            ]
        groups = [
            (*path[:level], *([named.rest] if named and named.rest else []), *path[level + 1 :])
            for (path, level), named in zip(places, self.naming, strict=True)
        ]
        # "MAE (test)" and "MAE (train)" differ in their brackets, and so do their results.
        keys = [
            (group, named and named.measure)
            for group, named in zip(groups, self.naming, strict=True)
        ]
        twice = {group for (group, measure), n in Counter(keys).items() if measure and n > 1}
        return [
            (*group, named.aside) if named and named.aside and group in twice else group
            for group, named in zip(groups, self.naming, strict=True)
        ]

    @cached_property
    def results(self) -> list[ScoresByMeasure]:
        """Those of rows and columns that hold what their measure says, and no gain or rank."""
        found: dict[tuple[object, ...], list[Entry]] = defaultdict(list)
        fractional = sum(bool(decimals(e.cell.text)) for e in self.numbers())
        for row in self.rows:
            texts = [entry.cell.text for entry in row if entry.number]
            if (
                fractional > 2 * len(texts) > 2
                and self.axis == "columns"
                and all(map(is_whole, texts))
            ):
                continue
            for entry in row:
                own, other = (
                    (entry.row, entry.column) if self.axis == "rows" else (entry.column, entry.row)
                )
                if entry.number and entry.named and not self._is_derived(entry, own):
                    found[self.groups[own], other].append(entry)
        results = [{e.named.measure.name: e for e in own if e.named} for own in found.values()]
        return [r for r, own in zip(results, found.values(), strict=True) if len(r) == len(own)]

    def _is_derived(self, entry: Entry, line: int) -> bool:
        across = self.headings[entry.column] if self.axis == "rows" else self.labels[entry.row]
        if entry.named is None or entry.named.measure.better is None:
            return False
        # A label that names other scores may be the header of a second panel, misread.
        other = any(len(scores_mentioned_in(label)) > 1 for label in across)
        return other or any(map(_is_derived_label, (*across, *self.groups[line])))


def _is_derived_label(label: str) -> bool:
    """ "Mean gain over the rest" is, and a model called "Low-rank adapter with dropout" is not."""
    compares = DERIVED.regex.match(label) or WORDS["comparison"].find(label)
    return bool((compares or len(label.split()) < 4) and DERIVED.find(label))


def _as_scores(
    found: list[tuple[int, NamedMeasure] | None],
) -> list[tuple[int, NamedMeasure] | None]:
    """P and R beside F1 are precision and recall."""
    names = [own[1].measure.name if own else "" for own in found]
    for column in range(len(found) - 2):
        if names[column : column + 3] in (["p", "r", "f1"], ["p", "r", "f"]):
            for offset, name in enumerate(("precision", "recall", "f1")):
                if own := found[column + offset]:
                    found[column + offset] = (
                        own[0],
                        NamedMeasure(BY_NAME[name], own[1].rest, own[1].aside),
                    )
    return found
