"""The spectral contrastive loss (HaoChen et al. 2021)."""

from typing import Literal

from torch import Tensor, nn

from pretextlab.encoders.networks.backbones.base import FeatureNet
from pretextlab.encoders.networks.objectives.base import Heads, Loss, Network, Objective, Widths
from pretextlab.nn.projector import Projector

SQUARED_RADIUS = 10.0


class Spectral(Objective):
    """-2 E[f(x)'f(x+)] + E[(f(x)'f(x-))^2], with f kept within a ball."""

    kind: Literal["spectral"] = "spectral"
    projector: Widths = (512, 128)
    """The widths of the projector's layers. The last one's output is what the loss sees."""

    def build(self, backbone: FeatureNet) -> Heads:
        projector = Projector(backbone.width, *self.projector)
        return {"projector": projector.append(nn.BatchNorm1d(self.projector[-1]))}

    def loss(self, net: Network, left: Tensor, right: Tensor) -> Loss:
        products = _in_ball(left) @ _in_ball(right).T
        positives, rows = products.diagonal(), len(products)
        negatives = (products - positives.diag()).square().sum() / (rows * (rows - 1))
        return negatives - 2 * positives.mean()


def _in_ball(embeddings: Tensor) -> Tensor:
    excess = embeddings.square().sum(1, keepdim=True) / SQUARED_RADIUS
    return embeddings * excess.clamp(min=1).rsqrt()
