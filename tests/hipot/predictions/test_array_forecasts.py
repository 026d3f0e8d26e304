"""Forecasts in .npy and .npz files. Expected errors are computed here, with NumPy alone."""

import hashlib
import json
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from hipot.errors import InputError
from hipot.predictions import array_files

SPEC = """
datasets:
  log: {file: log.csv, sha256: "CHECKSUM"}
  absent: {file: absent.csv, sha256: "CHECKSUM"}
tables:
  errors:
    where: Table 2
    columns: [row, task, horizon, model, mse]
    rows: [[1, oil, 8, Net, 0.11], [2, oil, 16, Net, 0.22], [3, both, 8, Net, 0.33],
           [4, oil, 8, least-squares, 0.44]]
experiments:
  both: &both
    task: series
    data: {from: [log, absent], target: [load, oil]}
    split: {chronological: [600, 200, 200]}
    forecast: {lookback: 24, horizon: [8, 16], way: direct}
    models: [least-squares]
    metrics: {names: [mse], steps: all, scale: standardised}
  oil: {<<: *both, data: {from: [log, absent], target: oil}}
claims:
  - {id: errors, kind: rerun, where: Table 2, for_each: errors, when: model == "least-squares",
     scores: {experiment: "{task}", horizon: "{horizon}", model: "{model}"},
     columns: {mse: {metric: mse}}}
"""


@pytest.fixture
def bench(write_spec):
    """1,200 hours of a load and a temperature, of which rows 800 to 999 test."""
    walks = np.random.default_rng(1).normal(0, 0.5, (1200, 2)).cumsum(axis=0)
    values = ([70, 40] + walks * [3, 1]).round(3)
    times = np.datetime64("2020-01-01T00:00") + np.arange(1200) * np.timedelta64(1, "h")
    lines = (f"{time},{load},{oil}\n" for time, (load, oil) in zip(times, values, strict=True))
    text = "date,load,oil\n" + "".join(lines)
    spec = write_spec(SPEC.replace("CHECKSUM", hashlib.sha256(text.encode()).hexdigest()))
    (spec.parent / "log.csv").write_text(text)
    return SimpleNamespace(spec=spec, values=values, train=values[:600])


def made(bench, start=800, stop=1000, fit=600, steps=8):
    """Forecasts by the mean of the last two values, and the truth, standardised on `fit` rows."""
    seen = bench.values[:fit]
    scaled = (bench.values - seen.mean(axis=0)) / seen.std(axis=0)
    windows = sliding_window_view(scaled[start - 2 : stop], steps + 2, axis=0).swapaxes(1, 2)
    forecasts = np.repeat(windows[:, :2].mean(axis=1, keepdims=True), steps, axis=1)
    return forecasts.astype(np.float32), windows[:, 2:].astype(np.float32)


def mse(forecasts, truth):
    return pytest.approx(float(np.mean((forecasts - truth) ** 2, dtype=float)), rel=1e-4)


@pytest.fixture
def grade(hipot, bench, tmp_path):
    def run(forecasts, truth=None, *options):
        np.save(tmp_path / "pred.npy", forecasts)
        if truth is not None:
            np.save(tmp_path / "true.npy", truth)
        return hipot("grade", bench.spec, "--predictions", tmp_path / "pred.npy", *options)

    return run


def read(result):
    status, out, err = result
    assert status == 0, err
    card = json.loads(out)
    errors = {s["model"]: s["value"] for s in card["scores"] if s["metric"] == "mse"}
    printed = [row["errors"]["mse"] for row in card["printed"]]
    texts = {name: " ".join(card[name]) for name in ("notes", "warnings")}
    return SimpleNamespace(**card | texts | {"mse": errors.pop("predictions"), "printed": printed})


def refusal(result):
    assert result.status == 2, result.out
    return " ".join(result.err.split())


