"""Tells whether scores stored in format 1 still belong to a spec, which is then of format 1 too.

Their fingerprint came from code that is gone, but the results hold the settings and the models.
"""

from collections.abc import Mapping
from typing import Any

from hipot.results import ExperimentRun, Paper, Profile
from hipot.spec.schema import Spec

_DEFAULTS: dict[str, dict[str, Any]] = {
    "oil-temperature": {
        "protocols": ["as-published", "past-only", "causal"],
        "look_ahead": True, "cleaning": "none", "train_share": 0.8, "seeds": 1, "epochs": 100,
        "batch_size": 32, "lookback": 24, "horizon": 1, "rollout": 24, "window": 512,
        "causal_channels": 4, "stride": 1,
    },
    "fleet": {
        "study": "pipeline", "train_units": 76, "test_units": 32, "repeats": 20, "inner_folds": 3,
        "consequents": "constant", "epochs": 10, "furan_unit": "ppm",
        "detection_limit_ppm": "lowest", "hot_spot_rise": 68,
    },
    "polarization": {
        "curves": 1, "seeds": 1, "skipped_share": 0.2, "batch_size": 32, "voltage_v": 1000,
    },
    "survey": {"network_curves": 0},
    "model": {"optimizer": "adam", "loss": "mse"},
    "decomposition": {"engine": "numba", "wavelet": "db8", "levels": 3},
}  # fmt: skip
_WORDING = ("label", "where")


def _essence(node: Any, kind: str, values: Mapping[str, Any]) -> Any:
    """With each `$assumption` filled in, and without wording, defaults and empty settings."""
    if isinstance(node, list):
        return [_essence(item, "", values) for item in node]
    if isinstance(node, str) and node.startswith("$"):
        return values.get(node[1:], node)
    if not isinstance(node, dict):
        return node
    filled = {key: _essence(item, key, values) for key, item in node.items() if key not in _WORDING}
    defaults = _DEFAULTS.get(kind, {})
    return {key: v for key, v in filled.items() if v not in (None, [], {}, defaults.get(key))}


def still_belong(spec: Spec, paper: Paper, run: ExperimentRun, profile: Profile) -> bool:
    """Whether the spec has the settings and models that gave this run."""
    written = spec.written_in_format_1
    if not (experiment := written.get("experiments", {}).get(run.name)):
        return False
    quick = experiment.get("quick") if profile == "quick" else None
    settings = experiment.get("settings", {}) | (quick if isinstance(quick, dict) else {})
    values = {name: assumption.value for name, assumption in spec.assumptions.items()}

    def essence(settings: Any, models: Mapping[str, Any]) -> tuple[Any, Any]:
        each = {key: _essence(model, "model", values) for key, model in models.items()}
        return _essence(settings, experiment.get("kind", ""), values), each

    return essence(settings, written.get("models") or {}) == essence(run.settings, paper.models)
