"""One estimate for each transformer, from all that its rows say."""

import json

import pytest
from PIL import Image


def furan(dp):
    return f"{10 ** (1.51 - 0.0035 * dp):.5f}"


@pytest.fixture
def run(hipot, tmp_path):
    """The document for a table, in which `@400` is the furan of DP 400."""

    def assess(text, *options, hot_spot=80, status=0):
        rows = [line.strip().split(",") for line in text.strip().splitlines()]
        cells = [[furan(float(c[1:])) if c[:1] == "@" else c for c in row] for row in rows]
        (tmp_path / "fleet.csv").write_text("\n".join(map(",".join, cells)), "utf-8")
        stated = ["--paper", "kraft", "--hot-spot-celsius", hot_spot, "--as-of", "2025-01-01"]
        done = hipot("life", tmp_path / "fleet.csv", *stated, "--json", *options)
        assert done.status == status, done.err
        return done.err if status else json.loads(done.out)

    return assess


@pytest.fixture
def one(run):
    """A transformer with yearly results up to 2024, under more headers."""

    def assess(*cells, headers="", **options):
        rows = (f"T,{2025 - len(cells) + n}-06-01,{cell}" for n, cell in enumerate(cells))
        return run("\n".join([f"unit,date,furan (ppm){headers}", *rows]), **options)[
            "transformers"
        ][0]

    return assess


@pytest.mark.parametrize(
    ("results", "dp"),
    [
        (["@700", "@500", "@450"], 450),
        (["@300", "@950"], 300),
        (["@300", "@950", "@940", "@930", "@900"], 300),  # Treated oil, however long ago.
        (["@450", "@300", "@950", "@940"], 300),  # Cleaner than ever, so treated.
        (["@780", "@300", "@790"], 300),  # One retest is not enough,
        (["@780", "@300", "@790", "@770"], 770),  # and two are.
        (["@420", ""], 420),
        (["@420", "<0.01"], 420),
        (["<1", "@800"], 800),
    ],
)
def test_the_lowest_result_that_can_be_believed_stands(one, results, dp):
    assert one(*results)["dp"] == dp


def test_clean_oil_does_not_improve_aged_paper(run):
    before = (
        "unit,date,furan (ppm),water,O2\nA,2019-06-01,@450,35,20000\nB,2019-06-01,@470,35,20000"
    )
    old, new = (
        run(text, hot_spot=70)["transformers"][0]
        for text in (before, before + "\nA,2024-06-01,@990,3,900")
    )
    assert [new[k] for k in ("unit", "dp", "years_low", "years_high")] == [
        old[k] for k in ("unit", "dp", "years_low", "years_high")
    ]
    assert {"furan has fallen", "stale evidence"} <= set(new["flags"])


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Oil changed", ["no", "yes", ""]),
        ("Last oil change date", ["", "2023-01-15", "2023-01-15"]),
        ("Oil changed", ["no", "yes", "yes"]),
        ("Oil treatment", ["planned", "Fuller's earth", ""]),
        ("Remarks", ["", "replaced the oil", ""]),
        ("Remarks", ["oil change recommended", "oil reclaimed in May", ""]),
    ],
)
def test_furan_made_after_an_oil_change_adds_to_that_before(one, header, cells):
    rows = (f"{ppm},{cell}" for ppm, cell in zip((1.0, 0.05, 1.0), cells, strict=True))
    found = one(*rows, headers=f",{header}")
    assert (found["dp"], "oil changed" in found["flags"]) == (345, True)  # That of 2 ppm.


@pytest.mark.parametrize(
    ("header", "cell", "dp"),
    [
        ("Rewind date", "2023-09-01", 900),
        ("Rewound", "Y", 900),
        ("Comments", "Rewound", 900),
        ("Rewind date", "2030-01-01", 250),
        ("Comments", "rewind planned", 250),
        ("Comments", "rewind cancelled", 250),
        ("Comments", "partial rewind", 250),
        ("Rewind", "planned", 250),
        ("Rewind due", "2023-09-01", 250),
        ("Rewind required", "yes", 250),
        ("Comments", "sister unit was rewound", 250),
    ],
)
def test_a_rewind_starts_afresh_once_it_is_done(one, header, cell, dp):
    assert one("@250,", f"@900,{cell}", headers=f",{header}")["dp"] == dp


@pytest.mark.parametrize(
    ("rows", "dp", "source"),
    [
        (["@800,210"], 210, "measured"),
        (["@210,1100"], 210, "chendong"),
        (["@300,", "@300,700", "@300,"], 300, "chendong"),
        (["@800,700", "@400,"], 373, "measured"),  # As many scissions as take 800 to 400.
        ([",300", "@900,"], 300, "measured"),
        (["@990,950", "@250,950"], 250, "chendong"),  # One measurement, repeated by a register.
        (["@800,210", "@400,210"], 210, "measured"),
        (["<1,900"], 900, "measured"),  # A bound of DP 431 contradicts nothing.
    ],
)
def test_the_worse_of_paper_and_furan_stands(one, rows, dp, source):
    found = one(*rows, headers=",DP")
    assert (found["dp"], found["dp_source"]) == (dp, source)


