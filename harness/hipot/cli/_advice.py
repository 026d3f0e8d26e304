"""The reader's questions, for a command that has no options with which to answer them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from hipot.errors import InputError

_EDITS = {
    "column": "rename the column that is meant, or delete one that is not",
    "unit": 'put the unit in the header, as in "Furan (ppb)"',
    "where": "delete the rows that do not belong",
    "ignore": "delete the column if it has no bearing",
    "last-row": "give a record a name that no summary has",
    "date-order": "write the dates as 2024-01-31",
    "decimal": "save it with commas between cells, decimal points and no grouping of digits",
    "separator": "save it with commas between cells, and quotes around those that hold one",
    "sheet": "keep the records on one sheet",
    "encoding": "save it as UTF-8",
    "no-loads": "correct the cell, or delete its column",
    "detection-limit": "write the limit in place of ND or 0, as in <0.01",
}
_OPTION = re.compile(rf"--({'|'.join(_EDITS)})\b")


@contextmanager
def settled_in_the_file() -> Iterator[None]:
    """Turn advice to give a reading option into the edit that does the same."""
    try:
        yield
    except InputError as error:
        if not (options := _OPTION.findall(str(error))):
            raise
        edits = "; ".join(_EDITS[option] for option in dict.fromkeys(options))
        raise InputError(
            f"{error}\n--data takes no such options, so settle this in the file: {edits}."
        ) from None
