"""Sublinear TF-IDF of texts in any script."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders import pooling
from pretextlab.encoders.base import Encoder, Training, Transform
from pretextlab.errors import InputError
from pretextlab.neighbours.search import unit_rows
from pretextlab.parts.sizes import Sizes, Width
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.sources.repeats import hash_inputs
from pretextlab.store.state import State
from pretextlab.words import vocabulary
from pretextlab.words.terms import Terms, find_terms, merge_terms

# While texts are split into terms and counted.
_BYTES_PER_WORD = 120


class Tfidf(Encoder):
    """Sparse TF-IDF: (1 + log count) x idf of each term, with rows scaled to unit length.

    Scripts that are written without spaces are split by characters.
    """

    role = "baseline"
    costly = True

    kind: Literal["tfidf"] = "tfidf"
    columns: list[str] | None = Field(default=None, min_length=1)
    """The text columns, whose terms are counted together. By default all of them."""
    prefix: int | None = Field(default=4, ge=1)
    """So many first letters of a word count as one more term, which stands in for its stem."""
    word_pairs: bool = False
    """Whether two adjacent words count as one more term."""
    min_texts: int = Field(default=2, ge=1)
    """Terms in fewer training rows are left out, unless that leaves none."""
    max_terms: int = Field(default=100_000, ge=1)
    """Only so many of the most common terms are kept."""
    pooled: bool = False
    """Whether to leave out terms that only one text and its copies have, even if none is left."""

    def output_width(self, sizes: Sizes) -> Width:
        terms_per_word = 1 + bool(self.prefix) + self.word_pairs
        return Width(min(self.max_terms, sizes.vocabulary), terms_per_word * sizes.words)

    def memory(self, sizes: Sizes) -> float:
        return _BYTES_PER_WORD * sizes.rows_at_once * sizes.words

    def without_fit_settings(self) -> Self:
        # Where the pooled vocabulary equals the plain one, the texts are then encoded once.
        fit_only = ("columns", "min_texts", "max_terms", "pooled")
        return self.model_copy(update={key: Tfidf.model_fields[key].default for key in fit_only})

    def fit(self, training: Training) -> State:
        dataset = training.dataset
        columns = self._columns(dataset.info)
        merge = pooling.merge_counts if self.pooled else vocabulary.merge_counts
        total = training.blocks.merged(
            lambda block: self._count_terms(block.dataset.read("train", columns), columns),
            lambda so_far, more: merge([so_far, more]),
            "Counting terms",
        )
        return self._state_of(total, dataset.count("train"), columns)

    def _state_of(self, counts: pa.Table, n_rows: int, columns: list[str]) -> State:
        """Choose the vocabulary from the terms' counts over all rows, and compute its idf."""
        if len(counts) == 0:
            raise InputError(
                f"The training rows hold no word in {' or '.join(map(repr, columns))}. "
                "Name a column that holds text."
            )
        if self.pooled:
            counts = pooling.shared_values(counts, n_rows)
            # The features need at least one column: the empty term, which no text has.
            counts = counts if len(counts) else pa.table({"word": [""], "count": [n_rows]})
        common = vocabulary.most_frequent(counts, self.max_terms)
        if (repeated := common["count"].to_numpy() >= self.min_texts).any():
            common = common.filter(repeated)
        idf = 1 + np.log((1 + n_rows) / (1 + common["count"].to_numpy()))
        settings = {"columns": columns, "terms": common["word"].to_pylist()}
        return State(settings, {"idf": idf.astype(np.float32)}, {"terms": len(idf)})

    def restore(self, state: State, inputs: Sequence[Transform]) -> Transform:
        known, idf = pa.array(state.settings["terms"], pa.large_string()), state.arrays["idf"]

        def transform(rows: pa.Table) -> Matrix:
            terms = self._terms(rows, state.settings["columns"])
            ids = vocabulary.look_up(terms.names, known)[terms.ids]
            found = ids != vocabulary.UNKNOWN
            weights = _counts(terms.texts[found], ids[found], (len(rows), len(idf)))
            weights.data = (1 + np.log(weights.data)) * idf[weights.indices]
            return unit_rows(weights)

        return transform

    def _terms(self, rows: pa.Table, columns: Sequence[str]) -> Terms:
        return merge_terms([find_terms(rows[c], self.prefix, self.word_pairs) for c in columns])

    def _count_terms(self, rows: pa.Table, columns: Sequence[str]) -> pa.Table:
        """A table of each term, as `word`, and the `count` of rows that hold it."""
        terms = self._terms(rows, columns)
        counts = _counts(terms.texts, terms.ids, (len(rows), len(terms.names)))
        if self.pooled:
            keys = hash_inputs(rows, dict.fromkeys(columns, "text"))
            found = pooling.count_values(counts.indices, np.repeat(keys, np.diff(counts.indptr)))
            return found.set_column(0, "word", terms.names.take(found["word"]))
        in_rows = np.bincount(counts.indices, minlength=len(terms.names))
        return pa.table({"word": terms.names, "count": in_rows}).filter(pa.array(in_rows > 0))

    def _columns(self, info: DatasetInfo) -> list[str]:
        texts = info.columns_of("text")
        if not texts:
            raise InputError(
                f"The encoder tfidf needs a text column, and {info.title} has none. "
                "Name one with source.text, or choose another encoder."
            )
        for name in self.columns or ():
            if name not in texts:
                raise InputError(
                    f"tfidf's columns: {name!r} is not a text column of {info.title}. "
                    f"Choose from {', '.join(map(repr, texts))}."
                )
        return self.columns or texts


def _counts(rows: Array, columns: Array, shape: tuple[int, int]) -> Matrix:
    """A CSR matrix of how often each (row, column) occurs."""
    # scikit-learn's linear models refuse 64-bit indices.
    entries = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.coo_array((np.ones(len(rows), np.float32), entries), shape=shape).tocsr()
