"""An exported psi or a fitted model as an MLflow model that takes raw inputs, with no pickle."""

import os
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from pretextlab.arrays import Array
from pretextlab.store.drafts import draft_folder
from pretextlab.tracking.mlflow_requirements import requirements_of
from pretextlab.tracking.mlflow_signature import describe

# MLflow's scoring server sets this. There an image is base64, and never a path.
_SERVED = "__pyfunc_model_path__"


def log_model(client: Any, run_id: str, folder: Path) -> None:
    """Log it as the run's artifact `model`, so that runs:/RUN_ID/model loads."""
    # By hand and not with save_model, which would copy the weights twice and import pandas.
    is_fit = (folder / "predictor.json").exists()
    loader = "pretextlab.model.serving" if is_fit else __name__
    description = {
        "artifact_path": "model",
        "run_id": run_id,
        "mlflow_version": version("mlflow"),
        "flavors": {"python_function": {"loader_module": loader, "data": "data"}},
        "metadata": {"pretextlab_version": version("pretextlab")},
    }
    with draft_folder() as temporary:
        description |= describe(folder, temporary) if is_fit else {}
        (temporary / "MLmodel").write_text(yaml.safe_dump(description))
        (temporary / "requirements.txt").write_text("\n".join(requirements_of(folder)) + "\n")
        client.log_artifacts(run_id, str(folder), "model/data")
        client.log_artifacts(run_id, str(temporary), "model")


class _Predictor:
    def __init__(self, folder: str) -> None:
        from pretextlab.model.saving import open_model

        allowed = os.environ.get("PRETEXTLAB_ALLOW_CODE") == "1"
        self.model = open_model(Path(folder), allow_code=allowed)

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> Array:
        from pretextlab.sources.new_data import rows_of_objects

        info = self.model.info
        if info.modality == "image" and hasattr(model_input, "columns"):
            model_input = list(model_input.iloc[:, 0])
        return self.model.embed(rows_of_objects(model_input, info, _SERVED in os.environ))


def _load_pyfunc(data_path: str) -> _Predictor:
    """MLflow's entry point for a loader module."""
    return _Predictor(data_path)
