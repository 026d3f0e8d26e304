"""Opens specs of format 1, whose experiments were each of one fixed `kind`."""

from hipot.errors import InputError, suggestion
from hipot.spec.document import Block, placed
from hipot.spec.migrations import fleet, oil_temperature, polarization
from hipot.spec.migrations.moves import Migration

KINDS: dict[str, Migration] = {
    "fleet": fleet.migrate,
    "oil-temperature": oil_temperature.migrate,
    "polarization": polarization.migrate,
}


def upgrade(document: Block) -> None:
    """Rewrite the document's experiments and models in format 2, keeping their places."""
    experiments, models = document.get("experiments"), document.get("models")
    for model in models.values() if isinstance(models, Block) else ():
        if isinstance(model, Block):
            oil_temperature.decomposed(model)
    if not isinstance(experiments, Block):
        return
    declared = Block()
    for name, experiment in experiments.items():
        kind = experiment.get("kind") if isinstance(experiment, Block) else None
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
