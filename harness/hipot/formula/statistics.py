"""Test statistics, regression figures and the scores of a confusion matrix."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hipot.formula import operations as op
from hipot.formula.arrays import (
    add,
    as_printed,
    divide,
    elementwise,
    function_of,
    numbers,
    share,
    subtract,
    times,
    total,
)
from hipot.formula.operations import INF, NOT_NEGATIVE, SHARE
from hipot.formula.syntax import FormulaError
from hipot.formula.tails import beta_cdf, gamma_tail
from hipot.formula.terms import counted


def _harmonic_mean(x: float, y: float) -> float:
    return 2 * x * y / (x + y) if x + y else 0.0


def _limited(low: float, high: float, rule: str) -> Callable[..., Any]:
    return function_of(op.limited(low, high, rule))


_POSITIVE = (1e-300, INF)
_FREEDOM = "a test needs degrees of freedom above zero"
_beta_cdf = function_of(op.monotonic(beta_cdf, (-1, 1, 1), (_POSITIVE, _POSITIVE, SHARE), _FREEDOM))
_gamma_tail = function_of(op.monotonic(gamma_tail, (1, -1), (_POSITIVE, NOT_NEGATIVE), _FREEDOM))
f1_from = function_of(
    op.monotonic(_harmonic_mean, (1, 1), (SHARE, SHARE), "precision and recall lie from 0 to 1")
)
_statistic = _limited(0, INF, "an F or chi-square statistic cannot be negative")
_correlation = _limited(-1, 1, "a correlation lies from -1 to 1")
_at_most_one = _limited(-INF, 1, "R-squared cannot be above 1")
_not_negative = _limited(0, INF, "a count cannot be negative")
_root = function_of(op.SQRT)
whole = elementwise(lambda count: count[()], counted)


def p_from_f(f: Any, df1: Any, df2: Any) -> Any:
    df1, df2 = whole(df1), whole(df2)
    unexplained = divide(1.0, add(1.0, times(_statistic(f), divide(df1, df2))))
    return _beta_cdf(divide(df2, 2.0), divide(df1, 2.0), unexplained)


def p_from_t(t: Any, freedom: Any) -> Any:
    return p_from_f(times(t, t), 1.0, freedom)


def p_from_r(r: Any, n: Any) -> Any:
    r = _correlation(r)
    return _beta_cdf(divide(subtract(whole(n), 2.0), 2.0), 0.5, subtract(1.0, times(r, r)))


def p_from_chi2(x: Any, df: Any) -> Any:
    return _gamma_tail(divide(whole(df), 2.0), divide(_statistic(x), 2.0))


def p_from_z(z: Any) -> Any:
    return p_from_chi2(times(z, z), 1.0)


def _r_squared(r2: Any) -> Any:
    return _at_most_one(share(r2))


def _residual_freedom(n: Any, predictors: Any) -> Any:
    return subtract(whole(n), add(whole(predictors), 1.0))


def adjusted_r2(r2: Any, n: Any, predictors: Any) -> Any:
    penalty = divide(subtract(whole(n), 1.0), _residual_freedom(n, predictors))
    return subtract(1.0, times(subtract(1.0, _r_squared(r2)), penalty))


def mallows_cp(r2: Any, predictors: Any, r2_full: Any, predictors_full: Any, n: Any) -> Any:
    ratio = divide(subtract(1.0, _r_squared(r2)), subtract(1.0, _r_squared(r2_full)))
    parameters = add(whole(predictors), 1.0)
    scaled = times(ratio, _residual_freedom(n, predictors_full))
    return add(scaled, subtract(times(2.0, parameters), whole(n)))


class _Confusion:
    """Rows are the actual classes, and columns the predicted ones."""

    def __init__(self, matrix: Any) -> None:
        cells = numbers(matrix)
        if cells.ndim != 2 or cells.shape[0] != cells.shape[1] or len(cells) < 2:
            raise FormulaError("a confusion matrix is square, such as [[tp, fn], [fp, tn]]")
        cells = _not_negative(whole(cells))
        self.right = np.diagonal(cells)
        self.actual, self.predicted, self.all = total(cells, 1), total(cells, 0), total(cells)

    def beyond_chance(self, agreed: Any, first: Any, second: Any) -> Any:
        return subtract(times(agreed, self.all), total(times(first, second)))


def accuracy(matrix: Any) -> Any:
    m = _Confusion(matrix)
    return divide(total(m.right), m.all)


def kappa(matrix: Any) -> Any:
    m = _Confusion(matrix)
    agreed = (total(m.right), m.all)
    return divide(*(m.beyond_chance(count, m.actual, m.predicted) for count in agreed))


def mcc(matrix: Any) -> Any:
    m = _Confusion(matrix)
    spreads = (m.beyond_chance(m.all, margin, margin) for margin in (m.actual, m.predicted))
    return divide(m.beyond_chance(total(m.right), m.actual, m.predicted), _root(times(*spreads)))


def _per_class(score: Callable[[_Confusion], Any]) -> Callable[..., Any]:
    def apply(matrix: Any, index: Any = None) -> Any:
        scores = score(_Confusion(matrix))
        if index is None:
            return scores
        return math.nan if index != index else scores[int(as_printed(index))]

    return apply


STATISTICS: dict[str, Callable[..., Any]] = {
    "p_from_r": p_from_r,
    "p_from_t": p_from_t,
    "p_from_f": p_from_f,
    "p_from_chi2": p_from_chi2,
    "p_from_z": p_from_z,
    "adjusted_r2": adjusted_r2,
    "mallows_cp": mallows_cp,
    "accuracy": accuracy,
    "kappa": kappa,
    "mcc": mcc,
    "precision": _per_class(lambda m: divide(m.right, m.predicted)),
    "recall": _per_class(lambda m: divide(m.right, m.actual)),
    "f1": _per_class(lambda m: divide(times(2.0, m.right), add(m.actual, m.predicted))),
    "f1_from": lambda precision, recall: f1_from(share(precision), share(recall)),
}
