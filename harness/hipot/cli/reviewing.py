"""The commands with which a reviewer checks a paper: run, explain, list, fetch and diff."""

import json
from pathlib import Path
from typing import Annotated

import typer

from hipot.cli.output import print_table
from hipot.cli.shared import (
    Backend,
    Data,
    Jobs,
    JsonFlag,
    Only,
    ProfileName,
    ProfileOption,
    Scheduler,
    Set,
    Specs,
    data_files,
    overrides,
)
from hipot.errors import InputError, Status, suggestion, without_reading_options

_DEFAULT_OUT = Path("hipot-report")


# hipot run


def _competitors(items: list[str]) -> dict[str, str | None]:
    """Return the values of `--competitor` by name: `module:attribute`, or None for a bare name."""
    targets: dict[str, str | None] = {}
    for item in items:
        name, equals, target = (part.strip() for part in item.partition("="))
        if name in targets:
            raise InputError(f'--competitor: "{name}" is given twice.')
        targets[name] = target if equals else None
    return targets


def run_command(
    specs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SPEC|PAPER]...",
            help="Bundled ids, specs, papers (PDF, LaTeX, JATS, HTML, Markdown, text) or folders "
            "of them; all bundled specs by default.",
        ),
    ] = None,
    profile: ProfileOption = ProfileName.quick,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder of the report.")] = _DEFAULT_OUT,
    data: Data = None,
    settings: Set = None,
    only: Only = None,
    jobs: Jobs = None,
    backend: Backend = "auto",
    scheduler: Scheduler = None,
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
    from hipot.grading.changes import record_verdicts
    from hipot.grading.options import Options
    from hipot.grading.pipeline import grade, load_specs
    from hipot.papers.formats import papers_at
    from hipot.report.pages import check_folder, write_report
    from hipot.report.terminal import competitor_tables, next_step, summary

    if record and (settings or only):
        raise InputError("--record stores a whole, plain run: leave out --set and --only.")
    options = Options(
        profile=profile.value,
        data=data_files(data),
        overrides=overrides(settings),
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
    spec_names = [name for name, files in papers.items() if not files]
    loaded = load_specs(spec_names) if spec_names or not papers else []
    reviewed = None
    if any(papers.values()):
        from hipot.papers.review import review

        if record:
            raise InputError("--record needs a spec. Keep one with: hipot new ID --from FILE")
        reviewed = review([file for files in papers.values() for file in files], loaded)
        loaded += reviewed.specs
    check_folder(out, [spec.id for spec in loaded])
    with without_reading_options():
        run = grade(loaded, options)
    if reviewed:
        run = reviewed.completed(run)
    results = run.results
    if record and not (results.errors or results.broken):
        for spec in loaded:
            record_verdicts(spec, results)
        results = results.model_copy(update={"changes": []})
    # Everyone's runs pass through the default folder, so there a refusal would be a nuisance.
    set_aside = out == _DEFAULT_OUT and not scores
    if kept := write_report(results, run.images, out, set_aside=set_aside):
        typer.echo(f"The earlier results had other scores, and are kept as {kept}.", err=True)
    if as_json:
        typer.echo(results.to_json())
    else:
        standings = competitor_tables(results) if competitor else []
        advice = next_step(results, out, [*ett.FILES])
        typer.echo("\n\n".join([summary(results), *standings, advice]))
    if results.unread:
        raise typer.Exit(Status.BAD_INPUT)
    raise typer.Exit(Status.DONE if results.ok else Status.FAILED)


# hipot explain


def explain_command(
    claim: Annotated[
        str, typer.Argument(help='An id, SPEC/id, a place such as "Eq 15", or a glob.')
    ],
    results: Annotated[
        Path | None,
        typer.Option(help=f"A run's results. By default ./{_DEFAULT_OUT}, else a fresh audit."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show how a claim got its verdict."""
    from hipot.grading.options import Options
    from hipot.report.terminal import explanation
    from hipot.results import read_results

    last = _DEFAULT_OUT / "results.json"
    if source := results or (last if last.exists() else None):
        claims = read_results(source).claims
    else:
        from hipot.grading.pipeline import grade, load_specs

        claims = grade(load_specs(), Options(profile="audit")).results.claims
    wanted = Options(profile="audit", only=[claim])
    matching = [graded for graded in claims if wanted.selects(graded.spec, graded.id, graded.where)]
    if not matching:
        hint = suggestion(claim, {graded.claim for graded in claims})
        raise InputError(f'{source or "The audit"} has no claim "{claim}".{hint}')
    if as_json:
        records = [graded.model_dump(mode="json") for graded in matching]
        typer.echo(json.dumps({"claims": records}, indent=1))
    else:
        typer.echo("\n\n".join([*map(explanation, matching), f"From {source or 'a fresh audit'}."]))


# hipot list


def list_command(specs: Specs = None, as_json: JsonFlag = False) -> None:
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
                *((statement.id, statement) for statement in (*spec.properties, *spec.claims)),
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


# hipot fetch


def fetch_command(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...", help="etth1, ettm1, etth2 or ettm2. By default, all four."
        ),
    ] = None,
    mirror: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Download from this folder, which holds ETTh1.csv etc."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Download the ETT oil-temperature logs into the data folder (HIPOT_DATA), checksummed."""
    from hipot.data.download import download
    from hipot.data.ett import FILES, ORIGIN, ett_file

    files = {name.lower(): ett_file(name.lower()) for name in names or FILES}
    mirror = ORIGIN if mirror is None else mirror
    states = {name: download(file, mirror) for name, file in files.items()}
    if as_json:
        rows = [
            {"name": name, "path": str(file.path), "sha256": file.sha256, "state": states[name]}
            for name, file in files.items()
        ]
        typer.echo(json.dumps({"files": rows}, indent=2))
    else:
        print_table(
            ["Name", "State", "File"],
            [(name, states[name], file.path) for name, file in files.items()],
        )
        typer.echo("\nThe data is by Zhou et al. (Informer, AAAI 2021), under CC BY-ND 4.0.")


# hipot diff


def diff_command(old: Path, new: Path, as_json: JsonFlag = False) -> None:
    """Compare two results: verdicts, computed values and findings. Exit 1 if a verdict changed."""
    from hipot.grading.changes import difference
    from hipot.report.phrases import number_text
    from hipot.results import read_results

    changed = difference(read_results(old), read_results(new))
    if as_json:
        typer.echo(changed.model_dump_json(indent=1))
    else:
        rows = [
            ["verdict", change.name, change.old or "absent", change.new or "absent"]
            for change in changed.verdicts
        ]
        for kind, moves in (("computed", changed.values), ("finding", changed.findings)):
            rows += [
                [kind, move.name, number_text(move.old), number_text(move.new)] for move in moves
            ]
        if rows:
            print_table(["What", "Claim", "Old", "New"], rows)
        typer.echo(f"{len(changed.verdicts)} verdicts changed.")
    raise typer.Exit(Status.FAILED if changed.verdicts else Status.DONE)
