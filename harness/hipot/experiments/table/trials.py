"""Turns models and folds into trials, and their outputs back into each model's answers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from hipot.experiments.families.base import Family
from hipot.experiments.families.known import FAMILIES
from hipot.experiments.table.data import Dataset
from hipot.experiments.table.fitting import STEPS, Step
from hipot.trials.trial import Arrays, Runner, Trial
from oilpaper.arrays import IntArray


@dataclass(frozen=True)
class Pipeline:
    name: str
    batch: str
    """A fit may take milliseconds, so all the rows or grid points of one entry share a trial."""
    prepare: Sequence[Step]
    family: Family


@dataclass(frozen=True)
class Request:
    """Fit these pipelines to the `train` rows, and predict the `asked` ones."""

    pipelines: Sequence[Pipeline]
    train: IntArray
    asked: IntArray
    seed: int
    label: str


def _trial(request: Request, batch: Sequence[Pipeline], data: Dataset) -> Trial:
    written = [
        {"prepare": [*map(STEPS.dump, each.prepare)], "family": FAMILIES.dump(each.family)}
        for each in batch
    ]
    return Trial(
        "hipot.experiments.table.fitting:fit_and_predict",
        f"{batch[0].batch}, {request.label}",
        {"pipelines": written, "seed": request.seed},
        {"X": data.X, "y": data.y[request.train], "train": request.train, "asked": request.asked},
        cost=sum(each.family.cost(len(request.train), len(data.inputs)) for each in batch),
    )


def answer(requests: Sequence[Request], data: Dataset, runner: Runner) -> list[dict[str, Arrays]]:
    """For each request, the outputs by name of those pipelines whose trial did not fail."""
    batches: dict[tuple[int, str, type], list[Pipeline]] = defaultdict(list)
    for number, request in enumerate(requests):
        for pipeline in request.pipelines:
            batches[number, pipeline.batch, type(pipeline.family)].append(pipeline)
    outputs = runner.run([_trial(requests[key[0]], batch, data) for key, batch in batches.items()])
    answers: list[dict[str, Arrays]] = [{} for _ in requests]
    for ((number, *_), batch), output in zip(batches.items(), outputs, strict=True):
        for index, pipeline in enumerate(batch if output else ()):
            answers[number][pipeline.name] = {key: x[index] for key, x in (output or {}).items()}
    return answers
