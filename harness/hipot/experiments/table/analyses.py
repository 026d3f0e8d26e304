"""Statistics of a table's rows, for which no model is trained."""

from collections.abc import Sequence
from itertools import product
from typing import ClassVar

import numpy as np
from pydantic import Field

from hipot.experiments.registry import OneOrMore, Registry
from hipot.experiments.study import Analysis, Study
from hipot.experiments.table.data import TableDataset
from hipot.spec.fields import Name
from oilpaper.arrays import IntArray
from oilpaper.regression import compare_subsets, correlation, replication_range


class TableAnalysis(Analysis):
    """A statistic of the data that is computed for each row of some printed tables.

    The first of its `metrics` is higher when better, and can settle an ordering.

    A simulated table is made to have the printed correlations, so it gives no score that follows
    from one of them alone.
    """

    protocol: ClassVar[str]

    tables: OneOrMore[Name] = Field(min_length=1)
    sample: int = Field(100, ge=4, description="Rows of the sample that `_low` and `_high` bound.")

    def subjects(self, study: Study, inputs: Sequence[str]) -> dict[str, list[str]]:
        """Return the data's columns that each printed row is about, by its name in the scores."""
        raise NotImplementedError

    def measure(self, data: TableDataset, rows: IntArray, columns: list[str]) -> Sequence[float]:
        """Return the value of each of its metrics, for these columns on these rows.

        A `ValueError` means that the rows do not define them.
        """
        raise NotImplementedError


ANALYSES: Registry[type[TableAnalysis]] = Registry("analysis")


@ANALYSES.register("correlations")
class Correlations(TableAnalysis):
    """Of the target with the column that names each row of some printed tables. It scores `r`,
    `r_squared`, `p`, `r_low` and `r_high`, under the protocol `correlation`.
    """

    protocol: ClassVar[str] = "correlation"
    metrics: ClassVar[Sequence[str]] = ("r_squared", "r", "p", "r_low", "r_high")

    def subjects(self, study: Study, inputs: Sequence[str]) -> dict[str, list[str]]:
        """Return each variable that the printed tables name in their first column, with itself."""
        rows = (row for table in self.tables for row in study.rows(table, "analyses"))
        return {name: [name] for name in (str(next(iter(row.values()))) for row in rows)}

    def measure(self, data: TableDataset, rows: IntArray, columns: list[str]) -> Sequence[float]:
        """Return r-squared, r and p of one column with the target, and r's range on new rows."""
        pearson = correlation(data.columns[columns[0]][rows], data.y[rows])
        r_range = replication_range(pearson.r, len(rows), self.sample)
        return pearson.r**2, pearson.r, pearson.p, *r_range


@ANALYSES.register("subsets")
class Subsets(TableAnalysis):
    """Linear regression on the inputs that each row of some printed tables marks with 1. It
    scores `r2`, `r2_adj`, `r2_pred`, `r2_low` and `r2_high`, in percent, and `cp`, under the
    protocol `subsets`.
    """

    protocol: ClassVar[str] = "subsets"
    metrics: ClassVar[Sequence[str]] = ("r2_adj", "r2", "r2_pred", "cp", "r2_low", "r2_high")

    def subjects(self, study: Study, inputs: Sequence[str]) -> dict[str, list[str]]:
        """Return the inputs that each printed row marks with 1, under the name `subset-KEY`."""
        subsets = {}
        for table in self.tables:
            rows = study.rows(table, "analyses")
            if any(row.get(name) not in (0, 1) for row, name in product(rows, inputs)):
                study.refuse(f'"{table}" needs a column of 0 and 1 for each input.', "analyses")
            for key, row in zip(study.spec.tables[table].keys, rows, strict=True):
                subsets[f"subset-{key}"] = [name for name in inputs if row[name]]
        return subsets

    def measure(self, data: TableDataset, rows: IntArray, columns: list[str]) -> Sequence[float]:
        """Regress the target on these columns, and return the R-squared values and Mallows's Cp."""
        (fit,) = compare_subsets(data.X[rows], data.y[rows], [[*map(data.inputs.index, columns)]])
        r_range = replication_range(max(fit.r2 / 100, 0) ** 0.5, len(rows), self.sample)
        low, high = 100 * np.maximum(r_range, 0) ** 2
        return fit.r2_adjusted, fit.r2, fit.r2_predicted, fit.mallows_cp, low, high
