"""A pretext's views in memory: all of a small set or of one block, or a sample."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from pretextlab.arrays import Array, Matrix, stacked
from pretextlab.encoders.pretext.learners.base import PretextTask
from pretextlab.encoders.pretext.pairing.base import AveragedPairs
from pretextlab.encoders.pretext.views.base import FittedView
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.ridge import inputs
from pretextlab.ridge.collapse import collapse, count_pairs
from pretextlab.seeds import generator, sample_rows
from pretextlab.sources.dataset import GROUP, Dataset

if TYPE_CHECKING:
    from pretextlab.ridge.problem import Problem

FEWEST_ROWS = 3
MOST_TARGET_ROWS = 100_000


@dataclass(frozen=True)
class PretextSample:
    X1: Matrix  # (n, d1)
    X2: Array  # (m, d2)
    counts: Matrix  # sparse (n, m): how often each row of X1 is paired with each row of X2
    warnings: list[str]
    sources: Array  # (n,): the training rows that X1 comes from


def read_for_least_squares(pretext: PretextTask, max_rows: int) -> PretextSample:
    """As `read_sample`, but where a row's mean partner is known, that is its one X2."""
    if not isinstance(pretext.pairs, AveragedPairs):
        return read_sample(pretext, max_rows)
    sample = read_sample(replace(pretext, pairs=None), max_rows)
    X2 = sample.X2
    if len(X2) < pretext.dataset.count("train"):
        X2 = all_targets(pretext.dataset, pretext.view)
    return replace(sample, X2=pretext.pairs.targets(X2)[sample.sources])


def read_problem(pretext: PretextTask, max_rows: int | None = None) -> "Problem":
    """The rows, or a sample of them, with the pairs of each collapsed to their mean."""
    with importing:
        from pretextlab.ridge.kernels.hashing import group_keys, row_keys
        from pretextlab.ridge.problem import Problem

    dataset, pairs = pretext.dataset, pretext.pairs
    rows = np.arange(dataset.count("train"))
    if not max_rows and (pairs is None or isinstance(pairs, AveragedPairs)):
        X1, X2 = views_of(pretext, rows)
        means, counts, scatter = pairs.targets(X2) if pairs else X2, np.ones(len(rows)), 0.0 * rows
    else:
        sample = read_for_least_squares(pretext, max_rows or len(rows))
        found, X1, rows = collapse(sample.counts, sample.X2), sample.X1, sample.sources
        means, counts, scatter = found.means, found.counts, found.scatter
    X1 = inputs.features(X1)
    keys = row_keys(X1)
    if GROUP in dataset.schema.names:
        keys = group_keys(dataset.take("train", rows, [GROUP])[GROUP].to_numpy(), keys)
    return Problem(X1, inputs.targets(means), counts, keys, counts, scatter)


def views_of(pretext: PretextTask, rows: Array) -> tuple[Matrix, Array]:
    """X1 and X2 of the training rows at these sorted positions."""
    both = map(pretext.view.split, pretext.dataset.pieces("train", rows))
    X1, X2 = map(stacked, zip(*both, strict=True))
    return X1, X2


def sample_x1(pretext: PretextTask, size: int) -> Matrix:
    """X1 of at most `size` training rows."""

    def of_block(block: PretextTask, size: int) -> Matrix:
        chosen = sample_rows(block.dataset.count("train"), size, block.seed, "sample of X1")
        return views_of(block, chosen)[0]

    return pretext.blocks.sample(of_block, size)


def all_targets(dataset: Dataset, view: FittedView) -> Array:
    """X2 of every training row, (n, d2)."""
    return np.vstack([view.split(rows)[1] for rows in dataset.batches("train") if len(rows)])


def read_sample(pretext: PretextTask, max_rows: int) -> PretextSample:
    """The pairs of at most `max_rows` source rows."""
    rng = generator(pretext.seed, "pretext sample")
    every_row = np.arange(pretext.dataset.count("train"))
    left, right = pretext.pairs.indices() if pretext.pairs else (every_row, every_row)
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
    X1, X2 = views_of(pretext, rows)
    warnings = sampling_warnings(len(sources), int(available))
    return PretextSample(
        X1[np.searchsorted(rows, sources)],
        X2[np.searchsorted(rows, targets)],
        count_pairs(left, right, len(targets)).astype(np.float64),
        warnings,
        sources,
    )


def sampling_warnings(used: int, available: int) -> list[str]:
    told = f"psi was learned on {used:,} of {available:,} training rows."
    return [f"{told} Raise learner.max_rows to use more."] * (used < available)


def _among_a_sample(rows: Array, size: int, rng: np.random.Generator) -> Array:
    """A mask of the entries of `rows` that fall in a sample of its distinct values."""
    distinct = np.flatnonzero(np.bincount(rows))
    return np.isin(rows, rng.choice(distinct, min(size, len(distinct)), replace=False))
