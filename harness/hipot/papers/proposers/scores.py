"""Scores that cannot leave their range.

MAE against RMSE and MSE.

F1 against precision and recall, and scores against the counts that they come from.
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
from hipot.papers.table import BY_NAME, WORDS, Entry, StructuredTable, measure_named_in
from hipot.printed.cells import decimals, is_whole

_SHARES = ("accuracy", "precision", "recall", "specificity", "f1", "auc")
_PLAIN_WORDS = {"accuracy", "precision", "recall", "specificity", "auc"}
"""An instrument has an accuracy too, and a drug an area under its curve."""


def is_statistical(table: StructuredTable) -> bool:
    """Whether a lone P or r can be trusted not to be a power or a radius."""
    names = {named.measure.name for named in table.naming if named}
    words = " ".join([table.caption, table.printed.notes, *map(" ".join, table.headings)])
    spelt = WORDS["statistical"].find(words)
    return bool(spelt or ("p" in names and names & {"df", "df1", "chi2", "se"}))


def _top(entries: Sequence[Entry]) -> int:
    """1 for shares of one, and 100 for percentages."""
    said = any("%" in f"{entry.cell.text} {entry.named and entry.named.aside}" for entry in entries)
    return 100 if said or statistics.median(abs(entry.value) for entry in entries) > 1.5 else 1


def _propose_range(name: str, entries: Sequence[Entry]) -> Iterator[Proposed]:
    top, title = 1 if name in ("p", "r") else _top(entries), BY_NAME[name].title
    if name == "r2":
        rule = NumberRule("r2-range", f"R² is at most {top}.", f"value <= {top}", strict=True)
    else:
        low = -1 if name == "r" else 0
        says = (
            f"{title[0].upper() + title[1:] if title[1:] else title} lies between {low} and {top}."
        )
        rule = NumberRule(f"{name}-range", says, f"value >= {low} and value <= {top}", strict=True)
    # 85.3 among shares of one is a percentage, and a signed value is a change.
    cases: list[Case] = [
        {"value": entry}
        for entry in entries
        if not (top == 1 and 10 <= entry.value <= 100 and name not in ("p", "r"))
        and not entry.cell.text.startswith("+")
        and not (name in _SHARES and entry.value < 0)
    ]
    fits = rule.fitting(cases)
    if name not in _PLAIN_WORDS:
        yield from propose_theorem(rule, cases)
    elif is_followed(fits, least=2) and statistics.median(e.value for e in entries) > 0.3 * top:
        yield Proposal(rule, cases)


def _is_score(name: str, entry: Entry, names: Collection[str], words: str) -> bool:
    """Not a resistor R2, a formant F1, a sensor's sensitivity or the accuracy of an assay."""
    aside, rest = (entry.named.aside, entry.named.rest) if entry.named else ("", "")
    if WORDS["rescaled"].find(f"{aside} {rest}") or (rest and name == "r"):
        return False
    in_unit = WORDS["qualifier"].regex.sub("", aside)
    if name in ("p", "r"):
        return is_statistical(entry.table) and "%" not in aside and not 0 < len(in_unit) < 4
    if name == "r2":
        return not (in_unit or re.search(r"\bR ?[13]\b", words))
    alone = name in ("accuracy", "f1") or (name == "auc" and (entry.value < 1.5 or "%" in aside))
    in_company = alone or sum(own in names for own in _SHARES) > 1
    other_sense = WORDS["assay"].find(words) or (name == "f1" and re.search(r"\bF ?[23]\b", words))
    return name in _SHARES and in_company and not (in_unit or other_sense)


@table_check(precedence=20)
def propose_scores_in_range(table: StructuredTable) -> Iterator[Proposed]:
    """Propose that each score, correlation and p-value lies in its range."""
    names = {name for result in table.results for name in result}
    paths = table.labels if table.axis == "rows" else table.headings
    words = " ".join([table.caption, *map(" ".join, paths)])
    lines: dict[tuple[str, int], list[Entry]] = defaultdict(list)
    for name, entry in (pair for result in table.results for pair in result.items()):
        lines[name, entry.row if table.axis == "rows" else entry.column].append(entry)
    for (name, _), entries in lines.items():
        fractional = any(decimals(entry.cell.text) or "%" in entry.label for entry in entries)
        if fractional and _is_score(name, entries[0], names, words):
            yield from _propose_range(name, entries)


