"""The `claims:` and `findings:` blocks of a spec.

A *claim* is something that the paper states, and gets a verdict. The kinds `printed`, `unique` and
`untestable` need only the paper. The kinds `rerun`, `ordering` and `measured` are graded on the
scores of our re-run, which they pick with a `Selector`. A *finding* is something that we observe
and the paper does not claim.

A new kind of claim is a subclass of `BaseClaim`, listed in `KINDS` and in `Claim`.
"""

import re
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from hipot.errors import suggestion
from hipot.formula.syntax import Formula
from hipot.spec.fields import Check, Name, Part, Share, Slug, Text, Texts, bad_key


class BaseClaim(Part):
    """What every kind of claim has: an id, its place in the paper, and how it is reported."""

    id: Slug
    where: Text = Field(description='Such as "Table 13", "Eq 15" or "Section 3.2".')
    page: int | None = Field(None, ge=1, description="Of the paper's PDF, counted from 1.")
    quote: str = Field("", description="The paper's own words for it.")
    says: str = Field("", description="The claim in your own words.")
    note: str = Field("", description="Shown with any verdict but `holds` and `agrees`.")
    headline: bool = Field(False, description="Lead the report with its outcome.")
    rests_on: Texts = Field([], description="Assumptions, beyond those its formulas name.")
    tolerance: Share | None = None


class RelationClaim(BaseClaim):
    """A claim whose `check` formula must be true, either once or for each row of a table."""

    for_each: Name | None = Field(None, description="A table: one verdict per row.")
    when: Formula | None = Field(None, description="Only the rows that meet this.")
    let: dict[Name, Formula] = {}
    check: Check = Field(description="The printed value goes on the left.")


FIELDS = ("experiment", "dataset", "protocol", "model", "metric", "horizon", "lookback", "case")
"""The fields that together say which score is meant."""
RANGE = re.compile(r"\{([^{}]+?):range ?([^{}]*)\}")
"""In a finding's summary: a formula, to be shown with its range over seeds, and a format."""
OVER_SEEDS = ("low", "high", "runs")
"""A finding has `x_low`, `x_high` and `x_runs` for each of its scores `x`."""
_RIVALS = {"lowest": "below", "highest": "above", "best": "than"}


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
    times: float | None = Field(None, gt=0, description="100, where a share is printed in %.")

    @cached_property
    def picks(self) -> dict[str, str]:
        """The fields that are given, except `reduce`, as text with any `{column}` still in it."""
        given = self.model_dump(exclude_none=True, exclude={"reduce"})
        return {name: str(value) for name, value in given.items()}


class RerunClaim(BaseClaim):
    """A re-run gives each printed cell, within the tolerance or its spread over seeds."""

    kind: Literal["rerun"]
    for_each: Name
    when: Formula | None = None
    scores: Selector
    columns: dict[Name, Selector] = Field(min_length=1, description="What each column adds.")
    beside: Texts = Field([], description="Other protocols to draw beside the first column.")
    baseline: Selector | None = Field(None, description="What to change in `scores` for a line.")


class OrderingClaim(BaseClaim):
    """One model scores lower, higher or better than each of the others, beyond noise."""

    kind: Literal["ordering"]
    scores: Selector
    by: Literal["model", "protocol", "lookback", "horizon", "metric"] = "model"
    lowest: Texts = Field([], description="Each of these is lower than each of `below`.")
    below: Texts = []
    highest: Texts = Field([], description="Each of these is higher than each of `above`.")
    above: Texts = []
    best: Texts = Field([], description="Each beats each of `than`, by the metric's direction.")
    than: Texts = []
    metrics: Texts = Field([], description="One verdict for each; or give one in `scores`.")

    @model_validator(mode="after")
    def _one_pair(self) -> Self:
        """Require just one pair of keys: lowest and below, highest and above, or best and than."""
        given = [key for pair in _RIVALS.items() for key in pair if getattr(self, key)]
        if given not in map(list, _RIVALS.items()):
            pairs = "; ".join(f'"{leaders}" and "{rivals}"' for leaders, rivals in _RIVALS.items())
            raise bad_key(
                given[-1] if given else "kind", f"an ordering takes one pair of: {pairs}."
            )
        return self

    @property
    def way(self) -> str:
        """How the leaders are said to stand to their rivals: "lowest", "highest" or "best"."""
        return next(key for key in _RIVALS if getattr(self, key))

    @property
    def leaders(self) -> list[str]:
        """The models, or whatever else is compared, that are claimed to come first."""
        return self.lowest or self.highest or self.best

    @property
    def rivals(self) -> list[str]:
        """The models, or whatever else is compared, that the leaders are claimed to beat."""
        return self.below or self.above or self.than


