"""How a library step becomes a Prefect task."""

import functools
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from prefect import Task, get_run_logger, task
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.runtime import task_run

from pretextlab import progress
from pretextlab.errors import TransientError
from pretextlab.store.store import Ref

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
RETRY_SECONDS = [2.0, 15.0]
PROGRESS_SECONDS = 5.0
logger = logging.getLogger("pretextlab.tasks")


def timeout_seconds() -> float:
    return 3600 * float(os.environ.get("PRETEXTLAB_TIMEOUT_HOURS", "72"))


def may_pass(error: object) -> bool:
    """Lost connections are worth a retry. Bad input, a full disk and our own bugs are not."""
    names = {kind.__name__ for kind in type(error).__mro__}
    # By name, so that Dask and botocore need not be imported.
    return isinstance(error, TransientError) or not names.isdisjoint(
        {"ConnectionError", "CommClosedError", "HTTPClientError"}
    )


def step_task(step: Callable[Arguments, Result]) -> Task[Arguments, Result]:
    """The store does the caching: Prefect's own cannot tell that an entry is gone or damaged."""

    @functools.wraps(step)
    def run(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        started = time.monotonic()
        with shown_in_prefect():
            result = step(*arguments, **named)
            if isinstance(result, Ref):
                took = (
                    f"{time.monotonic() - started:.1f} s" if result.computed else "from the store"
                )
                logger.info("%s: %s", task_run.name, took)
        return result

    as_task = task(
        name=step.__name__,
        task_run_name=step.__name__,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(RETRY_SECONDS),
        retry_delay_seconds=RETRY_SECONDS,
        retry_condition_fn=lambda _task, _run, state: may_pass(state.data),
    )
    return as_task(run)


class _Forward(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self.run_logger = get_run_logger()

    def emit(self, record: logging.LogRecord) -> None:
        self.run_logger.log(record.levelno, "%s", record.getMessage())


class _Bars:
    """A progress artifact for each kind of work that lasts."""

    def __init__(self) -> None:
        self.last = time.monotonic()
        self.artifacts: dict[str, Any] = {}

    def __call__(self, event: progress.Event) -> None:
        if not isinstance(event, progress.Advance) or not event.total:
            return
        known: UUID | None = self.artifacts.get(event.label)
        ended = known and event.done >= event.total
        if ended or time.monotonic() - self.last > PROGRESS_SECONDS:
            self.last, percent = time.monotonic(), 100 * event.done / event.total
            # Progress is not worth a failed run.
            with suppress(Exception):
                if known:
                    update_progress_artifact(known, percent)
                else:
                    self.artifacts[event.label] = create_progress_artifact(
                        percent, description=event.label
                    )


@contextmanager
def shown_in_prefect() -> Iterator[None]:
    """Send the library's log and progress to the page of the current run."""
    library, handler = logging.getLogger("pretextlab"), _Forward()
    if library.getEffectiveLevel() > logging.INFO:
        library.setLevel(logging.INFO)
    library.addHandler(handler)
    try:
        with progress.listening(_Bars()):
            yield
    finally:
        library.removeHandler(handler)
