"""The families of models that a spec may name as an `estimator`, behind one interface.

A `ModelFamily` is a kind of model, such as a network or XGBoost, and its fields are its parameters.
Most learn from `TrainingExamples` and give a `FittedModel`. A `RawSeriesFamily` reads a whole
series instead, and forecasts it directly. A new family is one class here, registered in `FAMILIES`.

Each family lists the parameters that it takes. A spec is data, and the libraries' other parameters
take code, files or processors.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    Field,
    JsonValue,
    StrictBool,
    StrictInt,
    ValidationInfo,
    create_model,
    field_validator,
)

from hipot.errors import suggestion
from hipot.experiments.registry import Registry
from hipot.spec.fields import Part
from hipot.trials.trial import Arrays
from oilpaper import networks
from oilpaper.anfis import KINDS, fit_anfis
from oilpaper.anfis.training import check_grid
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.forecast.baselines import autoregression
from oilpaper.networks.layers import UnknownNameError
from oilpaper.networks.layers import flat as flat_layers
from oilpaper.regression import least_squares

Array = NDArray[Any]


def flat(X: Array) -> Array:
    """Reshape windows to the rows of a table, [rows, values], which most estimators need."""
    return X.reshape(len(X), -1)


@dataclass(frozen=True)
class TrainingExamples:
    """What a model learns from.

    Of a table, `X` is [rows, features] and `y` is [rows]. Of a series, `X` is
    [rows, steps, inputs] and `y` is [rows, outputs].
    """

    X: Array
    y: Array
    validation: tuple[Array, Array] | None = None
    """For deciding when to stop, and never to learn from."""

    @property
    def flat(self) -> Array:
        """The inputs with each window flattened into one row, as [rows, values]."""
        return flat(self.X)


@dataclass(frozen=True)
class FittedModel:
    """A trained model: its function from inputs to predictions, and what else it can give."""

    predict: Callable[[Array], Array]
    facts: Arrays = field(default_factory=dict)
    """What the fit found besides, such as its `validation_loss` in each epoch."""
    rollout: Callable[[Array, int], Array] | None = None
    """A faster way to feed predictions back in than calling `predict` at each step."""
    sample: Callable[..., Array] | None = None
    """Random predictions, as `oilpaper.networks.Network.sample` gives them."""


class ModelFamily(Part):
    """A kind of model. Its fields are the `parameters` that a spec may give it."""

    tasks: ClassVar[tuple[str, ...]] = ("series", "regression")
    random: ClassVar[bool] = False
    """The seed changes the fit."""
    keras: ClassVar[bool] = False
    baseline: ClassVar[bool] = False
    """It has nothing to tune or to train for long, so it always gets every example."""
    fitted: ClassVar[bool] = True
    """False if it has nothing to fit, and so must match a printed value to its rounding."""

    def fit(self, examples: TrainingExamples, seed: int) -> FittedModel:
        """Train a model with these parameters on the examples, and return it."""
        raise NotImplementedError

    def check(self, inputs: int, outputs: int) -> None:
        """Raise a `ValueError` if the model cannot have this many inputs and outputs."""

    def cost(self, rows: int, width: int) -> float:
        """Estimate the seconds of training on `rows` examples of `width` values each."""
        return 0.1 + 1e-6 * rows * width


FAMILIES: Registry[type[ModelFamily]] = Registry("estimator")


_MembershipCount = Annotated[StrictInt, Field(ge=1)]


@FAMILIES.register("anfis")
class Anfis(ModelFamily):
    """`oilpaper.anfis.fit_anfis`, which describes the options."""

    tasks: ClassVar[tuple[str, ...]] = ("regression",)

    n_mfs: Literal["auto"] | _MembershipCount | list[_MembershipCount] = "auto"
    mf: str = "trimf"
    consequents: Literal["constant", "linear"] = "constant"
    epochs: Annotated[StrictInt, Field(ge=0, le=10_000)] = 20
    plain: StrictBool = False

    @field_validator("mf")
    @classmethod
    def _known_membership_function(cls, mf: str) -> str:
        """Return the membership function's name in lower case, refusing an unknown one."""
        if mf.lower() not in KINDS:
            raise ValueError(f'there is no membership function "{mf}".{suggestion(mf, KINDS)}')
        return mf.lower()

    @property
    def options(self) -> dict[str, Any]:
        """The parameters as keyword arguments of `fit_anfis`, with `consequents` as its `order`."""
        order = int(self.consequents == "linear")
        return self.model_dump(exclude={"consequents"}) | {"order": order}

    def check(self, inputs: int, outputs: int) -> None:
        """Raise a `ValueError` if the grid of membership functions does not suit so many inputs."""
        check_grid(self.n_mfs, inputs)

    def fit(self, examples: TrainingExamples, seed: int) -> FittedModel:
        """Train a fuzzy system on the examples, noting its parameter count and rank as facts."""
        model = fit_anfis(examples.X, examples.y, **self.options)

        def predict(X: Array) -> Array:
            """Return predictions, masked where no rule fires.

            Under the mask is the middle of the output's range, which is what MATLAB answers there.
            """
            output = model.predict(X, uncovered=np.nan)
            middle = float(np.mean(model.system.output_range))
            return np.ma.masked_array(np.nan_to_num(output, nan=middle), np.isnan(output))

        facts = {"rank": np.array(model.rank), "parameters": np.array(model.parameters)}
        return FittedModel(predict, facts)

    def cost(self, rows: int, width: int) -> float:
        """Estimate the seconds of training, from the rows and the epochs."""
        return rows * (self.epochs + 10) * 5e-6


