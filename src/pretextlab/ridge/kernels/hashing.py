"""64-bit keys for rows and groups. They find duplicates, and decide the hold-out without an index.

Equal rows get equal keys in any process, whether they are stored dense or sparse.
"""

import hashlib

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.ridge.kernels.jit import kernel


def row_keys(X: Matrix) -> Array:
    if sparse.issparse(X):
        return np.asarray(_sparse_keys(X.indptr, X.indices, X.data))
    return np.asarray(_dense_keys(X))


def group_keys(groups: Array, otherwise: Array) -> Array:
    """A key for each group label. A row whose group is None or NaN takes `otherwise`."""
    if groups.dtype.kind in "iub":
        return groups.astype(np.uint64)
    labels = groups.tolist()
    known = {label: _digest(label) for label in set(labels) if not _is_missing(label)}
    keys = [
        known.get(label, spare) for label, spare in zip(labels, otherwise.tolist(), strict=True)
    ]
    return np.array(keys, np.uint64)


def _is_missing(label: object) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas' NA refuses to be true or false.
        return True


def _digest(label: object) -> int:
    if isinstance(label, int | float) and abs(label) < 2**63 and label == int(label):
        return int(label) % 2**64
    return int.from_bytes(hashlib.blake2b(str(label).encode(), digest_size=8).digest())


@kernel
def salted_hash(keys: Array, salt: np.uint64) -> Array:
    hashed = np.empty(len(keys), np.uint64)
    for at in range(len(keys)):
        hashed[at] = _mix(_mix(keys[at]) ^ salt)
    return hashed


@kernel
def _mix(bits: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def _entry_key(column: int, value: float) -> np.uint64:
    if value == 0:
        return np.uint64(0)
    return _mix(_mix(np.uint64(column + 1)) ^ np.float64(value).view(np.uint64))


@kernel
def _sparse_keys(indptr: Array, indices: Array, data: Array) -> Array:
    keys = np.zeros(len(indptr) - 1, np.uint64)
    for row in range(len(keys)):
        for at in range(indptr[row], indptr[row + 1]):
            keys[row] += _entry_key(indices[at], data[at])
    return keys


@kernel
def _dense_keys(X: Array) -> Array:
    keys = np.zeros(len(X), np.uint64)
    for row in range(len(keys)):
        for column in range(X.shape[1]):
            keys[row] += _entry_key(column, X[row, column])
    return keys
