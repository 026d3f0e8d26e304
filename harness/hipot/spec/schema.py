"""The spec as a whole, `Spec`, and the JSON Schema of its files for editors.

An editor sees one file as it is written, in which `$name` may still stand for an assumption's value
and a table may be pasted text. So `EditorSchema` is looser than the model that the loader fills.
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
from hipot.spec.document import Node, Place, PlacedMapping, locate, plain
from hipot.spec.equations import Equation, Property
from hipot.spec.experiments import Dataset, Experiment, Json, Models
from hipot.spec.fields import Name, Part, Share, Slug, Text, Texts, bad_key, usable_id
from hipot.spec.table import Table

_REFERENCE = {"type": "string", "pattern": r"^(\$[A-Za-z]\w*|\{\w+\})$"}
_TAKE_REFERENCES = ("ModelSpec", "Select", "Experiment")


def _or_reference(schema: JsonSchemaValue) -> JsonSchemaValue:
    """Widen a field's JSON Schema so that `$assumption` or `{name}` may stand for a value."""
    if isinstance(values := schema.get("additionalProperties"), dict):
        schema = schema | {"additionalProperties": _or_reference(values)}
    if "anyOf" in schema:
        return schema | {"anyOf": [*map(_or_reference, schema["anyOf"])]}
    return {"anyOf": [schema, _REFERENCE]}


class EditorSchema(GenerateJsonSchema):
    """Generates the JSON Schema of a spec's file as it is written, before it is loaded."""

    def field_title_should_be_set(self, schema: object) -> bool:
        """Leave titles out of the schema, since they would only repeat the keys."""
        return False

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        """Allow a number wherever text is wanted, since an editor reads unquoted digits as one."""
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def generate(self, schema: CoreSchema, mode: JsonSchemaMode = "validation") -> JsonSchemaValue:
        """Build the schema, allowing for references, pasted tables and included files."""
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
        """Refuse printed text that is neither a number nor "ns", for not significant."""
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
    def model_json_schema(cls, *arguments: Any, **options: Any) -> JsonSchemaValue:
        """Return the JSON Schema with which an editor can check one file of a spec."""
        options.setdefault("schema_generator", EditorSchema)
        return super().model_json_schema(*arguments, **options)

    def written(self, block: str) -> dict[str, Node]:
        """Return a top-level block as plain data, with each `$assumption` not yet replaced."""
        return dict(plain(self._document.get(block) or {}))

    @property
    def written_in_format_1(self) -> dict[str, Node]:
        """The experiments and models as a spec of format 1 wrote them; empty for a later format."""
        return self._document.before_upgrade

    def place(self, *path: str | int) -> Place:
        """Return the file and line of a part of the spec, as in `place("claims", 3)`.

        With no path, it is the start of the main file.
        """
        return locate(self._document, path, self._start)
