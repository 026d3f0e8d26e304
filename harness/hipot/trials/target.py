"""Names a function or a model in someone else's code."""

import importlib
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hipot.errors import InputError, suggestion
from hipot.guest.serve import describe


@dataclass(frozen=True)
class Target:
    """Where to find the graded code."""

    module: str
    attribute: str
    folder: Path | None = None
    """Searched before the installed packages."""

    @classmethod
    def parse(cls, text: str) -> "Target":
        """From `MODULE:ATTRIBUTE` or `FILE.py:ATTRIBUTE`."""
        module, _, attribute = text.rpartition(":")
        if not (module and all(part.isidentifier() for part in attribute.split("."))):
            raise InputError(
                f'Name the code as MODULE:ATTRIBUTE or FILE.py:ATTRIBUTE, not "{text}".'
            )
        if not module.endswith(".py"):
            return cls(module, attribute, Path())
        file = Path(module).expanduser()
        if not file.is_file():
            raise InputError(f'There is no file "{file}".')
        return cls(file.stem, attribute, file.parent)

    def __str__(self) -> str:
        return f"{self.module}:{self.attribute}"

    def load(self) -> Any:
        """Imports it, which is for a `Host` to do."""
        if self.folder and str(self.folder.resolve()) not in sys.path:
            sys.path.insert(0, str(self.folder.resolve()))
        try:
            found: Any = importlib.import_module(self.module)
        except BaseException as error:
            missing = error.name if isinstance(error, ModuleNotFoundError) else None
            if missing and f"{self.module}.".startswith(f"{missing}."):
                raise InputError(f'No module "{missing}" is in this folder or installed.') from None
            raise InputError(f"Importing {self.module} stopped with {describe(error)}") from None
        source = getattr(found, "__file__", None) or self.module
        for name in self.attribute.split("."):
            if not hasattr(found, name):
                public = [known for known in dir(found) if not known.startswith("_")]
                raise InputError(f'{source} has no "{name}".{suggestion(name, public)}')
            found = getattr(found, name)
        return found
