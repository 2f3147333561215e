"""VICReg (Bardes et al. 2022)."""

from typing import Literal

from pydantic import NonNegativeFloat
from torch import Tensor

from pretextlab.encoders.networks.backbones.base import FeatureNet
from pretextlab.encoders.networks.objectives.base import Heads, Loss, Network, Objective, Widths
from pretextlab.nn.projector import Projector

EPSILON = 1e-4


class VicReg(Objective):
    """Partners agree, while each dimension keeps its variance and differs from the others."""

    kind: Literal["vicreg"] = "vicreg"
    projector: Widths = (512, 128)
    """The widths of the projector's layers. The last one's output is what the loss sees."""
    invariance: NonNegativeFloat = 25.0
    """The weight of the squared distance between partners, a mean over dimensions."""
    variance: NonNegativeFloat = 25.0
    """The weight of each side's shortfall from a standard deviation of 1."""
    covariance: NonNegativeFloat = 1.0
    """The weight of each side's squared covariances."""

    def build(self, backbone: FeatureNet) -> Heads:
        return {"projector": Projector(backbone.width, *self.projector)}

    def loss(self, net: Network, left: Tensor, right: Tensor) -> Loss:
        distance = (left - right).square().mean()
        return self.invariance * distance + self._regulariser(left) + self._regulariser(right)

    def _regulariser(self, embeddings: Tensor) -> Tensor:
        rows, width = embeddings.shape
        centred = embeddings - embeddings.mean(0)
        covariance = centred.T @ centred / (rows - 1)
        variances = covariance.diagonal()
        shortfall = (1 - (variances + EPSILON).sqrt()).relu().mean()
        off_diagonal = (covariance - variances.diag()).square().sum() / width
        return self.variance * shortfall + self.covariance * off_diagonal
