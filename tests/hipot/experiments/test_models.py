"""From a spec's `models:` to families, and the mistakes that are refused on the way."""

import numpy as np
import pytest

from hipot.errors import InputError
from hipot.experiments.estimators import FAMILIES, TrainingExamples
from hipot.experiments.models import built_in_model, models_of
from hipot.experiments.study import merged_settings
from hipot.spec.loader import load_spec

LSTM = "layers: [{lstm: 4}, output]"
TABLE = "tables: {t: {where: Table 1, columns: [no, depth], rows: [[1, 3], [2, 5]]}}\n"


@pytest.fixture
def models(write_spec):
    def read(*lines, **training):
        body = TABLE + "models:\n" + "".join(f"  {line}\n" for line in lines)
        return models_of(load_spec(write_spec(body)), training)

    return read


def test_a_models_own_training_replaces_the_experiments(models):
    network = models(f"a: {{{LSTM}, training: {{epochs: 7}}}}", epochs=3, batch_size=8)["a"]
    assert (network.label, network.family.epochs, network.family.batch_size) == ("a", 7, 8)
    assert FAMILIES.parse(FAMILIES.dump(network.family)) == network.family


def test_a_model_for_each_printed_row_and_a_choice_among_them(models):
    by_name = models(
        'trees: {for_each: t, name: "trees-{no}", estimator: xgboost,'
        ' parameters: {max_depth: "{depth}"}}',
        "picked: {select: {over: [trees, least-squares], on: test}}",
    )
    assert [by_name[name].family.max_depth for name in ("trees-1", "trees-2")] == [3, 5]
    assert [m.name for m in by_name["picked"].candidates] == ["trees-1", "trees-2", "least-squares"]


def test_a_grid_gives_a_candidate_for_each_point(models):
    grid = "select: {over: {rate: [0.1, 0.01], units: [2, 4]}}"
    line = f'a: {{layers: [{{lstm: "{{units}}"}}, output], learning_rate: "{{rate}}", {grid}}}'
    last = models(line)["a"].candidates[3]
    assert (last.name, last.family.layers[0]) == ("a (rate=0.01, units=4)", {"lstm": 4})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("layers: [{lsmt: 4}, output]", 'is unknown. Did you mean "lstm"'),
        ("layers: [{dense: {units: 1, activation: tan}}]", 'Did you mean "tanh"'),
        ("layers: [{residual: [{lstm: 4}]}, flatten, output]", "Declare projection"),
        (f"{LSTM}, optimizer: RMSProp", 'Did you mean "rmsprop"'),
        (f"{LSTM}, learning_rate: 0.0", "greater than 0"),
        (f"{LSTM}, training: {{epoch: 3}}", 'Did you mean "epochs"'),
        (f'{LSTM}, learning_rate: "{{rate}}"', "no column or grid gives a value to {rate}"),
        (f"{LSTM}, parameters: {{max_depth: 3}}", 'belongs to a model with "estimator"'),
        (f"{LSTM}, estimator: xgboost", "either layers or an estimator"),
        ('layers: [{lstm: "{depth}"}, output], for_each: t', 'two models are named "a"'),
        ("label: A", "either layers or an estimator"),
        ("estimator: xgbost", 'Did you mean "xgboost"'),
        ("estimator: xgboost, parameters: {max_dept: 3}", 'Did you mean "max_depth"'),
        ("estimator: xgboost, parameters: {max_depth: 2.5}", "a whole number"),
        ("estimator: xgboost, parameters: {n_estimators: 1000000000}", "100000"),
        ("select: {over: [b]}", 'there is no model "b"'),
    ],
)
def test_mistakes_are_refused_with_their_line(models, fields, message):
    with pytest.raises(InputError, match=f"yaml:6: .*{message}"):
        models(f"a: {{{fields}}}")


def test_least_squares_is_numpys_at_any_scale():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(5000, 3)) * [1e-11, 1, 1e6], rng.normal(size=(5000, 2))
    design = np.column_stack([X / X.std(axis=0), np.ones(len(X))])
    with_constant = np.column_stack([X, np.full(len(X), 0.1)])
    fitted = built_in_model("least-squares").family.fit(TrainingExamples(with_constant, y), seed=0)
    expected = design @ np.linalg.lstsq(design, y)[0]
    np.testing.assert_allclose(fitted.predict(with_constant), expected, atol=1e-9)


def test_overlays_merge_mappings_but_replace_another_split():
    base = {"training": {"epochs": 9, "patience": 2}, "split": {"folds": 5}, "models": ["a"]}
    over = {"training": {"epochs": 1}, "split": {"holdout": 0.2}, "models": []}
    assert merged_settings(base, over) == over | {"training": {"epochs": 1, "patience": 2}}
