"""Moves settings to their new keys. They may still hold `$references`, so none is computed on.

Format 1's `kind: fleet`, which found its grids in tables of fixed names.

The kind `oil-temperature`, as a series experiment.

Format 1's `kind: polarization`: three ways to forecast, a grid for one model, and a survey.

Opens specs of format 1, whose experiments were each of one fixed `kind`.
"""

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from importlib.resources import files
from typing import Any

from hipot.errors import InputError, suggestion
from hipot.spec.document import Place, PlacedMapping, placed, plain

Migration = Callable[[str, PlacedMapping, PlacedMapping], Mapping[str, Any]]
"""From an experiment's name, its block and the document, to the experiments that replace it."""
Move = str | Callable[[Any], Mapping[str, Any]] | None
"""A new dotted path; a function from the value to values by path; or None to drop the setting."""


def put(block: PlacedMapping, path: str, value: Any, place: Place) -> None:
    *parents, last = path.split(".")
    for key in parents:
        if key not in block:
            block.add(key, PlacedMapping(), place)
        block = block[key]
    block[last], block.places[last] = placed(value, place), place


def _carried(
    settings: Any, moves: Mapping[str, Move], place: Place, start: Mapping[str, Any]
) -> PlacedMapping:
    if not isinstance(settings, dict):
        raise InputError(f"{place}: settings should be a mapping, such as {{name: ...}}.")
    block = PlacedMapping()
    for path, value in start.items():
        put(block, path, value, place)
    for key, value in placed(settings, place).items():
        here = settings.places[key] if isinstance(settings, PlacedMapping) else place
        if key not in moves:
            raise InputError(f'{here}: unknown key "{key}".{suggestion(key, moves)}')
        move = moves[key]
        for path, new in (move(value) if callable(move) else {move: value} if move else {}).items():
            put(block, path, new, here)
    return block


def moved(
    experiment: PlacedMapping, moves: Mapping[str, Move], start: Mapping[str, Any] = {}
) -> PlacedMapping:
    """The experiment with its settings, `quick` and `vary` moved, on top of `start` by path."""
    places = experiment.places
    for key in experiment.keys() - (known := {"kind", "settings", "quick", "vary"}):
        raise InputError(f'{places[key]}: unknown key "{key}".{suggestion(key, known)}')
    new = _carried(experiment.get("settings", {}), moves, places["kind"], start)
    if "quick" in experiment:
        quick, place = experiment["quick"], places["quick"]
        new.add("quick", quick if quick == "skip" else _carried(quick, moves, place, {}), place)
    if "vary" in experiment:
        vary, place = experiment["vary"], places["vary"]
        if isinstance(vary, PlacedMapping):
            vary = {key: _carried(each, moves, vary.places[key], {}) for key, each in vary.items()}
        new.add("vary", placed(vary, place), place)
    return new


