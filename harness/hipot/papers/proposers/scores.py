"""Checks of a model's scores against their ranges, each other, and the counts behind them.

- A score, a correlation or a p-value lies in its range.
- MAE is at most RMSE, which is the root of MSE.
- F1 follows from precision and recall, and each of these from the counts TP, FP, FN and TN.
- The shares at the edge of a confusion matrix follow from its counts.
"""

import itertools
import re
import statistics
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from hipot.papers.proposal import (
    Case,
    NumberRule,
    PooledEntries,
    Proposal,
    Proposed,
    QuotedNumber,
    best_convention,
    is_followed,
    propose_theorem,
    table_check,
)
from hipot.papers.table import MEASURE_BY_NAME, WORDS, StructuredTable, TableEntry, measure_named_in
from hipot.printed.cells import decimals, is_whole

_PROPORTIONS = ("accuracy", "precision", "recall", "specificity", "f1", "auc")
_AMBIGUOUS_SCORES = {"accuracy", "precision", "recall", "specificity", "auc"}
"""An instrument has an accuracy too, and a drug an area under its curve."""


def is_statistical(table: StructuredTable) -> bool:
    """Say whether a table reports statistics, so that a lone P or r is no power or radius."""
    names = {named.measure.name for named in table.named_measures if named}
    words = " ".join([table.caption, table.printed.notes, *map(" ".join, table.headings)])
    says_so = WORDS["statistical"].find(words)
    return bool(says_so or ("p" in names and names & {"df", "df1", "chi2", "se"}))


def _full_scale(entries: Sequence[TableEntry]) -> int:
    """Return a perfect score for these cells: 100 if they are percentages, and otherwise 1."""
    has_sign = any("%" in entry.cell.text + entry.bracketed for entry in entries)
    return 100 if has_sign or statistics.median(abs(entry.value) for entry in entries) > 1.5 else 1


def _propose_range(name: str, entries: Sequence[TableEntry]) -> Iterator[Proposed]:
    """Propose that these cells of the named measure lie in its range, such as 0 to 1 for F1."""
    top, title = 1 if name in ("p", "r") else _full_scale(entries), MEASURE_BY_NAME[name].title
    if name == "r2":
        rule = NumberRule("r2-range", f"R² is at most {top}.", f"value <= {top}", strict=True)
    else:
        low = -1 if name == "r" else 0
        capitalised = title if len(title) == 1 else title[0].upper() + title[1:]
        says = f"{capitalised} lies between {low} and {top}."
        rule = NumberRule(f"{name}-range", says, f"value >= {low} and value <= {top}", strict=True)
    # 85.3 among shares of one is a percentage, and a signed value is a change.
    cases: list[Case] = [
        {"value": entry}
        for entry in entries
        if not (top == 1 and 10 <= entry.value <= 100 and name not in ("p", "r"))
        and not entry.cell.text.startswith("+")
        and not (name in _PROPORTIONS and entry.value < 0)
    ]
    fits = rule.fitting(cases)
    if name not in _AMBIGUOUS_SCORES:
        yield from propose_theorem(rule, cases)
    elif (
        is_followed(fits, fits_per_miss=2)
        and statistics.median(e.value for e in entries) > 0.3 * top
    ):
        yield Proposal(rule, cases)


def _has_known_range(name: str, entry: TableEntry, names: Collection[str], words: str) -> bool:
    """Say whether a cell's heading really means the bounded measure `name`, in its usual scale.

    It does not for a resistor R2, a formant F1, a sensor's sensitivity or an assay's accuracy.
    `names` are all the table's measures, and `words` its caption and headings.
    """
    bracketed, other_words = (
        (entry.named_measure.bracketed, entry.named_measure.other_words)
        if entry.named_measure
        else ("", "")
    )
    if WORDS["rescaled"].find(f"{bracketed} {other_words}") or (other_words and name == "r"):
        return False
    in_unit = WORDS["qualifier"].regex.sub("", bracketed)
    if name in ("p", "r"):
        return is_statistical(entry.table) and "%" not in bracketed and not 0 < len(in_unit) < 4
    if name == "r2":
        return not (in_unit or re.search(r"\bR ?[13]\b", words))
    alone = name in ("accuracy", "f1") or (
        name == "auc" and (entry.value < 1.5 or "%" in bracketed)
    )
    in_company = alone or sum(score in names for score in _PROPORTIONS) > 1
    other_sense = WORDS["assay"].find(words) or (name == "f1" and re.search(r"\bF ?[23]\b", words))
    return name in _PROPORTIONS and in_company and not (in_unit or other_sense)


