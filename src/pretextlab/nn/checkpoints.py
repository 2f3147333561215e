"""A training run's state in one safetensors file, which is replaced atomically."""

import json
import logging
import os
from pathlib import Path
from typing import TypeAlias, TypedDict

import torch
from torch import Tensor

from pretextlab.execution.imports import importing
from pretextlab.formats import require_format
from pretextlab.nn.gathering import from_first
from pretextlab.urls import reaching, without_password

FORMAT = 2
CPU = torch.device("cpu")
# A file, or an fsspec URL.
Place: TypeAlias = Path | str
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


def save_checkpoint(place: Place, tensors: dict[str, Tensor], header: CheckpointHeader) -> None:
    """Replace the file at `place`. If the process dies meanwhile, the old one stays whole."""
    with importing:
        from safetensors.torch import save

    # Copies, since safetensors refuses tensors that share memory, as tied weights do.
    on_host = {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    content = save(on_host, {"header": json.dumps({"format": FORMAT, **header})})
    if isinstance(place, str):
        return _upload(content, place)
    place.parent.mkdir(parents=True, exist_ok=True)
    # A machine that was given up for lost may still be writing too.
    partial = place.with_name(f"{place.name}.{os.getpid()}.partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(place)
    return None


def load_checkpoint(
    place: Place, device: torch.device = CPU, *, is_first: bool = True
) -> tuple[dict[str, Tensor], CheckpointHeader] | None:
    """The tensors and the header, or None if the file is missing or damaged.

    Of several processes, the first reads it for all, by way of `device`. So they start alike,
    whatever files their machines see.
    """
    with importing:
        from safetensors import SafetensorError
        from safetensors.torch import load

    if not (content := from_first(_read(place) if is_first else b"", device)):
        return None
    try:
        tensors = load(content)
    except SafetensorError as error:
        log.warning(
            "The checkpoint %s is damaged (%s), so training starts afresh.", _name(place), error
        )
        return None
    # The library gives the metadata of files only. They follow the length of their JSON.
    described = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    header = json.loads(described["__metadata__"]["header"])
    require_format(header, FORMAT, Path(_name(place)))
    if header["format"] == 1:
        header["run"]["accumulate"] = 1
    return tensors, header


def _name(place: Place) -> str:
    return without_password(str(place))


def _read(place: Place) -> bytes:
    if isinstance(place, Path):
        return place.read_bytes() if os.access(place, os.R_OK) else b""
    with importing:
        import fsspec

    with reaching(_name(place)):
        files, path = fsspec.url_to_fs(place, use_listings_cache=False)
        return bytes(files.cat_file(path)) if files.exists(path) else b""


def _upload(content: bytes, url: str) -> None:
    with importing:
        import fsspec

    with reaching(_name(url)):
        files, path = fsspec.url_to_fs(url, use_listings_cache=False)
        if "s3" in files.protocol:  # It has no folders, and an object appears whole or not at all.
            files.pipe_file(path, content)
            return
        files.makedirs(path.rpartition("/")[0], exist_ok=True)
        files.pipe_file(partial := f"{path}.{os.getpid()}.partial", content)
        files.mv(partial, path)
