"""The ways in which the axes of a saved array can be windows, steps and channels."""

from collections.abc import Iterator
from dataclasses import dataclass

from hipot.errors import InputError
from hipot.predictions.array_file import ArrayFile, Saved

_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Layout:
    """Both arrays as [windows, steps, channels]."""

    forecasts: Saved
    truth: Saved | None
    axes: str
    batch: int | None = None
    remark: str = ""

    @property
    def windows(self) -> int:
        return len(self.forecasts)

    @property
    def steps(self) -> int:
        return int(self.forecasts.shape[1])

    @property
    def channels(self) -> int:
        return int(self.forecasts.shape[2])

    def parts(self, start: int = 0, stop: int | None = None) -> Iterator[slice]:
        """These windows, so few at a time that a large file need not fit in memory."""
        stop = self.windows if stop is None else stop
        size = max(1, _VALUES_AT_ONCE // (self.steps * self.channels))
        return (slice(first, min(first + size, stop)) for first in range(start, stop, size))


def _views(values: Saved) -> Iterator[tuple[Saved, str, int | None]]:
    """The usual order comes first."""
    if values.ndim == 1:
        yield values[:, None, None], "windows", None
    elif values.ndim == 2:
        yield values[:, :, None], "windows by steps", None
        yield values[:, None, :], "windows by channels", None
    elif values.ndim == 3:
        yield values, "windows by steps by channels", None
        yield values.swapaxes(1, 2), "windows by channels by steps", None
    if values.ndim > 2:
        for joined, axes, batch in _views(values.reshape(-1, *values.shape[2:])):
            if batch is None:
                yield joined, f"batches of {axes}", values.shape[1]


def layouts(file: ArrayFile) -> list[Layout]:
    found: dict[tuple[int, ...], Layout] = {}
    for forecasts, axes, batch in _views(file.forecasts):
        if layout := _paired(file, Layout(forecasts, None, axes, batch)):
            found.setdefault(layout.forecasts.shape, layout)
    if not found:
        assert file.truth is not None
        raise InputError(
            f"{file.source} has the shape {file.forecasts.shape}, but its true values "
            f"in {file.truth_source} have {file.truth.shape}."
        )
    return list(found.values())


def _paired(file: ArrayFile, own: Layout) -> Layout | None:
    """With the true values. Code that forecasts only the last channel may cut just one array."""
    if file.truth is None:
        return own
    views = sorted(_views(file.truth), key=lambda view: view[1] != own.axes)
    for truth, _, _ in views:
        if truth.shape == own.forecasts.shape:
            return Layout(own.forecasts, truth, own.axes, own.batch)
    for truth, _, _ in views:
        if truth.shape[:2] == own.forecasts.shape[:2] and 1 in (truth.shape[2], own.channels):
            remark = "One of the two arrays has a single channel, taken as the other's last."
            return Layout(own.forecasts[..., -1:], truth[..., -1:], own.axes, own.batch, remark)
    return None
