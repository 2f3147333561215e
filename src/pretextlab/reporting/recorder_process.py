"""The process behind `recorder.Recorder`. It reads calls until its parent's pipe closes."""

import gc
import logging
import os
import pickle
import signal
import sys
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any

from pretextlab.errors import InputError, RunError
from pretextlab.services.environment import quiet_defaults


def _receive(calls: "SimpleQueue[Any]") -> None:
    """In a thread, so that the run never waits for a slow server."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            calls.put(pickle.load(sys.stdin.buffer))
    calls.put(None)


def main() -> None:
    # Ctrl-C reaches the whole group, and this process must stay to close the record.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    calls: SimpleQueue[Any] = SimpleQueue()
    Thread(target=_receive, args=(calls,), daemon=True).start()
    quiet_defaults()
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    gc.disable()
    from pretextlab.reporting.tracking import Tracker

    gc.freeze()
    gc.enable()
    for name in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(name).setLevel(logging.ERROR)
    tracker, failure = None, None
    for method, arguments, wants_answer in iter(calls.get, None):
        answer = None
        try:
            if method == "start":
                tracker = Tracker(*arguments)
            elif tracker and method == "close":
                tracker.close("FAILED" if failure else arguments[0])
            elif tracker and not failure:
                answer = getattr(tracker, method)(*arguments)
        except (InputError, RunError) as error:
            failure = failure or str(error)
        except Exception as error:
            failure = failure or f"Logging to MLflow failed: {str(error).splitlines()[0][:300]}"
        if wants_answer:
            with suppress(BrokenPipeError):
                answers.write(pickle.dumps((failure, answer)))
                answers.flush()
    if tracker and tracker.open:
        with suppress(Exception):
            tracker.close("KILLED")
    # Nothing is left to flush, and unloading MLflow would keep the run waiting.
    os._exit(0)


if __name__ == "__main__":
    main()
