"""What `hipot sweep` prints, with and without `--search`."""

import statistics
from collections import Counter
from collections.abc import Mapping

import typer
from pydantic import JsonValue

from hipot.checks.weighing import value_label, variant_name
from hipot.cli._output import print_table
from hipot.grading.search import ProtocolSearch, Stage, TableSearch
from hipot.grading.sweep import Swap, Sweep
from hipot.report.blocks import one_line
from hipot.report.digest import EVIDENCE_LABELS, number_text
from hipot.report.wording import reason_text

_SETS, _CELLS, _REASONS = 5, 20, 3


def _say(text: str) -> None:
    typer.echo(one_line(text))


def _show_swap(swap: Swap) -> None:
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
                f"{verdict or 'not claimed'} {number_text(value, pair.printed) or ''}"
                for verdict, value in ((pair.old, pair.old_computed), (pair.new, pair.new_computed))
            ),
            EVIDENCE_LABELS[pair.evidence] + ("; varies with the seed" if pair.noisy else ""),
        ]
        for pair in swap.changed
    ]
    if rows:
        print_table(["claim", "where", "printed", declared, swap.label, "evidence"], rows)
    for word, names in (("gained", swap.findings_gained), ("lost", swap.findings_lost)):
        if names:
            _say(f"Findings {word}: {', '.join(names)}.")
    # The last reason of a claim that was not run says how to run it.
    reasons = Counter(reason for pair in swap.undecided for reason in pair.reasons[-1:])
    for reason, count in reasons.most_common(_REASONS):
        _say(f"Undecided ({count}): {reason_text(reason)}")
    typer.echo()


def show_sweep(result: Sweep) -> None:
    """Print the verdicts that each alternative changes."""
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


def _named(assumptions: Mapping[str, JsonValue]) -> str:
    named = (variant_name(name, value) for name, value in assumptions.items())
    return ", ".join(named) or "the declared assumptions"


def _outcome(table: TableSearch) -> str:
    best = table.best
    fit = f"matches {best.matched} of {best.cells} cells"
    luck = f"The chance that the best of {table.tried:,} wrong sets would fit as well is"
    if not table.confirmed:
        why = f"{luck} {table.luck:.2g}."
        if table.luck == 1:
            why = f"The best of {table.tried:,} wrong sets would fit as well."
        if table.shortened:
            why = "A shortened run confirms nothing; the paper profile runs it in full."
        return f"no protocol found. The closest set {fit}: {_named(best.assumptions)}. {why}"
    unsettled = [name for name in best.assumptions if name not in table.settled]
    left_open = f" The table leaves open: {', '.join(unsettled)}." if unsettled else ""
    found = f"protocol found: {_named(table.settled)}" if table.settled else "a protocol fits"
    return f"{found}.{left_open} The best set {fit}. {luck} {table.luck:.1g}."


def _show_stage(stage: Stage) -> None:
    models, rest = ", ".join(stage.models), stage.sets[_SETS:]
    how = f"least squares in place of the networks of {models}" if stage.stand_ins else models
    _say(f"Sets run with {how}: {len(stage.sets):,}.")
    rows = [
        [
            *map(value_label, each.assumptions.values()),
            f"{each.matched} of {each.cells}",
            "" if each.median_miss is None else f"{each.median_miss:.2%}",
        ]
        for each in stage.sets[:_SETS]
    ]
    print_table([*stage.sets[0].assumptions, "cells matched", "median miss"], rows)
    if rest:
        matched = [each.matched for each in rest]
        median = statistics.median(matched)
        most = f"at most {max(matched)} cells (median {median:g})" if any(matched) else "no cell"
        _say(f"The other {len(rest):,} match {most}.")
    typer.echo()


def _show_table(table: TableSearch) -> None:
    _say(f"{table.where}: {_outcome(table)}")
    if table.left_out:
        _say(f"Cells left out, for lack of a re-run, a number or the data: {table.left_out}.")
    if table.refused:
        _say(f"Sets that cannot be run: {table.refused}. For instance: {table.refusal}")
    typer.echo()
    for stage in table.stages:
        _show_stage(stage)
    if missed := [cell for cell in table.cells if not cell.matched]:
        _say(f"Cells that the best set misses{f', the first {_CELLS}' * (len(missed) > _CELLS)}:")
        rows = [
            [c.cell, c.printed, number_text(c.computed, c.printed) or "undefined"] for c in missed
        ]
        print_table(["cell", "printed", "re-run"], rows[:_CELLS])
        typer.echo()


def show_search(result: ProtocolSearch) -> None:
    for table in result.tables:
        _show_table(table)
    for line in (*result.skipped, *(f"Error of the run: {error}" for error in result.errors)):
        _say(line)
