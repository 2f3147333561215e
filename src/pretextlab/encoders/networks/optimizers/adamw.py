"""AdamW (Loshchilov and Hutter 2019)."""

from typing import Literal

import torch

from pretextlab.encoders.networks.optimizers.base import Decay, Momentum, Optimizer, Rate
from pretextlab.nn.trainable import ParameterGroups, can_fuse


class AdamW(Optimizer):
    """Adam with decoupled weight decay."""

    kind: Literal["adamw"] = "adamw"
    learning_rate: Rate = 0.004
    weight_decay: Decay = 0.05
    betas: tuple[Momentum, Momentum] = (0.9, 0.999)
    """The decay rates of the mean gradient and of its mean square."""

    def build(self, groups: ParameterGroups) -> torch.optim.Optimizer:
        return torch.optim.AdamW(groups, betas=self.betas, fused=can_fuse(groups))
