"""A text as the mean of fixed Gaussian vectors of its words."""

from functools import lru_cache
from typing import Literal

import numpy as np
from pydantic import Field

from pretextlab.arrays import Array, Matrix
from pretextlab.execution.imports import importing
from pretextlab.parts.settings import Settings
from pretextlab.seeds import generator

# Columns beyond this share vectors, so that 2^24 hashed features need no 20 GB table.
MOST_VECTORS = 2**16


class WordVectors(Settings):
    """X2 is the mean of fixed Gaussian vectors, one for each word."""

    kind: Literal["word_vectors"] = "word_vectors"
    dimensions: int = Field(default=300, ge=1, le=4096)
    """Length of a word's vector."""


def mean_word_vectors(counts: Matrix, dimensions: int, seed: int) -> Array:
    """Turn word counts (n, words) into mean vectors (n, dimensions), or zeros for no word."""
    with importing:
        from pretextlab.encoders.pretext.views.word_vectors_sum import average

    vectors = _vectors(min(counts.shape[1], MOST_VECTORS), dimensions, seed)
    means = np.zeros((counts.shape[0], dimensions), np.float32)
    average(counts.indptr, counts.indices, counts.data, vectors, means)
    return means


@lru_cache(maxsize=2)
def _vectors(count: int, dimensions: int, seed: int) -> Array:
    return generator(seed, "word vectors").standard_normal((count, dimensions), np.float32)
