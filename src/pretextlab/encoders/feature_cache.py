"""A cache of a costly encoder's features, keyed by a hash of each row's content."""

import hashlib
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array, Matrix, stacked
from pretextlab.encoders.base import BATCH_ROWS, Transform
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.sources.dataset import Dataset, Split
from pretextlab.store.state import State


def encode_rows(
    dataset: Dataset, transform: Transform, backend: Backend = LOCAL, *, gpu: bool = False
) -> State:
    """Build the cache: encode each distinct row of both splits once.

    `transform` may run on any worker. The state holds the rows' sorted `keys` (m,), and their
    `features` (m, d).
    """
    columns, keys, seen = list(dataset.info.inputs), [], set[int]()
    splits: tuple[Split, ...] = "train", "test"

    def new_batches() -> Iterator[pa.Table]:
        for split in splits:
            for rows in dataset.pieces(split, np.arange(dataset.count(split)), columns):
                found, firsts = np.unique(_keys(rows, columns), return_index=True)
                new = np.array([key not in seen for key in found.tolist()])
                seen.update(found.tolist())
                keys.append(found[new])
                for start in range(0, new.sum(), BATCH_ROWS):
                    yield rows.take(firsts[new][start : start + BATCH_ROWS])

    batches = sum(-(-dataset.count(split) // BATCH_ROWS) for split in splits)
    features = list(backend.map(transform, new_batches(), "Encoding rows", gpu=gpu, total=batches))
    order = np.argsort(np.concatenate(keys))
    arrays = {"keys": np.concatenate(keys)[order], "features": stacked(features)[order]}
    return State({"columns": columns}, arrays)


def with_cached_features(transform: Transform, known: State) -> Transform:
    """`transform`, which reads a batch from the cache `known` if all its rows are there."""
    keys, features = known.arrays["keys"], known.arrays["features"]

    def looked_up(rows: pa.Table) -> Matrix:
        wanted = _keys(rows, known.settings["columns"])
        found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return features[found] if (keys[found] == wanted).all() else transform(rows)

    return looked_up


def _keys(rows: pa.Table, columns: Sequence[str]) -> Array:
    """A 64-bit hash of each row's cells in these columns, (n,)."""
    digests = [hashlib.blake2b(digest_size=8) for _ in range(len(rows))]
    for name in columns:
        for digest, cell in zip(digests, rows[name].to_pylist(), strict=True):
            digest.update(cell if isinstance(cell, bytes) else repr(cell).encode() + b"\0")
    return np.frombuffer(b"".join(digest.digest() for digest in digests), np.uint64)
