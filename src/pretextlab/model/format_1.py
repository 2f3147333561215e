"""Models of release 0.1: a list of (view, psi, scale), whose states name their own kind."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pretextlab.encoders.pretext.encoder import Pretext
from pretextlab.encoders.side_by_side import SideBySide
from pretextlab.model.parts import SavedPart
from pretextlab.parts.registry import outside_code
from pretextlab.store.state import State

_LEARNERS = {"linear": "ridge", "kernel": "rbf"}


def encoder_of_format_1(folder: Path, method: Mapping[str, Any]) -> SavedPart:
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
