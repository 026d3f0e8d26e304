"""What the validation loss decides between epochs: the learning rate, and when to stop."""

import math
from dataclasses import dataclass, field

SCHEDULES = ("constant", "cosine", "halving", "plateau")
LEAST_GAIN = 0.01
"""A fall of the validation loss by less than this share does not count as progress."""
DEFAULT_PLATEAU = 10
"""The epochs without progress that halve the rate where no patience is given, as in Keras."""


@dataclass
class Progress:
    """The course of one training. It is told the validation loss after each epoch."""

    epochs: int
    schedule: str
    patience: int | None
    losses: list[float] = field(default_factory=list)
    _to_beat: float = math.inf
    _idle_epochs: int = 0
    _halvings: int = 0

    def rate_factor(self, epoch: int) -> float:
        """The share of the initial learning rate to use in an epoch, counted from 0."""
        if self.schedule == "cosine":
            return (1 + math.cos(math.pi * epoch / self.epochs)) / 2
        return 0.5 ** (epoch if self.schedule == "halving" else self._halvings)

    def record(self, loss: float) -> bool:
        """Notes a validation loss, and tells whether it is the lowest so far."""
        lowest = math.isfinite(loss) and not any(earlier <= loss for earlier in self.losses)
        self.losses.append(loss)
        if loss < self._to_beat:
            self._to_beat, self._idle_epochs = (1 - LEAST_GAIN) * loss, 0
        else:
            self._idle_epochs += 1
            # A third of the patience, so that two lower rates are tried before training stops.
            plateau = math.ceil(self.patience / 3) if self.patience else DEFAULT_PLATEAU
            if self.schedule == "plateau" and self._idle_epochs % plateau == 0:
                self._halvings += 1
        return lowest

    @property
    def settled(self) -> bool:
        """The validation loss has made no progress for `patience` epochs."""
        return self.patience is not None and self._idle_epochs >= self.patience
