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
    """All that a part's `fit` found. The part is later restored from this alone.

    Attributes:
        settings: Anything that JSON can hold, such as names of columns. A tuple comes back as a
            list.
        arrays: NumPy arrays of numbers, of any shape, or SciPy sparse matrices. Sparse ones come
            back as CSR arrays.
        facts: Numbers or short texts for the run's record, such as a loss. They are not saved
            with the state, so `restore` does not get them.
        warnings: Sentences that the run shows to its user. They are not saved either.

    Example:
        >>> import tempfile
        >>> state = State({"columns": ["age"]}, {"mean": np.array([41.5])}, facts={"rows": 200})
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     state.save(Path(folder))
        ...     State.load(Path(folder))
        State(settings={'columns': ['age']}, arrays={'mean': array([41.5])}, facts={}, warnings=[])
    """

    # Each part has a layout of its own. With JsonValue, every reading of it would need a cast.
    settings: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Matrix] = field(default_factory=dict)
    facts: dict[str, float | str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def save(self, folder: Path) -> None:
        """Write state.json and arrays.safetensors into `folder`, which is made if need be."""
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
        """Read the settings and arrays that `save` wrote into `folder`."""
        header = json.loads((folder / "state.json").read_text())
        require_format(header, FORMAT, folder)
        arrays = load_file(folder / "arrays.safetensors")
        for name, shape in header.get("sparse", {}).items():
            parts = tuple(arrays.pop(f"{name}.{part}") for part in _CSR)
            arrays[name] = sparse.csr_array(parts, shape=tuple(shape))
        return cls(header["settings"], arrays)
