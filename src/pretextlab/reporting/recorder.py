"""Logging to MLflow from a process of its own.

MLflow takes seconds to import, which that process spends beside the run. It also outlives a run
that is killed for long enough to close the run's record.
"""

import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Lock
from typing import Any

from pretextlab import progress
from pretextlab.errors import RunError


class Recorder:
    """Calls the methods of a `tracking.Tracker`. A failure shows at the next `ask`."""

    def __init__(self) -> None:
        # -P keeps the user's own files off the path.
        command = [sys.executable, "-P", "-m", "pretextlab.reporting.recorder_process"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.lock = Lock()

    def tell(self, method: str, *arguments: Any) -> None:
        self._send((method, arguments, False))

    def ask(self, method: str, *arguments: Any) -> Any:
        self._send((method, arguments, True))
        try:
            failure, answer = pickle.load(self.process.stdout)  # type: ignore[arg-type]
        except EOFError:
            failure = "The process that logs to MLflow has died."
        if failure:
            raise RunError(failure)
        return answer

    @contextmanager
    def following(self, child: Callable[[], str]) -> Iterator[None]:
        """Log a training's losses and pictures as it runs, under the run that `child` names."""

        def forward(event: progress.Event) -> None:
            if isinstance(event, progress.Losses):
                self.tell("log_losses", child(), event.step, event.values)
            elif isinstance(event, progress.Picture):
                self.tell("log_picture", child(), event.name, event.step, event.pixels)
            elif isinstance(event, progress.Facts):
                self.tell("log_facts", child(), event.values)

        with progress.listening(forward):
            yield

    def stop(self) -> None:
        with suppress(OSError):
            self.process.stdin.close()  # type: ignore[union-attr]
        self.process.wait()
        self.process.stdout.close()  # type: ignore[union-attr]

    def _send(self, message: tuple[str, tuple[Any, ...], bool]) -> None:
        with self.lock, suppress(BrokenPipeError):
            self.process.stdin.write(pickle.dumps(message))  # type: ignore[union-attr]
            self.process.stdin.flush()  # type: ignore[union-attr]


_ready: list[Recorder] = []


def start_early() -> None:
    """Start the next run's recorder now. If it goes unused, it ends with this process."""
    _ready.append(Recorder())


@contextmanager
def recording() -> Iterator[Recorder]:
    """A record that is still open at the end is closed as failed, or as killed by Ctrl-C."""
    recorder = _ready.pop() if _ready else Recorder()
    try:
        yield recorder
    except Exception:
        recorder.tell("close", "FAILED")
        raise
    finally:
        recorder.stop()
