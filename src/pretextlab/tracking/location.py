"""The keys of a run's summary.json that say where MLflow has the run.

They are filled in by whichever process delivers the record, perhaps days after the run.
"""

import json
from dataclasses import dataclass
from pathlib import Path

from pretextlab.store.drafts import DRAFTS, replace_text
from pretextlab.store.runs import SUMMARY


@dataclass(frozen=True)
class MlflowLocation:
    """By default, that of a run whose record still waits for MLflow."""

    run_id: str | None = None
    """Of the parent run."""
    view: str = ""
    """The page with the run's curves: the part of its URL after the server's address."""


def read_location(folder: Path) -> MlflowLocation:
    summary = json.loads((folder / SUMMARY).read_text())
    return MlflowLocation(summary["mlflow_run_id"], summary["mlflow_view"])


def write_location(folder: Path, location: MlflowLocation | None) -> None:
    """None says that the run is not in MLflow, and never will be."""
    summary = json.loads((folder / SUMMARY).read_text())
    if location:
        summary |= {"mlflow_run_id": location.run_id, "mlflow_view": location.view}
    else:
        summary["mlflow_run_id"] = None
        summary.pop("mlflow_view", None)
    replace_text(folder / SUMMARY, json.dumps(summary, indent=1), folder.parent / DRAFTS)
