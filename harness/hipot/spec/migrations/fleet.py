"""Format 1's `kind: fleet`, which found its grids in tables of fixed names."""

import re
import tomllib
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from hipot.errors import InputError
from hipot.spec.document import Block, Place, placed, plain
from hipot.spec.migrations.moves import Move, moved

_NAMES = tomllib.loads(files("hipot.spec").joinpath("format_1.toml").read_text(encoding="utf-8"))
_SOURCE = "data.source.oil-tests"
_MOVES: dict[str, Move] = {
    "train_units": "split.holdout.train",
    "test_units": "split.holdout.test",
    "repeats": "seeds",
    "inner_folds": "validation_folds",
    "furan_unit": f"{_SOURCE}.furan_unit",
    "detection_limit_ppm": f"{_SOURCE}.detection_limit_ppm",
    # The first three go to the models. The last two only fed a listing.
    **dict.fromkeys(("study", "consequents", "epochs", "hot_spot_rise", "arrhenius_constants")),
}
_STUDIES: dict[str, dict[str, Any]] = {
    "pipeline": {
        "models": ["combination", "final"],
        "metrics": ["rmse", "mae", "smape", "uncovered_percent", "parameters", "rank"],
    },
    "selection": {
        "models": [
            "picked-on-test",
            "picked-by-validation",
            "final",
            "linear",
            "forest",
            "regularised",
        ],
        "metrics": ["rmse"],
    },
}


def _cells(document: Block, table: str, column: str, place: Place) -> list[Any]:
    try:
        written = document["tables"][table]
        return [plain(row[written["columns"].index(column)]) for row in written["rows"]]
    except (LookupError, TypeError, ValueError, AttributeError):
        cause = f'a fleet experiment needs the table "{table}", with a column "{column}"'
        raise InputError(f"{place}: {cause}.") from None


def _models(document: Block, settings: Block, inputs: list[str], place: Place) -> dict[str, Any]:
    def grid(counts: list[Any], mf: str) -> dict[str, Any]:
        given = {key: settings[key] for key in ("consequents", "epochs") if key in settings}
        parameters = {"n_mfs": counts, "mf": mf, "plain": True, "epochs": 10} | given
        return {"estimator": "anfis", "parameters": parameters}

    counts, (mf, *_) = (_cells(document, _NAMES["final"], name, place) for name in ("count", "mf"))
    each_row = {"for_each": [*_NAMES["grids"]], "name": "combination-{no}"}
    return {
        "combination": grid([f"{{{name}}}" for name in inputs], "{mf}") | each_row,
        "final": grid(counts, mf),
        "picked-on-test": {"select": {"over": ["combination"], "on": "test"}},
        "picked-by-validation": {"select": {"over": ["combination"], "on": "validation"}},
        "linear": {"estimator": "least-squares"},
        "forest": {"estimator": "RandomForestRegressor"},
        "regularised": {"estimator": "anfis"},
    }


def _restated(claim: Any, name: str, grids: list[str]) -> Iterator[dict[str, Any]]:
    """In place of a claim on a score that the experiment no longer gives."""
    named = claim.get("scores") if isinstance(claim, dict) else None
    for wanted in named.values() if isinstance(named, dict) else ():
        if isinstance(wanted, dict) and wanted.get("experiment") == name:
            if wanted.get("protocol") == "assessment":
                yield {"kind": "untestable", "needs": "a model fitted to the paper's own fleet"}
            if wanted.get("metric") == "lowest_median_rmse":
                scores = {"experiment": name, "protocol": "test", "metric": "rmse"}
                yield {"kind": "ordering", "scores": scores, "lowest": ["final"], "below": grids}


def _keep_clipped_sigmoids(properties: Any) -> None:
    """Our `dsigmf` used to stop at zero, which a check against another library may say."""
    for item in properties if isinstance(properties, list) else ():
        if isinstance(item, dict) and "clip(skfuzzy_membership(" in str(item.get("check")):
            item["check"] = re.sub(r"\b(membership\(.)dsigmf", r"\1clipped-dsigmf", item["check"])


def migrate(name: str, experiment: Block, document: Block) -> dict[str, Block]:
    place, settings = experiment.places["kind"], experiment.get("settings", Block())
    start = {"split.holdout": {"train": 76, "test": 32}, "seeds": 20, "validation_folds": 3}
    new = moved(experiment, _MOVES, start | {f"{_SOURCE}.equation": _NAMES["equation"]})
    if (study := str(settings.get("study", "pipeline"))) not in _STUDIES:
        raise InputError(f"{settings.places['study']}: study is {' or '.join(_STUDIES)}.")
    inputs = _cells(document, _NAMES["final"], "variable", place)
    sizes = [plain(size) for size in new["split"]["holdout"].values()]
    units = sum(sizes) if all(isinstance(size, int) for size in sizes) else 108
    new |= {"task": "regression", **_STUDIES[study]}
    new["data"] |= {"from": "fleet", "inputs": inputs, "target": "dp"}
    new["data"]["source"]["oil-tests"] |= {
        "correlations": [*_NAMES["correlations"]],
        "units": units,
    }
    if study == "pipeline":
        analyses = {key: [*_NAMES[key]] for key in ("correlations", "subsets")}
        new["analyses"] = [{key: {"tables": x, "sample": units}} for key, x in analyses.items()]
    models = document.setdefault("models", Block())
    for key, model in _models(document, settings, inputs, place).items():
        if plain(models.setdefault(key, placed(model, place))) != plain(model):
            raise InputError(
                f'{place}: this experiment\'s model "{key}" differs from another of that name. '
                "Give every fleet experiment the same consequents and epochs."
            )
    numbers = [no for table in _NAMES["grids"] for no in _cells(document, table, "no", place)]
    grids = [f"combination-{no}" for no in dict.fromkeys(numbers)]
    for index, claim in enumerate(document.get("claims") or ()):
        if restated := next(_restated(claim, name, grids), None):
            kept = {key: claim[key] for key in ("id", "where", "says", "note") if key in claim}
            document["claims"][index] = placed(kept | restated, document["claims"].places[index])
    _keep_clipped_sigmoids(document.get("properties"))
    return {name: new}
