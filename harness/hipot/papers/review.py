"""Checks papers from end to end, and adds to the results what a reader needs to trust them.

`review` drafts a spec for each file, and the specs are graded as any spec is. `Review.completed`
then adds the evidence: how much of each table was checked, a picture of each flagged row, and, for
a table of long-horizon errors on ETT, the errors of naive forecasts in the same setting.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from hipot.data.ett import FILES, naive_errors
from hipot.errors import InputError
from hipot.grading.options import Options
from hipot.grading.pipeline import GradedRun, grade
from hipot.papers.draft import PROSE, Draft, draft
from hipot.papers.draft_tables import DraftTable
from hipot.papers.proposal import entries_in, rounding_interval, tested_entry
from hipot.papers.table import DERIVED, WORDS, StructuredTable, TableEntry, scores_mentioned_in
from hipot.printed.cells import is_numeric
from hipot.results import BaselineComparison, Graded, PaperReading, TableRead
from hipot.spec.schema import Spec

_HORIZONS = {"24", "48", "96", "168", "192", "288", "336", "672", "720", "960"}


def _ett_files_in(text: str) -> set[str]:
    """Return the ETT data sets that a text names, in lower case, such as {"etth1"}."""
    return {f"ett{match[1]}{match[2]}".lower() for match in WORDS["ett"].regex.finditer(text)}


class _EttSetting(NamedTuple):
    """The ETT file that is forecast, and whether all its columns are or only one."""

    data_set: str
    univariate: bool
    """Only the oil temperature is forecast."""


def _ett_errors(
    table: StructuredTable,
) -> Iterator[tuple[tuple[_EttSetting, str, int], TableEntry]]:
    """Yield each MSE and MAE on ETT in a table, after its setting, its metric and its horizon.

    A cell is passed over unless its labels and the caption settle all three.
    """
    corner = " ".join(table.corner)
    if WORDS["other_task"].find(table.caption) or WORDS["input_length"].find(corner):
        return
    caption_metrics = (
        []
        if any(table.named_measures)
        else [score.name for score in scores_mentioned_in(table.caption)]
    )
    labelled = any(WORDS["ett"].find(entry.label) for entry in table.numbers())
    for entry in table.numbers():
        metrics = [entry.measure_name] if entry.measure_name else caption_metrics
        names = _ett_files_in(entry.label if labelled else table.caption)
        horizons = _HORIZONS.intersection(entry.labels)
        kinds = re.findall(r"(?i)uni|multi", entry.label) if "variate" in entry.label else []
        kinds = kinds or re.findall(r"(?i)(uni|multi)-?variate", table.caption)
        is_model_error = not (DERIVED.find(entry.label) or WORDS["naive"].find(entry.label))
        is_unambiguous = len(names) == len(horizons) == len({kind.lower() for kind in kinds}) == 1
        if metrics in (["mse"], ["mae"]) and is_model_error and is_unambiguous:
            setting = _EttSetting(names.pop(), kinds[0].lower() == "uni")
            yield (setting, metrics[0], int(horizons.pop())), entry


def _ett_baselines(table: StructuredTable) -> list[BaselineComparison]:
    """Set the errors of naive forecasts beside a table's MSEs and MAEs on ETT.

    The list is empty if the published data is absent, or the table does not state its setting.
    """
    printed: dict[tuple[_EttSetting, str, int], list[TableEntry]] = defaultdict(list)
    for key, entry in _ett_errors(table):
        printed[key].append(entry)
    horizons = tuple(sorted({horizon for _, _, horizon in printed}))
    errors = {
        setting: naive_errors(setting.data_set, univariate=setting.univariate, horizons=horizons)
        for setting in {setting for setting, _, _ in printed}
    }
    compared = []
    for (setting, metric, horizon), entries in printed.items():
        if naive := errors[setting].get((metric, horizon)):
            best = min(naive.repeat_last_value, naive.same_time_yesterday)
            compared.append(
                BaselineComparison(
                    dataset=FILES[setting.data_set].title,
                    univariate=setting.univariate,
                    horizon=horizon,
                    metric=metric,
                    printed=[entry.value for entry in entries],
                    repeat_last_value=naive.repeat_last_value,
                    same_time_yesterday=naive.same_time_yesterday,
                    beaten=sum(rounding_interval(entry)[0] > best for entry in entries),
                )
            )
    return compared


MAX_PICTURES = 60
"""For one paper."""
_DECIDED = ("holds", "near", "misprint", "fails")
_PICTURED = ("fails", "misprint", "near", "untestable")


def _id_for(path: Path, taken: Collection[str]) -> str:
    """Make a spec's id from a paper's file name, avoiding "report" and the ids that are `taken`."""
    name = re.sub(r"(\.tar)?\.[A-Za-z]{2,8}$", "", path.resolve().name)
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    stem = re.sub(r"[^A-Za-z0-9]+", "-", letters)[:60].strip("-") or "paper"
    kind = re.sub(r"[^a-z]", "", path.suffix.lower())[:8] or "paper"
    options = (stem, f"{stem}-{kind}", *(f"{stem}-{n}" for n in range(2, len(taken) + 3)))
    return next(option for option in options if option.lower() not in {"report", *taken})


def _table_read(draft_table: DraftTable, paper: Draft, claims: Sequence[Graded]) -> TableRead:
    """Summarise one table for the report: how many of its numbers were checked, and any doubt."""
    table = draft_table.structured
    cases = (paper.claims.cases.get(claim.id, {}) for claim in claims if claim.verdict in _DECIDED)
    checked = {entry for case in cases for entry in entries_in(case) if entry.table is table}
    numbers = {entry for row in table.rows for entry in row if is_numeric(entry.cell.text)}
    shown = [[cell.text for cell in row] for row in (*table.header, *table.body)]
    return TableRead(
        where=table.where,
        page=table.printed.page,
        caption=table.caption,
        numbers=len(numbers | checked),
        checked=len(checked),
        remark=table.remark,
        doubt=table.printed.doubt,
        cells=shown if table.printed.doubt else [],
        baselines=[] if table.printed.doubt else _ett_baselines(table),
    )


def _paper_reading(paper: Draft, claims: Sequence[Graded]) -> PaperReading:
    """Summarise what was read of a paper: each table, read or not, and the statements checked."""
    not_found = "No table was found at this caption. It may be a picture."
    tables = [_table_read(draft_table, paper, claims) for draft_table in paper.tables]
    tables += [
        TableRead(
            where=table.caption.label, page=table.page, caption=table.caption.text, doubt=not_found
        )
        for table in paper.unread
    ]
    order = {table.caption.label: n for n, table in enumerate(paper.document.tables)}
    return PaperReading(
        file=paper.path.resolve().name,
        tables=sorted(tables, key=lambda table: order[table.where]),
        statements=sum(claim.where == PROSE and claim.verdict in _DECIDED for claim in claims),
        remarks=list(paper.document.remarks),
    )


def _with_evidence(
    paper: Draft, claims: Sequence[Graded], images: dict[str, bytes]
) -> Iterator[Graded]:
    """Yield a paper's verdicts with each cell's printed labels and, for flags in a PDF, a picture.

    The pictures are added to `images` as PNG files, by their paths in the report.
    """
    cases = paper.claims.cases
    flagged = [claim for claim in claims if claim.verdict in _PICTURED and cases.get(claim.id)]
    flagged.sort(key=lambda claim: _PICTURED.index(claim.verdict))
    drawn: dict[str, bytes] = {}
    if wanted := {claim.id: cases[claim.id] for claim in flagged[:MAX_PICTURES] if claim.page}:
        from hipot.papers.pictures import pictures

        drawn = pictures(paper.path, wanted)
    names = {
        claim_id: f"figures/{paper.id}/evidence-{n}.png"
        for n, claim_id in enumerate(wanted, 1)
        if claim_id in drawn
    }
    images |= {name: drawn[claim_id] for claim_id, name in names.items()}
    for claim in claims:
        entry = tested_entry(cases.get(claim.id, {}))
        cell = entry.label if entry else claim.cell
        yield claim.model_copy(update={"cell": cell, "picture": names.get(claim.id)})


@dataclass
class Review:
    """The papers of a run, as drafts and as specs, and why any file could not be read."""

    drafts: dict[str, Draft] = field(default_factory=dict)
    specs: list[Spec] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    def completed(self, run: GradedRun) -> GradedRun:
        """Return the graded run with what was read of each paper, and a picture of each flag."""
        images, claims, papers = dict(run.images), [], []
        for paper in run.results.specs:
            paper_claims = [claim for claim in run.results.claims if claim.spec == paper.id]
            if paper_draft := self.drafts.get(paper.id):
                paper = paper.model_copy(
                    update={"reading": _paper_reading(paper_draft, paper_claims)}
                )
                paper_claims = list(_with_evidence(paper_draft, paper_claims, images))
            papers.append(paper)
            claims += paper_claims
        update = {"specs": papers, "claims": claims, "unread": self.refusals}
        return replace(run, results=run.results.model_copy(update=update), images=images)


def review(paths: Sequence[Path], others: Sequence[Spec] = ()) -> Review:
    """Draft a spec for each paper's file, with an id that differs from those of the `others`.

    A file that cannot be read is listed in `refusals`. It raises `InputError` only if there is then
    nothing at all to grade.
    """
    papers = Review()
    for path in {path.resolve(): path for path in paths}.values():
        taken = [spec.id.lower() for spec in (*others, *papers.specs)]
        try:
            paper = draft(path, _id_for(path, taken))
            papers.specs.append(paper.spec())
            papers.drafts[paper.id] = paper
        except InputError as error:
            papers.refusals.append(str(error))
        except Exception as error:  # Our own fault: it must not cost the other papers.
            papers.refusals.append(f"{path}: hipot could not make sense of it ({error!r}).")
    if not (papers.specs or others):
        raise InputError("\n".join(papers.refusals))
    return papers


def check_paper(path: str | Path) -> GradedRun:
    """Check the tables and the test statistics in a paper's file, as `hipot run PAPER` does.

    The file may be PDF, LaTeX (also its folder or archive), JATS, HTML, Markdown or plain text.
    The result is that of `grade`: its `results` hold the verdicts, and its `images` the pictures
    of flagged rows. No report is written. A file that cannot be read raises `InputError`.
    """
    papers = review([Path(path)])
    return papers.completed(grade(papers.specs, Options()))
