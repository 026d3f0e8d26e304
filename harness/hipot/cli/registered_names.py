"""Lists all that a spec may name, for `hipot names`: functions, steps, metrics and so on.

Nothing is listed by hand. The names come from the registries, their meanings from the docstrings of
what is registered, and their arguments or options from its signature or fields.
"""

import ast
import inspect
import json
import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, get_args, get_origin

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
    """One thing that a spec may name, with what it means and what it takes."""

    name: str
    meaning: str
    arguments: list[str] | None = None
    """The names of its arguments, if it is something that a formula calls."""
    options: dict[str, str] = field(default_factory=dict)
    """For each option, its meaning, its choices and its default, as far as it has them."""
    tasks: list[str] = field(default_factory=list)
    """The tasks of the experiments that may use it, such as `series`."""


def _first_paragraph(text: str | None) -> str:
    """Return the first paragraph of a docstring on one line, or nothing if there is none."""
    return " ".join((text or "").split("\n\n")[0].split())


def _argument_text(parameter: inspect.Parameter) -> str:
    """Return a parameter as the list shows it: `x`, `[x]` if it is optional, or `...` for many."""
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        return "..."
    return parameter.name if parameter.default is parameter.empty else f"[{parameter.name}]"


def _described_functions(registry: Mapping[str, Callable[..., object]]) -> Iterator[RegisteredName]:
    """Yield the name, meaning and arguments of each function in a registry."""
    for name, function in registry.items():
        arguments = [*map(_argument_text, inspect.signature(function).parameters.values())]
        yield RegisteredName(name, _first_paragraph(function.__doc__), arguments)


def _field_docstrings(record: type[Part]) -> dict[str, str]:
    """Return the first paragraph of the docstring under each field of a class and of its bases.

    They are read from the source. pydantic can collect them too, but at a cost to the start of
    every command.
    """
    docstrings = {}
    for base in reversed(record.__mro__[: record.__mro__.index(Part)]):
        if base.__doc__ is None:  # Made by `create_model`, so it has no source.
            continue
        (definition,) = parse(inspect.getsource(base)).body
        for statement, following in pairwise(ast.iter_child_nodes(definition)):
            match statement, following:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    docstrings[name] = _first_paragraph(text)
    return docstrings


def _choices(annotation: object) -> list[str]:
    """Return the words that an option of this type accepts, or none if it accepts anything else."""
    if get_origin(annotation) is Literal:
        return [*map(str, get_args(annotation))]
    parts = [_choices(part) for part in get_args(annotation) if part is not type(None)]
    return [word for part in parts for word in part] if all(parts) else []


def _option_text(option: FieldInfo, docstring: str | None) -> str:
    """Return sentences on an option: its meaning, its choices, and its default or "Required"."""
    sentences = [option.description or docstring]
    if len(choices := _choices(option.annotation)) > 1:
        sentences.append(f"One of {', '.join(choices)}.")
    if option.is_required():
        sentences.append("Required.")
    elif option.default not in (None, "", []):
        default = json.dumps(option.default).strip('"')
        sentences.append(f"By default {default}.")
    return " ".join(filter(None, sentences))


def _described_class(name: str, record: type[Part], tasks: list[str]) -> RegisteredName:
    """Return the meaning and options of a registered class, such as a step or an estimator."""
    docstrings = _field_docstrings(record)
    options = {
        key: _option_text(option, docstrings.get(key))
        for key, option in record.model_fields.items()
    }
    meaning = _first_paragraph(record.__doc__)
    if path := getattr(record, "path", None):
        meaning = meaning or f"As {path.replace(':', '.')}, with its defaults."
    return RegisteredName(name, meaning, options=options, tasks=tasks)


def _described_for_tasks(
    kind: str, tasks: Mapping[type[Task], list[str]]
) -> Iterator[RegisteredName]:
    """Yield each registered thing of one kind, such as `steps`, with the tasks that may use it."""
    for task, task_names in tasks.items():
        for name, record in getattr(task.vocabulary, kind).items():
            yield _described_class(name, record, task_names)


def _described_metrics() -> Iterator[RegisteredName]:
    """Yield each metric once, with its meaning and all the tasks that have it."""
    for name in dict.fromkeys(name for registry in METRICS.values() for name in registry):
        tasks = [task for task, registry in METRICS.items() if name in registry]
        yield RegisteredName(
            name, _first_paragraph(METRICS[tasks[0]][name].measure.__doc__), tasks=tasks
        )


def registered_names() -> dict[str, list[RegisteredName]]:
    """Return all that a spec may name, by its kind."""
    tasks: dict[type[Task], list[str]] = {}
    for name in TASKS:
        tasks.setdefault(task_type(name), []).append(name)
    return {
        "functions": [*_described_functions(FUNCTIONS), *_described_functions(CALCULUS)],
        "implementations": [*_described_functions(CALLABLE)],
        "estimators": [
            _described_class(name, family, [*family.tasks])
            for name, family in FAMILIES.items()
            if not family.keras  # A network is written as its `layers`.
        ],
        "sources": [*_described_for_tasks("sources", tasks)],
        "splits": [*_described_for_tasks("splits", tasks)],
        "steps": [*_described_for_tasks("steps", tasks)],
        "metrics": [*_described_metrics()],
        "analyses": [*_described_for_tasks("analyses", tasks)],
    }


def name_lines(named: RegisteredName) -> Iterator[str]:
    """Yield the lines that `hipot names` prints for one name: it, its meaning and its options."""
    call = "" if named.arguments is None else f"({', '.join(named.arguments)})"
    tasks = f" (for {', '.join(named.tasks)})" if named.tasks else ""
    yield f"  {named.name}{call}{tasks}"
    explained = [f"{key}: {text}" for key, text in named.options.items() if text]
    if unexplained := [key for key, text in named.options.items() if not text]:
        explained.append(f"{'Also' if explained else 'Takes'} {', '.join(unexplained)}.")
    for text in (named.meaning, *explained):
        yield from textwrap.wrap(text, 100, initial_indent=" " * 6, subsequent_indent=" " * 8)
