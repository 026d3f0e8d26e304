"""The main program of a process that runs other people's code for a `hipot.trials.host.Host`.

The host sends the name of a function with its arguments, and gets back the result or an account of
the error. Both ends use the `Channel` that is defined here. This file is run by its path, so it
imports the rest of the package only once it has given the package a name.
"""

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
from typing import IO, Callable, Optional, Tuple

_HERE = os.path.dirname(os.path.abspath(__file__))
_NOT_USER_CODE = (os.path.dirname(os.path.dirname(_HERE)), sysconfig.get_path("stdlib"), "<")
PROTOCOL = 4
"""The newest pickle protocol that Python 3.6 reads."""
CONFINEMENT = "HIPOT_CONFINEMENT"
"""The environment variable that holds the arguments of `confinement.start`, as JSON."""


def error_parts(error: BaseException) -> Tuple[str, str, str]:
    """Return an error's type, where it arose (in the user's own code, if any) and its message."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if "site-packages" in frame.filename or not frame.filename.startswith(_NOT_USER_CODE)
    ]
    frames = [frame for frame in frames if "site-packages" not in frame.filename] or frames
    place = f"{os.path.basename(frames[-1].filename)}:{frames[-1].lineno}" if frames else ""
    return type(error).__name__, place, " ".join(str(error).split())[:400]


def describe(error: BaseException) -> str:
    """Return an exception in one line, as in `KeyError at train.py:7: 'OT'`."""
    error_type, place, message = error_parts(error)
    return error_type + (f" at {place}" if place else "") + (f": {message}" if message else "")


def ended(status: int) -> str:
    """Say how a process ended, as in `ended its process by signal 9`.

    A negative status is the number of the signal that killed it.
    """
    if status < 0:
        return f"ended its process by signal {-status}"
    return f"ended its process with exit status {status}"


class Channel:
    """Sends and receives pickled messages over two pipes.

    A thread puts each message, still pickled, into the queue `received`, so that any system can
    wait for one with a time limit. Empty bytes in the queue mean that the pipe has closed.
    """

    def __init__(
        self, incoming: IO[bytes], outgoing: IO[bytes], at_end: Optional[Callable[[], None]] = None
    ) -> None:
        """Start the thread that reads messages, which calls `at_end` when the pipe closes."""
        self.outgoing = outgoing
        self.received: queue.Queue[bytes] = queue.Queue()
        threading.Thread(target=self._listen, args=(incoming, at_end), daemon=True).start()

    def _listen(self, incoming: IO[bytes], at_end: Optional[Callable[[], None]]) -> None:
        """Queue each incoming message until the pipe closes, then call `at_end` and queue `b""`."""
        with incoming, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self.received.put(pickle.load(incoming))
        if at_end:
            at_end()
        self.received.put(b"")

    def send(self, message: object) -> None:
        """Pickle a message and write it to the other process, ignoring a broken pipe.

        It is pickled twice, so that the thread which reads it has nothing to import.
        """
        with suppress(OSError):  # The reader notices a death.
            pickle.dump(pickle.dumps(message, PROTOCOL), self.outgoing, PROTOCOL)
            self.outgoing.flush()


def _end_with_host() -> None:
    """Terminate this process and its whole process group, as hipot has gone."""
    if hasattr(os, "killpg"):
        os.killpg(0, signal.SIGTERM)
    os._exit(1)


def main() -> None:
    """Confine this process if asked to, then call each function that the host names, and reply."""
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
            module_name, _, function_name = name.partition(":")
            function = getattr(importlib.import_module(module_name), function_name)
            channel.send(("returned", function(*arguments)))
        except BaseException as error:
            refused = type(error).__module__ == "hipot.errors"
            channel.send(("refused", str(error)) if refused else ("raised", describe(error)))


if __name__ == "__main__":
    main()
