from types import SimpleNamespace

import numpy as np
import pytest

SPEC = """
assumptions:
  horizon: {value: 1, why: Unstated.}
tables:
  errors: {where: Table 3, columns: [model, rmse], rows: [[Net, 0.7490]]}
experiments:
  hourly:
    kind: oil-temperature
    settings: &hourly
      {dataset: etth1, baselines: [repeat-last-value, autoregression], window: 64, lookback: 24,
       horizon: $horizon, look_ahead: false}
claims:
  - id: worst
    kind: measured
    where: Table 3
    scores: {worst: {metric: rmse, reduce: max}}
    check: 2 >= worst
"""


@pytest.fixture
def log(tmp_path):
    """1,000 hours of a daily cycle on a random walk. The test span is the last 200."""
    hours = np.arange(1000)
    walk = np.random.default_rng(0).normal(0, 0.5, 1000).cumsum()
    oil = (40 + 2 * np.sin(2 * np.pi * hours / 24) + walk).round(3)
    moments = np.datetime64("2020-01-01T00:00:00") + hours * np.timedelta64(1, "h")
    times = [str(moment).replace("T", " ") for moment in moments]
    path = tmp_path / "log.csv"
    path.write_text("date,OT\n" + "".join(f"{t},{v}\n" for t, v in zip(times, oil, strict=True)))
    return SimpleNamespace(path=path, times=times, oil=oil)


@pytest.fixture
def spec(write_spec):
    return write_spec(SPEC)
