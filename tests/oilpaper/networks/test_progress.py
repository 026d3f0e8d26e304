import math

import pytest

from oilpaper.networks.training import TrainingProgress


def course(losses, schedule="constant", patience=None):
    """The rate factor of each epoch that runs, and which of them were the best so far."""
    progress, factors, lowest = TrainingProgress(len(losses), schedule, patience), [], []
    for epoch, loss in enumerate(losses):
        factors.append(progress.rate_factor(epoch))
        lowest.append(progress.record(loss))
        if progress.settled:
            break
    return factors, lowest


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [("constant", [1, 1, 1]), ("halving", [1, 0.5, 0.25]), ("cosine", [1, 0.75, 0.25])],
)
def test_fixed_schedules(schedule, factors):
    assert course([3, 2, 1], schedule)[0] == pytest.approx(factors)


def test_a_plateau_tries_two_lower_rates_and_then_stops():
    assert course([1] * 20, "plateau", 6)[0] == [1, 1, 1, 0.5, 0.5, 0.25, 0.25]


def test_a_tiny_gain_is_the_best_epoch_but_no_progress():
    assert course([1, 0.999, 0.998, 0.5], patience=2)[1] == [True, True, True]


def test_tiny_gains_add_up_to_progress():
    assert len(course([0.996**n for n in range(30)], patience=4)[0]) == 30


def test_a_loss_that_ran_away_is_never_the_best():
    assert course([math.nan, 2, math.inf, 1, math.nan])[1] == [False, True, False, True, False]
