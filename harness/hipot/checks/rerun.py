"""Grades claims that a re-run gives the figures of a printed table, and draws the two together.

`protocols` has already compared each cell with its re-run, and chosen one set of assumptions for
the table. Here that becomes a verdict. A miss is `unmatched`, and fails only if the table's other
rows confirm the protocol, the re-run is worse beyond noise, and no alternative mends it.
"""

from collections.abc import Iterator, Mapping, Sequence

from hipot.checks.cells import Shown, claim_rows, json_value
from hipot.checks.comparisons import RerunEvidence
from hipot.checks.protocols import Match, Rerun, TableProtocol, printed_results
from hipot.checks.scores import Scores, Wanted, evidence_of, is_noisy, reduced, row_names, wanted_by
from hipot.checks.weighing import MET, Challenge, Effect, Label, outcomes_by_label, weigh
from hipot.printed.numbers import parse_printed, plain_text
from hipot.reasons import AlternativesReason, CountReason, PlainReason, Reason
from hipot.records import FigureData, Panel, Score, Series, SeriesRole
from hipot.results import Alternative, Graded, Verdict
from hipot.spec.claims import RerunClaim
from hipot.spec.scope import Scope, as_text


def _first_verdict(rerun: Rerun, label: Label) -> tuple[Verdict, Reason]:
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
    if match.agreement:
        return "holds", match.agreement
    if match.cut_off:
        return "near", PlainReason(kind="cut-off")
    if match.worse is None:
        return "unmatched", PlainReason(kind="rerun-differs")
    return "unmatched", PlainReason(kind="rerun-worse" if match.worse else "rerun-better")


def _excuse(match: Match, table: TableProtocol) -> Reason | None:
    """Return why a miss cannot count against the paper, whatever the alternatives give."""
    rows = table.other_rows(match)
    if not table.confirmed_by(rows):
        return PlainReason(kind="protocol-unconfirmed")
    if not match.worse:
        return PlainReason(kind="rerun-not-worse")
    if not match.surely_worse(table.fit.margin(rows)):
        return PlainReason(kind="within-noise")
    return None


def _computed(rerun: Rerun, label: Label) -> float | str | None:
    """Return the number that the re-run gives for a cell under one set of assumptions."""
    return json_value(reduced(rerun.scores[label], rerun.target.reduce))


def _challenge(
    rerun: Rerun, label: Label, table: TableProtocol, verdict: Verdict, margin: float | None
) -> Challenge:
    """Work out whether one alternative reverses a cell's verdict, weakens it, or leaves it.

    `margin` is how far the table's correct cells may miss. It is given only for a miss that may
    fail.
    """
    if not rerun.scores[label]:
        return Challenge(label, "unknown")
    outcome = Alternative(verdict=_first_verdict(rerun, label)[0], computed=_computed(rerun, label))
    effect: Effect = "none"
    if outcome.verdict in (("unmatched",) if verdict in MET else MET):
        effect = "reverses"
    elif (match := rerun.decisive_match(label)) is None:
        effect = "unknown"
    elif margin is not None and not match.surely_worse(margin):
        effect = "weakens"
    return Challenge(label, effect, label in table.ruled_out, outcome)


def _grade_cell(rerun: Rerun, table: TableProtocol, scores: Scores) -> Graded:
    """Grade one printed cell against its re-run, under its table's protocol and alternatives."""
    target = rerun.target
    label = rerun.effective_label(table.label) if rerun.decisive_match(None) else None
    row, printed = target.row, plain_text(target.text) or None
    if not (runs := rerun.scores[label]):
        return scores.absent(row, [rerun.wanted], target.column, shown=Shown(printed=printed))
    match, (verdict, reason) = rerun.matches[label], _first_verdict(rerun, label)
    excuse = margin = None
    if match and verdict == "unmatched" and not (excuse := _excuse(match, table)):
        margin = table.fit.margin(table.other_rows(match))
    others = (other for other in rerun.scores if other != label)
    challenges = [_challenge(rerun, other, table, verdict, margin) for other in others]
    if_open: Verdict = "untestable" if verdict in MET else "unmatched"
    verdict, weighed = weigh(verdict, challenges, if_open=if_open, excuse=excuse)
    graded_with = [AlternativesReason(kind="graded-with", labels=(label,))] if label else []
    seeds = CountReason(kind="runs", count=len({run.seed for run in runs}), unit=target.reduce)
    # Any verdict but a plain match also turns on the other rows, and so on their seeds.
    table_scores = (score for other in table.fit.matches for score in other.scores)
    noisy = is_noisy(runs) or (verdict != "holds" and is_noisy(table_scores))
    return row.graded(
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
        assumptions=[*row.assumptions(), *rerun.reads],
        noisy=noisy,
    )


def grade_rerun(scope: Scope, claim: RerunClaim, rerun_evidence: RerunEvidence) -> Iterator[Graded]:
    """Yield a verdict on each printed cell of the claim, under the one protocol of its table."""
    table = rerun_evidence.protocols.tables[claim.for_each]
    return (
        _grade_cell(rerun, table, rerun_evidence.scores)
        for rerun in rerun_evidence.reruns[claim.id]
    )


