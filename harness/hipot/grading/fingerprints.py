"""All that an experiment's scores were computed from, to tell when stored ones are stale."""

import hashlib
import json
import re
from typing import Any

from hipot.experiments.engine import task_of, variants
from hipot.experiments.families.known import FAMILIES
from hipot.experiments.models import Model
from hipot.experiments.study import Study
from hipot.spec.schema import Spec
from hipot.spec.scope import reachable


def _model(model: Model) -> list[Any]:
    family = model.family and FAMILIES.dump(model.family)
    return [model.name, family, model.prepare, model.on, [*map(_model, model.candidates)]]


def _printed(spec: Spec, names: set[str]) -> dict[str, Any]:
    """The tables and equations of these names, and all that those equations read."""
    equations = names & spec.equations.keys()
    called, read = reachable(spec, (spec.equations[name].intended for name in equations))
    names = names.union(read)
    return {
        "tables": {n: [t.columns, t.rows] for n, t in spec.tables.items() if n in names},
        "equations": {
            name: [list(spec.equations[name].inputs), spec.equations[name].intended.text]
            for name in equations.union(called)
        },
        "numbers": {n: number.printed for n, number in spec.numbers.items() if n in read},
        "assumptions": {n: one.value for n, one in spec.assumptions.items() if n in read},
    }


def _inputs(study: Study) -> dict[str, Any]:
    task, spec = task_of(study), study.spec
    named = set(re.findall(r"\w+", task.settings.model_dump_json()))
    return _printed(spec, named) | {
        "settings": task.settings.model_dump(mode="json", exclude_defaults=True),
        "models": [_model(model) for model in task.models],
        "data": {name: one.sha256 for name, one in spec.datasets.items() if name in task.datasets},
    }


def fingerprint_of(study: Study) -> str:
    """It covers each variant that runs. Wording, and what the experiment never reads, are free."""
    inputs = [_inputs(study), *([name, value, _inputs(v)] for name, value, v in variants(study))]
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()


def versions_of(study: Study) -> dict[str, int]:
    """Return the version of each metric and analysis that the experiment or a variant uses."""
    studies = [study, *(varied for _, _, varied in variants(study))]
    return {name: n for each in studies for name, n in task_of(each).versions().items()}