@pytest.mark.parametrize(
    ("fit", "words"),
    [
        (600, "standardised on the training span"),
        (0, "in the data's own units"),
        (700, "standardised on the first 700 rows"),
        (1200, "standardised on all 1,200 rows"),
    ],
)
def test_any_scaling_gives_the_error_in_the_specs_scale(bench, grade, fit, words):
    card = read(grade(*(made(bench, fit=fit) if fit else raw(bench)), "--json"))
    assert card.mse == mse(*made(bench))
    assert words in card.notes
    assert ("read the test span" in card.warnings) == (fit == 1200)
    assert (card.rows, card.horizon, card.printed) == (193, 8, ["0.33"])


def raw(bench):
    return [x * bench.train.std(axis=0) + bench.train.mean(axis=0) for x in made(bench)]


@pytest.mark.parametrize(
    ("saved", "columns", "printed"),
    [
        (lambda x: x[..., ::-1], [0, 1], ["0.33"]),
        (lambda x: x.swapaxes(1, 2), [0, 1], ["0.33"]),
        (lambda x: x.reshape(6, 32, 8, 2), [0, 1], ["0.33"]),
        (np.asfortranarray, [0, 1], ["0.33"]),
        (lambda x: x.astype(">f8"), [0, 1], ["0.33"]),
        (lambda x: x[..., 1:], 1, ["0.11", "0.44"]),
        (lambda x: x[..., 1], 1, ["0.11", "0.44"]),
        (lambda x: x[..., 1].reshape(6, 32, 8), 1, ["0.11", "0.44"]),
        (lambda x: x[..., 0], 0, []),
    ],
)
def test_axes_channels_and_a_dropped_batch_are_worked_out(bench, grade, saved, columns, printed):
    arrays = [x[:192] for x in made(bench)]
    card = read(grade(*map(saved, arrays), "--json"))
    assert card.mse == mse(*(x[..., columns] for x in arrays))
    assert "lacks the last 1 of the 193 test windows" in card.notes
    assert card.printed == printed


def test_one_array_may_be_cut_to_the_last_channel(bench, grade):
    forecasts, truth = made(bench)
    for pair in (forecasts[..., 1:], truth), (forecasts, truth[..., 1:]):
        assert read(grade(*pair, "--json")).mse == mse(forecasts[..., 1], truth[..., 1])


def test_a_channel_of_other_values_is_named(bench, grade):
    forecasts, truth = made(bench)
    truth[..., 0] = truth[::-1, :, 0]
    card = read(grade(forecasts, truth, "--json"))
    assert card.mse == mse(forecasts[..., 1], truth[..., 1])
    assert "match no target are not scored: 0" in card.warnings


def test_baselines_are_scored_on_the_files_windows(bench, grade):
    _, truth = made(bench, start=799, steps=9)
    card = read(grade(np.repeat(truth[:128, :1], 8, axis=1), truth[:128, 1:], "--json"))
    naive = [test for test in card.comparisons if test["rival"] == "repeat-last-value"]
    assert [test["outcome"] for test in naive] == ["tie", "tie"]
    assert naive[0]["rival_value"] == mse(truth[:128, :1], truth[:128, 1:])
    assert "batch size of 128." in card.notes


@pytest.mark.parametrize(
    ("start", "stop", "stride"), [(960, 1200, 1), (600, 800, 1), (800, 1000, 8), (800, 1000, 3)]
)
def test_other_windows_are_scored_but_never_beside_printed_rows(bench, grade, start, stop, stride):
    arrays = [x[::stride] for x in made(bench, start, stop)]
    card = read(grade(*arrays, "--json"))
    assert card.mse == mse(*arrays)
    assert card.printed == []
    assert "the spec tests on 193 from 2020-02-03 08:00:00" in card.warnings


def test_a_longer_file_is_scored_on_the_test_span_alone(bench, grade):
    card = read(grade(*made(bench, 100, 1200), "--json"))
    assert (card.mse, card.printed) == (mse(*made(bench)), ["0.33"])
    assert "900 of its windows lie outside" in card.notes


