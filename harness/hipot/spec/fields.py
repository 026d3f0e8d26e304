"""The base class of every block of a spec, and the types of field that the blocks share.

A `Name` is something that a formula can use, such as `dp_anfis`. A `Slug` is an id, such as
`life-table`. `Text` may be written as a number, and `Texts` as one item in place of a list.
"""

import re
import unicodedata
from contextlib import suppress
from keyword import iskeyword
from typing import Annotated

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
    def _known_keys(cls, data: object) -> object:
        """Refuse a key that the block does not have, and say what was probably meant."""
        for key, value in data.items() if isinstance(data, dict) else ():
            if key not in cls._keys():
                raise bad_key(key, f'unknown key "{key[:60]}".{cls._remedy(key, value)}')
        return data

    @classmethod
    def _keys(cls) -> list[str]:
        """List the keys that a spec may write in this block."""
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def _remedy(cls, key: str, value: object) -> str:
        """Return advice for an unknown key: its likely spelling, or the slip of YAML behind it."""
        hint = suggestion(key, cls._keys())
        if value is None and ":" in key:
            return " Put a space after the colon."
        if closest(key, cls._keys()):
            return hint
        if value is None:
            return " Inside { }, quote text that holds a comma."
        return f" Check its indentation.{hint}"


def bad_key(key: str, cause: str) -> PydanticCustomError:
    """Return an error for a block's validator to raise, which is shown at the line of one key."""
    return PydanticCustomError("bad_key", "{cause}", {"key": key, "cause": cause})


def slug(text: str) -> str:
    """Turn any text into one part of a claim's id: "ETTh1, 96" becomes "etth1-96"."""
    return re.sub(r"[^\w.+]+", "-", text.lower()).strip("-") or "-"


def _identifier(name: str) -> str:
    """Pass on a name that formulas can use, and refuse any other with a corrected spelling."""
    if not name.isidentifier() or name.startswith("_"):
        fixed = re.sub(r"\W+", "_", name).strip("_")
        hint = f', such as "{fixed}"' if fixed.isidentifier() else ", starting with a letter"
        raise ValueError(f'"{name}" must be a name of letters, digits and underscores{hint}')
    if iskeyword(name):
        raise ValueError(f'"{name}" is a reserved word in formulas; write "{name}_"')
    if (usual := unicodedata.normalize("NFKC", name)) != name:
        raise ValueError(f'formulas read "{name}" as "{usual}", so write it that way')
    return name


def _plain_id(name: str) -> str:
    """Pass on an id of ASCII letters, digits, hyphens and underscores, and refuse any other."""
    if not (name[:1].isalnum() and name.isascii() and all(c.isalnum() or c in "-_" for c in name)):
        fixed = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-") or "my-id"
        raise ValueError(
            f'"{name}" must be an id of letters, digits, hyphens and underscores, such as "{fixed}"'
        )
    return name


def usable_id(name: str) -> str:
    """Pass on a spec's id if it can name a folder and a report page, or raise `ValueError`."""
    if len(_plain_id(name)) > MAX_ID:
        raise ValueError(f"an id has at most {MAX_ID} characters")
    if name.lower() == "report":
        raise ValueError('the id "report" is taken by the summary page')
    return name


def _comparing(formula: Formula) -> Formula:
    """Pass on a formula that is made of comparisons, as a check must be, and refuse any other."""
    list(formula.relations())
    return formula


def _share(value: object) -> object:
    """Read text such as "0.5%" or "0.005" as a share below 1. Other values are passed on."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        if 0 <= (share := float(value[:-1]) / 100 if value.endswith("%") else float(value)) < 1:
            return share
    raise ValueError(f'"{value[:60]}" is not a share below 1, such as 0.5% or 0.005')


def _listed(value: object) -> object:
    """Wrap a single item in a list, so that a spec may leave out the brackets."""
    return value if isinstance(value, list) else [value]


def _cell(value: object) -> object:
    """Turn a cell that YAML read as a truth value back into the text "true" or "false"."""
    return str(value).lower() if isinstance(value, bool) else value


Name = Annotated[str, AfterValidator(_identifier)]
Slug = Annotated[str, Field(max_length=MAX_ID), AfterValidator(_plain_id)]
Check = Annotated[Formula, AfterValidator(_comparing)]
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
