"""Logging to MLflow from a process of its own.

MLflow takes seconds to import, which that process spends beside the run. It also outlives a run
that is killed for long enough to close the run's record. While the server is down, the record
waits in the home (see `pending`).
"""

import json
import logging
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import Any

from pretextlab import progress
from pretextlab.errors import RunError
from pretextlab.store.runs import read_summary, save_summary

log = logging.getLogger(__name__)
# A server that does not answer a health check for so long is not waited for.
SECONDS_OF_PATIENCE = 15


class Recorder:
    """Calls the methods of a `tracking.Tracker`. A failure shows in `finish`."""

    def __init__(self) -> None:
        # -P keeps the user's own files off the path.
        command = [sys.executable, "-P", "-m", "pretextlab.tracking.recorder_process"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.process.stdin and self.process.stdout
        self._calls, self._answer, self._lock = self.process.stdin, self.process.stdout, Lock()

    def tell(self, method: str, *arguments: Any) -> None:
        """The arguments are JSON's types, or NumPy's."""
        call = [method, arguments, int(time.time() * 1000)]
        line = json.dumps(call, default=lambda value: value.tolist())
        with self._lock, suppress(BrokenPipeError):
            if not self._calls.closed:
                self._calls.write(f"{line}\n".encode())
                self._calls.flush()

    def finish(self, summary: dict[str, Any], description: str, status: str) -> dict[str, Any]:
        """Log the run's folder, and close the record. Returns the summary, with where that is."""
        folder = Path(summary["folder"])
        # Whoever sends the record fills this in.
        save_summary(folder, summary | {"mlflow_view": ""})
        self.tell("log_folder", description)
        self.tell("close", status)
        if outcome := self.stop():
            cause, is_kept = outcome
            if not is_kept:
                save_summary(folder, summary)
                raise RunError(
                    f"Logging to MLflow failed: {cause}. The results are in {folder}, and the "
                    "same command logs them without computing them again."
                )
            log.warning(
                "MLflow does not have this run's record yet: %s. It is kept, and is sent by the "
                "next run or fit that reaches that server, or by `pretextlab up`.",
                cause,
            )
        saved = read_summary(folder)
        return summary | {key: saved[key] for key in ("mlflow_run_id", "mlflow_view")}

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

    def stop(self) -> tuple[str, bool] | None:
        """Why MLflow lacks the record, if it does, and whether the record is kept for later."""
        if self._answer.closed:
            return None
        with self._lock, suppress(OSError):
            self._calls.close()
        with self._answer:
            if cause := self._wait_while_answered():
                self.process.kill()
                self.process.wait()
                return cause, True
            outcome: tuple[str, bool] | None = json.loads(
                self._answer.read() or '["its process has died", false]'
            )
        return outcome

    def _wait_while_answered(self) -> str | None:
        """An upload may take long, but MLflow's client would wait minutes for a silent server."""
        from pretextlab.endpoints.addresses import tracking_uri
        from pretextlab.endpoints.network import is_http, why_unreachable

        while True:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(SECONDS_OF_PATIENCE)
                return None
            cause = is_http(uri := tracking_uri()) and why_unreachable(uri, SECONDS_OF_PATIENCE)
            if cause and self.process.poll() is None:
                return f"the server does not answer ({cause})"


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
