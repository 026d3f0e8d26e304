import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from oilpaper import metrics
from oilpaper.anfis import KINDS, AnfisModel, OutOfCoverageError, fit_anfis
from oilpaper.anfis.hybrid import Basis, HybridLearner, JangSteps, Partition, TrainingRows
from oilpaper.anfis.memberships import shape_of

pytestmark = pytest.mark.filterwarnings("error")


def skewed(count, seed, noise=0.3):
    """Four inputs, two of them log-normal, with a curved trend."""
    random = np.random.default_rng(seed)
    z = random.normal(size=(count, 4))
    X = np.column_stack([np.exp(8 + z[:, 0]), np.exp(z[:, 1] - 3), z[:, 2], z[:, 3]])
    return X, z[:, 0] / 2 + np.tanh(z[:, 2]) + noise * random.normal(size=count)


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_moving_the_premises_lowers_the_error(kind, plain):
    x = np.linspace(0, 1, 80)
    model = fit_anfis(x[:, None], np.tanh(12 * (x - 0.3)), n_mfs=3, mf=kind, epochs=40, plain=plain)
    assert len(model.history) == 40
    assert metrics.rmse(np.tanh(12 * (x - 0.3)), model.predict(x)) < 0.7 * model.history[0]


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_an_epoch_follows_the_gradient_of_its_own_loss(kind, plain):
    random = np.random.default_rng(2)
    columns, y = random.random((2, 90)), random.normal(size=90)
    y += 3 * np.sin(5 * columns[0] * columns[1])
    regressors, weights = np.vstack([columns, np.ones(90)]), random.uniform(0.3, 1, 90)
    rows = TrainingRows(columns, regressors, y, np.zeros(90, dtype=bool), weights)
    partition = Partition.over(columns, (2, 2), shape_of(kind), by_quantile=not plain)
    learner = HybridLearner(partition, (Basis.plain if plain else Basis.smooth)((2, 2), 3), plain)
    params = partition.start + 0.02 * partition.scales * random.normal(size=partition.start.shape)
    solution, nudge = (
        learner.best_consequents(params, rows),
        1e-6 * random.normal(size=params.shape),
    )
    ahead, behind = (learner.epoch(params + sign * nudge, rows, solution)[0] for sign in (1, -1))
    along = np.sum(learner.epoch(params, rows, solution)[1] * nudge)
    assert along == pytest.approx((ahead - behind) / 2, rel=1e-3)


@pytest.mark.parametrize(("losses", "factor"), [([5, 4, 3, 2, 1], 1.1), ([1, 2, 1, 2, 1], 0.9)])
def test_jangs_two_rules_for_the_step(losses, factor):
    steps = JangSteps()
    lengths = [np.linalg.norm(steps.step(loss, np.array([3.0, 4.0]))) for loss in losses]
    assert lengths == pytest.approx([0.01] * 4 + [0.01 * factor])


@pytest.mark.parametrize("plain", [False, True])
def test_linear_consequents_recover_a_plane(plain):
    X = np.random.default_rng(0).random((100, 2)) * [1, 1000]
    model = fit_anfis(X, X @ [2, -0.01] + 5, n_mfs=2, mf="gaussmf", order=1, plain=plain)
    assert model.predict([[0.5, 300]]) == pytest.approx([3], abs=1e-4)


def test_unequal_counts_train_and_report_their_rank():
    model = fit_anfis(*skewed(76, 0), n_mfs=(5, 2, 3, 3), mf="trapmf", plain=True)
    assert [len(x.terms) for x in model.system.inputs] == [5, 2, 3, 3]
    assert 0 < model.rank <= 76 < model.parameters == 90


def test_corners_stay_ordered_when_steps_dwarf_the_input():
    X, y = skewed(60, 1)
    model = fit_anfis(X * 1e-3, y, n_mfs=2, mf="trapmf", plain=True, epochs=30)
    assert all(list(t.params) == sorted(t.params) for x in model.system.inputs for t in x.terms)


