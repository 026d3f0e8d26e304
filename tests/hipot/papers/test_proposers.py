"""What is accused, and above all what is not."""

import textwrap

import pytest

from hipot.papers.proposal import TABLE_CHECKS
from hipot.papers.proposers import arithmetic


@pytest.fixture
def verdicts(graded, tmp_path):
    """Those other than `holds` on a table whose rows are parted by semicolons, or on prose."""

    def run(rows="", caption="Results.", prose=""):
        lines = [f"| {row.strip()} |" for row in rows.split(";") if row.strip()]
        lines[1:1] = ["|---" * (lines[0].count("|") - 1) + "|"] if lines else []
        table = [f"Table 1. {caption}", "\n".join(lines)] if lines else []
        path = tmp_path / "paper.md"
        path.write_text("\n\n".join(["# Title", textwrap.dedent(prose), *table]), "utf-8")
        claims = graded(path).claims
        return [(claim.verdict, claim.printed) for claim in claims if claim.verdict != "holds"]

    return run


INNOCENT = {
    "an improvement row": "Model|MSE|MAE; A|0.41|0.43; B|0.38|0.40; Improvement|7.3%|7.0%",
    "a count of wins": "Set|MSE|MAE; A|0.41|0.43; B|0.38|0.40; C|0.3|0.4; 1st Count|0|3",
    "a row of deviations": "Run|RMSE|MAE; 1|0.41|0.33; 2|0.42|0.30; Std|0.005|0.015",
    "two units": "Model|RMSE (kW)|MAE (%); A|4.1|3.3; B|3.8|4.0; C|5.0|4.2",
    "two splits": "Model|Train RMSE|Test MAE; A|4.1|3.3; B|3.8|4.0; C|5.0|4.2",
    "a scaled column": "Model|MSE (x10^3)|MAE; A|0.41|0.33; B|0.11|0.40; C|0.50|0.42",
    "losses as rows": "Loss|North|South|East; MSE|0.11|0.52|0.6; MAE|0.40|0.50|0.7",
    "a scaled MSE": "Model|MSE|RMSE; A|4.0|0.20; B|9.0|0.30; C|16.0|0.40; D|25.0|0.50",
    "macro F1": "Model|Precision|Recall|F1; A|0.90|0.80|0.83; B|0.70|0.80|0.73; C|0.8|0.8|0.8",
    "an average row of F1": """Class|Precision|Recall|F1; A|0.990|0.500|0.664; B|0.500|0.990|0.664;
        C|0.900|0.900|0.900; D|0.800|0.800|0.800; Macro avg|0.798|0.798|0.757""",
    "an instrument": "Sensor|Accuracy (mm); A|0.5; B|0.7; C|0.9; D|2.5",
    "a power and a radius": "Unit|P|r; A|0.5|0.2; B|0.7|0.4; C|0.9|0.6; D|1.5|1.2",
    "a percentage among shares": "Model|Accuracy; A|0.91; B|0.87; C|0.93; D|95.2",
    "a mean in a total row": "Site|Units|Faults|Age; A|10|3|21.5; B|20|4|30.0; Total|30|7|27.2",
    "a weighted average": "Site|A|B|C; N|1.0|2.0|3.0; S|3.0|4.0|7.0; Average|2.5|3.5|6.0",
    "repeated runs": """Run|Layers|Units|RMSE; 1|2|32|0.51; 2|2|32|0.53; 3|1|32|0.6; 4|3|32|0.7;
        5|4|32|0.7; 6|5|32|0.8""",
    "the best baseline of each row": """Set|A|B|Ours|Gain; N|4.00|5.00|3.00|25.0%;
        S|5.00|6.00|4.00|20.0%; E|2.00|3.00|1.80|10.0%; W|8.00|9.00|4.00|50.0%;
        C|9.00|5.00|3.50|30.0%""",
    "a mean with its deviation": """Item|A (n = 40); Men|20 (50.0); Smokers|10 (25.0);
        Ill|4 (10.0); Age, mean|31 (7.2)""",
    "shares of a row": """Set|Short|Long; A|80 (100%)|0 (0%); B|0 (0%)|80 (100%);
        C|0 (0%)|9 (100%); D|0 (0%)|7 (100%); E|12 (0.40%)|2,988 (99.60%)""",
    "an assay": "Level|Accuracy (%)|RSD (%); Low|98.5|2.1; Mid|99.2|1.4; High|101.3|1.1",
    "resistors": "Case|R1|R2; A|0.5|0.2; B|0.7|0.4; C|0.9|0.6; D|1.5|1.2",
    "a maximum in a total row": "Site|Units|Faults|Peak; A|10|3|71.5; B|20|4|80.0; Total|30|7|80.0",
    "a version among settings": "Setting|Value; Rate|0.001; Momentum|0.9; Drop|0.5; Python|3.8.5",
    "decimal commas": "Model|RMSE|MAE; A|0,41|0,33; B|1,238|0,940; C|0,50|0,42",
    "a row of statistics": "Model|RMSE|MAE; A|1.5|1.2; B|1.9|1.4; Friedman statistic|12.3|14.1",
    "a gain with a long name": """Model|RMSE|MAE; A|1.5|1.2; B|1.9|1.4;
        Improvement over the best baseline|6.7|16.7""",
    "a coefficient of variation": "Model|CV(RMSE)|MAE; A|15.0|12.0; B|19.0|14.0; C|14.0|21.0",
    "a unit on one side": "Model|RMSE (pu)|MAE; A|0.02|1.20",
    "a drug's curve": "Dose|AUC; A|22.5; B|45.1; C|70.3; D|88.0; E|135.2",
    "a long unit": "Cuff|Accuracy (mmHg); A|0.5; B|0.7; C|0.9; D|2.5",
    "a power in a regression": "Regression|P (kW); A|0.5; B|0.7; C|0.9; D|1.5",
    "macro F1 that few digits hide": """Model|Precision|Recall|F1; A|0.80|0.78|0.79;
        B|0.87|0.85|0.86; C|0.89|0.87|0.88; D|0.80|0.70|0.71""",
    "an average by the counts beside it": """Class|A|B|C|Support; N|90.0|80.0|60.0|10;
        S|90.2|80.2|70.0|20; E|90.1|80.1|80.0|70; Average|90.1|80.1|76.0|100""",
    "men and women": "Item|A; Male/female|30/70 (30%); Cured|12/40 (30%); Ill|6/40 (15%)",
    "a mean that is not called one": """Item|A (n = 40); Men|20 (50.0); Smokers|10 (25.0);
        Ill|4 (10.0); LVEF (%)|55 (8.1)""",
    "a list among settings": "Setting|Value; Drop|0.1; Momentum|0.9; Decay|0.5; Heads|2,4",
    "words among numbers": "Model|MSE|MAE; A|0.41|0.43; B|OOM|OOM; C|-|0.4; D|0.3 (Δ = 0.1)|0.4",
}


