"""The gradient-descent half of hybrid learning: two ways to adapt the step."""

import numpy as np

from oilpaper.arrays import FloatArray


class JangSteps:
    """One step length, in the inputs' own units, with the defaults of MATLAB's `anfis`.

    It grows after four falls of the loss in a row, and shrinks after two rises and falls.
    """

    def __init__(self) -> None:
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
