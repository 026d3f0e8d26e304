"""The keys of each task's settings, for editors. Values stay open: any may be a `$reference`."""

from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from hipot.experiments.engine import TASKS, task_type
from hipot.experiments.registry import Registry
from hipot.spec.fields import Part


def _words(annotation: Any) -> Iterator[str]:
    if isinstance(annotation, Registry):
        yield from annotation
    for each in get_args(annotation):
        yield from [each] if get_origin(annotation) is Literal else _words(each)


def _keys(record: type[Part]) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for name, field in record.model_fields.items():
        kind = field.annotation
        words = [word for each in (kind, *field.metadata) for word in _words(each)]
        own: dict[str, Any] = {"examples": words} if words else {}
        if isinstance(kind, type) and issubclass(kind, Part) and not words:
            own = {"properties": _keys(kind), "additionalProperties": False}
        keys[field.alias or name] = own
    return keys


def with_settings(experiment: dict[str, Any]) -> dict[str, Any]:
    """The JSON Schema of an experiment's outline, completed by the settings of each task."""
    shared = {key: experiment["properties"][key] for key in ("quick", "vary")}
    tasks = [
        {
            "if": {"properties": {"task": {"const": name}}},
            "then": {
                "properties": {"task": {}, **shared, **_keys(task_type(name).schema)},
                "additionalProperties": False,
            },
        }
        for name in TASKS
    ]
    return {"properties": {"task": {"enum": [*TASKS]}}, "required": ["task"], "allOf": tasks}
