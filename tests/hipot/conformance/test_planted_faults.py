"""Planted faults are caught by the property named beside them, and correct code is not accused."""

# A table reads best with one row to a line.
# ruff: noqa: E501

import math
import random
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline
from scipy.special import expit

from hipot.conformance import grading
from hipot.conformance.interfaces import INTERFACES, find_interface
from hipot.conformance.isolation import invoke, signature_of
from hipot.conformance.outcomes import CodeGrade
from hipot.conformance.presentation import problem_text
from hipot.errors import InputError
from hipot.spec.equations import Input
from hipot.trials.host import CodeLocation
from oilpaper import metrics
from oilpaper.anfis import membership
from oilpaper.emd import decompose


def graded(interface, function, **options):
    """Without a process of its own, which `test_grade_command.py` covers."""
    code = SimpleNamespace(
        target=CodeLocation("mine", "function"),
        signature=partial(signature_of, function),
        call=partial(invoke, function),
    )
    return list(grading.outcomes(find_interface(interface), code, **{"shrink": False} | options))


@pytest.fixture
def only(monkeypatch):
    """Grades by the first property whose id ends so."""
    cases_for = grading.cases_for

    def grade(interface, function, ending, **options):
        def chosen(interface):
            return dict(
                [item for item in cases_for(interface).items() if item[0].endswith(ending)][:1]
            )

        monkeypatch.setattr(grading, "cases_for", chosen)
        (outcome,) = graded(interface, function, **options)
        assert outcome.id.endswith(ending)
        return outcome

    return grade


def textbook_emd(x):
    """Huang's sifting on SciPy's splines, with flat ends and lists for results."""

    def turns(h):
        moves = np.flatnonzero(np.abs(np.diff(h)) > 1e-13 * np.abs(x).max())
        rising = np.diff(h)[moves] > 0
        at = np.flatnonzero(rising[1:] != rising[:-1])
        return (moves[at] + 1 + moves[at + 1]) / 2, h[moves[at + 1]]

    def envelope(times, heights):
        times, heights = np.r_[-1, times, len(x)], np.r_[heights[0], heights, heights[-1]]
        return CubicSpline(times, heights, bc_type="natural")(np.arange(len(x)))

    imfs, residue = [], x
    while len(turns(residue)[0]) > 2:
        h = residue
        for _ in range(1000):
            times, heights = turns(h)
            if len(times) < 2:
                break
            mean = (envelope(times[::2], heights[::2]) + envelope(times[1::2], heights[1::2])) / 2
            alternates = (heights[1:] * heights[:-1] < 0).all()
            if alternates and np.linalg.norm(mean) < 0.02 * np.linalg.norm(h):
                break
            h = h - mean
        imfs.append(h.tolist())
        residue = residue - h
    return imfs, residue.tolist()


def emd_with(change):
    return lambda x: change(*decompose(x))


def emd_in_place(x):
    imfs, _ = decompose(x)
    x -= imfs.sum(axis=0)
    return imfs, x


def lstm(x, h, c, *weights, order=(0, 1, 2, 3), gate=expit, squash=np.tanh, forget_bias=0):
    f, i, g, o = (weights[k] @ np.r_[h, x] + weights[4 + k] for k in order)
    c = gate(f + forget_bias) * c + gate(i) * np.tanh(g)
    return gate(o) * squash(c), c


def single_lstm(*arguments, **options):
    """As a framework would: float32, with a batch axis."""
    return [state[None] for state in lstm(*map(np.float32, arguments), **options)]


def hard_sigmoid(z):
    return np.clip(z / 5 + 0.5, 0, 1)


def layers(x, premises, consequents, *, join=np.multiply, share=lambda w: w / w.sum(), half=0.5):
    degrees = np.exp(-half * ((x[:, None] - premises[..., 1]) / premises[..., 0]) ** 2)
    strengths = degrees[0]
    for row in degrees[1:]:
        strengths = join(strengths[:, None], row).ravel()
    weighted = share(strengths) * (consequents[:, :-1] @ x + consequents[:, -1])
    return degrees, strengths, share(strengths), weighted, weighted.sum()


def sugeno(*arguments, **options):
    return layers(*arguments, **options)[-1]


def life(dp, celsius, constant, *, kelvin=273, hours=8760, end=200):
    return (dp - end) / (end * dp) / constant / hours * math.exp(111e3 / 8.314 / (celsius + kelvin))


