"""Text views: X1 is a bag of words, and X2 an embedding of the text to predict."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.base import Encoder, Training, Transform, memory_to_read
from pretextlab.encoders.blocks import Blocks
from pretextlab.encoders.pretext.views.base import FittedView, Sample, View
from pretextlab.encoders.pretext.views.sentence_encoder import SentenceEncoder, encode_sentences
from pretextlab.encoders.pretext.views.text_masks import random_words, second_halves
from pretextlab.encoders.pretext.views.word_vectors import WordVectors, mean_word_vectors
from pretextlab.encoders.tfidf import Tfidf
from pretextlab.errors import InputError
from pretextlab.parts.sizes import TYPICAL_COLUMNS, MemoryNeed, Sizes, Width
from pretextlab.sources.dataset import Dataset
from pretextlab.store.state import State
from pretextlab.words import vocabulary
from pretextlab.words.tokens import Tokens, tokenise


class TextPretext(View):
    """The settings that all text views share."""

    column: str | None = None
    """The text column that gives X1. Default: the first one."""
    max_words: int = Field(default=50_000, ge=1)
    """The vocabulary keeps at most this many of the most frequent words."""
    min_count: int = Field(default=1, ge=1)
    """The vocabulary drops words seen fewer times than this in the training rows."""
    hashing: int | None = Field(default=None, ge=2, le=2**24)
    """Hash words into this many features, and keep no vocabulary."""
    target: Annotated[WordVectors | SentenceEncoder, Field(discriminator="kind")] = WordVectors()
    """How the predicted text becomes X2."""
    pooled: bool = False
    """Whether the vocabulary drops punctuation, and the words of one text and its copies."""

    def similarity_features(self) -> Encoder:
        return Tfidf()

    def content(self) -> str | None:
        return self.target.content() if isinstance(self.target, SentenceEncoder) else None

    def output_width(self, sizes: Sizes) -> tuple[Width, int]:
        x1 = Width(self.hashing or min(self.max_words, sizes.vocabulary), sizes.words)
        target = self.target
        return x1, target.dimensions if isinstance(target, WordVectors) else TYPICAL_COLUMNS

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_read(sizes)

    def fit(self, training: Training) -> State:
        self.require_input(training.dataset, "text")
        blocks = training.blocks.through(attrgetter("dataset"))
        view = fit_text_view(self, training.dataset, training.seed, blocks)
        if self.pooled and not self.hashing:
            terms = Tfidf(columns=view.columns, prefix=None, pooled=True).fit(training)
            shared = set(terms.settings["terms"])
            words = [word for word in view.words.to_pylist() if word in shared]
            view = TextView(self, view.columns, words or [""], view.seed)
        return view.state()

    def restore(self, state: State, inputs: Sequence[Transform]) -> "TextView":
        return TextView(self, **{key: state.settings[key] for key in ("columns", "words", "seed")})


class Sentences(TextPretext):
    """X1 counts the words of a text and X2 embeds the same text. For CI-enforcing pairs."""

    kind: Literal["sentence"] = "sentence"


class SentenceHalves(TextPretext):
    """The first half of a text's words predicts the second."""

    kind: Literal["sentence_halves"] = "sentence_halves"


class MaskedWords(TextPretext):
    """Words are hidden at random, and the rest predict them."""

    kind: Literal["masked_words"] = "masked_words"
    fraction: float = Field(default=0.3, gt=0, lt=1)
    """The share of words to hide. A text of two or more words keeps one and hides one at least."""


class TextColumns(TextPretext):
    """One text column predicts another."""

    kind: Literal["text_columns"] = "text_columns"
    predict: str | None = None
    """The text column that gives X2. Default: the first one other than `column`."""


class TextView(FittedView):
    """A fitted text pretext. `columns` holds X1's column, then X2's if that is another."""

    def __init__(
        self, spec: TextPretext, columns: Sequence[str], words: Sequence[str], seed: int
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
        return State({"columns": self.columns, "words": self.words.to_pylist(), "seed": self.seed})

    def _hidden(self, rows: pa.Table, tokens: Tokens) -> Array | None:
        """Mark the tokens that go to X2 and not to X1, or return None if none is hidden."""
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
        """Count each text's known words, among the tokens to `keep`, as CSR (n, n_features)."""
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


def fit_text_view(
    spec: TextPretext, dataset: Dataset, seed: int, blocks: Blocks[Dataset] | None = None
) -> TextView:
    """Count the vocabulary on the training rows, block by block if their `blocks` are given."""
    columns = _choose_columns(spec, dataset)
    if spec.hashing:
        return TextView(spec, columns, [], seed)
    # Words are pruned only once all counts are in, or one that is rare in each block would be lost.
    tally = (blocks or Blocks.whole(dataset)).merged(
        lambda block: vocabulary.count_words(block.read("train", columns), columns),
        lambda total, more: vocabulary.merge_counts([total, more]),
        "Counting words",
    )
    counted = vocabulary.most_frequent(tally, spec.max_words)
    words = counted["word"].filter(counted["count"].to_numpy() >= spec.min_count).to_pylist()
    if not words:
        remedy = "Lower views.min_count." if len(counted) else "Name a column that holds text."
        raise InputError(
            f"No word occurs {spec.min_count} or more times in column {columns[0]!r} of the "
            f"training rows of {dataset.info.title}. {remedy}"
        )
    return TextView(spec, columns, words, seed)


def _choose_columns(spec: TextPretext, dataset: Dataset) -> list[str]:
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
