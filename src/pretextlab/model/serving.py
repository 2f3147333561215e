"""A fitted model as MLflow loads and serves it. No path that a request names is opened."""

import os
from pathlib import Path
from typing import Any

from pretextlab.execution.imports import importing
from pretextlab.tracking.mlflow_signature import IMAGE


class _Served:
    def __init__(self, folder: str) -> None:
        with importing:
            from pretextlab.model.predictor import Predictor

        allowed = os.environ.get("PRETEXTLAB_ALLOW_CODE") == "1"
        self.predictor = Predictor.open(Path(folder), allow_code=allowed)

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> Any:
        with importing:
            import pandas as pd

            from pretextlab.model.prediction import predictions_of
            from pretextlab.sources.new_data import rows_of_objects

        info = self.predictor.info
        given = list(model_input[IMAGE]) if info.modality == "image" else model_input
        rows = rows_of_objects(given, info, from_request=True)
        found = predictions_of(self.predictor, rows).to_pydict()
        if self.predictor.classes is not None:
            found["prediction"] = [None if it is None else str(it) for it in found["prediction"]]
        # Otherwise a gap would become NaN, which is not JSON.
        return pd.DataFrame(found, dtype=object if None in found["prediction"] else None)


def _load_pyfunc(data_path: str) -> _Served:
    """MLflow's entry point for a loader module."""
    return _Served(data_path)
