"""The JSON Schema of a spec file as an editor sees it: one file, with nothing substituted.

The spec as a whole.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    model_validator,
)
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from hipot.printed.numbers import not_significant, parse_printed
from hipot.spec.claims import Claim, Finding
from hipot.spec.document import Place, PlacedMapping, locate, plain
from hipot.spec.equations import Equation, Property
from hipot.spec.experiments import Dataset, Experiment, Json, Models
from hipot.spec.fields import Name, Part, Share, Slug, Text, Texts, bad_key, usable_id
from hipot.spec.table import Table

_REFERENCE = {"type": "string", "pattern": r"^(\$[A-Za-z]\w*|\{\w+\})$"}
_TAKE_REFERENCES = ("ModelSpec", "Select", "Experiment")


def _or_reference(schema: dict[str, Any]) -> dict[str, Any]:
    if isinstance(values := schema.get("additionalProperties"), dict):
        schema = schema | {"additionalProperties": _or_reference(values)}
    if "anyOf" in schema:
        return schema | {"anyOf": [*map(_or_reference, schema["anyOf"])]}
    return {"anyOf": [schema, _REFERENCE]}


class EditorSchema(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        """The loader keeps an unquoted number as text, but an editor reads it as a number."""
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def generate(self, schema: CoreSchema, mode: JsonSchemaMode = "validation") -> JsonSchemaValue:
        result = super().generate(schema, mode)
        parts = result["$defs"]
        for name in _TAKE_REFERENCES:
            fields = parts[name]["properties"]
            fields |= {key: _or_reference(field) for key, field in fields.items()}
        parts["Table"] |= {
            "required": ["where"],
            "oneOf": [{"required": keys} for keys in (["rows"], ["text"], ["csv"])],
        }
        # An included part has none of the keys that the main file needs.
        main = result.pop("required")
        result["dependentRequired"] = dict.fromkeys([*main, "include"], main)
        return {"$schema": self.schema_dialect, **result}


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

    _document: PlacedMapping = PrivateAttr()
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
