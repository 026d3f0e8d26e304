"""What the authors would answer to a flag. A miss that their own words may explain is a question.

A new excuse is a line of `_EXCUSES`.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from hipot.papers.measures import DERIVED
from hipot.papers.proposal import Case, Rule, entry_of, subject
from hipot.papers.table import Table

CORRECTED = (
    r"bonferroni|tukey|holm|scheff|[s\u0161]id[a\u00e1]k|dunnett|greenhouse|huynh|benjamini|"
    r"false discovery|\bFDR\b|(adjust|correct)\w* (for multiple|p\b)|continuity correct|yates"
)
OTHER_TEST = (
    r"permutation|bootstrap|monte carlo|exact|spearman|kendall|wilcoxon|whitney|partial corr"
)
_AVERAGED = (
    r"macro(\b|av)|weighted[ -](averag|F)\w*|"
    r"\b(averag\w+|means?) (\w+ ){0,4}(over|across|of) (\w+ ){0,3}"
    r"(runs|seeds|folds|trials|repetitions|classes)"
)
_SCORE = r"(errors?|MAE|RMSE|MSE|R\^?[2²]|accuracy|F1|AUC|scores?|metrics?|performance)"
_CHANGE = r"(reduction|improvement|gain|increase|decrease|drop|change|difference|degradation)s?"
_FOOTNOTE = re.compile(r"\^[a-z]\b|[\u2020\u2021\u00a7]")


@dataclass(frozen=True)
class _Excuse:
    rules: str
    """A pattern for the ids of those that it can answer."""
    words: str
    would: str
    """What they would mean, as a question goes on after "to know whether"."""
    in_prose: bool = False
    """The words count anywhere in the paper, and not only at the table."""
    only_below: bool = False
    """It can only lower the printed value."""


_EXCUSES = (
    _Excuse(
        r"mae-.*|rmse-mse|f1.*|(?![pr]-).*-range",
        rf"\b(relative (to|{_SCORE}|{_CHANGE})|rank(s|ings?) (of|by)|skill|"
        rf"(normali[sz]ed|divided) (by|to|against|with respect)|(percent(age)?|%) of the|"
        rf"(ratios?|{_CHANGE}) (\(%\) )?(in|of|between) (\w+ )?{_SCORE}|"
        rf"({_SCORE}|percent(age)?) (ratios?|{_CHANGE})|{_CHANGE} (\(%\) )?(over|from|compared))",
        "it holds the scores themselves",
    ),
    _Excuse(
        r"f1.*",
        r"threshold|\u03b2|\bbeta|micro\b|(best|max\w*|weighted)[ -]F",
        "F1 is of this very precision and recall",
    ),
    _Excuse(r"f1|rmse-mse", _AVERAGED, "this row is an average", in_prose=True, only_below=True),
    _Excuse(r".*-counts", r"macro|weighted|balanced", "the score is that of one class"),
    _Excuse(
        r"average",
        r"weight(ed|s)|pooled|geometric|harmonic|median|micro\b|exclud\w+|except|not shown|omitted",
        "it is the plain mean of what is shown",
    ),
    _Excuse(
        r"total",
        r"more than one|multiple|several|exclusive|overlap\w*|not (shown|listed)|omitted|missing|"
        r"unknown|(in|ex)clud\w+|\b(largest|commonest|most (common|frequent)|selected|top \d+)",
        "its parts are all shown, and each once",
    ),
    _Excuse(
        r"percent",
        r"kaplan|cumulative|weighted|(age|sex)[ -](adjust|standardi)\w+|imput\w+|person-years",
        "it is the plain share of its count",
    ),
    _Excuse(
        r"p-(t|f|z|r|chi2)",
        rf"{CORRECTED}|{OTHER_TEST}|adjusted|corrected|one[- ](sided|tailed)",
        "this row had the plain test",
    ),
    _Excuse(
        r"repeat",
        r"design|cent(re|er) point|random\w*|initiali\w+|literature|published|previous|"
        r"\b(ref(erence)?s?|stud(y|ies)|authors?)\b",
        "the two rows are of the same data and run",
    ),
)
_CONVENTIONS = re.compile(r"rmse-mse|f1|average|total|gain|repeat|p-(t|f|z|r|chi2)")


@dataclass(frozen=True)
class Excuses:
    table: Table
    prose: str

    @cached_property
    def _said(self) -> dict[_Excuse, str]:
        """The words for each. Those that only explain a column of gains excuse no other column."""
        table = self.table
        labels = {text for path in (*table.headings, *table.labels) for text in path}
        stems = {text[:3].lower() for text in labels if DERIVED.match(text)}
        corner = (text for heading in table.headings[: table.stub] for text in heading)
        words = " | ".join([table.caption, table.printed.notes, *corner])
        return {
            excuse: match[0]
            for excuse in _EXCUSES
            for match in re.finditer(excuse.words, f"{words} {self.prose * excuse.in_prose}", re.I)
            if not (DERIVED.search(match[0]) and any(stem in match[0].lower() for stem in stems))
        }

    def of(self, rule: Rule, case: Case) -> str:
        """What a reader would need before accusing a case that misses its rule, if anything."""
        entry = entry_of(subject(case))
        if entry is None:
            return ""
        missed = f"{entry.cell.text} at {entry.label} misses"
        lower = rule.at_most()
        for excuse, said in self._said.items():
            answers = re.fullmatch(excuse.rules, rule.id)
            if answers and (not excuse.only_below or lower.fits(case)):
                return f'to know whether {excuse.would}. {missed}, but the paper says "{said}"'
        own = " ".join([entry.cell.text, *self.table.labels[entry.row]])
        if _CONVENTIONS.fullmatch(rule.id) and _FOOTNOTE.search(own):
            return f"a look at its footnote, which may explain why {missed}"
        return ""
