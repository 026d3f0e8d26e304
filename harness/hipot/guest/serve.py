"""The program that a `Host` starts. It answers each request to call a function."""

import importlib
import json
import os
import pickle
import queue
import signal
import sys
import sysconfig
import threading
import traceback
import types
from contextlib import suppress
from typing import IO, Any, Tuple

_HERE = os.path.dirname(os.path.abspath(__file__))
_NOT_THEIRS = (os.path.dirname(os.path.dirname(_HERE)), sysconfig.get_path("stdlib"), "<")
PROTOCOL = 4
CONFINEMENT = "HIPOT_CONFINEMENT"
"""The environment variable that holds the arguments of `confinement.start`, as JSON."""


def error_parts(error: BaseException) -> Tuple[str, str, str]:
    """Return an error's type, where it arose (in the user's own code, if any) and its message."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if "site-packages" in frame.filename or not frame.filename.startswith(_NOT_THEIRS)
    ]
    frames = [frame for frame in frames if "site-packages" not in frame.filename] or frames
    place = f"{os.path.basename(frames[-1].filename)}:{frames[-1].lineno}" if frames else ""
    return type(error).__name__, place, " ".join(str(error).split())[:400]


def describe(error: BaseException) -> str:
    """Return the error in one line, as in `KeyError at train.py:7: 'OT'`."""
    error_type, place, message = error_parts(error)
    return error_type + (f" at {place}" if place else "") + (f": {message}" if message else "")


def ended(status: int) -> str:
    how = f"by signal {-status}" if status < 0 else f"with exit status {status}"
    return f"ended its process {how}"


class Channel:
    """Messages over two pipes. A thread reads, so that any system can wait with a limit."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes], at_end: Any = None) -> None:
        self.outgoing = outgoing
        self.received: queue.Queue[bytes] = queue.Queue()
        threading.Thread(target=self._listen, args=(incoming, at_end), daemon=True).start()

    def _listen(self, incoming: IO[bytes], at_end: Any) -> None:
        with incoming, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self.received.put(pickle.load(incoming))
        self.received.put(at_end() if at_end else b"")

    def send(self, message: Any) -> None:
        """Wrapped twice, so that the reading thread imports nothing."""
        with suppress(OSError):  # The reader notices a death.
            pickle.dump(pickle.dumps(message, PROTOCOL), self.outgoing, PROTOCOL)
            self.outgoing.flush()


def _end_with_host() -> None:
    if hasattr(os, "killpg"):
        os.killpg(0, signal.SIGTERM)
    os._exit(1)


def main() -> None:
    package = sys.modules["hipot_guest"] = types.ModuleType("hipot_guest")
    package.__path__ = [_HERE]
    if CONFINEMENT in os.environ:
        settings = json.loads(os.environ.pop(CONFINEMENT))
        importlib.import_module("hipot_guest.confinement").start(**settings)
    # The channel moves off the standard descriptors, to which even compiled code may print.
    channel = Channel(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"), _end_with_host)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    # Code that parses its options on import must not see ours.
    sys.path[:] = sys.argv[1:] or [path for path in sys.path if os.path.abspath(path) != _HERE]
    del sys.argv[1:]
    while True:
        try:
            name, arguments = pickle.loads(channel.received.get())
            module, _, function = name.partition(":")
            called = getattr(importlib.import_module(module), function)
            channel.send(("returned", called(*arguments)))
        except BaseException as error:
            refused = type(error).__module__ == "hipot.errors"
            channel.send(("refused", str(error)) if refused else ("raised", describe(error)))


if __name__ == "__main__":
    main()
