"""The statistical functions, against SciPy, mpmath and scikit-learn."""

import mpmath
import numpy as np
import pytest
from scipy import stats

from hipot.formula.evaluate import evaluate
from hipot.formula.numeric import NUMERIC
from hipot.formula.syntax import Formula
from hipot.rounding.search import FLOAT_ERROR


def value(text, **names):
    return evaluate(Formula.parse(text), names, NUMERIC)


def test_statistics_match_a_real_regression():
    random = np.random.default_rng(0)
    x = random.normal(size=(40, 3))
    y = x @ [0.4, 0.3, 0] + random.normal(size=40)
    correlation = stats.pearsonr(x[:, 0], y)
    assert value("p_from_r(r, 40)", r=correlation.statistic) == pytest.approx(correlation.pvalue)

    def squares(inputs):
        return np.linalg.lstsq(np.c_[np.ones(40), x[:, :inputs]], y)[1][0]

    r2 = {"one": 1 - squares(1) / squares(0), "full": 1 - squares(3) / squares(0)}
    adjusted = 1 - (squares(1) / 38) / (squares(0) / 39)
    assert value("adjusted_r2(one, 40, 1)", **r2) == pytest.approx(adjusted)
    cp = squares(1) / (squares(3) / 36) - 40 + 2 * 2
    assert value("mallows_cp(one, 1, full, 3, 40)", **r2) == pytest.approx(cp)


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
    computed = {text: value(text, x=float(x), df=float(df)) for text in expected}
    assert computed == pytest.approx(expected, rel=1e-7, abs=1e-290)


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
