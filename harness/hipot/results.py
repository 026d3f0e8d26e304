"""The record of a run, which is saved as `results.json` and from which every report is made.

`Results` is the whole record:

- `run` says how the run was set up: its profile, seed and library versions.
- `specs` has a `Paper` for each spec, with its assumptions, equations, data and experiments.
- `claims` has a `Graded` for each verdict. A claim about a table gets one for each of its cells.
- `findings` has what the run showed although the paper does not claim it.
- `scores` has each number that an experiment measured, so that claims can be regraded later.
- `errors`, `unread` and `changes` have what went wrong with the run itself.

The file carries a `format`, which is 3. Each format only adds fields to the one before it, and
`read_results` fills those in when it opens an older file.
"""

import json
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
"""Every verdict, the gravest first. `docs/verdicts.md` defines them."""
Profile = Literal["audit", "quick", "paper"]
"""How much a run does.

`audit` checks only what is printed, `quick` adds property tests and shortened re-runs, and `paper`
runs the experiments in full.
"""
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
    """The outcome of a check when one assumption takes one of its alternative values."""

    verdict: Verdict
    computed: float | str | None = None


class Ordering(Record):
    """The two sides of an ordering, by their labels. The claim is that the first one leads."""

    first: str
    second: str
    metrics: tuple[str, ...] = ()
    """The metrics in which the two are compared."""
    values: tuple[float, float] | None = None
    """The score of each side, if both were measured."""


class Graded(Record):
    """The verdict on one printed cell, statement or property, with its values and reasons."""

    spec: str
    """The id of the spec."""
    id: str
    """The id of the claim in the spec, then `/row` and `/column` where it has several cells."""
    where: str
    """The place in the paper, such as "Table 3" or "Eq 15"."""
    page: int | None = None
    """The page of the paper's PDF, counted from 1."""
    verdict: Verdict
    evidence: Evidence
    printed: str | None = None
    """The value under test, with its digits as the paper prints them."""
    computed: float | str | None = None
    """What we compute or measure for it. `relation` says how the two should compare."""
    interval: tuple[float, float] | None = None
    """The range of `computed`, from the rounding of its inputs or from the spread over seeds."""
    printed_interval: tuple[float, float] | None = None
    """The range of the values that round to `printed`."""
    says: str = ""
    """The claim in the spec's words."""
    quote: str = ""
    """The paper's own words, where the spec gives them."""
    cell: str = ""
    """The cell's row and column as a reader would name them, such as "LSTM, mape"."""
    check: str = ""
    """The spec's formula that was tested, if there is one."""
    relation: Relation | None = None
    """How `printed` should stand to `computed`, or None where no two values are compared."""
    ordering: Ordering | None = None
    """The two sides, where the relation is `ordering`."""
    reasons: tuple[Reason, ...] = ()
    """Why the verdict was given."""
    detail: str = ""
    """The reasons in words, for people. Code reads `reasons`."""
    picture: str | None = None
    """The path, within the report's folder, of a picture of the cell on the paper's page."""
    note: str = ""
    """The spec's own remark on the claim."""
    assumptions: list[str] = []
    """The names of the assumptions that the verdict rests on."""
    alternatives: dict[str, Alternative] = {}
    """The outcome under other values of those assumptions, each by its label `name=value`."""
    shared_cause: Reason | None = None
    """A cause that explains this mismatch together with all others that have the same one."""
    cause: str | None = None
    """The shared cause in words."""
    headline: bool = False
    """Whether the spec marks the claim as one that should lead the report."""
    tie: bool = False
    """Whether the sides of an ordering cannot be told apart. Format 1 had no verdict for that."""
    noisy: bool = False
    """Whether it turns on random training or on other data than the paper's.

    Such a verdict is not compared with the recorded one.
    """
    subject: Literal["paper", "implementation"] = "paper"
    """What was tested: the paper, or code that implements one of its equations or methods."""

    @property
    def claim(self) -> str:
        """Return the id of the spec's claim without any row and column: `life` for `life/7`."""
        return self.id.partition("/")[0]

    @property
    def name(self) -> str:
        """Return `spec/id`, which tells this verdict from all others in a run."""
        return f"{self.spec}/{self.id}"


