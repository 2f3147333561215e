"""Sparse rows times a wide matrix, 16 columns at a time, so that those stay in the cache."""

import numpy as np

from pretextlab.arrays import Array, Matrix
from pretextlab.ridge.kernels.jit import kernel
from pretextlab.ridge.kernels.layout import aligned_zeros, from_blocks, to_blocks
from pretextlab.ridge.kernels.simd import WIDTH, load, store


class LinearMap:
    """Sparse X (n, d) -> X @ `matrix` (d, k), in float32."""

    def __init__(self, matrix: Array) -> None:
        self._shape, self._blocks = matrix.shape, to_blocks(matrix, np.float32)

    def __call__(self, X: Matrix) -> Array:
        if X.shape[1] != self._shape[0]:  # The kernel checks no bounds.
            raise ValueError(f"Rows of {X.shape[1]} features were given for {self._shape[0]}.")
        rows = kernel_arrays(X.tocsr())
        products = aligned_zeros((len(self._blocks), X.shape[0], WIDTH), np.float32)
        for block, product in zip(self._blocks, products, strict=True):
            _multiply_add(*rows, block, product, product)
        return np.ascontiguousarray(from_blocks(products, self._shape[1]))


def iterated(square: Matrix, start: Array, share: float, times: int) -> Array:
    """v <- square @ v + share * start, so many times from `start` (n, k), in float32."""
    rows, blocks = kernel_arrays(square.tocsr()), to_blocks(start, np.float32)
    spare, added = aligned_zeros((2, *blocks.shape[1:]), np.float32)
    for block in blocks:
        np.multiply(block, np.float32(share), out=added)
        now, after = block, spare
        for _ in range(times):
            _multiply_add(*rows, now, added, after)
            now, after = after, now
        block[...] = now
    return from_blocks(blocks, start.shape[1])


def kernel_arrays(X: Matrix) -> tuple[Array, Array, Array]:
    """One set of types, so that a kernel is compiled once. Unsigned indices skip a check."""
    return X.indptr.astype(np.uint64), X.indices.astype(np.uint32), X.data.astype(np.float32)


@kernel
def _multiply_add(
    indptr: Array, indices: Array, data: Array, block: Array, added: Array, out: Array
) -> None:
    for row in range(len(out)):
        total = load(added, row)
        for at in range(indptr[row], indptr[row + 1]):
            total = total + load(block, indices[at]) * data[at]
        store(out, row, total)
