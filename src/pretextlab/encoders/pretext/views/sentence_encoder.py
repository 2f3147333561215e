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
        """With a version: results of the first may come from weights that were drawn at random."""
        return f"2 {find_model(self.model, self.revision).digest}"


def encode_sentences(texts: Sequence[str], spec: SentenceEncoder) -> Array:
    """(n, width of the model) in float32, of unit length."""
    return encode_texts(locate_model(spec.model, spec.revision), texts)
