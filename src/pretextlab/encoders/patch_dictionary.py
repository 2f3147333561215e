"""Images as pooled distances to a k-means dictionary of whitened patches (Coates et al. 2011)."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pretextlab.arrays import Array
from pretextlab.execution.local import LOCAL
from pretextlab.neighbours.k_means import k_means

# A patch has PATCH x PATCH pixels, and activations are averaged over GRID x GRID cells.
PATCH = 6
GRID = 4
_SAMPLED_PATCHES = 60_000
# As in the paper, these are added to a patch's variance in grey levels, and to the eigenvalues.
_CONTRAST_FLOOR, _WHITENING_FLOOR = 10.0, 0.1
# Further directions hold little but noise, and each costs time at every position of every image.
_DIRECTIONS = 64
_IMAGES_PER_TASK = 32


class PatchWhitening:
    """PCA whitening of patches, (m, d) -> (m, directions).

    It is built from their mean (d,), their principal axes as the columns of (d, d), and the
    variances along those (d,), smallest first.
    """

    def __init__(self, mean: Array, variances: Array, axes: Array) -> None:
        spread, axes = np.sqrt(variances[-_DIRECTIONS:] + _WHITENING_FLOOR), axes[:, -_DIRECTIONS:]
        self.mean, self.matrix = mean.astype(np.float32), (axes / spread).astype(np.float32)
        self.inverse = (axes * spread).T

    def __call__(self, patches: Array) -> Array:
        return (patches - self.mean) @ self.matrix


@dataclass(frozen=True)
class PatchDictionary:
    """Typical whitened patches. The second half of the entries mirror the first half."""

    mean: Array  # (pixels of a patch,)
    whitening: Array  # (pixels of a patch, directions)
    entries: Array  # (entries, directions)

    @classmethod
    def learn(cls, images: Array, size: int, rng: np.random.Generator) -> "PatchDictionary":
        """Learn an even number `size` of entries from images (n, side, side, channels) in uint8."""
        patches = random_patches(images, rng.integers(len(images), size=_SAMPLED_PATCHES), rng)
        both = np.vstack([patches, mirrored(patches)])
        whitening = PatchWhitening(
            both.mean(axis=0, dtype=np.float64), *np.linalg.eigh(np.cov(both, rowvar=False))
        )
        return cls.of(whitening, k_means(whitening(patches), size // 2, rng))

    @classmethod
    def of(cls, whitening: PatchWhitening, centres: Array) -> "PatchDictionary":
        """The dictionary of `centres`, (entries / 2, directions), and of their mirror images."""
        others = mirrored(centres @ whitening.inverse) @ whitening.matrix
        return cls(whitening.mean, whitening.matrix, np.vstack([centres, others], dtype=np.float32))

    def centres(self) -> Array:
        """The first half of the entries as patches, (entries / 2, pixels of a patch)."""
        return self.entries[: len(self.entries) // 2] @ np.linalg.pinv(self.whitening) + self.mean

    def pooled(self, images: Array) -> Array:
        """Each entry's mean activation in each cell, (n, GRID, GRID, entries) in float32.

        `images` is (n, side, side, channels).
        A patch activates an entry by how much nearer it is than the average entry.
        """
        count = len(self.entries)
        # With these two more rows, one product gives |patch - entry|^2. The margin covers rounding.
        lengths = np.square(self.entries).sum(axis=1) + 1e-2
        to_distances = np.vstack([-2 * self.entries.T, lengths, np.ones(count)], dtype=np.float32)
        averaging = np.full((count, 1), 1 / count, np.float32)
        pooling = _pooling(images.shape[1] - PATCH + 1)
        result = np.empty((len(images), GRID * GRID, count), np.float32)

        def encode(start: int) -> None:
            rows = np.ones((pooling.shape[1], len(to_distances)), np.float32)
            distances = np.empty((len(rows), count), np.float32)
            # One image at a time stays in the processor's cache, and is rounded alike in any batch.
            for at, windows in enumerate(_windows(images[start : start + _IMAGES_PER_TASK]), start):
                white = (_normalised(windows) - self.mean) @ self.whitening
                rows[:, :-2], rows[:, -1] = white, np.einsum("ij,ij->i", white, white)
                np.sqrt(np.matmul(rows, to_distances, out=distances), out=distances)
                average = distances @ averaging
                nearer = np.minimum(distances, average, out=distances)
                result[at] = pooling @ average - pooling @ nearer

        list(LOCAL.map(encode, range(0, len(images), _IMAGES_PER_TASK)))
        return np.maximum(result, 0, out=result).reshape(len(images), GRID, GRID, count)


def of_mirror_images(pooled: Array) -> Array:
    """What `pooled` would return for the same images, flipped from left to right."""
    return np.roll(pooled[:, :, ::-1], pooled.shape[3] // 2, axis=3)


def random_patches(images: Array, chosen: Array, rng: np.random.Generator) -> Array:
    """A random patch of each of the `chosen` images (m,), normalised: (m, pixels)."""
    windows = _windows(images)
    places = (rng.integers(count, size=len(chosen)) for count in windows.shape[1:3])
    return _normalised(windows[chosen, *places])


def _windows(images: Array) -> Array:
    """All patches, (n, rows, columns, PATCH, PATCH, channels), without a copy."""
    return sliding_window_view(images, (PATCH, PATCH, images.shape[3]), (1, 2, 3))[:, :, :, 0]


def _normalised(windows: Array) -> Array:
    """(..., PATCH, PATCH, channels) -> (patches, pixels), each at mean 0 and variance near 1."""
    patches = windows.reshape(-1, PATCH * PATCH * windows.shape[-1]).astype(np.float32)
    patches -= patches.mean(axis=1, keepdims=True)
    variances = np.einsum("ij,ij->i", patches, patches) / patches.shape[1]
    patches /= np.sqrt(variances + _CONTRAST_FLOOR)[:, None]
    return patches


def mirrored(patches: Array) -> Array:
    """Flip flat patches (m, pixels) from left to right."""
    order = np.arange(patches.shape[1]).reshape(PATCH, PATCH, -1)[:, ::-1].ravel()
    return patches[:, order]


def _pooling(positions: int) -> Array:
    """The matrix that averages over each cell, (GRID^2, positions^2).

    A position on the border between two cells is shared between them.
    """
    edges, at = np.linspace(0, positions, GRID + 1)[:, None], np.arange(positions)
    shares = (np.minimum(at + 1, edges[1:]) - np.maximum(at, edges[:-1])).clip(0) * GRID / positions
    return np.kron(shares, shares).astype(np.float32)
