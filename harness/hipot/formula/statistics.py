"""Test statistics, regression figures and the scores of a confusion matrix."""

import math
from functools import partial
from typing import Any

import numpy as np

from hipot.formula import operations as op
from hipot.formula.arrays import (
    add,
    apply,
    as_printed,
    divide,
    elementwise,
    numbers,
    share,
    subtract,
    times,
    total,
)
from hipot.formula.operations import INF, NOT_NEGATIVE, SHARE
from hipot.formula.registry import FunctionRegistry
from hipot.formula.syntax import FormulaError
from hipot.formula.terms import counted

STATISTICS = FunctionRegistry()
_POSITIVE = (1e-300, INF)
_MAX_SHAPE = 1e10
"""Beyond this, a tail is taken as unknown. The solver then allows it any value from 0 to 1."""
_FREEDOM = "a test needs degrees of freedom above zero"


def _beta_cdf(a: float, b: float, x: float) -> float:
    """Return the regularised incomplete beta function, which gives the tails of t, r and F."""
    from scipy.special import betainc

    if 0 < a < _MAX_SHAPE and 0 < b < _MAX_SHAPE:
        return float(betainc(a, b, x))
    return x if x in (0, 1) else math.nan


def _gamma_tail(a: float, x: float) -> float:
    """Return the regularised upper incomplete gamma function, the tail of z and chi-square."""
    from scipy.special import gammaincc

    if 0 < a < _MAX_SHAPE:
        return float(gammaincc(a, x))
    return 1.0 if x == 0 else 0.0 if x == INF else math.nan


def _harmonic_mean(x: float, y: float) -> float:
    return 2 * x * y / (x + y) if x + y else 0.0


_BETA_CDF = op.monotonic(_beta_cdf, (-1, 1, 1), (_POSITIVE, _POSITIVE, SHARE), _FREEDOM)
_GAMMA_TAIL = op.monotonic(_gamma_tail, (1, -1), (_POSITIVE, NOT_NEGATIVE), _FREEDOM)
_F1 = op.monotonic(_harmonic_mean, (1, 1), (SHARE, SHARE), "precision and recall lie from 0 to 1")
_STATISTIC = op.limited(0, INF, "an F or chi-square statistic cannot be negative")
_CORRELATION = op.limited(-1, 1, "a correlation lies from -1 to 1")
_R_SQUARED = op.limited(-INF, 1, "R-squared cannot be above 1")
_COUNT = op.limited(0, INF, "a count cannot be negative")
whole = partial(elementwise, lambda count: count[()], counted)


@STATISTICS.add
def p_from_r(r: Any, n: Any) -> Any:
    """Return the two-sided p-value of a correlation of n pairs."""
    r = apply(_CORRELATION, r)
    return apply(_BETA_CDF, divide(subtract(whole(n), 2.0), 2.0), 0.5, subtract(1.0, times(r, r)))


@STATISTICS.add
def p_from_t(t: Any, freedom: Any) -> Any:
    """Return the two-sided p-value of t with so many degrees of freedom."""
    return p_from_f(times(t, t), 1.0, freedom)


@STATISTICS.add
def p_from_f(f: Any, df1: Any, df2: Any) -> Any:
    """Return the upper-tail p-value of F."""
    df1, df2 = whole(df1), whole(df2)
    unexplained = divide(1.0, add(1.0, times(apply(_STATISTIC, f), divide(df1, df2))))
    return apply(_BETA_CDF, divide(df2, 2.0), divide(df1, 2.0), unexplained)


@STATISTICS.add
def p_from_chi2(x: Any, df: Any) -> Any:
    """Return the upper-tail p-value of chi-square."""
    return apply(_GAMMA_TAIL, divide(whole(df), 2.0), divide(apply(_STATISTIC, x), 2.0))


@STATISTICS.add
def p_from_z(z: Any) -> Any:
    """Return the two-sided p-value of z."""
    return p_from_chi2(times(z, z), 1.0)


def _r_squared(r2: Any) -> Any:
    return apply(_R_SQUARED, share(r2))


def _residual_freedom(n: Any, predictors: Any) -> Any:
    return subtract(whole(n), add(whole(predictors), 1.0))


@STATISTICS.add
def adjusted_r2(r2: Any, n: Any, predictors: Any) -> Any:
    """Return adjusted R-squared, from R-squared as a share of 1."""
    penalty = divide(subtract(whole(n), 1.0), _residual_freedom(n, predictors))
    return subtract(1.0, times(subtract(1.0, _r_squared(r2)), penalty))


@STATISTICS.add
def mallows_cp(r2: Any, predictors: Any, r2_full: Any, predictors_full: Any, n: Any) -> Any:
    """Return Mallows's Cp of a subset of predictors, from each R-squared as a share of 1."""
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
        cells = apply(_COUNT, whole(cells))
        self.right = np.diagonal(cells)
        self.actual, self.predicted, self.all = total(cells, 1), total(cells, 0), total(cells)

    def beyond_chance(self, agreed: Any, first: Any, second: Any) -> Any:
        return subtract(times(agreed, self.all), total(times(first, second)))


@STATISTICS.add
def accuracy(matrix: Any) -> Any:
    """Return the accuracy of a confusion matrix with the actual classes in rows, such as
    [[tp, fn], [fp, tn]].
    """
    m = _Confusion(matrix)
    return divide(total(m.right), m.all)


@STATISTICS.add
def kappa(matrix: Any) -> Any:
    """Return Cohen's kappa of a confusion matrix."""
    m = _Confusion(matrix)
    agreed = (total(m.right), m.all)
    return divide(*(m.beyond_chance(count, m.actual, m.predicted) for count in agreed))


@STATISTICS.add
def mcc(matrix: Any) -> Any:
    """Return the Matthews correlation of a confusion matrix."""
    m = _Confusion(matrix)
    spreads = (m.beyond_chance(m.all, margin, margin) for margin in (m.actual, m.predicted))
    return divide(
        m.beyond_chance(total(m.right), m.actual, m.predicted), apply(op.SQRT, times(*spreads))
    )


def _of_class(scores: Any, index: Any) -> Any:
    if index is None:
        return scores
    return math.nan if index != index else scores[int(as_printed(index))]


@STATISTICS.add
def precision(matrix: Any, index: Any = None) -> Any:
    """Return the precision of one class of a confusion matrix, counted from 0, or of each class."""
    m = _Confusion(matrix)
    return _of_class(divide(m.right, m.predicted), index)


@STATISTICS.add
def recall(matrix: Any, index: Any = None) -> Any:
    """Return the recall of one class of a confusion matrix, counted from 0, or of each class."""
    m = _Confusion(matrix)
    return _of_class(divide(m.right, m.actual), index)


@STATISTICS.add
def f1(matrix: Any, index: Any = None) -> Any:
    """Return the F1 score of one class of a confusion matrix, counted from 0, or of each class."""
    m = _Confusion(matrix)
    return _of_class(divide(times(2.0, m.right), add(m.actual, m.predicted)), index)


@STATISTICS.add
def f1_from(precision: Any, recall: Any) -> Any:
    """Return the harmonic mean of precision and recall, with all three as shares of 1."""
    return apply(_F1, share(precision), share(recall))
