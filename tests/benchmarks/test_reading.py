"""`read_log`, with all its checks, beside `pandas.read_csv` with dates."""

import numpy as np
import pandas as pd
import pytest

from hipot.forecast import read_log

ROWS = 1_000_000


@pytest.fixture(scope="module", params=[0, 6])
def log(request, tmp_path_factory):
    noise = np.random.default_rng(0).normal(size=(1 + request.param, ROWS))
    columns = {
        "time": pd.date_range("2020-01-01", periods=ROWS, freq="min"),
        "OT": (50 + 5 * np.sin(np.arange(ROWS) / 229) + noise[0] / 5).round(2),
        **{f"P{n}": (5 + load).round(3) for n, load in enumerate(noise[1:])},
    }
    path = tmp_path_factory.mktemp("log") / "log.csv"
    pd.DataFrame(columns).to_csv(path, index=False)
    return path, request.param


@pytest.mark.parametrize("who", ["hipot", "pandas"])
def test_a_million_rows(benchmark, log, who):
    path, loads = log
    benchmark.group = f"reading a log of {ROWS:,} rows and {loads} loads"
    benchmark.extra_info.update(who=who, size=ROWS)
    if who == "hipot":
        assert benchmark.pedantic(read_log, (path,), rounds=3).loads.shape == (ROWS, loads)
    else:
        frame = benchmark.pedantic(pd.read_csv, (path,), {"parse_dates": ["time"]}, rounds=3)
        assert frame.shape == (ROWS, 2 + loads)
