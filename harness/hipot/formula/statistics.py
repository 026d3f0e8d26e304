"""The statistical functions that a formula may call.

`STATISTICS` holds p-values, regression figures and the scores of a confusion matrix. They are built
from `hipot.formula.arrays`, so they work on rounded numbers too.

`COUNTS` holds `grim` and `attainable`, which ask whether any whole counts give the printed figures.
They return no number but an `Attainable`: a search, which `hipot.rounding` runs.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from hipot.errors import suggestion
from hipot.formula import operations as op
from hipot.formula.arrays import (
    Numbers,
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
from hipot.formula.operations import INF, NOT_NEGATIVE, SHARE, Array, Interval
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
    """Return the harmonic mean of two numbers, or zero if both are zero."""
    return 2 * x * y / (x + y) if x + y else 0.0


_BETA_CDF = op.monotonic(_beta_cdf, (-1, 1, 1), (_POSITIVE, _POSITIVE, SHARE), _FREEDOM)
_GAMMA_TAIL = op.monotonic(_gamma_tail, (1, -1), (_POSITIVE, NOT_NEGATIVE), _FREEDOM)
_F1 = op.monotonic(_harmonic_mean, (1, 1), (SHARE, SHARE), "precision and recall lie from 0 to 1")
_STATISTIC = op.limited(0, INF, "an F or chi-square statistic cannot be negative")
_CORRELATION = op.limited(-1, 1, "a correlation lies from -1 to 1")
_R_SQUARED = op.limited(-INF, 1, "R-squared cannot be above 1")
_COUNT = op.limited(0, INF, "a count cannot be negative")
_as_counts = partial(elementwise, lambda count: count[()], as_count)
"""Takes each number that is printed as a whole one to be exact, as a count is."""


@STATISTICS.add
def p_from_r(r: Numbers, n: Numbers) -> Numbers:
    """Return the two-sided p-value of a correlation of n pairs."""
    r = apply(_CORRELATION, r)
    return apply(
        _BETA_CDF, divide(subtract(_as_counts(n), 2.0), 2.0), 0.5, subtract(1.0, times(r, r))
    )


@STATISTICS.add
def p_from_t(t: Numbers, freedom: Numbers) -> Numbers:
    """Return the two-sided p-value of t with so many degrees of freedom."""
    return p_from_f(times(t, t), 1.0, freedom)


@STATISTICS.add
def p_from_f(f: Numbers, df1: Numbers, df2: Numbers) -> Numbers:
    """Return the upper-tail p-value of F."""
    df1, df2 = _as_counts(df1), _as_counts(df2)
    unexplained = divide(1.0, add(1.0, times(apply(_STATISTIC, f), divide(df1, df2))))
    return apply(_BETA_CDF, divide(df2, 2.0), divide(df1, 2.0), unexplained)


@STATISTICS.add
def p_from_chi2(x: Numbers, df: Numbers) -> Numbers:
    """Return the upper-tail p-value of chi-square."""
    return apply(_GAMMA_TAIL, divide(_as_counts(df), 2.0), divide(apply(_STATISTIC, x), 2.0))


@STATISTICS.add
def p_from_z(z: Numbers) -> Numbers:
    """Return the two-sided p-value of z."""
    return p_from_chi2(times(z, z), 1.0)


def _r_squared(r2: Numbers) -> Numbers:
    """Pass on an R-squared, which may be neither above 1 nor printed as a percentage."""
    return apply(_R_SQUARED, share(r2))


def _residual_freedom(n: Numbers, predictors: Numbers) -> Numbers:
    """Return the residual degrees of freedom of a regression with an intercept, n - p - 1."""
    return subtract(_as_counts(n), add(_as_counts(predictors), 1.0))


@STATISTICS.add
def adjusted_r2(r2: Numbers, n: Numbers, predictors: Numbers) -> Numbers:
    """Return adjusted R-squared, from R-squared as a share of 1."""
    penalty = divide(subtract(_as_counts(n), 1.0), _residual_freedom(n, predictors))
    return subtract(1.0, times(subtract(1.0, _r_squared(r2)), penalty))


@STATISTICS.add
def mallows_cp(
    r2: Numbers, predictors: Numbers, r2_full: Numbers, predictors_full: Numbers, n: Numbers
) -> Numbers:
    """Return Mallows's Cp of a subset of predictors, from each R-squared as a share of 1."""
    ratio = divide(subtract(1.0, _r_squared(r2)), subtract(1.0, _r_squared(r2_full)))
    parameters = add(_as_counts(predictors), 1.0)
    scaled = times(ratio, _residual_freedom(n, predictors_full))
    return add(scaled, subtract(times(2.0, parameters), _as_counts(n)))


