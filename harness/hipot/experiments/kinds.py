"""The kinds of experiment that a spec may name. `context.py` says what each must provide."""

from importlib import import_module

from hipot.experiments.context import Context
from hipot.records import Outcome, Record

KINDS: dict[str, str] = {}

_DATA_NAMES = {"polarization": "pdc"}


def data_name(kind: str, settings: Record) -> str:
    """The NAME by which `--data NAME=PATH` reaches an experiment."""
    return str(getattr(settings, "dataset", _DATA_NAMES.get(kind)))


def settings_type(kind: str) -> type[Record]:
    settings: type[Record] = import_module(f"{KINDS[kind]}.settings").Settings
    return settings


def run_experiment(kind: str, settings: Record, context: Context) -> Outcome:
    outcome: Outcome = import_module(f"{KINDS[kind]}.experiment").run(settings, context)
    return outcome
