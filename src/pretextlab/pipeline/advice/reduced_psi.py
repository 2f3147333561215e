"""A mask's psi at a reduced size: fewer rows, fewer landmarks, and a count sketch of wide views."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from pretextlab.arrays import Array, Matrix, stacked
from pretextlab.encoders.pretext.views.base import FittedView
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.pipeline.advice.sample import PilotSample
from pretextlab.ridge.alpha_grid import DEFAULT_ALPHAS
from pretextlab.ridge.kernel_ridge import fit_nystroem_ridge
from pretextlab.ridge.nystroem import fit_kernel
from pretextlab.ridge.settings import RidgeSettings
from pretextlab.seeds import generator, sample_rows

DENSE_ROWS = 2000
LANDMARKS = 400
X1_WIDTH = 512
X2_WIDTH = 300
BATCH_VALUES = 4_000_000


@dataclass(frozen=True)
class ReducedPsi:
    """One mask's views and psi, on the pilot's n labelled rows."""

    x1: Matrix
    """(n, d1), sketched to X1_WIDTH columns if it is dense and wider."""
    x2: Array
    """(n, d2), sketched to X2_WIDTH columns if it is wider."""
    psi: dict[str, Array]
    """By learner, each (n, d) with a total variance of 1."""


def learn_reduced_psi(
    view: FittedView, sample: PilotSample, learners: tuple[str, ...], seed: int
) -> ReducedPsi:
    """Learn psi with each of `learners` on the unlabelled rows, and apply it to the labelled."""
    rows = sample.unlabelled
    if not sparse.issparse(view.visible(rows.slice(0, 1))):
        rows = rows.take(sample_rows(len(rows), DENSE_ROWS, seed, "miniature"))
    x1, x2 = _narrow_views(view, rows, seed)
    visible = stacked(
        [
            count_sketch(view.visible(rows), X1_WIDTH, seed)
            for rows in _batches(view, sample.labelled)
        ]
    )
    psi = {}
    for learner in learners:
        if learner == "rbf":
            kernel = fit_kernel(x1, LANDMARKS, generator(seed, "landmarks"))
            features = fit_nystroem_ridge(kernel, x1, x2).model.predict(visible)
        else:
            features = _linear_psi(x1, x2, visible, seed)
        psi[learner] = features / (float(features.var(axis=0).sum()) ** 0.5 or 1.0)
    return ReducedPsi(*_narrow_views(view, sample.labelled, seed), psi)


def count_sketch(values: Matrix, width: int, seed: int) -> Matrix:
    """Add the columns of `values` (n, d), with random signs, into (n, `width`).

    That roughly keeps inner products. Sparse or narrow values are returned as they are.
    """
    if sparse.issparse(values) or values.shape[1] <= width:
        return values
    random, count = generator(seed, "count sketch", width), values.shape[1]
    signs = random.choice(np.array([-1, 1], np.float32), count)
    sketch = sparse.csr_array((signs, (np.arange(count), random.permutation(count) % width)))
    return np.ascontiguousarray(values @ sketch)


def _linear_psi(x1: Matrix, x2: Array, visible: Matrix, seed: int) -> Array:
    with importing:
        from pretextlab.ridge.fitting import fit_rows

    try:
        ridge = fit_rows(x1, x2, RidgeSettings(np.array(DEFAULT_ALPHAS), seed))
    except InputError:  # The rows are all alike. That rules out this pretext, not the others.
        return np.zeros((visible.shape[0], 1), np.float32)
    return np.asarray(visible @ ridge.coef.T + ridge.intercept, np.float32)


def _narrow_views(view: FittedView, rows: pa.Table, seed: int) -> tuple[Matrix, Array]:
    first, second = [], []
    for batch in _batches(view, rows):
        x1, x2 = view.split(batch)
        first.append(count_sketch(x1, X1_WIDTH, seed))
        second.append(count_sketch(x2, X2_WIDTH, seed))
    return stacked(first), stacked(second)


def _batches(view: FittedView, rows: pa.Table) -> list[pa.Table]:
    one = view.whole(rows.slice(0, 1))
    step = len(rows) if sparse.issparse(one) else max(1, BATCH_VALUES // one.shape[1])
    return [rows.slice(start, step) for start in range(0, len(rows), step)]
