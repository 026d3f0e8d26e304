"""Applies `--set` to the specs of a run, and checks `--data` against them."""

from collections.abc import Sequence

from hipot.errors import InputError, suggestion
from hipot.experiments.engine import check_spec
from hipot.grading.experiments import data_names
from hipot.grading.options import Options
from hipot.spec.loader import with_assumptions
from hipot.spec.schema import Spec


def overridden(specs: Sequence[Spec], options: Options) -> list[Spec]:
    known = [key for s in specs for name in s.assumptions for key in (name, f"{s.id}.{name}")]
    for key in options.overrides:
        if key not in known:
            raise InputError(f'--set: there is no assumption "{key}".{suggestion(key, known)}')
    changed = []
    for spec in specs:
        own = {key.removeprefix(f"{spec.id}."): value for key, value in options.overrides.items()}
        own = {name: value for name, value in own.items() if name in spec.assumptions}
        changed.append(with_assumptions(spec, own) if own else spec)
        if own:
            check_spec(changed[-1])
    return changed


def check_data(specs: Sequence[Spec], options: Options) -> None:
    known = {name for spec in specs for name in data_names(spec)} if options.data else set()
    for name, path in options.data.items():
        if name not in known:
            raise InputError(
                f'--data: no spec of this run reads "{name}".{suggestion(name, known)}'
            )
        if not path.is_file():
            raise InputError(f"--data {name}: there is no file {path}.")
