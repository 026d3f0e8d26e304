"""`hipot names` is the manual's list of what a spec may name, so it must be whole."""

import json

from hipot.experiments.estimators import FAMILIES
from hipot.experiments.metrics import METRICS
from hipot.formula.functions import FUNCTIONS
from hipot.implementations import CALLABLE


def test_all_that_is_registered_is_listed_with_a_meaning(hipot):
    listed = json.loads(hipot("names", "--json").out)
    named = {kind: {entry["name"] for entry in entries} for kind, entries in listed.items()}
    assert named["functions"] == {*FUNCTIONS, "diff", "integral"}
    assert named["implementations"] == {*CALLABLE}
    assert named["estimators"] == {*FAMILIES} - {"network"}
    assert named["metrics"] == {name for registry in METRICS.values() for name in registry}
    assert [
        entry["name"] for entries in listed.values() for entry in entries if not entry["meaning"]
    ] == []


def test_a_function_shows_its_arguments(hipot):
    shown = hipot("names", "functions").out
    assert all(call in shown for call in ("p_from_f(f, df1, df2)", "min(x, ...)", "(x, [digits])"))
    assert "k-fold" not in shown


def test_one_name_shows_its_options_for_each_task(hipot):
    shown = " ".join(hipot("names", "standardise").out.split())
    assert "(for series) To a mean of 0" in shown
    assert "fit_on: One of all, train, past. By default train." in shown
    assert "fit_on: One of train, all. By default train." in shown
    assert "window: How much of the past" in hipot("names", "wavelet").out


def test_a_misspelt_name_gets_a_suggestion(hipot):
    finished = hipot("names", "kfold")
    assert finished.status == 2
    assert '"k-fold"' in finished.err
