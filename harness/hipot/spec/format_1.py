"""Upgrades the document of a spec of format 1 to format 2, in memory.

In format 1, an experiment was of one fixed `kind`, with its own settings: `fleet`,
`oil-temperature` or `polarization`. Each kind has a *migration* here, which rewrites it as
experiments of the general tasks. Most of a migration is a table of *moves*, from an old setting to
its new dotted path.

Settings keep their places, so that an error names the line that the user wrote. They may still be
`$references` to assumptions, so they are moved and as a rule not computed on.
"""

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from importlib.resources import files

from hipot.errors import InputError, suggestion
from hipot.spec.document import Node, Place, PlacedMapping, placed, plain

Migration = Callable[[str, PlacedMapping, PlacedMapping], Mapping[str, Node]]
"""From an experiment's name, its block and the document, to the experiments that replace it."""
Move = str | Callable[[Node], Mapping[str, Node]] | None
"""A new dotted path; a function from the value to values by path; or None to drop the setting."""


def _put(block: PlacedMapping, path: str, value: Node, place: Place) -> None:
    """Set a value at a dotted path such as "forecast.horizon", creating mappings on the way."""
    *parents, last = path.split(".")
    for key in parents:
        if key not in block:
            block.add(key, PlacedMapping(), place)
        block = block[key]
    block[last], block.places[last] = placed(value, place), place


def _moved_settings(
    settings: Node, moves: Mapping[str, Move], place: Place, defaults: Mapping[str, Node]
) -> PlacedMapping:
    """Rewrite one mapping of old settings under their new paths, on top of the defaults.

    A setting that has no move is refused as an unknown key.
    """
    if not isinstance(settings, dict):
        raise InputError(f"{place}: settings should be a mapping, such as {{name: ...}}.")
    block = PlacedMapping()
    for path, value in defaults.items():
        _put(block, path, value, place)
    for key, value in placed(settings, place).items():
        here = settings.places[key] if isinstance(settings, PlacedMapping) else place
        if key not in moves:
            raise InputError(f'{here}: unknown key "{key}".{suggestion(key, moves)}')
        move = moves[key]
        if callable(move):
            for path, new in move(value).items():
                _put(block, path, new, here)
        elif move:
            _put(block, move, value, here)
    return block


def _moved_experiment(
    experiment: PlacedMapping, moves: Mapping[str, Move], defaults: Mapping[str, Node]
) -> PlacedMapping:
    """Rewrite an experiment's `settings`, `quick` and `vary` under their new paths.

    `defaults` gives values by dotted path, which the experiment's own settings replace.
    """
    places = experiment.places
    for key in experiment.keys() - (known := {"kind", "settings", "quick", "vary"}):
        raise InputError(f'{places[key]}: unknown key "{key}".{suggestion(key, known)}')
    new = _moved_settings(experiment.get("settings", {}), moves, places["kind"], defaults)
    if "quick" in experiment:
        quick, place = experiment["quick"], places["quick"]
        new.add(
            "quick", quick if quick == "skip" else _moved_settings(quick, moves, place, {}), place
        )
    if "vary" in experiment:
        vary, place = experiment["vary"], places["vary"]
        if isinstance(vary, PlacedMapping):
            vary = {
                key: _moved_settings(settings, moves, vary.places[key], {})
                for key, settings in vary.items()
            }
        new.add("vary", placed(vary, place), place)
    return new


