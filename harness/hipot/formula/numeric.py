"""The algebra of numbers: floats, terms in rounded numbers, and arrays of either."""

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hipot.formula import arrays
from hipot.formula import operations as op
from hipot.formula.arrays import add, apply, as_printed, divide, numbers, subtract, times
from hipot.formula.budget import allocate
from hipot.formula.comparisons import equal, ordered
from hipot.formula.evaluate import Algebra
from hipot.formula.functions import FUNCTIONS, sqrt


def _logical(function: Callable[..., Any]) -> Callable[..., Any]:
    def test(*tests: Any) -> Any:
        allocate(np.broadcast(*tests).size / 8)
        return function(*map(as_printed, tests))

    return test


def _variance_over_n(x: Any, axis: Any = None) -> Any:
    count = np.size(x) if axis is None else np.shape(x)[int(as_printed(axis))]
    return times(arrays.variance(x, axis), (count - 1) / max(count, 1))


OVER_N: dict[str, Callable[..., Any]] = {
    "var()": _variance_over_n,
    "std()": lambda x, axis=None: sqrt(_variance_over_n(x, axis)),
}
"""The other common reading of these two, which is NumPy's."""

NUMERIC = Algebra(
    constant=np.float64,
    operators={
        ast.Add: add,
        ast.Sub: subtract,
        ast.Mult: times,
        ast.Div: divide,
        ast.MatMult: arrays.matrix_product,
        ast.Pow: arrays.raised,
        ast.USub: partial(apply, op.NEGATE),
        ast.UAdd: lambda x: numbers(x)[()],
        ast.Not: _logical(np.logical_not),
        ast.And: _logical(np.logical_and),
        ast.Or: _logical(np.logical_or),
        ast.List: arrays.array_of,
        ast.Eq: equal,
        ast.NotEq: lambda x, y: np.logical_not(equal(x, y)),
        ast.Lt: partial(ordered, strict=True),
        ast.LtE: partial(ordered, strict=False),
        ast.Gt: lambda x, y: ordered(y, x, strict=True),
        ast.GtE: lambda x, y: ordered(y, x, strict=False),
    },
    functions=FUNCTIONS,
)
