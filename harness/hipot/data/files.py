"""Finds the file of a data set, and tells whether it is the paper's own."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from hipot.errors import InputError
from hipot.files import data_folder
from hipot.records import DataSource, Evidence


@dataclass(frozen=True)
class DatasetFile:
    """A file that stands for a named data set, and whether it is the paper's data or other data."""

    name: str
    path: Path
    sha256: str
    evidence: Evidence
    description: str

    def source(self, rows: int, *notes: str) -> DataSource:
        """Return this file's record for the results, with the reader's notes in its description."""
        return DataSource(
            name=self.name,
            description=" ".join([f"{self.description}.", *notes]).removesuffix("."),
            evidence=self.evidence,
            sha256=self.sha256,
            rows=rows,
        )


def checksum(path: Path) -> str:
    """Return the SHA-256 of a file in hexadecimal. An unreadable file is an `InputError`."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def find_dataset_file(
    name: str,
    given: Path | None,
    folder: Path,
    *,
    file: str | None = None,
    sha256: str | None = None,
    description: str = "",
) -> DatasetFile | None:
    """Find a data set's file, and tell whether it is the paper's own. Return None if there is none.

    The file is the one `given` by the user, else `file` in the spec's `folder`, else `file` in the
    data folder. It is the paper's data only if it has the checksum `sha256`. A declared file that
    has another is refused, since it would quietly turn every verdict into one on other data.
    """
    # Without a checksum a spec could read any of the user's data files, so only its own count.
    roots = [folder, data_folder()] if sha256 else [folder]
    declared = (root / file for root in roots if file and _holds(root, file))
    if (path := given or next(declared, None)) is None:
        return None
    digest = checksum(path)
    if digest == sha256:
        return DatasetFile(name, path, digest, "paper-data", description or path.name)
    if given:
        return DatasetFile(name, path, digest, "other-data", f"{path.name}, given as {name}")
    if sha256:
        raise InputError(
            f'{path} is not the file that the spec declares as "{name}": its checksum is {digest}. '
            f"To use it as other data, pass --data {name}=PATH."
        )
    unverified = f"{description or path.name}; not known as the paper's without `sha256: {digest}`"
    return DatasetFile(name, path, digest, "other-data", unverified)


def _holds(folder: Path, file: str) -> bool:
    """Return whether a relative path names a file inside the folder, once links are followed."""
    try:
        path = (folder / file).resolve()
        return path.is_relative_to(folder.resolve()) and path.is_file()
    except (OSError, ValueError, RuntimeError):  # A loop of links, or a name that none can have.
        return False