class _ConfusionMatrix:
    """The sums of a confusion matrix that has the actual classes in rows.

    `correct`, `actual` and `predicted` have a count for each class, and `samples` is their total.
    """

    def __init__(self, matrix: Numbers) -> None:
        """Add up a matrix of counts, refusing one that is not square."""
        cells = numbers(matrix)
        if cells.ndim != 2 or cells.shape[0] != cells.shape[1] or len(cells) < 2:
            raise FormulaError("a confusion matrix is square, such as [[tp, fn], [fp, tn]]")
        counts = np.asarray(apply(_COUNT, _as_counts(cells)))
        self.correct = np.diagonal(counts)
        self.actual, self.predicted = total(counts, 1), total(counts, 0)
        self.samples = total(counts)

    def beyond_chance(self, agreed: Numbers, first: Numbers, second: Numbers) -> Numbers:
        """Return by how much a count of agreements exceeds chance, times the number of samples.

        `first` and `second` are the counts of each class in the two labellings.
        """
        return subtract(times(agreed, self.samples), total(times(first, second)))


@STATISTICS.add
def accuracy(matrix: Numbers) -> Numbers:
    """Return the accuracy of a confusion matrix with the actual classes in rows, such as
    [[tp, fn], [fp, tn]].
    """
    sums = _ConfusionMatrix(matrix)
    return divide(total(sums.correct), sums.samples)


@STATISTICS.add
def kappa(matrix: Numbers) -> Numbers:
    """Return Cohen's kappa of a confusion matrix."""
    sums = _ConfusionMatrix(matrix)
    agreed = (total(sums.correct), sums.samples)
    return divide(*(sums.beyond_chance(count, sums.actual, sums.predicted) for count in agreed))


@STATISTICS.add
def mcc(matrix: Numbers) -> Numbers:
    """Return the Matthews correlation of a confusion matrix."""
    sums = _ConfusionMatrix(matrix)
    spreads = (
        sums.beyond_chance(sums.samples, margin, margin) for margin in (sums.actual, sums.predicted)
    )
    return divide(
        sums.beyond_chance(total(sums.correct), sums.actual, sums.predicted),
        apply(op.SQRT, times(*spreads)),
    )


def _of_class(scores: Numbers, index: Scalar | None) -> Numbers:
    """Pick one class's score by its position from 0, or keep them all if no position is given."""
    if index is None:
        return scores
    if index != index:
        return math.nan
    score: Scalar = np.asarray(scores)[int(as_printed(index))]
    return score


@STATISTICS.add
def precision(matrix: Numbers, index: Scalar | None = None) -> Numbers:
    """Return the precision of one class of a confusion matrix, counted from 0, or of each class."""
    sums = _ConfusionMatrix(matrix)
    return _of_class(divide(sums.correct, sums.predicted), index)


@STATISTICS.add
def recall(matrix: Numbers, index: Scalar | None = None) -> Numbers:
    """Return the recall of one class of a confusion matrix, counted from 0, or of each class."""
    sums = _ConfusionMatrix(matrix)
    return _of_class(divide(sums.correct, sums.actual), index)


@STATISTICS.add
def f1(matrix: Numbers, index: Scalar | None = None) -> Numbers:
    """Return the F1 score of one class of a confusion matrix, counted from 0, or of each class."""
    sums = _ConfusionMatrix(matrix)
    return _of_class(divide(times(2.0, sums.correct), add(sums.actual, sums.predicted)), index)


@STATISTICS.add
def f1_from(precision: Numbers, recall: Numbers) -> Numbers:
    """Return the harmonic mean of precision and recall, with all three as shares of 1."""
    return apply(_F1, share(precision), share(recall))


COUNTS = FunctionRegistry()
MAX_SAMPLES = 1_000_000
_MAX_BOXES = 3_000_000
_CHUNK = 4096
_SLACK = 1e-12
"""Allows for floating-point error where a score lies on the very end of its interval."""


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
    """The gap between neighbouring attainable values, where there is only one figure."""

    def __bool__(self) -> bool:
        """Refuse to serve as a condition, since the answer is known only after the search."""
        raise FormulaError("grim() and attainable() stand only as a check, or a part joined by and")

    @property
    def too_coarse(self) -> bool:
        """Whether the only figure has so few digits that some count gives it, whatever it is."""
        low, high = interval_of(self.figures[0])
        return len(self.figures) == 1 and high - low > 0.9999 * self.spacing


def _scalar(value: object) -> Scalar:
    """Pass on a single float or term, and refuse an array or text."""
    if isinstance(value, np.ndarray):
        raise FormulaError("grim() and attainable() take single numbers: use for_each on a table")
    if not isinstance(value, RoundedTerm | float):
        raise not_a_number(value)
    return value


def _count(value: object) -> float:
    """Read a value as an exact count, giving NaN if it is blank or rounded.

    A negative or fractional number raises `FormulaError`.
    """
    count = as_count(_scalar(value))
    if isinstance(count, RoundedTerm) or count != count:
        return math.nan
    if count < 0 or abs(count - round(count)) > 1e-9:
        raise FormulaError(f"{count:g} is not a count")
    return float(round(count))


