"""A declared classification against the scikit-learn script that it replaces, start-up included.

Ours also fits two baselines, scores the training rows and writes a report.
"""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

SPEC = """
format: 2
id: table
title: Table
datasets: {rows: {file: rows.csv}}
models: {forest: {estimator: RandomForestClassifier, parameters: {n_estimators: 20, max_depth: 8}}}
experiments:
  folds:
    task: classification
    data: {from: rows, inputs: [a, b, c, d, e], target: fault}
    split: {k-fold: {folds: 5, stratified: true}}
    models: [forest]
    metrics: [accuracy, f1]
    seeds: 1
"""
SCRIPT = """
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_validate

rows = pd.read_csv("rows.csv")
forest = RandomForestClassifier(20, max_depth=8)
cross_validate(forest, rows[list("abcde")], rows.fault, scoring=["accuracy", "f1_macro"])
"""


@pytest.fixture(params=[1000, pytest.param(100_000, marks=pytest.mark.slow)])
def rows(request, tmp_path):
    X = np.random.default_rng(0).lognormal(size=(request.param, 5)).round(3)
    table = pd.DataFrame(X, columns=list("abcde")).assign(fault=X.argmax(axis=1))
    table.to_csv(tmp_path / "rows.csv", index=False)
    return request.param


def test_hipot(time_command, tmp_path, monkeypatch, rows):
    monkeypatch.setenv("HIPOT_CACHE", str(tmp_path / "cache"))
    (tmp_path / "table.spec.yaml").write_text(SPEC)
    group = f"Five-fold random forest: {rows:,} rows"
    time_command(group, "run", "table.spec.yaml", "--jobs", 1, rounds=1, size=rows)


def test_script(benchmark, tmp_path, rows):
    benchmark.group = f"Five-fold random forest: {rows:,} rows"
    benchmark.extra_info.update(who="scikit-learn script", size=rows, target=2)
    options = {"cwd": tmp_path, "check": True}
    benchmark.pedantic(subprocess.run, ([sys.executable, "-c", SCRIPT],), options, rounds=1)
