"""The folder of an exported model: JSON and safetensors, with no tie to the store."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np
import pyarrow as pa
from pydantic import JsonValue
from safetensors import SafetensorError

from pretextlab.arrays import Array, dense
from pretextlab.encoders.base import in_batches
from pretextlab.errors import InputError
from pretextlab.formats import require_format
from pretextlab.heads.base import TuningHead
from pretextlab.model.migration import encoder_of_format_1, with_known_categories
from pretextlab.model.parts import LazyEncoders, PartEntry, SavedPart, guarding_code
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.sources.new_data import readable_rows
from pretextlab.store.drafts import new_folder
from pretextlab.store.manifest import MANIFEST, DamagedError, checked_manifest, write_manifest
from pretextlab.store.runs import MODEL_INDEX, unknown_method
from pretextlab.store.state import State

FORMAT = 3
# Earlier formats have neither a manifest nor a schema.
FIRST_WITH_MANIFEST = 3


class HeadEntry(TypedDict):
    """The linear layer of a fine-tuned method."""

    settings: dict[str, JsonValue]
    state: str
    classes: list[str] | None


class MethodEntry(TypedDict):
    uses_labels: bool
    width: int
    encoder: PartEntry
    head: NotRequired[HeadEntry]


class ModelHeader(TypedDict):
    """The content of model.json."""

    format: int
    default: str
    methods: dict[str, MethodEntry]


@dataclass(frozen=True)
class SavedHead:
    """A fine-tuned method's head, with the state of its linear layer."""

    head: TuningHead
    state: State
    classes: list[str] | None


@dataclass(frozen=True)
class SavedMethod:
    """A method's fitted encoder, and the number of features that it gives."""

    encoder: SavedPart
    width: int
    head: SavedHead | None = None


@dataclass(frozen=True)
class Model:
    """One method of a saved model, ready to embed rows."""

    method: str
    width: int
    info: DatasetInfo
    encoders: LazyEncoders
    """The first is this method's."""

    def embed(self, rows: pa.Table) -> Array:
        """The features (n, width) in float32. The row of an unreadable image is NaN."""
        features = np.full((len(rows), self.width), np.nan, np.float32)
        if (readable := readable_rows(rows, self.info)).any():
            some = rows if readable.all() else rows.filter(readable)
            features[readable] = dense(in_batches(self.encoders.transforms()[0], some))
        return features


@contextmanager
def writing_model(
    folder: Path, info: DatasetInfo, methods: Mapping[str, SavedMethod], default: str
) -> Iterator[Path]:
    """Yield a draft that holds the encoders. It becomes `folder` whole, or not at all."""
    entries: dict[str, MethodEntry] = {
        name: {
            "uses_labels": bool(method.head) or method.encoder.part.uses_labels,
            "width": method.width,
            "encoder": method.encoder.entry(),
        }
        for name, method in methods.items()
    }
    index: ModelHeader = {"format": FORMAT, "default": default, "methods": entries}
    with new_folder(folder) as draft:
        # Notes quote the training data, which should not travel with a model.
        replace(info, notes=[], warnings=[]).save(draft)
        for position, (name, method) in enumerate(methods.items()):
            method.encoder.write_states(draft)
            if tuned := method.head:
                settings, state = tuned.head.model_dump(mode="json"), f"layer-{position}"
                entries[name]["head"] = HeadEntry(
                    settings=settings, state=state, classes=tuned.classes
                )
                tuned.state.save(draft / state)
        (draft / MODEL_INDEX).write_text(json.dumps(index, indent=1))
        yield draft
        write_manifest(draft, {}, {})


def save_model(
    folder: Path, info: DatasetInfo, methods: Mapping[str, SavedMethod], default: str
) -> None:
    """Write a run's encoders. `default` names the method that `embed` uses unless told."""
    with writing_model(folder, info, methods, default):
        pass


@contextmanager
def reading_model(folder: Path) -> Iterator[ModelHeader]:
    """The content of model.json, once every file has been checked against the manifest.

    A model of an earlier format has none, so its damage shows only if a file cannot be read.
    """
    has_manifest = (folder / MANIFEST).exists()
    try:
        if has_manifest:
            checked_manifest(folder)
        index = json.loads((folder / MODEL_INDEX).read_text())
        require_format(index, FORMAT, folder / MODEL_INDEX)
        if index["format"] >= FIRST_WITH_MANIFEST and not has_manifest:
            raise DamagedError(MANIFEST)
        yield index
    except DamagedError as file:
        raise _damaged(folder, f"{file} is missing or has changed") from None
    except (FileNotFoundError, SafetensorError, ValueError, LookupError, TypeError) as error:
        if has_manifest or isinstance(error, InputError):
            raise
        raise _damaged(folder, "a file is missing or cannot be read") from error


def read_info(folder: Path, index: ModelHeader) -> DatasetInfo:
    """The description of the model's training data, with its schema."""
    info = DatasetInfo.load(folder)
    return with_known_categories(info, folder) if index["format"] < FIRST_WITH_MANIFEST else info


def _damaged(folder: Path, cause: str) -> InputError:
    return InputError(
        f"The model in {folder} is damaged: {cause}. Copy the whole folder again, or repeat the "
        "fit or the run that made it."
    )


def is_fine_tuned(folder: Path, method: str | None = None) -> bool:
    """Whether this method of a run, by default the one that it exported, has a head."""
    with reading_model(folder) as index:
        return "head" in index["methods"].get(method or index["default"], ())


def open_model(folder: Path, method: str | None = None, *, allow_code: bool = False) -> Model:
    """As `read_model`, but the encoder is restored at once, so that a fault shows at loading."""
    model = read_model(folder, method, allow_code=allow_code)
    with guarding_code(allowed=allow_code):
        model.encoders.transforms()
    return model


def read_model(folder: Path, method: str | None = None, *, allow_code: bool = False) -> Model:
    """One method of the model in `folder`, by default the one that its run exported."""
    with reading_model(folder) as index:
        name = method or index["default"]
        if name not in index["methods"]:
            raise unknown_method(name, index["methods"])
        chosen = index["methods"][name]
        if index["format"] == 1:
            encoder = encoder_of_format_1(folder, chosen)
        else:
            with guarding_code(allowed=allow_code):
                encoder = SavedPart.read(folder, chosen["encoder"], {})
        return Model(name, chosen["width"], read_info(folder, index), LazyEncoders([encoder]))
