"""An exported psi as an MLflow model that takes raw texts, rows or images. It holds no pickle."""

import json
import tempfile
from importlib.metadata import requires, version
from pathlib import Path
from typing import Any

import yaml

from pretextlab.arrays import Array


def log_model(client: Any, run_id: str, folder: Path) -> None:
    """Log it as the run's artifact `model`, so that runs:/RUN_ID/model loads."""
    # By hand and not with save_model, which would copy the weights twice and import pandas.
    description = {
        "artifact_path": "model",
        "run_id": run_id,
        "mlflow_version": version("mlflow"),
        "flavors": {"python_function": {"loader_module": __name__, "data": "data"}},
        "metadata": {"pretextlab_version": version("pretextlab")},
    }
    # pretextlab itself is left out: it is installed from source, and its name is not ours on
    # any package index.
    needed = [line for line in requires("pretextlab") or () if "extra ==" not in line]
    with tempfile.TemporaryDirectory() as temporary:
        (Path(temporary) / "MLmodel").write_text(yaml.safe_dump(description))
        (Path(temporary) / "requirements.txt").write_text("\n".join(needed) + "\n")
        client.log_artifacts(run_id, str(folder), "model/data")
        client.log_artifacts(run_id, temporary, "model")


class _Predictor:
    def __init__(self, folder: str) -> None:
        from pretextlab.export.transformer import load

        self.transformer = load(folder)
        self.is_image = (
            json.loads((Path(folder) / "dataset.json").read_text())["modality"] == "image"
        )

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> Array:
        if self.is_image and hasattr(model_input, "columns"):
            model_input = list(model_input.iloc[:, 0])
        return self.transformer.transform(model_input)


def _load_pyfunc(data_path: str) -> _Predictor:
    """MLflow's entry point for a loader module."""
    return _Predictor(data_path)
