"""The search for a protocol, on tables whose cells are worked out here and not by the engine."""

import json

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from hipot.grading.options import Options
from hipot.grading.pipeline import load_specs
from hipot.grading.search import search

CHOICES = {
    "share": [0.8, 0.7, 0.9],
    "horizon": [1, 4, 6, 12],
    "scale": ["raw", "standardised", "min-max"],
    "batch": [None, 32, 64],
    "lookback": [24, 4],
}
FEW = {name: values[:2] for name, values in CHOICES.items()}
MODELS = ("repeat-last-value", "least-squares")
EXPERIMENT = """
models: {net: {layers: [flatten, output]}}
experiments:
  e:
    task: series
    data: {from: log, target: oil}
    split: {chronological: [$share, rest]}
    prepare: [standardise]
    forecast: {lookback: $lookback, horizon: $horizon, way: direct}
    training: {epochs: 2}
    models: [repeat-last-value, least-squares, net]
    metrics: {names: [rmse, mae], steps: all, scale: $scale, drop_last: $batch}
"""


def errors(oil, model, share, horizon, scale, batch, lookback):
    start = round(share * len(oil))
    windows = sliding_window_view(oil, lookback + horizon)
    train, test = windows[: start - lookback - horizon + 1], windows[start - lookback :]
    test = test[: len(test) - len(test) % (batch or 1)]
    forecast = test[:, lookback - 1, None]
    if model == "least-squares":
        known, given = (np.c_[w[:, :lookback], np.ones(len(w))] for w in (train, test))
        forecast = given @ np.linalg.lstsq(known, train[:, lookback:], rcond=None)[0]
    unit = {"raw": 1, "standardised": oil[:start].std(), "min-max": np.ptp(oil[:start])}[scale]
    error = (forecast - test[:, lookback:]) / unit
    return np.array([np.sqrt(np.mean(error**2)), np.mean(np.abs(error))])


@pytest.fixture
def spec_of(write_spec, paper_log):
    def write(tables, choices=FEW):
        declared = {
            n: {"value": v[0], "alternatives": v[1:], "why": "?"} for n, v in choices.items()
        }
        rows = [[[m, *(f"{x:#.4g}" for x in row)] for m, row in t.items()] for t in tables]
        printed = {
            f"t{n}": {
                "where": f"Table {n}",
                "columns": ["model", "rmse", "mae"],
                "rows": table_rows,
            }
            for n, table_rows in enumerate(rows)
        }
        columns = {"rmse": {"metric": "rmse"}, "mae": {"metric": "mae"}}
        claim = {"kind": "rerun", "where": "T", "scores": {"model": "{model}"}, "columns": columns}
        claims = [claim | {"id": name, "for_each": name} for name in printed]
        blocks = {"assumptions": declared, "tables": printed, "claims": claims}
        lines = "".join(f"{key}: {json.dumps(block)}\n" for key, block in blocks.items())
        return write_spec(paper_log[1] + lines + EXPERIMENT)

    return write


@pytest.mark.slow
@pytest.mark.parametrize("choices", [FEW])  # In full, with CHOICES, it tries 216 sets.
def test_hidden_protocols_are_found_and_random_tables_confirm_none(spec_of, paper_log, choices):
    random, oil = np.random.default_rng(1), paper_log[0]
    hidden = [{n: v[random.integers(len(v))] for n, v in choices.items()} for _ in range(20)]
    honest = [{model: errors(oil, model, **truth) for model in MODELS} for truth in hidden]
    # Random numbers of a likely size are harder to turn down than any others.
    made_up = [{m: row * random.uniform(0.8, 1.25, 2) for m, row in t.items()} for t in honest]
    (spec,) = load_specs([spec_of(honest + made_up, choices)])
    tables = search(spec, Options(jobs=1)).tables
    for truth, printed, table in zip(hidden, honest, tables, strict=False):
        assert table.confirmed
        # Where the forecasts fill their last batch, two sets give the same table.
        for model, row in printed.items():
            assert errors(oil, model, **table.best.assumptions) == pytest.approx(row)
        assert table.settled.items() <= truth.items()
        assert len(table.stages[1].sets) < table.tried == len(table.stages[0].sets)
    assert [table.confirmed for table in tables[20:]] == [False] * 20


@pytest.mark.slow
def test_the_command_says_what_it_tried(hipot, spec_of, paper_log):
    truth = {name: values[1] for name, values in FEW.items()}
    path = spec_of([{MODELS[0]: errors(paper_log[0], MODELS[0], **truth)}, {MODELS[0]: [7, 6]}])
    status, out, _ = hipot("sweep", path, "--search", "--jobs", 1)
    assert status == 0
    assert "Table 0: protocol found: share=0.7, horizon=4, scale=standardised, batch=32." in out
    assert "leaves open: lookback." in out
    assert "best of 32 wrong sets" in out
    assert "Table 1: no protocol found" in out


@pytest.mark.slow
def test_networks_are_trained_only_on_the_sets_that_least_squares_ranks_first(spec_of, paper_log):
    truth = {name: values[1] for name, values in FEW.items()}
    (spec,) = load_specs([spec_of([{"net": errors(paper_log[0], MODELS[1], **truth)}])])
    (table,) = search(spec, Options(jobs=1), finalists=2).tables
    ranking, trained = table.stages
    assert (ranking.stand_ins, len(ranking.sets), len(trained.sets)) == (True, 32, 8)
    # Two trainings serve eight sets, since the scale and the batch only change the scoring.
    assert ranking.sets[0].assumptions == truth
    assert not table.confirmed


@pytest.mark.slow
def test_on_other_data_it_cannot_decide(hipot, spec_of, tmp_path):
    path, other = spec_of([{MODELS[0]: [7, 6]}]), tmp_path / "other.csv"
    other.write_text((tmp_path / "log.csv").read_text() + "\n")
    status, _, err = hipot("sweep", path, "--search", "--jobs", 1, "--data", f"log={other}")
    assert (status, "paper's own data" in err) == (3, True)


@pytest.mark.slow
def test_it_finds_the_dropped_batch_of_the_ett_benchmark(data_file, monkeypatch):
    monkeypatch.setenv("HIPOT_DATA", str(data_file("ett/ETTh1.csv").parents[1]))
    options = Options(jobs=1, only=["multivariate/etth1-*-repeat"])
    (table,) = search(load_specs(["ett-linear"])[0], options).tables
    assert (table.confirmed, table.best.matched, table.settled["test_batch"]) == (True, 8, 32)


def test_it_needs_a_table_to_fit(hipot, write_spec):
    status, _, err = hipot("sweep", write_spec(""), "--search")
    assert (status, "kind: rerun" in err) == (2, True)
