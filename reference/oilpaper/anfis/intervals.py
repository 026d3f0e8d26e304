"""How wide a model's intervals must be, from its errors on units that it did not fit."""

from statistics import NormalDist

import numpy as np

from oilpaper.anfis import grid
from oilpaper.anfis.consequents import Rows, Solution, normal_tail
from oilpaper.anfis.hybrid import DRIFT, Learner
from oilpaper.arrays import FloatArray, IntArray

_KEPT_ERRORS = 999


def rule_spreads(
    learner: Learner, params: FloatArray, solution: Solution, regressors: FloatArray
) -> FloatArray:
    """Estimate the standard deviation of a new target at the point where each rule is strongest."""
    shares = learner.partition.fire(params, learner.partition.rule_knots).shares
    design = learner.basis.design(shares, regressors)
    return np.sqrt(solution.noise * (1 + solution.leverage(design)))


def held_out_errors(
    learner: Learner,
    params: FloatArray,
    solution: Solution,
    rows: Rows,
    units: IntArray,
    spreads: FloatArray,
) -> FloatArray:
    """Estimate the error at each row had its unit been left out of training.

    The errors are absolute, sorted, and in multiples of the spread at their row. Least squares
    gives them in closed form from the leverage. Adding up a unit's leverages is exact for repeats
    of one sample, and errs on the wide side otherwise.
    """
    fired, root = learner.partition.fire(params, rows.columns), np.sqrt(rows.weights)
    design = learner.basis.design(fired.shares, rows.regressors * root)
    fitted = solution.coefficients @ design / root
    blocks = grid.blocks(len(fitted))
    leverage = np.concatenate([solution.leverage(design[:, block]) for block in blocks])
    if params is not learner.partition.start:
        jacobian = learner.jacobian(fired, rows, solution.coefficients, fitted)
        jacobian *= DRIFT * learner.partition.scales[..., None] * root
        leverage += _premise_leverage(jacobian.reshape(params.size, -1), design, solution)
    unit_leverage = np.bincount(units, leverage)[units]
    held_out = solution.targets - (solution.targets - fitted) / np.maximum(1 - unit_leverage, 1e-9)
    spread = np.concatenate([spreads @ grid.outer([s[:, r] for s in fired.shares]) for r in blocks])
    errors = (rows.y - held_out) / spread
    errors[rows.bounded] = _draws_above(errors[rows.bounded])
    count = min(int(units.max()) + 1, _KEPT_ERRORS)
    levels = (np.arange(count) + 0.5) / count
    return np.quantile(np.abs(errors), levels, weights=rows.weights, method="inverted_cdf")


def _premise_leverage(jacobian: FloatArray, design: FloatArray, solution: Solution) -> FloatArray:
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
