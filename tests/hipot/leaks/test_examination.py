"""What `hipot leaks` does around the test: others' interpreters, files, faults and refusals."""

import json
import subprocess
import sys
import venv
from pathlib import Path
from unittest.mock import ANY

import numpy as np
import pandas as pd
import pytest

from hipot.guest import serve
from hipot.leaks import verdicts
from hipot.leaks.datafile import read_data
from hipot.leaks.examination import examine
from hipot.leaks.presentation import as_text
from hipot.leaks.runs import ScriptOptions
from hipot.leaks.scripts import read_script
from hipot.tables import ReadOptions

VALUES = (40 + np.random.default_rng(0).normal(size=200).cumsum()).round(2)
READ = "x = [float(line) for line in open('log.csv').read().split()[1:]]\n"
NAIVE = "truth, guess = x[150:], [0.9 * a + 0.1 * b for a, b in zip(x[149:-1], x[148:])]\n"
SCALED = """
import numpy as np
from sklearn.linear_model import Ridge
x = np.loadtxt('log.csv', skiprows=1)
W = np.lib.stride_tricks.sliding_window_view((x - x.mean()) / x.std(), 4)
print(Ridge(1e-4).fit(W[:150, :-1], W[:150, -1]).score(W[150:, :-1], W[150:, -1]))
"""


