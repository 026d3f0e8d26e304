"""Reads a number as a paper prints it: the values that would round to it, its marks and its spread.

The digits matter as much as the value, since 110.60 allows less than 110.6. A cell may also be a
bound such as `<0.001` or a range such as `3-5`. A *mark* is a style or a footnote sign, and a
*spread* is what follows a plus-minus sign or stands in brackets.

>>> number = parse_printed("**0.412** +/- 0.003")
>>> number.low, number.high, number.spread.value, set(number.marks)
(0.4115, 0.4125, 0.003, {'bold'})
"""

import math
import re
import unicodedata
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache

from hipot.spelling import RAISED_TO, SIGN, TYPESET, TYPESET_POWER
from hipot.word_lists import word_lists

UNBOUNDED = 1e300
MAX_LENGTH = 120

_STYLES = {
    "bold": re.compile(
        r"^\*\*(.+?)\*\*|^__(.+?)__|<(?:b|strong)>(.+?)</(?:b|strong)>"
        r"|\\(?:textbf|mathbf|bm|boldsymbol)\{((?:[^{}]|\{[^{}]*\})+)\}"
    ),
    "underline": re.compile(
        r"<(?:u|ins)>(.+?)</(?:u|ins)>|\\(?:underline|uline)\{((?:[^{}]|\{[^{}]*\})+)\}"
    ),
    "italic": re.compile(
        r"^\*([^*]+)\*|^_([^_]+)_|<(?:i|em)>(.+?)</(?:i|em)>|\\(?:textit|emph)\{([^{}]+)\}"
    ),
}
_SPELLINGS = {
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014", "-"),
    **dict.fromkeys(("\\times", "\\cdot", "\u00d7", "\u22c5", "\u2219", "\u2715"), "x"),
    **dict.fromkeys(("\\pm", "+/-", "+/\u2212", "+-"), "\u00b1"),
    **dict.fromkeys(("\\leq", "\\le", "\u2264", "\u2a7d"), "<="),
    **dict.fromkeys(("\\geq", "\\ge", "\u2265", "\u2a7e"), ">="),
    **dict.fromkeys(("\\ast", "\u2217", "\u204e"), "*"),
    **{"\\dagger": "\u2020", "\\ddagger": "\u2021", "\\%": "%", "\\,": " ", "{,}": ",", "$": ""},
    **{"_{\\pm": "\u00b1", "<sup>": "^", "</sup>": "", "{": "", "}": ""},
}
_SPELLING = re.compile("|".join(map(re.escape, sorted(_SPELLINGS, key=len, reverse=True))))
_RAISED = "\u2070\u00b9\u00b2\u00b3\u2074\u2075\u2076\u2077\u2078\u2079\u207a\u207b"
_RAISED += "\u1d43\u1d47\u1d9c\u1d48\u1d49\u1da0\u1d4d\u02b0"
_LOWERED = str.maketrans(_RAISED, "0123456789+\u2212abcdefgh")
_SUPERSCRIPT = re.compile(f"[-\u2212]?[{_RAISED}]+(?:,[{_RAISED}]+)*")

_DIGITS = TYPESET.digits
# Text copied from a PDF loses the raising, so that after decimals even 1.2x103 is a power.
_NUMBER = rf"(?:{SIGN} ?)?(?:10{RAISED_TO}|\d\.\d+ ?x ?10[1-9]\d?|{_DIGITS}{TYPESET_POWER}?)"
_MARKS = r"(?: ?\^?[*\u2020\u2021\u00a7\u00b6#\u2191\u2193]| ?\^ ?[a-z](?:,?[a-z]){0,3})*"
_LETTERS = r"(?: ?[a-f](?:,?[a-f]){0,3}|\^\d)?"
_BETWEEN = r" ?(?:[-,;~]|to) ?"


def _figure(name: str) -> str:
    """Return the pattern for one number and any percent sign, with the number in a named group."""
    return rf"(?P<{name}>{_NUMBER}) ?%?"


