"""Which tokens of a text are hidden from X1. A text's mask depends on nothing but that text."""

import zlib

import numpy as np

from pretextlab.arrays import Array
from pretextlab.seeds import generator

_NOISE_LENGTH = 2**16


def second_halves(starts: Array) -> Array:
    """Mark the tokens after the middle of their text, (tokens,)."""
    lengths = np.diff(starts)
    runs = np.column_stack([(lengths + 1) // 2, lengths // 2])
    return np.repeat(np.tile([False, True], len(lengths)), runs.ravel())


def random_words(texts: list[str], starts: Array, fraction: float, seed: int) -> Array:
    """Mark about `fraction` of each text's tokens, (tokens,), but never all of them."""
    lengths = np.diff(starts)
    keys = np.array([zlib.crc32(text.encode()) for text in texts], np.int64)
    noise = generator(seed, "masked words").random(_NOISE_LENGTH)
    # Each text reads the shared noise from a place that its content decides.
    places = np.arange(starts[-1]) + np.repeat(keys - starts[:-1], lengths)
    draws = noise[places % _NOISE_LENGTH]
    firsts, present = starts[:-1][lengths > 0], lengths[lengths > 0]
    if len(firsts) == 0:
        return np.zeros(0, bool)
    lowest = np.repeat(np.minimum.reduceat(draws, firsts), present)
    highest = np.repeat(np.maximum.reduceat(draws, firsts), present)
    return np.asarray(((draws < fraction) | (draws == lowest)) & (draws != highest))
