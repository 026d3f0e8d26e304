"""EMD against PyEMD and pyemd-rs, on one thread. The ETT rows need `HIPOT_DATA`."""

import numpy as np
import pytest

from oilpaper import emd

WINDOW = 512
SIFTS, MODES = 10, 6


def simulated(samples):
    """A daily cycle on a random walk, read by a sensor with steps of 0.07 K."""
    rng = np.random.default_rng(0)
    drift = rng.normal(scale=0.5, size=samples).cumsum()
    cycle = 2 * np.sin(2 * np.pi * np.arange(samples) / 24)
    return 0.07 * np.round((drift + cycle + rng.normal(scale=0.3, size=samples)) / 0.07)


@pytest.fixture
def load(data_file):
    def read(source):
        if isinstance(source, int):
            return f"{source:,} simulated samples", simulated(source)
        path = data_file(f"ett/{source}.csv")
        return source, np.loadtxt(path, delimiter=",", skiprows=1, usecols=7)

    return read


def decomposer(who):
    if who == "PyEMD":
        return pytest.importorskip("PyEMD").EMD()
    if who == "pyemd-rs":
        return pytest.importorskip("pyemd_rs").emd
    return emd.decompose


def measure(benchmark, group, who, target, function, signals, *, rounds):
    def run():
        for x in signals:
            function(x)

    function(simulated(100))  # loads compiled code
    benchmark.group = group
    benchmark.extra_info.update(who=who, size=sum(map(len, signals)))
    if target:
        benchmark.extra_info.update(target=target)
    benchmark.pedantic(run, rounds=rounds)


@pytest.mark.parametrize(("who", "target"), [("hipot", None), ("PyEMD", 30), ("pyemd-rs", 15)])
@pytest.mark.parametrize("source", [7000, "ETTh1", pytest.param("ETTm1", marks=pytest.mark.slow)])
def test_whole_series(benchmark, load, source, who, target):
    name, x = load(source)
    rounds = 1 if target else 5
    measure(benchmark, f"EMD: {name}", who, target, decomposer(who), [x], rounds=rounds)


@pytest.mark.parametrize(("who", "target"), [("hipot", None), ("PyEMD", 100), ("pyemd-rs", 5)])
@pytest.mark.parametrize("source", [17_420, "ETTh1"])
def test_windows(benchmark, load, source, who, target):
    name, x = load(source)
    windows = [x[start : start + WINDOW].copy() for start in range(0, 16_000, 160)]
    group = f"EMD of {len(windows)} windows of {WINDOW}: {name}"
    rounds = 2 if who == "PyEMD" else 10
    measure(benchmark, group, who, target, decomposer(who), windows, rounds=rounds)


@pytest.mark.parametrize(("who", "target"), [("hipot", None), ("PyEMD", 10)])
@pytest.mark.parametrize("source", [7000, "ETTh1", pytest.param("ETTm1", marks=pytest.mark.slow)])
def test_equal_sifts(benchmark, load, source, who, target):
    name, x = load(source)

    def sift(x):
        return emd.decompose(x, max_imfs=MODES, sifts=SIFTS, engine="pyemd" if target else "numba")

    assert len(sift(x).imfs) == MODES
    group = f"EMD of {MODES} modes at {SIFTS} sifts each: {name}"
    measure(benchmark, group, who, target, sift, [x], rounds=3)


@pytest.mark.parametrize(
    "samples", [10_000, 100_000, pytest.param(1_000_000, marks=pytest.mark.slow)]
)
def test_long_series(benchmark, load, samples):
    name, x = load(samples)
    benchmark.extra_info.update(limit_bytes=1e9, limit_s=0.8)
    measure(benchmark, f"EMD of a long series: {name}", "hipot", None, emd.decompose, [x], rounds=2)
