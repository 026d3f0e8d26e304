"""Which rows of a table differ between two runs, and whether only by a change of scale.

Sorts what a script predicted into streams: the forecasts that one model gave for one span.

How one stream of forecasts responded to a change of the data.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hipot.leaks.datafile import SHORTEST_SERIES, DataStretch, RowFinder
from hipot.leaks.runs import CallKey, ModelCall, ScriptRun, SourceLine, VariableSite
from hipot.word_lists import word_lists
from oilpaper.arrays import FloatArray

Mask = NDArray[np.bool_]


def _finite(table: FloatArray) -> FloatArray:
    return np.where(np.isfinite(table), table, 0.0)


def moved(before: FloatArray, after: FloatArray | None, slack: float = 1.0) -> Mask:
    """By more than single-precision rounding. A row that is gone has moved."""
    if after is None or after.shape != before.shape:
        return np.ones(len(before), bool)
    if not before.size or before.tobytes() == after.tobytes():
        return np.zeros(len(before), bool)
    known = _finite(before)
    size, spread = np.abs(known).max(axis=0), known.std(axis=0)
    rounding = np.minimum(1e-6 * size, np.where(spread, 1e-3 * spread, np.inf))
    with np.errstate(invalid="ignore"):
        near = np.abs(after - before) <= slack * rounding + 1e-12 * size.max()
    same = near | (before == after) | (np.isnan(before) & np.isnan(after))
    return np.asarray(~same.all(axis=1))


def moved_columns(before: FloatArray, after: FloatArray | None) -> Mask:
    same = after is not None and after.shape == before.shape
    pairs = zip(before.T, after.T, strict=True) if after is not None and same else ()
    return np.array([bool(moved(x[:, None], y[:, None]).any()) for x, y in pairs] or [False])


@dataclass(frozen=True)
class Rescaling:
    """For each column, `after = slope * before + offset`."""

    slope: FloatArray
    offset: FloatArray

    @classmethod
    def between(cls, before: FloatArray, after: FloatArray | None) -> "Rescaling":
        """The one that most rows follow, whatever happened to the others."""
        slope, offset = np.ones(before.shape[1]), np.zeros(before.shape[1])
        if after is not None and after.shape == before.shape:
            some = slice(None, None, len(before) // 2000 + 1)
            for at, (x, y) in enumerate(zip(before[some].T, after[some].T, strict=True)):
                slope[at], offset[at] = _line(x, y)
        return cls(slope, offset)

    def undone(self, after: FloatArray | None) -> FloatArray | None:
        if after is None or self.slope.size not in (1, after.shape[1]):
            return after
        return (after - self.offset) / self.slope

    def moved(self, before: FloatArray, after: FloatArray | None) -> Mask:
        """The rows that it does not account for."""
        return moved(before, self.undone(after), slack=30)


def _line(x: FloatArray, y: FloatArray) -> tuple[float, float]:
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    if np.mean(x == y if x.size else 1) > 0.5 and np.unique(x[x == y]).size != 1:
        return 1.0, 0.0
    apart = np.diff(x) != 0
    if not apart.any():
        return 1.0, float(np.median(y - x))
    left = y - np.median(np.diff(y)[apart] / np.diff(x)[apart]) * x
    near = np.abs(left - np.median(left))
    near = near <= 5 * np.median(near) + 1e-6 * np.abs(y).max()
    x, y = x[near], y[near]
    slope = float((x - x.mean()) @ (y - y.mean()) / x.var() / x.size) if np.ptp(x) else 0.0
    return (slope, float(y.mean() - slope * x.mean())) if slope > 0 else (1.0, 0.0)


def moved_apart_from_scale(before: FloatArray, after: FloatArray | None) -> Mask:
    plain = moved(before, after)
    return plain & Rescaling.between(before, after).moved(before, after) if plain.any() else plain


_WORDS = word_lists("leaks")


def _may_hold_truth(variable: str) -> bool:
    return not _WORDS["input_or_forecast_variable"].find(variable)


def _is_named_as_truth(variable: str) -> bool:
    return bool(_WORDS["truth_variable"].find(variable)) and _may_hold_truth(variable)


def _is_named_as_forecast(variable: str) -> bool:
    is_derived = _WORDS["derived_from_forecast_variable"].find(variable)
    return bool(_WORDS["forecast_variable"].find(variable)) and not is_derived


def stacked(base: Sequence[ModelCall], run: ScriptRun, part: str) -> FloatArray:
    """The `X` or `y` of the same calls in a run, as one table. Infinite where they are gone."""
    shapes = [getattr(call, part).shape for call in base]
    table = np.zeros((sum(rows for rows, _ in shapes), max(width for _, width in shapes)))
    at = 0
    for call, (rows, width) in zip(base, shapes, strict=True):
        found = getattr(run.calls.get(call.key), part, None)
        same = found is not None and found.shape == (rows, width)
        table[at : at + rows, :width] = found if same else np.inf
        at += rows
    return table


def _correlations(values: FloatArray, table: FloatArray) -> FloatArray:
    x, columns = values - values.mean(), table - table.mean(axis=0)
    with np.errstate(all="ignore"):
        found = x @ columns / np.linalg.norm(x) / np.linalg.norm(columns, axis=0)
    return np.asarray(np.nan_to_num(found))


@dataclass(frozen=True, eq=False)
class ForecastStream:
    """From a `model`, a `score`'s arguments, a `variable` named so, or what the user `watched`."""

    source: Literal["model", "score", "variable", "watched"]
    base: ScriptRun
    calls: Sequence[ModelCall] = ()
    argument: Literal["X", "y"] = "y"
    """Which table of the calls holds the forecasts."""
    site: VariableSite | None = None
    """Where a `variable` got its value."""
    columns: Sequence[int] = ()
    """Which columns of what was `watched` are forecasts."""
    kept: Mask | None = None
    """Leaves out what a model predicted for the very rows that it was fitted to."""
    truths: list[DataStretch] = field(default_factory=list)
    """The rows that it may be forecasting: those of each variable that could be their truth."""

    def table(self, run: ScriptRun, part: str = "") -> FloatArray:
        """The forecasts in a run, or the part that is asked for."""
        if self.calls:
            table = stacked(self.calls, run, part or self.argument)
        else:
            before, after = (
                version.latest.get(self.site) if self.site else version.watched
                for version in (self.base, run)
            )
            assert before is not None
            table = after if after is not None and after.shape == before.shape else before + np.inf
            table = table[:, :0] if part else table if self.site else table[:, self.columns]
        return table if self.kept is None else table[self.kept]

    @property
    def other_argument(self) -> Literal["X", "y"]:
        """The table of a score against which its forecasts are set."""
        return "X" if self.argument == "y" else "y"

    @cached_property
    def forecasts(self) -> FloatArray:
        return self.table(self.base)

    @cached_property
    def inputs(self) -> FloatArray:
        return self.table(self.base, "X")

    def __len__(self) -> int:
        return len(self.forecasts)

    def targets(self, run: ScriptRun) -> list[FloatArray | None]:
        """All that it may be scored against, in a run, be that a copy of the data or not."""
        tables: list[FloatArray | None] = [self.table(run, "target")]
        for site, table in self.base.latest.items():
            if len(table) == len(self) and _is_named_as_truth(site.variable):
                tables.append(run.latest.get(site))
        for call in self.base.calls.values():
            if call.key.kind == "score" and len(call.y) == len(self):
                tables += [stacked([call], run, part) for part in "Xy"]
        return tables

    @property
    def is_forecast(self) -> bool:
        """Of a score whose truth was not found in the data, either argument may be the truth."""
        return self.source != "score" or bool(self.truths)

    @property
    def one_by_one(self) -> bool:
        return self.source == "model" and all(len(call.y) == 1 for call in self.calls)

    @cached_property
    def recursive(self) -> bool:
        """Each forecast is an input of the next."""
        earlier, later = self.forecasts[:-1, 0], self.inputs[1:]
        if not (self.one_by_one and later.size):
            return False
        fed = np.isclose(later, earlier[:, None], rtol=1e-5, atol=0).any(axis=1).mean() > 0.8
        return bool(fed or (len(later) > 3 and _correlations(earlier, later).max() > 1 - 1e-8))


