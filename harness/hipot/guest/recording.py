"""Collects what a script does in one run: its fits, forecasts and scores, and its variables.

`libraries` reports the script's calls of models to a `Recorder`, and the code that `rewriting` adds
reports its assignments, loops and subtractions. Whatever holds numbers is kept as a table: a
two-dimensional array of doubles with one row for each sample. Wide tables lose some columns, as
they serve only to show which rows differ between two runs.
"""

import array
import numbers
import re
import sys
from collections import OrderedDict
from contextlib import contextmanager
from types import FrameType
from typing import (
    TYPE_CHECKING,
    Any,
    Callable,
    Dict,
    Iterable,
    Iterator,
    List,
    Optional,
    Set,
    Tuple,
    TypeVar,
)

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

    FloatArray = NDArray[float64]
else:
    FloatArray = object

ScriptObject = Any
"""An object of the script or of one of its libraries, whose class cannot be imported here."""
PackedTable = Tuple[int, int, bytes]
"""A table's height, width and doubles: a form that depends on nobody's version of NumPy."""
SourceLine = Tuple[str, int]
"""A file, and the number of a line in it."""
Site = Tuple[str, int, str]
"""A file, a line, and the variable that the line sets. A `return` has an empty name."""
_Value = TypeVar("_Value")

SHORTEST_SERIES = 8
"""Fewer values than this are not taken for a series of measurements or forecasts."""
WIDEST_VARIABLE = 16
"""The most columns that are kept of a variable."""
_WIDEST_ARGUMENT = 64
_MOST_VARIABLE_BYTES = 300_000_000
_MOST_WHOLE_FITS = 40
_FEWEST_EPOCHS, _MOST_EPOCHS, _ENOUGH_BATCHES = 2, 25, 50
_NAME_OF_A_CHOICE = re.compile(r"best|optim(al|um)|chosen|selected|winner", re.IGNORECASE)


def as_array(value: ScriptObject) -> Optional[FloatArray]:
    """Copy an array, tensor, pandas object or list to an array of doubles, or else return None.

    A data frame loses its columns of text and dates. Nothing is converted before NumPy is loaded.
    """
    np = sys.modules.get("numpy")
    try:
        if hasattr(value, "select_dtypes"):
            if value.select_dtypes(["number"]).size:
                value = value.select_dtypes(["number", "bool"])
        elif hasattr(value, "detach"):
            value = value.detach().cpu().double().numpy()
        elif hasattr(value, "toarray"):
            value = value.toarray()
        elif isinstance(value, (list, tuple)):
            if not value or isinstance(value[0], (str, dict)):
                return None
            if hasattr(value[0], "detach"):
                value = [as_array(item) for item in value]
        elif not hasattr(value, "shape") or callable(value):
            return None
        # These kinds are complex numbers, durations, dates and text.
        if np is None or getattr(getattr(value, "dtype", None), "kind", "f") in "cmMSU":
            return None
        copy: FloatArray = np.array(value, dtype="float64")
        return copy
    except Exception:  # It holds something else, or is a symbol of a graph.
        return None


def as_table(value: object) -> Optional[FloatArray]:
    """Return an array-like value in two dimensions, its first axis as rows, or None if it is empty.

    A value that does not hold numbers gives None as well.
    """
    values = as_array(value)
    if values is None or not values.size:
        return None
    return values.reshape(len(values) if values.ndim else 1, -1)


def side_by_side(value: object) -> Optional[FloatArray]:
    """Join a network's several inputs or outputs, given as a list or dictionary, into one table.

    A single array becomes a table by itself. Parts of another length than the first are left out.
    """
    parts = list(value.values()) if isinstance(value, dict) else value
    if not (isinstance(parts, (list, tuple)) and parts and getattr(parts[0], "ndim", 0) >= 1):
        return as_table(value)
    tables = [table for table in map(as_table, parts) if table is not None]
    if not tables:
        return None
    import numpy as np

    return np.hstack([table for table in tables if len(table) == len(tables[0])])


def narrowed(table: FloatArray, widest: int = _WIDEST_ARGUMENT) -> FloatArray:
    """Cut a table down to `widest` columns: its first and last ones, and an even spread between."""
    if table.shape[1] <= widest:
        return table
    import numpy as np

    width, edge = table.shape[1], widest // 4
    between = np.linspace(edge, width - edge - 1, widest - 2 * edge).astype(int)
    return table[:, np.r_[:edge, between, width - edge : width]]


