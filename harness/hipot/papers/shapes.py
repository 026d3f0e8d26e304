"""What a cell looks like. Layout is decided from this; values are read by `spec.printed`."""

import re
from functools import lru_cache

_NUMERIC = re.compile(
    r"""[(\[]?[<>\u2264\u2265~\u2248\u00b1\u2191\u2193$]?\s*[-+\u2212\u2013]?\s*
    (?:\d[\d,.\u00b7]*|\.\d+)(?:[eE]\s*[-+\u2212]?\s*\d+)?
    (?:\s?[A-Za-z]{1,2}(?![A-Za-z\d-]))?
    (?:$|[%*\u2217\u2020\u2021^)\]\u2191\u2193]|\s*[-\u2013\u00b1(\[/\u00d7\u00b7%+*,;:]\s*(?![A-Za-z]{3})|\s+\d)""",
    re.VERBOSE,
)
_BLANK = re.compile(r"(?i)[-\u2013\u2014\u2212/\\.\u2026*\s]*|n\.?/?[ads]\.?|nan|oom")


@lru_cache(maxsize=65536)
def is_numeric(text: str) -> bool:
    """Whether it starts as a number does: `0.5 (0.1)` and `12 ms`, but not `2-Butanone`."""
    return _NUMERIC.match(text) is not None


def is_blank(text: str) -> bool:
    return _BLANK.fullmatch(text) is not None


def is_worded(text: str) -> bool:
    return not is_numeric(text) and not is_blank(text)


def is_whole(text: str) -> bool:
    return re.fullmatch(r"\d{1,3}(,\d{3})+|\d+", text) is not None


def decimals(text: str) -> int:
    """How many digits follow the point of its first number."""
    match = re.match(r"[^\d.]*\d*(?:[.\u00b7](\d+))?", text)
    return len(match[1] or "") if match else 0