@pytest.mark.parametrize("rows", INNOCENT.values(), ids=INNOCENT)
def test_an_innocent_table_is_not_accused(verdicts, rows):
    assert verdicts(rows, "Results, n (%).") == []


GUILTY = {
    "1.2": "Model|RMSE|MAE; A|0.9|1.2",
    "0..43": "Model|RMSE|MAE; A|0.91|0..43; B|0.81|0.52; C|0.70|0.51",
    "0,43": "Model|RMSE|MAE; A|0.91|0,43; B|0.81|0.52; C|0.70|0.51",
    "1.32": "Variable|Pearson r|p-value; A|0.5|0.01; B|1.32|0.02; C|-0.3|0.2",
    "0.95": "Model|P|R|F1; A|0.90|0.80|0.95; B|0.70|0.80|0.73",
    "0.88": "Model|TP|FP|FN|TN|Accuracy; A|40|10|5|45|0.85; B|30|20|10|40|0.88; C|9|1|1|9|0.90",
    "70.0": "Actual|A|B|C|Recall (%); A|18|1|1|90.0; B|2|16|2|70.0; C|0|5|15|75.0",
    "0.60": "Effect|F(2, 57)|p; A|3.16|0.05; B|5.00|0.01; C|1.00|0.37; D|2.00|0.60",
    "3.90": "Term|Estimate|SE|z; A|0.5|0.1|5.0; B|0.30|0.10|3.90; C|0.8|0.2|4.0; D|0.2|0.1|2.0",
    "45.0": "Type|n|%; A|20|40.0; B|15|45.0; C|10|20.0; D|5|10.0",
    "55": "Group|Cured; A|12/30 (40%); B|10/20 (55%); C|5/20 (25%)",
    "1.20": "Criterion|Fit|Test; Mean absolute error|0.70|1.20; Root mean square error|0.90|1.00",
    "45.5": "Stage|All (n = 120); I|30 (25.0); II|24 (20.0); III|66 (45.5)",
    "0.710": """Model|Precision|Recall|F1; A|0.900|0.700|0.788; B|0.870|0.850|0.860;
        C|0.890|0.870|0.880; D|0.800|0.700|0.710""",
    "2.6": "Model|Mean abs. error (MAE)|RMSE; A|1.2|1.5; B|2.6|2.1",
    "1.1": "Model|RMSE|MAE; A|0,9|0,5; B|0,8|1,1; C|0,7|0,6",
}


