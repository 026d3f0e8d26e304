"""What a run is asked to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from hipot.results import Profile


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `hipot run`."""

    profile: Profile = "quick"
    data: Mapping[str, Path] = field(default_factory=dict)
    overrides: Mapping[str, Any] = field(default_factory=dict)
    """Values by assumption, or by `spec.assumption`."""
    only: Sequence[str] = ()
    scores: Sequence[Path] = ()
    """Earlier results to regrade, in place of running experiments."""
    competitors: Mapping[str, object] = field(default_factory=dict)
    """By name: a model, a function that makes one, `module:attribute`, or None if registered."""
    seed: int = 0
    jobs: int | None = None
    backend: str = "auto"
    """What trains the networks. `auto` becomes `tensorflow` on a GPU, and otherwise `numba`."""
    scheduler: str | None = None
    progress: bool = False

    def __post_init__(self) -> None:
        # Settled here, so that cache keys and results name the backend that really ran.
        if self.backend == "auto":
            from oilpaper.networks import automatic_backend

            backend = "numba" if self.profile == "audit" else automatic_backend()
            object.__setattr__(self, "backend", backend)

    def selects(self, spec: str, name: str, *labels: str) -> bool:
        """Whether `--only` leaves this claim in. A pattern for one cell selects its claim too."""
        for pattern in (pattern.lower() for pattern in self.only):
            steps = pattern.removeprefix(f"{spec.lower()}/").split("/")
            if all(map(fnmatch, name.lower().split("/"), steps)):
                return True
            if any(fnmatch(label.lower(), pattern) for label in (spec, *labels)):
                return True
        return not self.only
