"""Intercepts a script's calls of scikit-learn, XGBoost, Keras and PyTorch.

There is a watcher for each kind of library. It replaces methods such as `fit` and `predict`, so
that their arrays reach the `Recorder`, and it spares the script as much training as the run allows.
Short training means few epochs or trees. Where training is skipped, a ridge regression stands in
for a slow model, so that the script still gets forecasts that depend on its data.
"""

import collections
import functools
import inspect
import itertools
import random
import sys
from types import ModuleType, SimpleNamespace
from typing import Callable, Dict, List, Mapping, Optional, Sequence, Tuple

from .recording import (
    FloatArray,
    RecordedCall,
    Recorder,
    ScriptObject,
    as_array,
    as_table,
    narrowed,
    side_by_side,
)

_InputsAndTargets = Tuple[Optional[FloatArray], Optional[FloatArray]]

_METRICS = (
    *("mean_squared_error", "root_mean_squared_error", "mean_absolute_error", "r2_score"),
    *("mean_absolute_percentage_error", "median_absolute_error", "mean_squared_log_error"),
)
_MOST_UNCUT_ROUNDS = 20
_MOST_ROWS_OF_A_QUICK_FIT = 3000
_SHORT_EPOCHS = 2
_MOST_BATCHES = 20_000


class _Intercepted:
    """A call of a library's function or method that has been caught before it is made.

    `instance` is the object whose method is called, such as a model, or None for a function.
    """

    def __init__(
        self,
        instance: ScriptObject,
        function: Callable[..., ScriptObject],
        args: Sequence[ScriptObject],
        kwargs: Dict[str, ScriptObject],
    ) -> None:
        self.instance, self.function, self.args, self.kwargs = instance, function, args, kwargs

    def proceed(self) -> ScriptObject:
        """Make the call as the script wrote it, and return its result."""
        return self.function(*self.args, **self.kwargs)

    def argument(self, position: int, *names: str) -> ScriptObject:
        """Return the argument given at this position or under one of these names, or else None."""
        if position < len(self.args):
            return self.args[position]
        return next((self.kwargs[name] for name in names if name in self.kwargs), None)


_Handler = Callable[[_Intercepted], object]
"""Runs in place of a library's method, and returns what the script is to get from it."""


class _Hook:
    """Takes a method's place in its class, and passes the script's calls of it to a handler.

    Calls that a library makes, in the course of another intercepted call, go straight through.
    """

    def __init__(self, recorder: Recorder, original: ScriptObject, handler: _Handler) -> None:
        self._recorder, self._original, self._handler = recorder, original, handler

    def __get__(self, instance: object, owner: Optional[type] = None) -> object:
        """Return the method for an object, wrapped so that a call of it reaches the handler."""
        method = self._original.__get__(instance, owner)
        if instance is None or self._recorder.library_depth:
            return method

        @functools.wraps(method)
        def intercept(*args: object, **kwargs: object) -> object:
            """Pass a call of the method to the handler, unless it comes from within a library."""
            if self._recorder.library_depth:
                return method(*args, **kwargs)
            with self._recorder.in_library():
                return self._handler(_Intercepted(instance, method, args, kwargs))

        return intercept


def _hook(recorder: Recorder, owner: type, name: str, handler: _Handler) -> None:
    """Send the script's calls of a class's method to a handler, if the method is not yet hooked."""
    original = inspect.getattr_static(owner, name, None)
    if hasattr(original, "__get__") and not isinstance(original, _Hook):
        setattr(owner, name, _Hook(recorder, original, handler))


class LinearStandIn:
    """A ridge regression of `y` on `X`, in place of a model that is slow to train."""

    def __init__(self, X: FloatArray, y: FloatArray) -> None:
        """Fit a lightly penalised linear regression of `y` on the standardised columns of `X`."""
        import numpy as np

        X, y = np.nan_to_num(narrowed(X)), np.nan_to_num(y)
        self._centre, self._scale, self._intercept = X.mean(axis=0), X.std(axis=0), y.mean(axis=0)
        self._scale[self._scale == 0] = 1
        Z = (X - self._centre) / self._scale
        self._weights = np.linalg.solve(Z.T @ Z + 1e-3 * len(Z) * np.eye(Z.shape[1]), Z.T @ y)

    def predict(self, X: FloatArray) -> FloatArray:
        """Return the regression's forecast for each row of inputs. Missing values count as zero."""
        import numpy as np

        standardised = (np.nan_to_num(narrowed(X)) - self._centre) / self._scale
        return np.asarray(standardised @ self._weights + self._intercept)


