"""The way in to a spec's experiments: it finds, checks and describes their tasks.

`task_of` gives the object that carries out an experiment. `check_spec` and `check_study` refuse
faults before anything is trained. `schema_with_settings` tells editors which settings there are.
`fingerprint_of` and `versions_of` record what scores were computed from, so that stored ones can be
found stale.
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
    """Return the object that carries out an experiment, after checking its settings."""
    if study.task not in TASKS:
        study.refuse(f'there is no task "{study.task}".{suggestion(study.task, TASKS)}', "task")
    return task_type(study.task)(study)


def variants(study: Study) -> Iterator[tuple[str, object, Study]]:
    """Yield the experiment under each alternative of each assumption that it varies.

    Each comes as the assumption's name, the alternative value, and the study under that value.
    """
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
    """List each experiment of a spec in full, and again if the quick profile shortens it."""
    both = (Study(spec, name, quick=quick) for name in spec.experiments for quick in (False, True))
    return [study for study in both if study.shortened or not study.quick]


def check_spec(spec: Spec) -> None:
    """Refuse faulty models and settings. It reads no data, and tries no alternative."""
    models_of(spec)
    for study in studies(spec):
        task_of(study)


def planned_scores(spec: Spec, name: str) -> list[Score]:
    """Return the scores that an experiment can give, with no value, seed or case."""
    place = {"spec": spec.id, "experiment": name}
    return [score.model_copy(update=place) for score in task_of(Study(spec, name)).planned_scores()]


def _allowed_words(annotation: object) -> Iterator[object]:
    """Yield the words that a setting's type allows: registered names, and `Literal` values."""
    if isinstance(annotation, Registry):
        yield from annotation
    for argument in get_args(annotation):
        yield from [argument] if get_origin(annotation) is Literal else _allowed_words(argument)


def _schema_properties(record: type[Part]) -> dict[str, object]:
    """Return the JSON Schema `properties` of a block of settings, with its words as examples.

    Values are not constrained, since any of them may be a `$reference` to an assumption.
    """
    properties: dict[str, object] = {}
    for name, field in record.model_fields.items():
        kind = field.annotation
        words = [word for part in (kind, *field.metadata) for word in _allowed_words(part)]
        schema: dict[str, object] = {}
        if words:
            schema = {"examples": words}
        elif isinstance(kind, type) and issubclass(kind, Part):
            schema = {"properties": _schema_properties(kind), "additionalProperties": False}
        properties[field.alias or name] = schema
    return properties


def schema_with_settings(experiment: dict[str, Any]) -> dict[str, Any]:
    """Extend the JSON Schema of an experiment with the settings that each task accepts."""
    shared = {key: experiment["properties"][key] for key in ("quick", "vary")}
    tasks = [
        {
            "if": {"properties": {"task": {"const": name}}},
            "then": {
                "properties": {"task": {}, **shared, **_schema_properties(task_type(name).schema)},
                "additionalProperties": False,
            },
        }
        for name in TASKS
    ]
    return {"properties": {"task": {"enum": [*TASKS]}}, "required": ["task"], "allOf": tasks}


def _model_inputs(model: Model) -> list[object]:
    """Return, as JSON values, all that defines a model and its candidates, for a fingerprint."""
    family = model.family and FAMILIES.dump(model.family)
    return [model.name, family, model.prepare, model.on, [*map(_model_inputs, model.candidates)]]


def _printed_inputs(spec: Spec, names: set[str]) -> dict[str, object]:
    """Return the spec's tables and equations of these names, and all that those equations read."""
    equations = names & spec.equations.keys()
    called, read = equations_and_names_used(
        spec, (spec.equations[name].intended for name in equations)
    )
    names = names.union(read)
    return {
        "tables": {
            name: [table.columns, table.rows]
            for name, table in spec.tables.items()
            if name in names
        },
        "equations": {
            name: [list(spec.equations[name].inputs), spec.equations[name].intended.text]
            for name in equations.union(called)
        },
        "numbers": {name: number.printed for name, number in spec.numbers.items() if name in read},
        "assumptions": {
            name: assumption.value for name, assumption in spec.assumptions.items() if name in read
        },
    }


def _study_inputs(study: Study) -> dict[str, object]:
    """Return all that an experiment's scores depend on: settings, models, data and tables read.

    Users' results hold a hash of this, so any change to its keys or layout makes their scores
    stale.
    """
    task, spec = task_of(study), study.spec
    named = set(re.findall(r"\w+", task.settings.model_dump_json()))
    return _printed_inputs(spec, named) | {
        "settings": task.settings.model_dump(mode="json", exclude_defaults=True),
        "models": [_model_inputs(model) for model in task.models],
        "data": {
            name: dataset.sha256 for name, dataset in spec.datasets.items() if name in task.datasets
        },
    }


def fingerprint_of(study: Study) -> str:
    """Return a SHA-256 of all that an experiment and its variants compute their scores from.

    Changing the spec's wording, or anything that the experiment never reads, leaves it the same.
    """
    inputs = [
        _study_inputs(study),
        *([name, value, _study_inputs(v)] for name, value, v in variants(study)),
    ]
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()


def versions_of(study: Study) -> dict[str, int]:
    """Return the version of each metric and analysis that the experiment or a variant uses."""
    versions = task_of(study).versions()
    for _, _, varied in variants(study):
        versions |= task_of(varied).versions()
    return versions
