import re

import pytest

from hipot.errors import InputError
from hipot.tables import Column
from hipot.tables.oil import furan_of, read_oil_tests


@pytest.fixture
def read(tmp_path):
    def run(text, **keywords):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return read_oil_tests(tmp_path / "t.csv", **keywords)

    return run


def test_usual_headers_are_recognised(read):
    table = read(
        "S/N,2FAL (ppb),Carbon monoxide (CO),CO₂,CO/CO2,Colour (0-8),IFT (dyne/cm),TAN mgKOH/g\n"
        "a,20,100,900,0.11,L1.5,30,0.05\n"
    )
    numbers = {name: values[0] for name, values in table.numbers.items()}
    assert numbers == {
        "furan": 0.02,
        "co": 100,
        "co2": 900,
        "co_co2": 1000,
        "color": 1.5,
        "ift": 30,
        "acidity": 0.05,
    }


@pytest.mark.parametrize("header", ["C₂H₂", "C₂H₂ (µL/L)", "Acetylene (C₂H₂)"])
def test_a_formula_with_subscripts_names_its_own_gas(read, header):
    table = read(f"Unit,C₂H₄,{header},H₂,C₂H₂/C₂H₄\nT1,40,8,75,0.2\n")
    assert table.numbers == {"c2h4": [40], "c2h2": [8], "h2": [75]}


def test_undetected_furan_is_a_bound_at_the_stated_limit_or_the_lowest_value(read):
    table = read("Furan\nND\n0\n<0.05\n0.02\n")
    assert furan_of(table).ppm.tolist() == [0.02, 0.02, 0.05, 0.02]
    assert furan_of(table).is_limit.tolist() == [True, True, True, False]
    assert furan_of(table, 0.005).ppm.tolist() == [0.005, 0.005, 0.05, 0.02]
    with pytest.raises(InputError, match="--detection-limit"):
        furan_of(read("id,Furan\na,ND\n"))


def test_an_impossible_result_is_refused(read):
    with pytest.raises(InputError, match="is impossibly large"):
        read("id,CO\na,9.9E37\n")
    with pytest.raises(InputError, match='row 2, column "CO": "-1" is negative'):
        read("id,CO\na,-1\n")


def test_the_sum_of_the_carbon_oxides_is_asked_for_as_its_gases(read):
    with pytest.raises(InputError, match=r"no column for: co2, ift\."):
        read("id,CO\na,1\n", required=["co_co2", "ift"])


@pytest.mark.parametrize(
    ("header", "usual", "code"),
    [
        ("Furan (ppb)", 410, 9999),
        ("Furan (ppm)", 0.41, 99.99),
        ("C2H2", 0, 999),
        ("CO2", 4100, 99999),
        ("Acidity", 0.04, 999.9),
        ("Water", "", 9999),
    ],
)
def test_a_code_of_all_nines_is_asked_about(read, header, usual, code):
    with pytest.raises(InputError, match=re.escape(f'row 3, column "{header}": "{code}"')):
        read(f"Unit,{header}\nT1,{usual}\nT2,{code}\nT3,{code}\n")


@pytest.mark.parametrize(("cell", "other"), [("999", 2400), ("9999", 8100), (">9999", 300)])
def test_nines_are_a_result_among_their_like_or_as_a_limit(read, cell, other):
    table = read(f"Unit,CO2\nT1,{other}\nT2,{cell}\n")
    assert table.numbers["co2"].tolist() == [other, float(cell.lstrip(">"))]


@pytest.mark.parametrize("code", [-999, 9999])
def test_a_callers_own_tests_are_checked_for_codes_too(read, code):
    with pytest.raises(InputError, match=f'row 3, column "O2": "{code}"'):
        read(f"Unit,O2\nT1,900\nT2,{code}\n", more=[Column("o2", laboratory=True)])
