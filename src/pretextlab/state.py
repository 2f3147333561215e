"""A fitted view or psi as JSON and safetensors, so that nothing stored needs pickle."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save

from pretextlab.arrays import Array
from pretextlab.formats import require_format

FORMAT = 1


@dataclass(frozen=True)
class State:
    kind: str
    settings: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        header = {"format": FORMAT, "kind": self.kind, "settings": self.settings}
        (folder / "state.json").write_text(json.dumps(header))
        arrays = {name: np.require(array, requirements="C") for name, array in self.arrays.items()}
        # Written by Python, so that a full disk is an OSError.
        (folder / "arrays.safetensors").write_bytes(save(arrays))

    @classmethod
    def load(cls, folder: Path) -> "State":
        header = json.loads((folder / "state.json").read_text())
        require_format(header, FORMAT, folder)
        return cls(header["kind"], header["settings"], load_file(folder / "arrays.safetensors"))
