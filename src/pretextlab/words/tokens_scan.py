"""The classes of characters, and the loop that cuts UTF-8 into tokens by them."""

import unicodedata
from functools import cache

import numpy as np

from pretextlab.arrays import Array

# A MARK joins the token before it, and a character that is ALONE is a token by itself.
SPACE, WORD, PUNCTUATION, MARK, ALONE = range(5)

_UNSPACED_SCRIPTS = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x30FF),  # kana
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),  # Han, compatibility forms
    (0xFF66, 0xFF9F),  # half-width kana
)
_JOINERS = "\u200c\u200d\u00ad"
_INVISIBLE_BREAKS = "\u200b\u200e\u200f\ufeff"
_VARIATION_SELECTORS = 0xE0000


@cache
def character_classes(count: int) -> Array:
    """Return the class of each of the first `count` Unicode code points."""
    classes = np.array([_classify(chr(point)) for point in range(count)], np.uint8)
    for first, last in _UNSPACED_SCRIPTS:
        script = classes[first : last + 1]
        script[script == WORD] = ALONE
    return classes


def _classify(character: str) -> int:
    if character.isalnum() or character == "_":
        return WORD
    if character.isspace() or character in _INVISIBLE_BREAKS:
        return SPACE
    if character in _JOINERS or unicodedata.category(character).startswith("M"):
        return MARK
    return PUNCTUATION


def scan(text: Array, bounds: Array, classes: Array) -> tuple[Array, Array, Array]:
    """Return the tokens' bytes, each token's offset in them, and each text's first token."""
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
