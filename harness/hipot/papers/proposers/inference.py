"""p-values against the statistics beside them.

Tests and percentages that are reported in sentences.
"""

import bisect
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hipot.papers.document import Passage
from hipot.papers.proposal import (
    Case,
    NumberRule,
    Observation,
    Operand,
    Proposal,
    Proposed,
    Question,
    QuotedNumber,
    best_convention,
    is_followed,
    prose_check,
    table_check,
)
from hipot.papers.proposers.arithmetic import SHARE, share_readings, whole_number
from hipot.papers.proposers.scores import is_statistical
from hipot.papers.table import BY_NAME, WORDS, ScoresByMeasure, StructuredTable
from hipot.printed.cells import WHOLE_NUMBER, decimals
from hipot.printed.numbers import parse_printed

P_FROM = {
    "t": "p_from_t(t, df)",
    "f": "p_from_f(f, df1, df2)",
    "chi2": "p_from_chi2(chi2, df)",
    "z": "p_from_z(z)",
    "r": "p_from_r(r, n)",
}
_NO_LOWER = NumberRule("", "", "p >= p_from_r(r, n)")
_NO_HIGHER = NumberRule("", "", "p <= p_from_r(r, n)")
_LARGEST_SAMPLE = 100_000
_MOST_ROWS = 30


def p_rule(test: str, one_sided: bool = False) -> NumberRule:
    says = f"The {'one-sided ' * one_sided}p-value follows from {BY_NAME[test].title}."
    return NumberRule(f"p-{test}", says, f"p == {P_FROM[test]}{' / 2' * one_sided}")


def _case(table: StructuredTable, result: ScoresByMeasure, test: str) -> Case | None:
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


def _sizes(result: ScoresByMeasure) -> range:
    """The sample sizes that give this p-value, which falls as the sample grows."""

    def first(rule: NumberRule, wanted: bool) -> int:
        def reached(n: int) -> bool:
            return rule.fits({"p": result["p"], "r": result["r"], "n": n}) == wanted

        return bisect.bisect(range(_LARGEST_SAMPLE), False, lo=3, key=reached)

    return range(first(_NO_LOWER, True), first(_NO_HIGHER, False))


def _implied_size(table: StructuredTable, results: Sequence[ScoresByMeasure]) -> Iterator[Proposed]:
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
def propose_p_values(table: StructuredTable) -> Iterator[Proposed]:
    """Propose that each p-value follows from its statistic, and t or z from its estimate."""
    for test in P_FROM:
        results = [result for result in table.results if "p" in result and test in result]
        if test == "r":
            results = [r for r in results if abs(r["r"].value) < 1 and is_statistical(table)]
        cases = [case for result in results if (case := _case(table, result, test))]
        # Another row may be one-sided, corrected or exact, so the table must show its way.
        options = [Proposal(p_rule(test, half), cases) for half in (False, True)]
        if found := best_convention(options[: 1 if test in ("f", "chi2") else 2], least=2):
            yield found
        elif len(cases) == 1 and is_followed(p_rule(test).fitting(cases)):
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
        if found := best_convention(
            [Proposal(NumberRule(f"{test}-se", says, f"{test} == estimate / se"), cases)]
        ):
            yield found


_DF = r"\d{1,6}(?:\.\d+)?"
_NUMBER = r"[-\u2212\u2013]?\s?(?:\d+\.?\d*|\.\d+)"
_TEST = re.compile(
    rf"""(?<![\w^.\u0394\u2206])(?:
      (?P<t>t)\s*[(\[]?\s*(?P<t_df>{_DF})?\s*[)\]]?
    | (?P<f>F)\s*[(\[]?\s*(?P<df1>{_DF})\s*,\s*(?P<df2>{_DF})\s*[)\]]?
    | (?P<chi2>[\u03c7X]\s?\^?[2\u00b2]|[Cc]hi-?\s?squared?)
      \s*(?:[(\[]\s*(?:df\s*=\s*)?(?P<chi2_df>\d+)\s*(?:,\s*[Nn]\s*=\s*[\d,]+\s*)?[)\]])?
    | (?P<z>[zZ])
    | (?P<r>r)\s*(?:\(\s*(?P<r_df>\d+)\s*\))?
    )\s*=\s*(?P<value>{_NUMBER})
    (?:\s*[,;]\s*(?:d\.?f\.?\s*=\s*(?P<df>{_DF})|[Nn]\s*=\s*(?P<n>\d+)))?
    \s*[,;]\s*[pP](?:[- ]value)?\s*(?P<sign>[<=>\u2264\u2265])\s*
    (?P<p>(?:\d*\.\d+|[01](?![\d.,]\d)|\d(?=\s*[eE\u00d7]))
      (?:\s*(?:[eE]|[\u00d7x\u00b7]\s*10\s*\^?)\s*[-\u2212\u2013]\s*\d+)?)
    (?!\d|\s*[\u00d7x\u00b7*]\s*10)""",
    re.VERBOSE,
)
_PERCENT = r"(?P<percent>\d{1,3}(?:\.\d+)?)\s?%"
_SHARES = (
    rf"(?P<part>{WHOLE_NUMBER})\s*(?P<way>/|(?:out )?of(?: the)?)\s*(?P<whole>{WHOLE_NUMBER})"
    rf"(?: [a-z]+)?\s*\(\s*{_PERCENT}\s*\)",
    rf"{_PERCENT}\s*\(\s*(?P<part>{WHOLE_NUMBER})\s*(?P<way>/|(?:out )?of)\s*"
    rf"(?P<whole>{WHOLE_NUMBER})\s*\)",
)


