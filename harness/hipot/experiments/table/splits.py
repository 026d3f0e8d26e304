"""Which rows train and which test. scikit-learn draws them, so a `random_state` carries over."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, StrictBool, StrictInt

from hipot.experiments.registry import Registry
from hipot.experiments.table.data import TableDataset
from hipot.spec.fields import Part
from oilpaper.arrays import IntArray

Size = Annotated[StrictInt, Field(ge=1)] | Annotated[float, Field(gt=0, lt=1)]
RandomState = Annotated[StrictInt, Field(ge=0, lt=2**32)] | None


class TableFold(NamedTuple):
    train: IntArray
    test: IntArray

    def overlap(self, rows: int) -> float:
        """The odds of the correlation between the scores of two such draws from so many rows.

        Nadeau and Bengio take test over training rows. Small draws from a large table can be no
        more correlated than the share of rows that they have in common.
        """
        used = len(self.train) + len(self.test)
        return min(len(self.test) / len(self.train), used / max(rows - used, 1))


class TableSplit(Part):
    """A score is the mean over the folds of one draw. A `ValueError` says why there are none."""

    @property
    def random(self) -> bool:
        """Each seed draws other folds."""
        return getattr(self, "shuffle", False) and getattr(self, "random_state", None) is None

    @property
    def files(self) -> Sequence[str]:
        """The data sets that it reads besides the experiment's own."""
        return ()

    def draw(self, data: TableDataset, rows: IntArray, seed: int) -> list[TableFold]:
        raise NotImplementedError


SPLITS: Registry[type[TableSplit]] = Registry("split")


def _folds(splitter: Any, data: TableDataset, rows: IntArray) -> list[TableFold]:
    groups = None if data.groups is None else data.groups[rows]
    return [TableFold(rows[a], rows[b]) for a, b in splitter.split(rows, data.y[rows], groups)]


@SPLITS.register("holdout")
class Holdout(TableSplit):
    """As scikit-learn's `train_test_split`. Sizes are shares or counts, of groups if any."""

    test: Size = 0.25
    train: Size | None = None
    stratified: StrictBool = False
    shuffle: StrictBool = True
    random_state: RandomState = None

    def draw(self, data: TableDataset, rows: IntArray, seed: int) -> list[TableFold]:
        from sklearn.model_selection import GroupShuffleSplit, train_test_split

        count = len(rows) if data.groups is None else len(set(data.groups[rows]))
        sizes = {"test_size": self.test, "train_size": self.train}
        if (wanted := self.test + (self.train or 0)) > count and data.evidence != "paper-data":
            sizes = {"test_size": self.test / wanted}  # Smaller data is split in the same ratio.
        options = sizes | {"random_state": seed if self.random else self.random_state}
        if data.groups is None:
            classes = data.y[rows] if self.stratified else None
            return [
                TableFold(
                    *train_test_split(rows, stratify=classes, shuffle=self.shuffle, **options)
                )
            ]
        if self.stratified or not self.shuffle:
            raise ValueError("a holdout of groups is shuffled, and not stratified; use k-fold")
        return _folds(GroupShuffleSplit(1, **options), data, rows)


@SPLITS.register("k-fold")
class KFold(TableSplit):
    """Cross-validation. Unlike scikit-learn's, it shuffles unless told not to."""

    folds: Annotated[StrictInt, Field(ge=2, le=1000)] = 5
    stratified: StrictBool = False
    shuffle: StrictBool = True
    random_state: RandomState = None

    def draw(self, data: TableDataset, rows: IntArray, seed: int) -> list[TableFold]:
        from sklearn import model_selection

        name = f"{'Stratified' * self.stratified}{'Group' * (data.groups is not None)}KFold"
        state = seed if self.random else self.random_state
        splitter = getattr(model_selection, name)
        return _folds(splitter(self.folds, shuffle=self.shuffle, random_state=state), data, rows)


@SPLITS.register("given")
class Given(TableSplit):
    """The paper's own: the experiment's data set trains, and another tests."""

    test: str

    @property
    def files(self) -> Sequence[str]:
        return (self.test,)

    def draw(self, data: TableDataset, rows: IntArray, seed: int) -> list[TableFold]:
        return [TableFold(*np.split(rows, [data.sources[0].rows]))]
