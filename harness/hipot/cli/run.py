"""`hipot run`"""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hipot.cli import _grading as shared
from hipot.cli._output import JsonFlag
from hipot.errors import InputError, Status, without_reading_options

if TYPE_CHECKING:
    from hipot.results import Results


def _competitors(items: list[str]) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    for item in items:
        name, equals, target = (part.strip() for part in item.partition("="))
        if name in found:
            raise InputError(f'--competitor: "{name}" is given twice.')
        found[name] = target if equals else None
    return found


def _standings(results: "Results") -> list[str]:
    """Return each competitor's table against the other models, as the report has it."""
    from tabulate import tabulate

    from hipot.report.blocks import one_line
    from hipot.report.digest import EVIDENCE_LABELS

    runs = [run for paper in results.specs for run in paper.experiments]
    listings = [listing for run in runs if "competitor" in run.settings for listing in run.listings]
    tables = []
    for listing in listings:
        heading = f"{listing.title} ({EVIDENCE_LABELS[listing.evidence]})", listing.caption
        rows = [
            [one_line(cell) if isinstance(cell, str) else cell for cell in row]
            for row in listing.rows
        ]
        lines = [textwrap.fill(one_line(line), 100) for line in heading]
        tables.append("\n".join([*lines, tabulate(rows, listing.columns, floatfmt=".4g")]))
    return tables


def command(
    specs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SPEC|PAPER]...",
            help="Bundled ids, specs, papers (PDF, LaTeX, JATS, HTML, Markdown, text) or folders "
            "of them; all bundled specs by default.",
        ),
    ] = None,
    profile: shared.ProfileOption = shared.ProfileName.quick,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Folder of the report.")
    ] = shared.DEFAULT_OUT,
    data: shared.Data = None,
    settings: shared.Set = None,
    only: shared.Only = None,
    jobs: shared.Jobs = None,
    backend: shared.Backend = "auto",
    scheduler: shared.Scheduler = None,
    seed: Annotated[int, typer.Option(help="The master seed.")] = 0,
    scores: Annotated[
        list[Path] | None,
        typer.Option(metavar="RESULTS", help="Regrade these stored results; train nothing."),
    ] = None,
    competitor: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=MODULE:ATTRIBUTE]",
            help="Let your scikit-learn or Keras model, or a registered one, join. Repeatable.",
        ),
    ] = None,
    record: Annotated[
        bool,
        typer.Option("--record", help="Store the verdicts beside each spec, as the expected ones."),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Grade specs or papers, and write a report."""
    from hipot.data import ett
    from hipot.grading import recorded
    from hipot.grading.options import Options
    from hipot.grading.pipeline import grade, load_specs
    from hipot.papers.formats import papers_at
    from hipot.report.pages import check_folder, write_report
    from hipot.report.terminal import next_step, summary

    if record and (settings or only):
        raise InputError("--record stores a whole, plain run: leave out --set and --only.")
    options = Options(
        profile=profile.value,
        data=shared.data_files(data),
        overrides=shared.overrides(settings),
        only=only or (),
        scores=scores or (),
        competitors=_competitors(competitor or []),
        seed=seed,
        jobs=jobs,
        backend=backend,
        scheduler=scheduler,
        progress=True,
    )
    papers = {name: papers_at(name) for name in specs or ()}
    named = [name for name, files in papers.items() if not files]
    loaded, read = load_specs(named) if named or not papers else [], None
    if any(papers.values()):
        from hipot.papers.review import review

        if record:
            raise InputError("--record needs a spec. Keep one with: hipot new ID --from FILE")
        read = review([file for files in papers.values() for file in files], loaded)
        loaded += read.specs
    check_folder(out, [spec.id for spec in loaded])
    with without_reading_options():
        run = grade(loaded, options)
    run = read.completed(run) if read else run
    results = run.results
    if record and not (results.errors or results.broken):
        for spec in loaded:
            recorded.record(spec, results)
        results = results.model_copy(update={"changes": []})
    # Everyone's runs pass through the default folder, so there a refusal would be a nuisance.
    default = out == shared.DEFAULT_OUT and not scores
    if kept := write_report(results, run.images, out, set_aside=default):
        typer.echo(f"The earlier results had other scores, and are kept as {kept}.", err=True)
    blocks = [summary(results), next_step(results, out, [*ett.FILES])]
    if competitor:
        blocks[1:1] = _standings(results)
    typer.echo(results.to_json() if as_json else "\n\n".join(blocks))
    raise typer.Exit(Status.BAD_INPUT if results.unread else 0 if results.ok else 1)
