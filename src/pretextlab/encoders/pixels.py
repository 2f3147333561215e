"""An image's pixels as plain features."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from pretextlab.arrays import Array
from pretextlab.encoders.base import Encoder, Training, Transform, memory_to_read
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.sources.dataset import PIXELS, DatasetInfo
from pretextlab.store.state import State


class Pixels(Encoder):
    """Every pixel and channel, scaled to [0, 1]."""

    role = "baseline"

    kind: Literal["pixels"] = "pixels"
    size: int | None = Field(default=None, ge=1)
    """Larger images are first shrunk to this many pixels a side."""

    def output_width(self, sizes: Sizes) -> int:
        height, width, channels = sizes.image_shape or (0, 0, 0)
        return math.prod(self._sides(height, width)) * channels

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_read(sizes)

    def fit(self, training: Training) -> State:
        return State({"shape": require_shape(training.dataset.info, self.kind)})

    def restore(self, state: State, inputs: Sequence[Transform]) -> Transform:
        height, width, channels = shape = state.settings["shape"]
        height, width = self._sides(height, width)

        def transform(rows: pa.Table) -> Array:
            images = resized(pixels_of(rows, shape), height, width)
            return np.divide(images.reshape(-1, height * width * channels), 255, dtype=np.float32)

        return transform

    def _sides(self, height: int, width: int) -> tuple[int, int]:
        """The height and width of an image after shrinking."""
        return min(height, self.size or height), min(width, self.size or width)


def require_shape(info: DatasetInfo, kind: str) -> list[int]:
    """The images' [height, width, channels]. Without images, the encoder `kind` is refused."""
    if info.image_shape is None:
        raise InputError(
            f"The encoder `{kind}` needs images, and {info.title} was read as {info.modality}. "
            "`pretextlab init` prints a spec that suits it."
        )
    return info.image_shape


def pixels_of(rows: pa.Table, shape: Sequence[int]) -> Array:
    """The images of `rows` as (n, height, width, channels) in uint8."""
    size = shape[0] * shape[1] * shape[2]
    images = np.empty((rows.num_rows, size), dtype=np.uint8)
    start = 0
    for chunk in rows[PIXELS].chunks:
        if len(chunk):
            fixed = chunk.cast(pa.binary(size))
            flat = np.frombuffer(
                fixed.buffers()[1], np.uint8, len(fixed) * size, fixed.offset * size
            )
            images[start : start + len(fixed)] = flat.reshape(-1, size)
            start += len(fixed)
    return images.reshape(-1, *shape)


def resized(images: Array, height: int, width: int) -> Array:
    """Resize images (n, any, any, 1 or 3) in uint8 to (n, height, width, the same channels)."""
    with importing:
        from PIL import Image

    if images.shape[1:3] == (height, width):
        return images
    result = np.empty((len(images), height, width, images.shape[3]), np.uint8)
    for image, target in zip(images, result, strict=True):
        picture = Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)
        picture = picture.resize((width, height), Image.Resampling.LANCZOS)
        target[:] = np.asarray(picture).reshape(target.shape)
    return result
