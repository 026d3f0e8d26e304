"""`hipot check`"""

import json

import typer

from hipot.cli._grading import Specs
from hipot.cli._output import JsonFlag


def command(specs: Specs = None, as_json: JsonFlag = False) -> None:
    """Check specs, their formulas and their experiments, without running any. Writes nothing."""
    from hipot.experiments.engine import check_study, studies
    from hipot.grading.options import Options
    from hipot.grading.pipeline import grade, load_specs

    loaded = load_specs(specs or ())
    results = grade(loaded, Options(profile="audit")).results
    for study in (study for each in loaded for study in studies(each)):
        check_study(study)
    checked = [
        {
            "id": paper.id,
            "claims": sum(claim.spec == paper.id for claim in results.claims),
            "untouched": ", ".join(
                name for kind in paper.coverage.values() for name in kind.untouched
            ),
        }
        for paper in results.specs
    ]
    if as_json:
        typer.echo(json.dumps({"specs": checked}, indent=1))
        return
    for spec in checked:
        untouched = f" No claim touches {spec['untouched']}." if spec["untouched"] else ""
        typer.echo(f"{spec['id']} is well formed, with {spec['claims']} claims.{untouched}")
