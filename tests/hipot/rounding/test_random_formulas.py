"""The grader against a dense search of the rounding box, on random formulas that reuse inputs.

HIPOT_RANDOM_TABLES=10000 runs the full trial.
"""

import math
import os
from collections import Counter

import numpy as np
import pytest

from hipot.checks.printed import grade_printed
from hipot.spec.claims import PrintedClaim
from hipot.spec.loader import load_spec
from hipot.spec.scope import Scope
from hipot.spec.table import Table

TABLES = int(os.environ.get("HIPOT_RANDOM_TABLES", "250"))
FORMS = [
    *["({} + {})", "({} - {})", "({} * {})", "({} / {})"] * 3,
    *["min({}, {})", "max({}, {})", "mean([{}, {}])", "std([{}, {}, {}])"],
    *["{} ** 2", "{} ** 3", "sqrt({})", "ln({})", "exp({} / 9)", "abs({})", "sin({})", "tanh({})"],
]
# The truth is plain NumPy, which shares nothing with the formula language but its spelling.
PLAIN = {
    "min": np.minimum,
    "max": np.maximum,
    "ln": np.log,
    "mean": lambda items: np.mean(np.broadcast_arrays(*items), axis=0),
    "std": lambda items: np.std(np.broadcast_arrays(*items), axis=0, ddof=1),
    **{name: getattr(np, name) for name in ("sqrt", "exp", "abs", "sin", "tanh")},
}


def expression(random, names, depth):
    if depth == 0 or random.random() < 0.15:
        return random.choice(names) if random.random() < 0.9 else f"{random.integers(1, 5)}.5"
    form = random.choice(FORMS)
    parts = [expression(random, names, depth - 1) for _ in range(form.count("{}"))]
    return f"({form.format(*parts)})"


def plain(text, values):
    with np.errstate(all="raise", under="ignore"):
        return eval(text, {"__builtins__": {}}, PLAIN | values)


def searched(text, box, points):
    axes = [np.linspace(low, high, round(points ** (1 / len(box)))) for low, high in box.values()]
    values = plain(text, dict(zip(box, np.meshgrid(*axes, sparse=True), strict=True)))
    return np.min(values), np.max(values)


class Drawn:
    """True inputs, the same as printed, and formulas with all the values that rounding allows."""

    def __init__(self, random, count=1):
        self.random, names = random, list("abcd")[: random.integers(1, 5)]
        self.true = {n: np.float64(random.uniform(-3, 9) * random.choice([0.1, 1])) for n in names}
        self.cells, self.box = {}, {}
        for name, value in self.true.items():
            digits = int(random.integers(1, 4))
            self.cells[name] = text = f"{value:.{digits}f}"
            self.box[name] = float(text) - 0.5 / 10**digits, float(text) + 0.5 / 10**digits
        self.formulas = [self._formula(names) for _ in range(count)]

    def _formula(self, names):
        """One whose range a grid can measure, which rules out a pole within the box."""
        while True:
            text = expression(self.random, names, int(self.random.integers(2, 5)))
            words = text.replace("(", " ").replace(")", " ").replace(",", " ").split()
            if max(map(words.count, names)) < 2:
                continue
            try:
                coarse, (low, high) = (searched(text, self.box, n) for n in (1300, 20_000))
            except (ArithmeticError, TypeError):
                continue
            width = float(high) - float(low)
            if 1e-9 < width < 1e4 and np.allclose(coarse, (low, high), rtol=0, atol=width / 100):
                return text, low, high

    def printed(self, text, low, high, *, wrong):
        digits = max(0, int(self.random.integers(0, 4)) - math.floor(math.log10(high - low)) - 1)
        if not wrong:
            return f"{plain(text, self.true):.{digits}f}"
        # From barely outside what the search found, to far outside.
        miss = (high - low) * 10 ** self.random.uniform(-1.5, 0.5) + 1.01 / 10**digits
        return f"{low - miss if self.random.random() < 0.5 else high + miss:.{digits}f}"


@pytest.fixture
def verdict(write_spec):
    empty = load_spec(write_spec(""))

    def grade(check, cells):
        table = Table(where="T", columns=list(cells), rows=[list(cells.values())])
        claim = PrintedClaim(id="c", where="T", for_each="t", check=check, tolerance=0)
        scope = Scope(empty.model_copy(update={"tables": {"t": table}}))
        return next(grade_printed(scope, claim)).graded.verdict

    return grade


@pytest.mark.parametrize("parts", [1, pytest.param(3, marks=pytest.mark.slow)])
@pytest.mark.parametrize("wrong", [False, True])
def test_no_correct_table_misses_and_no_wrong_one_holds(verdict, wrong, parts):
    random, verdicts = np.random.default_rng([parts, wrong]), Counter()
    for _ in range(TABLES):
        drawn = Drawn(random, parts)
        results = {
            f"y{n}": drawn.printed(*formula, wrong=wrong and n == 0)
            for n, formula in enumerate(drawn.formulas)
        }
        check = " and ".join(f"y{n} == {text}" for n, (text, _, _) in enumerate(drawn.formulas))
        outcome = verdict(check, drawn.cells | results)
        allowed = ("near", "fails") if wrong else ("holds",)
        assert outcome in (*allowed, "untestable"), (check, drawn.cells, results)
        verdicts[outcome] += 1
    print(dict(verdicts))
    assert verdicts["untestable"] <= 0.01 * TABLES
