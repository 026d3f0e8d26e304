"""The grader against tables whose truth is known."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy import special

from hipot.checks.cells import claim_rows
from hipot.checks.printed import grade_printed
from hipot.printed.numbers import parse_printed
from hipot.spec.claims import PrintedClaim
from hipot.spec.loader import bundled_specs, load_spec
from hipot.spec.scope import Scope, as_text
from hipot.spec.table import Table


def correlation(random):
    r, n = random.uniform(-0.9, 0.9), int(random.integers(5, 500))
    return {"n": n, "a": r, "y": special.betainc(n / 2 - 1, 0.5, 1 - r * r)}


def regression(random):
    n, k, full = int(random.integers(20, 300)), int(random.integers(1, 5)), random.uniform(0.3, 0.9)
    part = full * random.uniform(0.1, 1)
    return {"n": n, "k": k, "a": part, "b": full}


def adjusted(random):
    row = regression(random)
    return row | {"y": 1 - (1 - row["a"]) * (row["n"] - 1) / (row["n"] - row["k"] - 1)}


def mallows(random):
    row = regression(random)
    variance = (1 - row["b"]) / (row["n"] - 5)
    return row | {"y": (1 - row["a"]) / variance - row["n"] + 2 * row["k"] + 2}


def derived(formula, low, high):
    def row(random):
        a, b = random.uniform(low, high, 2)
        return {"a": a, "b": b, "y": formula(a, b)}

    return row


# The truth of each is plain Python, which shares nothing with the formula language.
KINDS = {
    "y == a + b": derived(lambda a, b: a + b, -50, 50),
    "y == 100 * (a - b) / b": derived(lambda a, b: 100 * (a - b) / b, -5, 5),
    "y == sqrt(a ** 2 + b ** 2)": derived(math.hypot, -2, 2),
    "y == 100 - (log10(a) - 2.903) / -0.00602": derived(
        lambda a, _: 100 + (math.log10(a) - 2.903) / 0.00602, 150, 1300
    ),
    "y == (1 / 200 - 1 / a) / 1752e9 * exp(13351 / b)": derived(
        lambda a, b: (1 / 200 - 1 / a) / 1752e9 * math.exp(13351 / b), 330, 420
    ),
    "y == min(a, b)": derived(min, 0, 1),
    "y <= max(a, b)": derived(lambda a, b: (a + b) / 2, 0, 1),
    "y == p_from_r(a, n)": correlation,
    "y == adjusted_r2(a, n, k)": adjusted,
    "y == mallows_cp(a, k, b, 4, n)": mallows,
}


def rounded_at_random(value, random):
    if isinstance(value, int):
        return str(value)
    digits = int(random.integers(1, 6))
    return f"{value:.{digits}e}" if random.random() < 0.2 else f"{value:.{digits}f}"


@pytest.mark.parametrize("tables", [300, pytest.param(10_000, marks=pytest.mark.slow)])
def test_no_correct_table_fails(write_spec, tables):
    random, empty = np.random.default_rng(tables), load_spec(write_spec(""))
    # With no tolerance, the intervals alone must prevent every accusation.
    claims = [PrintedClaim(id="c", where="T", for_each="t", check=c, tolerance=0) for c in KINDS]
    verdicts = Counter()
    for index in range(tables):
        claim = claims[index % len(claims)]
        rows = [KINDS[claim.check.text](random) for _ in range(2)]
        cells = [[rounded_at_random(value, random) for value in row.values()] for row in rows]
        table = Table(where="T", columns=list(rows[0]), exact=["n", "k"], rows=cells)
        scope = Scope(empty.model_copy(update={"tables": {"t": table}}))
        verdicts.update(graded.verdict for _, graded, _ in grade_printed(scope, claim))
    assert set(verdicts) <= {"holds", "untestable"}
    assert verdicts["holds"] > 0.98 * 2 * tables  # The rest divide by a value rounded to zero.


def moved(spec, claim_row, column, text):
    table = spec.tables[claim_row.table]
    rows = [list(row) for row in table.rows]
    rows[table.keys.index(claim_row.key)][table.columns.index(column)] = text
    changed = Table(where=table.where, columns=table.columns, exact=table.exact, rows=rows)
    return spec.model_copy(update={"tables": spec.tables | {claim_row.table: changed}})


def test_every_bundled_cell_that_holds_fails_once_moved_past_interval_and_tolerance():
    tried = 0
    for spec in map(load_spec, bundled_specs()):
        claims = [c for c in spec.claims if isinstance(c, PrintedClaim) and c.for_each]
        for claim_row in (
            claim_row for claim in claims for claim_row in claim_rows(Scope(spec), claim)
        ):
            left, op, _ = next(claim_row.claim.check.relations())
            column = getattr(left, "id", None)
            if column not in claim_row.cells(as_text) or set(claim_row.free_names()) & set(
                spec.datasets
            ):
                continue
            judgement = claim_row.judge(claim_row.claim.check)
            if judgement.outcome != "holds" or judgement.left is not left:
                continue
            printed = parse_printed(claim_row.cells(as_text)[column])
            decimals = len(printed.text.partition(".")[2])
            low, high = judgement.right_ends
            reach = 1.01 * claim_row.tolerance * max(abs(low), abs(high)) + 1.6 * 10**-decimals
            sides = {"Eq": [low - reach, high + reach], "Lt": [high + reach], "Gt": [low - reach]}
            for value in sides[type(op).__name__[:2]]:
                scope = Scope(moved(spec, claim_row, column, f"{value:.{decimals}f}"))
                graded = {c.key: g for c, g, _ in grade_printed(scope, claim_row.claim)}[
                    claim_row.key
                ]
                assert graded.verdict == "fails", (graded.id, value)
                tried += 1
    assert tried > 100
