"""Python's parser, for one thread at a time."""

import ast
import threading
from typing import Any

# Python 3.11 keeps the depth of a tree under construction in state that threads share. If a
# garbage collection lets another thread parse meanwhile, one of them raises a SystemError.
_PARSER = threading.RLock()


def parse(source: str | bytes, **options: Any) -> Any:
    """As `ast.parse`."""
    with _PARSER:
        return ast.parse(source, **options)
