"""A training run's state in one safetensors file, which is replaced atomically."""

import json
import logging
import os
from pathlib import Path
from typing import Any

from torch import Tensor

from pretextlab.execution.imports import importing
from pretextlab.formats import require_format

FORMAT = 1
log = logging.getLogger(__name__)


def save_checkpoint(path: Path, tensors: dict[str, Tensor], header: dict[str, Any]) -> None:
    with importing:
        from safetensors.torch import save

    on_host = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    with partial.open("wb") as file:
        file.write(save(on_host, {"header": json.dumps({"format": FORMAT, **header})}))
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def load_checkpoint(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
    """None where there is nothing to resume from."""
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
    return tensors, header
