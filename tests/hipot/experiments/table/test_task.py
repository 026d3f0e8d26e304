"""The expected scores come from calling scikit-learn directly, as a paper's script would."""

import json
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics, model_selection
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from hipot.errors import InputError
from hipot.experiments.estimators import FAMILIES, ScikitFamily, TrainingExamples
from hipot.report.figures import draw

random = np.random.default_rng(0)
X = (random.normal(size=(120, 2)) * [1, 50]).round(4)
SIGNAL = np.sin(2 * X[:, 0]) + X[:, 1] / 50
ROWS = pd.DataFrame(
    {
        "a": X[:, 0],
        "b": X[:, 1],
        "y": (SIGNAL + random.normal(0, 0.2, 120)).round(4),
        "fault": np.array([2, 9, 10])[
            np.digitize(SIGNAL + random.normal(0, 0.4, 120), [-0.5, 0.5])
        ],
        "site": np.arange(120) // 4,
    }
)
REGRESSION = "task: regression, data: {from: rows, inputs: [a, b], target: y}, "
CLASSES = "task: classification, data: {from: rows, inputs: [a, b], target: fault}, "
NEIGHBOURS = """pick: {estimator: KNeighborsRegressor, parameters: {n_neighbors: "{k}"},
    select: {over: {k: [1, 2, 3, 5, 8]}, on: %s}}"""


def test_a_holdout_with_the_papers_random_state_gives_its_scores(rerun):
    result = rerun(
        CLASSES + "split: {holdout: {test: 0.3, stratified: true, random_state: 42}}, "
        "models: [forest], metrics: {names: [accuracy, f1, recall, precision, kappa, mcc, "
        "balanced_accuracy], average: weighted}",
        "forest: {estimator: RandomForestClassifier, "
        "parameters: {n_estimators: 5, random_state: 1}}",
        rows=ROWS,
    )
    split = model_selection.train_test_split
    train, test, known, actual = split(
        X, ROWS.fault, test_size=0.3, stratify=ROWS.fault, random_state=42
    )
    guess = RandomForestClassifier(5, random_state=1).fit(train, known).predict(test)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        actual, guess, average="weighted"
    )
    others = (metrics.cohen_kappa_score, metrics.matthews_corrcoef, metrics.balanced_accuracy_score)
    expected = [
        np.mean(actual == guess),
        f1,
        recall,
        precision,
        *(f(actual, guess) for f in others),
    ]
    assert result.values(model="forest") == pytest.approx(expected)
    assert {(s.seed, s.evidence, s.better) for s in result.picked(model="forest")} == {
        (None, "paper-data", "higher")
    }
    assert len(result.picked(model="forest")[0].blocks) == 10


def test_stratified_folds_scale_within_each_fold(rerun):
    result = rerun(
        CLASSES + "split: {k-fold: {folds: 4, stratified: true, shuffle: false}}, "
        "prepare: [standardise], models: [SVC], metrics: {names: [accuracy, recall], positive: 10}",
        rows=ROWS,
    )
    scoring = {
        "a": "accuracy",
        "r": metrics.make_scorer(metrics.recall_score, labels=[10], average="macro"),
    }
    svm = make_pipeline(StandardScaler(), SVC())
    expected = model_selection.cross_validate(svm, X, ROWS.fault, cv=4, scoring=scoring)
    assert result.values(model="SVC") == pytest.approx([expected[f"test_{x}"].mean() for x in "ar"])


@pytest.mark.parametrize("fit_on", ["train", "all"])
def test_a_given_split_and_what_the_scaler_sees(rerun, fit_on):
    result = rerun(
        REGRESSION + f"split: {{given: later}}, prepare: [{{min-max: {fit_on}}}], "
        "models: [Ridge], metrics: [r2, mae]",
        rows=ROWS[:30],
        later=ROWS[30:],
    )
    scaled = MinMaxScaler().fit(X[:30] if fit_on == "train" else X).transform(X)
    guess = Ridge().fit(scaled[:30], ROWS.y[:30]).predict(scaled[30:])
    expected = [f(ROWS.y[30:], guess) for f in (metrics.r2_score, metrics.mean_absolute_error)]
    assert result.values(model="Ridge") == pytest.approx(expected)
    assert [source.rows for source in result.outcome.sources] == [30, 90]


