"""The leading singular directions of another encoder's features."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field
from scipy import linalg, sparse

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.encoders.base import BATCH_ROWS, AnyEncoder, Encoder, Role, Training, Transform
from pretextlab.encoders.pooling import distinct_rows, most_directions
from pretextlab.encoders.projection import Projection
from pretextlab.execution.threads import one_blas_thread
from pretextlab.neighbours.search import unit_rows
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.seeds import generator
from pretextlab.sources.repeats import POOL
from pretextlab.store.state import State

POWER_ITERATIONS = 3
# So many extra directions make the leading ones converge, and leave room for a sparse X's mean.
EXTRA_DIRECTIONS = 10
SAMPLE_ROWS = 25_000
# Up to so many columns, the whole covariance of a large set is summed, and the result is exact.
WIDEST_EXACT = 1024
# A direction with less than this share of the leading one's mean square is only rounding.
NEGLIGIBLE = 1e-6


class Svd(Encoder):
    """Truncated SVD, or with `centre` PCA. Of TF-IDF, it is latent semantic analysis."""

    kind: Literal["svd"] = "svd"
    of: AnyEncoder
    """The encoder whose features are reduced."""
    components: int = Field(default=256, ge=1)
    """The most directions that are kept."""
    centre: bool = False
    """Whether the mean row is taken away."""
    whiten: float = Field(default=0, ge=0, le=1)
    """Each direction is divided by its standard deviation to this power. 1 whitens fully."""
    normalise: bool = True
    """Whether each row is then scaled to unit length."""
    pooled: bool = False
    """Whether at most one direction is kept for five distinct rows. If not, the directions of a
    small set span its rows."""

    def inputs(self) -> Sequence[Encoder]:
        return [self.of]

    def forwarded_inputs(self) -> Sequence[int]:
        return [0]

    @property
    def default_role(self) -> Role:
        return self.of.default_role

    def output_width(self, sizes: Sizes) -> int:
        return min(self.components, sizes.inputs[0].columns)

    def memory(self, sizes: Sizes) -> MemoryNeed:
        (features,), rows = sizes.inputs, sizes.rows_at_once
        bases = 24 * self.output_width(sizes) * (features.columns + rows)
        return MemoryNeed(2 * rows * features.row_bytes + bases, "lower components")

    def fit(self, training: Training) -> State:
        if training.in_blocks:
            mean, axes, spreads = self._of_blocks(training)
            if self.pooled:
                sample = training.features(0, max(BATCH_ROWS, 2 * POOL * self.components))
                count = most_directions(len(distinct_rows(sample)))
                axes, spreads = axes[:, :count], spreads[:count]
        else:
            X, count = training.features(), self.components
            if self.pooled:
                X = X[distinct_rows(X)]
                count = min(count, most_directions(X.shape[0]))
            mean = np.zeros(X.shape[1])
            if self.centre:
                mean = np.asarray(X.mean(axis=0, dtype=np.float64)).ravel()
            axes, spreads = leading_axes(X, mean, count, training.seed)
        axes = axes * (spreads / spreads[0]) ** -self.whiten
        arrays = {"axes": axes.astype(np.float32), "mean": mean.astype(np.float32)}
        return State(arrays=arrays, facts={"components": len(spreads)})

    def restore(self, state: State, inputs: Sequence[Transform]) -> Transform:
        axes, mean = state.arrays["axes"], state.arrays["mean"]
        offset = np.einsum("i,ij->j", mean, axes, dtype=np.float64).astype(np.float32)
        projection = Projection(axes)

        def transform(rows: pa.Table) -> Array:
            if sparse.issparse(X := inputs[0](rows)):
                scores = projection(X) - offset
            else:
                # BLAS rounds differently on more threads, which would reorder near neighbours.
                with one_blas_thread():
                    scores = (X - mean) @ axes
            return np.asarray(unit_rows(scores) if self.normalise else scores, np.float32)

        return transform

    def _of_blocks(self, training: Training) -> tuple[Array, Array, Array]:
        """The mean (d,), axes (d, r) and RMS along each (r,) of a large set, in one pass.

        The pass multiplies the covariance of all rows by a basis. For narrow features the basis is
        the identity, and the result is exact. Otherwise it is the leading axes of a sample, and
        the result is Nystroem's approximation, which is more accurate than those axes.
        """
        first, basis = training.features(0, BATCH_ROWS), None
        if first.shape[1] > max(WIDEST_EXACT, self.components + EXTRA_DIRECTIONS):
            sample = training.features(0, SAMPLE_ROWS)
            basis = _range_of(sample, self.components + EXTRA_DIRECTIONS, training.seed)
            del sample
        # Sums about a point near the mean keep their digits.
        origin = np.zeros(first.shape[1], np.float32)
        if self.centre and not sparse.issparse(first):
            origin = first.mean(axis=0)
        sums, products = training.blocks.merged(
            partial(_sums, origin, basis), _added, "Summing the covariance"
        )
        count = training.dataset.count("train")
        shift = sums / count if self.centre else np.zeros_like(sums)
        products /= count
        products -= np.outer(shift, shift if basis is None else shift @ basis)
        with one_blas_thread():
            if basis is None:
                return origin + shift, *_leading(products, None, self.components)
            values, vectors = np.linalg.eigh(basis.T @ products)
            kept = values > NEGLIGIBLE**1.5 * max(values[-1], 0)
            if not kept.any():
                return origin + shift, basis[:, :1], np.ones(1)
            root = products @ (vectors[:, kept] / np.sqrt(values[kept]))
            axes, spreads = _leading(root.T @ root, root, self.components)
        return origin + shift, axes / spreads, spreads


def _sums(origin: Array, basis: Array | None, block: Training) -> list[Array]:
    """For a block's Z = X - origin: its column sums (d,), and Z'Z basis (d, r), in float64."""
    X = block.features()
    X = X if sparse.issparse(X) else X - origin
    products: Matrix = X.T @ X if basis is None else Projection(Projection(basis)(X))(X.T)
    return [np.asarray(X.sum(axis=0, dtype=np.float64)), dense(products).astype(np.float64)]


def _added(total: list[Array], more: list[Array]) -> list[Array]:
    """Add `more` to `total` in place. For a vocabulary, each holds hundreds of megabytes."""
    for one, other in zip(total, more, strict=True):
        one += other
    return total


def leading_axes(X: Matrix, mean: Array, count: int, seed: int) -> tuple[Array, Array]:
    """The leading orthonormal axes (d, r) of X (n, d) about `mean`, and the RMS along each (r,).

    The largest comes first. r is at most `count`, and at least 1 even where X is constant.
    """
    if not sparse.issparse(X):
        X, mean = np.subtract(X, mean.astype(np.float32), dtype=np.float32), 0 * mean
    basis = _range_of(X, count + EXTRA_DIRECTIONS, seed)
    with one_blas_thread():
        scores = X @ basis - mean @ basis
        return _leading(scores.T @ scores / len(scores), basis, count)


def _range_of(X: Matrix, size: int, seed: int) -> Array:
    """Orthonormal columns (d, at most size) that nearly span the leading axes of X (n, d).

    These are the power iterations of Halko et al. 2011. Importing scikit-learn's takes longer.
    """
    if X.shape[1] <= size:
        return np.eye(X.shape[1], dtype=np.float32)
    random = np.random.RandomState(int(generator(seed, "svd").integers(2**31)))
    found = random.normal(size=(X.shape[0], size)).astype(np.result_type(X.dtype, np.float32))
    with one_blas_thread():
        for factor in [X.T, X] * POWER_ITERATIONS:
            found = linalg.lu(factor @ found, permute_l=True, check_finite=False)[0]
        return np.ascontiguousarray(linalg.qr(X.T @ found, mode="economic", check_finite=False)[0])


def _leading(covariance: Array, basis: Array | None, count: int) -> tuple[Array, Array]:
    """The leading axes of a covariance (r, r) in `basis` (d, r), and the RMS along each."""
    squares, rotation = np.linalg.eigh(covariance)
    basis = np.eye(len(squares), dtype=np.float32) if basis is None else basis
    if squares[-1] <= 0:
        return basis[:, :1], np.ones(1)
    kept = np.flatnonzero(squares >= NEGLIGIBLE * squares[-1])[::-1][:count]
    axes = basis @ rotation[:, kept].astype(basis.dtype)
    # An axis has no sign of its own, and rounding must not pick one.
    largest = axes[np.abs(axes).argmax(axis=0), np.arange(len(kept))]
    return axes * np.sign(largest), np.sqrt(squares[kept])
