"""Hybrid learning: each epoch solves for the consequents, then moves the premises downhill.

The least-squares half is `Basis` and `fit_consequents`. With the premises fixed, the output is
linear in the consequents. They are fitted in a cosine basis over the grid, in which a column is a
trend, a bend or an interaction across the rules. A penalty that grows with a column's roughness
then shrinks the model toward an additive trend, and a rule that saw no data takes after its
neighbours instead of falling to zero.

The gradient half is `Partition`, which holds the premises, and two ways to adapt the step.
`HybridLearner` alternates the halves. "Plain" means Jang's recipe as MATLAB runs it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from numbers import Integral
from typing import Literal, NamedTuple

import numpy as np

from oilpaper.anfis import grid
from oilpaper.anfis.memberships import KINDS, MembershipShape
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
class TrainingRows:
    """The training data. In `columns` and `regressors`, the data's rows are on the last axis."""

    columns: FloatArray
    regressors: FloatArray
    """What a consequent is linear in: the standardised inputs if any, then a row of ones."""
    y: FloatArray
    bounded: BoolArray
    """True where the target is censored: the truth is only known to be at least `y`."""
    weights: FloatArray

    def take(self, chosen: IntArray) -> "TrainingRows":
        """Return the training data of the chosen rows alone."""
        return TrainingRows(*(field.take(chosen, axis=-1) for field in vars(self).values()))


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
        """Return the matrix of rules by basis patterns: the Kronecker product over the inputs."""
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
class RidgeFit:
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


def fit_consequents(design: FloatArray, rows: TrainingRows, penalty: float | None) -> RidgeFit:
    """Fit the rules' consequents by ridge regression, with the premises held fixed.

    The `design` is [basis columns, rows], each row already times the root of its weight.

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
    return RidgeFit(coefficients, chosen, targets, hidden, noise, directions, eigenvalues)


Counts = int | Sequence[int] | Literal["auto"]

_AUTO_COUNTS = {1: 7, 2: 5, 3: 4, 4: 3, 5: 3}  # by the number of inputs; 2 from there on
_AUTO_INPUTS = 8
_MARGIN = 0.1  # of an input's span: how far past the training data a model follows a trend
_SIGMOID_SLOPE = 10  # MATLAB starts a sigmoid at this times the number of terms, over the span
_TAIL = 0.01  # of the values, left beyond each outer term so that an outlier cannot place it


def distinct_values(x: FloatArray) -> FloatArray:
    """Return the sorted distinct values, taking as one those that differ only by rounding."""
    values = np.unique(x)
    return values[np.diff(values, prepend=-np.inf) > 1e-13 * np.abs(values)]


def term_counts(n_mfs: Counts, columns: FloatArray, y: FloatArray) -> tuple[int, ...]:
    """Work out from the option `n_mfs` how many terms each input gets.

    With "auto", at most the eight inputs that correlate most with `y` get more than one.
    """
    if isinstance(n_mfs, str) and n_mfs == "auto":
        levels = [len(distinct_values(x)) for x in columns]
        (varying,) = np.nonzero(np.greater(levels, 1))
        centred = columns[varying] - columns[varying].mean(axis=1, keepdims=True)
        relevance = np.abs(centred @ y) / np.linalg.norm(centred, axis=1)
        split = set(varying[np.argsort(-relevance, kind="stable")[:_AUTO_INPUTS]].tolist())
        most = _AUTO_COUNTS.get(len(split), 2)
        return tuple(min(most, n) if index in split else 1 for index, n in enumerate(levels))
    counts = np.array([n_mfs] * len(columns) if np.ndim(n_mfs) == 0 else n_mfs, dtype=object)
    are_whole = all(isinstance(count, Integral) and int(count) > 0 for count in counts)
    if len(counts) != len(columns) or not are_whole:
        raise ValueError(
            f'n_mfs is {n_mfs!r}, but must be "auto", a whole number from 1, '
            f"or one such for each of the {len(columns)} inputs"
        )
    return tuple(map(int, counts))


def input_range(x: FloatArray) -> tuple[float, float]:
    """Return the span of an input's training values with a margin, so that it is never empty."""
    margin = _MARGIN * (np.ptp(distinct_values(x)) or abs(x[0]) or 1)
    return float(x.min() - margin), float(x.max() + margin)


def _knots(x: FloatArray, count: int, by_quantile: bool) -> FloatArray:
    """Choose where an input's terms start out strongest: evenly spaced, or at its quantiles."""
    distinct = distinct_values(x)
    if len(distinct) == 1:
        distinct = np.array(input_range(x))
    if not by_quantile:
        return np.linspace(distinct[0], distinct[-1], count)
    # Quantiles of the distinct values stay apart when most rows sit at a detection floor.
    return np.quantile(distinct, np.linspace(_TAIL, 1 - _TAIL, count))


