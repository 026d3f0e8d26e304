"""Draws a figure's record, a `FigureData`, as an image with matplotlib.

A panel is drawn in one of two ways. If its `x` are numbers or times, it is an ordinary plot. If
they are names, such as those of models, it is turned on its side: the names run down the left,
where long ones can be read, and the values run across. `canvas` and `image` lend the same style to
figures that are drawn elsewhere.
"""

import io
import math
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import LogLocator, NullFormatter

from hipot.records import FigureData, Panel, Series
from hipot.trials.trial import Arrays

_LABEL_WIDTH = 38
_GOLDEN_RATIO = 0.618
"""Its multiples spread evenly between 0 and 1, which scatters points without randomness."""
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
    """Return the text with its dollar signs escaped, so that matplotlib reads no math in it."""
    return text.replace("$", r"\$")


def _medians(panel: Panel) -> Series | None:
    """Return a panel's series of medians, if its only other points are those that they sum up."""
    points = [series for series in panel.series if series.kind == "points"]
    return points[1] if [series.role for series in points[1:]] == ["median"] else None


def _row_names(panel: Panel) -> list[str]:
    """Return the names on a panel's x axis, by rising median if it has medians.

    A panel of numbers or times has none.
    """
    named = (x for series in panel.series for x in series.x if isinstance(x, str))
    names = [] if panel.time_axis else list(dict.fromkeys(named))
    medians = dict(_points(series)) if (series := _medians(panel)) else {}
    return sorted(names, key=lambda name: medians.get(name, np.inf))


def _height_of_rows(panel: Panel) -> float:
    """Return the height in inches that a panel needs when each of its names gets a row."""
    bars = sum(len(series.x) for series in panel.series if series.kind == "bar")
    rows = len(_row_names(panel))
    return 0.3 + max(0.24 * bars, rows * (0.5 if rows < 10 else 0.24))


def _value_text(value: float) -> str:
    """Return a value as a label: whole from 100 to a million, and otherwise to three digits."""
    return f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:#.3g}"


def _points(series: Series) -> list[tuple[str, float]]:
    """Return each name of a series with its value, leaving out those that have none."""
    return [(str(x), y) for x, y in zip(series.x, series.y, strict=True) if y is not None]


def _draw_spread(axes: Axes, series: Series, rows: Mapping[str, int]) -> None:
    """Draw a series as small grey dots, each in the row of its name and scattered within it."""
    points = _points(series)
    jitter = (np.arange(len(points)) * _GOLDEN_RATIO % 1 - 0.5) * 0.4
    heights = np.array([rows[name] for name, _ in points]) + jitter
    axes.plot(
        [value for _, value in points],
        heights,
        ".",
        markersize=4,
        label=literal(series.label),
        color="#333333",
        alpha=0.9 if len(points) < 20 else 0.35,
        zorder=3,
    )


def _draw_row(
    axes: Axes,
    row: int,
    values: Sequence[tuple[Series, float]],
    colours: Mapping[str, str],
    *,
    log_scale: bool,
    highest_dot: float,
) -> None:
    """Draw the main values of one name's row as bars or diamonds, and write each beside its mark.

    A bar's label stands beyond `highest_dot`, the largest value of the dots in that row.
    """
    thickness = 0.72 / len(values)
    for index, (series, value) in enumerate(values):
        height = row - 0.36 + (index + 0.5) * thickness
        colour, label = colours[series.label], literal(series.label)
        # The length of a bar means nothing on a logarithmic axis.
        if series.kind == "bar" and not log_scale:
            axes.barh(height, value, thickness, color=colour, label=label)
            axes.annotate(
                _value_text(value),
                (max(value, 0, highest_dot), height),
                bbox={"facecolor": "white", "edgecolor": "none", "pad": 1},
                xytext=(7, 0),
                textcoords="offset points",
                va="center",
            )
        else:
            axes.plot(value, height, "D", color=colour, mec="white", ms=8, label=label, zorder=4)
            margin = axes.get_yaxis_transform()
            axes.text(1.01, height, _value_text(value), transform=margin, va="center")


