"""Figures as trials, so that they are drawn in parallel and only when they change."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hipot.records import FigureData
from hipot.trials.trial import Arrays, Trial, TrialRunner


def task(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    from hipot.report.figures import draw

    figure = FigureData.model_validate(settings)
    if figure.evidence == "other-data":  # A picture gets passed on without its caption.
        figure = figure.model_copy(update={"title": f"{figure.title} (not the paper's data)"})
    return {"png": np.frombuffer(draw(figure), dtype=np.uint8)}


def draw_figures(figures: Mapping[str, FigureData], runner: TrialRunner) -> dict[str, bytes]:
    drawable = {name: figure for name, figure in figures.items() if figure.panels}
    trials = [
        Trial(f"{__name__}:task", name, figure.model_dump(mode="json"), cost=0.5)
        for name, figure in drawable.items()
    ]
    outputs = zip(drawable, runner.run(trials), strict=True)
    return {name: output["png"].tobytes() for name, output in outputs if output}
