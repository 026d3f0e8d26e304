"""`hipot grade` as a user runs it, from a folder of their own."""

import json
import subprocess
import sys

import pytest

from hipot.conformance.interfaces import INTERFACES, find_interface

MINE = """
import math, os, sys, time

print("loading")
constant = 3

def dp(furan):
    print("noise", flush=True)
    os.write(1, b"from C")
    return (1.51 - math.log10(furan)) / 0.0035

def only_above_five(act):
    return lambda furan: act() if furan > 5 else dp(furan)

raises = only_above_five(lambda: 1 / 0)
exits = only_above_five(sys.exit)
dies = only_above_five(lambda: os._exit(0))
hangs = only_above_five(lambda: time.sleep(1000))
asks = only_above_five(input)

def leaking(series, start):
    return (series[start - 1 : -1] + series.mean()) / 2

def causal(series, start):
    return (series[start - 1 : -1] + series[:start].mean()) / 2

def fills_in_place(series, start):
    series[series != series] = 0
    return causal(series, start)

def jittered(series, start):
    return causal(series, start) + int.from_bytes(os.urandom(4)) / 2**32

def loads_late(series, start):
    import numpy.random
    return causal(series, start) + numpy.random.rand()

def rejects_simulation(series, start):
    assert series[0] < 1e-6
    return series[start - 2 : -2]

class Paper:
    dp = staticmethod(dp)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MINE)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)


def test_interfaces_are_listed_with_their_signatures(hipot):
    listed = hipot("grade")
    assert listed.status == 0
    assert "F(series, start)" in listed.out
    assert len(json.loads(hipot("grade", "--json").out)["interfaces"]) == len(INTERFACES)
    for arguments, phrase in ((["emd"], "Name the code"), (["chendon", "a:b"], 'mean "chendong"')):
        refused = hipot("grade", *arguments)
        assert (refused.status, refused.out) == (2, "")
        assert phrase in refused.err
        assert listed.out in refused.err


def test_natural_names_are_understood():
    names = ["chendong_dp", "LSTM", "lstm_cell", "membership", "eprl", "forecast_pipeline"]
    assert [find_interface(name).name for name in names] == [
        *("chendong", "lstm-cell", "lstm-cell", "membership", "remaining-life", "forecast-pipeline")
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ("chendong mine", "MODULE:ATTRIBUTE"),
        ("chendong absent:dp", 'No module "absent"'),
        ("chendong absent.py:dp", 'no file "absent.py"'),
        ("chendong mine:dpp", 'Did you mean "dp"'),
        ("chendong mine:constant", "cannot be called"),
        ("chendong mine:Paper", "is a class"),
        ("chendong mine:causal", "takes (series, start), but chendong calls F(furan_ppm)"),
        ("chendong broken:dp", "ModuleNotFoundError at broken.py:1"),
        ("chendong quits:dp", "Importing quits ended its process with exit status 3"),
        ("chendong mine:dp --timeout nan", "--timeout"),
        ("chendong mine:dp --horizon 2", "without --predictions"),
        ("emd-bilstm mine:dp --predictions mine.py", "hipot grade SPEC --predictions FILE"),
    ],
)
def test_bad_input_is_no_verdict(arguments, phrase, hipot, folder):
    (folder / "broken.py").write_text("import absent")
    (folder / "quits.py").write_text("import os; os._exit(3)")
    refused = hipot("grade", *arguments.split())
    assert (refused.status, refused.out) == (2, "")
    assert phrase in refused.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cause", "phrase"),
    [
        ("raises", "crash", "ZeroDivisionError at mine.py:15"),
        ("exits", "crash", "SystemExit"),
        ("asks", "crash", "EOFError"),
        ("dies", "crash", "ended its process"),
        ("hangs", "hang", "gave no result"),
    ],
)
def test_misbehaviour_fails_a_property_and_the_rest_still_run(name, cause, phrase, hipot):
    timeout = 0.3 if cause == "hang" else 10
    finished = hipot("grade", "chendong", f"mine:{name}", "--json", "--timeout", timeout)
    outcomes = json.loads(finished.out)["properties"]
    assert finished.status == 1
    assert [outcome["cause"] for outcome in outcomes] == [cause] * 3
    # Each got answers for small values first, so the process was started again.
    assert all(outcome["examples"] > 1 and phrase in outcome["problem"] for outcome in outcomes)


@pytest.mark.slow
def test_a_leaking_pipeline_exits_1_and_its_causal_twin_0(hipot):
    assert hipot("grade", "forecast-pipeline", "mine:causal").status == 0
    leaking = hipot("grade", "forecast-pipeline", "mine:leaking")
    assert leaking.status == 1
    first, second = python("-c", leaking.out.split("```")[1].removeprefix("python")).stdout.split()[
        1:
    ]
    assert float(first) != float(second)
    assert "changed the array" in hipot("grade", "forecast-pipeline", "mine:fills_in_place").out


@pytest.mark.slow
def test_a_pipeline_is_seeded_and_never_passes_if_it_still_varies(hipot):
    assert hipot("grade", "forecast-pipeline", "mine:loads_late").status == 0
    varying = hipot("grade", "forecast-pipeline", "mine:jittered")
    assert varying.status == 3
    assert "could hide a leak" in " ".join(varying.out.split())


@pytest.mark.slow
def test_a_pipeline_is_graded_on_the_users_series_at_their_horizon(hipot, folder):
    rows = "".join(f"{t};{(t * 7 % 11 + 1)}e-9\n" for t in range(200))
    (folder / "trace.csv").write_text("t;current\n" + rows)
    grade = ["grade", "forecast-pipeline", "mine:rejects_simulation", "--data", "trace.csv"]
    assert hipot(*grade).status == 2
    assert hipot(*grade, "--column", "current", "--horizon", 2).status == 0
    assert "(look-ahead)" in hipot(*grade, "--column", "current", "--horizon", 3).out


@pytest.mark.slow
def test_a_snippet_finds_a_file_in_another_folder(hipot, folder):
    (folder / "lib").mkdir()
    (folder / "mine.py").rename(folder / "lib" / "my-code.py")
    finished = hipot("grade", "stebbins", "lib/my-code.py:Paper.dp", "--json")
    snippet = json.loads(finished.out)["properties"][0]["snippet"]
    assert "furan_ppb = 1.0" in snippet
    assert python("-c", snippet).stdout.endswith(f"{1.51 / 0.0035}\n")


@pytest.mark.slow
def test_a_run_is_quiet_and_light_and_leaves_nothing_behind(folder):
    finished = python("-X", "importtime", "-m", "hipot", "grade", "chendong", "mine:dp", "--json")
    assert finished.returncode == 0
    assert json.loads(finished.stdout)["passed"] is True
    imported = {line.split("|")[-1].strip() for line in finished.stderr.splitlines()}
    assert "numpy" in imported
    assert imported.isdisjoint({"tensorflow", "keras", "numba", "sympy", "matplotlib", "pandas"})
    assert [path.name for path in folder.iterdir()] == ["mine.py"]
