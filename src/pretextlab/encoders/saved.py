"""The psi of a finished run, as an encoder for other data."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import (
    Field,
    JsonValue,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from pretextlab.encoders.adapting import adaptation, row_adapter
from pretextlab.encoders.base import FOR_A_MODEL, Encoder, Training, Transform, memory_to_read
from pretextlab.errors import InputError
from pretextlab.parts.overlay import Document
from pretextlab.parts.settings import Settings
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.sources.shift import CellCounts, require_no_shift
from pretextlab.store.digests import digest_of_files
from pretextlab.store.runs import MODEL_INDEX, model_folder, unknown_method
from pretextlab.store.state import State

# The rows on which the new data's columns are checked.
CHECKED_ROWS = 5000


class FoundModel(Settings):
    """What a run must know of a saved model, also on a worker that cannot reach its folder."""

    digest: str
    width: int
    uses_labels: bool


class Saved(Encoder):
    """The frozen features of a finished run's method, for transfer to other data.

    The pipeline copies the model's parts into the store, and they become this encoder's input.
    """

    unkeyed = frozenset({"run", "allow_code", "allow_shift"})

    kind: Literal["saved"] = "saved"
    run: str
    """A run's id or folder, a model's folder, or a spec's name for its latest run."""
    method: str | None = None
    """Which of its methods. By default the one that it exports."""
    allow_code: bool = False
    """Import the code from outside pretextlab that the model names, as `load` would."""
    allow_shift: bool = False
    """Only warn of a column that is unlike the model's training data, as in another unit."""
    found: FoundModel | None = Field(None, exclude=True)
    """Leave it out. It is filled in from the model."""

    @model_validator(mode="before")
    @classmethod
    def _find_model(cls, given: object) -> object:
        """Once, where the spec is read. A name then stays with the run that it stood for."""
        if not isinstance(given, dict) or given.get("found"):
            return given
        if not isinstance(given.get("run"), str | Path):
            return given
        folder = model_folder(given["run"])
        try:
            index = json.loads((folder / MODEL_INDEX).read_text())
            method, methods = str(given.get("method") or index["default"]), index["methods"]
        except (OSError, ValueError, LookupError, TypeError):
            raise InputError(f"The model in {folder} is damaged. Copy it again.") from None
        if method not in methods:
            raise unknown_method(method, methods)
        found = {key: methods[method].get(key, False) for key in ("width", "uses_labels")}
        found["digest"] = digest_of_files(sorted(filter(Path.is_file, folder.rglob("*"))))
        return given | {"run": str(folder), "method": method, "found": found}

    @model_serializer(mode="wrap")
    def _for_a_model(
        self, serialize: SerializerFunctionWrapHandler, info: SerializationInfo
    ) -> Document:
        """A new model holds all that it needs, and no path of this machine."""
        settings: Document = serialize(self)
        if info.context != FOR_A_MODEL:
            return settings
        return settings | {"run": "", "found": self._model.model_dump()}

    @property
    def _model(self) -> FoundModel:
        assert self.found
        return self.found

    @property
    def uses_labels(self) -> bool:
        return self._model.uses_labels

    def content(self) -> JsonValue:
        return self._model.digest

    def output_width(self, sizes: Sizes) -> int:
        return self._model.width

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_read(sizes)

    def fit(self, training: Training) -> State:
        """Check that the rows suit the model. Its `DatasetInfo` is the one of `training.inputs`."""
        (wanted,), given = training.inputs, training.dataset.info
        state = adaptation(given, wanted)
        if not given.image_shape:
            counts = CellCounts.of(row_adapter(state)(training.rows(CHECKED_ROWS)), wanted.schema)
            place, setting = f"For the saved model, {given.title}", "`allow_shift: true`"
            require_no_shift(
                counts, wanted.schema, place, allowed=self.allow_shift, setting=setting
            )
        return state

    def restore(self, state: State, inputs: Sequence[Transform]) -> Transform:
        (model,), adapt = inputs, row_adapter(state)
        return lambda rows: model(adapt(rows))
