"""The way in to a spec's experiments."""

from collections.abc import Iterator
from dataclasses import replace

from hipot.errors import InputError, suggestion, without_reading_options
from hipot.experiments.models import models_of
from hipot.experiments.study import Study, Task
from hipot.records import Score
from hipot.spec.loader import with_assumptions
from hipot.spec.schema import Spec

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


def check(study: Study) -> None:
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