class MeasuredClaim(RelationClaim):
    """A relation between named scores and printed numbers."""

    kind: Literal["measured"]
    scores: dict[Name, Selector] = Field(min_length=1)


class Chart(Part):
    """The numbers of a finding as bars, under its title."""

    axis: Text = Field(description="What they measure, with its unit.")
    bars: dict[Name, Text] = Field(min_length=2, description="A label for each score or `let`.")


class Finding(Part):
    """Something that the paper does not claim, reported if the numbers bear it out."""

    id: Slug
    title: str
    where: str = Field("", description="The place in the paper that it bears on.")
    headline: bool = Field(True, description="Lead the report with it.")
    explains: Texts = Field([], description="Ids of claims, cells or findings with this cause.")
    chart: Chart | None = None
    scores: dict[Name, Selector] = {}
    let: dict[Name, Formula] = {}
    when: Formula | None = None
    paper_data_only: bool = Field(False, description="It is a fact about the paper's own data.")
    summary: str = Field(
        description="Holds formulas in braces: {rmse:.4f}, or {rmse:range .4f} to add its range."
    )

    @property
    def range_names(self) -> list[str]:
        """The names `x_low`, `x_high` and `x_runs` that formulas may use for each score `x`."""
        return [f"{name}_{end}" for name in self.scores for end in OVER_SEEDS]

    @property
    def plain_summary(self) -> str:
        """The summary as an ordinary template, with each `{x:range .4f}` turned into `{x:.4f}`."""
        return RANGE.sub(r"{\1:\2}", self.summary)


def selectors(claim: BaseClaim | Finding) -> list[Selector]:
    """List the selectors under a claim's or a finding's `scores`; none if it needs no re-run."""
    scores = getattr(claim, "scores", {})
    return [scores] if isinstance(scores, Selector) else list(scores.values())


class PrintedClaim(RelationClaim):
    """A relation between printed numbers, or between them and a data file."""

    kind: Literal["printed"] = "printed"
    meant: Check | None = Field(None, description="The evident intention, if misprinted.")
    solve_for: Texts | None = Field(None, description="On a mismatch; by default every input.")


class UniqueClaim(BaseClaim):
    """Rows with the same configuration have the same results."""

    kind: Literal["unique"]
    tables: Texts = Field(min_length=1)
    same: Texts = Field(min_length=1)
    results: Texts = Field(min_length=1)


class UntestableClaim(BaseClaim):
    """Something needed is unpublished, or missing from our copy."""

    kind: Literal["untestable"]
    needs: str
    printed: Text | None = None


KINDS: dict[str, type[BaseClaim]] = {
    "printed": PrintedClaim,
    "unique": UniqueClaim,
    "untestable": UntestableClaim,
    "rerun": RerunClaim,
    "ordering": OrderingClaim,
    "measured": MeasuredClaim,
}


def _kind(claim: object) -> str | None:
    """Return the kind of a claim, whether raw or validated. One that states none is "printed"."""
    kind: str | None = getattr(claim, "kind", None)
    return claim.get("kind", "printed") if isinstance(claim, dict) else kind


def _of_known_kind(claim: object) -> object:
    """Pass on a raw claim, but refuse an unknown kind or a key that belongs to another kind."""
    if not isinstance(claim, dict | BaseClaim):
        raise ValueError("a claim is a mapping, with keys such as id, where and check")
    if (kind := str(_kind(claim))) not in KINDS:
        raise bad_key("kind", f'there is no kind of claim "{kind}".{suggestion(kind, KINDS)}')
    for key in claim if isinstance(claim, dict) else ():
        owners = [name for name, other in KINDS.items() if key in other.model_fields]
        if owners and kind not in owners:
            raise bad_key(key, f'"{key}" goes with "kind: {" or ".join(owners)}", not {kind}.')
    return claim


Claim = Annotated[
    Annotated[PrintedClaim, Tag("printed")]
    | Annotated[UniqueClaim, Tag("unique")]
    | Annotated[UntestableClaim, Tag("untestable")]
    | Annotated[RerunClaim, Tag("rerun")]
    | Annotated[OrderingClaim, Tag("ordering")]
    | Annotated[MeasuredClaim, Tag("measured")],
    Discriminator(_kind),
    BeforeValidator(_of_known_kind),
]