@pytest.mark.parametrize("split", ["{holdout: {train: 20, test: 10}}", "{k-fold: 3}"])
def test_a_group_stays_on_one_side(rerun, split):
    data = "task: regression, data: {from: rows, inputs: [a, b], target: y, groups: site}, "
    result = rerun(data + f"split: {split}, models: [Ridge], metrics: rmse, seeds: 2", rows=ROWS)
    folds = [fold for folds in result.task.draws for fold in folds]
    assert all(set(ROWS.site[fold.train]).isdisjoint(ROWS.site[fold.test]) for fold in folds)
    assert {len(fold.test) for fold in folds} == {40}
    assert len(set(result.values(model="Ridge"))) == 2


def test_repeated_holdouts_say_how_much_they_overlap(rerun):
    result = rerun(REGRESSION + "split: {holdout: 0.25}, models: [Ridge], metrics: rmse", rows=ROWS)
    scores = result.picked(model="Ridge")
    assert [(s.seed, s.test_over_train, s.blocks) for s in scores] == [
        (n, 1 / 3, ()) for n in range(5)
    ]
    small = "split: {holdout: {train: 10, test: 10}}, models: [Ridge], metrics: rmse"
    assert rerun(REGRESSION + small, rows=ROWS).picked()[0].test_over_train == 20 / 100
    assert draw(result.outcome.figures[0]).startswith(b"\x89PNG")


def test_a_choice_by_validation_never_reads_a_test_target(rerun):
    experiment = REGRESSION + "split: {given: later}, models: [pick], metrics: mse, seeds: 1"
    honest, spoilt = (
        rerun(experiment, NEIGHBOURS % "validation", rows=ROWS[:80], later=later)
        for later in (ROWS[80:], ROWS[80:].assign(y=ROWS.y[80:] * -9))
    )
    assert honest.values("train", model="pick") == spoilt.values("train", model="pick")
    inner = [trial for trial in honest.runner.trials if "validation" in trial.label]
    assert len(inner) == 5
    assert all(max(*trial.arrays["train"], *trial.arrays["asked"]) < 80 for trial in inner)


def test_a_choice_on_the_test_rows_is_set_against_one_by_validation(rerun):
    experiment = REGRESSION + "split: {holdout: 10}, models: [pick], metrics: mse, seeds: 9"
    result = rerun(experiment, NEIGHBOURS % "test", rows=ROWS)
    ((train, test),) = result.task.draws[0]
    guesses = [
        KNeighborsRegressor(k).fit(X[train], ROWS.y[train]).predict(X[test])
        for k in (1, 2, 3, 5, 8)
    ]
    best = min(metrics.mean_squared_error(ROWS.y[test], guess) for guess in guesses)
    picked, fair = (result.values(model=name) for name in ("pick", "pick-by-validation"))
    assert picked[0] == pytest.approx(best)
    assert np.less_equal(picked, fair).all()
    choice = result.guards["pick-on-test"]
    assert (choice.candidates, len(choice.on_test.scores)) == (5, 9)


def test_a_choice_follows_the_direction_of_the_metric(rerun):
    experiment = REGRESSION + "split: {given: later}, models: [pick], seeds: 1, metrics: "
    by_error, by_fit = (
        rerun(experiment + names, NEIGHBOURS % "test", rows=ROWS[:80], later=ROWS[80:])
        for names in ("[mse, r2]", "[r2, mse]")
    )
    assert by_error.values(model="pick") == by_fit.values(model="pick")[::-1]


def test_test_rows_that_repeat_training_rows_are_counted_and_scored_apart(rerun):
    experiment = CLASSES + "split: {given: later}, models: [nearest], metrics: accuracy"
    nearest = "nearest: {estimator: KNeighborsClassifier, parameters: {n_neighbors: 1}}"
    clean, result = (rerun(experiment, nearest, rows=ROWS[:80], later=ROWS[n:]) for n in (80, 70))
    assert "e-repeated-rows" not in clean.findings
    repeated = result.guards["repeated-rows"]
    assert (repeated.rows, repeated.test_rows) == (10, 50)
    (honest,) = clean.values(model="nearest")
    assert result.values("unrepeated", model="nearest") == [honest]
    assert result.values(model="nearest") == pytest.approx([(10 + 40 * honest) / 50])