_OptionalShare = Annotated[float, Field(ge=0, le=1)] | None
_OptionalPenalty = Annotated[float, Field(ge=0, le=1e9)] | None


@FAMILIES.register("xgboost")
class XGBoost(ModelFamily):
    """XGBoost's regressor. The list is closed: its other parameters name files and devices."""

    n_estimators: Annotated[StrictInt, Field(ge=1, le=100_000)] | None = None
    max_depth: Annotated[StrictInt, Field(ge=1, le=32)] | None = None
    max_bin: Annotated[StrictInt, Field(ge=2, le=4096)] | None = None
    learning_rate: _OptionalShare = None
    subsample: _OptionalShare = None
    colsample_bytree: _OptionalShare = None
    min_child_weight: _OptionalPenalty = None
    gamma: _OptionalPenalty = None
    reg_alpha: _OptionalPenalty = None
    reg_lambda: _OptionalPenalty = None

    @property
    def random(self) -> bool:  # type: ignore[override]
        """Whether the seed changes the fit, as it does only if rows or columns are sampled."""
        return any(share not in (None, 1) for share in (self.subsample, self.colsample_bytree))

    def cost(self, rows: int, width: int) -> float:
        """Estimate the seconds of training, from the number of trees and the size of the data."""
        return 0.5 + 1e-7 * (self.n_estimators or 100) * rows * width

    def fit(self, examples: TrainingExamples, seed: int) -> FittedModel:
        """Train gradient-boosted trees on the flattened examples, on one thread."""
        from xgboost import XGBRegressor

        model = XGBRegressor(n_jobs=1, random_state=seed, **self.model_dump(exclude_none=True))
        booster = model.fit(examples.flat, examples.y).get_booster()
        return FittedModel(lambda X: booster.inplace_predict(flat(X).copy()))


@FAMILIES.register("least-squares")
class LeastSquares(ModelFamily):
    """A constant plus a weighted sum of the inputs, solved exactly."""

    baseline: ClassVar[bool] = True

    def fit(self, examples: TrainingExamples, seed: int) -> FittedModel:
        """Solve a linear regression with an intercept on the flattened examples."""
        weights, constant = least_squares(examples.flat, examples.y)
        return FittedModel(lambda X: flat(X) @ weights + constant)

    def cost(self, rows: int, width: int) -> float:
        """Estimate the seconds needed to solve a regression of this size."""
        return 0.05 + 1e-10 * rows * width**2


