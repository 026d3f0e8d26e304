"""Checks on printed numbers, from simple cells to claims that read a whole column for each row."""

import numpy as np
import pytest

from hipot.grading.options import Options
from hipot.grading.pipeline import grade, load_specs

CHECKS = {
    "y == sqrt(x)": np.sqrt,
    "y == x * (100 - x) / (100 + x)": lambda x: x * (100 - x) / (100 + x),
    "y == x / sum(t.x)": lambda x: x / x.sum(),
    "y == (x - mean(t.x)) / std(t.x)": lambda x: (x - x.mean()) / x.std(ddof=1),
}


@pytest.mark.parametrize("rows", [200, 2_000])
@pytest.mark.parametrize("check", CHECKS)
def test_a_check_on_each_row(benchmark, write_spec, tmp_path, check, rows):
    benchmark.group = f"`{check}`: {rows:,} rows"
    benchmark.extra_info.update(who="hipot", size=rows)
    x = np.random.default_rng(rows).uniform(1, 90, rows)
    lines = (f"{a:.1f},{b:.4e}\n" for a, b in zip(x, CHECKS[check](x), strict=True))
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(lines))
    path = write_spec(f"""
        tables: {{t: {{where: Table 1, csv: t.csv}}}}
        claims: [{{id: c, where: Table 1, for_each: t, check: "{check}"}}]
    """)
    run = benchmark.pedantic(lambda: grade(load_specs([path]), Options(profile="audit")), rounds=2)
    assert {claim.verdict for claim in run.results.claims} == {"holds"}
