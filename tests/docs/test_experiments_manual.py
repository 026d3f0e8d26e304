"""The tutorial's re-runs work as shown, and the reference names every setting."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from hipot.experiments.engine import TASKS, schema_with_settings

DOCS = Path(__file__).parents[2] / "docs"


def keys(schema):
    if isinstance(schema, list):
        return {key for each in schema for key in keys(each)}
    nested = schema.values() if isinstance(schema, dict) else ()
    return {*(nested and schema.get("properties", ())), *(k for each in nested for k in keys(each))}


def test_the_manual_names_every_task_and_setting():
    text = (DOCS / "experiments.md").read_text(encoding="utf-8")
    named = set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`\n]+)`", text))))
    wanted = {*TASKS, *keys(schema_with_settings({"properties": {"quick": {}, "vary": {}}}))}
    assert wanted - named == set()


@pytest.mark.slow
def test_the_tutorial_runs_as_shown(hipot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gases = np.random.default_rng(0).lognormal(3, 1, (160, 5)).round(1)
    rows = [f"{','.join(map(str, row))},{'hot' if row[0] > row[3] else 'arc'}" for row in gases]
    for name, own in {"train.csv": rows[:120], "test.csv": rows[110:]}.items():
        Path(name).write_text("\n".join(["H2,CH4,C2H2,C2H4,C2H6,Fault", *own]))
    page = (DOCS / "re-running.md").read_text(encoding="utf-8")
    for file, body in re.findall(r"(?ms)^```\w+(?: file=(\S+))?\n(.*?)^```", page):
        if file:
            Path(file).write_text(body)
        for line in (line for line in body.splitlines() if not file and "ett-linear" not in line):
            finished = hipot(*shlex.split(line)[1:])
            assert finished.status == 0, finished.err
    oil, faults = (
        json.loads(Path(f"{n}-report/results.json").read_text()) for n in ("oil", "gases")
    )
    assert {score["variant"] for score in oil["scores"]} == {None, "lookback=24"}
    assert any("10 of the 50 test rows" in found["summary"] for found in faults["findings"])
    checksum = faults["specs"][0]["sources"][0]["sha256"]
    assert checksum in Path("gases-report/gases.md").read_text(encoding="utf-8")
