"""The records in which an experiment reports: scores, data sources, tables and figures.

An experiment returns an `ExperimentOutput` and gives no verdict. All its parts are plain data that
survive a trip through JSON, so `results.json` can keep them, and claims can be regraded and figures
redrawn without training again. `Record` is the base of these and of all other stored records.
"""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict

Evidence = Literal["printed", "property", "paper-data", "other-data", "simulated"]
"""What a verdict or a number rests on.

That is the paper's printed numbers, a property test on generated inputs, or a re-run: on the
paper's own data, on other real data, or on simulated data.
"""
INDIRECT: tuple[Evidence, ...] = ("other-data", "simulated")
"""Evidence that can neither confirm nor refute a paper."""
Direction = Literal["lower", "higher"]
"""The way in which a metric improves: lower for an error, higher for an accuracy."""
SeriesRole = Literal["printed", "rerun", "median"]
"""Values that the paper printed, those of our re-run, or the medians of other points."""


class Record(BaseModel):
    """A record that cannot be changed once it is made, and that refuses unknown fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Score(Record):
    """One measured number. Claims and findings about a re-run are graded from scores alone."""

    spec: str = ""
    """The id of the spec. The grading run fills in this field and the next two."""
    experiment: str = ""
    variant: str | None = None
    """`name=value` if an assumption was swapped for an alternative, and otherwise None."""
    dataset: str
    protocol: str
    """The way of evaluating that gave it, such as `test`, `train` or one that the spec names."""
    model: str
    horizon: int | None = None
    """How many steps ahead a forecast reaches."""
    lookback: int | None = None
    """How many past steps a forecast reads."""
    seed: int | None = None
    """The number of the repeat, from 0, or None where nothing is random.

    A repeat is another random start, or another split of the same data.
    """
    case: str | None = None
    """One of several independent curves or data sets: the unit of a significance test."""
    test_over_train: float = 0
    """Test rows over training rows, where the seeds are different splits of the same rows.

    Such repeats share rows, and a significance test has to allow for that.
    """
    trained: bool = True
    """False for a method with nothing to fit, which must match a printed value to its rounding."""
    evidence: Evidence
    shortened: bool = False
    """The profile reduced what produced this number, so it cannot decide a claim."""
    metric: str
    better: Direction | None = None
    """None for a count or a description, of which no value is worse than another."""
    value: float | None
    """None where the metric is undefined on the data."""
    blocks: tuple[float, ...] = ()
    """The metric on consecutive, equal stretches of a time series' test span.

    Long stretches are nearly independent, so a test on them respects autocorrelation.
    """


class DataSource(Record):
    """A data set that was read or simulated, with the checksum that identifies its content."""

    name: str
    description: str
    evidence: Evidence
    sha256: str
    rows: int


class Series(Record):
    """One line, set of points or bars, band or histogram on a panel.

    A band spans from `y` to `y_high`. A histogram has the edges of its bins in `x`.
    """

    kind: Literal["line", "points", "bar", "band", "histogram"] = "line"
    label: str = ""
    role: SeriesRole | None = None
    """What the series shows, if every figure should draw that in the same way."""
    x: Sequence[float] | Sequence[str]
    y: Sequence[float | None]
    y_high: Sequence[float | None] = ()


class Panel(Record):
    """One pair of axes. With `time_axis`, each `x` is an ISO 8601 time."""

    title: str = ""
    x_label: str = ""
    y_label: str = ""
    log_x: bool = False
    log_y: bool = False
    time_axis: bool = False
    series: Sequence[Series]


class FigureData(Record):
    """A figure as data, so that it can be drawn again without re-running anything."""

    id: str
    title: str
    caption: str = ""
    evidence: Evidence
    columns: int = 1
    """How many panels stand side by side."""
    of_finding: bool = False
    """Whether it illustrates the finding that has the same `id`."""
    stacked: bool = False
    """Whether its panels are drawn low, one above the other on a shared x axis."""
    shows_data: bool = False
    """Whether it plots samples of a data file.

    `results.json` then leaves its points out, since that file gets shared and the data may be
    private or licensed.
    """
    panels: Sequence[Panel]


class Listing(Record):
    """A titled table for the report, such as a competitor's errors beside those of other models."""

    title: str
    caption: str = ""
    evidence: Evidence
    columns: Sequence[str]
    rows: Sequence[Sequence[str | int | float | None]]
    folded: bool = False
    """It is so long that the HTML report shows it only on a click, and Markdown not at all."""


class ExperimentOutput(Record):
    """All that one run of an experiment returns."""

    scores: Sequence[Score] = ()
    sources: Sequence[DataSource] = ()
    listings: Sequence[Listing] = ()
    figures: Sequence[FigureData] = ()
