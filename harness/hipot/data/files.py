"""Finds the file of a data set, and tells whether it is the paper's own."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from hipot.errors import InputError
from hipot.files import data_folder
from hipot.records import DataSource, Evidence


@dataclass(frozen=True)
class DatasetFile:
    """A file that stands for a named data set."""

    name: str
    path: Path
    sha256: str
    evidence: Evidence
    description: str

    def source(self, rows: int, *notes: str) -> DataSource:
        """With the reader's `notes`, which are sentences."""
        return DataSource(
            name=self.name,
            description=" ".join([f"{self.description}.", *notes]).removesuffix("."),
            evidence=self.evidence,
            sha256=self.sha256,
            rows=rows,
        )


def checksum(path: Path) -> str:
    """The SHA-256 of a file."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def find_file(
    name: str,
    given: Path | None,
    folder: Path,
    *,
    file: str | None = None,
    sha256: str | None = None,
    description: str = "",
) -> DatasetFile | None:
    """The `given` file, else `file` in the spec's `folder`, else `file` in the data folder.

    It is the paper's data only if it has the checksum `sha256`. A declared file that has another
    is refused, since it would quietly turn every verdict into one on other data.
    """
    # Without a checksum a spec could read any of the user's data files, so only its own count.
    roots = [folder, data_folder()] if sha256 else [folder]
    declared = (root / file for root in roots if file and _holds(root, file))
    if (path := given or next(declared, None)) is None:
        return None
    found = checksum(path)
    if found == sha256:
        return DatasetFile(name, path, found, "paper-data", description or path.name)
    if given:
        return DatasetFile(name, path, found, "other-data", f"{path.name}, given as {name}")
    if sha256:
        raise InputError(
            f'{path} is not the file that the spec declares as "{name}": its checksum is {found}. '
            f"To use it as other data, pass --data {name}=PATH."
        )
    why = f"{description or path.name}; not known as the paper's without `sha256: {found}`"
    return DatasetFile(name, path, found, "other-data", why)


def _holds(folder: Path, file: str) -> bool:
    try:
        path = (folder / file).resolve()
        return path.is_relative_to(folder.resolve()) and path.is_file()
    except (OSError, ValueError, RuntimeError):  # A loop of links, or a name that none can have.
        return False
