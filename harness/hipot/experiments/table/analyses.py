"""What a table experiment can measure besides the errors of its models."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from hipot.experiments.registry import Registry, Several
from hipot.experiments.table.trials import Request, answer
from hipot.records import Score
from hipot.spec.fields import Name, Part
from hipot.trials.trial import Runner
from oilpaper.arrays import FloatArray
from oilpaper.regression import compare_subsets, correlation, replication_range

if TYPE_CHECKING:
    from hipot.experiments.table.task import TableTask

Key = tuple[str, str, str]
"""The protocol, model and metric of a score."""


class Analysis(Part):
    def check(self, task: "TableTask") -> None:
        if task.study.task != "regression":
            task.study.refuse("the analyses are for regression.", "analyses")
        list(self.offers(task))

    def offers(self, task: "TableTask") -> Iterable[Key]:
        raise NotImplementedError

    def run(self, task: "TableTask", runner: Runner, scores: Sequence[Score]) -> list[Score]:
        raise NotImplementedError


ANALYSES: Registry[type[Analysis]] = Registry("analysis")


def _printed(task: "TableTask", table: str, columns: Sequence[str]) -> dict[str, FloatArray]:
    """These cells of a printed table, by the name of their row."""
    rows = task.study.rows(table, "analyses")
    for row, column in product(rows, columns):
        if not isinstance(row.get(column), float):
            task.study.refuse(f'"{table}" needs a number in each row of "{column}".', "analyses")
    pairs = zip(task.study.spec.tables[table].keys, rows, strict=True)
    return {name: np.array([row[column] for column in columns]) for name, row in pairs}


class _OfPrintedRows(Analysis):
    """It uses the rows with a measured target. A simulated table was made to have the printed
    correlations, so no score that follows from one of them alone is given."""

    tables: Several[Name] = Field(min_length=1)
    sample: int = Field(100, ge=4, description="Rows of the sample that `_low` and `_high` bound.")


@ANALYSES.register("correlations")
class Correlations(_OfPrintedRows):
    """Of the target with each column that names a row of the tables."""

    def offers(self, task: "TableTask") -> Iterator[Key]:
        names = [name for table in self.tables for name in _printed(task, table, ())]
        return product(["correlation"], names, ["r", "p", "r_low", "r_high"])

    def run(self, task: "TableTask", runner: Runner, scores: Sequence[Score]) -> list[Score]:
        data, found = task.data, {}
        for name, x in data.columns.items() if data.evidence != "simulated" else ():
            usable = ~data.lower_bound & ~np.isnan(x)
            if usable.sum() >= 4 and np.ptp(x[usable]) and np.ptp(data.y[usable]):
                linear = correlation(x[usable], data.y[usable])
                low, high = replication_range(linear.r, int(usable.sum()), self.sample)
                found[name] = {"r": linear.r, "p": linear.p, "r_low": low, "r_high": high}
        keys = [key for key in self.offers(task) if key[1] in found]
        return [task.score(*key, value=found[key[1]][key[2]]) for key in keys]


@ANALYSES.register("subsets")
class Subsets(_OfPrintedRows):
    """Linear regression for each row of the tables, on the inputs that it marks with 1."""

    def _marks(self, task: "TableTask") -> dict[str, FloatArray]:
        tables = (_printed(task, table, task.settings.data.inputs) for table in self.tables)
        return {f"subset-{name}": marks for rows in tables for name, marks in rows.items()}

    def offers(self, task: "TableTask") -> Iterator[Key]:
        metrics = ["r2", "r2_adj", "r2_pred", "cp", "r2_low", "r2_high"]
        return product(["subsets"], self._marks(task), metrics)

    def run(self, task: "TableTask", runner: Runner, scores: Sequence[Score]) -> list[Score]:
        data, marks, found = task.data, self._marks(task), {}
        X, y = data.X[~data.lower_bound], data.y[~data.lower_bound]
        if len(y) < X.shape[1] + 3 or not np.ptp(y):
            return []
        fits = compare_subsets(X, y, [np.flatnonzero(row).tolist() for row in marks.values()])
        for name, fit in zip(marks, fits, strict=True):
            if len(fit.inputs) > 1 or data.evidence != "simulated":
                low, high = replication_range(max(fit.r2 / 100, 0) ** 0.5, len(y), self.sample)
                found[name] = {"r2": fit.r2, "r2_adj": fit.r2_adjusted, "cp": fit.mallows_cp}
                found[name] |= {"r2_pred": fit.r2_predicted}
                found[name] |= {"r2_low": 100 * max(low, 0) ** 2, "r2_high": 100 * high**2}
        keys = [key for key in self.offers(task) if key[1] in found]
        return [task.score(*key, value=found[key[1]][key[2]]) for key in keys]


@ANALYSES.register("predictions")
class Predictions(Analysis):
    """What a model predicts for each row of a printed table, from each seed's training rows."""

    table: Name
    model: str
    sums: dict[Name, list[Name]] = Field({}, description="Inputs that add up printed columns.")

    def _inputs(self, task: "TableTask") -> FloatArray:
        columns = [
            _printed(task, self.table, self.sums.get(name, [name])).values()
            for name in task.settings.data.inputs
        ]
        return np.array([[cells.sum() for cells in column] for column in columns]).T

    def offers(self, task: "TableTask") -> list[Key]:
        if self.model not in task.pipelines:
            task.study.refuse(f'the experiment fits no model "{self.model}".', "analyses")
        self._inputs(task)
        return [("assessment", self.model, task.settings.data.target)]

    def run(self, task: "TableTask", runner: Runner, scores: Sequence[Score]) -> list[Score]:
        X, pipelines = (
            np.vstack([task.data.X, self._inputs(task)]),
            {"": task.pipelines[self.model]},
        )
        asked = np.arange(len(task.data.X), len(X))
        requests = [
            Request(
                pipelines, folds[0].train, asked, task.start(seed), f"{self.table}, seed {seed}"
            )
            for seed, folds in enumerate(task.draws)
        ]
        (key,), names = self.offers(task), task.study.spec.tables[self.table].keys
        return [
            task.score(*key, value=value, seed=seed, case=name)
            for seed, output in enumerate(answer(requests, task.data, runner, X))
            for arrays in output.values()
            for name, value in zip(names, arrays["predicted"].tolist(), strict=True)
        ]


@ANALYSES.register("lowest-median")
class LowestMedian(Analysis):
    """The least of the listed models' median test scores, in the first metric."""

    def offers(self, task: "TableTask") -> list[Key]:
        return [("test", "any", f"lowest_median_{task.settings.metrics.names[0]}")]

    def run(self, task: "TableTask", runner: Runner, scores: Sequence[Score]) -> list[Score]:
        values = defaultdict(list)
        for score in scores:
            if (score.protocol, score.metric) == ("test", task.scorer.first) and score.value:
                values[score.model].append(score.value)
        medians = [float(np.median(values[m.name])) for m in task.listed if values[m.name]]
        return [task.score(*self.offers(task)[0], value=min(medians))] if medians else []