def test_a_baseline_is_a_finding_only_if_a_model_does_no_better(rerun):
    experiment = REGRESSION + "split: {holdout: 40}, metrics: rmse, seeds: 3, models: "
    stump = "stump: {estimator: DecisionTreeRegressor, parameters: {max_depth: 1}}"
    assert [*rerun(experiment + "[stump]", stump, rows=ROWS).findings] == ["e-least-squares"]
    assert not rerun(experiment + "[anfis]", rows=ROWS).findings


def test_a_failed_trial_costs_only_its_own_model_and_seed(rerun):
    result = rerun(
        REGRESSION + "split: {k-fold: 2}, models: [Ridge], metrics: rmse, seeds: 2",
        fails=lambda trial: trial.label == "Ridge, e, seed 0",
        rows=ROWS,
    )
    assert [score.seed for score in result.picked(model="Ridge")] == [1]
    assert len(result.picked(model="least-squares")) == 2


def test_classes_are_the_same_however_they_are_spelt(rerun):
    words = ROWS.fault.map({2: "arc", 9: "PD", 10: "thermal"})
    experiment = CLASSES + "split: {k-fold: {random_state: 0}}, models: [SVC], metrics: f1"
    spellings = (words, words.where(ROWS.site % 2 == 0, words.str.title() + "."))
    clean, mixed = (rerun(experiment, rows=ROWS.assign(fault=spelling)) for spelling in spellings)
    assert len(mixed.task.data.classes) == 3
    assert mixed.values(model="SVC") == pytest.approx(clean.values(model="SVC"))


def test_an_empty_cell_is_refused_unless_its_row_is_openly_left_out(rerun):
    gappy = ROWS.assign(a=ROWS.a.where(ROWS.index != 5))
    rest = "split: holdout, models: [Ridge], metrics: rmse"
    with pytest.raises(InputError, match=r'rows\.csv, row 7, column "a"'):
        rerun(REGRESSION + rest, rows=gappy)
    result = rerun(REGRESSION.replace("y}", "y, source: {file: leave-out}}") + rest, rows=gappy)
    (source,) = result.outcome.sources
    assert source.rows == 119
    assert "an empty cell: 1" in source.description


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rmse", "rsme", 'no regression metric "rsme". Did you mean "rmse"'),
        ("rmse", "rank", "ranks no models"),
        ("Ridge", "SVC", '"SVC" is for classification'),
        ("[a, b]", "[a, y]", '"y" is named twice'),
        ("[a, b]", "[a, c]", r"rows\.csv.*c"),
        ("from: rows", "from: absent", "--data absent=PATH"),
        ("holdout", "{holdout: {train: 100, test: 50}}", "120 rows cannot be split so"),
        ("holdout", "{k-fold: 500}", "120 rows cannot be split so"),
        ("holdout", "{holdout: {stratified: true}}", "cannot be split so"),
        ("holdout", "holdout, prepare: [log10]", "has no logarithm"),
        ("holdout", "holdout, prepare: [standardize]", 'Did you mean "standardise"'),
        ("task: regression", "task: classification", "no classification metric"),
        ("Ridge", "many", "n_neighbors is more than the 90 training rows"),
        ("Ridge", "grid", "n_mfs is .* each of the 2 inputs"),
    ],
)
def test_what_cannot_run_is_refused_before_any_fit(rerun, old, new, message):
    experiment = REGRESSION + "split: holdout, models: [Ridge], metrics: rmse"
    models = """many: {estimator: KNeighborsRegressor, parameters: {n_neighbors: 91}},
        grid: {estimator: anfis, parameters: {n_mfs: [2, 2, 2]}}"""
    with pytest.raises(InputError, match=message):
        rerun(experiment.replace(old, new), models, rows=ROWS)


def test_a_parameter_that_is_not_listed_is_refused(rerun):
    with pytest.raises(InputError, match='unknown key "n_jobs"'):
        rerun(
            REGRESSION + "split: holdout, models: [m], metrics: rmse",
            "m: {estimator: RandomForestRegressor, parameters: {n_jobs: 64}}",
            rows=ROWS,
        )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "name", [n for n, family in FAMILIES.items() if issubclass(family, ScikitFamily)]
)
def test_every_listed_estimator_has_its_parameters_and_learns(name):
    family = FAMILIES[name]
    assert family.model_fields.keys() <= resolve_name(family.path)().get_params().keys()
    inputs = X / [1, 50]
    if "classification" in family.tasks:
        y = ROWS.fault.to_numpy()
        assert np.mean(family().fit(TrainingExamples(inputs, y), 0).predict(inputs) == y) > 0.5
    else:
        for y in (9 * SIGNAL, 9 * np.column_stack([SIGNAL, -SIGNAL])):
            assert (
                metrics.r2_score(y, family().fit(TrainingExamples(inputs, y), 0).predict(inputs))
                > 0.3
            )


