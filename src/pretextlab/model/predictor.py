"""A fitted model: encoders, a head on each, and their blend."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import JsonValue

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.base import Transform, batches_of, in_batches
from pretextlab.encoders.pretrained.encoder import Pretrained
from pretextlab.encoders.saved import Saved
from pretextlab.encoders.tfidf import Tfidf
from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Task
from pretextlab.evaluation.reliability import Reliability
from pretextlab.heads.base import Head, TuningHead, outputs_of
from pretextlab.model.blend import Blend
from pretextlab.model.conformal import LEVEL, Conformal
from pretextlab.model.decision import Decision
from pretextlab.model.novelty import Novelty
from pretextlab.model.parts import LazyEncoders, SavedPart
from pretextlab.model.saving import (
    Model,
    SavedMethod,
)
from pretextlab.model.tags import TagBlend
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.sources.new_data import readable_rows
from pretextlab.store.state import State


@dataclass(frozen=True)
class Member:
    """One method of the blend: its encoder, and its head with the `state` that was fitted."""

    name: str
    encoder: SavedMethod
    head: Head | TuningHead
    state: State


@dataclass(frozen=True)
class Predictor:
    """A fit's model or a fine-tuned method. It maps rows of its dataset's form to predictions."""

    info: DatasetInfo
    members: Sequence[Member]
    """The first one's encoder is what `embed` and `transform` use."""
    blend: Blend
    classes: list[Any] | None
    """The classes or tags as the user gave them, in the order of the outputs. None for numbers."""
    estimate: dict[str, Any]
    decision: Decision | None = None
    """None for numbers. Without one, the most probable class is named."""
    seed: int = 0
    guess: Array | None = None
    """The answer for a text with no known word: base rates (classes,), or a typical number (1,)."""
    missing_labels: list[JsonValue] | None = None
    """The estimator's parameter of that name, if an estimator fitted it."""
    novelty: Novelty | None = None
    """Only a fit to classes has it, and none of release 0.2."""
    reliability: Reliability | None = None
    conformal: Conformal | None = None
    """Only a fit to numbers has it, and none of release 0.2."""
    encoders: LazyEncoders = field(init=False, repr=False, compare=False)
    """The members' encoders, and after them `_vocabularies`."""

    def __post_init__(self) -> None:
        saved = [member.encoder.encoder for member in self.members]
        object.__setattr__(self, "encoders", LazyEncoders(saved + self._vocabularies()))

    def each_output(self, rows: pa.Table, transforms: Sequence[Transform] = ()) -> Array:
        """Every member's probabilities or numbers for one batch, (members, n, outputs)."""
        return self._each_output(self._features(rows, transforms))

    def outputs(self, rows: pa.Table) -> Array:
        """Probabilities (n, classes), or numbers (n, 1)."""
        if not len(rows):
            return np.zeros((0, len(self.classes or [0])))
        return np.asarray(in_batches(lambda it: self._blended(it, self.each_output(it)), rows))

    def intervals(self, rows: pa.Table, level: float) -> Array:
        """The ends (n, 2) between which a row's number lies with the probability `level`."""
        if not self.conformal:
            raise InputError("This model was fitted by a release without intervals. Fit it again.")
        score = self.conformal.score(level)
        if not len(rows):
            return np.zeros((0, 2))
        return np.asarray(in_batches(lambda it: self._ends(it, self.each_output(it), score), rows))

    @property
    def task(self) -> Task:
        if self.classes is None:
            return "numbers"
        return "tags" if isinstance(self.blend, TagBlend) else "classes"

    @property
    def rule(self) -> Decision:
        """That which decides on classes or tags."""
        return self.decision or Decision.weighted(np.ones(len(self.classes or ())))

    @property
    def columns(self) -> pa.Schema:
        """Those of `predictions`."""
        if self.classes is None:
            names = ["prediction", *(["low", "high"] if self.conformal else [])]
            return pa.schema(dict.fromkeys(names, pa.float64()))
        numbers = ["confidence", *(["novelty"] if self.novelty else [])]
        label = pa.array([self.classes] if self.task == "tags" else self.classes).type
        return pa.schema({"prediction": label} | dict.fromkeys(numbers, pa.float64()))

    @property
    def probability_columns(self) -> pa.Schema:
        return pa.schema([(f"probability_{name}", pa.float64()) for name in self.classes or ()])

    def predictions(self, rows: pa.Table, *, probabilities: bool = False) -> pa.Table:
        """Each row's `columns` and any `probability_columns`. Null for an unreadable image."""
        readable, columns = readable_rows(rows, self.info), self.columns
        if probabilities:
            columns = pa.schema([*columns, *self.probability_columns])
        some = rows if readable.all() else rows.filter(readable)
        found = (self._predicted(it, probabilities) for it in batches_of(some) if it)
        tables = [pa.table(it, schema=columns) for it in found]
        whole = pa.concat_tables(tables or [columns.empty_table()])
        return whole.take(pa.array(readable.cumsum() - 1, mask=~readable))

    def decide(self, probabilities: Array) -> Array:
        """(n, classes) -> the class codes (n,) that are best for the estimate's metric."""
        return self.rule(probabilities)

    @property
    def pretrained(self) -> str | None:
        """The name of the pretrained model among its encoders."""
        parts = (saved.part for saved in self._saved_parts())
        return next((part.model for part in parts if isinstance(part, Pretrained)), None)

    @property
    def embedding(self) -> Model:
        """The first member's encoder."""
        first = self.members[0]
        return Model(first.name, first.encoder.width, self.info, self.encoders)

    def with_classes(self, classes: list[Any]) -> "Predictor":
        """The same model, whose classes are given other names."""
        names = dict(zip(self.classes or (), classes, strict=True))
        reliability = self.reliability and self.reliability.renamed(names)
        return replace(self, classes=classes, reliability=reliability)

    def _features(self, rows: pa.Table, transforms: Sequence[Transform] = ()) -> list[Matrix]:
        transforms = transforms or self.encoders.transforms()[: len(self.members)]
        return [transform(rows) for transform in transforms]

    def _each_output(self, features: Sequence[Matrix]) -> Array:
        n_classes = None if self.classes is None else len(self.classes)
        return np.stack(
            [
                outputs_of(member.head, member.state, own, n_classes)
                for member, own in zip(self.members, features, strict=True)
            ]
        )

    def _predicted(self, rows: pa.Table, probabilities: bool) -> list[Array | pa.Array]:
        """The `columns` of one batch."""
        features = self._features(rows)
        outputs = self._blended(rows, each := self._each_output(features))
        if self.classes is None:
            if not self.conformal:
                return [outputs[:, 0]]
            if not self.conformal.allows(LEVEL):
                return [outputs[:, 0], *[pa.nulls(len(rows), pa.float64())] * 2]
            return [outputs[:, 0], *self._ends(rows, each, self.conformal.score(LEVEL)).T]
        decided, names = self.decide(outputs), pa.array(self.classes)
        if self.task == "tags":
            ends = np.append(0, decided.sum(axis=1).cumsum())
            named = pa.ListArray.from_arrays(ends, names.take(decided.nonzero()[1]))
        else:
            named = names.take(decided)
        found = [named, self.rule.confidence(decided, outputs)]
        if self.novelty:
            found.append(np.where(self._is_guessed(rows), 1.0, self.novelty(features[0])))
        return [*found, *outputs.T] if probabilities else found

    def _blended(self, rows: pa.Table, each_output: Array) -> Array:
        outputs = self.blend(each_output)
        if self.guess is not None:
            outputs[self._is_guessed(rows)] = self.guess
        return outputs

    def _ends(self, rows: pa.Table, each_output: Array, score: float) -> Array:
        """(n, 2) the predicted numbers, minus and plus `score` times each row's scale."""
        assert self.conformal
        predicted = self._blended(rows, each_output)
        scales = self.conformal.scales(predicted[:, 0], self.blend.disagreement(each_output))
        scales[self._is_guessed(rows)] = self.conformal.blind
        return self.blend.floored(predicted + np.outer(scales, [-score, score]))

    def _is_guessed(self, rows: pa.Table) -> Array:
        """(n,) which texts have no known word. A head may be quite sure of their one embedding."""
        if self.info.modality != "text":
            return np.zeros(len(rows), bool)
        if vocabularies := self.encoders.transforms()[len(self.members) :]:
            counts = [np.ravel(terms(rows).sum(axis=1)) for terms in vocabularies]
        else:
            counts = [pc.binary_length(rows[name]).to_numpy() for name in self.info.inputs]
        return np.asarray(~np.any(counts, axis=0))

    def _saved_parts(self) -> list[SavedPart]:
        return [saved for member in self.members for saved in member.encoder.encoder.tree()]

    def _vocabularies(self) -> list[SavedPart]:
        """Its TF-IDF encoders, if all that it knows of a text comes through them."""
        # Within `saved`, they may read columns of other names.
        parts = [it for it in self._saved_parts() if not it.inputs or isinstance(it.part, Saved)]
        readers = {saved.name: saved for saved in parts}
        are_all_tfidf = all(isinstance(saved.part, Tfidf) for saved in readers.values())
        return list(readers.values()) if are_all_tfidf else []
