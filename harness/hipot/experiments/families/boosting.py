"""Gradient-boosted trees."""

from typing import Annotated, ClassVar

from pydantic import Field, StrictInt

from hipot.experiments.families.base import FAMILIES, Examples, Family, Fitted, flat

Share = Annotated[float, Field(ge=0, le=1)] | None
Penalty = Annotated[float, Field(ge=0, le=1e9)] | None


@FAMILIES.register("xgboost")
class XGBoost(Family):
    """XGBoost's regressor. The list is closed: its other parameters name files and devices."""

    random: ClassVar[bool] = True

    n_estimators: Annotated[StrictInt, Field(ge=1, le=100_000)] | None = None
    max_depth: Annotated[StrictInt, Field(ge=1, le=32)] | None = None
    learning_rate: Share = None
    subsample: Share = None
    colsample_bytree: Share = None
    min_child_weight: Penalty = None
    gamma: Penalty = None
    reg_alpha: Penalty = None
    reg_lambda: Penalty = None

    def fit(self, examples: Examples, seed: int) -> Fitted:
        from xgboost import XGBRegressor

        model = XGBRegressor(n_jobs=1, random_state=seed, **self.model_dump(exclude_none=True))
        booster = model.fit(examples.flat, examples.y).get_booster()
        return Fitted(lambda X: booster.inplace_predict(flat(X).copy()))
