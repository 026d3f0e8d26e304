"""Reads forecasts and true values that NumPy saved, and lists the ways to lay out their axes."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError
from hipot.experiments.guards import join_first_few
from hipot.word_lists import word_lists

SavedArray = NDArray[Any]
"""In the precision in which it was saved, and perhaps still on the disk."""
Axis = Literal["windows", "steps", "channels"]

SUFFIXES = (".npy", ".npz")
MAX_UNPACKED_BYTES = 2_000_000_000
_VALUES_AT_ONCE = 2_000_000
_WORDS = word_lists("predictions")
_FORECAST, _TRUTH = _WORDS["forecast-array"], _WORDS["truth-array"]


@dataclass(frozen=True)
class ArrayFile:
    source: str
    forecasts: SavedArray
    truth: SavedArray | None
    truth_source: str = ""


def holds_arrays(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES or path.is_dir()


def read_arrays(path: Path, truth: Path | None, keys: Mapping[str, str]) -> ArrayFile:
    """`keys` may name the `forecast` and the `actual` array of an archive."""
    if unknown := keys.keys() - {"forecast", "actual"}:
        raise InputError(f'--column: arrays are "forecast" or "actual", not "{min(unknown)}".')
    path = _only_file_in(path) if path.is_dir() else path
    names = _names(path)
    forecast_key = _chosen(path, names, "forecast", keys)
    source, forecasts = _load(path, forecast_key)
    others = [name for name in names if name != forecast_key]
    if keys.get("actual") == "none":
        return ArrayFile(source, forecasts, None)
    if truth is None and others and ("actual" in keys or any(map(_TRUTH.find, others))):
        truth, names = path, others
    elif truth := truth or _truth_beside(path):
        names = _names(truth)
    else:
        return ArrayFile(source, forecasts, None)
    truth_source, actual = _load(truth, _chosen(truth, names, "actual", keys))
    return ArrayFile(source, forecasts, actual, truth_source)


def _only_file_in(folder: Path) -> Path:
    """A run's folder, or the folder of results that holds one run."""
    for pattern in ("*", "*/*"):
        saved = sorted(each for each in folder.glob(pattern) if each.suffix.lower() in SUFFIXES)
        named = [
            each
            for each in saved
            if _FORECAST.find(each.stem) and not _WORDS["array-past-the-end"].find(each.stem)
        ]
        if len(found := named or saved) == 1:
            return found[0]
        if found:
            listed = join_first_few([str(each.relative_to(folder)) for each in found])
            raise InputError(f"{folder} holds several arrays. Name the forecasts: {listed}.")
    raise InputError(f"{folder} is a folder with no .npy or .npz file.")


def _truth_beside(path: Path) -> Path | None:
    """The file whose name differs only in its word for the truth: `true_96` for `pred_96`."""
    rest = _FORECAST.regex.sub("*", path.stem.lower())
    found = [
        each
        for each in sorted(path.parent.iterdir())
        if each.suffix.lower() in SUFFIXES
        and "*" in rest
        and _TRUTH.regex.sub("*", each.stem.lower()) == rest
    ]
    if len(found) > 1:
        listed = join_first_few([each.name for each in found])
        raise InputError(f"Name the true values of {path} with --truth: {listed}.")
    return found[0] if found else None


def _chosen(
    path: Path, names: Sequence[str], role: Literal["forecast", "actual"], keys: Mapping[str, str]
) -> str | None:
    """Return the key of the array that has this role, or None for a file of just one array."""
    if path.suffix.lower() != ".npz":
        return None
    word, opposite = (_FORECAST, _TRUTH) if role == "forecast" else (_TRUTH, _FORECAST)
    if given := keys.get(role):
        found = [name for name in names if name == given]
    elif len(names) == 1 and not opposite.find(names[0]):
        found = list(names)
    else:
        found = [name for name in names if word.find(name)]
    if len(found) != 1:
        listed = join_first_few(names) or "none"
        raise InputError(f"{path}: choose an array with --column {role}=KEY. It has: {listed}.")
    return found[0]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None
    except (ValueError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error) as e:
        if re.search("object|pickle", str(e), re.IGNORECASE):
            raise InputError(
                f"{path} holds Python objects, which are never unpickled. Batches of unequal "
                "size are saved so: join them with np.concatenate first."
            ) from None
        raise InputError(f"{path} is cut short, or NumPy did not save it: {e}") from None