def _groups(run: ScriptRun) -> Iterator[list[ModelCall]]:
    """Calls from one line join if they are batches for one model, or steps of a walk forward."""
    by_model: dict[tuple[tuple[SourceLine, ...], int, CallKey | None], list[ModelCall]] = (
        defaultdict(list)
    )
    for call in run.calls.values():
        if call.key.kind == "predict" and call.y.size:
            by_model[call.key.stack, call.model, call.fit].append(call)
    steps: dict[tuple[SourceLine, ...], list[ModelCall]] = defaultdict(list)
    for (stack, *_), calls in by_model.items():
        stream = ForecastStream("model", run, calls)
        if stream.one_by_one and (len(calls) < SHORTEST_SERIES or stream.recursive):
            steps[stack] += calls
        # A loop over the training, validation and test spans: few calls, and no size of a batch.
        elif len(calls) <= 3 and len(calls[0].y).bit_count() > 1:
            yield from ([call] for call in calls)
        else:
            yield calls
    yield from steps.values()


def _out_of_sample(stream: ForecastStream) -> Mask | None:
    """None unless the stream holds all but a few of the rows of its model's fit."""
    fit = stream.base.calls.get(stream.calls[0].fit)  # type: ignore[arg-type]
    if not (fit and fit.X.size and len(stream) >= 0.5 * fit.rows):
        return None
    if stream.inputs[: len(fit.X)].tobytes() == fit.X.tobytes():
        return np.arange(len(stream)) >= len(fit.X)
    learnt = set(map(bytes, fit.X))
    new = np.array([bytes(row) not in learnt for row in stream.inputs])
    # Inputs such as the hour of the day come round again, and are no sign of the same row.
    distinct = len(learnt) >= 0.5 * fit.rows
    return new if distinct and (~new).sum() >= 0.9 * len(learnt) else None


