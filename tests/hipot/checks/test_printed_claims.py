import pytest

from hipot.errors import InputError
from hipot.reasons import NamedReason


def table(check, *rows, columns="a, b", extra="", before=""):
    lines = "".join(f"\n      - [{number}, {row}]" for number, row in enumerate(rows, 1))
    return f"""{before}
tables:
  t:
    where: Table 1
    columns: [row, {columns}]
    rows:{lines}
claims:
  - {{id: c, where: Table 1, for_each: t, check: "{check}", {extra}}}
"""


def verdicts(claims):
    return [claim.verdict for claim in claims.values()]


def test_digits_decide_between_holds_near_and_fails(audit):
    rows = ["200.0, 100.00", "200.1, 100.0", "200.1, 100.00", "201.0, 100.00", "201.2, 100.00"]
    claims = audit(table("a == 2 * b", *rows))
    assert verdicts(claims) == ["holds", "holds", "near", "near", "fails"]
    assert (claims["c/5"].printed, claims["c/5"].computed) == ("201.2", 200)
    assert claims["c/5"].interval == pytest.approx((199.99, 200.01))
    (implied,) = claims["c/5"].reasons[-1].inputs
    assert (implied.name, implied.value, implied.printed) == ("b", pytest.approx(100.6), "100.00")


def test_negative_values_and_a_zero_p(audit):
    claims = audit(table("a == b / 1000", "-0.244, -244.4", "0.000, 0.4", "0.000, 1.2"))
    assert verdicts(claims) == ["holds", "holds", "fails"]
    assert claims["c/1"].printed_interval == (-0.2445, -0.2435)
    assert claims["c/2"].printed == "0.000"


def test_a_bound_holds_for_any_value_beyond_it(audit):
    assert verdicts(audit(table("a == b", "<0.001, 0.0002", "<0.001, 0.0020"))) == [
        "holds",
        "fails",
    ]


def test_an_order_that_rounding_hides_is_a_tie(audit):
    rows = ["1.0, 2.0", "2.0, 2.0", "3.0, 2.0"]
    assert verdicts(audit(table("a < b", *rows))) == ["holds", "near", "fails"]
    assert verdicts(audit(table("a <= b", *rows))) == ["holds", "holds", "fails"]


def test_blanks_and_poles_accuse_nobody(audit):
    claims = audit(table("a == 1 / b", "null, 2", "50, 0.0", "-, 2"))
    assert verdicts(claims) == ["untestable"] * 3
    assert claims["c/1"].reasons == (NamedReason(kind="blank-columns", names=("a",)),)


def test_a_mistyped_cell_is_the_specs_fault(audit):
    with pytest.raises(
        InputError, match=r'demo.spec.yaml:\d+: .*"1O.5" in column "b" is not a number'
    ):
        audit(table("a == 2 * b", "21, 1O.5"))


def test_a_filter_that_leaves_nothing_is_refused(audit):
    with pytest.raises(InputError, match="no row meets"):
        audit(table("a == b", "1, 1", extra="when: row > 5"))


def test_a_misprint_holds_only_as_meant(audit):
    claims = audit(
        table("a == b + 1", "3.0, 2.0", "1.0, 2.0", "9.0, 2.0", extra="meant: a == b - 1")
    )
    assert verdicts(claims) == ["holds", "misprint", "fails"]


def test_a_mismatch_that_an_alternative_mends_is_untestable(audit):
    body = table(
        "a == k * b",
        *["2.0, 1.00", "3.0, 1.00", "4.0, 1.00"],
        before="assumptions: {k: {value: 2, why: unsaid, alternatives: [3]}}",
    )
    claims = audit(body)
    assert verdicts(claims) == ["untestable", "untestable", "fails"]
    assert [(r.kind, r.labels) for r in claims["c/2"].reasons] == [("met-with", ("k=3",))]
    assert claims["c/1"].assumptions == ["k"]
    assert verdicts(audit(body, overrides={"k": 4})) == ["untestable"] * 3


def test_mismatches_with_one_cause_share_it(audit):
    count = "numbers: {n: {printed: 10, where: Abstract, exact: true}}"
    claims = audit(table("a == b / n", "2.00, 24.00", "3.00, 36.00", "9.00, 1.00", before=count))
    assert claims["c/1"].cause == claims["c/2"].cause is not None
    cause = claims["c/2"].shared_cause
    assert (cause.mismatches, cause.name, cause.values, cause.printed) == (2, "n", (12, 12), "10")
    assert claims["c/3"].cause is None


def test_no_cause_is_offered_that_spoils_another_cell(audit):
    count = "numbers: {n: {printed: 10, where: Abstract, exact: true}}"
    claims = audit(table("a == b / n", "2.00, 24.00", "3.00, 36.00", "1.00, 10.00", before=count))
    assert [claim.cause for claim in claims.values()] == [None] * 3


def test_one_configuration_with_two_results(audit):
    claims = audit("""
        tables:
          t: {where: T, columns: [no, size, error], rows: [[1, 4, 9.0], [2, 5, 7.0], [3, 4, 8.0]]}
        claims:
          - {id: u, kind: unique, where: Table 1, tables: t, same: size, results: error}
    """)
    (claim,) = claims.values()
    assert (claim.verdict, claim.printed, claim.computed) == ("fails", "8.0", 9)


DATA_CLAIMS = """
    numbers: {n: {printed: 3, where: Data, exact: true}, first: {printed: 1.3, where: Data}}
    datasets: {log: {%s}}
    claims:
      - {id: rows, where: Data, check: n == count(log.y)}
      - {id: sample, where: Data, check: "first == log.y[0]"}
"""


def test_printed_samples_and_counts_meet_the_data_file(audit, tmp_path):
    (tmp_path / "log.csv").write_text("x,y\n1,1.26\n2,5\n")
    claims = audit(DATA_CLAIMS % "file: log.csv")
    assert verdicts(claims) == ["fails", "holds"]
    assert claims["sample"].evidence == "paper-data"


def test_a_data_file_saved_by_a_spreadsheet_gives_the_same(audit, tmp_path):
    (tmp_path / "log.csv").write_text("My log\n\nx;y\n1;1,26\n\n2;5\n", encoding="utf-16")
    assert verdicts(audit(DATA_CLAIMS % "file: log.csv")) == ["fails", "holds"]


def test_without_the_data_file_the_claims_say_how_to_run(audit):
    claims = audit(DATA_CLAIMS % "")
    assert verdicts(claims) == ["not-run"] * 2
    assert claims["rows"].reasons == (NamedReason(kind="needs-file", names=("log",)),)


@pytest.mark.parametrize(
    "claim",
    [
        "for_each: t, when: t.a > 0, check: a == 1",
        "check: 't.a == shift(t.a, 1e308 * count(t.a))'",
        "check: t.a == k * 2",
        "check: t.a == t",
    ],
)
def test_a_formula_that_makes_no_sense_names_its_line(audit, claim):
    with pytest.raises(InputError, match=r"demo.spec.yaml:7: "):
        audit(f"""
            assumptions: {{k: {{value: {{x: 1}}, why: unsaid}}}}
            tables: {{t: {{where: T, columns: [a], rows: [[1.0], [2.0]]}}}}
            claims: [{{id: c, where: T, {claim}}}]
        """)
