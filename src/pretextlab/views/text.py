"""Text views: X1 is a bag of words, and X2 an embedding of the text to predict."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.errors import InputError
from pretextlab.sources.dataset import Dataset
from pretextlab.spec.text import (
    MaskedWords,
    SentenceEncoder,
    SentenceHalves,
    Sentences,
    TextColumns,
    TextViews,
)
from pretextlab.state import State
from pretextlab.views import vocabulary
from pretextlab.views.base import Sample
from pretextlab.views.sentence_encoder import encode_sentences
from pretextlab.views.text_masks import random_words, second_halves
from pretextlab.views.tokens import Tokens, tokenise
from pretextlab.views.word_vectors import mean_word_vectors


class TextView:
    """A fitted text pretext. `columns` holds X1's column, then X2's if that is another."""

    def __init__(
        self, spec: TextViews, columns: Sequence[str], words: Sequence[str], seed: int
    ) -> None:
        self.spec = spec
        self.columns = list(columns)
        self.words = pa.array(words, pa.large_string())
        self.seed = seed
        self.n_features = spec.hashing or len(words)

    def split(self, rows: pa.Table) -> tuple[Matrix, Array]:
        tokens = tokenise(rows[self.columns[0]])
        ids = self._ids(tokens)
        hidden = self._hidden(rows, tokens)
        x1 = self._counts(ids, tokens.starts, None if hidden is None else ~hidden)
        target = self.spec.target
        if isinstance(target, SentenceEncoder):
            texts = _texts(rows, self.columns[-1]) if hidden is None else tokens.joined(hidden)
            return x1, encode_sentences(texts, target)
        if hidden is not None:
            predicted = self._counts(ids, tokens.starts, hidden)
        elif isinstance(self.spec, Sentences):
            predicted = x1
        else:
            predicted = self._column_counts(rows, self.columns[-1])
        return x1, mean_word_vectors(predicted, target.dimensions, self.seed)

    def visible(self, rows: pa.Table) -> Matrix:
        return self._column_counts(rows, self.columns[0])

    def whole(self, rows: pa.Table) -> Matrix:
        return sparse.hstack([self._column_counts(rows, name) for name in self.columns], "csr")

    def samples(self, rows: pa.Table) -> list[tuple[Sample, Sample]]:
        tokens = tokenise(rows[self.columns[0]])
        hidden = self._hidden(rows, tokens)
        if hidden is None:
            given, predicted = _texts(rows, self.columns[0]), _texts(rows, self.columns[-1])
        else:
            given, predicted = tokens.joined(~hidden), tokens.joined(hidden)
        return list(zip(given, predicted, strict=True))

    def state(self) -> State:
        settings = {
            "spec": self.spec.model_dump(mode="json"),
            "columns": self.columns,
            "words": self.words.to_pylist(),
            "seed": self.seed,
        }
        return State("text", settings)

    @classmethod
    def from_state(cls, state: State) -> "TextView":
        saved = state.settings
        spec: TextViews = TypeAdapter(TextViews).validate_python(saved["spec"])
        return cls(spec, saved["columns"], saved["words"], saved["seed"])

    def _hidden(self, rows: pa.Table, tokens: Tokens) -> Array | None:
        if isinstance(self.spec, SentenceHalves):
            return second_halves(tokens.starts)
        if isinstance(self.spec, MaskedWords):
            texts = _texts(rows, self.columns[0])
            return random_words(texts, tokens.starts, self.spec.fraction, self.seed)
        return None

    def _ids(self, tokens: Tokens) -> Array:
        if self.spec.hashing:
            return vocabulary.hash_words(tokens.words, self.spec.hashing)
        return vocabulary.look_up(tokens.words, self.words)

    def _column_counts(self, rows: pa.Table, column: str) -> Matrix:
        tokens = tokenise(rows[column])
        return self._counts(self._ids(tokens), tokens.starts, None)

    def _counts(self, ids: Array, starts: Array, keep: Array | None) -> Matrix:
        known = ids != vocabulary.UNKNOWN
        kept = np.flatnonzero(known if keep is None else known & keep)
        counts = sparse.csr_array(
            (
                np.ones(len(kept), np.float32),
                ids[kept],
                # scikit-learn's linear models refuse 64-bit indices.
                np.searchsorted(kept, starts).astype(np.int32 if len(kept) < 2**31 else np.int64),
            ),
            shape=(len(starts) - 1, self.n_features),
        )
        counts.sum_duplicates()
        return counts


def fit_text_view(spec: TextViews, dataset: Dataset, seed: int) -> TextView:
    """Count the vocabulary on the training rows, one part at a time."""

    def tally(columns: list[str]) -> pa.Table:
        parts = dataset.batches("train", columns)
        tallies = (vocabulary.count_words(rows, columns) for rows in parts)
        return reduce(lambda total, more: vocabulary.merge_counts([total, more]), tallies)

    return text_view_from_tally(spec, dataset, seed, tally)


def text_view_from_tally(
    spec: TextViews, dataset: Dataset, seed: int, tally: Callable[[list[str]], pa.Table]
) -> TextView:
    """`tally` counts the words of the given columns. Hashing never calls it."""
    columns = _choose_columns(spec, dataset)
    if spec.hashing:
        return TextView(spec, columns, [], seed)
    counted = vocabulary.most_frequent(tally(columns), spec.max_words)
    words = counted["word"].filter(counted["count"].to_numpy() >= spec.min_count).to_pylist()
    if not words:
        remedy = "Lower views.min_count." if len(counted) else "Name a column that holds text."
        raise InputError(
            f"No word occurs {spec.min_count} or more times in column {columns[0]!r} of the "
            f"training rows of {dataset.info.title}. {remedy}"
        )
    return TextView(spec, columns, words, seed)


def _choose_columns(spec: TextViews, dataset: Dataset) -> list[str]:
    available = [name for name, kind in dataset.info.inputs.items() if kind == "text"]
    asked = {"column": spec.column}
    if isinstance(spec, TextColumns):
        asked["predict"] = spec.predict
    if len(available) < len(asked):
        raise InputError(
            f"views.kind {spec.kind!r} needs {len(asked)} text column(s), and {dataset.info.title} "
            f"has {len(available)}. Choose another kind of view, or name more text columns."
        )
    for key, name in asked.items():
        if name is not None and name not in available:
            raise InputError(
                f"views.{key}: {name!r} is not a text column of {dataset.info.title}. "
                f"Choose from {', '.join(map(repr, available))}."
            )
    unclaimed = (name for name in available if name not in asked.values())
    columns = [next(unclaimed) if name is None else name for name in asked.values()]
    if len(set(columns)) < len(columns):
        raise InputError(
            f"views.column and views.predict are both {columns[0]!r}. Name two different columns, "
            "or use the kind 'sentence_halves'."
        )
    return columns


def _texts(rows: pa.Table, column: str) -> list[str]:
    return [text or "" for text in rows[column].cast(pa.large_string()).to_pylist()]
