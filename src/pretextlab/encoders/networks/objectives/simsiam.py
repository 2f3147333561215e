"""SimSiam (Chen and He 2021)."""

from collections.abc import Mapping, Sequence
from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from pretextlab.encoders.networks.backbones.base import FeatureNet
from pretextlab.encoders.networks.objectives.base import Heads, Loss, Network, Objective, Widths
from pretextlab.nn.projector import Projector


class SimSiam(Objective):
    """Each side predicts the other's embedding, which is held constant."""

    kind: Literal["simsiam"] = "simsiam"
    projector: Widths = (512, 128)
    """The widths of the projector's layers. The last one's output is what the loss sees."""
    predictor: PositiveInt = 512
    """The width of the predictor's hidden layer."""
    projector_rate: NonNegativeFloat = 0.03
    """The projector's learning rate, as a multiple of the backbone's. At 1, a short training
    with AdamW ends with few directions in use."""
    predictor_rate: PositiveFloat = 10.0
    """The same for the predictor, which must keep up with the embeddings."""

    def build(self, backbone: FeatureNet) -> Heads:
        width, projector = self.projector[-1], Projector(backbone.width, *self.projector)
        return {
            "projector": projector.append(nn.BatchNorm1d(width, affine=False)),
            "predictor": Projector(width, self.predictor, width),
        }

    def embed(self, net: Network, *views: Tensor) -> Sequence[Tensor]:
        embeddings = net.projector(net.backbone(torch.cat(views)))
        return *embeddings.detach().chunk(2), *net.predictor(embeddings).chunk(2)

    def loss(
        self, net: Network, left: Tensor, right: Tensor, from_left: Tensor, from_right: Tensor
    ) -> Loss:
        agreement = cosine_similarity(from_left, right.detach())
        return -(agreement + cosine_similarity(from_right, left.detach())).mean() / 2

    def rate_factors(self) -> Mapping[str, float]:
        return {"projector": self.projector_rate, "predictor": self.predictor_rate}
