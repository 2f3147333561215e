"""The training rows of a network, as the shards that its processes read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.encoders.base import BATCH_ROWS, Training
from pretextlab.encoders.joint_embedding.inputs import MAX_TRAINING_TERMS, NetworkInputs
from pretextlab.encoders.networks.data import Selection, parquet_parts
from pretextlab.encoders.pretext.pairing.base import DrawnPairs, Pairs
from pretextlab.execution.lazy import PerProcess
from pretextlab.nn import batches
from pretextlab.nn.batches import InMemory, Shards
from pretextlab.nn.partners import Partners
from pretextlab.seeds import generator
from pretextlab.sources.dataset import PIXELS


@dataclass(frozen=True)
class EncodedRows:
    """`count` rows as tokens or features, which are made a shard at a time, on any worker."""

    open: Callable[[], Callable[[Array], Array]]
    """Gives the function from the sorted positions of rows to their array."""
    count: int
    row_bytes: int

    @property
    def sizes(self) -> list[int]:
        return [min(BATCH_ROWS, self.count - start) for start in range(0, self.count, BATCH_ROWS)]

    def load(self, number: int) -> tuple[Array]:
        start = number * BATCH_ROWS
        return (self.open()(np.arange(start, min(start + BATCH_ROWS, self.count))),)


def training_data(
    training: Training, inputs: NetworkInputs, read: Callable[[pa.Table], Array]
) -> tuple[Shards, Partners | None]:
    """The rows, and their partners if the last of `training.inputs` pairs them."""
    dataset, pairs = training.dataset, training.inputs[-1]
    count = dataset.count("train")
    partners = _partners(pairs, count, training.seed) if pairs else None
    if inputs.form == "images":
        parts = parquet_parts(dataset, "train")
        return Selection(parts, [PIXELS], np.arange(count), partial(_one_column, read)), partners
    first = read(dataset.take("train", np.arange(min(count, BATCH_ROWS))))
    if count <= BATCH_ROWS:
        return InMemory((first,)), partners
    if count * first[0].nbytes <= batches.WINDOW_BYTES:
        return InMemory((read(training.rows()),)), partners
    encoder = PerProcess(partial(_encoder, training.reopen or (lambda: training), inputs))
    return EncodedRows(encoder, count, first[0].nbytes), partners


def _partners(pairs: Pairs, rows: int, seed: int) -> Partners:
    """Rows that the pairing's `pairs` did not reach get a partner too."""
    left, right = pairs.indices()
    missed = np.flatnonzero(np.bincount(left, minlength=rows) == 0)
    if len(missed) and isinstance(pairs, DrawnPairs):
        more = pairs.starting_at(missed, generator(seed, "further pairs"))
        left, right = np.hstack([(left, right), more])
    return Partners.of_pairs(left, right, rows=rows)


def _one_column(read: Callable[[pa.Table], Array], rows: pa.Table) -> tuple[Array]:
    return (read(rows),)


def _encoder(reopen: Callable[[], Training], inputs: NetworkInputs) -> Callable[[Array], Array]:
    training = reopen()
    read = inputs.reader(training.inputs, MAX_TRAINING_TERMS)
    return lambda rows: read(training.dataset.take("train", rows))
