"""The one runner of many experiments. One that fails leaves the others running."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Generic, TypeVar

from pydantic import JsonValue

from pretextlab import progress
from pretextlab.errors import message_of
from pretextlab.execution.stopping import StoppedError
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.tracking.recorder import Recorder

Found = TypeVar("Found")


@dataclass(frozen=True)
class GridJob(Generic[Found]):
    """A point of a sweep, or a data set of a benchmark."""

    name: str
    settings: dict[str, JsonValue]
    """What tells it from the others."""
    work: Callable[[], Found]


@dataclass(frozen=True)
class JobFailure:
    name: str
    message: str

    def __str__(self) -> str:
        return f"{self.name}: {self.message}"


def run_grid(
    run: Executor,
    label: str,
    jobs: Sequence[GridJob[Found]],
    recorder: Recorder | None,
    log: Callable[[Recorder, GridJob[Found], Found], None],
) -> list[Found | JobFailure]:
    """Run the jobs side by side, and return their results in order. Shared steps run once.

    Args:
        label: What the progress display calls the jobs.
        recorder: If there is one, it gets a failed child run for each job that fails.
        log: Logs the result of any other job to the recorder, as soon as the job ends.
    """
    ended, one_at_a_time = 0, Lock()

    def run_job(job: GridJob[Found]) -> Found | JobFailure:
        nonlocal ended
        result: Found | JobFailure
        try:
            with run.for_job(job.name):
                result = job.work()
        except StoppedError:
            raise
        except Exception as error:
            result = JobFailure(job.name, message_of(error))
        with one_at_a_time:
            if recorder and isinstance(result, JobFailure):
                recorder.log_child(job.name, job.settings, failure=result.message)
            elif recorder and not isinstance(result, JobFailure):
                log(recorder, job, result)
            progress.advance(label, ended := ended + 1, len(jobs))
        return result

    progress.advance(label, 0, len(jobs))
    return run.each(run_job, jobs)
