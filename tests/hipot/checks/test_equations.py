import pytest

from hipot.cli import main
from hipot.errors import InputError
from hipot.formula.units import dimension

MOTION = """
equations:
  position:
    where: Eq 1
    formula: a * t ** 2 / 2
    inputs: &inputs {a: {unit: m/s^2}, t: {unit: s}}
  speed:
    where: Eq 2
    inputs: *inputs
    %s
"""
DERIVED = '\n    follows_from: {formula: "diff(position(a, t), t)"}'
MUST = '\n    must: ["speed(2, 3) == 6"]'


@pytest.mark.parametrize(
    ("lines", "verdict", "kinds"),
    [
        ("formula: a * t\n    unit: km/h", "holds", ["unit-fits"]),
        ("formula: a / t\n    unit: m/s", "fails", ["unit-differs"]),
        ("formula: a + t\n    unit: m/s", "fails", ["units-added"]),
        ("formula: a * exp(t)\n    unit: m/s", "fails", ["unit-in-function"]),
        ("formula: a * 2 ** t\n    unit: m/s", "fails", ["unit-in-exponent"]),
        (
            "formula: a / t\n    meant: a * t\n    unit: m/s",
            "misprint",
            ["unit-differs", "intended-form-passes"],
        ),
        ("formula: a / t\n    meant: a\n    unit: m/s", "fails", ["unit-differs"]),
        ("formula: t * a" + DERIVED, "holds", ["follows"]),
        ("formula: a * t * (sin(t) ** 2 + cos(t) ** 2)" + DERIVED, "holds", ["follows"]),
        ("formula: a * t / 2" + DERIVED, "fails", ["does-not-follow"]),
        (
            "formula: a - t\n    meant: a * t" + MUST,
            "misprint",
            ["misses", "test-gives", "intended-form-passes"],
        ),
        ("formula: a * t\n    meant: t * a" + MUST, "holds", ["meets"]),
    ],
)
def test_an_equation_meets_its_units_derivation_and_requirements(audit, lines, verdict, kinds):
    claim = audit(MOTION % lines)["speed"]
    assert claim.verdict == verdict
    assert [reason.kind for reason in claim.reasons] == kinds


def test_a_failed_equation_says_by_how_much(audit):
    claim = audit(MOTION % ("formula: a / t\n    unit: m/s" + MUST))["speed"]
    units, _, requirement = claim.reasons
    assert units.names == ("m/s", "time^-2")
    assert requirement.numbers == pytest.approx((2 / 3, 6))
    (derivation,) = audit(MOTION % ("formula: a * t / 2" + DERIVED))["speed"].reasons
    assert (derivation.sources, derivation.factor) == (("Eq 1",), 0.5)


def test_an_equation_that_nothing_tests_gets_no_verdict(audit):
    assert audit(MOTION % "formula: a * t") == {}


def equation(formula, unit=None, follows=None, **inputs):
    given = ", ".join(f"{name}: {{{keys}}}" for name, keys in inputs.items())
    keys = f'unit: "{unit}"' if unit else f'follows_from: {{formula: "{follows}"}}'
    return f'equations: {{e: {{where: Eq 1, formula: "{formula}", {keys}, inputs: {{{given}}}}}}}'


SAME_UNITS = [
    ("J/mol/K", ["J/mol K", "J/(mol*K)", "kJ/mol\u00b7K", "J/molK", "J mol-1 K-1", "J/(mol.K)"]),
    ("W/m^2/K", ["W/m\u00b2K", "W/(m2 \u00b0C)", "W m\u207b\u00b2 K\u207b\u00b9", "W/m**2 K"]),
    ("K", ["\u00b0C", "\u2103", "degC", "deg C", "\u00baC", "\u00b0F"]),
    ("1", ["pu", "p.u.", "per unit", "%", "-", "mg KOH/g", "\u00b5L/L", "ppm"]),
    ("V*A", ["MVA", "kvar", "kWh/day", "N m per s", "Nm/s", "kilowatt"]),
    ("V*m/A", ["G\u03a9m", "ohm-cm", "m/pS"]),
]


@pytest.mark.parametrize(("plain", "spellings"), SAME_UNITS)
def test_units_as_engineers_write_them(plain, spellings):
    assert {unit: dimension(unit) for unit in spellings} == dict.fromkeys(
        spellings, dimension(plain)
    )