def _draw_by_name(axes: Axes, panel: Panel, colours: Mapping[str, str]) -> None:
    """Draw a panel on its side, with a row for each of the names on its x axis.

    Bars and medians are the main values, other points their spread, and a line is a level.
    """
    names, medians = _row_names(panel), _medians(panel)
    rows = {name: row for row, name in enumerate(names)}
    main_values: dict[str, list[tuple[Series, float]]] = defaultdict(list)
    dots: dict[str, list[float]] = defaultdict(list)
    if panel.log_y:
        axes.set_xscale("log")
    for series in panel.series:
        if series.kind == "line":
            label = literal(series.label)
            for _, level in _points(series)[:1]:
                axes.axvline(level, color="black", linestyle="--", linewidth=1, label=label)
        elif series.kind == "bar" or series is medians:
            for name, value in _points(series):
                main_values[name].append((series, value))
        else:
            _draw_spread(axes, series, rows)
            for name, value in _points(series):
                dots[name].append(value)
    for name, values in main_values.items():
        highest_dot = max(dots[name], default=0)
        _draw_row(axes, rows[name], values, colours, log_scale=panel.log_y, highest_dot=highest_dot)
    labels = [literal(textwrap.fill(name, _LABEL_WIDTH)) for name in names]
    axes.set_yticks(range(len(names)), labels)
    axes.set(xlabel=literal(panel.y_label), ylim=(len(names) - 0.5, -0.5), xmargin=0.1)
    axes.tick_params(axis="y", length=0)
    if medians and len(names) > 1:
        axes.set_title(literal(f"The median is lowest for {names[0]}, and highest for {names[-1]}"))
    if panel.log_y:
        _plain_ticks(axes.xaxis)


def _draw_series(axes: Axes, series: Series, colour: str, time_axis: bool) -> None:
    """Draw one series on numeric or time axes, as a line, points, a band or a histogram."""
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
    """Label a logarithmic axis at 1, 2, 5, 10 and so on, if it spans under three decades.

    Over so short a span, the default labels run into each other.
    """
    low, high = sorted(axis.get_view_interval())
    if high < 1000 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())


def _draw_panel(axes: Axes, panel: Panel, colours: dict[str, str]) -> None:
    """Draw all series of one panel on a pair of axes, with its labels and scales."""
    if _row_names(panel):
        _draw_by_name(axes, panel, colours)
        return
    for series in panel.series:
        _draw_series(axes, series, colours[series.label], panel.time_axis)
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
    """Return a colour for each series' label in a figure. A series with a role has a fixed one."""
    marks = [series for panel in figure.panels for series in panel.series]
    labels = dict.fromkeys(series.label for series in marks)
    colours = {label: _COLOURS[index % len(_COLOURS)] for index, label in enumerate(labels)}
    return colours | {series.label: _BY_ROLE[series.role] for series in marks if series.role}


def draw(figure: FigureData, file_format: str = "png") -> bytes:
    """Return the bytes of a figure's image file, in a format such as `png`, `svg` or `pdf`.

    One label has one colour on all panels, and the title says so if the data is simulated.
    """
    rows = math.ceil(len(figure.panels) / figure.columns)
    height = 1 + rows * (0.75 if figure.stacked else 3.4 if figure.columns == 1 else 2.6)
    if len(figure.panels) == 1 and _row_names(figure.panels[0]):
        height = 1 + _height_of_rows(figure.panels[0])
    height += 0.2 * figure.title.count("\n")
    colours = _colours(figure)
    with canvas(height) as page:
        grid = page.subplots(rows, figure.columns, squeeze=False, sharex=figure.stacked).ravel()
        for axes, panel in zip(grid, figure.panels, strict=False):
            _draw_panel(axes, panel, colours)
        for axes in grid[len(figure.panels) :]:
            axes.set_visible(False)
        note = " (simulated data)" if figure.evidence == "simulated" else ""
        page.suptitle(literal(figure.title) + note, fontweight="bold", wrap=True)
        return image(page, file_format)


def drawing_trial(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """Draw the figure whose record is in `settings`, as a trial, and return the bytes as `png`."""
    figure = FigureData.model_validate(settings)
    if figure.evidence == "other-data":  # A picture gets passed on without its caption.
        figure = figure.model_copy(update={"title": f"{figure.title} (not the paper's data)"})
    return {"png": np.frombuffer(draw(figure), dtype=np.uint8)}


@contextmanager
def canvas(height_inches: float) -> Iterator[Canvas]:
    """Give the block an empty matplotlib figure, nine inches wide, to draw on in our style."""
    with matplotlib.rc_context(_STYLE):
        yield Canvas(figsize=(9, height_inches), layout="constrained")


def image(page: Canvas, file_format: str) -> bytes:
    """Return the bytes of a drawn figure's file, after adding one legend for all its axes."""
    legend: dict[str, Artist] = {}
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
