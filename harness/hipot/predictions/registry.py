"""Says where a competitor's code is. Only the person who starts a run can name one."""

import re
from base64 import b64encode
from collections.abc import Collection, Mapping
from importlib.metadata import entry_points
from pathlib import Path

import cloudpickle

from hipot.errors import InputError, suggestion
from hipot.predictions.family import Competitor
from hipot.trials.target import Target

GROUP = "hipot.competitors"
_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,39}", re.ASCII)


def _registered(name: str) -> str:
    points = entry_points(group=GROUP)
    targets = sorted({f"{point.module}:{point.attr}" for point in points.select(name=name)})
    if len(targets) > 1:
        raise InputError(
            f'Several packages register "{name}". Choose, as in --competitor {name}={targets[0]}; '
            f"the other is {targets[1]}."
        )
    if not targets:
        raise InputError(
            f'No installed package registers a competitor "{name}".{suggestion(name, points.names)}'
            f" For your own, write --competitor {name}=MODULE:ATTRIBUTE."
        )
    return targets[0]


def _competitor(name: str, model: object) -> Competitor:
    target = _registered(name) if model is None else model
    if not isinstance(target, str):
        origin = getattr(model, "__name__", type(model).__name__)
        try:
            pickled = b64encode(cloudpickle.dumps(model)).decode()
        except Exception as error:  # An object's own hooks may raise anything.
            raise InputError(
                f'Competitor "{name}" cannot be sent to a worker ({error}). '
                "Give a function that makes it."
            ) from error
        return Competitor(origin=origin, folder=str(Path.cwd()), pickled=pickled)
    found = Target.parse(target)
    return Competitor(origin=str(found), folder=str((found.folder or Path()).resolve()))


def find_competitors(models: Mapping[str, object], taken: Collection[str]) -> dict[str, Competitor]:
    """From the `competitors` of a run's options. Nothing of theirs is imported here."""
    for name in models:
        if not _NAME.fullmatch(name):
            raise InputError(
                f'"{name}" cannot name a competitor. Write NAME=MODULE:ATTRIBUTE, with a NAME of '
                "at most 40 letters, digits, dots, dashes and underscores."
            )
        if name.lower() in taken:
            raise InputError(f'This run already has a model "{name}". Rename the competitor.')
    return {name: _competitor(name, model) for name, model in models.items()}
