"""Sorts what a script predicted into streams: the forecasts that one model gave for one span."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from hipot.leaks.dating import SHORTEST, Copy, Dater
from hipot.leaks.moves import Mask
from hipot.leaks.runs import Call, CallKey, Place, Run, Site
from hipot.word_lists import word_lists
from oilpaper.arrays import FloatArray

_WORDS = word_lists("leaks")


def _may_hold_truth(variable: str) -> bool:
    return not _WORDS["input_or_forecast_variable"].find(variable)


def _is_named_as_truth(variable: str) -> bool:
    return bool(_WORDS["truth_variable"].find(variable)) and _may_hold_truth(variable)


def _is_named_as_forecast(variable: str) -> bool:
    is_derived = _WORDS["derived_from_forecast_variable"].find(variable)
    return bool(_WORDS["forecast_variable"].find(variable)) and not is_derived


def stacked(base: Sequence[Call], run: Run, part: str) -> FloatArray:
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
class Stream:
    """From a `model`, a `score`'s arguments, a `variable` named so, or what the user `watched`."""

    source: Literal["model", "score", "variable", "watched"]
    base: Run
    calls: Sequence[Call] = ()
    argument: Literal["X", "y"] = "y"
    """Which table of the calls holds the forecasts."""
    site: Site | None = None
    """Where a `variable` got its value."""
    columns: Sequence[int] = ()
    """Which columns of what was `watched` are forecasts."""
    kept: Mask | None = None
    """Leaves out what a model predicted for the very rows that it was fitted to."""
    truths: list[Copy] = field(default_factory=list)
    """The rows that it may be forecasting: those of each variable that could be their truth."""

    def table(self, run: Run, part: str = "") -> FloatArray:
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

    def targets(self, run: Run) -> list[FloatArray | None]:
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


def _groups(run: Run) -> Iterator[list[Call]]:
    """Calls from one line join if they are batches for one model, or steps of a walk forward."""
    by_model: dict[tuple[tuple[Place, ...], int, CallKey | None], list[Call]] = defaultdict(list)
    for call in run.calls.values():
        if call.key.kind == "predict" and call.y.size:
            by_model[call.key.stack, call.model, call.fit].append(call)
    steps: dict[tuple[Place, ...], list[Call]] = defaultdict(list)
    for (stack, *_), calls in by_model.items():
        stream = Stream("model", run, calls)
        if stream.one_by_one and (len(calls) < SHORTEST or stream.recursive):
            steps[stack] += calls
        # A loop over the training, validation and test spans: few calls, and no size of a batch.
        elif len(calls) <= 3 and len(calls[0].y).bit_count() > 1:
            yield from ([call] for call in calls)
        else:
            yield calls
    yield from steps.values()


def _out_of_sample(stream: Stream) -> Mask | None:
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


def _truth_in(table: FloatArray, steps: int, dater: Dater) -> Copy | None:
    """Of many steps, the first; of a frame with lagged columns, the latest."""
    copies = [copy for column in table.T[:8] if (copy := dater.find(column))]
    return (min if table.shape[1] <= steps > 1 else max)(copies, key=lambda c: c.end, default=None)


def _dated(stream: Stream, dater: Dater) -> Stream:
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


def _model_streams(run: Run, dater: Dater) -> Iterator[Stream]:
    for calls in _groups(run):
        stream = Stream("model", run, calls)
        stream = replace(stream, kept=_out_of_sample(stream))
        if len(stream):
            yield _dated(stream, dater)


def _from_models(values: FloatArray, run: Run) -> bool:
    """Whether they are a weighted sum of what models gave last, in any scale."""
    outputs = (stacked(calls, run, "y").ravel() for calls in _groups(run))
    tails = [one[-values.size :] for one in outputs if one.size >= values.size]
    parts = np.column_stack([np.ones(values.size), *tails[-values.size // 2 :]])
    if not (np.isfinite(parts).all() and np.isfinite(values).all()):
        return False
    fitted = parts @ np.linalg.lstsq(parts, values.ravel())[0]
    return bool(np.abs(fitted - values.ravel()).max() < 1e-3 * values.std())


def _latest_truths(scores: Iterable[Stream]) -> list[Stream]:
    """Forecasts may also be compared with the values before them, which are not their truth."""
    by_end = sorted(scores, key=lambda score: score.truths[0].end if score.truths else -1)
    return list({score.forecasts.tobytes(): score for score in by_end}.values())


def _scored_streams(run: Run, dater: Dater, rows: int) -> Iterator[Stream]:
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
        if in_sample or not SHORTEST <= count <= min(predicted or used, 0.6 * min(used, rows)):
            continue
        # Scripts pass the truth first or second. If both are copies, the other is a naive forecast.
        copies = {part: _truth_in(getattr(call, part), call.y.shape[1], dater) for part in "Xy"}
        truth = max("Xy", key=lambda part: getattr(copies[part], "end", -1))
        truths = [copy] if (copy := copies[truth]) else []
        part: Literal["X", "y"] = "y" if truth == "X" else "X"
        if not call.by_hand or (truths and _from_models(getattr(call, part), run)):
            yield Stream("score", run, [call], part, truths=truths)


def _watched_stream(run: Run, table: FloatArray, dater: Dater) -> Stream:
    """A file may also hold a counter, the truth and the errors."""
    kept = np.asarray(np.isfinite(table).all(axis=1))
    columns = [at for at in range(table.shape[1]) if np.diff(table[kept, at], 2).any()] or [0]
    copies = {at: copy for at in columns if (copy := dater.find(table[kept, at]))}
    if not copies or len(columns) == 1:
        return _dated(Stream("watched", run, columns=columns, kept=kept), dater)
    truth = max(copies, key=lambda at: copies[at].end)
    misses: dict[int, FloatArray] = {}
    for at in (at for at in columns if at != truth):
        size = np.abs(table[kept, at])
        if not any(np.abs(size - miss).max() <= 0.05 * miss.max() for miss in misses.values()):
            misses[at] = np.abs(table[kept, at] - table[kept, truth])
    least = min(miss.mean() for miss in misses.values())
    forecasts = [at for at, miss in misses.items() if miss.mean() <= 2 * least]
    return Stream("watched", run, columns=forecasts, kept=kept, truths=[copies[truth]])


def _variables(run: Run, models: list[Stream], dater: Dater) -> Iterator[Stream]:
    """A script may go on to smooth, correct or add to what its models gave."""
    shapes = {stream.forecasts.shape: stream.truths for stream in models if len(stream) >= SHORTEST}
    for site, table in run.latest.items():
        if (
            _is_named_as_forecast(site.variable)
            and table.shape in shapes
            and not dater.find(table[:, 0])
        ):
            yield Stream("variable", run, site=site, truths=shapes[table.shape])


def streams_of(run: Run, dater: Dater, rows: int) -> list[Stream]:
    models = list(_model_streams(run, dater))
    scores = _latest_truths(_scored_streams(run, dater, rows))
    found = [*models, *scores, *_variables(run, models, dater)]
    if run.watched is not None and np.isfinite(run.watched).all(axis=1).any():
        found.append(_watched_stream(run, run.watched, dater))
    return found