class Memberships(NamedTuple):
    """The memberships of the training rows in every term, in arrays of terms by rows."""

    memberships: FloatArray
    derivatives: tuple[FloatArray, ...]
    """The derivative of the memberships by each parameter."""
    shares: list[FloatArray]
    """For each input, its memberships scaled to a sum of 1."""


@dataclass(frozen=True)
class Partition:
    """The terms of all inputs. Their parameters are one array, with a row for each term."""

    shape: MembershipShape
    counts: tuple[int, ...]
    knots: FloatArray
    """Where each term starts out strongest."""
    start: FloatArray
    scales: FloatArray
    """For each parameter, a change that reshapes its term about as much as any other's."""

    @classmethod
    def over(
        cls,
        columns: FloatArray,
        counts: tuple[int, ...],
        shape: MembershipShape,
        *,
        by_quantile: bool,
    ) -> "Partition":
        """Place each input's membership functions where training starts.

        They are spaced evenly over the input's span, as MATLAB does, or over its quantiles.
        """
        if shape.place is None:
            raise ValueError(f"mf makes no grid; it must be one of {', '.join(KINDS)}")
        knots, start, widths = [], [], []
        for x, count in zip(columns, counts, strict=True):
            low, high = input_range(x)
            centres = _knots(x, count, by_quantile) if count > 1 else np.array([(low + high) / 2])
            gaps = np.diff(centres) if count > 1 else np.array([high - low])
            below, above = np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]]
            below, above = below[:count], above[:count]
            params = np.stack(shape.place(centres, below, above), axis=1)
            if not by_quantile:
                slopes = shape.positions_of("slope")
                params[:, slopes] = np.copysign(
                    _SIGMOID_SLOPE * count / gaps.sum(), params[:, slopes]
                )
            if by_quantile and shape.positions_of("corner"):
                # The outer feet reach past the range, so that a .fis file covers all of it.
                params[0, 0] = min(params[0, 0], low - (high - low))
                params[-1, -1] = max(params[-1, -1], high + (high - low))
            knots.append(centres)
            start.append(params)
            widths.append(np.minimum(below, above))
        scales = np.abs(np.concatenate(start))
        scales[:, shape.positions_of("corner", "centre")] = np.concatenate(widths)[:, None]
        return cls(shape, counts, np.concatenate(knots), np.concatenate(start), scales)

    @property
    def rules(self) -> int:
        """Return the number of rules, which is one for each combination of terms."""
        return math.prod(self.counts)

    @cached_property
    def slices(self) -> list[slice]:
        """Return for each input the rows of the parameter array that hold its terms."""
        ends = np.cumsum(self.counts).tolist()
        return [slice(end - count, end) for end, count in zip(ends, self.counts, strict=True)]

    @cached_property
    def terms_of_rules(self) -> FloatArray:
        """Return a matrix of terms by rules, with 1 where the rule uses the term."""
        chosen = grid.combinations(self.counts).T
        pairs = zip(self.counts, chosen, strict=True)
        return np.concatenate([np.eye(count)[:, terms] for count, terms in pairs])

    @cached_property
    def rule_knots(self) -> FloatArray:
        """Return the point at which each rule starts out strongest, as [inputs, rules]."""
        return np.array([self.knots[terms] @ self.terms_of_rules[terms] for terms in self.slices])

    def memberships_at(self, params: FloatArray, columns: FloatArray) -> Memberships:
        """Compute each row's membership in each term, which is the first layer of ANFIS.

        A row that is in no term of an input trains the nearest one.
        """
        repeated = np.repeat(columns, self.counts, axis=0)
        memberships, derivatives = self.shape.curve(repeated, *params.T[:, :, None])
        shares = [grid.shares(memberships[terms]) for terms in self.slices]
        for terms, share, x in zip(self.slices, shares, columns, strict=True):
            if not share.any(axis=0).all():
                grid.fill_gaps(share, x, self.shape.centre(params[terms]))
        return Memberships(memberships, derivatives, shares)

    def repaired(self, params: FloatArray) -> FloatArray:
        """Make the parameters valid again after a step: corners in order, and widths above zero."""
        if self.shape.positions_of("corner"):
            return np.sort(params, axis=1)
        sizes = self.shape.positions_of("width", "exponent")
        params[:, sizes] = np.maximum(params[:, sizes], 1e-3 * self.scales[:, sizes])
        return params


class JangSteps:
    """One step length, in the inputs' own units, with the defaults of MATLAB's `anfis`.

    It grows after four falls of the loss in a row, and shrinks after two rises and falls.
    """

    def __init__(self) -> None:
        """Start with MATLAB's step length of 0.01, and no past losses."""
        self.length = 0.01
        self._losses: list[float] = []

    def step(self, loss: float, gradient: FloatArray) -> FloatArray:
        """Return the change to make to the parameters, and adapt the step length to the loss."""
        self._losses = [*self._losses[-4:], loss]
        moves = np.sign(np.diff(self._losses)).tolist()
        if moves in ([-1, -1, -1, -1], [1, -1, 1, -1]):
            self.length *= 1.1 if moves[0] < 0 else 0.9
            self._losses = [loss]
        return -self.length * gradient / (np.linalg.norm(gradient) or 1)


