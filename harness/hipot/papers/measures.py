"""The quantities that a heading can name. A new one is a line of `MEASURES`."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

Better = Literal["lower", "higher"]


@dataclass(frozen=True)
class Measure:
    name: str
    title: str
    pattern: str
    """Matched as whole words. One that is anchored must be all of a heading, less its unit."""
    better: Better | None = None


_SQUARED = r"mean[ -]squared?[ -]errors?"
_TEST = r"([ -]?(value|stat(istic)?s?\.?|score|ratio))?$"
MEASURES = (
    Measure("rmse", "RMSE", rf"RMSE|root[ -]{_SQUARED}|RMS[ -]errors?", "lower"),
    Measure("mse", "MSE", rf"MSE|{_SQUARED}", "lower"),
    Measure("mae", "MAE", r"MAE|mean[ -]absolute[ -]errors?", "lower"),
    Measure("smape", "sMAPE", r"SMAPE", "lower"),
    Measure("mape", "MAPE", r"MAPE|mean absolute percentage errors?", "lower"),
    Measure("r2", "R²", r"R ?\^?[2²]( score)?|R[- ]?sq(uared?|\.)?", "higher"),
    Measure("accuracy", "accuracy", r"accuracy|acc\.?", "higher"),
    Measure("precision", "precision", r"precision|prec?\.?|PPV", "higher"),
    Measure("recall", "recall", r"recall|rec\.?|sensitivity|sens?\.?|TPR", "higher"),
    Measure("specificity", "specificity", r"specificity|spec?\.?|TNR", "higher"),
    Measure("f1", "F1", r"F[- ]?[1₁]([- ]?(score|measure))?|F[- ](score|measure)", "higher"),
    Measure("auc", "AUC", r"AUROC|ROC[- ]AUC|AUC([- ]ROC)?", "higher"),
    Measure("p", "p", r"p[- ]?val(ues?|\.)?|^p$|^sig\.?$|^Pr$"),
    Measure("r", "r", r"^r$|pearson('s)?( r)?|PCC|corr(elation|\.)( coefficient)?"),
    Measure("t", "t", rf"^t{_TEST}"),
    Measure("f", "F", rf"^F{_TEST}"),
    Measure("z", "z", rf"^z{_TEST}"),
    Measure("chi2", "chi-square", rf"^([χX] ?\^?[2²]|chi[- ]?(squared?|sq|2)){_TEST}"),
    Measure("df1", "df1", r"^(df ?1|num\.? ?df)$"),
    Measure("df2", "df2", r"^(df ?2|den\.? ?df)$"),
    Measure("df", "df", r"^(d\.?f\.?|dof|degrees of freedom)$"),
    Measure("se", "the standard error", r"^(S\.?E\.?( B)?|(std\.?|standard) err(or|\.)?)$"),
    Measure("estimate", "the estimate", r"^(estimate|B|coef(f|ficient)?\.?)$"),
    Measure("n", "n", r"^(n|no\.|number|count|frequency|sample size)$"),
    Measure("percent", "the percentage", r"^(%|percent(age)?|share|proportion)$"),
    Measure("tp", "TP", r"^(TP|true positives?)$"),
    Measure("fp", "FP", r"^(FP|false positives?)$"),
    Measure("fn", "FN", r"^(FN|false negatives?)$"),
    Measure("tn", "TN", r"^(TN|true negatives?)$"),
)
BY_NAME = {measure.name: measure for measure in MEASURES}
_PATTERNS = [(m, re.compile(rf"(?i)(?<![^\W_])(?:{m.pattern})(?![^\W_])")) for m in MEASURES]
_ASIDE = re.compile(r"\s*(\([^()]*\)|\[[^\[\]]*\]|(?<=\w)/(°?[a-zA-Z]{1,3}|%)$|(?<=\w) ?%$)")
_DECORATION = re.compile(r"[\u2191\u2193*\u2217\u2020\u2021]|\^[a-z](,[a-z])*$")

DERIVED = re.compile(
    r"(?i)\b(imp(rov\w*|r|v)?|gains?|reduction|promotion|drop|increase|decrease|change|diff\w*|"
    r"ranks?|ranking|counts?|wins?|1\^?st|std|sd|dev\w*|var(iance)?|ratio|speed-?up|rel(ative)?|"
    r"p-?values?|vs|loss|degradation|gap|error bar|CI|margin|statistics?|"
    r"[tFz][- ](tests?|values?)|weights?|skew\w*|kurtosis|range|IQR|SEM?)\b|[Δ∆\u03c3±]"
)
"""Labels of rows and columns that hold something else than the measure that heads them."""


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
        spelt = initials in asides or re.search(r"(?i)positive|negative|coefficient", bare)
        return inner[0] if spelt else replace(inner[0], rest=bare)
    asides = [a for a in asides if not (own := named_in(a)) or own.measure is not found[0]]
    return Named(found[0], " ".join(bare.split()).strip(" -_,:"), " ".join(asides))


def named_anywhere(text: str) -> set[Measure]:
    """The scores that a caption speaks of."""
    return {measure for measure, pattern in _PATTERNS if measure.better and pattern.search(text)}
