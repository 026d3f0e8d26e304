"""What a name or a table's shape says about its numbers: which are counts, and which p-values."""

import ast
from collections.abc import Collection

from hipot.printed.numbers import parse_printed
from hipot.spec.fields import slug
from hipot.spec.schema import Spec
from hipot.spec.statement import Rows
from hipot.spec.table import Table
from hipot.word_lists import word_lists

_WORDS = word_lists("spec")


def _whole(text: str | None) -> bool:
    number = parse_printed(text or "")
    return number is not None and number.step == 1 and not number.text.rstrip("*").endswith("%")


def _named_as_counts(whole: Collection[str]) -> list[str]:
    """An outcome such as `tp` may be a rate, unless a second one or a total stands beside it."""
    counts = list(filter(_WORDS["count"].find, whole))
    outcomes = list(filter(_WORDS["outcome"].find, whole))
    totals = [name for name in whole if outcomes and _WORDS["total"].find(name)]
    tallied = len(outcomes) > 1 or totals or counts
    return [*counts, *totals, *(outcomes if tallied else ())]


def count_numbers(spec: Spec) -> list[str]:
    """Numbers in the prose that are plainly not rounded, though they are not marked `exact`."""
    return _named_as_counts([name for name, one in spec.numbers.items() if _whole(one.printed)])


def _classes(table: Table, whole: dict[str, int]) -> list[str]:
    """The columns of a confusion matrix, which are named like its rows, or by its two axes."""
    labels = [slug(key).replace("-", "_") for key in table.keys] if len(table.rows) < 200 else []
    names = [n for n in whole if any(n == x or n.endswith(f"_{x}") for x in labels)]
    square = len(whole) == len(labels) == len(table.columns) - 1
    if square and _WORDS["confusion_axis"].find(table.titles[table.columns[0]]):
        names = list(whole)
    if len(names) < 2:
        return []
    cells = [[parse_printed(row[whole[name]] or "") for name in names] for row in table.rows]
    totals = [sum(cell.value for cell in row if cell) for row in cells]
    return [] if all(abs(total - 100) <= len(names) / 2 for total in totals) else names


def count_columns(table: Table) -> list[str]:
    """Columns of whole numbers that are plainly not rounded, though `exact` does not list them."""
    titles = table.titles
    whole = {
        name: n
        for n, name in enumerate(table.columns)
        if "%" not in titles[name]
        and all(_whole(row[n]) or not parse_printed(row[n] or "") for row in table.rows)
        and any(_whole(row[n]) for row in table.rows)
    }
    keys = [name for name in whole if name in (*table.key, *table.groups)]
    return [*keys, *_named_as_counts(whole), *_classes(table, whole)]


def p_values(spec: Spec) -> set[str]:
    """Names that say so, and those that a check compares with a `p_from_` function."""
    names = [*spec.numbers, *(name for table in spec.tables.values() for name in table.columns)]
    p_names = set(filter(_WORDS["p_value"].find, names))
    checks = [claim.check for claim in spec.claims if isinstance(claim, Rows)]
    for left, _, right in (relation for check in checks for relation in check.relations()):
        for sides in ((left, right), (right, left)):
            match sides:
                case (ast.Name(name) | ast.Attribute(attr=name), ast.Call(ast.Name(function))):
                    if function.startswith("p_from_"):
                        p_names.add(name)
    return p_names
