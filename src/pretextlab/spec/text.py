"""Pretexts for text: what X1 counts, and what X2 embeds."""

from typing import Annotated, Literal

from pydantic import Field

from pretextlab.spec.base import Part


class WordVectors(Part):
    """X2 is the mean of fixed Gaussian vectors, one for each word."""

    kind: Literal["word_vectors"] = "word_vectors"
    dimensions: int = Field(default=300, ge=1, le=4096)
    """Length of a word's vector."""


class SentenceEncoder(Part):
    """X2 comes from a pretrained encoder. Needs the extra `pretextlab[hub]`."""

    kind: Literal["sentence_encoder"] = "sentence_encoder"
    model: str = Field(default="sentence-transformers/all-MiniLM-L6-v2", min_length=1)
    """A name on the Hugging Face hub, or a folder, with safetensors weights."""
    revision: str | None = None
    """The model's commit or tag on the hub. Default: its main branch."""


class TextPretext(Part):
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


TextViews = Sentences | SentenceHalves | MaskedWords | TextColumns
