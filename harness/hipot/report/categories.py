"""A panel whose `x` are names. They run down the side, where long ones can be read."""

import textwrap
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hipot.records import Panel, Series

_LABEL_WIDTH = 38
_GOLDEN = 0.618


def _ranking(panel: Panel) -> Series | None:
    """The medians, on a panel that has nothing but those and the points that they sum up."""
    points = [series for series in panel.series if series.kind == "points"]
    return points[1] if [series.role for series in points[1:]] == ["median"] else None


def names_of(panel: Panel) -> list[str]:
    """From the top down. A panel of numbers or times has none."""
    named = (x for series in panel.series for x in series.x if isinstance(x, str))
    names = [] if panel.time_axis else list(dict.fromkeys(named))
    medians = dict(_points(ranking)) if (ranking := _ranking(panel)) else {}
    return sorted(names, key=lambda name: medians.get(name, np.inf))


def height_inches(panel: Panel) -> float:
    bars = sum(len(series.x) for series in panel.series if series.kind == "bar")
    rows = len(names_of(panel))
    return 0.3 + max(0.24 * bars, rows * (0.5 if rows < 10 else 0.24))


def _written(value: float) -> str:
    return f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:#.3g}"


def _value(axes: Axes, value: float, at: float, beyond: float) -> None:
    place: dict[str, Any] = {"xytext": (7, 0), "textcoords": "offset points", "va": "center"}
    clear = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    axes.annotate(_written(value), (beyond, at), bbox=clear, **place)


def _points(series: Series) -> list[tuple[str, float]]:
    return [(str(x), y) for x, y in zip(series.x, series.y, strict=True) if y is not None]


def draw_by_name(
    axes: Axes, panel: Panel, colours: Mapping[str, str], literal: Callable[[str], str]
) -> None:
    """Bars and medians are figures, other points their spread, and a line is a level."""
    rows = {name: row for row, name in enumerate(names_of(panel))}
    figures: dict[str, list[tuple[Series, float]]] = defaultdict(list)
    furthest: dict[str, float] = {}
    for series in panel.series:
        points, label = _points(series), literal(series.label)
        if series.kind == "line":
            for _, level in points[:1]:
                axes.axvline(level, color="black", linestyle="--", linewidth=1, label=label)
        elif series.kind == "bar" or series is _ranking(panel):
            for name, value in points:
                figures[name].append((series, value))
        else:
            jitter = (np.arange(len(points)) * _GOLDEN % 1 - 0.5) * 0.4
            at = np.array([rows[name] for name, _ in points]) + jitter
            style: dict[str, Any] = {
                "color": "#333333",
                "alpha": 0.9 if len(points) < 20 else 0.35,
                "zorder": 3,
            }
            axes.plot([y for _, y in points], at, ".", markersize=4, label=label, **style)
            for name, value in points:
                furthest[name] = max(value, furthest.get(name, value))
    for name, own in figures.items():
        for index, (series, value) in enumerate(own):
            thickness, colour = 0.72 / len(own), colours[series.label]
            at_, label = rows[name] - 0.36 + (index + 0.5) * thickness, literal(series.label)
            # The length of a bar means nothing on a logarithmic axis.
            if series.kind == "bar" and not panel.log_y:
                axes.barh(at_, value, thickness, color=colour, label=label)
                _value(axes, value, at_, max(value, 0, furthest.get(name, value)))
            else:
                axes.plot(value, at_, "D", color=colour, mec="white", ms=8, label=label, zorder=4)
                side = axes.get_yaxis_transform()
                axes.text(1.01, at_, _written(value), transform=side, va="center")
    axes.set_yticks(range(len(rows)), [literal(textwrap.fill(n, _LABEL_WIDTH)) for n in rows])
    axes.set(xlabel=literal(panel.y_label), ylim=(len(rows) - 0.5, -0.5), xmargin=0.1)
    axes.tick_params(axis="y", length=0)
    if _ranking(panel) and len(names := [*rows]) > 1:
        axes.set_title(literal(f"The median is lowest for {names[0]}, and highest for {names[-1]}"))
