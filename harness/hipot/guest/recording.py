"""What is kept of one run of a script: its fits, forecasts, scores and variables."""

import numbers
import re
import sys
from collections import OrderedDict
from contextlib import contextmanager
from typing import Any, Callable, Dict, Iterable, Iterator, List, Optional, Set, Tuple

from . import tables

Place = Tuple[str, int]
Call = Dict[str, Any]

_CHOSEN = re.compile(r"best|optim(al|um)|chosen|selected|winner", re.IGNORECASE)
_FEWEST_EPOCHS, _MOST_EPOCHS, _ENOUGH_STEPS = 2, 25, 50
_WHOLE_FITS = 40
_MOST_VARIABLE_BYTES = 300_000_000


def _settings(value: Any, depth: int = 0) -> str:
    """What a variable says was chosen, without the measured numbers that it may hold as well."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        value = value.get_params(deep=False)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, tuple)) and len(value) <= 60 and depth < 2:
        return " ".join(_settings(item, depth + 1) for item in value)
    if isinstance(value, float):
        return repr(float(value)) if float(f"{value:.2g}") == value else ""
    if isinstance(value, str):
        return re.sub(r"\d*\.\d{3,}", "", value)
    if isinstance(value, numbers.Integral):
        return str(value)
    rows = tables.as_rows(value)
    return f"{rows[0, 0]:.4g}" if rows is not None and len(rows) >= 8 else ""


class Recorder:
    """`training` is `skipped`, `short` or `full`."""

    def __init__(self, is_own_code: Callable[[str], bool], training: str) -> None:
        self._is_own_code, self.training = is_own_code, training
        self.calls: List[Call] = []
        self.depth = 0
        self.skipped = self.shortened = False
        self._models: Dict[int, Tuple[int, Any]] = {}
        self._steps: List[Tuple[int, float]] = []
        self._first: List[Tuple[Any, int, tables.Packed]] = []
        self._latest: Dict[Tuple[str, int, str], Any] = OrderedDict()
        self._picked: Set[str] = set()
        self._origins: Dict[Tuple[str, int, str], Place] = {}
        self._bytes = self._work = 0

    @contextmanager
    def within(self) -> Iterator[None]:
        """What a library calls on its own is no call of the script's."""
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1

    def stack(self) -> Tuple[Place, ...]:
        """The script's lines that led here, the innermost first."""
        frame: Any = sys._getframe()
        places = []
        while frame:
            if self._is_own_code(frame.f_code.co_filename):
                places.append((frame.f_code.co_filename, frame.f_lineno))
            frame = frame.f_back
        return tuple(places)

    def number(self, model: Any) -> int:
        """The model is kept, so that no later one gets its address."""
        return self._models.setdefault(id(model), (len(self._models), model))[0]

    def add(self, kind: str, model: Any, X: Any, y: Any, **more: Any) -> Call:
        """A `fit` of `y`, a `predict` that gave `y`, or a `score` of `y` against `X`."""
        call = {"kind": kind, "model": self.number(model), "stack": self.stack()}
        call.update(X=tables.narrowed(X), y=tables.narrowed(y), **more)
        many = kind == "fit" and len(self._steps) > _WHOLE_FITS and not more.get("batch")
        if many and X is not None and y is not None:
            call.update(X=tables.thinned(call["X"]), y=tables.thinned(call["y"]), rows=len(X))
        self.calls.append(call)
        if kind == "fit":
            self.trained(call)
        return call

    def scored_against(self, target: Any) -> None:
        """The true values for the latest forecasts, if they are as many."""
        call = self.calls[-1] if self.calls else {}
        if target is not None and call.get("kind") == "predict" and call["y"] is not None:
            rows = len(call["y"])
            if len(target) == rows or rows == 1:
                call["target"] = tables.narrowed(target.reshape(rows, -1))

    def trained(self, call: Call) -> None:
        call["kind"] = "fit"
        self._steps.append((call["model"], 0.0 if call["X"] is None else float(call["X"].sum())))
        self._work += 1 if call.get("batch") else _ENOUGH_STEPS

    def saw(self, site: Tuple[str, int, str], value: Any, picked: bool = False) -> Any:
        """Keeps a copy of a variable's first value at each line, and a hold on its latest."""
        if not self.depth:
            if site not in self._latest and self._bytes < _MOST_VARIABLE_BYTES:
                table = tables.packed_variable(value, longest_first=True)
                if table:
                    self._first.append((site, len(self.calls), table))
                    self._bytes += len(table[2])
            self._latest.pop(site, None)
            self._latest[site] = value
            if picked:
                self._picked.add(site[2])
        return value

    def given(self, site: Tuple[str, int, str], value: Any) -> None:
        """A function's argument, which was worked out at the line that called it."""
        if not self.depth and site not in self._latest:
            self._origins[site] = self.stack()[:2][-1]
        self.saw(site, value)

    def loop(self, named: bool, items: Iterable[Any]) -> Iterator[Any]:
        """Ends a loop over epochs: one whose rounds train the same models on the same rows."""
        began = self._work
        before: Optional[Tuple[Set[int], float]] = None
        for done, item in enumerate(items, 1):
            start = len(self._steps)
            yield item
            if start == len(self._steps) or self.training == "full":
                continue
            steps = self._steps[start:]
            models, total = {model for model, _ in steps}, sum(part for _, part in steps)
            same_rows = before is not None and abs(total - before[1]) <= 1e-9 * abs(total)
            repeats = before is not None and models == before[0] and (named or same_rows)
            before = models, total
            if self.training == "skipped" and (repeats or (named and isinstance(items, range))):
                self.skipped = True
                return
            enough = done >= _MOST_EPOCHS or self._work - began >= _ENOUGH_STEPS
            if repeats and done >= _FEWEST_EPOCHS and enough:
                self.shortened = True
                # Scripts save and report in their last epoch.
                yield from items[done:][-1:] if isinstance(items, range) else ()
                return

    def variables(self) -> Dict[str, Any]:
        """Return the latest value that the script gave to each name, in any of its functions."""
        return {site[2]: value for site, value in self._latest.items()}

    def finished(self) -> Dict[str, Any]:
        """All of it, in Python's own types."""
        latest = [(site, value) for site, value in self._latest.items() if site[2]]
        by_value = {id(value): value for _, value in latest}
        packed = {key: tables.packed_variable(one, False) for key, one in by_value.items()}
        arrays = ("X", "y", "validation", "target")
        return {
            "calls": [
                {key: tables.packed(one) if key in arrays else one for key, one in call.items()}
                for call in self.calls
            ],
            "first": self._first,
            "origins": self._origins,
            "latest": [(site, packed[id(value)]) for site, value in latest if packed[id(value)]],
            "chosen": {
                site[2]: (site[:2], _settings(value))
                for site, value in latest
                if _CHOSEN.search(site[2]) or site[2] in self._picked
            },
            "skipped": self.skipped,
            "shortened": self.shortened,
        }
