"""A training run's state in one safetensors file, which is replaced atomically."""

import json
import logging
import os
from pathlib import Path
from typing import TypedDict

from torch import Tensor

from pretextlab.execution.imports import importing
from pretextlab.formats import require_format

FORMAT = 2
log = logging.getLogger(__name__)


class CheckpointHeader(TypedDict):
    """All that a checkpoint holds besides tensors. It is stored as JSON."""

    run: dict[str, str | float | None]
    """The settings, which a run must share to resume from it."""
    step: int
    """How many steps are done."""
    scaler: dict[str, float]
    sums: dict[str, float]
    """Each loss, summed over the steps of the unfinished epoch."""
    history: list[dict[str, float]]
    """The losses of each finished epoch."""


def save_checkpoint(path: Path, tensors: dict[str, Tensor], header: CheckpointHeader) -> None:
    """Replace the file at `path`. If the process dies meanwhile, the old one stays whole."""
    with importing:
        from safetensors.torch import save

    # Copies, since safetensors refuses tensors that share memory, as tied weights do.
    on_host = {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    with partial.open("wb") as file:
        file.write(save(on_host, {"header": json.dumps({"format": FORMAT, **header})}))
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def load_checkpoint(path: Path) -> tuple[dict[str, Tensor], CheckpointHeader] | None:
    """The tensors and the header, or None if the file is missing or damaged."""
    with importing:
        from safetensors import SafetensorError, safe_open

    if not path.exists():
        return None
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["header"])
            names = file.keys()
            tensors = {name: file.get_tensor(name).clone() for name in names}
    except SafetensorError as error:
        log.warning("The checkpoint %s is damaged (%s), so training starts afresh.", path, error)
        return None
    require_format(header, FORMAT, path)
    if header["format"] == 1:
        header["run"]["accumulate"] = 1
    return tensors, header
