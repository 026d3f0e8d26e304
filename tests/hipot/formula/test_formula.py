import subprocess
import sys

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from hipot.formula.evaluate import evaluate
from hipot.formula.functions import FUNCTIONS
from hipot.formula.latex import to_latex
from hipot.formula.numeric import NUMERIC, fill_template
from hipot.formula.syntax import Formula, FormulaError
from hipot.formula.terms import Unknown, Workspace, tracing
from hipot.formula.units import DIMENSIONS, DimensionError, dimension
from hipot.rounding.search import FLOAT_ERROR
from hipot.word_lists import word_lists


def value(text, **names):
    return evaluate(Formula.parse(text), names, NUMERIC)


def ends(text, **limits):
    unknowns = {name: Unknown(sum(pair) / 2, pair, pair) for name, pair in limits.items()}
    with tracing(Workspace()):
        return value(text, **unknowns).ends


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * 3 ** 2 / 6", 4),
        ("-2 ** 2", -4),
        ("sum([[1, 2], [3, 4]], 0)", [4, 6]),
        ("[[1, 2], [3, 4]] @ concat(1, [1])", [3, 7]),
        ("min([3, 5], 2)", 2),
        ("[5, 6, 7][[5, 6, 7] > 5]", [6, 7]),
        ("[5, 6, 7][1:][-1]", 7),
        ("(1 < 2) + (2 < 3)", 2),
        ("1 if 'a' == 'b' else 2", 2),
        ("outer([1, 2], [3, 5])", [3, 5, 6, 10]),
        ("shift([1, 2, 3], 1)", [2, 3, 0]),
        ("round([0.125, -2.5, 0.285], 2)", [0.13, -2.5, 0.29]),
        ("floor(0.29 * 100) + ceil(1.2)", 31),
        ("std([1, 2, 6]) ** 2", 7),
        ("cumsum([1, 2, 3])", [1, 3, 6]),
        ("shift([1, 2, 3], -1)", [0, 1, 2]),
        ("minutes('2016/7/1 0:15') - minutes('2016-07-01 00:00:00')", 15),
    ],
)
def test_values(text, expected):
    assert value(text) == pytest.approx(expected)


def test_statistics_match_a_real_regression():
    random = np.random.default_rng(0)
    x = random.normal(size=(40, 3))
    y = x @ [0.4, 0.3, 0] + random.normal(size=40)
    found = stats.pearsonr(x[:, 0], y)
    assert value("p_from_r(r, 40)", r=found.statistic) == pytest.approx(found.pvalue)

    def squares(inputs):
        return np.linalg.lstsq(np.c_[np.ones(40), x[:, :inputs]], y)[1][0]

    r2 = {"one": 1 - squares(1) / squares(0), "full": 1 - squares(3) / squares(0)}
    adjusted = 1 - (squares(1) / 38) / (squares(0) / 39)
    assert value("adjusted_r2(one, 40, 1)", **r2) == pytest.approx(adjusted)
    cp = squares(1) / (squares(3) / 36) - 40 + 2 * 2
    assert value("mallows_cp(one, 1, full, 3, 40)", **r2) == pytest.approx(cp)


ENCLOSED = [
    "x * y - x",
    "x / y",
    "x ** 2",
    "x ** 3",
    "x ** -1",
    "x ** -2",
    "y ** x",
    "abs(x) ** 0.5",
    "sqrt(x)",
    "ln(x) + exp(y)",
    "sin(3 * x) + cos(y)",
    "sign(x)",
    "tanh(x) * sigmoid(y)",
    "mean([x, y]) - max(x, y) + median([x, y, 1])",
    "[x, y] @ [y, x]",
    "p_from_r(x / 4, 20 + y)",
]
POINTS = st.floats(-3, 3).map(lambda number: round(number, 2))


@pytest.mark.parametrize("text", ENCLOSED)
@given(x=POINTS, y=POINTS, dx=st.floats(-1, 1), dy=st.floats(-1, 1))
def test_an_interval_holds_every_value_that_its_inputs_allow(text, x, y, dx, dy):
    low, high = ends(text, x=(x - 0.5, x + 0.5), y=(y - 0.1, y + 0.1))
    inside = value(text, x=np.float64(x + dx / 2), y=np.float64(y + dy / 10))
    if np.isfinite([low, high, inside]).all():
        assert low - 1e-9 * (1 + abs(low)) <= inside <= high + 1e-9 * (1 + abs(high))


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
def test_refusals(text, cause):
    with pytest.raises(FormulaError, match=cause):
        Formula.parse(text)


def test_a_tower_of_variables_overflows_at_once():
    assert np.isinf(value("x ** x ** x", x=9.0))
    assert ends("exp(exp(exp(x)))", x=(8.5, 9.5))[0] > 1e308


