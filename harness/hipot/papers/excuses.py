"""What the authors would answer to a flag. A miss that their own words may explain is a question.

A new excuse is a line of `_EXCUSES`, with its words in `words.toml`.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from hipot.papers.measures import DERIVED, WORDS
from hipot.papers.proposal import Case, Rule, entry_of, subject
from hipot.papers.table import Table

_FOOTNOTE = re.compile(r"\^[a-z]\b|[\u2020\u2021\u00a7]")


@dataclass(frozen=True)
class _Excuse:
    rules: str
    """A pattern for the ids of those that it can answer."""
    word_lists: tuple[str, ...]
    """The entries of `words.toml` that give it."""
    would: str
    """What they would mean, as a question goes on after "to know whether"."""
    in_prose: bool = False
    """The words count anywhere in the paper, and not only at the table."""
    only_below: bool = False
    """It can only lower the printed value."""


_EXCUSES = (
    _Excuse(
        r"mae-.*|rmse-mse|f1.*|(?![pr]-).*-range",
        ("relative_scores",),
        "it holds the scores themselves",
    ),
    _Excuse(r"f1.*", ("other_f1",), "F1 is of this very precision and recall"),
    _Excuse(
        r"f1|rmse-mse",
        ("averaged_over_runs",),
        "this row is an average",
        in_prose=True,
        only_below=True,
    ),
    _Excuse(r".*-counts", ("over_classes",), "the score is that of one class"),
    _Excuse(r"average", ("other_average",), "it is the plain mean of what is shown"),
    _Excuse(r"total", ("other_total",), "its parts are all shown, and each once"),
    _Excuse(r"percent", ("other_percentage",), "it is the plain share of its count"),
    _Excuse(
        r"p-(t|f|z|r|chi2)",
        ("corrected", "other_test", "adjusted", "one_sided"),
        "this row had the plain test",
    ),
    _Excuse(r"repeat", ("meant_repeat",), "the two rows are of the same data and run"),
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
        stems = {text[:3].lower() for text in labels if DERIVED.regex.match(text)}
        words = " | ".join([table.caption, table.printed.notes, *table.corner])
        said = {}
        for excuse in _EXCUSES:
            text = f"{words} {self.prose if excuse.in_prose else ''}"
            matches = (m for name in excuse.word_lists for m in WORDS[name].regex.finditer(text))
            for match in sorted(matches, key=re.Match.end):
                if not (DERIVED.find(match[0]) and any(stem in match[0].lower() for stem in stems)):
                    said[excuse] = match[0]
        return said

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
