"""`hipot sweep`"""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from hipot.cli import _grading as shared
from hipot.cli._output import JsonFlag, print_table

if TYPE_CHECKING:
    from hipot.grading.sweep import Swap, Sweep

_REASONS = 3


def _say(text: str) -> None:
    from hipot.report.blocks import one_line

    typer.echo(one_line(text))


def _show_swap(swap: "Swap") -> None:
    from hipot.checks.weighing import variant_name
    from hipot.report.digest import ON_WHAT, figure
    from hipot.report.reasons import reason_text

    counts = f"{len(swap.changed)} changed, {swap.unchanged} unchanged"
    undecided = f", {len(swap.undecided)} undecided" if swap.undecided else ""
    declared = variant_name(swap.assumption, swap.declared)
    _say(f"{swap.label}, in place of {declared}: {counts}{undecided}")
    rows = [
        [
            pair.id,
            pair.where,
            pair.printed or "",
            *(
                f"{verdict or 'not claimed'} {figure(value, pair.printed) or ''}"
                for verdict, value in ((pair.old, pair.old_computed), (pair.new, pair.new_computed))
            ),
            ON_WHAT[pair.evidence] + ("; varies with the seed" if pair.noisy else ""),
        ]
        for pair in swap.changed
    ]
    if rows:
        print_table(["claim", "where", "printed", declared, swap.label, "evidence"], rows)
    for word, names in (("gained", swap.findings_gained), ("lost", swap.findings_lost)):
        if names:
            _say(f"Findings {word}: {', '.join(names)}.")
    # The last reason of a claim that was not run says how to run it.
    reasons = Counter(pair.reasons[-1] for pair in swap.undecided)
    for reason, count in reasons.most_common(_REASONS):
        _say(f"Undecided ({count}): {reason_text(reason)}")
    typer.echo()


def _show(result: "Sweep") -> None:
    for swap in result.swaps:
        _show_swap(swap)
    if not result.swaps:
        _say(f"No assumption of {result.spec} has alternatives, so there is nothing to try.")
    elif result.without_alternatives:
        _say(f"Not tried, for lack of alternatives: {', '.join(result.without_alternatives)}.")
    if any(swap.changed for swap in result.swaps):
        _say("Each verdict here takes its assumption as true. A report weighs the alternatives")
        _say("both ways, and --search tries them together.")
    for error in result.errors:
        _say(f"Error of the run: {error}")


def command(
    spec: Annotated[str, typer.Argument(help="A bundled id, a file or a folder.")],
    assumption: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only these assumptions; by default all."),
    ] = None,
    together: Annotated[
        bool,
        typer.Option(
            "--search", help="Try the alternatives together, for the set that fits a printed table."
        ),
    ] = False,
    finalists: Annotated[
        int, typer.Option(min=1, help="With --search, the most sets to train networks on.")
    ] = 8,
    profile: shared.ProfileOption = shared.ProfileName.quick,
    data: shared.Data = None,
    only: shared.Only = None,
    jobs: shared.Jobs = None,
    backend: shared.Backend = "numba",
    scheduler: shared.Scheduler = None,
    as_json: JsonFlag = False,
) -> None:
    """Show which verdicts change with each alternative of a spec's assumptions, or search
    them together for the protocol behind a printed table."""
    from hipot.cli._search import show_search
    from hipot.grading.options import Options
    from hipot.grading.search import Search, search
    from hipot.grading.sweep import sweep
    from hipot.spec.loader import load_spec

    options = Options(
        profile=profile.value,
        data=shared.data_files(data),
        only=only or (),
        jobs=jobs,
        backend=backend,
        scheduler=scheduler,
        progress=True,
    )
    loaded, names, announce = load_spec(spec), assumption or (), partial(typer.echo, err=True)
    result: Search | Sweep
    if together:
        result = search(loaded, options, names, finalists=finalists, announce=announce)
    else:
        result = sweep(loaded, options, names, announce)
    if as_json:
        typer.echo(result.model_dump_json(indent=1))
    elif isinstance(result, Search):
        show_search(result)
    else:
        _show(result)
    raise typer.Exit(1 if result.errors else 0)