def test_a_yes_in_every_row_is_one_rewind(one):
    assert one("@250,yes", "@900,yes", headers=",Rewound")["dp"] == 250


def test_a_measured_dp_that_furan_contradicts_is_flagged(one):
    assert one("@250,900", headers=",DP")["flags"] == ["furan shows more ageing"]


def test_a_dp_under_another_name_is_asked_about(run):
    assert "dp=Lowest DP" in run("unit,furan (ppm),Lowest DP\nA,@800,210", status=2)


def test_paper_and_hot_spot_hold_for_a_transformers_later_samples(one):
    found = one("0.1,yes,120", "0.2,,", headers=",Thermally upgraded,hot spot")
    assert (found["paper"], found["hot_spot_celsius"]) == ("upgraded", 120)


@pytest.mark.parametrize(("header", "cell"), [("%RS", 35), ("Saturation", 0.35), ("KF water", 50)])
def test_wet_oil_is_found_however_it_is_given(one, header, cell):
    assert one(f"@700,{cell}", headers=f",{header}")["flags"] == ["wet oil"]


def test_a_tap_changer_is_known_by_its_name_and_a_transformer_that_has_one_is_not(run):
    found = run("unit,tank,furan (ppm)\nA,Bottom tap,@700\nA OLTC,,@250\nB,LTC transformer,@800")
    assert [each["unit"] for each in found["transformers"]] == ["A", "B"]


def test_a_laboratorys_dp_from_furan_is_no_measurement(one):
    found = one("@700,701", "@650,650", ",400", headers=",DP")
    assert (found["dp"], found["dp_source"]) == (400, "chendong")


def test_only_main_tanks_and_accepted_samples_count(run):
    found = run("""
        unit,equipment type,tank,exclude,furan (ppm)
        A,Transformer with OLTC,Main,,@800
        A,Transformer with OLTC,Diverter,,@250
        A,Transformer with OLTC,Main,1,@300
        B,Circuit breaker,,,@200
        C,XFMR,MAIN,yes,@500
    """)
    assert [(t["unit"], t["dp"], t["condition"]) for t in found["transformers"]] == [
        ("A", 800, "good"),
        ("C", None, "unknown"),
    ]
    assert (found["left_out"]["not a main tank"], found["left_out"]["rejected sample"]) == (2, 2)
    assert "not a main tank, 2; rejected sample, 2" in " ".join(found["notes"])
    assert len(found["units"]) == 5


@pytest.mark.parametrize(
    ("oil", "years"),
    [
        (",", (8.9, 97.3)),
        ("4,2000", (26.6, 97.3)),
        ("45,2000", (8.9, 26.6)),
        ("4,25000", (14.7, 14.7)),
    ],
)
def test_the_years_span_the_cases_that_the_oil_leaves_open(run, oil, years):
    """The years from DP 1000 to 200 at 80 °C in IEC 60076-7:2018, Annex A, as recalled."""
    (found,) = run(f"unit,DP,water,oxygen\nA,1000,{oil}")["transformers"]
    to_end = [(1 / 200 - 1 / dp) / (1 / 200 - 1 / 1000) for dp in (800, 1100)]
    expected = [share * span for share, span in zip(to_end, years, strict=True)]
    assert [found["years_low"], found["years_high"]] == pytest.approx(expected, abs=0.15)
    # Eq 15 gives 60.84 for dry paper, which the oil may rule out.
    assert found["years"] == pytest.approx(min(60.84, years[1]), abs=0.05)


def test_the_range_spans_the_relations_and_one_can_be_chosen(run):
    (found,) = run("unit,furan (ppm)\nA,2", "--relation", "de-pablo")["transformers"]
    assert (found["dp_low"], found["dp"], found["dp_source"]) == (345, 653, "de-pablo")
    assert 'Did you mean "burton"' in run("unit,furan (ppm)\nA,2", "--relation", "barton", status=2)


def test_old_evidence_is_aged_and_flagged(run):
    new, old = run("unit,date,furan (ppm)\nnew,2025-01-01,@600\nold,2015-01-01,@600")[
        "transformers"
    ]
    assert new["years"] - old["years"] == pytest.approx(10, abs=0.02)
    assert (old["unit"], old["flags"], new["flags"]) == ("old", ["stale evidence"], [])
    assert old["dp_as_of"] < old["dp"] == new["dp_as_of"]


