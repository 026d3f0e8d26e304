"""Says where a competitor's code is. Only the person who starts a run can name one."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from hipot.errors import InputError, suggestion
from hipot.external.target import Target
from hipot.trials.trial import Arrays, Trial

GROUP = "hipot.competitors"
_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,39}", re.ASCII)


@dataclass(frozen=True)
class Competitor:
    """A model in a form that a worker can load."""

    name: str
    origin: str
    """`module:attribute`, or what kind of object was given."""
    folder: Path
    """Searched before the installed packages."""
    pickled: bytes = b""
    """Passes from this process to its own worker, and is never stored."""

    def trial(self, task: str, label: str, arrays: Arrays, **settings: Any) -> Trial:
        """A call of one of the tasks in `fitting.py`."""
        return Trial(
            f"hipot.competitors.fitting:{task}",
            f'competitor "{self.name}", {label}',
            {"target": self.origin, "folder": str(self.folder), **settings},
            {"pickled": np.frombuffer(self.pickled, np.uint8), **arrays},
        )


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
            return Competitor(name, origin, Path.cwd(), cloudpickle.dumps(model))
        except Exception as error:  # An object's own hooks may raise anything.
            raise InputError(
                f'Competitor "{name}" cannot be sent to a worker ({error}). '
                "Give a function that makes it."
            ) from error
    found = Target.parse(target)
    return Competitor(name, str(found), (found.folder or Path()).resolve())


def find_competitors(models: Mapping[str, object], taken: Collection[str]) -> list[Competitor]:
    """From the `competitors` of a run's options. Nothing of theirs is imported here."""
    for name in models:
        if not _NAME.fullmatch(name):
            raise InputError(
                f'"{name}" cannot name a competitor. Write NAME=MODULE:ATTRIBUTE, with a NAME of '
                "at most 40 letters, digits, dots, dashes and underscores."
            )
        if name.lower() in taken:
            raise InputError(f'This run already has a model "{name}". Rename the competitor.')
    return [_competitor(name, model) for name, model in models.items()]