_UNDER_RMSE = NumberRule("mae-rmse", "A mean absolute error cannot exceed the RMSE.", "mae <= rmse")
_UNDER_ROOT = NumberRule(
    "mae-mse", "A mean absolute error cannot exceed the root of the MSE.", "mae <= sqrt(mse)"
)
_ROOT = NumberRule(
    "rmse-mse", "RMSE is the root of MSE, as in the table's other rows.", "rmse == sqrt(mse)"
)


def _unit(entry: Entry) -> str:
    aside = entry.named.aside if entry.named else ""
    return re.sub(r"\^?[2²]$|[\s()]", "", aside).lower() + "%" * entry.parts[0].endswith("%")


def is_averaged(entry: Entry) -> bool:
    """A mean over runs or classes need not keep a relation that each of them keeps."""
    spread = "\u00b1" in entry.cell.text
    return (
        spread
        or WORDS["averaged"].find(f"{entry.label} {entry.named and entry.named.aside}") is not None
    )


def _error_pairs(table: StructuredTable, first: str, second: str) -> list[dict[str, Entry]]:
    """Pairs in one unit. A signed value is a change, and no error."""
    pairs = [(r[first], r[second]) for r in table.results if first in r and second in r]
    return [
        {first: a, second: b}
        for a, b in pairs
        if (
            _unit(a) == _unit(b)
            or (not WORDS["scaled"].find(_unit(a) + _unit(b)) and "" in (_unit(a), _unit(b)))
        )
        and all(e.value >= 0 and e.cell.text[0] != "+" for e in (a, b))
        and not (a.cell.text.endswith("%") and second == "mse")
    ]


def _propose_bound(rule: NumberRule, cases: Sequence[dict[str, Entry]]) -> Iterator[Proposed]:
    """Where only one of the two states a unit, the other rows must show that they share it."""
    alike = all(len(set(map(_unit, case.values()))) == 1 for case in cases)
    if alike or is_followed(rule.fitting(cases), least=2):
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
    if not scaled or is_followed(_UNDER_ROOT.fitting(with_mse), least=5):
        yield from _propose_bound(_UNDER_ROOT, with_mse)
    single: list[Case] = [
        c for c in _error_pairs(table, "rmse", "mse") if not is_averaged(c["rmse"])
    ]
    averaged = WORDS["averaged"].find(table.caption) and not all(_ROOT.fitting(single))
    if averaged:
        rule = NumberRule(
            "rmse-mse", "A mean RMSE cannot exceed the root of the mean MSE.", "rmse <= sqrt(mse)"
        )
    if found := best_convention([Proposal(rule if averaged else _ROOT, single)]):
        yield found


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


def _scale(entry: Entry) -> int:
    return 100 if entry.value > 1.5 or "%" in entry.cell.text else 1


def _is_telling(triple: dict[str, Entry]) -> bool:
    """With few digits, and precision close to recall, a mean over classes fits the formula too."""
    f1 = triple["f1"]
    precise = decimals(f1.cell.text) + 2 * (_scale(f1) > 1) > 3
    return precise or not replace(_F1, check="f1 == (precision + recall) / 2").fits(triple)


@table_check(precedence=40)
def propose_classification_scores(table: StructuredTable) -> Iterator[Proposed]:
    """Propose that F1 follows from precision and recall, and each score from its counts."""
    names = ("f1", "precision", "recall")
    triples = [{name: r[name] for name in names} for r in table.results if r.keys() >= set(names)]
    triples = [
        own
        for own in triples
        if len({(e.named and e.named.aside.strip("% "), _scale(e)) for e in own.values()}) == 1
    ]
    single = [own for own in triples if not is_averaged(own["f1"])]
    exact, fits = best_convention([Proposal(_F1, single)]), _F1.fitting(single)
    telling = any(map(_is_telling, itertools.compress(single, fits)))
    if exact and (all(fits) or (telling and not WORDS["averaged"].find(table.caption))):
        yield exact
        triples = [own for own in triples if is_averaged(own["f1"])]
    yield from propose_theorem(_F1_BOUND, triples)
    for name, formula in _FROM_COUNTS.items():
        needed = [name, *dict.fromkeys(re.findall(r"[tf][pn]", formula))]
        results = [r for r in table.results if r.keys() >= set(needed) and r["tp"].exact]
        for scale in (1, 100):
            cases = [{n: r[n] for n in needed} for r in results if _scale(r[name]) == scale]
            says = f"The {BY_NAME[name].title} follows from the counts beside it."
            rule = NumberRule(
                f"{name}-counts", says, f"{name} == {'100 * ' * (scale > 1)}{formula}"
            )
            yield from propose_theorem(
                rule, [case for case in cases if not is_averaged(case[name])]
            )


