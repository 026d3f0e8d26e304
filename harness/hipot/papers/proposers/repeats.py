"""One configuration with two results."""

from collections import defaultdict
from collections.abc import Iterator

from hipot.papers.measures import WORDS
from hipot.papers.proposal import Case, Proposal, Proposed, Rule, table_check
from hipot.papers.table import Table
from hipot.printed.shapes import is_whole


@table_check(precedence=100)
def propose_repeated_configurations(table: Table) -> Iterator[Proposed]:
    """Only where nearly every row is another configuration, so that a repeat is no design."""
    scored = [c for c, named in enumerate(table.naming) if named and named.measure.better]
    titles = [" ".join(heading) for heading in table.headings]
    if (
        table.axis == "rows"
        or not scored
        or WORDS["repeated_runs"].find(" ".join([table.caption, *titles]))
    ):
        return
    texts = [[row[column].text for row in table.body] for column in range(len(titles))]
    settings = [
        column
        for column, own in enumerate(texts)
        if (column < scored[0] or not WORDS["timing"].find(titles[column]))
        and column not in scored
        and not (WORDS["serial_number"].find(titles[column]) and all(map(is_whole, own)))
    ]
    # A blank may be a tick that is drawn, or a label that we failed to carry down.
    if len(settings) < 2 or not all(
        text and "\ufffd" not in text for c in settings for text in texts[c]
    ):
        return
    ruled = table.ruled if 2 * len(table.ruled) < len(table.body) else frozenset()
    rows: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for row in range(len(table.body)):
        rows[sum(rule <= row for rule in ruled), *(texts[c][row] for c in settings)].append(row)
    if len(rows) < 0.8 * len(table.body) or max(map(len, rows.values())) > 2:
        return
    for first, later in (own for own in rows.values() if len(own) == 2):
        configuration = ", ".join(f"{titles[c]} {texts[c][first]}".strip() for c in settings)
        says = f"Rows {first + 1} and {later + 1} have one configuration, and so one result"
        says += f" ({configuration})."
        pairs = [(table.entries[later][c], table.entries[first][c]) for c in scored]
        cases: list[Case] = [{"later": a, "first": b} for a, b in pairs if a.number and b.number]
        yield Proposal(Rule("repeat", says, "later == first"), cases)
