"""Networks on our own Numba kernels, which need no framework and compile no architecture."""