def wanted_by_rerun(scope: Scope, claim: RerunClaim) -> Iterator[list[Wanted]]:
    """For each column of a re-run claim, yield the fields of the scores that its rows need."""
    targets = list(printed_results(scope, claim))
    for column in claim.columns:
        yield [target.wanted() for target in targets if target.column == column]


_MOST_BARS = 10
Column = Sequence[float | None]


def _needs_log_scale(columns: Sequence[Column]) -> bool:
    """Tell whether the values are all positive and span more than a factor of 100."""
    drawn = [y for column in columns for y in column if y is not None]
    return min(drawn) > 0 and max(drawn) > 100 * min(drawn)


def _bar_panel(
    rows: list[str],
    printed: Column,
    reruns: Mapping[str, Column],
    metric: str,
    baseline: list[Series],
) -> Panel:
    """Draw each row's printed value and its re-runs as bars side by side, with any baseline."""
    bars = [Series(kind="bar", label="Printed in the paper", role="printed", x=rows, y=printed)]
    role: SeriesRole | None = "rerun" if len(reruns) == 1 else None
    bars += [Series(kind="bar", label=label, role=role, x=rows, y=y) for label, y in reruns.items()]
    return Panel(
        y_label=metric, log_y=_needs_log_scale([printed, *reruns.values()]), series=bars + baseline
    )


def _scatter_panel(printed: Column, reruns: Mapping[str, Column], metric: str) -> Panel:
    """Plot the re-runs against the printed values, for a table with too many rows to name."""
    known = {row: value for row, value in enumerate(printed) if value is not None}
    x, ends = [*known.values()], [min(known.values()), max(known.values())]
    series = [
        Series(kind="points", label=f"{label}: one cell", x=x, y=[column[row] for row in known])
        for label, column in reruns.items()
    ]
    wide = _needs_log_scale([printed, *reruns.values()])
    return Panel(
        x_label=f"{metric} as printed",
        y_label=f"{metric} in our re-run",
        log_x=wide,
        log_y=wide,
        series=[*series, Series(label="Equal to print", x=ends, y=ends)],
    )


def _summary_of_ratios(metric: str, printed: Column, rerun: Column) -> str:
    """Word a figure's title, such as "our re-run gives 0.98 to 1.10 times the printed MAE"."""
    ratios = [b / a for a, b in zip(printed, rerun, strict=True) if a and b is not None]
    if not ratios or min(ratios) < 0:
        return f"the printed {metric} beside our re-run"
    span = " to ".join(dict.fromkeys(f"{ratio:.2f}" for ratio in (min(ratios), max(ratios))))
    return f"our re-run gives {span} times the printed {metric}"


def rerun_figure(scope: Scope, claim: RerunClaim, scores: Scores) -> FigureData | None:
    """Draw the claim's first column as printed, beside its re-run under each protocol.

    Returns None unless it was re-run on the paper's own data.
    """
    column, selector = next(iter(claim.columns.items()))
    rows = list(claim_rows(scope, claim))
    wanted = [wanted_by(row_names(row), claim.scores, selector) for row in rows]
    numbers = (parse_printed(row.cells(as_text)[column]) for row in rows)
    printed = [number.value if number else None for number in numbers]
    used: list[Score] = []
    reruns: dict[str, Column] = {}
    for changed in ({}, *({"protocol": protocol} for protocol in claim.beside)):
        by_row = [scores.select(fields | changed) for fields in wanted]
        if any(by_row):
            used += [score for runs in by_row for score in runs]
            protocol = claim.beside and (wanted[0] | changed).get("protocol")
            reduce = claim.scores.reduce
            heights = [json_value(reduced(runs, reduce)) if runs else None for runs in by_row]
            label = f"Our re-run, protocol {protocol}" if protocol else "Our re-run"
            reruns[label] = [height if isinstance(height, float) else None for height in heights]
    # Errors on other data do not belong on one axis with the printed ones.
    if evidence_of(used) != "paper-data" or not any(printed):
        return None
    keys, metric = [row.key for row in rows], wanted[0]["metric"].upper()
    baseline = []
    if claim.baseline:
        fields = wanted[0] | wanted_by(row_names(rows[0]), claim.baseline)
        if reference := scores.select(fields):
            level, label = reduced(reference, claim.scores.reduce), scores.label(reference[0].model)
            baseline = [Series(label=f"Baseline: {label}", x=keys[:1], y=[level])]
    if len(rows) > _MOST_BARS:
        panel = _scatter_panel(printed, reruns, metric)
    else:
        panel = _bar_panel(keys, printed, reruns, metric, baseline)
    better = f"{used[0].better.capitalize()} is better." if used[0].better else ""
    shortened = " (shortened run)" if any(score.shortened for score in used) else ""
    summary = _summary_of_ratios(metric, printed, next(iter(reruns.values())))
    return FigureData(
        id=claim.id,
        title=f"{claim.where}: {summary}{shortened}",
        caption=f"{better} {claim.note}".strip(),
        evidence="paper-data",
        panels=[panel],
    )