@pytest.mark.parametrize(
    ("result", "given"), [("K", "C"), ("W/m/K", "W/mK"), ("m/s", "ms-1"), ("J/mol/K", "J/mol*K")]
)
def test_a_unit_with_two_readings_is_an_error_of_the_spec(audit, result, given):
    with pytest.raises(InputError, match="can be read in two ways"):
        audit(equation("x", result, x=f'unit: "{given}"'))


@pytest.mark.parametrize(
    ("formula", "verdict"),
    [
        ("exp(-b / (theta + 273.15))", "holds"),
        ("2 ** ((theta - 98) / 6)", "untestable"),
        ("exp(15000 / 383 - 15000 / (theta + 273))", "untestable"),
        ("exp(-b * (theta + 273.15))", "fails"),
        ("(1.51 - log10(theta)) / 0.0035", "untestable"),
        ("ln(b) - ln(theta)", "untestable"),
        ("b ** (theta / b)", "untestable"),
        ("ln(b) + theta", "fails"),
    ],
)
def test_a_constant_may_have_a_unit_of_its_own(audit, formula, verdict):
    assert audit(equation(formula, "pu", theta="unit: degC", b="unit: K"))["e"].verdict == verdict


@pytest.mark.parametrize(
    ("formula", "source", "verdict"),
    [
        ("(a + b) ** 20", "(a * a + 2 * a * b + b * b) ** 10", "holds"),
        ("ln(a * b) - ln(b)", "log10(a) * ln(10)", "holds"),
        ("1 - exp(-a)", "integral(exp(-b), b, 0, a)", "holds"),
        ("cos(a + pi) * b", "diff(diff(cos(a), a), a) * b", "holds"),
        ("0 * a", "sin(a) ** 2 + cos(a) ** 2 - 1", "holds"),
        ("0 * a", "a * sin(pi)", "holds"),
        ("a + 1e-15 * b", "a", "fails"),
        ("abs(a - 5000)", "5000 - a", "fails"),
        ("sqrt((a - b) ** 2)", "a - b", "fails"),
        ("exp(exp(exp(exp(exp(a)))))", "a", "fails"),
        ("sqrt(-a)", "b", "untestable"),
        ("2.303 * log10(a)", "ln(a)", "near"),
        ("0.693 / a", "ln(2) / a", "near"),
        ("b / (a + 273)", "b / (a + 273.15)", "near"),
        ("2.305 * log10(a)", "ln(a)", "fails"),
        ("2.303 * log10(a) + b / 1000", "ln(a)", "fails"),
        ("0.5 * a", "0.52 * a", "fails"),
    ],
)
def test_a_derivation_is_an_identity(audit, formula, source, verdict):
    assert audit(equation(formula, follows=source, a="", b=""))["e"].verdict == verdict


@pytest.mark.parametrize(
    ("formula", "source", "drawn", "verdict"),
    [
        ("abs(x)", "x", "range: [-0.01, 1000]", "fails"),
        ("cos(2 * pi * x)", "x / x", "range: [1, 9], whole: true", "holds"),
        ("32.36 * exp(-0.008059 * x)", "10 ** (1.51 - 0.0035 * x)", "range: [200, 1200]", "near"),
    ],
)
def test_a_derivation_is_tried_on_the_declared_inputs(audit, formula, source, drawn, verdict):
    assert audit(equation(formula, follows=source, x=drawn))["e"].verdict == verdict


def test_nested_integrals_meet_the_budget(audit):
    nested = "integral(integral(integral(sin(a * b * c), a, 0, b), b, 0, c), c, 0, a)"
    with pytest.raises(InputError, match="budget"):
        audit(equation(nested, follows="a", a="", b="", c=""))


@pytest.mark.parametrize("unit", ["C", "J/mol*K", "degrees hot"])
def test_check_refuses_the_units_that_run_would(write_spec, capsys, unit):
    with pytest.raises(SystemExit, match="2"):
        main(["check", str(write_spec(equation("x", "K", x=f'unit: "{unit}"')))])
    assert unit in capsys.readouterr().err


@pytest.mark.parametrize(
    "symbol", [r"\href{x}{y}", r"\def\a{\a}", "x$ y", "[a](b)", "<b>x", "x}", "x\\", r"\url{x}"]
)
def test_a_symbol_is_math_only(audit, symbol):
    with pytest.raises(InputError, match=r"demo.spec.yaml:4: .*a symbol"):
        audit(f"equations: {{e: {{where: Eq 1, formula: '1', symbol: '{symbol}'}}}}")