class ResilientSteps:
    """A step length for each parameter, which grows while its gradient keeps its sign (Rprop).

    Only signs are used, so the result does not depend on the units of any input.
    """

    def __init__(self, scales: FloatArray) -> None:
        """Start each parameter's step at 2% of its scale."""
        self._scales = scales
        self._lengths = np.full_like(scales, 0.02)
        self._signs = np.zeros_like(scales)

    def step(self, loss: float, gradient: FloatArray) -> FloatArray:
        """Return the change to make to the parameters, and adapt each step length."""
        signs = np.sign(gradient) * (np.abs(gradient * self._scales) > 1e-6)
        agreement = signs * self._signs
        factors = np.where(agreement > 0, 1.2, np.where(agreement < 0, 0.5, 1))
        self._lengths = np.clip(self._lengths * factors, 1e-6, 0.1)
        self._signs = np.where(agreement < 0, 0, signs)
        return -self._signs * self._lengths * self._scales


DRIFT = 0.2
"""How far a premise is expected to move, in its scale. Clean data outweigh this; noise does not."""

_ROUND_EPOCHS = 50  # the penalty and the values behind bounds are settled anew this often


@dataclass(frozen=True)
class HybridLearner:
    """Trains one grid of rules, by Jang's plain recipe or by the regularised one."""

    partition: Partition
    basis: Basis
    plain: bool

    def best_consequents(self, params: FloatArray, rows: TrainingRows) -> RidgeFit:
        """Fit the best consequents for the given parameters of the premises."""
        shares = self.partition.memberships_at(params, rows.columns).shares
        design = self.basis.design(shares, rows.regressors * np.sqrt(rows.weights))
        return fit_consequents(design, rows, PLAIN_PENALTY if self.plain else None)

    def descend(self, rows: TrainingRows, epochs: int) -> tuple[FloatArray, list[float]]:
        """Train the premises, and return those with the least loss, and the RMSE of every epoch."""
        steps = JangSteps() if self.plain else ResilientSteps(self.partition.scales)
        params = best = self.partition.start
        history = []
        for first in range(0, epochs, _ROUND_EPOCHS):
            solution, least = self.best_consequents(params, rows), np.inf
            for _ in range(min(_ROUND_EPOCHS, epochs - first)):
                loss, gradient, error = self.epoch(params, rows, solution)
                history.append(error)
                if loss < least:
                    best, least = params, loss
                params = self.partition.repaired(params + steps.step(loss, gradient))
        return best, history

    def epoch(
        self, params: FloatArray, rows: TrainingRows, solution: RidgeFit
    ) -> tuple[float, FloatArray, float]:
        """Refit the consequents, and return the loss, its gradient by the premises, and the RMSE.

        The penalty, and the values behind censored targets, are taken from `solution`.
        """
        partition, root, units = self.partition, np.sqrt(rows.weights), rows.weights.sum()
        first_layer = partition.memberships_at(params, rows.columns)
        design = self.basis.design(first_layer.shares, rows.regressors * root)
        coefficients = ridge(design, root * solution.targets, solution.penalty)
        fitted = coefficients @ design / root
        errors = fitted - solution.targets
        gradient = self.jacobian(first_layer, rows, coefficients, fitted) @ (
            2 * rows.weights * errors
        )
        squares = float(rows.weights @ errors**2)
        rmse = (squares / units) ** 0.5
        size = float(coefficients @ coefficients)
        misfit = squares + solution.hidden + solution.penalty * size + 1e-300
        if self.plain:
            return misfit, gradient, rmse
        # The negative log posterior, with the noise at its best value.
        drift = (params - partition.start) / (DRIFT * partition.scales)
        loss = (units * np.log(misfit) + np.sum(drift**2)) / 2
        return loss, gradient * (units / 2 / misfit) + drift / (DRIFT * partition.scales), rmse

    def jacobian(
        self,
        first_layer: Memberships,
        rows: TrainingRows,
        coefficients: FloatArray,
        fitted: FloatArray,
    ) -> FloatArray:
        """Differentiate the output by each premise parameter, as [terms, parameters, rows]."""
        consequents = self.basis.consequents(coefficients)
        by_log_membership = np.empty_like(first_layer.memberships)
        for block in grid.blocks(len(fitted)):
            excess = consequents @ rows.regressors[:, block] - fitted[block]
            excess *= grid.outer([share[:, block] for share in first_layer.shares])
            by_log_membership[:, block] = self.partition.terms_of_rules @ excess
        return grid.chain_rule(by_log_membership, first_layer.memberships, first_layer.derivatives)
