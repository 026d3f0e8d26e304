"""Runs code in a process of its own, so that no accident there can stop ours.

The code has the user's rights, unless the environment asks for `guest/confinement.py`.
"""

import os
import pickle
import queue
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

import psutil

from hipot.errors import InputError
from hipot.guest import serve

Cause = Literal["wrong-value", "wrong-form", "crash", "hang", "changed-input", "look-ahead"]
_ENDING_SECONDS = 10


class Failure(Exception):
    """A call gave no usable result. Its `text` goes on from "The code"."""

    def __init__(self, cause: Cause, text: str) -> None:
        super().__init__(cause, text)
        self.cause, self.text = cause, text


class Host:
    """One process, which starts at once, and again for the call after a death or a hang.

    Under another `python`, it can call the modules of `guest/`, as the package `hipot_guest`.
    Python's bytecode is keyed on a file's size and whole seconds, and would outlive a quick fix of
    one digit in the user's code. So none is written, unless `write_bytecode` is set.
    """

    def __init__(
        self,
        environment: Mapping[str, str] = {},
        python: str | None = None,
        *,
        write_bytecode: bool = False,
    ) -> None:
        paths = [] if python else [os.path.abspath(path) for path in sys.path]  # noqa: PTH100
        flags = ["-u"] if write_bytecode else ["-B", "-u"]
        self._command = [python or sys.executable, *flags, serve.__file__, *paths]
        self._environment = {**os.environ, **environment}
        self._start()

    def _start(self) -> None:
        try:
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=self._environment,
                start_new_session=True,  # Ctrl-C is ours to handle.
            )
        except OSError as error:
            raise InputError(f"Cannot run {self._command[0]}: {error.strerror}.") from None
        assert self._process.stdin
        assert self._process.stdout
        self._channel = serve.Channel(self._process.stdout, self._process.stdin)

    @property
    def running(self) -> bool:
        return self._process.returncode is None

    def call(self, function: str, *arguments: Any, seconds: float | None = None) -> Any:
        """The result of `module:function`. Raises its `InputError`, or else `Failure`."""
        if not self.running:
            self._start()
        return self.call_without_restart(function, *arguments, seconds=seconds)

    def call_without_restart(
        self, function: str, *arguments: Any, seconds: float | None = None
    ) -> Any:
        """Call `module:function` in the process as it is, which another thread may `close`."""
        try:
            self._channel.send((function, arguments))
        except ValueError:
            if self.running:  # Otherwise the pipe was closed, which the reply will show.
                raise
        try:
            reply = self._channel.received.get(timeout=seconds)
        except queue.Empty:
            self.close()
            raise Failure("hang", f"gave no result in {seconds:.3g} s (see --timeout)") from None
        if not reply:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            self.close()
            raise Failure("crash", serve.ended(self._process.returncode))
        outcome, value = pickle.loads(reply)
        if outcome == "refused":
            raise InputError(value)
        if outcome == "raised":
            raise Failure("crash", f"raised {value}")
        return value

    def close(self) -> None:
        """Ends the process and any that it started, which get a moment to tidy up."""
        workers = []
        with suppress(psutil.Error):
            if self.running:
                workers = psutil.Process(self._process.pid).children(recursive=True)
        if serve.CONFINEMENT in self._environment:
            # On this sign the process ends all its descendants, which it could not do once killed.
            with suppress(OSError):
                self._channel.outgoing.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_ENDING_SECONDS)
        self._process.kill()
        self._process.wait()
        for stop in (psutil.Process.terminate, psutil.Process.kill):
            for worker in workers:
                with suppress(psutil.Error):
                    stop(worker)
            workers = psutil.wait_procs(workers, timeout=0.5)[1]
        with suppress(OSError):
            self._channel.outgoing.close()
