"""What fitting a part found, as JSON and safetensors, so that nothing stored needs pickle."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save
from scipy import sparse

from pretextlab.arrays import Matrix
from pretextlab.formats import require_format

FORMAT = 2
_CSR = ("data", "indices", "indptr")


@dataclass(frozen=True)
class State:
    settings: dict[str, Any] = field(default_factory=dict)
    """Anything that JSON can hold."""
    arrays: dict[str, Matrix] = field(default_factory=dict)
    """NumPy arrays of numbers, or SciPy sparse matrices."""
    facts: dict[str, float | str] = field(default_factory=dict)
    """Logged with the run, and no part of an exported model. So are `warnings`."""
    warnings: list[str] = field(default_factory=list)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        dense: dict[str, Matrix] = {}
        shapes = {}
        for name, array in self.arrays.items():
            if sparse.issparse(array):
                rows, shapes[name] = sparse.csr_array(array), list(map(int, array.shape))
                dense |= {f"{name}.{part}": getattr(rows, part) for part in _CSR}
            else:
                dense[name] = array
        header = {"format": FORMAT, "settings": self.settings, "sparse": shapes}
        (folder / "state.json").write_text(json.dumps(header))
        dense = {name: np.require(array, requirements="C") for name, array in dense.items()}
        # Written by Python, so that a full disk is an OSError.
        (folder / "arrays.safetensors").write_bytes(save(dense))

    @classmethod
    def load(cls, folder: Path) -> "State":
        header = json.loads((folder / "state.json").read_text())
        require_format(header, FORMAT, folder)
        arrays = load_file(folder / "arrays.safetensors")
        for name, shape in header.get("sparse", {}).items():
            parts = tuple(arrays.pop(f"{name}.{part}") for part in _CSR)
            arrays[name] = sparse.csr_array(parts, shape=tuple(shape))
        return cls(header["settings"], arrays)
