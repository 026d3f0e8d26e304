"""Reads forecasts and true values that NumPy saved, and lists the ways to lay out their axes."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError
from hipot.experiments.guards import join_first_few
from hipot.word_lists import word_lists

SavedArray = NDArray[Any]
"""An array of whichever numeric type it was saved in, and perhaps still on the disk."""
Axis = Literal["windows", "steps", "channels"]

SUFFIXES = (".npy", ".npz")
MAX_UNPACKED_BYTES = 2_000_000_000
_VALUES_AT_ONCE = 2_000_000
_WORDS = word_lists("predictions")
_FORECAST, _TRUTH = _WORDS["forecast-array"], _WORDS["truth-array"]


@dataclass(frozen=True)
class ArrayFile:
    """Saved forecasts and any true values, each with what to call it in a message."""

    source: str
    forecasts: SavedArray
    truth: SavedArray | None
    truth_source: str = ""


def holds_arrays(path: Path) -> bool:
    """Say whether a path is a .npy or .npz file or a folder, and so is not read as a table."""
    return path.suffix.lower() in SUFFIXES or path.is_dir()


def read_arrays(path: Path, truth: Path | None, keys: Mapping[str, str]) -> ArrayFile:
    """Load the forecasts in a NumPy file or a run's folder, with their true values if any.

    Those are in the file `truth`, or else in the same archive, or else in a file beside it. `keys`
    may name the `forecast` and the `actual` array of an archive, and `actual=none` ignores them.
    """
    if unknown := keys.keys() - {"forecast", "actual"}:
        raise InputError(f'--column: arrays are "forecast" or "actual", not "{min(unknown)}".')
    path = _only_file_in(path) if path.is_dir() else path
    names = _array_names(path)
    forecast_key = _key_for_role(path, names, "forecast", keys)
    source, forecasts = _load(path, forecast_key)
    others = [name for name in names if name != forecast_key]
    if keys.get("actual") == "none":
        return ArrayFile(source, forecasts, None)
    if truth is None and others and ("actual" in keys or any(map(_TRUTH.find, others))):
        truth, names = path, others
    elif truth := truth or _truth_beside(path):
        names = _array_names(truth)
    else:
        return ArrayFile(source, forecasts, None)
    truth_source, actual = _load(truth, _key_for_role(truth, names, "actual", keys))
    return ArrayFile(source, forecasts, actual, truth_source)


def _only_file_in(folder: Path) -> Path:
    """Return the one file of forecasts in a folder or its subfolders, or raise `InputError`."""
    for pattern in ("*", "*/*"):
        saved = sorted(file for file in folder.glob(pattern) if file.suffix.lower() in SUFFIXES)
        named = [
            file
            for file in saved
            if _FORECAST.find(file.stem) and not _WORDS["array-past-the-end"].find(file.stem)
        ]
        if len(candidates := named or saved) == 1:
            return candidates[0]
        if candidates:
            listed = join_first_few([str(file.relative_to(folder)) for file in candidates])
            raise InputError(f"{folder} holds several arrays. Name the forecasts: {listed}.")
    raise InputError(f"{folder} is a folder with no .npy or .npz file.")


def _truth_beside(path: Path) -> Path | None:
    """Return any file of true values beside the forecasts, such as `true_96` for `pred_96`."""
    name_pattern = _FORECAST.regex.sub("*", path.stem.lower())
    candidates = [
        file
        for file in sorted(path.parent.iterdir())
        if file.suffix.lower() in SUFFIXES
        and "*" in name_pattern
        and _TRUTH.regex.sub("*", file.stem.lower()) == name_pattern
    ]
    if len(candidates) > 1:
        listed = join_first_few([file.name for file in candidates])
        raise InputError(f"Name the true values of {path} with --truth: {listed}.")
    return candidates[0] if candidates else None


def _key_for_role(
    path: Path, names: Sequence[str], role: Literal["forecast", "actual"], keys: Mapping[str, str]
) -> str | None:
    """Return the key of the array that has this role, or None for a file of just one array."""
    if path.suffix.lower() != ".npz":
        return None
    word, opposite = (_FORECAST, _TRUTH) if role == "forecast" else (_TRUTH, _FORECAST)
    if given := keys.get(role):
        matches = [name for name in names if name == given]
    elif len(names) == 1 and not opposite.find(names[0]):
        matches = list(names)
    else:
        matches = [name for name in names if word.find(name)]
    if len(matches) != 1:
        listed = join_first_few(names) or "none"
        raise InputError(f"{path}: choose an array with --column {role}=KEY. It has: {listed}.")
    return matches[0]


@contextmanager
def _refusing_unreadable(path: Path) -> Iterator[None]:
    """Turn any failure to read a NumPy file into an `InputError` that names the file."""
    try:
        yield
    except InputError:  # It is a ValueError too, and already says what is wrong.
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None
    except (ValueError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error) as e:
        raise InputError(f"{path} is cut short, or NumPy did not save it: {e}") from None


def _array_names(path: Path) -> list[str]:
    """List the arrays in a .npz file. A .npy file has no names, and any other file is refused."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} is not a .npy or .npz file.")
    if path.suffix.lower() != ".npz":
        return []
    with _refusing_unreadable(path), zipfile.ZipFile(path) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]


