"""The machinery that turns a spec's properties into searches."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import Phase, Verbosity, settings
from hypothesis.database import DirectoryBasedExampleDatabase
from hypothesis.internal.conjecture import providers

from hipot.checks.cases import all_cases
from hipot.checks.falsify import NO_SHRINKING, PropertySearch, ShrinkLimit, falsify
from hipot.formula.syntax import FormulaError
from hipot.implementations import CALLABLE
from hipot.reasons import UnmetComparison
from hipot.report.wording import fault_text
from hipot.spec.equations import Declared
from hipot.spec.loader import bundled_specs, load_spec

HEAD = "format: 1\nid: toy\ntitle: Toy\ncitation: None\n"
EQUATION = """
equations:
  share:
    where: Eq 1
    formula: a / (a + b)
    inputs: {a: {range: [1, 9]}, b: {range: [1, 9]}}
    implemented_by: mae
    examples: 30
    properties: [%s]
"""


@pytest.fixture
def cases(tmp_path):
    def load(text):
        (tmp_path / "toy.spec.yaml").write_text(HEAD + text)
        return all_cases(load_spec(tmp_path / "toy.spec.yaml"))

    return load


@pytest.fixture
def search(cases):
    """Tests one property, in which `mae` is the given function."""

    def run(fields, function=None, **options):
        (case,) = cases(f"properties: [{{id: it, where: Eq 1, {fields}}}]")
        return falsify(case, CALLABLE | {"mae": function}, **options)

    return run


def share(a, b):
    return a / (a + b)


KINDS = {
    "increasing_in": ("a", share, lambda a, b: (a - 3) ** 2),
    "decreasing_in": ("b", share, lambda a, b: b),
    "bounded": ("[0, 1]", share, lambda a, b: a / 8),
    "symmetric_in": ("[a, b]", np.hypot, share),
    "sums_to": ("1", lambda a, b: np.array([a, b]) / (a + b), lambda a, b: np.array([a, b]) / 2),
    "scales_with": ("{inputs: [a, b], power: 0}", share, lambda a, b: a / (a + b + 1e-12)),
    "inverse_of": (
        "{input: a, formula: b * result / (1 - result)}",
        share,
        lambda a, b: share(b, a),
    ),
}


@pytest.mark.parametrize("kind", Declared.model_fields)
def test_each_kind_of_property_tells_right_from_wrong(kind, cases):
    value, right, wrong = KINDS[kind]
    _, case = cases(EQUATION % f"{{{kind}: {value}}}")
    assert falsify(case, {"mae": right}).fault is None
    refuted = falsify(case, {"mae": wrong}, shrinking=NO_SHRINKING)
    assert refuted.fault
    assert not refuted.crashed


@pytest.mark.parametrize("wrong", [np.nan, np.inf, 0.5 + 1e-8, np.array([0.5, 0.6])])
def test_an_implementation_must_equal_its_equation(wrong, cases):
    (case,) = cases(EQUATION % "")
    assert falsify(case, {"mae": share}).examples == 30 + 4  # and both ends of two ranges
    assert falsify(case, {"mae": lambda a, b: wrong}).inputs == {"a": 1, "b": 1}


def test_a_counterexample_is_the_smallest(search):
    result = search("inputs: {x: {range: [0, 100], shape: [n]}}, check: max(x) < 37")
    assert (result.inputs, result.smallest) == ({"x": [37]}, True)
    assert result.fault == UnmetComparison(
        left="max(x)", comparison="<", right="37", values=(37, 37), literal="right"
    )
    assert fault_text(result.fault) == "max(x) is 37, not below 37"


def test_a_signal_is_cut_down_to_the_samples_that_matter(search):
    result = search("inputs: {x: {signal: true}}, check: 'count_turns(x, 0) <= 25'")
    assert len(result.inputs["x"]) == 28  # 26 turns and two ends


def test_shrinking_can_be_cut_short(search):
    result = search("inputs: {x: {range: [0, 100]}}, check: x < 37", shrinking=NO_SHRINKING)
    assert result.inputs["x"] >= 37
    assert not result.smallest


def test_a_count_of_tries_limits_shrinking(search):
    def tried(shrinking):
        inputs = []
        fields = "inputs: {x: {signal: true}}, check: mae(x) < 20"
        result = search(fields, lambda x: inputs.append(x) or x.sum(), shrinking=shrinking)
        return len(inputs), result.smallest

    unshrunk, _ = tried(NO_SHRINKING)
    assert tried(ShrinkLimit(tries=7)) == (unshrunk + 7, False)


@pytest.mark.parametrize(("limit", "holds"), [(37, False), (101, True)])
def test_running_out_of_time_never_changes_a_verdict(search, limit, holds):
    fields = f"inputs: {{x: {{range: [0, 100]}}}}, check: x < {limit}"
    hurried, unhurried = search(fields, shrinking=ShrinkLimit(seconds=0)), search(fields)
    assert (hurried.fault is None, hurried.examples) == (holds, unhurried.examples)
    assert not hurried.smallest


def test_without_the_private_method_of_hypothesis_a_counterexample_is_not_shrunk(
    search, monkeypatch
):
    fields = "inputs: {x: {range: [0, 100], shape: [n]}}, check: max(x) < 37"
    unshrunk = search(fields, shrinking=NO_SHRINKING)
    monkeypatch.delattr(providers.HypothesisProvider, "_maybe_draw_constant")
    assert search(fields) == unshrunk
    assert unshrunk.fault
    assert not unshrunk.smallest


def test_a_search_is_repeatable_and_leaves_no_files(search, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fields = "inputs: {x: {signal: true}}, check: sum(x) < 20"
    assert search(fields, shrinking=NO_SHRINKING) == search(fields, shrinking=NO_SHRINKING)
    assert [path.name for path in tmp_path.iterdir()] == ["toy.spec.yaml"]


def test_no_loaded_module_changes_what_is_drawn(search, tmp_path, monkeypatch):
    fields = "inputs: {x: {range: [0, 9000]}}, check: mae(x) >= 0"
    before, after = [], []
    search(fields, lambda x: before.append(x) or x)
    (tmp_path / "constants_of_mine.py").write_text("LIMITS = [4321, 4321.0, 77.5]")
    monkeypatch.syspath_prepend(tmp_path)
    __import__("constants_of_mine")
    search(fields, lambda x: after.append(x) or x)
    assert before == after
    assert np.diff(sorted(before)).max() < 3 * 9000 / 100  # No stretch of the range is left out.


# Shrinking this makes Hypothesis ask for new choices, which its own provider would take in part
# from the constants of loaded modules.
SEARCH_IN_A_PROCESS = """
import hashlib, importlib, sys
from pathlib import Path
from hipot.checks.cases import all_cases
from hipot.checks.falsify import falsify
from hipot.spec.loader import load_spec

