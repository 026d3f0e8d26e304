import os
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline

from oilpaper import emd
from oilpaper.emd import MAX_SAMPLES, TOLERANCE, sifting
from oilpaper.emd.diagnostics import count_extrema, count_zero_crossings, envelope_mean_error

SIGNALS = {
    "noise": lambda rng, t: rng.normal(size=t.size),
    "walk": lambda rng, t: rng.normal(size=t.size).cumsum(),
    "few levels": lambda rng, t: rng.integers(0, 3, t.size),
    "quantised walk": lambda rng, t: np.round(0.3 * rng.normal(size=t.size).cumsum()),
    "plateaus": lambda rng, t: np.repeat(rng.normal(size=t.size), rng.integers(1, 20, t.size))[t],
    "spikes": lambda rng, t: (rng.random(t.size) < 0.05) * rng.normal(size=t.size),
    "heavy tails": lambda rng, t: rng.standard_cauchy(t.size),
    "repeating": lambda rng, t: np.resize(rng.integers(-3, 4, 7), t.size),
    "square": lambda rng, t: np.sign(np.sin(rng.uniform(0.1, 1) * t)),
    "clipped": lambda rng, t: np.clip(np.sin(rng.uniform(0.1, 1) * t) + np.sin(t / 20), -1, 1),
    "chirp": lambda rng, t: np.sin(rng.uniform(0.1, 1) * t**2 / t.size),
    "dead stretch": lambda rng, t: rng.normal(size=t.size) * (abs(t / t.size - 0.5) > 0.2),
}


def signal(kind, samples=600, seed=0):
    return SIGNALS[kind](np.random.default_rng(seed), np.arange(samples)).astype(float)


def worst_gap(imfs):
    gaps = [count_extrema(imf, noise=0) - count_zero_crossings(imf, noise=0) for imf in imfs]
    return max(map(abs, gaps), default=0)


def assert_sound(x):
    imfs, residue = emd.decompose(x)
    # Levelling the residue's last ripples may cost up to 6e-11 of the peak.
    allowed = max(1e-10 * np.abs(x).max(), 1e-320)
    assert np.abs(imfs.sum(axis=0) + residue - x).max() <= allowed
    assert worst_gap(imfs) <= 1
    assert count_extrema(residue, noise=0) <= 1
    assert all(envelope_mean_error(imf) <= TOLERANCE + 1e-9 for imf in imfs)


def oil_temperature(data_file, name):
    return np.loadtxt(data_file(f"ett/{name}.csv"), delimiter=",", skiprows=1, usecols=7)


@pytest.mark.parametrize("kind", SIGNALS)
def test_modes_meet_both_conditions_and_add_up(kind):
    # 65 and 129 samples fill the scan's 64-bit words exactly.
    for seed, samples in enumerate([4, 5, 17, 64, 65, 66, 129, 511, 1500]):
        assert_sound(signal(kind, samples, seed))


def test_every_short_signal_of_three_levels():
    for x in product([0.0, 1.0, 2.0], repeat=6):
        assert_sound(np.array(x))


@given(st.lists(st.floats(-1e200, 1e200), min_size=1, max_size=60))
def test_any_floats(values):
    assert_sound(np.array(values))


@given(st.lists(st.tuples(st.integers(-5, 5), st.integers(1, 30)), min_size=1, max_size=12))
def test_any_staircase(steps):
    assert_sound(np.repeat(*np.transpose(steps)).astype(float))


@pytest.mark.parametrize(("level", "step"), [(1.0, 2.0**-52), (0.0, 5e-324)])
def test_signals_at_the_limit_of_precision(level, step):
    rng = np.random.default_rng(0)
    for size in (3, 20, 100, 1000):
        x = level + step * rng.integers(-size, size, 40)
        imfs, residue = emd.decompose(x)
        assert len(imfs) <= 6
        assert worst_gap(imfs) <= 1
        assert count_extrema(residue, noise=0) <= 1


@pytest.mark.parametrize("kind", SIGNALS)
@pytest.mark.parametrize(
    ("scale", "offset"), [(1e-9, 0), (1e9, 0), (1e-250, 0), (1e250, 0), (-1, 0), (1, 273.15)]
)
def test_scale_sign_and_offset(kind, scale, offset):
    x = signal(kind, 300)
    plain, moved = emd.decompose(x), emd.decompose(scale * x + offset)
    close = {"rtol": 0, "atol": 1e-8 * np.ptp(x)}
    np.testing.assert_allclose(moved.imfs / scale, plain.imfs, **close)
    np.testing.assert_allclose((moved.residue - offset) / scale, plain.residue, **close)


