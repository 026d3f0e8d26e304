"""Networks on Keras, each loop compiled by XLA on TensorFlow or JAX."""
