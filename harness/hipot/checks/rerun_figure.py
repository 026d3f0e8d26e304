"""A printed column beside its re-run, as a figure."""

from collections.abc import Mapping, Sequence

from hipot.checks.cells import cells_of, number
from hipot.checks.scores import Scores, evidence_of, reduced, row_names, wanted_by
from hipot.printed.numbers import parse_printed
from hipot.records import Figure, Panel, Score, Series, SeriesRole
from hipot.spec.scope import Scope, as_text
from hipot.spec.score_claims import RerunClaim

_MOST_BARS = 10
Column = Sequence[float | None]


def _is_wide(columns: Sequence[Column]) -> bool:
    drawn = [y for column in columns for y in column if y is not None]
    return min(drawn) > 0 and max(drawn) > 100 * min(drawn)


def _bars(
    rows: list[str], printed: Column, reruns: Mapping[str, Column], metric: str, line: list[Series]
) -> Panel:
    bars = [Series(kind="bar", label="Printed in the paper", role="printed", x=rows, y=printed)]
    role: SeriesRole | None = "rerun" if len(reruns) == 1 else None
    bars += [Series(kind="bar", label=label, role=role, x=rows, y=y) for label, y in reruns.items()]
    return Panel(y_label=metric, log_y=_is_wide([printed, *reruns.values()]), series=bars + line)


def _against(printed: Column, reruns: Mapping[str, Column], metric: str) -> Panel:
    """For a table with too many rows to name."""
    known = {row: value for row, value in enumerate(printed) if value is not None}
    x, ends = [*known.values()], [min(known.values()), max(known.values())]
    series = [
        Series(kind="points", label=f"{label}: one cell", x=x, y=[column[row] for row in known])
        for label, column in reruns.items()
    ]
    wide = _is_wide([printed, *reruns.values()])
    return Panel(
        x_label=f"{metric} as printed",
        y_label=f"{metric} in our re-run",
        log_x=wide,
        log_y=wide,
        series=[*series, Series(label="Equal to print", x=ends, y=ends)],
    )


def _message(metric: str, printed: Column, rerun: Column) -> str:
    ratios = [b / a for a, b in zip(printed, rerun, strict=True) if a and b is not None]
    if not ratios or min(ratios) < 0:
        return f"the printed {metric} beside our re-run"
    span = " to ".join(dict.fromkeys(f"{ratio:.2f}" for ratio in (min(ratios), max(ratios))))
    return f"our re-run gives {span} times the printed {metric}"


def rerun_figure(scope: Scope, claim: RerunClaim, scores: Scores) -> Figure | None:
    """The first column as printed, beside its re-run under each protocol."""
    column, selector = next(iter(claim.columns.items()))
    cells = list(cells_of(scope, claim))
    wanted = [wanted_by(row_names(cell), claim.scores, selector) for cell in cells]
    parsed = (parse_printed(cell.row(as_text)[column]) for cell in cells)
    printed = [own.value if own else None for own in parsed]
    used: list[Score] = []
    reruns: dict[str, Column] = {}
    for changed in ({}, *({"protocol": protocol} for protocol in claim.beside)):
        found = [scores.select(fields | changed) for fields in wanted]
        if any(found):
            used += [score for row in found for score in row]
            protocol = claim.beside and (wanted[0] | changed).get("protocol")
            reduce = claim.scores.reduce
            heights = [number(reduced(row, reduce)) if row else None for row in found]
            label = f"Our re-run, protocol {protocol}" if protocol else "Our re-run"
            reruns[label] = [height if isinstance(height, float) else None for height in heights]
    # Errors on other data do not belong on one axis with the printed ones.
    if evidence_of(used) != "paper-data" or not any(printed):
        return None
    rows, line, metric = [cell.key for cell in cells], [], wanted[0]["metric"].upper()
    if claim.baseline:
        fields = wanted[0] | wanted_by(row_names(cells[0]), claim.baseline)
        if reference := scores.select(fields):
            level, label = reduced(reference, claim.scores.reduce), scores.label(reference[0].model)
            line = [Series(label=f"Baseline: {label}", x=rows[:1], y=[level])]
    better = f"{used[0].better.capitalize()} is better." if used[0].better else ""
    many = len(rows) > _MOST_BARS
    shortened = " (shortened run)" if any(score.shortened for score in used) else ""
    return Figure(
        id=claim.id,
        title=f"{claim.where}: {_message(metric, printed, next(iter(reruns.values())))}{shortened}",
        caption=f"{better} {claim.note}".strip(),
        evidence="paper-data",
        panels=[
            _against(printed, reruns, metric)
            if many
            else _bars(rows, printed, reruns, metric, line)
        ],
    )
