"""Reads forecasts and true values that NumPy saved, as benchmark code lays them out."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError
from hipot.experiments.guards import some

Saved = NDArray[Any]
"""In the precision in which it was saved, and perhaps still on the disk."""

SUFFIXES = (".npy", ".npz")
MAX_UNPACKED_BYTES = 2_000_000_000
_FORECAST = re.compile(r"(?<![a-z])y?_?(pred(ict(ion|ed)?)?|forecast|hat|output)s?(?![a-z])")
_TRUTH = re.compile(
    r"(?<![a-z])(y?_?(true|(ground_?)?truth|actual|target|label|gt|observed)s?|y_?test|test_?y)"
    r"(?![a-z])"
)
_PAST_THE_END = "real_prediction"
"""Informer and its heirs save a forecast of what follows the data under this name."""


@dataclass(frozen=True)
class ArrayFile:
    source: str
    forecasts: Saved
    truth: Saved | None
    truth_source: str = ""


def holds_arrays(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES or path.is_dir()


def read_arrays(path: Path, truth: Path | None, keys: Mapping[str, str]) -> ArrayFile:
    """`keys` may name the `forecast` and the `actual` array of an archive."""
    if unknown := keys.keys() - {"forecast", "actual"}:
        raise InputError(f'--column: arrays are "forecast" or "actual", not "{min(unknown)}".')
    path = _only_file_in(path) if path.is_dir() else path
    names = _names(path)
    own = _chosen(path, names, keys.get("forecast"), _FORECAST, _TRUTH, "forecast")
    source, forecasts = _load(path, own)
    others = [name for name in names if name != own]
    if keys.get("actual") == "none":
        return ArrayFile(source, forecasts, None)
    if truth is None and others and ("actual" in keys or _marked(others, _TRUTH)):
        truth, names = path, others
    elif truth := truth or _truth_beside(path):
        names = _names(truth)
    else:
        return ArrayFile(source, forecasts, None)
    key = _chosen(truth, names, keys.get("actual"), _TRUTH, _FORECAST, "actual")
    truth_source, actual = _load(truth, key)
    return ArrayFile(source, forecasts, actual, truth_source)


def _marked(names: Collection[str], word: re.Pattern[str]) -> list[str]:
    return [name for name in names if word.search(name.lower())]


def _only_file_in(folder: Path) -> Path:
    """A run's folder, or the folder of results that holds one run."""
    for pattern in ("*", "*/*"):
        saved = sorted(each for each in folder.glob(pattern) if each.suffix.lower() in SUFFIXES)
        named = [
            each
            for each in saved
            if _FORECAST.search(each.stem.lower()) and each.stem != _PAST_THE_END
        ]
        if len(found := named or saved) == 1:
            return found[0]
        if found:
            listed = some([str(each.relative_to(folder)) for each in found])
            raise InputError(f"{folder} holds several arrays. Name the forecasts: {listed}.")
    raise InputError(f"{folder} is a folder with no .npy or .npz file.")


def _truth_beside(path: Path) -> Path | None:
    """The file whose name differs only in its word for the truth: `true_96` for `pred_96`."""
    rest = _FORECAST.sub("*", path.stem.lower())
    found = [
        each
        for each in sorted(path.parent.iterdir())
        if each.suffix.lower() in SUFFIXES
        and "*" in rest
        and _TRUTH.sub("*", each.stem.lower()) == rest
    ]
    if len(found) > 1:
        listed = some([each.name for each in found])
        raise InputError(f"Name the true values of {path} with --truth: {listed}.")
    return found[0] if found else None


def _chosen(
    path: Path,
    names: Sequence[str],
    given: str | None,
    word: re.Pattern[str],
    opposite: re.Pattern[str],
    role: str,
) -> str | None:
    """The key of the array that has this role; None for a file that holds just an array."""
    if path.suffix.lower() != ".npz":
        return None
    found = [name for name in names if name == given] if given else _marked(names, word)
    if not (found or given) and len(names) == 1 and not _marked(names, opposite):
        found = list(names)
    if len(found) != 1:
        listed = some(names) or "none"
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


def _load(path: Path, key: str | None) -> tuple[str, Saved]:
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


def _unpacked(path: Path, key: str) -> Saved:
    with zipfile.ZipFile(path) as archive:
        if archive.getinfo(name := f"{key}.npy").file_size > MAX_UNPACKED_BYTES:
            raise InputError(
                f'{path}: array "{key}" unpacks to over {MAX_UNPACKED_BYTES:,} bytes. '
                "Save it as .npy, which is read in parts."
            )
        with archive.open(name) as member:
            return np.lib.format.read_array(member, allow_pickle=False)
