"""A panel whose `x` are names. They run down the side, where long ones can be read.

Draws a `FigureData` record.
"""

import io
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import LogLocator, NullFormatter

from hipot.records import FigureData, Panel, Series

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


# Okabe-Ito colours, then four of Tol's, which readers with colour blindness can tell apart.
_COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#999999"),
    *("#882255", "#999933", "#332288", "#44AA99"),
)
_BY_ROLE = {"printed": "#E69F00", "rerun": "#56B4E9", "median": "#D55E00"}
_STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "date.converter": "concise",
}


def literal(text: str) -> str:
    """Text that matplotlib does not read as math."""
    return text.replace("$", r"\$")


def _mark(axes: Axes, series: Series, colour: str, time_axis: bool) -> None:
    x = np.array(series.x, dtype="datetime64[s]") if time_axis else np.array(series.x)
    y = np.array(series.y, dtype=float)
    label = literal(series.label)
    if series.kind == "line":
        axes.plot(x, y, label=label, color=colour, linewidth=1.1)
    elif series.kind == "points":
        axes.plot(x, y, "o", label=label, color=colour, markersize=3.5, alpha=0.7)
    elif series.kind == "band":
        high = np.array(series.y_high, dtype=float)
        axes.fill_between(x, y, high, label=label, color=colour, alpha=0.2, linewidth=0)
    else:
        axes.stairs(y, x, label=label, color=colour, fill=True, alpha=0.5)


def _plain_ticks(axis: Axis) -> None:
    """Over a decade or two, the default labels of a logarithmic axis run into each other."""
    low, high = sorted(axis.get_view_interval())
    if high < 1000 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())


def _panel(axes: Axes, panel: Panel, colours: dict[str, str]) -> None:
    if names_of(panel):
        if panel.log_y:
            axes.set_xscale("log")
        draw_by_name(axes, panel, colours, literal)
        if panel.log_y:
            _plain_ticks(axes.xaxis)
        return
    for series in panel.series:
        _mark(axes, series, colours[series.label], panel.time_axis)
    axes.set(
        title=literal(panel.title), xlabel=literal(panel.x_label), ylabel=literal(panel.y_label)
    )
    if panel.log_x:
        axes.set_xscale("log")
        _plain_ticks(axes.xaxis)
    if panel.log_y:
        axes.set_yscale("log")
        _plain_ticks(axes.yaxis)


def _colours(figure: FigureData) -> dict[str, str]:
    marks = [series for panel in figure.panels for series in panel.series]
    labels = dict.fromkeys(series.label for series in marks)
    colours = {label: _COLOURS[index % len(_COLOURS)] for index, label in enumerate(labels)}
    return colours | {series.label: _BY_ROLE[series.role] for series in marks if series.role}


def draw(figure: FigureData, file_format: str = "png") -> bytes:
    """The image file. One label has one colour on all panels, and simulated data says so."""
    rows = -(-len(figure.panels) // figure.columns)
    height = 1 + rows * (0.75 if figure.stacked else 3.4 if figure.columns == 1 else 2.6)
    if len(figure.panels) == 1 and names_of(figure.panels[0]):
        height = 1 + height_inches(figure.panels[0])
    height += 0.2 * figure.title.count("\n")
    colours = _colours(figure)
    with canvas(height) as page:
        grid = page.subplots(rows, figure.columns, squeeze=False, sharex=figure.stacked).ravel()
        for axes, panel in zip(grid, figure.panels, strict=False):
            _panel(axes, panel, colours)
        for axes in grid[len(figure.panels) :]:
            axes.set_visible(False)
        note = " (simulated data)" if figure.evidence == "simulated" else ""
        page.suptitle(literal(figure.title) + note, fontweight="bold", wrap=True)
        return image(page, file_format)


@contextmanager
def canvas(height_inches: float) -> Iterator[Canvas]:
    """An empty page in our style."""
    with matplotlib.rc_context(_STYLE):
        yield Canvas(figsize=(9, height_inches), layout="constrained")


def image(page: Canvas, file_format: str) -> bytes:
    """The page as a file, with one legend for all its axes."""
    legend: dict[str, Any] = {}
    for axes in page.axes:
        handles, names = axes.get_legend_handles_labels()
        legend.update(zip(names, handles, strict=True))
    if legend:
        columns = len(legend) if sum(len(name) + 8 for name in legend) < 120 else 4
        page.legend(
            legend.values(), legend, loc="outside lower center", ncols=columns, frameon=False
        )
    page.savefig(file := io.BytesIO(), format=file_format, dpi=100)
    return file.getvalue()
