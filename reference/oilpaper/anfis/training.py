"""From a table of numbers to a trained ANFIS with prediction intervals.

`fit_anfis` checks the data, runs the learning of `hybrid`, and then sizes the intervals by the
errors that the model would make on units that it had not seen. A unit is a group of rows that count
as one, such as the samples of one transformer.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.anfis import grid
from oilpaper.anfis.hybrid import (
    DRIFT,
    Basis,
    Counts,
    HybridLearner,
    Partition,
    RidgeFit,
    TrainingRows,
    distinct_values,
    input_range,
    normal_tail,
    term_counts,
)
from oilpaper.anfis.memberships import shape_of
from oilpaper.anfis.model import AnfisModel
from oilpaper.anfis.system import SugenoSystem
from oilpaper.arrays import BoolArray, FloatArray, IntArray, finite, series

MAX_RULES = 2500
MAX_TERMS = 200
"""Of all inputs together."""
MAX_CELLS = 10**8
"""Rows times consequent parameters: 800 MB."""
MAX_UNKNOWNS = 4000
"""The smaller of rows and consequent parameters, whose cube is the cost of an epoch."""

_PREMISE_ROWS = 5000  # more rows than this hardly move the few premise parameters
_KEPT_ERRORS = 999


def fit_anfis(
    X: ArrayLike,
    y: ArrayLike,
    *,
    n_mfs: Counts = "auto",
    mf: str = "trimf",
    order: int = 0,
    epochs: int = 20,
    plain: bool = False,
    lower_bound: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    output_name: str = "y",
) -> AnfisModel:
    """Train a grid of Sugeno rules by hybrid learning. The same data give the same model.

    Args:
        X: Rows by inputs, in any units.
        y: The target of each row.
        n_mfs: Terms for every input, or for each. "auto" keeps the grid within 256 rules.
        mf: The kind of membership function, by MATLAB's name.
        order: 0 for constant consequents, 1 for linear ones.
        epochs: Steps of the premises. With 0 only the consequents are fitted.
        plain: Jang's recipe as MATLAB runs it: evenly spaced terms, unpenalised least squares,
            and no output where no rule fires. Otherwise terms follow the quantiles, both halves
            of learning are regularised as much as the data need, and every input has an output.
        lower_bound: True for each row whose true target is only known to be at least its `y`.
        groups: A label for each row. Rows that share one, such as repeat samples of one
            transformer, count as one together and are held out together for the intervals.
        names: The inputs' names, for the rules in words.
        output_name: The target's name.

    The method is Jang's (1993), doi:10.1109/21.256541.

    >>> x = np.linspace(0, 2, 50)[:, None]
    >>> fit_anfis(x, 3 * x.ravel()).predict([[1.0]]).round(1).tolist()
    [3.0]
    """
    columns, targets = _checked_table(X, y, names)
    _check_options(order, epochs)
    bounded, units = (
        _checked_lower_bound(lower_bound, len(targets)),
        _group_numbers(groups, len(targets)),
    )
    weights = 1 / np.bincount(units)[units]
    shape, counts = shape_of(mf), term_counts(n_mfs, columns, targets)
    width = order * len(columns) + 1
    _check_size(counts, width, len(targets))

    centres = columns.mean(axis=1, keepdims=True)
    scales = np.array([[x.std() if len(distinct_values(x)) > 1 else np.inf] for x in columns])
    level = 0.0 if plain else float(np.average(targets, weights=weights))

    def regressors(points: FloatArray) -> FloatArray:
        """Return what a consequent is linear in: the standardised inputs for order 1, then ones."""
        return np.vstack([((points - centres) / scales)[: width - 1], np.ones(points.shape[1])])

    rows = TrainingRows(columns, regressors(columns), targets - level, bounded, weights)
    partition = Partition.over(columns, counts, shape, by_quantile=not plain)
    basis = Basis.plain(counts, width) if plain else Basis.smooth(counts, width)
    learner = HybridLearner(partition, basis, plain)
    params, history = learner.descend(rows if plain else _sample(rows, partition.rules), epochs)
    solution = learner.best_consequents(params, rows)
    spreads = _rule_spreads(learner, params, solution, regressors(partition.rule_knots))
    errors = _held_out_errors(learner, params, solution, rows, units, spreads)

    consequents = learner.basis.consequents(solution.coefficients)
    consequents[:, :-1] /= scales[: width - 1, 0]
    consequents[:, -1] += level - consequents[:, :-1] @ centres[: width - 1, 0]
    seen = tuple((float(x.min()), float(x.max())) for x in columns)
    system = SugenoSystem.on_grid(
        mf,
        [params[terms] for terms in partition.slices],
        consequents,
        names=names,
        ranges=seen if plain else [input_range(x) for x in columns],
    )
    output_range = (float(targets.min()), float(targets.max()))
    return AnfisModel(
        replace(system, output_name=output_name, output_range=output_range, saturate=not plain),
        training_ranges=seen,
        rule_spreads=tuple(spreads.tolist()),
        held_out_errors=tuple(errors.tolist()),
        rank=len(solution.eigenvalues),
        history=tuple(map(float, history)),
    )


def check_grid(n_mfs: Counts, inputs: int) -> None:
    """Raise `ValueError` if `n_mfs` is invalid or makes too large a grid for so many inputs.

    It is the error that `fit_anfis` would raise, whatever the inputs' values.
    """
    if n_mfs != "auto":
        _check_size(term_counts(n_mfs, np.empty((inputs, 0)), np.empty(0)), 1, 0)


def _checked_table(
    X: ArrayLike, y: ArrayLike, names: Sequence[str] | None
) -> tuple[FloatArray, FloatArray]:
    """Check the training data, and return the inputs as [inputs, rows] and the targets."""
    rows, targets = finite(X, name="X"), series(y, name="y")
    if rows.ndim != 2 or not rows.shape[1] or len(rows) != len(targets):
        raise ValueError(f"X has shape {rows.shape}, but must be {len(targets)} rows by inputs")
    if names is not None and len(names) != rows.shape[1]:
        raise ValueError(f"names has {len(names)} entries, but X has {rows.shape[1]} inputs")
    return np.ascontiguousarray(rows.T), targets


def _check_options(order: object, epochs: object) -> None:
    """Refuse an order other than 0 or 1, and epochs that are not a whole number from 0."""
    if not isinstance(order, Integral) or int(order) not in (0, 1):
        raise ValueError(f"order is {order!r}, but must be 0 (constant) or 1 (linear)")
    if not isinstance(epochs, Integral) or int(epochs) < 0:
        raise ValueError(f"epochs is {epochs!r}, but must be a whole number from 0")


def _checked_lower_bound(lower_bound: ArrayLike | None, count: int) -> BoolArray:
    """Check the option `lower_bound`, and return it as one flag for each row."""
    flags = np.zeros(count, dtype=bool) if lower_bound is None else np.asarray(lower_bound)
    if flags.shape != (count,) or not np.isin(flags, (0, 1)).all():
        raise ValueError(f"lower_bound must be True or False for each of the {count} rows")
    if count and flags.all():
        raise ValueError("lower_bound is True for every row, so nothing limits the targets above")
    return flags.astype(bool)


def _group_numbers(groups: ArrayLike | None, count: int) -> IntArray:
    """Number each row's group from 0. Without `groups`, every row is a group of its own."""
    labels = np.arange(count) if groups is None else np.asarray(groups)
    if labels.shape != (count,):
        raise ValueError(f"groups has shape {labels.shape}, but must label each of {count} rows")
    distinct, units = np.unique(
        labels.astype(str) if labels.dtype == object else labels, return_inverse=True
    )
    if len(distinct) < 2:
        raise ValueError(f"X has {len(distinct)} sample or group, but fitting needs at least 2")
    return units


