"""Weighted sparse rows, laid out for the kernels and centred without being made dense."""

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.ridge.kernels import sparse_products
from pretextlab.ridge.kernels.layout import aligned_zeros
from pretextlab.ridge.kernels.simd import WIDTH

# Implicit centring subtracts sums of size mean^2 to get one of size variance.
_LARGEST_MEAN_SQUARED_OVER_VARIANCE = 16


class SparseRows:
    """The rows `subset` of X (n, d), stored as `matrix` + `shift` and rearranged into `order`.

    `mean` (d,) is the weighted mean and `scatter` (d,) the weighted sum of squares about it.
    """

    def __init__(self, X: Matrix, weights: Array, subset: Array | None = None) -> None:
        X = sparse.csr_array(X)
        subset = np.arange(X.shape[0]) if subset is None else subset
        # Rows of equal length side by side let the CPU predict where each inner loop ends.
        lengths = np.minimum(np.diff(X.indptr)[subset], 2**15 - 1).astype(np.int16)
        self.order = subset[np.argsort(lengths, kind="stable")]
        self.matrix = X[self.order]
        self.weights = weights[self.order]
        self.weight = float(self.weights.sum())
        self.shift = np.zeros(X.shape[1])
        self._measure()
        limit = _LARGEST_MEAN_SQUARED_OVER_VARIANCE * self.scatter
        far = np.flatnonzero(self.weight * self.mean**2 > limit)
        if len(far):
            self._shift_columns(far)
            self._measure()

    def _measure(self) -> None:
        sums, squares = sparse_products.column_moments(*self._arrays, len(self.shift))
        self.mean = self.shift + sums / self.weight
        self.scatter = np.maximum(squares - sums**2 / self.weight, 0)

    def _shift_columns(self, columns: Array) -> None:
        """Centre these outright. A column far from zero is nearly full, so little is filled in."""
        self.shift[columns] = self.mean[columns]
        ones = sparse.csr_array(np.ones((len(self.order), 1)))
        self.matrix = self.matrix - ones @ sparse.csr_array(self.shift[None])

    @property
    def _arrays(self) -> tuple[Array, Array, Array, Array]:
        return self.matrix.indptr, self.matrix.indices, self.matrix.data, self.weights

    def __sizeof__(self) -> int:
        """Dask weighs data by this when it places tasks and watches memory."""
        return sum(array.nbytes for array in (*self._arrays, self.order, self.mean, self.scatter))

    def block(self, Y: Array, targets: slice, y_mean: Array, scratch: Array) -> Array:
        """Up to 16 `targets` of Y less their y_mean, for these rows, written into `scratch`."""
        sparse_products.take_block(Y, self.order, targets.start, y_mean[targets], scratch)
        return scratch[: len(self.order)]

    def cross(self, y: Array) -> Array:
        """X'W y as (1, d, 16), for a `block` that is centred over these rows."""
        out = aligned_zeros((1, len(self.mean), WIDTH), np.float64)
        sparse_products.cross(*self._arrays, y, out[0])
        return out

    def squared_error(self, y: Array, mean: Array, coef: Array) -> float:
        """Sum the weighted squared errors of (X - mean) @ coef against a `block` of targets."""
        return sparse_products.squared_error(*self._arrays, y, mean - self.shift, coef)

    def gram_times(self, blocks: Array, out: Array) -> None:
        """out = Xc'W Xc blocks, for X centred on its own mean. Both are (blocks, d, 16)."""
        centre, total = self.mean - self.shift, np.empty((1, WIDTH), blocks.dtype)
        for block, product in zip(blocks, out, strict=True):
            sparse_products.gram_times(*self._arrays, centre, block, product, total)

    def add_gram_times(self, blocks: Array, mean: Array, out: Array) -> None:
        """As gram_times for X centred on `mean`, added to `out` in float64."""
        centre, total = mean - self.shift, np.empty((1, WIDTH), blocks.dtype)
        product = aligned_zeros(blocks.shape[1:], blocks.dtype)
        for block, summed in zip(blocks, out, strict=True):
            sparse_products.gram_times(*self._arrays, centre, block, product, total)
            sparse_products.add_centred(product, centre, total, summed)

    def gram(self) -> Array:
        """Xc'W Xc, dense (d, d)."""
        scaled, centre = self._root_weighted(), self.mean - self.shift
        gram: Array = (scaled.T @ scaled).toarray(order="C")
        gram -= np.outer(self.weight * centre, centre)
        return gram

    def kernel(self) -> Array:
        """sqrt(W) Xc Xc' sqrt(W), dense (n, n), with its rows in `order`."""
        scaled, centre, roots = self._root_weighted(), self.mean - self.shift, np.sqrt(self.weights)
        inner: Array = (scaled @ scaled.T).toarray()
        along = scaled @ centre - roots * (centre @ centre) / 2
        inner -= np.outer(along, roots)
        inner -= np.outer(roots, along)
        return inner

    def _root_weighted(self) -> Matrix:
        return sparse.diags_array(np.sqrt(self.weights)) @ self.matrix