class Training(Part):
    """How long networks train. See `oilpaper.networks.fit`."""

    epochs: int = Field(100, ge=1, le=100_000)
    batch_size: int = Field(32, ge=1, le=100_000)
    patience: int | None = Field(None, ge=1)
    keep: Literal["best", "last"] = "best"
    schedule: Literal["constant", "plateau", "cosine", "halving"] = "constant"

    @property
    def needs_validation(self) -> bool:
        """Whether early stopping or the rate's schedule watches a validation loss."""
        return self.patience is not None or self.schedule == "plateau"


@FAMILIES.register("network")
class NetworkFamily(ModelFamily, Training):
    """A neural network, which is what a spec's model with `layers` stands for."""

    random: ClassVar[bool] = True
    keras: ClassVar[bool] = True

    layers: list[JsonValue]
    optimizer: str = "adam"
    learning_rate: Annotated[float, Field(gt=0, le=10)] | None = None
    loss: str = "mse"

    @field_validator("layers")
    @classmethod
    def _in_the_vocabulary(cls, layers: list[JsonValue]) -> list[JsonValue]:
        """Return the layers unchanged if they parse, and otherwise refuse them with a hint."""
        try:
            networks.parse_layers(layers)
        except UnknownNameError as error:
            raise ValueError(error.problem + suggestion(error.word, error.known)) from None
        return layers

    @field_validator("optimizer", "loss")
    @classmethod
    def _known(cls, name: str, info: ValidationInfo) -> str:
        """Return the name of an optimizer or a loss, refusing an unknown one."""
        known = networks.OPTIMIZERS if info.field_name == "optimizer" else tuple(networks.LOSSES)
        if name not in known:
            raise ValueError(f'"{name}" is unknown.{suggestion(name, known)}')
        return name

    def check(self, inputs: int, outputs: int) -> None:
        """Raise a `ValueError` if the layers do not suit this many inputs and outputs."""
        size = networks.parse_layers(self.layers, features=inputs)[-1].size
        if size not in (None, outputs):
            raise ValueError(f'its last layer has {size} outputs, not {outputs}; write "output"')

    def fit(self, examples: TrainingExamples, seed: int) -> FittedModel:
        """Train the network, noting each epoch's losses and whether it stopped early as facts."""
        options = self.model_dump()
        network = networks.fit(
            windows=examples.X,
            targets=examples.y,
            validation=examples.validation,
            seed=seed,
            **options,
        )
        facts = {
            "loss": np.array(network.loss),
            "validation_loss": np.array(network.validation_loss),
            "settled": np.array(network.settled),
        }
        return FittedModel(network.predict, facts, network.rollout, network.sample)

    def cost(self, rows: int, width: int) -> float:
        """Estimate the seconds of training, from the epochs, the data and the recurrent layers."""
        layers = flat_layers(networks.parse_layers(self.layers))
        sweeps = sum(1 + layer.bidirectional for layer in layers if layer.kind in ("lstm", "gru"))
        return 0.5 + self.epochs * rows * (1e-6 + 2.5e-7 * width * sweeps)


Count = Annotated[StrictInt, Field(ge=1, le=100_000)]
Positive = Annotated[float, Field(gt=0, le=1e12)]
Penalty = Annotated[float, Field(ge=0, le=1e12)]
Share = Annotated[float, Field(gt=0, le=1)]

_SEEDED = {"random_state": Annotated[StrictInt, Field(ge=0, lt=2**32)]}
_WEIGHTED = {"class_weight": Literal["balanced"]}
_TREE = _SEEDED | {
    "max_depth": Count,
    "min_samples_split": Annotated[StrictInt, Field(ge=2)],
    "min_samples_leaf": Count,
    "max_features": Literal["sqrt", "log2"] | Count | Share,
}
_TREE_CLASSIFIER = _WEIGHTED | {"criterion": Literal["gini", "entropy", "log_loss"]}
_FOREST = _TREE | {"n_estimators": Count, "bootstrap": StrictBool}
_BOOSTED = {"n_estimators": Count, "learning_rate": Positive}
_KERNEL = {
    "C": Positive,
    "kernel": Literal["linear", "poly", "rbf", "sigmoid"],
    "gamma": Literal["scale", "auto"] | Positive,
    "degree": Annotated[StrictInt, Field(ge=1, le=10)],
    "coef0": float,
}
_NEIGHBOURS = {"n_neighbors": Count, "weights": Literal["uniform", "distance"], "p": Positive}
_PERCEPTRON = _SEEDED | {
    "hidden_layer_sizes": Annotated[list[Annotated[Count, Field(le=4096)]], Field(max_length=20)],
    "activation": Literal["identity", "logistic", "tanh", "relu"],
    "solver": Literal["lbfgs", "sgd", "adam"],
    "alpha": Penalty,
    "learning_rate_init": Positive,
    "batch_size": Count,
    "max_iter": Count,
    "early_stopping": StrictBool,
}
_XGBOOST = _SEEDED | _BOOSTED | {"max_depth": Annotated[Count, Field(le=32)]}
_XGBOOST |= dict.fromkeys(("subsample", "colsample_bytree"), Share)
_XGBOOST |= dict.fromkeys(("min_child_weight", "gamma", "reg_alpha", "reg_lambda"), Penalty)

