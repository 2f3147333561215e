"""The process behind `recorder.Recorder`. It reads calls until its parent's pipe closes.

It then prints, as JSON, why the record is not in MLflow and whether it is kept for later, or null.
"""

import gc
import json
import logging
import os
import signal
import sys
import threading
from contextlib import suppress

from pretextlab.endpoints.environment import quiet_defaults
from pretextlab.tracking.pending import Pending, PendingCall

SECONDS_BETWEEN_TRIES = 5


class _Receiver(threading.Thread):
    """A thread, so that the run never waits for a slow server, and each call is stored at once."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.record: Pending | None = None
        self.arrived, self.ended = threading.Event(), threading.Event()

    def run(self) -> None:
        for line in sys.stdin.buffer:
            if line.endswith(b"\n"):
                self._take(PendingCall(*json.loads(line)))
        if self.record:
            self.record.end()
        self.ended.set()
        self.arrived.set()

    def _take(self, call: PendingCall) -> None:
        if call.method == "start":
            self.record = Pending(call.arguments[1])
            self.record.begin()
        if self.record:
            self.record.add(call)
            self.arrived.set()


def _send(receiver: _Receiver) -> tuple[str, bool] | None:
    gc.disable()
    from pretextlab.tracking import mlflow_run as tracking

    gc.freeze()
    gc.enable()
    for name in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with suppress(Exception):  # They can wait for another run.
        tracking.close_abandoned_runs()
    tracker, is_last = None, False
    while not is_last:
        receiver.arrived.wait()
        receiver.arrived.clear()
        is_last = receiver.ended.is_set()
        if not (record := receiver.record) or not record.calls:
            continue
        try:
            tracker = tracker or tracking.Tracker(record)
            tracker.catch_up()
        except Exception as error:
            if tracking.is_refusal(error):
                receiver.ended.wait()
                tracking.give_up(record, tracker)
                return tracking.cause_of(error), False
            if is_last:
                return tracking.cause_of(error), record.is_stored
            tracker = None
            receiver.ended.wait(SECONDS_BETWEEN_TRIES)
            receiver.arrived.set()
    if receiver.record:
        receiver.record.remove()
    with suppress(Exception):  # The server may have come back since the start.
        tracking.close_abandoned_runs()
    return None


def main() -> None:
    # Ctrl-C reaches the whole group, and this process must stay to close the record.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    answer = os.dup(1)
    os.dup2(2, 1)
    quiet_defaults()
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    # Without its receiver, this process and the run would wait for ever.
    threading.excepthook = lambda failure: (threading.__excepthook__(failure), os._exit(1))
    (receiver := _Receiver()).start()
    outcome = _send(receiver)
    with suppress(BrokenPipeError):
        os.write(answer, json.dumps(outcome).encode())
    # Nothing is left to flush, and unloading MLflow would keep the run waiting.
    os._exit(0)


if __name__ == "__main__":
    main()
