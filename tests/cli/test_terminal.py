"""The progress display, in a pseudo-terminal and in a file."""

import logging
import os
import pty
import sys
import termios
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

from lab import eventually

from pretextlab import progress
from pretextlab.cli import terminal


def test_it_names_the_innermost_work_of_each_branch_and_counts_the_outer():
    display = terminal.ProgressDisplay()

    def branch():
        with progress.working_on("learn\x1b[2J psi"):
            progress.advance("Fitting ridge", 120, 300)
            return display.line()

    with progress.listening(display), progress.working_on("Running the sweep"):
        progress.advance("Points", 3, 8)
        beside = copy_context()
        with progress.working_on("evaluate raw"), ThreadPoolExecutor() as pool:
            line = pool.submit(beside.run, branch).result()
        assert display.line().endswith("  Running the sweep (Points 3 of 8)")
    assert line.endswith(r"  Points 3 of 8 | evaluate raw | learn\x1b[2J psi (Fitting ridge 40%)")
    assert display.line() == ""
    display.close()


def test_in_a_terminal_only_warnings_and_waits_stay(monkeypatch):
    screen, device = pty.openpty()
    termios.tcsetwinsize(device, (24, 30))
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(logging.getLogger("pretextlab"), "propagate", True)
    with os.fdopen(device, "w") as stderr, os.fdopen(screen, "rb", 0) as shown:
        monkeypatch.setattr(sys, "stderr", stderr)
        with terminal.showing_progress(), progress.working_on("learn " + "long" * 20):
            written = shown.read(1000)
            logging.getLogger("pretextlab.tasks").info("learn psi: 1.0 s")
            logging.getLogger("pretextlab.ridge.solvers").info("Ridge: solver 'dual'.")
            logging.getLogger("pretextlab.execution.gpu").info("Waiting for the GPU.")
            logging.getLogger("pretextlab.ridge").warning("No convergence.")
        terminal.say("End.")
        while b"End.\r\n" not in written:
            written += shown.read(1000)
    lines = [line.split("\r\x1b[K") for line in written.decode().split("\r\n")]
    assert "learn long" in lines[0][1] and len(lines[0][1]) == 29
    left = [line[-1] for line in lines]
    assert left == ["Waiting for the GPU.", "Warning: No convergence.", "End.", ""]


def test_a_file_gets_plain_lines_and_only_when_the_work_lasts(monkeypatch, capsys):
    monkeypatch.setattr(logging.getLogger("pretextlab"), "propagate", True)
    with terminal.showing_progress(), progress.working_on("quick"):
        progress.advance("Reading", 1, 2)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(terminal, "SECONDS_BETWEEN_LOG_LINES", 0.01)
    with terminal.showing_progress(), progress.working_on("slow"):
        written = eventually(lambda: capsys.readouterr().err)
    assert written.splitlines()[0].endswith("  slow") and "\x1b" not in written