def _names(path: Path) -> list[str]:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} is not a .npy or .npz file.")
    if path.suffix.lower() != ".npz":
        return []
    with _reading(path), zipfile.ZipFile(path) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]


def _load(path: Path, key: str | None) -> tuple[str, SavedArray]:
    """What to call the array, and the array."""
    source = str(path) if key is None else f'{path}, array "{key}"'
    with _reading(path):
        values = np.lib.format.open_memmap(path, "r") if key is None else _unpacked(path, key)
    if values.dtype.kind not in "fiu":
        raise InputError(f"{source} holds {values.dtype}, and not real numbers.")
    if not (values.size and 1 <= values.ndim <= 4):
        raise InputError(
            f"{source} has the shape {values.shape}, and not windows by steps by channels."
        )
    if not np.isfinite([values.min(), values.max()]).all():
        at = [int(n) for n in np.unravel_index(np.isfinite(values).argmin(), values.shape)]
        raise InputError(f"{source}, at {at}: {values[tuple(at)]} is not a finite number.")
    return source, values


def _unpacked(path: Path, key: str) -> SavedArray:
    with zipfile.ZipFile(path) as archive:
        if archive.getinfo(name := f"{key}.npy").file_size > MAX_UNPACKED_BYTES:
            raise InputError(
                f'{path}: array "{key}" unpacks to over {MAX_UNPACKED_BYTES:,} bytes. '
                "Save it as .npy, which is read in parts."
            )
        with archive.open(name) as member:
            return np.lib.format.read_array(member, allow_pickle=False)


@dataclass(frozen=True)
class ArrayLayout:
    """Both arrays as [windows, steps, channels]."""

    forecasts: SavedArray
    truth: SavedArray | None
    axes: tuple[Axis, ...]
    """Those that the saved forecasts have, in their order."""
    batch: int | None = None
    """The size of a batch, if the windows were saved in batches."""
    last_channel_only: bool = False
    """One of the two arrays has a single channel, which is taken as the other's last."""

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


def _views(values: SavedArray) -> Iterator[ArrayLayout]:
    """Yield each way to read one array, with no true values yet. The usual order comes first."""
    if values.ndim == 1:
        yield ArrayLayout(values[:, None, None], None, ("windows",))
    elif values.ndim == 2:
        yield ArrayLayout(values[:, :, None], None, ("windows", "steps"))
        yield ArrayLayout(values[:, None, :], None, ("windows", "channels"))
    elif values.ndim == 3:
        yield ArrayLayout(values, None, ("windows", "steps", "channels"))
        yield ArrayLayout(values.swapaxes(1, 2), None, ("windows", "channels", "steps"))
    if values.ndim > 2:
        for joined in _views(values.reshape(-1, *values.shape[2:])):
            if joined.batch is None:
                yield replace(joined, batch=values.shape[1])


def layouts(file: ArrayFile) -> list[ArrayLayout]:
    """List the ways in which the file's axes can be windows, steps and channels."""
    by_shape: dict[tuple[int, ...], ArrayLayout] = {}
    for view in _views(file.forecasts):
        if layout := view if file.truth is None else _with_truth(view, file.truth):
            by_shape.setdefault(layout.forecasts.shape, layout)
    if not by_shape:
        assert file.truth is not None
        raise InputError(
            f"{file.source} has the shape {file.forecasts.shape}, but its true values "
            f"in {file.truth_source} have {file.truth.shape}."
        )
    return list(by_shape.values())


def _with_truth(layout: ArrayLayout, saved_truth: SavedArray) -> ArrayLayout | None:
    """Add the true values. Code that forecasts only the last channel may cut just one array."""
    order = layout.axes, bool(layout.batch)
    views = sorted(_views(saved_truth), key=lambda view: (view.axes, bool(view.batch)) != order)
    truths, forecasts = [view.forecasts for view in views], layout.forecasts
    for truth in truths:
        if truth.shape == forecasts.shape:
            return replace(layout, truth=truth)
    for truth in truths:
        if truth.shape[:2] == forecasts.shape[:2] and 1 in (truth.shape[2], layout.channels):
            return replace(
                layout, forecasts=forecasts[..., -1:], truth=truth[..., -1:], last_channel_only=True
            )
    return None