def _truth_in(table: FloatArray, steps: int, dater: RowFinder) -> DataStretch | None:
    """Of many steps, the first; of a frame with lagged columns, the latest."""
    copies = [copy for column in table.T[:8] if (copy := dater.find(column))]
    return (min if table.shape[1] <= steps > 1 else max)(copies, key=lambda c: c.end, default=None)


def _dated(stream: ForecastStream, dater: RowFinder) -> ForecastStream:
    """By the scores and variables that are as long as it is, and are copies of the data."""
    whole = len(stream) if stream.kept is None else len(stream.kept)
    steps, truths = stream.forecasts.shape[1], []
    tables = [table for site, table in stream.base.latest.items() if _may_hold_truth(site.variable)]
    tables.append(stream.table(stream.base, "target"))
    for call in stream.base.calls.values():
        tables += [call.X, call.y] if call.key.kind == "score" else []
    for table in (table for table in tables if len(table) in (whole, len(stream))):
        is_input = 1 < table.shape[1] == min(stream.inputs.shape[1], 16) != min(steps, 16)
        if not is_input and (copy := _truth_in(table, steps, dater)):
            truths.append(
                copy if len(table) == len(stream) else replace(copy, rows=copy.rows[stream.kept])
            )
    return replace(stream, truths=truths)


def _model_streams(run: ScriptRun, dater: RowFinder) -> Iterator[ForecastStream]:
    for calls in _groups(run):
        stream = ForecastStream("model", run, calls)
        stream = replace(stream, kept=_out_of_sample(stream))
        if len(stream):
            yield _dated(stream, dater)


