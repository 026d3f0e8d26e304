"""The spec as a whole."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    model_validator,
)

from hipot.printed.numbers import not_significant, parse_printed
from hipot.spec.claims import Claim
from hipot.spec.document import Block, Place, locate, plain
from hipot.spec.editor import EditorSchema
from hipot.spec.equations import Equation, Property
from hipot.spec.experiments import Dataset, Experiment, Json
from hipot.spec.fields import Name, Part, Share, Slug, Text, Texts, bad_key, usable_id
from hipot.spec.models import Models
from hipot.spec.score_claims import Finding
from hipot.spec.table import Table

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
        if parse_printed(self.printed) is None and not not_significant(self.printed):
            raise bad_key("printed", f'"{self.printed}" is not a number such as 79.06 or 2e8.')
        return self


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

    def written(self, block: str) -> dict[str, Any]:
        """A block as it was written, with each `$assumption` still in it."""
        return dict(plain(self._document.get(block) or {}))

    @property
    def written_in_format_1(self) -> dict[str, Any]:
        """Its experiments and models before they were upgraded; empty for a later format."""
        return self._document.before_upgrade

    def place(self, *path: str | int) -> Place:
        """Where a part of the spec was written; with no path, the start of its main file."""
        return locate(self._document, path, self._start)
