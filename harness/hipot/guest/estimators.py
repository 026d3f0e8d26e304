"""Watches scikit-learn and XGBoost, and any estimator that is built on the first."""

import functools
import inspect
import random
import sys
from typing import Any, Callable, Dict, Optional

from . import tables
from .recording import Recorder

Handler = Callable[[Any, Any, Any, Any], Any]
"""From an object, its bound method, and the arguments by position and by name, to the result."""

_METRICS = (
    *("mean_squared_error", "root_mean_squared_error", "mean_absolute_error", "r2_score"),
    *("mean_absolute_percentage_error", "median_absolute_error", "mean_squared_log_error"),
)
_FULL_ROUNDS = 20
_QUICK_ROWS = 3000


class Hook:
    """Stands in a class for a method of any kind, and passes the outermost calls to a handler."""

    def __init__(self, recorder: Recorder, original: Any, handler: Handler) -> None:
        self.recorder, self.original, self.handler = recorder, original, handler

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        bound = self.original.__get__(instance, owner)
        if instance is None or self.recorder.depth:
            return bound

        @functools.wraps(bound)
        def watched(*args: Any, **kwargs: Any) -> Any:
            if self.recorder.depth:
                return bound(*args, **kwargs)
            with self.recorder.within():
                return self.handler(instance, bound, args, kwargs)

        return watched


def hook(recorder: Recorder, owner: Any, name: str, handler: Handler) -> None:
    original = inspect.getattr_static(owner, name, None)
    if hasattr(original, "__get__") and not isinstance(original, Hook):
        setattr(owner, name, Hook(recorder, original, handler))


def argument(args: Any, kwargs: Dict[str, Any], position: int, *names: str) -> Any:
    given = (kwargs[name] for name in names if name in kwargs)
    return args[position] if position < len(args) else next(given, None)


def _fewer(recorder: Recorder, rounds: Any) -> Any:
    """Many trees or passes become few. Unequal counts stay unequal, for a script that compares."""
    if recorder.training == "full" or not isinstance(rounds, int) or rounds <= _FULL_ROUNDS:
        return rounds
    recorder.shortened = True
    return _FULL_ROUNDS + int((rounds - _FULL_ROUNDS) ** 0.5)


def _stops_early(settings: Dict[str, Any]) -> bool:
    callbacks = repr(settings.get("callbacks")).lower().replace("_", "")
    return bool(settings.get("early_stopping_rounds")) or "earlystop" in callbacks


