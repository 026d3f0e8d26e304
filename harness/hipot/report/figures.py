"""Draws a `Figure` record."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import LogLocator, NullFormatter

from hipot.records import Figure, Panel, Series

# Okabe-Ito colours, then four of Tol's, which readers with colour blindness can tell apart.
_COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#999999"),
    *("#882255", "#999933", "#332288", "#44AA99"),
)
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


def _bars(axes: Axes, bars: Sequence[Series], colours: dict[str, str]) -> None:
    categories = list(dict.fromkeys(str(x) for bar in bars for x in bar.x))
    width = 0.8 / len(bars)
    for index, bar in enumerate(bars):
        places = np.array([categories.index(str(x)) for x in bar.x]) - 0.4 + (index + 0.5) * width
        heights = np.array(bar.y, dtype=float)
        axes.bar(places, heights, width, label=literal(bar.label), color=colours[bar.label])
    _name_categories(axes, categories)


def _name_categories(axes: Axes, categories: Sequence[str]) -> None:
    crowded = sum(map(len, categories)) > 40
    axes.set_xticks(
        range(len(categories)),
        [literal(category) for category in categories],
        rotation=30 if crowded else 0,
        ha="right" if crowded else "center",
    )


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
    if high < 100 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())


def _panel(axes: Axes, panel: Panel, colours: dict[str, str]) -> None:
    if bars := [series for series in panel.series if series.kind == "bar"]:
        _bars(axes, bars, colours)
    for series in panel.series:
        if series.kind != "bar":
            _mark(axes, series, colours[series.label], panel.time_axis)
    named = (x for series in panel.series for x in series.x if isinstance(x, str))
    if not (bars or panel.time_axis) and (categories := list(dict.fromkeys(named))):
        _name_categories(axes, categories)
    axes.set(
        title=literal(panel.title), xlabel=literal(panel.x_label), ylabel=literal(panel.y_label)
    )
    if panel.log_x:
        axes.set_xscale("log")
        _plain_ticks(axes.xaxis)
    if panel.log_y:
        axes.set_yscale("log")
        _plain_ticks(axes.yaxis)


def draw(figure: Figure, file_format: str = "png") -> bytes:
    """The image file. One label has one colour on all panels, and simulated data says so."""
    rows = -(-len(figure.panels) // figure.columns)
    height = 1 + rows * (0.75 if figure.stacked else 3.4 if figure.columns == 1 else 2.6)
    labels = dict.fromkeys(series.label for panel in figure.panels for series in panel.series)
    colours = {label: _COLOURS[index % len(_COLOURS)] for index, label in enumerate(labels)}
    with canvas(height) as page:
        grid = page.subplots(rows, figure.columns, squeeze=False, sharex=figure.stacked).ravel()
        for axes, panel in zip(grid, figure.panels, strict=False):
            _panel(axes, panel, colours)
        for axes in grid[len(figure.panels) :]:
            axes.set_visible(False)
        note = " (simulated data)" if figure.evidence == "simulated" else ""
        page.suptitle(literal(figure.title) + note, fontweight="bold")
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
