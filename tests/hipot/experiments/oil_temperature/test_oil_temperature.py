import importlib

import numpy as np
import pytest

from hipot.data.ett import load_series
from hipot.errors import InputError
from hipot.experiments.context import Context
from hipot.experiments.oil_temperature.examples import cut
from hipot.experiments.oil_temperature.experiment import run
from hipot.experiments.oil_temperature.plan import Pipeline, Plan, clean
from hipot.experiments.oil_temperature.settings import Settings
from hipot.spec.models import ModelSpec


def linear(**more):
    return ModelSpec(label="Linear", where="", layers=["flatten", "output"], **more)


MODELS = {
    "plain": linear(learning_rate=0.02),
    "emd": linear(decomposition={"method": "emd"}),
    "wavelet": linear(decomposition={"method": "wavelet", "levels": 1}),
    "trees": ModelSpec(label="Trees", where="", estimator="xgboost"),
}
SMALL = {"dataset": "etth1", "window": 64, "lookback": 6, "rollout": 3, "look_ahead": False}


class Inline:
    """Runs trials in this process. `train` stands in for the training task."""

    def __init__(self, train=None):
        self.train, self.trained = train, []

    def run(self, trials):
        return [self.one(trial) for trial in trials]

    def one(self, trial):
        module, function = trial.task.split(":")
        if function == "train":
            self.trained.append(trial)
            if self.train:
                return self.train(trial)
        return getattr(importlib.import_module(module), function)(trial.settings, trial.arrays)


def hold_last(trial):
    """Summed over any true decomposition, this is repeat-last-value."""
    inputs = {name: x for name, x in trial.arrays.items() if name not in ("windows", "targets")}
    return {name: x[:, -1:].repeat(trial.settings["steps"], 1) for name, x in inputs.items()}


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """1,000 hours of a noisy daily cycle, with one exact zero in the last fifth."""
    hours = np.arange(1000)
    oil = 9 + 4 * np.sin(2 * np.pi * hours / 24) + np.random.default_rng(0).normal(0, 0.2, 1000)
    oil[900] = 0
    times = np.datetime64("2020-01-01T00:00") + hours * np.timedelta64(60, "m")
    path = tmp_path_factory.mktemp("log") / "log.csv"
    path.write_text(
        "date,OT\n" + "".join(f"{t},{v:.3f}\n" for t, v in zip(times, oil, strict=True))
    )
    return path


def outcome(log, runner=None, shortened=False, **settings):
    context = Context(runner or Inline(hold_last), 0, shortened, {"etth1": log}, MODELS)
    return run(Settings(**SMALL | settings), context)


def values(result, metric):
    return {(s.model, s.protocol): s.value for s in result.scores if s.metric == metric}


@pytest.mark.parametrize("horizon", [1, 3, 5])
def test_every_protocol_forecasts_the_same_samples_from_the_same_past(log, horizon):
    models = ["plain", "emd", "wavelet"]
    result = outcome(log, models=models, baselines=["repeat-last-value"], horizon=horizon)
    errors = values(result, "rmse")
    assert len(errors) == 10
    assert errors == pytest.approx(
        dict.fromkeys(errors, errors["repeat-last-value", "causal"]), abs=1e-5
    )
    assert {len(score.blocks) for score in result.scores if score.metric == "rmse"} == {20}


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("model", ["emd", "wavelet"])
def test_targets_add_up_to_the_training_span(log, model, causal):
    context = Context(Inline(), data={"etth1": log}, models=MODELS)
    plan = Plan(Settings(**SMALL), context, load_series("etth1", context.data))
    trial = plan.examples(Pipeline(model, causal))
    examples, first = cut(trial.settings, trial.arrays), 64 if causal else 6
    np.testing.assert_allclose(examples["targets"].sum(0), plan.series[first:800], atol=1e-4)
    newest = examples["windows"].sum(0)[:, -1]
    np.testing.assert_allclose(newest, plan.series[first - 1 : 799], atol=1e-4)


