"""Causal forecasts of oil temperature: each is made from what was known at its time.

- `baselines` are the simple forecasts to beat, and `naive` scores repeats on long series.
- `forecaster` is our own, and puts intervals around any method.
- `decomposed` forecasts the components of a series, as many papers do.
- `planned` and `cooling` forecast under a load that is known in advance.
- `overheating` finds a rise that the past does not explain.

Nothing is imported here, so that using the baselines does not depend on the forecaster's source.
"""
