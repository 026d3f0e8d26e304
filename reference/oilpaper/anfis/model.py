"""A trained ANFIS: a Sugeno system with prediction intervals, its JSON form and its plot.

An interval is a multiple of the spread, which is the typical error near the rules that fire. The
multiple comes from the errors on data that the fit had left out.
"""

import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.anfis.memberships import CLIPPED_DSIGMF
from oilpaper.anfis.system import SugenoSystem
from oilpaper.arrays import BoolArray, FloatArray, finite, positive

if TYPE_CHECKING:
    from matplotlib.figure import Figure


FORMAT = 2


@dataclass(frozen=True)
class AnfisModel:
    """A trained Sugeno system, with what it needs to give prediction intervals."""

    system: SugenoSystem
    training_ranges: tuple[tuple[float, float], ...]
    """The lowest and highest value of each input in training."""
    rule_spreads: tuple[float, ...]
    """The typical error near each rule, which is wider where the data were few."""
    held_out_errors: tuple[float, ...]
    """Sorted sizes of the errors on units left out of the least squares, in spreads."""
    rank: int
    """How many independent combinations of the consequent parameters the data determine."""
    history: tuple[float, ...]
    """The training RMSE at each epoch."""

    def __post_init__(self) -> None:
        """Refuse ranges or spreads that do not fit the system, and errors that are not sorted."""
        ranges = finite(self.training_ranges, name="training_ranges")
        spreads = positive(self.rule_spreads, name="rule_spreads")
        errors = finite(self.held_out_errors, name="held_out_errors")
        if ranges.shape != (len(self.system.inputs), 2) or len(spreads) != len(self.system.rules):
            raise ValueError("training_ranges and rule_spreads do not fit the system")
        if not errors.size or (np.diff(errors, prepend=0) < 0).any():
            raise ValueError("held_out_errors must rise from zero or more")

    @property
    def parameters(self) -> int:
        """Return the number of consequent parameters, to compare with `rank`."""
        return sum(len(rule.coefficients) for rule in self.system.rules)

    def predict(self, X: ArrayLike, *, uncovered: float | None = None) -> FloatArray:
        """Return the estimate at each row, or `uncovered` where no rule of a plain model fires."""
        return self.system.predict(X, uncovered=uncovered)

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> tuple[FloatArray, FloatArray]:
        """Return the low and high ends between which a share `level` of new targets should lie."""
        if not 0 < level < 1:
            raise ValueError(f"level is {level}, but must be between 0 and 1")
        centre = self.predict(X)
        half_width = self._multiple(level) * self._spread.predict(X)
        return centre - half_width, centre + half_width

    def outside_training_range(self, X: ArrayLike) -> BoolArray:
        """Tell, as [rows, inputs], which values lie beyond all that training saw."""
        rows, (low, high) = finite(X, name="X"), np.transpose(self.training_ranges)
        return np.asarray((rows < low) | (rows > high))

    def to_dict(self) -> dict[str, Any]:
        """Return the model as JSON values, with a format version."""
        return dict(json.loads(json.dumps({"format": FORMAT, **asdict(self)})))

    @classmethod
    def from_dict(cls, stored: object) -> "AnfisModel":
        """Rebuild a model from what `to_dict` gave. A `ValueError` names any wrong field."""
        from pydantic import TypeAdapter, ValidationError

        version = stored.get("format") if isinstance(stored, dict) else None
        if version not in (1, FORMAT):
            raise ValueError(f"the model's format is {version!r}, but must be 1 or {FORMAT}")
        try:
            model = TypeAdapter(cls).validate_python(stored)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, ("model", *first["loc"])))
            raise ValueError(f"{place}: {first['msg'].removeprefix('Value error, ')}") from None
        return replace(model, system=_from_format_1(model.system)) if version == 1 else model

    @cached_property
    def _spread(self) -> SugenoSystem:
        """Return a system with the same premises, whose output is the typical error at a point."""
        pairs = zip(self.system.rules, self.rule_spreads, strict=True)
        rules = tuple(replace(rule, coefficients=(spread,)) for rule, spread in pairs)
        return replace(self.system, rules=rules)

    def _multiple(self, level: float) -> float:
        """Return how many spreads each way an interval must reach to hold this share of errors."""
        errors = self.held_out_errors
        # A new error falls below the k-th smallest of n with probability k / (n + 1).
        levels = np.arange(len(errors) + 1) / (len(errors) + 1)
        if level > levels[-1]:  # beyond the largest error seen: an exponential tail
            return float(errors[-1] * np.log1p(-level) / np.log1p(-levels[-1]))
        return float(np.interp(level, levels, (0, *errors)))


def _from_format_1(system: SugenoSystem) -> SugenoSystem:
    """Give a system of format 1 the clipped difference of sigmoids that it was trained with."""
    inputs = []
    for x in system.inputs:
        terms = (replace(t, kind=CLIPPED_DSIGMF) if t.kind == "dsigmf" else t for t in x.terms)
        inputs.append(replace(x, terms=tuple(terms)))
    return replace(system, inputs=tuple(inputs))


class _Estimator(Protocol):
    """A fitted `AnfisRegressor`, described without importing scikit-learn."""

    model_: AnfisModel


Fitted = SugenoSystem | AnfisModel | _Estimator


def system_of(model: Fitted) -> SugenoSystem:
    """Return the fuzzy system within a fitted model or estimator, or the system that is given."""
    inner = getattr(model, "model_", model)
    system = getattr(inner, "system", inner)
    if not isinstance(system, SugenoSystem):
        raise ValueError(f"model is a {type(model).__name__} with no fuzzy system; is it fitted?")
    return system


def plot_memberships(model: Fitted) -> "Figure":
    """Draw a matplotlib figure with a panel for each input, showing its terms over its range."""
    from matplotlib.figure import Figure

    inputs = system_of(model).inputs
    columns = min(len(inputs), 2)
    rows = -(-len(inputs) // columns)
    figure = Figure(figsize=(4.5 * columns, 2.6 * rows), layout="constrained")
    for number, x in enumerate(inputs, 1):
        axes = figure.add_subplot(rows, columns, number)
        points = np.linspace(*x.range, 500)
        for term in x.terms:
            axes.plot(points, term.curve(points)[0], label=term.name.replace("$", r"\$"))
        axes.set(xlabel=x.name.replace("$", r"\$"), ylabel="membership", ylim=(-0.03, 1.03))
        if x.terms:
            axes.legend(fontsize="small")
    return figure
