"""A fitted model's folder. It is written and read without pickle."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
from pydantic import JsonValue, TypeAdapter

from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Task
from pretextlab.evaluation.reliability import Reliability
from pretextlab.formats import require_format
from pretextlab.heads.base import Head, TuningHead
from pretextlab.model.blend import Blend
from pretextlab.model.conformal import Conformal
from pretextlab.model.decision import Decision
from pretextlab.model.novelty import Novelty
from pretextlab.model.parts import SavedPart, guarding_code
from pretextlab.model.predictor import Member, Predictor
from pretextlab.model.saving import (
    ModelHeader,
    SavedMethod,
    read_info,
    reading_model,
    writing_model,
)
from pretextlab.model.tags import TagBlend, TagDecision
from pretextlab.parts.registry import resolve
from pretextlab.store.state import State

FORMAT = 3
PREDICTOR = "predictor.json"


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
    floor: NotRequired[float | None]
    conformal: NotRequired[dict[str, Any] | None]


def holds_predictor(folder: Path) -> bool:
    """Whether the model is a fit's, and not a run's encoders. Also if it has lost a file."""
    return (folder / PREDICTOR).exists() or (folder / "head-0").exists()


def save_predictor(predictor: Predictor, folder: Path) -> None:
    """Write the model into a new folder, whole or not at all."""
    members, blend, novelty = predictor.members, predictor.blend, predictor.novelty
    header: PredictorHeader = {
        "format": FORMAT,
        "classes": predictor.classes,
        "heads": {member.name: member.head.model_dump(mode="json") for member in members},
        "weights": blend.weights.tolist(),
        "offsets": None if blend.offsets is None else blend.offsets.tolist(),
        "estimate": predictor.estimate,
        "decision": None,
        "seed": predictor.seed,
        "guess": None if predictor.guess is None else predictor.guess.tolist(),
        "missing_labels": predictor.missing_labels,
        "task": predictor.task,
        "columns": predictor.columns.names,
        "novelty": novelty.head.model_dump(mode="json") if novelty else None,
        "reliability": asdict(predictor.reliability) if predictor.reliability else None,
        "floor": blend.floor,
        "conformal": asdict(predictor.conformal) if predictor.conformal else None,
    }
    if predictor.decision is not None:
        header["decision"] = {key: it.tolist() for key, it in vars(predictor.decision).items()}
    methods = {member.name: member.encoder for member in members}
    with writing_model(folder, predictor.info, methods, members[0].name) as draft:
        for position, member in enumerate(members):
            member.state.save(draft / f"head-{position}")
        if novelty:
            novelty.state.save(draft / "novelty")
        (draft / PREDICTOR).write_text(json.dumps(header, indent=1))


def open_predictor(
    folder: Path, method: str | None = None, *, allow_code: bool = False
) -> Predictor:
    """Read a fit's model of any release, or a run's fine-tuned `method`.

    Its encoders are restored at first use.
    """
    with reading_model(folder) as index:
        if not holds_predictor(folder):
            return _fine_tuned(folder, index, method, allow_code)
        if method:
            raise InputError("A fit predicts with all its methods. Leave out --method.")
        return _of_a_fit(folder, index, allow_code)


def _fine_tuned(
    folder: Path, index: ModelHeader, method: str | None, allow_code: bool
) -> Predictor:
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
    return Predictor(read_info(folder, index), [member], alone, classes, estimate={})


def _of_a_fit(folder: Path, index: ModelHeader, allow_code: bool) -> Predictor:
    header: PredictorHeader = json.loads((folder / PREDICTOR).read_text())
    require_format(header, FORMAT, folder / PREDICTOR)
    members, states = [], dict[str, State]()
    with guarding_code(allowed=allow_code):
        for position, (name, settings) in enumerate(header["heads"].items()):
            entry, head = index["methods"][name], resolve("head", settings)
            assert isinstance(head, Head)
            encoder = SavedMethod(SavedPart.read(folder, entry["encoder"], states), entry["width"])
            members.append(Member(name, encoder, head, State.load(folder / f"head-{position}")))
        novelty = None
        if of_novelty := header.get("novelty"):
            head = resolve("head", of_novelty)
            assert isinstance(head, Head)
            novelty = Novelty(head, State.load(folder / "novelty"))
    offsets, rule, guess = header["offsets"], header.get("decision"), header.get("guess")
    blend, decision = (TagBlend, TagDecision) if header.get("task") == "tags" else (Blend, Decision)
    weights = np.array(header["weights"])
    return Predictor(
        read_info(folder, index),
        members,
        blend(weights, np.array(offsets) if offsets else None, header.get("floor")),
        header["classes"],
        header["estimate"],
        decision(np.array(rule["weights"]), np.array(rule["thresholds"])) if rule else None,
        header.get("seed", 0),
        np.array(guess) if guess else None,
        header.get("missing_labels"),
        novelty,
        TypeAdapter(Reliability | None).validate_python(header.get("reliability")),
        TypeAdapter(Conformal | None).validate_python(header.get("conformal")),
    )
