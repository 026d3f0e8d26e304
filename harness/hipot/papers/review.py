"""Naive forecasts beside a table that scores on ETT under the long-horizon protocol.

Checks papers: each becomes a spec, is graded as any spec is, and gets back its evidence.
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
from hipot.papers.proposal import entries_in, entry_of, rounding_interval, subject
from hipot.papers.table import DERIVED, WORDS, Entry, StructuredTable, scores_mentioned_in
from hipot.printed.cells import is_numeric
from hipot.results import BaselineComparison, Graded, PaperReading, TableRead
from hipot.spec.schema import Spec

_HORIZONS = {"24", "48", "96", "168", "192", "288", "336", "672", "720", "960"}


def _data_sets(text: str) -> set[str]:
    return {f"ett{match[1]}{match[2]}".lower() for match in WORDS["ett"].regex.finditer(text)}


class _Setting(NamedTuple):
    data_set: str
    univariate: bool
    """Of the oil temperature alone."""


def _scored(table: StructuredTable) -> Iterator[tuple[tuple[_Setting, str, int], Entry]]:
    """Each MSE and MAE with its setting, its metric and its horizon."""
    corner = " ".join(table.corner)
    if WORDS["other_task"].find(table.caption) or WORDS["input_length"].find(corner):
        return
    said = [] if any(table.naming) else [own.name for own in scores_mentioned_in(table.caption)]
    labelled = any(WORDS["ett"].find(entry.label) for entry in table.numbers())
    for entry in table.numbers():
        metrics = [entry.named.measure.name] if entry.named else said
        names = _data_sets(entry.label if labelled else table.caption)
        horizons = _HORIZONS.intersection(entry.labels)
        kinds = re.findall(r"(?i)uni|multi", entry.label) if "variate" in entry.label else []
        kinds = kinds or re.findall(r"(?i)(uni|multi)-?variate", table.caption)
        plain = not (DERIVED.find(entry.label) or WORDS["naive"].find(entry.label))
        settled = len(names) == len(horizons) == len({kind.lower() for kind in kinds}) == 1
        if metrics in (["mse"], ["mae"]) and plain and settled:
            setting = _Setting(names.pop(), kinds[0].lower() == "uni")
            yield (setting, metrics[0], int(horizons.pop())), entry


def ett_baselines(table: StructuredTable) -> list[BaselineComparison]:
    """Nothing where the published data is absent, or the table does not state its setting."""
    printed: dict[tuple[_Setting, str, int], list[Entry]] = defaultdict(list)
    for key, entry in _scored(table):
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
    name = re.sub(r"(\.tar)?\.[A-Za-z]{2,8}$", "", path.resolve().name)
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    stem = re.sub(r"[^A-Za-z0-9]+", "-", letters)[:60].strip("-") or "paper"
    kind = re.sub(r"[^a-z]", "", path.suffix.lower())[:8] or "paper"
    options = (stem, f"{stem}-{kind}", *(f"{stem}-{n}" for n in range(2, len(taken) + 3)))
    return next(option for option in options if option.lower() not in {"report", *taken})


def _table_read(sheet: DraftTable, paper: Draft, claims: Sequence[Graded]) -> TableRead:
    table = sheet.table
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
        baselines=[] if table.printed.doubt else ett_baselines(table),
    )


def _reading(paper: Draft, claims: Sequence[Graded]) -> PaperReading:
    unread = "No table was found at this caption. It may be a picture."
    tables = [_table_read(sheet, paper, claims) for sheet in paper.sheets]
    tables += [
        TableRead(where=own.caption.label, page=own.page, caption=own.caption.text, doubt=unread)
        for own in paper.unread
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
        entry = entry_of(subject(cases[claim.id])) if cases.get(claim.id) else None
        cell = entry.label if entry else claim.cell
        yield claim.model_copy(update={"cell": cell, "picture": names.get(claim.id)})


@dataclass
class Review:
    """The papers of a run, as drafts and as specs, and why any file could not be read."""

    drafts: dict[str, Draft] = field(default_factory=dict)
    specs: list[Spec] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    def completed(self, run: GradedRun) -> GradedRun:
        """The same run, with each flag's picture and with what was read of each paper."""
        images, claims, papers = dict(run.images), [], []
        for paper in run.results.specs:
            own = [claim for claim in run.results.claims if claim.spec == paper.id]
            if found := self.drafts.get(paper.id):
                paper = paper.model_copy(update={"reading": _reading(found, own)})
                own = list(_with_evidence(found, own, images))
            papers.append(paper)
            claims += own
        update = {"specs": papers, "claims": claims, "unread": self.refusals}
        return replace(run, results=run.results.model_copy(update=update), images=images)


def review(paths: Sequence[Path], others: Sequence[Spec] = ()) -> Review:
    """A file that cannot be read stops nothing, unless there is nothing else to grade."""
    found = Review()
    for path in {path.resolve(): path for path in paths}.values():
        taken = [spec.id.lower() for spec in (*others, *found.specs)]
        try:
            own = draft(path, _id_for(path, taken))
            found.specs.append(own.spec())
            found.drafts[own.id] = own
        except InputError as error:
            found.refusals.append(str(error))
        except Exception as error:  # Our own fault: it must not cost the other papers.
            found.refusals.append(f"{path}: hipot could not make sense of it ({error!r}).")
    if not (found.specs or others):
        raise InputError("\n".join(found.refusals))
    return found


def check_paper(path: str | Path) -> GradedRun:
    """Check the tables and the test statistics in a paper's file, as `hipot run PAPER` does.

    The file may be PDF, LaTeX (also its folder or archive), JATS, HTML, Markdown or plain text.
    The result is that of `grade`: its `results` hold the verdicts, and its `images` the pictures
    of flagged rows. No report is written. A file that cannot be read raises `InputError`.
    """
    papers = review([Path(path)])
    return papers.completed(grade(papers.specs, Options()))
