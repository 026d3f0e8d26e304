"""Whether figures that come from whole counts can take the printed values at all."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hipot.errors import suggestion
from hipot.formula.arrays import not_a_number, share
from hipot.formula.operations import Interval
from hipot.formula.registry import FunctionRegistry
from hipot.formula.syntax import FormulaError
from hipot.formula.terms import Scalar, Term, counted, ends_of
from hipot.reasons import CountReason

COUNTS = FunctionRegistry()
MAX_SAMPLES = 1_000_000
_MAX_BOXES = 3_000_000
_CHUNK = 4096
_SLACK = 1e-12


class Undecided(Exception):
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
        low, high = ends_of(self.figures[0])
        return len(self.figures) == 1 and high - low > 0.9999 * self.spacing


def _scalar(value: Any) -> Scalar:
    if isinstance(value, np.ndarray):
        raise FormulaError("grim() and attainable() take single numbers: use for_each on a table")
    if not isinstance(value, Term | float):
        raise not_a_number(value)
    return value


def _count(value: Any) -> float:
    """NaN for a count that is blank, or itself rounded."""
    count = counted(_scalar(value))
    if isinstance(count, Term) or count != count:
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


def _halves(boxes: Any) -> Iterator[Any]:
    """A box is a column: the positives, the lowest tp and tn, and the highest."""
    widths = boxes[3:] - boxes[1:3]
    boxes, widths = boxes[:, widths.any(axis=0)], widths[:, widths.any(axis=0)]
    side, each = widths.argmax(axis=0), np.arange(boxes.shape[1])
    middle = (boxes[1 + side, each] + boxes[3 + side, each]) // 2
    lower, upper = boxes.copy(), boxes.copy()
    lower[3 + side, each], upper[1 + side, each] = middle, middle + 1
    halves = np.hstack([lower, upper])
    return (halves[:, start : start + _CHUNK] for start in range(0, halves.shape[1], _CHUNK))


def _search(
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
            raise Undecided
        best, worst = scores(boxes[0], *boxes[3:]), scores(boxes[0], *boxes[1:3])
        boxes = boxes[:, ((best >= low) & (worst <= high)).all(axis=0)]
        values = scores(boxes[0], *((boxes[1:3] + boxes[3:]) // 2))
        if (fits := ((values >= low) & (values <= high)).all(axis=0)).any():
            return [float(value) for value in values[:, fits.argmax()]]
        stack += _halves(boxes)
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
        return _search(list(figures), count, options, np.array(limits), spend)

    refutation = CountReason(kind="no-such-matrix", count=int(count))
    spacing = 1 / count
    if known == known and figures.keys() <= {"recall", "specificity"}:
        spacing = 1 / max(known if "recall" in figures else count - known, 1)
    return Attainable(list(figures.values()), find, refutation, spacing)
