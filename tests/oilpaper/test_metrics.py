import numpy as np
import pytest

from oilpaper import metrics

ACTUAL, PREDICTED = [2.0, -4.0, 0.0, 10.0], [1.0, -2.0, 2.0, 10.0]


def test_errors_worked_by_hand():
    assert metrics.mae(ACTUAL, PREDICTED) == 5 / 4
    assert metrics.mse(ACTUAL, PREDICTED) == 9 / 4
    assert metrics.rmse(ACTUAL, PREDICTED) == 1.5
    assert metrics.smape(ACTUAL, PREDICTED) == pytest.approx(100 * (2 / 3 + 2 / 3 + 2) / 4)


def test_mape_counts_the_zeros_it_leaves_out_and_takes_negatives_by_size():
    assert metrics.mape(ACTUAL, PREDICTED) == (pytest.approx(100 / 3), 1)
    with pytest.raises(ValueError, match="zero everywhere"):
        metrics.mape([0, 0], [1, 2])


def test_smape_of_two_zeros_is_perfect():
    assert metrics.smape([0, 1], [0, 1]) == 0


def test_coverage_includes_the_ends_and_open_bounds():
    assert metrics.coverage([1, 2, 3, 4], [1, 0, 4, 0], [2, 2, 5, np.inf]) == 0.75


@pytest.mark.parametrize(
    ("actual", "predicted", "message"),
    [
        ([1, 2], [[1], [2]], "shape"),
        ([], [], "empty"),
        ([1, 2], [1, np.nan], r"predicted\[1\] is nan"),
    ],
)
def test_nothing_is_broadcast_or_dropped(actual, predicted, message):
    with pytest.raises(ValueError, match=message):
        metrics.rmse(actual, predicted)


def test_only_a_prediction_above_a_bound_is_forgiven():
    result = metrics.censored([900, 900, 400], [950, 850, 950], [True, True, False])
    assert result.tolist() == [900, 850, 950]
    with pytest.raises(ValueError, match="lower_bound must be True or False"):
        metrics.censored([1, 2], [1, 2], [True])
