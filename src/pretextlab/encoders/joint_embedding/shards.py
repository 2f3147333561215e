"""The training rows of a network, as the shards that its processes read."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.encoders.base import Training
from pretextlab.encoders.joint_embedding.inputs import NetworkInputs
from pretextlab.encoders.networks.data import Selection, parquet_parts
from pretextlab.nn.batches import InMemory, Shards
from pretextlab.nn.partners import Partners
from pretextlab.sources.dataset import PIXELS


def training_data(
    training: Training, inputs: NetworkInputs, read: Callable[[pa.Table], Array]
) -> tuple[Shards, Partners | None]:
    """The rows, and their partners if the last of `training.inputs` pairs them.

    Images are streamed from the store. Features and tokens are made once, and held.
    """
    dataset, pairs = training.dataset, training.inputs[-1]
    count = dataset.count("train")
    partners = Partners.of_pairs(*pairs.indices(), rows=count) if pairs else None
    if inputs.form != "images":
        return InMemory((read(training.rows()),)), partners
    parts = parquet_parts(dataset, "train")
    return Selection(parts, [PIXELS], np.arange(count), partial(_one_column, read)), partners


def _one_column(read: Callable[[pa.Table], Array], rows: pa.Table) -> tuple[Array]:
    return (read(rows),)
