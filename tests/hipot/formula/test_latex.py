"""Formulas as LaTeX."""

import pytest

from hipot.formula.latex import to_latex
from hipot.formula.syntax import Formula


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("a - (b - c)", r"a - \left(b - c\right)"),
        ("(a + b) * sigma_0", r"\left(a + b\right) \cdot \sigma_{0}"),
        ("(a / b) ** 2", r"{\left(\frac{a}{b}\right)}^{2}"),
        ("log10(dp) / -2e-12", r"\frac{\log_{10}\left(DP\right)}{-2 \times 10^{-12}}"),
        ("mean(a - b)", r"\frac{1}{N}\sum_{i=1}^{N} \left(a - b\right)"),
    ],
)
def test_typesetting_keeps_the_grouping(text, latex):
    assert to_latex(Formula.parse(text), {"dp": "DP"}) == latex