_PLAIN = re.compile(r"-?\d+(?:\.\d+)?", re.ASCII)
_VALUE = re.compile(
    rf"(?:[pP] ?(?=[<>=]))?(?:(?P<bound>[<>]=?)|=|(?P<about>[~\u2248]))? ?{_figure('value')}"
    rf"(?P<marks>{_MARKS})"
    rf"(?: ?\u00b1 ?{_figure('spread')}"
    rf"| ?[(\[]\u00b1? ?{_figure('bracketed')}[)\]]"
    rf"| ?[(\[]{_figure('lower')}{_BETWEEN}{_figure('upper')}[)\]])?"
    rf"(?P<letters>{_LETTERS})(?P<closing>{_MARKS})",
    re.ASCII,
)
_RANGE = re.compile(
    rf"{_figure('lower')} ?(?:--??|~|to) ?{_figure('upper')}(?P<marks>{_MARKS})", re.ASCII
)
_LIMITS = re.compile(
    rf"[(\[]{_figure('lower')}(?:, |; ?| ?- ?| to |(?<=\.\d\d),){_figure('upper')}[)\]]"
    rf"(?P<marks>{_MARKS})",
    re.ASCII,
)
_SHARED_POWER = re.compile(
    rf"\(({SIGN}?{_DIGITS}) ?\u00b1 ?({_DIGITS})\)({TYPESET_POWER})", re.ASCII
)
_TRAILING_POWER = re.compile(
    rf"^({SIGN}?{_DIGITS}) ?(\u00b1|-|~|to) ?({_DIGITS})(?=[ x*\u00b7]+10)({TYPESET_POWER})",
    re.ASCII,
)
# "10-3" cannot be a range, which rises; nor can it after a bound or with a true minus sign.
_FLAT_POWER = re.compile(r"^10(?=-[1-9]$)|(?<![\d.])10(?=\u2212\d)|(?<=[<>=])( ?)10(?=-\d)")


@dataclass(frozen=True)
class Printed:
    """A number as it is printed, with the interval from `low` to `high` of values that it allows.

    `79.06` allows 79.055 to 79.065. A percent sign or a mark changes nothing.
    """

    text: str
    value: float
    low: float
    high: float
    step: float = 0
    """One unit of the last digit; 0 for a bound or a range, which are not simply rounded."""
    bound: str = ""
    """`<`, `<=`, `>` or `>=`."""
    marks: frozenset[str] = frozenset()
    """`bold`, `underline`, `italic`, a run of stars, and each symbol or footnote letter."""
    spread: "Printed | None" = None
    """The number after a plus-minus sign, or alone in brackets."""
    lower: "Printed | None" = None
    """With `upper`, the ends of a range or the limits in `0.41 [0.38, 0.44]`."""
    upper: "Printed | None" = None


NOT_SIGNIFICANT = Printed("ns", 0.05, 0.05, 1, bound=">")


def unstyled(text: str) -> tuple[str, frozenset[str]]:
    """Strip bold, underline and italics from a cell, and return its text and the styles it had.

    They may be written in Markdown, HTML or LaTeX.
    """
    styles: set[str] = set()
    while len(text) <= MAX_LENGTH and any(sign in text for sign in "*_<\\"):
        before = text
        for style, pattern in _STYLES.items():
            text, count = pattern.subn(lambda match: match[match.lastindex or 0], text)
            if count:
                styles.add(style)
        if text == before:
            break
    return text, frozenset(styles)


def plain_text(text: str) -> str:
    """Return a cell's text without its markup for bold, underline and italics."""
    return unstyled(text)[0]


def not_significant(text: str) -> bool:
    """Tell whether a cell says "ns" or "not significant", which stands for a p-value above 0.05."""
    return bool(word_lists("printed")["not_significant"].find(plain_text(text).strip()))


def _with_power_shared(match: re.Match[str]) -> str:
    """Rewrite `1-2x10^3` as `1x10^3-2x10^3`, if the two numbers are plainly of one scale.

    They are if a range rises, or if a value and its spread have as many decimals.
    """
    first, between, second, power = match.groups()
    left, right = _rounded(first), _rounded(second)
    shared = left.step == right.step if between == "\u00b1" else left.value < right.value
    return f"{first}{power if shared else ''}{between}{second}{power}"