def _stops_early(settings: Mapping[str, object]) -> bool:
    """Return whether a model's attributes, or the arguments of its fit, ask for early stopping."""
    callbacks = repr(settings.get("callbacks")).lower().replace("_", "")
    return bool(settings.get("early_stopping_rounds")) or "earlystop" in callbacks


def _tables_in(matrix: object) -> _InputsAndTargets:
    """Return the inputs and labels from which the script made one of XGBoost's `DMatrix`."""
    return getattr(matrix, "_hipot_tables", (None, None))


class EstimatorWatcher:
    """Records the script's use of scikit-learn, of estimators built on it, and of XGBoost."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._stand_ins: Dict[int, Tuple[LinearStandIn, Tuple[int, ...]]] = {}
        """By a model's `id`, what forecasts in its place, and the shape of its forecasts."""
        self._unsupervised: Dict[int, object] = {}

    def _fewer_rounds(self, rounds: object) -> object:
        """Cut a large number of trees or passes down to a few dozen, unless training is full.

        Counts that differ widely still differ, for a script that compares them.
        """
        is_full = self._recorder.training == "full"
        if is_full or not isinstance(rounds, int) or rounds <= _MOST_UNCUT_ROUNDS:
            return rounds
        self._recorder.shortened_training = True
        return _MOST_UNCUT_ROUNDS + int((rounds - _MOST_UNCUT_ROUNDS) ** 0.5)

    def _fit(self, call: _Intercepted) -> object:
        """Record an estimator's training data, and fit it in full, briefly or not at all.

        A fit without targets, such as a clustering, is made as it is and not recorded.
        """
        recorder, model, targets = self._recorder, call.instance, call.argument(1, "y", "Y")
        if targets is None:
            self._unsupervised[id(model)] = model
            return call.proceed()
        X, y = as_table(call.argument(0, "X")), as_table(targets)
        validation = None
        if _stops_early(call.kwargs) or _stops_early(vars(model)):
            validation = call.kwargs.get("eval_set")
            if isinstance(validation, list) and validation:
                validation = validation[-1]
        recorder.add_fit(model, X, y, side_by_side(validation))
        # How many numbers were drawn before may depend on late rows, and must not matter.
        random.seed(len(recorder.calls))
        sys.modules["numpy"].random.seed(len(recorder.calls))
        self._stand_ins.pop(id(model), None)
        may_skip = recorder.training == "skipped" and "linear" not in type(model).__module__
        if may_skip and X is not None and y is not None and len(X) > _MOST_ROWS_OF_A_QUICK_FIT:
            recorder.skipped_training = True
            target_array = as_array(targets)
            assert target_array is not None
            self._stand_ins[id(model)] = LinearStandIn(X, y), (-1, *target_array.shape[1:])
            return model
        setting = "max_iter" if "neural" in type(model).__module__ else "n_estimators"
        rounds = vars(model).get(setting)
        if not rounds:
            return call.proceed()
        setattr(model, setting, self._fewer_rounds(rounds))
        try:
            return call.proceed()
        finally:
            setattr(model, setting, rounds)

    def _predict(self, call: _Intercepted) -> object:
        """Return an estimator's forecasts, or its stand-in's, and record them with their inputs."""
        model, inputs = call.instance, call.argument(0, "X", "data")
        X = _tables_in(inputs)[0] if hasattr(inputs, "_hipot_tables") else as_table(inputs)
        result: object
        if id(model) in self._stand_ins and X is not None:
            stand_in, shape = self._stand_ins[id(model)]
            result = stand_in.predict(X).reshape(shape)
        else:
            result = call.proceed()
        if id(model) not in self._unsupervised:
            forecasts = result[0] if isinstance(result, tuple) else result
            final_step = model.steps[-1][1] if hasattr(model, "named_steps") else model
            recorded = self._recorder.add_call("predict", model, X, as_table(forecasts))
            recorded.estimator_class = type(final_step).__name__
        return result

    def _score(self, call: _Intercepted) -> object:
        """Record the forecasts and true values behind an estimator's `score`, and return the score.

        A model that was left untrained scores 0.
        """
        model = call.instance
        if hasattr(model, "predict"):
            keywords = {} if call.args else {"X": call.kwargs.get("X")}
            self._predict(_Intercepted(model, model.predict, call.args[:1], keywords))
            self._recorder.add_target(as_table(call.argument(1, "y")))
        return 0.0 if id(model) in self._stand_ins else call.proceed()

    def watch_estimators(self, sklearn_base: ModuleType) -> None:
        """Have each class of scikit-learn estimator hooked when its first object is made."""
        handlers: Dict[str, _Handler] = {
            "fit": self._fit,
            "partial_fit": self._fit,
            "predict": self._predict,
            "predict_proba": self._predict,
            "score": self._score,
        }

        def new_estimator(cls: type, *args: object, **kwargs: object) -> object:
            """Hook the methods of an estimator's class, and return a new object of that class.

            A transformer's are hooked only to keep the models inside it from being recorded.
            """
            for name in (*handlers, "fit_transform", "transform"):
                handler = handlers.get(name) if hasattr(cls, "predict") else None
                _hook(self._recorder, cls, name, handler or _Intercepted.proceed)
            return object.__new__(cls)

        sklearn_base.BaseEstimator.__new__ = staticmethod(new_estimator)

    def _recording_metric(self, metric: Callable[..., object]) -> Callable[..., object]:
        """Wrap one of scikit-learn's metrics so that each call is recorded as a score."""

        @functools.wraps(metric)
        def score(*args: object, **kwargs: object) -> object:
            """Record the true values and forecasts given to a metric, and return its result."""
            call = _Intercepted(None, metric, args, kwargs)
            if not self._recorder.library_depth:
                truth, forecasts = call.argument(0, "y_true"), call.argument(1, "y_pred")
                self._recorder.add_call("score", None, as_table(truth), as_table(forecasts))
            return call.proceed()

        score.__module__ = "sklearn.metrics"  # Where pickle finds it, inside a scorer.
        return score

    def watch_metrics(self, sklearn_metrics: ModuleType) -> None:
        """Replace scikit-learn's regression metrics with ones that record their arguments."""
        for name in _METRICS:
            if hasattr(sklearn_metrics, name):
                metric = getattr(sklearn_metrics, name)
                setattr(sklearn_metrics, name, self._recording_metric(metric))

    def watch_xgboost(self, xgboost: ScriptObject) -> None:
        """Record the script's use of XGBoost's native interface: `train` and `Booster.predict`."""
        recorder, train = self._recorder, xgboost.train

        def keep_tables(call: _Intercepted) -> None:
            """Initialise a `DMatrix`, and attach copies of its arrays, which it would hide."""
            call.proceed()
            arrays = call.argument(0, "data"), call.argument(1, "label")
            call.instance._hipot_tables = tuple(map(as_table, arrays))

        @functools.wraps(train)
        def recording_train(*args: object, **kwargs: object) -> object:
            """Train a booster for as many rounds as the run allows, and record its data."""
            call = _Intercepted(None, train, args, kwargs)
            rounds = self._fewer_rounds(call.argument(2, "num_boost_round") or 10)
            evals = call.argument(3, "evals")
            validation = _tables_in(evals[-1][0]) if evals and _stops_early(kwargs) else None
            if len(args) > 2:
                args = (*args[:2], rounds, *args[3:])
            else:
                kwargs["num_boost_round"] = rounds
            with recorder.in_library():
                booster = train(*args, **kwargs)
            X, y = _tables_in(call.argument(1, "dtrain"))
            recorder.add_fit(booster, X, y, side_by_side(validation))
            return booster

        xgboost.train = recording_train
        _hook(recorder, xgboost.DMatrix, "__init__", keep_tables)
        for name in ("predict", "inplace_predict"):
            _hook(recorder, xgboost.Booster, name, self._predict)