class GradedFinding(Record):
    """Something that a run showed and the paper does not claim, such as a baseline that wins.

    It is either written in the spec, or raised by a guard: a test that is made of an experiment's
    scores without being asked for. A guard's finding has the id `experiment-guard`.
    """

    spec: str
    id: str
    title: str
    summary: str
    caveats: tuple[Reason, ...] = ()
    """The conditions on which it stands. The summary of a finished run ends with them."""
    evidence: Evidence
    shortened: bool = False
    """Whether it comes from a run that the quick profile shortened."""
    headline: bool = True
    """Whether it should lead the report."""
    where: str = ""
    """The place in the paper that it bears on, if there is one."""
    explains: list[str] = []
    """The ids of the claims, cells and findings of which it is the cause."""


class AssumptionUsed(Record):
    """A choice that the paper leaves unstated, with the value that this run took for it."""

    name: str
    value: JsonValue
    why: str
    """The spec's grounds for its choice."""
    alternatives: list[JsonValue] = []
    """Other values that the authors may have used."""


class TypesetEquation(Record):
    """One of the paper's equations, ready to be shown."""

    name: str
    """Its name in the spec, which is also the id of the claim about it."""
    where: str
    says: str
    printed: str
    """The equation as the paper prints it, in LaTeX."""
    meant: str | None = None
    """The evidently intended form in LaTeX, if the printed one is a misprint."""


class ExperimentRun(Record):
    """What one experiment ran with and drew. Its scores are in `Results.scores`."""

    name: str
    fingerprint: str
    """A hash of its settings and models, to tell whether stored scores still belong to the spec."""
    versions: dict[str, int] = {}
    """The version of each metric and analysis used, as `{"metric rmse": 1}`. One not listed is 1.
    """
    scores_format: Literal[1, 2] = 2
    """1 if its scores come from format 1, whose fingerprint did not cover printed tables."""
    settings: dict[str, JsonValue] = {}
    """Those of its settings that differ from the defaults."""
    sources: list[DataSource] = []
    listings: list[Listing] = []
    figures: list[FigureData] = []


class PaperCoverage(Record):
    """How many equations or tables the paper has, and which of them no claim touches."""

    total: int
    untouched: list[str]
    """Their names, such as "Eq 4" or "Table 2"."""


class BaselineComparison(Record):
    """A table's MSEs or MAEs for one ETT set and horizon, and those of two naive forecasts."""

    dataset: str
    univariate: bool
    """Whether only the oil temperature is forecast, and not all columns."""
    horizon: int
    metric: str = "mse"
    printed: list[float]
    """The errors that the table prints for this setting."""
    repeat_last_value: float
    """The error of repeating the last value that was seen."""
    same_time_yesterday: float
    """The error of repeating the last day that was seen."""
    beaten: int
    """How many of the printed errors exceed the lower of these two, beyond their rounding."""


class TableRead(Record):
    """A table that was read from a paper's file."""

    where: str
    page: int | None = None
    caption: str = ""
    numbers: int = 0
    """How many numbers it holds."""
    checked: int = 0
    """How many of its `numbers` took part in a check that was decided."""
    remark: str = ""
    """What a reader should know about how it was understood."""
    doubt: str = ""
    """Why it was not graded, if its reading is unsure."""
    cells: list[list[str]] = []
    """Its rows of text from the header down. They are kept only where there is a `doubt`."""
    baselines: list[BaselineComparison] = []
    """Its errors on the ETT benchmark, if it has any, beside those of naive forecasts."""


class PaperReading(Record):
    """What was read of a paper's file, and how much of that was checked."""

    file: str
    """The name of the file, without its folder."""
    tables: list[TableRead] = []
    statements: int = 0
    """How many checks of tests and percentages in the prose were decided."""
    remarks: list[str] = []
    """What a reader should know about how the file as a whole was read."""


