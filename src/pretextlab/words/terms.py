"""The terms that TF-IDF counts: words, their beginnings, and pairs of adjacent words."""

import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.words.tokens import tokenise

# Scripts without spaces between words, and Korean, whose words take too many endings.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_UNSPACED_SHARE = 0.2
# Letters, digits, and symbols such as emoji: anything but punctuation alone.
_MEANINGFUL = r"[\p{L}\p{N}\p{So}]"


@dataclass(frozen=True)
class Terms:
    """Each occurrence of a term in a batch of texts."""

    names: pa.Array
    """The distinct terms."""
    ids: Array
    """(occurrences,): positions in `names`."""
    texts: Array
    """(occurrences,): positions in the batch."""


def find_terms(texts: pa.ChunkedArray, prefix: int | None, word_pairs: bool) -> Terms:
    """Find each text's words, their first `prefix` letters and, if asked, adjacent pairs of words.

    A missing text has no terms. One in a script without spaces gives characters and their pairs.
    """
    prepared, unspaced = _prepared(texts)
    tokens = tokenise(prepared)
    owners = np.repeat(np.arange(len(texts)), np.diff(tokens.starts))
    encoded = tokens.words.dictionary_encode()
    words, ids = encoded.dictionary, np.asarray(encoded.indices, np.int64)
    character = unspaced[owners]
    kept = character | np.asarray(pc.match_substring_regex(words, _MEANINGFUL), bool)[ids]
    found = [Terms(words, ids[kept], owners[kept])]

    if prefix:
        # Marked by a tab, which no word holds.
        stems = _joined(pc.utf8_slice_codeunits(words, 0, prefix), "\t", "")
        found.append(Terms(stems, ids[kept & ~character], owners[kept & ~character]))

    adjacent = kept[:-1] & kept[1:] & (owners[:-1] == owners[1:])
    firsts = np.flatnonzero(adjacent & (word_pairs | character[1:]))
    pairs, which = np.unique(ids[firsts] * len(words) + ids[firsts + 1], return_inverse=True)
    left, right = map(words.take, np.divmod(pairs, max(len(words), 1)))
    found.append(Terms(_joined(left, right, " "), which, owners[firsts]))
    return merge_terms(found)


def merge_terms(found: list[Terms]) -> Terms:
    """Join several lists of terms that were found in the same batch of texts."""
    encoded = pa.concat_arrays([terms.names for terms in found]).dictionary_encode()
    starts = np.cumsum([0, *(len(terms.names) for terms in found)])
    ids = np.concatenate([terms.ids + at for terms, at in zip(found, starts, strict=False)])
    texts = np.concatenate([terms.texts for terms in found])
    return Terms(encoded.dictionary, np.asarray(encoded.indices)[ids], texts)


def _prepared(texts: pa.ChunkedArray) -> tuple[pa.Array, Array]:
    """Make the texts ready to be cut at spaces, and mark those (n,) in a script without any."""
    texts = texts.cast(pa.large_string()).fill_null("")
    if pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        return texts, np.zeros(len(texts), bool)
    # Full-width letters and ligatures become plain ones.
    plain = [unicodedata.normalize("NFKC", text) for text in texts.to_pylist()]
    texts = pa.array(plain, pa.large_string())
    counts = np.asarray(pc.count_substring_regex(texts, _UNSPACED))
    unspaced = counts > _UNSPACED_SHARE * np.asarray(pc.utf8_length(texts))
    # Where spaces are rare they mean something, so each counts as a character.
    spread = pc.replace_substring_regex(
        pc.utf8_trim_whitespace(texts.filter(unspaced)), r"\s+", "␣"
    )
    spread = pc.replace_substring_regex(spread, r"(\P{M}\p{M}*)", r" \1 ")
    return pc.replace_with_mask(texts, pa.array(unspaced), spread), unspaced


def _joined(left: pa.Array, right: pa.Array | str, between: str) -> pa.Array:
    right = pa.scalar(right, pa.large_string()) if isinstance(right, str) else right
    return pc.binary_join_element_wise(left, right, pa.scalar(between, pa.large_string()))
