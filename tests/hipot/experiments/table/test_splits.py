"""A paper's `random_state` gives the rows that it gave the paper."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import model_selection

from hipot.experiments.table.splits import Holdout, KFold

DATA = SimpleNamespace(y=np.zeros(1460), groups=None, evidence="paper-data")


@pytest.mark.parametrize("count", [41, 100, 730])
@pytest.mark.parametrize(
    ("test", "train"), [(0.25, None), (0.07, 0.29), (12, 29), (1, None), (0.3, 10), (7, 0.5)]
)
def test_a_holdout_is_that_of_scikit_learn(count, test, train):
    rows = np.arange(count)[::-1] * 2
    for state in (0, 42):
        (fold,) = Holdout(test=test, train=train, random_state=state).draw(DATA, rows, 5)
        expected = model_selection.train_test_split(
            rows, test_size=test, train_size=train, random_state=state
        )
        assert [list(part) for part in fold] == [list(part) for part in expected]


@pytest.mark.parametrize(("test", "train"), [(10, None), (6, 5), (0.5, 0.01), (0.95, None)])
def test_sizes_that_do_not_fit_are_refused(test, train):
    with pytest.raises(ValueError, match="_size"):
        Holdout(test=test, train=train).draw(DATA, np.arange(10), 0)


@pytest.mark.parametrize(("count", "folds"), [(5, 5), (41, 3), (730, 10)])
def test_folds_are_those_of_scikit_learn(count, folds):
    rows = np.arange(count)[::-1] * 2
    expected = model_selection.KFold(folds, shuffle=True, random_state=7).split(rows)
    for fold, parts in zip(KFold(folds=folds).draw(DATA, rows, 7), expected, strict=True):
        assert [list(part) for part in fold] == [list(rows[part]) for part in parts]
