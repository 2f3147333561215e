r"""Splits text into lower-case words and runs of punctuation.

On English this is the pattern `\w+|[^\w\s]+`. Beyond it, text is brought to composed form (NFC),
a combining mark stays with its letter, and in scripts that put no spaces between words each
character is a token.
"""

import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.ridge.kernels.jit import is_worth_loading, kernel
from pretextlab.words.tokens_scan import character_classes, scan

_SECONDS_A_BYTE = 1e-6
# UTF-8 without a byte this high has only so many code points, and classifying them all is slow.
_REACH = (0x80, 0x80), (0xE0, 0x800), (0xE3, 0x3000), (0x100, 0x20000)


@dataclass(frozen=True)
class Tokens:
    words: pa.Array
    """The tokens of all texts, one text after another."""
    starts: Array
    """(texts + 1,): text i owns words[starts[i]:starts[i + 1]]."""

    def joined(self, keep: Array) -> list[str]:
        """Rebuild each text from those of its tokens that the mask `keep` (tokens,) marks."""
        starts = np.concatenate([[0], np.cumsum(keep)])[self.starts]
        lists = pa.LargeListArray.from_arrays(starts, self.words.filter(keep))
        return [" ".join(words) for words in lists.to_pylist()]


def tokenise(texts: pa.Array | pa.ChunkedArray) -> Tokens:
    """Cut each text into lower-case tokens. A missing text has none."""
    texts = texts.cast(pa.large_string()).fill_null("")
    if len(texts) == 0:
        return Tokens(pa.array([], pa.large_string()), np.zeros(1, np.int64))
    # The copy also restarts the offsets at zero; ascii_lower garbles a cast slice without that.
    texts = pa.concat_arrays(texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts])
    is_ascii = pc.all(pc.string_is_ascii(texts)).as_py()
    texts = pc.ascii_lower(texts) if is_ascii else _compose(pc.utf8_lower(texts))
    _, offsets, data = texts.buffers()
    text = np.frombuffer(data or b"", np.uint8)
    highest = int(text.max(initial=0))
    classes = character_classes(next(count for byte, count in _REACH if highest < byte))
    bounds = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    cut = kernel(scan) if is_worth_loading(_SECONDS_A_BYTE * (bounds[-1] - bounds[0])) else scan
    letters, ends, starts = cut(text, bounds, classes)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(letters)]
    return Tokens(pa.Array.from_buffers(pa.large_string(), len(ends) - 1, buffers), starts)


def _compose(texts: pa.Array) -> pa.Array:
    composed = [unicodedata.normalize("NFC", text) for text in texts.to_pylist()]
    return pa.array(composed, pa.large_string())