def test_each_flag_is_from_the_latest_sample_tested_for_it(one):
    found = one("@700,90,,", ",0,,200", ",,45,", "@700,,,", headers=",C2H2,water,H2")
    assert found["flags"] == ["fault gas: hydrogen", "wet oil"]


@pytest.mark.parametrize(("celsius", "wet"), [(15, True), (60, False)])
def test_wet_oil_is_judged_by_saturation(one, celsius, wet):
    assert ("wet oil" in one(f"@700,18,{celsius}", headers=",water,oil temp")["flags"]) == wet


def test_furan_over_the_years_gives_a_trend(one):
    found = one("0.1", "0.3", "0.5")
    assert (found["furan_ppb_per_year"], found["flags"]) == (200, ["furan rising"])


def by_name(document, field):
    return {transformer["unit"]: transformer[field] for transformer in document["transformers"]}


def test_staleness_moves_no_rank_and_is_listed(run):
    text = """
        unit,date,furan (ppm),water
        old,1995-01-01,@900,40
        aged,2024-01-01,@450,3
        untested,2024-01-01,,3
        fresh,2024-01-01,@700,3
    """
    for day in ("2025-01-01", "2060-01-01"):
        ranks = by_name(run(text, "--as-of", day), "rank")
        assert ranks == {"aged": 1, "fresh": 2, "old": 3, "untested": None}
    assert run(text)["retest"] == [
        {"unit": "old", "reason": "stale evidence", "test": "furan", "evidence_date": "1995-01-01"},
        {"unit": "untested", "reason": "untested", "test": "furan", "evidence_date": None},
    ]


@pytest.mark.parametrize(
    ("header", "cells", "in_service", "is_unclear"),
    [
        ("In service", ["yes", "no"], False, False),
        ("In service", ["no", "yes"], True, True),
        ("In service", ["1975", "1975"], True, False),
        ("Status", ["Active", "Scrapped"], False, False),
        ("Status", ["spare", ""], True, True),
        ("Status", ["", "to be retired"], True, True),
        ("Asset status", ["", "Decommissioned 2024"], False, False),
        ("Asset status", ["", "0"], True, True),
        ("Operating status", ["", "refurb"], True, True),
        ("Sample status", ["", "withdrawn"], True, False),
        ("Retired", ["no", "yes"], False, False),
        ("Retired", ["no", "no"], True, False),
        ("Retirement date", ["", "2024-09-01"], False, False),
        ("Retirement date", ["", "2031-09-01"], True, False),
    ],
)
def test_only_a_clear_status_takes_a_unit_out_of_the_ranking(
    one, header, cells, in_service, is_unclear
):
    found = one(*(f"@300,{cell}" for cell in cells), headers=f",{header}")
    assert (found["in_service"], found["rank"]) == (in_service, 1 if in_service else None)
    assert (found["dp"], "status unclear" in found["flags"]) == (300, is_unclear)


@pytest.mark.parametrize(
    ("rows", "dp", "condition", "year"),
    [
        (["@950,2024-01-01"], None, "unknown", None),
        (["<1,2024-01-01"], None, "unknown", None),
        (["@950,yes", "@940,", "@930,"], None, "unknown", None),
        (["@500,2024-01-01"], 500, "fair or worse", "2024"),
        (["@800,", "@950,yes", "@940,"], 800, "good", "2022"),
        (["@950,2005-01-01"], 950, "good", "2024"),  # Furan has had time to come back.
        (["@950,2024-09-01"], 950, "good", "2024"),  # The sample came first.
    ],
)
def test_clean_oil_after_an_oil_change_is_no_evidence(one, rows, dp, condition, year):
    found = one(*rows, headers=",Oil change")
    assert (found["dp"], found["condition"]) == (dp, condition)
    assert (found["evidence_date"] and found["evidence_date"][:4]) == year


def test_oil_that_went_in_with_new_paper_counts(one):
    assert one("@900,2024-01-01,2024-01-01", headers=",Oil change,Rewind")["dp"] == 900


def test_rules_for_mineral_oil_serve_no_other_fluid(run, tmp_path):
    text = """
        unit,Oil type,furan (ppm),water,C2H6,C2H2,DP
        ester,Synthetic ester,@900,300,200,0,
        opened,silicone oil,@300,60,0,40,500
        brand,Zeta 4,@900,50,0,0,
        mineral,\uff2eaphthenic,@900,50,0,0,
    """
    found = run(text)
    assert by_name(found, "dp") == {"opened": 500, "mineral": 900, "ester": None, "brand": None}
    flags = by_name(found, "flags")
    assert flags["ester"] == ["not mineral oil", "no estimate"]
    assert flags["opened"] == ["fault gas: acetylene", "not mineral oil"]
    assert {retest["test"] for retest in found["retest"]} == {"DP of a paper sample"}
    assert by_name(run(text, "--mineral-oil", "zeta 4"), "flags")["brand"] == ["wet oil"]
    unranked = run("unit,date,fluid,furan (ppm)\nA,2020,FR3,0.1", "--plot", tmp_path / "p.png")
    assert by_name(unranked, "rank") == {"A": None}


