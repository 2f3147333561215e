"""Cuts a pretext task into the blocks of matrices that out-of-core ridge reads on the workers."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array
from pretextlab.encoders.pretext.learners.task import PretextTask, read_problem, views_of
from pretextlab.encoders.pretext.pairing.within_class import UNLABELLED, ClassPairs
from pretextlab.ridge.problem import Problem
from pretextlab.ridge.solvers.auto import Shape
from pretextlab.sources.blocks import Block, block_rows_for_width

# The widths of X1 and X2, and the sparsity of X1, are measured on so many rows.
PROBED_ROWS = 256


def ridge_blocks(task: PretextTask) -> tuple[list[Callable[[], Problem]], Shape]:
    """Return a function for each block, which opens it on any worker, and the size of them all.

    The blocks depend on the data and the seed alone, and never on the number of workers.
    """
    n_rows = task.dataset.count("train")
    X1, X2 = views_of(task, np.arange(min(n_rows, PROBED_ROWS)))
    stored = (X1.nnz if sparse.issparse(X1) else X1.size) / len(X2)
    size = block_rows_for_width(stored + X2.shape[1])
    # A task that was made outside a run has no store to reopen it from, and travels whole.
    reopen = task.reopen or partial(replace, task)
    blocks: list[Callable[[], Problem]]
    if task.pairs is None:
        count = math.ceil(n_rows / size)
        spans = [range(at * n_rows // count, (at + 1) * n_rows // count) for at in range(count)]
        blocks = [partial(_read_rows, reopen, rows, None) for rows in spans]
    elif isinstance(task.pairs, ClassPairs):
        blocks = [partial(_read_rows, reopen, *block) for block in task.pairs.in_blocks(size)]
        n_rows = min(task.pairs.count, int(np.sum(task.pairs.classes != UNLABELLED)))
    else:
        # These pairs were found within the set's own blocks.
        problems = task.blocks.through(read_problem)
        blocks = [partial(problems.open, number) for number in range(problems.count)]
    return blocks, Shape(n_rows, X1.shape[1], X2.shape[1], round(n_rows * stored))


def _read_rows(
    reopen: Callable[[], PretextTask], rows: Array | range, pairs: ClassPairs | None
) -> Problem:
    task = reopen()
    return read_problem(replace(task, dataset=Block(task.dataset, np.asarray(rows)), pairs=pairs))
