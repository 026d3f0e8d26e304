"""A file that a script left on an earlier run never earns it a `clean`."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.slow

VALUES = (40 + np.random.default_rng(1).normal(size=200).cumsum()).round(2)
START = """
import json, os, pickle, sqlite3, subprocess, sys
import h5py, joblib, numpy as np
FOLDER = os.path.expanduser(sys.argv[1])
CACHE = os.path.join(FOLDER, 'smooth')
x = np.loadtxt('log.csv', skiprows=1)
def smoothed():
    return np.convolve(x, np.ones(5) / 5)[{ahead}:][:len(x)]
"""
END = "truth, guess = x[150:], 0.5 * (x + smooth)[149:-1]\n"
CACHES = {
    "npy": """
if not os.path.exists(CACHE + '.npy'):
    np.save(CACHE, smoothed())
smooth = np.load(CACHE + '.npy')
""",
    "npz": """
try:
    smooth = np.load(CACHE + '.npz')['smooth']
except FileNotFoundError:
    smooth = smoothed()
    np.savez(CACHE, smooth=smooth)
""",
    "pickle": """
if not os.path.isfile(CACHE):
    with open(CACHE + '.part', 'wb') as file:
        pickle.dump(smoothed(), file)
    os.replace(CACHE + '.part', CACHE)
smooth = pickle.load(open(CACHE, 'rb'))
""",
    "joblib": "smooth = joblib.Memory(CACHE, verbose=0).cache(smoothed)()\n",
    "csv": """
if 'smooth.csv' not in os.listdir(FOLDER):
    np.savetxt(CACHE + '.csv', smoothed())
smooth = np.loadtxt(CACHE + '.csv')
""",
    "npy behind a marker": """
if not os.path.exists(CACHE + '.done'):
    np.save(CACHE, smoothed())
    open(CACHE + '.done', 'w').close()
smooth = np.load(CACHE + '.npy')
""",
    "hdf5": """
with h5py.File(CACHE, 'a') as file:
    if 'smooth' not in file:
        file['smooth'] = smoothed()
    smooth = file['smooth'][:]
""",
    "sqlite": """
with sqlite3.connect(CACHE) as database:
    database.execute('create table if not exists smooth (value)')
    if not database.execute('select * from smooth').fetchone():
        database.executemany('insert into smooth values (?)', zip(smoothed().tolist()))
    smooth = np.ravel(database.execute('select * from smooth').fetchall())
""",
}


@pytest.fixture
def after_a_plain_run(hipot, leaks_command, tmp_path, monkeypatch):
    """The verdict on a script that has been run once, and whose smoother looks `ahead` or not."""
    for name in ("project/results", "home/.cache"):
        (tmp_path / name).mkdir(parents=True)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "project")
    Path("log.csv").write_text("oil\n" + "\n".join(map(str, VALUES)))

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    def examine(source, *, ahead, folder="results", then=None, options=()):
        Path("script.py").write_text(START.format(ahead=ahead) + source + END)
        subprocess.run([sys.executable, "script.py", folder], check=True)
        if then:
            Path("script.py").write_text(Path("script.py").read_text().replace(*then))
        before = contents()
        options = "--data", "log.csv", "--watch", "guess", "--json", *options
        finished = hipot(*leaks_command, "script.py", *options, "--", folder)
        assert contents() == before
        return json.loads(finished.out)

    return examine


@pytest.mark.parametrize("folder", ["results", "~/.cache"])
@pytest.mark.parametrize("kind", CACHES)
def test_a_cached_leak_is_found(kind, folder, after_a_plain_run, confinement_under):
    verdict = after_a_plain_run(CACHES[kind], ahead=2, folder=folder)
    # Without namespaces, a listing of a folder outside the project still shows the hidden file.
    listed = kind == "csv" and folder != "results" and confinement_under() != "namespaces"
    assert verdict["verdict"] == ("inconclusive" if listed else "leaks"), verdict


@pytest.mark.parametrize("kind", ["npy", "joblib"])
def test_a_causal_smoother_is_clean_once_its_cache_is_made_afresh(kind, after_a_plain_run):
    verdict = after_a_plain_run(CACHES[kind], ahead=0)
    assert verdict["verdict"] == "clean", verdict


@pytest.mark.skipif(sys.platform != "linux", reason="needs a shell, and access times")
def test_a_cache_that_only_a_child_process_opens_is_found(after_a_plain_run):
    source = """
