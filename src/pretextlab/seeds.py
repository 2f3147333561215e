"""Independent random streams, named by purpose, from the one seed of a run."""

import zlib

import numpy as np

from pretextlab.arrays import Array


def seed_sequence(seed: int, *purpose: str | int) -> np.random.SeedSequence:
    key = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in purpose]
    return np.random.SeedSequence(seed, spawn_key=key)


def generator(seed: int, *purpose: str | int) -> np.random.Generator:
    return np.random.default_rng(seed_sequence(seed, *purpose))


def sample_rows(count: int, limit: int, seed: int, purpose: str) -> Array:
    """All of range(count), or `limit` of them at random, sorted."""
    if count <= limit:
        return np.arange(count)
    return np.sort(generator(seed, purpose).choice(count, limit, replace=False))
