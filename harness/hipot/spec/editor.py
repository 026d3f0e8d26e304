"""The JSON Schema of a spec file as an editor sees it: one file, with nothing substituted."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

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
