"""Another encoder's features, and then how close the row is to each class's name."""

from collections.abc import Iterable, Sequence
from typing import Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveFloat, field_validator, model_validator
from scipy import sparse

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.encoders.base import (
    AnyEncoder,
    Encoder,
    Role,
    Training,
    Transform,
    in_batches,
    memory_to_read,
)
from pretextlab.encoders.pretrained.encoder import Pretrained
from pretextlab.encoders.pretrained.files import find_model
from pretextlab.encoders.pretrained.images import encode_captions, require_text_half
from pretextlab.encoders.side_by_side import require_one_weight_each
from pretextlab.errors import InputError
from pretextlab.neighbours.search import squared_lengths, unit_rows
from pretextlab.parts.sizes import MemoryNeed, Sizes, Width
from pretextlab.sources.class_names import Described, given_classes, require_named, words_for
from pretextlab.sources.classes import classes_in, task_of
from pretextlab.sources.dataset import LABEL, Dataset
from pretextlab.sources.tables.names import listing
from pretextlab.store.state import State

NEEDS_A_MODEL_OF_BOTH = (
    "Class names for images need a pretrained model of images and text. Name one as the encoder, "
    "such as google/siglip-base-patch16-224."
)
NEEDS_TEXT_OR_IMAGES = (
    "Class names are compared with texts or images, and this data has neither. Leave them out and "
    "label a few rows, which `suggest` can choose, or name a text column with --text."
)
# Models of images and text have learned from captions, which are seldom a bare name.
CAPTION = "a photo of {}."
# For a plan, while the classes are still to be read from the labels.
TYPICAL_CLASSES = 20
_COMPARED_ROWS = 500


class ClassNames(Encoder):
    """The features of `of`, and then a cosine with each class's name. For the head `class_names`.

    A name is encoded as if it were a text of the data, or the caption of an image.
    """

    kind: Literal["class_names"] = "class_names"
    of: AnyEncoder
    """The encoder whose features the head is fitted on."""
    classes: dict[str, str | None] | None = None
    """A list of names, or names with descriptions. By default the classes of the label column."""
    by: list[AnyEncoder] | None = Field(default=None, min_length=1)
    """The encoders in which rows and names are compared, by default `of`. For images each must be
    a `pretrained` model of images and text."""
    weights: list[PositiveFloat] | None = None
    """How much each of `by` counts, once their cosines vary alike. By default they are equal."""

    @field_validator("classes", mode="before")
    @classmethod
    def _checked(cls, given: object) -> object:
        try:
            return given_classes(given, "the list") if isinstance(given, list | dict) else given
        except InputError as error:
            raise ValueError(str(error).rstrip(".")) from None

    @model_validator(mode="after")
    def _one_weight_each(self) -> Self:
        require_one_weight_each(self._readers, self.weights)
        return self

    @property
    def _readers(self) -> list[Encoder]:
        return self.by or [self.of]

    def inputs(self) -> Sequence[Encoder]:
        return [self.of, *self._readers]

    def forwarded_inputs(self) -> Sequence[int]:
        return [0]

    @property
    def reads_labels(self) -> bool:
        return self.classes is None or self.uses_labels

    @property
    def default_role(self) -> Role:
        roles = [encoder.default_role for encoder in self.inputs()]
        return "learned" if "learned" in roles else roles[0]

    def output_width(self, sizes: Sizes) -> Width:
        return sizes.inputs[0] + Width(len(self.classes or ()) or TYPICAL_CLASSES)

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_read(sizes)

    def check_before_run(self, sizes: Sizes) -> None:
        if sizes.image_shape:
            for model in self._models_of_both():
                require_text_half(find_model(model.model, model.revision))
        elif not sizes.words:
            raise InputError(NEEDS_TEXT_OR_IMAGES)

    def fit(self, training: Training) -> State:
        words = words_for(self.classes or dict.fromkeys(_classes_of_labels(training.dataset)))
        classes = sorted(words)
        texts, warnings = [words[name] for name in classes], []
        if training.dataset.info.image_shape:
            captions = list(map(CAPTION.format, texts))
            each: list[Matrix] = [
                encode_captions(find_model(model.model, model.revision), captions)
                for model in self._models_of_both()
            ]
        else:
            each = [_as_texts(training, read, texts) for read in training.inputs[1:]]
            warnings = _on_unread(texts, each)
        arrays = {f"names_{at}": names for at, names in enumerate(each)}
        settings = {"classes": classes, "shares": self._shares(training, each)}
        return State(settings, arrays, warnings=warnings)

    def restore(self, state: State, inputs: Sequence[Transform]) -> Transform:
        features_of, *readers = inputs
        shares = state.settings["shares"]

        def transform(rows: pa.Table) -> Matrix:
            closeness = sum(
                share * _cosines(read(rows), state.arrays[f"names_{at}"])
                for at, (read, share) in enumerate(zip(readers, shares, strict=True))
            )
            if sparse.issparse(features := features_of(rows)):
                return sparse.hstack([features, sparse.csr_array(closeness)], "csr")
            return np.hstack([features, closeness])

        return transform

    def require_classes(self, state: State, labelled: Sequence[str], title: str) -> None:
        """Refuse labels whose class codes are not the positions of the names in its features."""
        named = state.settings["classes"]
        require_named(labelled, named, title)
        if unused := sorted({*named} - {*labelled}):
            raise InputError(
                f"No row that is scored or trained on has the named classes {listing(unused)}. "
                "Label some, or list only the others in the encoder's `classes`."
            )

    def _shares(self, training: Training, names: list[Matrix]) -> list[float]:
        """The weight of each of `by`. One model's cosines vary far less than another's."""
        weights = np.array(self.weights or [1] * len(names), float)
        if len(names) > 1:
            rows = training.rows(_COMPARED_ROWS)
            for at, read in enumerate(training.inputs[1:]):
                weights[at] /= centre_and_spread(_cosines(in_batches(read, rows), names[at]))[1]
        return [float(one) for one in weights / weights.sum()]

    def _models_of_both(self) -> list[Pretrained]:
        models = [one for one in self._readers if isinstance(one, Pretrained)]
        if len(models) < len(self._readers):
            raise InputError(f"{NEEDS_A_MODEL_OF_BOTH} In a spec, list it under `by`.")
        return models