DIAGNOSIS = """
    models:
      forest: {estimator: RandomForestClassifier, parameters: {random_state: 0}}
      svm: {estimator: SVC, parameters: {C: 100}, prepare: [{log10: 1}, standardise]}
    experiments:
      faults:
        task: classification
        data: {from: train, inputs: [H2, CH4, C2H2, C2H4, C2H6], target: Fault Type}
        split: {given: test}
        models: [forest, svm]
        metrics: accuracy
    tables:
      results: {where: Table 1, columns: [model, accuracy], rows: [[forest, %.2f], [svm, %.2f]]}
    claims:
      - {id: accuracy, kind: rerun, where: Table 1, for_each: results,
         scores: {experiment: faults, protocol: test, model: "{model}"},
         columns: {accuracy: {metric: accuracy, times: 100}}}
"""


@pytest.mark.slow
def test_a_real_gas_diagnosis_is_rerun_from_yaml_alone(data_file, table_spec, hipot, tmp_path):
    train, test = (pd.read_csv(data_file(f"dga/{name}.csv")) for name in ("train", "test"))
    (known, y), (asked, actual) = ((x.iloc[:, :5], x.iloc[:, 5]) for x in (train, test))
    svm = make_pipeline(StandardScaler(), SVC(C=100)).fit(np.log10(known + 1), y)
    expected = (
        100 * RandomForestClassifier(random_state=0).fit(known, y).score(asked, actual),
        100 * svm.score(np.log10(asked + 1), actual),
    )
    path = table_spec(DIAGNOSIS % expected, train=train, test=test)
    assert len(path.read_text().splitlines()) < 40
    assert hipot("run", path, "--jobs", 1, "--out", tmp_path / "out").status == 0
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    result = [
        s["value"]
        for s in results["scores"]
        if (s["protocol"], s["metric"]) == ("test", "accuracy")
    ]
    assert 100 * np.array(result[:2]) == pytest.approx(expected)
    assert [claim["verdict"] for claim in results["claims"]] == ["holds", "holds"]
    assert any("36 of the 160 test rows" in finding["summary"] for finding in results["findings"])


def test_leave_one_out_is_scored_over_all_its_rows(rerun):
    result = rerun(
        REGRESSION + "split: {k-fold: {folds: 12, shuffle: false}}, models: [Ridge], "
        "metrics: [rmse, r2]",
        rows=ROWS[:12],
    )
    actual = ROWS.y[:12]
    guess = model_selection.cross_val_predict(Ridge(), X[:12], actual, cv=12)
    expected = [metrics.root_mean_squared_error(actual, guess), metrics.r2_score(actual, guess)]
    assert result.values(model="Ridge") == pytest.approx(expected)


def test_classes_that_were_never_trained_on_are_not_scored_in_silence(rerun):
    experiment = CLASSES + "split: {given: held}, models: [GaussianNB], metrics: [accuracy]"
    train, held = ROWS[:80], ROWS[80:]
    assert "e-untrained-classes" not in rerun(experiment, rows=train, held=held).findings
    result = rerun(experiment, rows=train, held=held.replace({"fault": {10: 11}}))
    count = (held.fault == 10).sum()
    finding = result.guards["untrained-classes"]
    assert (finding.rows, finding.test_rows) == (count, 40)
    assert result.task.models[0].label == "GaussianNB"
    with pytest.raises(InputError, match=r"tested \(22; 29; 30\) is among .* \(2; 9; 10\)"):
        rerun(experiment, rows=train, held=held.assign(fault=held.fault + 20))


@pytest.mark.parametrize("metric", ["rmse", "mse", "r2"])
def test_an_input_that_was_computed_from_the_target_is_found(rerun, metric):
    experiment = REGRESSION + f"split: k-fold, seeds: 1, models: [Ridge], metrics: [{metric}]"
    assert "e-given-away" not in rerun(experiment, rows=ROWS).findings
    copied = ROWS.assign(b=(3 * ROWS.y).round(1))
    assert "e-given-away" in rerun(experiment, rows=copied).findings
