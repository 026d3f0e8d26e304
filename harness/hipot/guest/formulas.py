"""Watches scores that a script works out itself, such as `np.mean((forecast - y[split:]) ** 2)`.

They show the true values and the final forecasts. Often no variable holds either.
"""

from typing import Any, Dict, Tuple

from . import tables
from .recording import Place, Recorder

_FEWEST_VALUES = 8


def _is_series(value: Any) -> bool:
    """A loss in the course of training carries a gradient."""
    has_rows = getattr(value, "ndim", isinstance(value, list))
    return bool(has_rows) and not getattr(value, "requires_grad", False)


class Formulas:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self._latest: Dict[Tuple[Place, ...], Tuple[int, Any, Any]] = {}

    def error(self, one: Any, other: Any) -> Any:
        """Stands in for `one - other`, where that looks like the error of a forecast."""
        recorder = self.recorder
        if recorder.calls and not recorder.depth and _is_series(one) and _is_series(other):
            pair = tables.as_rows(one), tables.as_rows(other)
            self._latest[recorder.stack()] = (len(recorder.calls), *pair)
        return one - other

    def _follows_forecasts(self, position: int) -> bool:
        """In the midst of them it is part of the method, as when each window is sifted."""
        before, after = (
            {call["stack"] for call in calls if call["kind"] == "predict"}
            for calls in (self.recorder.calls[:position], self.recorder.calls[position:])
        )
        return bool(before) and not before & after

    def finish(self) -> None:
        """Records the last use of each formula as a score."""
        for stack, (position, X, y) in self._latest.items():
            if X is None or y is None or X.shape != y.shape or len(X) < _FEWEST_VALUES:
                continue
            # Components that add up to their series are no forecast of it.
            same = (abs(X - y) <= 1e-5 * abs(X)).mean() > 0.95
            if not same and self._follows_forecasts(position):
                self.recorder.add("score", None, X, y, stack=stack, by_hand=True)
