"""What the harness hands to an experiment.

A kind of experiment is a package under `hipot.experiments`, registered in `kinds.py`, with

- `settings.Settings`: a `Record` for the spec's `settings:` block. The loader imports it, so it
  imports nothing heavy.
- `experiment.run(settings, context) -> Outcome`. It runs in a thread of the main process and
  only plans and collects: whatever takes time, or needs Keras or Numba, is a `Trial`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from hipot.trials.trial import Runner
from oilpaper.arrays import FloatArray

if TYPE_CHECKING:
    from hipot.spec.models import ModelSpec


@dataclass(frozen=True)
class Context:
    """The parts of a spec and of the command line that an experiment may use."""

    runner: Runner
    seed: int = 0
    """The master seed."""
    shortened: bool = False
    """The profile overrode settings to save time."""
    data: Mapping[str, Path] = field(default_factory=dict)
    """The user's `--data NAME=PATH` files."""
    models: Mapping[str, "ModelSpec"] = field(default_factory=dict)
    tables: Mapping[str, Sequence[Mapping[str, float | str | None]]] = field(default_factory=dict)
    """The printed tables, as rows by column name."""
    equations: Mapping[str, Callable[..., FloatArray]] = field(default_factory=dict)
    """The spec's equations in their intended form, called with their inputs by keyword."""
