"""`hipot list`"""

import json

import typer

from hipot.cli._grading import Specs
from hipot.cli._output import JsonFlag, print_table


def command(specs: Specs = None, as_json: JsonFlag = False) -> None:
    """List the bundled specs, or the claims and assumptions of those named."""
    from hipot.grading.pipeline import load_specs
    from hipot.spec.loader import bundled_specs

    loaded = load_specs(specs or bundled_specs(controls=True).values())
    if not specs:
        rows = [{"id": spec.id, "title": spec.title, "doi": spec.doi} for spec in loaded]
        tables = {"specs": rows}
    else:
        tables = {"claims": [], "assumptions": []}
        for spec in loaded:
            named = [
                *spec.equations.items(),
                *((c.id, c) for c in (*spec.properties, *spec.claims)),
            ]
            tables["claims"] += [
                {"id": f"{spec.id}/{name}", "where": item.where, "says": item.says}
                for name, item in named
            ]
            tables["assumptions"] += [
                {"assumption": f"{spec.id}.{name}", "value": json.dumps(item.value)}
                for name, item in spec.assumptions.items()
            ]
    if as_json:
        typer.echo(json.dumps(tables, indent=1))
        return
    for rows in filter(None, tables.values()):
        print_table([*rows[0]], ([*row.values()] for row in rows))
        typer.echo()
