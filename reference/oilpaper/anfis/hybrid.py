"""Hybrid learning: each epoch solves for the consequents, then moves the premises downhill."""

from dataclasses import dataclass

import numpy as np

from oilpaper.anfis import grid
from oilpaper.anfis.consequents import PLAIN_PENALTY, Basis, Rows, Solution, ridge, solve
from oilpaper.anfis.partition import Fired, Partition
from oilpaper.anfis.steps import JangSteps, ResilientSteps
from oilpaper.arrays import FloatArray

DRIFT = 0.2
"""How far a premise is expected to move, in its scale. Clean data outweigh this; noise does not."""

_ROUND_EPOCHS = 50  # the penalty and the values behind bounds are settled anew this often


@dataclass(frozen=True)
class Learner:
    """Trains one grid of rules, by Jang's plain recipe or by the regularised one."""

    partition: Partition
    basis: Basis
    plain: bool

    def settle(self, params: FloatArray, rows: Rows) -> Solution:
        """Fit the best consequents for the given parameters of the premises."""
        shares = self.partition.fire(params, rows.columns).shares
        design = self.basis.design(shares, rows.regressors * np.sqrt(rows.weights))
        return solve(design, rows, PLAIN_PENALTY if self.plain else None)

    def descend(self, rows: Rows, epochs: int) -> tuple[FloatArray, list[float]]:
        """Train the premises, and return those with the least loss, and the RMSE of every epoch."""
        steps = JangSteps() if self.plain else ResilientSteps(self.partition.scales)
        params = best = self.partition.start
        history = []
        for first in range(0, epochs, _ROUND_EPOCHS):
            solution, least = self.settle(params, rows), np.inf
            for _ in range(min(_ROUND_EPOCHS, epochs - first)):
                loss, gradient, error = self.epoch(params, rows, solution)
                history.append(error)
                if loss < least:
                    best, least = params, loss
                params = self.partition.repaired(params + steps.step(loss, gradient))
        return best, history

    def epoch(
        self, params: FloatArray, rows: Rows, solution: Solution
    ) -> tuple[float, FloatArray, float]:
        """Refit the consequents, and return the loss, its gradient and the RMSE."""
        partition, root, units = self.partition, np.sqrt(rows.weights), rows.weights.sum()
        fired = partition.fire(params, rows.columns)
        design = self.basis.design(fired.shares, rows.regressors * root)
        coefficients = ridge(design, root * solution.targets, solution.penalty)
        fitted = coefficients @ design / root
        errors = fitted - solution.targets
        gradient = self.jacobian(fired, rows, coefficients, fitted) @ (2 * rows.weights * errors)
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
        self, fired: Fired, rows: Rows, coefficients: FloatArray, fitted: FloatArray
    ) -> FloatArray:
        """Differentiate the output by each premise parameter, as [terms, parameters, rows]."""
        consequents = self.basis.consequents(coefficients)
        by_log_membership = np.empty_like(fired.memberships)
        for block in grid.blocks(len(fitted)):
            excess = consequents @ rows.regressors[:, block] - fitted[block]
            excess *= grid.outer([share[:, block] for share in fired.shares])
            by_log_membership[:, block] = self.partition.terms_of_rules @ excess
        return grid.chain_rule(by_log_membership, fired.memberships, fired.derivatives)
