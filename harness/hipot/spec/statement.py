"""What the kinds of claim have in common."""

from pydantic import Field

from hipot.formula.syntax import Formula
from hipot.spec.fields import Check, Name, Part, Share, Slug, Text, Texts


class Statement(Part):
    id: Slug
    where: Text = Field(description='Such as "Table 13", "Eq 15" or "Section 3.2".')
    page: int | None = Field(None, ge=1, description="Of the paper's PDF, counted from 1.")
    quote: str = Field("", description="The paper's own words for it.")
    says: str = Field("", description="The claim in your own words.")
    note: str = Field("", description="Shown with any verdict but `holds` and `agrees`.")
    headline: bool = Field(False, description="Lead the report with its outcome.")
    rests_on: Texts = Field([], description="Assumptions, beyond those its formulas name.")
    tolerance: Share | None = None


class Rows(Statement):
    for_each: Name | None = Field(None, description="A table: one verdict per row.")
    when: Formula | None = Field(None, description="Only the rows that meet this.")
    let: dict[Name, Formula] = {}
    check: Check = Field(description="The printed value goes on the left.")
