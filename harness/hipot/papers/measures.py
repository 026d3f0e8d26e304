"""The quantities that a heading can name.

A new one is a line of `MEASURES`, with its spellings in `words.toml`.
"""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from hipot.word_lists import word_lists

WORDS = word_lists("papers")
Better = Literal["lower", "higher"]


@dataclass(frozen=True)
class Measure:
    name: str
    title: str
    better: Better | None = None


MEASURES = (
    Measure("rmse", "RMSE", "lower"),
    Measure("mse", "MSE", "lower"),
    Measure("mae", "MAE", "lower"),
    Measure("smape", "sMAPE", "lower"),
    Measure("mape", "MAPE", "lower"),
    Measure("r2", "R²", "higher"),
    Measure("accuracy", "accuracy", "higher"),
    Measure("precision", "precision", "higher"),
    Measure("recall", "recall", "higher"),
    Measure("specificity", "specificity", "higher"),
    Measure("f1", "F1", "higher"),
    Measure("auc", "AUC", "higher"),
    Measure("p", "p"),
    Measure("r", "r"),
    Measure("t", "t"),
    Measure("f", "F"),
    Measure("z", "z"),
    Measure("chi2", "chi-square"),
    Measure("df1", "df1"),
    Measure("df2", "df2"),
    Measure("df", "df"),
    Measure("se", "the standard error"),
    Measure("estimate", "the estimate"),
    Measure("n", "n"),
    Measure("percent", "the percentage"),
    Measure("tp", "TP"),
    Measure("fp", "FP"),
    Measure("fn", "FN"),
    Measure("tn", "TN"),
)
BY_NAME = {measure.name: measure for measure in MEASURES}
_PATTERNS = [
    (
        measure,
        re.compile(rf"(?i)(?<![^\W_])(?:{WORDS[f'measure_{measure.name}'].pattern})(?![^\W_])"),
    )
    for measure in MEASURES
]
_ASIDE = re.compile(r"\s*(\([^()]*\)|\[[^\[\]]*\]|(?<=\w)/(°?[a-zA-Z]{1,3}|%)$|(?<=\w) ?%$)")
_DECORATION = re.compile(r"[\u2191\u2193*\u2217\u2020\u2021]|\^[a-z](,[a-z])*$")
DERIVED = WORDS["derived"]


@dataclass(frozen=True)
class Named:
    """A measure, as one heading names it."""

    measure: Measure
    rest: str
    """The other words, such as "Test" of "Test MAE (kW)"."""
    aside: str
    """What stands in brackets: a unit, a scale or a qualifier."""


@lru_cache(maxsize=8192)
def named_in(heading: str) -> Named | None:
    """The one measure that a heading names, if it names just one."""
    text = _DECORATION.sub("", heading[:200]).strip()
    asides = [match[1].strip("()[]/ ") for match in _ASIDE.finditer(text)]
    bare = _ASIDE.sub("", text).strip() or " ".join(asides)
    found = []
    for measure, pattern in _PATTERNS:
        if pattern.search(bare):
            found.append(measure)
            bare = pattern.sub(" ", bare)
    if len(found) != 1:
        # What stands before "(RMSE)" may be its split, or make it another thing, as "CV" does.
        inner = [own for aside in asides if (own := named_in(aside)) and own.measure.better]
        if found or not inner:
            return None
        initials = "".join(re.findall(r"\b\w", bare)).upper()
        spelt = initials in asides or WORDS["spelt_out_score"].find(bare)
        return inner[0] if spelt else replace(inner[0], rest=bare)
    asides = [a for a in asides if not (own := named_in(a)) or own.measure is not found[0]]
    return Named(found[0], " ".join(bare.split()).strip(" -_,:"), " ".join(asides))


def named_anywhere(text: str) -> set[Measure]:
    """The scores that a caption speaks of."""
    return {measure for measure, pattern in _PATTERNS if measure.better and pattern.search(text)}
