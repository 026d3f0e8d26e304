import numpy as np
import pytest

from oilpaper.networks import fit

DENSE = ["flatten", {"dense": {"units": 8, "activation": "tanh"}}, "output"]
DROPPING = [*DENSE[:2], {"dropout": 0.3}, "output"]

_examples = np.lib.stride_tricks.sliding_window_view(np.sin(0.37 * np.arange(206)), 7)
X, Y = _examples[:, :6], _examples[:, 6]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"windows": np.where(X[2, 0] == X, np.nan, X)}, r"windows\[0, 2\] is nan"),
        ({"windows": Y}, r"must be \[rows, steps\]"),
        ({"targets": Y[1:]}, "must have 200 rows"),
        ({"epochs": 0}, "epochs is 0"),
        ({"optimizer": "adom"}, '"adom" is unknown'),
        ({"loss": "huber"}, '"huber" is unknown'),
        ({"learning_rate": -1.0}, "above zero"),
        ({"validation": (X[:, :3], Y)}, "as wide as"),
        ({"validation": 1.0}, "must be a share"),
        ({"validation": 0.001}, "some for validation"),
        ({"patience": 3}, "need validation"),
        ({"patience": 0, "validation": 0.2}, "patience is 0"),
        ({"schedule": "plateau"}, "need validation"),
        ({"schedule": "linear"}, '"linear" is unknown'),
        ({"backend": "torch"}, '"torch" is unknown'),
        ({"keep": "first"}, '"first" is unknown'),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        fit(**{"layers": DENSE, "windows": X, "targets": Y, "epochs": 1} | change)


@pytest.mark.slow
class TestTraining:
    def test_the_same_seed_gives_the_same_numbers_whatever_ran_between(self):
        first = fit(DROPPING, X, Y, epochs=2, seed=1)
        before = first.predict(X)
        other = fit(DROPPING, X[:90], -Y[:90], epochs=3, seed=2, learning_rate=0.1)
        other.sample(X, passes=2)
        np.testing.assert_array_equal(fit(DROPPING, X, Y, epochs=2, seed=1).predict(X), before)
        np.testing.assert_array_equal(first.predict(X), before)
        assert not np.allclose(fit(DROPPING, X, Y, epochs=2, seed=3).predict(X), before)

    def test_every_kind_of_layer_learns_many_outputs_at_once(self):
        layers = [
            {"conv1d": {"filters": 4, "activation": "relu"}},
            {"max_pooling": 2},
            {"residual": {"layers": [{"gru": 6}], "projection": True}},
            "attention",
            "output",
        ]
        targets = np.outer(Y, np.linspace(0.5, 1, 1300))
        trained = fit(layers, X, targets, epochs=25, learning_rate=0.02)
        assert np.mean((trained.predict(X) - targets) ** 2) < 0.05 * targets.var()
        with pytest.raises(ValueError, match="one output for each feature"):
            trained.rollout(X, 2)

    def test_it_stops_once_validation_settles_and_keeps_the_best_epoch(self):
        """Validation asks for the opposite of training, so it soon gets worse."""
        options = {"epochs": 50, "validation": (X, -Y), "patience": 4, "learning_rate": 0.01}
        best, last = (fit(DENSE, X, Y, keep=keep, **options) for keep in ("best", "last"))
        assert best.settled
        assert len(best.loss) == best.best_epoch + 4 < 50
        for trained, epoch in ((best, best.best_epoch), (last, len(last.loss))):
            error = np.mean((trained.predict(X)[:, 0] + Y) ** 2)
            assert error == pytest.approx(trained.validation_loss[epoch - 1], rel=1e-4)
        assert not fit(DENSE, X, Y, **options | {"epochs": 2}).settled

    def test_a_validation_share_is_the_last_rows_and_is_not_trained_on(self):
        shared = fit(DENSE, X, Y, epochs=2, validation=0.25)
        given = fit(DENSE, X[:150], Y[:150], epochs=2, validation=(X[150:], Y[150:]))
        assert (shared.loss, shared.validation_loss) == (given.loss, given.validation_loss)

    def test_the_schedule_reaches_the_optimizer(self):
        """After 40 halvings the weights no longer move."""
        halving, constant = (
            fit(DENSE, X, Y, epochs=40, validation=0.2, schedule=schedule).validation_loss
            for schedule in ("halving", "constant")
        )
        assert halving[0] == constant[0]
        assert halving[-1] == halving[-2] > constant[-1]

    def test_several_inputs_and_targets(self):
        windows, ahead = np.dstack([X, X**2]), np.column_stack([Y, Y**2])
        trained = fit(DENSE, windows, ahead[:, None], epochs=60, learning_rate=0.02)
        np.testing.assert_allclose(trained.predict(windows), ahead[:, None], atol=0.15)
        series = windows
        for _ in range(3):
            series = np.hstack([series, trained.predict(series[:, -6:])])
        np.testing.assert_allclose(trained.rollout(windows, 3), series[:, 6:], atol=1e-5)
        assert trained.sample(windows, passes=2, steps=3).shape == (2, 200, 3, 2)

    def test_the_last_layer_must_fit_the_targets(self):
        with pytest.raises(ValueError, match="end 1 wide, but targets are 6 wide"):
            fit(["flatten", {"dense": 1}], X, X, epochs=1)


@pytest.mark.slow
class TestForecasting:
    def test_predictions_do_not_depend_on_the_batch(self):
        trained = fit(DENSE, X, Y, epochs=1)
        np.testing.assert_allclose(trained.predict(X)[-3:], trained.predict(X[-3:]), atol=1e-6)
        with pytest.raises(ValueError, match=r"\(4, 1\), but need \(6, 1\)"):
            trained.predict(X[:, :4])

    def test_a_rollout_is_predict_fed_its_own_output(self):
        trained = fit(DENSE, X, Y, epochs=1)
        series = X
        for _ in range(9):
            series = np.hstack([series, trained.predict(series[:, -6:])])
        np.testing.assert_allclose(trained.rollout(X, 9), series[:, 6:], atol=1e-5)

    @pytest.mark.parametrize("steps", [None, 4])
    def test_dropout_spreads_and_rate_zero_does_not(self, steps):
        trained = fit(DROPPING, X, Y, epochs=1)
        passes = trained.sample(X[:2], passes=300, seed=1, steps=steps)
        assert passes.shape == (300, 2, steps or 1)
        assert (passes.std(axis=0) > 0.01).all()
        assert not np.array_equal(passes[:64], passes[64:128])
        # The layer after the dropout is linear, so the first step's mean is the plain prediction.
        np.testing.assert_allclose(passes[..., :1].mean(axis=0), trained.predict(X[:2]), atol=0.1)
        again, other = (trained.sample(X[:2], passes=300, seed=s, steps=steps) for s in (1, 2))
        assert np.array_equal(passes, again)
        assert not np.array_equal(passes, other)

        without = fit([*DENSE[:2], {"dropout": 0}, "output"], X, Y, epochs=1)
        assert not without.sample(X[:2], passes=30, steps=steps).std(axis=0).any()
