"""Trains a network as Keras's `fit` does, and gives the `Network` that predicts with it.

The loop over epochs is here, and is the same on every backend: shuffling, validation, the learning
rate's schedule and early stopping. A backend supplies only the pass through one epoch's batches.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.arrays import FloatArray, finite, positive
from oilpaper.networks.architecture import Architecture, architecture_of
from oilpaper.networks.backends import (
    BACKEND,
    LEARNING_RATES,
    LOSSES,
    Float32,
    Programs,
    choose_backend,
)
from oilpaper.networks.layers import UnknownNameError, flat, parse_layers

SCHEDULES = ("constant", "cosine", "halving", "plateau")
LEAST_GAIN = 0.01
"""A fall of the validation loss by less than this share does not count as progress."""
DEFAULT_PLATEAU = 10
"""The epochs without progress that halve the rate where no patience is given, as in Keras."""


@dataclass
class TrainingProgress:
    """Decides the learning rate and when to stop, from the validation loss of each epoch."""

    epochs: int
    schedule: str
    patience: int | None
    losses: list[float] = field(default_factory=list)
    _to_beat: float = math.inf
    _idle_epochs: int = 0
    _halvings: int = 0

    def rate_factor(self, epoch: int) -> float:
        """Return the share of the initial learning rate to use in an epoch, counted from 0."""
        if self.schedule == "cosine":
            return (1 + math.cos(math.pi * epoch / self.epochs)) / 2
        return 0.5 ** (epoch if self.schedule == "halving" else self._halvings)

    def record(self, loss: float) -> bool:
        """Note an epoch's validation loss, and tell whether it is the lowest so far."""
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
        """Whether the validation loss has made no progress for `patience` epochs."""
        return self.patience is not None and self._idle_epochs >= self.patience


def as_windows(values: ArrayLike, name: str) -> Float32:
    """Return the values as float32 [rows, steps, features], refusing any that are not finite."""
    windows = finite(values, name=name).astype(np.float32, order="C")
    if windows.ndim not in (2, 3) or not windows.size:
        raise ValueError(
            f"{name} has shape {windows.shape}, but must be [rows, steps] or "
            "[rows, steps, features], and not empty"
        )
    return np.atleast_3d(windows)


def at_least_one(**counts: int) -> None:
    """Raise a `ValueError` that names the first of these arguments that is below 1."""
    for name, count in counts.items():
        if count < 1:
            raise ValueError(f"{name} is {count}, but must be at least 1")


@dataclass(frozen=True, eq=False)
class Network:
    """A trained network. Windows are [rows, steps] or [rows, steps, features]."""

    programs: Programs = field(repr=False)
    weights: Sequence[Any] = field(repr=False)
    has_dropout: bool
    loss: tuple[float, ...] = ()
    """The mean training loss during each epoch."""
    validation_loss: tuple[float, ...] = ()
    """The loss on the validation data after each epoch, where some was given."""
    best_epoch: int | None = None
    """The epoch of the lowest validation loss, counted from 1."""
    settled: bool = False
    """Training stopped because the validation loss had settled, and not for want of epochs."""
    target_shape: tuple[int, ...] = (-1,)
    """The shape of one row of predictions."""

    def predict(self, windows: ArrayLike) -> FloatArray:
        """Return the outputs: [rows, outputs], or [rows, steps, targets] if trained on such."""
        x = self._checked(windows)
        return self._run(x, None, None).reshape(len(x), *self.target_shape)

    def rollout(self, windows: ArrayLike, steps: int) -> FloatArray:
        """Forecast `steps` ahead, feeding each forecast back as the newest step of its window.

        The result is [rows, steps] for one feature, and [rows, steps, features] for several.
        """
        x = self._checked(windows)
        return self._run(x, steps, None).reshape(len(x), *self._row_shape(x, steps))

    def sample(
        self, windows: ArrayLike, *, passes: int, seed: int = 0, steps: int | None = None
    ) -> FloatArray:
        """Return `passes` predictions with dropout left on, which is Monte Carlo dropout.

        With `steps`, each is a `rollout`. The first axis is the pass. Every pass, row and step has
        a mask of its own.
        """
        at_least_one(passes=passes)
        x = self._checked(windows)
        if self.has_dropout:
            drawn = self._run(np.tile(x, (passes, 1, 1)), steps, np.random.default_rng(seed))
        else:
            drawn = np.repeat(self._run(x, steps, None)[None], passes, axis=0)
        return drawn.reshape(passes, len(x), *self._row_shape(x, steps))

    def _row_shape(self, x: Float32, steps: int | None) -> tuple[int, ...]:
        """Return the shape of one window's result: a prediction, or a rollout of `steps`."""
        if steps is None:
            return self.target_shape
        return (steps,) if x.shape[2] == 1 else (steps, x.shape[2])

    def _checked(self, windows: ArrayLike) -> Float32:
        """Return the windows as float32, refusing a shape that the network was not trained on."""
        x = as_windows(windows, "windows")
        if x.shape[1:] != (trained := self.programs.architecture.window):
            raise ValueError(f"windows have (steps, features) {x.shape[1:]}, but need {trained}")
        return x

    def _run(self, x: Float32, steps: int | None, masks: np.random.Generator | None) -> FloatArray:
        """Have the backend predict, or roll out `steps`, with dropout on if there are `masks`."""
        if steps is not None:
            at_least_one(steps=steps)
            if x.shape[2] != (outputs := self.programs.architecture.outputs):
                raise ValueError(
                    f"steps needs one output for each feature, but the network has {outputs} "
                    f"for {x.shape[2]}"
                )
        return self.programs.run(self.weights, x, steps, masks).astype(np.float64)