@table_check(precedence=20)
def propose_scores_in_range(table: StructuredTable) -> Iterator[Proposed]:
    """Propose that each score, correlation and p-value lies in its range."""
    names = {name for result in table.results for name in result}
    paths = table.labels if table.axis == "rows" else table.headings
    words = " ".join([table.caption, *map(" ".join, paths)])
    lines: dict[tuple[str, int], list[TableEntry]] = defaultdict(list)
    for name, entry in (pair for result in table.results for pair in result.items()):
        lines[name, entry.row if table.axis == "rows" else entry.column].append(entry)
    for (name, _), entries in lines.items():
        fractional = any(decimals(entry.cell.text) or "%" in entry.label for entry in entries)
        if fractional and _has_known_range(name, entries[0], names, words):
            yield from _propose_range(name, entries)


_UNDER_RMSE = NumberRule("mae-rmse", "A mean absolute error cannot exceed the RMSE.", "mae <= rmse")
_UNDER_ROOT = NumberRule(
    "mae-mse", "A mean absolute error cannot exceed the root of the MSE.", "mae <= sqrt(mse)"
)
_ROOT = NumberRule(
    "rmse-mse", "RMSE is the root of MSE, as in the table's other rows.", "rmse == sqrt(mse)"
)


def _unit(entry: TableEntry) -> str:
    """Return a cell's unit in a form to compare: in lower case, unsquared, and with any % sign."""
    unit = re.sub(r"\^?[2²]$|[\s()]", "", entry.bracketed).lower()
    return f"{unit}%" if entry.number_and_remark[0].endswith("%") else unit


def _is_averaged(entry: TableEntry) -> bool:
    """Say whether a cell is a mean over runs or classes, by its labels or a ± in it.

    Such a mean need not keep a relation that each of its terms keeps.
    """
    says_so = WORDS["averaged"].find(f"{entry.label} {entry.bracketed}")
    return "\u00b1" in entry.cell.text or says_so is not None


def _error_pairs(table: StructuredTable, first: str, second: str) -> list[dict[str, TableEntry]]:
    """Return the pairs of two errors, such as "mae" and "rmse", that may be in the same unit.

    A value with a sign is a change and no error, so its pair is left out.
    """
    pairs = []
    for result in table.results:
        if first in result and second in result:
            a, b = result[first], result[second]
            units = _unit(a), _unit(b)
            one_unstated = "" in units and not WORDS["scaled"].find("".join(units))
            unsigned = all(entry.value >= 0 and entry.cell.text[0] != "+" for entry in (a, b))
            percent_against_square = a.cell.text.endswith("%") and second == "mse"
            if (units[0] == units[1] or one_unstated) and unsigned and not percent_against_square:
                pairs.append({first: a, second: b})
    return pairs


def _propose_bound(rule: NumberRule, cases: Sequence[dict[str, TableEntry]]) -> Iterator[Proposed]:
    """Propose that one error is bounded by another, if the two are known to share their unit.

    Where only one of them states a unit, most rows must meet the bound to show that they do.
    """
    same_units = all(len(set(map(_unit, case.values()))) == 1 for case in cases)
    if same_units or is_followed(rule.fitting(cases), fits_per_miss=2):
        yield from propose_theorem(rule, cases)


@table_check(precedence=30)
def propose_error_relations(table: StructuredTable) -> Iterator[Proposed]:
    """Propose that MAE is at most RMSE, and that RMSE is the root of MSE."""
    with_rmse = _error_pairs(table, "mae", "rmse")
    yield from _propose_bound(_UNDER_RMSE, with_rmse)
    checked = {case["mae"] for case in with_rmse}
    with_mse = [case for case in _error_pairs(table, "mae", "mse") if case["mae"] not in checked]
    units = " ".join(_unit(entry) for case in with_mse for entry in case.values())
    # A common factor, unlike a common unit, does not survive the root.
    scaled = WORDS["scaled"].find(units) or WORDS["scaled"].find(
        f"{table.caption} {table.printed.notes}".replace("%", "")
    )
    if not scaled or is_followed(_UNDER_ROOT.fitting(with_mse), fits_per_miss=5):
        yield from _propose_bound(_UNDER_ROOT, with_mse)
    single_runs: list[Case] = [
        case for case in _error_pairs(table, "rmse", "mse") if not _is_averaged(case["rmse"])
    ]
    averaged = WORDS["averaged"].find(table.caption) and not all(_ROOT.fitting(single_runs))
    if averaged:
        rule = NumberRule(
            "rmse-mse", "A mean RMSE cannot exceed the root of the mean MSE.", "rmse <= sqrt(mse)"
        )
    if best := best_convention([Proposal(rule if averaged else _ROOT, single_runs)]):
        yield best


