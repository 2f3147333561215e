"""Applies a trained model in float32, a bounded number of rows at a time."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from pretextlab.arrays import Array, Matrix
from pretextlab.nn.batches import to_device
from pretextlab.nn.objective import load_weights, seeded
from pretextlab.nn.trainer import place

Model = TypeVar("Model", bound=nn.Module)


def restored(build: Callable[[], Model], weights: dict[str, Array], device: torch.device) -> Model:
    model = seeded(build, 0)
    load_weights(model, weights)
    place(model, device)
    return model.eval()


def apply(
    function: Callable[[Any], Tensor], rows: Matrix, device: torch.device, size: int = 128
) -> Array:
    starts = range(0, max(rows.shape[0], 1), size)
    with torch.inference_mode():
        pieces = [function(to_device(rows[start : start + size], device)) for start in starts]
        return np.ascontiguousarray(torch.cat(pieces).cpu().numpy())
