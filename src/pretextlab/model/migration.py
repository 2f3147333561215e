"""Upgrades the models of releases 0.1 and 0.2 at loading. Their files stay as they are."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pretextlab.encoders.pretext.encoder import Pretext
from pretextlab.encoders.side_by_side import SideBySide
from pretextlab.model.parts import SavedPart
from pretextlab.parts.kinds import outside_code
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.sources.schema import CategoryColumn
from pretextlab.store.state import State

_LEARNERS = {"linear": "ridge", "kernel": "rbf"}


def with_known_categories(info: DatasetInfo, folder: Path) -> DatasetInfo:
    """Complete an old model's schema with the categories that its encoders and views know.

    New data may then spell them in other ways, such as 1234 for 01234.
    """
    known: dict[str, dict[str, None]] = {}
    for state in sorted(folder.glob("*/state.json")) if "category" in info.inputs.values() else ():
        settings = _header(state.parent)["settings"]
        of_view = [(it["name"], it["levels"]) for it in settings.get("encodings", ())]
        of_encoder = settings["levels"] if "numbers" in settings and "levels" in settings else []
        for name, levels in of_view + of_encoder:
            known.setdefault(name, {}).update(dict.fromkeys(levels or ()))
    columns = [
        replace(it, known=tuple(known.get(it.name, ()))) if isinstance(it, CategoryColumn) else it
        for it in info.schema
    ]
    return replace(info, schema=replace(info.schema, columns=tuple(columns)))


def encoder_of_format_1(folder: Path, method: Mapping[str, Any]) -> SavedPart:
    """A method of 0.1, which is a list of (view, psi, scale) whose states name their own kind."""
    pretexts, saved = [], []
    for part in method["parts"]:
        view, psi = folder / part["view"], folder / part["psi"]
        kind = _header(psi)["kind"]
        learner = {"kind": _LEARNERS.get(kind, kind)}
        if method["output"]:
            learner["output"] = method["output"]
        with outside_code(allowed=False):
            pretext = Pretext.model_validate({"views": _views(_header(view)), "learner": learner})
        pretexts.append(pretext)
        views = SavedPart(pretext.views, part["view"], State.load(view), [])
        saved.append(SavedPart(pretext, part["psi"], State.load(psi), [views]))
    scales = State({"scales": [part["scale"] for part in method["parts"]]})
    return SavedPart(SideBySide(of=[*pretexts]), "scales", scales, saved)


def _header(state: Path) -> Any:
    return json.loads((state / "state.json").read_text())


def _views(header: Mapping[str, Any]) -> Any:
    settings = header["settings"]
    if header["kind"] == "text":
        return settings["spec"]
    if header["kind"] == "image":
        return {"kind": settings["view"], **settings["options"]}
    return {"kind": "columns" if header["kind"] == "table" else header["kind"]}
