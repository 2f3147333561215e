"""A fitted model: encoders, a head on each, and their blend. It is stored without pickle."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.encoders.base import Transform, in_batches
from pretextlab.encoders.pretrained.encoder import Pretrained
from pretextlab.errors import InputError
from pretextlab.formats import require_format
from pretextlab.heads.base import Head, outputs_of
from pretextlab.model.blend import Blend
from pretextlab.model.decision import Decision
from pretextlab.model.parts import Restored, SavedPart, guarding_code
from pretextlab.model.saving import Model, SavedMethod, reading_model, writing_model
from pretextlab.parts.registry import resolve
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.store.state import State

FORMAT = 2
PREDICTOR = "predictor.json"


def holds_predictor(folder: Path) -> bool:
    """Also if it has lost a file, so that it is not taken for a model of encoders alone."""
    return (folder / PREDICTOR).exists() or (folder / "head-0").exists()


@dataclass(frozen=True)
class Member:
    name: str
    encoder: SavedMethod
    head: Head
    state: State


@dataclass(frozen=True)
class Predictor:
    info: DatasetInfo
    members: Sequence[Member]
    """The first one's encoder is what `embed` and `transform` use."""
    blend: Blend
    classes: list[Any] | None
    """As the user gave them. None for numbers."""
    estimate: dict[str, Any]
    decision: Decision | None = None
    """None for numbers. Without one, the most probable class is named."""
    seed: int = 0
    encoders: Restored = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        saved = [member.encoder.encoder for member in self.members]
        object.__setattr__(self, "encoders", Restored(saved))

    def each_output(self, rows: pa.Table, transforms: Sequence[Transform] = ()) -> Array:
        """Every member's probabilities or numbers for one batch, (members, n, outputs)."""
        n_classes = self.classes and len(self.classes)
        return np.stack(
            [
                outputs_of(member.head, member.state, transform(rows), n_classes or None)
                for member, transform in zip(
                    self.members, transforms or self.encoders.transforms(), strict=True
                )
            ]
        )

    def outputs(self, rows: pa.Table) -> Array:
        """Probabilities (n, classes), or numbers (n, 1)."""
        if not len(rows):
            return np.zeros((0, len(self.classes or [0])))
        return np.asarray(in_batches(lambda batch: self.blend(self.each_output(batch)), rows))

    def predictions(self, rows: pa.Table) -> dict[str, Any]:
        """The columns `prediction` and, for classes, `confidence`."""
        outputs = self.outputs(rows)
        if self.classes is None:
            return {"prediction": outputs[:, 0]}
        codes = self.decide(outputs)
        chosen = [self.classes[code] for code in codes]
        return {"prediction": chosen, "confidence": outputs[np.arange(len(codes)), codes]}

    def decide(self, probabilities: Array) -> Array:
        """(n, classes) -> the class codes (n,) that are best for the estimate's metric."""
        return self.decision(probabilities) if self.decision else probabilities.argmax(axis=1)

    @property
    def pretrained(self) -> str | None:
        """The name of the pretrained model among its encoders."""
        saved = [member.encoder.encoder for member in self.members]
        while saved:
            one = saved.pop(0)
            if isinstance(one.part, Pretrained):
                return one.part.model
            saved += one.inputs
        return None

    @property
    def embedding(self) -> Model:
        first = self.members[0]
        return Model(first.name, first.encoder.width, self.info, self.encoders)

    def save(self, folder: Path) -> None:
        methods = {member.name: member.encoder for member in self.members}
        header = {
            "format": FORMAT,
            "classes": self.classes,
            "heads": {member.name: member.head.model_dump(mode="json") for member in self.members},
            "weights": self.blend.weights.tolist(),
            "offsets": None if self.blend.offsets is None else self.blend.offsets.tolist(),
            "estimate": self.estimate,
            "decision": self.decision and {k: v.tolist() for k, v in vars(self.decision).items()},
            "seed": self.seed,
        }
        with writing_model(folder, self.info, methods, self.members[0].name) as draft:
            for position, member in enumerate(self.members):
                member.state.save(draft / f"head-{position}")
            (draft / PREDICTOR).write_text(json.dumps(header, indent=1))

    @classmethod
    def open(cls, folder: Path, *, allow_code: bool = False) -> "Predictor":
        with reading_model(folder) as index:
            if not holds_predictor(folder):
                raise InputError(
                    f"{folder} holds encoders but no predictor. Name a run of `pretextlab fit`, "
                    "or use `pretextlab embed`."
                )
            return cls._read(folder, index, allow_code)

    @classmethod
    def _read(cls, folder: Path, index: dict[str, Any], allow_code: bool) -> "Predictor":
        header = json.loads((folder / PREDICTOR).read_text())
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
        offsets = header["offsets"] and np.array(header["offsets"])
        blend = Blend(np.array(header["weights"]), offsets)
        rule = header.get("decision")
        decision = rule and Decision(np.array(rule["weights"]), np.array(rule["thresholds"]))
        fitted = blend, header["classes"], header["estimate"], decision, header.get("seed", 0)
        return cls(DatasetInfo.load(folder), members, *fitted)
