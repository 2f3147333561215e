"""The folder of an exported model: JSON and safetensors, with no tie to the store."""

import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pretextlab.errors import InputError
from pretextlab.formats import require_format
from pretextlab.learners.registry import restore_psi
from pretextlab.learners.representation import Representation
from pretextlab.runs import find_run
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.state import State
from pretextlab.views.registry import restore_view

FORMAT = 1
INDEX = "model.json"


@dataclass(frozen=True)
class Model:
    method: str
    width: int
    info: DatasetInfo
    representation: Representation


def save_model(folder: Path, info: DatasetInfo, methods: dict[str, Any], default: str) -> None:
    """Each part of each method names the store folders of its view and psi, which are copied."""
    folder.mkdir()
    # Notes quote the training data, which should not travel with a model.
    replace(info, notes=[], warnings=[]).save(folder)
    for method in methods.values():
        for part in method["parts"]:
            for role in ("view", "psi"):
                source, part[role] = part[role], f"{role}-{part[role].name[:12]}"
                if not (folder / part[role]).exists():
                    (folder / part[role]).mkdir()
                    for name in ("state.json", "arrays.safetensors"):
                        shutil.copyfile(source / name, folder / part[role] / name)
    index = {"format": FORMAT, "default": default, "methods": methods}
    (folder / INDEX).write_text(json.dumps(index, indent=1))


def model_folder(run: str | Path) -> Path:
    """From a model's own folder, or anything that names a run."""
    folder = Path(run) if (Path(run) / INDEX).is_file() else find_run(run) / "model"
    if not (folder / INDEX).is_file():
        raise InputError(f"{run} exported no psi. Name a run of an experiment that learned one.")
    return folder.resolve()


def open_model(folder: Path, method: str | None = None) -> Model:
    index = json.loads((folder / INDEX).read_text())
    require_format(index, FORMAT, folder / INDEX)
    name = method or index["default"]
    if name not in index["methods"]:
        raise InputError(f"This run has no psi {name!r}. Use {', '.join(index['methods'])}.")
    chosen = index["methods"][name]
    parts = [
        (
            restore_view(State.load(folder / part["view"])),
            restore_psi(State.load(folder / part["psi"]), chosen["output"]),
        )
        for part in chosen["parts"]
    ]
    representation = Representation(parts, [part["scale"] for part in chosen["parts"]])
    return Model(name, chosen["width"], DatasetInfo.load(folder), representation)
