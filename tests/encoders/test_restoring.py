import gc
import weakref
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pretextlab.encoders.columns import ColumnFeatures
from pretextlab.encoders.restoring import restore_together


@dataclass(frozen=True)
class Node:
    name: str
    inputs: tuple = ()
    part = ColumnFeatures()


LEAF = Node("leaf")
ROOTS = [Node("first", (LEAF,)), Node("second", (LEAF,))]


def test_a_shared_encoder_is_restored_once_and_encodes_each_batch_once():
    restored, encoded = [], []

    def restore(node, inputs):
        restored.append(node.name)
        return inputs[0] if inputs else lambda rows: encoded.append(len(rows))

    transforms = restore_together(ROOTS, lambda node: node.name, restore)
    for rows in (pa.table({"x": [1]}), pa.table({"x": [1, 2]})):
        for transform in transforms:
            transform(rows)
    assert (restored, encoded) == (["leaf", "first", "second"], [1, 2])


def test_restored_arrays_are_freed_without_a_collection_of_garbage():
    arrays = []

    def restore(node, inputs):
        weights = np.ones(3)
        arrays.append(weakref.ref(weights))
        return lambda rows: weights

    gc.disable()
    try:
        restore_together(ROOTS, lambda node: node.name, restore)
        assert [array() for array in arrays] == [None] * 3
    finally:
        gc.enable()
