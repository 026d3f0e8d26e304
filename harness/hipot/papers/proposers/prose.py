"""Tests and percentages that are reported in sentences."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hipot.papers.document import Passage
from hipot.papers.measures import WORDS
from hipot.papers.proposal import (
    Case,
    Operand,
    Proposal,
    Proposed,
    Question,
    Quoted,
    Rule,
    prose_check,
)
from hipot.papers.proposers.shares import SHARE, readings, whole_number
from hipot.papers.proposers.significance import P_FROM, p_rule
from hipot.printed.numbers import parse_printed
from hipot.printed.shapes import WHOLE_NUMBER, decimals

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


def _quoted(passage: Passage, match: re.Match[str], group: str, lead: str = "") -> Quoted:
    box = passage.locate(*match.span(group)) if passage.locate else None
    return Quoted(lead + match[group].replace(" ", ""), box=box)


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
        n: int(s) if s.isdigit() else Quoted(s) for n, s in sizes.items()
    }
    return test, {"p": p, test: _quoted(passage, match, "value"), **operands}


def _said(rule: Rule, match: re.Match[str]) -> Rule:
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
            about = case["p"] if isinstance(case["p"], Quoted) else None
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
            cases = readings(percent, part, whole)
            fits = rule.fitting(cases)
            # In "5 of 20 patients (40%)" the percentage may be that of the 20 among all.
            if fits[0] or (match["way"] == "/" and not any(fits)):
                yield Proposal(rule, cases[:1], passage.page)
            elif not any(fits):
                needs = (
                    f"the base of {percent.text}%, since {part} of {whole} is {part / whole:.1%}"
                )
                yield Question(rule.id, rule.says, needs, percent, passage.page)
