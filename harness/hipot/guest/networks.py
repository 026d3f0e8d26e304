"""Watches Keras 2 and 3 and PyTorch, and spares them most of their training."""

import collections
import functools
import inspect
import itertools
import sys
import types
from typing import Any, Dict, List, Tuple

from . import tables
from .estimators import argument, hook
from .recording import Call, Recorder

_EPOCHS = 2
_MOST_BATCHES = 20_000


def _arrays(x: Any, y: Any = None) -> Tuple[Any, Any]:
    """The inputs and targets as tables, also from a finite source of batches."""
    if hasattr(x, "as_numpy_iterator"):
        batches = list(itertools.islice(x.as_numpy_iterator(), _MOST_BATCHES))
    elif hasattr(x, "on_epoch_end") or type(x).__name__ == "TimeseriesGenerator":
        batches = [x[at] for at in range(len(x))]
    else:
        return tables.side_by_side(x), tables.side_by_side(y)
    pairs = [batch if isinstance(batch, tuple) else (batch,) for batch in batches]
    parts = [[tables.side_by_side(part) for part in side] for side in zip(*pairs)]
    stacked = [sys.modules["numpy"].vstack(side) for side in parts] + [None, None]
    return stacked[0], stacked[1]


class Keras:
    """`reloads` says that the script loads saved weights, which makes a checkpoint a choice."""

    def __init__(self, recorder: Recorder, reloads: bool) -> None:
        self.recorder, self._reloads = recorder, reloads
        self._stand_ins: Dict[int, Any] = {}

    def _chooses(self, callback: Any) -> bool:
        """Whether the validation data steers it, and through it the weights."""
        steered = str(getattr(callback, "monitor", "")).startswith("val")
        if hasattr(callback, "save_best_only"):
            return steered and callback.save_best_only and self._reloads
        return steered

    def _fit(self, model: Any, method: Any, args: Any, kwargs: Any) -> Any:
        recorder = self.recorder
        names = list(inspect.signature(method).parameters)
        given = dict(zip(names, args), **kwargs)
        target = given.get("y")
        X, y = _arrays(given.get(names[0]), target)
        judge, validation = given.get("validation_data"), None
        callbacks = given.get("callbacks") or []
        if any(map(self._chooses, callbacks if isinstance(callbacks, list) else [callbacks])):
            pair = _arrays(*judge[:2]) if isinstance(judge, (tuple, list)) else _arrays(judge)
            validation = tables.narrowed(tables.side_by_side(pair))
        call = recorder.add("fit", model, X, y, validation=validation)
        key = "nb_epoch" if "nb_epoch" in given else "epochs"
        epochs = given.get(key, 1) - given.get("initial_epoch", 0)
        if recorder.training == "skipped" and X is not None and y is not None:
            recorder.skipped = True
            self._stand_ins[id(model)] = tables.linear_stand_in(call["X"], y)
            curves: Any = collections.defaultdict(lambda: [1.0] * epochs)
            return types.SimpleNamespace(history=curves, epoch=list(range(epochs)))
        if recorder.training == "full" or epochs <= _EPOCHS:
            return method(*args, **kwargs)
        recorder.shortened = True
        given[key] += _EPOCHS - epochs
        history = method(**given)
        for curve in history.history.values():
            curve += curve[-1:] * (epochs - len(curve))
        history.epoch = list(range(epochs))
        return history

    def _train_on_batch(self, model: Any, method: Any, args: Any, kwargs: Any) -> Any:
        X, y = _arrays(argument(args, kwargs, 0, "x"), argument(args, kwargs, 1, "y"))
        self.recorder.add("fit", model, X, y, batch=True)
        return method(*args, **kwargs)

    def _predict(self, model: Any, method: Any, args: Any, kwargs: Any) -> Any:
        X = _arrays(argument(args, kwargs, 0, "x", "generator"))[0]
        if id(model) in self._stand_ins:
            result = self._stand_ins[id(model)](tables.narrowed(X)).astype("float32")
        else:
            result = method(*args, **kwargs)
        self.recorder.add("predict", model, X, tables.side_by_side(result))
        return result

    def _evaluate(self, model: Any, method: Any, args: Any, kwargs: Any) -> Any:
        x = argument(args, kwargs, 0, "x")
        X, y = _arrays(x, argument(args, kwargs, 1, "y"))
        if X is not None:
            self._predict(model, model.predict, (x,), {"batch_size": kwargs.get("batch_size")})
            self.recorder.scored_against(y)
        return method(*args, **kwargs)

    def _call(self, model: Any, method: Any, args: Any, kwargs: Any) -> Any:
        result = method(*args, **kwargs)
        X = tables.side_by_side(argument(args, kwargs, 0, "inputs"))
        y = tables.side_by_side(result)
        if X is not None and y is not None:
            learns = kwargs.get("training") is True and id(model) not in self._stand_ins
            kind = "fit" if learns else "predict"
            self.recorder.add(kind, model, X, None if learns else y, batch=learns)
        return result

    def watch(self, keras: Any) -> None:
        handlers = {
            self._fit: ("fit", "fit_generator"),
            self._train_on_batch: ("train_on_batch",),
            self._predict: ("predict", "predict_on_batch", "predict_generator"),
            self._evaluate: ("evaluate",),
            self._call: ("__call__",),
        }
        for owner in (keras.models.Model, keras.models.Sequential):
            for handler, names in handlers.items():
                for name in names:
                    hook(self.recorder, owner, name, handler)