_ParameterTypes = dict[str, dict[str, Any]]
"""For each estimator's `module:Class`, the type of each parameter that a spec may give it."""
_REGRESSORS: _ParameterTypes = {
    "sklearn.linear_model:LinearRegression": {"fit_intercept": StrictBool},
    "sklearn.linear_model:Ridge": {"alpha": Penalty},
    "sklearn.linear_model:Lasso": {"alpha": Positive, "max_iter": Count},
    "sklearn.neighbors:KNeighborsRegressor": _NEIGHBOURS,
    "sklearn.svm:SVR": _KERNEL | {"epsilon": Penalty},
    "sklearn.tree:DecisionTreeRegressor": _TREE,
    "sklearn.ensemble:RandomForestRegressor": _FOREST,
    "sklearn.ensemble:ExtraTreesRegressor": _FOREST,
    "sklearn.ensemble:AdaBoostRegressor": _SEEDED | _BOOSTED,
    "sklearn.ensemble:GradientBoostingRegressor": _TREE | _BOOSTED | {"subsample": Share},
    "sklearn.neural_network:MLPRegressor": _PERCEPTRON,
    "xgboost:XGBRegressor": _XGBOOST,
}
_CLASSIFIERS: _ParameterTypes = {
    "sklearn.linear_model:LogisticRegression": _WEIGHTED | {"C": Positive, "max_iter": Count},
    "sklearn.discriminant_analysis:LinearDiscriminantAnalysis": {},
    "sklearn.naive_bayes:GaussianNB": {"var_smoothing": Penalty},
    "sklearn.neighbors:KNeighborsClassifier": _NEIGHBOURS,
    "sklearn.svm:SVC": _KERNEL | _WEIGHTED,
    "sklearn.tree:DecisionTreeClassifier": _TREE | _TREE_CLASSIFIER,
    "sklearn.ensemble:RandomForestClassifier": _FOREST | _TREE_CLASSIFIER,
    "sklearn.ensemble:ExtraTreesClassifier": _FOREST | _TREE_CLASSIFIER,
    "sklearn.ensemble:AdaBoostClassifier": _SEEDED | _BOOSTED,
    "sklearn.ensemble:GradientBoostingClassifier": _TREE | _BOOSTED | {"subsample": Share},
    "sklearn.neural_network:MLPClassifier": _PERCEPTRON,
    "xgboost:XGBClassifier": _XGBOOST,
}


class ScikitFamily(ModelFamily):
    """One of the listed estimators. A parameter that is left out has the library's default."""

    path: ClassVar[str]

    def fit(self, examples: TrainingExamples, seed: int) -> FittedModel:
        """Build the scikit-learn estimator with these parameters, and train it on flat examples.

        A regressor that has only one output is trained once for each target.
        """
        from sklearn.multioutput import MultiOutputRegressor
        from sklearn.utils import get_tags

        model = resolve_name(self.path)()
        seeding = {"random_state": seed, "n_jobs": 1} if self.random else {}
        model.set_params(**{key: value for key, value in seeding.items() if hasattr(model, key)})
        model.set_params(**self.model_dump(exclude_none=True))
        if "classification" in self.tasks:
            # XGBoost needs the classes numbered without gaps, and a fold may lack one.
            classes, numbers = np.unique(examples.y, return_inverse=True)
            model.fit(examples.flat, numbers)
            return FittedModel(lambda X: classes[model.predict(flat(X))])
        y = flat(examples.y)
        if y.shape[1] > 1 and not get_tags(model).target_tags.multi_output:
            model = MultiOutputRegressor(model)
        model.fit(examples.flat, y if y.shape[1] > 1 else y[:, 0])
        return FittedModel(lambda X: model.predict(flat(X)).reshape(len(X), *examples.y.shape[1:]))