def test_single_steps_take_their_horizon_from_the_option(bench, grade):
    forecasts, truth = (x[:, -1, 1] for x in made(bench, start=798, steps=3))
    card = read(grade(forecasts, truth, "--json", "--horizon", 3))
    assert (card.mse, card.rows, card.printed) == (mse(forecasts, truth), 200, [])
    oil = bench.values[:, 1] / bench.train[:, 1].std()
    assert card.comparisons[0]["rival_value"] == mse(oil[797:997], oil[800:1000])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda f, t: (f[::-1], t[::-1]), "does not hold windows of log"),
        (lambda f, t: (f, t - t[:, :1]), "does not hold windows of log"),
        (lambda f, t: (f, t + (np.arange(193 * 8) == 620).reshape(193, 8, 1)), "does not hold"),
        (lambda f, t: (f[1:], t), "has the shape (192, 8, 2), but its true values"),
        (lambda f, t: (t, t), "holds the true values"),
        (lambda f, t: (np.where(f == f[5, 0, 1], np.nan, f), t), "at [5, 0, 1]: nan is not"),
        (lambda f, t: (f.astype(object), t), "never unpickled"),
        (lambda f, t: (f.astype(str), t), "not real numbers"),
        (lambda f, t: (f[:0], t), "has the shape (0, 8, 2)"),
        (lambda f, t: (f[:151], None), "the test span gives (193, 8, 2) for log"),
        (lambda f, t: (f[::-1], None), "has no true values beside it"),
    ],
)
def test_what_cannot_be_placed_is_refused(bench, grade, spoil, cause):
    assert cause in refusal(grade(*spoil(*made(bench))))


def test_training_windows_and_a_wrong_horizon_are_refused(bench, grade):
    assert "begins in the training span" in refusal(grade(*made(bench, 300, 500)))
    assert "8 steps, but --horizon is 16" in refusal(grade(*made(bench), "--horizon", 16))


def test_forecasts_in_other_units_than_their_truth_are_asked_about(bench, grade):
    mixed = made(bench)[0], raw(bench)[1]
    assert "far better if standardised" in refusal(grade(*mixed))
    assert read(grade(*mixed, "--json", "--scale", "standardised")).mse == mse(*made(bench))


def test_without_true_values_the_shape_and_the_fit_must_settle_it(bench, grade):
    for forecasts in made(bench)[0], raw(bench)[0]:
        card = read(grade(forecasts, None, "--json"))
        assert card.mse == mse(*made(bench))
        assert "rest on the shape alone" in card.warnings
    assert "--truth FILE" in refusal(grade(made(bench, fit=1200)[0]))
    validation = made(bench, 600, 800)[0]
    assert "--truth FILE" in refusal(grade(validation))
    assert grade(validation, None, "--dataset", "log", "--scale", "standardised").status == 0


def test_true_values_are_found_by_name_in_folders_and_archives(bench, hipot, tmp_path):
    forecasts, truth = made(bench, 960, 1200)  # Only true values can place these.
    (run := tmp_path / "results" / "run").mkdir(parents=True)
    for name, values in {"pred": forecasts, "true": truth, "real_prediction": truth[:1]}.items():
        np.save(run / f"{name}.npy", values)
    for name, values in {"Y_pred_8": forecasts, "y_test_8": truth, "y_test_16": truth[1:]}.items():
        np.save(tmp_path / f"{name}.npy", values)
    np.savez_compressed(tmp_path / "all.npz", inputs=truth[1:], preds=forecasts, trues=truth)
    np.savez(tmp_path / "bare.npz", truth, forecasts)
    np.savez(tmp_path / "mine.npz", forecasts)

    def graded(name, *options):
        return hipot("grade", bench.spec, "--json", "--predictions", tmp_path / name, *options)

    for arguments in (
        ["results"],
        ["results/run"],
        ["Y_pred_8.npy"],
        ["all.npz"],
        ["bare.npz", "--column", "forecast=arr_1", "--column", "actual=arr_0"],
        ["mine.npz", "--truth", run / "true.npy"],
    ):
        assert read(graded(*arguments)).mse == mse(forecasts, truth)
    assert "--column forecast=KEY. It has: arr_0; arr_1" in refusal(graded("bare.npz"))
    (other := run.with_name("other")).mkdir()
    np.save(other / "pred.npy", forecasts)
    assert "Name the forecasts" in refusal(graded("results"))


