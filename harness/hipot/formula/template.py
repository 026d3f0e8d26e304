"""Text with formulas in braces, such as `RMSE {rmse:.4f}`."""

import re

import numpy as np

from hipot.formula.arrays import numbers
from hipot.formula.evaluate import Names, evaluate
from hipot.formula.numeric import NUMERIC
from hipot.formula.syntax import Formula, FormulaError

_FIELD = re.compile(r"\{([^{}]+?)(?::([+]?,?(?:\.\d)?[efg%]?))?\}")


def formulas_in(template: str) -> list[Formula]:
    return [Formula.parse(match[1]) for match in _FIELD.finditer(template)]


def fill(template: str, names: Names) -> str:
    def render(match: re.Match[str]) -> str:
        value = np.asarray(evaluate(Formula.parse(match[1]), names, NUMERIC))
        if value.size != 1:
            raise FormulaError(f"{match[0]} has {value.size} values, but text takes one")
        item = value.item()
        return item if isinstance(item, str) else format(float(numbers(item)), match[2] or ".6g")

    return _FIELD.sub(render, template) if "{" in template else template
