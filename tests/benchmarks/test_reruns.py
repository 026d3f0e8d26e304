"""Grading the cells of a long table on stored scores, and the search for a protocol."""

import pytest

from hipot.checks.scores import Scores
from hipot.grading.options import Options
from hipot.grading.verdicts import grade_on_scores
from hipot.records import Score
from hipot.spec.loader import load_spec
from hipot.spec.scope import Scope


@pytest.mark.parametrize("rows", [20, 200, 2_000])
def test_grading_cells(benchmark, write_spec, rows):
    benchmark.group = f"re-run cells graded from Python: a table of {rows:,} rows"
    benchmark.extra_info.update(who="hipot", size=rows)
    printed = ", ".join(f"[m{row}, {1 + row}.000]" for row in range(rows))
    path = write_spec(f"""
        tables: {{t: {{where: Table 1, columns: [model, rmse], rows: [{printed}]}}}}
        claims:
          - {{id: c, kind: rerun, where: Table 1, for_each: t, scores: {{model: "{{model}}"}},
             columns: {{rmse: {{metric: rmse}}}}}}
    """)
    spec = load_spec(path)
    shared = {"dataset": "d", "protocol": "test", "metric": "rmse", "evidence": "paper-data"}
    scores = [
        Score(model=f"m{n}", value=(1 + n) * (1 if n % 10 else 2), better="lower", **shared)
        for n in range(rows)
    ]
    graded, _, _ = benchmark.pedantic(
        lambda: grade_on_scores(Scope(spec), Options(), Scores(spec, scores, {})), rounds=2
    )
    assert sum(claim.verdict == "fails" for claim in graded) == rows // 10


def test_search(time_command, data_file, monkeypatch):
    monkeypatch.setenv("HIPOT_DATA", str(data_file("ett/ETTh1.csv").parents[1]))
    group = "`hipot sweep ett-linear --search`: the Repeat cells on ETTh1"
    time_command(group, "sweep", "ett-linear", "--search", "--only", "multivariate/etth1-*-repeat")
