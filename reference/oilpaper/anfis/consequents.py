"""The least-squares half of hybrid learning.

With the premises fixed, the output is linear in the consequents. They are fitted in a cosine
basis over the grid, in which a column is a trend, a bend or an interaction across the rules. A
penalty that grows with a column's roughness then shrinks the model toward an additive trend, and
a rule that saw no data takes after its neighbours instead of falling to zero.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from oilpaper.anfis import grid
from oilpaper.arrays import BoolArray, FloatArray, IntArray

PLAIN_PENALTY = 1e-6
"""Jang's sequential least squares starts from a covariance of 1e6, which is this ridge."""

_INTERACTION = 0.2  # the prior variance of a column falls by this for each input it varies with
_SLOPE = 0.3  # and by this if it is a rule's slope rather than its constant
_PENALTIES = np.logspace(-11, 3, 113)  # times the total weight of the rows
_IMPUTATIONS = 30

_erfc = np.vectorize(math.erfc, otypes=[float])  # SciPy's would triple the time to import


def normal_tail(z: FloatArray) -> FloatArray:
    """Return the probability that a standard normal variable exceeds `z`."""
    return np.asarray(_erfc(z / math.sqrt(2)) / 2)


@dataclass(frozen=True)
class Rows:
    """The training data. In `columns` and `regressors`, the data's rows are on the last axis."""

    columns: FloatArray
    regressors: FloatArray
    """What a consequent is linear in: the standardised inputs if any, then a row of ones."""
    y: FloatArray
    bounded: BoolArray
    """True where the target is censored: the truth is only known to be at least `y`."""
    weights: FloatArray

    def take(self, chosen: IntArray) -> "Rows":
        """Return the training data of the chosen rows alone."""
        return Rows(*(field.take(chosen, axis=-1) for field in vars(self).values()))


@dataclass(frozen=True)
class Basis:
    """The basis in which the consequents are fitted, scaled so that one ridge penalty suits all."""

    per_input: tuple[FloatArray, ...]
    """For each input, a matrix of its terms by the patterns over them."""
    per_regressor: FloatArray

    @classmethod
    def plain(cls, counts: Sequence[int], regressors: int) -> "Basis":
        """Make the identity basis, which has one column for each consequent parameter."""
        return cls(tuple(np.eye(count) for count in counts), np.ones(regressors))

    @classmethod
    def smooth(cls, counts: Sequence[int], regressors: int) -> "Basis":
        """Make a basis of cosines over each input's terms, the faster cosines being smaller."""
        per_input = []
        for count in counts:
            frequency = np.arange(count)
            cosines = np.cos(np.pi * np.outer(frequency + 0.5, frequency) / count)
            sizes = np.sqrt(2 * _INTERACTION / np.maximum(frequency, 1))
            per_input.append(cosines * np.where(frequency == 0, 1, sizes))
        return cls(tuple(per_input), np.r_[np.full(regressors - 1, _SLOPE**0.5), 1])

    def design(self, shares: Sequence[FloatArray], regressors: FloatArray) -> FloatArray:
        """Build the design matrix of the least squares, as [basis columns, rows]."""
        patterns = [basis.T @ share for basis, share in zip(self.per_input, shares, strict=True)]
        return grid.outer([regressors * self.per_regressor[:, None], *patterns])

    def consequents(self, coefficients: FloatArray) -> FloatArray:
        """Turn coefficients in this basis into the rules' consequents, as [rules, regressors]."""
        by_regressor = coefficients.reshape(len(self.per_regressor), -1)
        return self._to_rules @ by_regressor.T * self.per_regressor

    @cached_property
    def _to_rules(self) -> FloatArray:
        return reduce(lambda left, right: np.asarray(np.kron(left, right)), self.per_input)


def ridge(design: FloatArray, targets: FloatArray, penalty: float) -> FloatArray:
    """Solve a ridge regression through the smaller of the two Gram matrices."""
    tall = len(design) <= len(targets)
    gram = design @ design.T if tall else design.T @ design
    gram.flat[:: len(gram) + 1] += penalty
    if tall:
        return np.asarray(np.linalg.solve(gram, design @ targets))
    return np.asarray(design @ np.linalg.solve(gram, targets))


