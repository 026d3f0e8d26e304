"""What a run is asked to do: the options of `hipot run`, as a record for Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from hipot.results import Profile


@dataclass(frozen=True, kw_only=True)
class Options:
    """The settings of one run of `grade`. Each is an option of `hipot run`, with its default."""

    profile: Profile = "quick"
    """`audit` checks only what is printed, `quick` adds shortened runs, `paper` runs in full."""
    data: Mapping[str, Path] = field(default_factory=dict)
    """The user's own file for a data set, by the data set's name (`--data`)."""
    overrides: Mapping[str, Any] = field(default_factory=dict)
    """A value in place of the spec's, by `assumption` or `spec.assumption` (`--set`)."""
    only: Sequence[str] = ()
    """Patterns for the claims to grade, such as an id, "Table 13" or a glob. Empty means all."""
    scores: Sequence[Path] = ()
    """Earlier results to regrade, in place of running experiments."""
    competitors: Mapping[str, object] = field(default_factory=dict)
    """The user's own models to score beside the paper's, by their names.

    Each is a model, a function that makes one, `module:attribute`, or None if a package registers
    it.
    """
    seed: int = 0
    """The master seed, from which that of each trial is derived."""
    jobs: int | None = None
    """The number of worker processes, or None for one on each core."""
    backend: str = "auto"
    """What trains the networks. `auto` becomes `tensorflow` on a GPU, and otherwise `numba`."""
    scheduler: str | None = None
    """The address of a Dask scheduler to send the trials to."""
    progress: bool = False
    """Whether to show the progress of the trials."""

    def __post_init__(self) -> None:
        """Settle the backend `auto`, so that cache keys and results name the one that ran.

        A single text in `only` or a single path in `scores` becomes a list of one.
        """
        for name in ("only", "scores"):
            if isinstance(value := getattr(self, name), str | Path):
                object.__setattr__(self, name, [value])
        if self.backend == "auto":
            from oilpaper.networks import automatic_backend

            backend = "numba" if self.profile == "audit" else automatic_backend()
            object.__setattr__(self, "backend", backend)

    def selects(self, spec: str, name: str, *labels: str) -> bool:
        """Return whether `--only` leaves in the claim, cell or experiment of this name.

        A pattern may match the name, the id of the `spec`, or one of the `labels`, such as "Table
        3", in any case. A pattern for one cell selects its claim too. With no pattern, all is
        selected.
        """
        for pattern in (pattern.lower() for pattern in self.only):
            steps = pattern.removeprefix(f"{spec.lower()}/").split("/")
            if all(map(fnmatch, name.lower().split("/"), steps)):
                return True
            if any(fnmatch(label.lower(), pattern) for label in (spec, *labels)):
                return True
        return not self.only
