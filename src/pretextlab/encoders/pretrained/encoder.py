"""The features of a frozen pretrained model."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from pretextlab.arrays import Array
from pretextlab.encoders.base import Encoder, Training, Transform
from pretextlab.encoders.pixels import pixels_of
from pretextlab.encoders.pretrained.files import ModelFiles, as_it_was, find_model, locate_model
from pretextlab.encoders.pretrained.images import encode_images, input_side
from pretextlab.encoders.pretrained.text import encode_texts, names_its_pooling
from pretextlab.errors import InputError
from pretextlab.store.state import State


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

    def content(self) -> Any:
        return find_model(self.model, self.revision).digest

    def fit(self, training: Training) -> State:
        info = training.dataset.info
        texts = [name for name, kind in info.inputs.items() if kind == "text"]
        if not texts and not info.image_shape:
            raise InputError(
                f"A pretrained model takes text or images, and {info.title} has neither. Leave the "
                "model out, or name a text column with --text (`source.text`)."
            )
        files = find_model(self.model, self.revision)
        settings: dict[str, Any] = {
            "digest": files.digest,
            "commit": files.commit,
            "folder": None if files.commit else str(files.folder),
            "columns": texts,
            "shape": info.image_shape,
            "pooling": None,
        }
        # One row now, so that a model of the wrong kind is refused before anything is stored.
        width = self._encode(files, settings, training.rows(1)).shape[1]
        warnings = self._warnings(files, info.image_shape)
        return State(settings=settings, facts={"features": width}, warnings=warnings)

    def restore(self, state: State, inputs: Sequence[Any]) -> Transform:
        saved = state.settings
        # A relative path may have been written in another working folder.
        moved = saved["folder"] and not Path(self.model).expanduser().is_dir()
        files = locate_model(saved["folder"] if moved else self.model, saved["commit"])
        return partial(self._encode, as_it_was(files, saved["digest"]), saved)

    def _encode(self, files: ModelFiles, saved: Mapping[str, Any], rows: pa.Table) -> Array:
        if saved["shape"]:
            # States from before 0.3 took the first token, whether or not it was a class token.
            pooling = saved.get("pooling", "first")
            return encode_images(files, pixels_of(rows, saved["shape"]), self.size, pooling)
        texts = ([text or "" for text in rows[name].to_pylist()] for name in saved["columns"])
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
