"""The folder of an exported model: JSON and safetensors, with no tie to the store."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.encoders.base import in_batches
from pretextlab.errors import InputError
from pretextlab.export.format_1 import encoder_of_format_1
from pretextlab.export.parts import Restored, SavedPart, guarding_code
from pretextlab.formats import require_format
from pretextlab.matrices import dense
from pretextlab.runs import find_run
from pretextlab.sources.dataset import DatasetInfo

FORMAT = 2
INDEX = "model.json"


@dataclass(frozen=True)
class SavedMethod:
    encoder: SavedPart
    width: int


@dataclass(frozen=True)
class Model:
    method: str
    width: int
    info: DatasetInfo
    encoders: Restored
    """Its own is the first."""

    def embed(self, rows: pa.Table) -> Array:
        """(n, width) in float32."""
        if not len(rows):
            return np.empty((0, self.width), np.float32)
        features = in_batches(self.encoders.transforms()[0], rows)
        return np.asarray(dense(features), np.float32)


def save_model(
    folder: Path, info: DatasetInfo, methods: Mapping[str, SavedMethod], default: str
) -> None:
    folder.mkdir()
    # Notes quote the training data, which should not travel with a model.
    replace(info, notes=[], warnings=[]).save(folder)
    for method in methods.values():
        method.encoder.write_states(folder)
    entries = {
        name: {
            "uses_labels": method.encoder.part.uses_labels,
            "width": method.width,
            "encoder": method.encoder.entry(),
        }
        for name, method in methods.items()
    }
    index = {"format": FORMAT, "default": default, "methods": entries}
    (folder / INDEX).write_text(json.dumps(index, indent=1))


def model_folder(run: str | Path, having: str = "id") -> Path:
    """From a model's own folder, or anything that names a run."""
    folder = Path(run) if (Path(run) / INDEX).is_file() else find_run(run, having) / "model"
    if not (folder / INDEX).is_file():
        raise InputError(f"{run} exported no psi. Name a run of an experiment that learned one.")
    return folder.resolve()


def open_model(folder: Path, method: str | None = None, *, allow_code: bool = False) -> Model:
    """Restored at once, so that a fault shows when the model is loaded."""
    model = read_model(folder, method, allow_code=allow_code)
    with guarding_code(allowed=allow_code):
        model.encoders.transforms()
    return model


def read_model(folder: Path, method: str | None = None, *, allow_code: bool = False) -> Model:
    index = json.loads((folder / INDEX).read_text())
    require_format(index, FORMAT, folder / INDEX)
    name = method or index["default"]
    if name not in index["methods"]:
        raise InputError(f"This run has no psi {name!r}. Use {', '.join(index['methods'])}.")
    chosen = index["methods"][name]
    if index["format"] == 1:
        encoder = encoder_of_format_1(folder, chosen)
    else:
        with guarding_code(allowed=allow_code):
            encoder = SavedPart.read(folder, chosen["encoder"], {})
    return Model(name, chosen["width"], DatasetInfo.load(folder), Restored([encoder]))