@COUNTS.add
def grim(mean: Numbers, n: Numbers, items: Numbers = 1.0) -> Attainable | float:
    """Tell whether n people's whole answers to so many items (1 by default) can have this mean.

    The mean of whole numbers is a multiple of one over their count. This is the GRIM test of Brown
    and Heathers.
    """
    figure, count = _scalar(mean), _count(n) * _count(items)
    if not 0 < count < math.inf or figure != figure:
        return math.nan

    def find(limits: Sequence[Interval], _: object) -> list[float] | None:
        """Find a multiple of 1 / count within the mean's interval, or return None."""
        low, high = (count * end for end in limits[0])
        total = min(max(round(count * float(figure)), math.ceil(low)), math.floor(high))
        for candidate in (total, total + 1, total - 1):
            if low - _SLACK * abs(low) <= candidate <= high + _SLACK * abs(high):
                return [candidate / count]
        return None

    refutation = CountReason(kind="no-such-mean", count=int(count))
    return Attainable([figure], find, refutation, 1 / count)


def _ratio(numerator: Array, denominator: Array) -> Array:
    """Divide element by element, giving zero where the denominator is zero, as libraries do."""
    ratios: Array = numerator / np.where(denominator > 0, denominator, np.inf)
    return ratios


# For given numbers of positives and negatives, each rises with both tp and tn.
_SCORES: dict[str, Callable[[Array, Array, Array, Array], Array]] = {
    "accuracy": lambda tp, fn, fp, tn: (tp + tn) / (tp + fn + fp + tn),
    "precision": lambda tp, fn, fp, tn: _ratio(tp, tp + fp),
    "recall": lambda tp, fn, fp, tn: _ratio(tp, tp + fn),
    "specificity": lambda tp, fn, fp, tn: _ratio(tn, tn + fp),
    "f1": lambda tp, fn, fp, tn: _ratio(2 * tp, 2 * tp + fp + fn),
    "kappa": lambda tp, fn, fp, tn: _ratio(
        2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)
    ),
    "mcc": lambda tp, fn, fp, tn: _ratio(
        tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    ),
}


def _split_boxes(boxes: Array) -> Iterator[Array]:
    """Halve each box of candidate confusion matrices along its longer side, and yield batches.

    A box is a column of five counts: the actual positives, the lowest tp and tn, and the highest tp
    and tn. A box that holds only one matrix is dropped.
    """
    widths = boxes[3:] - boxes[1:3]
    boxes, widths = boxes[:, widths.any(axis=0)], widths[:, widths.any(axis=0)]
    side, columns = widths.argmax(axis=0), np.arange(boxes.shape[1])
    middle = (boxes[1 + side, columns] + boxes[3 + side, columns]) // 2
    lower, upper = boxes.copy(), boxes.copy()
    lower[3 + side, columns], upper[1 + side, columns] = middle, middle + 1
    halves = np.hstack([lower, upper])
    return (halves[:, start : start + _CHUNK] for start in range(0, halves.shape[1], _CHUNK))


def _search_matrices(
    names: Sequence[str], n: float, positives: Array, limits: Array, spend: Callable[[float], None]
) -> list[float] | None:
    """Find a 2 x 2 confusion matrix of n samples whose named scores all lie within their limits.

    The result is its scores, or None if there is no such matrix. `positives` are the numbers of
    actual positives to try. The search is a branch and bound over true positives and true
    negatives, and raises `CountSearchExhausted` if it grows too long.
    """

    def scores(positive_count: Array, tp: Array, tn: Array) -> Array:
        """Return a row for each named score, with a column for each candidate matrix."""
        return np.array(
            [_SCORES[name](tp, positive_count - tp, n - positive_count - tn, tn) for name in names]
        )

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
def attainable(n: Numbers, **given: Numbers) -> Attainable | float:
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
    positive_count = math.nan if positives is None else _count(positives)
    if not (count > 0 and figures):
        return math.nan

    def find(limits: Sequence[Interval], spend: Callable[[float], None]) -> list[float] | None:
        """Find the scores of a confusion matrix that lie within these intervals, or return None."""
        if math.isnan(positive_count):
            options = np.arange(count + 1)
        else:
            options = np.array([positive_count] if positive_count <= count else [])
        return _search_matrices(list(figures), count, options, np.array(limits), spend)

    refutation = CountReason(kind="no-such-matrix", count=int(count))
    spacing = 1 / count
    if not math.isnan(positive_count) and figures.keys() <= {"recall", "specificity"}:
        spacing = 1 / max(positive_count if "recall" in figures else count - positive_count, 1)
    return Attainable(list(figures.values()), find, refutation, spacing)