def _keras_tables(x: ScriptObject, y: object = None) -> _InputsAndTargets:
    """Return the inputs and targets given to a Keras model as two tables, either of them None.

    `x` may also be a `tf.data` dataset or a sequence of batches, which holds both.
    """
    if hasattr(x, "as_numpy_iterator"):
        batches = list(itertools.islice(x.as_numpy_iterator(), _MOST_BATCHES))
    elif hasattr(x, "on_epoch_end") or type(x).__name__ == "TimeseriesGenerator":
        batches = [x[index] for index in range(len(x))]
    else:
        return side_by_side(x), side_by_side(y)
    tuples = [batch if isinstance(batch, tuple) else (batch,) for batch in batches]
    vstack = sys.modules["numpy"].vstack
    tables = [vstack([side_by_side(part) for part in parts]) for parts in zip(*tuples)]
    tables += [None, None]
    return tables[0], tables[1]


class KerasWatcher:
    """Records the script's use of Keras 2 or 3, and spares its networks most of their training.

    `reloads_weights` says that the script loads saved weights, which makes a checkpoint a choice.
    """

    def __init__(self, recorder: Recorder, reloads_weights: bool) -> None:
        self._recorder, self._reloads_weights = recorder, reloads_weights
        self._stand_ins: Dict[int, LinearStandIn] = {}

    def _steers_by_validation(self, callback: ScriptObject) -> bool:
        """Return whether a callback lets the validation data affect the weights that are used."""
        monitors_validation = str(getattr(callback, "monitor", "")).startswith("val")
        if hasattr(callback, "save_best_only"):
            return monitors_validation and callback.save_best_only and self._reloads_weights
        return monitors_validation

    def _steering_data(self, arguments: Dict[str, ScriptObject]) -> Optional[FloatArray]:
        """Return a fit's validation data as one table, if early stopping or the like uses it."""
        callbacks = arguments.get("callbacks") or []
        callbacks = callbacks if isinstance(callbacks, list) else [callbacks]
        if not any(map(self._steers_by_validation, callbacks)):
            return None
        data = arguments.get("validation_data")
        pair = _keras_tables(*data[:2]) if isinstance(data, (tuple, list)) else _keras_tables(data)
        table = side_by_side(pair)
        return None if table is None else narrowed(table)

    def _fit(self, call: _Intercepted) -> object:
        """Record a network's training data, and train it in full, for two epochs or not at all.

        The history that is returned always has as many epochs as the script asked for.
        """
        recorder, names = self._recorder, list(inspect.signature(call.function).parameters)
        arguments = dict(zip(names, call.args), **call.kwargs)
        X, y = _keras_tables(arguments.get(names[0]), arguments.get("y"))
        recorder.add_fit(call.instance, X, y, self._steering_data(arguments))
        epochs_keyword = "nb_epoch" if "nb_epoch" in arguments else "epochs"
        epochs = arguments.get(epochs_keyword, 1) - arguments.get("initial_epoch", 0)
        if recorder.training == "skipped" and X is not None and y is not None:
            recorder.skipped_training = True
            self._stand_ins[id(call.instance)] = LinearStandIn(X, y)
            curves: Dict[str, List[float]] = collections.defaultdict(lambda: [1.0] * epochs)
            return SimpleNamespace(history=curves, epoch=list(range(epochs)))
        if recorder.training == "full" or epochs <= _SHORT_EPOCHS:
            return call.proceed()
        recorder.shortened_training = True
        arguments[epochs_keyword] += _SHORT_EPOCHS - epochs
        history = call.function(**arguments)
        for curve in history.history.values():
            curve += curve[-1:] * (epochs - len(curve))
        history.epoch = list(range(epochs))
        return history

    def _train_on_batch(self, call: _Intercepted) -> object:
        """Record one batch of a training loop that the script runs, and train the network on it."""
        X, y = _keras_tables(call.argument(0, "x"), call.argument(1, "y"))
        self._recorder.mark_as_batch(self._recorder.add_call("fit", call.instance, X, y))
        return call.proceed()

    def _predict(self, call: _Intercepted) -> object:
        """Return a network's forecasts, or its stand-in's, and record them with their inputs."""
        X, _ = _keras_tables(call.argument(0, "x", "generator"))
        stand_in = self._stand_ins.get(id(call.instance))
        if stand_in and X is not None:
            result = stand_in.predict(X).astype("float32")
        else:
            result = call.proceed()
        self._recorder.add_call("predict", call.instance, X, side_by_side(result))
        return result

    def _evaluate(self, call: _Intercepted) -> object:
        """Record the forecasts and true values behind Keras's `evaluate`, and return its loss."""
        model, inputs = call.instance, call.argument(0, "x")
        X, y = _keras_tables(inputs, call.argument(1, "y"))
        if X is not None:
            keywords = {"batch_size": call.kwargs.get("batch_size")}
            self._predict(_Intercepted(model, model.predict, (inputs,), keywords))
            self._recorder.add_target(y)
        return call.proceed()

    def _call_directly(self, call: _Intercepted) -> object:
        """Run `model(x)`, and record it as a forecast or, with `training=True`, as a batch."""
        recorder, model, result = self._recorder, call.instance, call.proceed()
        X, y = side_by_side(call.argument(0, "inputs")), side_by_side(result)
        if X is not None and y is not None:
            if call.kwargs.get("training") is True and id(model) not in self._stand_ins:
                recorder.mark_as_batch(recorder.add_call("fit", model, X, None))
            else:
                recorder.add_call("predict", model, X, y)
        return result

    def watch(self, keras: ModuleType) -> None:
        """Hook the methods by which Keras's models train, forecast and are scored."""
        handlers: Dict[str, _Handler] = {
            "fit": self._fit,
            "fit_generator": self._fit,
            "train_on_batch": self._train_on_batch,
            "predict": self._predict,
            "predict_on_batch": self._predict,
            "predict_generator": self._predict,
            "evaluate": self._evaluate,
            "__call__": self._call_directly,
        }
        for model_class in (keras.models.Model, keras.models.Sequential):
            for name, handler in handlers.items():
                _hook(self._recorder, model_class, name, handler)


