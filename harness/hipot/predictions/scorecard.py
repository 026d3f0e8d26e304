"""What is said of someone's forecasts, and the printed rows that belong beside them."""

from collections.abc import Iterator, Mapping
from typing import Literal

from hipot.checks.protocols import targets_of
from hipot.checks.scores import names_in
from hipot.grading.comparison import Comparison
from hipot.printed.numbers import parse_printed, plain_text
from hipot.records import DataSource, Evidence, Record, Score
from hipot.spec.schema import Spec
from hipot.spec.scope import Scope
from hipot.spec.score_claims import RerunClaim, Selector

OWN = "predictions"
"""The model name of the file's scores."""
_TOO_GOOD = 0.75
"""Of the best baseline's RMSE. On ETT, causal methods lie within a tenth of each other."""


class Task(Record):
    """What is to be forecast."""

    format: Literal[1] = 1
    spec: str
    dataset: str
    evidence: Evidence
    source: DataSource
    targets: list[str]
    horizon: int
    steps: Literal["last", "all"] = "last"
    """Which of the horizon's steps are scored."""
    scale: str = "raw"
    """That of the errors, whatever the file's."""
    rows: int
    """How many forecasts of each step and target are scored."""
    first: str
    last: str


class PrintedRow(Record):
    where: str
    model: str
    errors: dict[str, str]
    """By metric, with their digits as printed."""


class Scorecard(Task):
    """`printed` is empty unless the data is the paper's own."""

    scores: list[Score]
    comparisons: list[Comparison]
    printed: list[PrintedRow]
    warnings: list[str]
    notes: list[str]


def too_good(error: float, best_baseline: float) -> str | None:
    """A warning, if this RMSE calls for one."""
    if error >= _TOO_GOOD * best_baseline:
        return None
    return (
        f"The RMSE is {1 - error / best_baseline:.0%} below the best baseline's. Forecasts "
        "that saw the future, or sit a row too early, score like this. "
        "`hipot grade forecast-pipeline` tests the code that made them."
    )


def _for_every_model(claim: RerunClaim) -> RerunClaim:
    """Without a filter that only leaves out the models that the spec does not re-run."""
    of_models = names_in([Selector(model=claim.scores.model)])
    if claim.when and {*claim.when.names} <= {*of_models}:
        return claim.model_copy(update={"when": None})
    return claim


def printed_rows(spec: Spec, scored: Mapping[str, object]) -> Iterator[PrintedRow]:
    """Those that the spec holds to scores with these fields, such as a data set and a horizon."""
    scope, fields = Scope(spec), {name: str(value).casefold() for name, value in scored.items()}
    for claim in (claim for claim in spec.claims if isinstance(claim, RerunClaim)):
        rows: dict[tuple[str, str], dict[str, str]] = {}
        by_model = "{" in (claim.scores.model or "") or all(x.model for x in claim.columns.values())
        for target in targets_of(scope, _for_every_model(claim)):
            wanted = target.wanted()
            alike = all(wanted.get(name, own).casefold() == own for name, own in fields.items())
            if alike and "variant" not in wanted and parse_printed(target.text):
                model = wanted["model"] if by_model else target.cell.key
                times = f" (times {float(wanted['times']):g})" if "times" in wanted else ""
                cells = rows.setdefault((target.cell.key, model), {})
                cells[wanted.get("metric", target.column)] = plain_text(target.text) + times
        for (_, model), errors in rows.items():
            yield PrintedRow(where=claim.where, model=model, errors=errors)
