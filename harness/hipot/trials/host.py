"""Calls functions in a child process, so that no crash or hang there can stop ours.

A `Host` is one such process, which runs `guest/serve.py`. It serves as a worker for trials, and
runs other people's code, which a `CodeLocation` names. That code has the user's rights, unless the
environment asks for `guest/confinement.py`.
"""

import importlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal

import psutil

from hipot.errors import InputError, suggestion
from hipot.guest import serve
from hipot.guest.serve import describe


@dataclass(frozen=True)
class CodeLocation:
    """Where to find a function or a model in someone else's code."""

    module: str
    attribute: str
    folder: Path | None = None
    """Searched before the installed packages."""

    @classmethod
    def parse(cls, text: str) -> "CodeLocation":
        """Read a location that the user wrote as `MODULE:ATTRIBUTE` or `FILE.py:ATTRIBUTE`."""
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
        """Import the module and return the named object, or raise an `InputError` that says why
        not.

        This runs the user's code, so call it only inside a `Host`.
        """
        if self.folder and str(self.folder.resolve()) not in sys.path:
            sys.path.insert(0, str(self.folder.resolve()))
        try:
            target: Any = importlib.import_module(self.module)
        except BaseException as error:
            missing = error.name if isinstance(error, ModuleNotFoundError) else None
            if missing and f"{self.module}.".startswith(f"{missing}."):
                raise InputError(f'No module "{missing}" is in this folder or installed.') from None
            raise InputError(f"Importing {self.module} stopped with {describe(error)}") from None
        source = getattr(target, "__file__", None) or self.module
        for name in self.attribute.split("."):
            if not hasattr(target, name):
                public = [known for known in dir(target) if not known.startswith("_")]
                raise InputError(f'{source} has no "{name}".{suggestion(name, public)}')
            target = getattr(target, name)
        return target


FailureCause = Literal["wrong-value", "wrong-form", "crash", "hang", "changed-input", "look-ahead"]
_ENDING_SECONDS = 10
_OUTPUT_BYTES_KEPT = 2000
_LINES_QUOTED = 3


class CallFailedError(Exception):
    """A call gave no usable result. Its `text` completes a sentence that starts "The code"."""

    def __init__(self, cause: FailureCause, text: str) -> None:
        super().__init__(cause, text)
        self.cause, self.text = cause, text


class ProcessEndedError(CallFailedError):
    """The process ended during a call. `last_output` is the last that it printed, if anything."""

    last_output = ""


class _OutputTail:
    """Drains a process's output on a thread and keeps only the end, which may explain a crash."""

    def __init__(self, pipe: IO[bytes]) -> None:
        """Start the thread that reads the pipe."""
        self._tail = b""
        self._reader = threading.Thread(target=self._drain, args=(pipe,), daemon=True)
        self._reader.start()

    def _drain(self, pipe: IO[bytes]) -> None:
        """Read the pipe until it closes, keeping the last bytes."""
        with pipe:
            while chunk := os.read(pipe.fileno(), 65_536):
                self._tail = (self._tail + chunk)[-_OUTPUT_BYTES_KEPT:]

    def last_lines(self) -> str:
        """Return the last few lines that the ended process printed, joined into one line."""
        self._reader.join(1)
        lines = self._tail.decode(errors="replace").splitlines()
        words = " ".join([line for line in lines if line.strip()][-_LINES_QUOTED:]).split()
        return "".join(filter(str.isprintable, " ".join(words)))


class Host:
    """A child process that calls functions on request. It starts at once.

    Under another `python`, it can call the modules of `guest/`, as the package `hipot_guest`. What
    it prints is not shown, but the last lines are kept in case it dies.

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
        """Start the process, with the variables of `environment` added to ours."""
        paths = [] if python else [os.path.abspath(path) for path in sys.path]  # noqa: PTH100
        flags = ["-u"] if write_bytecode else ["-B", "-u"]
        self._command = [python or sys.executable, *flags, serve.__file__, *paths]
        self._environment = {**os.environ, **environment}
        self._start()

    def _start(self) -> None:
        """Start the process in a process group of its own, so that Ctrl-C reaches only ours."""
        try:
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=self._environment,
                start_new_session=True,  # Windows ignores this, and has the flag instead.
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError as error:
            raise InputError(f"Cannot run {self._command[0]}: {error.strerror}.") from None
        assert self._process.stdin
        assert self._process.stdout
        assert self._process.stderr
        self._channel = serve.Channel(self._process.stdout, self._process.stdin)
        self._output = _OutputTail(self._process.stderr)
        self._group_ended = False

    @property
    def running(self) -> bool:
        """Whether the process is alive as far as we know: it was neither closed nor seen to end."""
        return self._process.returncode is None

    def call(self, function: str, *arguments: Any, seconds: float | None = None) -> Any:
        """Call `module:function` in the child process, restarted if it has ended, for its result.

        An `InputError` there is raised again here. Any other error, a death, or taking longer than
        `seconds` raises `CallFailedError`.
        """
        if not self.running:
            self._start()
        return self.call_without_restart(function, *arguments, seconds=seconds)

    def call_without_restart(
        self, function: str, *arguments: Any, seconds: float | None = None
    ) -> Any:
        """Call `module:function` in the child process, and fail if that has ended.

        Unlike `call`, this never revives a process that another thread has closed.
        """
        try:
            self._channel.send((function, arguments))
        except ValueError:
            if self.running:  # Otherwise the pipe was closed, which the reply will show.
                raise
        try:
            reply = self._channel.received.get(timeout=seconds)
        except queue.Empty:
            self.close()
            raise CallFailedError(
                "hang", f"gave no result in {seconds:.3g} s (see --timeout)"
            ) from None
        if not reply:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            self.close()
            ended = ProcessEndedError("crash", serve.ended(self._process.returncode))
            ended.last_output = self._output.last_lines()
            raise ended
        outcome, value = pickle.loads(reply)
        if outcome == "refused":
            raise InputError(value)
        if outcome == "raised":
            raise CallFailedError("crash", f"raised {value}")
        return value

    def close(self) -> None:
        """End the process and all that it started. Those get a moment to tidy up."""
        descendants = []
        with suppress(psutil.Error):
            if self.running:
                descendants = psutil.Process(self._process.pid).children(recursive=True)
        if serve.CONFINEMENT in self._environment:
            # On this sign the process ends all its descendants, which it could not do once killed.
            with suppress(OSError):
                self._channel.outgoing.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_ENDING_SECONDS)
        self._process.kill()
        self._process.wait()
        for stop in (psutil.Process.terminate, psutil.Process.kill):
            for descendant in descendants:
                with suppress(psutil.Error):
                    stop(descendant)
            _, descendants = psutil.wait_procs(descendants, timeout=0.5)
        self._end_orphans()
        with suppress(OSError):
            self._channel.outgoing.close()

    def _end_orphans(self) -> None:
        """End what is left in the process's group, such as the children of a process that crashed.

        This is done only once, since the group's number may later be given to another. SIGTERM
        spares the resource tracker of `multiprocessing`, which frees shared memory and then ends.
        """
        if not self._group_ended and hasattr(os, "killpg"):
            self._group_ended = True
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGTERM)
