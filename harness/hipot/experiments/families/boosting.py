"""Gradient-boosted trees."""

from typing import Annotated

from pydantic import Field, StrictInt

from hipot.experiments.families.base import FAMILIES, Examples, Family, Fitted, flat

Share = Annotated[float, Field(ge=0, le=1)] | None
Penalty = Annotated[float, Field(ge=0, le=1e9)] | None


@FAMILIES.register("xgboost")
class XGBoost(Family):
    """XGBoost's regressor. The list is closed: its other parameters name files and devices."""

    n_estimators: Annotated[StrictInt, Field(ge=1, le=100_000)] | None = None
    max_depth: Annotated[StrictInt, Field(ge=1, le=32)] | None = None
    max_bin: Annotated[StrictInt, Field(ge=2, le=4096)] | None = None
    learning_rate: Share = None
    subsample: Share = None
    colsample_bytree: Share = None
    min_child_weight: Penalty = None
    gamma: Penalty = None
    reg_alpha: Penalty = None
    reg_lambda: Penalty = None

    @property
    def random(self) -> bool:  # type: ignore[override]
        """Only sampling rows or columns draws anything."""
        return any(share not in (None, 1) for share in (self.subsample, self.colsample_bytree))

    def cost(self, rows: int, width: int) -> float:
        return 0.5 + 1e-7 * (self.n_estimators or 100) * rows * width

    def fit(self, examples: Examples, seed: int) -> Fitted:
        from xgboost import XGBRegressor

        model = XGBRegressor(n_jobs=1, random_state=seed, **self.model_dump(exclude_none=True))
        booster = model.fit(examples.flat, examples.y).get_booster()
        return Fitted(lambda X: booster.inplace_predict(flat(X).copy()))