assert "hypothesis" not in sys.modules
for module in sys.argv[1:]:
    importlib.import_module(module)
seen = hashlib.sha256()
def total(*arrays):
    seen.update(b"".join(array.tobytes() for array in arrays))
    return sum(array.sum() for array in arrays)
for case in all_cases(load_spec(Path("toy.spec.yaml"))):
    print(falsify(case, {"mae": total}), seen.hexdigest())
"""


@pytest.mark.slow
def test_examples_and_counterexample_are_the_same_in_every_process(cases, tmp_path):
    inputs = "{x: {range: [0, 9000], shape: [12 - n]}, y: {signal: true}}"
    fields = f"inputs: {inputs}, sizes: {{n: [0, 9]}}, check: 'mae(x, y) < 50000'"
    signal = "inputs: {y: {signal: true}}, check: 'mae(y) < %d'"
    tests = [fields, *(signal % limit for limit in (100, 300, 500, 1000, 2000))]
    listed = ", ".join(f"{{id: p{n}, where: Eq 1, {test}}}" for n, test in enumerate(tests))
    cases(f"properties: [{listed}]")
    (tmp_path / "constants_of_mine.py").write_text(f"LIMITS = {[*range(101, 9000, 37)]}")
    command = [sys.executable, "-B", "-c", SEARCH_IN_A_PROCESS]
    plain, with_constants = (
        subprocess.check_output([*command, *modules], cwd=tmp_path, text=True)
        for modules in ([], ["constants_of_mine"])
    )
    assert "smallest=True" in plain
    assert plain == with_constants
    assert {path.name for path in tmp_path.iterdir()} == {"toy.spec.yaml", "constants_of_mine.py"}


def test_the_users_hypothesis_profile_has_no_say_and_is_left_alone(search, tmp_path, capsys):
    fields = "inputs: {x: {range: [0, 100], shape: [n]}}, check: sum(x) < 250"
    expected, ours = search(fields), settings.default
    database = DirectoryBasedExampleDatabase(tmp_path / "examples")
    theirs = settings(
        max_examples=1,
        phases=[Phase.explicit],
        verbosity=Verbosity.debug,
        deadline=0.001,
        derandomize=False,
        database=database,
    )
    settings.register_profile("theirs", theirs)
    settings.register_profile("ours", ours)
    settings.load_profile("theirs")
    try:
        assert search(fields) == expected
        assert settings.default.max_examples == 1
    finally:
        settings.load_profile("ours")
    assert capsys.readouterr() == ("", "")
    assert not (tmp_path / "examples").exists()


@pytest.mark.parametrize(
    ("inputs", "is_wrong"),
    [
        ("x: {range: [-3, 7]}, y: {range: [-3, 7]}", lambda x, y: x == 7 and y == 0),
        ("x: {range: [-3, 7]}, y: {range: [-3, 7]}", lambda x, y: x == -3 and y > 1),
        ("x: {range: [-3, 7]}, y: {range: [-3, 7]}", lambda x, y: x == y and 0 < x < 7),
        ("x: {range: [-3, 7], shape: [n]}, y: {range: [0, 1]}", lambda x, y: x.any() > x.all()),
        ("x: {range: [1e-15, 1e9]}, y: {range: [0, 1]}", lambda x, y: 1e-12 < x < 1e-11),
        ("x: {range: [0, 1000]}, y: {range: [0, 1000]}", lambda x, y: 0 < x + y < 2),
    ],
    ids=["end and zero", "end", "tie", "zero among others", "one decade of many", "near zero"],
)
def test_faults_that_even_draws_would_miss_are_found(inputs, is_wrong, search):
    fields = f"inputs: {{{inputs}}}, check: 'mae(x, y) == 0'"
    assert search(fields, lambda x, y: float(is_wrong(x, y)), shrinking=NO_SHRINKING).fault


def test_a_failure_that_does_not_repeat_is_still_reported(search):
    answers = iter([0, 0, 1])
    result = search("inputs: {x: {range: [0, 1]}}, check: mae(x) == 0", lambda x: next(answers, 0))
    assert (result.examples, result.fault.values, result.smallest) == (3, (1, 0), False)


def test_a_fault_that_is_not_a_number_survives_json(search):
    result = search("inputs: {x: {range: [0, 1]}}, check: mae(x) == 0", lambda x: np.inf)
    assert PropertySearch.model_validate_json(result.model_dump_json()) == result


def test_a_small_domain_of_whole_numbers_is_tried_in_full(search):
    inputs = "inputs: {x: {range: [-40, 40], whole: true}, y: {range: [0, 50], whole: true}}"
    assert search(f"{inputs}, check: abs(x + 17) + abs(y - 33) > 0").inputs == {"x": -17, "y": 33}
    assert search(f"{inputs}, check: y >= 0").examples == 81 * 51


def test_a_fault_of_long_arrays_is_found_and_cut_down(search):
    inputs = "inputs: {x: {range: [0, 1], shape: [n]}}, sizes: {n: [1, 1100]}"
    assert search(f"{inputs}, check: count(x) <= 1024").inputs == {"x": [0] * 1025}


@pytest.mark.parametrize("span", ["[1e-12, 1e-6]", "[-0.37, 5.21]", "[3, 3]", "[-1e300, 1e300]"])
def test_draws_keep_to_their_declaration(span, search):
    drawn = []
    inputs = (
        f"x: {{range: {span}}}, y: {{range: [1, 4], whole: true, shape: [n], increasing: true}}"
    )
    search(f"inputs: {{{inputs}}}, check: 'mae(x, y) == 0'", lambda *xy: drawn.append(xy) or 0)
    xs = [x for x, _ in drawn]
    assert [min(xs), max(xs)] == json.loads(span)
    assert all((np.diff(y) >= 1).all() and set(y) <= {1, 2, 3, 4} for _, y in drawn)


def test_an_error_is_told_from_a_wrong_value(search):
    result = search("inputs: {x: {range: [0, 1]}}, check: mae(x) == x", lambda x: int("no"))
    assert result.crashed


def test_a_property_that_tests_nothing_is_an_error(search):
    with pytest.raises(FormulaError, match="nothing was tested"):
        search("inputs: {x: {range: [0, 9], whole: true}}, when: x > 9, check: x == 0")


@pytest.mark.slow
def test_a_changed_constant_fails_the_implementation(hipot, tmp_path):
    copy = shutil.copytree(bundled_specs()["anfis-paper-life"].parent, tmp_path / "copy")
    equations, out = copy / "equations.yaml", tmp_path / "out"

    def run():
        status = hipot("run", copy, "--only", "chendong/implementation", "--out", out).status
        (claim,) = json.loads((out / "results.json").read_text())["claims"]
        return status, claim["verdict"]

    assert run() == (0, "holds")
    equations.write_text(equations.read_text().replace("(furan) - 1.51)", "(furan) - 1.52)"))
    assert run() == (1, "fails")


ARRAY = "inputs: {x: {range: [%s], shape: [n]}}, sizes: {n: [2, 40]}"
PAIR = "inputs: {a: {range: [%s]}, b: {range: [%s]}}"


@pytest.mark.parametrize("ends", ["0, 1", "-50, 150", "0.1, 7.3", "1e-12, 1e-9", "1e-3, 1e6"])
@pytest.mark.parametrize(
    "check",
    [
        "std(x) <= max(x) - min(x)",
        "std(x + 273.15) == std(x)",
        "sum(x - mean(x)) == 0",
        "mean(x ** 2) - mean(x) ** 2 == mean((x - mean(x)) ** 2)",
        "mean(x ** 2) - mean(x) ** 2 >= 0",
        "sin(x) + sin(x + 2 * pi / 3) + sin(x - 2 * pi / 3) == 0",
    ],
)
def test_rounding_noise_refutes_no_identity(search, check, ends):
    assert search(f"{ARRAY % ends}, check: '{check}'").fault is None


@pytest.mark.parametrize(
    ("ends", "check"),
    [
        ("0, 1", "a - 1e-13 >= 0"),
        ("0, 1", "a * a > 0"),
        ("0, 1", "sign(a) == 1"),
        ("0, 1", "(1 if a == b else 0) == 0"),
        ("0, 1", "1e-20 * a == 1.00001e-20 * a"),
        ("0, 1", "sqrt(a) >= 1e-4"),
        ("0, 1", "1 / a <= 1e12"),
        ("0, 5", "floor(a) <= 4"),
        ("1, 2", "sign((a + b) - a - b) == 1"),
        ("1, 2", "(1 if sin(a) ** 2 + cos(a) ** 2 > 1 else 0) == 1"),
        ("25, 40", "(exp(a) + exp(-a)) ** 2 - (exp(a) - exp(-a)) ** 2 == 1000"),
        ("1e15, 1e18", "sqrt(a + 1) - sqrt(a) == 1 / sqrt(a)"),
        ("0, 1", "sqrt(a - 0.5) >= 0"),
        ("700, 800", "exp(exp(exp(a))) <= 1"),
        ("1e-12, 1e-9", "a + b == a"),
        ("300, 400", "4e10 * exp(-15000 / a) == 4e10 * exp(-15000 / (a + 0.001))"),
    ],
)
def test_a_small_or_sudden_miss_is_not_taken_for_noise(search, ends, check):
    assert search(f"{PAIR % (ends, ends)}, check: '{check}'").fault


@pytest.mark.parametrize(
    ("check", "holds"),
    [("sin(pi * n) == 0", True), ("round(n / 2) == floor(n / 2)", False), ("n / 3 <= 16", False)],
)
def test_noise_is_told_from_a_miss_among_whole_numbers(search, check, holds):
    result = search(f"inputs: {{n: {{range: [0, 49], whole: true}}}}, check: {check}")
    assert (result.fault is None) == holds


@pytest.mark.parametrize(
    ("ends", "check"),
    [
        ("0, 0.001", "1 - cos(a) == 2 * sin(a / 2) ** 2"),
        ("0, 1e-6", "exp(a) - 1 >= a"),
        ("0, 600", "55 * (1 - exp(-a / 7)) < 55"),
        ("0, 50", "tanh(a) < 1"),
        ("0, 2000", "ln(exp(a)) == a"),
        ("-2000, 2000", "0 <= exp(a) / (1 + exp(a)) <= 1"),
        ("1, 9", "sqrt((a + b) ** 2 - a ** 2 - 2 * a * b - b ** 2) == 0"),
        ("1, 9", "sign(a / 3 * 3 - a) == 0"),
    ],
)
def test_cancellation_saturation_and_overflow_refute_nothing(search, ends, check):
    assert search(f"{PAIR % (ends, ends)}, check: '{check}'").fault is None


def test_noise_does_not_excuse_code(search):
    noise = np.random.default_rng(0).normal
    fields = "inputs: {x: {range: [1, 2]}}, check: mae(x) == x"
    assert search(fields, lambda x: x + noise(scale=1e-6), shrinking=NO_SHRINKING).fault


@pytest.mark.parametrize("shape", ["[]", "[n]"])
@pytest.mark.parametrize(("ends", "decimals"), [("0, 1000", 2), ("0, 1", 7), ("0.01, 500", 6)])
def test_inputs_have_more_digits_than_code_might_keep(search, ends, decimals, shape):
    fields = f"inputs: {{x: {{range: [{ends}], shape: {shape}}}}}, check: mae(x) == x"
    assert search(fields, lambda x: np.round(x, decimals)).fault
