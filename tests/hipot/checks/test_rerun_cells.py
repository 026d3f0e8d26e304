import numpy as np
import pytest

from hipot.errors import InputError
from hipot.reasons import AlternativesReason, MissingScoreReason, PlainReason
from hipot.spec.loader import load_spec

from .made_up_scores import fixed, on_scores, seeded, untrained

SPEC = """
assumptions:
  batch: {value: 1, why: unsaid, alternatives: %s}
tables:
  t: {where: Table 3, columns: [model, rmse], rows: [[A, %s], [naive, 1.295], [daily, 1.713]]}
claims:
  - {id: c, kind: rerun, where: Table 3, for_each: t, scores: {model: "{model}"},
     columns: {rmse: {metric: rmse%s}}, rests_on: batch}
"""
OTHER = {"variant": "batch=32"}


def of_other(kind, **fields):
    return AlternativesReason(kind=kind, labels=("batch=32",), **fields)


def right(**fields):
    return untrained("naive", 1.2952, **fields) + untrained("daily", 1.7128, **fields)


def wrong(**fields):
    return untrained("naive", 1.31, **fields) + untrained("daily", 1.69, **fields)


@pytest.fixture
def graded(write_spec):
    def run(scores, printed="1.00", alternatives=(), more="", planned=None):
        spec = load_spec(write_spec(SPEC % (list(alternatives), printed, more)))
        return {claim.cell.split(",")[0]: claim for claim in on_scores(spec, scores, planned)[0]}

    return run


@pytest.mark.parametrize(
    ("scores", "unconfirmed", "confirmed"),
    [
        (fixed("a", 1.049), "holds", "holds"),
        (fixed("a", 0.951), "holds", "holds"),
        (fixed("a", 1.07), "unmatched", "fails"),
        (fixed("a", 0.02), "unmatched", "unmatched"),
        (fixed("a", 0.8, better="higher"), "unmatched", "fails"),
        (fixed("a", 1.2, better="higher"), "unmatched", "unmatched"),
        (fixed("a", 2.0, better=None), "unmatched", "unmatched"),
        (untrained("a", 1.004), "holds", "holds"),
        (untrained("a", 1.008), "near", "near"),
        (untrained("a", 0.992), "unmatched", "unmatched"),
        (untrained("a", 1.03), "unmatched", "unmatched"),
        (untrained("a", 1.1), "unmatched", "fails"),
        (seeded("a", [0.9, 1.2, 1.3]), "holds", "holds"),
        (seeded("a", [1.2, 1.21, 1.22]), "unmatched", "fails"),
        (seeded("a", [1.1, 1.3, 1.5]), "unmatched", "unmatched"),
        (seeded("a", [3.0]), "unmatched", "unmatched"),
        (seeded("a", [0.2, 0.21, 0.22, 900.0]), "unmatched", "unmatched"),
        (seeded("a", [None]), "untestable", "untestable"),
        (seeded("a", [1.0], shortened=True), "not-run", "not-run"),
        (fixed("a", 1.0, evidence="simulated"), "untestable", "untestable"),
        (fixed("a", 9.0, evidence="other-data"), "untestable", "untestable"),
        (fixed("a", 9.0, dataset="another"), "unmatched", "unmatched"),
        ([], "not-run", "not-run"),
    ],
)
def test_the_test_is_two_sided_and_fails_only_if_confirmed(graded, scores, unconfirmed, confirmed):
    assert graded(scores + wrong())["A"].verdict == unconfirmed
    assert graded(scores + right())["A"].verdict == confirmed


def test_on_other_data_both_figures_show(graded):
    claim = graded(fixed("a", 9.0, evidence="other-data"))["A"]
    assert (claim.id, claim.printed, claim.computed) == ("c/a/rmse", "1.00", 9)


def test_a_printed_spread_that_reaches_the_rerun_is_no_failure(graded):
    assert graded(fixed("a", 1.2) + right(), printed="1.00±0.30")["A"].verdict == "unmatched"