@dataclass(frozen=True)
class Solution:
    """A ridge fit of the consequents, with its penalty chosen and its censored targets imputed."""

    coefficients: FloatArray
    penalty: float
    targets: FloatArray
    """The targets, in which each lower bound is replaced by the value expected above it."""
    hidden: float
    """The weighted sum of the variances of those expected values."""
    noise: float
    """The variance of a target about the model."""
    directions: FloatArray
    """Orthonormal columns: the combinations of coefficients that the data determine."""
    eigenvalues: FloatArray

    def refit(self, design: FloatArray, targets: FloatArray) -> FloatArray:
        """Return what the same ridge regression would predict if fitted to other targets."""
        along = targets @ design.T @ self.directions
        return np.asarray(along / (self.eigenvalues + self.penalty) @ self.directions.T @ design)

    def leverage(self, design: FloatArray) -> FloatArray:
        """Return the variance of the model's output at each row, over that of the noise."""
        along = (self.directions.T @ design) ** 2
        unseen = np.maximum(np.einsum("ij,ij->j", design, design) - along.sum(axis=0), 0)
        return np.asarray(1 / (self.eigenvalues + self.penalty) @ along + unseen / self.penalty)


def _spectrum(design: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the non-zero eigenvalues of `design @ design.T`, and their eigenvectors."""
    tall = design.shape[0] <= design.shape[1]
    values, vectors = np.linalg.eigh(design @ design.T if tall else design.T @ design)
    seen = values > values[-1] * len(values) * np.finfo(float).eps
    values, vectors = values[seen], vectors[:, seen]
    return values, vectors if tall else design @ vectors / np.sqrt(values)


def _above(bound: FloatArray, mean: FloatArray, sigma: float) -> tuple[FloatArray, FloatArray]:
    """Return the mean and the variance of a normal variable, given that it exceeds the bound."""
    z = np.clip((bound - mean) / sigma, -30, 30)
    hazard = np.exp(-z * z / 2) / math.sqrt(2 * math.pi) / normal_tail(z)
    return np.maximum(mean + sigma * hazard, bound), sigma**2 * (1 + hazard * (z - hazard))


def solve(design: FloatArray, rows: Rows, penalty: float | None) -> Solution:
    """Fit a design whose rows are already multiplied by the roots of their weights.

    Without a `penalty`, it takes the one under which the targets are likeliest (MacKay's
    evidence). Bounds are filled in by expectation-maximisation, as in Tobit regression.
    """
    eigenvalues, directions = _spectrum(design)
    root, units = np.sqrt(rows.weights), rows.weights.sum()
    penalties = _PENALTIES * units if penalty is None else np.array([penalty])
    inverses = 1 / (eigenvalues + penalties[:, None])
    complexity = np.log1p(eigenvalues / penalties[:, None]).sum(axis=1)
    targets, hidden = rows.y.copy(), 0.0
    for remaining in reversed(range(_IMPUTATIONS)):
        scaled = root * targets
        along = directions.T @ (design @ scaled)
        total = scaled @ scaled + hidden
        misfit = np.maximum(total - inverses @ along**2, 1e-14 * total + 1e-300)
        best = np.argmin(units * np.log(misfit) + complexity)
        coefficients = directions @ (inverses[best] * along)
        noise = float(misfit[best] / units)
        if not remaining or not rows.bounded.any():
            break
        fitted = (coefficients @ design / root)[rows.bounded]
        expected, variances = _above(rows.y[rows.bounded], fitted, math.sqrt(noise))
        if np.abs(expected - targets[rows.bounded]).mean() < 2e-3 * math.sqrt(noise):
            break
        targets[rows.bounded], hidden = expected, float(variances @ rows.weights[rows.bounded])
    chosen = float(penalties[best])
    return Solution(coefficients, chosen, targets, hidden, noise, directions, eigenvalues)
