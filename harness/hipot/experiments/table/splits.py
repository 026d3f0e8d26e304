"""Which rows train and which test. scikit-learn draws them, so a `random_state` carries over."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
from pydantic import Field, StrictBool, StrictInt

from hipot.experiments.registry import Registry
from hipot.experiments.table.data import TableDataset
from hipot.spec.fields import Part
from oilpaper.arrays import IntArray

if TYPE_CHECKING:
    from sklearn.model_selection import BaseCrossValidator

Size = Annotated[StrictInt, Field(ge=1)] | Annotated[float, Field(gt=0, lt=1)]
RandomState = Annotated[StrictInt, Field(ge=0, lt=2**32)] | None


class TableFold(NamedTuple):
    """The numbers of the rows that train, and of those that test."""

    train: IntArray
    test: IntArray

    def overlap(self, rows: int) -> float:
        """Return the correction to a t-test for how much random splits of `rows` rows overlap.

        It is rho / (1 - rho), where rho is the correlation between the scores of two such splits.
        Nadeau and Bengio take test over training rows. Small draws from a large table can be no
        more correlated than the share of rows that they have in common.
        """
        used = len(self.train) + len(self.test)
        return min(len(self.test) / len(self.train), used / max(rows - used, 1))


class TableSplit(Part):
    """A way to divide a table's rows into folds. A score is the mean over one seed's folds."""

    @property
    def random(self) -> bool:
        """Whether each seed draws other folds, as when it shuffles with no fixed `random_state`."""
        return getattr(self, "shuffle", False) and getattr(self, "random_state", None) is None

    @property
    def files(self) -> Sequence[str]:
        """The names of the data sets that it reads besides the experiment's own."""
        return ()

    def draw(self, data: TableDataset, rows: IntArray, seed: int) -> list[TableFold]:
        """Divide these rows into folds with this seed, or raise a `ValueError` saying why."""
        raise NotImplementedError


SPLITS: Registry[type[TableSplit]] = Registry("split")


def _folds(splitter: "BaseCrossValidator", data: TableDataset, rows: IntArray) -> list[TableFold]:
    """Return the folds into which a scikit-learn splitter divides these rows."""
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
        """Return a single fold of training and test rows, which keeps each group on one side."""
        from sklearn.model_selection import GroupShuffleSplit, train_test_split

        count = len(rows) if data.groups is None else len(set(data.groups[rows]))
        sizes = {"test_size": self.test, "train_size": self.train}
        if (wanted := self.test + (self.train or 0)) > count and data.evidence != "paper-data":
            sizes = {"test_size": self.test / wanted}  # Smaller data is split in the same ratio.
        options = sizes | {"random_state": seed if self.random else self.random_state}
        if data.groups is None:
            classes = data.y[rows] if self.stratified else None
            train, test = train_test_split(rows, stratify=classes, shuffle=self.shuffle, **options)
            return [TableFold(train, test)]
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
        """Return the folds of a cross-validation, stratified if asked, keeping groups together."""
        from sklearn import model_selection

        name = "KFold" if data.groups is None else "GroupKFold"
        if self.stratified:
            name = f"Stratified{name}"
        state = seed if self.random else self.random_state
        splitter = getattr(model_selection, name)
        return _folds(splitter(self.folds, shuffle=self.shuffle, random_state=state), data, rows)


@SPLITS.register("given")
class Given(TableSplit):
    """The paper's own: the experiment's data set trains, and another tests."""

    test: str

    @property
    def files(self) -> Sequence[str]:
        """The name of the data set that tests, as a sequence of one."""
        return (self.test,)

    def draw(self, data: TableDataset, rows: IntArray, seed: int) -> list[TableFold]:
        """Return a single fold, in which the first file's rows train and the second's test."""
        return [TableFold(*np.split(rows, [data.sources[0].rows]))]