def _class(label: str) -> str:
    return WORDS["not_class_name"].regex.sub("", label).lower()


def _matrix(table: StructuredTable) -> list[list[Entry]]:
    """The square of counts whose rows and columns have the same names."""
    rows = {_class(labels[-1]): n for n, labels in enumerate(table.labels) if labels}
    columns = {_class(h[-1]): n for n, h in enumerate(table.headings) if h and n >= table.stub}
    classes = [name for name in rows if name in columns and not WORDS["matrix_margin"].find(name)]
    square = [[table.entries[rows[a]][columns[b]] for b in classes] for a in classes]
    once = len(rows) == len(table.labels) and len(columns) == len(table.columns)
    whole = all(is_whole(entry.cell.text) for row in square for entry in row)
    return square if once and whole and len(square) > 1 else []


def _unclassed(table: StructuredTable, square: Sequence[Sequence[Entry]]) -> list[int]:
    """Other columns of counts, such as "No decision"."""
    return [
        column
        for column, heading in enumerate(table.headings)
        if column >= table.stub
        and column not in {entry.column for entry in square[0]}
        and not (table.naming[column:] and table.naming[column])
        and not WORDS["matrix_summary"].find(" ".join(heading))
        and all(is_whole(table.body[row[0].row][column].text) for row in square)
    ]


def _counted(entries: Sequence[Entry]) -> int:
    return int(sum(entry.value for entry in entries))


def _share(
    printed: Entry | QuotedNumber, right: Sequence[Entry], among: Sequence[Entry], scale: int
) -> Case:
    def pooled(entries: Sequence[Entry]) -> PooledEntries | int:
        return PooledEntries("sum", entries) if all(e.exact for e in entries) else _counted(entries)

    return {"printed": printed, "right": pooled(right), "among": pooled(among), "scale": scale}


@table_check(precedence=50)
def propose_confusion_matrix(table: StructuredTable) -> Iterator[Proposed]:
    """Propose that a confusion matrix's shares, and any stated accuracy, follow from its counts."""
    if not (square := _matrix(table)):
        return
    says = "A share at the edge of a confusion matrix follows from its counts."
    rule = NumberRule("confusion", says, "printed == scale * right / among")
    unclassed = _unclassed(table, square)
    rest = [[table.entries[row[0].row][column] for column in unclassed] for row in square]
    everything = [entry for row in square for entry in row]
    diagonal = [row[n] for n, row in enumerate(square)]
    along: list[Case] = []
    across: list[Case] = []
    wider: list[Case] = []
    for n, hit in enumerate(diagonal):
        row, column = square[n], [own[n] for own in square]
        beside = [(e, table.headings[e.column], row, column) for e in table.rows[hit.row]]
        under = [
            (own[hit.column], labels, column, row)
            for own, labels in zip(table.entries, table.labels, strict=True)
        ]
        for entry, title, own, other in (*beside, *under):
            named = measure_named_in(title[-1]) if title else None
            shares = ("accuracy", "precision", "recall", "percent")
            if (
                entry.number
                and named
                and named.measure.name in shares
                and _counted(own) * _counted(other)
            ):
                along.append(_share(entry, [hit], own, _scale(entry)))
                across.append(_share(entry, [hit], other, _scale(entry)))
                wider.append(_share(entry, [hit], own + rest[n] * (own is row), _scale(entry)))
    if found := best_convention(
        [Proposal(rule, cases) for cases in (along, across, wider)], least=1
    ):
        yield found
    stated = re.findall(
        r"(?i)(?<!balanced )accuracy\W+(?:(?:of|is|was)\s+)?(\d*\.?\d+)\s*(%?)",
        f"{table.caption} {table.printed.notes}",
    )
    if (
        len(stated) == 1
        and not unclassed
        and "confusion" in table.caption.lower()
        and (stated[0][1] or "." in stated[0][0])
    ):
        quoted = QuotedNumber(stated[0][0])
        case = _share(quoted, diagonal, everything, 100 if float(quoted.text) > 1 else 1)
        yield Proposal(
            NumberRule("accuracy", "The stated accuracy follows from the matrix.", rule.check),
            [case],
        )
