"""The grading commands, start-up included, and grading from Python."""

import numpy as np
import pytest

from hipot.grading.options import Options
from hipot.grading.pipeline import grade, load_specs
from hipot.tables import write_csv

ROWS = [20, 200, 2_000]


@pytest.fixture
def long_spec(write_spec):
    """A table of percentages, in which one row in ten is wrong."""

    def write(rows):
        parts, wholes = np.random.default_rng(rows).uniform(10, 90, (2, rows))
        shares = 100 * parts / wholes * np.where(np.arange(rows) % 10, 1, 1.1)
        cells = zip(range(rows), parts, wholes, shares, strict=True)
        lines = ", ".join(f"[{n}, {a:.2f}, {b:.2f}, {c:.1f}]" for n, a, b, c in cells)
        return write_spec(f"""
            tables: {{t: {{where: Table 1, columns: [unit, part, whole, share], rows: [{lines}]}}}}
            claims: [{{id: share, where: Table 1, for_each: t, check: share == 100 * part / whole}}]
        """)

    return write


@pytest.mark.parametrize("rows", ROWS)
def test_audit_from_python(benchmark, long_spec, rows):
    benchmark.group = f"audit from Python: a table of {rows:,} rows"
    benchmark.extra_info.update(who="hipot", size=rows)
    path = long_spec(rows)
    run = benchmark.pedantic(lambda: grade(load_specs([path]), Options(profile="audit")), rounds=2)
    assert sum(claim.verdict == "fails" for claim in run.results.claims) == rows // 10


@pytest.mark.parametrize("rows", ROWS)
def test_audit_of_a_users_spec(time_command, long_spec, rows):
    group = f"`hipot run SPEC`: a table of {rows:,} rows"
    time_command(group, "run", long_spec(rows), size=rows)


def test_help(time_command):
    time_command("`hipot --help`: ", "--help", rounds=5, limit_s=0.3)


@pytest.fixture
def real_data(data_file, monkeypatch):
    monkeypatch.setenv("HIPOT_DATA", str(data_file("ett/ETTh1.csv").parents[1]))


@pytest.mark.usefixtures("real_data")
def test_audit(time_command):
    time_command(
        "`hipot run --profile audit`: the three papers",
        "run",
        "--profile",
        "audit",
        rounds=5,
        limit_s=1,
    )


@pytest.mark.slow
@pytest.mark.usefixtures("real_data")
@pytest.mark.parametrize(("cache", "limit"), [("cold", 40), ("warm", 2)])
def test_quick(time_command, tmp_path_factory, monkeypatch, cache, limit):
    monkeypatch.setenv("HIPOT_CACHE", str(tmp_path_factory.getbasetemp() / "quick"))
    group = f"`hipot run`: the three papers, {cache} cache"
    rounds = 1 if cache == "cold" else 2
    noise = time_command(group, "run", rounds=rounds, limit_s=limit, limit_bytes=3e9)
    assert [line for line in noise.splitlines() if "trials done" not in line] == []


@pytest.mark.parametrize(
    ("interface", "target"),
    [("rmse", "oilpaper.metrics:rmse"), ("emd", "oilpaper.emd:decompose")],
)
def test_grade_code(time_command, interface, target):
    time_command(f"`hipot grade`: our own {interface}", "grade", interface, target, rounds=1)


@pytest.mark.usefixtures("real_data")
@pytest.mark.parametrize("name", ["ETTh1", "ETTm1"])
def test_grade_predictions(time_command, data_file, tmp_path, name):
    oil = np.loadtxt(data_file(f"ett/{name}.csv"), delimiter=",", skiprows=1, usecols=7)
    start = round(0.8 * len(oil))
    forecasts = 0.9 * oil[start - 1 : -1] + 0.1 * oil[start - 2 : -2]
    write_csv(tmp_path / "mine.csv", ["prediction"], forecasts[:, None].tolist())
    group = f"`hipot grade --predictions`: {name}"
    time_command(group, "grade", "emd-bilstm", "--predictions", "mine.csv", rounds=1, size=len(oil))
