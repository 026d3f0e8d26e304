"""`hipot schema`"""

import json

import typer


def command() -> None:
    """Print the JSON Schema of a spec, for editors."""
    from hipot.experiments.engine import with_settings
    from hipot.spec.schema import Spec

    schema = Spec.model_json_schema()
    schema["$defs"]["Experiment"] = with_settings(schema["$defs"]["Experiment"])
    typer.echo(json.dumps(schema, indent=1))
