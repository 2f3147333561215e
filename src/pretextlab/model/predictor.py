"""A fitted model: encoders, a head on each, and their blend. It is stored without pickle."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import JsonValue

from pretextlab.arrays import Array
from pretextlab.encoders.base import Transform, in_batches
from pretextlab.encoders.pretrained.encoder import Pretrained
from pretextlab.encoders.saved import Saved
from pretextlab.encoders.tfidf import Tfidf
from pretextlab.errors import InputError
from pretextlab.formats import require_format
from pretextlab.heads.base import Head, TuningHead, outputs_of
from pretextlab.model.blend import Blend
from pretextlab.model.decision import Decision
from pretextlab.model.parts import LazyEncoders, SavedPart, guarding_code
from pretextlab.model.saving import (
    Model,
    ModelHeader,
    SavedMethod,
    read_info,
    reading_model,
    writing_model,
)
from pretextlab.parts.registry import resolve
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.sources.new_data import readable_rows
from pretextlab.store.state import State

FORMAT = 2
PREDICTOR = "predictor.json"


def holds_predictor(folder: Path) -> bool:
    """Whether the model is a fit's, and not a run's encoders. Also if it has lost a file."""
    return (folder / PREDICTOR).exists() or (folder / "head-0").exists()


class PredictorHeader(TypedDict):
    """The content of predictor.json. Release 0.2 did not write the keys that are not required."""

    format: int
    classes: list[Any] | None
    heads: dict[str, dict[str, JsonValue]]
    weights: list[float]
    offsets: list[float] | None
    estimate: dict[str, Any]
    decision: NotRequired[dict[str, list[float]] | None]
    seed: NotRequired[int]
    guess: NotRequired[list[float] | None]
    missing_labels: NotRequired[list[JsonValue] | None]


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
    """The classes as the user gave them, in the order of the outputs. None for numbers."""
    estimate: dict[str, Any]
    decision: Decision | None = None
    """None for numbers. Without one, the most probable class is named."""
    seed: int = 0
    guess: Array | None = None
    """The answer for a text with no known word: base rates (classes,), or a typical number (1,)."""
    missing_labels: list[JsonValue] | None = None
    """The estimator's parameter of that name, if an estimator fitted it."""
    encoders: LazyEncoders = field(init=False, repr=False, compare=False)
    """The members' encoders, and after them `_vocabularies`."""

    def __post_init__(self) -> None:
        saved = [member.encoder.encoder for member in self.members]
        object.__setattr__(self, "encoders", LazyEncoders(saved + self._vocabularies()))

    def each_output(self, rows: pa.Table, transforms: Sequence[Transform] = ()) -> Array:
        """Every member's probabilities or numbers for one batch, (members, n, outputs)."""
        n_classes = None if self.classes is None else len(self.classes)
        transforms = transforms or self.encoders.transforms()[: len(self.members)]
        return np.stack(
            [
                outputs_of(member.head, member.state, transform(rows), n_classes)
                for member, transform in zip(self.members, transforms, strict=True)
            ]
        )

    def outputs(self, rows: pa.Table) -> Array:
        """Probabilities (n, classes), or numbers (n, 1)."""
        if not len(rows):
            return np.zeros((0, len(self.classes or [0])))
        return np.asarray(in_batches(self._blended, rows))

    def predictions(self, rows: pa.Table) -> pa.Table:
        """`prediction` and, for classes, `confidence`. Both are null for an unreadable image."""
        readable = readable_rows(rows, self.info)
        outputs = self.outputs(rows if readable.all() else rows.filter(readable))
        if self.classes is None:
            found = pa.table({"prediction": outputs[:, 0]})
        else:
            codes = self.decide(outputs)
            confidence = outputs[np.arange(len(codes)), codes]
            found = pa.table(
                {"prediction": pa.array(self.classes).take(codes), "confidence": confidence}
            )
        return found.take(pa.array(readable.cumsum() - 1, mask=~readable))

    def decide(self, probabilities: Array) -> Array:
        """(n, classes) -> the class codes (n,) that are best for the estimate's metric."""
        return self.decision(probabilities) if self.decision else probabilities.argmax(axis=1)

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

    def save(self, folder: Path) -> None:
        """Write the model into a new folder, whole or not at all."""
        methods = {member.name: member.encoder for member in self.members}
        header: PredictorHeader = {
            "format": FORMAT,
            "classes": self.classes,
            "heads": {member.name: member.head.model_dump(mode="json") for member in self.members},
            "weights": self.blend.weights.tolist(),
            "offsets": None if self.blend.offsets is None else self.blend.offsets.tolist(),
            "estimate": self.estimate,
            "decision": None,
            "seed": self.seed,
            "guess": None if self.guess is None else self.guess.tolist(),
            "missing_labels": self.missing_labels,
        }
        if self.decision is not None:
            header["decision"] = {key: it.tolist() for key, it in vars(self.decision).items()}
        with writing_model(folder, self.info, methods, self.members[0].name) as draft:
            for position, member in enumerate(self.members):
                member.state.save(draft / f"head-{position}")
            (draft / PREDICTOR).write_text(json.dumps(header, indent=1))

    @classmethod
    def open(
        cls, folder: Path, method: str | None = None, *, allow_code: bool = False
    ) -> "Predictor":
        """Read a fit's model of any release, or a run's fine-tuned `method`.

        Its encoders are restored at first use.
        """
        with reading_model(folder) as index:
            if not holds_predictor(folder):
                return cls._fine_tuned(folder, index, method, allow_code)
            if method:
                raise InputError("A fit predicts with all its methods. Leave out --method.")
            return cls._read(folder, index, allow_code)

    @classmethod
    def _fine_tuned(
        cls, folder: Path, index: ModelHeader, method: str | None, allow_code: bool
    ) -> "Predictor":
        tuned = [name for name, entry in index["methods"].items() if "head" in entry]
        if not tuned:
            raise InputError(
                f"{folder} holds encoders but no predictor. Name a run of `pretextlab fit` or one "
                "with the head `finetune`, or use `pretextlab embed`."
            )
        if (name := method or (tuned[0] if len(tuned) == 1 else index["default"])) not in tuned:
            raise InputError(
                f"Of this run's methods, only the fine-tuned ones predict. Set --method to "
                f"{' or '.join(tuned)}."
            )
        entry = index["methods"][name]
        with guarding_code(allowed=allow_code):
            encoder = SavedMethod(SavedPart.read(folder, entry["encoder"], {}), entry["width"])
            head = resolve("head", entry["head"]["settings"])
        assert isinstance(head, TuningHead)
        member = Member(name, encoder, head, State.load(folder / entry["head"]["state"]))
        classes = entry["head"]["classes"]
        alone = Blend(np.ones(1), np.zeros(len(classes)) if classes else None)
        return cls(read_info(folder, index), [member], alone, classes, estimate={})

    @classmethod
    def _read(cls, folder: Path, index: ModelHeader, allow_code: bool) -> "Predictor":
        header: PredictorHeader = json.loads((folder / PREDICTOR).read_text())
        require_format(header, FORMAT, folder / PREDICTOR)
        members, states = [], dict[str, State]()
        with guarding_code(allowed=allow_code):
            for position, (name, settings) in enumerate(header["heads"].items()):
                entry, head = index["methods"][name], resolve("head", settings)
                assert isinstance(head, Head)
                encoder = SavedMethod(
                    SavedPart.read(folder, entry["encoder"], states), entry["width"]
                )
                members.append(Member(name, encoder, head, State.load(folder / f"head-{position}")))
        offsets, rule, guess = header["offsets"], header.get("decision"), header.get("guess")
        return cls(
            read_info(folder, index),
            members,
            Blend(np.array(header["weights"]), np.array(offsets) if offsets else None),
            header["classes"],
            header["estimate"],
            Decision(np.array(rule["weights"]), np.array(rule["thresholds"])) if rule else None,
            header.get("seed", 0),
            np.array(guess) if guess else None,
            header.get("missing_labels"),
        )

    def _blended(self, rows: pa.Table) -> Array:
        outputs = self.blend(self.each_output(rows))
        if self.guess is not None and self.info.modality == "text":
            outputs[~self._has_known_word(rows)] = self.guess
        return outputs

    def _has_known_word(self, rows: pa.Table) -> Array:
        """(n,). All texts without one get the same features, of which a head may be quite sure."""
        if vocabularies := self.encoders.transforms()[len(self.members) :]:
            counts = [np.ravel(terms(rows).sum(axis=1)) for terms in vocabularies]
        else:
            counts = [pc.binary_length(rows[name]).to_numpy() for name in self.info.inputs]
        return np.asarray(np.any(counts, axis=0))

    def _saved_parts(self) -> list[SavedPart]:
        return [saved for member in self.members for saved in member.encoder.encoder.tree()]

    def _vocabularies(self) -> list[SavedPart]:
        """Its TF-IDF encoders, if all that it knows of a text comes through them."""
        # Within `saved`, they may read columns of other names.
        parts = [it for it in self._saved_parts() if not it.inputs or isinstance(it.part, Saved)]
        readers = {saved.name: saved for saved in parts}
        are_all_tfidf = all(isinstance(saved.part, Tfidf) for saved in readers.values())
        return list(readers.values()) if are_all_tfidf else []