@pytest.fixture
def leaks(hipot, leaks_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("log.csv").write_text("oil\n" + "\n".join(map(str, VALUES)))

    def run(source, *options):
        Path("script.py").write_text(source)
        return hipot(*leaks_command, "script.py", "--data", "log.csv", *options)

    return run


@pytest.mark.slow
def test_a_script_runs_under_an_interpreter_that_has_no_hipot(leaks, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=True)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    python = folder / "bin" / "python"
    assert subprocess.run([python, "-c", "import hipot"], capture_output=True).returncode
    options = "--python", python, "--watch", "guess"
    assert leaks(READ + NAIVE, *options).status == 0
    centred = leaks(READ + "x = [v - sum(x) / len(x) for v in x]\n" + NAIVE, *options)
    assert centred.status == 1
    assert "script.py, line 2:" in centred.out


@pytest.mark.slow
def test_the_oldest_python_is_confined_too(
    leaks, oldest_python, confinement_under, tmp_path_factory
):
    assert confinement_under(oldest_python) == confinement_under()
    mine = tmp_path_factory.mktemp("elsewhere") / "mine.txt"
    mine.write_text("mine")
    writes = f"import pathlib\npathlib.Path({str(mine)!r}).write_text('lost')\n"
    if confinement_under():
        writes += f"import os\nos.system('echo lost > {mine}')\n"
    assert leaks(READ + NAIVE + writes, "--python", oldest_python, "--watch", "guess").status == 0
    assert mine.read_text() == "mine"


@pytest.mark.slow
def test_a_scaler_that_hardly_moves_the_forecasts_is_called_negligible(leaks):
    result = json.loads(leaks(SCALED, "--json").out)
    assert (result["verdict"], result["size"]) == ("leaks", "negligible")
    assert [cause["kind"] for cause in result["causes"]] == ["scaler"]
    assert result["shift"] < 1e-4


def stopped_by(failure):
    return verdicts.ScriptStopped(failure, False, False, ANY)


UNDECIDED = {
    "a crash": (
        "print('so far')\n1 / 0",
        stopped_by(verdicts.Raised("ZeroDivisionError", "script.py:2", "division by zero")),
        ["ZeroDivisionError at script.py:2", "so far"],
    ),
    "a crash that speaks of a timeout": (
        "raise ValueError('no --timeout')",
        stopped_by(verdicts.Raised("ValueError", "script.py:1", "no --timeout")),
        ["--python"],
    ),
    "a death": (
        "import os\nprint('so far')\nos._exit(7)",
        stopped_by(verdicts.Died(serve.ended(7))),
        ["7", "so far"],
    ),
    "a hang": (
        "import time\nprint('so far')\ntime.sleep(999)",
        stopped_by(verdicts.TimedOut(1)),
        ["--timeout", "so far"],
    ),
    "no forecasts": (READ, verdicts.NothingWatched("guess", ["x"]), ["guess", "--watch"]),
    "other data": (
        "x = list(range(200))\n" + NAIVE,
        verdicts.DataNotReached(frozenset()),
        ["log.csv", "--column"],
    ),
    "the clock": (
        READ + "import time\nx[160] += time.time() % 1\n" + NAIVE,
        verdicts.Incomparable.RUNS_DIFFER,
        ["seed"],
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", UNDECIDED)
@pytest.mark.usefixtures("leaks")
def test_a_script_that_cannot_be_tested_is_inconclusive_with_its_reason(name, confinement_under):
    source, reason, shown = UNDECIDED[name]
    Path("script.py").write_text(source)
    timeout = 1 if name == "a hang" else 60
    options = ScriptOptions(watch="guess", timeout=timeout, unconfined=not confinement_under())
    data = read_data(Path("log.csv"), (), ReadOptions())
    examination = examine(read_script(Path("script.py")), data, options)
    assert (examination.verdict.reason, examination.verdict.status) == (reason, 3)
    text = " ".join(as_text(examination).split())
    assert all(words in text for words in shown), text


@pytest.mark.slow
def test_a_seed_that_changes_only_after_two_runs_is_no_leak(leaks, tmp_path_factory):
    clock = tmp_path_factory.mktemp("clock") / "ticks"
    # Only an unconfined child process can carry a count from one run to the next.
    count = f"f = open({str(clock)!r}, 'a'); print(f.tell() // 2); f.write('.'); f.close()"
    tick = f"x[160] += int(subprocess.check_output([sys.executable, '-c', {count!r}]))\n"
    source = "import subprocess, sys\n" + READ + tick + NAIVE
    assert leaks(source, "--watch", "guess", "--unconfined").status == 3


@pytest.mark.slow
def test_no_file_of_the_user_changes_and_none_outlives_its_run(leaks, tmp_path):
    Path("notes.txt").write_text("mine")
    parts = list(tmp_path.parts)
    source = f"""
import os, pathlib, shutil, sys
assert sys.argv[1:] == ['--seed', '3'] and not os.path.exists('cache.txt')
home = pathlib.Path(*{parts})
os.chdir(home)
{READ}{NAIVE}
open('cache.txt', 'w').close()
(home / 'log.csv').write_text('')
(home / 'results').mkdir()
shutil.move(home / 'notes.txt', home / 'results' / 'notes.txt')
"""
    assert leaks(source, "--watch", "guess", "--", "--seed", 3).status == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["log.csv", "notes.txt", "script.py"]
    assert Path("log.csv").read_text().startswith("oil")


@pytest.mark.parametrize(
    ("options", "expected_words"),
    [
        (["--column", "oill"], 'Did you mean "oil"'),
        (["--python", "no-such-python"], "no program"),
        (["--timeout", "0"], "--timeout"),
        (["--data", "script.py"], "rows of numbers"),
        (["--data", "absent.csv"], "Cannot read"),
        pytest.param(
            ["--python", "true"],
            "Python 3.6 or later",
            marks=pytest.mark.skipif(sys.platform == "win32", reason="needs `true`"),
        ),
    ],
)
def test_bad_input_is_no_verdict(options, expected_words, leaks):
    refused = leaks(READ, *options)
    assert (refused.status, refused.out) == (2, "")
    assert expected_words in refused.err


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lakhs.csv", "text_cells.xlsx"])
def test_a_leak_through_numbers_that_cannot_be_changed_is_not_clean(name, leaks):
    is_text = name.endswith(".csv")
    energy = [f"1,{value:.0f},000" if is_text else str(value) for value in VALUES]
    log = pd.DataFrame({"oil": VALUES, "energy": energy})
    (log.to_csv if is_text else log.to_excel)(name, index=False)
    reader = "read_csv" if is_text else "read_excel"
    source = f"""
import pandas as pd
log = pd.{reader}({name!r}, thousands=',').astype(float)
guess = (log.oil + log.energy.rolling(5, center=True, min_periods=1).mean()).values[149:-1]
"""
    finished = leaks(source, "--data", name, "--watch", "guess")
    assert finished.status == 3
    assert f"{name}, row " in finished.out
    assert 'column "energy"' in finished.out
