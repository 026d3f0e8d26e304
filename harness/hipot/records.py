"""What an experiment measures, as plain records that survive a trip through JSON."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict

Evidence = Literal["printed", "property", "paper-data", "other-data", "simulated"]
INDIRECT: tuple[Evidence, ...] = ("other-data", "simulated")
"""Evidence that can neither confirm nor refute a paper."""
Direction = Literal["lower", "higher"]
SeriesRole = Literal["printed", "rerun", "median"]


class Record(BaseModel):
    """Immutable, and strict about unknown fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Score(Record):
    """One measured number. Claims and findings about a re-run are graded from scores alone."""

    spec: str = ""
    experiment: str = ""
    variant: str | None = None
    """`name=value` where an assumption was swapped for an alternative. The harness fills in
    this field and the two above."""
    dataset: str
    protocol: str
    model: str
    horizon: int | None = None
    lookback: int | None = None
    seed: int | None = None
    """The repeat's number, from 0: another start or another split of the same data. None where
    nothing is random."""
    case: str | None = None
    """One of several independent curves or data sets: the unit of a significance test."""
    test_over_train: float = 0
    """Test rows over training rows, where the seeds are different splits of the same rows.
    Such repeats share rows, and a significance test has to allow for that."""
    trained: bool = True
    """False for a method with nothing to fit, which must match a printed value to its rounding."""
    evidence: Evidence
    shortened: bool = False
    """The profile reduced what produced this number, so it cannot decide a claim."""
    metric: str
    better: Direction | None = None
    """None for a count or a description. No value of that is worse than another."""
    value: float | None
    """None where the metric is undefined on the data."""
    blocks: tuple[float, ...] = ()
    """The metric on consecutive, equal stretches of a time series' test span. Long stretches
    are nearly independent, so a test on them respects autocorrelation."""


class DataSource(Record):
    """Where the data of an experiment came from."""

    name: str
    description: str
    evidence: Evidence
    sha256: str
    rows: int


class Series(Record):
    """One mark on a panel. A band spans `y` to `y_high`; a histogram has bin edges in `x`."""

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
    of_finding: bool = False
    """It shows the finding that has its `id`."""
    stacked: bool = False
    """Low panels on one shared x axis."""
    shows_data: bool = False
    """It plots samples of a data file. `results.json` then leaves its points out, since that
    file gets shared and the data may be private or licensed."""
    panels: Sequence[Panel]


class Listing(Record):
    """A table of an experiment's results."""

    title: str
    caption: str = ""
    evidence: Evidence
    columns: Sequence[str]
    rows: Sequence[Sequence[str | int | float | None]]
    folded: bool = False
    """It is so long that the HTML report shows it only on a click, and Markdown not at all."""


class ExperimentOutput(Record):
    """All that an experiment returns."""

    scores: Sequence[Score] = ()
    sources: Sequence[DataSource] = ()
    listings: Sequence[Listing] = ()
    figures: Sequence[FigureData] = ()
