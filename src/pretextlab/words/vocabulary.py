"""Words to column numbers: by a vocabulary counted over a corpus, or by hashing."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.execution.imports import importing
from pretextlab.words.tokens import tokenise

UNKNOWN = -1
_NO_WORDS = pa.schema({"word": pa.large_string(), "count": pa.int64()}).empty_table()


def count_words(rows: pa.Table, columns: Sequence[str]) -> pa.Table:
    """Count the tokens of these text columns, as a table with the columns `word` and `count`."""
    tallies = (pc.value_counts(tokenise(rows[column]).words) for column in columns)
    return merge_counts(pa.table(tally.flatten(), names=["word", "count"]) for tally in tallies)


def merge_counts(tallies: Iterable[pa.Table]) -> pa.Table:
    """Add up tables of `word` and `count`."""
    # Copied into one chunk: buffers that came through Dask are unaligned, and Arrow says so loudly.
    together = pa.concat_tables([_NO_WORDS, *tallies]).combine_chunks()
    grouped = together.group_by("word", use_threads=False)
    summed = grouped.aggregate([("count", "sum")])
    return pa.table({"word": summed["word"], "count": summed["count_sum"]})


def most_frequent(tally: pa.Table, max_words: int) -> pa.Table:
    """Keep the most frequent words, sorted so that busy coefficients share the CPU's cache."""
    ranked = pc.sort_indices(tally, [("count", "descending"), ("word", "ascending")])
    return tally.take(ranked[:max_words])


def look_up(words: pa.Array, vocabulary: pa.Array) -> Array:
    """Return each word's position in the vocabulary, or UNKNOWN."""
    return np.asarray(pc.index_in(words, value_set=vocabulary).fill_null(UNKNOWN))


def hash_words(words: pa.Array, features: int) -> Array:
    """Return the columns that scikit-learn's HashingVectorizer gives these words."""
    with importing:
        from sklearn.feature_extraction import FeatureHasher

    if len(words) == 0:
        return np.empty(0, np.int32)
    # Hashing calls into Python for each word, so each distinct word is hashed only once.
    encoded = words.dictionary_encode()
    hasher = FeatureHasher(features, input_type="string", alternate_sign=False)
    columns = hasher.transform([word] for word in encoded.dictionary.to_pylist()).indices
    return np.asarray(columns[np.asarray(encoded.indices)], np.int32)
