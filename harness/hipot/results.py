"""`results.json`: all that a run found, and all that reports are made from.

What changed between two results.
"""

import json
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import JsonValue, TypeAdapter, ValidationError

from hipot.errors import InputError
from hipot.reasons import QuotedReason, Reason
from hipot.records import DataSource, Evidence, FigureData, Listing, Record, Score

Verdict = Literal[
    "fails", "misprint", "near", "unmatched", "differs", "tie",
    "untestable", "holds", "agrees", "not-run",
]  # fmt: skip
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
"""In the order in which a reader should see them."""
Profile = Literal["audit", "quick", "paper"]
Relation = Literal[
    "equal", "below", "at most", "above", "at least", "between", "repeat", "limit", "ordering",
    "unknown",
]  # fmt: skip
"""How a verdict's `printed` value should stand to its `computed` one.

With `between`, the computed value is a range. With `repeat`, it is another printed cell. With
`limit`, the printed value is the spec's own limit on a measurement. An `ordering` sets two
measurements against each other. Only files of formats 1 and 2 leave a relation `unknown`.
"""
BOUNDS: tuple[Relation, ...] = ("below", "at most", "above", "at least")
"""The relations under which the computed value is only a bound."""


class Alternative(Record):
    """The outcome with one assumption changed."""

    verdict: Verdict
    computed: float | str | None = None


class Ordering(Record):
    """The two sides of an ordering, by their labels. The claim is that the first one leads."""

    first: str
    second: str
    metrics: tuple[str, ...] = ()
    values: tuple[float, float] | None = None
    """The score of each side, if both were measured."""


class Graded(Record):
    """The verdict on one printed cell, statement or property."""

    spec: str
    id: str
    """The id of the claim in the spec, then `/row` and `/column` where it has several cells."""
    where: str
    page: int | None = None
    """Of the paper's PDF, counted from 1."""
    verdict: Verdict
    evidence: Evidence
    printed: str | None = None
    computed: float | str | None = None
    interval: tuple[float, float] | None = None
    """Of `computed`: from the rounding of its inputs, or the spread over seeds."""
    printed_interval: tuple[float, float] | None = None
    says: str = ""
    quote: str = ""
    """The paper's own words, where the spec gives them."""
    cell: str = ""
    check: str = ""
    relation: Relation | None = None
    """None where no two values are compared."""
    ordering: Ordering | None = None
    reasons: tuple[Reason, ...] = ()
    detail: str = ""
    """The reasons in words, for people. Code reads `reasons`."""
    picture: str | None = None
    """Of the flagged cell on its page, as a path within the report's folder."""
    note: str = ""
    """What the spec remarks on it."""
    assumptions: list[str] = []
    alternatives: dict[str, Alternative] = {}
    shared_cause: Reason | None = None
    """Mismatches that have the same one are explained by it together."""
    cause: str | None = None
    """The shared cause in words."""
    headline: bool = False
    tie: bool = False
    """An ordering whose two sides cannot be told apart. Format 1 had no verdict for it."""
    noisy: bool = False
    """It turns on random training or draws, so it is not compared with the recorded verdict."""
    subject: Literal["paper", "implementation"] = "paper"

    @property
    def claim(self) -> str:
        return self.id.partition("/")[0]

    @property
    def name(self) -> str:
        return f"{self.spec}/{self.id}"


class GradedFinding(Record):
    """A finding."""

    spec: str
    id: str
    title: str
    summary: str
    caveats: tuple[Reason, ...] = ()
    """The conditions on which it stands. The summary of a finished run ends with them."""
    evidence: Evidence
    shortened: bool = False
    headline: bool = True
    where: str = ""
    explains: list[str] = []
    """Ids of the claims, cells and findings that have this one cause."""


class AssumptionUsed(Record):
    name: str
    value: JsonValue
    why: str
    alternatives: list[JsonValue] = []


class TypesetEquation(Record):
    """An equation in LaTeX."""

    name: str
    where: str
    says: str
    printed: str
    meant: str | None = None


class ExperimentRun(Record):
    name: str
    fingerprint: str
    """Of its settings and models, to tell whether stored scores still belong to the spec."""
    versions: dict[str, int] = {}
    """Of each metric and analysis that it used, as `{"metric rmse": 1}`. One not listed is 1."""
    scores_format: Literal[1, 2] = 2
    """The fingerprint of format 1 did not cover the printed tables that an experiment read."""
    settings: dict[str, JsonValue] = {}
    sources: list[DataSource] = []
    listings: list[Listing] = []
    figures: list[FigureData] = []


class PaperCoverage(Record):
    """How many equations or tables the paper has, and which of them no claim touches."""

    total: int
    untouched: list[str]


class BaselineComparison(Record):
    """A table's MSEs or MAEs for one ETT set and horizon, and those of two naive forecasts."""

    dataset: str
    univariate: bool
    horizon: int
    metric: str = "mse"
    printed: list[float]
    repeat_last_value: float
    same_time_yesterday: float
    beaten: int
    """How many of the printed errors exceed the lower of these two, beyond their rounding."""


