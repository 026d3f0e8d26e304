"""Test statistics, regression figures and the scores of a confusion matrix.

Whether figures that come from whole counts can take the printed values at all.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hipot.errors import suggestion
from hipot.formula import operations as op
from hipot.formula.arrays import (
    add,
    apply,
    as_printed,
    divide,
    elementwise,
    not_a_number,
    numbers,
    share,
    subtract,
    times,
    total,
)
from hipot.formula.operations import INF, NOT_NEGATIVE, SHARE, Interval
from hipot.formula.syntax import FormulaError, FunctionRegistry
from hipot.formula.terms import RoundedTerm, Scalar, as_count, interval_of
from hipot.reasons import CountReason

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
whole = partial(elementwise, lambda count: count[()], as_count)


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


COUNTS = FunctionRegistry()
MAX_SAMPLES = 1_000_000
_MAX_BOXES = 3_000_000
_CHUNK = 4096
_SLACK = 1e-12


class CountSearchExhausted(Exception):
    """The search over whole counts was given up."""


@dataclass(frozen=True)
class Attainable:
    """A check that some whole counts give all of `figures` at once."""

    figures: Sequence[Scalar]
    find: Callable[[Sequence[Interval], Callable[[float], None]], Sequence[float] | None]
    """From the figures' intervals, values in them that counts give. It reports its work."""
    refutation: CountReason
    """The reason to give if no counts are found."""
    spacing: float
    """Between attainable values, where there is only one figure."""

    def __bool__(self) -> bool:
        raise FormulaError("grim() and attainable() stand only as a check, or a part joined by and")

    @property
    def too_coarse(self) -> bool:
        low, high = interval_of(self.figures[0])
        return len(self.figures) == 1 and high - low > 0.9999 * self.spacing


def _scalar(value: Any) -> Scalar:
    if isinstance(value, np.ndarray):
        raise FormulaError("grim() and attainable() take single numbers: use for_each on a table")
    if not isinstance(value, RoundedTerm | float):
        raise not_a_number(value)
    return value


def _count(value: Any) -> float:
    """NaN for a count that is blank, or itself rounded."""
    count = as_count(_scalar(value))
    if isinstance(count, RoundedTerm) or count != count:
        return math.nan
    if count < 0 or abs(count - round(count)) > 1e-9:
        raise FormulaError(f"{count:g} is not a count")
    return float(round(count))


@COUNTS.add
def grim(mean: Any, n: Any, items: Any = 1.0) -> Attainable | float:
    """Tell whether n people's whole answers to so many items (1 by default) can have this mean.

    The mean of whole numbers is a multiple of one over their count. This is the GRIM test of Brown
    and Heathers.
    """
    figure, count = _scalar(mean), _count(n) * _count(items)
    if not 0 < count < math.inf or figure != figure:
        return math.nan

    def find(limits: Sequence[Interval], _: object) -> list[float] | None:
        low, high = (count * end for end in limits[0])
        total = min(max(round(count * float(figure)), math.ceil(low)), math.floor(high))
        for candidate in (total, total + 1, total - 1):
            if low - _SLACK * abs(low) <= candidate <= high + _SLACK * abs(high):
                return [candidate / count]
        return None

    refutation = CountReason(kind="no-such-mean", count=int(count))
    return Attainable([figure], find, refutation, 1 / count)