def _thinned(table: FloatArray) -> FloatArray:
    """Cut a long table down to its first and last 64 rows, with the mean of all rows between."""
    if len(table) <= 130:
        return table
    import numpy as np

    return np.vstack([table[:64], table.mean(axis=0), table[-64:]])


def _packed(table: Optional[FloatArray]) -> Optional[PackedTable]:
    """Return a table's height, width and bytes, for pickling. None stays None."""
    return None if table is None else (table.shape[0], table.shape[1], table.tobytes())


def _packed_list(value: ScriptObject) -> Optional[PackedTable]:
    """Pack a list of numbers, or of equally long lists of them, without NumPy; else return None."""
    try:
        rows = [row if isinstance(row, (list, tuple)) else [row] for row in value[:]]
        doubles = array.array("d", (number for row in rows for number in row))
    except (TypeError, KeyError):
        return None
    is_rectangular = isinstance(value, (list, tuple)) and len(set(map(len, rows))) == 1
    return (len(rows), len(rows[0]), doubles.tobytes()) if is_rectangular else None


def _packed_variable(value: object, *, longest_axis_first: bool) -> Optional[PackedTable]:
    """Pack a variable's numbers as a narrow table, or return None if it holds no array of them.

    With `longest_axis_first`, an array of modes by samples becomes one of samples by modes.
    """
    if "numpy" not in sys.modules:
        return _packed_list(value)
    values = as_array(value)
    if values is None or values.size < 2:
        return None
    values = values.squeeze()
    if longest_axis_first:
        values = values.swapaxes(0, values.shape.index(max(values.shape)))
    return _packed(narrowed(values.reshape(len(values), -1), WIDEST_VARIABLE))


def _choice_as_text(value: ScriptObject, depth: int = 0) -> str:
    """Describe the model or settings in a variable, as text to be compared between runs.

    Numbers with many digits are left out, since a score may change while the choice stays. A series
    is described by its first value, which tells one model's forecasts from another's.
    """
    if hasattr(value, "get_params") and not isinstance(value, type):
        value = value.get_params(deep=False)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, tuple)) and len(value) <= 60 and depth < 2:
        return " ".join(_choice_as_text(item, depth + 1) for item in value)
    if isinstance(value, float):
        return repr(float(value)) if float(f"{value:.2g}") == value else ""
    if isinstance(value, str):
        return re.sub(r"\d*\.\d{3,}", "", value)
    if isinstance(value, numbers.Integral):
        return str(value)
    table = as_table(value)
    return f"{table[0, 0]:.4g}" if table is not None and len(table) >= SHORTEST_SERIES else ""


def _is_plain_array(value: object) -> bool:
    """Return whether a value is a list or an array with no gradient, unlike a loss in training."""
    has_rows = getattr(value, "ndim", isinstance(value, list))
    return bool(has_rows) and not getattr(value, "requires_grad", False)


class RecordedCall:
    """A `fit` of `y` to `X`, a `predict` that gave `y` for `X`, or a `score` of `y` against `X`.

    A table is None where it could not be seen. `hipot.leaks.runs.ModelCall` explains the fields.
    """

    _TABLES = ("X", "y", "validation", "target")

    def __init__(
        self,
        kind: str,
        model: int,
        stack: Tuple[SourceLine, ...],
        X: Optional[FloatArray],
        y: Optional[FloatArray],
    ) -> None:
        self.kind, self.model, self.stack, self.X, self.y = kind, model, stack, X, y
        self.validation: Optional[FloatArray] = None
        self.target: Optional[FloatArray] = None
        self.estimator_class = ""
        self.is_subtraction = False
        self.is_batch = False
        """Whether it is one step of a training loop that the script itself runs."""
        self.rows_before_thinning: Optional[int] = None

    def packed(self) -> Dict[str, object]:
        """Return the call's fields by name, with its tables packed for pickling."""
        fields = vars(self).items()
        return {name: _packed(value) if name in self._TABLES else value for name, value in fields}


