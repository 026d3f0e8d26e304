"""`hipot grade --predictions` on arrays of the sizes that the ETT benchmark gives."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view


@pytest.mark.parametrize(("channels", "horizon"), [(1, 96), (7, 96), (7, 720)])
def test_grade_arrays(time_command, data_file, tmp_path, channels, horizon):
    path = data_file("ett/ETTh1.csv")
    values = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(8 - channels, 8), ndmin=2)
    values = (values - values[:8640].mean(axis=0)) / values[:8640].std(axis=0)
    windows = sliding_window_view(np.float32(values[11519:14400]), horizon + 1, axis=0)
    windows = windows.swapaxes(1, 2)
    np.save(tmp_path / "pred.npy", np.repeat(0.9 * windows[:, :1], horizon, axis=1))
    np.save(tmp_path / "true.npy", windows[:, 1:])
    group = f"`hipot grade --predictions pred.npy`: ETTh1, {channels} by {horizon}"
    options = ["--predictions", tmp_path / "pred.npy", "--data", f"etth1={path}"]
    time_command(group, "grade", "ett-linear", *options, rounds=1, size=windows.size)
