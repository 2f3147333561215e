"""Messages and progress on standard error, and tables on standard output."""

import logging
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, RLock, Thread
from typing import TYPE_CHECKING

from rich.cells import cell_len, set_cell_size

from pretextlab import progress
from pretextlab.progress import Activity, Advance

if TYPE_CHECKING:
    from pretextlab.reporting.tables import TextTable

SECONDS_BETWEEN_FRAMES = 0.2
SECONDS_BETWEEN_LOG_LINES = 60.0
# Their lines tell of each step and each choice of a solver, and go only to Prefect's log.
ROUTINE_LOGGERS = ("pretextlab.tasks", "pretextlab.ridge")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_ERASE = "\r\x1b[K"
_writing = RLock()  # to standard error


def plain(text: str) -> str:
    """`text` with its control characters spelled out, so that it cannot steer the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def say(text: str) -> None:
    """Print a line to standard error. The progress display moves below it."""
    _write(f"{_ERASE if _is_terminal() else ''}{plain(text)}\n")


def print_table(table: "TextTable") -> None:
    lines = [[plain(cell) for cell in line] for line in (table.header, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    print(f"\n{plain(table.title)}")
    for first, *rest in lines:
        cells = zip(rest, widths[1:], strict=True)
        right = (" " * (width - cell_len(cell)) + cell for cell, width in cells)
        print("  ".join(["", set_cell_size(first, widths[0]), *right]))
    if table.caption:
        print(f"  {table.caption}")


class ProgressDisplay:
    """A progress listener that shows the time so far and the work in hand, on one line.

    In a terminal the line is redrawn in place, and erased when no work is left. Anywhere else a
    new line is printed once in a while.
    """

    def __init__(self) -> None:
        self._is_live, self._started = _is_terminal(), time.monotonic()
        self._activities: list[Activity] = []
        self._advances: dict[Activity | None, Advance] = {}
        """Each activity's latest, while it is unfinished. None is for work outside any."""
        self._is_drawn = False
        self._closed = Event()
        self._drawing = Thread(target=self._draw_until_closed, daemon=True)

    def __call__(self, event: progress.Event) -> None:
        with _writing:
            if isinstance(event, progress.ActivityStarted):
                self._activities.append(event.activity)
            elif isinstance(event, progress.ActivityEnded):
                self._activities.remove(event.activity)
                self._advances.pop(event.activity, None)
            elif isinstance(event, Advance) and event.label:
                self._note(event, progress.current_activity())
            if not (self._activities or self._advances):
                self._erase()
            elif self._drawing.ident is None:
                self._drawing.start()

    def line(self) -> str:
        """Such as "0:42  Points 3 of 8 | learn psi (Fitting ridge 40%) | evaluate raw"."""
        parents = {None, *(activity.parent for activity in self._activities)}
        parts = []
        for activity in [None, *self._activities]:
            advance = self._advances.get(activity)
            if activity and activity not in parents:
                parts.append(f"{activity.title} ({_text(advance)})" if advance else activity.title)
            elif advance:
                parts.append(_text(advance))
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        work = " ".join(plain(" | ".join(dict.fromkeys(parts))).split())
        return f"{minutes}:{seconds:02}  {work}" if work else ""

    def close(self) -> None:
        with _writing:
            self._closed.set()
            self._erase()

    def _note(self, advance: Advance, activity: Activity | None) -> None:
        if 0 < advance.total <= advance.done:
            self._advances.pop(activity, None)
        # Without a total or an activity, nothing would ever say that the work has ended.
        elif advance.total or activity:
            self._advances[activity] = advance

    def _draw_until_closed(self) -> None:
        pause = SECONDS_BETWEEN_FRAMES if self._is_live else SECONDS_BETWEEN_LOG_LINES
        while not self._closed.wait(pause):
            with _writing:
                if self._closed.is_set() or not (line := self.line()):
                    continue
                if self._is_live:
                    # A line that wraps could not be erased.
                    width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
                    _write(_ERASE + set_cell_size(line, width - 1).rstrip())
                    self._is_drawn = True
                else:
                    say(line)

    def _erase(self) -> None:
        if self._is_drawn:
            _write(_ERASE)
            self._is_drawn = False


class _Messages(logging.Handler):
    """Prints warnings, and news such as a wait for a worker."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            say(f"Warning: {record.getMessage()}")
        elif not record.name.startswith(ROUTINE_LOGGERS):
            say(record.getMessage())


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show the library's progress and messages. It takes over the log, so it is for commands."""
    library = logging.getLogger("pretextlab")
    library.addHandler(_Messages())
    library.setLevel(logging.INFO)
    library.propagate = False
    display = ProgressDisplay()
    try:
        with progress.listening(display):
            yield
    finally:
        display.close()


def _text(advance: Advance) -> str:
    if not advance.total:
        return f"{advance.label} {advance.done:,.0f}"
    if advance.total <= 100:
        return f"{advance.label} {advance.done:.0f} of {advance.total:.0f}"
    return f"{advance.label} {advance.done / advance.total:.0%}"


def _is_terminal() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


def _write(text: str) -> None:
    with _writing:
        print(text, end="", file=sys.stderr, flush=True)
