"""The features of a frozen pretrained model."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from pretextlab.arrays import Array
from pretextlab.encoders.base import Encoder, Training, Transform, memory_to_encode
from pretextlab.encoders.pixels import pixels_of
from pretextlab.encoders.pretrained.files import (
    ModelFiles,
    files_with_digest,
    find_frozen_model,
    locate_model,
)
from pretextlab.encoders.pretrained.images import encode_images, input_side
from pretextlab.encoders.pretrained.text import encode_texts, names_its_pooling
from pretextlab.errors import InputError
from pretextlab.parts.sizes import TYPICAL_COLUMNS, MemoryNeed, Sizes, Width
from pretextlab.store.state import State


@dataclass(frozen=True)
class ModelUse:
    """Which files of a model were used, and on what. It is stored as the state's settings."""

    digest: str
    commit: str | None
    """On the hub. None for the user's own folder."""
    folder: str | None
    """The absolute path of the user's own folder."""
    columns: list[str]
    """The text columns."""
    shape: list[int] | None
    """The images' [height, width, channels], or None for text."""
    pooling: Literal["first"] | None = "first"
    """How an image model's tokens become one vector: None for what suits the model. States of
    release 0.2 lack this key, and took the first token, even if that was no class token."""


class Pretrained(Encoder):
    """A frozen model of text or images, with its own pooling. Needs the extra `pretextlab[hub]`."""

    version = 2
    role = "baseline"
    costly = True

    kind: Literal["pretrained"] = "pretrained"
    model: str = Field(min_length=1)
    """A name on the Hugging Face hub, or a folder, with safetensors weights."""
    revision: str | None = None
    """The model's commit or tag on the hub. Default: its main branch."""
    prompt: str | None = None
    """Put before each text. Default: the model's default prompt, or its one for classification."""
    size: int | None = Field(default=None, ge=16, le=1024)
    """The side in pixels at which the model sees an image. Default: its own. Less is faster."""

    def content(self) -> str:
        return find_frozen_model(self.model, self.revision).digest

    @property
    def needs_gpu(self) -> bool:
        return True

    def memory(self, sizes: Sizes) -> MemoryNeed:
        # The width is in the model's files, which a plan does not fetch.
        return memory_to_encode(sizes, Width(TYPICAL_COLUMNS))

    def fit(self, training: Training) -> State:
        info = training.dataset.info
        texts = info.columns_of("text")
        if not texts and not info.image_shape:
            raise InputError(
                f"A pretrained model takes text or images, and {info.title} has neither. Leave the "
                "model out, or name a text column with --text."
            )
        files = find_frozen_model(self.model, self.revision)
        folder = None if files.commit else str(files.folder)
        used = ModelUse(files.digest, files.commit, folder, texts, info.image_shape, pooling=None)
        # One row now, so that a model of the wrong kind is refused before anything is stored.
        width = self._encode(files, used, training.rows(1)).shape[1]
        warnings = self._warnings(files, info.image_shape)
        return State(asdict(used), facts={"features": width}, warnings=warnings)

    def restore(self, state: State, inputs: Sequence[Transform]) -> Transform:
        used, model = ModelUse(**state.settings), self.model
        # A relative path may have been written in another working folder.
        if used.folder and not Path(model).expanduser().is_dir():
            model = used.folder
        files = files_with_digest(locate_model(model, used.commit), used.digest)
        return partial(self._encode, files, used)

    def _encode(self, files: ModelFiles, used: ModelUse, rows: pa.Table) -> Array:
        """(n, d). Each text column is encoded by itself, and they stand side by side."""
        if used.shape:
            return encode_images(files, pixels_of(rows, used.shape), self.size, used.pooling)
        texts = ([text or "" for text in rows[name].to_pylist()] for name in used.columns)
        return np.hstack([encode_texts(files, column, self.prompt) for column in texts])

    def _warnings(self, files: ModelFiles, shape: list[int] | None) -> list[str]:
        if shape and min(shape[:2]) < (side := self.size or input_side(files)):
            return [
                f"{self.model} sees {side} pixels a side, and the images are stored at "
                f"{min(shape[:2])}. If the originals are larger, set `source.size` to {side}."
            ]
        if not shape and not names_its_pooling(files.folder):
            return [
                f"{self.model} names no pooling, so the states of its tokens are averaged. A model "
                "of sentence-transformers usually does better."
            ]
        return []