class TableRead(Record):
    """A table that was read from a paper's file."""

    where: str
    page: int | None = None
    caption: str = ""
    numbers: int = 0
    checked: int = 0
    """How many of its `numbers` took part in a check that was decided."""
    remark: str = ""
    doubt: str = ""
    """Why it was not graded."""
    cells: list[list[str]] = []
    """As read, from its header down; only where there is a `doubt`."""
    baselines: list[BaselineComparison] = []


class PaperReading(Record):
    """What was read of a paper's file, and how much of that was checked."""

    file: str
    tables: list[TableRead] = []
    statements: int = 0
    """Tests and percentages in the prose that were checked."""
    remarks: list[str] = []


class Paper(Record):
    """What a report needs of one spec."""

    id: str
    title: str
    citation: str = ""
    doi: str = ""
    assumptions: list[AssumptionUsed] = []
    equations: list[TypesetEquation] = []
    models: dict[str, JsonValue] = {}
    coverage: dict[str, PaperCoverage] = {}
    reading: PaperReading | None = None
    sources: list[DataSource] = []
    experiments: list[ExperimentRun] = []
    figures: list[FigureData] = []
    """Those of findings, and those that set printed numbers beside measured ones."""

    @property
    def all_figures(self) -> dict[str, FigureData]:
        """By the path of their image within the report's folder."""
        named = [("finding" if own.of_finding else "printed", own) for own in self.figures]
        named += [(run.name, figure) for run in self.experiments for figure in run.figures]
        return {f"figures/{self.id}/{owner}-{figure.id}.png": figure for owner, figure in named}


class Change(Record):
    """A verdict that is not what it was. None stands for a claim that does not exist."""

    name: str
    old: Verdict | None
    new: Verdict | None


class RunSetting(Record):
    """How the scores were obtained."""

    profile: Profile
    seed: int
    backend: str
    overrides: dict[str, JsonValue] = {}
    only: list[str] = []
    versions: dict[str, str] = {}
    hardware: str = ""
    metrics: str = ""
    """In formats 1 and 2, a hash of the metrics' code. Later runs have `ExperimentRun.versions`."""


class Results(Record):
    format: Literal[3] = 3
    graded_in_format: Literal[1, 2, 3] = 3
    """Format 1 had other rules. Its verdicts are kept as they were given."""
    run: RunSetting
    specs: list[Paper]
    claims: list[Graded]
    findings: list[GradedFinding] = []
    scores: list[Score] = []
    errors: list[str] = []
    """Faults of this run, which say nothing about a paper."""
    unread: list[str] = []
    """For each paper's file that was refused, why."""
    changes: list[Change] = []
    """Against the recorded verdicts."""

    @property
    def broken(self) -> list[Graded]:
        """Failed checks of an implementation."""
        return [c for c in self.claims if c.subject == "implementation" and c.verdict == "fails"]

    @property
    def ok(self) -> bool:
        return not (self.errors or self.changes or self.broken)

    def to_json(self) -> str:
        """One line per record, so that a diff of two files is readable."""
        data = self.model_dump(mode="json")
        for paper in data["specs"]:
            for figure in (f for run in paper["experiments"] for f in run["figures"]):
                if figure["shows_data"]:
                    figure["panels"] = []

        def lines(value: JsonValue) -> str:
            if not isinstance(value, list) or not value:
                return json.dumps(value)
            return "[\n" + ",\n".join(map(json.dumps, value)) + "\n]"

        return (
            "{\n" + ",\n".join(f'"{key}": {lines(value)}' for key, value in data.items()) + "\n}\n"
        )


_JSON = TypeAdapter[Any](Any)
_FORMAT_1_ERRORS = ("mse", "rmse", "mae", "mape", "mape_nonzero", "rmse_abrupt", "relative_rmse")
_FORMAT_1_UNTRAINED = ("data", "repeat-last-value", "same-time-yesterday", "hold-last")


def _score_from_format_1(score: Score, settings: Mapping[str, Any]) -> Score:
    fields: dict[str, Any] = {
        "better": "lower" if score.metric in _FORMAT_1_ERRORS else None,
        "trained": score.model not in _FORMAT_1_UNTRAINED,
    }
    if score.seed is not None and settings.get("train_units"):  # Its seeds were splits.
        fields["test_over_train"] = settings.get("test_units", 0) / settings["train_units"]
    return score.model_copy(update=fields)


