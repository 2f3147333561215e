"""What a learner is fitted on, and the ways to read it: all rows, one block, or a sample."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pretextlab.arrays import Array, Matrix, stacked
from pretextlab.encoders.blocks import Blocks
from pretextlab.encoders.pretext.pairing.base import AveragedPairs, Pairs
from pretextlab.encoders.pretext.views.base import FittedView
from pretextlab.errors import InputError
from pretextlab.execution.backend import Backend
from pretextlab.execution.imports import importing
from pretextlab.execution.local import LOCAL
from pretextlab.ridge import inputs
from pretextlab.ridge.collapse import collapse, count_pairs
from pretextlab.seeds import generator, sample_rows
from pretextlab.sources.dataset import GROUP, Dataset

if TYPE_CHECKING:
    from pretextlab.ridge.problem import Problem

FEWEST_ROWS = 3
MOST_TARGET_ROWS = 100_000


@dataclass(frozen=True)
class PretextTask:
    """The regression that a learner solves: predict X2 from X1 on the training rows.

    It is the argument of `Learner.fit`. Most learners need only `examples()` and `seed`.

    Attributes:
        dataset: The rows. Their labels are hidden, unless the pairing uses them.
        view: Turns rows into X1 and X2.
        seed: The run's seed. Derive all random numbers from it.
        checkpoints: A folder that outlives a killed run, and is removed once the result is stored.
        pairs: Which row gives X2 for each X1. None pairs each row with itself.
        backend: Runs pieces of work side by side, on this machine or on the run's cluster.
        in_blocks: The blocks of a large set, or None. Use `blocks`, which suits both cases.
        reopen: Gives this same task on any worker. Unlike the task, it can be pickled.

    Example:
        >>> import tempfile
        >>> import pyarrow as pa
        >>> from pretextlab.sources.dataset import DatasetInfo, write_part
        >>> class PredictB(FittedView):
        ...     def split(self, rows):
        ...         return rows["a"].to_numpy()[:, None], rows["b"].to_numpy()[:, None]
        >>> with tempfile.TemporaryDirectory() as name:
        ...     folder = Path(name)
        ...     write_part(folder, "train", 0, pa.table({"a": [1.0, 2, 3], "b": [2.0, 4, 6]}))
        ...     DatasetInfo("table", {"a": "number", "b": "number"}, "doubles").save(folder)
        ...     task = PretextTask(Dataset(folder), PredictB(), seed=0, checkpoints=folder)
        ...     x1, x2, counts = task.examples()
        >>> x1.shape, x2.ravel().tolist(), counts.tolist()
        ((3, 1), [2.0, 4.0, 6.0], [1.0, 1.0, 1.0])
    """

    dataset: Dataset
    view: FittedView
    seed: int
    checkpoints: Path
    pairs: Pairs | None = None
    backend: Backend = LOCAL
    in_blocks: "Blocks[PretextTask] | None" = None
    reopen: "Callable[[], PretextTask] | None" = None

    @property
    def blocks(self) -> "Blocks[PretextTask]":
        """The same task for each block of the rows, so that a large set need not be read whole.

        There is one block if the set is small, or if its pairs join rows of different blocks.
        """
        return self.in_blocks or Blocks.whole(self, self.backend)

    def examples(self) -> tuple[Matrix, Array, Array]:
        """Read the whole task as a weighted regression, with a row for each X1 that has a partner.

        Least squares on these rows, weighted by their counts, is least squares on all the pairs.

        Returns:
            X1 (n, d1), dense or sparse; the mean X2 of each row's partners (n, d2); and how many
            partners each row has (n,).
        """
        sample = read_for_least_squares(self, self.dataset.count("train"))
        pairs = collapse(sample.counts, sample.X2)
        return sample.X1, pairs.means, pairs.counts


@dataclass(frozen=True)
class PretextSample:
    """Some of a task's pairs, with each row's X1 or X2 held once."""

    X1: Matrix
    """(n, d1)"""
    X2: Array
    """(m, d2)"""
    counts: Matrix
    """Sparse (n, m): how often each row of X1 is paired with each row of X2."""
    warnings: list[str]
    sources: Array
    """(n,): the training rows that X1 comes from."""


def views_of(task: PretextTask, rows: Array) -> tuple[Matrix, Array]:
    """Return X1 and X2 of the training rows at these sorted positions."""
    both = map(task.view.split, task.dataset.pieces("train", rows))
    X1, X2 = map(stacked, zip(*both, strict=True))
    return X1, X2


def sample_x1(task: PretextTask, size: int) -> Matrix:
    """Return X1 of at most `size` random training rows."""

    def of_block(block: PretextTask, size: int) -> Matrix:
        chosen = sample_rows(block.dataset.count("train"), size, block.seed, "sample of X1")
        return views_of(block, chosen)[0]

    return task.blocks.sample(of_block, size)


def all_targets(dataset: Dataset, view: FittedView) -> Array:
    """Return X2 of every training row, (n, d2)."""
    return np.vstack([view.split(rows)[1] for rows in dataset.batches("train") if len(rows)])


def read_sample(task: PretextTask, max_rows: int) -> PretextSample:
    """Read the pairs whose X1 comes from a sample of at most `max_rows` rows."""
    rng = generator(task.seed, "pretext sample")
    every_row = np.arange(task.dataset.count("train"))
    left, right = task.pairs.indices() if task.pairs else (every_row, every_row)
    available = np.count_nonzero(np.bincount(left))
    kept = _among_a_sample(left, max_rows, rng)
    left, right = left[kept], right[kept]
    kept = _among_a_sample(right, max(max_rows, MOST_TARGET_ROWS), rng)
    sources, left = np.unique(left[kept], return_inverse=True)
    targets, right = np.unique(right[kept], return_inverse=True)
    if len(sources) < FEWEST_ROWS:
        raise InputError(
            f"{task.dataset.info.title} gives the pretext {len(sources)} training rows, and "
            f"this learner needs {FEWEST_ROWS}. Add rows."
        )
    rows = np.union1d(sources, targets)
    X1, X2 = views_of(task, rows)
    return PretextSample(
        X1[np.searchsorted(rows, sources)],
        X2[np.searchsorted(rows, targets)],
        count_pairs(left, right, len(targets)).astype(np.float64),
        sampling_warnings(len(sources), int(available)),
        sources,
    )


def read_for_least_squares(task: PretextTask, max_rows: int) -> PretextSample:
    """Read as `read_sample` does. Where a row's mean partner is known, that is its only X2."""
    if not isinstance(task.pairs, AveragedPairs):
        return read_sample(task, max_rows)
    sample = read_sample(replace(task, pairs=None), max_rows)
    X2 = sample.X2
    if len(X2) < task.dataset.count("train"):
        X2 = all_targets(task.dataset, task.view)
    return replace(sample, X2=task.pairs.targets(X2)[sample.sources])


