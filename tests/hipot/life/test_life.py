import csv
import json
import re
import subprocess
import sys
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hipot import life
from hipot.errors import InputError
from hipot.life import model as modelling
from hipot.life import presentation
from hipot.life.presentation import ranking_table
from hipot.tables import ReadOptions, write_csv

KRAFT = ("--paper", "kraft", "--hot-spot-celsius", "98")
HEADER = ["Unit", "Furan (ppm)", "CO", "CO2", "Acidity", "IFT", "Colour"]


def furan_for(dp):
    return 10 ** (1.51 - 0.0035 * dp)


def made_up(count=60, noise=30):
    """Rows whose tests follow the DP, every third without furan; and that DP."""
    generator = np.random.default_rng(1)
    dp = generator.uniform(300, 950, count)
    a, b, c, d = (1100 - dp + noise * generator.standard_normal((4, count))).clip(1)
    columns = [furan_for(dp), a, 8 * a, b / 4000, 45 - c / 40, d / 150]
    rows = [[f"T{n}", *row] for n, row in enumerate(np.transpose(columns).round(4).tolist())]
    for row in rows[::3]:
        row[1] = None
    return rows, dp


@pytest.fixture
def save(tmp_path):
    def write(rows, header=HEADER):
        with (tmp_path / "fleet.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])
        return tmp_path / "fleet.csv"

    return write


@pytest.fixture
def result(hipot):
    def run(*arguments):
        done = hipot("life", *arguments, "--json")
        assert done.status == 0, done.err
        return json.loads(done.out)

    return run


def test_the_dps_of_table_13_give_the_years_of_eq_15(result, save):
    upgraded_ppm = 10 ** (4.51 - 0.0035 * 1044.46) / 0.88 / 1000
    rows = [["1", furan_for(597.88), ""], ["2", furan_for(676.87), "Kraft paper"]]
    rows += [["3", upgraded_ppm, "Thermally upgraded"], ["4", furan_for(369), "KRAFT"]]
    units = result(save(rows, ["Unit", "2FAL (ppm)", "Paper"]), *KRAFT)["units"]
    assert [round(unit["years"], 2) for unit in units] == [8.08, 8.55, 29.30, 5.56]
    assert [unit["dp_source"] for unit in units] == ["chendong", "chendong", "stebbins", "chendong"]
    assert [unit["condition"] for unit in units] == ["fair", "good", "good", "poor"]
    assert [unit["rank"] for unit in units] == [2, 3, 4, 1]
    # Table 13 prints 79.06, 90.79 (Eq 11 gives 87.95), 119.25 and 44.25.
    expected = pytest.approx([79.06, 87.95, 100, 44.25], abs=0.1)
    assert [unit["percent_left"] for unit in units] == expected


def test_rows_without_furan_are_estimated_within_their_ranges(result, save):
    rows, dp = made_up()
    found = result(save(rows), *KRAFT)
    for unit, truth in zip(found["units"][::3], dp[::3], strict=True):
        assert unit["dp_source"] == "anfis"
        assert unit["dp_low"] < truth < unit["dp_high"] < unit["dp"] + 150
        assert unit["years_low"] < unit["years"] < unit["years_high"]
        assert unit["condition"] != "good" or truth > 600
    assert {unit["condition"] for unit in found["units"][::3]} >= {"good", "unknown", "poor"}
    check = found["model"]["cross_validation"]
    assert check["rmse"] < 40 < 150 < check["rmse_of_mean"]


WORN_OIL, CLEAN_OIL = [750, 6000, 0.19, 26.2, 5.0], [170, 1360, 0.04, 40.7, 1.1]
MIDDLING_OIL = [530, 4240, 0.13, 31.8, 3.5]


@pytest.mark.parametrize(
    ("samples", "source", "is_aged"),
    [
        ([[furan_for(900), *[""] * 5, "", ""], ["", *WORN_OIL, "", ""]], "anfis", True),
        ([["", *WORN_OIL, 1000, ""]], "anfis", True),
        ([["", *WORN_OIL, "", ""], [furan_for(900), *[""] * 5, "", ""]], "anfis", True),
        ([["", *MIDDLING_OIL, "", ""], [furan_for(700), *[""] * 5, "", ""]], "chendong", False),
        ([[furan_for(350), *[""] * 5, "", ""], ["", *CLEAN_OIL, "", ""]], "chendong", True),
        ([["", *CLEAN_OIL, "", ""]], "anfis", False),
        ([["", *CLEAN_OIL, "", "2001-01-01"]], None, False),
    ],
)
def test_anfis_stands_where_it_is_worse_and_never_clears_changed_oil(
    result, save, samples, source, is_aged
):
    rows = [[*row, "", "", "2024-01-01"] for row in made_up()[0]]
    rows += [["X", *sample, f"{2020 + n}-01-01"] for n, sample in enumerate(samples)]
    found = result(save(rows, [*HEADER, "DP", "Oil change", "Date"]), *KRAFT)
    (unit,) = (unit for unit in found["transformers"] if unit["unit"] == "X")
    assert (unit["dp_source"], (unit["dp"] or 1000) < 450) == (source, is_aged)


def optional(strategy):
    return st.one_of(st.just(""), strategy)


SAMPLE = st.tuples(
    st.sampled_from("ABC"),
    optional(st.dates(date(1980, 1, 1), date(2024, 1, 1))),
    optional(st.sampled_from(["ND", "<0.5", ">3"]) | st.floats(-3, 1.5).map(lambda x: 10**x)),
    *(
        optional(st.just(worn) | st.just(clean))
        for worn, clean in zip(WORN_OIL, CLEAN_OIL, strict=True)
    ),
    optional(st.integers(100, 1300)),
    optional(st.integers(0, 80)),
    optional(st.integers(0, 30_000)),
    st.sampled_from(["kraft", "upgraded"]),
    st.integers(20, 150),
    st.sampled_from(["", "", "yes"]),
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "fleet.csv"
    write_csv(path, HEADER, made_up()[0])
    return life.train(life.read_fleet(path, paper="kraft", hot_spot_celsius=98))


@given(st.lists(SAMPLE, max_size=12), st.sampled_from([None, "de-pablo", "burton"]))
def test_every_estimate_lies_in_its_range_and_no_date_moves_a_rank(
    tmp_path_factory, model, samples, relation
):
    path = tmp_path_factory.getbasetemp() / "drawn.csv"
    header = ["Unit", "Date", *HEADER[1:], "DP", "Water", "O2", "Paper", "Hot spot", "Oil change"]
    fixed = [["Z", "2020-01-01", 0.5, *[""] * 8, "kraft", 80, ""]]
    fixed += [["Y", "2020-01-01", "", *WORN_OIL, *[""] * 3, "kraft", 80, ""]]
    write_csv(path, header, [*fixed, *samples])
    options = ReadOptions({"dp": "DP"}, {"hot_spot": "C"}, last_row=99)
    fleet = life.read_fleet(path, furan_unit="ppm", relation=relation, options=options)
    now, later = (life.assess(fleet, model=model, as_of=date(y, 1, 1)) for y in (2025, 2050))
    assert now.transformers.units == later.transformers.units
    document = presentation.document(now)
    for record in (*document["transformers"], *document["units"]):
        for name in (name for name in record if record.get(f"{name}_low") is not None):
            high = record[f"{name}_high"]
            assert record[f"{name}_low"] <= record[name] <= (np.inf if high is None else high), name
    for cell in (cell for row in ranking_table(now, None)[1] for cell in row):
        if shown := re.fullmatch(r"(\d+)\+? \((\d+)(?:-| to )(\d+)\+?\)", cell):
            assert int(shown[2]) <= int(shown[1]) <= int(shown[3])


def test_the_papers_model_is_built_from_its_spec(result, save, tmp_path):
    saved = tmp_path / "model.json"
    result(save(made_up()[0]), *KRAFT, "--method", "paper", "--save-model", saved)
    inputs = life.load_model(saved).anfis.system.inputs
    assert [len(variable.terms) for variable in inputs] == [5, 2, 3, 3]


def test_repeat_samples_stay_on_one_side_of_a_split(save):
    groups = np.arange(300) // 10
    fold_of = modelling.folds(groups, np.zeros(300, dtype=bool)).reshape(30, 10)
    assert (fold_of == fold_of[:, :1]).all()
    assert np.bincount(fold_of[:, 0]).tolist() == [6] * 5
    # Tests that say nothing of the DP: only a leak could make the model look good.
    rows = made_up(noise=10_000)[0]
    rows = [[*row[:2], *np.abs(row[2:])] for row in rows] * 8
    check = life.train(life.read_fleet(save(rows), paper="kraft", hot_spot_celsius=98)).validation
    assert check.rmse > 0.95 * check.rmse_of_mean


def test_too_few_to_train_on_gives_no_number(result, save):
    found = result(save(made_up(12)[0] * 5), *KRAFT)
    first, second = found["units"][:2]
    assert (first["dp"], first["years"], first["rank"]) == (None, None, None)
    assert "no estimate" in first["flags"]
    assert second["dp_source"] == "chendong"
    assert "too few to train on: 8 transformers" in found["notes"][0]


def test_a_saved_model_serves_a_fleet_without_furan(hipot, result, save, tmp_path):
    rows, saved = made_up()[0], tmp_path / "model.json"
    trained = result(save(rows), *KRAFT, "--save-model", saved)["units"][0]
    path = save([[rows[0][0], *rows[0][2:]]], [HEADER[0], *HEADER[2:]])
    assert result(path, *KRAFT, "--model", saved)["units"][0]["dp"] == trained["dp"]
    refused = hipot("life", path, *KRAFT)
    assert refused.status == 2
    assert "no column for: furan" in refused.err


def test_a_simulated_model_assesses_no_real_transformer(hipot, save, tmp_path):
    demo = hipot("life", "--demo", "--save-model", tmp_path / "m.json")
    assert "SIMULATED" in demo.out
    done = hipot("life", save(made_up()[0]), *KRAFT, "--model", tmp_path / "m.json")
    assert (done.status, "simulated data" in done.err) == (2, True)


@pytest.mark.parametrize("change", [{"format": 3}, {"anfis": {}}, {"validation": 1}])
def test_a_damaged_model_is_refused(tmp_path, change):
    stored = json.loads(life.train(life.demo_fleet()).to_json())
    (tmp_path / "m.json").write_text(json.dumps(stored | change))
    with pytest.raises(InputError, match="is not a model saved by hipot life"):
        life.load_model(tmp_path / "m.json")


def test_undetected_furan_is_a_bound(result, save):
    path = save([["a", "ND"], ["b", 0], ["c", 500], ["d", ">2000"]], ["Unit", "Furan (ppb)"])
    nd, zero, measured, over = result(path, *KRAFT)["units"]
    assert nd["dp"] == zero["dp"] == measured["dp"]
    assert (nd["dp_high"], nd["years_high"], nd["condition"]) == (None, None, "fair or better")
    assert (over["years_low"], over["condition"]) == (0, "poor or worse")
    stated = result(path, *KRAFT, "--detection-limit", "10")["units"][0]
    assert stated["dp"] == pytest.approx(3.51 / 0.0035, abs=0.01)


def test_life_is_never_negative(result, save):
    rows = [[str(furan), furan] for furan in (1, 1, 1, 1, 7, 20, 60)]
    for unit in result(save(rows, HEADER[:2]), *KRAFT)["units"][4:]:
        assert unit["years"] == unit["years_low"] == unit["percent_left"] == 0
        assert unit["dp_low"] >= 0


def test_the_hot_spot_and_the_constant_are_repeated_and_applied(hipot, result, save):
    path = save([["a", furan_for(597.88), 208.4]], [*HEADER[:2], "Hot spot (°F)"])
    wet = result(path, "--paper", "kraft", "--arrhenius-constant", "8e8")
    assert wet["units"][0]["years"] == pytest.approx(8.08 / 4, abs=0.01)
    assert wet["years_for"] == "A = 8e+08/h"
    path = save([["a", furan_for(597.88)]], HEADER[:2])
    text = hipot("life", path, "--paper", "kraft", "--hot-spot-celsius", "68").out
    for words in ("68 C, a temperature", "40+", "24 times fewer", "At 10 K more"):
        assert words in text


def test_each_sample_gets_the_flags_that_its_results_call_for(result, save):
    rows = [[*row, "<5"] for row in made_up()[0]]
    rows[0][4], rows[3][5], rows[1][7] = 3.0, None, 19
    flags = [unit["flags"] for unit in result(save(rows, [*HEADER, "C2H2"]), *KRAFT)["units"]]
    assert "outside training range: acidity" in flags[0]
    assert flags[1:4] == [["fault gas: acetylene"], [], ["no ift", "no estimate"]]


def test_the_rank_goes_to_the_sample_that_the_estimate_rests_on(result, save):
    rows = [["T1", 0.05, "2024-05-01"], ["t1", 3, "2020-05-01"], ["T2", 1, "2024-05-01"]]
    units = result(save(rows, [*HEADER[:2], "Sample date"]), *KRAFT)["units"]
    assert [unit["rank"] for unit in units] == [None, 1, 2]
    assert [u["flags"] for u in units] == [["DP above an earlier sample's"], ["earlier sample"], []]


@pytest.mark.parametrize(
    ("header", "row", "options", "words"),
    [
        ("Furan", "1", (), ["--paper", "--hot-spot-celsius", "--furan-unit"]),
        ("Furan (ppm)", "1", (*KRAFT, "--furan-unit", "ppb"), ["says ppm"]),
        ("Furan", "450", (*KRAFT, "--furan-unit", "ppm"), ["row 2", "Is the unit right?"]),
        ("Furan (ppm)", "-2", KRAFT[:2], ['"-2" is negative', "--hot-spot-celsius"]),
        ("Furan (ppm),Paper", "1,nomex", KRAFT, ["row 2", '"nomex" must be kraft or upgraded']),
        ("Furan (ppm),Hot spot (K)", "1,68", KRAFT, ['"68" is not a hot spot', "rise"]),
        ("Furan (ppm),Hot spot", "1,", KRAFT[:2], ["row 2", "is empty"]),
        ("Furan (ppm)", "1", (*KRAFT[:3], "nan"), ["not a hot spot"]),
        ("Furan (ppm)", "1", (*KRAFT, "--arrhenius-constant", "2"), ["not between"]),
        ("Furan (ppm)", "1", (*KRAFT, "--demo"), ["either"]),
        ("CO,CO2,IFT", "1,2,3", (), ["no column for: furan, acidity, color"]),
    ],
)
def test_nothing_is_guessed(hipot, save, header, row, options, words):
    done = hipot("life", save([row.split(",")], header.split(",")), *options)
    assert done.status == 2
    assert all(word in done.err for word in words), done.err


def test_outputs_are_written_safely_and_never_over_the_input(hipot, save, tmp_path):
    path, out, plot = save([["=SUM(A1)", 1]], HEADER[:2]), tmp_path / "o.csv", tmp_path / "p.svg"
    assert "=SUM(A1)" in hipot("life", path, *KRAFT, "--out", out, "--plot", plot).out
    (row,) = csv.DictReader(out.read_text().splitlines())
    assert (row["unit"], row["dp"]) == ("'=SUM(A1)", "431.43")
    assert row["years_for"] == "dry paper, unless the oil rules that out"
    assert "hot spot of 98 C" in plot.read_text()
    before = path.read_bytes()
    for option in ("--out", "--save-model"):
        assert "would overwrite" in hipot("life", path, *KRAFT, option, path).err
    assert path.read_bytes() == before


def test_a_real_fleet_with_a_third_of_its_furan_blanked(result, data_file, tmp_path):
    lines = data_file("oil/DatasetA.csv").read_text(encoding="utf-8-sig").splitlines()
    header, *rows = csv.reader(lines)
    furan = np.array([float(row[7]) for row in rows[::3]])
    for row in rows[::3]:
        row[7] = ""
    write_csv(tmp_path / "a.csv", header, rows)
    units = result(tmp_path / "a.csv", *KRAFT, "--furan-unit", "ppm")["units"]
    assert all(unit["years"] >= 0 for unit in units)
    low, high = np.array([(u["dp_low"], u["dp_high"]) for u in units[::3]])[furan > 0].T
    assert (
        np.mean((furan_for(high) <= furan[furan > 0]) & (furan[furan > 0] <= furan_for(low))) > 0.85
    )


def test_a_real_file_without_the_inputs(hipot, data_file):
    done = hipot("life", data_file("oil/Health_index1_470.csv"), *KRAFT)
    assert (done.status, "no column for: furan, acidity, color." in done.err) == (2, True)


@pytest.mark.slow
def test_no_heavy_library_is_loaded(save):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "hipot",
        "life",
        save(made_up()[0]),
        *KRAFT,
    ]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    for name in ("tensorflow", "keras", "sklearn", "scipy", "matplotlib", "numba"):
        assert f" {name}\n" not in imports
