"""A fitted model: encoders, a head on each, and their blend. It is stored without pickle."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import JsonValue, TypeAdapter

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.base import Transform, batches_of, in_batches
from pretextlab.encoders.pretrained.encoder import Pretrained
from pretextlab.encoders.saved import Saved
from pretextlab.encoders.tfidf import Tfidf
from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Task
from pretextlab.evaluation.reliability import Reliability
from pretextlab.formats import require_format
from pretextlab.heads.base import Head, TuningHead, outputs_of
from pretextlab.model.blend import Blend
from pretextlab.model.decision import Decision
from pretextlab.model.novelty import Novelty
from pretextlab.model.parts import LazyEncoders, SavedPart, guarding_code
from pretextlab.model.saving import (
    Model,
    ModelHeader,
    SavedMethod,
    read_info,
    reading_model,
    writing_model,
)
from pretextlab.model.tags import TagBlend, TagDecision
from pretextlab.parts.registry import resolve
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.sources.new_data import readable_rows
from pretextlab.store.state import State

FORMAT = 3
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
    task: NotRequired[Task]
    columns: NotRequired[list[str]]
    novelty: NotRequired[dict[str, JsonValue] | None]
    reliability: NotRequired[dict[str, Any] | None]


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
            return pa.schema({"prediction": pa.float64()})
        numbers = ["confidence", *(["novelty"] if self.novelty else [])]
        label = pa.array([self.classes] if self.task == "tags" else self.classes).type
        return pa.schema({"prediction": label} | dict.fromkeys(numbers, pa.float64()))

    def predictions(self, rows: pa.Table) -> pa.Table:
        """The `columns` of each row. All are null for an unreadable image."""
        readable, columns = readable_rows(rows, self.info), self.columns
        some = rows if readable.all() else rows.filter(readable)
        tables = [pa.table(self._predicted(it), schema=columns) for it in batches_of(some) if it]
        found = pa.concat_tables(tables or [columns.empty_table()])
        return found.take(pa.array(readable.cumsum() - 1, mask=~readable))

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
            "task": self.task,
            "columns": self.columns.names,
            "novelty": self.novelty.head.model_dump(mode="json") if self.novelty else None,
            "reliability": asdict(self.reliability) if self.reliability else None,
        }
        if self.decision is not None:
            header["decision"] = {key: it.tolist() for key, it in vars(self.decision).items()}
        with writing_model(folder, self.info, methods, self.members[0].name) as draft:
            for position, member in enumerate(self.members):
                member.state.save(draft / f"head-{position}")
            if self.novelty:
                self.novelty.state.save(draft / "novelty")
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
            novelty = None
            if of_novelty := header.get("novelty"):
                head = resolve("head", of_novelty)
                assert isinstance(head, Head)
                novelty = Novelty(head, State.load(folder / "novelty"))
        offsets, rule, guess = header["offsets"], header.get("decision"), header.get("guess")
        blend, decision = (
            (TagBlend, TagDecision) if header.get("task") == "tags" else (Blend, Decision)
        )
        return cls(
            read_info(folder, index),
            members,
            blend(np.array(header["weights"]), np.array(offsets) if offsets else None),
            header["classes"],
            header["estimate"],
            decision(np.array(rule["weights"]), np.array(rule["thresholds"])) if rule else None,
            header.get("seed", 0),
            np.array(guess) if guess else None,
            header.get("missing_labels"),
            novelty,
            TypeAdapter(Reliability | None).validate_python(header.get("reliability")),
        )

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

    def _predicted(self, rows: pa.Table) -> list[Array | pa.Array]:
        """The `columns` of one batch."""
        features = self._features(rows)
        outputs = self._blended(rows, self._each_output(features))
        if self.classes is None:
            return [outputs[:, 0]]
        decided, names = self.decide(outputs), pa.array(self.classes)
        if self.task == "tags":
            ends = np.append(0, decided.sum(axis=1).cumsum())
            named = pa.ListArray.from_arrays(ends, names.take(decided.nonzero()[1]))
        else:
            named = names.take(decided)
        found = [named, self.rule.confidence(decided, outputs)]
        if self.novelty:
            found.append(np.where(self._is_guessed(rows), 1.0, self.novelty(features[0])))
        return found

    def _blended(self, rows: pa.Table, each_output: Array) -> Array:
        outputs = self.blend(each_output)
        if self.guess is not None:
            outputs[self._is_guessed(rows)] = self.guess
        return outputs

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
