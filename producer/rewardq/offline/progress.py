"""Report progress and bad rows on stderr."""

from __future__ import annotations

import sys
import time

from rich import progress
from rich.console import Console

from rewardq.display.escaping import plain
from rewardq.display.phrases import counted
from rewardq.offline.layout import Layout
from rewardq.tables.reading import Inputs

_COMPLAINTS = 50
_PLACES = 11
_LOG_SECONDS = 10.0


class Progress:
    """Shows a progress bar on a terminal, and otherwise logs a line every ten seconds."""

    def __init__(self, inputs: Inputs, layout: Layout | None = None) -> None:
        self._inputs, self._layout = inputs, layout
        self._rows = self._unnamed = 0
        self._complaints: dict[str, tuple[list[str], int]] = {}  # by problem: its first places, and its rows
        self._log_at = time.monotonic() + _LOG_SECONDS
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            "rows",
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            disable=not sys.stderr.isatty(),
        )
        self._task = self._bar.add_task("", total=None)

    def __enter__(self) -> Progress:
        if not self._bar.disable:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()
        for places, rows in self._complaints.values():
            if rows > 1:
                named = "; ".join(place.removeprefix(places[0].rpartition(", ")[0] + ", ") for place in places[1:])
                say(f"{counted(rows - 1, 'more row')} like {places[0]}: {named}{'; ...' * (rows > len(places))}")
        if self._unnamed:
            say(f"and {counted(self._unnamed, 'more row')}")
        for warning in self._layout.unused_options() if self._rows and self._layout else ():
            say(warning)

    def advance(self) -> None:
        self._rows += 1
        expected = self._inputs.expected_rows()
        if not self._bar.disable:
            self._bar.update(self._task, completed=self._rows, total=expected)
        elif time.monotonic() >= self._log_at:
            self._log_at = time.monotonic() + _LOG_SECONDS
            say(f"rows done: {self._rows:,}" + (f" of about {expected:,}" if expected else ""))

    def complain(self, where: str, problem: str) -> None:
        """Name a problem once. Its other rows are counted at the end."""
        if problem in self._complaints:
            places, rows = self._complaints[problem]
            self._complaints[problem] = [*places, where][:_PLACES], rows + 1
        elif len(self._complaints) < _COMPLAINTS:
            self._complaints[problem] = [where], 1
            say(f"{where}: {problem}")
        else:
            self._unnamed += 1


def say(message: str) -> None:
    print(f"rewardq: {plain(message, keep='')}", file=sys.stderr, flush=True)
