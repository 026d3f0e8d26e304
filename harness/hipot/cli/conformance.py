"""`hipot conformance`"""

from pathlib import Path
from typing import Annotated

import typer

from hipot.cli._output import JsonFlag
from hipot.errors import InputError

_BEGIN, _END = "<!-- conformance -->", "<!-- /conformance -->"

Update = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help=f"Put the tables between {_BEGIN} and {_END} in this page."),
]


def _around_tables(page: Path) -> tuple[str, str]:
    try:
        text = page.read_text(encoding="utf-8")
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {page}: {getattr(error, 'strerror', error)}.") from None
    before, _, rest = text.partition(_BEGIN)
    _, end, after = rest.partition(_END)
    if not end:
        raise InputError(f"{page} needs a line {_BEGIN} and, after it, a line {_END}.")
    return f"{before}{_BEGIN}\n\n", f"\n\n{_END}{after}"


def command(update: Update = None, as_json: JsonFlag = False) -> None:
    """Grade our EMD and fuzzy code, and the other libraries that are installed, side by side."""
    from hipot.conformance import libraries, presentation
    from hipot.conformance.outcomes import LibraryGrade
    from hipot.files import write_files

    if update:
        _around_tables(update)
    entries: list[LibraryGrade] = []
    for library in libraries.LIBRARIES:
        typer.echo(f"Grading {library.name}", err=True)
        entries += libraries.entries(library)
    tables = presentation.libraries_markdown(entries)
    if update:
        write_files({update: tables.join(_around_tables(update))})
    typer.echo(presentation.libraries_json(entries) if as_json else tables)
    # Another library's failure is a result. Ours is a fault.
    ours = [entry.grade for entry in entries if entry.library == libraries.LIBRARIES[0].name]
    if not all(grade and grade.passed for grade in ours):
        raise typer.Exit(1)
