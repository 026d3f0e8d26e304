"""Claims that a re-run gives the figures of a printed table."""

from typing import Any

from hipot.checks.cells import number
from hipot.checks.matching import Match
from hipot.checks.protocols import Label, Rerun, TableProtocol, listed
from hipot.checks.scores import SHORTENED, Scores, evidence_of, is_noisy, reduced
from hipot.printed.numbers import plain_text
from hipot.results import Alternative, Graded, Verdict

ELSEWHERE = "A figure on other data cannot be compared with the printed one."


def _alone(rerun: Rerun, label: Label) -> tuple[Verdict, str]:
    """What one set of assumptions gives, with no regard to the rest of the table."""
    scores, match = rerun.scores[label], rerun.matches[label]
    if any(score.shortened for score in scores):
        return "not-run", SHORTENED
    if evidence_of(scores) != "paper-data":
        return "untestable", ELSEWHERE
    if any(score.value is None for score in scores):
        return "untestable", "The metric is undefined on this data."
    if match is None:
        return "untestable", "Our copy has no number in this cell."
    if match.in_other_units:
        return "untestable", 'The re-run gives a share. For a percentage, add "times: 100".'
    if match.how:
        return "holds", f"It matches within {match.how}."
    if match.cut_off:
        return "near", "It matches if the printed digits were cut off, not rounded."
    side = {None: "not the printed one", True: "worse than print", False: "better than print"}
    return "unmatched", f"The re-run's figure is {side[match.worse]}."


def _of_a_match(rerun: Rerun, table: TableProtocol, others: list[Label]) -> tuple[Verdict, str]:
    """An alternative that misses overturns it, unless the table rules that alternative out."""
    missing = [label for label in others if _alone(rerun, label)[0] == "unmatched"]
    if standing := [label for label in missing if label not in table.ruled_out]:
        return "untestable", (
            f"That could be luck: it misses with {listed(standing)}, which the table does not "
            "rule out."
        )
    return "holds", f"The printed figures rule out {listed(missing)}." if missing else ""


def _of_a_miss(
    rerun: Rerun, match: Match, table: TableProtocol, others: list[Label]
) -> tuple[Verdict, str]:
    """It fails only under a confirmed protocol, and if it is worse under every alternative."""
    if saving := [label for label in others if _alone(rerun, label)[0] in ("holds", "near")]:
        return "unmatched", f"It matches with {listed(saving)}, which the table does not confirm."
    rows = table.other_rows(match)
    if not table.confirmed_by(rows):
        return "unmatched", "The other rows of the table do not confirm the protocol."
    confirmed = "Other rows of the table confirm the protocol"
    if not match.worse:
        return "unmatched", f"{confirmed}, but only a worse re-run counts against a cell."
    if not match.surely_worse(doubt := table.fit.doubt(rows)):
        return "unmatched", f"{confirmed}, but noise could explain this gap."
    alternatives = {label: rerun.decided(label) for label in rerun.scores}
    if untried := [label for label, other in alternatives.items() if other is None]:
        return "unmatched", f"It may turn on {listed(untried)}, which did not run."
    if kinder := [
        n for n, other in alternatives.items() if other and not other.surely_worse(doubt)
    ]:
        return "unmatched", f"It is not clearly worse with {listed(kinder)}."
    return "fails", f"{confirmed}{', and every alternative is worse too' if others else ''}."


def _shown(rerun: Rerun, label: Label) -> dict[str, Any]:
    match = rerun.matches[label]
    shown: dict[str, Any] = {"computed": number(reduced(rerun.scores[label], rerun.target.reduce))}
    if match:
        printed = match.printed
        shown |= {"interval": match.spread, "printed_interval": (printed.low, printed.high)}
    return shown


def grade_rerun(rerun: Rerun, table: TableProtocol, scores: Scores) -> Graded:
    target, label = rerun.target, rerun.own(table.label) if rerun.decided(None) else None
    cell, printed = target.cell, plain_text(target.text) or None
    if not (found := rerun.scores[label]):
        absent = scores.absent(cell, [rerun.wanted])
        verdict, evidence = absent.pop("verdict"), absent.pop("evidence")
        return cell.graded(verdict, evidence, target.column, printed=printed, note="", **absent)
    others = [other for other, own in rerun.scores.items() if own and other != label]
    match, (verdict, detail), remark = rerun.matches[label], _alone(rerun, label), ""
    if verdict in ("holds", "near"):
        outcome, remark = _of_a_match(rerun, table, others)
        verdict = verdict if outcome == "holds" else outcome
    elif verdict == "unmatched" and match:
        verdict, remark = _of_a_miss(rerun, match, table, others)
    count = len({score.seed for score in found})
    runs = f"The {target.reduce} of {count} runs." if count > 1 else "One run."
    under = f"Graded with {label}, which the printed figures confirm." if label else ""
    alternatives = {
        other or "as declared": Alternative(
            verdict=_alone(rerun, other)[0], computed=_shown(rerun, other)["computed"]
        )
        for other in others
    }
    # Any verdict but a plain match also turns on the other rows, and so on their seeds.
    beside = [s for m in table.fit.matches for s in m.scores] if verdict != "holds" else []
    declared = scores.spec.assumptions
    return cell.graded(
        verdict,
        evidence_of(found),
        target.column,
        printed=printed,
        detail=" ".join(filter(None, [under, runs, detail, remark])),
        alternatives=alternatives,
        assumptions=[
            n for n in dict.fromkeys([*cell.assumptions(), *rerun.reads]) if n in declared
        ],
        noisy=is_noisy(found) or is_noisy(beside),
        **_shown(rerun, label),
    )
