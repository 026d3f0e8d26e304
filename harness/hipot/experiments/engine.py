"""The way in to a spec's experiments.

The keys of each task's settings, for editors. Values stay open: any may be a `$reference`.

All that an experiment's scores were computed from, to tell when stored ones are stale.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, get_args, get_origin

from hipot.errors import InputError, suggestion, without_reading_options
from hipot.experiments.estimators import FAMILIES
from hipot.experiments.models import Model, models_of
from hipot.experiments.registry import Registry
from hipot.experiments.study import Study, Task
from hipot.records import Score
from hipot.spec.fields import Part
from hipot.spec.loader import with_assumptions
from hipot.spec.schema import Spec
from hipot.spec.scope import equations_and_names_used

TASKS = ("series", "regression", "classification")


def task_type(name: str) -> type[Task]:
    """Return the class that runs a task. Only the tasks that a spec uses are imported."""
    if name == "series":
        from hipot.experiments.series.task import SeriesTask

        return SeriesTask
    from hipot.experiments.table.task import TableTask

    return TableTask


def task_of(study: Study) -> Task:
    """The experiment, with its settings checked."""
    if study.task not in TASKS:
        study.refuse(f'there is no task "{study.task}".{suggestion(study.task, TASKS)}', "task")
    return task_type(study.task)(study)


def variants(study: Study) -> Iterator[tuple[str, object, Study]]:
    """The experiment under each alternative of each assumption that it varies."""
    spec = study.spec
    for name in spec.experiments[study.name].vary:
        for value in spec.assumptions[name].alternatives:
            yield (
                name,
                value,
                replace(study, spec=with_assumptions(spec, {name: value}), varied=name),
            )


def check_study(study: Study) -> None:
    """Read the data, and refuse now what a run would come to only after hours of training."""
    with without_reading_options():
        task_of(study).check()
    for name, value, varied in variants(study):
        try:
            with without_reading_options():
                task_of(varied).check()
        except InputError as error:
            place = study.spec.place("assumptions", name, "alternatives")
            raise InputError(f'{place}: "{name}" cannot be {value!r}:\n{error}') from None


def studies(spec: Spec) -> list[Study]:
    """Each experiment in full, and as the quick profile shortens it."""
    both = (Study(spec, name, quick=quick) for name in spec.experiments for quick in (False, True))
    return [study for study in both if study.shortened or not study.quick]


def check_spec(spec: Spec) -> None:
    """Refuse faulty models and settings. It reads no data, and tries no alternative."""
    models_of(spec)
    for study in studies(spec):
        task_of(study)


def planned_scores(spec: Spec, name: str) -> list[Score]:
    """The scores that an experiment can give, with no value, seed or case."""
    place = {"spec": spec.id, "experiment": name}
    return [score.model_copy(update=place) for score in task_of(Study(spec, name)).offers()]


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


def _model(model: Model) -> list[Any]:
    family = model.family and FAMILIES.dump(model.family)
    return [model.name, family, model.prepare, model.on, [*map(_model, model.candidates)]]


def _printed(spec: Spec, names: set[str]) -> dict[str, Any]:
    """The tables and equations of these names, and all that those equations read."""
    equations = names & spec.equations.keys()
    called, read = equations_and_names_used(
        spec, (spec.equations[name].intended for name in equations)
    )
    names = names.union(read)
    return {
        "tables": {n: [t.columns, t.rows] for n, t in spec.tables.items() if n in names},
        "equations": {
            name: [list(spec.equations[name].inputs), spec.equations[name].intended.text]
            for name in equations.union(called)
        },
        "numbers": {n: number.printed for n, number in spec.numbers.items() if n in read},
        "assumptions": {n: one.value for n, one in spec.assumptions.items() if n in read},
    }


def _inputs(study: Study) -> dict[str, Any]:
    task, spec = task_of(study), study.spec
    named = set(re.findall(r"\w+", task.settings.model_dump_json()))
    return _printed(spec, named) | {
        "settings": task.settings.model_dump(mode="json", exclude_defaults=True),
        "models": [_model(model) for model in task.models],
        "data": {name: one.sha256 for name, one in spec.datasets.items() if name in task.datasets},
    }


def fingerprint_of(study: Study) -> str:
    """It covers each variant that runs. Wording, and what the experiment never reads, are free."""
    inputs = [_inputs(study), *([name, value, _inputs(v)] for name, value, v in variants(study))]
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()


def versions_of(study: Study) -> dict[str, int]:
    """Return the version of each metric and analysis that the experiment or a variant uses."""
    studies = [study, *(varied for _, _, varied in variants(study))]
    return {name: n for each in studies for name, n in task_of(each).versions().items()}
