"""Training. The mathematics is that of Keras's `fit`."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.arrays import IntArray, finite, positive
from oilpaper.networks.layers import UnknownNameError, flat, parse_layers
from oilpaper.networks.network import Float32, Network, as_windows, at_least_one
from oilpaper.networks.progress import SCHEDULES, Progress

OPTIMIZERS = ("adagrad", "adam", "rmsprop", "sgd")
LOSSES: dict[str, Callable[[Any], Any]] = {"mse": lambda error: error * error, "mae": abs}

_VALUES_PER_CALL = 2**17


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
        return cls(x, y.reshape(len(x), -1).astype(np.float32), y.shape[1:] or (1,))

    def part(self, rows: slice) -> Self:
        return replace(self, x=self.x[rows], y=self.y[rows])

    def batches(self, order: IntArray, size: int) -> Iterator[tuple[int, list[Float32]]]:
        """An epoch in groups of batches: how many to run, and their x, y and which rows are real.

        Every group is filled up to one shape with rows that count for nothing, so that one compiled
        program serves any amount of data.
        """
        count = max(1, _VALUES_PER_CALL // (size * (self.x[0].size + self.y[0].size)))
        places = np.arange(count * size).reshape(count, size)
        for first in range(0, len(order), places.size):
            chosen = order[first : first + places.size]
            rows, real = np.resize(chosen, places.shape), (places < len(chosen)).astype(np.float32)
            yield -(-len(chosen) // size), [self.x[rows], self.y[rows], real]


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

    from oilpaper.networks.programs import programs_for

    programs = programs_for(parsed, steps, features, examples.y.shape[1])
    rng = np.random.default_rng(seed)
    weights = programs.initial_weights(rng)
    has_dropout = any(layer.rate for layer in flat(parsed))
    latest = Network(programs, weights, has_dropout, target_shape=examples.target_shape)
    trainer = programs.trainer(optimizer, LOSSES[loss])
    state = [*weights, *programs.dropout_seeds(rng.spawn(1)[0]), *trainer.fresh_state]
    progress, losses, best = Progress(epochs, schedule, patience), list[float](), None
    while len(losses) < epochs and not progress.settled:
        rate = np.float32((learning_rate or trainer.rate) * progress.rate_factor(len(losses)))
        total = np.zeros((), np.float32)
        for count, batches in examples.batches(rng.permutation(rows), min(batch_size, rows)):
            state, total = trainer.loop(state, count, total, np.asarray(rate), *batches)
        losses.append(float(total) / rows)
        latest = replace(latest, weights=state[: len(weights)])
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