@pytest.mark.parametrize("kind", ["noise", "plateaus"])
def test_neither_end_is_favoured(kind):
    x = signal(kind)
    np.testing.assert_allclose(
        emd.decompose(x[::-1]).imfs[:, ::-1], emd.decompose(x).imfs, atol=1e-9
    )


def test_one_sift_subtracts_the_mean_of_scipys_splines():
    x = signal("walk", 5000)
    turns = np.flatnonzero(np.diff(np.sign(np.diff(x)))) + 1
    inside = np.arange(turns[1], turns[-2] + 1)
    envelopes = [CubicSpline(t, x[t], bc_type="natural")(inside) for t in (turns[::2], turns[1::2])]
    _, mean = emd.decompose(x, max_imfs=1, sifts=1)
    np.testing.assert_allclose(mean[inside], np.mean(envelopes, axis=0), atol=1e-11)


def test_a_tone_on_a_slope_is_recovered_right_to_the_ends():
    t = np.arange(410)
    tone = np.sin(2 * np.pi * t / 40)
    imfs, residue = emd.decompose(tone + 0.002 * t)
    np.testing.assert_allclose(imfs, [tone], atol=1e-9)
    np.testing.assert_allclose(residue, 0.002 * t, atol=1e-9)


@pytest.mark.parametrize("engine", ["numba", "pyemd"])
def test_separate_tones_are_recovered(engine):
    t = np.arange(4000)
    tones = np.array([np.sin(2 * np.pi * t / 24.3), 2 * np.sin(2 * np.pi * t / 171 + 1)])
    imfs, _ = emd.decompose(tones.sum(axis=0) + t / 1000, engine=engine)
    # A sampled peak falls short of the true one by up to 1 - cos(pi / 24.3), or 0.8%.
    assert np.abs(imfs[:2] - tones)[:, 500:-500].max() < 0.02


def test_agrees_with_pyemd_sift_for_sift_away_from_the_ends():
    x = signal("noise", 2000)
    ours, pyemds = (emd.decompose(x, max_imfs=2, sifts=5, engine=e) for e in ("numba", "pyemd"))
    np.testing.assert_allclose(ours.imfs[:, 500:-500], pyemds.imfs[:, 500:-500], atol=1e-9)


@pytest.mark.parametrize("name", ["ETTh1", "ETTm1"])
def test_real_oil_temperature(data_file, name):
    assert_sound(oil_temperature(data_file, name))


@pytest.mark.slow
@pytest.mark.parametrize("source", ["ETTh1", "noise", "walk", "quantised walk"])
def test_envelope_mean_is_no_worse_than_pyemds(data_file, source):
    x = signal(source, 2000) if source in SIGNALS else oil_temperature(data_file, source)
    ours, pyemds = (
        [envelope_mean_error(imf) for imf in emd.decompose(x, engine=engine).imfs]
        for engine in ("numba", "pyemd")
    )
    assert max(ours) <= max(pyemds)
    assert np.mean(ours) <= np.mean(pyemds)


@pytest.mark.parametrize("engine", ["numba", "pyemd"])
@pytest.mark.parametrize("cap", [0, 1, 3])
def test_a_cap_gives_that_many_modes_and_the_residue_apart(engine, cap):
    x = signal("noise")
    imfs, residue = emd.decompose(x, max_imfs=cap, engine=engine)
    np.testing.assert_array_equal(imfs, emd.decompose(x, engine=engine).imfs[:cap])
    np.testing.assert_allclose(imfs.sum(axis=0) + residue, x, atol=1e-12)


@pytest.mark.parametrize("engine", ["numba", "pyemd"])
@pytest.mark.parametrize("x", [signal("plateaus"), np.ones(9), np.ones(2)])
def test_the_callers_array_is_neither_changed_nor_shared(engine, x):
    given = x.copy()
    imfs, residue = emd.decompose(given, engine=engine)
    imfs[:] = residue[:] = 7
    np.testing.assert_array_equal(given, x)


def test_read_only_and_strided_arrays():
    x = signal("noise")
    x.flags.writeable = False
    np.testing.assert_array_equal(emd.decompose(x[::2]).imfs, emd.decompose(list(x[::2])).imfs)
    assert len(emd.decompose(x).imfs) > 3


@pytest.mark.parametrize("samples", [1000, pytest.param(500_000, marks=pytest.mark.slow)])
def test_narrow_types_give_the_result_of_float64(samples):
    x = np.round(50 * np.sin(np.arange(samples) / 9) + 5 * signal("noise", samples))
    expected = emd.decompose(x, max_imfs=2)
    for narrow in (np.int8, np.float32):
        modes = emd.decompose(x.astype(narrow), max_imfs=2)
        np.testing.assert_array_equal(modes.imfs, expected.imfs, strict=True)
        np.testing.assert_array_equal(modes.residue, expected.residue, strict=True)


