"""Checks of statistical tests: that a p-value follows from its statistic, in a table or the prose.

The tests are t, F, chi-square, z and Pearson's r, each known by its key in `_P_FORMULAS`. A
percentage that the prose gives with its counts, as in "12/40 (30%)", is checked here too.
"""

import bisect
import itertools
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
from hipot.papers.table import MEASURE_BY_NAME, WORDS, EntriesByMeasure, StructuredTable
from hipot.printed.cells import WHOLE_NUMBER, decimals
from hipot.printed.numbers import parse_printed

_P_FORMULAS = {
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


def _p_rule(test: str, one_sided: bool = False) -> NumberRule:
    """Return the rule that a p-value follows from the statistic of a test, such as "t"."""
    statistic, check = MEASURE_BY_NAME[test].title, f"p == {_P_FORMULAS[test]}"
    if one_sided:
        says = f"The one-sided p-value follows from {statistic}."
        return NumberRule(f"p-{test}", says, f"{check} / 2")
    return NumberRule(f"p-{test}", f"The p-value follows from {statistic}.", check)


def _table_case(table: StructuredTable, result: EntriesByMeasure, test: str) -> Case | None:
    """Gather a row's p-value, statistic and degrees of freedom, or return None if any is missing.

    Degrees of freedom have a column, or stand in the heading, as in "F(2, 57)". The sample size of
    a correlation may also be in the caption or the notes.
    """
    wanted = re.findall(r"\b(?:df\d?|n)\b", _P_FORMULAS[test])
    stated = re.findall(r"\d+", result[test].bracketed)
    if test == "r" and not stated:
        words = f"{table.caption} {table.printed.notes}"
        stated = list(set(re.findall(r"(?i)\bn\s*=\s*(\d+)", words)))
    if test == "f" and "df" in result:
        stated = re.findall(r"\d+", result["df"].cell.text)
    sizes: dict[str, Operand] = {name: result[name] for name in wanted if name in result}
    if len(sizes) < len(wanted) == len(stated):
        sizes = dict(zip(wanted, map(int, stated), strict=True))
    return {"p": result["p"], test: result[test], **sizes} if len(sizes) == len(wanted) else None


def _possible_sample_sizes(result: EntriesByMeasure) -> range:
    """Return the sample sizes at which a printed correlation gives its printed p-value."""

    def first(rule: NumberRule, wanted: bool) -> int:
        """Find by bisection the least sample size at which the rule's fit is as `wanted`."""

        def reached(n: int) -> bool:
            """Say whether the rule's fit is as wanted at a sample size of `n`."""
            return rule.fits({"p": result["p"], "r": result["r"], "n": n}) == wanted

        return bisect.bisect(range(_LARGEST_SAMPLE), False, lo=3, key=reached)

    return range(first(_NO_LOWER, True), first(_NO_HIGHER, False))


def _implied_size(
    table: StructuredTable, results: Sequence[EntriesByMeasure]
) -> Iterator[Proposed]:
    """Ask for the sample size that a table of correlations omits, and note the one it implies.

    The observation is made only if most rows' correlations and p-values agree on a size.
    """
    size_ranges = list(map(_possible_sample_sizes, results[:_MOST_ROWS]))
    fitting = {
        n: [sizes for sizes in size_ranges if n in sizes]
        for n in (sizes.start for sizes in size_ranges)
    }
    agreeing = max(fitting.values(), key=len)
    low, high = (
        (max(s.start for s in agreeing), min(s.stop for s in agreeing) - 1) if agreeing else (0, 0)
    )
    needs = "the sample size, which the table does not give"
    if len(agreeing) >= max(2, 0.7 * len(size_ranges)) and high < _LARGEST_SAMPLE - 1:
        span = " to ".join(dict.fromkeys(map(str, (low, high))))
        which = (
            "Every p-value follows"
            if agreeing == size_ranges
            else f"{len(agreeing)} of {len(size_ranges)} follow"
        )
        summary = f"{which} from its correlation if n = {span}. Compare that with the paper's n."
        yield Observation("sample-size", f"The p-values of {table.where} imply n = {span}", summary)
        needs += f". Its p-values imply n = {span}"
    yield Question("p-r", _p_rule("r").says, needs)


@table_check(precedence=60)
def propose_p_values(table: StructuredTable) -> Iterator[Proposed]:
    """Propose that each p-value follows from its statistic, and t or z from its estimate."""
    for test in _P_FORMULAS:
        results = [result for result in table.results if "p" in result and test in result]
        if test == "r":
            results = [r for r in results if abs(r["r"].value) < 1 and is_statistical(table)]
        cases = [case for result in results if (case := _table_case(table, result, test))]
        # Another row may be one-sided, corrected or exact, so the table must show its way.
        options = [Proposal(_p_rule(test, one_sided), cases) for one_sided in (False, True)]
        if best := best_convention(options[: 1 if test in ("f", "chi2") else 2], fits_per_miss=2):
            yield best
        elif len(cases) == 1 and is_followed(_p_rule(test).fitting(cases)):
            yield options[0]
        elif test == "r" and len(results) > 1:
            yield from _implied_size(table, results)
        elif cases:
            needs = (
                "the way that its p-values were found, since most are not those of the plain test"
            )
            yield Question(f"p-{test}", _p_rule(test).says, needs)
    for test in ("t", "z"):
        names = (test, "estimate", "se")
        cases = [{n: r[n] for n in names} for r in table.results if r.keys() >= set(names)]
        says = f"{test} is the estimate over its standard error, as in the table's other rows."
        if best := best_convention(
            [Proposal(NumberRule(f"{test}-se", says, f"{test} == estimate / se"), cases)]
        ):
            yield best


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
_SHARE_PATTERNS = (
    rf"(?P<part>{WHOLE_NUMBER})\s*(?P<way>/|(?:out )?of(?: the)?)\s*(?P<whole>{WHOLE_NUMBER})"
    rf"(?: [a-z]+)?\s*\(\s*{_PERCENT}\s*\)",
    rf"{_PERCENT}\s*\(\s*(?P<part>{WHOLE_NUMBER})\s*(?P<way>/|(?:out )?of)\s*"
    rf"(?P<whole>{WHOLE_NUMBER})\s*\)",
)


def _quoted(passage: Passage, match: re.Match[str], group: str, prefix: str = "") -> QuotedNumber:
    """Return a matched group of the prose as a number with its place, after any `prefix`."""
    box = passage.locate(*match.span(group)) if passage.locate else None
    return QuotedNumber(prefix + match[group].replace(" ", ""), box=box)


def _prose_case(passage: Passage, match: re.Match[str]) -> tuple[str, Case] | None:
    """Return the name and the operands of a test in the prose, such as "t(28) = 2.20, p = .036".

    The result is None if its degrees of freedom are missing or its p-value cannot be read.
    """
    test = next(name for name in _P_FORMULAS if match[name])
    r_df = match["r_df"] or match["df"]
    sizes = {
        "t": {"df": match["t_df"] or match["df"]},
        "f": {"df1": match["df1"], "df2": match["df2"]},
        "chi2": {"df": match["chi2_df"] or match["df"]},
        "r": {"n": match["n"] or (r_df and str(int(float(r_df)) + 2))},
    }.get(test, {})
    p = _quoted(passage, match, "p", match["sign"].strip("="))
    if not all(size and float(size) > 0 for size in sizes.values()) or not parse_printed(p.text):
        return None
    operands: dict[str, Operand] = {
        n: int(s) if s.isdigit() else QuotedNumber(s) for n, s in sizes.items()
    }
    return test, {"p": p, test: _quoted(passage, match, "value"), **operands}


def _quoting(rule: NumberRule, match: re.Match[str]) -> NumberRule:
    """Return the rule with the matched words of the paper quoted at the end of its sentence."""
    return replace(rule, says=f'{rule.says.removesuffix(".")}: "{" ".join(match[0].split())}".')


def _needed_to_accuse(test: str, case: Case, match: re.Match[str], corrected: bool) -> str:
    """Say what must be known before a p-value in the prose that misses is accused, or nothing.

    It may be one-sided, corrected or exact, or be no test at all. `corrected` says that the paper
    mentions a correction for multiple comparisons.
    """
    rule = _p_rule(test)
    can_be_one_sided = test not in ("f", "chi2") or case.get("df1", case.get("df")) == 1
    if can_be_one_sided and _p_rule(test, one_sided=True).fits(case):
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
    """Propose that each p-value in the prose follows from the statistic that is given with it."""
    prose = " ".join(passage.text for passage in passages)
    sidedness = (False, True) if WORDS["one_sided"].find(prose) else (False,)
    corrected = bool(WORDS["corrected"].find(prose))
    for passage, match in ((p, m) for p in passages for m in _TEST.finditer(p.text)):
        if not (reported := _prose_case(passage, match)):
            continue
        test, case = reported
        rules = [_quoting(_p_rule(test, one_sided), match) for one_sided in sidedness]
        met = next((rule for rule in rules if rule.fits(case)), None)
        if met is None and (needs := _needed_to_accuse(test, case, match, corrected)):
            about = case["p"] if isinstance(case["p"], QuotedNumber) else None
            yield Question(rules[0].id, rules[0].says, needs, about, passage.page)
        else:
            yield Proposal(met or rules[0], [case], passage.page)


@prose_check
def propose_shares(passages: Sequence[Passage]) -> Iterator[Proposed]:
    """Propose that each percentage in the prose, as in "12/40 (30%)", follows from its counts."""
    with_percentages = [passage for passage in passages if "%" in passage.text]
    for passage, pattern in itertools.product(with_percentages, _SHARE_PATTERNS):
        for match in re.finditer(rf"(?<![\w./,^-]){pattern}", passage.text):
            part, whole = whole_number(match["part"]), whole_number(match["whole"])
            percent, rule = _quoted(passage, match, "percent"), _quoting(SHARE, match)
            if whole == 0 or part > whole:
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
