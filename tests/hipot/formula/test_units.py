"""Units as engineers write them, and the dimensions of formulas."""

import pytest

from hipot.formula.evaluate import evaluate
from hipot.formula.syntax import Formula, FormulaError
from hipot.formula.units import DIMENSIONS, DimensionError, dimension
from hipot.word_lists import word_lists


def test_dimensions_follow_through_a_formula():
    names = {"u": dimension("kV"), "r": dimension("ohm"), "t": dimension("s")}

    def powers(text):
        return evaluate(Formula.parse(text), names, DIMENSIONS).powers

    assert powers("u ** 2 / r * t") == dimension("J").powers
    assert powers("sqrt(u * u) / integral(r, t, 0, t)") == dimension("A/s").powers
    for text in ("u + r", "exp(t)", "2 ** t"):
        with pytest.raises(DimensionError):
            powers(text)


@pytest.mark.parametrize("unit", ["m**9**9**9", "furlongs per", "(m", "9", "DP", "m/", ""])
def test_unknown_units_are_refused(unit):
    with pytest.raises(FormulaError, match="not a unit"):
        dimension(unit)


def test_pint_knows_every_everyday_unit():
    words = word_lists("formula")
    prefixed = words["prefixed_unit"].pattern.partition("<unit>")[2].strip(")").replace("?", "")
    for unit in (*words["unprefixed_unit"].words, *prefixed.split("|")):
        assert dimension(unit).powers, unit