def _check_size(counts: Sequence[int], width: int, rows: int) -> None:
    """Refuse a grid that would take too much time or memory to train."""
    rules = math.prod(counts)
    unknowns = rules * width
    if rules > MAX_RULES:
        problem = f"the grid has {rules:,} rules, and the limit is {MAX_RULES:,}"
    elif sum(counts) > MAX_TERMS:
        problem = f"the inputs have {sum(counts):,} terms in all, and the limit is {MAX_TERMS}"
    elif min(unknowns, rows) > MAX_UNKNOWNS or unknowns * max(rows, rules) > MAX_CELLS:
        problem = f"{unknowns:,} consequent parameters are too many for {rows:,} rows"
    else:
        return
    raise ValueError(f"n_mfs is too large: {problem}; use fewer terms or inputs, or order=0")


def _sample(rows: TrainingRows, rules: int) -> TrainingRows:
    """Take a fixed random sample of the rows that is large enough to train the premises on."""
    size = max(_PREMISE_ROWS, 10 * rules * len(rows.regressors))
    if len(rows.y) <= size:
        return rows
    return rows.take(np.random.default_rng(0).choice(len(rows.y), size, replace=False))


def _rule_spreads(
    learner: HybridLearner, params: FloatArray, solution: RidgeFit, regressors: FloatArray
) -> FloatArray:
    """Estimate the standard deviation of a new target at the point where each rule is strongest."""
    shares = learner.partition.memberships_at(params, learner.partition.rule_knots).shares
    design = learner.basis.design(shares, regressors)
    return np.sqrt(solution.noise * (1 + solution.leverage(design)))


