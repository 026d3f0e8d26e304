"""Field types and the base class that all parts of a spec share."""

import re
import unicodedata
from contextlib import suppress
from keyword import iskeyword
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import PydanticCustomError

from hipot.errors import closest, suggestion
from hipot.formula.syntax import Formula
from hipot.records import Record

MAX_ID = 80


class Part(Record):
    """A block of a spec. A misspelt key is named together with its likely spelling."""

    model_config = ConfigDict(allow_inf_nan=False, serialize_by_alias=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls._keys():
                raise bad_key(key, f'unknown key "{key[:60]}".{cls._remedy(key, data[key])}')
        return data

    @classmethod
    def _keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def _remedy(cls, key: str, value: Any) -> str:
        hint = suggestion(key, cls._keys())
        if value is None and ":" in key:
            return " Put a space after the colon."
        if closest(key, cls._keys()):
            return hint
        if value is None:
            return " Inside { }, quote text that holds a comma."
        return f" Check its indentation.{hint}"


def bad_key(key: str, cause: str) -> PydanticCustomError:
    """An error of a whole block, to be shown at the line of one of its keys."""
    return PydanticCustomError("bad_key", "{cause}", {"key": key, "cause": cause})


def slug(text: str) -> str:
    """Any text as one part of a claim's id."""
    return re.sub(r"[^\w.+]+", "-", text.lower()).strip("-") or "-"


def _identifier(name: str) -> str:
    if not name.isidentifier() or name.startswith("_"):
        fixed = re.sub(r"\W+", "_", name).strip("_")
        hint = f', such as "{fixed}"' if fixed.isidentifier() else ", starting with a letter"
        raise ValueError(f'"{name}" must be a name of letters, digits and underscores{hint}')
    if iskeyword(name):
        raise ValueError(f'"{name}" is a reserved word in formulas; write "{name}_"')
    if (usual := unicodedata.normalize("NFKC", name)) != name:
        raise ValueError(f'formulas read "{name}" as "{usual}", so write it that way')
    return name


def _slug(name: str) -> str:
    if not (name[:1].isalnum() and name.isascii() and all(c.isalnum() or c in "-_" for c in name)):
        fixed = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-") or "my-id"
        raise ValueError(
            f'"{name}" must be an id of letters, digits, hyphens and underscores, such as "{fixed}"'
        )
    return name


def usable_id(name: str) -> str:
    """A spec's id, which names its folder and its page of the report."""
    if len(_slug(name)) > MAX_ID:
        raise ValueError(f"an id has at most {MAX_ID} characters")
    if name.lower() == "report":
        raise ValueError('the id "report" is taken by the summary page')
    return name


def _relation(formula: Formula) -> Formula:
    list(formula.relations())
    return formula


def _share(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        if 0 <= (share := float(value[:-1]) / 100 if value.endswith("%") else float(value)) < 1:
            return share
    raise ValueError(f'"{value[:60]}" is not a share below 1, such as 0.5% or 0.005')


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _cell(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


Name = Annotated[str, AfterValidator(_identifier)]
Slug = Annotated[str, Field(max_length=MAX_ID), AfterValidator(_slug)]
Check = Annotated[Formula, AfterValidator(_relation)]
Share = Annotated[
    float,
    Field(ge=0, lt=1),
    BeforeValidator(_share),
    WithJsonSchema({"type": ["number", "string"], "examples": ["0.5%"]}),
]
Cell = Annotated[
    str | None,
    BeforeValidator(_cell),
    WithJsonSchema({"type": ["number", "string", "boolean", "null"]}),
]
Text = Annotated[str, WithJsonSchema({"type": ["number", "string"]})]
Texts = Annotated[
    list[str],
    BeforeValidator(_listed),
    WithJsonSchema(
        {"type": ["number", "string", "array"], "items": {"type": ["number", "string"]}}
    ),
]
