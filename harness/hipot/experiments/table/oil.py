"""A fleet's oil tests, whose target is the DP that an equation of the spec gives for its furan."""

import hashlib
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat

from hipot.data.files import DataFile
from hipot.errors import InputError, suggestion
from hipot.experiments.registry import Several
from hipot.experiments.study import Study
from hipot.experiments.table.data import SOURCES, Data, Rows, Source, described
from hipot.records import DataSource
from hipot.spec.fields import Name
from hipot.trials.trial import derive_seed
from oilpaper.arrays import FloatArray
from oilpaper.fleet import COMBUSTIBLE, VARIABLES, simulate_fleet

_KNOWN_FILES = {
    "8baae331bc5486a01c9bdc2adf4c859bed23c40f482b8d1cc5883b14e4491ee7": (
        "public table of 730 oil tests, origin unconfirmed"
    )
}
_FEWEST_MEASURED = 20


@SOURCES.register("oil-tests")
class OilTests(Source):
    """The user's table, or else a simulated fleet with the printed correlations."""

    equation: Name = Field(description="Gives the target from `furan`, in ppm.")
    correlations: Several[Name] = Field([], description="Tables of each `variable` and its `r`.")
    units: int = Field(100, ge=10, le=4000, description="Of the simulated fleet.")
    furan_unit: Literal["ppm", "ppb"] = "ppm"
    """Of a file whose header states none."""
    detection_limit_ppm: PositiveFloat | Literal["lowest"] = "lowest"
    """What `ND` and 0 lie below; by default the lowest value in the file."""
    undetected: Literal["bound", "leave-out"] = "bound"
    """Every model learns a bound as a value. In scoring, a prediction above it is no error."""

    def check(self, study: Study, data: Data) -> None:
        if study.task != "regression" or data.groups:
            study.refuse("oil tests are for regression, and are grouped by unit.", "data", "source")
        study.equation(self.equation, "data", "source")
        if [*study.spec.equations[self.equation].inputs] != ["furan"]:
            study.refuse(f'"{self.equation}" must have the one input `furan`.', "data", "source")
        for name in (*data.inputs, *self._correlations(study)):
            if name not in VARIABLES:
                study.refuse(f'"{name}" is not an oil test.{suggestion(name, VARIABLES)}', "data")

    def read(self, study: Study, data: Data, file: DataFile) -> Rows:
        from hipot.tables import ReadOptions
        from hipot.tables.oil import furan_of, read_oil_tests

        required = ["furan", *data.inputs]
        table = read_oil_tests(file.path, required=required)
        if "furan" not in table.units:
            stated = ReadOptions(units={"furan": self.furan_unit})
            table = read_oil_tests(file.path, stated, required=required)
        limit = self.detection_limit_ppm
        furan = furan_of(table, None if limit == "lowest" else limit)
        kept = ~np.isnan(furan.ppm + sum(table.numbers[name] for name in data.inputs))
        if self.undetected == "leave-out":
            kept &= ~furan.is_limit
        names = table.texts.get("unit", [""] * len(table))
        units = np.array([f"unit {x}" if x else f"row {row}" for row, x in enumerate(names)])
        measured = kept & ~furan.is_limit
        count = len(set(units[measured]))
        if count < max(_FEWEST_MEASURED, len(set(units[kept])) / 4):
            raise InputError(
                f"{table.source}: {count} units have {', '.join(data.inputs)} and a furan value "
                f"above detection. The experiment needs {_FEWEST_MEASURED} such units, and a "
                "quarter of the fleet."
            )
        tests = {name: table.numbers[name][kept] for name in VARIABLES if name in table.numbers}
        if all(gas in tests for gas in COMBUSTIBLE):
            tests.setdefault("tdcg", np.sum([tests[gas] for gas in COMBUSTIBLE], axis=0))
        file = replace(file, description=_KNOWN_FILES.get(file.sha256, file.description))
        source = described(file, table, kept, "for lack of furan or of an input")
        dp = self._dp(study, furan.ppm[kept])
        return Rows(source, tests, dp, furan.is_limit[kept], units[kept])

    def stand_in(self, study: Study, data: Data, name: str) -> Rows:
        if not (correlations := self._correlations(study)):
            return super().stand_in(study, data, name)
        seed = derive_seed(study.seed, name)
        fleet = simulate_fleet(correlations, units=self.units, seed=seed)
        # The recipe is hashed, since the last digits of the values differ between machines.
        recipe = repr((correlations, self.units, seed)).encode()
        source = DataSource(
            name=name,
            description=f"simulated fleet of {self.units} units with the printed correlations",
            evidence="simulated",
            sha256=hashlib.sha256(recipe).hexdigest(),
            rows=self.units,
        )
        dp = self._dp(study, fleet.furan_ppm)
        return Rows(source, fleet.tests, dp, np.zeros(self.units, dtype=bool))

    def _correlations(self, study: Study) -> dict[str, float]:
        rows = [row for table in self.correlations for row in study.rows(table, "data", "source")]
        if not all(isinstance(row.get("r"), float) and abs(row["r"]) <= 1 for row in rows):
            study.refuse("each row of `correlations` needs an `r` from -1 to 1.", "data", "source")
        return {str(row.get("variable")): row["r"] for row in rows}

    def _dp(self, study: Study, furan_ppm: FloatArray) -> FloatArray:
        dp = study.equation(self.equation)(furan=furan_ppm)
        if dp.shape != furan_ppm.shape or not np.isfinite(dp).all():
            study.refuse(
                f'"{self.equation}" must give a finite DP for each furan.', "data", "source"
            )
        return dp
