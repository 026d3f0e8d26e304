"""Opens specs of format 1, whose experiments were each of one fixed `kind`."""

from hipot.spec.document import Block
from hipot.spec.migrations import fleet
from hipot.spec.migrations.moves import Migration, located

KINDS: dict[str, Migration] = {"fleet": fleet.migrate}


def upgrade(document: Block) -> None:
    """Rewrite the document's experiments and models in format 2, keeping their places."""
    experiments = document.get("experiments")
    if not isinstance(experiments, Block):
        return
    declared = Block()
    for name, experiment in experiments.items():
        kind = experiment.get("kind") if isinstance(experiment, Block) else None
        replacements = {name: experiment}
        if isinstance(kind, str) and kind in KINDS:
            replacements = dict(KINDS[kind](name, experiment, document))
        for new, written in replacements.items():
            declared.add(new, written, experiments.places[name])
    document["experiments"] = declared
    located(document, document.places["experiments"])
