"""The fast path: Numba kernels that compute what Keras does, for the layers that they have.

They load no framework and compile no architecture. No new layer gets a kernel. From the top down:

- `programs`: builds a network from an architecture, and trains and runs it.
- `layers`: each layer's forward and backward pass over a batch.
- `kernels`: the compiled loops that the layers call.
- `formulas`: the arithmetic of cells and optimizers, which the loops apply to each value.
- `simd`: turns that arithmetic, and the matrix product, into vector instructions.
"""
