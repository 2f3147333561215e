"""How a step of the pipeline becomes a Prefect task."""

import logging
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar, cast
from uuid import UUID

from prefect import get_run_logger, task
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE

from pretextlab import progress
from pretextlab.errors import TransientError
from pretextlab.pipeline.steps.executor import StepCall
from pretextlab.pipeline.steps.results import Stored

Result = TypeVar("Result")
RETRY_SECONDS = [2.0, 15.0]
PROGRESS_SECONDS = 5.0
logger = logging.getLogger("pretextlab.tasks")
# The logger of the innermost flow run or task run, whose page gets this context's events.
_run_logger: ContextVar[object] = ContextVar("run_logger")


def timeout_seconds() -> float:
    """How long a flow may run."""
    return 3600 * float(os.environ.get("PRETEXTLAB_TIMEOUT_HOURS", "72"))


def is_transient(error: object) -> bool:
    """Lost connections are worth a retry. Bad input, a full disk and our own bugs are not."""
    names = {kind.__name__ for kind in type(error).__mro__}
    # By name, so that Dask and botocore need not be imported.
    return isinstance(error, TransientError) or not names.isdisjoint(
        {"ConnectionError", "CommClosedError", "FutureCancelledError", "HTTPClientError"}
    )


def as_task(call: StepCall[Result]) -> Result:
    """Run one step as a task run of the current flow.

    The store does the caching: Prefect's own cannot tell that an entry is gone or damaged.
    """

    # Prefect draws its graph from the results that a task is given.
    def run(inputs: Sequence[Stored]) -> Result:
        started = time.monotonic()
        with shown_in_prefect():
            result = call.work()
            if isinstance(result, Stored):
                took = (
                    f"{time.monotonic() - started:.1f} s"
                    if result.ref.computed
                    else "from the store"
                )
                logger.info("%s: %s", call.title, took)
        return result

    prefect_task = task(
        name=call.step,
        task_run_name=call.title,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(RETRY_SECONDS),
        retry_delay_seconds=RETRY_SECONDS,
        retry_condition_fn=lambda _task, _run, state: is_transient(state.data),
    )
    return prefect_task(run)(call.inputs)


class _ProgressArtifacts:
    """A progress listener that keeps a bar on Prefect's page for each label that lasts."""

    def __init__(self) -> None:
        self.last = time.monotonic()
        self.artifacts: dict[str, UUID] = {}

    def __call__(self, event: progress.Event) -> None:
        if not isinstance(event, progress.Advance) or not event.total:
            return
        known = self.artifacts.get(event.label)
        ended = known and event.done >= event.total
        if ended or time.monotonic() - self.last > PROGRESS_SECONDS:
            self.last, percent = time.monotonic(), 100 * event.done / event.total
            # Progress is not worth a failed run.
            with suppress(Exception):
                if known:
                    update_progress_artifact(known, percent)
                else:
                    created = create_progress_artifact(percent, description=event.label)
                    self.artifacts[event.label] = cast(UUID, created)


@contextmanager
def shown_in_prefect() -> Iterator[None]:
    """Send the log and progress of this context to the page of the current run."""
    run_logger, artifacts = get_run_logger(), _ProgressArtifacts()

    def forward(event: progress.Event) -> None:
        # A flow hears its tasks' events too, and leaves those to them.
        if _run_logger.get() is not run_logger:
            return
        if isinstance(event, progress.Logged):
            run_logger.log(event.level, "%s", event.message)
        artifacts(event)

    progress.emit_the_log()
    token = _run_logger.set(run_logger)
    try:
        with progress.listening(forward):
            yield
    finally:
        _run_logger.reset(token)
