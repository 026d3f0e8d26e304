"""Prints the outcome of `hipot sweep`, with and without `--search`.

`hipot.grading.sweep` and `hipot.grading.search` say what a swap, a set and a stage are.
"""

import statistics
from collections import Counter
from collections.abc import Mapping

import typer
from pydantic import JsonValue

from hipot.checks.weighing import value_label, variant_name
from hipot.cli.output import print_table
from hipot.grading.search import ProtocolSearch, Stage, TableSearch
from hipot.grading.sweep import Swap, Sweep
from hipot.report.blocks import one_line
from hipot.report.phrases import EVIDENCE_LABELS, number_text
from hipot.report.wording import reason_text

_MOST_SETS = 5
_MOST_CELLS = 20
_MOST_REASONS = 3


def _say(text: str) -> None:
    """Print the text on one line, whatever line breaks a spec has put into it."""
    typer.echo(one_line(text))


def _show_swap(swap: Swap) -> None:
    """Print what one alternative changes: verdicts, findings, and why claims stay undecided."""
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
    for reason, count in reasons.most_common(_MOST_REASONS):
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


def _set_text(assumptions: Mapping[str, JsonValue]) -> str:
    """Return a set of assumptions as "share=0.7, horizon=4", or as the declared ones if empty."""
    named = (variant_name(name, value) for name, value in assumptions.items())
    return ", ".join(named) or "the declared assumptions"


def _outcome_text(table: TableSearch) -> str:
    """Return sentences on whether a table's protocol was found, and how well the best set fits."""
    best = table.best
    fit = f"matches {best.matched} of {best.cells} cells"
    chance = f"The chance that the best of {table.tried:,} wrong sets would fit as well is"
    if table.confirmed:
        unsettled = [name for name in best.assumptions if name not in table.settled]
        left_open = f" The table leaves open: {', '.join(unsettled)}." if unsettled else ""
        opening = (
            f"protocol found: {_set_text(table.settled)}" if table.settled else "a protocol fits"
        )
        return f"{opening}.{left_open} The best set {fit}. {chance} {table.luck:.1g}."
    if table.shortened:
        reason = "A shortened run confirms nothing; the paper profile runs it in full."
    elif table.luck == 1:
        reason = f"The best of {table.tried:,} wrong sets would fit as well."
    else:
        reason = f"{chance} {table.luck:.2g}."
    return f"no protocol found. The closest set {fit}: {_set_text(best.assumptions)}. {reason}"


def _show_stage(stage: Stage) -> None:
    """Print the best few sets of one stage of a search as a table, and a line on the others."""
    models, rest = ", ".join(stage.models), stage.sets[_MOST_SETS:]
    run_with = f"least squares in place of the networks of {models}" if stage.stand_ins else models
    _say(f"Sets run with {run_with}: {len(stage.sets):,}.")
    rows = [
        [
            *map(value_label, tried.assumptions.values()),
            f"{tried.matched} of {tried.cells}",
            "" if tried.median_miss is None else f"{tried.median_miss:.2%}",
        ]
        for tried in stage.sets[:_MOST_SETS]
    ]
    print_table([*stage.sets[0].assumptions, "cells matched", "median miss"], rows)
    if rest:
        matched = [tried.matched for tried in rest]
        median = statistics.median(matched)
        most = f"at most {max(matched)} cells (median {median:g})" if any(matched) else "no cell"
        _say(f"The other {len(rest):,} match {most}.")
    typer.echo()


def _show_table(table: TableSearch) -> None:
    """Print the search for one table: its outcome, each stage, and the cells that are missed."""
    _say(f"{table.where}: {_outcome_text(table)}")
    if table.left_out:
        _say(f"Cells left out, for lack of a re-run, a number or the data: {table.left_out}.")
    if table.refused:
        _say(f"Sets that cannot be run: {table.refused}. For instance: {table.refusal}")
    typer.echo()
    for stage in table.stages:
        _show_stage(stage)
    if missed := [cell for cell in table.cells if not cell.matched]:
        limit = f", the first {_MOST_CELLS}" if len(missed) > _MOST_CELLS else ""
        _say(f"Cells that the best set misses{limit}:")
        rows = [
            [cell.cell, cell.printed, number_text(cell.computed, cell.printed) or "undefined"]
            for cell in missed
        ]
        print_table(["cell", "printed", "re-run"], rows[:_MOST_CELLS])
        typer.echo()


def show_search(result: ProtocolSearch) -> None:
    """Print the outcome of a search for each table, then what was skipped or went wrong."""
    for table in result.tables:
        _show_table(table)
    for line in (*result.skipped, *(f"Error of the run: {error}" for error in result.errors)):
        _say(line)