@pytest.mark.parametrize(
    ("printed", "share", "more", "verdict"),
    [
        ("95.0", 0.952, ", times: 100", "holds"),
        ("95.0", 0.988, ", times: 100", "unmatched"),
        ("99.9", 0.96, ", times: 100", "unmatched"),
        ("0.999", 0.96, "", "unmatched"),
        ("95.0", 0.85, ", times: 100", "fails"),
        ("95.0", 0.95, "", "untestable"),
    ],
)
def test_an_accuracy_is_judged_by_its_shortfall(graded, printed, share, more, verdict):
    scale = 100 if more else 1
    others = [s.model_copy(update={"value": s.value / scale}) for s in right()]
    scores = fixed("a", share, better="higher") + others
    assert graded(scores, printed=printed, more=more)["A"].verdict == verdict


@pytest.mark.parametrize(("step", "verdict"), [(0.001, "unmatched"), (0.2, "fails")])
def test_rows_with_alike_reruns_are_one_coincidence(write_spec, step, verdict):
    ours = [0.4 + step * n for n in range(4)]
    rows = ", ".join(f"[m{n}, {0.985 * value:.3f}]" for n, value in enumerate(ours))
    spec = write_spec(
        f"tables: {{t: {{where: T, columns: [model, rmse], rows: [{rows}, [z, 0.200]]}}}}\n"
        "claims: [{id: c, kind: rerun, where: T, for_each: t, scores: {model: '{model}'},"
        " columns: {rmse: {metric: rmse}}}]"
    )
    scores = [fixed(f"m{n}", value)[0] for n, value in enumerate(ours)] + fixed("z", 0.4)
    assert on_scores(load_spec(spec), scores)[0][-1].verdict == verdict


def test_a_share_can_be_printed_in_percent(graded):
    assert graded(fixed("a", 0.951), printed="95.1", more=", times: 100")["A"].verdict == "holds"


@pytest.mark.parametrize(
    ("other", "verdict", "reason"),
    [
        (fixed("a", 3.0, **OTHER), "fails", PlainReason(kind="confirmed-miss")),
        (fixed("a", 1.0, **OTHER), "unmatched", of_other("ruled-out", computed=1.0)),
        (fixed("a", 0.5, **OTHER), "unmatched", of_other("not-clearly-worse", computed=0.5)),
        ([], "unmatched", of_other("not-tried")),
    ],
)
def test_a_cell_fails_only_under_every_alternative(graded, other, verdict, reason):
    claim = graded(fixed("a", 2.0) + right() + wrong(**OTHER) + other, alternatives=[32])["A"]
    assert claim.verdict == verdict
    assert claim.reasons[-1] == reason


@pytest.mark.parametrize(("rest", "verdict"), [(wrong, "holds"), (right, "untestable")])
def test_an_alternative_overturns_a_match_unless_ruled_out(graded, rest, verdict):
    scores = fixed("a", 1.03) + fixed("a", 2.0, **OTHER) + right() + rest(**OTHER)
    assert graded(scores, alternatives=[32])["A"].verdict == verdict


def test_one_set_of_assumptions_serves_the_whole_table(graded):
    scores = fixed("a", 1.0) + wrong() + fixed("a", 0.5, **OTHER) + right(**OTHER)
    claims = graded(scores, alternatives=[32])
    assert [claim.verdict for claim in claims.values()] == ["unmatched", "holds", "holds"]
    assert claims["A"].computed == 0.5
    assert of_other("graded-with") in claims["naive"].reasons


@pytest.mark.parametrize(("at_32", "computed"), [(1.02, 1.02), (3.0, 1.01)])
def test_what_one_table_confirms_serves_another_that_allows_it(write_spec, at_32, computed):
    claim = "kind: rerun, where: T, scores: {model: '{model}'}, columns: {rmse: {metric: rmse}}"
    spec = write_spec(f"""
        assumptions: {{batch: {{value: 1, why: unsaid, alternatives: [32, 64]}}}}
        tables:
          exact: {{where: T, columns: [model, rmse], rows: [[naive, 1.295], [daily, 1.713]]}}
          loose: {{where: T, columns: [model, rmse], rows: [[a, 1.00]]}}
        claims:
          - {{id: exact, for_each: exact, rests_on: batch, {claim}}}
          - {{id: loose, for_each: loose, rests_on: batch, {claim}}}
        """)
    scores = wrong() + right(**OTHER) + wrong(variant="batch=64") + fixed("a", 1.01)
    scores += fixed("a", at_32, **OTHER) + fixed("a", 2.0, variant="batch=64")
    loose = on_scores(load_spec(spec), scores)[0][-1]
    assert (loose.computed, loose.verdict == "holds") == (computed, at_32 == computed)


