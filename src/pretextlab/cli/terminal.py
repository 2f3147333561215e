"""Messages and progress on standard error, and results on standard output."""

import logging
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pretextlab import progress

if TYPE_CHECKING:
    from pretextlab.reporting.tables import TextTable

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_ERASE = "\r\x1b[K"
BAR_WIDTH = 20


def plain(text: str) -> str:
    """Users' text must not steer the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def say(text: str) -> None:
    print(_ERASE * sys.stderr.isatty() + plain(text), file=sys.stderr, flush=True)


def print_table(table: "TextTable") -> None:
    lines = [[plain(cell) for cell in line] for line in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print(f"\n{plain(table.title)}")
    for first, *rest in lines:
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        print("  ".join(["", first.ljust(widths[0]), *cells]))
    if table.caption:
        print(f"  {table.caption}")


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say("Warning: " * (record.levelno >= logging.WARNING) + record.getMessage())


class _Bar:
    """One line that is redrawn in a terminal. In a log, a new line now and then."""

    def __init__(self) -> None:
        self.live = sys.stderr.isatty()
        self.labels: set[str] = set()
        self.last = time.monotonic()

    def __call__(self, event: progress.Event) -> None:
        if not isinstance(event, progress.Advance):
            return
        if event.label not in self.labels:
            self.labels.add(event.label)
            self.last = time.monotonic()
        if self.live and 0 < event.total <= event.done:
            print(_ERASE, end="", file=sys.stderr, flush=True)
        elif time.monotonic() - self.last > (0.2 if self.live else 15):
            self.last = time.monotonic()
            text = f"{plain(event.label)}: {event.done:.0f}"
            if event.total:
                share = min(event.done / event.total, 1)
                bar = ("#" * round(BAR_WIDTH * share)).ljust(BAR_WIDTH, ".")
                text = f"[{bar}] {share:4.0%} {plain(event.label)[:50]}"
            line = f"{_ERASE}{text}" if self.live else f"{text}\n"
            print(line, end="", file=sys.stderr, flush=True)


@contextmanager
def showing_progress() -> Iterator[None]:
    library = logging.getLogger("pretextlab")
    library.addHandler(_Messages())
    library.setLevel(logging.INFO)
    library.propagate = False
    with progress.listening(_Bar()):
        yield
