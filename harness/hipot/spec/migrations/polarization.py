"""Format 1's `kind: polarization`: three ways to forecast, a grid for one model, and a survey."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from hipot.errors import InputError
from hipot.spec.document import Block, Place, placed, plain
from hipot.spec.migrations.moves import Move, moved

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


def _value(written: Any, document: Block) -> Any:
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


def _search(document: Block, search: Any, place: Place) -> None:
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


def _subsets(experiment: Block, document: Block) -> dict[str, Block]:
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


def migrate(name: str, experiment: Block, document: Block) -> dict[str, Block]:
    place, settings = experiment.places["kind"], experiment.get("settings", Block())
    new = moved(experiment, _moves(lambda x: x if isinstance(x, list) else [x]), _START)
    for key in ("models", "lookbacks", "horizon_s", "all_at_once_windows", "search"):
        if key not in settings:
            raise InputError(f'{place}: a polarization experiment needs the setting "{key}".')
    models = document.setdefault("models", Block())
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
