"""The spec as a whole."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    StrictBool,
    model_validator,
)

from hipot.spec.claims import Claim
from hipot.spec.document import Block, Place, locate, plain
from hipot.spec.editor import EditorSchema
from hipot.spec.equations import Equation, Property
from hipot.spec.experiments import Dataset, Experiment, Json
from hipot.spec.fields import Cell, Name, Part, Share, Slug, Text, Texts, bad_key, slug, usable_id
from hipot.spec.models import Models
from hipot.spec.printed import parse_printed
from hipot.spec.score_claims import Finding

MAX_ALTERNATIVES = 20


class Assumption(Part):
    """Something that the paper leaves unsaid, and why we chose as we did."""

    value: Json
    why: str
    alternatives: list[Json] = Field([], max_length=MAX_ALTERNATIVES)


class Number(Part):
    """A number printed in the prose."""

    printed: Text
    where: Text
    exact: bool = Field(False, description="A count or a constant, which was not rounded.")

    @model_validator(mode="after")
    def _numeric(self) -> Self:
        if parse_printed(self.printed) is None:
            raise bad_key("printed", f'"{self.printed}" is not a number such as 79.06 or 2e8.')
        return self


class Table(Part):
    """A printed table, as `rows`, pasted `text` or a `csv`. Its first column names the rows."""

    where: Texts = Field(min_length=1)
    columns: list[Name] = Field(min_length=1)
    exact: Texts = Field([], description="Columns of counts, which were not rounded.")
    rows: list[list[Cell]] = Field(min_length=1)
    text: str | None = Field(None, description="After `|`: cells between tabs, pipes or spaces.")
    csv: str | None = Field(None, description="A file beside the spec.")
    header: StrictBool | None = Field(None, description="Whether `text` or `csv` has a header.")
    decimal: Literal["point", "comma"] | None = Field(None, description="Of `text` or `csv`.")

    @cached_property
    def named(self) -> bool:
        """Whether the first cells tell the rows apart, even as parts of an id."""
        first = {slug(row[0]) for row in self.rows if row[0]}
        return len(first) == len(self.rows)

    @cached_property
    def keys(self) -> list[str]:
        """A name for each row: its first cell, or else its number."""
        return [str(row[0] if self.named else n) for n, row in enumerate(self.rows, 1)]


class Coverage(Part):
    """How many numbered equations and tables the paper has."""

    equations: int = Field(0, ge=0, le=1000)
    tables: int = Field(0, ge=0, le=1000)


class Spec(Part):
    """What one paper printed."""

    format: Annotated[Literal[1, 2], BeforeValidator(plain)]
    id: Annotated[str, AfterValidator(usable_id)]
    title: str
    citation: str = ""
    doi: Text = ""
    include: Texts = Field([], description="Files beside this one that hold more of the spec.")
    coverage: Coverage = Coverage()
    tolerance: Share = 0.005
    assumptions: dict[Name, Assumption] = {}
    numbers: dict[Name, Number] = {}
    equations: dict[Name, Equation] = {}
    properties: list[Property] = []
    tables: dict[Name, Table] = {}
    datasets: dict[Name, Dataset] = {}
    models: Models = {}
    experiments: dict[Slug, Experiment] = {}
    claims: list[Claim] = []
    findings: list[Finding] = []

    _document: Block = PrivateAttr()
    _start: Place = PrivateAttr()

    @classmethod
    def model_json_schema(cls, *arguments: Any, **options: Any) -> dict[str, Any]:
        """For editors, which see one file at a time."""
        options.setdefault("schema_generator", EditorSchema)
        return super().model_json_schema(*arguments, **options)

    def place(self, *path: str | int) -> Place:
        """Where a part of the spec was written; with no path, the start of its main file."""
        return locate(self._document, path, self._start)
