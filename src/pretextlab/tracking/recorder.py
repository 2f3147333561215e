"""What a run logs to MLflow through: a `Recorder`, which has a process of its own.

MLflow takes seconds to import, which that process spends beside the run. It also outlives a run
that is killed for long enough to close the run's record. While the server is down, the record
waits in the home (see `pending`).
"""

import logging
import subprocess
import time
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Protocol

from pretextlab import progress
from pretextlab.endpoints.addresses import tracking_uri
from pretextlab.endpoints.network import why_unreachable
from pretextlab.errors import RunError
from pretextlab.evaluation.metrics import METRICS
from pretextlab.execution.processes import ChildProcess
from pretextlab.tracking import entries
from pretextlab.tracking.entries import Entry, Parameters, TimedEntry, Undelivered
from pretextlab.tracking.location import MlflowLocation, read_location, write_location
from pretextlab.urls import is_web

log = logging.getLogger(__name__)
# A server that does not answer a health check for so long is not waited for.
SECONDS_OF_PATIENCE = 15


class DataId(Protocol):
    """What names a data set in MLflow."""

    @property
    def title(self) -> str: ...
    @property
    def digest(self) -> str: ...


class ScoredPoint(Protocol):
    """A method's score with one number of labels."""

    @property
    def metric(self) -> str: ...
    @property
    def n_labels(self) -> int: ...
    @property
    def mean(self) -> float | None: ...
    @property
    def stderr(self) -> float | None: ...


