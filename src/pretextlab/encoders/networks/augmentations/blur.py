"""Gaussian blur, as in SimCLR."""

from typing import Literal

import torch
from pydantic import Field, PositiveFloat
from torch import Tensor

from pretextlab.encoders.networks.augmentations.base import Augmentation
from pretextlab.nn.trainable import RandomNumbers

# The least standard deviation, as a share of the largest.
LEAST = 0.05


class Blur(Augmentation):
    """A Gaussian blur of random width."""

    needs_images = True

    kind: Literal["blur"] = "blur"
    chance: float = Field(0.5, ge=0, le=1)
    """The share of the images that are changed."""
    deviation: PositiveFloat = 0.01
    """The largest standard deviation, as a share of the longer side."""

    def augment(self, rows: Tensor, draws: RandomNumbers) -> Tensor:
        chosen, width = draws.uniform(len(rows), 2, 1, 1, 1).unbind(1)
        deviation = (LEAST + (1 - LEAST) * width) * self.deviation * max(rows.shape[2:])
        down, across = (_smoothing(side, deviation) for side in rows.shape[2:])
        return torch.where(chosen < self.chance, down @ rows @ across.mT, rows)


def _smoothing(side: int, deviation: Tensor) -> Tensor:
    """Matrices (n, 1, side, side) that blur along one side, for deviations (n, 1, 1, 1)."""
    places = torch.arange(side, device=deviation.device)
    exponents = ((places[:, None] - places) / deviation).square() / -2
    # Far pixels get no weight at all: tiny numbers would slow the product down.
    return exponents.masked_fill(exponents < -20, -torch.inf).softmax(3)