def test_horizons_protocols_and_the_order_of_models_need_no_new_training(log):
    def trained(**settings):
        runner = Inline(hold_last)
        outcome(log, runner, **settings)
        return sorted(
            (str(trial.settings), [array.tobytes() for array in trial.arrays.values()])
            for trial in runner.trained
        )

    both = trained(models=["plain", "wavelet"], protocols=["as-published", "past-only"])
    assert len(both) == 3
    assert both == trained(models=["wavelet", "plain"], protocols=["as-published"], horizon=3)


def test_mape_is_undefined_at_a_zero_until_cleaning_removes_it(log):
    key = "repeat-last-value", "causal"
    raw = outcome(log, baselines=key[:1])
    assert values(raw, "test_zeros") == {("data", "as-published"): 1}
    assert values(raw, "mape")[key] is None
    assert values(raw, "mape_nonzero")[key] > 0
    cleaned = outcome(log, baselines=key[:1], cleaning="interpolate")
    assert values(cleaned, "mape")[key] == values(cleaned, "mape_nonzero")[key]


def test_cleaning_bridges_zeros_and_long_flat_stretches_only():
    series = np.array([1, 0, 3, 3, 4, 9, 9, 9, 9, 9.5])
    np.testing.assert_allclose(clean(series, 6), [1, 2, 3, 3, 4, 5.1, 6.2, 7.3, 8.4, 9.5])
    with pytest.raises(InputError, match="leaves nothing"):
        clean(np.ones(30), 24)


def test_a_failed_component_costs_only_its_own_model_and_seed(log):
    runner = Inline(lambda t: None if "2 of 2, seed 1" in t.label else hold_last(t))
    result = outcome(log, runner, models=["plain", "wavelet"], seeds=2)
    scored = {(score.model, score.seed) for score in result.scores if score.metric == "rmse"}
    assert scored == {("plain", 0), ("plain", 1), ("wavelet", 0)}


def test_only_the_networks_of_a_shortened_run_are_marked(log):
    settings = {"models": ["plain"], "baselines": ["autoregression"], "examine": "emd"}
    result = outcome(log, shortened=True, stride=3, **settings)
    assert {score.model for score in result.scores if score.shortened} == {"plain"}
    assert "shortened" in result.listings[0].caption
    assert all(figure.shows_data for figure in result.figures)
    assert len(result.figures[0].panels) == values(result, "imf_count")["emd", "as-published"] + 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": ["plane"]}, 'Did you mean "plain"'),
        ({"models": ["trees"]}, "must be a network"),
        ({"examine": "wavelet"}, "has no EMD"),
        ({"window": 700}, "800 rows for training"),
        ({"train_share": 0.99}, "10 for the test"),
    ],
)
def test_settings_that_cannot_work_are_explained(log, settings, message):
    with pytest.raises(InputError, match=message):
        outcome(log, **settings)


@pytest.mark.slow
def test_the_look_ahead_test_flags_exactly_the_whole_series_decompositions(log):
    models, baselines = ["plain", "emd", "wavelet"], ["autoregression", "oilpaper"]
    result = outcome(log, models=models, baselines=baselines, look_ahead=True)
    leaks = values(result, "looks_ahead")
    assert len(leaks) == 11
    assert {key for key, leak in leaks.items() if leak} == {
        (model, protocol) for model in models[1:] for protocol in ("as-published", "past-only")
    }


@pytest.mark.slow
def test_a_trained_network_beats_the_last_value_on_a_daily_cycle(log):
    result = outcome(log, Inline(), models=["plain"], baselines=["repeat-last-value"], epochs=20)
    errors = values(result, "rmse")
    assert errors["plain", "causal"] < 0.9 * errors["repeat-last-value", "causal"]


def test_the_baselines_and_zeros_of_etth1(data_file):
    """Expected values come from an independent NumPy computation on the last 3,484 rows."""
    result = outcome(data_file("ett/ETTh1.csv"), baselines=["repeat-last-value", "autoregression"])
    assert list(values(result, "rmse").values()) == pytest.approx([0.6542, 0.6439], abs=5e-5)
    assert values(result, "test_zeros") == {("data", "as-published"): 22}
