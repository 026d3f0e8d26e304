"""ANFIS as a scikit-learn regressor."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from oilpaper.anfis.hybrid import Counts
from oilpaper.anfis.training import fit_anfis
from oilpaper.arrays import FloatArray


class AnfisRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A grid of Sugeno rules trained by hybrid learning; `fit_anfis` describes the options.

    Attributes:
        model_: The `AnfisModel`, which has the training history and a JSON form.
        system_: Its `SugenoSystem`, which has the five layers and prints its rules in words.
        rank_: How many of the `n_parameters_` consequent parameters the data determine.

    >>> x = np.linspace(0, 2, 50)[:, None]
    >>> AnfisRegressor().fit(x, 3 * x.ravel()).predict([[1.0]]).round(1).tolist()
    [3.0]
    """

    def __init__(
        self,
        n_mfs: Counts = "auto",
        *,
        mf: str = "trimf",
        order: int = 0,
        epochs: int = 20,
        plain: bool = False,
    ) -> None:
        """Store the options of `fit_anfis` unchanged, as scikit-learn requires."""
        self.n_mfs = n_mfs
        self.mf = mf
        self.order = order
        self.epochs = epochs
        self.plain = plain

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        lower_bound: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train the fuzzy system on the rows of X and their targets y, and return the estimator.

        `lower_bound` flags targets that are only known to be at least y, and `groups` labels repeat
        samples of one transformer.
        """
        name = getattr(y, "name", None)
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        self.model_ = fit_anfis(
            X,
            y,
            **self.get_params(),
            lower_bound=lower_bound,
            groups=groups,
            names=getattr(self, "feature_names_in_", None),
            output_name=name if isinstance(name, str) else "y",
        )
        self.system_ = self.model_.system
        self.rank_, self.n_parameters_ = self.model_.rank, self.model_.parameters
        return self

    def predict(self, X: ArrayLike, *, uncovered: float | None = None) -> FloatArray:
        """Return the estimate at each row, or `uncovered` where no rule of a plain model fires."""
        rows = self._rows(X)
        return self.model_.predict(rows, uncovered=uncovered)

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> tuple[FloatArray, FloatArray]:
        """Return the low and high ends between which a share `level` of new targets should lie."""
        rows = self._rows(X)
        return self.model_.predict_interval(rows, level)

    def _rows(self, X: ArrayLike) -> FloatArray:
        """Check that the model is fitted and that X has its inputs, and return X as an array."""
        check_is_fitted(self, "model_")
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))