def read_problem(task: PretextTask, max_rows: int | None = None) -> "Problem":
    """Read all rows, or a sample of `max_rows`, with each row's partners averaged.

    Rows of one group, or without a group rows with equal X1, get the same hold-out key.
    """
    with importing:
        from pretextlab.ridge.kernels.hashing import group_keys, row_keys
        from pretextlab.ridge.problem import Problem

    dataset, pairs = task.dataset, task.pairs
    if max_rows:
        sample = read_for_least_squares(task, max_rows)
        found, X1, rows = collapse(sample.counts, sample.X2), sample.X1, sample.sources
        means, counts, scatter = found.means, found.counts, found.scatter
    elif pairs is None or isinstance(pairs, AveragedPairs):
        rows = np.arange(dataset.count("train"))
        X1, X2 = views_of(task, rows)
        means = pairs.targets(X2) if pairs else X2
        counts, scatter = np.ones(len(rows)), np.zeros(len(rows))
    else:
        rows, ends = np.unique(np.concatenate(pairs.indices()), return_inverse=True)
        X1, X2 = views_of(task, rows)
        left, right = np.split(ends, 2)
        found = collapse(count_pairs(left, right, len(rows)), X2)
        X1, rows = X1[found.rows], rows[found.rows]
        means, counts, scatter = found.means, found.counts, found.scatter
    X1 = inputs.features(X1)
    keys = row_keys(X1)
    if GROUP in dataset.schema.names:
        keys = group_keys(dataset.take("train", rows, [GROUP])[GROUP].to_numpy(), keys)
    return Problem(X1, inputs.targets(means), counts, keys, counts, scatter)


def sampling_warnings(used: int, available: int) -> list[str]:
    """Return a warning for the user if psi is learned on fewer rows than there are."""
    if used >= available:
        return []
    return [
        f"psi was learned on {used:,} of {available:,} training rows. "
        "Raise learner.max_rows to use more."
    ]


def _among_a_sample(rows: Array, size: int, rng: np.random.Generator) -> Array:
    """Mark the entries of `rows` that fall in a sample of its distinct values."""
    distinct = np.flatnonzero(np.bincount(rows))
    return np.isin(rows, rng.choice(distinct, min(size, len(distinct)), replace=False))
