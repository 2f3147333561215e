"""The layout of the iterative solvers: (d, k) cut into (blocks, d, 16), padded with zeros.

One feature's sixteen targets fill one cache line, and one block fits in a core's cache.
"""

import math

import numpy as np
from numpy.typing import DTypeLike

from pretextlab.arrays import Array
from pretextlab.ridge.kernels.simd import WIDTH

_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """NumPy aligns to 16 bytes, which would put every row across two cache lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def aligned(array: Array) -> Array:
    if array.flags.c_contiguous and array.flags.writeable and array.ctypes.data % _CACHE_LINE == 0:
        return array
    copy = aligned_zeros(array.shape, array.dtype)
    copy[...] = array
    return copy


def target_slices(n_targets: int, width: int = WIDTH) -> list[slice]:
    return [slice(start, min(start + width, n_targets)) for start in range(0, n_targets, width)]


def to_blocks(matrix: Array, dtype: DTypeLike = np.float64) -> Array:
    slices = target_slices(matrix.shape[1])
    blocks = aligned_zeros((len(slices), len(matrix), WIDTH), dtype)
    for block, targets in zip(blocks, slices, strict=True):
        block[:, : targets.stop - targets.start] = matrix[:, targets]
    return blocks


def from_blocks(blocks: Array, n_targets: int) -> Array:
    return blocks.transpose(1, 0, 2).reshape(blocks.shape[1], len(blocks) * WIDTH)[:, :n_targets]
