"""What a printed cell looks like, from which a table's layout is decided.

This is looser than `hipot.printed.numbers`, which reads the values: `12 ms` and `0.4.1` stand
where numbers do, though neither can be read as one.
"""

import re
from functools import lru_cache

from hipot.spelling import DIGIT_RUN, PLACEHOLDER, SIGN

WHOLE_NUMBER = r"\d{1,3}(?:,\d{3})+|\d{1,9}"
"""The pattern of a count, such as `1,250`."""
_NUMERIC = re.compile(
    rf"""[(\[]?[<>\u2264\u2265~\u2248\u00b1\u2191\u2193$]?\s*(?:{SIGN}|\u2013)?\s*
    {DIGIT_RUN}(?:[eE]\s*{SIGN}?\s*\d+)?
    (?:\s?[A-Za-z]{{1,2}}(?![A-Za-z\d-]))?
    (?:$|[%*\u2217\u2020\u2021^)\]\u2191\u2193]|\s*[-\u2013\u00b1(\[/\u00d7\u00b7%+*,;:]\s*(?![A-Za-z]{{3}})|\s+\d)""",
    re.VERBOSE,
)


@lru_cache(maxsize=65536)
def is_numeric(text: str) -> bool:
    """Whether it starts as a number does: `0.5 (0.1)` and `12 ms`, but not `2-Butanone`."""
    return _NUMERIC.match(text) is not None


def is_blank(text: str) -> bool:
    return PLACEHOLDER.find(text) is not None


def is_worded(text: str) -> bool:
    return not is_numeric(text) and not is_blank(text)


def is_whole(text: str) -> bool:
    return re.fullmatch(r"\d{1,3}(,\d{3})+|\d+", text) is not None


def decimals(text: str) -> int:
    """How many digits follow the point of its first number."""
    match = re.match(r"[^\d.]*\d*(?:[.\u00b7](\d+))?", text)
    return len(match[1] or "") if match else 0
