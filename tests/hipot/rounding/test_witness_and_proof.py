"""One check on one row of printed cells, and the verdict that it has earned."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest

from hipot.errors import InputError


@pytest.fixture
def grade(audit):
    def run(check, cells, exact="", **keys):
        named = dict(cell.split("=", 1) for cell in cells.split("; "))
        row = {"columns": ["row", *named], "rows": [["r", *named.values()]], "exact": exact.split()}
        claim = {"id": "c", "where": "T", "for_each": "t", "check": check} | keys
        tables = {"t": {"where": "T"} | row}
        return audit(f"tables: {json.dumps(tables)}\nclaims: [{json.dumps(claim)}]")["c/r"]

    return run


CASES = [
    # An input that is used twice has one value.
    ("y == 2 * p * r / (p + r)", "p=0.80; r=0.80; y=0.82", "fails"),
    ("y == 2 / (1 / p + 1 / r)", "p=0.80; r=0.80; y=0.82", "fails"),
    ("y == 2 * p * r / (p + r)", "p=0.80; r=0.80; y=0.803", "holds"),
    ("y == x * (1 - x)", "x=0.5; y=0.248", "holds"),
    ("y == x * (1 - x)", "x=0.5; y=0.260", "fails"),
    ("a == x and b == x", "x=0.5; a=0.46; b=0.54", "fails"),
    ("s == a + b and d == a - b", "a=5; b=2; s=6.10; d=3.90", "fails"),
    ("s == a + b and d == a - b", "a=5; b=2; s=7.4000; d=3.3000", "holds"),
    # Halves.
    ("a == b", "a=0.31; b=0.32", "near"),
    ("a - b == 0", "a=200.0; b=200.6", "near"),
    ("a == 1 / 8", "a=0.12", "holds"),
    ("a == 1 / 8", "a=0.13", "holds"),
    ("a == 0.05", "a=<.05", "near"),
    ("a < 0.05", "a=<.05", "holds"),
    ("a == 1000000.1 - 1000000", "a=0.100000000000", "holds"),
    ("a == b", "a=>100; b=250.5", "holds"),
    ("a == b", "a=>100; b=50.5", "fails"),
    ("a == b", "a=10-20; b=20.3", "holds"),
    ("a == b", "a=1.2345678901234; b=1.2345678901236", "near"),
    ("a == b", "a=1.23456789012345; b=1.234567890123", "holds"),
    ("p < 0.05", "p=ns", "fails"),
    ("p <= 0.01", "p=<.05", "untestable"),
    ("y == t.y[k]", "y=1.0; k=-", "untestable"),
    # Domains.
    ("y == 2 * p * r / (p + r) and p <= 1 and r <= 1", "p=1.0; r=1.0; y=1.03", "fails"),
    ("p == p_from_r(r, 1e6)", "r=0.0; p=.50", "untestable"),
    ("p == p_from_r(r, 12)", "r=-1.10; p=<.001", "fails"),
    ("p == p_from_r(r, 12)", "r=1.00; p=<.001", "holds"),
    ("p == p_from_f(f, 1, 9)", "f=-2.0; p=1.00", "fails"),
    ("s == sqrt(v)", "v=-0.04; s=0.2", "fails"),
    ("s == sqrt(v)", "v=0.00; s=0.06", "holds"),
    ("y == f1_from(p, r)", "p=1.20; r=0.80; y=0.96", "fails"),
    ("y == f1_from(p, r)", "p=0.00; r=0.00; y=0.30", "fails"),
    ("y == (a - b) / b", "a=0.0; b=0.0; y=7", "untestable"),
    ("y == tp / (tp + fp)", "tp=9; fp=1; y=0.93", "fails"),
    ("y == tp / (tp + fp)", "tp=0; fp=0; y=0.00", "untestable"),
    ("y == accuracy([[a, b], [b, a]])", "a=9; b=1; y=0.93", "fails"),
    ("y == kappa([[a, b], [b, a]])", "a=9; b=1; y=0.80", "holds"),
    ("y == (-2) ** k", "k=3; y=-8.0", "holds"),
    # Counts, known by their names.
    ("y == correct / total", "correct=18; total=20; y=0.93", "fails"),
    ("y == 1 - errors / samples", "errors=2; samples=20; y=0.93", "fails"),
    ("y == true_positives / n1", "true_positives=18; n1=20; y=0.93", "fails"),
    ("total == a + b", "a=10; b=10; total=21", "holds"),
    # What the spec or our arithmetic got wrong is not held against the paper.
    ("y == f1_from(p, r)", "p=90.0; r=90.0; y=90.0", "untestable"),
    ("attainable(20, accuracy=a)", "a=5.0%", "untestable"),
    ("y == adjusted_r2(r, 30, 2)", "r=95.0; y=94.6", "untestable"),
    ("y == 1 - (1 - p) ** 3", "p=2.0e-20; y=6.0e-20", "untestable"),
    ("y == ln(1 + x)", "x=2.0e-18; y=2.0e-18", "untestable"),
    ("y == 1 - (1 - p) ** 3", "p=2.0e-6; y=9.0e-6", "fails"),
    ("y == std([a, b, 3, 4])", "a=1.00; b=2.00; y=1.12", "near"),
    ("y == std([a, b, 3, 4])", "a=1.00; b=2.00; y=1.20", "fails"),
    ("y == 0.7 * 17420", "y=~12,000", "holds"),
    ("y == 0.8 * 17420", "y=~12,000", "fails"),
    # Tests of significance.
    ("p == p_from_chi2(x, df)", "x=3.84; df=1; p=.050", "holds"),
    ("p == p_from_chi2(x, df)", "x=3.84; df=1; p=.07", "fails"),
    ("p == p_from_t(x, df)", "x=2.10; df=17.4; p=.051", "holds"),
    ("p == p_from_z(z)", "z=9.1; p=<10^-15", "holds"),
    ("q == p_from_z(z)", "z=1.2; q=n.s.", "holds"),
    ("q == p_from_z(z)", "z=2.9; q=NS", "fails"),
    ("q == 2 * z", "z=2.9; q=ns", "untestable"),
    # Steps and choices.
    ("y == round(a / b, 2)", "a=1.0; b=3.0; y=0.3500", "holds"),
    ("y == round(a / b, 2)", "a=1.0; b=3.0; y=0.3450", "fails"),
    ("25 * m == round(25 * m)", "m=3.44", "holds"),
    ("y == sign(x)", "x=0.0; y=0.50", "fails"),
    ("y == (10 if x > 2 else 20)", "x=2.0; y=10", "holds"),
    ("y == (10 if x > 2 else 20)", "x=2.0; y=15", "fails"),
    ("y == (10 if x > 2 else 20)", "x=1.9; y=10", "fails"),
    ("y == (x if x > 2 else 9)", "x=2.0; y=1.96", "fails"),
    # Whole counts.
    ("grim(m, n)", "m=3.44; n=25", "holds"),
    ("grim(m, n)", "m=3.46; n=25", "fails"),
    ("grim(m, n)", "m=3.66; n=3", "near"),
    ("grim(m, n, 2)", "m=3.46; n=25", "holds"),
    ("grim(m, n)", "m=3.46; n=100", "untestable"),
    ("grim(m / 100, n)", "m=37.5%; n=15", "fails"),
    ("attainable(n, accuracy=a)", "a=0.93; n=20", "fails"),
    ("attainable(n, accuracy=a)", "a=0.93; n=500", "untestable"),
    ("attainable(n, accuracy=a)", "a=1.05; n=500", "fails"),
    ("attainable(n, precision=p, recall=r, f1=f)", "p=0.750; r=0.900; f=0.818; n=40", "holds"),
    ("attainable(n, precision=p, recall=r, f1=f)", "p=0.750; r=0.900; f=0.818; n=12", "fails"),
    ("attainable(n, precision=p, recall=r, f1=f)", "p=0.75; r=0.90; f=0.88; n=9000", "fails"),
    ("attainable(n, recall=r, accuracy=a, positives=7)", "r=0.90; a=0.90; n=40", "fails"),
    # Marks and spreads.
    ("bold(a) and not bold(b)", "a=**0.4**; b=0.5", "holds"),
    ("bold(a)", "a=-", "untestable"),
    ("underlined(a)", "a=**0.4**", "fails"),
    ("stars(p) == (p < 0.05) + (p < 0.01)", "p=0.004**", "holds"),
    ("stars(p) == (p < 0.05) + (p < 0.01)", "p=0.03**", "fails"),
    ("spread(n) == 100 * n / 40", "n=13 (32.5%)", "holds"),
    ("spread(n) == 100 * n / 40", "n=13 (33.5%)", "fails"),
    ("lower(x) <= x <= upper(x)", "x=0.91 [0.40, 0.80]", "fails"),
    ("spread(x) > 0", "x=0.91", "untestable"),
]


@pytest.mark.parametrize(("check", "cells", "verdict"), CASES)
def test_the_verdict_is_earned(grade, check, cells, verdict):
    assert grade(check, cells).verdict == verdict


def test_a_verdict_says_why(grade):
    assert grade("y == 2 / 3", "y=0.66").reasons[0].kind == "cut-off"
    assert grade("a == x and b == x", "x=0.5; a=0.46; b=0.54").reasons[0].kind == "not-jointly"
    impossible = grade("p == p_from_r(r, 12)", "r=1.3; p=.01").reasons[0]
    assert (impossible.kind, "from -1 to 1" in impossible.text) == ("impossible-input", True)
    unattainable = grade("grim(m, 25)", "m=3.46").reasons[0]
    assert (unattainable.kind, unattainable.count) == ("no-such-mean", 25)


def test_attainable_agrees_with_every_confusion_matrix(audit):
    samples, attainable = 9, set()
    for tp, fn, fp in itertools.product(range(1, samples), range(samples), range(samples)):
        if (tn := samples - tp - fn - fp) >= 0:
            attainable.add((f"{(tp + tn) / samples:.3f}", f"{tp / (tp + fp):.3f}"))
    rows = [list(row) for row in itertools.product(*map(set, zip(*attainable, strict=True)))]
    claims = audit(f"""
        tables: {{t: {{where: T, columns: [a, p], rows: {sorted(rows)}}}}}
        claims: [{{id: c, where: T, for_each: t, check: "attainable(9, accuracy=a, precision=p)"}}]
    """)
    holding = [claim.verdict == "holds" for claim in claims.values()]
    assert holding == [tuple(row) in attainable for row in sorted(rows)]


@pytest.mark.parametrize(
    ("cells", "check", "verdict"),
    [
        ("p=<.1; z=0.3", "p == p_from_z(z)", "fails"),
        ("p=.05; z=0.3", "p == p_from_z(z)", "fails"),
        ("p=.05; z=0.3", "bold(z)", "untestable"),
        ("p=-; z=0.3", "z > 2", "untestable"),
    ],
)
def test_a_filter_that_is_left_open_keeps_the_row(grade, cells, check, verdict):
    assert grade(check, cells, when="p < 0.05").verdict == verdict


def test_a_confusion_matrix_is_known_by_its_shape(audit):
    claims = audit("""
        numbers: {score: {printed: 0.92, where: Abstract}}
        tables: {m: {where: T, columns: [actual, hot, cold], rows: [[Hot, 8, 2], [Cold, 0, 10]]}}
        claims: [{id: c, where: T, check: "score == (m.hot[0] + m.cold[1]) / sum([m.hot, m.cold])"}]
    """)
    assert claims["c"].verdict == "fails"


def test_a_wide_table_names_row_group_and_column(audit):
    claims = audit("""
        tables:
          t:
            where: Table 2
            groups: model
            key: [data, horizon]
            text: |
              |    |     | Ours     |      | Theirs |      |
              |    |     | MSE      | MAE  | MSE    | MAE  |
              | h1 | 96  | **0.25** | 0.40 | 0.36   | 0.90 |
              |    | 192 | **0.49** | 0.60 | 0.30   | 0.50 |
        claims:
          - {id: root, where: Table 2, for_each: t, check: mae <= sqrt(mse)}
          - {id: best, where: Table 2, for_each: t, when: bold(mse), check: mse <= min(across.mse)}
          - {id: one, where: Table 2, check: "t['h1', 192, 'Theirs'].mae == 0.5"}
    """)
    failed = [claim.cell for claim in claims.values() if claim.verdict != "holds"]
    assert (len(claims), failed) == (7, ["h1, 96, Theirs, MAE", "h1, 192, Ours, MSE"])


def test_groups_that_differ_only_by_a_mark_keep_their_names(audit):
    claims = audit("""
        tables:
          t:
            where: T
            groups: model
            text: |
              |      | Net  |      | Net\u2020 |      |
              | Data | MSE  | MAE  | MSE  | MAE  |
              | Oil  | 0.25 | 0.40 | 0.25 | 0.70 |
        claims: [{id: c, where: T, for_each: t, check: mae <= sqrt(mse)}]
    """)
    assert [(name, claim.cell, claim.verdict) for name, claim in claims.items()] == [
        ("c/oil-net", "Oil, Net, MAE", "holds"),
        ("c/oil-net--2", "Oil, Net\u2020, MAE", "fails"),
    ]


def test_the_manuals_wide_table(audit):
    page = (Path(__file__).parents[3] / "docs/printed-numbers.md").read_text(encoding="utf-8")
    claims = audit(page.partition("```yaml")[2].partition("```")[0])
    (failed,) = (claim.cell for claim in claims.values() if claim.verdict != "holds")
    assert f'"{failed}" fails' in page


def test_counts_in_the_prose_and_under_other_headings(audit):
    claims = audit("""
        numbers:
          score: {printed: 0.93, where: A}
          TP: {printed: 9, where: A}
          FN: {printed: 1, where: A}
        tables: {m: {where: T, columns: [actual, pos, neg], rows: [[Bad, 9, 1], [Good, 1, 9]]}}
        claims:
          - {id: prose, where: T, check: score == TP / (TP + FN)}
          - {id: matrix, where: T, check: "score == m.pos[0] / sum(m.pos)"}
    """)
    assert {claim.verdict for claim in claims.values()} == {"fails"}


@pytest.mark.parametrize(("slip", "verdict"), [(0, "holds"), (4, "fails")])
def test_a_long_recurrence_is_decided_within_the_budget(audit, slip, verdict):
    rise, rows = 30.0, []
    for n, load in enumerate(1 + 0.6 * np.sin(np.arange(400) / 7)):
        rise += (45 * load**1.6 - rise) / 25
        rows.append([n, f"{load:.2f}", f"{rise + slip * (n == 300):.1f}"])
    claims = audit(f"""
        equations:
          step: {{where: E, formula: x + (45 * K ** 1.6 - x) / 25, inputs: {{x: {{}}, K: {{}}}}}}
        tables: {{t: {{where: T, columns: [n, load, rise], rows: {rows}}}}}
        claims: [{{id: c, where: T, check: "t.rise == recur(step, 30, t.load)"}}]
    """)
    assert claims["c"].verdict == verdict


def test_rows_that_each_fit_a_recurrence_but_not_together_do_not_hold(audit):
    rows = [[n, "1.0", "45.0" if n != 150 else "45.9"] for n in range(200)]
    claims = audit(f"""
        equations:
          step: {{where: E, formula: x + (45 * K - x) / 25, inputs: {{x: {{}}, K: {{}}}}}}
        tables: {{t: {{where: T, columns: [n, load, rise], rows: {rows}}}}}
        claims: [{{id: c, where: T, check: "t.rise == recur(step, 45, t.load)"}}]
    """)
    assert claims["c"].verdict in ("fails", "untestable")


@pytest.mark.parametrize("length", [300, 1000])
def test_a_masked_sum_on_each_row_is_met_within_rounding(audit, length):
    x = np.random.default_rng(0).uniform(1, 90, length)
    rows = [[n, f"{a:.1f}", f"{x[: n + 1].sum():.1f}"] for n, a in enumerate(x)]
    claims = audit(f"""
        tables: {{t: {{where: T, columns: [n, x, y], rows: {rows}}}}}
        claims: [{{id: c, where: T, for_each: t, check: "y == sum(t.x[t.n <= n])"}}]
    """)
    assert {claim.verdict for claim in claims.values()} == {"holds"}


def test_a_recurrence_steps_a_difference_equation(audit):
    loads, rises = [0.81, 0.87, 1.30, 1.63, 1.70, 1.52, 0.95, 0.80] * 3, [30.0]
    for load in loads:
        rises.append(
            rises[-1] + 3 / 75 * (45 * ((1 + 8 * (load + 0.004) ** 2) / 9) ** 0.8 - rises[-1])
        )
    rows = [[n, f"{load:.2f}", f"{rises[n + 1]:.2f}"] for n, load in enumerate(loads)]
    spec = """
        equations:
          step:
            where: Eq 1
            formula: rise + 3 / 75 * (45 * ((1 + 8 * K ** 2) / 9) ** 0.8 - rise)
            inputs: {rise: {}, K: {}}
        tables: {t: {where: T, columns: [n, load, rise], rows: %s}}
        claims:
          - {id: all, where: T, check: "t.rise == recur(step, 30, t.load)"}
          - {id: each, where: T, for_each: t, check: "rise == recur(step, 30, t.load)[n]"}
    """
    assert {claim.verdict for claim in audit(spec % rows).values()} == {"holds"}
    rows[9][2] = f"{rises[10] + 2:.2f}"
    claims = audit(spec % rows)
    assert [name for name in claims if claims[name].verdict != "holds"] == ["all", "each/9"]
    assert (claims["all"].verdict, claims["all"].printed) == ("fails", rows[9][2])


def others(x):
    return [np.delete(x, n) for n in range(len(x))]


@pytest.mark.parametrize(
    ("check", "truth"),
    [
        ("y == 100 * x / sum(t.x)", lambda x: 100 * x / x.sum()),
        ("y == (x - mean(t.x)) / std(t.x)", lambda x: (x - x.mean()) / x.std(ddof=1)),
        ("y == x / max(t.x)", lambda x: x / x.max()),
        ("y == mean(t.x[t.n != n])", lambda x: (x.sum() - x) / (len(x) - 1)),
        ("y == x / max(t.x[t.n != n])", lambda x: x / [np.delete(x, n).max() for n in range(200)]),
        ("y == x / sum(t.x[t.n >= n])", lambda x: x / x[::-1].cumsum()[::-1]),
        ("y == x / median(t.x[t.n != n])", lambda x: x / np.median(others(x), axis=1)),
        ("y == x / std(t.x[t.n != n])", lambda x: x / np.std(others(x), axis=1, ddof=1)),
        ("y == cumsum(t.x)[n] - x", lambda x: x.cumsum() - x),
    ],
)
def test_each_row_may_read_the_whole_column(audit, check, truth):
    x = np.random.default_rng(0).uniform(1, 90, 200)
    rows = [[n, f"{a:.1f}", f"{b:.4f}"] for n, (a, b) in enumerate(zip(x, truth(x), strict=True))]
    rows[7][2] = f"{truth(x)[7] * 1.2 + 0.1:.4f}"
    claims = audit(f"""
        tables: {{t: {{where: T, columns: [n, x, y], rows: {rows}}}}}
        claims: [{{id: c, where: T, for_each: t, check: "{check}"}}]
    """)
    assert {n: c.verdict for n, c in claims.items() if c.verdict != "holds"} == {"c/7": "fails"}


def test_one_set_of_assumptions_serves_a_table(audit):
    claims = audit("""
        assumptions: {k: {value: 2, why: unsaid, alternatives: [3]}}
        tables:
          t: {where: T, columns: [a, b], rows: [[2.0, 1.0], [4.0, 2.0], [6.0, 3.0], [12.0, 4.0]]}
        claims: [{id: c, where: T, for_each: t, check: a == k * b}]
    """)
    assert [claim.verdict for claim in claims.values()] == ["holds", "holds", "holds", "fails"]
    reason = claims["c/12.0"].reasons[0]
    assert (reason.kind, reason.labels) == ("ruled-out", ("k=3",))


def test_mismatches_go_away_together_only_where_one_value_makes_all_hold(audit):
    claims = audit("""
        numbers:
          x: {printed: 50.0, where: S}
          a: {printed: 60.00, where: S}
          b: {printed: 60.08, where: S}
        claims: [{id: one, where: S, check: a == x}, {id: two, where: S, check: b == x}]
    """)
    assert [claim.cause for claim in claims.values()] == [None, None]


def test_a_bad_cell_is_named_wherever_it_is_read(audit):
    with pytest.raises(InputError, match=r'yaml:11: "2.o" in column "a" is not a number'):
        audit("""
            tables:
              t:
                where: T
                columns: [a]
                rows:
                  - [1.0]
                  - [2.o]
            claims: [{id: c, where: T, check: 3 == sum(t.a)}]
        """)


@pytest.mark.parametrize(
    "check",
    [
        "a == sum([steps(100000)][0 * steps(900)])",
        "a == mean(a * steps(3000000))",
        "a == sum(steps(4e6)" + " + steps(4e6)" * 20 + ")",
        "a == sum(clip([steps(9000)], transpose([steps(9000)]), 5))",
        "a == sum(p_from_z(steps(4e6)))",
    ],
)
def test_a_spec_has_a_budget(grade, check):
    with pytest.raises(InputError, match=r"limit of|budget of"):
        grade(check, "a=1.5")


def test_the_difference_equations_of_the_loading_guide(audit, data_file, tmp_path):
    (tmp_path / "t.csv").write_bytes(data_file("ageing/iec60076-7_2005_annexC.csv").read_bytes())
    claims = audit("""
        equations:
          ultimate:
            where: Eq 1
            inputs: {K: {}, air: {}}
            formula: >-
              [air + 45 * ((1 + 8 * K ** 2) / 9) ** 0.8, 2 * 35 * K ** 1.3, 35 * K ** 1.3]
          advance:
            where: Eq 2
            inputs: {state: {}, K: {}, air: {}}
            formula: state + 3 / [75, 14, 75] * (ultimate(K, air) - state)
        tables: {t: {where: Annex C, csv: t.csv}}
        claims:
          - id: hot-spot
            where: Annex C
            let: &states
              start: ultimate(t.load_factor[0], t.ambient_c[0])
              hot: recur(advance, start, t.load_factor[1:], t.ambient_c[1:]) @ [1, 1, -1]
            check: t.hot_spot_c[1:] == hot
          - id: life
            where: Annex C
            let: *states
            check: t.loss_of_life_min[-1] == 3 * sum(exp(15000 / 383 - 15000 / (hot + 273)))
          - {id: hotter, where: Annex C, let: *states, check: "t.hot_spot_c[1:] == hot + 5"}
    """)
    assert [claim.verdict for claim in claims.values()] == ["holds", "holds", "fails"]
