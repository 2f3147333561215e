"""Ridge over blocks of rows that the workers open themselves, so that no process holds all rows."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import call

import numpy as np
from distributed import Client

from pretextlab.execution.backend import as_piece
from pretextlab.execution.lazy import pickled
from pretextlab.ridge.distributed.cluster import Cluster
from pretextlab.ridge.distributed.partitions import fit_partitions
from pretextlab.ridge.problem import Problem
from pretextlab.ridge.settings import RidgeSettings
from pretextlab.ridge.solvers.auto import Shape
from pretextlab.ridge.solvers.cross_validation import RidgeSolution

MOST_TASKS_PER_THREAD = 8


def fit_blocks(
    client: Client, blocks: Sequence[Callable[[], Problem]], shape: Shape, settings: RidgeSettings
) -> RidgeSolution:
    """Fit ridge to the rows of all blocks, with coefficients in float32.

    Args:
        client: Its workers open the blocks.
        blocks: Each gives the matrices of one block. It must pickle, and give the same again
            when it is called after a worker was lost.
        shape: The size of all blocks together, by which the solver is chosen. The numbers of
            features and of targets must be exact.
        settings: The penalties and the solver.
    """
    cluster = Cluster(client)
    partitions = [partial(_open_block, pickled(block)) for block in blocks]
    # Enough tasks to balance the threads, but not so many that their sums crowd the memory.
    memory, one_sum = cluster.memory, 16 * shape.n_features * shape.n_targets
    affordable = int(memory.one_worker / memory.threads_per_worker / (8 * one_sum))
    n_tasks = cluster.n_threads * max(min(affordable, MOST_TASKS_PER_THREAD), 1)
    return fit_partitions(cluster, partitions, n_tasks, shape, np.dtype(np.float32), settings)


def _open_block(unpickle: Callable[[], Callable[[], Problem]]) -> Iterator[Problem]:
    yield as_piece(call, unpickle())
