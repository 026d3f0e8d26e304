"""The figure of `forecast` and `pdc`: each transformer's or winding's plots, under its answer."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from hipot.errors import InputError
from hipot.records import FigureData, Panel

_MOST_PANELS = 12
_LINE_WIDTH = 95


@dataclass(frozen=True)
class PlottedAnswer:
    """The answer for one transformer or winding, with its plots."""

    name: str | None
    source: str
    """The path of the file that was read."""
    sentences: Sequence[str]
    has_alarm: bool
    panels: Sequence[Panel]
    """Beside other answers, only the first of these is drawn."""

    @property
    def wrapped(self) -> str:
        """Return the answer's sentences as a figure's title, each wrapped on lines of its own."""
        return "\n".join(textwrap.fill(sentence, _LINE_WIDTH) for sentence in self.sentences)

    def first_panel(self, *subtitle: str) -> Panel:
        """Return the first plot, titled with the unit's name, the file's and any further lines."""
        name = ", ".join(filter(None, [self.name, PurePath(self.source).name]))
        return self.panels[0].model_copy(update={"title": "\n".join([name, *subtitle])})


def answer_figure(
    figure_id: str, answers: Sequence[PlottedAnswer], *, plural: str, simulated: bool
) -> FigureData:
    """Lay out one answer with all its panels, or several with one panel each.

    `plural` names what the answers are about, such as "windings".
    """
    if len(answers) > _MOST_PANELS:
        raise InputError(f"--plot draws up to {_MOST_PANELS} {plural}. Choose with --where.")
    if len(answers) == 1:
        title, panels = answers[0].wrapped, [answers[0].first_panel(), *answers[0].panels[1:]]
    else:
        alarmed = sum(answer.has_alarm for answer in answers)
        title = f"Alarms on {alarmed} of {len(answers)} {plural}"
        panels = [answer.first_panel(answer.wrapped) for answer in answers]
    evidence = "simulated" if simulated else "other-data"
    return FigureData(id=figure_id, title=title, evidence=evidence, shows_data=True, panels=panels)
