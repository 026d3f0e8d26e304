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
from hipot.experiments.families.known import FAMILIES
from hipot.experiments.series import settings as series
from hipot.experiments.series.metrics import METRICS as SERIES_METRICS
from hipot.experiments.series.sources import SOURCES as SERIES_SOURCES
from hipot.experiments.series.steps import STEPS as SERIES_STEPS
from hipot.experiments.table import analyses, data, fitting, metrics, splits
from hipot.formula.functions import FUNCTIONS
from hipot.grading import meanings
from hipot.implementations import CALLABLE
from hipot.parsing import parse
from hipot.spec.fields import Part


@dataclass(frozen=True)
class Named:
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


def _calls(registry: Mapping[str, Callable[..., Any]], said: Mapping[str, str]) -> Iterator[Named]:
    for name, function in registry.items():
        arguments = [*map(_argument, inspect.signature(function).parameters.values())]
        yield Named(name, said.get(name) or _first_paragraph(function.__doc__), arguments)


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


def _record(name: str, record: type[Part], tasks: list[str]) -> Named:
    said = _field_docstrings(record)
    options = {key: _option(option, said.get(key)) for key, option in record.model_fields.items()}
    meaning = _first_paragraph(record.__doc__)
    if path := getattr(record, "path", None):
        meaning = meaning or f"As {path.replace(':', '.')}, with its defaults."
    return Named(name, meaning, options=options, tasks=tasks)


def _records(of_series: Mapping[str, Any], of_tables: Mapping[str, Any]) -> Iterator[Named]:
    for registry, tasks in (of_series, ["series"]), (of_tables, [*metrics.METRICS]):
        yield from (_record(name, record, tasks) for name, record in registry.items())


def _metrics() -> Iterator[Named]:
    by_task: dict[str, Mapping[str, Any]] = {"series": SERIES_METRICS, **metrics.METRICS}
    for name in dict.fromkeys(name for known in by_task.values() for name in known):
        tasks = [task for task, known in by_task.items() if name in known]
        yield Named(name, meanings.METRICS.get(name, ""), tasks=tasks)


def names() -> dict[str, list[Named]]:
    """By kind."""
    for task in TASKS:
        task_type(task)  # Importing a task registers its parts.
    symbolic = [Named(name, *about) for name, about in meanings.SYMBOLIC.items()]
    return {
        "functions": [*_calls(FUNCTIONS, meanings.FUNCTIONS), *symbolic],
        "implementations": [*_calls(CALLABLE, meanings.IMPLEMENTATIONS)],
        "estimators": [
            _record(name, family, [*family.tasks])
            for name, family in FAMILIES.items()
            if not family.keras  # A network is written as its `layers`.
        ],
        "sources": [*_records(SERIES_SOURCES, data.SOURCES)],
        "splits": [*_records(series.SPLITS, splits.SPLITS)],
        "steps": [*_records(SERIES_STEPS, fitting.STEPS)],
        "metrics": [*_metrics()],
        "analyses": [*_records(series.ANALYSES, analyses.ANALYSES)],
    }
