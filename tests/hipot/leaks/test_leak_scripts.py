"""`hipot leaks` on scripts in many styles, each leaking one beside its causal twin.

A few run by default. `HIPOT_LEAK_RUNS=1` runs them all, and a higher number runs each on that many
simulated logs. A missing PyTorch or Python 3.6 is then a failure, and otherwise a skip.
"""

import json
import os
import re
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

RUNS = int(os.environ.get("HIPOT_LEAK_RUNS", "0"))
BY_DEFAULT = ("centred_mean.py", "tuned.py", "gaps.py", "test_then_future.py", "native.ipynb")
CAUSAL_BY_DEFAULT = ("comparison.py",)
LEAKING_BY_DEFAULT = ("shuffled.py", "emd_lstm.py", "loaders.py", "refitted.py", "blanked.py")
# These call nothing that is newer than the last NumPy for Python 3.6.
ON_THE_OLDEST_PYTHON = ("scaler.py", "shuffled.py", "gaps.py", "by_hand.py", "refitted.py")


class Case(NamedTuple):
    library: str
    name: str
    data: str
    kind: str | None
    options: list[str]
    lines: list[str]


def cases(is_wanted):
    for file in sorted((Path(__file__).parent / "scripts").iterdir()):
        for block in file.read_text(encoding="utf-8").split("\n=== ")[1:]:
            heading, *lines = block.splitlines()
            name, data, *rest = heading.split()
            for kind in dict.fromkeys([*rest[:1], None]):
                other = "#causal" if kind else "#leak"
                kept = [line for line in lines if other not in line]
                if is_wanted(name, kind):
                    case = Case(file.stem, name, data, kind, rest[1:], kept)
                    yield pytest.param(case, id=f"{file.stem}-{name}-{kind or 'causal'}")


def runs_now(name, kind):
    return RUNS or name in BY_DEFAULT or name in (LEAKING_BY_DEFAULT if kind else CAUSAL_BY_DEFAULT)


def write_data(path, seed):
    random, hours = np.random.default_rng(seed), np.arange(600)
    day = np.sin(2 * np.pi * hours / 24)
    log = pd.DataFrame(
        {
            "date": pd.date_range("2024-01-01", periods=600, freq="h"),
            "load": (5 + day + random.normal(0, 0.3, 600)).round(2),
            "OT": (40 + 4 * day + random.normal(0, 0.3, 600).cumsum()).round(2),
        }
    )
    gaps = log.assign(OT=log.OT.mask(hours % 170 // 3 == 10))
    {
        "oil.csv": lambda: log.to_csv(path, index=False),
        "oil.xlsx": lambda: log.to_excel(path, index=False),
        "oil.npy": lambda: np.save(path, log.OT),
        "gaps.csv": lambda: gaps.to_csv(path, index=False, sep=";", decimal=","),
        "newest_first.csv": lambda: log[::-1].to_csv(path, index=False),
        "undated.txt": lambda: np.savetxt(path, log[["load", "OT"]][::-1], "%8.2f"),
    }[path.name]()


def write_project(case, project, seed=0):
    for folder in ("src", "csv", "figures"):
        (project / folder).mkdir(parents=True)
    script, data = project / "src" / case.name, project / "csv" / case.data
    text = "\n".join(re.sub(r" #(leak!?|causal)$", "", line) for line in case.lines)
    text = text.replace("{project}", project.as_posix())
    if script.suffix == ".ipynb":
        cells = [{"cell_type": "code", "source": cell} for cell in text.split("# %%\n")]
        text = json.dumps({"cells": [{"cell_type": "markdown", "source": ["# A"]}, *cells]})
    script.write_text(text, encoding="utf-8")
    write_data(data, seed)
    return script, data


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def check_verdict(case, seed, hipot, leaks_command, tmp_path):
    script, data = write_project(case, tmp_path / "project", seed)
    before = contents(tmp_path)
    finished = hipot(*leaks_command, script, "--data", data, "--json", *case.options)
    result = json.loads(finished.out)
    expected = ("leaks", 1) if case.kind else ("clean", 0)
    assert (result["verdict"], finished.status) == expected, finished.out
    assert contents(tmp_path) == before
    if case.kind:
        cause = result["causes"][0]
        marked = [line.removesuffix("#leak!").strip() for line in case.lines if "#leak!" in line]
        assert cause["kind"] == case.kind, finished.out
        assert [cause["code"]] == marked or not marked, finished.out


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(RUNS or 1))
@pytest.mark.parametrize("case", list(cases(runs_now)))
def test_only_a_leak_is_accused_and_its_line_is_named(
    case, seed, hipot, leaks_command, missing, tmp_path
):
    if case.library == "torch" and not find_spec("torch"):
        missing("PyTorch")
    check_verdict(case, seed, hipot, leaks_command, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("case", list(cases(lambda name, _: name in ON_THE_OLDEST_PYTHON)))
def test_the_verdicts_are_the_same_on_the_oldest_python(
    case, hipot, leaks_command, oldest_python, tmp_path
):
    check_verdict(case, 0, hipot, [*leaks_command, "--python", oldest_python], tmp_path)
