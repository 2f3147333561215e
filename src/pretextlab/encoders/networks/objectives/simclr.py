"""SimCLR (Chen et al. 2020)."""

from typing import Literal

import torch
from pydantic import PositiveFloat
from torch import Tensor, nn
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
    standardise: bool = True
    """End the projector with a batch norm, as the paper's code does."""

    def build(self, backbone: FeatureNet) -> Heads:
        projector, width = Projector(backbone.width, *self.projector), self.projector[-1]
        if self.standardise:
            projector.append(nn.BatchNorm1d(width, affine=False, track_running_stats=False))
        return {"projector": projector}

    def loss(self, net: Network, left: Tensor, right: Tensor) -> Loss:
        both = normalize(torch.cat([left, right]))
        itself = torch.eye(len(both), dtype=torch.bool, device=both.device)
        logits = (both @ both.T / self.temperature).masked_fill(itself, -torch.inf)
        return cross_entropy(logits, torch.arange(len(both), device=both.device).roll(len(left)))
