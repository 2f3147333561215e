"""The compiled loop that cuts UTF-8 into tokens."""

import numpy as np

from pretextlab.arrays import Array
from pretextlab.ridge.kernels.jit import kernel
from pretextlab.words.tokens import ALONE, MARK, SPACE, WORD

_VARIATION_SELECTORS = 0xE0000


@kernel
def scan(text: Array, bounds: Array, classes: Array) -> tuple[Array, Array, Array]:
    """Returns the tokens' bytes, each token's offset in them, and each text's first token."""
    size = bounds[-1] - bounds[0]
    letters = np.empty(size, np.uint8)
    offsets = np.empty(size + 1, np.int64)
    starts = np.empty(len(bounds), np.int64)
    written = tokens = 0
    for row in range(len(bounds) - 1):
        starts[row] = tokens
        at, previous = bounds[row], SPACE
        while at < bounds[row + 1]:
            point, width = np.int64(text[at]), 1
            if point >= 0x80:
                width = 2 if point < 0xE0 else 3 if point < 0xF0 else 4
                point &= 0x7F >> width
                for extra in range(1, width):
                    point = point << 6 | text[at + extra] & 0x3F
            if point < len(classes):
                kind = int(classes[point])
            else:
                kind = MARK if point >= _VARIATION_SELECTORS else ALONE
            if kind != SPACE:
                if kind == MARK and previous != SPACE:
                    kind = previous
                elif kind != previous or kind == ALONE:
                    offsets[tokens] = written
                    tokens += 1
                    kind = WORD if kind == MARK else kind
                letters[written] = text[at]
                for extra in range(1, width):
                    letters[written + extra] = text[at + extra]
                written += width
            previous = kind
            at += width
    starts[-1] = tokens
    offsets[tokens] = written
    return letters[:written], offsets[: tokens + 1], starts
