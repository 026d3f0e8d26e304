"""The report: a summary, and one page per spec."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from hipot.records import Figure, Listing, Score
from hipot.report.digest import (
    ON_WHAT,
    Point,
    caveats,
    count_table,
    faults,
    figure,
    own_checks,
    points,
    span,
)
from hipot.report.folder import save_report
from hipot.report.markdown import math, page, table, text
from hipot.report.reading import all_clear, beside_baselines, evidence, extent, tables_read
from hipot.report.scores import listings
from hipot.results import Graded, Paper, Results, Typeset

_LEAST_POINTS, _MOST_POINTS = 4, 10
_MEANINGS = {
    "holds": "Right within rounding, survived its property test, or matched by a re-run",
    "near": "Just outside rounding, within the tolerance",
    "misprint": "Fails as printed, holds in the evident intended form",
    "fails": "Shown to be wrong under every reasonable reading",
    "unmatched": "A re-run gave another figure, which is no accusation and no support",
    "tie": "An ordering that the evidence does not settle either way",
    "agrees, differs": "The outcome on other or simulated data, which cannot confirm or refute",
    "untestable": "Something needed is unpublished, unstated or missing from our copy",
    "not-run": "This profile or this machine's data left it out",
}


def _bullets(found: Sequence[Point], paper: Paper) -> str:
    lines = (f"- **{text(point.heading)}.** {text(point.body)}" for point in found)
    return "\n\n".join(filter(None, ["\n".join(lines) or all_clear(paper), text(extent(paper))]))


def _notices(results: Results) -> list[str]:
    problems = "\n".join(f"- {text(line)}" for line in faults(results))
    return [
        " ".join(map(text, caveats(results))),
        problems and f"## Faults of this run\n\nThese say nothing about the papers.\n\n{problems}",
    ]


def _citation(paper: Paper) -> str:
    return text(" ".join(filter(None, [paper.citation, paper.doi and f"doi:{paper.doi}"])))


def summary_page(results: Results) -> str:
    blocks = ["# What stands", *_notices(results), table(*count_table(results))]
    blocks.append(own_checks(results))
    for paper in results.specs:
        found = points(results, paper.id)
        shown = min(max(sum(point.headline for point in found), _LEAST_POINTS), _MOST_POINTS)
        rest = len(found) - shown
        more = f"{rest} more, and every verdict" if rest > 0 else "Every verdict"
        blocks += [f"## {text(paper.title)}", _citation(paper), _bullets(found[:shown], paper)]
        sources = "; ".join(source.description for source in paper.sources)
        blocks.append(sources and text(f"Data: {sources}."))
        blocks.append(f"[{more}]({paper.id}.md)")
    run = results.run
    setting = {"profile": run.profile, "master seed": run.seed, "backend": run.backend}
    setting |= {
        "hardware": run.hardware,
        "versions": ", ".join(map(" ".join, run.versions.items())),
    }
    blocks += ["## Verdicts", table(["Verdict", "Meaning"], _MEANINGS.items())]
    return page([*blocks, "## This run", table(["Setting", "Value"], setting.items())])


def _claim_row(claim: Graded, detail: str) -> list[object]:
    printed, computed = claim.printed, figure(claim.computed, claim.printed)
    return [
        claim.cell,
        printed,
        span(claim.printed_interval),
        computed,
        span(claim.interval),
        claim.verdict,
        detail,
    ]


def _otherwise(claim: Graded, variant: str) -> str:
    if (other := claim.alternatives.get(variant)) is None:
        return ""
    value = figure(other.computed, claim.printed)
    return f"{other.verdict} ({value})" if value else other.verdict


def _equation(equation: Typeset) -> list[str]:
    return [
        math(equation.printed),
        *(("As meant:", math(equation.meant)) if equation.meant else ()),
    ]


def _claim_group(group: Sequence[Graded], paper: Paper) -> Iterator[str]:
    """What all cells share is said once, above their table."""
    first = group[0]

    def shared(field: str) -> str:
        return " ".join(dict.fromkeys(filter(None, (getattr(claim, field) for claim in group))))

    details = [re.split(r"(?<=\.) ", claim.detail) for claim in group]
    common = [sentence for sentence in details[0] if all(sentence in other for other in details)]
    facts = [f"Claim: {first.claim}.", first.check and f"Check: {first.check}."]
    facts.append(f"Evidence: {', '.join(dict.fromkeys(ON_WHAT[c.evidence] for c in group))}.")
    if first.assumptions:
        facts.append(f"Rests on: {', '.join(first.assumptions)}.")
    yield f"### {text(first.where)}: {text(first.says or first.claim)}"
    yield text(" ".join([shared("note"), shared("cause"), *common]))
    if equation := next((e for e in paper.equations if e.name == first.claim), None):
        yield from _equation(equation)
        facts.insert(0, f"Verdict: {shared('verdict')}.")
    else:
        own = (" ".join(s for s in sentences if s not in common) for sentences in details)
        columns = ["Cell", "Printed", "Stands for", "Computed", "Interval", "Verdict", "Detail"]
        yield table(columns, map(_claim_row, group, own))
    yield f"*{text(' '.join(facts))}*"
    if variants := list(dict.fromkeys(name for claim in group for name in claim.alternatives)):
        rows = (
            [claim.cell or claim.claim, *(_otherwise(claim, name) for name in variants)]
            for claim in group
            if claim.alternatives
        )
        yield "Under other assumptions:"
        yield table(["Cell", *variants], rows)


def _claims(claims: Sequence[Graded], paper: Paper, images: Mapping[str, bytes]) -> Iterator[str]:
    on_paper = (
        claim for claim in claims if claim.evidence != "property" or claim.verdict == "misprint"
    )
    # A draft makes a claim of each cell that it cannot reach by a loop over rows.
    alike: dict[object, list[Graded]] = defaultdict(list)
    for claim in on_paper:
        alike[(claim.where, claim.says, claim.verdict) if paper.reading else claim.claim].append(
            claim
        )
    groups = list(alike.values())
    sections: dict[str, list[list[Graded]]] = {
        "What does not stand": [], "What could not be decided": [], "What stands": []
    }  # fmt: skip
    fallen, undecided, standing = sections.values()
    for group in groups:
        verdicts = {claim.verdict for claim in group}
        if verdicts & {"fails", "misprint", "differs"}:
            fallen.append(group)
        else:
            (
                undecided if verdicts & {"unmatched", "tie", "untestable", "not-run"} else standing
            ).append(group)
    for title, own in sections.items():
        yield f"## {title}" if own else ""
        for group in own:
            yield from _claim_group(group, paper)
            yield from evidence(group, images)
    if tests := [c for c in claims if c.evidence == "property" and c.verdict != "misprint"]:
        yield "## Property tests"
        rows = ([c.id, c.where, c.says, c.verdict, c.detail] for c in tests)
        yield table(["Claim", "Where", "Property", "Verdict", "Detail"], rows)


def _rounded(cell: object) -> object:
    if not isinstance(cell, float):
        return cell
    return f"{cell:.4g}" if abs(cell) < 1000 else figure(round(cell, 1))


def _listing(listing: Listing) -> list[str]:
    rows = ([_rounded(cell) for cell in row] for row in listing.rows)
    title = f"### {text(listing.title)} ({ON_WHAT[listing.evidence]})"
    return [title, text(listing.caption), table(listing.columns, rows)]


def _figure(name: str, shown: Figure) -> list[str]:
    caption = f"{shown.title} ({ON_WHAT[shown.evidence]}). {shown.caption}"
    return [f"![{text(shown.title)}]({name})", text(caption)]


def _reruns(paper: Paper, scores: Sequence[Score], images: Mapping[str, bytes]) -> Iterator[str]:
    yield "## Re-runs" if paper.experiments else ""
    for name, shown in paper.all_figures.items():
        yield from _figure(name, shown) if name in images else ()
    for run in paper.experiments:
        own = (score for score in scores if (score.spec, score.experiment) == (paper.id, run.name))
        for listing in run.listings or listings(own):
            yield from _listing(listing)


def _as_written(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _reference(paper: Paper) -> Iterator[str]:
    yield "## Equations" if paper.equations else ""
    for equation in paper.equations:
        yield f"**{text(equation.where)}.** {text(equation.says)}"
        yield from _equation(equation)
    assumptions = [
        [a.name, _as_written(a.value), ", ".join(map(_as_written, a.alternatives)), a.why]
        for a in paper.assumptions
    ]
    coverage = [
        [kind, covered.total, covered.total - len(covered.untouched), ", ".join(covered.untouched)]
        for kind, covered in paper.coverage.items()
        if covered.total
    ]
    sections: list[tuple[str, list[str], Sequence[Sequence[object]]]] = [
        ("Models", ["Model", "Definition"], [[k, _as_written(v)] for k, v in paper.models.items()]),
        ("Assumptions", ["Name", "Value", "Alternatives", "Why"], assumptions),
        (
            "Experiments",
            ["Name", "Settings"],
            [[e.name, _as_written(e.settings)] for e in paper.experiments],
        ),
        ("Coverage", ["Kind", "In the paper", "Touched by a claim", "Untouched"], coverage),
        (
            "Data",
            ["Name", "Source", "Rows", "SHA-256"],
            [[s.name, s.description, s.rows, s.sha256] for s in paper.sources],
        ),
    ]
    for title, columns, rows in sections:
        yield from (f"## {title}", table(columns, rows)) if rows else ()


def spec_page(results: Results, paper: Paper, images: Mapping[str, bytes]) -> str:
    claims = [claim for claim in results.claims if claim.spec == paper.id]
    own = results.model_copy(update={"specs": [paper], "claims": claims, "unread": []})
    blocks = [f"# {text(paper.title)}", _citation(paper), *_notices(own), table(*count_table(own))]
    blocks += [own_checks(own), "## What matters", _bullets(points(own, paper.id), paper)]
    blocks += tables_read(paper)
    return page(
        [
            *blocks,
            *_claims(claims, paper, images),
            *beside_baselines(paper),
            *_reruns(paper, results.scores, images),
            *_reference(paper),
        ]
    )


def write_report(
    results: Results, images: Mapping[str, bytes], folder: Path, *, set_aside: bool = False
) -> Path | None:
    """All files are complete before any replaces its predecessor. See `save_report`."""
    wanted = {name for paper in results.specs for name in paper.all_figures}
    wanted |= {claim.picture for claim in results.claims if claim.picture}
    files: dict[str, bytes | str] = {name: images[name] for name in images.keys() & wanted}
    files |= {f"{paper.id}.md": spec_page(results, paper, images) for paper in results.specs}
    files["report.md"] = summary_page(results)
    return save_report(folder, results, files, set_aside=set_aside)
