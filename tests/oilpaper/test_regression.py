import numpy as np
import pytest
from scipy import stats

from oilpaper.regression import compare_subsets, correlation, replication_range

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(25, 3)) * [1, 1e4, 1e-3]
Y = X[:, 0] + 500 * X[:, 2] + RANDOM.normal(size=25)


def residuals(table, y, rows=slice(None)):
    design = np.c_[np.ones(len(y)), table]
    return y - design @ np.linalg.lstsq(design[rows], y[rows])[0]


@pytest.mark.parametrize("column", range(3))
def test_correlation_agrees_with_scipy(column):
    result = correlation(X[:, column], Y)
    assert (result.r, result.p) == pytest.approx(tuple(stats.pearsonr(X[:, column], Y)))


def test_the_four_statistics_equal_their_definitions():
    part, whole = compare_subsets(X, Y, [(0, 1), (0, 1, 2)])
    squares, total = np.sum(residuals(X[:, :2], Y) ** 2), np.sum((Y - Y.mean()) ** 2)
    press = sum(residuals(X[:, :2], Y, np.arange(25) != row)[row] ** 2 for row in range(25))
    assert part.r2 == pytest.approx(100 * (1 - squares / total))
    assert part.r2_adjusted == pytest.approx(100 * (1 - squares / 22 / (total / 24)))
    assert part.r2_predicted == pytest.approx(100 * (1 - press / total))
    assert part.mallows_cp == pytest.approx(squares / (np.sum(residuals(X, Y) ** 2) / 21) - 25 + 6)
    assert whole.mallows_cp == pytest.approx(4)


def test_a_constant_or_repeated_column_adds_nothing():
    alone, padded = compare_subsets(np.c_[X[:, 0], 2 * X[:, 0], np.ones(25)], Y, [(0,), (0, 1, 2)])
    assert padded.r2_adjusted == pytest.approx(alone.r2_adjusted)


def test_a_replication_falls_in_its_range_19_times_in_20():
    random = np.random.default_rng(1)

    def sample_r(count):
        x, noise = random.normal(size=(2, count))
        return np.corrcoef(x, x + noise)[0, 1]

    ranges = [replication_range(sample_r(200), 200, 50) for _ in range(1000)]
    assert np.mean([low <= sample_r(50) <= high for low, high in ranges]) == pytest.approx(
        0.95, abs=0.02
    )


def test_undefined_statistics_are_refused():
    with pytest.raises(ValueError, match="constant"):
        correlation(np.ones(25), Y)
    with pytest.raises(ValueError, match="X has shape"):
        compare_subsets(X[:4], Y[:4], [(0,)])