def _in_one_spelling(text: str) -> str:
    """Respell a cell's superscripts, dashes, signs and powers of ten in one standard way."""
    text = _SUPERSCRIPT.sub(lambda match: "^" + match[0].translate(_LOWERED), text)
    text = unicodedata.normalize("NFKC", text)
    text = " ".join(_SPELLING.sub(lambda match: _SPELLINGS[match[0]], text).split())
    text = re.sub(r"(?<=\d)\u00b7(?=\d)(?!10 ?[-\u2212^])", ".", text)  # A raised decimal point.
    text = _FLAT_POWER.sub("10^", _SHARED_POWER.sub("\\1\\3\u00b1\\2\\3", text))
    return _TRAILING_POWER.sub(_with_power_shared, text)


def _rounded(text: str) -> Printed:
    """Read one bare numeral, such as `1.20x10^-3`, with the interval that its last digit allows."""
    return _with_rounding(text, Decimal(TYPESET.for_python(text)))


def _with_rounding(text: str, number: Decimal) -> Printed:
    """Return a decimal as a printed number that allows half a unit of its last digit either way."""
    step = Decimal(1).scaleb(int(number.as_tuple().exponent))
    low, high = float(number - step / 2), float(number + step / 2)
    return Printed(text, float(number), low, high, float(step))


def _marks(text: str) -> frozenset[str]:
    """Split the signs after a number into marks: each run of stars, symbol or footnote letter."""
    return frozenset(re.findall(r"\*+|[^\s,^]", text.replace("^", "")))


def _range(match: re.Match[str]) -> Printed | None:
    """Read a matched range such as `3-5` as a number between its ends, or None if it falls."""
    lower, upper = _rounded(match["lower"]), _rounded(match["upper"])
    if lower.value > upper.value and match["upper"].startswith("-"):  # LaTeX's dash, in 3--5.
        upper = _rounded(match["upper"][1:])
    if lower.value > upper.value:
        return None
    middle, marks = (lower.value + upper.value) / 2, _marks(match["marks"])
    return Printed("", middle, lower.low, upper.high, marks=marks, lower=lower, upper=upper)


def _bounded(number: Printed, bound: str) -> Printed:
    """Turn a number after `<` or `>` into a bound. Below a positive number, it stops at 0."""
    if bound.startswith("<"):
        low = 0.0 if number.value > 0 else -UNBOUNDED
        return replace(number, low=low, high=number.value, step=0, bound=bound)
    return replace(number, low=number.value, high=UNBOUNDED, step=0, bound=bound)


def _spread(match: re.Match[str], number: Printed) -> Printed | None:
    """Read the spread of a matched value, as in `0.41 +/- 0.03` or `0.412(3)`, if it has one."""
    written = match["spread"] or match["bracketed"]
    if written and written.isdigit() and number.step < 1 and f"{number.text}(" in match[0]:
        # In 0.412(3), the bracket counts units of the last digit.
        last_digit = Decimal(repr(number.step)).adjusted()
        if f"({written})" in match[0]:
            return _with_rounding(written, Decimal(written).scaleb(last_digit))
    return _rounded(written) if written else None


def _value(match: re.Match[str]) -> Printed | None:
    """Read a matched value with its bound, marks, spread and limits; None if it is only a label."""
    if match["letters"] and "." not in match[0]:  # "3a" is a label, and "2^5" no footnote.
        return None
    number = _rounded(match["value"])
    if match["about"] and number.step == 1:  # The zeros of "~12,000" only hold places.
        number = _with_rounding(number.text, Decimal(int(number.value)).normalize())
    lower, upper = (match[end] and _rounded(match[end]) for end in ("lower", "upper"))
    number = replace(
        number,
        marks=_marks(f"{match['marks']} {match['letters']} {match['closing']}"),
        spread=_spread(match, number),
        lower=lower or None,
        upper=upper or None,
    )
    return _bounded(number, match["bound"]) if match["bound"] else number


@lru_cache(maxsize=65536)
def parse_printed(text: str) -> Printed | None:
    """Read the number, bound or range that a cell prints, or return None if it prints none."""
    if len(text) > MAX_LENGTH:
        return None
    if _PLAIN.fullmatch(text):
        return _with_rounding(text, Decimal(text))
    plain, styles = unstyled(text.strip().strip("$"))
    plain = _in_one_spelling(plain)
    if match := _VALUE.fullmatch(plain):
        number = _value(match)
    else:
        match = _RANGE.fullmatch(plain) or _LIMITS.fullmatch(plain)
        number = _range(match) if match else None
    if number is None or not math.isfinite(number.high - number.low):
        return None
    return replace(number, text=text, marks=number.marks | styles)
