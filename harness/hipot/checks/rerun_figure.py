"""A printed column beside its re-run, as a figure."""

from hipot.checks.cells import cells_of, number
from hipot.checks.scores import Scores, evidence_of, reduced, row_names, wanted_by
from hipot.records import Figure, Panel, Score, Series
from hipot.spec.printed import parse_printed
from hipot.spec.scope import Scope, as_text
from hipot.spec.score_claims import RerunClaim


def rerun_figure(scope: Scope, claim: RerunClaim, scores: Scores) -> Figure | None:
    """The first column as printed, beside its re-run under each protocol."""
    column, selector = next(iter(claim.columns.items()))
    cells = list(cells_of(scope, claim))
    wanted = [wanted_by(row_names(cell), claim.scores, selector) for cell in cells]
    printed = [parse_printed(cell.row(as_text)[column]) for cell in cells]
    bars = {"kind": "bar", "x": [cell.key for cell in cells]}
    series = [
        Series.model_validate(bars | {"label": "printed", "y": [p and p.value for p in printed]})
    ]
    used: list[Score] = []
    for changed in ({}, *({"protocol": protocol} for protocol in claim.beside)):
        found = [scores.select(fields | changed) for fields in wanted]
        if any(found):
            used += [score for row in found for score in row]
            label = (wanted[0] | changed).get("protocol", "re-run")
            heights = [number(reduced(row, claim.scores.reduce)) if row else None for row in found]
            series.append(Series.model_validate(bars | {"label": label, "y": heights}))
    # Errors on other data do not belong on one axis with the printed ones.
    if evidence_of(used) != "paper-data" or not any(printed):
        return None
    if claim.baseline:
        line = wanted[0] | wanted_by(row_names(cells[0]), claim.baseline)
        if reference := scores.select(line):
            level, label = reduced(reference, claim.scores.reduce), scores.label(reference[0].model)
            series.append(Series(label=label, x=[-0.5, len(cells) - 0.5], y=[level, level]))
    drawn = [y for bar in series for y in bar.y if y is not None]
    wide = min(drawn) > 0 and max(drawn) > 100 * min(drawn)
    shortened = ", shortened run" if any(score.shortened for score in used) else ""
    return Figure(
        id=claim.id,
        title=f"{claim.where}: printed beside re-run{shortened}",
        caption=f"{used[0].better.capitalize()} is better." if used[0].better else "",
        evidence="paper-data",
        panels=[Panel(y_label=wanted[0]["metric"].upper(), log_y=wide, series=series)],
    )