@pytest.mark.parametrize(
    "text", ["steps(1e9)", "outer(steps(1e5), steps(1e5))", "'a' * 9", "x.real"]
)
def test_what_is_too_large_or_no_number_is_an_error(text):
    with pytest.raises(FormulaError):
        value(text, x=1.0)


def test_dimensions_follow_through_a_formula():
    names = {"u": dimension("kV"), "r": dimension("ohm"), "t": dimension("s")}

    def found(text):
        return evaluate(Formula.parse(text), names, DIMENSIONS).powers

    assert found("u ** 2 / r * t") == dimension("J").powers
    assert found("sqrt(u * u) / integral(r, t, 0, t)") == dimension("A/s").powers
    for text in ("u + r", "exp(t)", "2 ** t"):
        with pytest.raises(DimensionError):
            found(text)


@pytest.mark.parametrize("unit", ["m**9**9**9", "furlongs per", "(m", "9", "DP", "m/", ""])
def test_unknown_units_are_refused(unit):
    with pytest.raises(FormulaError, match="not a unit"):
        dimension(unit)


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


def test_templates_compute_and_format():
    assert (
        fill_template("{name}: {a / b:.0%} of {b}", {"name": "x", "a": 1.0, "b": 4.0})
        == "x: 25% of 4"
    )


@pytest.mark.parametrize("df", [1, 2, 7.5, 28, 500, 100_000])
@pytest.mark.parametrize("x", [0, 0.01, 0.9, 2.2, 9, 60, 700])
def test_p_values_match_scipy(x, df):
    expected = {
        "p_from_t(-x, df)": 2 * stats.t.sf(x, df),
        "p_from_f(x, 3, df)": stats.f.sf(x, 3, df),
        "p_from_f(x, df, 40)": stats.f.sf(x, df, 40),
        "p_from_chi2(x, df)": stats.chi2.sf(x, df),
        "p_from_chi2(df + x, df)": stats.chi2.sf(df + x, df),
        "p_from_z(x)": 2 * stats.norm.sf(x),
    }
    found = {text: value(text, x=float(x), df=float(df)) for text in expected}
    assert found == pytest.approx(expected, rel=1e-7, abs=1e-290)


@pytest.mark.parametrize("df", [1, 2.5, 30, 4000])
@pytest.mark.parametrize("x", [1e-6, 0.4, 3, 40, 900])
def test_a_p_value_is_closer_to_the_truth_than_the_error_that_a_proof_allows_for(x, df):
    with mpmath.workdps(40):
        half, unexplained = mpmath.mpf(df) / 2, df / (df + 3 * mpmath.mpf(x))
        expected = {
            "p_from_f(x, 3, df)": mpmath.betainc(half, 1.5, 0, unexplained, regularized=True),
            "p_from_chi2(x, df)": mpmath.gammainc(half, x / 2, regularized=True),
        }
    for text, truth in expected.items():
        computed = value(text, x=float(x), df=float(df))
        assert computed == pytest.approx(float(truth), rel=FLOAT_ERROR, abs=1e-290)


def test_every_function_says_what_it_means():
    assert [name for name, function in FUNCTIONS.items() if not function.__doc__] == []


def test_the_scores_of_a_confusion_matrix_match_scikit_learn():
    from sklearn import metrics

    actual, predicted = np.random.default_rng(0).integers(0, 3, (2, 90))
    predicted[:40] = actual[:40]
    expected = {
        "accuracy(m)": metrics.accuracy_score(actual, predicted),
        "kappa(m)": metrics.cohen_kappa_score(actual, predicted),
        "mcc(m)": metrics.matthews_corrcoef(actual, predicted),
        "mean(f1(m))": metrics.f1_score(actual, predicted, average="macro"),
        "precision(m, 1)": metrics.precision_score(actual, predicted, average=None)[1],
        "recall(m, 2)": metrics.recall_score(actual, predicted, average=None)[2],
    }
    matrix = metrics.confusion_matrix(actual, predicted)
    assert {text: value(text, m=matrix) for text in expected} == pytest.approx(expected)


def test_pint_knows_every_everyday_unit():
    words = word_lists("formula")
    prefixed = words["prefixed_unit"].pattern.partition("<unit>")[2].strip(")").replace("?", "")
    for unit in (*words["unprefixed_unit"].words, *prefixed.split("|")):
        assert dimension(unit).powers, unit


def test_pint_scipy_and_mpmath_wait_until_a_formula_needs_them():
    code = (
        "import sys, hipot.formula.identities, hipot.formula.numeric, hipot.formula.units;"
        "assert not {'pint', 'scipy', 'mpmath'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
