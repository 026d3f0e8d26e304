"""p-values against the statistics beside them."""

import bisect
import re
from collections.abc import Iterator, Sequence

from hipot.papers.measures import BY_NAME
from hipot.papers.proposal import (
    Case,
    Observation,
    Operand,
    Proposal,
    Proposed,
    Question,
    Rule,
    convention,
    is_shown,
    table_check,
)
from hipot.papers.proposers.ranges import is_statistical
from hipot.papers.table import Result, Table

P_FROM = {
    "t": "p_from_t(t, df)",
    "f": "p_from_f(f, df1, df2)",
    "chi2": "p_from_chi2(chi2, df)",
    "z": "p_from_z(z)",
    "r": "p_from_r(r, n)",
}
_NO_LOWER = Rule("", "", "p >= p_from_r(r, n)")
_NO_HIGHER = Rule("", "", "p <= p_from_r(r, n)")
_LARGEST_SAMPLE = 100_000
_MOST_ROWS = 30


def p_rule(test: str, one_sided: bool = False) -> Rule:
    says = f"The {'one-sided ' * one_sided}p-value follows from {BY_NAME[test].title}."
    return Rule(f"p-{test}", says, f"p == {P_FROM[test]}{' / 2' * one_sided}")


def _case(table: Table, result: Result, test: str) -> Case | None:
    """Degrees of freedom have a column, or stand in the heading, as in "F(2, 57)"."""
    wanted = re.findall(r"\b(?:df\d?|n)\b", P_FROM[test])
    named = result[test].named
    sizes = set(re.findall(r"(?i)\bn\s*=\s*(\d+)", f"{table.caption} {table.printed.notes}"))
    stated = re.findall(r"\d+", named.aside if named else "") or (
        list(sizes) if test == "r" else []
    )
    if "df" in result and test == "f":
        stated = re.findall(r"\d+", result["df"].cell.text)
    found: dict[str, Operand] = {name: result[name] for name in wanted if name in result}
    if len(found) < len(wanted) == len(stated):
        found = dict(zip(wanted, map(int, stated), strict=True))
    return {"p": result["p"], test: result[test], **found} if len(found) == len(wanted) else None


def _sizes(result: Result) -> range:
    """The sample sizes that give this p-value, which falls as the sample grows."""

    def first(rule: Rule, wanted: bool) -> int:
        def reached(n: int) -> bool:
            return rule.fits({"p": result["p"], "r": result["r"], "n": n}) == wanted

        return bisect.bisect(range(_LARGEST_SAMPLE), False, lo=3, key=reached)

    return range(first(_NO_LOWER, True), first(_NO_HIGHER, False))


def _implied_size(table: Table, results: Sequence[Result]) -> Iterator[Proposed]:
    own = list(map(_sizes, results[:_MOST_ROWS]))
    fitting = {n: [sizes for sizes in own if n in sizes] for n in (sizes.start for sizes in own)}
    most = max(fitting.values(), key=len)
    low, high = (max(s.start for s in most), min(s.stop for s in most) - 1) if most else (0, 0)
    needs = "the sample size, which the table does not give"
    if len(most) >= max(2, 0.7 * len(own)) and high < _LARGEST_SAMPLE - 1:
        span = " to ".join(dict.fromkeys(map(str, (low, high))))
        which = "Every p-value follows" if most == own else f"{len(most)} of {len(own)} follow"
        summary = f"{which} from its correlation if n = {span}. Compare that with the paper's n."
        yield Observation("sample-size", f"The p-values of {table.where} imply n = {span}", summary)
        needs += f". Its p-values imply n = {span}"
    yield Question("p-r", p_rule("r").says, needs)


@table_check(precedence=60)
def propose_p_values(table: Table) -> Iterator[Proposed]:
    """Propose that each p-value follows from its statistic, and t or z from its estimate."""
    for test in P_FROM:
        results = [result for result in table.results if "p" in result and test in result]
        if test == "r":
            results = [r for r in results if abs(r["r"].value) < 1 and is_statistical(table)]
        cases = [case for result in results if (case := _case(table, result, test))]
        # Another row may be one-sided, corrected or exact, so the table must show its way.
        options = [Proposal(p_rule(test, half), cases) for half in (False, True)]
        if found := convention(options[: 1 if test in ("f", "chi2") else 2], least=2):
            yield found
        elif len(cases) == 1 and is_shown(p_rule(test).fitting(cases)):
            yield options[0]
        elif test == "r" and len(results) > 1:
            yield from _implied_size(table, results)
        elif cases:
            needs = (
                "the way that its p-values were found, since most are not those of the plain test"
            )
            yield Question(f"p-{test}", p_rule(test).says, needs)
    for test in ("t", "z"):
        names = (test, "estimate", "se")
        cases = [{n: r[n] for n in names} for r in table.results if r.keys() >= set(names)]
        says = f"{test} is the estimate over its standard error, as in the table's other rows."
        if found := convention(
            [Proposal(Rule(f"{test}-se", says, f"{test} == estimate / se"), cases)]
        ):
            yield found
