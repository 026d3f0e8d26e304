"""The result of `hipot leaks`, as a record and as text."""

import textwrap
from typing import Literal

from pydantic import computed_field

from hipot.errors import Status
from hipot.leaks.causes import Kind
from hipot.leaks.runs import Confinement
from hipot.records import Record

Size = Literal["negligible", "small", "large"]

_STATUS = {"clean": Status.DONE, "leaks": Status.FAILED, "inconclusive": Status.UNDECIDED}
_KINDS: dict[Kind, str] = {
    "decomposition": "A decomposition, smoother or statistic that takes in later values",
    "scaler": "A scaler fitted on the test rows too",
    "shuffled-split": "A shuffled split, which trains on rows later than those it forecasts",
    "filling": "Gaps filled from later values",
    "test-choice": "A model, setting or epoch chosen on the test rows",
    "test-rows": "Test rows among the training rows",
    "target": "An input that holds the value being forecast",
}
_TRAINING = {
    "skipped": "Training was skipped: the arrays given to fit and predict prove the leak.",
    "short": "Training was cut short, to a few epochs or trees.",
    "full": "",
}


class Cause(Record):
    kind: Kind
    file: str | None = None
    cell: int | None = None
    line: int | None = None
    code: str = ""


class Verdict(Record):
    format: int = 1
    script: str = ""
    data: str = ""
    columns: list[str] = []
    """Those that were changed."""
    verdict: Literal["leaks", "clean", "inconclusive"]
    reason: str
    advice: str = ""
    causes: list[Cause] = []
    shift: float | None = None
    """The largest move of a forecast that had to stay, in standard deviations of its target."""
    training: Literal["skipped", "short", "full"] = "full"
    runs: int = 0
    confinement: Confinement | None = None
    """What kept the script from changing the user's files. It is None with `--unconfined`."""
    notes: list[str] = []
    last_lines: list[str] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def size(self) -> Size | None:
        if self.shift is None:
            return None
        return "negligible" if self.shift < 1e-3 else "small" if self.shift < 0.1 else "large"

    @property
    def status(self) -> Status:
        return _STATUS[self.verdict]


def _where(cause: Cause) -> str:
    cell = f", cell {cause.cell}" if cause.cell else ""
    return f"{cause.file}{cell}, line {cause.line}:\n    {cause.code}" if cause.line else ""


def as_text(verdict: Verdict) -> str:
    def wrapped(text: str) -> str:
        return textwrap.fill(text, 100, break_on_hyphens=False, break_long_words=False)

    size = f" ({verdict.size})" if verdict.size else ""
    blocks = [f"{verdict.script}: {verdict.verdict}{size}", wrapped(verdict.reason)]
    blocks += [f"{_KINDS[cause.kind]}.\n{_where(cause)}".rstrip() for cause in verdict.causes]
    if verdict.shift is not None:
        moved = f"A forecast that had to stay moved by {verdict.shift:.2g} standard deviations"
        slight = " That is too little to matter to a score." * (verdict.size == "negligible")
        model = ", with a linear model in place of the script's" * (verdict.training == "skipped")
        blocks.append(wrapped(f"{moved} of its target{model}.{slight}"))
    if verdict.last_lines:
        blocks.append("\n    ".join(["The script's last lines:", *verdict.last_lines]))
    training = _TRAINING[verdict.training] if verdict.verdict != "inconclusive" else ""
    columns = f"Columns changed: {', '.join(verdict.columns)}. Runs: {verdict.runs}. {training}"
    blocks += map(wrapped, filter(None, [verdict.advice, *verdict.notes, columns]))
    return "\n\n".join(blocks)
