"""Reference methods for oil-paper insulation: arrays in, arrays out.

The physics:

- `ageing` and `life`: the paper's degree of polymerization (DP), and the life that is left.
- `thermal`: oil and hot-spot temperatures under load, by IEC 60076-7.
- `dielectric`: polarization currents, and the conductivity that they show.
- `fleet`: simulated oil tests of many transformers.

The methods:

- `forecast`: forecasts of oil temperature. `lookahead` tests any forecaster for seeing the future.
- `emd` and `wavelets`: decompositions of a series.
- `anfis`, `networks` and `regression`: models that learn from data. `metrics` scores them.

`arrays`, `filters`, `windows` and `compiling` hold what those share.
"""
