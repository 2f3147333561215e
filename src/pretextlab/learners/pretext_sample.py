"""A pretext's views in memory, for learners that cannot stream."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.errors import InputError
from pretextlab.learners.base import Pretext
from pretextlab.seeds import generator

FEWEST_ROWS = 3
MOST_TARGET_ROWS = 100_000


@dataclass(frozen=True)
class PretextSample:
    X1: Matrix  # (n, d1)
    X2: Array  # (m, d2)
    counts: Matrix  # sparse (n, m): how often each row of X1 is paired with each row of X2
    warnings: list[str]


def read_sample(pretext: Pretext, max_rows: int) -> PretextSample:
    """The pairs of at most `max_rows` source rows."""
    rng = generator(pretext.seed, "pretext sample")
    every_row = np.arange(pretext.dataset.count("train"))
    left, right = pretext.pairs or (every_row, every_row)
    available = np.count_nonzero(np.bincount(left))
    kept = _among_a_sample(left, max_rows, rng)
    left, right = left[kept], right[kept]
    kept = _among_a_sample(right, max(max_rows, MOST_TARGET_ROWS), rng)
    sources, left = np.unique(left[kept], return_inverse=True)
    targets, right = np.unique(right[kept], return_inverse=True)
    if len(sources) < FEWEST_ROWS:
        raise InputError(
            f"{pretext.dataset.info.title} gives the pretext {len(sources)} training rows, and "
            f"this learner needs {FEWEST_ROWS}. Add rows."
        )
    rows = np.union1d(sources, targets)
    X1, X2 = pretext.view.split(pretext.dataset.take("train", rows))
    warnings = []
    if len(sources) < available:
        warnings.append(
            f"psi was learned on {len(sources):,} of {available:,} training rows. "
            "Raise learner.max_rows to use more."
        )
    return PretextSample(
        X1[np.searchsorted(rows, sources)],
        X2[np.searchsorted(rows, targets)],
        sparse.csr_array((np.ones(len(left)), (left, right))),
        warnings,
    )


def _among_a_sample(rows: Array, size: int, rng: np.random.Generator) -> Array:
    """A mask of the entries of `rows` that fall in a sample of its distinct values."""
    distinct = np.flatnonzero(np.bincount(rows))
    return np.isin(rows, rng.choice(distinct, min(size, len(distinct)), replace=False))