@pytest.mark.parametrize("printed", GUILTY)
def test_a_slip_is_flagged_once(verdicts, printed):
    assert [v for v in verdicts(GUILTY[printed]) if v[0] != "untestable"] == [("fails", printed)]


ERRORS = "Model|MAE|RMSE; A|0.80|0.85; B|0.70|0.75; C|0.98|0.88"
SCORES = "Model|Precision|Recall|F1; A|0.80|0.78|0.79; B|0.87|0.85|0.86; C|0.90|0.50|0.74"
PARTS = "Item|A|B|C; N|10|30|40; S|6|20|30; {}"
SHARES = "Item|A (n = 120); N|6 ({0}); S|12 ({1}); E|30 ({2}); Pulse|78 ({3})"
EXPLAINED = {
    "Errors relative to the naive forecast.": ERRORS,
    "Percentage reduction for each baseline.": ERRORS,
    "F1 is at the best threshold.": SCORES,
    "The average is weighted by load.": PARTS.format("Average|8.0|25.0|32.0"),
    "A patient may have more than one event.": PARTS.format("Total|16|50|61"),
    "Percentages are Kaplan-Meier estimates.": SHARES.format("5.0%", "10.0%", "25.0%", "52.1%"),
    "Data are n (%) or mean (SD).": SHARES.format("5.0", "10.0", "25.0", "11.0"),
    "Some tests are exact.": "Item|χ2|df|p; A|3.84|1|0.050; B|6.63|1|0.010; C|4.10|1|0.071",
}


@pytest.mark.parametrize("caption", EXPLAINED)
def test_a_miss_that_the_caption_may_explain_is_a_question(verdicts, caption):
    assert [verdict for verdict, _ in verdicts(EXPLAINED[caption], "Results, n (%).")] == ["fails"]
    assert verdicts(EXPLAINED[caption], caption) == [("untestable", None)]


def test_words_on_a_column_of_gains_excuse_no_other(verdicts):
    rows = "Model|MAE|RMSE|Imp.; A|1.2|1.5|3%; B|2.6|2.1|5%"
    assert verdicts(rows, "Imp. is the improvement over the rest.") == [("fails", "2.6")]


def test_an_average_over_runs_can_only_lower_an_rmse(verdicts):
    rows = "Model|MSE|RMSE; A|9.000|3.000; B|4.000|2.000; C|2.250|1.500; D|1.100|{}"
    prose = "Networks are averaged over five seeds."
    assert verdicts(rows.format("0.950")) == [("fails", "0.950")]
    assert verdicts(rows.format("0.950"), prose=prose) == [("untestable", None)]
    assert verdicts(rows.format("1.150"), prose=prose) == [("fails", "1.150")]


def test_a_footnote_may_explain_a_row_that_breaks_a_convention(verdicts):
    rows = "Item|χ2|df|p; A|3.84|1|0.050; B|6.63|1|0.010; C†|4.10|1|0.071"
    assert verdicts(rows) == [("untestable", None)]


def test_a_matrix_may_have_cases_of_no_class(verdicts):
    rows = "Actual|A|B|C|No decision|Recall (%); A|18|1|1|0|90.0; B|2|16|2|0|{}; C|0|1|15|4|75.0"
    assert verdicts(rows.format("80.0"), "Confusion matrix (accuracy 81.7%).") == []
    assert verdicts(rows.format("70.0"), "Confusion matrix.") == [("fails", "70.0")]


def test_bold_that_is_beaten_narrowly_is_not_best(verdicts):
    rows = "Model|Accuracy|F1|AUC|Recall; A|81.2|80.1|90.0|78.2; B|**85**|**84**|**89.5**|**83**"
    assert verdicts(rows, "The best is in bold.") == [("fails", "89.5")]


def test_bold_that_is_last_may_be_of_another_measure(verdicts):
    rows = BOLD.format("C").replace("**1.4**", "**2.4**")
    assert verdicts(rows, "RMSE. The best is in bold.") == [("untestable", None)]