def test_no_action_hides_another(one):
    assert one("@250,30,50", headers=",C2H2,water")["advice"].split("; ") == [
        "plan to replace or rewind",
        "analyse the gases",
        "look into drying",
        "test furan yearly",
    ]


def test_each_column_that_was_not_assessed_is_listed(run):
    found = run("unit,furan (ppm),BDV,CO,H2,Sulphur,Lot\nA,@900,12,3000,5,7,1", "--ignore", "Lot")
    assert found["not_assessed"] == ["BDV", "CO", "Sulphur", "Lot"]


@pytest.mark.parametrize(
    ("earlier", "latest", "flags"),
    [
        (4, 90, ["gas rising: hydrogen"]),
        (70, 90, []),
        (4, 20, []),
        (900, 5, ["gas has fallen: hydrogen"]),
    ],
)
def test_a_gas_under_its_level_is_judged_by_the_months_before(run, earlier, latest, flags):
    text = f"unit,date,furan (ppm),H2\nA,2024-02-01,,{earlier}\nA,2024-05-01,@900,{latest}"
    assert by_name(run(text), "flags") == {"A": flags}


def test_a_wide_range_names_the_tests_that_narrow_it(one):
    wide = one("@800")
    assert wide["narrow_by"] == ["water with the oil's temperature", "oxygen"]
    tested = one("@800,4,50,2000", headers=",water,oil temp,O2")
    assert tested["narrow_by"] == []
    assert tested["years_low"] > 2 * wide["years_low"]
    assert one("@300", hot_spot=110)["narrow_by"] == ["DP of a paper sample"]


def test_the_ranking_and_the_plot_are_written(run, tmp_path):
    files = ["--ranking", tmp_path / "ranking.csv", "--plot", tmp_path / "life.png"]
    run("unit,date,furan (ppm)\n$A$,2020-01-01,@600\n$A$,2024-01-01,@300\nB,,@700", *files)
    assert (tmp_path / "ranking.csv").read_text("utf-8-sig").splitlines()[1].startswith("$A$,1,300")
    assert Image.open(tmp_path / "life.png").width == 900


@pytest.mark.parametrize("header", ["Remarks", "Work history"])
@pytest.mark.parametrize(
    ("remark", "condition"),
    [
        ("Oil changed due to sludge", "unknown"),
        ("No leaks; oil reclaimed as planned", "unknown"),
        ("Oil change recommended", "good"),
        ("Sampled before oil was changed", "good"),
    ],
)
def test_a_remark_counts_if_the_oil_work_was_done(one, header, remark, condition):
    assert one(f"@900,{remark}", headers=f",{header}")["condition"] == condition


def test_oil_work_counts_from_each_of_its_columns(run):
    found = run(
        """unit,date,furan (ppm),Oil regenerated,Last oil change
        A,2024-06-01,@900,2024-01-15,
        B,2024-06-01,@900,,2024-01-15"""
    )
    assert [transformer["condition"] for transformer in found["transformers"]] == ["unknown"] * 2


def test_furan_above_a_low_limit_is_not_good(run):
    found = run("unit,date,furan (ppb)\nA,2024-06-01,>50\nB,2024-06-01,30")
    assert [transformer["condition"] for transformer in found["transformers"]] == [
        "unknown",
        "good",
    ]
    assert [(retest["unit"], retest["reason"]) for retest in found["retest"]] == [
        ("A", "inconclusive")
    ]


def test_undetected_furan_condemns_no_paper(run):
    found = run("unit,furan (ppm)\nA,ND\nB,@250")["transformers"]
    replaced = {entry["unit"]: "replace" in entry["advice"] for entry in found}
    assert replaced == {"A": False, "B": True}


def test_one_result_in_ppm_among_ppb_is_asked_about(run):
    table = "unit,furan (ppb)\n" + "".join(f"T{n},{70 + 31 * n**2}\n" for n in range(9))
    assert "row 11" in run(f"{table}X,0.27", status=2)
    assert run(f"{table}X,0.27 ppm", "--furan-unit", "ppb")["units"][-1]["dp"] < 600


def test_clean_furan_does_not_freshen_a_low_measured_dp(one):
    assert one(",300", "@850,", "@850,", headers=",DP")["evidence_date"] == "2022-06-01"


def test_a_sample_from_the_future_is_asked_about_unless_it_is_only_planned(run):
    table = "unit,date,furan (ppm)\nT,2010-01-05,@900\nT,2162-01-05,"
    assert "row 3" in run(table + "@900", status=2)
    assert run(table)["retest"][0]["reason"] == "stale evidence"