OPTIMIZERS = tuple(LEARNING_RATES)


@dataclass(frozen=True)
class _CheckedExamples:
    """Windows `x` and their targets `y`, finite, in float32 and with matching rows."""

    x: Float32
    y: Float32
    """As [rows, outputs]."""
    target_shape: tuple[int, ...]

    @classmethod
    def checked(cls, windows: ArrayLike, targets: ArrayLike, prefix: str = "") -> Self:
        """Check and convert windows and their targets. Errors put `prefix` before their names."""
        x, y = as_windows(windows, f"{prefix}windows"), finite(targets, name=f"{prefix}targets")
        if y.ndim not in (1, 2, 3) or len(y) != len(x) or not y.size:
            raise ValueError(f"{prefix}targets has shape {y.shape}, but must have {len(x)} rows")
        return cls(x, y.reshape(len(x), -1).astype(np.float32, order="C"), y.shape[1:] or (1,))

    def part(self, rows: slice) -> Self:
        """Return the examples in this slice of the rows."""
        return replace(self, x=self.x[rows], y=self.y[rows])


def _split_off_validation(
    examples: _CheckedExamples, validation: float | tuple[ArrayLike, ArrayLike] | None
) -> tuple[_CheckedExamples, _CheckedExamples | None]:
    """Return the examples to train on, and those to validate on, if any.

    `validation` is the share of the last rows to set aside, or else separate windows and targets.
    """
    if validation is None:
        return examples, None
    if isinstance(validation, int | float):
        rows = len(examples.x)
        kept = rows - round(validation * rows) if 0 < validation < 1 else 0
        if not 0 < kept < rows:
            raise ValueError(
                f"validation is {validation}, but must be a share that leaves some of the "
                f"{rows} rows for training and some for validation"
            )
        return examples.part(slice(kept)), examples.part(slice(kept, None))
    given = _CheckedExamples.checked(*validation, "validation ")
    if (given.x[0].shape, given.y[0].shape) != (examples.x[0].shape, examples.y[0].shape):
        raise ValueError("validation must have windows and targets as wide as those of training")
    return examples, given


def _refuse_unknown(**choices: tuple[str, Collection[str]]) -> None:
    """Raise an error for the first argument whose word is not among its allowed words."""
    for name, (word, known) in choices.items():
        if word not in known:
            raise UnknownNameError(name, word, known)


@lru_cache(maxsize=32)
def _programs(architecture: Architecture, backend: str) -> Programs:
    """Load the backend. The result is kept, so that a process compiles each architecture once."""
    if backend == "numba":
        from oilpaper.networks.native.programs import NativePrograms

        return NativePrograms(architecture)
    from oilpaper.networks.keras_backend import KerasPrograms

    return KerasPrograms(architecture, backend)