def test_the_default_beats_the_plain_recipe_and_a_line_on_a_small_skewed_set():
    (X, y), (new_X, new_y) = skewed(76, 0), skewed(500, 1)
    plain = fit_anfis(X, y, plain=True).predict(new_X, uncovered=y.mean())
    line = np.c_[new_X, np.ones(500)] @ np.linalg.lstsq(np.c_[X, np.ones(76)], y)[0]
    error = metrics.rmse(new_y, fit_anfis(X, y).predict(new_X))
    assert error < min(metrics.rmse(new_y, plain) / 2, metrics.rmse(new_y, line))


@pytest.mark.parametrize("kind", KINDS)
def test_the_default_does_not_depend_on_units(kind):
    (X, y), factors = skewed(60, 0), [1e-9, 1e6, 1, 1e3]
    rescaled = fit_anfis(X * factors + [0, 0, 50, 0], 1e-8 * y, mf=kind, epochs=5)
    expected = fit_anfis(X, y, mf=kind, epochs=5).predict(X)
    assert 1e8 * rescaled.predict(X * factors + [0, 0, 50, 0]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("kind", KINDS)
def test_the_default_is_defined_and_sane_everywhere(kind, order):
    X, y = skewed(50, 0)
    model = fit_anfis(X, y, n_mfs=2, mf=kind, order=order)
    far = np.random.default_rng(0).standard_cauchy((200, 4)) * 1e12
    assert np.abs(model.predict(far)).max() < 3 * np.abs(y).max()
    assert model.outside_training_range(far).all()
    assert not model.outside_training_range(X).any()


def test_the_plain_recipe_says_where_it_has_no_answer():
    with pytest.raises(OutOfCoverageError):
        fit_anfis(*skewed(50, 0), n_mfs=2, plain=True).predict([[1e12, 0, 0, 0]])


@pytest.mark.parametrize("plain", [False, True])
def test_constant_columns_and_targets(plain):
    X = np.c_[np.arange(10.0), [0.3, 0.1 + 0.2] * 5]
    # Jang's ridge leaves about 1e-4 of the target unfitted, and his steps have one length however
    # small the gradient is. So they wander, by a path that depends on the processor's rounding.
    flat = fit_anfis(X, np.full(10, 7.0), n_mfs=4, order=1, plain=plain, epochs=0 if plain else 20)
    assert flat.predict(X) == pytest.approx(7, abs=1e-4)
    assert fit_anfis(X, X[:, 0], plain=plain).predict(X) == pytest.approx(X[:, 0], abs=0.1)


def test_bounds_remove_the_bias_of_dropping_or_believing_them():
    (X, y), (new_X, new_y) = skewed(300, 0), skewed(2000, 1)
    hidden, recorded = y > 0.3, np.minimum(y, 0.3)
    models = [
        fit_anfis(X, recorded, lower_bound=hidden),
        fit_anfis(X, recorded),
        fit_anfis(X[~hidden], y[~hidden]),
    ]
    bounded, believed, dropped = (np.mean(m.predict(new_X) - new_y) for m in models)
    assert max(believed, dropped) < -0.15
    assert abs(bounded) < 0.05
    assert 0.85 < metrics.coverage(new_y, *models[0].predict_interval(new_X)) < 0.95


def test_repeat_samples_of_a_unit_count_once():
    X, y = skewed(40, 0)
    copies = np.repeat(np.arange(40), 5)
    grouped = fit_anfis(X[copies], y[copies], groups=[f"T{unit}" for unit in copies])
    once = np.array(fit_anfis(X, y).predict_interval(X))
    assert np.array(grouped.predict_interval(X)) == pytest.approx(once, abs=1e-6)


@pytest.mark.parametrize("level", [0.5, 0.9])
@pytest.mark.parametrize("count", [25, 200])
def test_intervals_cover_their_share_of_new_rows(count, level):
    X, y = skewed(500, 99)
    models = [fit_anfis(*skewed(count, seed)) for seed in range(20)]
    covered = np.mean([metrics.coverage(y, *m.predict_interval(X, level)) for m in models])
    assert covered == pytest.approx(level, abs=0.05)


def test_intervals_widen_away_from_the_data_and_with_the_level():
    random = np.random.default_rng(0)
    X = random.random((60, 1)) + random.normal(0, 0.02, (60, 2))
    model = fit_anfis(X, np.sin(4 * X[:, 0]) + random.normal(0, 0.05, 60))
    near, far = np.diff(model.predict_interval([[0.5, 0.5], [0, 1]]), axis=0)[0]
    assert far > 2 * near
    highs = [model.predict_interval(X[:1], level)[1][0] for level in (0.5, 0.9, 0.99, 0.9999)]
    assert (np.diff(highs) > 0).all()


def test_a_model_survives_json():
    model = fit_anfis(*skewed(40, 0), names=list("abcd"), output_name="DP")
    assert AnfisModel.from_dict(json.loads(json.dumps(model.to_dict(), allow_nan=False))) == model


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "format is 3"),
        ({"rank": "many"}, r"model\.rank"),
        ({"system": {}}, r"model\.system\.inputs"),
        ({"rule_spreads": [1.0]}, "do not fit the system"),
        ({"held_out_errors": [2, 1]}, "must rise"),
    ],
)
def test_a_damaged_model_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        AnfisModel.from_dict(fit_anfis(*skewed(20, 0)).to_dict() | change)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_mfs": 3}, "531,441 rules"),
        ({"n_mfs": 2, "order": 1}, "4,096 rules"),
        ({"n_mfs": [300] + [1] * 11}, "311 terms"),
        ({"n_mfs": (2, 2)}, "each of the 12 inputs"),
        ({"n_mfs": 2.5}, "n_mfs is 2.5"),
        ({"mf": "bell"}, "mf is 'bell'"),
        ({"order": 2}, "order is 2"),
        ({"epochs": -1}, "epochs is -1"),
        ({"lower_bound": np.ones(20)}, "every row"),
        ({"lower_bound": np.arange(20)}, "True or False"),
        ({"groups": np.zeros(20)}, "at least 2"),
        ({"names": ["a"]}, "names has 1"),
    ],
)
def test_bad_options_are_refused_before_any_work(options, message):
    with pytest.raises(ValueError, match=message):
        fit_anfis(np.random.default_rng(0).random((20, 12)), np.arange(20), **options)


