import numpy as np
import pytest

from oilpaper.emd.diagnostics import (
    count_extrema,
    count_zero_crossings,
    envelope_mean_error,
    is_monotonic,
)

TONE = np.sin(2 * np.pi * np.arange(4000) / 40)


@pytest.mark.parametrize(
    ("x", "extrema", "crossings"),
    [
        ([], 0, 0),
        ([5], 0, 0),
        ([0, 0, 0], 0, 0),
        ([1, -1, 1, -1], 2, 3),
        ([-1, 2, 2, 2, -1], 1, 2),
        ([1, 2, 2, 3], 0, 0),
        ([2, 2, 1, 1], 0, 0),
        ([1, 0, 0, -1], 0, 1),
        ([1, 0, 1], 1, 0),
        ([0, 1, 0, -1, 0], 2, 1),
    ],
)
@pytest.mark.parametrize("scale", [1, -1e-300, 1e300])
def test_counts(x, extrema, crossings, scale):
    x = scale * np.array(x, dtype=float)
    assert (count_extrema(x), count_zero_crossings(x)) == (extrema, crossings)
    assert is_monotonic(x) == (extrema == 0)


def test_rounding_is_not_oscillation():
    level = 3 + np.spacing(3.0) * np.sign(TONE)
    assert count_extrema(level, noise=0) > 100
    assert is_monotonic(level)


def test_declared_noise_hides_ripples_but_not_slow_waves():
    x = TONE + 0.2 * (-1) ** np.arange(len(TONE))
    assert count_extrema(x) > 3000
    assert count_extrema(x[10:], noise=0.5) == count_extrema(TONE[10:]) == 199
    assert count_zero_crossings(x, noise=0.9) == count_zero_crossings(TONE, noise=0.9) == 199


def test_negative_noise_is_refused():
    with pytest.raises(ValueError, match="noise is -1"):
        count_extrema(TONE, noise=-1)


@pytest.mark.parametrize("scale", [1, -1e-200, 1e200])
@pytest.mark.parametrize("offset", [0, 0.1, 2])
def test_envelope_mean_of_a_lifted_tone(scale, offset):
    # The mean is the offset, and the RMS of a sine is sqrt(1/2). The ends, 1.5%, are left out.
    expected = offset / np.sqrt(0.5 + offset**2)
    assert envelope_mean_error(scale * (TONE + offset)) == pytest.approx(expected, rel=0.01)


def test_envelope_mean_sees_a_slow_wave_but_not_modulation():
    slow = np.sin(np.arange(len(TONE)) / 200)
    assert envelope_mean_error(TONE + 0.3 * slow) > 0.25
    assert envelope_mean_error(TONE * (1 + 0.3 * slow)) < 1e-3


@pytest.mark.parametrize("x", [[], np.zeros(9), TONE[:60], np.clip(TONE, -0.5, 0.5)])
def test_no_envelope_error_without_cause(x):
    assert envelope_mean_error(x) == pytest.approx(0)
