"""The trials. Each is given training rows `X`, `y` and `bounded`, and rows to predict, `query`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hipot.trials.trial import Arrays
from oilpaper.anfis import fit_anfis


def fit_grids(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """Grids by query rows: what the plain recipe predicts, and where no rule fires."""
    predicted, uncovered, ranks = [], [], []
    for counts, mf in settings["grids"]:
        model = fit_anfis(
            arrays["X"],
            arrays["y"],
            lower_bound=arrays["bounded"],
            n_mfs=counts,
            mf=mf,
            order=settings["order"],
            epochs=settings["epochs"],
            plain=True,
        )
        output = model.predict(arrays["query"], uncovered=np.nan)
        uncovered.append(np.isnan(output))
        # MATLAB answers with the middle of the output's range there.
        predicted.append(np.where(uncovered[-1], np.mean(model.system.output_range), output))
        ranks.append((model.rank, model.parameters))
    return {
        "predicted": np.array(predicted),
        "uncovered": np.array(uncovered),
        "ranks": np.array(ranks),
    }


def fit_baselines(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """Predictions by model. The first two have no notion of a bound, and take it as a value."""
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.linear_model import LinearRegression

    X, y, query = arrays["X"], arrays["y"], arrays["query"]
    forest = RandomForestRegressor(random_state=settings["seed"])
    return {
        "linear": LinearRegression().fit(X, y).predict(query),
        "forest": forest.fit(X, y).predict(query),
        "regularised": fit_anfis(X, y, lower_bound=arrays["bounded"]).predict(query),
    }