def test_with_many_inputs_auto_splits_those_that_matter():
    X = np.random.default_rng(0).random((150, 12))
    model = fit_anfis(X, 3 * X[:, 11], epochs=1)
    assert len(model.system.rules) == 256
    assert metrics.rmse(3 * X[:, 11], model.predict(X)) < 0.05


@pytest.mark.parametrize("plain", [False, True])
def test_mackey_glass_from_scratch(data_file, plain):
    earlier, later = (
        np.loadtxt(data_file(f"anfis/jang-example4-data.{x}")) for x in ("chk", "trn")
    )
    options = {"n_mfs": 2, "mf": "gbellmf", "order": 1, "epochs": 500, "plain": plain}
    model = fit_anfis(earlier[:, :4], earlier[:, 4], **options)
    assert metrics.rmse(later[:, 4], model.predict(later[:, :4])) <= 0.0020


@pytest.mark.slow
def test_a_hundred_thousand_rows_with_81_linear_rules_fit_in_memory():
    X, y = skewed(100_000, 0)
    tracemalloc.start()
    try:
        fit_anfis(X, y, n_mfs=3, mf="gbellmf", order=1, epochs=1)
        assert tracemalloc.get_traced_memory()[1] < 700e6
    finally:
        tracemalloc.stop()


@pytest.mark.slow
def test_fitting_needs_numpy_alone():
    script = (
        "import sys; from oilpaper.anfis import fit_anfis;"
        "fit_anfis([[0], [1], [2]], [0, 1, 2], lower_bound=[0, 0, 1]).predict_interval([[1]]);"
        "print(*{'sklearn', 'scipy', 'matplotlib', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
