"""One page for a manager: the transformers that most need attention, and how they got there."""

import math
import textwrap
from itertools import pairwise
from pathlib import PurePath

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hipot.life import presentation
from hipot.life.assessment import FleetAssessment
from hipot.life.fleet import ANFIS, MEASURED, decimal_years
from hipot.life.model import NEW_PAPER_DP
from hipot.life.ranges import BAND_EDGES, BANDS
from hipot.report.figures import canvas, image, literal
from oilpaper.ageing import END_OF_LIFE_DP

_LISTED, _HISTORIES, _COLUMNS = 10, 6, 3
_EDGES = (0, *BAND_EDGES, NEW_PAPER_DP)
_SHADES = ("#E8A9A1", "#F3C4A5", "#F9E0B0", "#FBF3CF", "#E3F0DC")
_INK, _RED = "#16324F", "#A31515"


def _ranking(axes: Axes, life: FleetAssessment, count: int) -> None:
    """Draw the DP ranges of the `count` worst transformers, with their years left and advice."""
    transformers, places = life.transformers, np.arange(count)
    for (start, stop), shade, name in zip(pairwise(_EDGES), _SHADES, BANDS, strict=True):
        axes.axvspan(start, stop, color=shade, linewidth=0)
        axes.text((start + stop) / 2, -0.75, name, ha="center", fontsize=8)
    axes.axvline(END_OF_LIFE_DP, color=_RED, linewidth=1.2, label="end of life, DP 200")
    value, low, high = (np.fmin(end[:count], _EDGES[-1]) for end in transformers.dp)
    axes.hlines(places, low, high, color=_INK, linewidth=1.5)
    axes.plot(value, places, "o", color=_INK, clip_on=False)
    axes.set(xlim=(0, _EDGES[-1]), ylim=(max(count, 1) - 0.5, -0.6))
    axes.set_xlabel("Degree of polymerization (DP) of the paper when last tested, with its range")
    axes.set_yticks(places, [literal(f"{n + 1}. {transformers.units[n][:24]}") for n in places])
    right = axes.secondary_yaxis("right")
    right.spines["right"].set_visible(False)
    labels = [
        f"years left: {presentation.years_text(transformers.years, place)}; {advice}"
        for place, advice in enumerate(transformers.advice[:count])
    ]
    right.set_yticks(places, [textwrap.fill(label, 60) for label in labels], fontsize=8)
    right.tick_params(length=0)


def _history(axes: Axes, life: FleetAssessment, index: int) -> None:
    """Plot one transformer's DP against its samples' dates, and its likely fall since then."""
    transformers, timeline = life.transformers, life.timeline
    rows = timeline.order[timeline.samples.unit == transformers.groups[index]]
    for (low, high), shade in zip(pairwise(_EDGES), _SHADES, strict=True):
        axes.axhspan(low, high, color=shade, linewidth=0)
    axes.axhline(END_OF_LIFE_DP, color=_RED, linewidth=1.2)
    now = float(decimal_years(np.datetime64(life.as_of, "D")))
    years, dp = np.nan_to_num(life.fleet.years[rows], nan=now), life.dp.value[rows]
    sources = np.array([life.dp_source[row] or "" for row in rows])
    for label, marker, shown in (
        ("on paper", "D", sources == MEASURED),
        ("from furan", "o", sources == life.fleet.relations[rows]),
        ("from ANFIS", "x", sources == ANFIS),
    ):
        if shown.any():
            heights = np.minimum(dp[shown], _EDGES[-1])
            axes.plot(years[shown], heights, marker, color=_INK, markersize=3.5, label=label)
    if (since := transformers.evidence_year[index]) < now:
        times, unit = np.linspace(since, now, 30), np.full(30, index)
        aged = transformers.ageing.of(unit).aged(transformers.dp.of(unit), times - since)
        top, label = np.fmin(aged.high, _EDGES[-1]), "since then, at this hot spot"
        axes.fill_between(times, aged.low, top, color=_INK, alpha=0.2, linewidth=0, label=label)
    axes.set(ylim=(0, _EDGES[-1]), xlim=(years.min() - 1, max(years.max(), now) + 1))
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.xaxis.set_major_formatter("{x:.0f}")
    axes.set_title(
        literal(f"{transformers.units[index][:24]}: {presentation.condition_text(life, index)}")
    )


def draw(life: FleetAssessment, file_format: str) -> bytes:
    """Draw the page of the worst transformers and their histories, and return the image file."""
    count = min(life.transformers.ranked, _LISTED)
    histories = min(count, _HISTORIES) if life.fleet.dates is not None else 0
    rows = math.ceil(histories / _COLUMNS)
    remarks = [
        *(": ".join(line) for line in presentation.retest_lines(life)),
        presentation.scope(life),
    ]
    footer = "\n".join(textwrap.fill(remark, 165, max_lines=3) for remark in remarks)
    heights = [
        1.6 + 0.42 * max(count, 2),
        *([2.1 * rows] if rows else []),
        0.3 + 0.13 * footer.count("\n"),
    ]
    hot_spot = presentation.hot_spots(life.fleet)
    source = life.fleet.source if life.fleet.simulated else PurePath(life.fleet.source).name
    with canvas(sum(heights) + 0.9) as page:
        parts = page.subfigures(len(heights), 1, height_ratios=heights, squeeze=False).ravel()
        _ranking(parts[0].subplots(), life, count)
        parts[0].suptitle(
            literal(f"{source}, as of {life.as_of}, at a hot spot of {hot_spot}\n"), fontsize=9
        )
        if rows:
            grid = parts[1].subplots(rows, _COLUMNS, sharey=True, squeeze=False).ravel()
            for index, axes in enumerate(grid):
                if index < histories:
                    _history(axes, life, index)
                else:
                    axes.set_visible(False)
            parts[1].supylabel("DP", fontsize=9)
        parts[-1].text(0.01, 0.5, literal(footer), fontsize=7, va="center")
        page.suptitle("\n".join(presentation.headline(life)), fontweight="bold")
        return image(page, file_format)