def _held_out_errors(
    learner: HybridLearner,
    params: FloatArray,
    solution: RidgeFit,
    rows: TrainingRows,
    units: IntArray,
    spreads: FloatArray,
) -> FloatArray:
    """Estimate the error at each row had its unit been left out of training.

    The errors are absolute, sorted, and in multiples of the spread at their row. Least squares
    gives them in closed form from the leverage. Adding up a unit's leverages is exact for repeats
    of one sample, and errs on the wide side otherwise.
    """
    first_layer, root = (
        learner.partition.memberships_at(params, rows.columns),
        np.sqrt(rows.weights),
    )
    design = learner.basis.design(first_layer.shares, rows.regressors * root)
    fitted = solution.coefficients @ design / root
    blocks = grid.blocks(len(fitted))
    leverage = np.concatenate([solution.leverage(design[:, block]) for block in blocks])
    if params is not learner.partition.start:
        jacobian = learner.jacobian(first_layer, rows, solution.coefficients, fitted)
        jacobian *= DRIFT * learner.partition.scales[..., None] * root
        leverage += _premise_leverage(jacobian.reshape(params.size, -1), design, solution)
    unit_leverage = np.bincount(units, leverage)[units]
    held_out = solution.targets - (solution.targets - fitted) / np.maximum(1 - unit_leverage, 1e-9)
    spread = np.concatenate(
        [spreads @ grid.outer([s[:, r] for s in first_layer.shares]) for r in blocks]
    )
    errors = (rows.y - held_out) / spread
    errors[rows.bounded] = _draws_above(errors[rows.bounded])
    count = min(int(units.max()) + 1, _KEPT_ERRORS)
    levels = (np.arange(count) + 0.5) / count
    return np.quantile(np.abs(errors), levels, weights=rows.weights, method="inverted_cdf")


def _premise_leverage(jacobian: FloatArray, design: FloatArray, solution: RidgeFit) -> FloatArray:
    """Return the leverage that each row gains, to first order, because the premises fit it too."""
    unexplained = jacobian - solution.refit(design, jacobian)
    curvature = unexplained @ jacobian.T + solution.noise * np.eye(len(jacobian))
    solved = np.linalg.pinv(curvature, hermitian=True) @ unexplained
    return np.asarray(np.einsum("ij,ij->j", unexplained, solved))


def _draws_above(bounds: FloatArray) -> FloatArray:
    """Draw a standard normal value above each bound, since a bound hides the true error."""
    even = (np.arange(len(bounds)) * 0.6180339887498949 + 0.5) % 1  # well spread, with no seed
    tails = np.clip(even * normal_tail(bounds), 1e-300, 1 - 1e-12)
    return np.maximum(bounds, [-NormalDist().inv_cdf(tail) for tail in tails.tolist()])
