"""Histograms of oriented gradients (Dalal and Triggs 2005): the outlines in an image."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.encoders.base import Training, Transform, memory_to_encode
from pretextlab.encoders.pixels import pixels_of, resized
from pretextlab.encoders.small_images import SmallImageEncoder, handedness
from pretextlab.parts.sizes import MemoryNeed, Sizes, Width
from pretextlab.store.state import State

# There are GRID x GRID cells, with BINS directions from 0 to 180 degrees in each.
GRID, BINS = 8, 8
WIDTH = GRID * GRID * BINS
# The standard deviations of a cell and of the surroundings that set the contrast, in cells.
CELL_SPREAD, CONTRAST_SPREAD = 0.625, 0.5
# It is added to the mean squared gradient in grey levels, so that flat areas stay faint.
CONTRAST_FLOOR = 9.0
_PIXELS_AT_ONCE = 2**16


class Hog(SmallImageEncoder):
    """Histograms of oriented gradients on an 8 x 8 grid, whatever the colour and the contrast."""

    role = "baseline"

    kind: Literal["hog"] = "hog"

    def output_width(self, sizes: Sizes) -> int:
        return WIDTH

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_encode(sizes, Width(WIDTH))

    def fit(self, training: Training) -> State:
        shape, side, images = self._sample(training)
        roots = np.sqrt(histograms(images))
        found = handedness(roots - _of_mirror_images(roots))
        mirror = self._mirrors(found)
        facts: dict[str, float | str] = {"mirror": float(mirror), "handedness": found}
        return State({"shape": shape, "side": side, "mirror": mirror}, facts=facts)

    def restore(self, state: State, inputs: Sequence[Transform]) -> Transform:
        saved = state.settings

        def transform(rows: pa.Table) -> Array:
            images = resized(pixels_of(rows, saved["shape"]), saved["side"], saved["side"])
            roots = np.sqrt(histograms(images))
            if saved["mirror"]:
                # The sum alone would lose how the two sides differ.
                left, right = (one[:, :, : GRID // 2] for one in (roots, _of_mirror_images(roots)))
                roots = np.concatenate([left + right, np.abs(left - right)], axis=2)
            return np.asarray(roots.reshape(len(images), WIDTH))

        return transform


def histograms(images: Array) -> Array:
    """From images (n, side, side, channels) in uint8 to (n, GRID, GRID, BINS) in float32.

    A pixel's gradient is that of its steepest channel, divided by the contrast around it. Its
    length is shared between the two nearest directions, and averaged over each cell.
    """
    side = images.shape[1]
    cells = _averages(GRID, side, CELL_SPREAD)
    around = _averages(side, side, CONTRAST_SPREAD)
    result = np.empty((len(images), GRID, GRID, BINS), np.float32)
    step = max(_PIXELS_AT_ONCE // side**2, 1)
    for start in range(0, len(images), step):
        slopes = np.gradient(images[start : start + step].astype(np.float32), axis=(1, 2))
        steepest = (slopes[0] ** 2 + slopes[1] ** 2).argmax(axis=3)[..., None]
        down, across = (np.take_along_axis(one, steepest, 3)[..., 0] for one in slopes)
        squares = down**2 + across**2
        lengths = np.sqrt(squares / (around @ squares @ around.T + CONTRAST_FLOOR))
        # In bins, and so that 0 and BINS are the same direction.
        angles = np.arctan2(down, across) * np.float32(BINS / np.pi)
        angles[angles < 0] += BINS
        for direction in range(BINS):
            away = np.abs(angles - direction)
            shares = (1 - np.minimum(away, BINS - away)).clip(0)
            result[start : start + step, ..., direction] = cells @ (lengths * shares) @ cells.T
    return result


def _of_mirror_images(cells: Array) -> Array:
    """What `histograms` would return for the same images, flipped from left to right."""
    return cells[:, :, ::-1, -np.arange(BINS)]


def _averages(count: int, side: int, spread: float) -> Array:
    """The matrix (count, side) of Gaussian means of pixels, around `count` evenly spaced points."""
    points, pixels = ((np.arange(n) + 0.5) * GRID / n for n in (count, side))
    weights = np.exp(-np.square((pixels - points[:, None]) / spread) / 2)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