class Paper(Record):
    """All that a report shows of one spec, apart from its verdicts, findings and scores."""

    id: str
    title: str
    citation: str = ""
    doi: str = ""
    assumptions: list[AssumptionUsed] = []
    equations: list[TypesetEquation] = []
    models: dict[str, JsonValue] = {}
    """The definition of each of the spec's models, by its name."""
    coverage: dict[str, PaperCoverage] = {}
    """What the claims leave untouched, under the keys `equations` and `tables`."""
    reading: PaperReading | None = None
    """What was read of the paper's own file. It is None for a spec that someone wrote."""
    sources: list[DataSource] = []
    """The data sets that its formulas and experiments read."""
    experiments: list[ExperimentRun] = []
    figures: list[FigureData] = []
    """The figures of findings, and those that set printed numbers beside measured ones."""

    def figure_path(self, owner: str, figure: FigureData) -> str:
        """Return the path of a figure's image within the report's folder.

        `owner` is the name of its experiment, or else `finding` or `printed`.
        """
        return f"figures/{self.id}/{owner}-{figure.id}.png"

    @property
    def all_figures(self) -> dict[str, FigureData]:
        """Return its own figures and its experiments', by their paths in the report's folder."""
        named = [("finding" if figure.of_finding else "printed", figure) for figure in self.figures]
        named += [(run.name, figure) for run in self.experiments for figure in run.figures]
        return {self.figure_path(owner, figure): figure for owner, figure in named}


class Change(Record):
    """A verdict that is not what it was. None stands for a claim that does not exist."""

    name: str
    """The claim or cell, as `spec/id`."""
    old: Verdict | None
    new: Verdict | None


class RunSetting(Record):
    """How a run was set up, and on what machine its scores were computed."""

    profile: Profile
    seed: int
    """The master seed, from which that of each trial is derived."""
    backend: str
    """What trained the networks: `numba`, `tensorflow` or `jax`."""
    overrides: dict[str, JsonValue] = {}
    """The assumptions that `--set` changed, with their values."""
    only: list[str] = []
    """The patterns of `--only`."""
    versions: dict[str, str] = {}
    """The versions of Python and of the libraries that compute the scores."""
    hardware: str = ""
    metrics: str = ""
    """In formats 1 and 2, a hash of the metrics' code. Later runs have `ExperimentRun.versions`."""


class Results(Record):
    """All that one run found, for any number of specs."""

    format: Literal[3] = 3
    graded_in_format: Literal[1, 2, 3] = 3
    """The format in which the verdicts were given. They are kept, though format 1 was looser."""
    run: RunSetting
    specs: list[Paper]
    claims: list[Graded]
    findings: list[GradedFinding] = []
    scores: list[Score] = []
    errors: list[str] = []
    """Faults of this run, which say nothing about a paper."""
    unread: list[str] = []
    """The reason for each paper's file that could not be read."""
    changes: list[Change] = []
    """The verdicts that differ from those recorded beside the specs."""

    @property
    def broken(self) -> list[Graded]:
        """Return the failed checks of an implementation: faults of code, and not of a paper."""
        failed = (claim for claim in self.claims if claim.verdict == "fails")
        return [claim for claim in failed if claim.subject == "implementation"]

    @property
    def ok(self) -> bool:
        """Return whether the run had no error, changed verdict or failed check of our code.

        A verdict against a paper is a result, and leaves this true.
        """
        return not (self.errors or self.changes or self.broken)

    def to_json(self) -> str:
        """Return the text of `results.json`, with one record on each line so that it diffs well.

        The points of figures that plot samples of a data file are left out.
        """
        data = self.model_dump(mode="json")
        for paper in data["specs"]:
            for figure in (f for run in paper["experiments"] for f in run["figures"]):
                if figure["shows_data"]:
                    figure["panels"] = []

        def lines(value: JsonValue) -> str:
            """Return a value as JSON, with each item of a list on a line of its own."""
            if not isinstance(value, list) or not value:
                return json.dumps(value)
            return "[\n" + ",\n".join(map(json.dumps, value)) + "\n]"

        return (
            "{\n" + ",\n".join(f'"{key}": {lines(value)}' for key, value in data.items()) + "\n}\n"
        )


