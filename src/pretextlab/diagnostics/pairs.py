"""Picks independent pairs from pairs that were drawn with replacement."""

import numpy as np

from pretextlab.arrays import Array

CANDIDATES_PER_PAIR = 20


def disjoint_pairs(
    left: Array, right: Array, limit: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """At most `limit` of the pairs, no two of which share a source row on either side.

    A million pairs drawn from a few thousand rows hold only those rows' evidence; counting each
    as an observation would make the quirks of the sample significant. The choice looks at
    indices alone, so the chosen pairs are independent draws of what the pretext trains on.
    """
    candidates = rng.choice(len(left), min(len(left), CANDIDATES_PER_PAIR * limit), replace=False)
    used: set[int] = set()
    chosen = []
    ends = zip(left[candidates].tolist(), right[candidates].tolist(), strict=True)
    for position, (first, second) in enumerate(ends):
        if first not in used and second not in used:
            used.update((first, second))
            chosen.append(position)
    kept = candidates[chosen[:limit]]
    return left[kept], right[kept]