class Recorder:
    """Keeps the calls and variables of one run of a script, and limits its training loops.

    `is_user_code` tells the paths of the script's own modules from those of libraries. `training`
    is how much the script may train: `skipped`, `short` or `full`.
    """

    def __init__(self, is_user_code: Callable[[str], bool], training: str) -> None:
        """Start an empty record of a script's calls and variables."""
        self._is_user_code, self.training = is_user_code, training
        self.skipped_training = self.shortened_training = False
        self.library_depth = 0
        """How many intercepted calls are under way. Nothing is recorded from within one."""
        self.calls: List[RecordedCall] = []
        self.first_values: List[Tuple[Site, int, PackedTable]] = []
        """The first array that each line assigned, with the number of calls before it."""
        self.callers: Dict[Site, SourceLine] = {}
        """For an argument of one of the script's functions, the line that first passed it."""
        self._latest_values: Dict[Site, object] = OrderedDict()
        self._names_of_choices: Set[str] = set()
        self._variable_bytes = 0
        self._models: Dict[int, Tuple[int, object]] = {}
        self._fits: List[Tuple[int, float]] = []
        """For each fit or batch, its model's number and the sum of its inputs."""
        self._batches_trained = 0
        self._subtractions: Dict[
            Tuple[SourceLine, ...], Tuple[int, Optional[FloatArray], Optional[FloatArray]]
        ] = {}
        """For each line's latest subtraction, the number of calls before it, and its operands."""

    @contextmanager
    def in_library(self) -> Iterator[None]:
        """Suspend recording for a block, as what a library calls is no call of the script's."""
        self.library_depth += 1
        try:
            yield
        finally:
            self.library_depth -= 1

    def _stack(self) -> Tuple[SourceLine, ...]:
        """Return the lines of the user's code that are on the call stack, the innermost first."""
        frame: Optional[FrameType] = sys._getframe()
        lines = []
        while frame:
            if self._is_user_code(frame.f_code.co_filename):
                lines.append((frame.f_code.co_filename, frame.f_lineno))
            frame = frame.f_back
        return tuple(lines)

    def add_call(
        self, kind: str, model: object, X: Optional[FloatArray], y: Optional[FloatArray]
    ) -> RecordedCall:
        """Record a `fit`, `predict` or `score` at the script's current line, and return the entry.

        Models are numbered in the order in which they are first seen.
        """
        # The model is kept, so that no later one gets its address.
        number, _ = self._models.setdefault(id(model), (len(self._models), model))
        X, y = (None if table is None else narrowed(table) for table in (X, y))
        call = RecordedCall(kind, number, self._stack(), X, y)
        self.calls.append(call)
        return call

    def add_fit(
        self,
        model: object,
        X: Optional[FloatArray],
        y: Optional[FloatArray],
        validation: Optional[FloatArray],
    ) -> None:
        """Record that a model is fitted in one call, with any data that stops its training early.

        A script may fit thousands of times, so later fits keep only the ends of their tables.
        """
        call = self.add_call("fit", model, X, y)
        call.validation = validation
        if len(self._fits) > _MOST_WHOLE_FITS and call.X is not None and call.y is not None:
            call.rows_before_thinning = len(call.X)
            call.X, call.y = _thinned(call.X), _thinned(call.y)
        self._count_training(call, _ENOUGH_BATCHES)

    def mark_as_batch(self, call: RecordedCall) -> None:
        """Count a recorded call as one step of a training loop that the script itself runs."""
        call.kind, call.is_batch = "fit", True
        self._count_training(call, 1)

    def _count_training(self, fit: RecordedCall, batches: int) -> None:
        """Add a fit, worth this many batches, to the tally by which loops of epochs are ended."""
        self._fits.append((fit.model, 0.0 if fit.X is None else float(fit.X.sum())))
        self._batches_trained += batches

    def add_target(self, target: Optional[FloatArray]) -> None:
        """Attach true values to the latest call, if that gave forecasts of as many rows."""
        call = self.calls[-1] if self.calls else None
        if target is not None and call and call.kind == "predict" and call.y is not None:
            rows = len(call.y)
            if len(target) == rows or rows == 1:
                call.target = narrowed(target.reshape(rows, -1))

    def note_value(self, site: Site, value: _Value, is_choice: bool = False) -> _Value:
        """Note a value that a line of the script assigns or returns, and give it back unchanged.

        The line's first value is copied, and its latest is held on to. `is_choice` says that the
        line picks the best of several, as `argmin` does.
        """
        if not self.library_depth:
            if site not in self._latest_values and self._variable_bytes < _MOST_VARIABLE_BYTES:
                table = _packed_variable(value, longest_axis_first=True)
                if table:
                    self.first_values.append((site, len(self.calls), table))
                    self._variable_bytes += len(table[2])
            self._latest_values.pop(site, None)
            self._latest_values[site] = value
            if is_choice:
                self._names_of_choices.add(site[2])
        return value

    def note_argument(self, site: Site, value: object) -> None:
        """Note the value passed to one of the script's functions, and the line that passed it."""
        if not self.library_depth and site not in self._latest_values:
            self.callers[site] = self._stack()[:2][-1]
        self.note_value(site, value)

    def subtract(self, left: ScriptObject, right: ScriptObject) -> object:
        """Return `left - right`, and keep both arrays, as they may be forecasts and true values.

        Often no variable holds either, as in `np.mean((model.predict(X) - y[split:]) ** 2)`.
        """
        may_be_score = self.calls and not self.library_depth
        if may_be_score and _is_plain_array(left) and _is_plain_array(right):
            self._subtractions[self._stack()] = len(self.calls), as_table(left), as_table(right)
        return left - right

    def _follows_forecasts(self, position: int) -> bool:
        """Return whether, after this many calls, some lines had forecast and none would again.

        A subtraction amid the forecasts is part of the method, as when each window is decomposed.
        """
        before, after = (
            {call.stack for call in calls if call.kind == "predict"}
            for calls in (self.calls[:position], self.calls[position:])
        )
        return bool(before) and not before & after

    def add_subtractions_as_scores(self) -> None:
        """Record as a score each line's last subtraction of two series that follows forecasts."""
        for stack, (position, X, y) in self._subtractions.items():
            if X is None or y is None or X.shape != y.shape or len(X) < SHORTEST_SERIES:
                continue
            # Components that add up to their series are no forecast of it.
            are_same = (abs(X - y) <= 1e-5 * abs(X)).mean() > 0.95
            if not are_same and self._follows_forecasts(position):
                call = self.add_call("score", None, X, y)
                call.stack, call.is_subtraction = stack, True

    def limit_epochs(self, mentions_epochs: bool, items: Iterable[object]) -> Iterator[object]:
        """Yield the items of a `for` loop of the script, but stop early if its rounds are epochs.

        They are if each trains the same models on the same rows. Where the loop's first line
        `mentions_epochs`, the same models suffice. Full training is never cut short.
        """
        batches_at_start = self._batches_trained
        previous_models: Optional[Set[int]] = None
        previous_sum = 0.0
        for rounds, item in enumerate(items, 1):
            fits_before = len(self._fits)
            yield item
            fits = self._fits[fits_before:]
            if not fits or self.training == "full":
                continue
            models, input_sum = {model for model, _ in fits}, sum(total for _, total in fits)
            has_same_rows = abs(input_sum - previous_sum) <= 1e-9 * abs(input_sum)
            is_epoch = models == previous_models and (mentions_epochs or has_same_rows)
            previous_models, previous_sum = models, input_sum
            counts_epochs = mentions_epochs and isinstance(items, range)
            if self.training == "skipped" and (is_epoch or counts_epochs):
                self.skipped_training = True
                return
            batches = self._batches_trained - batches_at_start
            is_enough = rounds >= _MOST_EPOCHS or batches >= _ENOUGH_BATCHES
            if is_epoch and rounds >= _FEWEST_EPOCHS and is_enough:
                self.shortened_training = True
                if isinstance(items, range):  # Scripts save and report in their last epoch.
                    yield from items[rounds:][-1:]
                return

    def variables(self) -> Dict[str, object]:
        """Return the latest value that the script gave to each name, in any of its functions."""
        return {name: value for (_, _, name), value in self._latest_values.items()}

    def latest_tables(self) -> List[Tuple[Site, PackedTable]]:
        """Return the last array that each line gave to a variable, packed, the oldest first."""
        packed_by_id: Dict[int, Optional[PackedTable]] = {}
        tables = []
        for site, value in list(self._latest_values.items()):
            if site[2]:
                if id(value) not in packed_by_id:
                    packed_by_id[id(value)] = _packed_variable(value, longest_axis_first=False)
                table = packed_by_id[id(value)]
                if table:
                    tables.append((site, table))
        return tables

    def choices(self) -> Dict[str, Tuple[SourceLine, str]]:
        """Return each variable that holds a choice, such as `best_k`, with its line and its value.

        The value is given as text that is the same in two runs if the choice is.
        """
        return {
            name: ((file, line), _choice_as_text(value))
            for (file, line, name), value in list(self._latest_values.items())
            if _NAME_OF_A_CHOICE.search(name) or name in self._names_of_choices
        }
