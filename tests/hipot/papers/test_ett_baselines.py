"""Naive forecasts beside a table of errors on ETT."""

import numpy as np
import pytest

from oilpaper.forecast.naive import errors_of_repeats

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
def test_the_errors_are_those_of_the_forecasts_written_out(period):
    series = np.random.default_rng(0).normal(size=(40, 3))
    lags = [period * (step // period + 1) for step in range(6)]
    computed = errors_of_repeats(series, 10, lags=lags, horizons=[3, 6])
    for index, steps in enumerate([3, 6]):
        origins = range(10, 41 - steps)
        forecasts = [np.tile(series[t - period : t], (6, 1))[:steps] for t in origins]
        errors = np.subtract(forecasts, [series[t : t + steps] for t in origins])
        assert computed["mse"][index] == pytest.approx(np.mean(errors**2))
        assert computed["mae"][index] == pytest.approx(np.mean(abs(errors)))


def test_a_step_cannot_repeat_what_is_not_yet_known():
    with pytest.raises(ValueError, match="precedes its forecast"):
        errors_of_repeats(np.arange(9.0), 3, lags=[1, 1], horizons=[2])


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
    computed = [(b.horizon, round(b.repeat_last_value, 3), b.beaten) for b in beside("Univariate")]
    assert computed == [(96, 0.069, 1), (96, 0.203, 1), (720, 0.129, 0), (720, 0.283, 0)]
    multivariate = beside("Multivariate")
    assert [b.metric for b in multivariate] == ["mse", "mae"] * 2
    assert [round(b.repeat_last_value, 3) for b in multivariate] == [1.294, 0.713, 1.335, 0.755]
    assert beside("Some") == []