def _over(numerator: Any, denominator: Any) -> Any:
    """Zero where it is undefined, as libraries report it."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


# For given numbers of positives and negatives, each rises with both tp and tn.
_SCORES: dict[str, Callable[..., Any]] = {
    "accuracy": lambda tp, fn, fp, tn: (tp + tn) / (tp + fn + fp + tn),
    "precision": lambda tp, fn, fp, tn: _over(tp, tp + fp),
    "recall": lambda tp, fn, fp, tn: _over(tp, tp + fn),
    "specificity": lambda tp, fn, fp, tn: _over(tn, tn + fp),
    "f1": lambda tp, fn, fp, tn: _over(2 * tp, 2 * tp + fp + fn),
    "kappa": lambda tp, fn, fp, tn: _over(
        2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)
    ),
    "mcc": lambda tp, fn, fp, tn: _over(
        tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    ),
}


def _split_boxes(boxes: Any) -> Iterator[Any]:
    """A box is a column: the positives, the lowest tp and tn, and the highest."""
    widths = boxes[3:] - boxes[1:3]
    boxes, widths = boxes[:, widths.any(axis=0)], widths[:, widths.any(axis=0)]
    side, each = widths.argmax(axis=0), np.arange(boxes.shape[1])
    middle = (boxes[1 + side, each] + boxes[3 + side, each]) // 2
    lower, upper = boxes.copy(), boxes.copy()
    lower[3 + side, each], upper[1 + side, each] = middle, middle + 1
    halves = np.hstack([lower, upper])
    return (halves[:, start : start + _CHUNK] for start in range(0, halves.shape[1], _CHUNK))


def _search_matrices(
    names: Sequence[str], n: float, positives: Any, limits: Any, spend: Callable[[float], None]
) -> list[float] | None:
    def scores(p: Any, tp: Any, tn: Any) -> Any:
        return np.array([_SCORES[name](tp, p - tp, n - p - tn, tn) for name in names])

    low, high = limits[:, :1] - _SLACK, limits[:, 1:] + _SLACK
    zeros, parts = np.zeros_like(positives), math.ceil(len(positives) / 256)
    first = np.array([positives, zeros, zeros, positives, n - positives])
    stack, tried = [first[:, start::parts] for start in range(parts)], 0
    while stack:
        boxes = stack.pop()
        spend(100 + boxes.shape[1] / 4)
        if (tried := tried + boxes.shape[1]) > _MAX_BOXES:
            raise CountSearchExhausted
        best, worst = scores(boxes[0], *boxes[3:]), scores(boxes[0], *boxes[1:3])
        boxes = boxes[:, ((best >= low) & (worst <= high)).all(axis=0)]
        values = scores(boxes[0], *((boxes[1:3] + boxes[3:]) // 2))
        if (fits := ((values >= low) & (values <= high)).all(axis=0)).any():
            return [float(value) for value in values[:, fits.argmax()]]
        stack += _split_boxes(boxes)
    return None


@COUNTS.add
def attainable(n: Any, **given: Any) -> Attainable | float:
    """Tell whether one confusion matrix of two classes and n samples gives all the named scores,
    as in attainable(n, accuracy=a, f1=f). They are accuracy, precision, recall, specificity, f1,
    kappa and mcc; `positives` fixes the number of actual positives.
    """
    count, positives = _count(n), given.pop("positives", None)
    for name in given.keys() - _SCORES.keys():
        hint = suggestion(name, [*_SCORES, "positives"])
        raise FormulaError(f'attainable() knows no score "{name}".{hint}')
    if not given or count > MAX_SAMPLES:
        raise FormulaError(
            f"attainable() takes up to {MAX_SAMPLES:,} samples, then scores such as accuracy=a"
        )
    figures = {name: figure for name in given if (figure := _scalar(share(given[name]))) == figure}
    known = math.nan if positives is None else _count(positives)
    if not (count > 0 and figures):
        return math.nan

    def find(limits: Sequence[Interval], spend: Callable[[float], None]) -> list[float] | None:
        options = np.arange(count + 1) if known != known else np.array([known][: known <= count])
        return _search_matrices(list(figures), count, options, np.array(limits), spend)

    refutation = CountReason(kind="no-such-matrix", count=int(count))
    spacing = 1 / count
    if known == known and figures.keys() <= {"recall", "specificity"}:
        spacing = 1 / max(known if "recall" in figures else count - known, 1)
    return Attainable(list(figures.values()), find, refutation, spacing)
