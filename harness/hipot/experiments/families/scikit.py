"""Estimators with scikit-learn's interface, under their own names and with their own defaults.

The lists are closed, since a spec is data: other parameters take code, files or processors.
"""

from pkgutil import resolve_name
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, StrictBool, StrictInt, create_model

from hipot.experiments.families.base import FAMILIES, Examples, Family, Fitted, flat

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
_OF_CLASSES = _WEIGHTED | {"criterion": Literal["gini", "entropy", "log_loss"]}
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

_REGRESSORS: dict[str, dict[str, Any]] = {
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
_CLASSIFIERS: dict[str, dict[str, Any]] = {
    "sklearn.linear_model:LogisticRegression": _WEIGHTED | {"C": Positive, "max_iter": Count},
    "sklearn.discriminant_analysis:LinearDiscriminantAnalysis": {},
    "sklearn.naive_bayes:GaussianNB": {"var_smoothing": Penalty},
    "sklearn.neighbors:KNeighborsClassifier": _NEIGHBOURS,
    "sklearn.svm:SVC": _KERNEL | _WEIGHTED,
    "sklearn.tree:DecisionTreeClassifier": _TREE | _OF_CLASSES,
    "sklearn.ensemble:RandomForestClassifier": _FOREST | _OF_CLASSES,
    "sklearn.ensemble:ExtraTreesClassifier": _FOREST | _OF_CLASSES,
    "sklearn.ensemble:AdaBoostClassifier": _SEEDED | _BOOSTED,
    "sklearn.ensemble:GradientBoostingClassifier": _TREE | _BOOSTED | {"subsample": Share},
    "sklearn.neural_network:MLPClassifier": _PERCEPTRON,
    "xgboost:XGBClassifier": _XGBOOST,
}


class Estimator(Family):
    """One of the listed estimators. A parameter that is left out has the library's default."""

    path: ClassVar[str]

    def fit(self, examples: Examples, seed: int) -> Fitted:
        from sklearn.multioutput import MultiOutputRegressor
        from sklearn.utils import get_tags

        model = resolve_name(self.path)()
        ours = {"random_state": seed, "n_jobs": 1} if self.random else {}
        model.set_params(**{key: value for key, value in ours.items() if hasattr(model, key)})
        model.set_params(**self.model_dump(exclude_none=True))
        if "classification" in self.tasks:
            # XGBoost needs the classes numbered without gaps, and a fold may lack one.
            classes, numbers = np.unique(examples.y, return_inverse=True)
            model.fit(examples.flat, numbers)
            return Fitted(lambda X: classes[model.predict(flat(X))])
        y = flat(examples.y)
        if y.shape[1] > 1 and not get_tags(model).target_tags.multi_output:
            model = MultiOutputRegressor(model)
        model.fit(examples.flat, y if y.shape[1] > 1 else y[:, 0])
        return Fitted(lambda X: model.predict(flat(X)).reshape(len(X), *examples.y.shape[1:]))


def _register(listed: dict[str, dict[str, Any]], *tasks: str) -> None:
    for path, parameters in listed.items():
        name = path.partition(":")[2]
        fields: dict[str, Any] = {key: (kind | None, None) for key, kind in parameters.items()}
        family = create_model(name, __base__=Estimator, **fields)
        family.path, family.tasks, family.random = path, tasks, "random_state" in parameters
        FAMILIES.add(name, family)


_register(_REGRESSORS, "series", "regression")
_register(_CLASSIFIERS, "classification")


@FAMILIES.register("training-mean")
class TrainingMean(Family):
    """The naive regression: one answer, whatever the inputs."""

    tasks: ClassVar[tuple[str, ...]] = ("regression",)
    baseline: ClassVar[bool] = True

    def fit(self, examples: Examples, seed: int) -> Fitted:
        return Fitted(lambda X: np.full(len(X), examples.y.mean()))


@FAMILIES.register("commonest-class")
class CommonestClass(Family):
    """The naive classifier."""

    tasks: ClassVar[tuple[str, ...]] = ("classification",)
    baseline: ClassVar[bool] = True

    def fit(self, examples: Examples, seed: int) -> Fitted:
        return Fitted(lambda X: np.full(len(X), np.bincount(examples.y).argmax()))


@FAMILIES.register("logistic-regression")
class Logistic(CommonestClass):
    """The linear classifier, on standardised inputs so that their units do not matter."""

    def fit(self, examples: Examples, seed: int) -> Fitted:
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        return Fitted(model.fit(examples.X, examples.y).predict)
