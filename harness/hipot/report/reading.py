"""What was read of a paper's file, so that silence is not taken for a pass."""

from collections.abc import Iterator

from hipot.report.blocks import Block, Heading, Paragraph, Table
from hipot.report.digest import on_paper
from hipot.results import Paper, Results, TableRead


def _share(checked: int, numbers: int) -> str:
    return f"{100 * checked // numbers}%" if numbers else ""


def _beaten(own: TableRead) -> str:
    beaten = sum(row.beaten for row in own.baselines)
    count = sum(len(row.printed) for row in own.baselines)
    said = f"A naive forecast beats {beaten} of the {count} errors on ETT in {own.where}."
    return said if beaten else ""


def _baselines(own: TableRead) -> Iterator[Block]:
    yield Heading(3, f"{own.where} beside naive forecasts")
    yield Paragraph(
        "These are errors under the standard protocol: 12, 4 and 4 months, in units of the "
        "training span's deviation. They compare only if the paper followed it, and are no verdict."
    )
    columns = ["Data", "Forecasts", "Horizon", "Error", "Best printed", "Last value"]
    rows = (
        [
            row.dataset,
            "Oil temperature" if row.univariate else "All columns",
            row.horizon,
            row.metric.upper(),
            min(row.printed),
            f"{row.repeat_last_value:.3f}",
            f"{row.same_time_yesterday:.3f}",
            f"{row.beaten} of {len(row.printed)}",
        ]
        for row in own.baselines
    )
    yield Table([*columns, "Same time yesterday", "Printed errors above the better"], [*rows])


def extent(paper: Paper) -> str:
    """How much was checked, in a sentence or two; nothing for a spec that was written."""
    if (reading := paper.reading) is None:
        return ""
    checked, numbers = (
        sum(getattr(t, key) for t in reading.tables) for key in ("checked", "numbers")
    )
    count = len({own.where for own in reading.tables})
    tables = f"{count} table{'s' * (count != 1)}"
    said = f"Checked {checked:,} of {numbers:,} numbers ({_share(checked, numbers)}) in {tables}"
    said = said if numbers else f"Found {tables}, with no numbers to check"
    said += f", and {reading.statements} in the text." if reading.statements else "."
    unsure = dict.fromkeys(own.where for own in reading.tables if own.doubt)
    doubts = [f"Not graded, for an unsure reading: {', '.join(unsure)}."] if unsure else []
    return " ".join([said, *doubts, *reading.remarks, *filter(None, map(_beaten, reading.tables))])


def all_clear(results: Results, paper: Paper) -> str:
    reading = paper.reading
    if reading and not (reading.statements or any(own.checked for own in reading.tables)):
        return "No check applies to this paper's numbers, so nothing is known of them."
    if not any(claim.verdict in ("holds", "near") for claim in on_paper(results, paper.id)):
        return "No check came to a decision, so nothing is known of this paper's claims."
    return "Nothing that was checked fails."


def _row(own: TableRead) -> list[object]:
    remark = " ".join(filter(None, [own.doubt and f"Not graded. {own.doubt}", own.remark]))
    share = _share(own.checked, own.numbers)
    return [own.where, own.page, own.caption[:80], own.numbers, own.checked, share, remark]


def tables_read(paper: Paper) -> Iterator[Block]:
    if paper.reading and paper.reading.tables:
        columns = ["Table", "Page", "Caption", "Numbers", "Checked", "Share", "Remark"]
        yield Table(columns, [*map(_row, paper.reading.tables)])
        for own in (own for own in paper.reading.tables if own.cells):
            yield Heading(3, f"{own.where}, as it was read")
            yield Table(own.cells[0], own.cells[1:])


def beside_baselines(paper: Paper) -> Iterator[Block]:
    scored = [own for own in (paper.reading.tables if paper.reading else ()) if own.baselines]
    for own in scored:
        yield from _baselines(own)
