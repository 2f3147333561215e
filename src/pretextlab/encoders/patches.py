"""Features of images from a dictionary of patches, learned in seconds and without a network."""

import zlib
from collections.abc import Sequence
from dataclasses import asdict
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from pretextlab.arrays import Array
from pretextlab.encoders.base import Training, Transform, memory_to_encode
from pretextlab.encoders.patch_dictionary import (
    GRID,
    PatchDictionary,
    PatchWhitening,
    mirrored,
    of_mirror_images,
    random_patches,
)
from pretextlab.encoders.pixels import pixels_of, resized
from pretextlab.encoders.small_images import SmallImageEncoder, handedness, small_images
from pretextlab.execution.imports import importing
from pretextlab.parts.sizes import MemoryNeed, Sizes, Width
from pretextlab.seeds import generator
from pretextlab.store.state import State


class Patches(SmallImageEncoder):
    """Distances to a k-means dictionary of 6 x 6 patches, pooled on a grid, then half whitened."""

    version = 2

    kind: Literal["patches"] = "patches"
    entries: int = Field(default=384, ge=4, le=4096, multiple_of=2)
    """The size of the dictionary. Time grows in proportion."""
    components: int = Field(default=256, ge=1)
    """The most principal components to keep."""

    def output_width(self, sizes: Sizes) -> int:
        return self.components

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_encode(sizes, Width(self.components))

    def fit(self, training: Training) -> State:
        with importing:
            from sklearn.utils.extmath import randomized_svd

        shape, side, images = self._sample(training)
        rng = generator(training.seed, "patches")
        dictionary = PatchDictionary.learn(images, self.entries, rng)
        if training.in_blocks:
            dictionary = _of_all_images(training, shape, side, dictionary)
        pooled = dictionary.pooled(images)
        found = handedness(np.sqrt(pooled) - np.sqrt(of_mirror_images(pooled)))
        mirror = self._mirrors(found)
        features = _flat(pooled, mirror=mirror)
        centre, scale = features.mean(axis=0), features.std(axis=0)
        # An entry that is hardly ever active, as on a blank border, must count less than others.
        scale += 0.1 * scale.mean() + 1e-6
        _, values, directions = randomized_svd(
            (features - centre) / scale,
            self.components,
            n_iter=2,
            random_state=int(rng.integers(2**31)),
        )
        values = np.maximum(values, 1e-3 * values[0] + 1e-6) / np.sqrt(len(images))
        # Half whitening, to a total variance of 1. Full whitening would weigh noise like shape.
        projection = directions.T / scale[:, None] / np.sqrt(values * values.sum())
        arrays = {"centre": centre, "projection": projection.astype(np.float32)}
        return State(
            {"shape": shape, "side": side, "mirror": mirror},
            arrays | asdict(dictionary),
            {"mirror": float(mirror), "handedness": found},
        )

    def restore(self, state: State, inputs: Sequence[Transform]) -> Transform:
        saved, arrays = state.settings, state.arrays
        dictionary = PatchDictionary(arrays["mean"], arrays["whitening"], arrays["entries"])

        def transform(rows: pa.Table) -> Array:
            images = resized(pixels_of(rows, saved["shape"]), saved["side"], saved["side"])
            features = _flat(dictionary.pooled(images), mirror=saved["mirror"])
            return np.asarray((features - arrays["centre"]) @ arrays["projection"])

        return transform


def _of_all_images(
    training: Training, shape: list[int], side: int, sampled: PatchDictionary
) -> PatchDictionary:
    """Refine a sample's dictionary, by PCA and k-means of one patch from every image."""
    with importing:
        from pretextlab.encoders.dask_estimators import all_rows, k_means, principal_axes

    def patches_and_mirrored(block: Training) -> Array:
        rows, found = np.arange(block.dataset.count("train")), []
        for images in small_images(block.dataset, rows, shape, side):
            rng = generator(block.seed, "patches", zlib.crc32(images[0].tobytes()))
            found.append(random_patches(images, np.arange(len(images)), rng))
        patches = np.vstack(found)
        return np.stack([patches, mirrored(patches)], axis=1).reshape(-1, patches.shape[1])

    with all_rows(training, patches_and_mirrored, sampled.mean[None], each=2) as both:
        whitening = PatchWhitening(*principal_axes(kept := both.persist()))
        white = kept[::2].map_blocks(
            whitening, chunks=(kept[::2].chunks[0], whitening.matrix.shape[1:]), dtype=np.float32
        )
        start = whitening(sampled.centres()).astype(np.float32)
        return PatchDictionary.of(whitening, k_means(white, start))


def _flat(pooled: Array, *, mirror: bool) -> Array:
    """The roots of pooled activations as (n, d). With `mirror`, both orientations are summed."""
    if mirror:  # The right half of the sum repeats the left.
        pooled = (pooled + of_mirror_images(pooled))[:, :, : GRID // 2]
    return np.sqrt(pooled).reshape(len(pooled), int(np.prod(pooled.shape[1:])))
