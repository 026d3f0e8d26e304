"""Made-up papers in many layouts: the slips are found, and nothing else is accused."""

import random

import pytest

from .made_up_tables import KINDS, wide_errors
from .typesetting import LAYOUTS, ROMAN


def trial(graded, path, seed, count):
    """The slips that were planted, and those that were flagged, by table and printed value."""
    chance = random.Random(f"{path.name} {seed}")
    kinds = [wide_errors, *chance.sample(KINDS[1:], count - 1)]
    most = 1 if path.suffix == ".txt" else 3  # Plain text has no bold.
    tables = [kind(chance, chance.randint(0, most if kind is wide_errors else 3)) for kind in kinds]
    LAYOUTS[path.name](path, tables)
    numbers = ROMAN if "roman" in path.name else range(1, 13)
    planted = {(f"Table {n}", s) for n, t in zip(numbers, tables, strict=False) for s in t.slips}
    claims = graded(path).claims
    return planted, {(c.where, c.printed) for c in claims if c.verdict in ("fails", "misprint")}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("seed", "count"), [(0, 3), pytest.param(1, 11, marks=pytest.mark.slow)])
def test_the_planted_slips_are_flagged_and_nothing_else(graded, tmp_path, layout, seed, count):
    planted, flagged = trial(graded, tmp_path / layout, seed, count)
    assert flagged == planted
