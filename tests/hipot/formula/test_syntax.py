"""What the parser refuses."""

import pytest

from hipot.formula.syntax import Formula, FormulaError


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("__import__('os')", "not a name"),
        ("open('x').read()", "only a function"),
        ("x.__class__", "not a name"),
        ("(lambda: 1)", "Lambda"),
        ("[i for i in x]", "ListComp"),
        ("9**9**9", "too large"),
        ("-(9**9)**(9**9)", "too large"),
        ("1 / 0", "no value"),
        ("x ^ 2", r"\*\*"),
        ("a = b", "=="),
        ("-" * 100 + "1", "deeper"),
        ("(" * 900 + "1" + ")" * 900, "not a formula"),
        ("1 + " * 600 + "1", "longer"),
    ],
)
def test_what_is_not_permitted_is_refused_with_its_cause(text, cause):
    with pytest.raises(FormulaError, match=cause):
        Formula.parse(text)
