"""A pretrained model's embedding of the predicted text, as X2."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from pretextlab.arrays import Array
from pretextlab.encoders.pretrained.files import find_model, locate_model
from pretextlab.encoders.pretrained.text import encode_texts
from pretextlab.parts.settings import Settings


class SentenceEncoder(Settings):
    """X2 comes from a pretrained encoder. Needs the extra `pretextlab[hub]`."""

    kind: Literal["sentence_encoder"] = "sentence_encoder"
    model: str = Field(default="sentence-transformers/all-MiniLM-L6-v2", min_length=1)
    """A name on the Hugging Face hub, or a folder, with safetensors weights."""
    revision: str | None = None
    """The model's commit or tag on the hub. Default: its main branch."""

    def content(self) -> str:
        """Identify the model's files. The 2 is a version: before it, weights could fail to load."""
        return f"2 {find_model(self.model, self.revision).digest}"


def encode_sentences(texts: Sequence[str], spec: SentenceEncoder) -> Array:
    """Embed the texts as (n, width of the model) in float32, each of unit length."""
    return encode_texts(locate_model(spec.model, spec.revision), texts)