_FLEET_NAMES = tomllib.loads(
    files("hipot.spec").joinpath("format_1.toml").read_text(encoding="utf-8")
)
_FLEET_SOURCE = "data.source.oil-tests"
_FLEET_MOVES: dict[str, Move] = {
    "train_units": "split.holdout.train",
    "test_units": "split.holdout.test",
    "repeats": "seeds",
    "inner_folds": "validation_folds",
    "furan_unit": f"{_FLEET_SOURCE}.furan_unit",
    "detection_limit_ppm": f"{_FLEET_SOURCE}.detection_limit_ppm",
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


def _cells(document: PlacedMapping, table: str, column: str, place: Place) -> list[Any]:
    try:
        written = document["tables"][table]
        return [plain(row[written["columns"].index(column)]) for row in written["rows"]]
    except (LookupError, TypeError, ValueError, AttributeError):
        cause = f'a fleet experiment needs the table "{table}", with a column "{column}"'
        raise InputError(f"{place}: {cause}.") from None


def _models(
    document: PlacedMapping, settings: PlacedMapping, inputs: list[str], place: Place
) -> dict[str, Any]:
    def grid(counts: list[Any], mf: str) -> dict[str, Any]:
        given = {key: settings[key] for key in ("consequents", "epochs") if key in settings}
        parameters = {"n_mfs": counts, "mf": mf, "plain": True, "epochs": 10} | given
        return {"estimator": "anfis", "parameters": parameters}

    counts, (mf, *_) = (
        _cells(document, _FLEET_NAMES["final"], name, place) for name in ("count", "mf")
    )
    each_row = {"for_each": [*_FLEET_NAMES["grids"]], "name": "combination-{no}"}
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


def migrate_fleet(
    name: str, experiment: PlacedMapping, document: PlacedMapping
) -> dict[str, PlacedMapping]:
    place, settings = experiment.places["kind"], experiment.get("settings", PlacedMapping())
    start = {"split.holdout": {"train": 76, "test": 32}, "seeds": 20, "validation_folds": 3}
    new = moved(
        experiment, _FLEET_MOVES, start | {f"{_FLEET_SOURCE}.equation": _FLEET_NAMES["equation"]}
    )
    if (study := str(settings.get("study", "pipeline"))) not in _STUDIES:
        raise InputError(f"{settings.places['study']}: study is {' or '.join(_STUDIES)}.")
    inputs = _cells(document, _FLEET_NAMES["final"], "variable", place)
    sizes = [plain(size) for size in new["split"]["holdout"].values()]
    units = sum(sizes) if all(isinstance(size, int) for size in sizes) else 108
    new |= {"task": "regression", **_STUDIES[study]}
    new["data"] |= {"from": "fleet", "inputs": inputs, "target": "dp"}
    new["data"]["source"]["oil-tests"] |= {
        "correlations": [*_FLEET_NAMES["correlations"]],
        "units": units,
    }
    if study == "pipeline":
        analyses = {key: [*_FLEET_NAMES[key]] for key in ("correlations", "subsets")}
        new["analyses"] = [{key: {"tables": x, "sample": units}} for key, x in analyses.items()]
    models = document.setdefault("models", PlacedMapping())
    for key, model in _models(document, settings, inputs, place).items():
        if plain(models.setdefault(key, placed(model, place))) != plain(model):
            raise InputError(
                f'{place}: this experiment\'s model "{key}" differs from another of that name. '
                "Give every fleet experiment the same consequents and epochs."
            )
    numbers = [no for table in _FLEET_NAMES["grids"] for no in _cells(document, table, "no", place)]
    grids = [f"combination-{no}" for no in dict.fromkeys(numbers)]
    for index, claim in enumerate(document.get("claims") or ()):
        if restated := next(_restated(claim, name, grids), None):
            kept = {key: claim[key] for key in ("id", "where", "says", "note") if key in claim}
            document["claims"][index] = placed(kept | restated, document["claims"].places[index])
    _keep_clipped_sigmoids(document.get("properties"))
    return {name: new}


_PROTOCOLS = {
    "as-published": {"decomposition": {"fit_on": "all"}},
    "past-only": {"decomposition": {"fit_on": "all", "inputs_from": "past"}},
    "causal": {"decomposition": {"fit_on": "past"}},
}
_DEFAULTS = {
    "task": "series",
    "split.chronological": [0.8, "rest"],
    "prepare": ["standardise"],
    "forecast.reach": 24,
    "metrics": ["rmse", "mae", "mape", "mape_nonzero", "rmse_abrupt", "coverage"],
    "analyses": ["test-span"],
}
_MOVES: dict[str, Move] = {
    "dataset": "data.from",
    "cleaning": "data.source.log.cleaning",
    "train_share": lambda share: {"split.chronological": [share, "rest"]},
    "examine": lambda model: {"analyses": ["test-span", {"modes": model}]},
    "look_ahead": None,
    "lookback": "forecast.lookback",
    "horizon": "forecast.horizon",
    "rollout": "forecast.reach",
    "window": "decomposition.window",
    "causal_channels": "decomposition.channels",
    "stride": "windows.stride",
    "epochs": "training.epochs",
    "batch_size": "training.batch_size",
    **{key: key for key in ("seeds", "models", "baselines", "protocols")},
}


def migrate_oil_temperature(
    name: str, experiment: PlacedMapping, document: PlacedMapping
) -> Mapping[str, Any]:
    new, place = moved(experiment, _MOVES, _DEFAULTS), experiment.places["kind"]
    lists = {key: new.get(key, []) for key in ("models", "baselines")}
    wanted = new.pop("protocols", [*_PROTOCOLS])
    for protocol in wanted if isinstance(wanted, list) else [wanted]:
        if not isinstance(protocol, str) or protocol not in _PROTOCOLS:
            hint = suggestion(str(protocol), _PROTOCOLS)
            raise InputError(f'{place}: there is no protocol "{protocol}".{hint}')
        put(new, f"protocols.{protocol}", _PROTOCOLS[protocol], place)
    if lists["baselines"] and "causal" not in wanted:
        put(new, "protocols.causal", {"models": lists["baselines"]}, place)
    vary = new.get("vary")
    for block in (new, new.get("quick"), *(vary.values() if isinstance(vary, dict) else ())):
        if not isinstance(block, PlacedMapping):
            continue
        if block.keys() & lists.keys():
            block["models"] = [block.pop(key, default) for key, default in lists.items()]
        if block is not new:
            # Every protocol runs, since an overlay can add one but cannot take one away.
            block.pop("protocols", None)
    if isinstance(models := document.setdefault("models", {}), dict):
        models.setdefault("oilpaper", {"label": "oilpaper's forecaster", "estimator": "adaptive"})
    return {name: new}


def decomposed(model: PlacedMapping) -> None:
    """A model's `decomposition` becomes a step."""
    if isinstance(how := model.pop("decomposition", None), dict):
        method = how.get("method")
        unused = ("method", "engine") if method == "wavelet" else ("method", "wavelet", "levels")
        step = {str(method): {key: value for key, value in how.items() if key not in unused}}
        put(model, "prepare", [step], model.places["decomposition"])


_SOURCE = "data.source.polarization"
_OUTPUTS = 52
_BASELINES = {
    "physical": {"label": "Relaxation fit", "estimator": "physical"},
    "hold-last": {"label": "Hold the last value", "estimator": "repeat-last-value"},
}
_METRICS = [
    *("rmse", "mse", "mae", "relative_rmse", "residual_mean", "residual_deviation"),
    *("underestimates", "initial_mae", "starts_high", "oscillation"),
    *("conductivity", "conductivity_error", "true_conductivity_error"),
    *("dropout_rmse", "dropout_coverage"),
    *("dropout_spread", "dropout_spread_max", "dropout_spread_deviation"),
    *("validation_loss", "loss_convergence_epoch", "rmse_convergence_epoch"),
]
_START = {
    "data.from": "pdc",
    f"{_SOURCE}.curves": 1,
    "prepare": ["min-max"],
    "windows": {"skip": 0.2, "validation": 0.2, "interleaved": True},
    "training.keep": "last",
    "metrics": {"names": _METRICS, "steps": "all"},
}


def _value(written: Any, document: PlacedMapping) -> Any:
    """For the few settings that shape the experiments: an assumption's declared value."""
    if isinstance(written, str) and written.startswith("$"):
        assumption = document.get("assumptions", {}).get(written[1:])
        written = assumption.get("value") if isinstance(assumption, dict) else written
    return plain(written)


def _moves(models: Callable[[Any], list[Any]], **changed: Move) -> dict[str, Move]:
    return {
        "models": lambda names: {"models": [*models(names), *_BASELINES]},
        "lookbacks": "forecast.lookback",
        "horizon_s": lambda seconds: {
            "forecast.horizon": seconds,
            f"{_SOURCE}.horizon_s": seconds,
            "split.chronological": ["rest", seconds],
        },
        "seeds": "seeds",
        "skipped_share": "windows.skip",
        "windows": "windows.most",
        "epochs": "training.epochs",
        "batch_size": "training.batch_size",
        "dropout_passes": "forecast.dropout_passes",
        **{key: f"{_SOURCE}.{key}" for key in ("curves", "measured_s", "voltage_v")},
        "geometric_capacitance_f": f"{_SOURCE}.geometric_capacitance_f",
        # These shape the protocols, the searched model and the other experiments.
        **dict.fromkeys(("all_at_once_windows", "search", "survey")),
    } | changed


def _search(document: PlacedMapping, search: Any, place: Place) -> None:
    """Writes the grid into the model that it is for."""
    model = document["models"].get(search.get("model")) if isinstance(search, dict) else None
    if not isinstance(model, dict) or not isinstance(model.get("layers"), list):
        raise InputError(f"{place}: search.model must be one of the spec's networks.")
    grid = {
        key: search[key]
        for key in ("layers", "learning_rates")
        if _value(search.get(key), document)
    }
    if "layers" in grid:
        model["layers"] = deepcopy(model["layers"])  # Another model may share them by an anchor.
        blocks = [x["repeat"] for x in model["layers"] if isinstance(x, dict) and "repeat" in x]
        if not blocks or not isinstance(blocks[0], dict):
            raise InputError(f"{place}: search.layers needs a repeat block in its model.")
        blocks[0]["times"] = "{layers}"
    if "learning_rates" in grid:
        model["learning_rate"] = "{learning_rates}"
    if grid:
        model["select"] = {"over": grid, "on": "validation"}


def _subsets(experiment: PlacedMapping, document: PlacedMapping) -> dict[str, PlacedMapping]:
    """The survey's contests of the searched model and the baselines, one for each record length."""
    settings = experiment["settings"]
    survey, searched = settings.get("survey"), settings["search"]["model"]
    if not isinstance(survey, dict) or not _value(survey.get("network_curves"), document):
        return {}
    fixed = dict.fromkeys(("curves", "measured_s", "seeds", "dropout_passes"))
    moves = _moves(lambda _: [searched], **fixed)
    subsets, lengths = {}, _value(survey.get("measured_s"), document)
    for seconds in lengths if isinstance(lengths, list) else ():
        name = f"subset-{_value(seconds, document)}s"
        own = {"data.from": name, "metrics": {"names": ["rmse"], "steps": "all"}}
        own |= {f"{_SOURCE}.curves": survey["network_curves"], f"{_SOURCE}.measured_s": seconds}
        subsets[name] = moved(experiment, moves, _START | own | {"protocols.survey": {}})
        subsets[name]["quick"] = "skip"
    return subsets


def migrate_polarization(
    name: str, experiment: PlacedMapping, document: PlacedMapping
) -> dict[str, PlacedMapping]:
    place, settings = experiment.places["kind"], experiment.get("settings", PlacedMapping())
    new = moved(experiment, _moves(lambda x: x if isinstance(x, list) else [x]), _START)
    for key in ("models", "lookbacks", "horizon_s", "all_at_once_windows", "search"):
        if key not in settings:
            raise InputError(f'{place}: a polarization experiment needs the setting "{key}".')
    models = document.setdefault("models", PlacedMapping())
    _search(document, settings["search"], settings.places["search"])
    for key, model in _BASELINES.items():
        models.setdefault(key, model)
    horizon = _value(settings["horizon_s"], document)
    stride = max(1, horizon // _OUTPUTS) if isinstance(horizon, int) else 1
    new["protocols"] = {
        "measured-past": {"forecast": {"way": "one-step"}},
        "own-output": {"forecast": {"way": "recursive", "dropout_seeds": 1}},
        "all-at-once": {
            "forecast": {"way": "direct", "stride": stride},
            "windows": {"most": settings["all_at_once_windows"]},
        },
    }
    new["analyses"] = ["skill", "learning"]
    migrated = {name: new} | _subsets(experiment, document)
    return {key: placed(each | {"task": "series"}, place) for key, each in migrated.items()}


KINDS: dict[str, Migration] = {
    "fleet": migrate_fleet,
    "oil-temperature": migrate_oil_temperature,
    "polarization": migrate_polarization,
}


def upgrade(document: PlacedMapping) -> None:
    """Rewrite the document's experiments and models in format 2, keeping their places."""
    experiments, models = document.get("experiments"), document.get("models")
    for model in models.values() if isinstance(models, PlacedMapping) else ():
        if isinstance(model, PlacedMapping):
            decomposed(model)
    if not isinstance(experiments, PlacedMapping):
        return
    declared = PlacedMapping()
    for name, experiment in experiments.items():
        kind = experiment.get("kind") if isinstance(experiment, PlacedMapping) else None
        replacements = {name: experiment}
        if kind is not None and str(kind) not in KINDS:
            hint = suggestion(str(kind), KINDS)
            raise InputError(f'{experiment.places["kind"]}: no kind of experiment "{kind}".{hint}')
        if isinstance(kind, str) and kind in KINDS:
            replacements = dict(KINDS[kind](name, experiment, document))
        for new, written in replacements.items():
            declared.add(new, written, experiments.places[name])
    document["experiments"] = declared
    placed(document, document.places["experiments"])