def _load(path: Path, key: str | None) -> tuple[str, SavedArray]:
    """Load one array, and return it after its name for messages. It must hold finite numbers.

    `key` chooses the array of a .npz file. A .npy file is mapped, and not read into memory.
    """
    source = str(path) if key is None else f'{path}, array "{key}"'
    with _refusing_unreadable(path):
        values = _mapped(path) if key is None else _unpacked(path, key)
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


def _refuse_objects(stream: IO[bytes], path: Path) -> None:
    """Raise `InputError` if the header of a saved array says that it holds Python objects."""
    if np.lib.format.read_magic(stream) == (1, 0):
        *_, dtype = np.lib.format.read_array_header_1_0(stream)
    else:
        *_, dtype = np.lib.format.read_array_header_2_0(stream)
    if dtype.hasobject:
        raise InputError(
            f"{path} holds Python objects, which are never unpickled. Batches of unequal "
            "size are saved so: join them with np.concatenate first."
        )


def _mapped(path: Path) -> SavedArray:
    """Map a .npy file into memory, so that only the parts that are used are read."""
    with path.open("rb") as stream:
        _refuse_objects(stream, path)
    return np.lib.format.open_memmap(path, "r")


def _unpacked(path: Path, key: str) -> SavedArray:
    """Read one array of a .npz archive into memory, refusing one that is too large."""
    with zipfile.ZipFile(path) as archive:
        if archive.getinfo(name := f"{key}.npy").file_size > MAX_UNPACKED_BYTES:
            raise InputError(
                f'{path}: array "{key}" unpacks to over {MAX_UNPACKED_BYTES:,} bytes. '
                "Save it as .npy, which is read in parts."
            )
        with archive.open(name) as member:
            _refuse_objects(member, path)
            member.seek(0)
            return np.lib.format.read_array(member, allow_pickle=False)


@dataclass(frozen=True)
class ArrayLayout:
    """One reading of a file's axes, with forecasts and truth as [windows, steps, channels]."""

    forecasts: SavedArray
    truth: SavedArray | None
    axes: tuple[Axis, ...]
    """The axes that the saved forecasts have, in their order."""
    batch: int | None = None
    """The size of a batch, if the windows were saved in batches."""
    last_channel_only: bool = False
    """One of the two arrays has a single channel, which is taken as the other's last."""

    @property
    def windows(self) -> int:
        """Return how many forecast windows the array holds."""
        return len(self.forecasts)

    @property
    def steps(self) -> int:
        """Return how many time steps each window covers."""
        return int(self.forecasts.shape[1])

    @property
    def channels(self) -> int:
        """Return how many variables are forecast at each step."""
        return int(self.forecasts.shape[2])

    def parts(self, start: int = 0, stop: int | None = None) -> Iterator[slice]:
        """Cut the windows from `start` to `stop` into slices small enough to hold in memory."""
        stop = self.windows if stop is None else stop
        size = max(1, _VALUES_AT_ONCE // (self.steps * self.channels))
        return (slice(first, min(first + size, stop)) for first in range(start, stop, size))


def _axis_readings(values: SavedArray) -> Iterator[ArrayLayout]:
    """Yield each way to take one array's axes as windows, steps and channels, the usual first."""
    if values.ndim == 1:
        yield ArrayLayout(values[:, None, None], None, ("windows",))
    elif values.ndim == 2:
        yield ArrayLayout(values[:, :, None], None, ("windows", "steps"))
        yield ArrayLayout(values[:, None, :], None, ("windows", "channels"))
    elif values.ndim == 3:
        yield ArrayLayout(values, None, ("windows", "steps", "channels"))
        yield ArrayLayout(values.swapaxes(1, 2), None, ("windows", "channels", "steps"))
    if values.ndim > 2:
        for joined in _axis_readings(values.reshape(-1, *values.shape[2:])):
            if joined.batch is None:
                yield replace(joined, batch=values.shape[1])


def layouts(file: ArrayFile) -> list[ArrayLayout]:
    """List the ways in which the file's axes can be windows, steps and channels."""
    by_shape: dict[tuple[int, ...], ArrayLayout] = {}
    for view in _axis_readings(file.forecasts):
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
    """Return the layout with the true values arranged to match it, or None if they cannot be.

    If just one of the two arrays has a single channel, both are cut to their last channel.
    """
    order = layout.axes, bool(layout.batch)
    views = sorted(
        _axis_readings(saved_truth), key=lambda view: (view.axes, bool(view.batch)) != order
    )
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
