"""Solarization, as in BYOL."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from pretextlab.encoders.networks.augmentations.base import Augmentation
from pretextlab.nn.trainable import RandomNumbers


class Solarize(Augmentation):
    """Inverts the values that are brighter than mid-grey."""

    needs_images = True

    kind: Literal["solarize"] = "solarize"
    chance: float = Field(0.1, ge=0, le=1)
    """The share of the images that are changed."""

    def augment(self, rows: Tensor, draws: RandomNumbers) -> Tensor:
        return torch.where(draws.uniform(len(rows), 1, 1, 1) < self.chance, -rows.abs(), rows)