def shape(kind, x, params):
    """Ours, with the corners interpolated in place of being ramped."""
    if kind in ("trimf", "trapmf"):
        return np.interp(x, params, [0, *[1] * (len(params) - 2), 0]).tolist()
    return membership(kind, x, params)


def scaled_forecast(series, start, *, fit_on):
    known = fit_on(series, start)
    return known.mean() + 0.9 * (series[start - 1 : -1] - known.mean())


def smoothed(series, start, **options):
    return pd.Series(series).rolling(3, min_periods=1, **options).mean().shift()[start:]


def filled(series, start, *, fill):
    return fill(pd.Series(series)).shift()[start:]


def noisy_forecast(series, start):
    return series[start - 1 : -1] + np.random.default_rng().normal(0, 0.1, len(series) - start)


# fmt: off
FAULTS = {
    "a dropped residue": ("emd", "modes-sum-to-signal", emd_with(lambda m, r: (m, 0 * r))),
    "the residue also among the modes": ("emd", "modes-sum-to-signal", emd_with(lambda m, r: ([*m, r], r))),
    "no modes": ("emd", "residue-does-not-oscillate", lambda x: ([], x)),
    "the signal as one mode": ("emd", "extrema-match-crossings", lambda x: ([x], 0 * x)),
    "a ramp as a mode": ("emd", "trend-is-all-residue", emd_with(lambda m, r: ([*m, r], 0 * r))),
    "an absolute threshold": ("emd", "scale-carries-through", lambda x: decompose(x) if np.ptp(x) > 1e-3 else ([], x)),
    "one sift": ("emd", "envelope-mean-vanishes", partial(decompose, sifts=1)),
    "a cap of two modes": ("emd", "residue-does-not-oscillate", partial(decompose, max_imfs=2)),
    "slowest mode first": ("emd", "tones-are-recovered", emd_with(lambda m, r: (m[::-1], r))),
    "the mean left in a mode": ("emd", "offset-goes-to-residue", emd_with(lambda m, r: ([m[0] + r.mean(), *m[1:]], r - r.mean()))),
    "rectified modes": ("emd", "sign-carries-through", emd_with(lambda m, r: (abs(m), r + (m - abs(m)).sum(axis=0)))),
    "modes as columns": ("emd", "modes-sum-to-signal", emd_with(lambda m, r: (m.T, r))),
    "sifting in the caller's array": ("emd", "modes-sum-to-signal", emd_in_place),
    "a scaler fitted on the whole series": ("forecast-pipeline", "no-look-ahead", partial(scaled_forecast, fit_on=lambda s, _: s)),
    "a centred moving average": ("forecast-pipeline", "no-look-ahead", partial(smoothed, center=True)),
    "interpolated gaps": ("forecast-pipeline", "no-look-ahead", partial(filled, fill=pd.Series.interpolate)),
    "the answer itself": ("forecast-pipeline", "no-look-ahead", lambda s, start: s[start:]),
    "whole-series EMD": ("forecast-pipeline", "no-look-ahead", lambda s, start: (s - decompose(s).imfs[0])[start - 1 : -1]),
    "a shuffled split": ("forecast-pipeline", "no-look-ahead", partial(scaled_forecast, fit_on=lambda s, start: np.array(random.sample(list(s), start)))),
    "later steps fed the truth": ("forecast-pipeline", "no-look-ahead", lambda s, start: np.lib.stride_tricks.sliding_window_view(s[start - 1 : -1], 6)),
    "one forecast too few": ("forecast-pipeline", "no-look-ahead", lambda s, start: s[start:-1]),
    "swapped forget and input gates": ("lstm-cell", "forget_gate/implementation", partial(lstm, order=(1, 0, 2, 3))),
    "swapped candidate and output": ("lstm-cell", "candidate/implementation", partial(lstm, order=(0, 1, 3, 2))),
    "a cell state that is not squashed": ("lstm-cell", "output_gate/implementation", partial(lstm, squash=np.positive)),
    "a hard sigmoid": ("lstm-cell", "input_gate/implementation", partial(lstm, gate=hard_sigmoid)),
    "a hard sigmoid in float32": ("lstm-cell", "lstm-step", partial(single_lstm, gate=hard_sigmoid)),
    "a hidden forget bias": ("lstm-cell", "forget_gate/implementation", partial(lstm, forget_bias=1)),
    "swapped states": ("lstm-cell", "lstm-step", lambda *given: lstm(*given)[::-1]),
    "an unnormalised layer": ("sugeno", "layer5/implementation", partial(sugeno, share=np.positive)),
    "an epsilon in the normaliser": ("sugeno", "layer5/bounded", partial(sugeno, share=lambda w: w / (w.sum() + 1e-8))),
    "minimum for product": ("sugeno", "grid-inference", partial(sugeno, join=np.minimum)),
    "the constant first": ("sugeno", "grid-inference", lambda x, p, c: sugeno(x, p, np.roll(c, -1, axis=1))),
    "shares of the strongest rule": ("anfis-layers", "layer3/sums-to", partial(layers, share=lambda w: w / w.max())),
    "a Gaussian layer without its half": ("anfis-layers", "layer1/implementation", partial(layers, half=1)),
    "every kind a Gaussian": ("membership", "trimf-definition", lambda _, x, p: np.exp(-((x - p[1]) ** 2))),
    "a triangle below zero": ("trimf", "trimf-definition", lambda x, a, b, c: np.minimum((x - a) / (b - a), (c - x) / (c - b))),
    "a trapezoid above one": ("trapmf", "trapmf-definition", lambda x, a, b, c, d: np.minimum((x - a) / (b - a), (d - x) / (d - c)).clip(0)),
    "b for 2b": ("gbellmf", "gbellmf-definition", lambda x, a, b, c: 1 / (1 + abs((x - c) / a) ** b)),
    "variance for sigma": ("gaussmf", "gaussmf-definition", lambda x, p: np.exp(-((x - p[1]) ** 2) / (2 * p[0]))),
    "one width for both sides": ("gauss2mf", "gauss2mf-definition", lambda x, p: membership("gauss2mf", x, p[[0, 1, 0, 3]])),
    "a negative degree": ("dsigmf", "dsigmf-bounded", lambda x, a1, c1, a2, c2: expit(a1 * (x - c1)) - expit(a2 * (x - c2))),
    "two rising sigmoids": ("psigmf", "psigmf-definition", lambda x, a1, c1, a2, c2: expit(a1 * (x - c1)) * expit(-a2 * (x - c2))),
    "a natural logarithm": ("chendong", "chendong/implementation", lambda f: (1.51 - math.log(f)) / 0.0035),
    "a flipped sign": ("chendong", "decreasing-in-furan", lambda f: (math.log10(f) - 1.51) / 0.0035),
    "ppb for ppm": ("chendong", "inverse-in-furan", lambda f: (1.51 - math.log10(f / 1000)) / 0.0035),
    "ppm for ppb": ("stebbins", "stebbins/implementation", lambda f: (4.51 - math.log10(880 * f)) / 0.0035),
    "no 0.88": ("stebbins", "stebbins/implementation", lambda f: (4.51 - math.log10(f)) / 0.0035),
    "life used for life left": ("remaining-life", "increasing-in-dp", lambda dp: (2.903 - math.log10(dp)) / 0.00602),
    "the ratio upside down": ("chain-scissions", "decreasing-in-dp_t", lambda start, dp: dp / start - 1),
    "celsius for kelvin": ("scission-rate", "ageing/implementation", lambda t, a: a * math.exp(-111e3 / 8.314 / t)),
    "days for years": ("arrhenius-life", "life/implementation", partial(life, hours=24)),
    "another end of life": ("arrhenius-life", "life/implementation", partial(life, end=250)),
    "a sum of squares": ("mse", "loss/implementation", lambda a, p: ((a - p) ** 2).sum()),
    "a last batch of 1,024 dropped": ("mae", "absolute_error/implementation", lambda a, p: abs(a - p)[: len(a) // 1024 * 1024 or None].mean()),
    "a mean of batch means": ("mse", "loss/implementation", lambda a, p: np.mean([metrics.mse(a[i : i + 512], p[i : i + 512]) for i in range(0, len(a), 512)])),
    "no root": ("rmse", "scales-with-t-f", metrics.mse),
    "an epsilon under the root": ("rmse", "pdc-residual-lstm/squared_error/implementation", lambda a, p: math.sqrt(metrics.mse(a, p) + 1e-20)),
    "errors that cancel": ("mae", "absolute_error/implementation", lambda a, p: abs((a - p).mean())),
    "a median": ("mae", "absolute_error/implementation", lambda a, p: np.median(abs(a - p))),
    "dividing by the forecast": ("mape", "percentage_error/implementation", lambda a, p: 100 * np.mean(abs((a - p) / p))),
    "the misprinted denominator": ("smape", "symmetric-in-t-f", lambda a, p: 100 * np.mean(abs(a - p) / abs(p))),
    "no magnitudes": ("smape", "symmetric-error-of-any-sign", lambda a, p: 200 * np.mean(abs(a - p) / (a + p))),
    "no conduction": ("polarization-current", "charging_current/implementation", lambda f, _, c, u: c * u * f),
    "kilovolts": ("conductivity", "inverse-in-i_dc", lambda i, c, u: 8.854e-12 * i / (c * u / 1000)),
}

CORRECT = {
    "a fit on the past": ("forecast-pipeline", partial(scaled_forecast, fit_on=lambda s, start: s[:start])),
    "a trailing average": ("forecast-pipeline", smoothed),
    "held gaps": ("forecast-pipeline", partial(filled, fill=pd.Series.ffill)),
    "a random forecast that can be seeded": ("forecast-pipeline", lambda s, start: s[start - 1 : -1] + random.random()),
    "six steps from each origin": ("forecast-pipeline", lambda s, start: [[s[t - 1]] * 6 for t in range(start, len(s) - 5)]),
    "six steps with a channel": ("forecast-pipeline", lambda s, start: np.repeat(s[start - 1 : -1, None, None], 6, axis=1)),
    "a generator": ("forecast-pipeline", lambda s, start: (s[t - 1] for t in range(start, len(s)))),
    "a NumPy cell": ("lstm-cell", lstm),
    "a float32 cell": ("lstm-cell", single_lstm),
    "a plain grid": ("sugeno", sugeno),
    "plain layers": ("anfis-layers", layers),
    "interpolated corners": ("membership", shape),
    "separate corners": ("trimf", lambda x, a, b, c: np.minimum((x - a) / (b - a), (c - x) / (c - b)).clip(0)),
    "a trapezoid with an option": ("trapmf", lambda x, p, low=0, high=1, extra=None: np.interp(x, p, [low, high, high, low])),
    "the centre first": ("gaussmf", lambda x, mean, sigma: np.exp(-0.5 * ((x - mean) / sigma) ** 2)),
    "the width first": ("gaussmf", lambda x, sigma=1, c=0: np.exp(-0.5 * ((x - c) / sigma) ** 2)),
    "both widths first": ("gauss2mf", lambda x, s1, s2, c1, c2: membership("gauss2mf", x, [s1, c1, s2, c2])),
    "the size of the difference": ("dsigmf", lambda x, a1, c1, a2, c2: abs(expit(a1 * (x - c1)) - expit(a2 * (x - c2)))),
    "logarithms by another base": ("chendong", lambda f: (1.51 - math.log(f, 10)) / 3.5e-3),
    "Stebbins through Chendong": ("stebbins", lambda f: [(1.51 - math.log10(0.88e-3 * f)) / 0.0035]),
    "life in float32": ("remaining-life", lambda dp: 100 + (np.log10(np.float32(dp)) - 2.903) / 0.00602),
    "a common denominator": ("chain-scissions", lambda start, dp: (start - dp) / dp),
    "a rate as one exponential": ("scission-rate", lambda t, a: math.exp(math.log(a) - 111e3 / 8.314 / (t + 273))),
    "life rearranged": ("arrhenius-life", life),
    "a dot product": ("mse", lambda a, p: (a - p) @ (a - p) / len(a)),
    "a distance": ("rmse", lambda a, p: math.dist(a, p) / math.sqrt(len(a))),
    "an exact sum": ("mae", lambda a, p: math.fsum(abs(a - p)) / len(a)),
    "a fraction": ("mape", lambda a, p: np.mean(abs(a - p) / abs(a))),
    "percent with a count": ("mape", metrics.mape),
    "a loop": ("smape", lambda a, p: sum(200 * abs(x - y) / (abs(x) + abs(y)) for x, y in zip(a, p, strict=True)) / len(a)),
    "a rounded permittivity": ("polarization-current", lambda f, s, c, u: c * u * f + c * u * s / 8.85e-12),
    "another rounding": ("conductivity", lambda i, c, u: i / u * 8.854e-12 / c),
}
# fmt: on


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault, only):
    interface, name, function = FAULTS[fault]
    outcome = only(interface, function, name)
    assert not outcome.passed
    assert outcome.cause != "crash", outcome.fault  # That would be a slip in the fault itself.


def test_every_interface_has_a_planted_fault():
    assert {fault[0] for fault in FAULTS.values()} == {interface.name for interface in INTERFACES}


@pytest.mark.parametrize("name", CORRECT)
def test_correct_code_passes(name):
    outcomes = graded(*CORRECT[name])
    assert outcomes
    assert [(outcome.id, outcome.fault) for outcome in outcomes if not outcome.passed] == []


@pytest.mark.slow
def test_an_independent_emd_passes():
    assert [
        (outcome.id, outcome.fault) for outcome in graded("emd", textbook_emd) if not outcome.passed
    ] == []


def test_a_pipeline_that_varies_when_seeded_is_undecided():
    outcomes = graded("forecast-pipeline", noisy_forecast)
    grade = CodeGrade(interface="forecast-pipeline", target="mine:f", properties=outcomes)
    assert (grade.passed, grade.status, outcomes[0].cause) == (False, 3, None)


def test_only_single_precision_gets_its_slack(only):
    assert only("lstm-cell", single_lstm, "lstm-step").allowance == "single-precision"
    assert not only("lstm-cell", partial(lstm, forget_bias=1e-6), "lstm-step").passed


@pytest.mark.parametrize("shrink", [False, True])
def test_shrinking_one_failure_does_not_change_the_verdicts_that_follow(shrink, monkeypatch):
    def life_left(dp):
        """Right in float32 below 800. Only shrinking comes to its one answer that is a float64."""
        if dp >= 800:
            return 1e-3 if dp == 800 else 0.0
        return 100 + (np.log10(np.float32(dp)) - 2.903) / 0.00602

    case = next(iter(grading.cases_for(find_interface("remaining-life")).values()))
    low_dp = case.test.model_copy(update={"inputs": {"dp": Input(range=(300, 700))}})
    cases = {"any dp": case, "low dp": case.model_copy(update={"test": low_dp})}
    monkeypatch.setattr(grading, "cases_for", lambda _: cases)
    first, second = graded("remaining-life", life_left, shrink=shrink)
    assert (first.passed, second.passed, second.allowance) == (False, True, "single-precision")


def test_an_order_of_parameters_is_never_guessed():
    with pytest.raises(InputError, match="adapts it"):
        graded("dsigmf", lambda x, b1, c1, b2, c2: x)  # scikit-fuzzy's, whose b is the centre


def test_no_membership_is_graded_against_another_library():
    for case in grading.cases_for(find_interface("membership")).values():
        assert "skfuzzy_membership" not in case.called


def test_an_assumption_can_be_replaced(only):
    rough = partial(decompose, sifts=3)
    assert not only("emd", rough, "vanishes").passed
    assert only("emd", rough, "vanishes", overrides={"envelope_tolerance": 50}).passed
    with pytest.raises(InputError, match='Did you mean "envelope_tolerance"'):
        only("emd", rough, "vanishes", overrides={"envelope_tol": 1})


@pytest.mark.parametrize(
    ("result", "phrase"),
    [
        (None, "returned None in place of real numbers"),
        ("1.0", "returned '1.0' in place"),
        (1j, "complex"),
        ([1, 2, 3], "shape (3,) as its result, not one number"),
        ([[1], [2, 3]], "unequal length"),
        (object(), "in place of real numbers"),
        (math.nan, "result is nan"),
    ],
)
def test_a_result_of_the_wrong_form_is_described(result, phrase, only):
    assert phrase in problem_text(only("chendong", lambda _: result, "implementation"))


@pytest.mark.parametrize(
    "fault",
    [
        "no modes",
        "slowest mode first",
        "sifting in the caller's array",
        "swapped states",
        "b for 2b",
        "every kind a Gaussian",
        "no root",
        "a centred moving average",
        "interpolated gaps",
    ],
)
def test_a_snippet_repeats_calls_that_were_graded(fault, only, monkeypatch):
    interface, name, function = FAULTS[fault]
    seen = []

    def recorded(*arguments):
        seen.append(repr([np.asarray(value).tolist() for value in arguments]))
        return function(*arguments)

    recorded.__signature__ = signature_of(function)
    snippet = only(interface, recorded, name, shrink=True).snippet
    tested, printed = set(seen), []
    seen.clear()
    monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(function=recorded))
    exec(snippet, {"print": lambda *values: printed.append(values)})
    assert seen
    assert set(seen) <= tested
    if interface == "forecast-pipeline":
        assert printed[0] != printed[1]
