"""Barlow Twins (Zbontar et al. 2021)."""

from typing import Literal

from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn.functional import batch_norm

from pretextlab.encoders.networks.backbones.base import FeatureNet
from pretextlab.encoders.networks.objectives.base import Heads, Loss, Network, Objective, Widths
from pretextlab.nn.projector import Projector


class BarlowTwins(Objective):
    """The correlations between the two sides' dimensions should be the identity matrix."""

    kind: Literal["barlow_twins"] = "barlow_twins"
    projector: Widths = (512, 128)
    """The widths of the projector's layers. The last one's output is what the loss sees."""
    redundancy: NonNegativeFloat = 0.05
    """The weight of the correlations between different dimensions. The paper has 0.005 for 8192."""

    def build(self, backbone: FeatureNet) -> Heads:
        return {"projector": Projector(backbone.width, *self.projector)}

    def loss(self, net: Network, left: Tensor, right: Tensor) -> Loss:
        left, right = (batch_norm(side, None, None, training=True) for side in (left, right))
        correlations = left.T @ right / len(left)
        same = correlations.diagonal()
        invariance, redundancy = (1 - same).square(), (correlations - same.diag()).square().sum()
        return {
            "loss": invariance.sum() + self.redundancy * redundancy,
            "correlation": same.mean(),
            "redundancy": redundancy,
        }
