"""Adaptive neuro-fuzzy inference (Jang, IEEE Trans. SMC 23(3), 1993, doi:10.1109/21.256541).

Everything here needs NumPy alone, except `AnfisRegressor`, which loads scikit-learn when it is
first named, and `plot_memberships`, which loads matplotlib when it is called.

The modules:

- `system` is a Sugeno fuzzy system with its five layers, and `memberships` its curves.
- `training` has `fit_anfis`, which runs the learning of `hybrid` on a `grid` of rules.
- `model` is the trained result, and `estimator` wraps it for scikit-learn.
- `fis` reads and writes MATLAB's files.

A term is a fuzzy set on one input, such as "low". The premise of a rule is its IF part, one term
for each input, and the consequent is its THEN part, a constant or a linear function.
"""

from typing import TYPE_CHECKING

from oilpaper.anfis.fis import read_fis, write_fis
from oilpaper.anfis.memberships import KINDS, membership
from oilpaper.anfis.model import AnfisModel, plot_memberships
from oilpaper.anfis.system import (
    Input,
    Layers,
    MultiOutputSystem,
    OutOfCoverageError,
    Rule,
    SugenoSystem,
    Term,
)
from oilpaper.anfis.training import fit_anfis

if TYPE_CHECKING:
    from oilpaper.anfis.estimator import AnfisRegressor

__all__ = [
    "KINDS",
    "AnfisModel",
    "AnfisRegressor",
    "Input",
    "Layers",
    "MultiOutputSystem",
    "OutOfCoverageError",
    "Rule",
    "SugenoSystem",
    "Term",
    "fit_anfis",
    "membership",
    "plot_memberships",
    "read_fis",
    "write_fis",
]


def __getattr__(name: str) -> object:
    """Import `AnfisRegressor`, and so scikit-learn, only when it is first asked for."""
    if name == "AnfisRegressor":
        from oilpaper.anfis.estimator import AnfisRegressor

        return AnfisRegressor
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