def test_scores_of_different_things_are_never_averaged(graded):
    with pytest.raises(InputError, match="mix protocol p, q"):
        graded(fixed("a", 0.1) + fixed("a", 1.9, protocol="q"))


def test_with_no_protocol_the_test_error_is_meant(graded):
    scores = fixed("a", 0.1, protocol="train") + fixed("a", 1.0, protocol="test")
    assert graded(scores)["A"].verdict == "holds"


def test_a_row_that_nothing_reruns_says_so(graded):
    claim = graded(right(), planned=right())["A"]
    assert claim.verdict == "untestable"
    assert claim.reasons == (
        MissingScoreReason(kind="no-rerun-declared", fields=(("model", "A"),)),
    )


def test_a_wide_table_is_graded_cell_by_cell(write_spec):
    spec = write_spec("""
        tables:
          t:
            where: Table 2
            header: 2
            groups: model
            columns: [data, steps]
            key: [data, steps]
            rows:
              - [null, null, Naive, null, Big, null]
              - [null, null, MSE, MAE, MSE, MAE]
              - [d, 96, 1.295, "**0.713**", 0.4, 0.5]
              - [null, 192, 1.325, 0.733, 0.4, 0.5]
        claims:
          - {id: c, kind: rerun, where: Table 2, for_each: t,
             scores: {dataset: "{data}", horizon: "{steps}", model: "{model}"},
             columns: {mse: {metric: mse}, mae: {metric: mae}}}
        """)
    values = {(96, "mse"): 1.2951, (96, "mae"): 0.7131, (192, "mse"): 1.5, (192, "mae"): 0.7331}
    scores = [untrained("naive", v, horizon=h, metric=m)[0] for (h, m), v in values.items()]
    claims = {c.cell: c.verdict for c in on_scores(load_spec(spec), scores, scores)[0]}
    assert claims["d, 96, Naive, MAE"] == "holds"
    assert claims["d, 192, Naive, MSE"] == "fails"
    assert claims["d, 192, Big, MSE"] == "untestable"


def simulated_verdicts(write_spec, tables, shift, overstated):
    """Tables of six honest rows but for the last, each printed from one more seed.

    Our protocol moves each row by `shift` (a standard deviation of its logarithm), and the last
    row is printed `overstated` times too good.
    """
    random, verdicts = np.random.default_rng(0), []
    for _ in range(tables):
        truth = np.exp(random.uniform(-1, 1, 6))
        noise = np.array([0, *random.choice([0, 0.01, 0.03, 0.1, 0.3], 5)])
        printed = truth * np.exp(random.normal(0, noise)) / [1, 1, 1, 1, 1, overstated]
        ours = truth * np.exp(random.normal(0, shift, 6))
        scores, seeds = untrained("m0", ours[0]), random.choice([1, 2, 3, 5, 10])
        for row in range(1, 6):
            runs = ours[row] * np.exp(random.normal(0, noise[row], seeds))
            scores += seeded(f"m{row}", runs) if noise[row] else fixed(f"m{row}", ours[row])
        rows = ", ".join(f"[m{row}, {value:.3f}]" for row, value in enumerate(printed))
        body = (
            f"tables: {{t: {{where: T, columns: [model, rmse], rows: [{rows}]}}}}\n"
            "claims: [{id: c, kind: rerun, where: T, for_each: t, scores: {model: '{model}'},"
            " columns: {rmse: {metric: rmse}}}]"
        )
        verdicts.append([c.verdict for c in on_scores(load_spec(write_spec(body)), scores)[0]])
    return np.array(verdicts)


@pytest.mark.parametrize("shift", [0, 0.02, 0.1, 0.5])
def test_honest_tables_rarely_fail_whether_or_not_our_protocol_is_right(write_spec, shift):
    assert np.mean(simulated_verdicts(write_spec, 80, shift, 1) == "fails") <= 0.01


def test_an_overstated_row_often_fails_and_rarely_holds(write_spec):
    last = simulated_verdicts(write_spec, 80, 0, 2)[:, -1]
    assert np.mean(last == "fails") > 0.4
    assert np.mean(last == "holds") < 0.05
