"""What `patches` and `hog` share: they see small square images, and may ignore left and right."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from pretextlab.arrays import Array
from pretextlab.encoders.base import Encoder, Training
from pretextlab.encoders.pixels import pixels_of, require_shape, resized
from pretextlab.seeds import sample_rows
from pretextlab.sources.dataset import Dataset

# By default, images are resized to a side within these limits.
_SIDES = (16, 32)
_FITTED_IMAGES = 4000
# Below this `handedness`, images and their mirror images count as equally likely.
_MOST_HANDEDNESS = 0.01


class SmallImageEncoder(Encoder):
    """The base of an encoder of local shapes, which is fitted on a sample of resized images."""

    costly = True

    size: int | None = Field(default=None, ge=12, le=256)
    """The side in pixels that images are resized to. Default: their own, kept within 16 to 32."""
    mirror: bool | None = None
    """Give an image and its mirror image the same features. By default, if the two look equally
    likely in the data: photographs do, and writing does not."""

    def _sample(self, training: Training) -> tuple[list[int], int, Array]:
        """The stored shape, the side, and the images to fit on (n, side, side, channels)."""
        dataset = training.dataset
        shape = require_shape(dataset.info, self.kind)
        side = self.size or int(np.clip(max(shape[:2]), *_SIDES))
        chosen = sample_rows(dataset.count("train"), _FITTED_IMAGES, training.seed, "patch images")
        return shape, side, np.concatenate(list(small_images(dataset, chosen, shape, side)))

    def _mirrors(self, handedness: float) -> bool:
        return handedness < _MOST_HANDEDNESS if self.mirror is None else self.mirror


def small_images(dataset: Dataset, rows: Array, shape: list[int], side: int) -> Iterator[Array]:
    """The images at `rows`, resized a piece at a time, since the stored ones may be large."""
    for piece in dataset.pieces("train", rows, list(dataset.info.inputs)):
        yield resized(pixels_of(piece, shape), side, side)


def handedness(differences: Array) -> float:
    """How much images share an orientation, from 0 for photographs towards 1 for writing.

    `differences` (n, ...) are their features less those of their mirror images. The result is the
    share of that which is common to all.
    """
    total = np.square(differences).mean(axis=0).sum()
    common = np.square(differences.mean(axis=0)).sum()
    # Chance alone gives 1 / n.
    return max(0.0, float(common / total - 1 / len(differences))) if total else 0.0