_HARMONIC = "2 * precision * recall / (precision + recall)"
_F1 = NumberRule(
    "f1",
    "F1 is the harmonic mean of precision and recall, as in the table's other rows.",
    f"f1 == {_HARMONIC}",
)
_F1_BOUND = NumberRule(
    "f1-bound",
    "However it is averaged, F1 cannot exceed the harmonic mean of precision and recall.",
    f"f1 <= {_HARMONIC}",
)
_FROM_COUNTS = {
    "accuracy": "(tp + tn) / (tp + tn + fp + fn)",
    "precision": "tp / (tp + fp)",
    "recall": "tp / (tp + fn)",
    "specificity": "tn / (tn + fp)",
    "f1": "2 * tp / (2 * tp + fp + fn)",
}


def _scale(entry: TableEntry) -> int:
    """Return 100 if a score is printed as a percentage, and 1 if it is a share of one."""
    return 100 if entry.value > 1.5 or "%" in entry.cell.text else 1


def _shows_harmonic_mean(triple: dict[str, TableEntry]) -> bool:
    """Say whether an F1 that fits the harmonic mean of precision and recall is evidence of it.

    With few digits, and precision close to recall, a mean over classes would fit as well.
    """
    f1 = triple["f1"]
    precise = decimals(f1.cell.text) + 2 * (_scale(f1) > 1) > 3
    return precise or not replace(_F1, check="f1 == (precision + recall) / 2").fits(triple)


@table_check(precedence=40)
def propose_classification_scores(table: StructuredTable) -> Iterator[Proposed]:
    """Propose that F1 follows from precision and recall, and each score from its counts."""
    names = ("f1", "precision", "recall")
    triples = [{name: r[name] for name in names} for r in table.results if r.keys() >= set(names)]
    triples = [
        triple
        for triple in triples
        if len(
            {
                (e.named_measure and e.named_measure.bracketed.strip("% "), _scale(e))
                for e in triple.values()
            }
        )
        == 1
    ]
    single_runs = [triple for triple in triples if not _is_averaged(triple["f1"])]
    exact, fits = best_convention([Proposal(_F1, single_runs)]), _F1.fitting(single_runs)
    telling = any(map(_shows_harmonic_mean, itertools.compress(single_runs, fits)))
    if exact and (all(fits) or (telling and not WORDS["averaged"].find(table.caption))):
        yield exact
        triples = [triple for triple in triples if _is_averaged(triple["f1"])]
    yield from propose_theorem(_F1_BOUND, triples)
    for name, formula in _FROM_COUNTS.items():
        needed = [name, *dict.fromkeys(re.findall(r"[tf][pn]", formula))]
        results = [r for r in table.results if r.keys() >= set(needed) and r["tp"].exact]
        for scale in (1, 100):
            cases = [{n: r[n] for n in needed} for r in results if _scale(r[name]) == scale]
            says = f"The {MEASURE_BY_NAME[name].title} follows from the counts beside it."
            factor = "100 * " if scale == 100 else ""
            rule = NumberRule(f"{name}-counts", says, f"{name} == {factor}{formula}")
            yield from propose_theorem(
                rule, [case for case in cases if not _is_averaged(case[name])]
            )


_EDGE_MEASURES = ("accuracy", "precision", "recall", "percent")
_EDGE_SHARE = NumberRule(
    "confusion",
    "A share at the edge of a confusion matrix follows from its counts.",
    "printed == scale * right / among",
)
_MATRIX_ACCURACY = NumberRule(
    "accuracy", "The stated accuracy follows from the matrix.", _EDGE_SHARE.check
)
_STATED_ACCURACY = re.compile(
    r"(?i)(?<!balanced )accuracy\W+(?:(?:of|is|was)\s+)?(\d*\.?\d+)\s*(%?)"
)


def _class_name(label: str) -> str:
    """Return the class that a confusion matrix's label names: "arcing" for "Predicted Arcing"."""
    return WORDS["not_class_name"].regex.sub("", label).lower()


