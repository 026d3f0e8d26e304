import numpy as np
import pytest

from oilpaper import emd

X = np.round(np.random.default_rng(0).normal(size=1200).cumsum(), 1)


@pytest.mark.parametrize("engine", ["numba", "pyemd"])
@pytest.mark.parametrize(("window", "channels"), [(101, 4), (64, 12), (33, 1), (3, 2)])
def test_each_row_is_the_folded_decomposition_of_its_window(engine, window, channels):
    ends = [1200, window, 500]
    tails = emd.walk_forward(X, window=window, channels=channels, keep=3, ends=ends, engine=engine)
    assert tails.shape == (3, channels, 3)
    for tail, end in zip(tails, ends, strict=True):
        modes = emd.decompose(X[end - window : end], engine=engine)
        np.testing.assert_allclose(tail, emd.fold(modes, channels=channels)[:, -3:], atol=1e-9)


@pytest.mark.parametrize("window", [1, 7, 128, 255])
def test_channels_sum_to_every_window(window):
    x = X.copy()
    x[300:700] = x[300]
    tails = emd.walk_forward(x, window=window, channels=5, keep=window)
    windows = np.lib.stride_tricks.sliding_window_view(x, window)
    np.testing.assert_allclose(tails.sum(axis=1), windows, atol=1e-8)


def test_the_future_changes_nothing():
    changed = np.concatenate([X[:800], 1e6 * X[800:]])
    before, after = (emd.walk_forward(x, window=100, channels=4, keep=2) for x in (X, changed))
    np.testing.assert_array_equal(before[:701], after[:701])  # row 700 ends at 800
    assert not np.allclose(before[701], after[701])


def test_threads_change_nothing():
    serial, threaded = (
        emd.walk_forward(X, window=256, channels=6, keep=4, threads=n) for n in (1, 3)
    )
    np.testing.assert_array_equal(serial, threaded)


def test_no_ends():
    assert emd.walk_forward(X, window=50, channels=3, keep=2, ends=[]).shape == (0, 3, 2)


@pytest.mark.parametrize(
    ("channels", "expected"),
    [(1, [15]), (2, [1, 14]), (4, [1, 2, 4, 8]), (6, [1, 2, 4, 0, 0, 8])],
)
def test_fold(channels, expected):
    modes = np.array([[1.0], [2.0], [4.0]]), np.array([8.0])
    assert emd.fold(modes, channels=channels)[:, 0].tolist() == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 1201}, "window is 1201, but x has only 1200"),
        ({"window": 0}, "window is 0"),
        ({"window": 50.0}, "window is 50.0"),
        ({"keep": 51}, "keep is 51, but must be from 1 to 50"),
        ({"channels": 0}, "channels is 0"),
        ({"threads": 0}, "threads is 0"),
        ({"ends": [50, 49]}, r"ends\[1\] is 49"),
        ({"ends": [1201]}, r"ends\[0\] is 1201"),
        ({"ends": [60.5]}, "whole numbers"),
        ({"ends": 60}, "one-dimensional"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        emd.walk_forward(X, **{"window": 50, "channels": 3, "keep": 2, **options})