def test_damaged_and_oversized_files_are_refused(bench, hipot, tmp_path, monkeypatch):
    np.save(whole := tmp_path / "whole.npy", made(bench)[0])
    (tmp_path / "cut.npy").write_bytes(whole.read_bytes()[:999])
    (tmp_path / "empty.npy").write_bytes(b"")
    (tmp_path / "text.npz").write_text("1,2,3")
    with zipfile.ZipFile(tmp_path / "cut.npz", "w") as archive:
        archive.write(tmp_path / "cut.npy", "pred.npy")
    np.savez(tmp_path / "large.npz", pred=made(bench)[0])
    monkeypatch.setattr(array_files, "MAX_UNPACKED_BYTES", 2000)
    causes = dict.fromkeys(["cut.npy", "empty.npy", "text.npz", "cut.npz"], "is cut short")
    for name, cause in (causes | {"large.npz": "unpacks to", "no.npy": "cannot be read"}).items():
        assert cause in refusal(hipot("grade", bench.spec, "--predictions", tmp_path / name))


def test_a_refused_archive_is_given_its_own_cause_alone(tmp_path, monkeypatch):
    np.savez(ragged := tmp_path / "ragged.npz", pred=np.zeros(3, object))
    with pytest.raises(InputError, match=r"^\S+ragged.npz holds Python objects"):
        array_files.read_arrays(ragged, None, {})
    monkeypatch.setattr(array_files, "MAX_UNPACKED_BYTES", 2000)
    for name in ("large.npz", "objective.npz"):
        np.savez(tmp_path / name, pred=np.zeros(1000))
        with pytest.raises(InputError, match=rf'^\S+{name}: array "pred" unpacks to'):
            array_files.read_arrays(tmp_path / name, None, {})


def test_a_table_of_forecasts_passes_over_a_data_set_that_is_absent(bench, hipot, tmp_path):
    np.savetxt(path := tmp_path / "last.csv", bench.values[799:999, 1])
    status, out, _ = hipot("grade", bench.spec, "--predictions", path, "--horizon", 1, "--json")
    assert (status, json.loads(out)["dataset"]) == (0, "log")


def test_nlinear_on_etth1_scores_as_the_control_prints(hipot, data_file, tmp_path):
    oil = np.loadtxt(path := data_file("ett/ETTh1.csv"), delimiter=",", skiprows=1, usecols=7)
    oil = (oil - oil[:8640].mean()) / oil[:8640].std()
    train, test = (sliding_window_view(x, 336 + 96) for x in (oil[:8640], oil[11184:14400]))
    X, later = (np.c_[w[:, :335] - w[:, 335:336], np.ones(len(w))] for w in (train, test))
    weights = np.linalg.solve(X.T @ X, X.T @ (train[:, 336:] - train[:, 335:336]))
    np.save(tmp_path / "pred.npy", np.float32(later @ weights + test[:, 335:336])[..., None])
    np.save(tmp_path / "true.npy", np.float32(test[:, 336:, None]))
    out = hipot("grade", "ett-linear", "--predictions", tmp_path, "--data", f"etth1={path}").out
    assert "Your forecasts 0.0531 " in " ".join(out.split())
    assert "NLinear (printed, Table 9) 0.053 0.177 " in " ".join(out.split())
