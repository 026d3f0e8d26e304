"""An experiment's fingerprint is stored in users' results, so the same spec must always give it."""

import pytest

from hipot.experiments.engine import fingerprint_of
from hipot.experiments.study import Study
from hipot.spec.loader import load_spec

SPEC = """
format: 2
id: fixed
title: Fixed settings
datasets: {rows: {file: rows.csv}}
assumptions:
  lookback: {value: 12, alternatives: [24], why: not stated}
tables:
  variables: {where: Table 1, columns: [variable, r], rows: [[a, 0.50], [b, -0.25]]}
models:
  lstm: {layers: [{lstm: 8}, output], prepare: [emd]}
  trees:
    estimator: xgboost
    parameters: {n_estimators: "{n}"}
    select: {over: {n: [1, 2]}, on: test}
experiments:
  series:
    task: series
    data: {from: rows, target: y}
    split: {chronological: [0.6, 0.2, rest]}
    prepare: [min-max]
    forecast: {lookback: $lookback}
    models: [lstm, trees]
    vary: {lookback: {}}
  table:
    task: regression
    data: {from: rows, inputs: [a, b], target: y}
    split: k-fold
    models: [trees, anfis]
    metrics: [rmse]
    analyses: {correlations: variables}
"""
FINGERPRINTS = {
    "series": "6396df17d2dab50359ac616d44c8a02c97e3c2eae81ed754d91704de2c7e347b",
    "table": "fc19c39f69ea10c8f72e997f986f34ff4fe6c934a52e4a94c4ce6ffafb9bd1e4",
}


@pytest.mark.parametrize("experiment", FINGERPRINTS)
def test_stored_scores_stay_fresh(experiment, tmp_path):
    (tmp_path / "fixed.spec.yaml").write_text(SPEC)
    study = Study(load_spec(tmp_path / "fixed.spec.yaml"), experiment)
    assert fingerprint_of(study) == FINGERPRINTS[experiment]
