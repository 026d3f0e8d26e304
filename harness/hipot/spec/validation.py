"""Turns pydantic's errors into lines that name the file, the place and the cause."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from hipot.errors import InputError, closest, suggestion
from hipot.formula.syntax import NotAFormula
from hipot.spec.document import Place, has

Model = TypeVar("Model", bound=BaseModel)
KeyPath = Sequence[str | int]
_SHOWN = 10
_WANTED = {
    "dict": "a mapping, such as {name: ...}",
    "list": 'a list, in [ ] or with "- " before each item',
    "tuple": "a list in [ ]",
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
}


def refuse(problems: Iterable[str]) -> None:
    """Stop with the first few problems, if there are any."""
    if lines := list(dict.fromkeys(problems)):
        more = [f"...and {len(lines) - _SHOWN} more."] if len(lines) > _SHOWN else []
        raise InputError("\n".join(lines[:_SHOWN] + more))


def _written(path: KeyPath, data: Any) -> tuple[KeyPath, list[Any]]:
    """The steps that are in the data, and the nodes along them.

    Pydantic adds other steps, for the branches of a union.
    """
    steps, nodes = [], [data]
    for step in path:
        if has(nodes[-1], step):
            steps.append(step)
            nodes.append(nodes[-1][step])
    return steps, nodes


@cache
def _blocks(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema()
    return {model.__name__: schema, **schema.get("$defs", {})}


def _keys_beside(present: Iterable[str], model: type[BaseModel]) -> set[str]:
    """The keys of the block that has most in common with the one at fault."""
    blocks = [set(block.get("properties", ())) for block in _blocks(model).values()]
    return max(blocks, key=lambda keys: len(keys.intersection(present)))


def _found(value: Any) -> str:
    if value is None:
        return "but is empty"
    if isinstance(value, dict | list):
        return f"not a {'list' if isinstance(value, list) else 'mapping'}"
    return f'not "{str(value).lower() if isinstance(value, bool) else str(value)[:60]}"'


def _cause(error: ErrorDetails, key: str, model: type[BaseModel]) -> str:
    kind, value, context = error["type"], error["input"], error.get("ctx", {})
    family = kind.partition("_")[0]
    if kind == "value_error":
        raised = context["error"]
        has_left_side = isinstance(raised, NotAFormula) and re.match(r"[^=<>!]+=[^=]", raised.text)
        if has_left_side and key == "formula":
            raised = NotAFormula(raised.text, "Give only the right-hand side")
        return str(raised)
    if kind == "model_type":
        block = _blocks(model).get(context["class_name"], {})
        keys = block.get("required") or list(block.get("properties", ["key"]))[:2]
        return f"should be a mapping, such as {{{': ..., '.join(keys)}: ...}}, {_found(value)}"
    if kind in ("too_short", "too_long"):
        side, count = ("least", "min_length") if kind == "too_short" else ("most", "max_length")
        return f"should have at {side} {context[count]} item(s), not {context['actual_length']}"
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        hint = suggestion(str(value), choices) if closest(str(value), choices) else ""
        return f"should be {context['expected']}, {_found(value)}.{hint}"
    if family in _WANTED and kind.endswith(("_type", "_parsing", "_from_float")):
        advice = " Put it in quotes." if family == "string" and value is not None else ""
        return f"should be {_WANTED[family]}, {_found(value)}.{advice}"
    return f"{re.sub(r'^(Input|String) should', 'should', error['msg'])}, {_found(value)}"


def _describe(error: ErrorDetails, data: Any, model: type[BaseModel]) -> tuple[KeyPath, str]:
    kind, last = error["type"], error["loc"][-1:]
    path, nodes = _written(error["loc"], data)
    key = next((step for step in reversed(path) if isinstance(step, str)), "")
    if kind == "bad_key":
        return (*path, error["ctx"]["key"]), error["ctx"]["cause"]
    if kind == "extra_forbidden":
        return path, f'unknown key "{key}".{suggestion(key, _keys_beside(nodes[-2], model))}'
    if kind == "missing":
        lacking = f'"{last[0]}" is missing' if isinstance(last[0], str) else "an item is missing"
        owner = nodes[-1].get("id", key) if key and isinstance(nodes[-1], dict) else key
        return (*path, *last), f'{lacking} in "{owner}".' if key else f"{lacking}."
    cause = _cause(error, key, model)
    subject = f"{key}: " if key and last != ("[key]",) else ""
    return path, f"{subject}{cause}{'' if cause.endswith(('?', '.')) else '.'}"


def _distinct(described: list[tuple[KeyPath, str]]) -> Iterator[tuple[KeyPath, str]]:
    """A union fails once for each branch. The first, or the one that got furthest, is kept."""
    passed = {tuple(path[:n]) for path, _ in described for n in range(len(path))}
    for path, message in described:
        if tuple(path) not in passed:
            passed.add(tuple(path))
            yield path, message


def validated(model: type[Model], data: Any, place: Callable[[KeyPath], Place]) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        described = [_describe(error, data, model) for error in failure.errors()[: 20 * _SHOWN]]
    refuse(f"{place(path)}: {message}" for path, message in _distinct(described))
    raise AssertionError("a validation error has at least one problem")