def _register(listed: _ParameterTypes, *tasks: str) -> None:
    """Define and register a family for each listed scikit-learn estimator, for these tasks."""
    for path, parameters in listed.items():
        name = path.partition(":")[2]
        fields: dict[str, Any] = {key: (kind | None, None) for key, kind in parameters.items()}
        family = create_model(name, __base__=ScikitFamily, **fields)
        family.path, family.tasks, family.random = path, tasks, "random_state" in parameters
        FAMILIES.add(name, family)


_register(_REGRESSORS, "series", "regression")
_register(_CLASSIFIERS, "classification")


@FAMILIES.register("training-mean")
class TrainingMean(ModelFamily):
    """The naive regression: one answer, whatever the inputs."""

    tasks: ClassVar[tuple[str, ...]] = ("regression",)
    baseline: ClassVar[bool] = True

    def fit(self, examples: TrainingExamples, seed: int) -> FittedModel:
        """Return a model that predicts the mean of the training targets for every row."""
        return FittedModel(lambda X: np.full(len(X), examples.y.mean()))


@FAMILIES.register("commonest-class")
class CommonestClass(ModelFamily):
    """The naive classifier."""

    tasks: ClassVar[tuple[str, ...]] = ("classification",)
    baseline: ClassVar[bool] = True

    def fit(self, examples: TrainingExamples, seed: int) -> FittedModel:
        """Return a model that predicts the most frequent training class for every row."""
        return FittedModel(lambda X: np.full(len(X), np.bincount(examples.y).argmax()))


@FAMILIES.register("logistic-regression")
class Logistic(CommonestClass):
    """The linear classifier, on standardised inputs so that their units do not matter."""

    def fit(self, examples: TrainingExamples, seed: int) -> FittedModel:
        """Standardise the inputs, and train a logistic regression on them."""
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        return FittedModel(model.fit(examples.X, examples.y).predict)


_MOST_LAGS = 96


@dataclass(frozen=True)
class RawSeries:
    """A whole series, future included. The look-ahead test catches a method that reads ahead."""

    values: FloatArray
    """Rows by columns: the targets, then all others."""
    targets: int
    known: int
    """The rows before the end of the training span."""
    steps_per_day: int
    extras: Arrays
    """Whatever else the source gave with the curve."""


class RawSeriesFamily(ModelFamily):
    """A method that forecasts from the raw series, with no windows and no `prepare` steps."""

    tasks: ClassVar[tuple[str, ...]] = ("series",)
    baseline: ClassVar[bool] = True

    def history(self, steps_per_day: int, horizon: int) -> int:
        """Return how many rows the method needs before its first forecast."""
        return 1

    def forecast(self, readings: RawSeries, origins: IntArray, leads: IntArray) -> Arrays:
        """Forecast from each origin at each lead, and return `value` as [origins, leads, targets].

        An origin is the first row that is not known, and lead 1 is that row. Other arrays of that
        shape, such as `low` and `high`, reach metrics as `outputs`, and arrays of other shapes as
        `facts`.
        """
        raise NotImplementedError


@FAMILIES.register("repeat-last-value")
class RepeatLast(RawSeriesFamily):
    """The last value known."""

    fitted: ClassVar[bool] = False

    def forecast(self, readings: RawSeries, origins: IntArray, leads: IntArray) -> Arrays:
        """Forecast every lead as the last reading before the origin."""
        last = readings.values[origins - 1, None, : readings.targets]
        return {"value": np.broadcast_to(last, (len(origins), len(leads), readings.targets))}


