"""The incomplete beta and gamma functions, behind every p-value.

SciPy has both, but loading it takes longer than auditing a paper. The continued fractions are
those of the NIST Digital Library of Mathematical Functions, 8.17.22 and 8.9.2.
"""

import math
from collections.abc import Iterator
from itertools import count, islice

from hipot.formula.budget import spend

_MAX_TERMS = 5_000
_TINY = 1e-300


def _fraction(first: float, terms: Iterator[tuple[float, float]]) -> float:
    """`first + a1 / (b1 + a2 / (b2 + ...))` by Lentz's method; NaN if it does not settle."""
    value = upper = first or _TINY
    lower = 0.0
    for used, (a, b) in enumerate(islice(terms, _MAX_TERMS)):
        upper, lower = b + a / upper or _TINY, 1 / (b + a * lower or _TINY)
        value *= upper * lower
        if abs(upper * lower - 1) < 1e-15:
            spend(used * (used > 200))
            return value
    spend(_MAX_TERMS)
    return math.nan


def _beta_terms(a: float, b: float, x: float) -> Iterator[tuple[float, float]]:
    for m in count():
        yield -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)), 1
        yield (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)), 1


def beta_cdf(a: float, b: float, x: float) -> float:
    if not (0 < a < 1e10 and 0 < b < 1e10 and 0 < x < 1):
        return x if x in (0, 1) else math.nan
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    factor = math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta)
    if x < (a + 1) / (a + b + 2):
        return factor / a / _fraction(1, _beta_terms(a, b, x))
    return 1 - factor / b / _fraction(1, _beta_terms(b, a, 1 - x))


def gamma_tail(a: float, x: float) -> float:
    if not (0 < a < 1e10 and 0 < x < math.inf):
        return 1.0 if x == 0 else 0.0 if x == math.inf else math.nan
    factor = math.exp(a * math.log(x) - x - math.lgamma(a))
    if x > a + 1:
        return factor / _fraction(x + 1 - a, ((n * (a - n), x + 2 * n + 1 - a) for n in count(1)))
    terms = ((-(a + n // 2) * x if n % 2 else n // 2 * x, a + n) for n in count(1))
    return 1 - factor / _fraction(a, terms)
