"""Pictures of a fuzzy system."""

from typing import TYPE_CHECKING

import numpy as np

from oilpaper.anfis.model import Fitted, system_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_memberships(model: Fitted) -> "Figure":
    """Draw a matplotlib figure with a panel for each input, showing its terms over its range."""
    from matplotlib.figure import Figure

    inputs = system_of(model).inputs
    columns = min(len(inputs), 2)
    rows = -(-len(inputs) // columns)
    figure = Figure(figsize=(4.5 * columns, 2.6 * rows), layout="constrained")
    for number, x in enumerate(inputs, 1):
        axes = figure.add_subplot(rows, columns, number)
        points = np.linspace(*x.range, 500)
        for term in x.terms:
            axes.plot(points, term.curve(points)[0], label=term.name.replace("$", r"\$"))
        axes.set(xlabel=x.name.replace("$", r"\$"), ylabel="membership", ylim=(-0.03, 1.03))
        if x.terms:
            axes.legend(fontsize="small")
    return figure