class Recorder:
    """Logs one run: `start` first, and `close` last.

    Any thread may log. Only `close` waits for MLflow, and only `close` reports a failure.
    """

    def __init__(self) -> None:
        self._child: ChildProcess[str, Undelivered | None] = ChildProcess(
            "pretextlab.tracking.recorder_process", {"OPENBLAS_NUM_THREADS": "1"}
        )
        self.process = self._child.process
        self._is_stopped = False
        self._losses: set[tuple[str, int, frozenset[str]]] = set()

    def start(
        self, name: str, run_id: str, settings: Parameters, data: DataId | None = None
    ) -> None:
        """Create the parent run `run_id` in the MLflow experiment `name`."""
        logged: entries.LoggedData = {"title": data.title, "digest": data.digest} if data else {}
        self.add(entries.StartRun(name, run_id, settings, logged))

    def log_tags(self, tags: dict[str, str]) -> None:
        """Set tags of the parent run."""
        self.add(entries.LogTags(tags))

    def log_child(
        self,
        name: str,
        settings: Parameters,
        *,
        curves: Iterable[ScoredPoint] = (),
        numbers: Mapping[str, float | None] | None = None,
        failure: str | None = None,
    ) -> None:
        """Log the results of a child run, and end it.

        Args:
            name: Names the child run.
            settings: Its parameters.
            curves: Metrics whose step is the number of labels, so that those of all children
                overlay.
            numbers: Metrics with one value. None and infinity are left out.
            failure: Why it failed, if it did.
        """
        self.add(entries.LogChild(name, settings, _points(curves), numbers or {}, failure))

    def log_compared(self, name: str, settings: Parameters, curves: Iterable[ScoredPoint]) -> None:
        """Show this child run in a sweep's saved view. It is logged first, unless it has been."""
        self.add(entries.LogCompared(name, settings, _points(curves)))

    def save_view(
        self,
        metrics: Sequence[str],
        *,
        parameters_shown: Sequence[str],
        metrics_shown: Sequence[str],
        is_sweep: bool = False,
    ) -> None:
        """Save a page of MLflow's UI: a chart for each of `metrics`, and a table of the children.

        Args:
            parameters_shown: The parameters that are columns of the table.
            metrics_shown: The metrics that are.
            is_sweep: Show only the children of `log_compared`, and those that failed.
        """
        columns = [f"params.`{name}`" for name in parameters_shown]
        columns += [f"metrics.`{name}`" for name in metrics_shown]
        self.add(entries.SaveView(list(metrics), columns, is_sweep))

    def log_event(self, child: str, event: progress.Event) -> None:
        """Log a training's losses, picture or facts. Losses that the child has are left out."""
        if isinstance(event, progress.Losses):
            # A figure such as `accuracy` would land in the learning curve of that name.
            figures = event.values.items()
            named = {f"training/{key}" if key in METRICS else key: it for key, it in figures}
            if (logged := (child, event.step, frozenset(named))) not in self._losses:
                self._losses.add(logged)
                self.add(entries.LogLosses(child, event.step, named))
        elif isinstance(event, progress.Picture):
            self.add(entries.LogPicture(child, event.name, event.step, event.pixels.tolist()))
        elif isinstance(event, progress.Facts):
            self.add(entries.LogFacts(child, event.values))

    def following(
        self, child: Callable[[], str], without_losses: Container[str] = ()
    ) -> AbstractContextManager[None]:
        """Log the events of the block as they happen, under the run that `child` names.

        `without_losses` names the runs whose losses are not logged yet.
        """

        def forward(event: progress.Event) -> None:
            if not (isinstance(event, progress.Losses) and child() in without_losses):
                self.log_event(child(), event)

        return progress.listening(forward)

    def close(self, folder: Path, description: str, *, failed: bool = False) -> MlflowLocation:
        """Log the run's finished folder, end the run, and wait until MLflow has it all.

        Returns:
            Where MLflow has the run, which is also written into the folder's summary.json. While
            the server is down, its `run_id` is None.

        Raises:
            RunError: MLflow refused the record, or it could be neither sent nor kept.
        """
        write_location(folder, MlflowLocation())
        self.add(entries.LogFolder(description))
        self.add(entries.CloseRun("FAILED" if failed else "FINISHED"))
        if undelivered := self.stop():
            if not undelivered.is_kept:
                write_location(folder, None)
                raise RunError(
                    f"Logging to MLflow failed: {undelivered.cause}. The results are in {folder}, "
                    "and the same command logs them without computing them again."
                )
            log.warning(
                "MLflow does not have this run's record yet: %s. It is kept, and is sent by the "
                "next run or fit that reaches that server, or by `pretextlab up`.",
                undelivered.cause,
            )
        return read_location(folder)

    def add(self, entry: Entry) -> None:
        """Append an entry to the record."""
        self._child.send(TimedEntry(entry, int(time.time() * 1000)).to_json())

    def stop(self) -> Undelivered | None:
        """Wait for the process to send what it has and end. Returns None if all has arrived."""
        if self._is_stopped:
            return None
        self._is_stopped = True
        self._child.stop_sending()
        if silence := self._wait_while_server_answers():
            self._child.kill()
        answers = list(self._child)
        if silence:
            return Undelivered(silence, is_kept=True)
        return answers[0] if answers else Undelivered("its process has died", is_kept=False)

    def _wait_while_server_answers(self) -> str | None:
        """Returns None once the process has ended, or else why it is not worth waiting for.

        An upload may take long, but MLflow's client would wait minutes for a silent server.
        """
        while True:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(SECONDS_OF_PATIENCE)
                return None
            cause = is_web(uri := tracking_uri()) and why_unreachable(uri, SECONDS_OF_PATIENCE)
            if cause and self.process.poll() is None:
                return f"the server does not answer ({cause})"


_started_early: list[Recorder] = []


def start_early() -> None:
    """Start the next run's recorder now. If it goes unused, it ends with this process."""
    _started_early.append(Recorder())


@contextmanager
def recording() -> Iterator[Recorder]:
    """A recorder for one run, which an error in the block ends as FAILED, and Ctrl-C as KILLED."""
    recorder = _started_early.pop() if _started_early else Recorder()
    try:
        yield recorder
    except Exception:
        recorder.add(entries.CloseRun("FAILED"))
        raise
    finally:
        recorder.stop()


def _points(curves: Iterable[ScoredPoint]) -> list[entries.LoggedPoint]:
    return [
        {"metric": one.metric, "n_labels": one.n_labels, "mean": one.mean, "stderr": one.stderr}
        for one in curves
    ]