def _confusion_counts(table: StructuredTable) -> list[list[TableEntry]]:
    """Return the square of counts whose rows and columns name the same classes, if there is one."""
    rows = {_class_name(labels[-1]): n for n, labels in enumerate(table.labels) if labels}
    columns = {
        _class_name(heading[-1]): n
        for n, heading in enumerate(table.headings)
        if heading and n >= table.stub_width
    }
    classes = [name for name in rows if name in columns and not WORDS["matrix_margin"].find(name)]
    square = [[table.entries[rows[a]][columns[b]] for b in classes] for a in classes]
    names_unique = len(rows) == len(table.labels) and len(columns) == len(table.columns)
    whole = all(is_whole(entry.cell.text) for row in square for entry in row)
    return square if names_unique and whole and len(square) > 1 else []


def _unclassified_columns(
    table: StructuredTable, square: Sequence[Sequence[TableEntry]]
) -> list[int]:
    """Return the columns beside a confusion matrix that count other outcomes, as "No decision"."""
    return [
        column
        for column, heading in enumerate(table.headings)
        if column >= table.stub_width
        and column not in {entry.column for entry in square[0]}
        and not (table.named_measures[column:] and table.named_measures[column])
        and not WORDS["matrix_summary"].find(" ".join(heading))
        and all(is_whole(table.body[row[0].row][column].text) for row in square)
    ]


def _total_count(entries: Sequence[TableEntry]) -> int:
    """Return the sum of cells that hold counts."""
    return int(sum(entry.value for entry in entries))


def _share_case(
    printed: TableEntry | QuotedNumber,
    right: Sequence[TableEntry],
    among: Sequence[TableEntry],
    scale: int,
) -> Case:
    """Return the operands that test a printed share as `scale * sum(right) / sum(among)`."""

    def pooled(entries: Sequence[TableEntry]) -> PooledEntries | int:
        """Return the sum of counts, as cells if all are known to be exact, or else as a number."""
        return (
            PooledEntries("sum", entries)
            if all(e.exact for e in entries)
            else _total_count(entries)
        )

    return {"printed": printed, "right": pooled(right), "among": pooled(among), "scale": scale}


def _edge_readings(
    table: StructuredTable, square: Sequence[list[TableEntry]], unclassified: Sequence[int]
) -> list[Proposal]:
    """List the readings of the shares, such as recall, printed beside or under a confusion matrix.

    A class's correct count may be divided by the counts in line with the share, by those across it,
    or by those in line together with the `unclassified` columns.
    """
    in_line: list[Case] = []
    across: list[Case] = []
    with_unclassified: list[Case] = []
    for n, row in enumerate(square):
        correct, column = row[n], [counts[n] for counts in square]
        whole_row = row + [table.entries[correct.row][index] for index in unclassified]
        beside = [
            (entry, table.headings[entry.column], row, column, whole_row)
            for entry in table.rows[correct.row]
        ]
        under = [
            (entries[correct.column], labels, column, row, column)
            for entries, labels in zip(table.entries, table.labels, strict=True)
        ]
        for entry, title, line, crossing, whole_line in (*beside, *under):
            named = measure_named_in(title[-1]) if title else None
            is_share = entry.number and named and named.measure.name in _EDGE_MEASURES
            if is_share and _total_count(line) and _total_count(crossing):
                in_line.append(_share_case(entry, [correct], line, _scale(entry)))
                across.append(_share_case(entry, [correct], crossing, _scale(entry)))
                with_unclassified.append(_share_case(entry, [correct], whole_line, _scale(entry)))
    return [Proposal(_EDGE_SHARE, cases) for cases in (in_line, across, with_unclassified)]


@table_check(precedence=50)
def propose_confusion_matrix(table: StructuredTable) -> Iterator[Proposed]:
    """Propose that a confusion matrix's shares, and any stated accuracy, follow from its counts."""
    if not (square := _confusion_counts(table)):
        return
    unclassified = _unclassified_columns(table, square)
    if best := best_convention(_edge_readings(table, square, unclassified), fits_per_miss=1):
        yield best
    stated = _STATED_ACCURACY.findall(f"{table.caption} {table.printed.notes}")
    if len(stated) != 1 or unclassified or "confusion" not in table.caption.lower():
        return
    accuracy, percent_sign = stated[0]
    if percent_sign or "." in accuracy:
        diagonal = [row[n] for n, row in enumerate(square)]
        everything = [entry for row in square for entry in row]
        scale = 100 if float(accuracy) > 1 else 1
        case = _share_case(QuotedNumber(accuracy), diagonal, everything, scale)
        yield Proposal(_MATRIX_ACCURACY, [case])
