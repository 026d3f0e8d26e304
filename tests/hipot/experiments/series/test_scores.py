"""The series task against forecasts worked out by hand, with NumPy alone."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from hipot.experiments.series import plan
from oilpaper.forecast.baselines import autoregression, same_time_yesterday
from oilpaper.forecast.decomposed import Wavelet, decompose_and_forecast

BOTH = "target: [oil, load]"


def rmse(errors):
    return pytest.approx([np.sqrt(np.mean(np.square(errors)))], rel=1e-7)


def cut(columns, lookback, horizon):
    """Windows and what follows them, as [columns, rows, steps]; row r ends at r + lookback."""
    both = sliding_window_view(columns.T, lookback + horizon, axis=1)
    return both[..., :lookback], both[..., lookback:]


def fitted(X, y):
    weights = np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]), y)[0]
    return lambda rows: rows @ weights[:-1] + weights[-1]


def test_baselines_are_scored_on_every_test_row(values, log):
    names = "[repeat-last-value, same-time-yesterday, autoregression]"
    scored, oil = values(f"models: {names}, forecast: {{horizon: [1, 30]}}"), log[:, 0]
    for ahead in (1, 30):
        for model, forecasts in {
            "repeat-last-value": oil[800 - ahead : -ahead],
            "same-time-yesterday": same_time_yesterday(oil, 800, horizon=ahead),
            "autoregression": autoregression(oil, 800, horizon=ahead),
        }.items():
            assert scored(model, horizon=ahead) == rmse(oil[800:] - forecasts)


@pytest.mark.parametrize("summarised_from", [0, 10**9])
def test_the_long_horizon_protocol(values, log, monkeypatch, summarised_from):
    """One linear map for all columns, standardised errors over all steps, and no part batch."""
    monkeypatch.setattr(plan, "_SUMMARISED_FROM", summarised_from)
    scored = values(
        "models: [nlinear], prepare: standardise,"
        "forecast: {lookback: 30, horizon: 12, way: direct, channels: independent},"
        "metrics: {names: [rmse, mae], steps: all, scale: standardised, drop_last: 32}",
        "nlinear: {estimator: least-squares, prepare: [subtract-last]}",
        BOTH,
        "[25 days, 100, 200]",
    )
    X, y = cut((log - log[:600].mean(axis=0)) / log[:600].std(axis=0), 30, 12)
    X, y = X - X[..., -1:], y - X[..., -1:]
    train, test = np.s_[:, : 600 - 41], np.s_[:, 670 : 670 + 160]
    errors = fitted(X[train].reshape(-1, 30), y[train].reshape(-1, 12))(X[test]) - y[test]
    assert scored("nlinear") == rmse(errors)
    assert scored("nlinear", "mae") == pytest.approx([np.abs(errors).mean()])
    assert scored("repeat-last-value") == rmse(y[test])


def test_the_three_ways_from_one_origin(values, log, runner):
    ways = ", ".join(
        f"{way}: {{forecast: {{way: {way}}}}}" for way in ("one-step", "recursive", "direct")
    )
    scored = values(
        "models: least-squares, prepare: min-max, forecast: {lookback: 5, horizon: 40, stride: 3},"
        f"metrics: {{steps: all}}, protocols: {{{ways}}}",
        split="[rest, 40]",
    )
    oil, (X, y) = log[:, 0], cut(log[:, :1], 5, 1)
    one_step, fed = fitted(X[0, :955], y[0, :955, 0]), list(oil[955:960])
    for _ in range(40):
        fed.append(one_step(np.array(fed[-5:])))
    X40, y40 = cut(log[:960, :1], 5, 40)
    for way, forecasts in {
        "one-step": one_step(X[0, 955:]),
        "recursive": np.array(fed[5:]),
        "direct": fitted(X40[0], y40[0])(oil[955:960]),
    }.items():
        assert scored("least-squares", protocol=way) == rmse((forecasts - oil[960:])[::3])
    assert sum("least-squares" in trial.label for trial in runner.fits()) == 2


def test_other_columns_as_inputs(values, log):
    """The load gives away the next change, but alone it cannot tell the level."""
    settings = "models: [least-squares], forecast: {lookback: 2}, prepare: standardise"
    (both,) = values(settings, data="target: oil, inputs: [load, oil]")("least-squares")
    X, y = cut(log, 2, 1)
    errors = fitted(X[1, :798], y[0, :798, 0])(X[1, 798:]) - y[0, 798:, 0]
    assert both < 1e-3
    assert values(settings, data="target: oil, inputs: load")("least-squares") == rmse(errors)


def test_several_targets_are_fed_back_together(values, log):
    scored = values("models: [least-squares], forecast: {lookback: 1, horizon: 2}", data=BOTH)
    step = fitted(log[:799], log[1:800])
    assert scored("least-squares") == rmse(step(step(log[798:-2])) - log[800:])


@pytest.mark.parametrize("fit_on", ["all", "train", "past"])
def test_a_decomposition_is_the_public_function(values, log, fit_on):
    scored = values(
        f"models: [wt], prepare: standardise, decomposition: {{fit_on: {fit_on}}},"
        "forecast: {lookback: 4}",
        "wt: {estimator: least-squares, prepare: [{wavelet: {wavelet: db4, window: 64}}]}",
    )
    options = {"decomposition": Wavelet("db4", window=64), "fit_on": fit_on, "lookback": 4}
    assert scored("wt") == rmse(decompose_and_forecast(log[:, 0], 800, **options) - log[800:, 0])


def test_scoring_choices_train_nothing_anew(values, runner, log):
    values("models: [least-squares], forecast: {reach: 6}")
    first, runner.trials = [trial.settings for trial in runner.fits()], []
    scored = values(
        "models: [least-squares], forecast: {reach: 6, horizon: 3},"
        "metrics: {last_share: 0.5, scale: min-max}"
    )
    assert first[0] == runner.fits()[0].settings
    oil = log[:, 0] / np.ptp(log[:800, 0])
    assert scored("repeat-last-value") == rmse(oil[900:] - oil[897:-3])


def test_networks_repeat_by_seed_and_stop_on_validation(values):
    scored = values(
        "models: [net], seeds: 2, prepare: standardise, windows: {validation: 0.2, most: 300},"
        "forecast: {lookback: 4, horizon: 2, dropout_passes: 3},"
        "training: {epochs: 500, patience: 3}, metrics: [rmse, settled]",
        "net: {layers: [flatten, {dropout: 0.01}, output], learning_rate: 0.05}",
    )
    assert len(set(scored("net"))) == 2
    assert max(scored("net")) < 2 * scored("least-squares")[0]
    assert (scored("net", "settled"), scored("least-squares", "settled")) == ([1, 1], [])