@FAMILIES.register("same-time-yesterday")
class SameTimeYesterday(RawSeriesFamily):
    """The latest value known at the same time of day."""

    fitted: ClassVar[bool] = False

    def history(self, steps_per_day: int, horizon: int) -> int:
        """Return the rows in one day, which must precede the first forecast."""
        return steps_per_day

    def forecast(self, readings: RawSeries, origins: IntArray, leads: IntArray) -> Arrays:
        """Forecast each row as the latest known reading at the same time of day."""
        back = readings.steps_per_day - (leads - 1) % readings.steps_per_day
        return {"value": readings.values[origins[:, None] - back, : readings.targets]}


class _LeadByLeadFamily(RawSeriesFamily):
    """A method that is fitted apart for each target column and each number of steps ahead."""

    def history(self, steps_per_day: int, horizon: int) -> int:
        """Return the rows needed before the first forecast: twice the lags and the horizon."""
        return 2 * (min(steps_per_day, _MOST_LAGS) + horizon)

    def at_lead(self, readings: RawSeries, target: int, start: int, lead: int) -> Arrays:
        """Forecast one column's rows from `start` on, each from `lead` steps before it."""
        raise NotImplementedError

    def forecast(self, readings: RawSeries, origins: IntArray, leads: IntArray) -> Arrays:
        """Forecast each target at each lead apart, and gather them as [origins, leads, targets]."""
        outputs: dict[str, FloatArray] = {}
        shape = (len(origins), len(leads), readings.targets)
        for index, target in np.ndindex(shape[1:]):
            lead, first = int(leads[index]), int(origins[0])
            for name, values in self.at_lead(readings, target, first + lead - 1, lead).items():
                output = outputs.setdefault(name, np.empty(shape))
                output[:, index, target] = values[origins - first]
        return outputs


@FAMILIES.register("autoregression")
class Autoregression(_LeadByLeadFamily):
    """Least squares on a day of lags, at most 96, fitted directly for each lead."""

    def at_lead(self, readings: RawSeries, target: int, start: int, lead: int) -> Arrays:
        """Forecast one column from `start` on, `lead` steps ahead, by regression on its lags."""
        lags = min(readings.steps_per_day, _MOST_LAGS)
        return {"value": autoregression(readings.values[:, target], start, horizon=lead, lags=lags)}


@FAMILIES.register("adaptive")
class Adaptive(_LeadByLeadFamily):
    """The default of `hipot forecast`. It also reads the other columns, and keeps learning."""

    def at_lead(self, readings: RawSeries, target: int, start: int, lead: int) -> Arrays:
        """Forecast one column from `start` on, `lead` steps ahead, with 90% intervals.

        It uses the adaptive forecaster, which takes the other columns as loads.
        """
        from oilpaper.forecast.forecaster import backtest

        series, loads = readings.values[:, target], np.delete(readings.values, target, axis=1)
        day = readings.steps_per_day
        return backtest(series, start, horizon=lead, steps_per_day=day, loads=loads)._asdict()


@FAMILIES.register("physical")
class Relaxation(RawSeriesFamily):
    """The default of `hipot pdc`, fitted once to the training span. A row is one second."""

    def history(self, steps_per_day: int, horizon: int) -> int:
        """Return the fewest readings to which a relaxation curve can be fitted."""
        from oilpaper.dielectric.relaxation import MIN_SAMPLES

        return MIN_SAMPLES

    def forecast(self, readings: RawSeries, origins: IntArray, leads: IntArray) -> Arrays:
        """Fit a dielectric relaxation curve to the known current, and extrapolate it.

        The fact `steady_current` is the fit's conduction current with the ends of its interval.
        """
        from oilpaper.dielectric import fit_relaxation

        extras = readings.extras
        seconds = extras.get("first_second", 1.0) + np.arange(len(readings.values))
        # Rows that were interpolated from a trace would pass for readings without noise.
        time, current = extras.get("samples", (seconds, readings.values[:, 0]))
        known = time <= seconds[min(readings.known, origins[0]) - 1] + 1e-6
        fit = fit_relaxation(time[known], current[known])
        ahead = seconds[0] + origins[:, None] + leads - 1
        value = fit.current(ahead.ravel()).reshape(*ahead.shape, 1)
        return {"value": value, "steady_current": np.array(fit.dc_current)}
