"""The kind `oil-temperature`, as a series experiment."""

from collections.abc import Mapping
from typing import Any

from hipot.errors import InputError, suggestion
from hipot.spec.document import Block
from hipot.spec.migrations.moves import Move, moved, put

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


def migrate(name: str, experiment: Block, document: Block) -> Mapping[str, Any]:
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
        if not isinstance(block, Block):
            continue
        if block.keys() & lists.keys():
            block["models"] = [block.pop(key, default) for key, default in lists.items()]
        if block is not new:
            # Every protocol runs, since an overlay can add one but cannot take one away.
            block.pop("protocols", None)
    if isinstance(models := document.setdefault("models", {}), dict):
        models.setdefault("oilpaper", {"label": "oilpaper's forecaster", "estimator": "adaptive"})
    return {name: new}


def decomposed(model: Block) -> None:
    """A model's `decomposition` becomes a step."""
    if isinstance(how := model.pop("decomposition", None), dict):
        method = how.get("method")
        unused = ("method", "engine") if method == "wavelet" else ("method", "wavelet", "levels")
        step = {str(method): {key: value for key, value in how.items() if key not in unused}}
        put(model, "prepare", [step], model.places["decomposition"])
