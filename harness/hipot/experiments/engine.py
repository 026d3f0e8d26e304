"""The way in to a spec's experiments."""

from collections.abc import Iterator
from dataclasses import replace
from pkgutil import resolve_name

from hipot.errors import InputError, suggestion
from hipot.experiments.models import models_of
from hipot.experiments.study import Study, Task
from hipot.records import Score
from hipot.spec.loader import with_assumptions
from hipot.spec.schema import Spec

TASKS = {
    "series": "hipot.experiments.series.task:SeriesTask",
    "regression": "hipot.experiments.table.task:TableTask",
    "classification": "hipot.experiments.table.task:TableTask",
}


def task_of(study: Study) -> Task:
    """The experiment, with its settings checked."""
    if study.task not in TASKS:
        study.refuse(f'there is no task "{study.task}".{suggestion(study.task, TASKS)}', "task")
    task: Task = resolve_name(TASKS[study.task])(study)
    return task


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


def check(study: Study, *, data: bool = False) -> None:
    """Refuse now what a run would come to only after hours of training."""
    for name, value, each in [("", None, study), *variants(study)]:
        try:
            task = task_of(each)
            if data:
                task.check()
        except InputError as error:
            if not name:
                raise
            place = study.spec.place("assumptions", name, "alternatives")
            raise InputError(f'{place}: "{name}" cannot be {value!r}:\n{error}') from None


def studies(spec: Spec) -> list[Study]:
    """Each experiment in full, and as the quick profile shortens it."""
    names = [name for name, experiment in spec.experiments.items() if experiment.task]
    both = (Study(spec, name, quick=quick) for name in names for quick in (False, True))
    return [study for study in both if study.shortened or not study.quick]


def check_spec(spec: Spec, *, data: bool = False) -> None:
    """Refuse faulty models and experiments; with `data`, also those that do not fit their data."""
    models_of(spec)
    for study in studies(spec):
        check(study, data=data)


def planned_scores(spec: Spec, name: str) -> list[Score]:
    """The scores that an experiment can give, with no value, seed or case."""
    place = {"spec": spec.id, "experiment": name}
    return [score.model_copy(update=place) for score in task_of(Study(spec, name)).offers()]
