"""A run in MLflow: a parent with the spec and the files, and a named child for each curve."""

import json
import logging
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from filelock import Timeout
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run
from mlflow.exceptions import MlflowException

from pretextlab.endpoints.addresses import tracking_uri
from pretextlab.errors import InputError, TransientError, message_of
from pretextlab.spec.overlay import flattened
from pretextlab.store.runs import SUMMARY, read_summary, runs_folder, save_summary
from pretextlab.tracking.database import experiment_id, open_client
from pretextlab.tracking.links import COMPARED_TAG, VIEW_TAG, mlflow_view, view_state
from pretextlab.tracking.pending import Pending, pending_records
from pretextlab.urls import without_password

log = logging.getLogger(__name__)
RUN_TAG = "pretextlab.run"
PARENT_TAG = "mlflow.parentRunId"
MAX_PARAMETER = 6000


class Tracker:
    """Makes a record's calls, from the first.

    MLflow may have some already. So runs are looked up before they are made, and a metric keeps
    its own time, by which MLflow knows a repeat.
    """

    def __init__(self, record: Pending) -> None:
        if not record.is_for_this_server:
            raise TransientError("it goes to another server than MLflow's present one")
        self.client, self.record, self.sent = open_client(tracking_uri()), record, 0
        self.children: dict[str, str] = {}
        self.ended: set[str] = set()

    def catch_up(self) -> None:
        for call in self.record.calls[self.sent :]:
            self.now = call.milliseconds
            getattr(self, call.method)(*call.arguments)
            self.sent += 1

    def start(self, name: str, run: str, settings: dict[str, Any], data: dict[str, Any]) -> None:
        self.experiment, self.run = experiment_id(self.client, name), run
        known = {
            (found.data.tags.get(PARENT_TAG), found.info.run_name): str(found.info.run_id)
            for found in self._runs()
        }
        versions = {f"version.{package}": it for package, it in self.record.versions.items()}
        self.parent = known.get((None, run)) or self._create(run, versions)
        self.children = {key[1]: run_id for key, run_id in known.items() if key[0] == self.parent}
        self.client.log_batch(self.parent, params=_parameters(settings))
        if data:
            source = json.dumps({"uri": data["title"]})
            dataset = Dataset(data["title"][:200], data["digest"], "local", source)
            context = [InputTag("mlflow.data.context", "training")]
            self.client.log_inputs(self.parent, [DatasetInput(dataset, context)])

    def log_losses(self, child: str, step: int, values: dict[str, float]) -> None:
        self.client.log_batch(self._child(child), self._metrics(values, step))

    def log_picture(self, child: str, name: str, step: int, pixels: list[Any]) -> None:
        image = np.array(pixels, np.uint8)
        self.client.log_image(self._child(child), image, f"{name}/{step:07d}.png")

    def log_facts(self, child: str, facts: dict[str, float | str]) -> None:
        for key, value in facts.items():
            self.client.set_tag(self._child(child), key, value)

    def log_child(
        self,
        child: str,
        settings: dict[str, Any],
        curves: list[dict[str, Any]],
        numbers: dict[str, Any],
        failure: str | None = None,
    ) -> None:
        """Curves share a key and step by the number of labels, so that they overlay."""
        metrics = self._metrics(numbers)
        for point in curves:
            key, labels = point["metric"], point["n_labels"]
            metrics += self._metrics({key: point["mean"], f"stderr/{key}": point["stderr"]}, labels)
            # Tables show a metric's last step only.
            metrics += self._metrics({f"{key}_at/{labels}": point["mean"]})
        run_id = self._child(child)
        self.client.log_batch(run_id, metrics, _parameters(settings))
        if failure:
            self.client.set_tag(run_id, "mlflow.note.content", failure[:4000])
            self.client.set_tag(run_id, COMPARED_TAG, "yes")
        self.client.set_terminated(run_id, "FAILED" if failure else "FINISHED", self.now)
        self.ended.add(child)

    def log_compared(
        self, child: str, settings: dict[str, Any], curves: list[dict[str, Any]]
    ) -> None:
        # In a sweep without seeds, a point's own run is already this curve.
        if child not in self.ended:
            self.log_child(child, settings, curves, {})
        self.client.set_tag(self.children[child], COMPARED_TAG, "yes")

    def log_folder(self, description: str) -> None:
        """The run's files, and in its summary where they went."""
        self.client.set_tag(self.parent, "mlflow.note.content", description[:7000])
        folder = runs_folder() / self.run
        # It may have been deleted while the record waited.
        if not (folder / SUMMARY).is_file():
            return
        view = mlflow_view(self.experiment, self.parent)
        where = {"mlflow_run_id": self.parent, "mlflow_view": view}
        save_summary(folder, read_summary(folder) | where)
        for path in folder.iterdir():
            if path.is_file():
                self.client.log_artifact(self.parent, str(path))
        if (folder / "model").is_dir():
            from pretextlab.tracking.mlflow_model import log_model

            log_model(self.client, self.parent, folder / "model")

    def save_view(self, metrics: list[str], columns: list[str], is_sweep: bool) -> None:
        state = view_state(self.parent, metrics, columns, is_sweep)
        self.client.set_experiment_tag(self.experiment, VIEW_TAG + self.parent, state)

    def close(self, status: str) -> None:
        ours = {self.parent, *self.children.values()}
        for run in list(self._runs()):
            if (run_id := run.info.run_id) not in ours:
                # The server made it, and its answer was lost.
                self.client.delete_run(run_id)
            elif run.info.status == "RUNNING" and run_id != self.parent:
                self.client.set_terminated(run_id, status, self.now)
        self.client.set_terminated(self.parent, status, self.now)

    def _runs(self) -> Iterator[Run]:
        wanted, token = f"tags.`{RUN_TAG}` = '{self.run}'", None
        while True:
            page = self.client.search_runs([self.experiment], wanted, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def _create(self, name: str, tags: dict[str, str]) -> str:
        run = self.client.create_run(self.experiment, self.now, tags | {RUN_TAG: self.run}, name)
        return str(run.info.run_id)

    def _child(self, name: str) -> str:
        if name not in self.children:
            self.children[name] = self._create(name, {PARENT_TAG: self.parent})
        return self.children[name]

    def _metrics(self, values: dict[str, Any], step: int = 0) -> list[Metric]:
        # Infinity is stored wrong.
        return [
            Metric(_key(key), float(value), self.now, int(step))
            for key, value in values.items()
            if isinstance(value, int | float) and math.isfinite(value)
        ]


def close_abandoned_runs() -> None:
    """Send the records that wait for this server. That of a killed run ends as KILLED."""
    for record in pending_records():
        with suppress(Timeout), record.lock.acquire(blocking=False):
            tracker = Tracker(record)
            try:
                # Another process may just have sent it.
                with suppress(FileNotFoundError):
                    record.read()
                record.end()
                tracker.catch_up()
                record.remove()
            except Exception as error:
                log.warning("%s has not reached MLflow: %s.", record.path, cause_of(error))
                if tracker.sent and is_refusal(error):
                    give_up(record, tracker)


def is_refusal(error: Exception) -> bool:
    """Whether no later try would do better. A wrong password may yet be put right."""
    if isinstance(error, MlflowException):
        return bool(error.error_code == "INVALID_PARAMETER_VALUE")
    return isinstance(error, InputError)


def give_up(record: Pending, tracker: Tracker | None) -> None:
    with suppress(Exception):
        if tracker:
            tracker.close("FAILED")
    record.remove()


def cause_of(error: Exception) -> str:
    text = without_password(message_of(error))
    if isinstance(error, MlflowException):
        text = without_password(str(error.message))[:300]
    # An outage's message goes on to a remedy, and here there is nothing to do.
    return text.partition(". Start it")[0].partition("\n")[0].rstrip(".")


def _key(name: str) -> str:
    return re.sub(r"[^\w./ -]", "_", name)[:250]


def _parameters(settings: dict[str, Any]) -> list[Param]:
    return [
        Param(_key(key), (value if isinstance(value, str) else json.dumps(value))[:MAX_PARAMETER])
        for key, value in flattened(settings).items()
    ]
