"""Trials done and time left, on standard error."""

import sys
import threading
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

_SECONDS_BETWEEN_LINES = 30.0


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Meter:
    """A bar on a terminal, else a line now and then. Silent until a trial needs computing."""

    def __init__(self, *, visible: bool) -> None:
        # The bar needs the escape codes that the command line strips from `sys.stderr`.
        stream = sys.__stderr__ if sys.stderr.isatty() else sys.stderr
        self._console = Console(file=stream, quiet=not visible, highlight=False)
        self._bar = Progress(
            BarColumn(),
            TextColumn("{task.description}"),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            refresh_per_second=2,
            disable=not self._console.is_interactive,
        )
        self._task = self._bar.add_task("")
        self._lock = threading.Lock()
        self._trials = self._done = 0
        self._cost = self._cost_done = 0.0
        self._began = self._last_line = 0.0

    def expect(self, cost: float) -> None:
        with self._lock:
            if not self._trials:
                self._began = self._last_line = monotonic()
                self._bar.start()
            self._trials += 1
            self._cost += cost
            self._show()

    def advance(self, cost: float) -> None:
        with self._lock:
            self._done += 1
            self._cost_done += cost
            self._show()

    def close(self) -> None:
        if not self._bar.disable:  # Rich would print an empty line.
            self._bar.stop()

    def _show(self) -> None:
        now = monotonic()
        text = f"{self._done} of {self._trials} trials done"
        if self._cost_done and self._done < self._trials:
            left = (now - self._began) * (self._cost - self._cost_done) / self._cost_done
            text += f", about {_duration(left)} left"
        self._bar.update(self._task, description=text, completed=self._cost_done, total=self._cost)
        if self._bar.disable and now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            self._console.print(text)
