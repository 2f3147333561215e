"""The process behind `recorder.Recorder`.

It stores each entry that the run sends, and passes it on to MLflow. It does not end with its
parent: when the entries stop, for whatever reason, it closes the record and answers with None or
an `Undelivered`.
"""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress

from pretextlab.endpoints.addresses import tracking_uri
from pretextlab.endpoints.library_defaults import quiet_defaults
from pretextlab.execution.processes import ParentProcess, gc_paused
from pretextlab.tracking.entries import StartRun, TimedEntry, Undelivered
from pretextlab.tracking.pending import PendingRecord
from pretextlab.urls import is_web

SECONDS_BETWEEN_TRIES = 5


class _Receiver(threading.Thread):
    """Stores each entry at once, so that the run never waits for a slow server."""

    def __init__(self, lines: Iterable[str]) -> None:
        super().__init__(daemon=True)
        self._lines = lines
        self.record: PendingRecord | None = None
        self.arrived, self.ended = threading.Event(), threading.Event()

    def run(self) -> None:
        for timed in map(TimedEntry.from_json, self._lines):
            if isinstance(timed.entry, StartRun):
                self.record = PendingRecord(timed.entry.run_id)
                self.record.begin()
            if self.record:
                self.record.add(timed)
                self.arrived.set()
        if self.record:
            self.record.end()
        self.ended.set()
        self.arrived.set()


def import_mlflow(optional: Iterable[str] = ("pandas", "pyarrow", "scipy")) -> None:
    """Import it as if the libraries that its client can do without were not installed.

    They would take a fifth of this process's time.
    """
    hidden = [name for name in optional if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import mlflow
    except ImportError:  # This version insists on one of them, and is imported afresh.
        hidden += [name for name in sys.modules if name.partition(".")[0] == "mlflow"]
    for name in hidden:
        del sys.modules[name]
    if not is_web(tracking_uri()):  # Now, while the garbage collector is paused.
        import mlflow.store.tracking.sqlalchemy_store  # noqa: F401


def _deliver(receiver: _Receiver) -> Undelivered | None:
    """Send the entries as they arrive, and try again while the server is down and the run lasts."""
    with gc_paused():
        import_mlflow()
        from pretextlab.tracking import delivery

    for name in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with suppress(Exception):  # Those of other runs can wait.
        delivery.deliver_pending_records()
    sender, is_last = None, False
    while not is_last:
        receiver.arrived.wait()
        receiver.arrived.clear()
        is_last = receiver.ended.is_set()
        if not (record := receiver.record) or not record.entries:
            continue
        try:
            sender = sender or delivery.sender_of(record)
            sender.send_new_entries()
        except Exception as error:
            if delivery.is_refusal(error):
                receiver.ended.wait()
                delivery.give_up(record, sender)
                return Undelivered(delivery.cause_of(error), is_kept=False)
            if is_last:
                return Undelivered(delivery.cause_of(error), is_kept=record.is_stored)
            sender = None
            receiver.ended.wait(SECONDS_BETWEEN_TRIES)
            receiver.arrived.set()
    if receiver.record:
        receiver.record.remove()
    with suppress(Exception):  # The server may have come back since the start.
        delivery.deliver_pending_records()
    return None


def _exit_on_error(failure: threading.ExceptHookArgs) -> None:
    """Without its receiver, this process and the run would wait for ever."""
    threading.__excepthook__(failure)
    os._exit(1)


def main() -> None:
    # Ctrl-C reaches the whole group, and this process must stay to close the record.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent: ParentProcess[Undelivered | None, str] = ParentProcess()
    quiet_defaults()
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    threading.excepthook = _exit_on_error
    (receiver := _Receiver(parent)).start()
    parent.send(_deliver(receiver))
    # Nothing is left to flush, and unloading MLflow would keep the run waiting.
    os._exit(0)


if __name__ == "__main__":
    main()
