"""Training. The mathematics is that of Keras's `fit`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.arrays import finite, positive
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
from oilpaper.networks.network import Network, as_windows, at_least_one
from oilpaper.networks.progress import SCHEDULES, Progress

OPTIMIZERS = tuple(LEARNING_RATES)


@dataclass(frozen=True)
class _Examples:
    x: Float32
    y: Float32
    """As [rows, outputs]."""
    target_shape: tuple[int, ...]

    @classmethod
    def checked(cls, windows: ArrayLike, targets: ArrayLike, prefix: str = "") -> Self:
        x, y = as_windows(windows, f"{prefix}windows"), finite(targets, name=f"{prefix}targets")
        if y.ndim not in (1, 2, 3) or len(y) != len(x) or not y.size:
            raise ValueError(f"{prefix}targets has shape {y.shape}, but must have {len(x)} rows")
        return cls(x, y.reshape(len(x), -1).astype(np.float32, order="C"), y.shape[1:] or (1,))

    def part(self, rows: slice) -> Self:
        return replace(self, x=self.x[rows], y=self.y[rows])


def _held_out(
    examples: _Examples, validation: float | tuple[ArrayLike, ArrayLike] | None
) -> tuple[_Examples, _Examples | None]:
    """The examples to train on, and those to validate on."""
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
    given = _Examples.checked(*validation, "validation ")
    if (given.x[0].shape, given.y[0].shape) != (examples.x[0].shape, examples.y[0].shape):
        raise ValueError("validation must have windows and targets as wide as those of training")
    return examples, given


def _known(**choices: tuple[str, Collection[str]]) -> None:
    for name, (word, known) in choices.items():
        if word not in known:
            raise UnknownNameError(name, word, known)


@lru_cache(maxsize=32)
def _programs(architecture: Architecture, backend: str) -> Programs:
    """Load the backend. The result is kept, so that a process compiles each architecture once."""
    if backend == "numba":
        from oilpaper.networks.native.programs import NativePrograms

        return NativePrograms(architecture)
    from oilpaper.networks.keras_backend.programs import KerasPrograms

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
    """Trains a network. Rows are shuffled each epoch, and the last batch may be short.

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
        backend: One of `BACKENDS`. The default is that in the environment variable
            `OILPAPER_BACKEND` or `KERAS_BACKEND`, and otherwise `tensorflow` if it finds a GPU and
            `numba` if not. A network with a layer that has no kernel always trains on Keras.

    >>> rows = np.lib.stride_tricks.sliding_window_view(np.sin(np.arange(200) / 4), 9)
    >>> network = fit(["flatten", "output"], rows[:, :8], rows[:, 8], epochs=500, validation=0.2,
    ...               learning_rate=0.05, patience=6, schedule="plateau")
    >>> network.settled, min(network.validation_loss) < 1e-6
    (True, True)
    """
    examples, held_out = _held_out(_Examples.checked(windows, targets), validation)
    rows, steps, features = examples.x.shape
    parsed = parse_layers(layers, features=features)
    at_least_one(epochs=epochs, batch_size=batch_size, patience=1 if patience is None else patience)
    _known(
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
    progress, losses, best = Progress(epochs, schedule, patience), list[float](), None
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
