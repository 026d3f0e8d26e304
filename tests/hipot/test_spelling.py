"""The lexer of numbers, and the spellings of a blank."""

import re
import subprocess
import sys

import pytest

from hipot.spelling import DECIMAL_COMMA, DECIMAL_POINT, SENTINELS, TYPESET, is_missing


@pytest.mark.parametrize(
    ("notation", "written", "for_python"),
    [
        (DECIMAL_POINT, "1'234'567.50", "1234567.50"),
        (DECIMAL_COMMA, "\u22121 234,5", "-1234.5"),
        (DECIMAL_COMMA, "1,2E-09", "1.2E-09"),
        (TYPESET, "1.2x10\u22123", "1.2e-3"),
        (TYPESET, "2 * 10**10", "2e10"),
        (TYPESET, "10**10", "1e10"),
        (TYPESET, "110", "110"),
    ],
)
def test_a_numeral_is_respelt_with_all_its_digits(notation, written, for_python):
    assert notation.for_python(written) == for_python


@pytest.mark.parametrize("written", ["1,23", "0,123", "1234,567", "1,234'567"])
def test_thousands_are_grouped_in_threes_by_one_mark(written):
    assert not re.fullmatch(DECIMAL_POINT.digits, written)


def test_a_blank_is_known_in_any_case_and_a_sentinel_by_its_value():
    assert is_missing("N/A")
    assert not is_missing("ND")
    assert {-999, -9999.9} <= SENTINELS
    assert SENTINELS.isdisjoint({999, -99, -998})


def test_the_lexer_loads_no_heavy_library():
    script = "import sys, hipot.spelling; sys.exit(bool({'numpy', 'pandas'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", script], check=True)