def fit(
    layers: Sequence[object],
    windows: ArrayLike,
    targets: ArrayLike,
    *,
    epochs: int,
    batch_size: int = 32,
    optimizer: str = "adam",
    learning_rate: float | None = None,
    loss: str = "mse",
    seed: int = 0,
    validation: float | tuple[ArrayLike, ArrayLike] | None = None,
    keep: str = "best",
    patience: int | None = None,
    schedule: str = "constant",
    backend: str | None = BACKEND,
) -> Network:
    """Train and return a network. Rows are shuffled each epoch, and the last batch may be short.

    Args:
        layers: In the vocabulary of `oilpaper.networks.layers`.
        windows: [rows, steps] or [rows, steps, features], already scaled.
        targets: [rows], [rows, outputs] or [rows, steps, targets], already scaled.
        epochs: The most passes over the rows.
        batch_size: The rows in one update.
        optimizer: One of `OPTIMIZERS`, with Keras's defaults.
        learning_rate: That of the first epoch; by default the optimizer's own.
        loss: One of `LOSSES`.
        seed: Decides the initial weights, shuffles and dropout masks. Nothing carries over from
            an earlier call.
        validation: Windows and targets, or the share of the last rows to set aside as such.
        keep: The weights of the `best` epoch by validation loss, or of the `last`. Without
            validation they are the last.
        patience: Stop after this many epochs in which the validation loss did not fall by 1%.
        schedule: The learning rate is `constant`, falls to zero along a `cosine`, is `halving`
            after every epoch, or halves on a `plateau`: after a third of `patience` (or 10)
            epochs without such a fall.
        backend: One of `BACKENDS`, which `OILPAPER_BACKEND` or `KERAS_BACKEND` may also name.
            If none is named, the network trains with Keras on `tensorflow`, or takes the `numba`
            fast path if there is no GPU. One with a layer that has no kernel never takes it.

    >>> rows = np.lib.stride_tricks.sliding_window_view(np.sin(np.arange(200) / 4), 9)
    >>> network = fit(["flatten", "output"], rows[:, :8], rows[:, 8], epochs=500, validation=0.2,
    ...               learning_rate=0.05, patience=6, schedule="plateau")
    >>> network.settled, min(network.validation_loss) < 1e-6
    (True, True)
    """
    examples, held_out = _split_off_validation(
        _CheckedExamples.checked(windows, targets), validation
    )
    rows, steps, features = examples.x.shape
    parsed = parse_layers(layers, features=features)
    at_least_one(epochs=epochs, batch_size=batch_size, patience=1 if patience is None else patience)
    _refuse_unknown(
        optimizer=(optimizer, OPTIMIZERS),
        loss=(loss, LOSSES),
        keep=(keep, ("best", "last")),
        schedule=(schedule, SCHEDULES),
    )
    if learning_rate is not None:
        positive(learning_rate, name="learning_rate")
    if held_out is None and (patience or schedule == "plateau"):
        raise ValueError("patience and the plateau schedule watch a loss, so they need validation")

    backend = choose_backend(parsed, backend)
    architecture = architecture_of(parsed, (steps, features), examples.y.shape[1])
    programs, rng = _programs(architecture, backend), np.random.default_rng(seed)
    weights = architecture.initial_weights(rng)
    has_dropout = any(layer.rate for layer in flat(parsed))
    latest = Network(programs, weights, has_dropout, target_shape=examples.target_shape)
    trainer = programs.trainer(weights, optimizer, loss, rng.spawn(1)[0])
    progress, losses, best = TrainingProgress(epochs, schedule, patience), list[float](), None
    while len(losses) < epochs and not progress.settled:
        rate = (learning_rate or LEARNING_RATES[optimizer]) * progress.rate_factor(len(losses))
        order = rng.permutation(rows)
        losses.append(trainer.epoch(examples.x, examples.y, order, min(batch_size, rows), rate))
        latest = replace(latest, weights=trainer.weights())
        if held_out:
            errors = latest.predict(held_out.x).reshape(held_out.y.shape) - held_out.y
            if progress.record(float(np.mean(LOSSES[loss](errors)))):
                best = replace(latest, best_epoch=len(losses))
    return replace(
        best if best and keep == "best" else latest,
        loss=tuple(losses),
        validation_loss=tuple(progress.losses),
        best_epoch=best.best_epoch if best else None,
        settled=progress.settled,
    )