def _from_format_1(results: Results) -> Results:
    """Fill in what format 2 added. The scores of format 1 left their direction to their names."""
    papers = []
    settings: dict[tuple[str, str], dict[str, JsonValue]] = {}
    for paper in results.specs:
        runs = [run.model_copy(update={"scores_format": 1}) for run in paper.experiments]
        papers.append(paper.model_copy(update={"experiments": runs}))
        settings |= {(paper.id, run.name): run.settings for run in runs}
    scores = [
        _score_from_format_1(score, settings.get((score.spec, score.experiment), {}))
        for score in results.scores
    ]
    return results.model_copy(update={"specs": papers, "scores": scores, "graded_in_format": 1})


# Formats 1 and 2 said these things only in words, which no later release can change.
_FORMAT_2_BOUND = re.compile(r"Should be (below|at most|above|at least) ")
_FORMAT_2_ROLES = {"Printed in the paper": "printed", "Our re-run": "rerun", "Median": "median"}
_FORMAT_2_COMPETITOR = "Competitor"


def _claim_from_format_2(claim: Graded) -> Graded:
    """Keep a verdict's text as its only reason, and recover its relation where that is sure."""
    relation = None
    if bound := _FORMAT_2_BOUND.match(claim.detail):
        relation = bound[1]
    elif re.search("[<>]", claim.check) or (claim.evidence == "printed" and not claim.check):
        relation = "unknown"
    reason, cause = (
        QuotedReason(kind="stored", text=text) if text else None
        for text in (claim.detail, claim.cause)
    )
    reasons = (reason,) if reason else ()
    return claim.model_copy(
        update={"relation": relation, "reasons": reasons, "shared_cause": cause}
    )


def _figure_from_format_2(figure: FigureData) -> FigureData:
    fields = figure.model_dump()
    for series in (series for panel in fields["panels"] for series in panel["series"]):
        series["role"] = _FORMAT_2_ROLES.get(series["label"])
    return FigureData.model_validate(fields)


def _run_from_format_2(run: ExperimentRun) -> ExperimentRun:
    """Fold the long tables of scores that format 1 kept among an experiment's listings."""
    listings = [
        listing.model_copy(update={"folded": True})
        if run.scores_format == 1 and not listing.title.startswith(_FORMAT_2_COMPETITOR)
        else listing
        for listing in run.listings
    ]
    figures = list(map(_figure_from_format_2, run.figures))
    return run.model_copy(update={"listings": listings, "figures": figures})


def _from_format_2(results: Results) -> Results:
    """Fill in what format 3 added: as data, what format 2 left to its sentences and labels."""
    papers = []
    for paper in results.specs:
        runs = list(map(_run_from_format_2, paper.experiments))
        figures = list(map(_figure_from_format_2, paper.figures))
        papers.append(paper.model_copy(update={"experiments": runs, "figures": figures}))
    claims = list(map(_claim_from_format_2, results.claims))
    return results.model_copy(update={"specs": papers, "claims": claims})


def _migrated(data: JsonValue) -> Results:
    """Read results of any format. Each format only adds fields to the one before it."""
    if not isinstance(data, dict) or (written := data.get("format", 1)) not in (1, 2):
        return Results.model_validate(data)
    results = Results.model_validate({"graded_in_format": 2, **data, "format": 3})
    return _from_format_2(_from_format_1(results) if written == 1 else results)


def read_results(path: Path) -> Results:
    """A `results.json`, or the one in a report's folder."""
    file = path / "results.json" if path.is_dir() else path
    try:
        return _migrated(_JSON.validate_json(file.read_bytes()))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from None
    except ValidationError as error:
        problems = {".".join(map(str, e["loc"])): e for e in error.errors()}
        if "format" in problems:
            written = problems["format"]["input"]
            raise InputError(f"{file}: format {written} needs a newer hipot.") from None
        place, problem = next(iter(problems.items()))
        raise InputError(
            f"{file} is not a results file of hipot: {place} {problem['msg']}.".replace("  ", " ")
        ) from None


class MovedValue(Record):
    name: str
    old: float | str | None
    new: float | str | None


class Difference(Record):
    verdicts: list[Change]
    values: list[MovedValue]
    """Computed values that moved under an unchanged verdict."""
    findings: list[MovedValue]


def _same(old: float | str | None, new: float | str | None) -> bool:
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, rel_tol=1e-4)
    return old == new


def difference(old: Results, new: Results) -> Difference:
    before, after = ({claim.name: claim for claim in run.claims} for run in (old, new))
    verdicts, values = [], []
    for name in before | after:
        a, b = before.get(name), after.get(name)
        if a is None or b is None or a.verdict != b.verdict:
            verdicts.append(Change(name=name, old=a and a.verdict, new=b and b.verdict))
        elif not _same(a.computed, b.computed):
            values.append(MovedValue(name=name, old=a.computed, new=b.computed))
    had, has = ({f"{f.spec}/{f.id}" for f in run.findings} for run in (old, new))
    findings = [MovedValue(name=name, old="found", new="absent") for name in sorted(had - has)]
    findings += [MovedValue(name=name, old="absent", new="found") for name in sorted(has - had)]
    return Difference(verdicts=verdicts, values=values, findings=findings)
