"""Stochastic gradient descent."""

from typing import Literal

import torch

from pretextlab.encoders.networks.optimizers.base import Decay, Momentum, Optimizer, Rate
from pretextlab.nn.trainable import ParameterGroups, can_fuse


class Sgd(Optimizer):
    """Stochastic gradient descent with momentum. Its best rate depends on the loss's scale."""

    kind: Literal["sgd"] = "sgd"
    learning_rate: Rate = 0.06
    weight_decay: Decay = 0.0005
    momentum: Momentum = 0.9

    def build(self, groups: ParameterGroups) -> torch.optim.Optimizer:
        return torch.optim.SGD(groups, momentum=self.momentum, fused=can_fuse(groups))