def named_classes(encoders: Iterable[object]) -> Described:
    """The classes that the settings of `encoders` name. Empty if there are none."""
    each = (one.classes or {} for one in encoders if isinstance(one, ClassNames))
    return {name: description for classes in each for name, description in classes.items()}


def require_class_names(head: str, encoder: Encoder) -> None:
    """Refuse any other encoder for a `head` that reads the closeness to the names."""
    if not isinstance(encoder, ClassNames):
        raise ValueError(
            f"the head {head} needs the encoder class_names. Write "
            "`encoder: {kind: class_names, of: YOUR_ENCODER}`"
        )


def features_and_closeness(features: Matrix, classes: int) -> tuple[Matrix, Array]:
    """Split what the encoder gives into features (n, d) and closeness (n, classes)."""
    return features[:, :-classes], dense(features[:, -classes:]).astype(np.float64)


def centre_and_spread(scores: Array) -> tuple[Array, float]:
    """The mean (classes,) of `scores` (n, classes), and then their deviation within a row."""
    if not len(scores):
        return np.zeros(scores.shape[1]), 1.0
    centre = scores.mean(axis=0)
    spread = float(np.sqrt((scores - centre).var(axis=1).mean()))
    return centre, spread if spread > 1e-6 else 1.0


def _cosines(rows: Matrix, names: Matrix) -> Array:
    return dense(unit_rows(rows) @ names.T)


def _classes_of_labels(dataset: Dataset) -> list[str]:
    if LABEL not in dataset.schema.names or task_of(dataset.schema.field(LABEL).type) != "classes":
        raise InputError(
            f"The encoder class_names takes its names from labels that are classes, and "
            f"{dataset.info.title} has none. Set `source.task: classes`, or remove the method."
        )
    return classes_in(dataset)


def _as_texts(training: Training, read: Transform, texts: list[str]) -> Matrix:
    """Encode the names (classes, d), at unit length. One that reads like no text at all is 0."""
    rows = training.rows(1).take(np.zeros(len(texts) + 1, np.int64))
    for column in training.dataset.info.columns_of("text"):
        field = rows.schema.field(column)
        cells = pa.array([*texts, ""], field.type)
        rows = rows.set_column(rows.column_names.index(column), field, cells)
    found = unit_rows(read(rows))
    names, nothing = found[: len(texts)], found[np.full(len(texts), len(texts))]
    is_read = squared_lengths(names - nothing) > 1e-4**2
    return sparse.diags_array(is_read, dtype=np.float32) @ names


def _on_unread(texts: list[str], each: list[Matrix]) -> list[str]:
    """Warn of the names that no encoder could read, and refuse if that is all of them."""
    lengths = sum(map(squared_lengths, each), np.zeros(len(texts)))
    unread = [text for text, length in zip(texts, lengths, strict=True) if not length]
    remedy = (
        "Describe each in words that the texts use, or name a pretrained encoder, such as "
        "sentence-transformers/all-MiniLM-L6-v2."
    )
    if len(unread) == len(texts):
        raise InputError(f"The texts have no word of any class's name: {listing(unread)}. {remedy}")
    warning = (
        f"The texts have no word of these classes' names, so without labels they get the rows that "
        f"fit no other: {listing(unread)}. {remedy}"
    )
    return [warning] if unread else []
