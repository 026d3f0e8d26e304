"""Python's parser behind a lock, for all of hipot's code that may parse in several threads."""

import ast
import threading
from typing import Any

# Python 3.11 keeps the depth of a tree under construction in state that threads share. If a
# garbage collection lets another thread parse meanwhile, one of them raises a SystemError.
_PARSER = threading.RLock()


def parse(source: str | bytes, **options: Any) -> Any:
    """Return the syntax tree of Python source, as `ast.parse` does, but safely from any thread."""
    with _PARSER:
        return ast.parse(source, **options)