@pytest.mark.parametrize(
    "x",
    [[], [2.0], [1, 3, 2], np.zeros(50), np.full(50, 0.1), np.arange(50) / 7, 0.5 ** np.arange(99)],
)
def test_without_oscillation_the_residue_is_the_input(x):
    imfs, residue = emd.decompose(x)
    assert imfs.shape == (0, len(x))
    np.testing.assert_array_equal(residue, x)


def test_a_plateau_is_one_extremum():
    wave = np.tile(np.repeat([1.0, -1.0], [5, 8]), 10)
    imfs, residue = emd.decompose(wave + 3)
    np.testing.assert_allclose(imfs, [wave], atol=1e-12)
    np.testing.assert_allclose(residue, 3)


@pytest.mark.parametrize("kind", ["walk", "few levels", "spikes"])
def test_the_count_condition_holds_even_when_sifting_never_settles(kind):
    x = signal(kind, 100)
    imfs, rest = np.empty((1, 100)), x.copy()
    impossible_tolerance = -1.0
    assert sifting.extract_modes(rest, imfs, impossible_tolerance, 0) == 1
    assert worst_gap(imfs) <= 1
    np.testing.assert_allclose(imfs[0] + rest, x, atol=1e-12)


def test_the_last_resort_fills_dips_and_nothing_else():
    h = np.array([1, 3, 1, 2, 0, 2, -1, -4, -2, -3, 5], dtype=float)
    sifting._fill_riding_waves(h, 0.0)
    assert h.tolist() == [1, 3, 2, 2, 2, 2, -1, -4, -3, -3, 5]


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([0, 1, np.nan, 1], {}, r"x\[2\] is nan"),
        ([0, 1, np.nan, 1], {"engine": "pyemd"}, r"x\[2\] is nan"),
        ([0, -np.inf], {}, r"x\[1\] is -inf"),
        ([0, -1e308], {}, r"x\[1\] is -1e\+308"),
        ([1j, 2], {}, "x is complex"),
        (np.ones((3, 3)), {}, "one-dimensional"),
        ([1], {"max_imfs": -1}, "max_imfs is -1"),
        ([1], {"max_imfs": 2.5}, "max_imfs is 2.5"),
        ([1], {"sifts": 0}, "sifts is 0"),
        ([1], {"engine": "fast"}, "engine is 'fast'"),
        (np.broadcast_to(0.0, MAX_SAMPLES + 1), {}, "limit is 10,000,000"),
    ],
)
def test_bad_input_is_named(x, options, message):
    with pytest.raises(ValueError, match=message):
        emd.decompose(x, **options)


def python(code):
    finished = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    return finished.stdout.split()


@pytest.mark.slow
def test_importing_loads_no_compiler():
    code = "import sys, oilpaper.emd.diagnostics; print(*sys.modules)"
    assert not {"numba", "PyEMD", "scipy"} & set(python(code))


@pytest.mark.slow
@pytest.mark.skipif(not os.access("/proc/self/status", os.R_OK), reason="reads Linux's peak memory")
def test_a_million_samples_need_no_compiling_and_under_a_gigabyte():
    emd.decompose(signal("noise"))  # fills the cache
    compiled, modes, peak_kb = python("""
import numpy as np
from oilpaper.emd import decompose, sifting
imfs, _ = decompose(np.random.default_rng(0).normal(size=1_000_000))
print(len(sifting.extract_modes.stats.cache_misses), len(imfs))
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
""")
    assert compiled == "0"
    assert int(modes) > 10
    assert int(peak_kb) * 1024 < 1e9


@pytest.mark.parametrize("name", ["noise", "walk", "quantised walk"])
def test_modes_sifted_in_blocks_meet_the_same_conditions(name):
    x = signal(name, 90_000)
    imfs, residue = emd.decompose(x)
    np.testing.assert_allclose(imfs.sum(axis=0) + residue, x, atol=1e-9)
    assert max(abs(count_extrema(mode) - count_zero_crossings(mode)) for mode in imfs) <= 1
    assert max(map(envelope_mean_error, imfs[:6])) < 1.2 * TOLERANCE


def test_blocks_leave_no_seam_in_a_tone():
    time = np.arange(90_000)
    fast = np.sin(time / 3.1)
    first = emd.decompose(fast + 2 * np.sin(time / 47), max_imfs=1).imfs[0]
    assert np.abs(first - fast)[200:-200].max() < 0.01