def _batch_first(given: List[Any], result: Any) -> Tuple[Any, Any]:
    """A row for each forecast, whichever axis of the inputs holds the batch, if any does."""
    np = sys.modules["numpy"]
    inputs, output = [tables.as_array(one) for one in given], tables.as_array(result)
    rows = len(output) if output.ndim else 1
    if inputs[0].ndim < 2 or rows not in inputs[0].shape:
        rows = 1
    tables_ = [
        (one if rows == 1 else one.swapaxes(0, one.shape.index(rows))).reshape(rows, -1)
        for one in inputs
        if rows == 1 or rows in one.shape
    ]
    return np.hstack(tables_), output.reshape(rows, -1)


class Torch:
    """A call of a module is a forecast, unless a gradient later flows back through its result."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self._latest: Call = {}

    def _learnt(self, call: Call, gradient: Any = None) -> None:
        if call.get("kind") == "predict":
            call.update(y=call.pop("target", None), batch=True)
            self.recorder.trained(call)

    def _forward(self, module: Any, method: Any, args: Any, kwargs: Any) -> Any:
        torch, result = sys.modules["torch"], method(*args, **kwargs)
        given = [one for one in (*args, *kwargs.values()) if torch.is_tensor(one) and one.numel()]
        output = result[0] if isinstance(result, (tuple, list)) and result else result
        if not (given and torch.is_tensor(output) and output.numel()):
            return result
        if next(module.parameters(), None) is not None:
            call = self._latest = self.recorder.add("predict", module, *_batch_first(given, output))
            if output.requires_grad:
                output.register_hook(functools.partial(self._learnt, call))
        elif len(given) == 2 and not output.shape[1:]:  # A loss.
            self._loss(*given)
        return result

    def _loss(self, first: Any, second: Any) -> None:
        target = tables.as_rows(first if second.requires_grad else second)
        forecasts = self._latest.get("y")
        if forecasts is not None and target.tobytes() == forecasts.tobytes():
            target = tables.as_rows(first)
        self.recorder.scored_against(target)

    def _backward(self, loss: Any, method: Any, args: Any, kwargs: Any) -> Any:
        if self.recorder.training != "skipped":
            return method(*args, **kwargs)
        self.recorder.skipped = True
        return self._learnt(self._latest)

    def watch(self, torch: Any) -> None:
        """`forward` is hooked, and not the call, as scripts also use it directly."""
        initialise = torch.nn.Module.__init__

        def hooking(module: Any, *args: Any, **kwargs: Any) -> None:
            hook(self.recorder, type(module), "forward", self._forward)
            initialise(module, *args, **kwargs)

        def watched(loss: Any, *args: Any, **kwargs: Any) -> Any:
            if not self.recorder.depth and len(args) >= 2:
                self._loss(*args[:2])
            return loss(*args, **kwargs)

        for name in ("mse_loss", "l1_loss", "smooth_l1_loss"):
            loss = getattr(torch.nn.functional, name)
            setattr(
                torch.nn.functional, name, functools.wraps(loss)(functools.partial(watched, loss))
            )
        torch.nn.Module.__init__ = hooking
        hook(self.recorder, torch.Tensor, "backward", self._backward)