# Opening stored results, of any format

_JSON = TypeAdapter[Any](Any)  # It only parses. `JsonValue` would also walk the whole file.
_FORMAT_1_ERRORS = ("mse", "rmse", "mae", "mape", "mape_nonzero", "rmse_abrupt", "relative_rmse")
_FORMAT_1_UNTRAINED = ("data", "repeat-last-value", "same-time-yesterday", "hold-last")


def _score_from_format_1(score: Score, settings: Mapping[str, Any]) -> Score:
    """Return a score with the fields that format 1 left to the names of its metric and model.

    `settings` are those of the experiment that gave it.
    """
    fields: dict[str, object] = {
        "better": "lower" if score.metric in _FORMAT_1_ERRORS else None,
        "trained": score.model not in _FORMAT_1_UNTRAINED,
    }
    if score.seed is not None and settings.get("train_units"):  # Its seeds were splits.
        fields["test_over_train"] = settings.get("test_units", 0) / settings["train_units"]
    return score.model_copy(update=fields)


def _from_format_1(results: Results) -> Results:
    """Return results of format 1 with the fields filled in that format 2 added."""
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
    """Return an old verdict with its text as its only reason, and its relation if that is sure."""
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
    """Return an old figure with the role of each series filled in from its label."""
    fields = figure.model_dump()
    for series in (series for panel in fields["panels"] for series in panel["series"]):
        series["role"] = _FORMAT_2_ROLES.get(series["label"])
    return FigureData.model_validate(fields)


def _run_from_format_2(run: ExperimentRun) -> ExperimentRun:
    """Return an old experiment's record with its figures upgraded, and its long tables folded.

    Format 1 kept long tables of scores among the listings.
    """
    listings = [
        listing.model_copy(update={"folded": True})
        if run.scores_format == 1 and not listing.title.startswith(_FORMAT_2_COMPETITOR)
        else listing
        for listing in run.listings
    ]
    figures = list(map(_figure_from_format_2, run.figures))
    return run.model_copy(update={"listings": listings, "figures": figures})


def _from_format_2(results: Results) -> Results:
    """Return results of format 2 with fields for what that left to its sentences and labels."""
    papers = []
    for paper in results.specs:
        runs = list(map(_run_from_format_2, paper.experiments))
        figures = list(map(_figure_from_format_2, paper.figures))
        papers.append(paper.model_copy(update={"experiments": runs, "figures": figures}))
    claims = list(map(_claim_from_format_2, results.claims))
    return results.model_copy(update={"specs": papers, "claims": claims})


def _migrated(data: JsonValue) -> Results:
    """Validate the parsed JSON of a results file, and bring it up to the current format."""
    if not isinstance(data, dict) or (written := data.get("format", 1)) not in (1, 2):
        return Results.model_validate(data)
    results = Results.model_validate({"graded_in_format": 2, **data, "format": 3})
    return _from_format_2(_from_format_1(results) if written == 1 else results)


def read_results(path: str | Path) -> Results:
    """Open a `results.json` of any format, given its path or that of the report's folder.

    A file that is missing, is no results file, or needs a newer hipot raises `InputError`.
    """
    file = Path(path, "results.json") if Path(path).is_dir() else Path(path)
    try:
        return _migrated(_JSON.validate_json(file.read_bytes()))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from None
    except ValidationError as error:
        problems = {".".join(map(str, problem["loc"])): problem for problem in error.errors()}
        if "format" in problems:
            written = problems["format"]["input"]
            raise InputError(f"{file}: format {written} needs a newer hipot.") from None
        place, problem = next(iter(problems.items()))
        raise InputError(
            f"{file} is not a results file of hipot: {place} {problem['msg']}.".replace("  ", " ")
        ) from None