class Estimators:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self._stand_ins: Dict[int, Any] = {}
        self._unsupervised: Dict[int, Any] = {}

    def _fit(self, model: Any, method: Any, args: Any, kwargs: Any) -> Any:
        recorder, target = self.recorder, argument(args, kwargs, 1, "y", "Y")
        if target is None:
            self._unsupervised[id(model)] = model
            return method(*args, **kwargs)
        X, y = tables.as_rows(argument(args, kwargs, 0, "X")), tables.as_rows(target)
        stops = _stops_early(kwargs) or _stops_early(vars(model))
        judge = kwargs.get("eval_set") if stops else None
        judge = judge[-1] if isinstance(judge, list) and judge else judge
        call = recorder.add("fit", model, X, y, validation=tables.side_by_side(judge))
        # How many numbers were drawn before may depend on late rows, and must not matter.
        random.seed(len(recorder.calls))
        sys.modules["numpy"].random.seed(len(recorder.calls))
        self._stand_ins.pop(id(model), None)
        slow = X is not None and len(X) > _QUICK_ROWS and "linear" not in type(model).__module__
        if recorder.training == "skipped" and slow and y is not None:
            recorder.skipped = True
            shape = (-1, *tables.as_array(target).shape[1:])
            self._stand_ins[id(model)] = tables.linear_stand_in(call["X"], y), shape
            return model
        rounds = "max_iter" if "neural" in type(model).__module__ else "n_estimators"
        asked = vars(model).get(rounds)
        if not asked:
            return method(*args, **kwargs)
        setattr(model, rounds, _fewer(recorder, asked))
        try:
            return method(*args, **kwargs)
        finally:
            setattr(model, rounds, asked)

    def _predict(self, model: Any, method: Any, args: Any, kwargs: Any) -> Any:
        given = argument(args, kwargs, 0, "X", "data")
        X = tables.as_rows(getattr(given, "_hipot_arrays", (given,))[0])
        if id(model) in self._stand_ins:
            stand_in, shape = self._stand_ins[id(model)]
            result = stand_in(tables.narrowed(X)).reshape(shape)
        else:
            result = method(*args, **kwargs)
        if id(model) not in self._unsupervised:
            forecasts = result[0] if isinstance(result, tuple) else result
            final = model.steps[-1][1] if hasattr(model, "named_steps") else model
            y = tables.as_rows(forecasts)
            self.recorder.add("predict", model, X, y, family=type(final).__name__)
        return result

    def _score(self, model: Any, method: Any, args: Any, kwargs: Any) -> Any:
        if hasattr(model, "predict"):
            self._predict(model, model.predict, args[:1], {} if args else {"X": kwargs.get("X")})
            self.recorder.scored_against(tables.as_rows(argument(args, kwargs, 1, "y")))
        return 0.0 if id(model) in self._stand_ins else method(*args, **kwargs)

    def watch(self, base: Any) -> None:
        """Each class is hooked when its first object is made."""
        handlers: Dict[str, Handler] = {"fit": self._fit, "partial_fit": self._fit}
        handlers.update(predict=self._predict, predict_proba=self._predict, score=self._score)

        def unwatched(model: Any, method: Any, args: Any, kwargs: Any) -> Any:
            return method(*args, **kwargs)

        def new(cls: Any, *args: Any, **kwargs: Any) -> Any:
            for name in (*handlers, "fit_transform", "transform"):
                handler = handlers.get(name) if hasattr(cls, "predict") else None
                hook(self.recorder, cls, name, handler or unwatched)
            return object.__new__(cls)

        base.BaseEstimator.__new__ = staticmethod(new)

    def watch_metrics(self, metrics: Any) -> None:
        def watched(metric: Any) -> Any:
            @functools.wraps(metric)
            def score(*args: Any, **kwargs: Any) -> Any:
                if not self.recorder.depth:
                    pair = argument(args, kwargs, 0, "y_true"), argument(args, kwargs, 1, "y_pred")
                    self.recorder.add("score", None, *map(tables.as_rows, pair))
                return metric(*args, **kwargs)

            score.__module__ = metrics.__name__  # Where pickle finds it, inside a scorer.
            return score

        for name in _METRICS:
            if hasattr(metrics, name):
                setattr(metrics, name, watched(getattr(metrics, name)))

    def watch_xgboost(self, xgboost: Any) -> None:
        """Its own interface, in which data is opaque once it is in a `DMatrix`."""
        recorder, train = self.recorder, xgboost.train

        def keep(matrix: Any, method: Any, args: Any, kwargs: Any) -> None:
            method(*args, **kwargs)
            given = argument(args, kwargs, 0, "data"), argument(args, kwargs, 1, "label")
            matrix._hipot_arrays = tuple(map(tables.as_rows, given))

        def arrays(matrix: Any) -> Any:
            return getattr(matrix, "_hipot_arrays", (None, None))

        @functools.wraps(train)
        def watched(*args: Any, **kwargs: Any) -> Any:
            rounds = _fewer(recorder, argument(args, kwargs, 2, "num_boost_round") or 10)
            evals = argument(args, kwargs, 3, "evals")
            judge: Optional[Any] = arrays(evals[-1][0]) if evals and _stops_early(kwargs) else None
            if len(args) > 2:
                args = (*args[:2], rounds, *args[3:])
            else:
                kwargs["num_boost_round"] = rounds
            with recorder.within():
                booster = train(*args, **kwargs)
            X, y = arrays(argument(args, kwargs, 1, "dtrain"))
            recorder.add("fit", booster, X, y, validation=tables.side_by_side(judge))
            return booster

        xgboost.train = watched
        hook(recorder, xgboost.DMatrix, "__init__", keep)
        for name in ("predict", "inplace_predict"):
            hook(recorder, xgboost.Booster, name, self._predict)
