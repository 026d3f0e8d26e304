"""Grids of fuzzy rules."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, StrictBool, StrictInt, field_validator

from hipot.errors import suggestion
from hipot.experiments.families.base import FAMILIES, Array, Examples, Family, Fitted
from oilpaper.anfis import KINDS, fit_anfis
from oilpaper.anfis.training import check_grid

Count = Annotated[StrictInt, Field(ge=1)]


@FAMILIES.register("anfis")
class Anfis(Family):
    """`oilpaper.anfis.fit_anfis`, which describes the options."""

    tasks: ClassVar[tuple[str, ...]] = ("regression",)

    n_mfs: Literal["auto"] | Count | list[Count] = "auto"
    mf: str = "trimf"
    consequents: Literal["constant", "linear"] = "constant"
    epochs: Annotated[StrictInt, Field(ge=0, le=10_000)] = 20
    plain: StrictBool = False

    @field_validator("mf")
    @classmethod
    def _known(cls, mf: str) -> str:
        if mf.lower() not in KINDS:
            raise ValueError(f'there is no membership function "{mf}".{suggestion(mf, KINDS)}')
        return mf.lower()

    @property
    def options(self) -> dict[str, Any]:
        """As `fit_anfis` takes them."""
        order = int(self.consequents == "linear")
        return self.model_dump(exclude={"consequents"}) | {"order": order}

    def check(self, inputs: int, outputs: int) -> None:
        check_grid(self.n_mfs, inputs)

    def fit(self, examples: Examples, seed: int) -> Fitted:
        model = fit_anfis(examples.X, examples.y, **self.options)

        def predict(X: Array) -> Array:
            """Masked where no rule fires. MATLAB answers there with the middle of the range."""
            output = model.predict(X, uncovered=np.nan)
            middle = float(np.mean(model.system.output_range))
            return np.ma.masked_array(np.nan_to_num(output, nan=middle), np.isnan(output))

        facts = {"rank": np.array(model.rank), "parameters": np.array(model.parameters)}
        return Fitted(predict, facts)

    def cost(self, rows: int, width: int) -> float:
        return rows * (self.epochs + 10) * 5e-6
