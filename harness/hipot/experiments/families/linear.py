"""The linear baseline."""

from typing import ClassVar

from hipot.experiments.families.base import FAMILIES, Examples, Family, Fitted, flat
from oilpaper.forecast.linear import least_squares


@FAMILIES.register("least-squares")
class LeastSquares(Family):
    """A constant plus a weighted sum of the inputs, solved exactly."""

    baseline: ClassVar[bool] = True

    def fit(self, examples: Examples, seed: int) -> Fitted:
        weights, constant = least_squares(examples.flat, examples.y)
        return Fitted(lambda X: flat(X) @ weights + constant)

    def cost(self, rows: int, width: int) -> float:
        return 0.05 + 1e-10 * rows * width**2
