"""A run in MLflow: a parent with the spec and the files, and a named child for each curve."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import assert_never

import numpy as np
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag

from pretextlab.parts.overlay import flattened
from pretextlab.store.runs import SUMMARY, SUSPECTS, runs_folder
from pretextlab.tracking import entries
from pretextlab.tracking.database import experiment_id, search_all_runs
from pretextlab.tracking.links import COMPARED_TAG, VIEW_TAG, mlflow_view, view_state
from pretextlab.tracking.location import MlflowLocation, write_location
from pretextlab.tracking.pending import PendingRecord

RUN_TAG = "pretextlab.run"
PARENT_TAG = "mlflow.parentRunId"
DESCRIPTION_TAG = "mlflow.note.content"
MAX_PARAMETER = 6000
MAX_TAG = 8000


class RecordSender:
    """Turns the entries of a record into calls to MLflow, from the first entry on.

    An earlier try may have sent some of them already. So runs are looked up before they are made,
    and a metric keeps its entry's time, by which MLflow knows a repeat.

    Attributes:
        sent: How many of the entries MLflow has taken.
    """

    def __init__(self, client: MlflowClient, record: PendingRecord) -> None:
        self._client, self._record, self.sent = client, record, 0
        self._children: dict[str, str] = {}  # from a child's name to MLflow's id
        self._ended: set[str] = set()
        self._losses: dict[str, list[Metric]] = {}  # not sent yet, by MLflow's id

    def send_new_entries(self) -> None:
        new = self._record.entries[self.sent :]
        for timed, after in zip_longest(new, new[1:]):
            self._now = timed.milliseconds
            self._send(timed.entry)
            self.sent += 1
            # A stored training's epochs come all at once, and a request for each would be slow.
            if not (after and isinstance(after.entry, entries.LogLosses)):
                while self._losses:
                    self._client.log_batch(*self._losses.popitem())

    def close(self, status: entries.RunStatus) -> None:
        """End the parent run, and the children that are still open."""
        ours = {self._parent, *self._children.values()}
        for run in list(self._runs()):
            if (run_id := run.info.run_id) not in ours:
                # The server made it, and its answer was lost.
                self._client.delete_run(run_id)
            elif run.info.status == "RUNNING" and run_id != self._parent:
                self._client.set_terminated(run_id, status, self._now)
        self._client.set_terminated(self._parent, status, self._now)

    def _send(self, entry: entries.Entry) -> None:
        client = self._client
        match entry:
            case entries.StartRun():
                self._start(entry)
            case entries.LogTags(tags):
                client.log_batch(self._parent, tags=_tags(tags))
            case entries.LogLosses(child, step, values):
                self._losses.setdefault(self._child(child), []).extend(self._metrics(values, step))
            case entries.LogPicture(child, name, step, pixels):
                image = np.array(pixels, np.uint8)
                client.log_image(self._child(child), image, f"{name}/{step:07d}.png")
            case entries.LogFacts(child, facts):
                client.log_batch(self._child(child), tags=_tags(facts))
            case entries.LogChild():
                self._log_child(entry)
            case entries.LogCompared(child, settings, curves):
                # In a sweep without seeds, a point's own run is already this curve.
                if child not in self._ended:
                    self._log_child(entries.LogChild(child, settings, curves, {}))
                client.set_tag(self._child(child), COMPARED_TAG, "yes")
            case entries.SaveView(metrics, columns, is_sweep):
                state = view_state(self._parent, metrics, columns, is_sweep)
                client.set_experiment_tag(self._experiment, VIEW_TAG + self._parent, state)
            case entries.LogFolder(description):
                client.set_tag(self._parent, DESCRIPTION_TAG, description[:7000])
                self._log_folder()
            case entries.CloseRun(status):
                self.close(status)
            case _:
                assert_never(entry)

    def _start(self, start: entries.StartRun) -> None:
        self._experiment, self._run_id = experiment_id(self._client, start.experiment), start.run_id
        known = {
            (found.data.tags.get(PARENT_TAG), found.info.run_name): str(found.info.run_id)
            for found in self._runs()
        }
        versions = {f"version.{name}": found for name, found in self._record.versions.items()}
        self._parent = known.get((None, start.run_id)) or self._create(start.run_id, versions)
        self._children = {
            name: run_id for (parent, name), run_id in known.items() if parent == self._parent
        }
        self._client.log_batch(self._parent, params=_parameters(start.settings))
        if data := start.data:
            source = json.dumps({"uri": data["title"]})
            dataset = Dataset(data["title"][:200], data["digest"], "local", source)
            context = [InputTag("mlflow.data.context", "training")]
            self._client.log_inputs(self._parent, [DatasetInput(dataset, context)])

    def _log_child(self, entry: entries.LogChild) -> None:
        metrics = self._metrics(entry.numbers)
        # Curves share a key and step by the number of labels, so that they overlay.
        for point in entry.curves:
            key, labels = point["metric"], point["n_labels"]
            metrics += self._metrics({key: point["mean"], f"stderr/{key}": point["stderr"]}, labels)
            # Tables show a metric's last step only.
            metrics += self._metrics({f"{key}_at/{labels}": point["mean"]})
        run_id = self._child(entry.child)
        self._client.log_batch(run_id, metrics, _parameters(entry.settings))
        if entry.failure:
            self._client.set_tag(run_id, DESCRIPTION_TAG, entry.failure[:4000])
            self._client.set_tag(run_id, COMPARED_TAG, "yes")
        self._client.set_terminated(run_id, "FAILED" if entry.failure else "FINISHED", self._now)
        self._ended.add(entry.child)

    def _log_folder(self) -> None:
        """Upload the run's files, after noting in its summary where they go."""
        folder = runs_folder() / self._run_id
        # It may have been deleted while the record waited.
        if not (folder / SUMMARY).is_file():
            return
        view = mlflow_view(self._experiment, self._parent)
        write_location(folder, MlflowLocation(self._parent, view))
        for path in folder.iterdir():
            if path.is_file() and SUSPECTS not in path.name:
                self._client.log_artifact(self._parent, str(path))
        if (folder / "model").is_dir():
            from pretextlab.tracking.mlflow_model import log_model

            log_model(self._client, self._parent, folder / "model")

    def _runs(self) -> Iterator[Run]:
        """The parent and the children that MLflow has of this record."""
        wanted = f"tags.`{RUN_TAG}` = '{self._run_id}'"
        return search_all_runs(self._client, self._experiment, wanted)

    def _create(self, name: str, tags: dict[str, str]) -> str:
        tags = tags | {RUN_TAG: self._run_id}
        return str(self._client.create_run(self._experiment, self._now, tags, name).info.run_id)

    def _child(self, name: str) -> str:
        """MLflow's id of the child run of this name, which is created if need be."""
        if name not in self._children:
            self._children[name] = self._create(name, {PARENT_TAG: self._parent})
        return self._children[name]

    def _metrics(self, values: Mapping[str, float | None], step: int = 0) -> list[Metric]:
        # MLflow would store infinity as the largest float.
        return [
            Metric(_key(key), float(value), self._now, int(step))
            for key, value in values.items()
            if isinstance(value, int | float) and math.isfinite(value)
        ]


def _key(name: str) -> str:
    """The name with only the characters, and the length, that MLflow allows."""
    steps = re.sub(r"[^\w./ -]", "_", name)[:249].split("/")
    # It must also be a plain relative path.
    return "/".join("_" if re.match(r"\.?$|\.\.", step) else step for step in steps)[:250]


def _tags(values: Mapping[str, float | str]) -> list[RunTag]:
    return [RunTag(_key(key), str(value)[:MAX_TAG]) for key, value in values.items()]


def _parameters(settings: entries.Parameters) -> list[Param]:
    return [
        Param(_key(key), (value if isinstance(value, str) else json.dumps(value))[:MAX_PARAMETER])
        for key, value in flattened(settings).items()
    ]
