"""Loads Keras quietly and on one thread, and holds all that differs between its backends."""

import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

# Both libraries read these once, on import. Networks this small gain nothing from a second
# thread, and one thread keeps sums in the same order on any number of cores.
for _name, _value in {
    "KERAS_BACKEND": "tensorflow",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "0",
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512",
    "PJRT_NPROC": "1",
}.items():
    os.environ.setdefault(_name, _value)

import keras  # noqa: E402

__all__ = [
    "Dropout",
    "Loop",
    "Tensor",
    "compile_loop",
    "double_precision",
    "keras",
    "loss_and_gradients",
    "tensorflow_has_gpu",
]

logging.getLogger("tensorflow").setLevel(logging.ERROR)

Tensor = Any
Step = Callable[..., Tensor]
Loop = Callable[..., tuple[list[Tensor], Tensor]]

_JAX = keras.backend.backend() == "jax"
if _JAX:
    import jax
elif keras.backend.backend() == "tensorflow":
    import tensorflow as tf
else:
    raise ValueError(f"KERAS_BACKEND is {keras.backend.backend()}, but must be tensorflow or jax")

# TensorFlow's loops work in the model's own variables, which all networks of one shape share.
_SHARED_VARIABLES = threading.Lock()


def tensorflow_has_gpu() -> bool:
    """Tell whether Keras runs on TensorFlow here, and that has the libraries to use a GPU."""
    return not _JAX and bool(tf.config.list_physical_devices("GPU"))


class Dropout(keras.layers.Dropout):  # type: ignore[misc]
    """Keras's dropout, with masks from Threefry on TensorFlow as on JAX.

    Under XLA, TensorFlow's default generator is 25 times slower, and outweighs the LSTMs it masks.
    """

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        """Zero a random share of the inputs in training, and otherwise pass them on."""
        if _JAX or not training:
            return super().call(inputs, training=training)
        seed = tf.cast(self.seed_generator.next(), tf.int32)
        return tf.nn.experimental.stateless_dropout(inputs, self.rate, seed, rng_alg="threefry")


def compile_loop(step: Step, variables: Sequence[Any]) -> Loop:
    """Compile `carry = step(index, carry, *data)`, repeated, into one XLA program.

    The result is a pure function `(values, count, carry, *data) -> (values, carry)`, where
    `values` are those of the Keras `variables` that the step reads or assigns.
    """
    return _jax_loop(step, variables) if _JAX else _tensorflow_loop(step, variables)


def _jax_loop(step: Step, variables: Sequence[Any]) -> Loop:
    """Compile a repeated step with JAX, into a pure function of the Keras variables' values."""

    def run(values: list[Tensor], count: Tensor, carry: Tensor, *data: Tensor) -> Any:
        """Repeat the step `count` times, and return the variables' last values and the carry."""

        def body(index: Tensor, state: tuple[list[Tensor], Tensor]) -> Any:
            """Take one step with the variables bound to the values in `state`, and return both
            anew.
            """
            with keras.StatelessScope(list(zip(variables, state[0], strict=True))) as scope:
                result = step(index, state[1], *data)
            return [scope.get_current_value(variable) for variable in variables], result

        return jax.lax.fori_loop(0, count, body, (values, carry))

    compiled: Loop = jax.jit(run)
    return compiled


def _tensorflow_loop(step: Step, variables: Sequence[Any]) -> Loop:
    """Compile a repeated step with TensorFlow, into a function of the Keras variables' values."""

    def run(values: list[Tensor], count: Tensor, carry: Tensor, *data: Tensor) -> Any:
        """Load the values into the variables, repeat the step, and return them with the carry."""
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)
        carry = keras.ops.fori_loop(0, count, lambda index, c: step(index, c, *data), carry)
        return [tf.identity(variable.value) for variable in variables], carry

    compiled = tf.function(run, jit_compile=True, autograph=False)

    def call(values: list[Tensor], count: int, carry: Tensor, *data: Tensor) -> Any:
        """Run the compiled loop under a lock, since networks of one shape share its variables."""
        with _SHARED_VARIABLES:
            return compiled(values, tf.constant(count), carry, *data)

    return call


def loss_and_gradients(
    model: Any, inputs: Tensor, loss_of: Callable[[Tensor], Tensor]
) -> tuple[Tensor, list[Tensor]]:
    """Run the model in training mode, and return the loss and its gradient by each weight."""
    if not _JAX:
        with tf.GradientTape() as tape:
            loss = loss_of(model(inputs, training=True))
        return loss, tape.gradient(loss, model.trainable_variables)

    def forward(weights: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """Return the loss under these weights, and the dropout seeds after the pass."""
        seeds = [variable.value for variable in model.non_trainable_variables]
        outputs, seeds = model.stateless_call(weights, seeds, inputs, training=True)
        return loss_of(outputs), seeds

    weights = [variable.value for variable in model.trainable_variables]
    (loss, seeds), gradients = jax.value_and_grad(forward, has_aux=True)(weights)
    for variable, seed in zip(model.non_trainable_variables, seeds, strict=True):
        variable.assign(seed)
    return loss, gradients


@contextmanager
def double_precision() -> Iterator[None]:
    """Make the Keras layers that are built or called inside the block work in float64."""
    config = keras.config
    mode, floatx, policy = config.x64_mode(), config.floatx(), config.dtype_policy()
    config.set_x64_mode("explicit_x64")
    config.set_floatx("float64")
    config.set_dtype_policy("float64")
    try:
        yield
    finally:
        if _JAX and mode == "off":  # Keras turns this flag on, but leaves it to us to turn off.
            jax.config.update("jax_explicit_x64_dtypes", "warn")
        config.set_x64_mode(mode)
        config.set_floatx(floatx)
        config.set_dtype_policy(policy)
