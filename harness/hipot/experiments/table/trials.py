"""Turns models and folds into trials, and their outputs back into each model's answers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from hipot.experiments.families.known import FAMILIES
from hipot.experiments.models import Model
from hipot.experiments.table.data import Dataset
from hipot.trials.trial import Arrays, Runner, Trial
from oilpaper.arrays import IntArray


@dataclass(frozen=True)
class Request:
    """Fit these models to the `train` rows, and predict the `asked` ones."""

    models: Sequence[Model]
    """None has candidates, and each one's `prepare` starts with the experiment's steps."""
    train: IntArray
    asked: IntArray
    seed: int
    label: str


def _trial(request: Request, batch: Sequence[Model], data: Dataset) -> Trial:
    written = [{"prepare": model.prepare, "family": FAMILIES.dump(model.family)} for model in batch]
    families = (family for model in batch for family in model.families)
    return Trial(
        "hipot.experiments.table.fitting:fit_and_predict",
        f"{batch[0].key or batch[0].name}, {request.label}",
        {"pipelines": written, "seed": request.seed},
        {"X": data.X, "y": data.y[request.train], "train": request.train, "asked": request.asked},
        cost=sum(family.cost(len(request.train), len(data.inputs)) for family in families),
    )


def answer(requests: Sequence[Request], data: Dataset, runner: Runner) -> list[dict[str, Arrays]]:
    """For each request, the outputs by name of those models whose trial did not fail."""
    # A fit may take milliseconds, so all the rows or grid points of one entry share a trial.
    batches: dict[tuple[int, str, type], list[Model]] = defaultdict(list)
    for number, request in enumerate(requests):
        for model in request.models:
            batches[number, model.key or model.name, type(model.family)].append(model)
    outputs = runner.run([_trial(requests[key[0]], batch, data) for key, batch in batches.items()])
    answers: list[dict[str, Arrays]] = [{} for _ in requests]
    for ((number, *_), batch), output in zip(batches.items(), outputs, strict=True):
        for index, model in enumerate(batch if output else ()):
            answers[number][model.name] = {key: x[index] for key, x in (output or {}).items()}
    return answers
