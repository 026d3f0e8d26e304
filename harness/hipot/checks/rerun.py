"""Claims that a re-run gives the figures of a printed table.

A printed column beside its re-run, as a figure.
"""

from collections.abc import Iterator, Mapping, Sequence

from hipot.checks.cells import Shown, cells_of, json_value
from hipot.checks.comparisons import RerunEvidence
from hipot.checks.protocols import Match, Rerun, TableProtocol, targets_of
from hipot.checks.scores import Scores, Wanted, evidence_of, is_noisy, reduced, row_names, wanted_by
from hipot.checks.weighing import MET, Challenge, Effect, Label, outcomes_by_label, weigh
from hipot.printed.numbers import parse_printed, plain_text
from hipot.reasons import AlternativesReason, CountReason, PlainReason, Reason
from hipot.records import FigureData, Panel, Score, Series, SeriesRole
from hipot.results import Alternative, Graded, Verdict
from hipot.spec.claims import RerunClaim
from hipot.spec.scope import Scope, as_text


def _alone(rerun: Rerun, label: Label) -> tuple[Verdict, Reason]:
    """Grade a cell under one set of assumptions, with no regard to the rest of its table."""
    scores, match = rerun.scores[label], rerun.matches[label]
    if any(score.shortened for score in scores):
        return "not-run", PlainReason(kind="shortened")
    if evidence_of(scores) != "paper-data":
        return "untestable", PlainReason(kind="other-data")
    if any(score.value is None for score in scores):
        return "untestable", PlainReason(kind="undefined-score")
    if match is None:
        return "untestable", PlainReason(kind="blank-cell")
    if match.in_other_units:
        return "untestable", PlainReason(kind="share-for-percent")
    if match.how:
        return "holds", match.how
    if match.cut_off:
        return "near", PlainReason(kind="cut-off")
    if match.worse is None:
        return "unmatched", PlainReason(kind="rerun-differs")
    return "unmatched", PlainReason(kind="rerun-worse" if match.worse else "rerun-better")


def _doubt(match: Match, table: TableProtocol) -> Reason | None:
    """Return why a miss cannot count against the paper, whatever the alternatives give."""
    rows = table.other_rows(match)
    if not table.confirmed_by(rows):
        return PlainReason(kind="protocol-unconfirmed")
    if not match.worse:
        return PlainReason(kind="rerun-not-worse")
    if not match.surely_worse(table.fit.doubt(rows)):
        return PlainReason(kind="within-noise")
    return None


def _computed(rerun: Rerun, label: Label) -> float | str | None:
    return json_value(reduced(rerun.scores[label], rerun.target.reduce))


def _challenge(
    rerun: Rerun, label: Label, table: TableProtocol, verdict: Verdict, margin: float | None
) -> Challenge:
    """Say what one alternative does to a cell's `verdict`.

    `margin` is the usual miss of the table's right cells, given only for a miss that may fail.
    """
    if not rerun.scores[label]:
        return Challenge(label, "unknown")
    outcome = Alternative(verdict=_alone(rerun, label)[0], computed=_computed(rerun, label))
    effect: Effect = "none"
    if outcome.verdict in (("unmatched",) if verdict in MET else MET):
        effect = "reverses"
    elif (match := rerun.decided(label)) is None:
        effect = "unknown"
    elif margin is not None and not match.surely_worse(margin):
        effect = "weakens"
    return Challenge(label, effect, label in table.ruled_out, outcome)


def _grade_cell(rerun: Rerun, table: TableProtocol, scores: Scores) -> Graded:
    target, label = rerun.target, rerun.own(table.label) if rerun.decided(None) else None
    cell, printed = target.cell, plain_text(target.text) or None
    if not (runs := rerun.scores[label]):
        return scores.absent(cell, [rerun.wanted], target.column, shown=Shown(printed=printed))
    match, (verdict, reason) = rerun.matches[label], _alone(rerun, label)
    doubt = margin = None
    if match and verdict == "unmatched" and not (doubt := _doubt(match, table)):
        margin = table.fit.doubt(table.other_rows(match))
    others = (other for other in rerun.scores if other != label)
    challenges = [_challenge(rerun, other, table, verdict, margin) for other in others]
    if_open: Verdict = "untestable" if verdict in MET else "unmatched"
    verdict, weighed = weigh(verdict, challenges, if_open=if_open, doubt=doubt)
    graded_with = [AlternativesReason(kind="graded-with", labels=(label,))] if label else []
    seeds = CountReason(kind="runs", count=len({run.seed for run in runs}), unit=target.reduce)
    # Any verdict but a plain match also turns on the other rows, and so on their seeds.
    beside = [s for m in table.fit.matches for s in m.scores] if verdict != "holds" else []
    return cell.graded(
        verdict,
        evidence_of(runs),
        target.column,
        reasons=[*graded_with, seeds, reason, *weighed],
        shown=Shown(
            printed=printed,
            computed=_computed(rerun, label),
            relation="equal",
            interval=match.spread if match else None,
            printed_interval=(match.printed.low, match.printed.high) if match else None,
        ),
        alternatives=outcomes_by_label(challenges),
        assumptions=[*cell.assumptions(), *rerun.reads],
        noisy=is_noisy(runs) or is_noisy(beside),
    )


def grade_rerun(scope: Scope, claim: RerunClaim, judge: RerunEvidence) -> Iterator[Graded]:
    """Grade each cell of the claim under the one protocol of its table."""
    table = judge.protocols.tables[claim.for_each]
    return (_grade_cell(rerun, table, judge.scores) for rerun in judge.reruns[claim.id])


def wanted_by_rerun(scope: Scope, claim: RerunClaim) -> Iterator[list[Wanted]]:
    """For each column of the claim, list the scores that its rows ask for."""
    targets = list(targets_of(scope, claim))
    for column in claim.columns:
        yield [target.wanted() for target in targets if target.column == column]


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


def rerun_figure(scope: Scope, claim: RerunClaim, scores: Scores) -> FigureData | None:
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
            heights = [json_value(reduced(row, reduce)) if row else None for row in found]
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
    return FigureData(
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
