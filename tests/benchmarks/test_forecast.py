"""The forecaster beside boosted trees that learn as often, and the whole command."""

import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from oilpaper.forecast.forecaster import Forecaster, backtest
from oilpaper.metrics import rmse
from oilpaper.thermal import simulate_log

HORIZON, LAGS, REFIT = 6, 24, 30 * 24


def ours(log, start):
    return backtest(log.oil_celsius, start, horizon=HORIZON, loads=log.loads).value


def boosted_trees(log, start):
    """The usual recipe: XGBoost on recent changes, loads and the hour, refitted every 30 days."""
    xgboost = pytest.importorskip("xgboost")
    oil = log.oil_celsius
    changes = sliding_window_view(np.diff(oil, prepend=np.full(LAGS, oil[0])), LAGS)
    inputs = np.column_stack([changes, log.loads, np.arange(oil.size) % 24])
    target, parts = oil[HORIZON:] - oil[:-HORIZON], []
    for first in range(start - HORIZON, target.size, REFIT):
        known, block = slice(first - HORIZON + 1), slice(first, min(first + REFIT, target.size))
        model = xgboost.XGBRegressor(n_estimators=100, learning_rate=0.1, max_depth=4, n_jobs=1)
        parts.append(oil[block] + model.fit(inputs[known], target[known]).predict(inputs[block]))
    return np.concatenate(parts)


@pytest.mark.parametrize("rows", [2_000, 17_420, pytest.param(174_200, marks=pytest.mark.slow)])
@pytest.mark.parametrize("who", ["hipot", "XGBoost"])
def test_backtest(benchmark, who, rows):
    log, start = simulate_log(rows, step_minutes=60, seed=0), max(int(0.8 * rows), rows - 3484)
    benchmark.group = f"forecast backtest, 6 h ahead: {rows:,} simulated hours"
    benchmark.extra_info.update(who=who, size=rows, **({} if who == "hipot" else {"target": 2}))
    method = ours if who == "hipot" else boosted_trees
    forecasts = benchmark.pedantic(method, (log, start), rounds=2 if rows < 100_000 else 1)
    error = benchmark.extra_info["rmse"] = rmse(log.oil_celsius[start:], forecasts)
    assert error < rmse(log.oil_celsius[start:], log.oil_celsius[start - HORIZON : -HORIZON])


@pytest.mark.parametrize(
    ("rows", "minutes"),
    [
        (1_752, 60),
        (17_520, 60),
        pytest.param(175_200, 15, marks=pytest.mark.slow),
        pytest.param(1_000_000, 1, marks=pytest.mark.slow),
    ],
)
def test_command(time_command, tmp_path, rows, minutes):
    log = simulate_log(rows, step_minutes=minutes, seed=0)
    frame = pd.DataFrame(log.loads.round(4)).add_prefix("load ")
    frame["time"] = pd.date_range("2020-01-01", periods=rows, freq=f"{minutes}min")
    frame["oil"] = log.oil_celsius.round(2)
    frame.to_csv(tmp_path / "log.csv", index=False)
    limits = {"limit_s": 1.5 if rows < 20_000 else 90, "limit_bytes": 2e9}
    group = f"`hipot forecast`: {rows:,} simulated rows"
    time_command(group, "forecast", "log.csv", rounds=1, size=rows, **limits)


def accuracy_sets(data_file):
    """Hourly series, where each is first forecast, and the stride between origins."""
    log = pd.read_csv(data_file("logs/Overview.csv"), parse_dates=[0], index_col=0)
    oil = log.OTI[log.OTI.between(1, 99) & (log.ATI > 0)].resample("h").mean()
    oil = oil["2019-12-01":].ffill().bfill().to_numpy()
    ett = pd.read_csv(data_file("ett/ETTh1.csv"), index_col=0).to_numpy()
    slices = [ett[first : first + 1440] for first in range(8780, len(ett) - 1439, 1440)]
    return {
        "a distribution transformer": [(oil, None, int(0.8 * oil.size), 2)],
        "two-month slices of ETTh1": [(part[:, 6], part[:, :6], 1152, 5) for part in slices],
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a distribution transformer", "two-month slices of ETTh1"])
def test_accuracy_beside_chronos(data_file, name):
    """Prints the RMSE at 1, 6 and 24 hours. It needs `chronos-forecasting`, and minutes."""
    chronos, torch = pytest.importorskip("chronos"), pytest.importorskip("torch")
    peer = chronos.BaseChronosPipeline.from_pretrained("amazon/chronos-2")
    leads, errors = np.array([1, 6, 24]), {"hipot": [], "Chronos-2": []}
    for oil, loads, start, stride in accuracy_sets(data_file)[name]:
        ends = np.arange(start, oil.size - 23, stride)
        actual, model = oil[ends[:, None] - 1 + leads], Forecaster(oil, loads=loads)
        errors["hipot"] += [
            np.array([model.walk(start - 1, h)[ends - 1] for h in leads]).T - actual
        ]
        pasts = [torch.tensor(oil[:end], dtype=torch.float32) for end in ends]
        means = peer.predict_quantiles(pasts, prediction_length=24, batch_size=16)[1]
        errors["Chronos-2"] += [np.array([x.numpy().ravel()[leads - 1] for x in means]) - actual]
    scores = {who: np.sqrt(np.mean(np.vstack(own) ** 2, axis=0)) for who, own in errors.items()}
    print(name, scores)
    assert (scores["hipot"] <= scores["Chronos-2"]).all()
