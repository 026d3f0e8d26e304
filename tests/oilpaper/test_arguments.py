"""Masked arrays and pandas objects are honoured or refused, and never misread."""

import numba
import numpy as np
import pandas as pd
import pytest

from oilpaper import ageing, metrics, thermal, wavelets
from oilpaper.compiling import compiled
from oilpaper.emd import decompose
from oilpaper.forecast import baselines
from oilpaper.forecast.forecaster import backtest

VALUES = 3 + np.sin(np.arange(200.0))
CALLS = {
    "rmse": lambda x: metrics.rmse(x, VALUES[::-1]),
    "mape": lambda x: metrics.mape(VALUES[::-1], x).percent,
    "emd": lambda x: decompose(x)[1],
    "wavelets": lambda x: wavelets.decompose(x, levels=2),
    "chendong": ageing.chendong_dp,
    "ageing rate": thermal.iec_ageing_rate,
    "autoregression": lambda x: baselines.autoregression(x, 150),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_mask_is_refused_and_an_index_ignored(name):
    with pytest.raises(ValueError, match=r"\[7\]"):
        CALLS[name](np.ma.masked_array(VALUES, np.arange(200) == 7))
    series = pd.Series(VALUES, index=np.arange(200)[::-1])
    np.testing.assert_array_equal(CALLS[name](series), CALLS[name](VALUES))


def test_the_forecaster_takes_a_mask_for_a_gap_and_zoned_times_as_instants():
    gap = np.arange(200) == 170
    times = pd.date_range("2024-03-28", periods=200, freq="h", tz="Europe/Berlin")
    masked = backtest(np.ma.masked_array(np.where(gap, -999, VALUES), gap), 160, times=times)
    np.testing.assert_array_equal(masked.value, backtest(np.where(gap, np.nan, VALUES), 160).value)


def test_code_compiles_with_no_folder_to_cache_it_in(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    assert compiled(lambda x: x + 1)(1) == 2
