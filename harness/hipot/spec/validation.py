"""Validates a document with pydantic, and words each error with its file, its line and its cause.

Pydantic's own messages speak of Python's types and of the branches of a union. They are reworded
here in the terms of the YAML that the user wrote.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import ErrorDetails

from hipot.errors import InputError, closest, suggestion
from hipot.formula.syntax import NotAFormula
from hipot.spec.document import Node, Place, has_step

Model = TypeVar("Model", bound=BaseModel)
KeyPath = Sequence[str | int]
"""The keys and list positions that lead to a part of a spec, such as `("claims", 3, "check")`."""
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
    """Raise an `InputError` that lists the first ten different problems, if there are any."""
    if lines := list(dict.fromkeys(problems)):
        more = [f"...and {len(lines) - _SHOWN} more."] if len(lines) > _SHOWN else []
        raise InputError("\n".join(lines[:_SHOWN] + more))


def _follow(path: KeyPath, data: Node) -> tuple[KeyPath, list[Node]]:
    """Follow an error's path through the data, and return the steps that exist and their nodes.

    The nodes begin with the data itself. Pydantic adds other steps, for the branches of a union.
    """
    steps, nodes = [], [data]
    for step in path:
        if has_step(nodes[-1], step):
            steps.append(step)
            nodes.append(nodes[-1][step])
    return steps, nodes


@cache
def _blocks(model: type[BaseModel]) -> dict[str, JsonSchemaValue]:
    """Return the JSON Schema of a model and of each block inside it, by the name of its class."""
    schema = model.model_json_schema()
    return {model.__name__: schema, **schema.get("$defs", {})}


def _keys_beside(present: Iterable[str], model: type[BaseModel]) -> set[str]:
    """Return the allowed keys of whichever block has the most keys in common with those present."""
    blocks = [set(block.get("properties", ())) for block in _blocks(model).values()]
    return max(blocks, key=lambda keys: len(keys.intersection(present)))


def _instead(value: object) -> str:
    """Word what was given in place of a valid value, as in `not a list` or `but is empty`."""
    if value is None:
        return "but is empty"
    if isinstance(value, dict | list):
        return f"not a {'list' if isinstance(value, list) else 'mapping'}"
    return f'not "{str(value).lower() if isinstance(value, bool) else str(value)[:60]}"'


def _cause(error: ErrorDetails, key: str, model: type[BaseModel]) -> str:
    """Word why a value was refused, as in `should be a whole number, not "2.5"`."""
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
        return f"should be a mapping, such as {{{': ..., '.join(keys)}: ...}}, {_instead(value)}"
    if kind in ("too_short", "too_long"):
        side, count = ("least", "min_length") if kind == "too_short" else ("most", "max_length")
        return f"should have at {side} {context[count]} item(s), not {context['actual_length']}"
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        hint = suggestion(str(value), choices) if closest(str(value), choices) else ""
        return f"should be {context['expected']}, {_instead(value)}.{hint}"
    if family in _WANTED and kind.endswith(("_type", "_parsing", "_from_float")):
        advice = " Put it in quotes." if family == "string" and value is not None else ""
        return f"should be {_WANTED[family]}, {_instead(value)}.{advice}"
    return f"{re.sub(r'^(Input|String) should', 'should', error['msg'])}, {_instead(value)}"


def _describe(error: ErrorDetails, data: Node, model: type[BaseModel]) -> tuple[KeyPath, str]:
    """Turn one of pydantic's errors into the path of the node at fault and a sentence about it."""
    kind, last = error["type"], error["loc"][-1:]
    path, nodes = _follow(error["loc"], data)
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
    """Yield one error for each node at fault, and none for a node that has an error inside it.

    A union fails once for each branch, so this keeps the first or the one that got furthest.
    """
    passed = {tuple(path[:n]) for path, _ in described for n in range(len(path))}
    for path, message in described:
        if tuple(path) not in passed:
            passed.add(tuple(path))
            yield path, message


def validated(model: type[Model], data: Node, place: Callable[[KeyPath], Place]) -> Model:
    """Validate data as a pydantic model, or raise an `InputError` that lists the problems.

    `place` gives the file and line of a path in the data, with which each problem begins.
    """
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        described = [_describe(error, data, model) for error in failure.errors()[: 20 * _SHOWN]]
    refuse(f"{place(path)}: {message}" for path, message in _distinct(described))
    raise AssertionError("a validation error has at least one problem")
