"""Finished trials on disk: one `.npz` file each, named by all that the result depends on."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import read_array, write_array
from numpy.typing import NDArray

from hipot.errors import RunError
from hipot.files import write_files
from hipot.trials.fingerprint import Code, code_of
from hipot.trials.trial import Arrays, Trial

FORMAT = 1


@dataclass(frozen=True)
class Job:
    """A trial with its key, and the code that the key stands for."""

    trial: Trial
    key: str
    code: Code
    backend: str


def keyed(trials: Sequence[Trial], backend: str) -> Iterator[Job]:
    """Each trial with its key."""
    # Trials share their data, so each array is hashed once. Holding it keeps its id its own.
    known: dict[int, tuple[NDArray[Any], str]] = {}

    def digest(array: NDArray[Any]) -> str:
        if id(array) not in known:
            known[id(array)] = array, _array_digest(np.asarray(array))
        return known[id(array)][1]

    for trial in trials:
        relevant_backend = backend if trial.keras else None
        code = code_of(trial.task.partition(":")[0], relevant_backend)
        # Inside a setting the order of keys is kept, since a task may go by it.
        settings = sorted(trial.settings.items())
        arrays = sorted((name, digest(array)) for name, array in trial.arrays.items())
        text = json.dumps([FORMAT, trial.task, settings, arrays, code.digest, relevant_backend])
        yield Job(trial, hashlib.sha256(text.encode()).hexdigest(), code, backend)


def _array_digest(array: NDArray[Any]) -> str:
    if array.dtype.hasobject:
        raise ValueError("a trial's arrays must hold numbers or strings, not objects")
    return f"{array.dtype.str}{array.shape}{hashlib.sha256(array.tobytes()).hexdigest()}"


def pack(arrays: Arrays) -> bytes:
    """The arrays as an `.npz` archive without pickle, whose comment lists what it must hold."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = json.dumps({"format": FORMAT, "arrays": list(arrays)}).encode()
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                write_array(member, np.asarray(array), allow_pickle=False)
    return buffer.getvalue()


def unpack(entry: bytes) -> Arrays:
    """The inverse of `pack`. Each array's checksum is verified before it is parsed."""
    with zipfile.ZipFile(io.BytesIO(entry)) as archive:
        return {
            name: read_array(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)
            for name in json.loads(archive.comment)["arrays"]
        }


@dataclass(frozen=True)
class Cache:
    """Entries appear whole or not at all, so any number of runs can share the folder."""

    folder: Path

    def load(self, key: str) -> Arrays | None:
        """The stored outputs; None if the entry is missing or damaged."""
        try:
            return unpack(self._path(key).read_bytes())
        except Exception:  # Damage surfaces as a dozen types, and each has the same remedy.
            return None

    def store(self, key: str, entry: bytes) -> None:
        try:
            write_files({self._path(key): entry})
        except RunError as error:
            raise RunError(
                f"{error} Make room, or point HIPOT_CACHE at another folder. "
                "The trials stored so far are kept."
            ) from error

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.npz"
