"""SimCLR (Chen et al. 2020)."""

from typing import Literal

import torch
from pydantic import PositiveFloat
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from pretextlab.encoders.networks.backbones.base import FeatureNet
from pretextlab.encoders.networks.objectives.base import Heads, Loss, Network, Objective, Widths
from pretextlab.nn.projector import Projector


class SimClr(Objective):
    """Each embedding must pick its partner out of the batch, by cosine (NT-Xent)."""

    kind: Literal["simclr"] = "simclr"
    projector: Widths = (512, 128)
    """The widths of the projector's layers. The last one's output is what the loss sees."""
    temperature: PositiveFloat = 0.2
    """What the cosines are divided by."""

    def build(self, backbone: FeatureNet) -> Heads:
        return {"projector": Projector(backbone.width, *self.projector)}

    def loss(self, net: Network, left: Tensor, right: Tensor) -> Loss:
        both = normalize(torch.cat([left, right]))
        itself = torch.eye(len(both), dtype=torch.bool, device=both.device)
        logits = (both @ both.T / self.temperature).masked_fill(itself, -torch.inf)
        return cross_entropy(logits, torch.arange(len(both), device=both.device).roll(len(left)))
