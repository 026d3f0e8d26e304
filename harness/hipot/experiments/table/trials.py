"""Turns models and folds into trials, and their outputs back into each model's answers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hipot.experiments.families.base import Family
from hipot.experiments.families.known import FAMILIES
from hipot.experiments.table.data import Dataset
from hipot.experiments.table.fitting import STEPS, Step
from hipot.trials.trial import Arrays, Runner, Trial
from oilpaper.arrays import FloatArray, IntArray

_TASK = "hipot.experiments.table.fitting:fit_and_predict"


@dataclass(frozen=True)
class Pipeline:
    prepare: Sequence[Step]
    family: Family


@dataclass(frozen=True)
class Request:
    """Fit these pipelines, by name, to the `train` rows, and predict the `asked` ones."""

    pipelines: Mapping[str, Pipeline]
    train: IntArray
    asked: IntArray
    seed: int
    label: str


def _trial(request: Request, batch: Sequence[Pipeline], X: FloatArray, data: Dataset) -> Trial:
    written = [
        {"prepare": [*map(STEPS.dump, each.prepare)], "family": FAMILIES.dump(each.family)}
        for each in batch
    ]
    family, train = batch[0].family, request.train
    return Trial(
        _TASK,
        f"{next(iter(FAMILIES.dump(family)))}, {request.label}",
        {"pipelines": written, "seed": request.seed if family.random else 0},
        {"X": X, "y": data.y[train], "train": train, "asked": request.asked},
        cost=sum(each.family.cost(len(train), X.shape[1]) for each in batch),
    )


def answer(
    requests: Sequence[Request], data: Dataset, runner: Runner, X: FloatArray | None = None
) -> list[dict[str, Arrays]]:
    """For each request, the outputs of those pipelines whose trial did not fail.

    One fit takes milliseconds, so a trial holds all the distinct pipelines of one family.
    `X` may add rows to the data's own.
    """
    batches: list[tuple[int, list[Pipeline]]] = []
    for number, request in enumerate(requests):
        by_family: dict[type, list[Pipeline]] = defaultdict(list)
        for pipeline in request.pipelines.values():
            if pipeline not in (batch := by_family[type(pipeline.family)]):
                batch.append(pipeline)
        batches += [(number, batch) for batch in by_family.values()]
    trials = [_trial(requests[n], batch, data.X if X is None else X, data) for n, batch in batches]
    answers: list[dict[str, Arrays]] = [{} for _ in requests]
    for (number, batch), output in zip(batches, runner.run(trials), strict=True):
        for name, pipeline in requests[number].pipelines.items():
            if output is not None and pipeline in batch:
                index = batch.index(pipeline)
                answers[number][name] = {key: values[index] for key, values in output.items()}
    return answers
