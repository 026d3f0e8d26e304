"""All that a spec may name, read from the registries, with its arguments or options."""

import ast
import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from hipot.experiments.engine import TASKS, task_type
from hipot.experiments.estimators import FAMILIES
from hipot.experiments.metrics import METRICS
from hipot.experiments.study import Task
from hipot.formula.functions import FUNCTIONS
from hipot.formula.identities import CALCULUS
from hipot.implementations import CALLABLE
from hipot.parsing import parse
from hipot.spec.fields import Part


@dataclass(frozen=True)
class RegisteredName:
    name: str
    meaning: str
    arguments: list[str] | None = None
    """Of what a formula calls."""
    options: dict[str, str] = field(default_factory=dict)
    """Each with its default, its choices and its meaning, as far as it has them."""
    tasks: list[str] = field(default_factory=list)
    """The experiments that may use it."""


def _first_paragraph(text: str | None) -> str:
    return " ".join((text or "").split("\n\n")[0].split())


def _argument(parameter: inspect.Parameter) -> str:
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        return "..."
    return parameter.name if parameter.default is parameter.empty else f"[{parameter.name}]"


def _calls(registry: Mapping[str, Callable[..., Any]]) -> Iterator[RegisteredName]:
    for name, function in registry.items():
        arguments = [*map(_argument, inspect.signature(function).parameters.values())]
        yield RegisteredName(name, _first_paragraph(function.__doc__), arguments)


def _field_docstrings(record: type[Part]) -> dict[str, str]:
    """pydantic can collect these too, but at a cost to the start of every command."""
    found = {}
    for base in reversed(record.__mro__[: record.__mro__.index(Part)]):
        if base.__doc__ is None:  # Made by `create_model`, so it has no source.
            continue
        (definition,) = parse(inspect.getsource(base)).body
        for statement, following in pairwise(ast.iter_child_nodes(definition)):
            match statement, following:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = _first_paragraph(text)
    return found


def _choices(annotation: Any) -> list[str]:
    """Empty unless the option is one of some words."""
    if get_origin(annotation) is Literal:
        return [*map(str, get_args(annotation))]
    parts = [_choices(part) for part in get_args(annotation) if part is not type(None)]
    return [word for part in parts for word in part] if all(parts) else []


def _option(option: FieldInfo, docstring: str | None) -> str:
    sentences = [option.description or docstring]
    if len(choices := _choices(option.annotation)) > 1:
        sentences.append(f"One of {', '.join(choices)}.")
    if option.is_required():
        sentences.append("Required.")
    elif option.default not in (None, "", []):
        sentences.append(f"By default {json.dumps(option.default).strip(chr(34))}.")
    return " ".join(filter(None, sentences))


def _record(name: str, record: type[Part], tasks: list[str]) -> RegisteredName:
    said = _field_docstrings(record)
    options = {key: _option(option, said.get(key)) for key, option in record.model_fields.items()}
    meaning = _first_paragraph(record.__doc__)
    if path := getattr(record, "path", None):
        meaning = meaning or f"As {path.replace(':', '.')}, with its defaults."
    return RegisteredName(name, meaning, options=options, tasks=tasks)


def _of_tasks(kind: str, tasks: Mapping[type[Task], list[str]]) -> Iterator[RegisteredName]:
    """Yield the sources, splits, steps or analyses of each class of task."""
    for task, task_names in tasks.items():
        for name, record in getattr(task.vocabulary, kind).items():
            yield _record(name, record, task_names)


def _metrics() -> Iterator[RegisteredName]:
    for name in dict.fromkeys(name for registry in METRICS.values() for name in registry):
        tasks = [task for task, registry in METRICS.items() if name in registry]
        yield RegisteredName(
            name, _first_paragraph(METRICS[tasks[0]][name].measure.__doc__), tasks=tasks
        )


def names() -> dict[str, list[RegisteredName]]:
    """Return all that a spec may name, by its kind."""
    tasks: dict[type[Task], list[str]] = {}
    for name in TASKS:
        tasks.setdefault(task_type(name), []).append(name)
    return {
        "functions": [*_calls(FUNCTIONS), *_calls(CALCULUS)],
        "implementations": [*_calls(CALLABLE)],
        "estimators": [
            _record(name, family, [*family.tasks])
            for name, family in FAMILIES.items()
            if not family.keras  # A network is written as its `layers`.
        ],
        "sources": [*_of_tasks("sources", tasks)],
        "splits": [*_of_tasks("splits", tasks)],
        "steps": [*_of_tasks("steps", tasks)],
        "metrics": [*_metrics()],
        "analyses": [*_of_tasks("analyses", tasks)],
    }
