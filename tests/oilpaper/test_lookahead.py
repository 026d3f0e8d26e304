import random

import numpy as np
import pandas as pd
import pytest
import pywt

from oilpaper.forecast.baselines import autoregression, repeat_last, same_time_yesterday
from oilpaper.lookahead import look_ahead

START = 320
SERIES = 30 + 4 * np.sin(np.arange(400) / 3.8) + np.random.default_rng(0).normal(size=400).cumsum()


def squashed(x, start, fitted_on):
    low, width = fitted_on.min(), np.ptp(fitted_on)
    return low + width * np.tanh(repeat_last((x - low) / width, start))


def wavelet_parts(x, start):
    return sum(
        autoregression(part, start, lags=4) for part in pywt.mra(x, "db8", 2, transform="dwt")
    )


def emd_parts(x, start):
    from PyEMD import EMD

    return sum(autoregression(part, start, lags=4) for part in EMD(FIXE=3)(x, max_imf=2))


def after(prepare):
    return lambda x, start: repeat_last(prepare(pd.Series(x)), start)


LEAKING = {
    "whole-series scaler": lambda x, start: squashed(x, start, x),
    "fit reaches one past start": lambda x, start: squashed(x, start, x[: start + 1]),
    "centred mean": after(lambda x: x.rolling(3, center=True, min_periods=1).mean()),
    "centred median": after(lambda x: x.rolling(5, center=True, min_periods=1).median()),
    "interpolated gaps": after(lambda x: x.interpolate()),
    "back-filled gaps": after(lambda x: x.bfill()),
    "gaps filled with the mean": after(lambda x: x.fillna(x.mean())),
    "means of pairs": after(lambda x: x.groupby(x.index // 2).transform("mean")),
    "the value itself": lambda x, start: x[start:],
    "a trace of the value": lambda x, start: repeat_last(x, start) + 1e-4 * x[start:],
    "wavelets": wavelet_parts,
    "EMD": pytest.param(emd_parts, marks=pytest.mark.slow),
}
CAUSAL = {
    "repeat": repeat_last,
    "yesterday": same_time_yesterday,
    "autoregression": autoregression,
    "training scaler": lambda x, start: squashed(x, start, x[:start]),
    "trailing mean": after(lambda x: x.rolling(3, min_periods=1).mean()),
    "held gaps": after(lambda x: x.ffill()),
    "passes gaps on": lambda x, start: x[start - 1 : -1],
    "logarithm": lambda x, start: np.exp(autoregression(np.log(x), start)),
    "single precision": lambda x, start: (x - x.mean()).astype("f4")[start - 1 : -1] + x.mean(),
    "changes its input": lambda x, start: repeat_last(np.add(x, 1, out=x), start),
}


@pytest.mark.parametrize("pipeline", LEAKING.values(), ids=LEAKING)
def test_leaks_are_caught(pipeline):
    result = look_ahead(pipeline, SERIES, START)
    assert result.leaks
    assert result.shift > 0
    assert START <= result.position <= result.cut


@pytest.mark.parametrize("pipeline", CAUSAL.values(), ids=CAUSAL)
def test_causal_pipelines_pass(pipeline):
    result = look_ahead(pipeline, SERIES, START)
    assert not result.leaks
    assert result.noise == 0
    assert result.calls <= 7


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_units_do_not_matter(scale):
    assert look_ahead(LEAKING["centred mean"], SERIES * scale, START).leaks
    assert not look_ahead(autoregression, SERIES * scale, START).leaks


def test_a_gap_in_the_series_is_used():
    gapped = SERIES.copy()
    gapped[333:336] = np.nan
    result = look_ahead(LEAKING["interpolated gaps"], gapped, START, plant_gap=False)
    assert (result.leaks, result.cut) == (True, 336)
    assert not look_ahead(CAUSAL["held gaps"], gapped, START).leaks


@pytest.mark.parametrize("size", [1, SERIES.size - START], ids=["one offset", "each forecast"])
def test_randomness_is_no_leak_and_hides_none(size):
    rng = np.random.default_rng(1)

    def noisy(pipeline):
        return lambda x, start: pipeline(x, start) + rng.normal(0, 0.1, size)

    results = [look_ahead(noisy(repeat_last), SERIES, START) for _ in range(100)]
    assert not any(result.leaks or result.conclusive for result in results)
    result = look_ahead(noisy(LEAKING["centred mean"]), SERIES, START)
    assert result.leaks
    assert result.noise > 0


def test_global_generators_are_seeded_for_each_run_and_put_back():
    def shuffled(x, start):
        return squashed(x, start, np.random.permutation(x)[:start])  # noqa: NPY002

    before = random.getstate()
    assert look_ahead(shuffled, SERIES, START).leaks
    assert look_ahead(lambda x, i: repeat_last(x, i) + random.random(), SERIES, START).conclusive
    assert random.getstate() == before


def test_five_calls_suffice_without_a_gap():
    assert look_ahead(repeat_last, SERIES, START, plant_gap=False).calls == 5


def test_a_pipeline_that_forecasts_nothing_cannot_pass():
    with pytest.raises(ValueError, match="has 80 values"):
        look_ahead(lambda x, start: x, SERIES, START)
    with pytest.raises(ValueError, match=r"forecasts\[0\] is nan"):
        look_ahead(lambda x, start: x[start:] * np.nan, SERIES, START)