def _from_models(values: FloatArray, run: ScriptRun) -> bool:
    """Whether they are a weighted sum of what models gave last, in any scale."""
    outputs = (stacked(calls, run, "y").ravel() for calls in _groups(run))
    tails = [one[-values.size :] for one in outputs if one.size >= values.size]
    parts = np.column_stack([np.ones(values.size), *tails[-values.size // 2 :]])
    if not (np.isfinite(parts).all() and np.isfinite(values).all()):
        return False
    fitted = parts @ np.linalg.lstsq(parts, values.ravel())[0]
    return bool(np.abs(fitted - values.ravel()).max() < 1e-3 * values.std())


def _latest_truths(scores: Iterable[ForecastStream]) -> list[ForecastStream]:
    """Forecasts may also be compared with the values before them, which are not their truth."""
    by_end = sorted(scores, key=lambda score: score.truths[0].end if score.truths else -1)
    return list({score.forecasts.tobytes(): score for score in by_end}.values())


def _scored_streams(run: ScriptRun, dater: RowFinder, rows: int) -> Iterator[ForecastStream]:
    """A score of a model on its training rows, or of a smoother on all, is of no forecast."""
    fitted = {call.rows for call in run.calls.values() if call.key.kind == "fit"}
    predicted = sum(len(call.y) for call in run.calls.values() if call.key.kind == "predict")
    used = max((len(table) for table in run.latest.values()), default=rows)
    seen = set()
    for call in run.calls.values():
        count, values = len(call.y), (call.X.tobytes(), call.y.tobytes(), call.by_hand)
        if call.key.kind != "score" or call.X.shape != call.y.shape or values in seen:
            continue
        seen.add(values)
        in_sample = any(abs(count - size) <= 0.05 * size for size in fitted)
        if in_sample or not SHORTEST_SERIES <= count <= min(
            predicted or used, 0.6 * min(used, rows)
        ):
            continue
        # Scripts pass the truth first or second. If both are copies, the other is a naive forecast.
        copies = {part: _truth_in(getattr(call, part), call.y.shape[1], dater) for part in "Xy"}
        truth = max("Xy", key=lambda part: getattr(copies[part], "end", -1))
        truths = [copy] if (copy := copies[truth]) else []
        part: Literal["X", "y"] = "y" if truth == "X" else "X"
        if not call.by_hand or (truths and _from_models(getattr(call, part), run)):
            yield ForecastStream("score", run, [call], part, truths=truths)


def _watched_stream(run: ScriptRun, table: FloatArray, dater: RowFinder) -> ForecastStream:
    """A file may also hold a counter, the truth and the errors."""
    kept = np.asarray(np.isfinite(table).all(axis=1))
    columns = [at for at in range(table.shape[1]) if np.diff(table[kept, at], 2).any()] or [0]
    copies = {at: copy for at in columns if (copy := dater.find(table[kept, at]))}
    if not copies or len(columns) == 1:
        return _dated(ForecastStream("watched", run, columns=columns, kept=kept), dater)
    truth = max(copies, key=lambda at: copies[at].end)
    misses: dict[int, FloatArray] = {}
    for at in (at for at in columns if at != truth):
        size = np.abs(table[kept, at])
        if not any(np.abs(size - miss).max() <= 0.05 * miss.max() for miss in misses.values()):
            misses[at] = np.abs(table[kept, at] - table[kept, truth])
    least = min(miss.mean() for miss in misses.values())
    forecasts = [at for at, miss in misses.items() if miss.mean() <= 2 * least]
    return ForecastStream("watched", run, columns=forecasts, kept=kept, truths=[copies[truth]])


def _variables(
    run: ScriptRun, models: list[ForecastStream], dater: RowFinder
) -> Iterator[ForecastStream]:
    """A script may go on to smooth, correct or add to what its models gave."""
    shapes = {
        stream.forecasts.shape: stream.truths for stream in models if len(stream) >= SHORTEST_SERIES
    }
    for site, table in run.latest.items():
        if (
            _is_named_as_forecast(site.variable)
            and table.shape in shapes
            and not dater.find(table[:, 0])
        ):
            yield ForecastStream("variable", run, site=site, truths=shapes[table.shape])


def streams_of(run: ScriptRun, dater: RowFinder, rows: int) -> list[ForecastStream]:
    models = list(_model_streams(run, dater))
    scores = _latest_truths(_scored_streams(run, dater, rows))
    found = [*models, *scores, *_variables(run, models, dater)]
    if run.watched is not None and np.isfinite(run.watched).all(axis=1).any():
        found.append(_watched_stream(run, run.watched, dater))
    return found


TrainingChange = Literal["not", "in scale", "in some rows", "throughout"]


@lru_cache(maxsize=256)
def _changed(fit: ModelCall, other: ModelCall | None) -> tuple[bool, bool]:
    """Whether its training data differs, and whether the data that steered it does."""
    if other is None:
        return True, False
    steered = fit.validation is not None and moved(fit.validation, other.validation).any()
    return bool(moved(fit.X, other.X).any() or moved(fit.y, other.y).any()), bool(steered)


@dataclass(frozen=True, eq=False)
class StreamResponse:
    """A forecast has moved if it, its inputs or what its model learnt from are different."""

    stream: ForecastStream
    run: ScriptRun
    by_inputs_alone: bool = False
    """For a script whose training does not repeat exactly."""

    @cached_property
    def forecasts(self) -> FloatArray:
        return self.stream.table(self.run)

    @cached_property
    def outputs(self) -> Mask:
        return moved(self.stream.forecasts, self.forecasts) & (not self.by_inputs_alone)

    @cached_property
    def inputs(self) -> Mask:
        if self.stream.source != "model":
            return np.zeros(len(self.stream), bool)
        return moved(self.stream.inputs, self.stream.table(self.run, "X"))

    @cached_property
    def _fits(self) -> Mask:
        stream, fits = self.stream, self.stream.base.calls
        if stream.source != "model":
            return np.zeros((len(stream), 2), bool)
        changes = [
            _changed(fits[call.fit], self.run.calls.get(call.fit)) if call.fit else (False, False)
            for call in stream.calls
        ]
        by_row = np.repeat(changes, [len(call.y) for call in stream.calls], axis=0)
        return by_row if stream.kept is None else by_row[stream.kept]

    @property
    def learnt(self) -> Mask:
        return self._fits[:, 0]

    @property
    def steered(self) -> Mask:
        return self._fits[:, 1]

    @cached_property
    def count(self) -> int:
        return int((self.outputs | self.inputs | self.learnt | self.steered).sum())

    @cached_property
    def fits(self) -> tuple[ModelCall, ModelCall | None] | None:
        """The fit behind its first forecast, in the two runs."""
        key = self.stream.calls[0].fit if self.stream.calls else None
        return key and (self.stream.base.calls[key], self.run.calls.get(key))

    @cached_property
    def training_rows(self) -> tuple[Mask, Mask]:
        """The inputs and the targets of that fit that moved by more than their scale."""
        if not self.fits:
            return np.zeros(0, bool), np.zeros(0, bool)
        fit, other = self.fits
        X, y = (moved_apart_from_scale(getattr(fit, n), getattr(other, n, None)) for n in "Xy")
        return X, y

    @property
    def fit_moved(self) -> TrainingChange:
        if not self.learnt[0]:
            return "not"
        share = float(np.logical_or(*self.training_rows).mean())
        return "in scale" if not share else "in some rows" if share < 0.5 else "throughout"

    def _rescaling(self, part: str) -> Rescaling:
        if not self.fits:
            return Rescaling(np.ones(1), np.zeros(1))
        return Rescaling.between(getattr(self.fits[0], part), getattr(self.fits[1], part, None))

    @cached_property
    def own_inputs(self) -> Mask:
        """The forecasts whose inputs moved by more than the scale of the training data."""
        after = self.stream.table(self.run, "X")
        return self.inputs & self._rescaling("X").moved(self.stream.inputs, after)

    @property
    def choices(self) -> list[str]:
        """The variables in which the script now holds another choice."""
        before = self.stream.base.chosen.items()
        return [name for name, one in before if self.run.chosen.get(name, one)[1] != one[1]]

    def shift(self, allowed: int) -> float | None:
        """The largest move beyond the `allowed` ones, in standard deviations of the target."""
        stream = self.stream
        if stream.source == "score":
            target = stream.table(stream.base, stream.other_argument)
            changed_target = stream.table(self.run, stream.other_argument)
            after = Rescaling.between(target, changed_target).undone(self.forecasts)
        else:
            target = self.fits[0].y if self.fits and self.fits[0].y.size else stream.forecasts
            rescaled = self.fit_moved in ("in scale", "in some rows")
            after = self._rescaling("y").undone(self.forecasts) if rescaled else self.forecasts
        assert after is not None
        moves = np.sort(np.abs(after - stream.forecasts).max(axis=1))[: len(stream) - allowed]
        moves, spread = moves[np.isfinite(moves)], float(np.nanstd(target, axis=0).max())
        return float(moves[-1]) / spread if moves.size and spread else None
