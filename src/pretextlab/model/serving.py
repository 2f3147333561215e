"""A saved model as MLflow loads and serves it.

A fit gives predictions, and so does a run that exports a fine-tuned method. Others give embeddings.
The environment's PRETEXTLAB_ALLOW_CODE=1 and PRETEXTLAB_ALLOW_SHIFT=1 take the place of the
options --allow-code and --allow-shift. A server opens no path that a request names.
"""

import os
from pathlib import Path

import pandas as pd
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.model.predictor import Predictor
from pretextlab.model.predictor_files import holds_predictor, open_predictor
from pretextlab.model.saving import Model, is_fine_tuned, open_model
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.sources.new_data import rows_of_objects
from pretextlab.sources.tables.objects import GivenData

# MLflow's scoring server sets this. There an image is base64, and never a path.
_IN_A_SERVER = "__pyfunc_model_path__"
_ALLOW_CODE, _ALLOW_SHIFT = "PRETEXTLAB_ALLOW_CODE", "PRETEXTLAB_ALLOW_SHIFT"


class ServedPredictor:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor

    def predict(self, model_input: GivenData, params: object = None) -> pd.DataFrame:
        """The columns that `pretextlab predict` writes after `name`, with classes as strings."""
        rows = _rows(model_input, self._predictor.info, from_request=True)
        found = self._predictor.predictions(rows).to_pydict()
        if self._predictor.classes is not None:
            found["prediction"] = list(map(_as_strings, found["prediction"]))
        # Otherwise a gap would become NaN, which is not JSON.
        has_gaps = any(None in column for column in found.values())
        return pd.DataFrame(found, dtype=object if has_gaps else None)


class ServedEncoder:
    def __init__(self, model: Model) -> None:
        self._model = model

    def predict(self, model_input: GivenData, params: object = None) -> Array:
        """The embeddings, (n, width)."""
        return self._model.embed(_rows(model_input, self._model.info, _IN_A_SERVER in os.environ))


def _as_strings(label: object) -> str | list[str] | None:
    if isinstance(label, list):
        return list(map(str, label))
    return None if label is None else str(label)


def _rows(given: GivenData, info: DatasetInfo, from_request: bool) -> pa.Table:
    if info.modality == "image" and isinstance(given, pd.DataFrame):
        given = list(given.iloc[:, 0])
    allowed, setting = os.environ.get(_ALLOW_SHIFT) == "1", f"{_ALLOW_SHIFT}=1 in its environment"
    return rows_of_objects(given, info, from_request, allow_shift=allowed, shift_setting=setting)


def _load_pyfunc(data_path: str) -> ServedPredictor | ServedEncoder:
    """MLflow's entry point for a loader module."""
    folder, allowed = Path(data_path), os.environ.get(_ALLOW_CODE) == "1"
    if holds_predictor(folder) or is_fine_tuned(folder):
        return ServedPredictor(open_predictor(folder, allow_code=allowed))
    return ServedEncoder(open_model(folder, allow_code=allowed))
