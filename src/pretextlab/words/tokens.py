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
from pretextlab.execution.imports import importing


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
    # Imported late: Numba is slow to load, and a stored view is often only inspected.
    with importing:
        from pretextlab.words.tokens_scan import character_classes, scan

    texts = texts.cast(pa.large_string()).fill_null("")
    if len(texts) == 0:
        return Tokens(pa.array([], pa.large_string()), np.zeros(1, np.int64))
    # The copy also restarts the offsets at zero; ascii_lower garbles a cast slice without that.
    texts = pa.concat_arrays(texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts])
    if pc.all(pc.string_is_ascii(texts)).as_py():
        texts, classes = pc.ascii_lower(texts), character_classes(0x80)
    else:
        texts, classes = _compose(pc.utf8_lower(texts)), character_classes(0x20000)
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    letters, ends, starts = scan(np.frombuffer(data or b"", np.uint8), bounds, classes)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(letters)]
    return Tokens(pa.Array.from_buffers(pa.large_string(), len(ends) - 1, buffers), starts)


def _compose(texts: pa.Array) -> pa.Array:
    composed = [unicodedata.normalize("NFC", text) for text in texts.to_pylist()]
    return pa.array(composed, pa.large_string())
