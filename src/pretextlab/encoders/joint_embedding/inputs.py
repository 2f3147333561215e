"""Stored rows as one array, in the form that a backbone and its augmentation take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow as pa
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.base import Training, Transform, in_batches
from pretextlab.encoders.joint_embedding.settings import JointSettings
from pretextlab.encoders.networks.rows import Form
from pretextlab.encoders.pixels import pixels_of
from pretextlab.encoders.pretrained.files import (
    ModelFiles,
    find_model,
    loading,
    locate_model,
    require_vocabulary,
)
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.store.state import State

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

MAX_TOKENS = 128
MAX_TRAINING_TERMS = 256


@dataclass(frozen=True)
class NetworkInputs:
    """How rows become the array that the network takes. It is stored as the state's settings."""

    form: Form
    """Images are (n, h, w, c) in uint8, and dense features (n, d). Sparse features and tokens are
    (n, 2, length): the number of each term, and its weight."""
    shape: list[int] = field(default_factory=list)
    """[h, w, c] for images, or [d] for features."""
    texts: list[str] = field(default_factory=list)
    """The columns that give the tokens."""
    model: list[str | None] = field(default_factory=list)
    """A pretrained model's name or absolute folder, and its commit."""
    pooling: Literal["first"] | None = "first"
    """How a pretrained image model's tokens become one vector: None for what suits the model.
    States of release 0.2 lack this key, and took the first token."""

    @property
    def files(self) -> ModelFiles:
        return locate_model(str(self.model[0]), self.model[1])

    def reader(
        self, feeding: Sequence[Transform], most: int | None = None
    ) -> Callable[[pa.Table], Array]:
        """The function from rows to their array.

        Args:
            feeding: The restored encoder `of`, if there is one.
            most: A row of sparse features keeps only so many of its largest entries.
        """
        if self.form == "images":
            return partial(pixels_of, shape=self.shape)
        if self.form == "tokens":
            return partial(_tokens, _tokenizer(self.files), self.texts)
        if self.form == "sparse":
            return lambda rows: terms_of(in_batches(feeding[0], rows), most)
        return lambda rows: np.asarray(in_batches(feeding[0], rows), np.float32)


def inputs_for(spec: JointSettings, training: Training) -> NetworkInputs:
    """Choose the form of the inputs, from the settings and the data."""
    if spec.of:
        first = training.features(0, 1)
        return NetworkInputs("sparse" if sparse.issparse(first) else "dense", [int(first.shape[1])])
    info, model = training.dataset.info, []
    if spec.model:
        files = find_model(spec.model)
        model = [files.name if files.commit else str(files.folder), files.commit]
    if info.image_shape:
        return NetworkInputs("images", info.image_shape, model=model, pooling=None)
    texts = info.columns_of("text")
    if texts and model:
        return NetworkInputs("tokens", texts=texts, model=model)
    remedy = "`of: {kind: tfidf}`, or a `model`" if texts else "`of: {kind: columns}`"
    if model:
        remedy += " in place of `model`"
    raise InputError(
        f"{info.title} has no images, so `joint_embedding` needs to be told its input. "
        f"Give it {remedy}."
    )


def stored_inputs(spec: JointSettings, state: State) -> NetworkInputs:
    """Those that `state` was trained on. A model's folder that has moved is found by the spec."""
    inputs = NetworkInputs(**state.settings)
    if not spec.model or inputs.model[1] or Path(str(inputs.model[0])).is_dir():
        return inputs
    return replace(inputs, model=[spec.model, None]) if Path(spec.model).is_dir() else inputs


def terms_of(features: Matrix, most: int | None = None) -> Array:
    """Sparse rows as (n, 2, length): each row's columns and values, largest first, then zeros."""
    rows = sparse.csr_array(features)
    counts = np.diff(rows.indptr)
    row = np.repeat(np.arange(len(counts)), counts)
    largest_first = np.lexsort((-np.abs(rows.data), row))
    place = np.arange(len(row)) - rows.indptr[row]
    length = max(min(counts.max(initial=0), most or rows.shape[1]), 1)
    terms, kept = np.zeros((len(counts), 2, length), np.float32), place < length
    for position, values in enumerate((rows.indices, rows.data)):
        terms[row[kept], position, place[kept]] = values[largest_first[kept]]
    return terms


def _tokenizer(files: ModelFiles) -> "PreTrainedTokenizerBase":
    with importing:
        from transformers import AutoTokenizer

    with loading(files.name):
        tokenizer = AutoTokenizer.from_pretrained(files.folder, trust_remote_code=False)
    require_vocabulary(files, tokenizer)
    return tokenizer


def _tokens(tokenizer: "PreTrainedTokenizerBase", columns: list[str], rows: pa.Table) -> Array:
    """Texts as (n, 2, length): each row's tokens and a weight of 1 for each, then zeros."""
    cells = zip(*(rows[name].to_pylist() for name in columns), strict=True)
    texts = ["\n".join(filter(None, row)) for row in cells]
    limit = min(MAX_TOKENS, tokenizer.model_max_length)
    each = [tokens[:limit] for tokens in tokenizer(texts, verbose=False)["input_ids"]]
    terms = np.zeros((len(each), 2, max(1, *map(len, each))), np.float32)
    for row, tokens in zip(terms, each, strict=True):
        row[0, : len(tokens)], row[1, : len(tokens)] = tokens, 1
    return terms