def test_a_column_that_misses_throughout_is_one_question(verdicts):
    rows = "Model|RMSE|MAE; A|0.3|0.5; B|0.4|0.6; C|0.2|0.4; D|0.5|0.9"
    assert verdicts(rows) == [("untestable", None)]


def test_nothing_is_accused_under_a_misprinted_header(verdicts):
    rows = """Set|A||B||C|; |MSE|MAE|MSE|MAE|MSE|MSE; N|0.4|0.5|0.4|0.5|0.4|0.5;
        S|0.4|0.5|0.4|0.5|0.1|0.9; E|0.4|0.5|0.4|0.5|0.4|0.5"""
    assert verdicts(rows) == [("untestable", None)]


def test_a_smaller_base_is_a_question(verdicts):
    rows = "Item|All (n = 40); Men|20 (50.0%); Old|10 (25.0%); Ill|4 (10.0%); Smokers|9 (25.0%)"
    assert verdicts(rows) == [("untestable", None)]


def test_a_stated_accuracy_must_follow_from_its_matrix(verdicts):
    rows = "Actual|Good|Aged; Good|45|5; Aged|10|40"
    assert verdicts(rows, "Confusion matrix (accuracy 85.0%).") == []
    assert verdicts(rows, "Confusion matrix (accuracy 89.0%).") == [("fails", "89.0")]


BOLD = (
    """Model|N|S|E|W; Ours|**1.1**|**1.2**|**1.3**|**1.4**; B|1.5|1.6|1.7|1.8; {}|2.0|2.0|2.0|0.9"""
)


@pytest.mark.parametrize(
    ("caption", "rival", "expected"),
    [
        ("RMSE. The best is in bold.", "C", [("fails", "1.4")]),
        ("RMSE. Ours is in bold.", "C", []),
        ("RMSE. The best is in bold.", "Oracle", [("untestable", None)]),
        ("RMSE. Bold is not significantly worse than the best.", "C", []),
    ],
)
def test_bold_is_best_only_where_the_caption_says_so(verdicts, caption, rival, expected):
    assert verdicts(BOLD.format(rival), caption) == expected


@pytest.mark.parametrize(
    ("prose", "expected"),
    [
        ("t(28) = 2.20, p = .036; F(2, 57) = 3.16, p = 0.05; z = 1.96, P < 0.051", []),
        ("χ²(1, N = 90) = 3.84, p = .05 and r(38) = −.43, p < .01", []),  # noqa: RUF001
        ("z = 5.00, p = 5.7 × 10<sup>-7</sup>", []),  # noqa: RUF001
        ("t(28) = 1.20, p = .036", [("fails", ".036")]),
        ("F<sub>2,57</sub> = 1.16, p < 0.01", [("fails", "<0.01")]),
        ("χ2 = 2.1, df = 3, p = 0.02", [("fails", "0.02")]),
        ("r = 0.20, n = 30, p = 0.001", [("fails", "0.001")]),
        ("t(28) = 2.20, p = .018", [("untestable", None)]),
        ("We set z = 0.5, p = 0.1.", [("untestable", None)]),
        ("Tests are one-tailed. t(28) = 2.20, p = .018", []),
        ("We used Bonferroni's method. t(28) = 2.20, p = .108", [("untestable", None)]),
        ("It failed in 12/40 (30%), and 11/18 (38%) were men and women.", []),
        ("It failed in 12/40 (45%).", [("fails", "45")]),
        ("It failed in 5 of 20 units (40%).", [("untestable", None)]),
    ],
)
def test_statistics_in_the_prose(verdicts, prose, expected):
    assert verdicts(prose=prose) == expected


def test_the_manuals_example_of_a_check_gives_verdicts(graded, extension_example, tmp_path):
    """The example is run as if at the end of `arithmetic.py`, with only that module's names."""
    paper = tmp_path / "paper.md"
    paper.write_text("Table 1. Sites.\n\n|Site|n|\n|-|-|\n|A|12|\n|B|-3|\n|C|7|\n")
    assert graded(paper).claims == []

    module = dict(vars(arithmetic))
    exec(extension_example("@table_check"), module)
    try:
        claims = graded(paper).claims
    finally:
        del TABLE_CHECKS[module["propose_positive_counts"]]
    assert [(claim.cell, claim.printed, claim.verdict) for claim in claims] == [
        ("A, n", "12", "holds"),
        ("B, n", "-3", "fails"),
        ("C, n", "7", "holds"),
    ]