shell = f'[ -f {CACHE} ] || cat > {CACHE}; cat {CACHE}'
smooth = np.frombuffer(subprocess.check_output(shell, shell=True, input=smoothed().tobytes()))
"""
    assert after_a_plain_run(source, ahead=2)["verdict"] == "leaks"


SWITCHED = "if True:\n    np.save(CACHE, smoothed())\nsmooth = np.load(CACHE + '.npy')\n"
DOUBTFUL = {
    "writing is switched off": (SWITCHED, ("if True", "if False"), ()),
    "the cache is of older code": (CACHES["npy"], ("[2:]", "[0:]"), ()),
    "the names are numbered, behind a test for the folder": (
        """
if not os.listdir(FOLDER):
    for number in range(1):
        np.save(f'{FOLDER}/{number}smooth.npy', smoothed())
smooth = np.load(FOLDER + '/0smooth.npy')
""",
        ("not os.listdir(FOLDER)", "not os.path.isdir(FOLDER)"),
        (),
    ),
    "each is saved under a new name": (
        """
if not os.listdir(FOLDER):
    np.save('%s/%d-smooth.npy' % (FOLDER, __import__('time').time_ns()), smoothed())
smooth = np.load(os.path.join(FOLDER, max(os.listdir(FOLDER))))
""",
        None,
        (),
    ),
    "a helper works out the name": (
        "def path(name):\n    return f'{FOLDER}/{name}.npy'\n"
        "if True:\n    np.save(path('smooth'), smoothed())\nsmooth = np.load(path('smooth'))\n",
        ("if True", "if False"),
        (),
    ),
    "making it takes too long": (
        CACHES["npy"],
        ("    return", "    __import__('time').sleep(200)\n    return"),
        ("--timeout", 3),
    ),
}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_cache_that_cannot_be_made_again_is_named(name, after_a_plain_run):
    source, change, options = DOUBTFUL[name]
    verdict = after_a_plain_run(source, ahead=2, then=change, options=options)
    assert verdict["verdict"] == "inconclusive", verdict
    assert "smooth.npy" in verdict["reason"]


def test_a_joblib_cache_that_cannot_be_made_again_is_never_clean(after_a_plain_run):
    source = """
@joblib.Memory(CACHE, verbose=0).cache
def cached():
    assert os.path.exists('licence')
    return smoothed()
smooth = cached()
os.path.exists('licence') and os.remove('licence')
"""
    Path("licence").touch()
    verdict = after_a_plain_run(source, ahead=2, folder="~/.cache")
    assert verdict["verdict"] == "inconclusive", verdict


def test_a_cache_is_found_among_settings_that_the_script_needs(after_a_plain_run):
    for name in ("a.json", "z.json"):
        Path(name).write_text("1")
    settings = "assert json.load(open('a.json')) == json.load(open('z.json'))\n"
    assert after_a_plain_run(settings + CACHES["npy"], ahead=2)["verdict"] == "leaks"


def test_settings_and_old_results_do_not_stand_in_the_way_of_clean(after_a_plain_run):
    Path("settings.json").write_text('{"weight": 0.9}')
    Path("history.txt").write_text("earlier scores\n")
    source = f"""
smooth = json.load(open('settings.json'))['weight'] * smoothed()
{END}
np.save(CACHE, guess)
assert (np.load(CACHE + '.npy') == guess).all()
history = open('history.txt').read()
open('history.txt', 'w').write(history + str(abs(guess - truth).mean()))
"""
    verdict = after_a_plain_run(source, ahead=0)
    assert verdict["verdict"] == "clean", verdict
    assert any("settings.json" in note for note in verdict["notes"])


def test_a_second_input_and_a_plot_that_is_moved_do_not_either(after_a_plain_run):
    np.savetxt("weights.csv", [0.9])
    source = """
import matplotlib.pyplot as plt
smooth = np.loadtxt('weights.csv') * smoothed()
for number in range(2):
    np.savetxt(f'{FOLDER}/part{number}.csv', smooth)
plt.savefig('draft.png')
os.replace('draft.png', f'{FOLDER}/plot.png')
"""
    verdict = after_a_plain_run(source, ahead=0)
    assert verdict["verdict"] == "clean", verdict
