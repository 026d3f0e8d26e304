"""`hipot diff`"""

from pathlib import Path

import typer

from hipot.cli._output import JsonFlag, print_table


def command(old: Path, new: Path, as_json: JsonFlag = False) -> None:
    """Compare two results: verdicts, computed values and findings. Exit 1 if a verdict changed."""
    from hipot.report.digest import number_text
    from hipot.results import difference, read_results

    found = difference(read_results(old), read_results(new))
    if as_json:
        typer.echo(found.model_dump_json(indent=1))
    else:
        rows = [["verdict", c.name, c.old or "absent", c.new or "absent"] for c in found.verdicts]
        rows += [["computed", m.name, number_text(m.old), number_text(m.new)] for m in found.values]
        rows += [
            ["finding", m.name, number_text(m.old), number_text(m.new)] for m in found.findings
        ]
        if rows:
            print_table(["What", "Claim", "Old", "New"], rows)
        typer.echo(f"{len(found.verdicts)} verdicts changed.")
    raise typer.Exit(1 if found.verdicts else 0)
