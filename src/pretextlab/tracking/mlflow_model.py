"""Logs a saved model as an MLflow model, with no pickle. `model/serving.py` loads it again."""

from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import yaml
from pydantic import JsonValue

from pretextlab.store.drafts import draft_folder
from pretextlab.tracking.mlflow_requirements import requirements_of
from pretextlab.tracking.mlflow_signature import describe

if TYPE_CHECKING:
    from mlflow import MlflowClient


def log_model(client: "MlflowClient", run_id: str, folder: Path) -> None:
    """Log `folder` as the run's artifact `model`, so that runs:/RUN_ID/model loads."""
    # By hand and not with save_model, which would copy the weights twice and import pandas.
    loader = "pretextlab.model.serving"
    description: dict[str, JsonValue] = {
        "artifact_path": "model",
        "run_id": run_id,
        "mlflow_version": version("mlflow"),
        "flavors": {"python_function": {"loader_module": loader, "data": "data"}},
        "metadata": {"pretextlab_version": version("pretextlab")},
    }
    with draft_folder() as temporary:
        description |= describe(folder, temporary)
        (temporary / "MLmodel").write_text(yaml.safe_dump(description))
        (temporary / "requirements.txt").write_text("\n".join(requirements_of(folder)) + "\n")
        client.log_artifacts(run_id, str(folder), "model/data")
        client.log_artifacts(run_id, str(temporary), "model")
