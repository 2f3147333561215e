"""Applies a trained model in float32, a bounded number of rows at a time."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from pretextlab.arrays import Array, Matrix
from pretextlab.nn.batches import to_device
from pretextlab.nn.devices import cudnn_flags, move_model
from pretextlab.nn.trainable import load_weights, seeded

Model = TypeVar("Model", bound=nn.Module)


def restored(build: Callable[[], Model], weights: dict[str, Array], device: torch.device) -> Model:
    """The model that `build` makes, with stored `weights`, on `device` and ready to evaluate."""
    model = seeded(build, 0)
    load_weights(model, weights)
    move_model(model, device)
    return model.eval()


def apply(
    function: Callable[..., Tensor], rows: Matrix, device: torch.device, size: int = 128
) -> Array:
    """Evaluate `function` on dense or sparse `rows` (n, ...), `size` at a time. Gives (n, ...)."""
    starts = range(0, max(rows.shape[0], 1), size)
    with torch.inference_mode(), cudnn_flags(device):
        pieces = [function(to_device(rows[start : start + size], device)) for start in starts]
        return np.ascontiguousarray(torch.cat(pieces).cpu().numpy())