def _quoted(passage: Passage, match: re.Match[str], group: str, lead: str = "") -> QuotedNumber:
    box = passage.locate(*match.span(group)) if passage.locate else None
    return QuotedNumber(lead + match[group].replace(" ", ""), box=box)


def _test_case(passage: Passage, match: re.Match[str]) -> tuple[str, Case] | None:
    test = next(name for name in P_FROM if match[name])
    sizes = {
        "t": {"df": match["t_df"] or match["df"]},
        "f": {"df1": match["df1"], "df2": match["df2"]},
        "chi2": {"df": match["chi2_df"] or match["df"]},
        "r": {
            "n": match["n"] or ((df := match["r_df"] or match["df"]) and str(int(float(df)) + 2))
        },
    }.get(test, {})
    p = _quoted(passage, match, "p", match["sign"].strip("="))
    if not all(size and float(size) > 0 for size in sizes.values()) or not parse_printed(p.text):
        return None
    operands: dict[str, Operand] = {
        n: int(s) if s.isdigit() else QuotedNumber(s) for n, s in sizes.items()
    }
    return test, {"p": p, test: _quoted(passage, match, "value"), **operands}


def _said(rule: NumberRule, match: re.Match[str]) -> NumberRule:
    return replace(rule, says=f'{rule.says.removesuffix(".")}: "{" ".join(match[0].split())}".')


def _excuse(test: str, case: Case, match: re.Match[str], corrected: bool) -> str:
    """What could explain a p-value that is not that of the plain, two-sided test."""
    rule = p_rule(test)
    sided = test not in ("f", "chi2") or case.get("df1", case.get("df")) == 1
    if sided and p_rule(test, one_sided=True).fits(case):
        return "a one-sided test, which the paper does not state"
    too_high = not rule.at_most().fits(case)
    near = match.string[max(match.start() - 200, 0) : match.end() + 100]
    if WORDS["other_test"].find(near) or (too_high and corrected):
        return "the correction or exact test behind it, since it is not that of the plain test"
    if match["r_df"] and rule.fits({**case, "n": int(match["r_df"])}):
        return "to know that the bracket holds n, and not the degrees of freedom"
    # A height z or a time t1 may be followed by a probability p.
    unmarked = test == "z" or (match["t_df"] in ("0", "1", "2") and "(" not in match[0])
    if unmarked and match["sign"] == "=" and decimals(match["value"]) < 2:
        return "to know that this is a test"
    return ""


@prose_check
def propose_tests(passages: Sequence[Passage]) -> Iterator[Proposed]:
    whole = " ".join(passage.text for passage in passages)
    one_sided, corrected = WORDS["one_sided"].find(whole), bool(WORDS["corrected"].find(whole))
    for passage, match in ((p, m) for p in passages for m in _TEST.finditer(p.text)):
        if not (found := _test_case(passage, match)):
            continue
        test, case = found
        rules = [
            _said(p_rule(test, half), match) for half in (False, True)[: 2 if one_sided else 1]
        ]
        met = next((rule for rule in rules if rule.fits(case)), None)
        if met is None and (needs := _excuse(test, case, match, corrected)):
            about = case["p"] if isinstance(case["p"], QuotedNumber) else None
            yield Question(rules[0].id, rules[0].says, needs, about, passage.page)
        else:
            yield Proposal(met or rules[0], [case], passage.page)


@prose_check
def propose_shares(passages: Sequence[Passage]) -> Iterator[Proposed]:
    for passage, pattern in (
        (p, pattern) for p in passages if "%" in p.text for pattern in _SHARES
    ):
        for match in re.finditer(rf"(?<![\w./,^-]){pattern}", passage.text):
            part, whole = whole_number(match["part"]), whole_number(match["whole"])
            percent, rule = _quoted(passage, match, "percent"), _said(SHARE, match)
            if not 0 < whole >= part:
                continue
            cases = share_readings(percent, part, whole)
            fits = rule.fitting(cases)
            # In "5 of 20 patients (40%)" the percentage may be that of the 20 among all.
            if fits[0] or (match["way"] == "/" and not any(fits)):
                yield Proposal(rule, cases[:1], passage.page)
            elif not any(fits):
                needs = (
                    f"the base of {percent.text}%, since {part} of {whole} is {part / whole:.1%}"
                )
                yield Question(rule.id, rule.says, needs, percent, passage.page)
