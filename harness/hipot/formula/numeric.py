"""The algebra of numbers: floats, terms in rounded numbers, and arrays of either."""

import ast
import math
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from hipot.formula import arrays
from hipot.formula import operations as op
from hipot.formula.arrays import add, as_printed, divide, function_of, numbers, subtract, times
from hipot.formula.budget import allocate, spend
from hipot.formula.columns import contenders
from hipot.formula.comparisons import equal, ordered
from hipot.formula.counts import attainable, grim
from hipot.formula.evaluate import Algebra, TableValue
from hipot.formula.marks import MARKS
from hipot.formula.statistics import STATISTICS
from hipot.formula.syntax import FormulaError
from hipot.formula.terms import at_rank, combine, power

_power = arrays.elementwise(np.float_power, power)
_negate, _floor, _root = map(function_of, (op.NEGATE, op.FLOOR, op.SQRT))
_log10 = arrays.elementwise(
    np.log10,
    lambda x: (
        math.log10(x)
        if isinstance(x, float) and 0 < x < math.inf
        else combine(op.DIVIDE, combine(op.LN, x), math.log(10))
    ),
)
_clip = arrays.elementwise(np.clip, lambda x, low, high: at_rank(0, [at_rank(1, [x, low]), high]))


def _of_one(function: Callable[..., Any]) -> Callable[[Any], Any]:
    """With a signature from which a spec's calls can be checked."""
    return lambda x: function(x)


def _extreme(*, highest: bool) -> Callable[..., Any]:
    """`min(column)` and `min(a, b)` alike."""

    def apply(x: Any, *more: Any) -> Any:
        parts = (np.ravel(numbers(contenders(part, highest=highest))) for part in (x, *more))
        return (arrays.most if highest else arrays.least)(arrays.concat(*parts))

    return apply


def _round(x: Any, digits: Any = 0.0) -> Any:
    """Halves go away from zero, as they do by hand and in a spreadsheet."""
    scale = _power(10.0, as_printed(digits))
    size = _floor(add(times(FUNCTIONS["abs"](x), scale), 0.5))
    return divide(times(FUNCTIONS["sign"](x), size), scale)


def _shift(states: Any, steps: Any) -> Any:
    """Row t becomes row t + steps; rows from outside the sequence are zero."""
    allocate(np.size(states))
    source = np.arange(len(states)) + int(as_printed(steps))
    inside = (source >= 0) & (source < len(states))
    shifted = np.full_like(states, 0.0)
    shifted[inside] = states[source[inside]]
    return shifted


def _steps(count: Any) -> Any:
    allocate(count := float(as_printed(count)))
    return np.arange(count)


def _recur(step: Callable[..., Any], start: Any, series: Any, *more: Any) -> Any:
    """The state after each step. A single number among the series is the same at every step."""
    inputs = [x if np.ndim(x) else None for x in (series, *more)]
    lengths = {len(x) for x in inputs if x is not None}
    if len(lengths) != 1:
        raise FormulaError("recur() needs a series to step along, and all of one length")
    states = [start]
    for t in range(lengths.pop()):
        now = (
            given if x is None else x[t] for x, given in zip(inputs, (series, *more), strict=True)
        )
        spend(5)
        states.append(step(states[-1], *now))
    return arrays.array_of(states[1:])


def _defined(x: Any) -> Any:
    array = numbers(x)
    if array.dtype != object:
        return np.isfinite(array)
    exists = np.frompyfunc(lambda item: math.isfinite(float(item)), 1, 1)
    return np.asarray(exists(array), dtype=bool)[()]


def _minutes(time: str) -> float:
    from dateutil.parser import parse

    spend(100)
    epoch = datetime(1970, 1, 1)
    moment: datetime = parse(str(time), yearfirst=True, ignoretz=True, default=epoch)
    return (moment - epoch).total_seconds() / 60


def _width(table: Any) -> float:
    if not isinstance(table, TableValue):
        raise FormulaError("width() counts the columns of a table")
    return float(len(table.columns))


def _logical(function: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*tests: Any) -> Any:
        allocate(np.broadcast(*tests).size / 8)
        return function(*map(as_printed, tests))

    return apply


_ELEMENTARY = {
    **{"abs": op.ABS, "sqrt": op.SQRT, "exp": op.EXP, "ln": op.LN, "sign": op.SIGN},
    **{"tanh": op.TANH, "sigmoid": op.SIGMOID, "sin": op.SIN, "cos": op.COS},
}
RESERVED = {*_ELEMENTARY, "log10", "sum", "mean", "median", "min", "max", "recur"}
"""An equation may take the name of any other function, and then hides it."""

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _of_one(function_of(operation)) for name, operation in _ELEMENTARY.items()},
    "log10": _of_one(_log10),
    "round": _round,
    "floor": _of_one(_floor),
    "ceil": lambda x: _negate(_floor(_negate(x))),
    "sum": arrays.total,
    "mean": arrays.mean,
    "median": arrays.median,
    "var": arrays.variance,
    "std": lambda x, axis=None: _root(arrays.variance(x, axis)),
    "min": _extreme(highest=False),
    "max": _extreme(highest=True),
    "cumsum": arrays.cumulative_sum,
    "recur": _recur,
    "clip": lambda x, low, high: _clip(x, low, high),
    "count": lambda x: np.float64(len(np.atleast_1d(x))),
    "width": _width,
    "defined": _defined,
    "concat": arrays.concat,
    "transpose": _of_one(np.transpose),
    "outer": lambda x, y: np.ravel(times(np.reshape(x, (-1, 1)), np.ravel(y))),
    "shift": _shift,
    "steps": _steps,
    "minutes": _minutes,
    "grim": grim,
    "attainable": attainable,
    **STATISTICS,
    **MARKS,
}


def _variance_over_n(x: Any, axis: Any = None) -> Any:
    count = np.size(x) if axis is None else np.shape(x)[int(as_printed(axis))]
    return times(arrays.variance(x, axis), (count - 1) / max(count, 1))


OVER_N: dict[str, Callable[..., Any]] = {
    "var()": _variance_over_n,
    "std()": lambda x, axis=None: _root(_variance_over_n(x, axis)),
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
        ast.Pow: _power,
        ast.USub: _negate,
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
