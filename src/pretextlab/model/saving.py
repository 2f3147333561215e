"""The folder of an exported model: JSON and safetensors, with no tie to the store."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from safetensors import SafetensorError

from pretextlab.arrays import Array, dense
from pretextlab.encoders.base import in_batches
from pretextlab.errors import InputError
from pretextlab.formats import require_format
from pretextlab.model.format_1 import encoder_of_format_1
from pretextlab.model.parts import Restored, SavedPart, guarding_code
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.sources.new_data import readable_rows
from pretextlab.store.drafts import new_folder
from pretextlab.store.manifest import MANIFEST, DamagedError, checked_manifest, write_manifest
from pretextlab.store.runs import find_run

FORMAT = 3
FIRST_WITH_MANIFEST = 3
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
        """(n, width) in float32. The row of an image that could not be read is NaN."""
        features = np.full((len(rows), self.width), np.nan, np.float32)
        if (readable := readable_rows(rows, self.info)).any():
            some = rows if readable.all() else rows.filter(readable)
            features[readable] = dense(in_batches(self.encoders.transforms()[0], some))
        return features


@contextmanager
def writing_model(
    folder: Path, info: DatasetInfo, methods: Mapping[str, SavedMethod], default: str
) -> Iterator[Path]:
    """A draft with the encoders, for further files. It becomes `folder` whole, or not at all."""
    entries = {
        name: {
            "uses_labels": method.encoder.part.uses_labels,
            "width": method.width,
            "encoder": method.encoder.entry(),
        }
        for name, method in methods.items()
    }
    index = {"format": FORMAT, "default": default, "methods": entries}
    with new_folder(folder) as draft:
        # Notes quote the training data, which should not travel with a model.
        replace(info, notes=[], warnings=[]).save(draft)
        for method in methods.values():
            method.encoder.write_states(draft)
        (draft / INDEX).write_text(json.dumps(index, indent=1))
        yield draft
        write_manifest(draft, {}, {})


def save_model(
    folder: Path, info: DatasetInfo, methods: Mapping[str, SavedMethod], default: str
) -> None:
    with writing_model(folder, info, methods, default):
        pass


@contextmanager
def reading_model(folder: Path) -> Iterator[dict[str, Any]]:
    """The content of model.json, once every file has been checked against the manifest.

    A model of an earlier format has none, so its damage shows only if a file cannot be read.
    """
    has_manifest = (folder / MANIFEST).exists()
    try:
        if has_manifest:
            checked_manifest(folder)
        index = json.loads((folder / INDEX).read_text())
        require_format(index, FORMAT, folder / INDEX)
        if index["format"] >= FIRST_WITH_MANIFEST and not has_manifest:
            raise DamagedError(MANIFEST)
        yield index
    except DamagedError as file:
        raise _damaged(folder, f"{file} is missing or has changed") from None
    except (FileNotFoundError, SafetensorError, ValueError, LookupError, TypeError) as error:
        if has_manifest or isinstance(error, InputError):
            raise
        raise _damaged(folder, "a file is missing or cannot be read") from error


def _damaged(folder: Path, cause: str) -> InputError:
    return InputError(
        f"The model in {folder} is damaged: {cause}. Copy the whole folder again, or repeat the "
        "fit or the run that made it."
    )


def model_folder(run: str | Path, having: str = "id") -> Path:
    """From a model's own folder, or anything that names a run."""
    is_model = (Path(run) / INDEX).is_file() or any(Path(run).glob("*/arrays.safetensors"))
    folder = Path(run) if is_model else find_run(run, having) / "model"
    if not folder.is_dir():
        raise InputError(f"{run} exported no psi. Name a run of an experiment that learned one.")
    return folder.resolve()


def open_model(folder: Path, method: str | None = None, *, allow_code: bool = False) -> Model:
    """Restored at once, so that a fault shows when the model is loaded."""
    model = read_model(folder, method, allow_code=allow_code)
    with guarding_code(allowed=allow_code):
        model.encoders.transforms()
    return model


def read_model(folder: Path, method: str | None = None, *, allow_code: bool = False) -> Model:
    with reading_model(folder) as index:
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
