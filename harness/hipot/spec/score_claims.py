"""The claims and findings that are graded on the scores of a re-run."""

from typing import Literal

from pydantic import Field

from hipot.spec.fields import Name, Part, Slug, Text, Texts
from hipot.spec.formula.syntax import Formula
from hipot.spec.statement import Rows, Statement


class Selector(Part):
    """Picks scores by their fields. In a claim about a table, `{column}` is that row's cell."""

    experiment: Text | None = None
    dataset: Text | None = None
    protocol: Text | None = None
    model: Text | None = Field(None, description="A key or label of `models:`, or a baseline.")
    metric: Text | None = None
    horizon: Text | None = None
    lookback: Text | None = None
    case: Text | None = None
    variant: Text | None = Field(None, description="Such as horizon=2; by default none.")
    reduce: Literal["mean", "median", "min", "max"] = Field(
        "mean", description="Over seeds, cases and whatever else is left open."
    )


class RerunClaim(Statement):
    """A re-run's error is no worse than each printed cell, within seed spread."""

    kind: Literal["rerun"]
    for_each: Name
    when: Formula | None = None
    scores: Selector
    columns: dict[Name, Selector] = Field(min_length=1, description="What each column adds.")
    beside: Texts = Field([], description="Other protocols to draw beside the first column.")
    baseline: Selector | None = Field(None, description="What to change in `scores` for a line.")


class OrderingClaim(Statement):
    """One model scores lower than each of the others, beyond noise."""

    kind: Literal["ordering"]
    scores: Selector
    by: Literal["model", "protocol", "lookback", "horizon", "metric"] = "model"
    lowest: Texts = Field(min_length=1, description="Each of these is below...")
    below: Texts = Field(min_length=1, description="...each of these.")
    metrics: Texts = Field([], description="One verdict for each; or give one in `scores`.")


class MeasuredClaim(Rows):
    """A relation between named scores and printed numbers."""

    kind: Literal["measured"]
    scores: dict[Name, Selector] = Field(min_length=1)


class Finding(Part):
    """Something that the paper does not claim, reported if the numbers bear it out."""

    id: Slug
    title: str
    headline: bool = Field(True, description="Lead the report with it.")
    scores: dict[Name, Selector] = {}
    let: dict[Name, Formula] = {}
    when: Formula | None = None
    paper_data_only: bool = Field(False, description="It is a fact about the paper's own data.")
    summary: str = Field(description="Holds formulas in braces, such as {rmse:.4f}.")


def selectors(claim: Statement | Finding) -> list[Selector]:
    """All the scores that a claim or finding asks for."""
    scores = getattr(claim, "scores", {})
    return [scores] if isinstance(scores, Selector) else list(scores.values())