def _batch_first(tensors: Sequence[object], result: object) -> Tuple[FloatArray, FloatArray]:
    """Return a PyTorch module's inputs and its output as tables, with a row for each forecast.

    The batch may lie along any axis of an input. Where there is no batch, each table has one row.
    """
    inputs: List[ScriptObject] = [as_array(tensor) for tensor in tensors]
    output: ScriptObject = as_array(result)
    rows = len(output) if output.ndim else 1
    if inputs[0].ndim < 2 or rows not in inputs[0].shape:
        rows = 1
    if rows > 1:
        batched = (values for values in inputs if rows in values.shape)
        inputs = [values.swapaxes(0, values.shape.index(rows)) for values in batched]
    X = sys.modules["numpy"].hstack([values.reshape(rows, -1) for values in inputs])
    return X, output.reshape(rows, -1)


class TorchWatcher:
    """Records the script's use of PyTorch, which has no `fit` and no `predict`.

    A call of a module is a forecast, unless a gradient later flows back through its result.
    """

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._latest_call: Optional[RecordedCall] = None

    def _mark_as_training(self, call: Optional[RecordedCall], gradient: object = None) -> None:
        """Turn a recorded forecast into a batch of training, whose `y` is the loss's target.

        PyTorch calls this with the `gradient` of the forecast, which is not used.
        """
        if call and call.kind == "predict":
            call.y, call.target = call.target, None
            self._recorder.mark_as_batch(call)

    def _forward(self, call: _Intercepted) -> object:
        """Run a module, and record a forecast if it has weights, or a target if it is a loss."""
        torch, module, result = sys.modules["torch"], call.instance, call.proceed()
        arguments = (*call.args, *call.kwargs.values())
        tensors = [value for value in arguments if torch.is_tensor(value) and value.numel()]
        output = result[0] if isinstance(result, (tuple, list)) and result else result
        if not (tensors and torch.is_tensor(output) and output.numel()):
            return result
        if next(module.parameters(), None) is not None:
            X, y = _batch_first(tensors, output)
            recorded = self._latest_call = self._recorder.add_call("predict", module, X, y)
            if output.requires_grad:
                output.register_hook(functools.partial(self._mark_as_training, recorded))
        elif len(tensors) == 2 and not output.shape[1:]:
            self._record_target(*tensors)
        return result

    def _record_target(self, first: ScriptObject, second: ScriptObject) -> None:
        """Record, as the true values, whichever argument of a loss is not the latest forecast."""
        target = as_table(first if second.requires_grad else second)
        forecasts = self._latest_call.y if self._latest_call else None
        if target is not None and forecasts is not None and target.tobytes() == forecasts.tobytes():
            target = as_table(first)
        self._recorder.add_target(target)

    def _backward(self, call: _Intercepted) -> object:
        """Back-propagate a loss. If training is skipped, only mark the last forecast as a batch."""
        if self._recorder.training != "skipped":
            return call.proceed()
        self._recorder.skipped_training = True
        self._mark_as_training(self._latest_call)
        return None

    def watch(self, torch: ModuleType) -> None:
        """Hook the `forward` of each PyTorch module, the usual losses, and `backward`.

        `forward` is hooked instead of `__call__`, as scripts also call it directly.
        """
        initialise = torch.nn.Module.__init__

        def initialise_with_hook(module: object, *args: object, **kwargs: object) -> None:
            """Initialise a PyTorch module, having first hooked the `forward` of its class."""
            _hook(self._recorder, type(module), "forward", self._forward)
            initialise(module, *args, **kwargs)

        def record_loss(loss: Callable[..., object], *args: object, **kwargs: object) -> object:
            """Record the true values given to a loss such as `mse_loss`, and return the loss."""
            if not self._recorder.library_depth and len(args) >= 2:
                self._record_target(*args[:2])
            return loss(*args, **kwargs)

        for name in ("mse_loss", "l1_loss", "smooth_l1_loss"):
            loss = getattr(torch.nn.functional, name)
            recording_loss = functools.partial(record_loss, loss)
            setattr(torch.nn.functional, name, functools.wraps(loss)(recording_loss))
        torch.nn.Module.__init__ = initialise_with_hook
        _hook(self._recorder, torch.Tensor, "backward", self._backward)