# The kind `fleet`, which found its grids in tables of fixed names.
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
_STUDIES: dict[str, dict[str, Node]] = {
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


def _column_cells(document: PlacedMapping, table: str, column: str, place: Place) -> list[Node]:
    """Return a column of a table that a fleet experiment needs, or refuse a spec without it."""
    try:
        written = document["tables"][table]
        return [plain(row[written["columns"].index(column)]) for row in written["rows"]]
    except (LookupError, TypeError, ValueError, AttributeError):
        cause = f'a fleet experiment needs the table "{table}", with a column "{column}"'
        raise InputError(f"{place}: {cause}.") from None


def _fleet_models(
    document: PlacedMapping, settings: PlacedMapping, inputs: list[str], place: Place
) -> dict[str, Node]:
    """Define the models that a fleet experiment implied: the ANFIS grids and their rivals."""

    def grid(counts: list[Node], mf: str) -> dict[str, Node]:
        """Define an ANFIS model with so many membership functions for each input, of shape `mf`."""
        given = {key: settings[key] for key in ("consequents", "epochs") if key in settings}
        parameters = {"n_mfs": counts, "mf": mf, "plain": True, "epochs": 10} | given
        return {"estimator": "anfis", "parameters": parameters}

    counts, (mf, *_) = (
        _column_cells(document, _FLEET_NAMES["final"], name, place) for name in ("count", "mf")
    )
    per_row = {"for_each": [*_FLEET_NAMES["grids"]], "name": "combination-{no}"}
    return {
        "combination": grid([f"{{{name}}}" for name in inputs], "{mf}") | per_row,
        "final": grid(counts, mf),
        "picked-on-test": {"select": {"over": ["combination"], "on": "test"}},
        "picked-by-validation": {"select": {"over": ["combination"], "on": "validation"}},
        "linear": {"estimator": "least-squares"},
        "forest": {"estimator": "RandomForestRegressor"},
        "regularised": {"estimator": "anfis"},
    }


def _restated(claim: Node, name: str, grids: list[str]) -> Iterator[dict[str, Node]]:
    """Yield a new body for a claim on a score that the upgraded experiment `name` does not give.

    Any other claim yields nothing.
    """
    named = claim.get("scores") if isinstance(claim, dict) else None
    for wanted in named.values() if isinstance(named, dict) else ():
        if isinstance(wanted, dict) and wanted.get("experiment") == name:
            if wanted.get("protocol") == "assessment":
                yield {"kind": "untestable", "needs": "a model fitted to the paper's own fleet"}
            if wanted.get("metric") == "lowest_median_rmse":
                scores = {"experiment": name, "protocol": "test", "metric": "rmse"}
                yield {"kind": "ordering", "scores": scores, "lowest": ["final"], "below": grids}


def _keep_clipped_sigmoids(properties: Node) -> None:
    """Rename `dsigmf` to `clipped-dsigmf` in each property that compares it with a clipped one.

    In format 1, `dsigmf` was the difference of sigmoids held at zero or above.
    """
    for item in properties if isinstance(properties, list) else ():
        if isinstance(item, dict) and "clip(skfuzzy_membership(" in str(item.get("check")):
            item["check"] = re.sub(r"\b(membership\(.)dsigmf", r"\1clipped-dsigmf", item["check"])


def _migrate_fleet(
    name: str, experiment: PlacedMapping, document: PlacedMapping
) -> dict[str, PlacedMapping]:
    """Rewrite a `kind: fleet` experiment as a regression of DP on the oil tests of a fleet.

    This also adds the experiment's models to the document, and restates claims on its old scores.
    """
    place, settings = experiment.places["kind"], experiment.get("settings", PlacedMapping())
    defaults = {"split.holdout": {"train": 76, "test": 32}, "seeds": 20, "validation_folds": 3}
    new = _moved_experiment(
        experiment, _FLEET_MOVES, defaults | {f"{_FLEET_SOURCE}.equation": _FLEET_NAMES["equation"]}
    )
    if (study := str(settings.get("study", "pipeline"))) not in _STUDIES:
        raise InputError(f"{settings.places['study']}: study is {' or '.join(_STUDIES)}.")
    inputs = _column_cells(document, _FLEET_NAMES["final"], "variable", place)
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
        new["analyses"] = [
            {key: {"tables": tables, "sample": units}} for key, tables in analyses.items()
        ]
    models = document.setdefault("models", PlacedMapping())
    for key, model in _fleet_models(document, settings, inputs, place).items():
        if plain(models.setdefault(key, placed(model, place))) != plain(model):
            raise InputError(
                f'{place}: this experiment\'s model "{key}" differs from another of that name. '
                "Give every fleet experiment the same consequents and epochs."
            )
    numbers = [
        no for table in _FLEET_NAMES["grids"] for no in _column_cells(document, table, "no", place)
    ]
    grids = [f"combination-{no}" for no in dict.fromkeys(numbers)]
    for index, claim in enumerate(document.get("claims") or ()):
        if restated := next(_restated(claim, name, grids), None):
            kept = {key: claim[key] for key in ("id", "where", "says", "note") if key in claim}
            document["claims"][index] = placed(kept | restated, document["claims"].places[index])
    _keep_clipped_sigmoids(document.get("properties"))
    return {name: new}


# The kind `oil-temperature`.
_PROTOCOLS = {
    "as-published": {"decomposition": {"fit_on": "all"}},
    "past-only": {"decomposition": {"fit_on": "all", "inputs_from": "past"}},
    "causal": {"decomposition": {"fit_on": "past"}},
}
_OIL_TEMPERATURE_DEFAULTS = {
    "task": "series",
    "split.chronological": [0.8, "rest"],
    "prepare": ["standardise"],
    "forecast.reach": 24,
    "metrics": ["rmse", "mae", "mape", "mape_nonzero", "rmse_abrupt", "coverage"],
    "analyses": ["test-span"],
}
_OIL_TEMPERATURE_MOVES: dict[str, Move] = {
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


def _migrate_oil_temperature(
    name: str, experiment: PlacedMapping, document: PlacedMapping
) -> Mapping[str, Node]:
    """Rewrite a `kind: oil-temperature` experiment as a series experiment with its protocols.

    This also adds oilpaper's own forecaster to the document's models.
    """
    new, place = (
        _moved_experiment(experiment, _OIL_TEMPERATURE_MOVES, _OIL_TEMPERATURE_DEFAULTS),
        experiment.places["kind"],
    )
    lists = {key: new.get(key, []) for key in ("models", "baselines")}
    wanted = new.pop("protocols", [*_PROTOCOLS])
    for protocol in wanted if isinstance(wanted, list) else [wanted]:
        if not isinstance(protocol, str) or protocol not in _PROTOCOLS:
            hint = suggestion(str(protocol), _PROTOCOLS)
            raise InputError(f'{place}: there is no protocol "{protocol}".{hint}')
        _put(new, f"protocols.{protocol}", _PROTOCOLS[protocol], place)
    if lists["baselines"] and "causal" not in wanted:
        _put(new, "protocols.causal", {"models": lists["baselines"]}, place)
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


def _migrate_decomposition(model: PlacedMapping) -> None:
    """Replace a model's `decomposition` block by the equivalent step under `prepare`."""
    if isinstance(options := model.pop("decomposition", None), dict):
        method = options.get("method")
        unused = ("method", "engine") if method == "wavelet" else ("method", "wavelet", "levels")
        step = {str(method): {key: value for key, value in options.items() if key not in unused}}
        _put(model, "prepare", [step], model.places["decomposition"])


# The kind `polarization`.
_POLARIZATION_SOURCE = "data.source.polarization"
_OUTPUTS = 52
_BASELINES = {
    "physical": {"label": "Relaxation fit", "estimator": "physical"},
    "hold-last": {"label": "Hold the last value", "estimator": "repeat-last-value"},
}
_POLARIZATION_METRICS = [
    *("rmse", "mse", "mae", "relative_rmse", "residual_mean", "residual_deviation"),
    *("underestimates", "initial_mae", "starts_high", "oscillation"),
    *("conductivity", "conductivity_error", "true_conductivity_error"),
    *("dropout_rmse", "dropout_coverage"),
    *("dropout_spread", "dropout_spread_max", "dropout_spread_deviation"),
    *("validation_loss", "loss_convergence_epoch", "rmse_convergence_epoch"),
]
_POLARIZATION_DEFAULTS = {
    "data.from": "pdc",
    f"{_POLARIZATION_SOURCE}.curves": 1,
    "prepare": ["min-max"],
    "windows": {"skip": 0.2, "validation": 0.2, "interleaved": True},
    "training.keep": "last",
    "metrics": {"names": _POLARIZATION_METRICS, "steps": "all"},
}


def _resolved(written: Node, document: PlacedMapping) -> Node:
    """Return a setting as plain data, with a `$name` replaced by that assumption's declared value.

    This is for the few settings that decide which experiments and models there are.
    """
    if isinstance(written, str) and written.startswith("$"):
        assumption = document.get("assumptions", {}).get(written[1:])
        written = assumption.get("value") if isinstance(assumption, dict) else written
    return plain(written)


def _polarization_moves(models: Callable[[Node], list[Node]], **changed: Move) -> dict[str, Move]:
    """Return the moves of a polarization experiment's settings, with some `changed`.

    `models` turns the written list of models into those to run beside the baselines.
    """
    return {
        "models": lambda names: {"models": [*models(names), *_BASELINES]},
        "lookbacks": "forecast.lookback",
        "horizon_s": lambda seconds: {
            "forecast.horizon": seconds,
            f"{_POLARIZATION_SOURCE}.horizon_s": seconds,
            "split.chronological": ["rest", seconds],
        },
        "seeds": "seeds",
        "skipped_share": "windows.skip",
        "windows": "windows.most",
        "epochs": "training.epochs",
        "batch_size": "training.batch_size",
        "dropout_passes": "forecast.dropout_passes",
        **{key: f"{_POLARIZATION_SOURCE}.{key}" for key in ("curves", "measured_s", "voltage_v")},
        "geometric_capacitance_f": f"{_POLARIZATION_SOURCE}.geometric_capacitance_f",
        # These shape the protocols, the searched model and the other experiments.
        **dict.fromkeys(("all_at_once_windows", "search", "survey")),
    } | changed


def _migrate_search(document: PlacedMapping, search: Node, place: Place) -> None:
    """Turn the `search` setting into a `select` over depths and learning rates in its own model."""
    model = document["models"].get(search.get("model")) if isinstance(search, dict) else None
    if not isinstance(model, dict) or not isinstance(model.get("layers"), list):
        raise InputError(f"{place}: search.model must be one of the spec's networks.")
    grid = {
        key: search[key]
        for key in ("layers", "learning_rates")
        if _resolved(search.get(key), document)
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


def _survey_experiments(
    experiment: PlacedMapping, document: PlacedMapping
) -> dict[str, PlacedMapping]:
    """Turn the `survey` setting into one experiment for each length of measured record.

    Each compares the searched model with the baselines.
    """
    settings = experiment["settings"]
    survey, searched = settings.get("survey"), settings["search"]["model"]
    if not isinstance(survey, dict) or not _resolved(survey.get("network_curves"), document):
        return {}
    fixed = dict.fromkeys(("curves", "measured_s", "seeds", "dropout_passes"))
    moves = _polarization_moves(lambda _: [searched], **fixed)
    subsets, lengths = {}, _resolved(survey.get("measured_s"), document)
    for seconds in lengths if isinstance(lengths, list) else ():
        name = f"subset-{_resolved(seconds, document)}s"
        defaults = {"data.from": name, "metrics": {"names": ["rmse"], "steps": "all"}}
        defaults |= {
            f"{_POLARIZATION_SOURCE}.curves": survey["network_curves"],
            f"{_POLARIZATION_SOURCE}.measured_s": seconds,
        }
        subsets[name] = _moved_experiment(
            experiment, moves, _POLARIZATION_DEFAULTS | defaults | {"protocols.survey": {}}
        )
        subsets[name]["quick"] = "skip"
    return subsets


def _migrate_polarization(
    name: str, experiment: PlacedMapping, document: PlacedMapping
) -> dict[str, PlacedMapping]:
    """Rewrite a `kind: polarization` experiment as series experiments on polarization currents.

    The main one forecasts in three ways, and a survey adds others. The document gains baselines.
    """
    place, settings = experiment.places["kind"], experiment.get("settings", PlacedMapping())
    new = _moved_experiment(
        experiment,
        _polarization_moves(lambda names: names if isinstance(names, list) else [names]),
        _POLARIZATION_DEFAULTS,
    )
    for key in ("models", "lookbacks", "horizon_s", "all_at_once_windows", "search"):
        if key not in settings:
            raise InputError(f'{place}: a polarization experiment needs the setting "{key}".')
    models = document.setdefault("models", PlacedMapping())
    _migrate_search(document, settings["search"], settings.places["search"])
    for key, model in _BASELINES.items():
        models.setdefault(key, model)
    horizon = _resolved(settings["horizon_s"], document)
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
    migrated = {name: new} | _survey_experiments(experiment, document)
    return {key: placed(block | {"task": "series"}, place) for key, block in migrated.items()}


_MIGRATIONS: dict[str, Migration] = {
    "fleet": _migrate_fleet,
    "oil-temperature": _migrate_oil_temperature,
    "polarization": _migrate_polarization,
}


def upgrade(document: PlacedMapping) -> None:
    """Rewrite the document's experiments and models in format 2, keeping their places."""
    experiments, models = document.get("experiments"), document.get("models")
    for model in models.values() if isinstance(models, PlacedMapping) else ():
        if isinstance(model, PlacedMapping):
            _migrate_decomposition(model)
    if not isinstance(experiments, PlacedMapping):
        return
    declared = PlacedMapping()
    for name, experiment in experiments.items():
        kind = experiment.get("kind") if isinstance(experiment, PlacedMapping) else None
        replacements = {name: experiment}
        if kind is not None and str(kind) not in _MIGRATIONS:
            hint = suggestion(str(kind), _MIGRATIONS)
            raise InputError(f'{experiment.places["kind"]}: no kind of experiment "{kind}".{hint}')
        if isinstance(kind, str) and kind in _MIGRATIONS:
            replacements = dict(_MIGRATIONS[kind](name, experiment, document))
        for new, written in replacements.items():
            declared.add(new, written, experiments.places[name])
    document["experiments"] = declared
    placed(document, document.places["experiments"])
