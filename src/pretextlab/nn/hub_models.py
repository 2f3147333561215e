"""Loads networks of the transformers library, checks their weights, and pools their states."""

import math
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from pretextlab.errors import InputError
from pretextlab.execution.global_generators import global_stream
from pretextlab.execution.imports import importing

if TYPE_CHECKING:
    from transformers import PreTrainedModel

# How the states of an image's tokens become one vector. Feature maps are always averaged.
Pooling = Literal["first", "mean"]
Weights = list[tuple[str, Tensor]]
_CLASS_TOKEN = re.compile(r"(cls|class)_(token|emb)")


def load_network(
    folder: Path, loader: "type[PreTrainedModel] | None" = None
) -> tuple["PreTrainedModel", set[str]]:
    """The network in `folder`, and the names of the weights that its files lack."""
    with importing:
        from transformers import AutoModel

    with global_stream(0, "missing weights"):
        network, report = (loader or AutoModel).from_pretrained(
            folder,
            trust_remote_code=False,
            use_safetensors=True,
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
        )
    if network.config.model_type == "vit_mae":  # It hides patches even in evaluation.
        network.config.mask_ratio = 0.0
    return network, {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}


def weights_named(network: "PreTrainedModel", names: Collection[str]) -> Weights:
    """The weights with these names. Integer buffers are left out, as they are not learned."""
    weights = network.state_dict().items()
    return [(name, one) for name, one in weights if name in names and one.is_floating_point()]


def require_unused(
    model: str, missing: Weights, features: Callable[[], Tensor | ArrayLike]
) -> None:
    """Raise InputError if the `features` of a sample depend on any of the `missing` weights.

    Checkpoints often lack what the features do not need, such as a pooler. To tell, the missing
    weights are set to NaN for one pass. They are left at zero.
    """
    for _, weight in missing:
        weight.fill_(math.nan)
    with torch.no_grad():
        is_whole = not missing or torch.as_tensor(features()).isfinite().all()
    for _, weight in missing:
        weight.zero_()
    if not is_whole:
        raise InputError(
            f"The model {model} would run with random weights: its checkpoint lacks "
            f"{len(missing)} of them, or has them in another shape, such as {missing[0][0]}. It "
            "may be incomplete, or made for code of its own, which pretextlab does not run. Name "
            "another model, or load this one in an encoder of your own (docs/how-to/own-method.md)."
        )


def pooling_of(network: nn.Module) -> Pooling:
    """`first` if the network has a class token. Otherwise that is just a corner, so `mean`."""
    names = (name for name, _ in network.named_parameters())
    return "first" if any(map(_CLASS_TOKEN.search, names)) else "mean"


def pooled(states: Tensor, pooling: Pooling) -> Tensor:
    """Tokens (n, tokens, d) or feature maps (n, d, height, width) -> (n, d)."""
    if states.ndim == 4:
        return states.mean((2, 3))
    return states[:, 0] if pooling == "first" else states.mean(1)


def patch_order(network: "PreTrainedModel", pixels: Tensor) -> dict[str, Tensor]:
    """The argument that keeps a masked autoencoder from shuffling the patches of (n, c, h, w)."""
    if network.config.model_type != "vit_mae":
        return {}
    count = math.prod(side // network.config.patch_size for side in pixels.shape[2:])
    return {"noise": torch.arange(count, device=pixels.device).expand(len(pixels), -1)}
