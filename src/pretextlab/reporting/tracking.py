"""A run in MLflow: a parent with the spec and the files, and a named child for each curve."""

import json
import math
import re
import time
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from platform import python_version
from typing import Any

from filelock import FileLock, Timeout
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param

from pretextlab.arrays import Array
from pretextlab.home import home
from pretextlab.reporting.database import experiment_id, open_client
from pretextlab.reporting.links import COMPARED_TAG, VIEW_TAG, view_state
from pretextlab.services.addresses import tracking_uri
from pretextlab.spec.overlay import flattened

PACKAGES = (
    "pretextlab",
    "numpy",
    "scipy",
    "scikit-learn",
    "numba",
    "torch",
    "dask",
    "prefect",
    "mlflow",
)
RUN_TAG = "pretextlab.run"
MAX_PARAMETER = 6000
FORGET_AFTER_SECONDS = 7 * 86400


class Tracker:
    """Until it is closed it holds a marker's lock, by which others can tell that it lives."""

    def __init__(self, name: str, run: str, settings: dict[str, Any], data: dict[str, Any]) -> None:
        self.client = open_client(tracking_uri())
        close_abandoned_runs(self.client)
        self.experiment, self.run = experiment_id(self.client, name), run
        self.marker = _markers() / f"{run}.json"
        self.lock = FileLock(self.marker.with_suffix(".lock"))
        self.lock.acquire()
        self.marker.write_text(json.dumps({"format": 1, "experiment": self.experiment}))
        versions = {f"version.{package}": _version(package) for package in PACKAGES}
        self.parent = self._create(run, versions | {"version.python": python_version()})
        self.open = {self.parent}
        self.children: dict[str, str] = {}
        self.client.log_batch(self.parent, params=_parameters(settings))
        if data:
            source = json.dumps({"uri": data["title"]})
            dataset = Dataset(data["title"][:200], data["digest"], "local", source)
            context = [InputTag("mlflow.data.context", "training")]
            self.client.log_inputs(self.parent, [DatasetInput(dataset, context)])

    def ids(self) -> tuple[str, str]:
        return self.experiment, self.parent

    def log_losses(self, child: str, step: int, values: dict[str, float]) -> None:
        self.client.log_batch(self._child(child), _metrics(values, step))

    def log_picture(self, child: str, name: str, step: int, pixels: Array) -> None:
        self.client.log_image(self._child(child), pixels, f"{name}/{step:07d}.png")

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
        metrics = _metrics(numbers)
        for point in curves:
            key, labels = point["metric"], point["n_labels"]
            metrics += _metrics({key: point["mean"], f"stderr/{key}": point["stderr"]}, labels)
            # Tables show a metric's last step only.
            metrics += _metrics({f"{key}_at/{labels}": point["mean"]})
        run_id = self._child(child)
        self.client.log_batch(run_id, metrics, _parameters(settings))
        if failure:
            self.client.set_tag(run_id, "mlflow.note.content", failure[:4000])
            self.client.set_tag(run_id, COMPARED_TAG, "yes")
        self._end(run_id, "FAILED" if failure else "FINISHED")

    def log_compared(
        self, child: str, settings: dict[str, Any], curves: list[dict[str, Any]]
    ) -> None:
        # In a sweep without seeds, a point's own run is already this curve.
        if child not in self.children:
            self.log_child(child, settings, curves, {})
        self.client.set_tag(self.children[child], COMPARED_TAG, "yes")

    def log_folder(self, folder: Path, description: str) -> None:
        self.client.set_tag(self.parent, "mlflow.note.content", description[:7000])
        for path in folder.iterdir():
            if path.is_file():
                self.client.log_artifact(self.parent, str(path))
        if (folder / "model").is_dir():
            from pretextlab.reporting.mlflow_model import log_model

            log_model(self.client, self.parent, folder / "model")

    def save_view(self, metrics: list[str], columns: list[str], is_sweep: bool) -> None:
        state = view_state(self.parent, metrics, columns, is_sweep)
        self.client.set_experiment_tag(self.experiment, VIEW_TAG + self.parent, state)

    def close(self, status: str) -> None:
        for run_id in sorted(self.open, key=lambda run_id: run_id == self.parent):
            self._end(run_id, status)
        self.marker.unlink(missing_ok=True)
        self.lock.release()
        Path(self.lock.lock_file).unlink(missing_ok=True)

    def _create(self, name: str, tags: dict[str, str]) -> str:
        run = self.client.create_run(
            self.experiment, tags=tags | {RUN_TAG: self.run}, run_name=name
        )
        return str(run.info.run_id)

    def _child(self, name: str) -> str:
        if name not in self.children:
            self.children[name] = self._create(name, {"mlflow.parentRunId": self.parent})
            self.open.add(self.children[name])
        return self.children[name]

    def _end(self, run_id: str, status: str) -> None:
        self.client.set_terminated(run_id, status)
        self.open.discard(run_id)


def close_abandoned_runs(client: MlflowClient | None = None) -> int:
    """Mark as KILLED the runs from this home whose process is gone. Returns how many."""
    closed = 0
    for marker in _markers().glob("*.json"):
        lock = FileLock(marker.with_suffix(".lock"), blocking=False)
        with suppress(Timeout, FileNotFoundError), lock:
            client = client or open_client(tracking_uri())
            runs: list[Any] = []
            with suppress(ValueError):
                experiment = json.loads(marker.read_text())["experiment"]
                runs = client.search_runs([experiment], f"tags.`{RUN_TAG}` = '{marker.stem}'")
            for run in runs:
                if run.info.status == "RUNNING":
                    client.set_terminated(run.info.run_id, "KILLED")
                    closed += 1
            # With no runs here, the marker may belong to another tracking server.
            if runs or time.time() - marker.stat().st_mtime > FORGET_AFTER_SECONDS:
                marker.unlink()
                Path(lock.lock_file).unlink(missing_ok=True)
    return closed


def _markers() -> Path:
    folder = home() / "mlflow" / "open"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return "not installed"


def _key(name: str) -> str:
    return re.sub(r"[^\w./ -]", "_", name)[:250]


def _parameters(settings: dict[str, Any]) -> list[Param]:
    return [
        Param(_key(key), (value if isinstance(value, str) else json.dumps(value))[:MAX_PARAMETER])
        for key, value in flattened(settings).items()
    ]


def _metrics(values: dict[str, Any], step: int = 0) -> list[Metric]:
    now = int(time.time() * 1000)
    # A NumPy integer as the step would corrupt an SQLite store, and infinity is stored wrong.
    return [
        Metric(_key(key), float(value), now, int(step))
        for key, value in values.items()
        if isinstance(value, int | float) and math.isfinite(value)
    ]
