"""Naive forecasts beside a table of errors on ETT."""

import numpy as np
import pytest

from oilpaper.forecast.naive import naive_mse

TABLE = """# Title

Table 1. {} forecasts.

| Data | Horizon | Ours | | Theirs | |
|-|-|-|-|-|-|
| | | MSE | MAE | MSE | MAE |
| ETTh1 | 96 | 0.060 | 0.19 | 0.080 | 0.22 |
| | 720 | 0.090 | 0.23 | 0.100 | 0.25 |
| Weather | 96 | 0.010 | 0.05 | 0.020 | 0.07 |
| | 720 | 0.010 | 0.05 | 0.020 | 0.07 |
"""


@pytest.mark.parametrize("period", [1, 4])
def test_the_error_is_that_of_the_forecasts_written_out(period):
    series = np.random.default_rng(0).normal(size=(40, 3))
    forecasts = [np.tile(series[t - period : t], (6, 1))[:6] for t in range(10, 35)]
    actual = [series[t : t + 6] for t in range(10, 35)]
    expected = np.mean(np.square(np.subtract(forecasts, actual)))
    assert naive_mse(series, 10, horizon=6, period=period) == pytest.approx(expected)


@pytest.fixture
def beside(graded, tmp_path):
    def run(kind):
        (tmp_path / "paper.md").write_text(TABLE.format(kind))
        return graded(tmp_path / "paper.md").specs[0].reading.tables[0].baselines

    return run


def test_no_baseline_is_made_up_without_the_data(beside):
    assert beside("Univariate") == []


def test_baselines_follow_the_setting_that_the_caption_states(beside, data_file, monkeypatch):
    monkeypatch.setenv("HIPOT_DATA", str(data_file("ett/ETTh1.csv").parents[1]))
    # The last value's errors on every window, as the series experiment gives them too.
    found = [(b.horizon, round(b.repeat_last_value, 3), b.beaten) for b in beside("Univariate")]
    assert found == [(96, 0.069, 1), (720, 0.129, 0)]
    assert [round(b.repeat_last_value, 4) for b in beside("Multivariate")] == [1.2944, 1.3351]
    assert beside("Some") == []
